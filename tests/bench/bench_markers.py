"""What a start/stop pair costs, beside LIKWID. docs/benchmarks.md has the method."""

from __future__ import annotations

import csv
import json
import shutil
from typing import Dict, List, NamedTuple

from bench import LIKWID_MODES, Bench, likwid_name, print_table
from harness.marked import NO_GLIBC_RSEQ, Marked
from harness.mounted import preload_env
from harness.result import Result, only
from tracing import calls_in, watching

Counts = Dict[str, int]
Pairs = List[Counts]

MACHINE = "skx cores=1 threads=1 identity-nodes rdpmc=2"
CORE = "FLOPS_DP"
N_READS = 14
LIMITS = {"handle": 170, "name": 240}
MOST_INSIDE = 60
MOST_BY_ANY_NAME = 400  # a long one, or one that the thread has to search for
SHORT, LONG, VERY_LONG = 5, 32, 100
COLUMNS = {
    "instructions": "Instructions",
    "inside": "Inside",
    "system_calls": "System calls",
    "locked": "Locked",
    "allocations": "Allocations",
    "round_trips": "Round trips",
}


class Load(NamedTuple):
    """The arguments of markers/main.c."""

    threads: int = 1
    regions: int = 1
    stride: int = 1
    tries: int = 5
    length: int = SHORT
    reuse: int = 0

    @property
    def calls(self) -> int:
        stepped = len(range(0, self.regions, self.stride)) * self.tries
        return self.threads * (self.regions + stepped * (1 + self.reuse))


def pairs_in(output: str) -> Pairs:
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


class Ours:
    def __init__(self, bench: Bench) -> None:
        self.programs = bench.programs
        self.daemon = bench.daemon(MACHINE)

    def measured(
        self, program: str, load: Load = Load(), group: str = CORE, env: dict[str, str] = {}
    ) -> Pairs:
        """A marker that does nothing is cheap, so the report must hold every pair."""
        report = self.daemon.machine.directory / "report.json"
        command = [self.programs / f"marker-{program}", *load]
        options = f"stat -m -C 0 -g {group} --format json -o {report}"
        done = self.daemon.pmugate(options, command, env=env)
        assert done.returncode == 0, f"exit {done.returncode}: {done.stderr}"
        regions = json.loads(report.read_text())["regions"]
        assert sum(region["calls"] for region in regions) == load.calls, "pairs are missing"
        used = {region["name"] for region in regions if region["calls"]}
        assert len(used) == load.regions * (1 + load.reuse), "pairs went to the wrong region"
        # Several threads share the one CPU, where they can count each other's work.
        allowed = {"others-work"} if load.threads > 1 else set()
        counts = [count for region in regions for count in region["counts"]]
        faults = {count.get("fault") for count in counts if count["status"] != "ok"}
        assert counts and faults <= allowed, f"counts are missing: {faults}"
        return pairs_in(done.stdout)

    def alone(self, program: str) -> Counts:
        command = [self.programs / f"marker-{program}", *Load()]
        return pairs_in(self.daemon.namespace.output(command))[0]


class Likwid:
    """It has a machine of its own, since it leaves the registers changed."""

    def __init__(self, bench: Bench) -> None:
        self.program = bench.programs / "marker-likwid"
        self.namespace = bench.mount(MACHINE)
        self.name = likwid_name(self.namespace)

    def measured(self, mode: str, load: Load = Load(tries=2), group: str = CORE) -> Pairs:
        options = f"-M {LIKWID_MODES[mode]} -m -C 0 -g {group} -O".split()
        output = self.namespace.output(["likwid-perfctr", *options, self.program, *load])
        calls = [row[1] for row in csv.reader(output.splitlines()) if row[:1] == ["call count"]]
        assert sum(map(int, calls)) == load.calls, f"pairs are missing:\n{output}"
        return pairs_in(output)

    def alone(self) -> Counts:
        return pairs_in(self.namespace.output([self.program, *Load()]))[0]


def print_counts(title: str, rows: dict[str, Counts]) -> None:
    """Without rdpmc, the steps do not show where a region's counts begin."""
    shown = {name: {**counts, "inside": counts["inside"] or "-"} for name, counts in rows.items()}
    cells = [[name, *(counts[key] for key in COLUMNS)] for name, counts in shown.items()]
    print_table([title, *COLUMNS.values()], cells)


def likwid_rows(likwid: Likwid | None, group: str) -> dict[str, Counts]:
    if not likwid:
        return {}
    return {
        f"{likwid.name}, {mode}": likwid.measured(mode, group=group)[0] for mode in LIKWID_MODES
    }


def core_counters(bench: Bench, ours: Ours, likwid: Likwid | None) -> None:
    bare = ours.alone("bare")
    by_handle = {
        "By handle": ours.measured("handle")[0],
        "By handle, glibc.pthread.rseq=0": ours.measured("handle", env=NO_GLIBC_RSEQ)[0],
    }
    by_name = {
        f"By name, {length} bytes": ours.measured("name", Load(length=length))[0]
        for length in (SHORT, LONG, VERY_LONG)
    }
    for length in SHORT, LONG:
        load = Load(length=length, reuse=1)
        by_name[f"By name, {length} bytes, in a reused buffer"] = ours.measured("name", load)[0]
    own_rseq = ours.measured("name", env=NO_GLIBC_RSEQ)[0]
    by_name[f"By name, {SHORT} bytes, glibc.pthread.rseq=0"] = own_rseq
    rows = {"Bare rdpmc, unrolled": bare, **by_handle, **by_name}
    assert {counts["rdpmc"] for counts in rows.values()} == {N_READS}, rows
    assert bare["inside"] == 7 * 4, "the bare sequence has four instructions for each reading"

    print_counts("7 core counters", {**rows, **likwid_rows(likwid, CORE)})
    ratio = by_handle["By handle"]["instructions"] / bare["instructions"]
    print(f"A pair by handle is {ratio:.1f} times the bare sequence.")
    handles, names = list(by_handle.values()), list(by_name.values())
    bench.target("instructions by handle", most(handles), LIMITS["handle"])
    bench.target("of those, inside the region", most(handles, "inside"), MOST_INSIDE)
    bench.target("instructions by name", names[0]["instructions"], LIMITS["name"])
    bench.target("by a long name, or in a reused buffer", most(names), MOST_BY_ANY_NAME)
    for key in "system_calls", "locked", "allocations":
        bench.target(COLUMNS[key].lower(), most(list(rows.values()), key), 0)


