"""Tokens, readings of one CPU, and leases with several passes, at the level of the protocol."""

import pytest
from harness import ALL_GRANTS, USER, wire
from harness.build import finish
from harness.scenes import (
    BRANCHES,
    CAS_READS,
    INSTRUCTIONS,
    OTHER_USER,
    PORTS,
    needs_root,
    writes,
)
from harness.wire import MANUAL, core, imc, passes

TWO_PASSES = passes(core(*PORTS[:4]), core(*PORTS[4:]))
LEAKING = [0x81D0, 0x82D0, 0x01D1, 0x02D1]
BURST = 1000


def rates(machine, encodings, cpu=0):
    """Of one tick. Call it before the lease begins."""
    lines = " + ".join(f"truth cpu:{cpu} {encoding:#x} user" for encoding in encodings)
    numbers = [int(n) for n in machine(f"{lines} + tick --cpu {cpu} 1 + {lines}").split()]
    return [after - before for before, after in zip(numbers, numbers[len(encodings) :])]


def times(n, amounts):
    return [n * amount for amount in amounts]


def burst_in_both_passes(machine, cpus="0"):
    """A pass lasts 10 ms."""
    machine(" + ".join([f"tick --cpu {cpus} {BURST}", "advance 0.01"] * 2))


def test_a_token_reads_the_lease_but_cannot_restart_or_end_it(make_daemon, connect):
    daemon = make_daemon()
    owner, reader = connect(daemon).acquire([0], core(INSTRUCTIONS)), connect(daemon)
    daemon.machine("work --cpu 0 instructions=700")
    assert reader.read(token=owner.token).outcomes == [700]
    assert reader.read(wire.RESTART, token=owner.token).code == wire.E_REQUEST
    assert reader.release().code == reader.read().code == wire.E_REQUEST
    assert reader.read(token=owner.token[:15] + bytes([owner.token[15] ^ 1])).code == wire.E_DENIED
    assert owner.release().outcomes == [700]
    assert reader.read(token=owner.token).code == wire.E_DENIED
    assert reader.acquire([0], core(INSTRUCTIONS)).token != owner.token


@needs_root
@pytest.mark.parametrize("uid", [OTHER_USER, 0])
def test_another_uid_cannot_reach_the_lease(make_daemon, connect, uid):
    daemon = make_daemon()
    owner, other = connect(daemon).acquire([0], TWO_PASSES, MANUAL), connect(daemon, uid)
    daemon.machine("clear trace")
    refused, unknown = other.read(token=owner.token), other.read(token=b"x" * 16)
    assert (refused.code, refused.text(), refused.sections) == (wire.E_DENIED, unknown.text(), {})
    assert other.switch(1, owner.token) == wire.E_DENIED
    assert daemon.machine.trace() == []


@needs_root
def test_a_token_gets_nothing_after_a_revocation(make_daemon, connect):
    daemon = make_daemon("skx", "")
    daemon.pmugate(f"admin grant {USER} core", uid=0)
    owner, reader = connect(daemon).acquire([0], core(INSTRUCTIONS)), connect(daemon)
    assert reader.read(wire.ONE_CPU, 0, owner.token).outcomes == [0]
    daemon.pmugate(f"admin revoke {USER}", uid=0)
    assert "was revoked" in reader.read(wire.ONE_CPU, 0, owner.token).outcomes[0]


def test_a_reading_of_one_cpu_has_only_the_boxes_that_see_it(make_daemon, connect):
    daemon = make_daemon("skx sockets=2 cores=2 threads=1")
    machine = daemon.machine
    client = connect(daemon).acquire([0, 2, 3], core(INSTRUCTIONS) + imc(CAS_READS))
    machine("tick --cpu 0,3 1000 + tick --cpu 2 7 + clear trace")
    own, *channels = client.read(wire.ONE_CPU, 3).values
    assert (own.domain, own.amount) == (3, machine.truth("cpu:3", INSTRUCTIONS))
    assert [value.domain for value in channels] == [1] * 6
    assert sum(value.amount for value in channels) == machine.truth("imc:1", CAS_READS)
    amounts = [value.amount for value in channels]
    machine("clear trace")
    assert client.read(wire.ONE_CPU | wire.NO_CORE, 3).outcomes == amounts
    assert writes(machine) == []
    assert [value.event for value in client.read(wire.ONE_CPU, 1).values] == [1] * 6
    assert client.read(wire.ONE_CPU, 4).sections.get(wire.VALUES, []) == []
    assert client.read(wire.ONE_CPU | wire.RESTART, 3).code == wire.E_REQUEST
    assert client.read(wire.ONE_CPU, 8192).code == client.read(0, 3).code == wire.E_REQUEST


