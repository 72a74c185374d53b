"""The script behind `make demo`."""

from __future__ import annotations

import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Callable

import pytest
from harness import BUILD, Build
from harness.build import finish, spawn, wait_until


def running_in_session(session: int) -> list[Path]:
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, _, its_session = path.read_bytes().rpartition(b")")[2].split()[:4]
            if int(its_session) == session and state != b"Z":
                found.append(path.parent)
    return found


@pytest.fixture
def demo(build: Build) -> Callable[[object], str]:
    """Runs the demo as an ordinary user, given the socket of the node's daemon."""
    for program in "triad", "pmugate-accessd-sim":
        shutil.copy(BUILD / "tests" / program, build.root / "tests")
    script = shutil.copy(Path(__file__).parents[1] / "demo/demo.sh", build.root)

    def run(socket: object) -> str:
        process = spawn([script, build.root], {"PMUGATE_SOCKET": str(socket)}, cwd=build.root)
        done = finish(process)
        assert done.returncode == 0, done.stderr
        wait_until(lambda: not running_in_session(process.pid))
        # The first part is real, and what it can count depends on the host.
        _, banner, real, rest = re.split(r"={80}\n", done.stdout, maxsplit=3)
        assert "REAL." in banner and "SIMULATED" not in real
        assert "Region triad, group Software" in real or "does not allow" in real
        return rest

    return run


def test_without_a_daemon_it_is_simulated_and_says_so(demo):
    text = demo("nobody-listens")
    assert "SIMULATED. No pmugate-accessd" in text and "unavailable" not in text
    # 20 sweeps of 2^23 steps, which read 24 bytes and write 8
    assert re.search(r"read data volume \[GBytes\] +4\.027\n", text)
    assert re.search(r"write data volume \[GBytes\] +1\.342\n", text)
    region = text[text.index("Region triad") :]
    assert re.search(r"read data volume \[GBytes\] +4\.027", region)
    assert re.search(r"\n  triad +1 +20 ", text)
    # The summary's row: 2 operations for 32 bytes.
    assert re.search(r"\ntriad .* 0\.06[23] +memory\n", text[text.index("pmugate summary") :])


def test_it_uses_the_nodes_daemon(demo, make_daemon):
    text = demo(make_daemon("hsx sockets=8 cores=32 threads=2").socket)
    assert "through this node's" in text and "(hsx)" in text and "(skx)" not in text


def test_a_daemon_that_refuses_does_not_spoil_it(demo, make_daemon):
    text = demo(make_daemon("hsx", config="").socket)
    assert "SIMULATED. This node's daemon could not" in text and "(skx)" in text
