"""Living beside Linux: no overflow, its zeroing of counters, and freezes that do not read back."""

import pytest
from harness import ALL_GRANTS, wire
from harness.marked import INSTRUCTIONS_EVENT, Marked
from harness.scenes import (
    BRANCHES,
    CAS_READS,
    CYCLES,
    INSTRUCTIONS,
    PORTS,
    REF_CYCLES,
    wait_until,
    writes,
)
from harness.wire import core, imc

SMALL = "sockets=1 cores=2 threads=1"
ON_DEMAND = "[daemon]\nrdpmc = on-demand\n" + ALL_GRANTS
SLOTS, RETIRING = 0x0400, 0x8000
ZEN_CYCLES, ZEN_FLOPS = 0x76, 0xFF03
GLOBAL_STATUS = {"zen4": 0xC0000300, "spr": 0x38E}
FIXED_CONTROL = 0x38D
QUARTER = 1 << 46  # of a counter's range
SECOND = 10**9
FREEZE = {"hsx": 1 << 31, "skx": 1 << 63, "icx": 1 << 63}
UBOX_CLOCK = wire.Event(wire.UBOX, 0xFF)


def used_by_perf(cpus, *counters):
    steps = [f"perf cpu:{cpus} {counter}{end}" for counter in counters for end in ("", " release")]
    return " + ".join(steps)


def truths(machine, *encodings):
    return [machine.truth("cpu:0", encoding) for encoding in encodings]


def is_zeroed(outcome):
    return str(outcome).startswith("disturbed") and "zeroed" in outcome


# Overflow


def test_the_simulator_counts_an_overflow_without_an_interrupt_as_a_violation(make_machine):
    machine = make_machine(f"zen4 {SMALL}")
    machine(f"perf cpu:0 pmc0 0xc0 + msr 0 0xc0010202 0x4100c0 + work instructions={4 * QUARTER}")
    assert machine.violations() == ["cpu:0 pmc1 overflowed, and nobody clears its status bit"]


@pytest.mark.parametrize(
    "model, days, events",
    [
        ("zen4", 30, [INSTRUCTIONS, ZEN_CYCLES, ZEN_FLOPS]),
        ("spr", 3, [INSTRUCTIONS, BRANCHES, SLOTS]),
    ],
)
def test_a_lease_of_days_is_exact_and_leaves_no_overflow(make_daemon, connect, model, days, events):
    config = "[daemon]\npoll-ms = 15000\nunits = core\n" + ALL_GRANTS
    daemon = make_daemon(f"{model} sockets=1 cores=1 threads=1 simulated-clock", config)
    client, seconds = connect(daemon).acquire([0], core(*events)), days * 24 * 3600
    for _ in range(days):
        daemon.machine("work --over 86400 cycles=3e14 instructions=9e14 branches=1e14 dp-256=2e14")
    values = client.release().values

    assert values[0].amount == days * 9 * 10**14
    assert [value.amount for value in values] == truths(daemon.machine, *events)
    assert all(value.amount > 4 * QUARTER for value in values)
    assert {(v.status, v.flags & wire.INTERRUPTED, v.running_ns) for v in values} == {
        (wire.COUNTED, 0, seconds * SECOND)
    }
    assert daemon.machine.peek("cpu:0", GLOBAL_STATUS[model]) == 0


