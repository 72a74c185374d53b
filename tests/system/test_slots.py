"""The slots counter and PERF_METRICS, whose bytes are fractions since the last clear."""

import pytest
from harness import wire
from harness.wire import core

SMALL = "sockets=1 cores=2 threads=1"
SLOTS = 0x0400
SHARES = [0x8000 + 0x100 * i for i in range(8)]
LEVEL_1 = [SLOTS, *SHARES[:4]]
STOP, START = "msr 0 0x38d 0", "msr 0 0x38d 0x2000"
ZERO_SLOTS, ZERO_SHARES = "msr 0 0x30c 0", "msr 0 0x329 0"


def retiring(n):
    """Work whose shares are exact: 51 n of its 255 n slots retire."""
    return f"work uops-retired={51 * n} uops-undelivered={204 * n}"


def truths(machine, encodings):
    lines = [f"truth cpu:0 {encoding}" for encoding in encodings]
    return [int(count) for count in machine(" + ".join(lines)).split()]


@pytest.mark.parametrize(
    "clear, right",
    [
        ([STOP, ZERO_SLOTS, ZERO_SHARES, START], True),
        ([STOP, ZERO_SHARES, ZERO_SLOTS, START], False),
        ([STOP, ZERO_SLOTS, START], False),
        ([STOP, ZERO_SHARES, START], False),
        ([ZERO_SLOTS, ZERO_SHARES], False),
        ([], False),
    ],
)
def test_the_simulator_forgives_no_other_clear(make_machine, clear, right):
    machine = make_machine(f"icx {SMALL}")
    machine(" + ".join([START, "tick 1000", *clear, retiring(1000)]))
    assert (machine.number("msr 0 0x329") == 204 << 16 | 51) == right


@pytest.mark.parametrize("model, n_shares", [("icx", 4), ("spr", 8), ("emr", 8), ("gnr", 8)])
def test_trap_14_shares_of_unlike_phases_add_up(make_daemon, connect, model, n_shares):
    daemon = make_daemon(f"{model} {SMALL}")
    events = [SLOTS, *SHARES[:n_shares]]
    client = connect(daemon).acquire([0], core(*events))
    for phase in "tick 1000", retiring(7), "tick 3":
        daemon.machine(phase)
        assert client.read().outcomes == truths(daemon.machine, events)


def test_a_program_that_waits_for_dram_is_within_the_resolution(make_daemon, connect):
    daemon = make_daemon(f"spr {SMALL}")
    client = connect(daemon).acquire([0], core(*LEVEL_1))
    daemon.machine("work dram-bound=1e9")
    slots, *shares = client.read().outcomes
    assert slots == 6 * 10**9
    assert shares == pytest.approx([300e6, 50e6, 120e6, 5530e6], abs=slots / 255)


def test_two_leases_that_overlap_each_get_their_own(make_daemon, connect):
    daemon = make_daemon(f"spr {SMALL}")
    first = connect(daemon).acquire([0], core(*LEVEL_1))
    daemon.machine("tick 1000")
    start = truths(daemon.machine, LEVEL_1)
    second = connect(daemon).acquire([0], core(*LEVEL_1))
    daemon.machine(retiring(500))
    assert first.release().outcomes == truths(daemon.machine, LEVEL_1)
    daemon.machine("tick 70")
    assert second.read().outcomes == [a - b for a, b in zip(truths(daemon.machine, LEVEL_1), start)]


def test_slots_that_perf_holds_are_refused_and_left_alone(make_daemon, connect):
    daemon = make_daemon(f"spr {SMALL}")
    daemon.machine("fault still + perf cpu:0 fixed3 + tick 10")
    shares = daemon.machine.peek("cpu:0", 0x329)
    reply = connect(daemon).ask(wire.acquire([0], core(*LEVEL_1)))
    assert reply.code == wire.E_BUSY and "outside pmugate" in reply.text()
    assert daemon.machine.spoiled() == [] and daemon.machine.peek("cpu:0", 0x329) == shares


def test_perf_that_comes_later_disturbs_the_lease_and_counts_exactly(make_daemon, connect):
    daemon = make_daemon(f"icx {SMALL}")
    client = connect(daemon).acquire([0], core(*LEVEL_1))
    daemon.machine("tick 10 + perf cpu:0 fixed3 + tick 10")
    assert {value.status for value in client.release().values} == {wire.DISTURBED}
    daemon.machine("tick 10")
    assert daemon.machine.spoiled() == []


@pytest.mark.parametrize("model, encoding", [("srf", SLOTS), ("icx", SHARES[4])])
def test_what_a_model_lacks_is_refused(make_daemon, connect, model, encoding):
    reply = connect(make_daemon(f"{model} {SMALL}")).ask(wire.acquire([0], core(encoding)))
    assert reply.code == wire.E_EVENT


def test_a_refused_lease_leaves_the_slots_their_witness(make_daemon, connect):
    daemon = make_daemon(f"spr {SMALL}")
    connect(daemon).acquire([0], core(*LEVEL_1))
    daemon.machine("perf cpu:0 pmc0 0xc5")
    before = daemon.machine.dump()
    all_counters = core(*(0xC4 | umask << 8 for umask in range(8)))
    assert connect(daemon).ask(wire.acquire([0], all_counters)).code == wire.E_BUSY
    assert daemon.machine.dump() == before
