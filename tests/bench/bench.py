"""What every benchmark needs: simulated machines, tables and targets."""

from __future__ import annotations

import re
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Sequence

import pytest

from harness import ALL_GRANTS, BUILD, Build, Daemon, Machine
from harness.mounted import MountedDaemon, Namespace, need_cpus

# The values of likwid-perfctr's option -M.
LIKWID_MODES = {"direct": 0, "daemon": 1}


class Bench:
    """What it starts lasts until `stack` is closed."""

    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        self.missed = False
        self.build = Build(self.directory())
        self.programs = self.build.root / "tests/bench"
        shutil.copytree(BUILD / "tests/bench", self.programs)
        for path in self.programs, *self.programs.iterdir():
            path.chmod(0o755)

    def directory(self) -> Path:
        made = tempfile.TemporaryDirectory(prefix="pmg", dir="/tmp")
        path = Path(self.stack.enter_context(made))
        path.chmod(0o755)
        return path

    def need(self, program: str) -> None:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")

    def mount(self, spec: str) -> Namespace:
        need_cpus(0, 1)
        return self.stack.enter_context(Namespace(Machine(self.build, self.directory(), spec)))

    def daemon(self, spec: str, config: str = ALL_GRANTS) -> MountedDaemon:
        daemon = MountedDaemon(self.mount(spec), config)
        daemon.start()
        self.stack.callback(daemon.stop)
        return daemon

    def linked(self, spec: str, config: str = ALL_GRANTS) -> Daemon:
        daemon = Daemon(Machine(self.build, self.directory(), spec), config)
        daemon.start()
        self.stack.callback(daemon.stop)
        return daemon

    def target(self, what: str, found: float, limit: float) -> None:
        """Prints whether `found` is at most `limit`. If not, the run fails."""
        met = found <= limit
        self.missed |= not met
        print(f"{'met   ' if met else 'MISSED'}  {what}: {found:,g} (at most {limit:,g})")


def likwid_name(namespace: Namespace) -> str:
    """With its version. LIKWID runs only in the simulator's namespace, even to print that."""
    banner = namespace.output(["likwid-perfctr", "-v"])
    return "LIKWID " + str(re.findall(r"\d+\.\d+\.\d+", banner)[0])


def print_table(heading: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """In Markdown, as docs/benchmarks.md has it."""
    cells = [[f"{c:,}" if isinstance(c, int) else str(c) for c in row] for row in [heading, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells)]
    cells.insert(1, ["-" * widths[0], *(":".rjust(width, "-") for width in widths[1:])])
    for first, *others in cells:
        padded = [first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]
        print(f"| {' | '.join(padded)} |")
    print(flush=True)
