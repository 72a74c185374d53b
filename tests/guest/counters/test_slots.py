"""The slots counter and its shares, which Linux saves and restores as a pair."""

import pytest

from guest import PARANOID, PATHS, PROGRAM, REGION, WHOLE, names, perf, pmugate

pytestmark = pytest.mark.slots


@pytest.fixture
def events(guest):
    return guest.model.slots


def perf_group(events, command, options=""):
    """The kernel counts shares only in a group that the slots lead."""
    return perf([], command, f"{options} -e '{{{','.join(event.perf for event in events)}}}'")


@pytest.mark.parametrize("path", PATHS)
def test_one_after_the_other_both_are_exact(guest, events, path):
    guest.start_daemon(path)
    for ours in events[:1], events:
        guest.as_user(perf_group(events, PROGRAM, "-C 0"))
        guest.check_perf(events)
        guest.as_user(pmugate(f"-m -c 0 -e {names(ours)}", PROGRAM))
        assert not guest.flagged(guest.result(), ours)


@pytest.mark.parametrize("first", ["perf", "pmugate"])
def test_at_the_same_time_perf_has_them(guest, events, first):
    guest.start_daemon()
    flops = guest.model.core[3]
    options = f"-m -c 0 -e {names([flops, *events])}"

    if first == "perf":
        guest.as_user(perf_group(events, pmugate(options, PROGRAM), "-C 0"))
    else:
        guest.as_user(pmugate(options, perf_group(events, PROGRAM, "-C 0")))

    guest.check_perf(events)
    assert guest.flagged(guest.result(), [flops, *events]) >= set(events[1:])


# Linux forgets to save the slots of a task that has used none, which is rare on hardware. So this
# program starts on the CPU where it will work, and does some work before it is first read.
SLEEPING = PROGRAM.replace("tick=10000", "tick=4000 sleep=1 tick=6000")


def test_the_perf_source_agrees_with_perf_stat_across_context_switches(guest, events):
    guest.write(PARANOID, 2)

    guest.as_user(perf_group(events, SLEEPING), cpus="0")
    guest.as_user(pmugate(f"--source perf -e {names(events)}", SLEEPING), cpus="0")

    guest.check_perf(events)
    assert not guest.flagged_in(guest.result()["counts"], events, WHOLE)


def test_the_perf_source_gives_a_region_its_shares(guest, events):
    guest.write(PARANOID, 2)
    program = SLEEPING.replace("program", "program begin=first end=first")

    guest.as_user(pmugate(f"--source perf -m -e {names(events)}", program), cpus="0")

    assert not guest.flagged_in(guest.result().row("work")["counts"], events, REGION)
