"""A client of the daemon's protocol that shares no code with the product's."""

from __future__ import annotations

import os
import select
import socket
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, NamedTuple, Sequence

from .build import TIMEOUT, spawn

HELLO, INFO, ACQUIRE, READ, RELEASE, STATUS, ADMIN, SWITCH, RDPMC, EXPECT_ZEROING = range(1, 11)
LIST_JOBS, SUPPOSE_JOB = 11, 12
OK, E_VERSION, E_REQUEST, E_EVENT, E_UNAVAILABLE, E_BUSY, E_DENIED, E_CPU = range(8)
COUNTED, DISTURBED, UNAVAILABLE, LACKING = range(4)
CORE, IMC, ENERGY, SLICE, PCU, UBOX, HOME, LINK, IIO, SBOX = range(10)
CLOCKS, CORE_SLEEP, SOCKET_SLEEP, CORE_HEAT, SOCKET_HEAT = range(10, 15)
L3, FABRIC, CORE_ENERGY = range(15, 18)
RDT = 20
HBM, IMC_FREE = range(18, 20)
TEXT, LEASE, VALUES = 1, 7, 8
USER_MODE = 1 << 16
KERNEL_MODE, ANY_THREAD = 1 << 17, 1 << 21
BACKGROUND = RESTART = 1
MANUAL, ONE_CPU, NO_CORE = 2, 4, 8
INTERRUPTED, PLAIN_SLOTS = 1, 2
QUIET = 2
MACHINE, HOLDERS, PERMIT, BUSY, CAUSE = 2, 10, 12, 13, 14
ABSENT, UNREACHABLE, DEAD, LOST, HELD, OTHER_PASS, TAMPERED, DENIED = range(1, 9)


class Event(NamedTuple):
    unit: int
    config: int
    counter: int = 0xFF
    instance: int = 0xFFFF
    pass_: int = 0
    extra: tuple[int, int] = (0, 0)


def core(*encodings: int) -> list[Event]:
    return [Event(CORE, USER_MODE | encoding) for encoding in encodings]


def imc(*encodings: int) -> list[Event]:
    return [Event(IMC, encoding) for encoding in encodings]


def passes(*lists: Sequence[Event]) -> list[Event]:
    return [event._replace(pass_=i) for i, events in enumerate(lists) for event in events]


class Value(NamedTuple):
    amount: int
    enabled_ns: int
    running_ns: int
    tally: int
    total: int
    domain: int
    reason: int
    event: int
    instance: int
    counter: int
    status: int
    flags: int
    read_ns: int
    fault: int


@dataclass
class Reply:
    code: int
    sections: dict[int, list[bytes]]
    strings: bytes
    packets: int

    def text(self, offset: int = 0) -> str:
        return self.strings[offset:].split(b"\0", 1)[0].decode()

    @property
    def values(self) -> list[Value]:
        assert self.code == OK, self.text()
        return [Value(*struct.unpack_from("=5Q2I2H2BHQH", row)) for row in self.sections[VALUES]]

    @property
    def busy(self) -> dict[int, int]:
        """Nanoseconds, by CPU."""
        rows = [struct.unpack_from("=I4xQ", row) for row in self.sections[BUSY]]
        return {cpu: nanoseconds for cpu, nanoseconds in rows}

    @property
    def outcomes(self) -> list[int | str]:
        """Each value's count or, if it has none, its status and reason."""
        names = {DISTURBED: "disturbed", UNAVAILABLE: "unavailable", LACKING: "lacking"}
        return [
            f"{names[value.status]}: {self.text(value.reason)}" if value.status else value.amount
            for value in self.values
        ]


def request(code: int, body: bytes = b"", version: int = 1) -> bytes:
    return struct.pack("=IHH", 8 + len(body), version, code) + body


def acquire(cpus: Iterable[int], events: Sequence[Event], flags: int = 0, wait: int = 0) -> bytes:
    body = struct.pack("=3I12x", flags, len(events), wait)
    body += sum(1 << cpu for cpu in set(cpus)).to_bytes(1024, "little")
    for event in events:
        body += struct.pack("=3QBBHB3x", event.config, *event.extra, event.unit, *event[2:5])
    return request(ACQUIRE, body)


