"""What `pmugate report` costs as a job or a result grows. Each is copied from a simulated run."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from bench import Bench, print_table
from harness import Machine
from harness.daemon import Daemon
from harness.marked import TWO_SOCKETS, Marked

SIZES = 1_000, 10_000
RANKS_PER_HOST = 4
N_REGIONS = 10_000
# Valgrind is too slow for 10,000 large files, so instructions are counted on small ones.
SMALL, LARGE = "-e PWR_PKG_ENERGY", "-g MEM"


def write_job(directory: Path, result: dict[str, object], size: int) -> None:
    changes = {"command": ["app"], "machine": {"host": "HOST"}, "job": {"rank": "RANK"}}
    text = json.dumps({**result, **changes, "node": "NODE", "daemon": "NODE"}, separators=(",", ":"))
    directory.mkdir()
    for rank in range(size):
        host = 1 + rank // RANKS_PER_HOST
        own = text.replace("HOST", f"n{host}").replace("NODE", f"{host:x}")
        own = own.replace('"RANK"', str(rank))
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


def write_regions(directory: Path, marked: dict[str, Any]) -> int:
    """Repeats the one region of `marked` under many names. Returns the size of the file."""
    changes = {
        key: [{**row, "name": f"region {i}"} for i in range(N_REGIONS) for row in marked[key]]
        for key in ("regions", "region_totals")
    }
    directory.mkdir()
    return (directory / "marked.json").write_text(json.dumps({**marked, **changes}))


def run_regions(bench: Bench, root: Path) -> None:
    (root / "marked").mkdir()
    daemon = Daemon(Machine(bench.build, root / "marked", TWO_SOCKETS))
    daemon.start()
    bench.stack.callback(daemon.stop)
    marked = Marked(daemon, "-c 0 -g MEM", "pin=0 begin=a work=1000 end=a").finish().json

    # A child starts with its parent's peak of memory, so another process makes the file.
    with ProcessPoolExecutor(1) as pool:
        size = pool.submit(write_regions, root / "regions", marked).result()
    megabytes = peak_megabytes(start(bench, root / "regions"))
    assert f"Region region {N_REGIONS - 1}," in (root / "regions/out").read_text()
    print_table(["Regions", "MB of the file", "MB of memory"], [[N_REGIONS, size // 10**6, megabytes]])
    bench.target("memory to report them, over the file's size", round(megabytes * 1e6 / size, 2), 3)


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
    print()
    run_regions(bench, root)
