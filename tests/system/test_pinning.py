"""-C gives each thread a CPU. An expected "a b ab" is three threads: on a, on b, and on both."""

import functools
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from harness.build import finish, spawn
from harness.compilers import SOURCE, need, run

PROGRAMS = SOURCE / "tests/system/programs/pinning"
CPUS = dict(zip("ab", sorted(os.sched_getaffinity(0) & set(range(8)))))
OPENMP = ["gcc -fopenmp", "clang -fopenmp"]

pytestmark = pytest.mark.skipif(len(CPUS) < 2, reason="needs two of the host's CPUs 0 to 7")


@pytest.fixture(scope="module")
def program():
    with tempfile.TemporaryDirectory(prefix="pmg", dir="/tmp") as directory:
        os.chmod(directory, 0o755)
        library = Path(directory, "libmpi.so.40")
        run("cc", "-shared", "-fPIC", "-pthread", PROGRAMS / "service.c", "-o", library)

        @functools.lru_cache(maxsize=None)
        def build(compiler="cc"):
            path = Path(directory, re.sub(r"\W", "", compiler))
            service = PROGRAMS / "service.c" if "-static" in compiler else library
            sources = [PROGRAMS / "threads.c", service]
            run(*need(compiler), "-D_GNU_SOURCE", "-pthread", *sources, "-o", path)
            return path

        yield build


@pytest.fixture
def daemon(make_daemon):
    return make_daemon()


def letters(output):
    names = {str(cpu): letter for letter, cpu in CPUS.items()}
    lines = output.splitlines()
    return " ".join("".join(names.get(cpu, "") for cpu in line.split()) for line in lines)


def output_of(daemon, command, options="-C {a},{b}", **env):
    done = daemon.pmugate(f"stat -o /dev/null {options.format(**CPUS)}", command, env=env)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def places(*arguments, **env):
    return letters(output_of(*arguments, **env))


@pytest.mark.parametrize(
    "options, steps, expected",
    [
        ("-C {a},{b}", "show stay show", "ab b a"),
        ("-C {b},{a}", "stay show", "a b"),
        ("-C {b}", "stay show", "b b"),
        ("-C {a},{b}", "stay stay stay stay", "b a b a"),
        ("-C {a},{b}", "brief brief brief", "b b b"),
        ("-C {a},{b}", "service show stay service service-child stay", "ab ab b ab ab a"),
        ("-C {a},{b}", "brief attribute stay", "b a b"),
        ("-C {a},{b}", "stay fork spawn system show exec", "b ab ab ab a ab"),
        ("-C {a},{b} -s 0x5", "stay stay stay stay", "ab b ab a"),
        ("-C {a},{b} --skip A", "stay stay stay stay", "b ab a ab"),
        ("-C {a},{b} -s 0", "service", "b"),
        ("-c {b}", "stay show", "ab ab"),
    ],
)
def test_pthreads(daemon, program, options, steps, expected):
    assert places(daemon, [program(), *steps.split()], options) == expected


@pytest.mark.parametrize("compiler", OPENMP)
@pytest.mark.parametrize(
    "options, env, steps, expected",
    [
        ("-C {a},{b}", {}, "show team team", "a a b a b"),
        ("-C {b},{a}", {}, "team", "b a"),
        ("-m -C {b},{a}", {}, "team", "b a"),
        ("-C {b}", {}, "team", "b"),
        ("-C {a},{b}", {"OMP_NUM_THREADS": "5"}, "team", "a b a b a"),
        ("-C {a},{b}", {"OMP_NUM_THREADS": "1"}, "team procs team", "a a b"),
        ("-C {a},{b}", {}, "service stay team", "ab b a b"),
        ("-C {a},{b}", {}, "helpers team", "a b"),
        ("-C {a},{b}", {"OMP_PLACES": "{{{b}}},{{{a}}}"}, "team", "b a"),
        ("-C {a},{b}", {"OMP_PROC_BIND": "false"}, "team", "a b"),
    ],
)
def test_openmp(daemon, program, compiler, options, env, steps, expected):
    env = {name: value.format(**CPUS) for name, value in env.items()}
    done = daemon.pmugate(
        f"stat {options.format(**CPUS)}", [program(compiler), *steps.split()], env=env
    )
    assert (done.returncode, letters(done.stdout)) == (0, expected)
    assert "libgomp" not in done.stderr
    # libomp says, rightly, that it ignores that one.
    assert "OMP:" not in done.stderr or "OMP_PROC_BIND" in env


