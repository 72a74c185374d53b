"""Marker regions on AMD Zen: which counter is read how, and that rdpru never faults or misleads."""

import json
import signal
import sys

import pytest
from harness import ALL_GRANTS
from harness.build import finish, spawn
from harness.marked import EMPTY_PAIRS, EMPTY_PAIRS_BY_DAEMON, Marked
from harness.mounted import preload_env
from harness.result import only, select

each_zen = pytest.mark.parametrize("model", ["zen2", "zen5"])
CLOCKS = "-c 0,1 -e instructions,APERF,MPERF"
PAIRS = "repeat=2 [ vector=1 begin=a vector=100 end=a ] vector=1000"
NO_DAEMON = "forbid=connect"
LOCAL_READS = [f"DRAM_READS_LOCAL_CHANNEL_{channel}" for channel in range(12)]
FLOPS = "RETIRED_SSE_AVX_FLOPS_ALL"


def spec(model, switch=2):
    return f"{model} sockets=2 cores=1 threads=1 rdpmc={switch}"


def still(daemon):
    """The clocks count in every ring, so they would see the machine idle."""
    daemon.machine("fault still")
    return daemon


def n_rdpmc(daemon):
    return sum(line.startswith("rdpmc") for line in daemon.machine.trace())


def need_emulated_rdpru(machine):
    ask = "import ctypes; print(ctypes.CDLL(None).pmusim_answers_rdpru() & 1)"
    if finish(spawn([sys.executable, "-c", ask], preload_env(machine))).stdout == "0\n":
        pytest.skip("this host executes rdpru itself, so the simulator cannot answer it")


def assert_clocks_are_exact(result):
    sums = [result.sum("a", event, cpu=1) for event in ("instructions", "APERF", "MPERF")]
    assert sums == [200, 200, 400]


@each_zen
def test_six_core_counters_need_only_rdpmc(make_daemon, model):
    daemon = make_daemon(spec(model))
    events = {f"r{code:x}": code for code in (0xC0, 0x76, 0xC1, 0xC2, 0xC3, 0xC8)}
    steps = f"pin=1 {NO_DAEMON} tick=1 begin=a tick=90 end=a tick=9 quit=0"
    result = Marked(daemon, f"-c 1 -e {','.join(events)}", steps).finish()
    for event, code in events.items():
        assert result.sum("a", event) == daemon.machine.truth("cpu:1", code) // 100 * 90 > 0
    assert n_rdpmc(daemon) == 2 * 6 * (1 + EMPTY_PAIRS)


@each_zen
def test_a_merged_pair_counts_above_15_a_cycle(make_daemon, model):
    steps = f"pin=0 {NO_DAEMON} vector=1 begin=a vector=1000 end=a quit=0"
    result = Marked(make_daemon(spec(model)), f"-c 0 -e cycles,{FLOPS}", steps).finish()
    assert (result.sum("a", "cycles"), result.sum("a", FLOPS)) == (1000, 32000)


@each_zen
def test_rdpru_reads_the_clocks_without_the_daemon(make_daemon, model):
    daemon = still(make_daemon(spec(model)))
    need_emulated_rdpru(daemon.machine)
    assert_clocks_are_exact(Marked(daemon, CLOCKS, f"pin=1 {NO_DAEMON} {PAIRS} quit=0").finish())


@pytest.mark.parametrize(
    "model, switch, rdpru",
    [
        ("zen1", 2, ""),
        ("zen5", 0, ""),
        ("zen2", 2, "fault"),
        ("zen5", 2, "zero"),
        ("zen5", 2, "host"),
    ],
)
def test_the_daemon_reads_the_clocks_where_rdpru_cannot(make_daemon, model, switch, rdpru):
    daemon, env = still(make_daemon(spec(model, switch))), {"PMUSIM_RDPRU": rdpru}
    assert_clocks_are_exact(Marked(daemon, CLOCKS, f"pin=1 {PAIRS}", env).finish())
    Marked(daemon, CLOCKS, f"pin=1 {NO_DAEMON} {PAIRS}", env).finish(128 + signal.SIGSYS)


