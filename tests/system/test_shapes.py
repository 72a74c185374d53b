"""Machines of other shapes than the usual one: guests, and chips with units more or fewer.

The rule: an event that this machine cannot count never costs the others.
"""

import json

import pytest

from harness import Result, wire
from harness.marked import Marked
from harness.page import page, stored
from harness.result import only, select

WORK = "work --cpu 0 instructions=1000 cycles=4000 ref-cycles=3000 branches=200 dp-256=70"
INSTRUCTIONS, CYCLES = "INST_RETIRED.ANY", "CPU_CLK_UNHALTED.THREAD"
REF_CYCLES = "CPU_CLK_UNHALTED.REF_TSC"


def assert_unavailable(rows, reason):
    assert rows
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


def test_an_event_that_cpuid_calls_absent_is_not_counted_as_zero(make_daemon):
    result = make_daemon("spr missing-events=0x40").stat("-c 0 -g BRANCH", WORK)
    assert_unavailable([result.count("BR_MISP_RETIRED.ALL_BRANCHES")], "does not offer")
    assert result.total("BR_INST_RETIRED.ALL_BRANCHES") == 200


def test_amx_operations_go_on_the_only_counter_that_counts_them(make_daemon):
    daemon = make_daemon("spr")
    count = daemon.stat("-c 0 -e r01ce", "tick --cpu 0 1000").total("r01ce")
    assert count == daemon.machine.truth("cpu:0", 0x01CE) > 0


@pytest.mark.parametrize("width", [32, 36, 40, 64])
def test_counters_of_any_width_are_read_before_they_wrap(make_daemon, connect, width):
    daemon = make_daemon(f"skx sockets=1 width={width} simulated-clock")
    client = connect(daemon).acquire([0], wire.core(0xC0, 0xC4))
    daemon.machine("work --over 3 instructions=7e11 branches=6e11")
    assert client.release().outcomes == [7 * 10**11, 6 * 10**11]


# Memory channels and links


def each(faults, box, *instances):
    return " ".join(f"{fault}={box}:*:{i}" for fault in faults.split() for i in instances)


def memory_volume(daemon, cpu=0):
    result = daemon.stat(f"-c {cpu} -g MEM", f"work --cpu {cpu} memory-read=6.4e9")
    return only(select(result["totals"]["metrics"], name="Memory data volume"))


@pytest.mark.parametrize(
    "machine",
    [
        f"bdx {each('absent', 'imc', 2, 3)} {each('unpopulated all-ones', 'imc', 6, 7)}",
        f"bdx {each('unpopulated drops-writes', 'imc', 2, 3, 6, 7)} unpopulated=imc:*:5",
        f"hsx {each('unpopulated all-ones', 'imc', 4, 5, 6, 7)}",
        f"bdx-de sockets=1 {each('unpopulated all-ones', 'imc', 2, 3)}",
        "icx third-channel",
        f"icx {each('unpopulated drops-writes', 'imc', 1, 2, 3)}",
        "icx-d sockets=1 third-channel",
        "gnr-d sockets=1",
        "spr dead-gpu-table",
        "gnr dead-gpu-table tables=3",
        "spr numa-fake",
        "zen2-desktop sockets=1",
        "zen3-desktop sockets=1",
    ],
)
def test_all_memory_traffic_is_counted_once(make_daemon, machine):
    volume = memory_volume(make_daemon(machine))
    assert (volume["value"], volume["status"]) == (pytest.approx(6.4, rel=1e-12), "ok")


@pytest.mark.parametrize(
    "machine, reason",
    [
        (f"bdx {each('absent', 'imc', 2, 3, 6, 7)} all-ones=imc:*:5", "all ones"),
        ("icx all-ones=imc:*:1", "all ones"),
        ("gnr tables=3 dead-table=2", "might miss"),
        ("gnr numa-fake", "socket cannot be told"),
        ("zen3-mobile sockets=1", "not known"),
    ],
)
def test_a_sum_that_may_be_incomplete_has_no_number(make_daemon, machine, reason):
    assert_unavailable([memory_volume(make_daemon(machine))], reason)