def read(flags: int = 0, cpu: int = 0, token: bytes = b"") -> bytes:
    return request(READ, struct.pack("=II16s", flags, cpu, token))


class Connection:
    """With a `uid`, the daemon's peer is `process`, which connects and then only waits.

    Without a `path`, the caller connects the socket.
    """

    def __init__(self, path: Path | None, uid: int | None = None, **ids: object) -> None:
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.socket.settimeout(TIMEOUT)
        self.process: subprocess.Popen[str] | None = None
        self.token = b""  # of its lease
        if path is None:
            return
        if uid is None:
            self.socket.connect(str(path))
        else:
            self.process = spawn(
                ["cat"],
                {},
                uid,
                stdin=subprocess.PIPE,
                preexec_fn=lambda: self.socket.connect(str(path)),
                **ids,
            )

    @property
    def pid(self) -> int:
        return self.process.pid if self.process else os.getpid()

    def end_process(self, reap: bool = True) -> None:
        """The connection stays open, as it does in a child that has inherited it."""
        if self.process and self.process.returncode is None:
            self.process.kill()
            if reap:
                self.process.communicate()
            else:
                os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()
        self.end_process()

    def has_reply(self) -> bool:
        poll = select.poll()
        poll.register(self.socket, select.POLLIN)
        return bool(poll.poll(0))

    def receive(self) -> Reply:
        packets = [self.socket.recv(1 << 20)]
        size, _, code = struct.unpack_from("=IHH", packets[0])
        while sum(map(len, packets)) < size:
            packets.append(self.socket.recv(1 << 20))
            assert packets[-1], "the daemon hung up inside a reply"
        data, reply, at = b"".join(packets), Reply(code, {}, b"", len(packets)), 8
        while at < size:
            kind, stride, count = struct.unpack_from("=HHI", data, at)
            start, end = at + 8, at + 8 + stride * count
            if kind == TEXT:
                reply.strings = data[start:end]
            else:
                reply.sections[kind] = [data[i : i + stride] for i in range(start, end, stride)]
            at = end + -end % 8
        return reply

    def ask(self, message: bytes) -> Reply:
        self.socket.send(message)
        return self.receive()

    def acquire(self, cpus: Iterable[int], events: Sequence[Event], flags: int = 0) -> Connection:
        reply = self.ask(acquire(cpus, events, flags))
        assert reply.code == OK, reply.text()
        self.token = reply.sections[LEASE][0][8:24]
        return self

    def read(self, flags: int = 0, cpu: int = 0, token: bytes = b"") -> Reply:
        return self.ask(read(flags, cpu, token))

    def switch(self, to: int, token: bytes = b"") -> int:
        return self.ask(request(SWITCH, struct.pack("=II16s", 0, to, token))).code

    def rdpmc(self, may_raise: bool = True) -> tuple[int, str]:
        """The switch as the daemon shows it, and the path of its lock."""
        reply = self.ask(request(RDPMC, struct.pack("=I4x", may_raise)))
        assert reply.code == OK, reply.text()
        setting, lock = struct.unpack_from("=i4x256s", reply.sections[PERMIT][0])
        return setting, lock.split(b"\0")[0].decode()

    def expect_zeroing(self, cpus: Iterable[int]) -> int:
        mask = sum(1 << cpu for cpu in set(cpus))
        return self.ask(request(EXPECT_ZEROING, mask.to_bytes(1024, "little"))).code

    def release(self) -> Reply:
        return self.ask(request(RELEASE))

    def node(self) -> tuple[int, str]:
        """The node's id and host name."""
        node, host = struct.unpack_from("=Q72s", self.ask(request(HELLO)).sections[MACHINE][0], 136)
        return node, host.split(b"\0")[0].decode()

    def holders(self) -> list[int]:
        """The id of each lease, and 0 for each request that waits."""
        rows = self.ask(request(STATUS)).sections.get(HOLDERS, [])
        return [struct.unpack_from("=Q", row)[0] for row in rows]