@pytest.mark.parametrize("compiler", OPENMP)
def test_a_scripts_programs_each_get_the_whole_list(daemon, program, compiler):
    script = '"$0" show; "$0" team; "$0" show; taskset -c "$1" "$0" team; true'
    command = ["sh", "-c", script, program(compiler), CPUS["b"]]
    assert places(daemon, command) == "ab a b ab b b"


def test_python_starts_programs_from_a_pinned_thread(daemon, program):
    code = "import subprocess, sys, threading\n"
    code += "threading.Thread(target=subprocess.run, args=[sys.argv[1:]]).start()"
    assert places(daemon, ["/usr/bin/python3", "-c", code, program(), "show"]) == "ab"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitized_programs(daemon, program, compiler, sanitizer):
    command = [program(f"{compiler} -fsanitize={sanitizer}"), "brief", "show"]
    # Clang links TSan into the program, where its own thread looks like any other.
    options = "-C {a},{b}" + (" -s 1" if (compiler, sanitizer) == ("clang", "thread") else "")
    assert places(daemon, command, options) == "b a"
    assert places(daemon, ["env", "ASAN_OPTIONS=", *command], options) == "b a"


def test_a_static_program_stays_within_the_list(daemon, program):
    command = [program("gcc -fopenmp -static"), "team"]
    assert places(daemon, command) == "ab ab"
    assert places(daemon, command, OMP_PROC_BIND="true") == "a b"


def test_the_environment(daemon):
    def added(options, **env):
        lines = output_of(daemon, ["env"], options, **env).splitlines()
        found = dict(line.split("=", 1) for line in lines)
        ours = ("LD_", "OMP", "KMP", "PMUGATE_PIN")
        return {name: value for name, value in found.items() if name.startswith(ours)}

    assert added("-c {a},{b}") == {}
    assert added("-C {a}") == {"OMP_NUM_THREADS": "1"}
    # Without this, a sanitized pmugate would itself refuse the preloaded library.
    asan = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    found = added("-C {a},{b}", LD_PRELOAD="libm.so.6", KMP_AFFINITY="compact", ASAN_OPTIONS=asan)
    assert found["LD_PRELOAD"].startswith("libm.so.6:") and found["KMP_AFFINITY"] == "compact"


def test_cpus_that_only_the_simulator_has(make_daemon, program):
    if (os.cpu_count() or 1) > 1023:
        pytest.skip("this host has CPU 1023")
    daemon = make_daemon("skx sockets=8 cores=64 threads=2")
    assert places(daemon, [program(OPENMP[0]), "team"], "-C {a},{b},1023") == "ab ab ab"


def test_the_library_is_found_beside_the_command(daemon, build, program):
    prefix = shutil.copytree(build.root, daemon.machine.directory / "a b:c")
    command = [prefix / "bin/pmugate", "stat", "-C", "{a},{b}".format(**CPUS), "--"]
    command += ["sh", "-c", '"$0" stay show; true', program()]
    assert letters(finish(spawn(command, daemon.env)).stdout) == "b a"

    (prefix / "lib/pmugate/libpmugate-pin.so").unlink()
    done = finish(spawn(command, daemon.env))
    assert (done.returncode, done.stdout) == (77, "") and "libpmugate-pin.so" in done.stderr


@pytest.mark.parametrize(
    "options", ["-c 0 -s 1", "-C 0 -s ''", "-C 0 -s -1", "-C 0 -s 0x", "-C 0 -s " + "f" * 17]
)
def test_a_bad_skip_is_refused(daemon, options):
    done = daemon.pmugate(f"stat {options}", ["echo", "ran"])
    assert (done.returncode, done.stdout) == (64, "") and "--skip" in done.stderr
