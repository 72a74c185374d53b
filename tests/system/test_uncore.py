"""Every box of the uncore, and the counters that run by themselves, through the daemon.

Encodings, addresses and numbers of boxes are those of Intel's event lists and of Linux.
"""

import csv
import shutil

import pytest
from harness import wire
from harness.mounted import likwid_workload, need_cpus
from harness.scenes import writes
from harness.wire import HOME, IIO, IMC, LINK, PCU, SBOX, SLICE, UBOX, Event

CLOCK = 0xFF
EDGE, THRESHOLD = 1 << 18, 1 << 24
C0, C3, C6 = 0x4080, 0x8080, 0xC080

# A box's name, unit and instances, and events for all of its counters. One that is tied to certain
# counters comes last, when those would be taken.
COMMON = [
    ("imc", IMC, None, [0x0304, 0x0C04, 0x0101, 0x0102, CLOCK]),
    ("pcu", PCU, 1, [C0, C3, C6 | 3 * THRESHOLD | 1 << 31, 0x00]),
    ("ubox", UBOX, 1, [0x0842, 0x0145 | EDGE | THRESHOLD, CLOCK]),
]
RING = COMMON + [
    ("cbo", SLICE, 2, [0x00, 0x0137, 0x0835, 0x0836]),
    ("ha", HOME, 2, [0x0301, 0x0C01, 0x0F1A, 0x0161]),
    ("qpi", LINK, 3, [0x14, 0x0200, 0x0800 | 1 << 21, 0x0800]),
    ("sbox", SBOX, 4, [0x00, 0x011B, 0x011C, 0x011D]),
]
MESH = COMMON + [
    ("cha", SLICE, 2, [0x00, 0x0350, 0x0C50, 0x0111]),
    ("m2m", HOME, 2, [0x00, 0x0437, 0x1038, 0x012D]),
    ("upi", LINK, 3, [0x01, 0x0F02, 0x0F03, 0x9702]),
    ("iio", IIO, 6, [0x01, 0x7010 << 32 | 0x04C0, 0x7020 << 32 | 0x0483, 0x7010 << 32 | 0x0483]),
]
MODELS = {"hsx": (RING, 8), "bdx": (RING, 8), "skx": (MESH, 6), "clx": (MESH, 6)}


def still(daemon):
    daemon.machine("fault still")
    return daemon


def check_every_box(daemon, client, model, cpus, slices=2):
    boxes, channels = MODELS[model]
    machine, places = daemon.machine, []
    events: list = []
    for name, unit, instances, encodings in boxes:
        for encoding in encodings:
            count = slices if unit == SLICE else instances or channels
            places += [
                (len(events), socket, i, f"truth {name}:{socket}:{i} {encoding:#x}")
                for socket in (0, 1)
                for i in range(count)
            ]
            events.append(Event(unit, encoding))

    def truths():
        return map(int, machine(" + ".join(place[3] for place in places)).split())

    before = machine.dump()
    client.acquire(cpus, events)
    start = truths()
    machine(f"tick --cpu {cpus[0]} 1000 + tick --cpu {cpus[1]} 5e9")
    expected = {place[:3]: now - then for place, now, then in zip(places, truths(), start)}
    reply = client.release()
    found = zip(reply.values, reply.outcomes)
    assert {(v.event, v.domain, v.instance): outcome for v, outcome in found} == expected
    assert all(expected.values())
    assert machine.dump() == before


@pytest.mark.parametrize("model", MODELS)
def test_every_counter_of_every_box_is_exact(make_daemon, connect, model):
    daemon = still(make_daemon(f"{model} left-by-likwid latched-freeze"))
    check_every_box(daemon, connect(daemon), model, [0, 2])


@pytest.mark.parametrize("model", ["hsx", "skx"])
def test_the_shipped_daemon_reaches_every_box(mount, make_mounted_daemon, connect, model):
    need_cpus(0, 1)
    daemon = still(make_mounted_daemon(mount(f"{model} cores=1 threads=1")))
    check_every_box(daemon, connect(daemon), model, [0, 1], slices=1)


