"""A client that is greedy, deaf or confused harms only itself."""

import array
import os
import resource
import select
import socket
import struct
from contextlib import ExitStack, suppress

import pytest
from harness import ALL_GRANTS, USER, wire
from harness.build import TIMEOUT, finish, spawn
from harness.scenes import (
    BRANCHES,
    CAS_READS,
    OTHER_USER,
    PORTS,
    needs_root,
    wait_until,
    writes,
)
from harness.wire import core, imc

HELLO = wire.request(wire.HELLO)


@pytest.fixture
def crowd():
    """crowd(daemon, n) gives n connections of one process of an ordinary user."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)

        def make(daemon, n):
            clients = [stack.enter_context(wire.Connection(None)) for _ in range(n)]

            def connect_all():
                for client in clients:
                    client.socket.connect(str(daemon.socket))

            process = spawn(["sleep", "600"], {}, preexec_fn=connect_all)
            stack.callback(finish, process)
            stack.callback(process.kill)
            return clients

        yield make


def assert_exact(daemon, client):
    daemon.machine("tick --cpu 1 1000")
    assert client.read().outcomes == [daemon.machine.truth("cpu:1", BRANCHES)]


def test_the_default_limits_hold_a_job_of_512_ranks(make_daemon, crowd):
    daemon = make_daemon("skx sockets=4 cores=64 threads=2")
    machine, before = daemon.machine, daemon.machine.dump()
    ranks = crowd(daemon, 512)
    for cpu, rank in enumerate(ranks):
        rank.acquire([cpu], core(BRANCHES) + imc(CAS_READS))
    machine("tick --cpu 0-511 1000")
    truths = machine(" + ".join(f"truth cpu:{cpu} {BRANCHES}" for cpu in range(512))).split()
    reads = [machine.truth(f"imc:{n}", CAS_READS) for n in range(4)]
    for cpu, rank in enumerate(ranks):
        own, *channels = rank.release().outcomes
        assert (own, sum(channels)) == (int(truths[cpu]), reads[cpu % 256 // 64])
    assert machine.dump() == before


@needs_root
def test_connections_are_limited_for_each_uid(make_daemon, connect, crowd):
    daemon = make_daemon("skx", "[daemon]\nmax-connections = 3\n" + ALL_GRANTS)
    *admitted, refused = crowd(daemon, 4)
    reply = refused.receive()
    assert reply.code == wire.E_BUSY and "max-connections" in reply.text()
    done = daemon.pmugate("stat -c 0 -e instructions", ["true"])
    assert done.returncode == 75 and "max-connections" in done.stderr
    assert connect(daemon, OTHER_USER).ask(HELLO).code == wire.OK
    admitted[0].socket.close()
    admitted[1].ask(HELLO)
    assert connect(daemon).ask(HELLO).code == wire.OK


@needs_root
def test_users_without_a_grant_share_one_allowance(make_daemon, connect):
    daemon = make_daemon("skx", f"[daemon]\nmax-connections = 2\n[user {USER}]\nallow = core\n")
    assert connect(daemon, 7001).ask(HELLO).code == wire.OK
    assert connect(daemon, 7001).receive().code == wire.E_BUSY  # each gets half of it at most
    assert connect(daemon, 7002).ask(HELLO).code == wire.OK
    assert connect(daemon, 7003).receive().code == wire.E_BUSY
    connect(daemon).acquire([0], core(BRANCHES))


@needs_root
def test_one_user_cannot_take_all_the_descriptors(make_daemon, connect, crowd):
    daemon = make_daemon(start=False)
    daemon.wrapper = ["prlimit", "--nofile=128"]
    daemon.start()
    victim = connect(daemon, OTHER_USER).acquire([1], core(BRANCHES))
    last = crowd(daemon, 100)[-1]
    assert last.receive().code == wire.E_BUSY
    assert_exact(daemon, victim)
    connect(daemon, OTHER_USER).acquire([0], core(BRANCHES))


@needs_root
def test_leases_are_limited_for_each_uid(make_daemon, connect, crowd):
    daemon = make_daemon("skx", "[daemon]\nmax-leases = 2\n" + ALL_GRANTS)
    *holders, third = crowd(daemon, 3)
    for holder in holders:
        holder.acquire([0], core(BRANCHES))
    reply = third.ask(wire.acquire([0], core(BRANCHES)))
    assert reply.code == wire.E_BUSY and "max-leases" in reply.text()
    connect(daemon, OTHER_USER).acquire([0], core(BRANCHES))
    holders[0].release()
    third.acquire([0], core(BRANCHES))


@needs_root
def test_past_its_rate_a_uid_is_delayed_and_others_are_not(make_daemon, connect, crowd):
    daemon = make_daemon("skx simulated-clock", "[daemon]\nmax-rate = 100\n" + ALL_GRANTS)
    other, clients = connect(daemon, OTHER_USER), crowd(daemon, 130)
    for client in clients:
        client.socket.send(HELLO)
    # A second's worth is free, and new connections bring no new allowance.
    for seconds, n_served in (0, 101), (0.1, 111), (0.18, 129), (0.01, 130):
        daemon.machine.advance(seconds)
        assert sum(client.has_reply() for client in clients) == n_served
    assert all(client.receive().code == wire.OK for client in clients)

    for client in clients:
        for _ in range(50):
            client.socket.send(HELLO)
    assert_exact(daemon, other.acquire([1], core(BRANCHES)))


def test_a_client_that_never_reads_stalls_only_itself(make_daemon, connect):
    daemon = make_daemon("skx sockets=2 cores=64", "[daemon]\nmax-rate = 999999999\n" + ALL_GRANTS)
    other = connect(daemon, OTHER_USER).acquire([1], core(BRANCHES))
    deaf = connect(daemon).acquire(range(2, 256), core(*PORTS[:4]) * 4)
    deaf.socket.setblocking(False)
    sent = 0
    for _ in range(3):
        with suppress(BlockingIOError):
            while True:
                deaf.socket.send(wire.read())
                sent += 1
        assert_exact(daemon, other)
    deaf.socket.settimeout(TIMEOUT)
    # Its replies were held back whole, and its other requests were left unread.
    assert sent > 20 and all(len(deaf.receive().values) == 254 * 16 for _ in range(10))
    deaf.socket.close()
    wait_until(lambda: other.holders() == [1])


GOOD = wire.acquire([0], core(BRANCHES))


def patched(message, offset, number):
    return message[:offset] + struct.pack("=I", number) + message[offset + 4 :]


NONSENSE = [
    (b"x", wire.E_REQUEST),
    (b"GET / HTTP/1.1\r\n\r\n", wire.E_REQUEST),
    (wire.request(wire.HELLO, version=0), wire.E_VERSION),
    (wire.request(wire.HELLO, version=2), wire.E_VERSION),
    (wire.request(0), wire.E_REQUEST),
    (wire.request(0xFFFF), wire.E_REQUEST),
    (wire.request(wire.HELLO, b"tail"), wire.E_REQUEST),
    (wire.request(wire.ACQUIRE), wire.E_REQUEST),
    (wire.request(wire.ACQUIRE, bytes(150000)), wire.E_REQUEST),
    (wire.request(wire.RELEASE), wire.E_REQUEST),
    (wire.read(), wire.E_REQUEST),
    (GOOD[:-1], wire.E_REQUEST),
    (patched(GOOD, 0, 2**32 - 1), wire.E_REQUEST),
    (patched(GOOD, 8, 1 << 31), wire.E_REQUEST),
    (patched(GOOD, 12, 2**27 + 1), wire.E_REQUEST),
    (wire.acquire([], core(BRANCHES)), wire.E_REQUEST),
    (wire.acquire([0], []), wire.E_REQUEST),
    (wire.acquire([0], core(BRANCHES) * 2049), wire.E_REQUEST),
    (wire.acquire([8191], core(BRANCHES)), wire.E_CPU),
    (wire.acquire([0], [wire.Event(255, 0)]), wire.E_EVENT),
    (wire.acquire([0], [wire.Event(wire.IMC, CAS_READS, instance=6)]), wire.E_EVENT),
    (wire.acquire([0], [wire.Event(wire.CORE, BRANCHES)]), wire.E_EVENT),
    (wire.acquire([0], core(*range(1, 99))), wire.E_EVENT),
    (wire.request(wire.ADMIN, struct.pack("=I332x", 3)), wire.E_DENIED),
]


def test_nonsense_is_refused_and_changes_nothing(make_daemon, connect):
    daemon = make_daemon()
    other, client = connect(daemon, OTHER_USER).acquire([1], core(BRANCHES)), connect(daemon)
    daemon.machine("clear trace")
    for i, (message, code) in enumerate(NONSENSE):
        reply = client.ask(message)
        assert reply.code == code and reply.text(), (i, reply.text())
    assert writes(daemon.machine) == []
    assert client.acquire([0], core(BRANCHES)).ask(GOOD).code == wire.E_REQUEST
    assert_exact(daemon, other)


@pytest.mark.parametrize("how", ["empty packet", "stops writing", "stops reading"])
def test_half_a_connection_loses_its_lease(make_daemon, connect, how):
    daemon = make_daemon()
    other = connect(daemon, OTHER_USER).acquire([1], core(BRANCHES))
    client = connect(daemon).acquire([0], core(BRANCHES))
    if how != "empty packet":
        client.socket.shutdown(socket.SHUT_WR if how == "stops writing" else socket.SHUT_RD)
    if how != "stops writing":
        client.socket.send(b"" if how == "empty packet" else HELLO)
    wait_until(lambda: other.holders() == [1])
    assert_exact(daemon, other)


def test_a_descriptor_sent_along_is_not_kept(make_daemon, connect):
    client = connect(make_daemon())
    reader, writer = os.pipe()
    rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [writer]))
    client.socket.sendmsg([HELLO], [rights])
    os.close(writer)
    with open(reader, "rb", buffering=0) as pipe:
        assert select.select([pipe], [], [], wire.TIMEOUT)[0]
        assert pipe.read() == b""
