"""64 clients and outside interference; tests/soak/ judges each value and the registers."""

from __future__ import annotations

import os
import re
from pathlib import Path

import pytest

from harness import ALL_GRANTS, Daemon
from harness.build import BUILD, TIMEOUT, finish, spawn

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

    memory, descriptors = footprint(daemon)
    assert descriptors == warm_descriptors
    # One small block for each lease would be 700 KiB. ASan keeps freed blocks, and finds leaks itself.
    assert memory <= warm_memory + 300 or os.environ.get("PMUGATE_SANITIZE")
    # The log allows a burst, which only the full run outweighs.
    assert len(daemon.log.splitlines()) < count("^acquire") / 4 or OPERATIONS < 100_000
