"""Runs tests/system/programs/marked.c under `pmugate stat -m`."""

from __future__ import annotations

import itertools
import os
import shlex
import signal
import subprocess
from pathlib import Path
from typing import Any, Mapping

from .build import finish
from .daemon import Daemon
from .mounted import MountedDaemon, need_cpus, preload_env
from .result import Result, Row, only, select
from .scenes import wait_until

TWO_SOCKETS = "skx cores=1 threads=2"  # of CPUs 0 and 1, which have four general counters
NO_GLIBC_RSEQ = {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}
INSTRUCTIONS_EVENT, READS_EVENT = "INST_RETIRED.ANY", "UNC_M_CAS_COUNT.RD"
# The pairs by which the markers measure their own cost, once in a run.
EMPTY_PAIRS, EMPTY_PAIRS_BY_DAEMON = 9, 3

numbers = itertools.count()


class Marked:
    """The program has started. `steps` are its arguments, as a shell would split them."""

    def __init__(
        self, daemon: Daemon, arguments: str, steps: str, env: Mapping[str, str] | None = None
    ) -> None:
        need_cpus(0, 1)
        machine = daemon.machine
        preload = {} if isinstance(daemon, MountedDaemon) else preload_env(machine)
        self.output = machine.directory / f"result{next(numbers)}.json"
        self.process = daemon.spawn(
            f"stat -m {arguments} --format json -o {self.output}",
            [machine.build.root / "tests/marked", *shlex.split(steps)],
            env={**preload, **(env or {})},
            stdin=subprocess.PIPE,
        )

    def hear(self) -> str:
        """The next line that it prints."""
        assert self.process.stdout
        line = self.process.stdout.readline()
        assert line, finish(self.process).stderr
        return line.rstrip("\n")

    def tell(self) -> None:
        """Ends an `until` block."""
        assert self.process.stdin
        self.process.stdin.write("\n")
        self.process.stdin.flush()

    def program_pid(self) -> int:
        pid = self.process.pid
        return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())

    def continue_program(self) -> None:
        """Once it has stopped itself."""
        child = self.program_pid()
        wait_until(lambda: ") T " in Path(f"/proc/{child}/stat").read_text())
        os.kill(child, signal.SIGCONT)

    def finish(self, status: int = 0) -> Regions:
        done = finish(self.process)
        assert done.returncode == status and "Sanitizer" not in done.stderr, done.stderr
        return Regions(self.output.read_text(), done.stdout.splitlines())


class Regions(Result):
    def __init__(self, text: str, printed: list[str]) -> None:
        super().__init__(text)
        self.printed = printed

    def warned(self, kind: str) -> Any:
        """The count of the warning of that kind."""
        return only(select(self["markers"]["warnings"], kind=kind))["count"]

    def rows(self, name: str, **where: object) -> list[Row]:
        return select(self["regions"], name=name, **where)

    def row(self, name: str, **where: object) -> Row:
        return only(self.rows(name, **where))

    def counts_in(self, name: str, event: str, **where: object) -> list[Row]:
        counts = [count for row in self.rows(name, **where) for count in row["counts"]]
        return select(counts, event=event)

    def sum(self, name: str, event: str = INSTRUCTIONS_EVENT, **where: object) -> Any:
        """Over a region's rows, in which the event must be ok."""
        counts = self.counts_in(name, event, **where)
        assert all(count["status"] == "ok" for count in counts), counts
        return sum(count["value"] for count in counts)
