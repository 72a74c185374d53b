"""What a whole run and one reading cost, beside LIKWID. docs/benchmarks.md has the method."""

from __future__ import annotations

import itertools
import re
import shutil
from collections import Counter
from typing import NamedTuple

from bench import LIKWID_MODES, Bench, likwid_name, print_table
from harness import wire
from harness.mounted import MountedDaemon
from tracing import calls_in, strace, watching

MACHINES = {
    "Haswell-EP": "hsx cores=1 threads=1 identity-nodes",
    "Skylake-SP": "skx cores=1 threads=1 identity-nodes",
}
TWO_CORES = "sockets=2 cores=2 threads=1 identity-nodes"
# Both tools search it for the programs that they start.
ENV = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}

CORE_EVENTS = wire.core(0xC0, 0x3C, 0x300, 0xC4, 0xC5, 0x412E, 0x4F2E)
MEMORY_EVENTS = wire.imc(0x0304, 0x0C04)
N_CHANNELS = 6
COUNT_ADDRESSES = {
    "msr": {*range(0xC1, 0xC9), *range(0x4C1, 0x4C9), *range(0x309, 0x30C)},
    "config": set(range(0xA0, 0xC0)),
}


class Run(NamedTuple):
    client_calls: int
    daemon_calls: int
    round_trips: int
    processes: int

    @property
    def calls(self) -> int:
        return self.client_calls + self.daemon_calls


def requests_in(calls: list[str]) -> int:
    """The messages that a process sends on sockets that it has connected."""
    sockets = re.findall(r"^connect\((\d+<.*?>), .* = 0$", "\n".join(calls), re.MULTILINE)
    sending = tuple(f"{call}({name}," for name in sockets for call in ("write", "sendto"))
    return sum(call.startswith(sending) for call in calls)


def our_run(bench: Bench, daemon: MountedDaemon) -> Run:
    assert daemon.process
    client, server = bench.directory(), bench.directory()
    command = [*strace(client), bench.build.pmugate, *"stat -C 0 -g MEM -- true".split()]
    with watching(daemon.process.pid, server):
        done = daemon.namespace.run(command, env={**daemon.env, **ENV})
    assert re.search(r"CAS_COUNT.RD +\d", done.stderr) and not done.returncode, done.stderr
    processes = calls_in(client)
    served = [call for thread in calls_in(server) for call in thread]
    trips = sum(map(requests_in, processes))
    assert trips == sum(call.startswith("sendto(") for call in served), "a request has no reply"
    return Run(sum(map(len, processes)), len(served), trips, len(processes))


def likwid_runs(bench: Bench, spec: str) -> dict[str, Run]:
    """In each mode. LIKWID starts a daemon for each run, so one trace has both."""
    runs = {}
    for mode, number in LIKWID_MODES.items():
        directory, namespace = bench.directory(), bench.mount(spec)
        arguments = f"-M {number} -C 0 -g MEM true".split()
        command = [*strace(directory), shutil.which("likwid-perfctr"), *arguments]
        output = namespace.output(command, env=ENV)
        assert re.search(r"CAS_COUNT_RD +\| +MBOX0C0 +\| +\d", output), output
        processes = calls_in(directory)
        served = sum(len(p) for p in processes if any(call.startswith("accept(") for call in p))
        trips = sum(map(requests_in, processes))
        run = Run(sum(map(len, processes)) - served, served, trips, len(processes))
        runs[f"{likwid_name(namespace)}, {mode}"] = run
    return runs


