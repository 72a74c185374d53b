"""An ordinary user measures through the shipped daemon and the real msr driver."""

import pytest

from guest import PATHS, PROGRAM, REGION, WATCHDOG, WHOLE, names, pmugate


@pytest.mark.parametrize("path", PATHS)
def test_a_marked_program_gets_its_true_counts_beside_the_watchdog(guest, path):
    events = guest.model.core + guest.model.memory
    guest.start_daemon(path)
    guest.run("cp /usr/bin/program .")
    before = [guest.total(event) for event in events]

    steps = PROGRAM.split(" program ")[1]
    guest.as_user(pmugate("-m -C 0 -g MEM_DP", f"./program {steps}"))

    result = guest.result()
    happened = [guest.total(event) - total for event, total in zip(events, before)]
    assert [result.total(event.name) for event in events] == happened
    assert [result.sum("work", event.name) for event in events] == [
        count * REGION // WHOLE for count in happened
    ]
    assert (result["source"], result["markers"]["path"]) == ("accessd", path)
    assert "no-rdpmc" not in [warning["kind"] for warning in result["markers"]["warnings"]]
    assert guest.run(f"cat {WATCHDOG}") == "1\n"


@pytest.mark.parametrize("path", ["socket", "perf"])
def test_the_watchdogs_tick_changes_no_count(guest, path):
    events = guest.model.core
    ticks = 10**9
    guest.start_daemon(path)
    before = guest.nmis()

    steps = f"begin=work tick={ticks} tick={ticks} end=work"
    guest.as_user(pmugate(f"-m -c 0 -e {names(events)}", f"taskset -c 0 program {steps}"))

    assert guest.nmis() == before + 2
    assert not guest.flagged_in(guest.result()["counts"], events, 2 * ticks)
    assert not guest.flagged_in(guest.result().row("work")["counts"], events, 2 * ticks)


def test_a_lease_that_outlasts_the_counters_range_is_exact_and_raises_no_warning(guest):
    """The daemon polls while the program sleeps, and each step brings an NMI."""
    events = guest.model.core
    ticks, n_steps = 10**10, 40
    assert guest.truth(events[0], ticks * n_steps) > 2**48
    guest.start_daemon()
    before = guest.nmis()

    loop = f"for i in $(seq {n_steps}); do program tick={ticks}; sleep 11; done"
    guest.as_user(pmugate(f"-c 0 -e {names(events)}", f"taskset -c 0 sh -c '{loop}'"))

    assert guest.nmis() == before + n_steps
    assert not guest.flagged_in(guest.result()["counts"], events, ticks * n_steps)
    assert guest.complaints() == []
