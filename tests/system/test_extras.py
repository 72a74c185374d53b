"""Filters, and offcore and frontend registers: one of each serves all the counters of a box."""

import itertools
from typing import NamedTuple

import pytest
from harness import wire
from harness.build import finish
from harness.scenes import writes
from harness.wire import CORE, PCU, SLICE, USER_MODE, Event

SMALL = "sockets=1 cores=1 threads=1"
LOOKUP, TOR_BY_OPCODE, TOR_MISSES, BAND_0, BAND_1 = 0x0334, 0x0135, 0x2135, 0x0B, 0x0C
OFFCORE_0, FRONTEND = 0x01B7, 0x01C6
READS, WRITES, FETCHES = 0x3FBC000001, 0x3FBC000002, 0x3FBC000004
BY_THREAD = 1 << 19


class Case(NamedTuple):
    """An event, two values for its register, and where that is."""

    model: str
    target: str
    unit: int
    encoding: int
    address: int
    first: int
    second: int

    def event(self, value):
        extra = (0, value) if self.address == 0xE06 else (value, 0)
        return Event(self.unit, self.encoding | USER_MODE * (self.unit == CORE), extra=extra)

    def truth(self, machine, value):
        count = machine.truth(self.target, self.encoding, extra=self.event(value).extra)
        assert count
        return count


CASES = {
    "cbo-state": Case("hsx", "cbo:0:0", SLICE, LOOKUP, 0xE05, 0x7F << 17, 0x01 << 17),
    "cbo-opcode": Case("bdx", "cbo:0:0", SLICE, TOR_BY_OPCODE, 0xE06, 0x182 << 20, 0x180 << 20),
    "cbo-thread": Case("hsx", "cbo:0:0", SLICE, 0x0137 | BY_THREAD, 0xE05, 2, 3),
    "cha-state": Case("skx", "cha:0:0", SLICE, LOOKUP, 0xE05, 0xF1 << 17, 0x01 << 17),
    "cha-opcode": Case("clx", "cha:0:0", SLICE, TOR_MISSES, 0xE06, 0x40433, 0x40033),
    "pcu-band": Case("hsx", "pcu:0", PCU, BAND_0, 0x715, 12, 30),
    "frontend": Case("skx", "cpu:0", CORE, FRONTEND, 0x3F7, 0x11, 0x12),
}
OFFCORE = Case("hsx", "cpu:0", CORE, OFFCORE_0, 0x1A6, READS, WRITES)
each_filter = pytest.mark.parametrize("case", CASES.values(), ids=list(CASES))
each_register = pytest.mark.parametrize("case", [*CASES.values(), OFFCORE], ids=[*CASES, "offcore"])


@each_filter
def test_equal_values_share_and_others_are_refused(make_daemon, connect, case):
    daemon = make_daemon(f"{case.model} {SMALL}")
    machine = daemon.machine
    machine.poke(case.target, case.address, case.second)
    before = machine.dump()
    first, second = (connect(daemon).acquire([0], [case.event(case.first)]) for _ in range(2))
    third = connect(daemon)
    refusal = third.ask(wire.acquire([0], [case.event(case.second)]))
    assert refusal.code == wire.E_BUSY and "by uid " in refusal.text()

    machine("tick 1000")
    assert first.release().outcomes == [case.truth(machine, case.first)]
    machine("tick 1000")
    assert second.release().outcomes == [case.truth(machine, case.first)]
    assert machine.dump() == before

    start = case.truth(machine, case.second)
    third.acquire([0], [case.event(case.second)])
    machine("tick 1000")
    count = case.truth(machine, case.second) - start
    assert third.read().outcomes == [count] and count * 3 != case.truth(machine, case.first)


def test_a_filter_stays_until_its_last_event_is_gone(make_daemon, connect):
    daemon = make_daemon(f"hsx {SMALL}")
    machine, states = daemon.machine, (0x7F << 17, 0)
    before = machine.dump()
    reads = connect(daemon).acquire([0], [Event(SLICE, LOOKUP, extra=states)])
    others = connect(daemon).acquire([0], [Event(SLICE, 0x0534, extra=states)])
    reads.release()
    machine("tick 1000")
    assert others.release().outcomes == [machine.truth("cbo", 0x0534, extra=states)]
    assert machine.dump() == before


@pytest.mark.parametrize("model", ["hsx", "skx"])
def test_a_second_offcore_value_takes_the_other_register(make_daemon, connect, model):
    daemon = make_daemon(f"{model} {SMALL}")
    machine = daemon.machine
    before = machine.dump()
    values = [READS, WRITES, WRITES, READS]
    clients = [connect(daemon).acquire([0], [OFFCORE.event(value)]) for value in values]
    assert {machine.peek("cpu:0", address) for address in (0x1A6, 0x1A7)} == {READS, WRITES}
    assert connect(daemon).ask(wire.acquire([0], [OFFCORE.event(FETCHES)])).code == wire.E_BUSY
    machine("tick 1000")
    for client, value in zip(clients, values):
        assert client.release().outcomes == [OFFCORE.truth(machine, value)]
    assert machine.dump() == before


