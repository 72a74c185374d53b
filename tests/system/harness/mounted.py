"""The mounted simulator: unmodified programs on the model's files, in a namespace of their own."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Any, Sequence

import pytest

from .build import BUILD, USER, finish, spawn
from .daemon import ALL_GRANTS, Daemon
from .machine import Machine

ROOT = 0
EXIT_UNSUPPORTED = 77


def built(name: str) -> Path:
    """A part of the mounted simulator. Skips the test on a host where it cannot be built."""
    path = BUILD / "tests" / name
    if not path.exists():
        pytest.skip(f"{name} is not built: it needs x86-64, and mounting needs libfuse3 and Zydis")
    return path


def public(machine: Machine, name: str) -> Path:
    """A copy of such a part that any uid can reach."""
    copy = machine.directory / name
    if not copy.exists():
        shutil.copy(built(name), copy)
        copy.chmod(0o755)
    return copy


def preload_env(machine: Machine) -> dict[str, str]:
    """The environment in which a program outside any namespace gets the machine's RDPMC."""
    return {**machine.env, "LD_PRELOAD": str(public(machine, "libpmusim-preload.so"))}


def need_cpus(*cpus: int) -> None:
    if not set(cpus) <= os.sched_getaffinity(0):
        pytest.skip(f"needs to run on CPUs {cpus} of the host")


def likwid_workload(machine: Machine, line: str) -> Path:
    """A script for likwid-perfctr, which splits quoted arguments, that runs a pmusim line.

    LIKWID starts its command, stops it, and lets it go on once the counters run. So the work waits
    for the control of the fixed counters. The signal of that may wake LIKWID for a reading, during
    which nothing counts, so the work also waits for LIKWID to sleep, if the kernel shows that. The
    last pause only saves time: LIKWID idles for 30 seconds if it misses the command's end.
    """
    pmusim, script = machine.build.pmusim, machine.directory / "work"
    wait = f"until [ $(($({pmusim} peek cpu:0 0x38d))) != 0 ]; do sleep 0.01; done"
    rest = "for _ in $(seq 200); do grep -q nanosleep /proc/$PPID/wchan && break; sleep 0.01; done"
    script.write_text(f"{wait}\n{rest}\n{pmusim} {line}\nsleep 0.1\n")
    return script


class Namespace:
    """Stays up until the end of its `with` block. `options` are those of pmusim-mount."""

    def __init__(self, machine: Machine, options: str = "") -> None:
        self.machine = machine
        command = [built("pmusim-mount"), *shlex.split(options), "--", "sh", "-c", "echo; read _"]
        self.holder = spawn(command, machine.env, os.geteuid(), stdin=subprocess.PIPE, cwd="/")
        assert self.holder.stdout
        if not self.holder.stdout.readline():
            failed = finish(self.holder)
            if failed.returncode == EXIT_UNSUPPORTED:
                pytest.skip(failed.stderr.strip())
            pytest.fail(f"pmusim-mount exited with {failed.returncode}: {failed.stderr}")
        self.one_uid = not os.path.samefile(
            f"/proc/{self.holder.pid}/ns/user", "/proc/self/ns/user"
        )

    def __enter__(self) -> Namespace:
        return self

    def __exit__(self, *exception: object) -> None:
        finish(self.holder)

    def need_users(self) -> None:
        if self.one_uid:
            pytest.skip("needs root: a user namespace has only one uid")

    def spawn(
        self, command: Sequence[object], uid: int = ROOT, **options: Any
    ) -> subprocess.Popen[str]:
        """Starts a command inside. The process that is returned is the command itself."""
        assert self.holder.poll() is None, "the namespace is gone"
        cpus = ",".join(map(str, os.sched_getaffinity(self.holder.pid)))
        enter = ["taskset", "-c", cpus, "nsenter", f"--target={self.holder.pid}", "--mount"]
        if uid != ROOT:
            self.need_users()
            enter += [f"--setuid={uid}", f"--setgid={uid}"]
        elif self.one_uid:
            enter += ["--user", "--preserve-credentials"]
        # Not nsenter's --wd, from which relative paths would lead to the host's files.
        enter += ["env", "-C", str(options.pop("cwd", self.machine.directory))]
        env = {**self.machine.env, **options.pop("env", {})}
        return spawn([*enter, *command], env, os.geteuid(), **options)

    def run(
        self, command: Sequence[object], uid: int = ROOT, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        return finish(self.spawn(command, uid, **options))

    def output(self, command: Sequence[object], uid: int = ROOT, **options: Any) -> str:
        """What a command prints, which must succeed."""
        done = self.run(command, uid, **options)
        assert done.returncode == 0, f"exit {done.returncode}: {done.stderr}"
        return done.stdout


class MountedDaemon(Daemon):
    """The shipped daemon. It and its clients run in the namespace."""

    def __init__(self, namespace: Namespace, config: str = ALL_GRANTS) -> None:
        namespace.need_users()
        super().__init__(namespace.machine, config)
        self.namespace = namespace

    def launch(self, *options: str) -> subprocess.Popen[str]:
        command = [BUILD / "sbin/pmugate-accessd", "--socket", self.socket]
        command += ["--config", self.config, "--state-dir", self.state_dir, *options]
        with self.log_file.open("a") as log:
            return self.namespace.spawn(command, stdout=log, stderr=log)

    def spawn(
        self, arguments: str, command: Sequence[object] = (), uid: int = USER, **options: Any
    ) -> subprocess.Popen[str]:
        words = [self.machine.build.pmugate, *shlex.split(arguments)]
        options["env"] = {**self.env, **options.get("env", {})}
        return self.namespace.spawn([*words, "--", *command] if command else words, uid, **options)
