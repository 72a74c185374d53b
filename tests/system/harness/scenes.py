"""Steps that tests of a shared node have in common."""

from __future__ import annotations

import subprocess

import socket
import struct

import pytest

from .build import IS_ROOT, USER, finish
from .build import wait_until as wait_until  # noqa: F401
from .daemon import Daemon
from .machine import Machine
from .result import Result

OTHER_USER = USER + 1 if IS_ROOT else USER
needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root can act as several users")

# Core events that any general counter counts, and events of a memory channel.
PORTS = [0xA1 | 1 << (8 + port) for port in range(8)]
CAS_READS, CAS_WRITES = 0x0304, 0x0C04
INSTRUCTIONS, CYCLES, REF_CYCLES, BRANCHES = 0x00C0, 0x003C, 0x0300, 0x00C4


def writes(machine: Machine) -> list[str]:
    """Those since `clear trace`."""
    return [line for line in machine.trace() if "-write " in line]


class Run:
    """A `pmugate stat` whose command has started, and goes on until finish()."""

    def __init__(self, daemon: Daemon, arguments: str, uid: int = USER) -> None:
        command = ["sh", "-c", "echo started; cat; echo finished"]
        arguments = f"stat {arguments} --format json"
        self.process = daemon.spawn(arguments, command, uid, stdin=subprocess.PIPE)
        assert self.process.stdout
        assert self.process.stdout.readline() == "started\n", finish(self.process).stderr

    def finish(self) -> Result:
        done = finish(self.process)
        assert (done.returncode, done.stdout) == (0, "finished\n"), done.stderr
        return Result(done.stderr[done.stderr.index("{") :])


def slow_to_close(server: socket.socket) -> socket.socket:
    """A connection to the test's own server, whose unsent data makes its last close wait."""
    slow = socket.create_connection(server.getsockname())
    slow.setblocking(False)
    with pytest.raises(BlockingIOError):
        while True:
            slow.send(bytes(1 << 16))
    slow.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 600))
    return slow
