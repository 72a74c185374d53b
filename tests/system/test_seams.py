"""Where metrics, passes, grants and the watchdog meet."""

import pytest
from harness.result import Result, only, select

CORE_ONLY = "[everyone]\nallow = core\n"
STALLING = "work --cpu 0,4 dram-bound=1000000000"  # on both threads of core 0: 15 % retire


def test_top_down_has_values_beside_the_watchdog(make_daemon):
    daemon = make_daemon("skx watchdog simulated-clock")
    work = daemon.machine.command("work --cpu 0,4 --over 0.2 dram-bound=1000000000")
    result = Result(daemon.pmugate("topdown -c 0,4 --format json -o -", work).stdout)
    assert {row["status"] for row in result["metrics"]} == {"scaled"}
    assert result.metric("Retiring")["value"] == pytest.approx(15)


def test_a_metric_of_whole_cores_is_not_split_between_their_threads(make_daemon):
    retiring = make_daemon().stat("-c 0,4 -M Retiring", STALLING).metric("Retiring")
    assert (retiring["scope"], retiring["value"]) == ("core", pytest.approx(15))


def test_without_the_uncore_grant_metrics_leave_the_sibling_alone(make_daemon):
    result = make_daemon("skx", CORE_ONLY).stat("-c 0,4 -M Retiring", STALLING)
    assert [row["scope"] for row in result.metrics("Retiring", status="ok")] == ["cpu", "cpu"]
    total = only(select(result["totals"]["metrics"], name="Retiring"))
    assert total["value"] == pytest.approx(15, rel=0.01)


def test_markers_leave_the_sibling_alone(make_daemon):
    result = make_daemon().stat("-c 0,4 -m -M Retiring", STALLING)
    assert not any("_ANY" in row["event"] for row in result["counts"])


def test_an_event_named_box_by_box_shows_its_counters(make_daemon):
    events = "CAS_COUNT_RD:MBOX0C0,CAS_COUNT_RD:MBOX1C0,CAS_COUNT_WR:MBOX0C1"
    text = make_daemon().pmugate(f"stat -c 0 -g {events}", ["true"]).stderr
    names = [line.split()[0] for line in text.splitlines() if line.startswith("  CAS")]
    assert names == ["CAS_COUNT_RD:MBOX0C0", "CAS_COUNT_RD:MBOX1C0", "CAS_COUNT_WR"]