def whole_run(bench: Bench, name: str, daemon: MountedDaemon) -> None:
    ours = our_run(bench, daemon)
    theirs = likwid_runs(bench, MACHINES[name]) if shutil.which("likwid-perfctr") else {}
    rows = [[tool, run.calls, *run[1:]] for tool, run in {"pmugate": ours, **theirs}.items()]
    title = f"`stat -C 0 -g MEM -- true` on {name}"
    print_table([title, "System calls", "Of the daemon", "Round trips", "Processes"], rows)
    if theirs:
        best = min(run.calls for run in theirs.values())
        bench.target("system calls, half of those of LIKWID's best mode", ours.calls, best // 2)
        worst = max(run.calls for run in theirs.values())
        bench.target("system calls, 1/15 of those through its daemon", ours.calls, worst // 15)
    else:
        print("LIKWID is not installed, so its rows are left out.")
    bench.target("round trips", ours.round_trips, 4)
    bench.target("processes", ours.processes, 2)
    print()


def our_accesses(bench: Bench, spec: str, group: str) -> int:
    daemon = bench.daemon(spec)
    daemon.machine("clear trace")
    result = daemon.stat(f"-C 0,1 -g {group}", "work --cpu 0,1 instructions=1000")
    assert all(count["value"] is not None for count in result["counts"]), result["counts"]
    return daemon.machine.interrupts()[1]


def likwid_accesses(bench: Bench, spec: str, group: str) -> int | None:
    """In its direct mode. None if this LIKWID does not know the CPU.

    It takes one more reading if a signal happens to wake it, so this is the best of three runs.
    """
    command = ["likwid-perfctr", *f"-M 0 -C 0,1 -g {group} sleep 0.1".split()]
    found = []
    for _ in range(3):
        namespace = bench.mount(spec)
        done = namespace.run(command)
        if "Unsupported Processor" in done.stderr:
            return None
        assert "INSTR_RETIRED_ANY" in done.stdout, done.stdout + done.stderr
        found.append(namespace.machine.interrupts()[1])
    return min(found)


def accesses(bench: Bench) -> None:
    """Both tools reach the shared units through CPU 0, so CPU 1 shows what one more CPU costs."""
    rows = []
    for model, group in itertools.product(("skx", "spr"), ("FLOPS_DP", "MEM")):
        spec = f"{model} {TWO_CORES}"
        theirs = likwid_accesses(bench, spec, group)
        rows.append([f"{model}, {group}", our_accesses(bench, spec, group), theirs or "-"])
    likwid = likwid_name(bench.mount(f"skx {TWO_CORES}"))
    print_table(["MSR accesses of a run, for each further CPU", "pmugate", likwid], rows)


def purpose(call: str) -> str:
    if access := re.match(r"p(read|write)64\(\d+<.*/(msr|config)>.*, (\d+)\) += ", call):
        how, device, address = access.groups()
        return device if how == "read" and int(address) in COUNT_ADDRESSES[device] else "control"
    return "reply" if call.startswith("sendto(") else "other"


def read_once(bench: Bench, daemon: MountedDaemon, n_sockets: int) -> Counter[str]:
    """The daemon's system calls, by purpose. Each socket has one CPU."""
    assert daemon.process
    directory = bench.directory()
    with wire.Connection(daemon.socket) as client:
        client.acquire(range(n_sockets), CORE_EVENTS + MEMORY_EVENTS)
        with watching(daemon.process.pid, directory):
            values = client.read().values
        client.release()
    n_values = n_sockets * (len(CORE_EVENTS) + N_CHANNELS * len(MEMORY_EVENTS))
    assert [value.status for value in values] == [wire.COUNTED] * n_values
    return Counter(purpose(call) for thread in calls_in(directory) for call in thread)


def reading(bench: Bench, daemon: MountedDaemon) -> None:
    n_msr, n_pci = len(CORE_EVENTS), N_CHANNELS * len(MEMORY_EVENTS)
    found = {n: read_once(bench, daemon, n) for n in (1, 2)}
    columns = {"msr": "MSR counts", "config": "PCI counts", "control": "Controls"}
    columns |= {"other": "Other", "reply": "Replies"}
    rows = [
        [f"{n * n_msr} MSR and {n * n_pci} PCI counters", *(calls[key] for key in columns)]
        for n, calls in found.items()
    ]
    print_table(["System calls of one reading", *columns.values()], rows)
    small, large = found.values()
    assert large["msr"] >= 2 * n_msr and large["config"] >= 2 * n_pci, "counts were not read"
    bench.target("replies", large["reply"], 1)
    bench.target("system calls for an MSR count", large["msr"] / (2 * n_msr), 1)
    bench.target("system calls for a PCI count", large["config"] / (2 * n_pci), 2)
    bench.target("checks for a count", round(large["control"] / (2 * (n_msr + n_pci)), 1), 2)
    bench.target("other system calls that grow with the lease", large["other"] - small["other"], 0)


def run(bench: Bench) -> None:
    bench.need("strace")
    daemons = {name: bench.daemon(spec) for name, spec in MACHINES.items()}
    print("The shipped daemon on SIMULATED machines. These are counts, not times.\n")
    for name, daemon in daemons.items():
        whole_run(bench, name, daemon)
    if shutil.which("likwid-perfctr"):
        accesses(bench)
    reading(bench, daemons["Skylake-SP"])
