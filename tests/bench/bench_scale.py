"""What a large node and many clients cost. docs/benchmarks.md has the method."""

from __future__ import annotations

import json
import os
import re
import resource
import select
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Dict, Iterator

from bench import Bench, print_table
from harness import ALL_GRANTS, Daemon, Machine, wire
from harness.build import TIMEOUT, finish, spawn
from tracing import callgrind, callgrind_for_daemon, instructions_in, status, wait_until_asleep

Costs = Dict[str, int]

FEW, MANY = 64, 640
MACHINES = {
    "Skylake-SP": {FEW: "skx sockets=2 cores=16", MANY: "skx sockets=8 cores=40 slices=28"},
    "Granite Rapids": {FEW: "gnr sockets=1 cores=32", MANY: "gnr sockets=4 cores=80"},
    "Zen 5": {FEW: "zen5 sockets=2 cores=16 ccxs=2", MANY: "zen5 sockets=4 cores=80 ccxs=10"},
}
FORMATS = {"text": "Client, text", "json": "Client, JSON"}
# A poll would show in the trace as a reading.
CONFIG = "[daemon]\npoll-ms = 3600000\n" + ALL_GRANTS

CROWDED = MACHINES["Skylake-SP"][MANY]
N_CLIENTS, N_QUEUED = 512, 2
EVENTS = wire.core(0xC0) + wire.imc(0x0304)


def kill_with_helpers(daemon: Daemon) -> None:
    """A helper outlives the daemon for a moment, and under callgrind writes a profile then."""
    assert daemon.process
    pid = daemon.process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    helpers = [os.pidfd_open(int(child)) for child in children]
    daemon.kill()
    for helper in helpers:
        poll = select.poll()
        poll.register(helper)
        has_ended = poll.poll(1000 * TIMEOUT)
        os.close(helper)
        assert has_ended, "a helper of the daemon is still running"


@contextmanager
def running(daemon: Daemon) -> Iterator[int]:
    """Once the probes are over, nothing on the machine follows the clock."""
    try:
        daemon.start()
        daemon.machine("fault still")
        assert daemon.process
        yield daemon.process.pid
    finally:
        if daemon.running:
            kill_with_helpers(daemon)


def linked(bench: Bench, spec: str) -> Daemon:
    return Daemon(Machine(bench.build, bench.directory(), spec), CONFIG)


class Profiled:
    """The linked daemon under callgrind."""

    def __init__(self, bench: Bench, spec: str) -> None:
        self.daemon = linked(bench, spec)
        self.directory = self.daemon.machine.directory
        self.daemon.program = bench.programs / "accessd-profiled"
        self.daemon.wrapper = callgrind_for_daemon(self.directory)
        self.n_laps = 0

    def part(self, number: int) -> int:
        assert self.daemon.process
        return instructions_in(self.directory / f"profile.{self.daemon.process.pid}.{number}")

    def lap(self) -> int:
        """The instructions since the last lap, or since it became ready."""
        with wire.Connection(self.daemon.socket) as asker:
            asker.holders()
        self.n_laps += 1
        return self.part(2 * self.n_laps + 1)


def client_cost(daemon: Daemon, n_cpus: int, form: str) -> int:
    directory = daemon.machine.directory
    options = f"stat -c 0-{n_cpus - 1} -g MEM --format {form} -o report.{form} --".split()
    work = daemon.machine.command("tick 1000")
    command = [*callgrind(directory), daemon.machine.build.pmugate, *options, *work]
    client = spawn(command, daemon.env, cwd=directory)
    done = finish(client)
    assert done.returncode == 0, f"exit {done.returncode}: {done.stderr}"
    if form == "json":
        counts = json.loads((directory / "report.json").read_text())["counts"]
        assert len(counts) > n_cpus and {count["status"] for count in counts} == {"ok"}
    return instructions_in(directory / f"profile.{client.pid}")


def node_costs(bench: Bench, name: str, n_cpus: int) -> Costs:
    profiled = Profiled(bench, MACHINES[name][n_cpus])
    with running(profiled.daemon):
        profiled.daemon.stat(f"-c 0-{n_cpus - 1} -g MEM", "tick 1000")
        costs = {"Daemon, start": profiled.part(1), "Daemon, a run": profiled.lap()}
    daemon = linked(bench, MACHINES[name][n_cpus])
    with running(daemon):
        return costs | {title: client_cost(daemon, n_cpus, form) for form, title in FORMATS.items()}


