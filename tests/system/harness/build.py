"""The programs under test, and running them as an ordinary user."""

from __future__ import annotations

import os
import select
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence

BUILD = Path(os.environ.get("PMUGATE_BUILD", Path(__file__).parents[3] / "build")).resolve()
IS_ROOT = os.geteuid() == 0
# Under root, a uid with no passwd entry.
USER = 54321 if IS_ROOT else os.geteuid()
# Only a test that has failed waits this long.
TIMEOUT = 120


class Build:
    """A copy of what users run, since they may be unable to reach the build directory."""

    PARTS = ("bin", "lib", "share", "tests/pmusim", "tests/marked", "tests/libpmusim-clock.so")

    def __init__(self, root: Path) -> None:
        (root / "tests").mkdir()
        for part in self.PARTS:
            if (BUILD / part).is_dir():
                shutil.copytree(BUILD / part, root / part)
            elif (BUILD / part).exists():
                shutil.copy(BUILD / part, root / part)
        for path in root.rglob("*"):
            path.chmod(0o755)
        self.root = root
        self.pmugate = root / "bin/pmugate"
        self.pmusim = root / "tests/pmusim"


class Process(subprocess.Popen):  # type: ignore[type-arg]
    def wait(self, timeout: float | None = None) -> int:
        """With a timeout, Popen polls for the end, and that adds a millisecond to each command."""
        if timeout and self.returncode is None:
            with suppress(OSError), open(os.pidfd_open(self.pid), "rb", buffering=0) as pidfd:
                ending = select.poll()
                ending.register(pidfd, select.POLLIN)
                ending.poll(timeout * 1000)
                timeout = 1
        return super().wait(timeout)


def spawn(
    command: Sequence[object], env: Mapping[str, str], uid: int = USER, **options: Any
) -> subprocess.Popen[str]:
    """Starts a command in a process group of its own, with little but `env` in its environment."""
    if uid != os.geteuid():
        options = {"user": uid, "group": uid, "extra_groups": [], **options}
    kept = {k: v for k, v in os.environ.items() if k == "PATH" or k.endswith("SAN_OPTIONS")}
    # What the tests expect must not depend on whether this host has LIKWID.
    kept["PMUGATE_LIKWID_GROUPS"] = ""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    options = {**pipes, **options}
    return Process(
        [str(word) for word in command],
        env={**kept, **env},
        text=True,
        start_new_session=True,
        **options,
    )


def finish(
    process: subprocess.Popen[str], timeout: float = TIMEOUT
) -> subprocess.CompletedProcess[str]:
    """Waits for what spawn() started, and collects its output."""
    try:
        stdout, stderr = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        raise
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.001)


def read_terminal(screen: int, until: str) -> str:
    """A terminal passes on its output late and in pieces, so one read may lack some of it."""
    shown = b""
    output = select.poll()
    output.register(screen, select.POLLIN)
    while until.encode() not in shown:
        assert output.poll(TIMEOUT * 1000), f"the terminal showed only {shown!r}"
        shown += os.read(screen, 65536)
    return shown.decode()
