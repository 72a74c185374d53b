"""The Python package, from a tree that has moved, as an ordinary user."""

import errno
import json
import os
import shutil
import sys
import textwrap

import pytest
from harness import Result
from harness.build import finish, spawn
from harness.compilers import SANITIZE, SOURCE

PACKAGES = "lib/pmugate/python"
# The system's, since an ordinary user may be unable to reach the one that runs the tests.
PYTHON = os.environ.get("PMUGATE_PYTHON") or shutil.which("python3", path=os.defpath) or sys.executable
CPU = min(os.sched_getaffinity(0))
PRELUDE = """
import json, os, subprocess, sys, pmugate
def sim(line): subprocess.check_call([os.environ["PMUSIM"], *line.split()])
"""

pytestmark = pytest.mark.skipif(bool(SANITIZE), reason="Python cannot load a sanitized library")


@pytest.fixture
def daemon(make_daemon):
    daemon = make_daemon("skx sockets=2 cores=2 threads=1 rdpmc=0")
    daemon.machine("fault still")
    build = daemon.machine.build
    daemon.env.update(PYTHONPATH=str(build.root / PACKAGES), PMUSIM=str(build.pmusim))
    return daemon


def script(text):
    return [PYTHON, "-S", "-c", PRELUDE + textwrap.dedent(text)]


def printed(daemon, text):
    done = finish(spawn(script(text), daemon.env, cwd=daemon.machine.directory))
    assert (done.returncode, done.stderr) == (0, "")
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_a_group_gives_exact_plain_data(daemon):
    registers = daemon.machine.dump()
    early, volume, result = printed(daemon, """
        sim("work --cpu 2 instructions=999")
        with pmugate.measure("MEM", events="branches", cpus="S1") as measurement:
            sim("work --cpu 2 instructions=7")
            print(measurement.read().total("INST_RETIRED.ANY").value)
            sim("work --cpu 3 instructions=8589934593 branches=11 memory-read=64000000000")
        print(json.dumps(measurement.result.total("Memory read data volume")._asdict()))
        print(json.dumps(measurement.result.to_dict(), allow_nan=False))
    """)

    assert early == 7 and result["source"] == "simulator" and result["seconds"] > 0
    assert (volume["value"], volume["unit"], volume["status"]) == (64, "GBytes", "ok")
    counts = {(row["name"], row["scope"], row["id"]): row["value"] for row in result["counts"]}
    assert counts["INST_RETIRED.ANY", "cpu", 3] == 2**33 + 1 and counts["branches", "cpu", 3] == 11
    assert all(type(value) is int for value in counts.values())
    assert daemon.machine.dump() == registers


def test_what_was_not_measured_is_none_with_a_reason(daemon):
    daemon.configure("[everyone]\nallow = core\n")
    daemon.machine("clear still")
    daemon.restart()
    [[status, value, reason]] = printed(daemon, """
        with pmugate.measure("MEM", cpus="0") as measurement:
            pass
        value = measurement.result.total("Memory bandwidth")
        print(json.dumps([value.status, value.value, value.reason]))
    """)
    assert (status, value) == ("unavailable", None) and "uncore" in reason


def test_errors_have_the_librarys_codes_and_leak_nothing(daemon):
    *errors, leaked, kept = printed(daemon, """
        def attempt(*groups, **options):
            try:
                with pmugate.measure(*groups, **options) as measurement:
                    measurement.result
            except (pmugate.Error, ValueError) as error:
                print(json.dumps([getattr(error, "errno", None), str(error)]))
        before = len(os.listdir("/proc/self/fd"))
        attempt("MEN", cpus="0")
        attempt("MEM", cpus="99")
        attempt("MEM", cpus="0")
        attempt("MEM\\0")
        attempt("MEM", wait=-1)
        os.environ["PMUGATE_SOCKET"], socket = "absent.sock", os.environ["PMUGATE_SOCKET"]
        attempt("MEM")
        os.environ["PMUGATE_SOCKET"] = socket
        try:
            with pmugate.measure(events="branches", cpus="0") as measurement:
                sim("work --cpu 0 branches=5")
                1 / 0
        except ZeroDivisionError:
            print(len(os.listdir("/proc/self/fd")) - before)
            print(measurement.result.total("branches").value)
    """)
    codes = [errno.ENOENT, errno.ERANGE, errno.EBADFD, None, None, errno.ECONNREFUSED]
    assert [code for code, _ in errors] == codes
    assert "no group 'MEN'" in errors[0][1] and (leaked, kept) == (0, 5)


REGIONS = f"""
    @pmugate.region("größe")
    def descend(depth):
        "Its own words."
        sim("work --cpu {CPU} branches=10")
        return descend(depth - 1) + 1 if depth else 0

    with pmugate.region("outer"):
        assert descend(2) == 2 and descend.__doc__ == "Its own words."
        try:
            with pmugate.region("raises"):
                sim("work --cpu {CPU} branches=4")
                raise KeyError
        except KeyError:
            print(1)
    descend(0)
"""


@pytest.mark.skipif(CPU > 3, reason="needs one of the host's CPUs 0 to 3")
def test_regions_nest_recurse_and_end_with_an_exception(daemon):
    command = script(REGIONS.encode("ascii", "backslashreplace").decode())
    done = daemon.pmugate(f"stat -m -C {CPU} -e branches --format json", command)
    assert (done.returncode, done.stdout) == (0, "1\n"), done.stderr

    rows = Result(done.stderr)["regions"]
    found = {row["name"]: (row["calls"], row["counts"][0]["value"]) for row in rows}
    assert found == {"outer": (1, 34), "größe": (2, 40), "raises": (1, 4)}
    assert printed(daemon, REGIONS) == [1]


def test_a_decorator_that_would_measure_nothing_is_refused(daemon):
    refusals = printed(daemon, """
        def generator(): yield
        async def coroutine(): pass
        named = pmugate.region("a")
        for decorator, function in (named, generator), (named, coroutine), (pmugate.region, sim):
            try:
                decorator(function)
            except TypeError as error:
                print(json.dumps(str(error)))
    """)
    assert ["before its work" in text for text in refusals] == [True, True, False]


def test_a_link_to_the_package_works_and_a_copy_says_why_not(daemon):
    site, package = daemon.machine.directory, daemon.machine.build.root / PACKAGES / "pmugate"
    assert (package / "py.typed").exists()
    daemon.env["PYTHONPATH"] = str(site)
    (site / "pmugate").symlink_to(package)
    assert printed(daemon, "") == []

    (site / "pmugate").unlink()
    shutil.copytree(package, site / "pmugate")
    assert "in PYTHONPATH" in finish(spawn(script(""), daemon.env)).stderr


def test_the_example_of_the_manual_runs(daemon):
    page = (SOURCE / "docs/python.md").read_text()
    examples = [part.split("```")[0] for part in page.split("```python\n")[1:]]
    done = finish(spawn(script("\n".join(examples)), daemon.env))
    assert done.returncode == 0 and "MBytes/s ok" in done.stdout, done.stderr


def test_a_forked_child_cannot_end_its_parents_measurement(daemon):
    text = """
        with pmugate.measure("CLOCK", cpus="0") as m:
            sim("work --cpu 0 instructions=1000")
            child = os.fork()
            if not child:
                sys.exit(0)
            os.waitpid(child, 0)
            sim("work --cpu 0 instructions=1000")
        print(json.dumps(m.result.total("INST_RETIRED.ANY").value))
    """
    assert printed(daemon, text) == [2000]
