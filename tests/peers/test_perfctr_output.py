"""`pmugate perfctr` and Debian's likwid-perfctr print the same rows, labels and counts."""

from __future__ import annotations

import math
import re
import shutil
import sys
from typing import Sequence

import pytest

from harness.build import finish
from harness.mounted import Namespace

pytestmark = pytest.mark.skipif(not shutil.which("likwid-perfctr"), reason="LIKWID is not installed")

# Under 10^7 counts, since LIKWID's marker file keeps seven digits.
WORK = "tick --cpu 0,1 1000"
CUSTOM = "BR_INST_RETIRED_ALL_BRANCHES:PMC1,L1D_REPLACEMENT:PMC0:EDGEDETECT,CAS_COUNT_WR:MBOX1C2"
# Rows whose numbers depend on how long the run took, or on the clock that LIKWID has timed.
TIMED = re.compile(r"Runtime|Clock \[|/s\]|CPU clock")
INSTALLED = {"PMUGATE_LIKWID_GROUPS": "/usr/share/likwid/perfgroups"}
# Its arguments are the marker library, and the command that does the work on CPU $0.
MARKED = """
import ctypes, os, subprocess, sys, threading
likwid = ctypes.CDLL(sys.argv[1])
def work(cpu):
    os.sched_setaffinity(0, {cpu})
    likwid.likwid_markerThreadInit()
    for tag in [b"first", b"first", b"second"][: 3 - cpu]:
        likwid.likwid_markerStartRegion(tag)
        subprocess.run([sys.argv[2], "tick", "--cpu", str(cpu), "1000"], check=True)
        likwid.likwid_markerStopRegion(tag)
os.sched_setaffinity(0, {0})
likwid.likwid_markerInit()
work(0)
thread = threading.Thread(target=work, args=[1])
thread.start()
thread.join()
likwid.likwid_markerClose()
"""


def lingering(peer: Namespace, command: Sequence[object]) -> list[object]:
    """Keeps the work clear of two races in LIKWID.

    It stops its command only after starting it, so early work may go uncounted. And it sleeps for
    30 s if the command ends just as it first reads the counters.
    """
    script = peer.machine.directory / "linger.sh"
    script.write_text('sleep 0.5 && "$@" && sleep 0.5\n')
    return ["/bin/sh", script, *command]


def same_cell(theirs: str, ours: str) -> bool:
    """LIKWID's statistics are of numbers that it has rounded already."""
    if re.fullmatch(r"\d+", theirs) or not re.fullmatch(r"\d+\.\d+(e[-+]\d+)?", theirs):
        return theirs == ours
    return math.isclose(float(theirs), float(ours), rel_tol=1e-6, abs_tol=1.1e-4)


def assert_same(theirs: str, ours: str) -> None:
    their_rows, our_rows = ([re.split("[,\t]", r) for r in t.splitlines()] for t in (theirs, ours))
    assert [row[0] for row in our_rows] == [row[0] for row in their_rows]
    assert len(our_rows) > 20
    for their_row, our_row in zip(their_rows, our_rows):
        if TIMED.search(their_row[0]):
            assert [bool(cell) for cell in our_row] == [bool(cell) for cell in their_row]
            assert "-" not in our_row
        else:
            assert len(our_row) == len(their_row), (their_row, our_row)
            assert all(map(same_cell, their_row, our_row)), (their_row, our_row)


def test_both_print_the_same(twins, build):
    """LIKWID sleeps to time its clock, so its runs go side by side, each on its own machine."""

    def command(machine, options, library):
        if "-m" not in options.split():
            return machine.command(WORK)
        script = machine.directory / "marked.py"
        script.write_text(MARKED)
        script.chmod(0o644)
        return [sys.executable, script, library, build.pmusim]

    runs = []
    for choice in "-m -g MEM", "-g MEM", "-g FLOPS_DP", f"-g {CUSTOM}":
        peer, daemon = twins("skx")
        options = f"-c 0,1 -O {choice}"
        work = lingering(peer, command(peer.machine, options, "liblikwid.so.5"))
        process = peer.spawn(["likwid-perfctr", *options.split(), *work])
        work = command(daemon.machine, options, build.root / "lib/libpmugate-likwid.so.1")
        runs.append((process, daemon.pmugate(f"perfctr {options}", work, env=INSTALLED)))

    for theirs, ours in [(finish(process), ours) for process, ours in runs]:
        assert theirs.returncode == ours.returncode == 0, theirs.stderr + ours.stderr
        assert_same(theirs.stdout, ours.stdout)
    assert "call count,2,2" in runs[0][1].stdout and "Region second" in runs[0][1].stdout
