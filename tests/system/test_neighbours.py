"""The kernel and other tools use the same counters, and do not ask first."""

import pytest
from harness import wire
from harness.scenes import (
    BRANCHES,
    CAS_READS,
    CYCLES,
    INSTRUCTIONS,
    PORTS,
    REF_CYCLES,
    writes,
)
from harness.wire import core, imc

LOADS = 0x81D0  # on Haswell, it leaks into the same counter of the sibling thread


def truths(machine, *encodings, cpu=0):
    return [machine.truth(f"cpu:{cpu}", encoding) for encoding in encodings]


def raw(encodings):
    return ",".join(f"r{encoding:x}" for encoding in encodings)


@pytest.mark.parametrize("model", ["skx", "hsx"])
def test_the_watchdog_moves_cycles_to_a_spare_counter(make_daemon, model):
    daemon = make_daemon(f"{model} watchdog")
    result = daemon.stat(f"-c 0 -e instructions,cycles,{raw(PORTS[:3])}", "tick --cpu 0 1000")
    assert result.count("cycles")["counter"].startswith("PMC")
    assert [row["value"] for row in result["counts"]] == truths(
        daemon.machine, INSTRUCTIONS, CYCLES, *PORTS[:3]
    )
    assert daemon.machine.spoiled() == []


def test_without_a_spare_counter_cycles_alone_are_lost_to_the_watchdog(make_daemon):
    daemon = make_daemon("skx watchdog")
    before = daemon.machine.dump()
    result = daemon.stat(f"-c 0 -e cycles,instructions,{raw(PORTS[:4])}", "tick --cpu 0 1000")
    cycles, *others = result["counts"]
    assert (cycles["status"], cycles["value"]) == ("unavailable", None)
    assert "NMI watchdog" in cycles["reason"] and "nmi_watchdog=0" in cycles["reason"]
    assert [row["value"] for row in others] == truths(daemon.machine, INSTRUCTIONS, *PORTS[:4])
    assert daemon.machine.spoiled() == [] and daemon.machine.dump() == before


@pytest.mark.parametrize("perf_starts", ["before the daemon", "before the lease", "in the lease"])
def test_perf_and_a_lease_both_count_exactly(make_daemon, connect, perf_starts):
    daemon = make_daemon("skx watchdog", start=False)
    machine = daemon.machine

    def start_perf(when, counter):
        if when == perf_starts:
            machine(f"perf cpu:0 {counter} 0xc4 + perf imc:0 {counter} 0x0c04")

    start_perf("before the daemon", "pmc3")
    daemon.start()
    start_perf("before the lease", "pmc3")
    client = connect(daemon).acquire([0], core(*PORTS[:3]) + imc(CAS_READS))
    # Perf does not look, but takes counters from the bottom.
    start_perf("in the lease", "pmc0")
    machine("tick --cpu 0 1000")
    counts = client.release().outcomes
    assert counts[:3] == truths(machine, *PORTS[:3])
    assert sum(counts[3:]) == machine.truth("imc:0", CAS_READS)
    daemon.stop()
    machine("tick --cpu 0 1000")
    assert machine.spoiled() == []


def test_a_counter_of_perf_is_busy_until_its_selector_is_released(make_daemon, connect):
    daemon = make_daemon()
    machine, client = daemon.machine, connect(daemon)
    machine("perf cpu:0 pmc2 0xc4 + clear trace")
    reply = client.ask(wire.acquire([0], core(*PORTS[:4])))
    assert reply.code == wire.E_BUSY and "PMC2 of CPU 0 is held outside pmugate" in reply.text()
    assert writes(machine) == []

    machine("perf cpu:0 pmc2 release")
    client.acquire([0], core(*PORTS[:4]))
    machine("tick --cpu 0 1000")
    assert client.release().outcomes == truths(machine, *PORTS[:4])
    assert machine.peek("cpu:0", 0x188) == 0x1300C4