@pytest.mark.parametrize(
    "machine, channels, megatransfers",
    [
        (f"gnr {each('absent', 'imc', 8, 9, 10, 11)}", 2 * 8, 6400),
        ("skx unpopulated=imc:1:2", 6 + 5, 2666),
        ("zen3-desktop sockets=1", 2, 3200),
        ("zen3", 2 * 8, 3200),
    ],
)
def test_the_roofline_has_the_channels_in_use(make_daemon, machine, channels, megatransfers):
    daemon = make_daemon(f"{machine} simulated-clock")
    file = stored(daemon, "a", "stat -c 0-3 -g MEM_DP", "work --cpu 0-3 --over 1 memory-read=64e6")
    ceiling = page(daemon, [file]).data["ceilings"]["bandwidth"]
    assert ceiling["value"] == channels * megatransfers * 8


def test_a_dead_table_spoils_only_its_own_socket(make_daemon):
    assert memory_volume(make_daemon("spr dead-table=1"), 2)["value"] == pytest.approx(6.4)


@pytest.mark.parametrize(
    "machine, n_links",
    [("cpx", 6), ("clx", 3), ("gnr hidden=upi:0:1 hidden=upi:0:4", 4), ("srf hidden=upi:0:0", 5)],
)
def test_every_link_that_is_there_is_counted(make_daemon, machine, n_links):
    result = make_daemon(machine).stat("-c 0 -g UPI", "work link-bytes=6.4e9")
    assert len(result.counts("UNC_UPI_TxL_FLITS.ALL_DATA")) == n_links
    assert result.metric("Link send data volume")["value"] == pytest.approx(6.4)


def test_a_hidden_box_that_is_no_link_still_spoils_its_sum(make_daemon, connect):
    client = connect(make_daemon("gnr hidden=b2cmi:0:1")).acquire([0], [wire.Event(wire.HOME, 1)])
    assert [value.instance for value in client.read().values if value.status] == [1]


@pytest.mark.parametrize("model, links", [("bdx-de", "QPI"), ("icx-d", "UPI"), ("gnr-d", "UPI")])
def test_a_xeon_d_has_no_links_and_that_is_no_fault(make_daemon, model, links):
    daemon = make_daemon(f"{model} sockets=1")
    info = json.loads(daemon.pmugate("info --format json").stdout)
    assert info["machine"]["arch"] == model[:3]
    assert not {"qpi", "upi", "sbox"} & {unit["name"] for unit in info["units"]}
    assert "failed" not in {box["state"] for unit in info["units"] for box in unit["boxes"]}
    assert daemon.stat(f"-c 0 -g {links}", WORK).total(INSTRUCTIONS) == 1000


def test_slices_that_no_msr_counts_are_not_probed_for(make_daemon):
    daemon = make_daemon("emr sockets=1 slices=7 no-slice-count")
    addresses = {int(line.split()[2], 16) for line in daemon.machine.trace() if "msr-" in line}
    assert max(address for address in addresses if 0x2000 <= address < 0x2400) < 0x2070


def test_without_its_table_a_frozen_uncore_gives_no_number(make_daemon):
    """Sierra Forest counts only once its global control is cleared, which only the table names."""
    events = "-c 0 -e INST_RETIRED.ANY,UNC_U_CLOCKTICKS"
    result = make_daemon("srf left-by-likwid no-mmio").stat(events, WORK)
    assert_unavailable(result.counts("UNC_U_CLOCKTICKS"), "does not count")
    assert make_daemon("srf left-by-likwid").stat(events, WORK).total("UNC_U_CLOCKTICKS") > 0


# Two dies in a package

TWO_DIES = "clx sockets=4 cores=2 threads=1 two-dies"