@pytest.mark.parametrize("model", ["skx", "hsx"])
def test_manual_passes_count_exactly_in_their_turn(make_daemon, connect, model):
    daemon = make_daemon(model)
    machine, before = daemon.machine, daemon.machine.dump()
    rate = rates(machine, PORTS + [INSTRUCTIONS])
    events = passes(core(*PORTS[:4], INSTRUCTIONS), core(*PORTS[4:], INSTRUCTIONS))
    owner, program = connect(daemon).acquire([0], events, MANUAL), connect(daemon)
    assert [value.running_ns for value in owner.read().values[5:]] == [0] * 5
    for following, n in [(1, 1), (0, 10), (0, 100), (7, 1000), (1, 10000)]:
        machine(f"tick --cpu 0 {n}")
        assert program.switch(following, owner.token) == wire.OK
    reply = owner.release()
    assert reply.outcomes == times(1101, rate[:4] + rate[8:]) + times(10, rate[4:])
    for value in reply.values:
        assert 0 < value.running_ns < value.enabled_ns and not value.flags
        assert "in their turn" in reply.text(value.reason)
    assert machine.dump() == before


def test_only_a_manual_lease_can_be_switched(make_daemon, connect):
    client = connect(make_daemon())
    assert client.switch(1) == wire.E_REQUEST
    assert client.ask(wire.acquire([0], [wire.Event(0, 0x100C4, pass_=64)])).code == wire.E_EVENT
    assert client.acquire([0], TWO_PASSES).switch(1) == wire.E_REQUEST


def test_counters_stay_reserved_between_passes(make_daemon, connect):
    daemon = make_daemon()
    events = passes(core(INSTRUCTIONS), core(*PORTS[:4]) + imc(0x01, 0x0102, 0x0202, 0x0205))
    owner = connect(daemon).acquire([0], events, MANUAL)
    for wanted in core(BRANCHES), imc(CAS_READS):
        reply = connect(daemon).ask(wire.acquire([0], wanted))
        assert reply.code == wire.E_BUSY and f"pid {owner.pid};" in reply.text()


def test_a_lease_that_shares_a_counter_does_not_notice_the_switches(make_daemon, connect):
    daemon = make_daemon()
    machine = daemon.machine
    rate = rates(machine, PORTS[:2])
    steady = connect(daemon).acquire([0], core(PORTS[0]))
    manual = connect(daemon).acquire([0], passes(core(PORTS[0]), core(PORTS[1])), MANUAL)
    for following, n in [(1, 1), (0, 10), (1, 100)]:
        machine(f"tick --cpu 0 {n}")
        manual.switch(following)
    assert manual.release().outcomes == [101 * rate[0], 10 * rate[1]]
    machine("tick --cpu 0 1000")
    (value,) = steady.release().values
    assert (value.amount, value.running_ns) == (1111 * rate[0], value.enabled_ns)


def test_a_dormant_counter_that_perf_takes_is_left_to_it(make_daemon, connect):
    daemon = make_daemon()
    machine = daemon.machine
    rate = rates(machine, PORTS[:4])
    client = connect(daemon).acquire([0], passes(core(INSTRUCTIONS), core(*PORTS[:4])), MANUAL)
    machine("perf cpu:0 pmc0 0xc4")
    client.switch(1)
    machine("tick --cpu 0 1000")
    reply = client.release()
    for value, outcome, count in zip(reply.values[1:], reply.outcomes[1:], times(1000, rate)):
        taken = "disturbed: something outside pmugate took PMC0"
        assert outcome == (taken if value.counter == 0 else count)
    assert machine.spoiled() == []


def test_a_background_lease_returns_after_perf_took_a_dormant_counter(make_daemon, connect):
    daemon = make_daemon("skx simulated-clock", "[daemon]\npoll-ms = 10\n" + ALL_GRANTS)
    events = passes(core(INSTRUCTIONS), core(BRANCHES))
    monitor = connect(daemon).acquire([0], events, MANUAL | wire.BACKGROUND)
    daemon.machine("perf cpu:0 pmc3 0xc5")
    monitor.switch(1)
    assert "took PMC3" in monitor.read(wire.RESTART).outcomes[1]
    daemon.machine("advance 1 + work branches=7")
    assert monitor.read().outcomes[1] == 7


def test_equal_leases_rotate_on_the_same_counters(make_daemon, connect):
    daemon = make_daemon("skx simulated-clock")
    machine, before = daemon.machine, daemon.machine.dump()
    rate = rates(machine, PORTS)
    first = connect(daemon).acquire([0], TWO_PASSES)
    machine.advance(0.015)
    second = connect(daemon, OTHER_USER).acquire([0], TWO_PASSES)
    burst_in_both_passes(machine)
    reply = first.release()
    assert second.read().outcomes == reply.outcomes == times(BURST, rate)
    one, other = reply.values[0], reply.values[4]
    assert (one.running_ns, other.running_ns, one.enabled_ns) == (20e6, 15e6, 35e6)
    burst_in_both_passes(machine)
    assert second.release().outcomes == times(2 * BURST, rate)
    assert machine.dump() == before
    machine("clear trace + advance 3600")
    assert machine.trace() == []


