"""Runs the benchmarks that are named, or all. A new one is a module and a row of BENCHMARKS."""

from __future__ import annotations

import sys
from contextlib import ExitStack

import pytest

import bench_accesses
import bench_markers
import bench_merge
import bench_peaks
import bench_run
import bench_scale
import bench_timeline
from bench import Bench
from harness.mounted import EXIT_UNSUPPORTED

BENCHMARKS = {
    "accesses": bench_accesses.run,
    "markers": bench_markers.run,
    "merge": bench_merge.run,
    "peaks": bench_peaks.run,
    "run": bench_run.run,
    "scale": bench_scale.run,
    "timeline": bench_timeline.run,
}


def main(names: list[str]) -> int:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"no benchmark {', '.join(sorted(unknown))}; there are: {', '.join(BENCHMARKS)}")
    missed = skipped = False
    for name in names or BENCHMARKS:
        with ExitStack() as stack:
            bench = Bench(stack)
            try:
                BENCHMARKS[name](bench)
            except pytest.skip.Exception as reason:
                print(f"SKIPPED: the benchmark '{name}' cannot run here: {reason}", file=sys.stderr)
                skipped = True
            missed |= bench.missed
        print(flush=True)
    return 1 if missed else EXIT_UNSUPPORTED if skipped else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