def test_each_die_of_a_package_has_its_own_uncore_and_energy(make_daemon):
    work = " + ".join(
        f"work --cpu {2 * die} memory-read={die + 1}e9 package-joules={die + 1}00"
        for die in range(4)
    )
    result = make_daemon(TWO_DIES).stat("-c 0-7 -g MEM -g ENERGY", work)
    volumes = result.metrics("Memory data volume")
    assert [(row["scope"], row["id"]) for row in volumes] == [("die", die) for die in range(4)]
    assert [row["value"] for row in volumes] == pytest.approx([1, 2, 3, 4])
    assert result.total("PWR_PKG_ENERGY") == pytest.approx(1000)


def test_sleeping_cores_are_counted_by_the_die(make_daemon):
    daemon = make_daemon(f"{TWO_DIES} fused=4")
    daemon.machine("fault still")
    work = "work --cpu 0,2 uncore-clocks=1e6 c6-cores=1"
    file = stored(daemon, "a", "stat -c 0,2 -g CSTATE", work)
    for text in file.read_text(), daemon.pmugate(f"report --format json {file}").stdout:
        asleep = only(select(Result(text)["totals"]["metrics"], name="cstate_c6"))
        assert asleep["value"] == pytest.approx(2)


@pytest.mark.parametrize("machine", [TWO_DIES, "icx third-channel"])
def test_likwids_tables_have_all_traffic_too(make_daemon, machine):
    daemon = make_daemon(machine)
    work = daemon.machine.command("work --cpu 0,2 memory-read=6.4e9")
    lines = daemon.pmugate("perfctr -c 0,2 -g MEM -O", work).stdout.splitlines()
    (total,) = (line for line in lines if line.startswith("Memory read data volume [GBytes] STAT"))
    assert float(total.split(",")[1]) == pytest.approx(12.8)


def test_with_the_second_dies_offline_no_die_is_taken_for_another(make_daemon):
    offline = " ".join(f"offline=cpu:{cpu}" for cpu in (2, 3, 6, 7))
    volume = memory_volume(make_daemon(f"{TWO_DIES} {offline}"), 4)
    assert_unavailable([volume], "socket cannot be told")


# Units whose meaning is in doubt


@pytest.mark.parametrize("machine", ["spr numa=2 numa-off", "icx numa-fake", "gnr numa-off"])
def test_rdt_needs_the_hardwares_own_numa_nodes(make_daemon, machine):
    daemon = make_daemon(machine, "[everyone]\nallow = core rdt\n")
    result = daemon.stat("-c 0 -g BRANCH -g MEM_RDT", WORK)
    assert_unavailable([row for row in result["counts"] if "MBM" in row["event"]], "numa=off")
    assert result.total("BR_INST_RETIRED.ALL_BRANCHES") == 200


@pytest.mark.parametrize("model", ["zen4", "zen5"])
def test_traffic_that_resctrl_has_redefined_is_not_reported(make_daemon, model):
    daemon = make_daemon(model)
    work = "work local-read=6400 remote-read=640"
    assert daemon.stat("-c 0 -g MEM_RDT", work).total("MBM_TOTAL_BYTES") == 7040
    daemon.machine("fault rdt-redefined")
    result = daemon.stat("-c 0 -g MEM_RDT", work)
    assert_unavailable(result.counts("MBM_TOTAL_BYTES"), "redefined")
    assert result.total("MBM_LOCAL_BYTES") == 6400


@pytest.mark.parametrize("machine", ["zen2 cores=12", "zen4 cores=24"])
def test_several_caches_shown_as_one_are_not_counted_as_one(make_daemon, machine):
    daemon = make_daemon(f"{machine} sockets=1 threads=1 one-l3")
    result = daemon.stat("-c 0 -g L3CACHE", WORK)
    assert_unavailable(select(result["counts"], scope="l3"), "several caches as one")
    assert result.total("ex_ret_instr") == 1000


def test_granite_rapids_gives_no_dram_energy(make_daemon):
    result = make_daemon("gnr").stat("-c 0 -g ENERGY", "work package-joules=200 dram-joules=30")
    assert result.total("PWR_PKG_ENERGY") == pytest.approx(200)
    assert_unavailable(result.counts("PWR_DRAM_ENERGY"), "powercap")
