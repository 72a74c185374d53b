"""Measurements that stay open while a test does something else."""

from __future__ import annotations

import json
import subprocess
from typing import Any

from .build import USER, finish
from .daemon import Daemon
from .result import Result, Row


class Running:
    """`pmugate stat ARGUMENTS` on a command that lasts until end()."""

    def __init__(self, daemon: Daemon, arguments: str, uid: int = USER, **options: Any) -> None:
        self.process = daemon.spawn(
            f"stat {arguments} --format json -o -",
            ["sh", "-c", "echo started; read _; true"],
            uid,
            stdin=subprocess.PIPE,
            **options,
        )

    def started(self) -> Running:
        """Returns once the command runs, and so once the counters count."""
        assert self.process.stdout
        assert self.process.stdout.readline() == "started\n", finish(self.process).stderr
        return self

    def end(self) -> Result:
        done = finish(self.process)
        assert done.returncode == 0, done.stderr
        return Result(done.stdout)


def status(daemon: Daemon, uid: int = USER) -> Row:
    done = daemon.pmugate("status --format json", uid=uid)
    assert done.returncode == 0, done.stderr
    document: Row = json.loads(done.stdout)
    return document
