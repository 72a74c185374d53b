"""Marker regions on AMD Zen: which counter is read how, and that rdpru never faults or misleads."""

import signal
import sys

import pytest
from harness import ALL_GRANTS
from harness.build import finish, spawn
from harness.marked import EMPTY_PAIRS, EMPTY_PAIRS_BY_DAEMON, Marked
from harness.mounted import preload_env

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
