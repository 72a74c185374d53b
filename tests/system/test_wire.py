"""What the protocol says beside the counts: which node, what kind of fault, and whose work."""

import socket

import pytest
from harness import wire

MACHINE = "skx sockets=1 cores=4 threads=1"


def node_of(daemon):
    with wire.Connection(daemon.socket) as client:
        return client.node()


def test_a_node_keeps_its_id_over_a_restart_and_shares_it_with_no_other(make_daemon):
    daemon, other = make_daemon(MACHINE), make_daemon(MACHINE)
    node, host = node_of(daemon)
    daemon.stop()
    daemon.start()

    assert host == socket.gethostname()
    assert node_of(daemon) == (node, host)
    assert node_of(other)[0] != node


@pytest.mark.parametrize(
    "command, fault",
    [("poke cpu:1 0x186 0x4100c5", wire.TAMPERED), ("fault offline=cpu:1", wire.UNREACHABLE)],
)
def test_a_reason_comes_with_its_code(make_daemon, command, fault):
    daemon = make_daemon(MACHINE)
    with wire.Connection(daemon.socket) as client:
        client.acquire([0, 1], [wire.Event(wire.CORE, wire.USER_MODE | 0xC4, 0)])
        daemon.machine(command)
        assert [value.fault for value in client.read().values] == [0, fault]


@pytest.mark.parametrize(
    "state, fault", [("frozen=imc", wire.DEAD), ("lockdown", wire.UNREACHABLE)]
)
def test_so_does_a_refusal_for_which_the_machine_is_to_blame(make_daemon, state, fault):
    with wire.Connection(make_daemon(f"{MACHINE} {state}").socket) as client:
        reply = client.ask(wire.acquire([0], wire.imc(0x304)))
        assert reply.sections[wire.CAUSE] == [fault.to_bytes(8, "little")] and reply.text()
        assert wire.CAUSE not in client.ask(wire.acquire([9], wire.imc(0x304))).sections


def test_a_restart_and_the_release_tell_how_busy_each_cpu_was(make_daemon):
    daemon = make_daemon(MACHINE)
    with wire.Connection(daemon.socket) as client:
        client.acquire([0], wire.core(0xC4))
        assert client.read(wire.RESTART | wire.QUIET).busy == {0: 0, 1: 0, 2: 0, 3: 0}
        daemon.machine("work --cpu 1 --spin 0.05 instructions=1")
        daemon.machine("tick --cpu 2 --kernel --over 0.02 --detach 1000")
        daemon.machine("tick --cpu 0 --over 0.03 1000")
        daemon.machine("fault offline=cpu:3")

        assert wire.BUSY not in client.read().sections
        assert client.release().busy == {0: 0, 1: 50_000_000, 2: 20_000_000}
        assert wire.BUSY not in client.acquire([0], wire.core(0xC4)).release().sections
