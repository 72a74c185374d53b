"""Ice Lake to Granite Rapids, and the traps that give silently wrong numbers on Intel's servers.

A trap's tests have its number in their names, or are in OLDER.
"""

from __future__ import annotations

import itertools
import re
from pathlib import Path

import pytest
from harness import wire
from harness.build import finish, wait_until
from harness.wire import Event, core, imc

MODELS = ["icx", "spr", "emr", "gnr", "srf", "cwf"]
SMALL = "sockets=1 cores=1 threads=1"
CAS = {"icx": [0x0F04, 0x3004], "spr": [0xCF05, 0xF005], "gnr": [0xCF05, 0xF005, 0xCF06, 0xF006]}
CAS.update(emr=CAS["spr"], srf=CAS["gnr"], cwf=CAS["gnr"])
M2M_READS = {"icx": 0x700000437, "spr": 0x300000424, "gnr": 0x100000424}

OLDER = {
    1: ["test_haswell_l1d_stalls_land_on_pmc2"],
    6: [
        "test_haswells_narrow_counters_wrap_at_44_bits",
        "test_energy_that_wraps_three_times_is_exact",
    ],
    7: ["test_a_carry_between_the_two_dwords_does_not_tear_a_count"],
    9: ["test_mem_is_exact_and_a_socket_counts_once"],
    11: [
        "test_values_that_would_count_nothing_or_fault_are_refused",
        "test_equal_values_share_and_others_are_refused",
    ],
    12: ["test_the_pcu_sees_fused_cores_in_c6"],
    13: [
        "test_perf_and_a_lease_both_count_exactly",
        "test_the_tsx_erratum_keeps_pmc3_unused",
        "test_haswell_siblings_do_not_leak_into_each_other",
    ],
    14: ["test_two_busy_threads_share_the_slots"],
}


def sums(reply):
    """Each event's total over the boxes that exist, which must all have counted."""
    totals: dict[int, int] = {}
    for value in reply.values:
        assert value.status in (wire.COUNTED, wire.LACKING), reply.text(value.reason)
        totals[value.event] = totals.get(value.event, 0) + value.amount
    return [totals[event] for event in sorted(totals)]


def measure(daemon, events, work="tick 1000", cpu=0):
    with wire.Connection(daemon.socket) as client:
        client.acquire([cpu], events)
        daemon.machine(work)
        return sums(client.release())


def assert_exact(daemon, unit, target, encodings):
    counts = measure(daemon, [Event(unit, encoding) for encoding in encodings])
    assert all(counts) and counts == [daemon.machine.truth(target, e) for e in encodings]


def test_each_trap_has_a_test():
    text = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    for trap in range(1, 15):
        assert trap in OLDER or f"def test_trap_{trap}_" in text
        assert all(f"def {name}(" in text for name in OLDER.get(trap, []))


@pytest.mark.parametrize(
    "spec",
    [f"{model} {variant}" for model in MODELS for variant in ("", "numa=2")]
    + [f"{model} {variant}" for model in MODELS[1:] for variant in ("table-gaps", "tables=3")]
    + ["gnr cores=3 numa=3 tables=3 table-gaps", "spr no-pci-nodes", "spr absent=imc:1:2"],
)
def test_trap_8_mem_misses_no_traffic(make_daemon, spec):
    daemon = make_daemon(spec + " threads=1")
    assert "uncore" not in daemon.machine("files")
    work = "work --cpu 3 memory-read=64000064 memory-write=6400 + work --cpu 0 memory-read=640"
    result = daemon.stat("-c 3 -g MEM", work)
    rows = [row for row in result["counts"] if "CAS_COUNT" in row["event"]]
    assert {row["status"] for row in rows} == {"ok"}
    assert sum(row["value"] for row in rows) == 1000001 + 100


@pytest.mark.parametrize("model", ["icx", "spr", "gnr"])
def test_trap_9_a_numa_node_is_not_a_socket(make_daemon, model):
    daemon = make_daemon(f"{model} sockets=4 numa=2 tables=2 threads=1")
    for socket in range(4):
        counts = measure(daemon, imc(*CAS[model]), f"tick --cpu {2 * socket} 9", 2 * socket + 1)
        assert counts == [daemon.machine.truth(f"imc:{socket}", e) for e in CAS[model]]


