"""What `pmugate report` costs as a job grows. The files are copies of one simulated rank's."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from bench import Bench, print_table
from harness import Machine
from harness.daemon import Daemon

SIZES = 1_000, 10_000
RANKS_PER_HOST = 4
# Valgrind is too slow for 10,000 large files, so instructions are counted on small ones.
SMALL, LARGE = "-e PWR_PKG_ENERGY", "-g MEM"


def write_job(directory: Path, result: dict[str, object], size: int) -> None:
    changes = {"command": ["app"], "machine": {"host": "HOST"}, "job": {"rank": "RANK"}}
    text = json.dumps({**result, **changes}, separators=(",", ":"))
    directory.mkdir()
    for rank in range(size):
        own = text.replace("HOST", f"n{rank // RANKS_PER_HOST}").replace('"RANK"', str(rank))
        (directory / f"{rank}.json").write_text(own)


def start(bench: Bench, directory: Path, *wrapper: str) -> subprocess.Popen[str]:
    command = [*wrapper, str(bench.build.root / "bin/pmugate"), "report", "-o", "out", "*.json"]
    env = {**os.environ, "PMUGATE_SOCKET": str(directory / "none")}
    return subprocess.Popen(command, cwd=directory, env=env, stderr=subprocess.PIPE, text=True)


def check(directory: Path, size: int) -> None:
    assert f"{size:,} on {size // RANKS_PER_HOST:,} hosts" in (directory / "out").read_text()


def instructions(process: subprocess.Popen[str]) -> int:
    log = process.communicate()[1]
    found = re.search(r"I\s+refs:\s+([\d,]+)", log)
    assert process.returncode == 0 and found, log
    return int(found[1].replace(",", ""))


def peak_megabytes(process: subprocess.Popen[str]) -> int:
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, process.communicate()[1]
    return usage.ru_maxrss * 1024 // 10**6


def run(bench: Bench) -> None:
    root = Path(bench.stack.enter_context(tempfile.TemporaryDirectory(prefix="pmg", dir="/tmp")))
    daemon = Daemon(Machine(bench.build, root, "skx cores=1 threads=1"))
    daemon.start()
    bench.stack.callback(daemon.stop)
    small, large = (daemon.stat(f"-c 0 {e}", "tick --cpu 0 1000").json for e in (SMALL, LARGE))

    valgrind = "valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=profile"
    counting = []
    for size in SIZES:
        write_job(root / str(size), small, size)
        counting.append(start(bench, root / str(size), *valgrind))
    write_job(root / "large", large, SIZES[1])
    megabytes = peak_megabytes(start(bench, root / "large"))
    check(root / "large", SIZES[1])
    counts = [instructions(process) for process in counting]
    for size in SIZES:
        check(root / str(size), size)

    print_table(["Files merged", "Instructions"], [[f"{s:,}", n] for s, n in zip(SIZES, counts)])
    bench.target("instructions of 10,000 files over 1,000", round(counts[1] / counts[0], 2), 11)
    bench.target("MB to merge 10,000 results of MEM", megabytes, 500)