def large_nodes(bench: Bench, pool: ThreadPoolExecutor) -> None:
    jobs = {
        name: [pool.submit(node_costs, bench, name, n_cpus) for n_cpus in (FEW, MANY)]
        for name in MACHINES
    }
    rows, growths = [], []
    for name, pair in jobs.items():
        few, many = (job.result() for job in pair)
        for part in few:
            growths += [round(many[part] / few[part], 1)]
            rows += [[name, part, few[part] // 1000, many[part] // 1000, growths[-1]]]
    print_table(["Thousands of instructions", "", f"{FEW} CPUs", f"{MANY} CPUs", "Times"], rows)
    bench.target(f"growth from {FEW} to {MANY} CPUs", max(growths), 11)


def crowd(stack: ExitStack, daemon: Daemon, n: int) -> list[wire.Connection]:
    """Each has a CPU of its own, and shares its socket's memory counters."""
    clients = [stack.enter_context(wire.Connection(daemon.socket)) for _ in range(n)]
    return [client.acquire([cpu], EVENTS) for cpu, client in enumerate(clients)]


def crowd_cost(profiled: Profiled, n: int, flags: int = 0) -> int:
    with ExitStack() as stack:
        clients = crowd(stack, profiled.daemon, n)
        for client in clients:
            assert client.read(flags).values
        for client in clients:
            assert client.release().values
    return profiled.lap() // n


def greatest_lead(daemon: Daemon, pid: int, clients: list[wire.Connection]) -> int:
    """All queue their readings at once. How far does one get ahead of the last?"""
    daemon.machine("clear trace")
    os.kill(pid, signal.SIGSTOP)
    try:
        while status(pid, "State") != "T":
            time.sleep(0.001)
        for client in clients:
            for _ in range(N_QUEUED):
                client.socket.send(wire.read())
    finally:
        os.kill(pid, signal.SIGCONT)
    for client in clients:
        for _ in range(N_QUEUED):
            assert client.receive().values

    # Each reading has one access to its own CPU's instruction counter.
    order = re.findall(r"^msr-read cpu:(\d+) 0x309 ", daemon.machine("trace"), re.MULTILINE)
    assert len(order) == N_QUEUED * len(clients), "the trace is not whole"
    turns: Counter[str] = Counter()
    reached: Counter[int] = Counter()
    lead = 0
    for cpu in order:
        turns[cpu] += 1
        reached[turns[cpu]] += 1
        lead = max(lead, turns[cpu] - list(reached.values()).count(len(clients)))
    return lead


def is_exact(reply: wire.Reply, instructions: int) -> bool:
    values = reply.values
    return values[0].amount == instructions and not any(value.status for value in values)


def wakeups(pid: int) -> int:
    """In half a second; and one more if it has set a timeout, however long."""
    timed = wait_until_asleep(pid) != -1
    before = int(status(pid, "voluntary_ctxt_switches"))
    time.sleep(0.5)
    return int(status(pid, "voluntary_ctxt_switches")) - before + timed


def crowd_costs(bench: Bench) -> dict[str, int]:
    """A client that restarts, as `stat` does, is also told twice how busy each CPU has been."""
    profiled = Profiled(bench, CROWDED)
    few = N_CLIENTS // 8
    with running(profiled.daemon):
        return {
            f"Among {few} clients": crowd_cost(profiled, few),
            f"Among {N_CLIENTS} clients": crowd_cost(profiled, N_CLIENTS),
            "With a restart": crowd_cost(profiled, few, wire.RESTART),
        }


def greeting_cost(bench: Bench, n_cpus: int) -> int:
    """Of one more greeting, to a client whose lease has that many CPUs."""
    profiled = Profiled(bench, CROWDED)
    with running(profiled.daemon), wire.Connection(profiled.daemon.socket) as client:
        client.acquire(list(range(n_cpus)), EVENTS)
        profiled.lap()
        for _ in range(10):
            client.ask(wire.request(wire.HELLO))
        return profiled.lap() // 10


def many_clients(bench: Bench, costs: dict[str, int]) -> None:
    print_table(["Connect, acquire, read and release", "Daemon's instructions"], [*costs.items()])
    few, many, restarting = costs.values()
    bench.target(f"instructions for a client on a node of {MANY} CPUs", many, 260_000)
    bench.target("the same with a restart", restarting, 640_000)
    bench.target("growth of a client's cost, in %", round(100 * (many / few - 1), 1), 10)

    daemon = linked(bench, CROWDED)
    with running(daemon) as pid, ExitStack() as stack:
        clients = crowd(stack, daemon, N_CLIENTS)
        daemon.machine(f"work --cpu 0-{N_CLIENTS - 1} instructions=1000")
        bench.target("turns ahead of the last client", greatest_lead(daemon, pid, clients), 1)
        n_wrong = sum(not is_exact(client.release(), 1000) for client in clients)
        bench.target(f"clients of {N_CLIENTS} without their exact count", n_wrong, 0)
        bench.target("wake-ups while they stay connected with no lease", wakeups(pid), 0)


def memory(bench: Bench, name: str) -> float:
    """The peak in MB, with a crowd and a run on every CPU at once."""
    daemon = linked(bench, MACHINES[name][MANY])
    with running(daemon) as pid, ExitStack() as stack:
        for cpu in range(N_CLIENTS):
            stack.enter_context(wire.Connection(daemon.socket)).acquire([cpu], wire.core(0xC0))
        daemon.stat(f"-c 0-{MANY - 1} -g MEM", "tick 1000")
        peak_kib = int(status(pid, "VmHWM"))
    return round(peak_kib * 1024 / 1e6, 1)


def run(bench: Bench) -> None:
    bench.need("valgrind")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    print("`stat -g MEM` on every CPU of SIMULATED machines. These are counts, not times.\n")
    with ThreadPoolExecutor(2) as pool:
        costs = pool.submit(crowd_costs, bench)
        large_nodes(bench, pool)
    for name in MACHINES:
        bench.target(f"the daemon's MB on {name}, {N_CLIENTS} clients", memory(bench, name), 32)
    print()
    many_clients(bench, costs.result())
    growth = greeting_cost(bench, MANY) / greeting_cost(bench, 1) - 1
    bench.target("growth of a greeting's cost with the lease, in %", round(100 * growth, 1), 10)