@pytest.mark.parametrize("model", ["icx", "spr", "gnr"])
def test_trap_1_low_event_codes_keep_to_the_first_four_of_eight_counters(make_daemon, model):
    daemon = make_daemon(model)
    events = [0x00C4, 0x00C5, 0x01C7, 0x02C2, 0x0151, 0x0148, 0x01D1, 0x0480]
    assert measure(daemon, core(*events)) == [daemon.machine.truth("cpu:0", e) for e in events]
    with wire.Connection(daemon.socket) as client:
        assert client.ask(wire.acquire([0], core(*events[4:], 0x02D1))).code != wire.OK


@pytest.mark.parametrize("model", ["icx", "spr", "gnr"])
def test_trap_2_an_extended_umask_is_part_of_the_event(make_daemon, model):
    name, reads = "b2cmi:0" if model == "gnr" else "m2m:0", M2M_READS[model]
    assert_exact(make_daemon(model), wire.HOME, name, [reads, reads & 0xFFFF])
    assert_exact(make_daemon(model), wire.SLICE, "cha:0", [0x0135, 0xC817FE_00000135])


@pytest.mark.parametrize("model, control", [("spr", 0x2FF0), ("gnr", 0x3FE0)])
def test_trap_3_the_new_freeze_bits_are_cleared_and_put_back(make_daemon, model, control):
    daemon = make_daemon(f"{model} {SMALL}", start=False)
    daemon.machine(f"poke cha:0:0 0x2000 1 + poke imc:0:0 0x800 1 + poke cpu:0 {control} 1")
    before = daemon.machine.dump()
    daemon.start()
    counts = measure(daemon, [Event(wire.SLICE, 0x0150), Event(wire.IMC, 0xCF05)])
    assert counts == [daemon.machine.truth("cha:0", 0x0150), daemon.machine.truth("imc:0", 0xCF05)]
    assert daemon.machine.dump() == before


@pytest.mark.parametrize("spec", ["icx slices=40", "spr slices=60 hbm", "gnr slices=128 tables=3"])
def test_trap_4_every_counter_of_every_box_is_where_it_is_looked_for(make_daemon, spec):
    daemon = make_daemon(f"{spec} {SMALL}")
    units = {wire.IMC: "imc", wire.SLICE: "cha", wire.LINK: "upi", wire.IIO: "iio"}
    units.update({wire.PCU: "pcu", wire.HOME: "b2cmi" if "gnr" in spec else "m2m"})
    units.update({wire.HBM: "hbm"} if "hbm" in spec else {})
    codes = [0x21, 0x22, 0x23, 0x24]
    counts = measure(daemon, [Event(unit, code) for unit in units for code in codes])
    lines = [f"truth {name} {code}" for name in units.values() for code in codes]
    assert counts == [int(n) for n in daemon.machine(" + ".join(lines)).split()]


def test_ice_lakes_free_running_counts(make_daemon):
    events = [Event(wire.IMC_FREE, counter) for counter in (0, 1)]
    work = "work memory-read=6400 memory-write=640"
    assert measure(make_daemon("icx"), events, work) == [100, 10]


@pytest.mark.parametrize("model", ["icx", "spr", "emr", "srf", "cwf"])
def test_trap_5_each_model_has_its_dram_energy_unit(make_daemon, model):
    daemon = make_daemon(f"{model} {SMALL}")
    result = daemon.stat("-c 0 -g ENERGY", "work dram-joules=30 package-joules=200")
    values = {row["event"]: row["value"] for row in result["counts"]}
    assert [v for name, v in values.items() if "DRAM" in name] == [pytest.approx(30, rel=0.003)]


def test_trap_6_a_counter_in_memory_wraps_at_48_bits(make_daemon):
    daemon = make_daemon(f"spr {SMALL}")
    for counter in range(4):
        daemon.machine.poke("imc:0", 0x808 + 8 * counter, 2**48 - 5)
    assert_exact(daemon, wire.IMC, "imc:0", CAS["spr"])


@pytest.mark.parametrize("spec", ["spr tear=m2m", "gnr all-ones=upi:0:1"])
def test_trap_7_torn_and_all_ones_reads_are_not_data(make_daemon, connect, spec):
    model, fault = spec.split()
    daemon = make_daemon(f"{model} {SMALL}")
    unit = wire.HOME if model == "spr" else wire.LINK
    client = connect(daemon).acquire([0], [Event(unit, 0x21)])
    daemon.machine(f"tick 1000 + fault {fault}")
    if model == "spr":
        assert sums(client.read()) == [daemon.machine.truth("m2m", 0x21)]
    else:
        assert [value.instance for value in client.read().values if value.status] == [1]


