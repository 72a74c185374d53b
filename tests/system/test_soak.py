"""64 clients and outside interference; tests/soak/ judges each value and the registers."""

from __future__ import annotations

import array
import os
import random
import re
import signal
import socket
from collections import Counter
from pathlib import Path

import pytest

from harness import ALL_GRANTS, Daemon, wire
from harness.build import BUILD, TIMEOUT, finish, spawn, wait_until
from harness.scenes import BRANCHES, CAS_READS, needs_root, slow_to_close

SEED = int(os.environ.get("SOAK_SEED", "1"))
OPERATIONS = 20_000 if os.environ.get("PMUGATE_SANITIZE") else 100_000
# One uid does the work of 64 here, as fast as it can.
CONFIG = "[daemon]\nmax-rate = 10000000\n" + ALL_GRANTS

OUTCOMES = [
    *("^acquire", "^read", "^restart", "^release", "^disconnect"),
    *("^busy: lease", "^busy: outsider", "^refused", "^perf's count is right"),
    *(f"^exact: {kind}{unit}" for kind in ("", "background ") for unit in ("core", "imc", "energy")),
    *("^partial", "^unavailable.*no free counter", "^unavailable.*watchdog"),
    *(f"^disturbed.*{cause}" for cause in ("rewrote", "global enable", "froze", "zeroed")),
]


def soak(daemon: Daemon, seed: int, operations: int) -> dict[str, int]:
    process = spawn([BUILD / "tests/soak", seed, operations], daemon.env, uid=os.geteuid())
    done = finish(process, 5 * TIMEOUT)
    assert done.returncode == 0, done.stderr
    print(done.stdout)
    return {name: int(n) for n, name in (line.split("\t") for line in done.stdout.splitlines())}


def footprint(daemon: Daemon) -> tuple[int, int]:
    """KiB of data, and descriptors. Only root may list those; others see their table's size."""
    assert daemon.process
    process = Path(f"/proc/{daemon.process.pid}")
    status = dict(re.findall(r"(\w+):\s+(\d+)", (process / "status").read_text()))
    listable = os.access(process / "fd", os.R_OK)
    descriptors = len(os.listdir(process / "fd")) if listable else int(status["FDSize"])
    return int(status["VmData"]), descriptors


@pytest.mark.parametrize("model", ["hsx", "skx"])
def test_every_value_is_exact_or_flagged(make_daemon, model):
    daemon = make_daemon(f"{model} sockets=2 cores=4 threads=2 latched-freeze simulated-clock", CONFIG)
    registers = daemon.machine.dump()
    soak(daemon, SEED + 1, 5000)
    warm_memory, warm_descriptors = footprint(daemon)

    outcomes = soak(daemon, SEED, OPERATIONS)

    def count(pattern: str) -> int:
        return sum(n for name, n in outcomes.items() if re.search(pattern, name))

    assert [pattern for pattern in OUTCOMES if not count(pattern)] == []
    assert bool(count("^disturbed.*sibling")) == (model == "hsx")
    assert count("^exact") > 3 * count("^(disturbed|unavailable|partial)")
    assert daemon.machine.dump() == registers

    wait_until(lambda: footprint(daemon)[1] <= warm_descriptors)  # a second thread closes them
    memory = footprint(daemon)[0]
    # One small block for each lease would be 700 KiB. ASan keeps freed blocks, and finds leaks itself.
    assert memory <= warm_memory + 300 or os.environ.get("PMUGATE_SANITIZE")
    # The log allows a burst, which only the full run outweighs.
    assert len(daemon.log.splitlines()) < count("^acquire") / 4 or OPERATIONS < 100_000


class Tenant:
    """A user who measures every CPU that they may, and what they have a right to see."""

    def __init__(self, daemon, client, uid):
        self.machine, self.client, self.uid = daemon.machine, client, uid
        self.job, self.cpus = "", set()
        self.may_see = None  # of its lease: ("cpu", N) and ("imc", SOCKET)

    def rights(self, tenants):
        taken = {cpu for other in tenants if other is not self for cpu in other.cpus}
        cpus = (self.cpus or set(range(8))) - taken
        sockets = {cpu // 4 for cpu in cpus} - {cpu // 4 for cpu in taken}
        return {("cpu", cpu) for cpu in cpus} | {("imc", socket) for socket in sockets}

    def change_job(self, number, cpus):
        if self.job:
            self.machine(f"rmcgroup {self.job} + advance 0")
            self.job, self.cpus = "", set()
            return
        self.job, self.cpus = f"/system.slice/slurmstepd.scope/job_{number}", set(cpus)
        self.machine(f"cgroup {self.uid} {self.job} {','.join(map(str, cpus))} + advance 0")

    def measure(self, rights, seen):
        if self.may_see is None:
            cpus = [n for kind, n in rights if kind == "cpu"]
            events = wire.core(BRANCHES) + wire.imc(CAS_READS)
            if self.client.ask(wire.acquire(cpus or [0], events)).code == wire.OK:
                self.may_see = rights
            assert (self.may_see is not None) == bool(cpus)
            return
        for value in self.client.release().values:
            kind = ("cpu", "imc")[value.event]
            allowed = (kind, value.domain) in self.may_see
            assert (value.status == wire.COUNTED) == allowed
            assert allowed or (value.amount, value.total) == (0, 0)
            seen[kind, allowed] += 1
        self.may_see = None


@needs_root
def test_jobs_come_and_go_and_clients_pass_descriptors(make_daemon, connect):
    config = "[everyone]\nallow = core\nwhen-alone = uncore\n"
    daemon = make_daemon("skx sockets=2 cores=4 threads=1 simulated-clock", config)
    daemon.machine("cgroup 0 /system.slice/slurmstepd.scope/system 0-7")
    registers, dice, seen = daemon.machine.dump(), random.Random(SEED), Counter()
    tenants = [Tenant(daemon, connect(daemon, uid), uid) for uid in (4301, 4302, 4303)]

    with socket.create_server(("127.0.0.1", 0)) as server:
        for step in range(600):
            tenant, roll = dice.choice(tenants), dice.random()
            if roll < 0.25:
                tenant.change_job(step, dice.sample(range(8), dice.randint(1, 2)))
                for each in tenants:
                    each.may_see = each.may_see and each.may_see & each.rights(tenants)
            elif roll < 0.28:
                with wire.Connection(daemon.socket) as sender, slow_to_close(server) as slow:
                    fds = array.array("i", [slow.fileno()])
                    daemon.process.send_signal(signal.SIGSTOP)  # so that ours is not the last close
                    sender.socket.sendmsg([b"x"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, fds)])
                daemon.process.send_signal(signal.SIGCONT)
                seen["descriptors"] += 1
            else:
                tenant.measure(tenant.rights(tenants), seen)
    print(seen)
    assert len(seen) == 5
    daemon.stop()
    assert daemon.machine.dump() == registers