@pytest.mark.parametrize(
    "spec, unit, count",
    [
        ("hsx cores=18", SLICE, 18),
        ("bdx cores=22 slices=24", SLICE, 24),
        ("skx cores=8 slices=18", SLICE, 18),
        ("clx cores=28", SLICE, 28),
        ("hsx absent=sbox:0:2 absent=sbox:0:3", SBOX, 2),
        ("hsx absent=qpi:0:2", LINK, 2),
        ("bdx absent=ha:0:1", HOME, 1),
        ("skx absent=upi:0:2", LINK, 2),
    ],
)
def test_a_sum_has_the_boxes_that_the_part_has(make_daemon, connect, spec, unit, count):
    client = connect(make_daemon(f"{spec} sockets=1")).acquire([0], [Event(unit, 0x0101)])
    found = [(value.instance, value.status) for value in client.read().values]
    assert found == [(i, wire.COUNTED) for i in range(count)]


@pytest.mark.parametrize("fault", ["absent", "all-ones", "drops-writes", "frozen"])
@pytest.mark.parametrize("model, box", [("hsx", "cbo"), ("skx", "cha")])
def test_a_broken_slice_is_not_left_out_silently(make_daemon, connect, model, box, fault):
    client = connect(make_daemon(f"{model} {fault}={box}:0:1")).acquire([0], [Event(SLICE, 0)])
    assert [value.status for value in client.read().values] == [wire.COUNTED, wire.UNAVAILABLE]


def test_haswells_narrow_counters_wrap_at_44_bits(make_daemon, connect):
    daemon = still(make_daemon("hsx"))
    machine, events = daemon.machine, [Event(UBOX, 0x0842, 0), Event(SBOX, 0x011B, 0, 0)]
    machine(f"poke ubox:0 0x709 {2**44 - 5} + poke sbox:0:0 0x726 {2**44 - 5}")
    client = connect(daemon).acquire([0], events)
    machine("tick 1000")
    assert machine.peek("ubox:0", 0x709) < 2**32
    truths = [machine.truth("ubox:0", 0x0842), machine.truth("sbox:0:0", 0x011B)]
    assert client.read().outcomes == truths


@pytest.mark.parametrize("model", ["hsx", "bdx", "skx"])
def test_the_pcu_sees_fused_cores_in_c6(make_daemon, connect, model):
    daemon = still(make_daemon(f"{model} cores=12 fused=6"))
    client = connect(daemon).acquire([0], [Event(PCU, event) for event in (C0, C3, C6, 0)])
    daemon.machine("work uncore-clocks=1000 c3-cores=1 c6-cores=4")
    assert client.read().outcomes == [7000, 1000, 10000, 1000]


def test_clocks_under_turbo_and_residency_need_no_write(make_daemon, connect):
    daemon = still(make_daemon("hsx"))
    events = [Event(wire.CLOCKS, counter) for counter in range(3)]  # TSC, APERF, MPERF
    events += [Event(wire.CORE_SLEEP, state) for state in (3, 6, 7)]
    events += [Event(wire.SOCKET_SLEEP, state) for state in (2, 3, 6, 7)]
    daemon.machine("clear trace")
    client = connect(daemon).acquire([3], events)
    daemon.machine("work --cpu 0,2 core-c6=99")
    daemon.machine(
        "work --cpu 3 cycles=3000 mhz=3000 core-c3=30 core-c6=60 core-c7=70"
        " package-c2=2 package-c3=3 package-c6=6 package-c7=7"
    )
    assert client.release().outcomes == [2460, 3000, 2300, 30, 60, 70, 2, 3, 6, 7]
    assert writes(daemon.machine) == []


def test_skylake_has_no_core_c3(make_daemon, connect):
    reply = connect(make_daemon("skx")).ask(wire.acquire([0], [Event(wire.CORE_SLEEP, 3)]))
    assert reply.code == wire.E_UNAVAILABLE


def test_temperature_is_the_last_reading(make_daemon, connect):
    """TjMax is 95 degrees, and the sensors give the distance to it."""
    daemon = make_daemon("skx")
    client = connect(daemon).acquire([1], [Event(wire.CORE_HEAT, 0), Event(wire.SOCKET_HEAT, 0)])
    assert client.read().outcomes == [45, 47]
    daemon.machine("poke cpu:5 0x19c 0x880f0000 + poke cpu:0 0x1b1 0x080a0000")
    assert client.read(wire.RESTART).outcomes == [80, 85]
    daemon.machine("poke cpu:1 0x19c 0x88410000")
    assert client.read().outcomes == [30, 85]
    daemon.machine("poke cpu:1 0x19c 0x08000000")
    core, socket = client.read().outcomes
    assert "no valid reading" in core and socket == 85


