"""The size of a timeline in each of its forms. docs/benchmarks.md has the method."""

from __future__ import annotations

from bench import Bench, print_table

MACHINE = "skx sockets=2 cores=26 threads=2 simulated-clock access-us=4"
WORK = "work --cpu all --over 0.99 instructions=3e9 cycles=2e9 dp-256=1e9 memory-read=6.4e9"
FORMS = "cpus", "columns", "sockets", "totals"
N_SAMPLES = 10


def run(bench: Bench) -> None:
    daemon = bench.linked(MACHINE)
    sizes, rows = {}, []
    for form in FORMS:
        path = daemon.machine.directory / f"{form}.jsonl"
        arguments = f"stat -c 0-103 -g MEM_DP -t 100ms --samples {form} -o {path}"
        done = daemon.pmugate(arguments, daemon.machine.command(WORK))
        assert done.returncode == 0, done.stderr
        _, *samples, _ = path.read_bytes().splitlines(keepends=True)
        assert len(samples) == N_SAMPLES
        sizes[form] = path.stat().st_size
        rows.append([form, sizes[form] // 1000, sum(map(len, samples)) // N_SAMPLES // 1000])
    print("Ten samples of MEM_DP on 104 SIMULATED CPUs, and the result of the run.\n")
    print_table(["--samples", "The file, in kB", "One sample"], rows)
    share = round(100 * sizes["columns"] / sizes["cpus"], 1)
    bench.target("the file with columns, in % of that with rows", share, 33)