@pytest.mark.parametrize("rdpru", ["", "host"])
def test_the_shipped_daemon_never_gets_the_hosts_clocks(mount, make_mounted_daemon, rdpru):
    daemon = still(make_mounted_daemon(mount(spec("zen5")), ALL_GRANTS))
    result = Marked(daemon, CLOCKS, f"pin=1 {PAIRS}", {"PMUSIM_RDPRU": rdpru}).finish()
    assert_clocks_are_exact(result)


@pytest.mark.parametrize(
    "model, events",
    [
        ("zen1", ["L3_ACCESS", "DRAM_CHANNEL_0", "DRAM_CHANNEL_1"]),
        ("zen5", ["L3_LOOKUP_STATE_ALL_TYPES", *LOCAL_READS]),
    ],
)
def test_the_l3_and_the_fabric_need_only_rdpmc(make_daemon, model, events):
    daemon = still(make_daemon(spec(model)))
    steps = f"pin=1 {NO_DAEMON} tick=1 repeat=2 [ begin=a tick=45 end=a ] tick=9 quit=0"
    result = Marked(daemon, f"-c 0,1 -e {','.join(events)}", steps).finish()
    for event in events:
        assert result.sum("a", event) == result.total(event) // 100 * 90 > 0, event


@pytest.mark.parametrize(
    "model, l3, memory",
    [
        ("zen2", "L3_ACCESS", "DRAM_CHANNEL_0"),
        ("zen5", "L3_LOOKUP_STATE_ALL_TYPES", "DRAM_READS_LOCAL_CHANNEL_0,CAS_CMD_RD"),
    ],
)
def test_a_socket_beyond_rdpmc_goes_through_the_daemon(make_daemon, model, l3, memory):
    daemon = still(make_daemon(spec(model)))
    events = f"instructions,APERF,IRPERF,{l3},{memory},RAPL_PKG_ENERGY,RAPL_CORE_ENERGY"
    steps = "pin=1 repeat=2 [ begin=a tick=50 work=1000000 end=a ]"
    result = Marked(daemon, f"-c 1 -e {events}", steps).finish()
    for event in events.split(","):
        assert result.sum("a", event) == result.total(event), event
        assert result.total(event) > 0 or event == "RAPL_CORE_ENERGY", event
    assert n_rdpmc(daemon) == 2 * 2 * (2 + EMPTY_PAIRS_BY_DAEMON)  # instructions and the L3


@pytest.mark.parametrize("model", ["zen4", "zen5"])
def test_a_regions_read_bandwidth_needs_no_daemon(make_daemon, model):
    daemon = still(make_daemon(f"{spec(model)} simulated-clock"))
    steps = f"pin=1 {NO_DAEMON} work=120 begin=a work=1200000 advance=1 end=a quit=0"
    metrics = Marked(daemon, "-c 0,1 -g MEM_READS", steps).finish().row("a")["metrics"]
    rate = only(select(metrics, name="Local memory read bandwidth"))
    assert (rate["status"], rate["value"]) == ("ok", pytest.approx(1200000 * 64 / 1e6 / 1e-3))


def test_the_l3_does_not_count_while_a_boundary_waits_for_the_daemon(make_daemon):
    """The L3 has an access each nanosecond, and the daemon needs 0.1 ms for each channel."""
    daemon = still(make_daemon(f"{spec('zen5')} simulated-clock access-us=100"))
    l3 = "L3_LOOKUP_STATE_ALL_TYPES"
    steps = "pin=0 say=ready until [ ] begin=a advance=1 end=a"
    run = Marked(daemon, f"-c 0 -e {l3},CAS_CMD_RD", steps)
    run.hear()
    daemon.machine("work --cpu 0 --over 1 --detach l3-read=64e9")
    run.tell()
    assert run.finish().sum("a", l3) == pytest.approx(1e6, rel=1e-3)