def test_one_lease_has_two_offcore_values_at_most(make_daemon, connect):
    daemon = make_daemon(f"bdx {SMALL}")
    client, events = connect(daemon), [OFFCORE.event(v) for v in (READS, WRITES, FETCHES)]
    assert client.ask(wire.acquire([0], events)).code == wire.E_EVENT
    client.acquire([0], events[:2])
    daemon.machine("tick 1000")
    assert client.read().outcomes == [OFFCORE.truth(daemon.machine, v) for v in (READS, WRITES)]


@each_register
def test_each_pass_has_its_own_value(make_daemon, connect, case):
    daemon = make_daemon(f"{case.model} {SMALL}")
    machine = daemon.machine
    before = machine.dump()
    events = wire.passes([case.event(case.first)], [case.event(case.second)])
    client = connect(daemon).acquire([0], events, wire.MANUAL)
    for turn in (1, 0, 1, 0):
        machine("tick 1000")
        assert client.switch(turn) == wire.OK
    halves = [case.truth(machine, value) // 2 for value in (case.first, case.second)]
    assert client.release().outcomes == halves
    assert machine.dump() == before


@each_register
def test_the_register_of_kernel_perf_is_left_alone(make_daemon, connect, case):
    daemon = make_daemon(f"{case.model} {SMALL}")
    machine, client = daemon.machine, connect(daemon)
    machine.poke(case.target, case.address, case.second)
    machine(f"perf {case.target} pmc3 {case.encoding}")
    reply = client.ask(wire.acquire([0], [case.event(case.first)]))
    machine("tick 1000")
    if case == OFFCORE:
        assert client.read().outcomes == [case.truth(machine, case.first)]
    else:
        assert reply.code == wire.E_BUSY and "outside pmugate" in reply.text()
    assert machine.spoiled() == []


@each_register
def test_a_rewritten_register_disturbs_and_is_not_put_back(make_daemon, connect, case):
    daemon = make_daemon(f"{case.model} {SMALL}")
    client = connect(daemon).acquire([0], [case.event(case.first)])
    daemon.machine.poke(case.target, case.address, case.second)
    assert [value.status for value in client.release().values] == [wire.DISTURBED]
    assert daemon.machine.peek(case.target, case.address) == case.second


def test_a_link_left_in_the_filter_does_not_narrow_the_count(make_daemon, connect):
    daemon = make_daemon(f"skx {SMALL}")
    daemon.machine.poke("cha", 0xE05, 0x5 << 9)
    client = connect(daemon).acquire([0], [Event(SLICE, 0x0138)])  # UPI_CREDITS_ACQUIRED
    daemon.machine("tick 1000")
    assert client.read().outcomes == [daemon.machine.truth("cha", 0x0138)]


@pytest.mark.parametrize("model, encoding", [("hsx", LOOKUP), ("skx", TOR_MISSES)])
def test_a_kill_after_any_write_is_undone(make_daemon, model, encoding):
    daemon = make_daemon(f"{model} {SMALL}", start=False)
    machine = daemon.machine
    machine("poke cpu:0 0x1a6 0x10001 + poke cpu:0 0xe05 0x20000 + poke cpu:0 0xe06 0x2")
    before = machine.dump()
    extra = (0x7F << 17, 0) if encoding == LOOKUP else (0, 0x40433)
    events = [OFFCORE.event(READS), OFFCORE.event(WRITES), Event(SLICE, encoding, extra=extra)]
    daemon.start()
    for n in itertools.count(1):
        machine(f"clear trace + fault kill-after={n}")
        with wire.Connection(daemon.socket) as client:
            client.socket.send(wire.acquire([0], events))
            if client.socket.recv(1 << 20):
                client.socket.send(wire.request(wire.RELEASE))
                if client.socket.recv(1 << 20):
                    break
        finish(daemon.process)
        daemon.start()
        assert machine.dump() == before, f"after write {n}"
    assert n - 1 == len(writes(machine)) >= 4 * len(events)


def test_values_that_would_count_nothing_or_fault_are_refused(make_daemon, connect):
    daemon = make_daemon(f"hsx {SMALL}")
    client = connect(daemon)
    daemon.machine("clear trace")
    for event in [
        OFFCORE.event(0),
        OFFCORE.event(READS | 1 << 12),
        Event(CORE, USER_MODE | 0xC4, extra=(READS, 0)),
        Event(SLICE, LOOKUP),
        Event(SLICE, LOOKUP, extra=(1 << 17 | 1 << 24, 0)),
        Event(SLICE, TOR_BY_OPCODE),
        Event(PCU, BAND_1, extra=(12, 0)),
        Event(PCU, 1 << 20),
    ]:
        assert client.ask(wire.acquire([0], [event])).code == wire.E_EVENT, event
    assert writes(daemon.machine) == []
