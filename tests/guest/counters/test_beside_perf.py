"""perf and pmugate count the same work. Ours is exact or flagged, and perf's is always right."""

import pytest

from guest import PATHS, PROGRAM, WATCHDOG, during, names, perf, pmugate

each_path = pytest.mark.parametrize("path", ["unmarked", *PATHS])
each_watchdog = pytest.mark.parametrize("watchdog", [1, 0], ids=["watchdog", "no_watchdog"])
each_once = pytest.mark.parametrize(
    "path, watchdog",
    [("unmarked", 1), ("unmarked", 0), ("socket", 0), ("perf", 1), ("raised", 0), ("allowed", 1)],
)


def start(guest, path, watchdog=1):
    """Returns pmugate's options for the path."""
    guest.start_daemon(path)
    guest.write(WATCHDOG, watchdog)
    return "-c 0" if path == "unmarked" else "-m -c 0"


@pytest.mark.every_model
def test_both_give_the_true_count_of_each_unit(guest):
    events = guest.model.events
    guest.start_daemon()

    guest.as_user(perf(events, PROGRAM, "-C 0"))
    guest.as_user(pmugate(f"-m -c 0 -e {names(events)}", PROGRAM))

    guest.check_perf(events)
    assert not guest.flagged(guest.result(), events)


@each_watchdog
@each_path
def test_one_after_the_other_both_are_exact_for_every_unit(guest, path, watchdog):
    events = guest.model.events
    options = start(guest, path, watchdog)

    guest.as_user(pmugate(f"{options} -e {names(events)}", PROGRAM, "before.json"))
    guest.as_user(perf(events, PROGRAM, "-C 0"))
    guest.as_user(pmugate(f"{options} -e {names(events)}", PROGRAM))

    assert not guest.flagged(guest.result("before.json"), events)
    guest.check_perf(events)
    assert not guest.flagged(guest.result(), events)


@each_once
@pytest.mark.parametrize("first", ["perf", "pmugate"])
def test_at_the_same_time_on_a_cpu(guest, first, path, watchdog):
    model = guest.model
    instructions, cycles, _, flops, *_ = model.core
    ours = [instructions, flops, *model.memory, *model.others]
    theirs = [instructions, cycles, *model.memory, *model.others]
    options = f"{start(guest, path, watchdog)} -e {names(ours)}"

    if first == "perf":
        guest.as_user(perf(theirs, pmugate(options, PROGRAM), "-C 0"))
    else:
        guest.as_user(pmugate(options, perf(theirs, PROGRAM, "-C 0")))

    guest.check_perf(theirs)
    assert all(event.fixed for event in guest.flagged(guest.result(), ours))


@each_once
@pytest.mark.parametrize("first", ["perf", "pmugate"])
def test_at_the_same_time_on_a_task(guest, first, path, watchdog):
    """The counters of a task that sleeps look free. Here the two also want more than there are."""
    events = guest.model.core
    options = f"{start(guest, path, watchdog)} -e {names(events)}"

    if first == "perf":
        guest.as_user(perf(events, pmugate(options, PROGRAM)))
    else:
        guest.as_user(pmugate(options, perf(events, PROGRAM)))

    guest.check_perf(events)
    assert guest.flagged(guest.result(), events)


def test_a_group_is_exact_after_perf_has_counted_flops(guest):
    """On Zen that moves the watchdog to another counter."""
    events = guest.model.core + guest.model.memory
    guest.start_daemon()

    guest.as_user(perf([guest.model.core[3]], PROGRAM, "-C 0"))
    guest.as_user(pmugate("-m -c 0 -g MEM_DP", PROGRAM))

    guest.check_perf([guest.model.core[3]])
    assert not guest.flagged(guest.result(), events)


@pytest.mark.parametrize("before, after", [(1, 0), (0, 1)], ids=["off", "on"])
def test_the_watchdog_may_be_switched_during_a_run(guest, before, after):
    events = guest.model.core
    options = start(guest, "raised", before)

    # As root, who alone may switch it.
    guest.run(pmugate(f"{options} -e {names(events)}", during(f"echo {after} >{WATCHDOG}")))

    assert events[3] not in guest.flagged(guest.result(), events)
