"""perf and pmugate count the same work. Ours is exact or flagged, and perf's is always right."""

import pytest

from guest import PATHS, PROGRAM, WATCHDOG, names, perf, pmugate

each_path = pytest.mark.parametrize("path", ["unmarked", *PATHS])
each_watchdog = pytest.mark.parametrize("watchdog", [1, 0], ids=["watchdog", "no_watchdog"])


def start(guest, path, watchdog=1):
    """Returns pmugate's options for the path."""
    guest.start_daemon(path)
    guest.write(WATCHDOG, watchdog)
    return "-c 0" if path == "unmarked" else "-m -c 0"


@each_watchdog
@each_path
def test_one_after_the_other_both_are_exact_for_every_unit(guest, path, watchdog):
    events = guest.model.events
    options = start(guest, path, watchdog)

    for _ in range(2):
        guest.as_user(pmugate(f"{options} -e {names(events)}", PROGRAM))
        assert not guest.flagged(guest.result(), events)
        guest.as_user(perf(events, PROGRAM, "-C 0"))
        guest.check_perf(events)


@each_watchdog
@each_path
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


@each_watchdog
@each_path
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
