"""What is linked with Debian's LIKWID, or is part of it, under pmugate."""

import re
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("likwid-pin"), reason="LIKWID is not installed")

BENCH = "likwid-bench -t copy -i 10 -w S0:16kB:1"
MARKED = """#include <likwid-marker.h>
int main(void)
{
    LIKWID_MARKER_INIT;
    for (int i = 0; i < 3; i++) {
        LIKWID_MARKER_START("loop");
        LIKWID_MARKER_STOP("loop");
    }
    LIKWID_MARKER_CLOSE;
    return 0;
}
"""


@pytest.fixture
def daemon(mount, make_mounted_daemon):
    return make_mounted_daemon(mount("skx cores=1 threads=1"))


def test_a_binary_linked_with_likwid_reports_its_regions(daemon):
    program = daemon.directory / "marked"
    command = ["cc", "-DLIKWID_PERFMON", "-xc", "-", "-o", program, "-llikwid"]
    subprocess.run(command, input=MARKED, text=True, check=True)
    program.chmod(0o755)

    done = daemon.pmugate("perfctr -C 0 -g CLOCK -m -O", ["env", program])
    assert done.returncode == 0, done.stderr
    assert re.search(r"Region loop,.*\n(.*\n)*call count,3", done.stdout)


def test_likwid_bench_reports_its_region(daemon):
    """It takes its topology, pinning and timer from LIKWID's library, and its markers from ours."""
    done = daemon.pmugate("perfctr -c 0 -g CLOCK -m -O", BENCH.split())
    assert done.returncode == 0 and "MByte/s" in done.stdout, done.stderr
    assert re.search(r"Region bench,.*\n(.*\n)*call count,1", done.stdout)


@pytest.mark.parametrize(
    "command, words",
    [
        ("likwid-topology", "Sockets:"),
        ("likwid-pin -q -c 0 echo pinned", "pinned"),
        (BENCH, "MByte/s"),
    ],
    ids=["topology", "pin", "bench"],
)
def test_its_unprivileged_tools_run_while_we_count(daemon, command, words):
    done = daemon.pmugate("stat -c 0 -g CLOCK", command.split())
    assert done.returncode == 0 and words in done.stdout, done.stderr
    assert "disturbed" not in done.stderr


RELIES_ON_INIT = """#include <likwid.h>
#include <stdio.h>
int main(void)
{
    int cpu = 0;
    if (perfmon_init(1, &cpu) < 0)
        return 1;
    printf("%u CPUs, %d\\n", get_cpuTopology()->numHWThreads, timer_getCycleClock() > 0);
    return !get_affinityDomains() || !get_affinityDomains()->numberOfAffinityDomains;
}
"""


def test_perfmon_init_also_prepares_what_stays_likwids(daemon, build):
    program = daemon.directory / "relies"
    command = ["cc", "-xc", "-", "-o", program, "-llikwid"]
    subprocess.run(command, input=RELIES_ON_INIT, text=True, check=True)
    program.chmod(0o755)

    done = daemon.pmugate("perfctr -c 0 -g CLOCK -m", [program])
    assert done.returncode == 0 and "2 CPUs, 1" in done.stdout, done.stderr


def test_a_script_may_start_likwids_tools_with_our_library_preloaded(daemon):
    script = daemon.directory / "job.sh"
    script.write_text(f"#!/bin/sh\nlikwid-topology && likwid-pin -q -c 0 {BENCH}\n")
    script.chmod(0o755)

    done = daemon.pmugate("perfctr -c 0 -g CLOCK -m -O", [script])
    assert done.returncode == 0 and "Sockets:" in done.stdout, done.stderr
    assert re.search(r"Region bench,.*\n(.*\n)*call count,1", done.stdout)