@pytest.mark.parametrize(
    "spec", ["icx", "spr wrong-cha-entries", "emr no-slice-count", "gnr no-slice-count", "srf"]
)
def test_trap_10_slices_are_not_counted_by_the_cores(make_daemon, spec):
    assert_exact(make_daemon(f"{spec} slices=7"), wire.SLICE, "cha:0", [0x0135])


def test_sapphire_rapids_wrong_link_entries_are_ignored(make_daemon):
    assert_exact(make_daemon("spr wrong-upi-entries"), wire.LINK, "upi:0", [0x0F02])


def test_trap_12_occupancy_is_spread_over_granite_rapids_pcus(make_daemon):
    daemon = make_daemon("gnr cores=4")
    daemon.machine("fault still")
    events = [Event(wire.PCU, code) for code in (0x01, 0x35, 0x37)]
    assert measure(daemon, events, "work uncore-clocks=1000 c6-cores=1") == [3000, 3000, 1000]


@pytest.mark.parametrize(
    "spec, reason",
    [(f"{model} no-mmio", "/dev/mem") for model in MODELS] + [("spr imc-in-ram", "firmware")],
)
def test_without_memory_channels_the_rest_works_and_doctor_says_why(make_daemon, spec, reason):
    daemon = make_daemon(spec)
    events = [*core(0x00C4), Event(wire.SLICE, 0x0135)]
    truths = [("cpu:0", 0x00C4), ("cha:0", 0x0135)]
    assert measure(daemon, events) == [daemon.machine.truth(*truth) for truth in truths]
    assert reason in daemon.pmugate("doctor").stdout
    result = daemon.stat("-c 0 -g MEM", "tick 10")
    memory = [row for row in result["metrics"] if row["name"].startswith("Memory")]
    assert {row["value"] for row in memory} == {None}


@pytest.mark.parametrize("model", ["icx", "spr"])
def test_a_kill_after_any_write_is_undone(make_daemon, model):
    """Of a control of two dwords, of one in memory, and of the slots counter."""
    absent = [f"absent={box}:0:{i}" for box, n in (("imc", 8), ("m2m", 4)) for i in range(1, n)]
    daemon = make_daemon(f"{model} {SMALL} {' '.join(absent * (model == 'spr'))}")
    machine = daemon.machine
    events = [Event(wire.HOME, M2M_READS[model], instance=0), *core(0x0400, 0x8000)]
    events.append(Event(wire.IMC, CAS[model][0], instance=0))
    before = machine.dump()
    for n in itertools.count(1):
        machine(f"clear trace + fault kill-after={n}")
        with wire.Connection(daemon.socket) as client:
            for message in wire.acquire([0], events), wire.request(wire.RELEASE):
                client.socket.send(message)
                if not client.socket.recv(1 << 20):
                    break
            else:
                break
        assert finish(daemon.process).returncode == 137
        daemon.start()
        assert machine.dump() == before, f"after write {n}"
    kinds = [line.split()[0] for line in machine.trace() if "-write" in line]
    assert len(kinds) == n - 1 and set(kinds) == {"msr-write", "pci-write", "memory-write"}


@pytest.mark.parametrize("model, pages", [("icx", 16), ("spr", 8)])
def test_the_shipped_daemon_maps_its_boxes_and_counts(mount, make_mounted_daemon, model, pages):
    daemon = make_mounted_daemon(mount(f"{model} {SMALL} table-gaps", "--no-preload"))
    process = Path(f"/proc/{daemon.process.pid}")
    ranges = re.findall(r"^(\w+)-(\w+) .* /dev/mem$", (process / "maps").read_text(), re.M)
    assert sum(int(end, 16) - int(start, 16) for start, end in ranges) == pages * 4096
    assert "/dev/mem" not in [str(fd.resolve()) for fd in (process / "fd").iterdir()]

    # The file follows the model with a delay, which on a busy host can outlast the daemon's probes.
    # Until then it also keeps what an empty place would drop, so only real channels are asked for.
    reads = CAS[model][0]
    events = [Event(wire.IMC, reads, instance=channel) for channel in range(8)]

    def channels_counting():
        return sum(line.endswith(f"{reads:04x}") for line in daemon.machine.dump())

    with wire.Connection(daemon.socket) as client:
        wait_until(lambda: client.ask(wire.acquire([0], events)).code == wire.OK)
        wait_until(lambda: channels_counting() == 8)
        client.read(wire.RESTART)
        daemon.machine("work memory-read=64000")
        wait_until(lambda: sums(client.read()) == [125] * 8)