def test_what_sees_a_whole_socket_needs_the_uncore_grant(make_daemon, connect):
    daemon = make_daemon("skx", "[everyone]\nallow = core energy\n")
    events = [Event(unit, encodings[0]) for _, unit, _, encodings in MESH]
    events += [Event(wire.SOCKET_SLEEP, 6), Event(wire.SOCKET_HEAT, 0)]
    own = [Event(wire.CLOCKS, 1), Event(wire.CORE_HEAT, 0)]
    daemon.machine("clear trace")
    reply = connect(daemon).acquire([0], events + own).read()
    for value in reply.values:
        denied = value.event < len(events)
        assert value.status == (wire.UNAVAILABLE if denied else wire.COUNTED)
        assert ("grant 'uncore'" in reply.text(value.reason)) == denied
    assert {value.event for value in reply.values} == set(range(len(events + own)))
    assert writes(daemon.machine) == []


# LIKWID 5.2.2 gives no value for an SBox or a UPI link here.
LIKWID_EVENTS = {
    "hsx": {
        "CBOX0C0": ("LLC_VICTIMS_M", "cbo:0:0", 0x0137),
        "WBOX1": ("VR_HOT_CYCLES", "pcu:0", 0x42),
        "UBOX0": ("EVENT_MSG_DOORBELL_RCVD", "ubox:0", 0x0842),
        "BBOX1C2": ("REQUESTS_READS", "ha:0:1", 0x0301),
        "QBOX1C0": ("TXL_FLITS_G0_DATA", "qpi:0:1", 0x0200),
    },
    "skx": {
        "CBOX0C0": ("REQUESTS_READS", "cha:0:0", 0x0350),
        "WBOX1": ("VR_HOT_CYCLES", "pcu:0", 0x42),
        "UBOX0": ("EVENT_MSG_DOORBELL_RCVD", "ubox:0", 0x0842),
        "M2M1C2": ("IMC_READS_ALL", "m2m:0:1", 0x0437),
    },
}


@pytest.mark.skipif(not shutil.which("likwid-perfctr"), reason="LIKWID is not installed")
@pytest.mark.parametrize("model", LIKWID_EVENTS)
def test_likwid_finds_the_simulators_boxes_where_we_do(mount, model):
    need_cpus(0, 1)
    namespace = mount(f"{model} cores=1 threads=1 identity-nodes still")
    machine, events = namespace.machine, LIKWID_EVENTS[model]
    work = likwid_workload(machine, "tick 1000")
    names = ",".join(f"{event[0]}:{counter}" for counter, event in events.items())
    report = namespace.output(f"likwid-perfctr -M 0 -C 0 -g {names} -O sh {work}".split())
    rows = [row for row in csv.reader(report.splitlines()) if row[1:] and row[1] in events]
    truths = {counter: str(machine.truth(*event[1:])) for counter, event in events.items()}
    assert {row[1]: row[2] for row in rows} == truths, report


@pytest.mark.parametrize("fault", ["writes-off", "drops-writes=cbo"])
def test_a_fault_that_has_passed_leaves_no_slice_out_of_the_sum(make_daemon, connect, fault):
    """The upper slices may be phantoms. Asking for slice 0 alone must not make them so."""
    lookups = 0x0137
    daemon = make_daemon(f"hsx cores=4 slices=8 {fault}")
    daemon.machine(f"clear {fault}")
    connect(daemon).acquire([0], [Event(SLICE, lookups, instance=0)]).release()
    client = connect(daemon).acquire([0], [Event(SLICE, lookups)])
    daemon.machine("tick --cpu 0 1000")
    counts = client.read().outcomes
    assert len(counts) == 8 and sum(counts) == daemon.machine.truth("cbo:0", lookups)


def test_a_slice_that_cannot_be_written_is_no_phantom(make_daemon, connect):
    """Slice 7 was busy at the start, and is first probed while writes are off."""
    lookups = 0x0137
    daemon = make_daemon("hsx cores=4 slices=8", start=False)
    for counter in range(4):
        daemon.machine(f"perf cbo:0:7 pmc{counter} 0x0137")
    daemon.start()
    for counter in range(4):
        daemon.machine(f"perf cbo:0:7 pmc{counter} release")
    daemon.machine("fault writes-off")
    connect(daemon).ask(wire.acquire([0], [Event(SLICE, lookups)]))
    daemon.machine("clear writes-off")
    assert len(connect(daemon).acquire([0], [Event(SLICE, lookups)]).read().outcomes) == 8
