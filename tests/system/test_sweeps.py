"""The daemon serves a large lease in slices, and anything may happen in between."""

import os
import signal
import struct
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import ALL_GRANTS, USER, wire
from harness.scenes import BRANCHES, CAS_READS, PORTS, needs_root, wait_until
from harness.wire import core, imc

NODE = "skx sockets=2 cores=32 threads=2 simulated-clock access-us=4"
ALL, LAST = range(128), 127
FULL, OTHER_FULL = core(*PORTS[:4]), core(*PORTS[4:])
RELEASE = wire.request(wire.RELEASE)
GRANT, REVOKE, PAUSE, END = 1, 2, 3, 8
NO_CORE_GRANT = ALL_GRANTS.replace("core kernel ", "")


@contextmanager
def all_at_once(daemon):
    """What is sent here finds the daemon in the first pause of what was sent first."""
    pid = daemon.process.pid
    daemon.machine.advance(0)
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_until(lambda: "T (stopped)" in Path(f"/proc/{pid}/status").read_text())
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def order(op, name=""):
    """It is about USER and the grant 'core'."""
    return wire.request(wire.ADMIN, struct.pack("=III4x320s", op, USER, 1, name.encode()))


def accepted(client):
    client.ask(wire.request(wire.HELLO))
    return client


def test_no_request_and_no_death_keeps_the_daemon_from_its_sockets(make_daemon, connect):
    daemon = make_daemon(NODE)
    before = daemon.machine.dump()
    daemon.machine("clear trace")
    monitor = connect(daemon).acquire(ALL, OTHER_FULL, wire.BACKGROUND)
    client = connect(daemon).acquire(ALL, wire.passes(FULL, OTHER_FULL), wire.MANUAL)
    assert client.expect_zeroing(ALL) == client.switch(1) == wire.OK
    assert client.read(wire.RESTART | wire.QUIET).code == client.read().code == wire.OK
    assert connect(daemon).holders() == [1, 2]
    client.release()
    daemon.machine.advance(0)
    assert daemon.machine.dump() != before
    monitor.socket.close()
    daemon.machine.advance(0)
    assert daemon.machine.dump() == before
    assert daemon.machine.number("busiest") < 3e6


@pytest.mark.parametrize("asked", [wire.read(), RELEASE], ids=["read", "release"])
def test_a_neighbours_reading_in_a_pause_leaves_the_values_whole(make_daemon, connect, asked):
    daemon = make_daemon(NODE)
    events = FULL + imc(CAS_READS)
    large, small = connect(daemon).acquire(ALL, events), connect(daemon).acquire([0], events)
    daemon.machine("fault still + tick --cpu all 1000")
    with all_at_once(daemon):
        large.socket.send(asked)
        small.socket.send(wire.read())
    ours, theirs = large.receive().values, small.receive().values
    assert ours[0].read_ns < theirs[0].read_ns < ours[4 * LAST].read_ns
    assert all(value.amount and value.running_ns == value.enabled_ns for value in ours + theirs)
    assert ours[0].amount == theirs[0].amount == daemon.machine.truth("cpu:0", PORTS[0])


def test_a_lease_that_will_be_refused_costs_nobody_a_counter(make_daemon, connect):
    daemon = make_daemon(NODE)
    daemon.machine(f"perf cpu:{LAST} pmc0 {BRANCHES}")
    before = daemon.machine.dump()
    large, small = accepted(connect(daemon)), accepted(connect(daemon))
    with all_at_once(daemon):
        large.socket.send(wire.acquire(ALL, FULL))
        small.socket.send(wire.acquire([0], OTHER_FULL))
    assert f"of CPU {LAST} is held outside" in large.receive().text()
    assert small.receive().code == wire.OK and small.holders() == [1]
    small.release()
    assert daemon.machine.dump() == before


def test_of_two_that_ask_at_once_the_first_is_granted(make_daemon, connect):
    daemon = make_daemon(NODE)
    first, second = accepted(connect(daemon)), accepted(connect(daemon))
    with all_at_once(daemon):
        first.socket.send(wire.acquire(ALL, FULL))
        second.socket.send(wire.acquire(ALL, OTHER_FULL))
    assert first.receive().code == wire.OK
    assert second.receive().code == wire.E_BUSY


