"""The daemon on a linked simulator, and its clients."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Sequence

import pytest

from .build import BUILD, IS_ROOT, USER, finish, spawn, wait_until
from .machine import Machine
from .result import Result

ALL_GRANTS = "[everyone]\nallow = core kernel uncore energy\n"


class Daemon:
    def __init__(self, machine: Machine, config: str = ALL_GRANTS) -> None:
        self.machine = machine
        self.directory = Path(tempfile.mkdtemp(prefix="d", dir=machine.directory))
        self.directory.chmod(0o755)
        self.socket = self.directory / "socket"
        self.config = self.directory / "accessd.conf"
        self.state_dir = self.directory / "state"
        self.state_dir.mkdir(0o700)
        self.log_file = self.directory / "log"
        self.env = {**machine.env, "PMUGATE_SOCKET": str(self.socket)}
        self.process: subprocess.Popen[str] | None = None
        self.program = BUILD / "tests/pmugate-accessd-sim"
        self.wrapper: list[str] = []  # a command that runs the daemon, such as prlimit
        self.configure(config)

    def configure(self, config: str) -> None:
        self.config.write_text(("[daemon]\nuser = nobody\n" if IS_ROOT else "") + config)
        self.config.chmod(0o644)

    @property
    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def launch(self, *options: str) -> subprocess.Popen[str]:
        """Starts a daemon process without waiting for it or keeping track of it."""
        command = [*self.wrapper, self.program, "--socket", self.socket]
        command += ["--config", self.config, "--state-dir", self.state_dir, *options]
        with self.log_file.open("a") as log:
            return spawn(command, self.machine.env, uid=os.geteuid(), stdout=log, stderr=log)

    def _socket_identity(self) -> tuple[int, int] | None:
        try:
            status = self.socket.stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns

    def start(self, *options: str) -> None:
        """Returns once the daemon is ready. Its probes need a machine that is not still.

        On Zen they also need the idle L3 and memory traffic. It is stopped afterwards, so that
        counts are exact.
        """
        assert not self.running
        if self.machine.is_zen:
            self.machine("clear quiet")
        # A killed daemon leaves its socket, which the next one has to cope with.
        stale = self._socket_identity()
        self.process = self.launch(*options)
        wait_until(lambda: self._socket_identity() not in (None, stale) or not self.running)
        assert self.running, f"the daemon exited with {self.process.returncode}:\n{self.log}"
        if self.machine.is_zen:
            self.machine("fault quiet")

    def stop(self, how: int = signal.SIGTERM) -> int:
        """Returns the daemon's exit status."""
        assert self.process
        self.process.send_signal(how)
        return finish(self.process).returncode

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def restart(self) -> None:
        self.stop()
        self.start()

    def spawn(
        self, arguments: str, command: Sequence[object] = (), uid: int = USER, **options: Any
    ) -> subprocess.Popen[str]:
        """Starts `pmugate ARGUMENTS [-- COMMAND...]`. Only root can choose another uid.

        On a machine with a simulated clock, pmugate follows that clock when this returns.
        """
        words = [self.machine.build.pmugate, *shlex.split(arguments)]
        env = {**self.env, **options.pop("env", {})}
        if self.machine.has_clock:
            library = self.machine.build.root / "tests/libpmusim-clock.so"
            if not library.exists():
                pytest.skip("libpmusim-clock.so is not built: it needs x86-64")
            env["LD_PRELOAD"] = f"{env.get('LD_PRELOAD', '')}:{library}".lstrip(":")
        options.setdefault("cwd", self.machine.directory)
        process = spawn([*words, "--", *command] if command else words, env, uid, **options)
        if self.machine.has_clock and words[1:2] != ["selftest"]:
            followers = self.machine.followers
            wait_until(lambda: process.pid in followers() or process.poll() is not None)
        return process

    def pmugate(
        self, arguments: str, command: Sequence[object] = (), uid: int = USER, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        return finish(self.spawn(arguments, command, uid, **options))

    def pmugate_for(
        self, seconds: float, arguments: str, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        """Runs pmugate without a command, while so much simulated time passes."""
        process = self.spawn(arguments, **options)
        advancing = spawn(self.machine.command(f"advance {seconds}"), self.machine.env)
        done = finish(process)
        assert finish(advancing).returncode == 0
        return done

    def stat(self, arguments: str, work: str, uid: int = USER) -> Result:
        """Measures the pmusim line `work`, as in stat("-c 0 -g MEM", "tick --cpu 0 1000")."""
        with tempfile.TemporaryDirectory(dir=self.machine.directory) as directory:
            os.chmod(directory, 0o777)
            output = Path(directory, "result.json")
            options = f"--format json -o {shlex.quote(str(output))}"
            done = self.pmugate(f"stat {arguments} {options}", self.machine.command(work), uid)
            assert done.returncode == 0, f"exit {done.returncode}: {done.stderr}\n{self.log}"
            return Result(output.read_text())
