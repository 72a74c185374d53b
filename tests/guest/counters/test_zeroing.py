"""Linux zeroes the counters that perf once used, when a process that may use rdpmc comes by."""

import pytest

from guest import PATHS, PROGRAM, RDPMC, WATCHDOG, WHOLE, during, names, pmugate


def use_all_counters(guest):
    """Leaves every counter of CPU 0 dirty. No process runs there meanwhile."""
    raw = " ".join(f"-e r{umask:02x}c2" for umask in range(1, 9))
    slots = "-e slots" if guest.model.slots else ""
    guest.write(WATCHDOG, 0)
    guest.run(f"perf stat -C 0 {slots} -e instructions -e cycles -e ref-cycles true")
    guest.run(f"perf stat -C 0 {raw} true")


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("markers", ["", "-m"], ids=["unmarked", "marked"])
def test_a_run_on_a_cpu_that_was_idle_since_perf_is_exact(guest, path, markers):
    events = guest.model.core
    guest.start_daemon(path)
    use_all_counters(guest)

    guest.as_user(pmugate(f"{markers} -c 0 -e {names(events)}", PROGRAM), cpus="1")

    assert not guest.flagged(guest.result(), events)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("measured, start", [(0, 0), (1, 1), (1, 0)])
def test_a_marked_run_does_not_spoil_a_neighbours_lease(guest, path, measured, start):
    """It measures our CPU or another, and starts on one of the two."""
    events = guest.model.core
    guest.start_daemon(path)
    use_all_counters(guest)

    program = f"taskset -c {measured} program begin=other end=other"
    other = pmugate(f"-m -c {measured} -e {names(events)}", program, "other.json")
    guest.as_user(pmugate(f"-c 0 -e {names(events)}", during(f"taskset -c {start} {other}")), "1")

    assert guest.result("other.json")["markers"]["path"] == path
    for event in events:
        # The moment of the zeroing is left out. If it was long, the value is scaled up for it.
        count = guest.result().count(event.name)
        assert count["status"] in ("ok", "scaled"), count
        assert sum(part["raw"] for part in count["readings"]) == guest.truth(event, WHOLE)


@pytest.mark.parametrize("markers", ["", "-m"], ids=["unmarked", "marked"])
def test_a_zeroing_by_someone_else_is_seen_on_every_counter(guest, markers):
    events = guest.model.core
    guest.start_daemon()
    use_all_counters(guest)
    guest.run(f"chmod a+w {RDPMC}")

    guest.as_user(pmugate(f"{markers} -c 0 -e {names(events)}", during(f"echo 2 >{RDPMC}")))

    assert guest.flagged_in(guest.result()["counts"], events, WHOLE) == set(events)
    assert guest.flagged(guest.result(), events) == set(events)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("markers", ["", "-m"], ids=["unmarked", "marked"])
def test_a_run_on_a_cpu_that_was_idle_since_the_watchdog_went_off_is_exact(guest, path, markers):
    events = guest.model.core
    guest.start_daemon(path)
    guest.write(WATCHDOG, 0)

    guest.as_user(pmugate(f"{markers} -c 0 -e {names(events)}", PROGRAM), cpus="1")

    assert not guest.flagged(guest.result(), events)


@pytest.mark.slots
@pytest.mark.parametrize("shares", [0, 4], ids=["alone", "with_shares"])
def test_a_zeroing_of_nothing_but_the_slots_is_seen(guest, shares):
    events = guest.model.slots[: 1 + shares]
    guest.start_daemon()
    guest.run(f"perf stat -C 0 -e slots true; chmod a+w {RDPMC}")

    guest.as_user(pmugate(f"-c 0 -e {names(events)}", during(f"echo 2 >{RDPMC}")))

    assert guest.flagged(guest.result(), events) == set(events)