def test_the_counters_of_a_dead_client_are_as_good_as_free(make_daemon, connect):
    daemon = make_daemon(NODE)
    dead, heir = connect(daemon).acquire(ALL, FULL), accepted(connect(daemon))
    with all_at_once(daemon):
        dead.socket.close()
        heir.socket.send(wire.acquire([LAST], OTHER_FULL))
    assert heir.receive().code == wire.OK


def test_a_request_that_queues_does_not_wake_itself(make_daemon, connect):
    """Each try shares running counters and gives them up again, which frees none."""
    daemon = make_daemon(NODE)
    connect(daemon).acquire(range(LAST), FULL)
    holder = connect(daemon).acquire([LAST], OTHER_FULL)
    waiter = accepted(connect(daemon))
    daemon.machine("clear trace")
    waiter.socket.send(wire.acquire(ALL, FULL, wait=2000))
    daemon.machine.advance(0)
    one_try = daemon.machine.interrupts()[0]
    daemon.machine.advance(0.5)
    assert not waiter.has_reply()
    assert one_try < 30 and daemon.machine.interrupts()[0] <= 7 * one_try
    holder.release()
    assert waiter.receive().code == wire.OK


def test_a_token_is_void_once_its_lease_closes(make_daemon, connect):
    daemon = make_daemon(NODE)
    owner, reader = connect(daemon).acquire(ALL, FULL), accepted(connect(daemon))
    with all_at_once(daemon):
        reader.socket.send(wire.read(token=owner.token))
        owner.socket.close()
    assert reader.receive().code == wire.E_DENIED


def test_a_stop_in_the_middle_of_an_acquire_puts_the_registers_back(make_daemon, connect):
    daemon = make_daemon(NODE)
    before = daemon.machine.dump()
    client = accepted(connect(daemon))
    with all_at_once(daemon):
        client.socket.send(wire.acquire(ALL, FULL))
        daemon.process.terminate()
    assert daemon.stop() == 0 and daemon.machine.dump() == before


@needs_root
@pytest.mark.parametrize("asked", [wire.read(), RELEASE], ids=["read", "release"])
def test_a_grant_that_ends_in_a_pause_delivers_no_count(make_daemon, connect, asked):
    daemon = make_daemon(NODE, NO_CORE_GRANT)
    root = connect(daemon, 0)
    assert root.ask(order(GRANT)).code == wire.OK
    client = connect(daemon, USER).acquire(ALL, FULL)
    daemon.machine("tick --cpu all 1000")
    with all_at_once(daemon):
        client.socket.send(asked)
        root.socket.send(order(REVOKE))
    values = client.receive().values
    assert {(value.amount, value.total, value.fault) for value in values} == {(0, 0, wire.DENIED)}


@needs_root
@pytest.mark.parametrize(
    "asked", [order(REVOKE), order(END, "1"), order(PAUSE)], ids=["revoke", "end", "pause"]
)
def test_an_order_is_answered_once_it_has_stopped_all_in_slices(make_daemon, connect, asked):
    daemon = make_daemon(NODE, NO_CORE_GRANT)
    before = daemon.machine.dump()
    root = connect(daemon, 0)
    assert root.ask(order(GRANT)).code == wire.OK
    connect(daemon, USER).acquire(ALL, FULL)
    daemon.machine("clear trace")
    assert root.ask(asked).code == wire.OK
    n_accesses = sum(daemon.machine.interrupts())
    daemon.machine.advance(0)
    assert sum(daemon.machine.interrupts()) == n_accesses and daemon.machine.dump() == before
    assert daemon.machine.number("busiest") < 3e6


@needs_root
def test_the_counters_of_an_ended_lease_are_as_good_as_free(make_daemon, connect):
    daemon = make_daemon(NODE)
    before = daemon.machine.dump()
    root, heir = accepted(connect(daemon, 0)), accepted(connect(daemon))
    ended = connect(daemon).acquire(ALL, FULL)
    with all_at_once(daemon):
        root.socket.send(order(END, "1"))
        heir.socket.send(wire.acquire([0, LAST], OTHER_FULL))
        ended.socket.send(RELEASE)
    assert root.receive().code == heir.receive().code == wire.OK
    assert all(value.status == wire.UNAVAILABLE for value in ended.receive().values)
    daemon.machine("fault still + tick --cpu all 1000")
    assert all(value.amount and not value.status for value in heir.release().values)
    assert daemon.machine.dump() == before