# Eight channels on four counters. The simulator spreads traffic evenly over the populated ones.

TRAFFIC = "pin=0 work=8000 begin=a work=1680000 end=a"
GIGABYTES = 1680000 * 64 / 1e9


def volumes(result):
    """Of the region, and of the whole run."""
    totals = only(result["region_totals"]), result["totals"]
    return [select(total["metrics"], name="Memory data volume")[0] for total in totals]


@pytest.mark.parametrize(
    "model, switch, groups",
    [("zen2", 2, "-g MEM"), ("zen3", 2, "-g MEM_DP -g MEM"), ("zen3", 0, "-g MEM_DP")],
)
def test_half_of_the_channels_give_an_estimate(make_daemon, model, switch, groups):
    daemon = still(make_daemon(spec(model, switch)))
    run = Marked(daemon, f"-c 0 {groups}", f"{NO_DAEMON if switch else ''} {TRAFFIC} quit=0")
    result = run.finish()
    assert result["markers"]["passes"] == 1
    for volume, true in zip(volumes(result), (GIGABYTES, GIGABYTES + 8000 * 64 / 1e9)):
        assert (volume["status"], volume["coverage"]) == ("scaled", 0.5)
        assert volume["value"] == pytest.approx(true) and "--replay" in volume["note"]
    counts = [result.counts_in("a", f"dram_channel_data_controller_{c}")[0] for c in range(8)]
    assert [c for c in range(8) if counts[c]["status"] == "ok"] == [0, 3, 4, 7]
    # An empty pair's counts have no status, so no estimate is among them.
    of_a_pair = {count["event"] for count in result["markers"]["empty_pair"]["counts"]}
    assert [c for c in range(8) if counts[c]["event"] in of_a_pair] == [0, 3, 4, 7]

    again = json.loads(daemon.pmugate(f"report --format json {run.output}").stdout)
    assert volumes(again) == volumes(result)
    text = daemon.pmugate(f"report {run.output}").stdout
    assert "50.0% of the channels" in " ".join(text.split())


@pytest.mark.parametrize("empty", [(0,), (1, 3, 5, 7), (0, 2, 4, 6), (0, 3, 4, 7), (4, 5, 6, 7)])
def test_a_silent_channel_stands_for_no_other(make_daemon, empty):
    faults = " ".join(f"unpopulated=umc:0:{channel}" for channel in empty)
    daemon = still(make_daemon(f"{spec('zen3')} {faults}"))
    for volume in volumes(Marked(daemon, "-c 0 -g MEM", TRAFFIC).finish()):
        assert (volume["status"], volume["value"]) == ("unavailable", None)
        assert "add --replay" in volume["reason"]
    volume, _ = volumes(Marked(daemon, "-c 0 -g MEM --replay", TRAFFIC).finish())
    assert (volume["status"], volume["value"]) == ("ok", pytest.approx(GIGABYTES))


def test_no_channel_is_estimated_that_can_be_counted(make_daemon):
    desktop = still(make_daemon("zen3-desktop sockets=1 cores=2 threads=1 rdpmc=2"))
    volume, _ = volumes(Marked(desktop, "-c 0 -g MEM", TRAFFIC).finish())
    assert (volume["status"], volume["value"]) == ("ok", pytest.approx(GIGABYTES))

    # A program's own reading has no status, so an estimate is no number there.
    events = ",".join(f"DRAM_CHANNEL_{channel}" for channel in range(5))
    result = Marked(still(make_daemon(spec("zen3"))), f"-c 0 -e {events}", f"{TRAFFIC} read=a")
    values = [word.split("=")[1] for word in only(result.finish().printed).split()[1:]]
    assert values == ["210000", "nan", "210000", "210000", "210000"]