@pytest.mark.parametrize("model", ["zen4", "spr"])
def test_pairs_are_exact_across_a_set_back(make_daemon, model):
    """The daemon polls during each pair, and finds the count past its limit in some."""
    daemon = make_daemon(f"{model} {SMALL} rdpmc=2 simulated-clock")
    steps = f"pin=0 repeat=9 [ begin=a work={QUARTER // 2 + 1} advance=10000 end=a ]"
    result = Marked(daemon, "-c 0 -e instructions", steps).finish()
    assert result.sum("a", "instructions") == 9 * (QUARTER // 2 + 1)
    assert result["markers"]["path"] == "allowed"


def test_a_pair_that_is_longer_than_a_set_back_has_no_number(make_daemon):
    daemon = make_daemon(f"zen4 {SMALL} rdpmc=2 simulated-clock")
    steps = f"pin=0 begin=a repeat=3 [ work={QUARTER} advance=40000 ] end=a"
    result = Marked(daemon, "-c 0 -e instructions", steps).finish()
    (count,) = result.counts_in("a", "instructions")
    assert count["value"] is None and "within one pair" in count["reason"]
    assert result.total("instructions") == 3 * QUARTER


def test_without_full_width_writes_a_set_back_is_exact_and_flagged(make_daemon, connect):
    daemon = make_daemon(f"skx {SMALL} narrow-writes")
    client = connect(daemon).acquire([0], core(BRANCHES))
    for n in range(1, 6):
        daemon.machine(f"work branches={QUARTER}")
        (value,) = client.read().values
        assert (value.amount, value.flags) == (n * QUARTER, wire.INTERRUPTED if n > 1 else 0)


# Zeroing by others


@pytest.mark.parametrize("quarters", range(6))
@pytest.mark.parametrize("model, counter", [("zen4", "pmc5"), ("spr", "fixed0")])
def test_a_zeroing_is_seen_however_long_the_lease_has_run(
    make_daemon, connect, model, counter, quarters
):
    daemon = make_daemon(f"{model} {SMALL}")
    daemon.machine(used_by_perf(0, counter))
    client = connect(daemon).acquire([0], core(INSTRUCTIONS))
    for _ in range(quarters):
        daemon.machine(f"work instructions={QUARTER - 1}")
        client.read()
    daemon.machine("run-mapped 0 + work instructions=1000")
    assert is_zeroed(client.read().outcomes[0])


@pytest.mark.parametrize("events", [[SLOTS], [SLOTS, RETIRING]], ids=["alone", "with shares"])
def test_a_zeroing_of_the_slots_alone_is_seen(make_daemon, connect, events):
    daemon = make_daemon(f"icx {SMALL}")
    daemon.machine(used_by_perf(0, "fixed3"))
    before = daemon.machine.dump()
    client = connect(daemon).acquire([0], core(INSTRUCTIONS, *events))
    daemon.machine("work cycles=1e9 instructions=5 + run-mapped 0 + work cycles=1e9")
    instructions, *slots = client.release().outcomes
    assert instructions == 5 and all(map(is_zeroed, slots))
    assert daemon.machine.dump() == before


def test_with_no_counter_to_spare_the_others_vouch_for_the_slots(make_daemon, connect):
    daemon = make_daemon(f"icx {SMALL}")
    daemon.machine(used_by_perf(0, "fixed0", "fixed3"))
    general = [BRANCHES | umask << 8 for umask in range(8)]
    client = connect(daemon).acquire([0], core(INSTRUCTIONS, RETIRING, *general))
    daemon.machine("tick 1000 + run-mapped 0 + tick 1000")
    outcomes = client.read().outcomes
    assert all(map(is_zeroed, outcomes[:2])) and outcomes[2:] == truths(daemon.machine, *general)


def test_the_others_vouch_for_the_slots_as_soon_as_the_witness_is_taken(make_daemon, connect):
    daemon = make_daemon(f"icx {SMALL}")
    daemon.machine(used_by_perf(0, "fixed0", "fixed3"))
    client = connect(daemon).acquire([0], core(INSTRUCTIONS, RETIRING))
    assert daemon.machine.peek("cpu:0", 0x18D) == 0x4101A4  # the witness
    daemon.machine(f"tick 1000 + perf cpu:0 pmc7 {BRANCHES} + run-mapped 0 + tick 1000")
    assert all(map(is_zeroed, client.read().outcomes))


def test_the_witness_of_the_slots_makes_way_for_a_lease_and_for_perf(make_daemon, connect):
    daemon = make_daemon(f"spr {SMALL}")
    shares = connect(daemon).acquire([0], core(SLOTS, RETIRING))
    daemon.machine(f"tick 1000 + perf cpu:0 pmc7 {BRANCHES} + tick 1000")
    assert shares.read().outcomes == truths(daemon.machine, SLOTS, RETIRING)

    general = [BRANCHES | umask << 8 for umask in range(7)]
    before = truths(daemon.machine, *general)
    other = connect(daemon).acquire([0], core(*general))
    daemon.machine("tick 1000")
    assert shares.release().outcomes == truths(daemon.machine, SLOTS, RETIRING)
    assert other.release().outcomes == [
        after - start for after, start in zip(truths(daemon.machine, *general), before)
    ]
    assert daemon.machine.spoiled() == []


def test_a_channel_that_is_zeroed_past_half_its_range_is_seen(make_daemon, connect):
    daemon = make_daemon(f"skx {SMALL}")
    daemon.machine(f"poke imc:0:0 0xb8 {3 * QUARTER}")
    client = connect(daemon).acquire([0], imc(CAS_READS))
    daemon.machine("poke imc:0:0 0xb8 0")
    assert is_zeroed(client.read().outcomes[0])


# Zeroing that we set off ourselves


@pytest.mark.parametrize("path", ["perf", "raised"])
def test_a_marked_run_after_perf_spoils_neither_itself_nor_a_neighbour(make_daemon, connect, path):
    daemon = make_daemon(f"skx {SMALL} simulated-clock watchdog", ON_DEMAND)
    daemon.machine(f"clear watchdog + {used_by_perf('*', 'fixed0')}")
    neighbour = connect(daemon).acquire([0, 1], core(INSTRUCTIONS, CYCLES))
    daemon.machine("work --cpu 0,1 --over 1 instructions=500 cycles=700")

    env = {"PMUSIM_PERF": "1"} if path == "perf" else {}
    steps = "pin=0 begin=a work=1000 advance=1000 end=a"
    result = Marked(daemon, f"-C 0 -e {INSTRUCTIONS_EVENT}", steps, env).finish()
    assert result["markers"]["path"] == path
    assert result.sum("a") == result.total(INSTRUCTIONS_EVENT) == 1000

    values = neighbour.release().values
    assert {(value.status, value.running_ns) for value in values} == {(wire.COUNTED, 2 * SECOND)}
    places = [(f"cpu:{cpu}", code) for cpu in (0, 1) for code in (INSTRUCTIONS, CYCLES)]
    assert [value.amount for value in values] == [daemon.machine.truth(*at) for at in places]


def test_a_marked_run_that_waited_for_perf_is_not_zeroed(make_daemon, connect):
    daemon = make_daemon(f"skx {SMALL}")
    daemon.machine(" + ".join(f"perf cpu:0 pmc{i}" for i in range(8)))
    run = Marked(
        daemon,
        "-C 0 --wait 1h -e BR_INST_RETIRED.ALL_BRANCHES",
        "pin=0 begin=a tick=10 end=a",
        {"PMUSIM_PERF": "1"},
    )
    wait_until(lambda: connect(daemon).holders() == [0])
    daemon.machine("perf cpu:0 pmc0 release")
    counted = run.finish().sum("a", "BR_INST_RETIRED.ALL_BRANCHES")
    assert counted == daemon.machine.truth("cpu:0", BRANCHES) > 0


def test_an_announced_zeroing_costs_only_the_time_that_it_hides(make_daemon, connect):
    daemon = make_daemon(f"skx {SMALL} simulated-clock")
    daemon.machine(used_by_perf("*", "fixed0"))
    client = connect(daemon).acquire([0, 1], core(INSTRUCTIONS))
    daemon.machine("work --cpu 0,1 --over 3 instructions=3000")
    assert connect(daemon).expect_zeroing([0]) == wire.OK
    daemon.machine("work --cpu 0,1 --over 0.5 instructions=500 + run-mapped 0,1")
    client.read()
    daemon.machine("work --cpu 0,1 --over 1 instructions=1000")

    reply = client.read()
    announced, other = reply.values
    assert announced[:3] == (4000, 4.5 * SECOND, 4 * SECOND) and announced.status == wire.COUNTED
    assert "left out" in reply.text(announced.reason) and announced.flags == wire.INTERRUPTED
    assert other.status == wire.DISTURBED


@pytest.mark.parametrize("flags", [wire.RESTART, wire.RESTART | wire.QUIET])
@pytest.mark.parametrize("announces_too", [False, True])
def test_a_restart_keeps_what_another_announced(make_daemon, connect, flags, announces_too):
    daemon = make_daemon(f"skx {SMALL} simulated-clock")
    daemon.machine(used_by_perf("*", "fixed0"))
    monitor = connect(daemon).acquire([0], core(INSTRUCTIONS))
    assert connect(daemon).expect_zeroing([0]) == wire.OK
    assert not announces_too or monitor.expect_zeroing([0]) == wire.OK
    monitor.read(flags)
    daemon.machine("run-mapped 0")
    assert monitor.read().values[0].status == wire.COUNTED


def test_a_baseline_ends_what_its_own_client_announced(make_daemon, connect):
    daemon = make_daemon(f"skx {SMALL} simulated-clock")
    daemon.machine(used_by_perf("*", "fixed0"))
    client = connect(daemon).acquire([0], core(INSTRUCTIONS))
    assert client.expect_zeroing([0]) == wire.OK
    client.read(wire.RESTART | wire.QUIET)
    daemon.machine("run-mapped 0")
    assert is_zeroed(client.read().outcomes[0])


def test_a_count_is_set_before_its_counter_runs(make_daemon, connect):
    daemon = make_daemon(f"zen4 {SMALL}")
    daemon.machine("clear trace")
    (value,) = connect(daemon).acquire([0], core(INSTRUCTIONS)).read().values
    control = 0xC0010200 + 2 * value.counter
    lines = [line.split() for line in daemon.machine.trace()]
    written = [int(words[2], 0) for words in lines if words[0] == "msr-write"]
    assert written.index(control + 1) < written.index(control)


# The control that the fixed counters share


@pytest.mark.parametrize("write", [1, 2], ids=["at the start", "at the end"])
def test_perf_loses_a_fixed_counter_taken_just_before_our_write(make_daemon, connect, write):
    """No lock exists that both could take. Our counts stay right, and perf's counter stands."""
    daemon = make_daemon(f"skx {SMALL}")
    machine = daemon.machine
    machine(f"fault perf-cuts-in={write}")
    client = connect(daemon).acquire([0], core(INSTRUCTIONS, REF_CYCLES))
    machine("tick 1000")
    assert client.release().outcomes == truths(machine, INSTRUCTIONS, REF_CYCLES)
    machine("tick 1000")
    assert machine.peek("cpu:0", FIXED_CONTROL) == 0 and len(machine.spoiled()) == 1


def test_a_fixed_counter_that_perf_takes_as_we_start_it_has_no_number(make_daemon, connect):
    daemon = make_daemon(f"skx {SMALL}")
    daemon.machine("fault perf-cuts-in=1")
    client = connect(daemon).acquire([0], core(CYCLES))
    daemon.machine("tick 1000")
    assert is_zeroed(client.release().outcomes[0])


def test_a_run_gives_perf_two_short_moments_to_lose_a_fixed_counter(make_daemon, connect):
    """Between our read of the control and our write lie only the counts that are being set."""
    daemon = make_daemon(f"skx {SMALL}")
    events = core(INSTRUCTIONS, CYCLES, REF_CYCLES, BRANCHES)
    connect(daemon).acquire([0], events).release()
    daemon.machine("clear trace")
    connect(daemon).acquire([0], events).release()

    moments, since_read = [], []
    for kind, _, address, _ in map(str.split, daemon.machine.trace()):
        if int(address, 0) != FIXED_CONTROL:
            since_read.append(address)
        elif kind == "msr-read":
            since_read = []
        else:
            moments.append(since_read[:])
    assert moments == [["0x309", "0x30a", "0x30b"], []]


# Slots in regions


def test_slots_alone_need_no_round_trip_in_a_region(make_daemon):
    daemon = make_daemon(f"spr {SMALL} rdpmc=2")
    ready = "pin=0 begin=first tick=7 end=first say=ready until [ ]"
    steps = f"{ready} begin=a tick=1000 end=a say=done until [ ]"
    run = Marked(daemon, "-C 0 -e TOPDOWN.SLOTS", steps)
    run.hear()
    daemon.machine("clear trace")
    run.tell()
    run.hear()
    assert [line.split()[:3] for line in daemon.machine.trace()] == 2 * [
        ["rdpmc", "cpu:0", "0x40000003"]
    ]
    assert run.finish().sum("a", "TOPDOWN.SLOTS") == 255_000


@pytest.mark.parametrize("whose", ["ours", "a neighbour's"])
def test_slots_with_shares_are_right_in_a_region(make_daemon, connect, whose):
    daemon = make_daemon(f"spr {SMALL} rdpmc=2")
    events = f"{INSTRUCTIONS_EVENT},TOPDOWN.SLOTS"
    if whose == "ours":
        events += ",PERF_METRICS.RETIRING"
    else:
        connect(daemon).acquire([0], core(RETIRING))
    steps = "pin=0 repeat=3 [ tick=7 begin=a tick=1000 end=a ]"
    result = Marked(daemon, f"-C 0 -e {events}", steps).finish()
    assert result.sum("a", "TOPDOWN.SLOTS") == 3 * 255_000
    assert whose != "ours" or result.sum("a", "PERF_METRICS.RETIRING") == 3 * 51_000


def test_shares_that_come_later_void_the_regions_slots_but_not_the_runs(make_daemon, connect):
    daemon = make_daemon(f"spr {SMALL} rdpmc=2")
    steps = "pin=0 begin=a tick=1000 say=in until [ ] tick=1000 end=a read=a"
    run = Marked(daemon, "-C 0 -e TOPDOWN.SLOTS", steps)
    run.hear()
    shares = connect(daemon).acquire([0], core(RETIRING))
    result = run.finish()
    (count,) = result.counts_in("a", "TOPDOWN.SLOTS")
    assert count["value"] is None and "top-down shares" in count["reason"]
    assert result.printed[0].endswith("nan")
    assert (result.total("TOPDOWN.SLOTS"), shares.read().outcomes) == (510_000, [51_000])


# The uncore


@pytest.mark.parametrize("clock", ["off", "perf's", "a lease's"])
@pytest.mark.parametrize("model", FREEZE)
def test_a_freeze_that_does_not_read_back_is_seen(make_daemon, connect, model, clock):
    daemon = make_daemon(f"{model} sockets=2 cores=1 threads=1")
    machine = daemon.machine
    if clock == "perf's":
        machine("perf ubox fixed0")
    before = machine.dump()
    events = imc(0x0F04 if model == "icx" else CAS_READS) + [UBOX_CLOCK] * (clock == "a lease's")
    client = connect(daemon).acquire([0, 1], events)
    machine(f"work --cpu 0,1 memory-read=64e6 + poke cpu:0 0x700 {FREEZE[model]}")
    machine("work --cpu 0,1 memory-read=64e8")

    values = client.release().values
    assert {value.fault for value in values if value.domain == 0} == {wire.TAMPERED}
    assert sum(v.amount for v in values if v.domain == 1 and v.event == 0) == 101 * 10**6
    assert machine.dump() == before


def test_a_new_lease_does_not_hide_the_freeze_that_it_clears(make_daemon, connect):
    daemon = make_daemon(f"skx {SMALL}")
    first = connect(daemon).acquire([0], imc(CAS_READS))
    daemon.machine(f"poke cpu:0 0x700 {FREEZE['skx']} + work memory-read=64e6")
    second = connect(daemon).acquire([0], [wire.Event(wire.SLICE, 0), *imc(CAS_READS)])
    daemon.machine("work memory-read=64e3")
    assert all("froze" in outcome for outcome in first.read().outcomes)
    assert sum(value.amount for value in second.read().values if value.event == 1) == 1000


@pytest.mark.parametrize("state", ["quiet", "asleep", "still"])
def test_an_idle_or_sleeping_socket_is_not_taken_for_a_frozen_one(make_daemon, connect, state):
    daemon = make_daemon(f"skx {SMALL}")
    client = connect(daemon).acquire([0], imc(CAS_READS))
    daemon.machine(f"fault {state} + work --over 10 --detach cycles=1e10")
    for _ in range(50):
        assert client.read().outcomes == [0] * 6


def test_a_dead_ubox_blames_nobody(make_daemon, connect):
    daemon = make_daemon(f"skx {SMALL} frozen=ubox")
    client = connect(daemon).acquire([0], imc(CAS_READS))
    daemon.machine("clear trace")
    assert client.read().outcomes == [0] * 6 and writes(daemon.machine) == []


@pytest.mark.parametrize("model, box", [("spr", "m2m"), ("gnr", "b2cmi")])
def test_a_selector_that_perf_has_released_is_free(make_daemon, connect, model, box):
    """Linux clears its low dword, and leaves the extended unit mask."""
    daemon = make_daemon(f"{model} {SMALL}")
    for i in range(4):
        daemon.machine(f"perf {box} pmc{i} 0x300000424 + perf {box} pmc{i} release")
    before = daemon.machine.dump()
    assert "0x300000000" in str(before)

    codes = PORTS[:4]
    client = connect(daemon).acquire([0], [wire.Event(wire.HOME, c, instance=0) for c in codes])
    daemon.machine("tick 1000")
    assert client.release().outcomes == [daemon.machine.truth(f"{box}:0:0", c) for c in codes]
    assert daemon.machine.dump() == before


@pytest.mark.parametrize("when", ["before", "during"])
def test_traffic_has_no_number_while_the_kernel_assigns_the_counters(make_daemon, connect, when):
    daemon = make_daemon(f"zen5 {SMALL}" + " rdt-assigning" * (when == "before"))
    client = connect(daemon).acquire([0], [wire.Event(wire.RDT, counter) for counter in range(3)])
    daemon.machine("fault rdt-assigning + work l3-fill=6400 local-read=64000")
    occupancy, *traffic = client.read().outcomes
    assert occupancy == 6400
    assert all(outcome.startswith("unavailable") and "ABMC" in outcome for outcome in traffic)