def test_a_lease_beside_a_rotation_is_exact(make_daemon, connect):
    daemon = make_daemon("skx simulated-clock")
    rate = rates(daemon.machine, PORTS)
    exact = connect(daemon).acquire([0], core(PORTS[0], PORTS[7]))
    rotating = connect(daemon).acquire([0], passes(core(*PORTS[:3]), core(*PORTS[3:5])))
    assert connect(daemon).ask(wire.acquire([0], core(PORTS[1]))).code == wire.E_BUSY
    burst_in_both_passes(daemon.machine)
    assert rotating.release().outcomes == times(BURST, rate[:5])
    reply = exact.release()
    assert reply.outcomes == times(2 * BURST, [rate[0], rate[7]])
    assert all(value.running_ns == value.enabled_ns == 20e6 for value in reply.values)


def test_haswell_siblings_rotate_without_leaking(make_daemon, connect):
    daemon = make_daemon("hsx sockets=1 cores=1 threads=2 simulated-clock")
    encodings = LEAKING[:2] + PORTS[:4]
    rate = rates(daemon.machine, encodings, 0) + rates(daemon.machine, encodings, 1)
    client = connect(daemon).acquire([0, 1], passes(core(*LEAKING[:2]), core(*PORTS[:4])))
    burst_in_both_passes(daemon.machine, "0,1")
    assert client.release().outcomes == times(BURST, rate)


def test_a_dormant_leaking_event_keeps_others_off_the_sibling(make_daemon, connect):
    daemon = make_daemon("hsx sockets=1 cores=1 threads=2")
    connect(daemon).acquire([0], passes(core(INSTRUCTIONS), core(*LEAKING)), MANUAL)
    reply = connect(daemon).ask(wire.acquire([1], core(BRANCHES)))
    assert reply.code == wire.E_BUSY and "erratum" in reply.text()


@pytest.mark.parametrize("by", ["a job", pytest.param("a pause", marks=needs_root)])
def test_a_rotation_gives_way_and_goes_on(make_daemon, connect, by):
    daemon = make_daemon("skx simulated-clock")
    machine, before = daemon.machine, daemon.machine.dump()
    rate = rates(machine, PORTS + LEAKING)
    client = connect(daemon).acquire([0], TWO_PASSES, wire.BACKGROUND * (by == "a job"))
    burst_in_both_passes(machine)
    if by == "a job":
        job = connect(daemon).acquire([0], core(*LEAKING))
    else:
        daemon.pmugate("admin pause", uid=0)
        assert machine.dump() == before
    machine("clear trace + tick --cpu 0 5 + advance 0.03")
    assert writes(machine) == []
    if by == "a job":
        assert job.release().outcomes == times(5, rate[8:])
    else:
        daemon.pmugate("admin resume", uid=0)
    machine.advance(0)
    burst_in_both_passes(machine)
    reply = client.release()
    assert reply.outcomes == times(2 * BURST, rate[:8])
    assert all(value.flags == wire.INTERRUPTED for value in reply.values)
    assert machine.dump() == before


@pytest.mark.parametrize("model", ["skx", "zen4"])
def test_a_change_of_pass_takes_one_write_for_each_selector(make_daemon, connect, model):
    daemon = make_daemon(f"{model} simulated-clock")
    first, second = [BRANCHES | i << 8 for i in range(4)], [0xC5 | i << 8 for i in range(4)]
    client = connect(daemon).acquire([0], passes(core(*first), core(*second)), MANUAL)
    daemon.machine("clear trace")
    assert client.switch(1) == wire.OK
    written = sorted(int(line.split()[3], 0) for line in writes(daemon.machine))
    assert written == [0x410000 | code for code in second]


@pytest.mark.parametrize("n_writes", [1, 2, 4, 7])
def test_a_daemon_killed_in_a_rotation_is_cleaned_up_after(make_daemon, connect, n_writes):
    daemon = make_daemon("skx simulated-clock")
    machine = daemon.machine
    machine("poke cpu:0 0x38f 0 + poke cpu:0 0x189 0x1300c4")
    before = machine.dump()
    connect(daemon).acquire([0], TWO_PASSES)
    machine(f"fault kill-after={n_writes} + advance 0.02")
    assert finish(daemon.process).returncode == 137
    daemon.start()
    assert machine.dump() == before