def test_reference_cycles_have_no_stand_in(make_daemon, connect):
    daemon = make_daemon()
    daemon.machine("perf cpu:0 fixed2 + perf cpu:0 fixed0")
    client = connect(daemon).acquire([0], core(REF_CYCLES, INSTRUCTIONS))
    daemon.machine("tick --cpu 0 1000")
    lost, moved = client.release().outcomes
    assert lost.startswith("unavailable: FIXC2 is held outside pmugate")
    assert [moved] == truths(daemon.machine, INSTRUCTIONS) and daemon.machine.spoiled() == []


# The lease's values: FIXC0 and PMC3 of CPU 0, the same of CPU 2, then 6 channels of each socket.
DISTURBANCES = {
    "selector": ("cpu:0", 0x189, 0x4300C5, {1}, "rewrote the control of PMC3"),
    "selector stopped": ("cpu:0", 0x189, 0x0100C4, {1}, "rewrote the control of PMC3"),
    "fixed control": ("cpu:0", 0x38D, 0xB0, {0}, "rewrote the control of FIXC0"),
    "one global enable": ("cpu:0", 0x38F, 0x700000007, {1}, "global enable of PMC3"),
    "all global enables": ("cpu:2", 0x38F, 0, {2, 3}, "cleared the global enable"),
    "general count": ("cpu:0", 0xC4, 0, {1}, "zeroed or overwrote PMC3"),
    "fixed count": ("cpu:0", 0x309, 0, {0}, "zeroed or overwrote FIXC0"),
    "channel's selector": ("imc:0:2", 0xE4, 0x400C04, {6}, "rewrote the control of MBOX2C3"),
    "channel's count": ("imc:0:2", 0xB8, 0, {6}, "zeroed or overwrote MBOX2C3"),
    "box freeze": ("imc:1:0", 0xF4, 0x100, {10}, "froze memory channel 0"),
    "socket freeze": ("cpu:0", 0x700, 1 << 63, set(range(4, 10)), "froze memory channel"),
}


@pytest.mark.parametrize("name", DISTURBANCES)
def test_a_disturbance_is_flagged_and_not_undone(make_daemon, connect, name):
    target, address, value, spoiled, reason = DISTURBANCES[name]
    daemon = make_daemon("skx latched-freeze")
    machine = daemon.machine
    client = connect(daemon).acquire([0, 2], core(INSTRUCTIONS, BRANCHES) + imc(CAS_READS))
    machine("tick --cpu 0,2 1000")
    client.read()
    machine(f"poke {target} {address} {value} + tick --cpu 0,2 10")
    theirs = machine.peek(target, address)

    sources = [f"cpu:{cpu} {code}" for cpu in (0, 2) for code in (INSTRUCTIONS, BRANCHES)]
    sources += [f"imc:{socket}:{n} {CAS_READS}" for socket in (0, 1) for n in range(6)]
    exact = map(int, machine(" + ".join(f"truth {source}" for source in sources)).split())
    outcomes = client.read().outcomes
    for i, (outcome, truth) in enumerate(zip(outcomes, exact)):
        if i in spoiled:
            assert str(outcome).startswith("disturbed") and reason in outcome
        else:
            assert outcome == truth
    assert client.release().outcomes == outcomes
    daemon.stop()
    assert machine.peek(target, address) == theirs


def test_a_disturbed_counter_flags_all_who_share_it_and_no_later_lease(make_daemon, connect):
    daemon = make_daemon()
    sharers = [connect(daemon).acquire([0], core(BRANCHES)) for _ in range(2)]
    daemon.machine("perf cpu:0 pmc3 0xc5")
    later = connect(daemon).acquire([0], core(BRANCHES))
    daemon.machine("tick --cpu 0 1000")
    assert all(client.release().outcomes[0].startswith("disturbed") for client in sharers)
    assert later.release().outcomes == truths(daemon.machine, BRANCHES)
    assert daemon.machine.spoiled() == []


def test_the_command_reports_a_disturbed_value_and_its_metrics_as_null(make_daemon):
    result = make_daemon().stat("-c 0 -g MEM", "tick --cpu 0 1000 + fault watchdog")
    for row in result.count("CPU_CLK_UNHALTED.THREAD"), result.metric("CPI"):
        assert (row["status"], row["value"]) == ("disturbed", None) and "FIXC1" in row["reason"]
    assert result.metric("Memory bandwidth")["status"] == "ok"


