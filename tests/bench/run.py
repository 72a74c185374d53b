"""Runs the benchmarks that are named, or all. A new one is a module and a row of BENCHMARKS."""

from __future__ import annotations

import sys
from contextlib import ExitStack

import pytest

import bench_markers
from bench import Bench
from harness.mounted import EXIT_UNSUPPORTED

BENCHMARKS = {"markers": bench_markers.run}


def main(names: list[str]) -> int:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"no benchmark {', '.join(sorted(unknown))}; there are: {', '.join(BENCHMARKS)}")
    with ExitStack() as stack:
        bench = Bench(stack)
        try:
            for name in names or BENCHMARKS:
                BENCHMARKS[name](bench)
        except pytest.skip.Exception as reason:
            print(f"SKIPPED: the benchmarks cannot run here: {reason}", file=sys.stderr)
            return 1 if bench.missed else EXIT_UNSUPPORTED
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
