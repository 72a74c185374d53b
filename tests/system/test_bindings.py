"""The examples and programs written for LIKWID, built against an installed tree."""

import errno
import json
import os
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest
from harness.build import finish, spawn
from harness.compilers import SANITIZE, SOURCE, make, need, run

EXAMPLES = SOURCE / "client/examples"
LIKWID = SOURCE / "tests/system/programs/likwid"
FLAGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
FLAGS += [f"-fsanitize={SANITIZE}"] if SANITIZE else []
CPUS = sorted(os.sched_getaffinity(0) & set(range(8)))[:2]
BRANCHES, MISSES = "BR_INST_RETIRED.ALL_BRANCHES", "BR_MISP_RETIRED.ALL_BRANCHES"

pytestmark = pytest.mark.skipif(not CPUS, reason="needs one of the host's CPUs 0 to 7")


@pytest.fixture(scope="module")
def prefix():
    with tempfile.TemporaryDirectory(prefix="pmg", dir="/tmp") as directory:
        os.chmod(directory, 0o755)
        make("install-marker", "install-bindings", f"PREFIX={directory}/a prefix")
        yield Path(directory, "a prefix")


@pytest.fixture
def daemon(make_daemon):
    return make_daemon("skx rdpmc=0")


def package(prefix, name):
    search = str(prefix / "lib/pkgconfig")
    return shlex.split(run("pkg-config", "--cflags", "--libs", name, PKG_CONFIG_PATH=search))


def as_likwid(prefix):
    """What a Makefile written for LIKWID says."""
    root = prefix / "lib/pmugate/likwid"
    return [f"-I{root}/include", f"-L{root}/lib", "-llikwid"]


@pytest.fixture
def compiled(prefix):
    def build(compiler, source, flags):
        program = prefix.parent / source.stem
        run(*need(compiler), *FLAGS, source, "-o", program, *flags)
        # An installed LIKWID would reach for the host's registers, so it must never be run.
        assert "liblikwid.so." not in run("readelf", "-d", program)
        return program

    return build


def measure(daemon, options, *command):
    """The command's lines, and the calls of each region and CPU."""
    done = daemon.pmugate(f"stat -m --format json {options}", command)
    assert done.returncode == 0, done.stderr
    regions = json.loads(done.stderr)["regions"]
    calls = {(row["name"], row["cpu"]): row["calls"] for row in regions if row["calls"]}
    return [line.strip() for line in done.stdout.splitlines()], calls


def work(daemon):
    return shlex.join(daemon.machine.command(f"work --cpu {CPUS[0]} branches=700 branch-misses=30"))


@pytest.mark.parametrize(
    "compiler, source, n_cpus, output, regions",
    [
        ("gcc -std=c99 -fopenmp", "triad.c", 2, "70", {"fill": 1, "triad": 10}),
        ("clang -fopenmp", "triad.c", 2, "70", {"fill": 1, "triad": 10}),
        ("g++ -std=c++11", "sort.cpp", 1, "1", {"fill": 1, "sort": 3}),
        ("gfortran -std=f2008", "dot.f90", 1, "2000000", {"fill": 1, "dot": 10}),
    ],
)
def test_examples(daemon, prefix, compiled, compiler, source, n_cpus, output, regions):
    if SANITIZE and "clang" in compiler:
        pytest.skip("the library has gcc's sanitizer runtime")
    program = compiled(compiler, EXAMPLES / source, package(prefix, "pmugate-marker"))
    assert finish(spawn([program], {})).stdout.split() == [output]

    cpus = CPUS[:n_cpus]
    lines, calls = measure(daemon, f"-C {','.join(map(str, cpus))}", program)
    assert lines == [output]
    assert calls == {(name, cpu): n for name, n in regions.items() for cpu in cpus}


@pytest.mark.parametrize("compiler", ["gcc -std=c99", "g++"])
@pytest.mark.parametrize("way", ["pkg-config", "-llikwid"])
def test_every_likwid_macro(daemon, prefix, compiled, compiler, way):
    flags = package(prefix, "pmugate-likwid") if way == "pkg-config" else as_likwid(prefix)
    program = compiled(compiler, LIKWID / "macros.c", ["-DLIKWID_PERFMON", *flags])
    options = f"-C {CPUS[0]} -e {BRANCHES},{MISSES} -e {MISSES}"
    lines, calls = measure(daemon, options, program, work(daemon))
    # Events, calls, whether time has passed, and two values that start as -1.
    assert lines == [
        "once 2 1 1 700 30",
        "reset 2 0 0 0 0",
        "twice 2 2 1 1400 60",
        "short 1 2 1 1400 -1",
        "unknown 2 0 0 0 0",
        "switched 1 1 1 30 -1",
    ]
    assert calls == {("work", CPUS[0]): 2, ("work2", CPUS[0]): 1}

    alone = finish(spawn([program, "true"], {}))
    assert (alone.returncode, alone.stderr) == (0, "")
    assert alone.stdout.startswith("once 0 0 0 -1 -1\n")


def test_what_likwids_calls_return(daemon, prefix, compiled):
    command = [compiled("cc", LIKWID / "calls.c", as_likwid(prefix)), CPUS[-1], CPUS[0]]
    pinning = [1, CPUS[-1], 1, CPUS[0], 0, 0]
    alone = finish(spawn(command, {})).stdout.split()
    assert list(map(int, alone)) == pinning + [-errno.EFAULT] * 6

    lines, _ = measure(daemon, f"-c {CPUS[0]}", *command)
    assert list(map(int, lines)) == pinning + [-errno.ENOENT, 0, 0, -errno.EBUSY, 0, -errno.ENOTSUP]


def test_fortran_modules(daemon, prefix, compiled):
    program = compiled("gfortran", LIKWID / "module.f90", package(prefix, "pmugate-likwid"))
    assert " likwid_markerstartregion_\n" in run("nm", "-u", program)
    lines, calls = measure(daemon, f"-C {CPUS[0]} -e {BRANCHES}", program, work(daemon))
    assert lines == ["1 2 1400"] * 2
    assert calls == {("two words", CPUS[0]): 2}


def test_fortran_is_source_alone_without_a_compiler(tmp_path):
    make("install-bindings", f"PREFIX={tmp_path}", "GFORTRAN=no-such-compiler")
    assert {path.name for path in tmp_path.rglob("*.f90")} == {"likwid.f90", "pmugate_marker.f90"}
    assert not list(tmp_path.rglob("*.mod"))


def test_pkg_config_follows_an_installation_that_has_moved(prefix, compiled):
    moved = shutil.copytree(prefix, prefix.parent / "moved", symlinks=True)
    program = compiled("cc", LIKWID / "calls.c", package(moved, "pmugate-likwid"))
    loaded = [line for line in run("ldd", program).splitlines() if "pmugate" in line]
    assert loaded and all(str(moved) in line for line in loaded)


@pytest.mark.parametrize(
    "compiler, source",
    [
        ("gcc -fopenmp", EXAMPLES / "triad.c"),
        ("g++", EXAMPLES / "sort.cpp"),
        ("gcc", LIKWID / "macros.c"),
    ],
)
def test_macros_that_are_off_leave_no_symbol(prefix, compiled, compiler, source):
    flags = ["-c", "-O0", "-DPMG_MARKERS=0", f"-I{prefix}/include", as_likwid(prefix)[0]]
    symbols = run("nm", compiled(compiler, source, flags))
    assert "main" in symbols and "pmg" not in symbols and "likwid" not in symbols