def test_release_keeps_an_enable_that_perf_now_needs(make_daemon, connect):
    daemon = make_daemon("skx left-by-likwid latched-freeze")
    client = connect(daemon).acquire([0], core(BRANCHES, CYCLES) + imc(CAS_READS))
    daemon.machine("perf cpu:0 pmc3 0xc5 + perf cpu:0 fixed1 + perf imc:0:4 pmc0 0x0c04")
    client.release()
    daemon.machine("tick --cpu 0 1000")
    assert daemon.machine.spoiled() == []


def test_the_tsx_erratum_keeps_pmc3_unused(make_daemon, connect):
    daemon = make_daemon("skx tsx-erratum")
    client = connect(daemon)
    client.acquire([0], [event._replace(counter=3) for event in core(*PORTS[:4])])
    daemon.machine("tick --cpu 0 1000")
    *counted, fourth = client.release().outcomes
    assert counted == truths(daemon.machine, *PORTS[:3]) and "fewer counters here" in fourth
    assert not [line for line in writes(daemon.machine) if line.split()[2] in ("0x189", "0x10f")]


@pytest.mark.parametrize("first,second", [(LOADS, BRANCHES), (BRANCHES, LOADS), (LOADS, LOADS)])
def test_haswell_siblings_do_not_leak_into_each_other(make_daemon, connect, first, second):
    daemon = make_daemon("hsx")
    clients = [connect(daemon).acquire([0], core(first)), connect(daemon).acquire([4], core(second))]
    daemon.machine("tick --cpu 0,4 1000")
    assert clients[0].read().outcomes == truths(daemon.machine, first)
    assert clients[1].read().outcomes == truths(daemon.machine, second, cpu=4)


@pytest.mark.parametrize("model,result", [("hsx", wire.E_BUSY), ("bdx", wire.OK)])
def test_a_full_sibling_leaves_no_room_for_a_leaking_event(make_daemon, connect, model, result):
    daemon = make_daemon(model)
    holder = connect(daemon).acquire([4], core(*PORTS[:4]))
    reply = connect(daemon).ask(wire.acquire([0], core(LOADS)))
    assert reply.code == result
    assert result == wire.OK or f"pid {holder.pid}, and an erratum" in reply.text()


@pytest.mark.parametrize("ours,perfs", [(LOADS, BRANCHES), (BRANCHES, LOADS)])
def test_haswell_keeps_clear_of_perf_on_the_sibling(make_daemon, connect, ours, perfs):
    daemon = make_daemon("hsx")
    daemon.machine(f"perf cpu:4 pmc3 {perfs}")
    client = connect(daemon).acquire([0], core(ours))
    daemon.machine("tick --cpu 0,4 1000")
    assert client.read().outcomes == truths(daemon.machine, ours)
    assert daemon.machine.spoiled() == []


@pytest.mark.parametrize("ours,perfs", [(LOADS, BRANCHES), (BRANCHES, LOADS)])
def test_haswell_gives_way_when_perf_comes_to_the_sibling(make_daemon, connect, ours, perfs):
    daemon = make_daemon("hsx")
    client = connect(daemon).acquire([0], core(ours))
    daemon.machine(f"perf cpu:4 pmc3 {perfs}")
    (outcome,) = client.read().outcomes
    assert str(outcome).startswith("disturbed") and "erratum" in outcome
    daemon.machine("tick --cpu 0,4 1000")
    assert daemon.machine.spoiled() == []


def test_haswell_sees_perf_behind_an_overwritten_lease_on_the_sibling(make_daemon, connect):
    daemon = make_daemon("hsx")
    connect(daemon).acquire([4], core(*PORTS[:4]), wire.BACKGROUND)
    daemon.machine(f"perf cpu:4 pmc3 {BRANCHES}")
    client = connect(daemon).acquire([0], core(LOADS))
    daemon.machine("tick --cpu 0,4 1000")
    assert client.read().outcomes == truths(daemon.machine, LOADS)
    assert daemon.machine.spoiled() == []