def most(pairs: Pairs, key: str = "instructions") -> int:
    return max(counts[key] for counts in pairs)


def mean(pairs: Pairs) -> int:
    return round(sum(counts["instructions"] for counts in pairs) / len(pairs))


def memory(bench: Bench, ours: Ours, likwid: Likwid | None) -> None:
    pair = ours.measured("name", Load(tries=3), "MEM")[0]
    print_counts("MEM", {f"By name, {SHORT} bytes": pair, **likwid_rows(likwid, "MEM")})
    bench.target("round trips", pair["round_trips"], 2)


def memory_by_rdpmc(bench: Bench, ours: Ours, likwid: Likwid | None) -> None:
    zen5 = bench.linked("zen5 cores=1 threads=1 rdpmc=2")
    command = [bench.programs / "marker-handle", *Load()]
    arguments = "stat -m -C 0 -g MEM_READS --format json"
    done = zen5.pmugate(arguments, command, env=preload_env(zen5.machine))
    assert done.returncode == 0, done.stderr
    row = only(Result(done.stderr)["regions"])
    assert row["calls"] == Load().calls and {c["status"] for c in row["counts"]} == {"ok"}, row
    pair = pairs_in(done.stdout)[0]
    assert pair["rdpmc"] == 2 * (12 + 2), pair
    print_counts("MEM_READS on Zen 5", {"By handle": pair})
    bench.target("system calls of a region with memory traffic on Zen", pair["system_calls"], 0)


def flatness(bench: Bench, ours: Ours, likwid: Likwid | None) -> None:
    loads = {
        "1 region, 1 thread": Load(),
        "1,000 regions": Load(regions=1000, tries=1),
        "256 threads": Load(threads=256, tries=2),
    }
    found = {how: [ours.measured(how, load) for load in loads.values()] for how in LIMITS}
    rows = [
        [f"By {how}", *(f"{mean(pairs)} ({most(pairs)})" for pairs in runs)]
        for how, runs in found.items()
    ]
    if likwid:
        samples = Load(tries=2), Load(regions=1000, stride=250, tries=1)
        runs = [likwid.measured("direct", load) for load in samples]
        rows += [[f"{likwid.name}, direct", *(f"{mean(p):,} ({most(p):,})" for p in runs), "-"]]
    print_table(["Instructions: mean (most)", *loads], rows)

    for how, limit in ("handle", LIMITS["handle"]), ("name", MOST_BY_ANY_NAME):
        means = list(map(mean, found[how]))
        bench.target(f"growth by {how}, in %", round(100 * (max(means) / means[0] - 1), 1), 5)
        bench.target(f"most instructions by {how}", max(map(most, found[how])), limit)


def unmeasured(bench: Bench, ours: Ours, likwid: Likwid | None) -> None:
    rows = {"By handle": ours.alone("handle"), f"By name, {SHORT} bytes": ours.alone("name")}
    theirs = {likwid.name: likwid.alone()} if likwid else {}
    print_counts("Without the wrapper", {**rows, **theirs})
    bench.target("instructions without the wrapper", most(list(rows.values())), 100)


def many_threads(bench: Bench, ours: Ours, likwid: Likwid | None) -> None:
    """The daemon's replies to a run of two pairs, less those to a run of one."""
    bench.need("strace")
    zen5 = bench.linked("zen5 sockets=2 cores=56 threads=1 rdpmc=2")

    def replies(n_threads: int, n_pairs: int) -> int:
        pairs = f"repeat={n_pairs} [ begin=a meet end=a meet ]"
        steps = f"lack=rseq threads={n_threads} [ stand meet {pairs} ]"
        directory = bench.directory()
        with watching(zen5.process.pid, directory):
            result = Marked(zen5, "-c 0-111 -g MEM", steps, NO_GLIBC_RSEQ).finish()
        assert [row["calls"] for row in result.rows("a")] == [n_pairs] * n_threads
        return sum(call.startswith("sendto(") for calls in calls_in(directory) for call in calls)

    for n_threads, n_sockets in (1, 1), (112, 2):
        trips = (replies(n_threads, 2) - replies(n_threads, 1)) / n_sockets
        assert trips > 0, "strace saw no reply"
        bench.target(f"round trips a socket for a MEM region of {n_threads} on zen5", trips, 2)


def run(bench: Bench) -> None:
    ours = Ours(bench)
    likwid = Likwid(bench) if shutil.which("likwid-perfctr") else None
    print("One start/stop pair on a SIMULATED Skylake-SP. These are counts, not times.")
    if not likwid:
        print("LIKWID is not installed, so its rows are left out.")
    for part in core_counters, memory, memory_by_rdpmc, flatness, unmeasured, many_threads:
        print()
        part(bench, ours, likwid)
