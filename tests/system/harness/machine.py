"""A simulated machine, driven through pmusim."""

from __future__ import annotations

import shlex
import subprocess
from pathlib import Path

from .build import Build, finish, spawn


class Machine:
    """`spec` is what `pmusim create` takes, such as "hsx threads=1 frozen=imc:1"."""

    def __init__(self, build: Build, directory: Path, spec: str) -> None:
        self.build = build
        self.directory = directory
        self.state = directory / "machine"
        self.env = {"PMUSIM_STATE": str(self.state)}
        self.is_zen = spec.startswith("zen")
        self.has_clock = "simulated-clock" in spec.split()
        self.directory.chmod(0o1777)
        self(f"create {spec}")

    def command(self, line: str) -> list[str]:
        """A pmusim line as a program to measure. Commands can be joined with " + "."""
        return [str(self.build.pmusim), *shlex.split(line)]

    def attempt(self, line: str) -> subprocess.CompletedProcess[str]:
        """Runs a line that may fail. Its exit status is then the errno."""
        return finish(spawn(self.command(line), self.env, uid=self.directory.stat().st_uid))

    def __call__(self, line: str) -> str:
        done = self.attempt(line)
        assert done.returncode == 0, f"pmusim {line}: {done.stderr}"
        return done.stdout

    def advance(self, seconds: float) -> None:
        """On a simulated clock. Returns once the daemon has done all that fell due."""
        self(f"advance {seconds}")

    def now(self) -> int:
        """The machine's time in nanoseconds."""
        return self.number("now")

    def followers(self) -> list[int]:
        return [int(pid) for pid in self("followers").split()]

    def number(self, line: str) -> int:
        return int(self(line), 0)

    def truth(
        self, target: str, encoding: int, ring: str = "user", extra: tuple[int, ...] = ()
    ) -> int:
        """How often an event has happened since the machine was made.

        `extra` holds a box's filters, or a CPU's offcore or frontend value.
        """
        extras = " ".join(f"extra{i}={value:#x}" for i, value in enumerate(extra))
        return self.number(f"truth {target} {encoding:#x} {ring} {extras}")

    def joules(self, target: str) -> float:
        return float(self(f"truth {target}"))

    def peek(self, target: str, address: int) -> int:
        return self.number(f"peek {target} {address:#x}")

    def poke(self, target: str, address: int, value: int) -> None:
        self(f"poke {target} {address:#x} {value:#x}")

    def rdpmc_switch(self) -> int:
        return self.number("file /sys/bus/event_source/devices/cpu/rdpmc")

    def dump(self) -> list[str]:
        return self("dump").splitlines()

    def trace(self) -> list[str]:
        return self("trace").splitlines()

    def accesses(self) -> dict[str, int]:
        return {kind: int(n) for kind, n in map(str.split, self("accesses").splitlines())}

    def interrupts(self) -> list[int]:
        """The MSR accesses of each CPU since `clear trace`."""
        return [int(n) for n in self("interrupts").split()]

    def violations(self) -> list[str]:
        return self("violations").splitlines()

    def spoiled(self) -> list[str]:
        return self("spoiled").splitlines()
