"""Machines of other shapes than the usual one: guests, and chips with units more or fewer.

The rule: an event that this machine cannot count never costs the others.
"""

import pytest

from harness import Result, wire
from harness.marked import Marked

WORK = "work --cpu 0 instructions=1000 cycles=4000 ref-cycles=3000 branches=200 dp-256=70"
INSTRUCTIONS, CYCLES = "INST_RETIRED.ANY", "CPU_CLK_UNHALTED.THREAD"
REF_CYCLES = "CPU_CLK_UNHALTED.REF_TSC"


def assert_unavailable(rows, reason):
    for row in rows:
        assert (row["value"], row["status"]) == (None, "unavailable"), row
        assert reason in row["reason"], row


@pytest.mark.parametrize("machine", ["spr fewer-fixed=3", "gnr fewer-fixed=4", "srf fewer-fixed=1"])
def test_a_general_counter_stands_in_for_a_missing_fixed_one(make_daemon, machine):
    result = make_daemon(machine).stat("-c 0 -g BRANCH", WORK)
    assert [result.total(name) for name in (INSTRUCTIONS, CYCLES, REF_CYCLES)] == [1000, 4000, 3000]
    assert result.count(REF_CYCLES)["counter"].startswith("PMC")


@pytest.mark.parametrize("machine", ["skx fewer-fixed=2", "icx fewer-fixed=2"])
def test_the_slow_bus_clock_of_older_cores_does_not_stand_in(make_daemon, machine):
    result = make_daemon(machine).stat("-c 0 -g BRANCH", WORK)
    assert_unavailable([result.count(REF_CYCLES)], "does not offer")
    assert result.metric("Clock", scope="cpu")["value"] is None
    assert result.metric("CPI", scope="cpu")["value"] == 4
    assert result.total("BR_INST_RETIRED.ALL_BRANCHES") == 200


def test_slots_are_counted_without_their_counter_and_their_shares_are_not(make_daemon):
    daemon = make_daemon("spr fewer-fixed=1 threads=1")
    result = daemon.stat("-c 0 -e TOPDOWN.SLOTS,PERF_METRICS.RETIRING", WORK)
    assert result.total("TOPDOWN.SLOTS") == 6 * 4000
    assert_unavailable([result.count("PERF_METRICS.RETIRING")], "does not offer")


@pytest.mark.parametrize("model", ["icx", "spr", "gnr"])
def test_topdown_in_a_guest_uses_general_counters(make_daemon, model):
    daemon = make_daemon(f"{model} fewer-fixed=1 threads=1")
    work = daemon.machine.command("work --cpu 0 dram-bound=1e9")
    done = daemon.pmugate("topdown -c 0 --level 1 --format json -o -", work)
    assert done.returncode == 0, done.stderr
    shares = {row["name"]: row["value"] for row in Result(done.stdout)["totals"]["metrics"]}
    slots = daemon.machine.truth("cpu:0", 0x0400)
    for name, encoding in ("Retiring", 0x8000), ("Frontend_Bound", 0x8200):
        assert shares[name] == pytest.approx(100 * daemon.machine.truth("cpu:0", encoding) / slots)
    assert sum(shares.values()) == pytest.approx(100)


@pytest.mark.parametrize("watchdog", ["", "watchdog"])
def test_regions_in_a_small_guest_lose_only_what_does_not_fit(make_daemon, watchdog):
    daemon = make_daemon(f"spr cores=1 fewer-fixed=3 fewer-general=3 {watchdog}")
    result = Marked(daemon, "-c 0 -g FLOPS_DP", "pin=0 begin=a work=1000 end=a").finish()
    lost = [row for row in result["counts"] if row["status"] != "ok"]
    assert [row["event"] for row in lost] == ([CYCLES, REF_CYCLES] if watchdog else [REF_CYCLES])
    assert_unavailable(lost, "fewer counters here")
    assert result.sum("a", INSTRUCTIONS) == 1000


def test_only_what_no_machine_of_the_model_can_count_is_a_usage_error(make_daemon, connect):
    client = connect(make_daemon("skx fewer-fixed=2"))
    cycles, ref_cycles, slots = (
        wire.Event(wire.CORE, wire.USER_MODE | encoding) for encoding in (0x3C, 0x300, 0x400)
    )
    assert client.ask(wire.acquire([0], [cycles, slots])).code == wire.E_EVENT
    values = client.ask(wire.acquire([0], [cycles, ref_cycles])).values
    assert [value.status for value in values] == [wire.COUNTED, wire.UNAVAILABLE]


@pytest.mark.parametrize("hbm", ["-g HBM", "-e UNC_MCHBM_CAS_COUNT.RD:HBM3C0"])
def test_hbm_events_on_a_chip_without_it_end_alone(make_daemon, hbm):
    result = make_daemon("spr").stat(f"-c 0 -g MEM {hbm}", f"{WORK} memory-read=64e6")
    assert result.total("UNC_M_CAS_COUNT.RD") == 1e6
    assert_unavailable(result.counts("UNC_MCHBM_CAS_COUNT.RD"), "this chip has no HBM channel")
