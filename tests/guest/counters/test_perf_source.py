"""The perf source, on the kernel's real driver."""

import pytest

from guest import PARANOID, PROGRAM, REGION, WHOLE, names, perf, pmugate


@pytest.mark.every_model
def test_it_agrees_with_perf_stat(guest):
    events = guest.model.core
    guest.write(PARANOID, 2)

    guest.as_user(perf(events, PROGRAM))
    guest.as_user(pmugate("--source perf -g FLOPS_DP", PROGRAM))

    guest.check_perf(events)
    assert guest.result()["source"] == "perf"
    assert not guest.flagged_in(guest.result()["counts"], events, WHOLE)


def test_a_region_gets_its_threads_true_counts(guest):
    events = guest.model.core
    guest.write(PARANOID, 2)

    guest.as_user(pmugate(f"--source perf -m -e {names(events)}", PROGRAM))

    result = guest.result()
    assert result["markers"]["path"] == "thread"
    assert not guest.flagged_in(result.row("work")["counts"], events, REGION)
