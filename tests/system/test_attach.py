"""`stat -p` and `--job`: the CPUs of something that is running, until it ends."""

import os
import signal
import subprocess

import pytest
from harness import USER
from harness.build import finish, wait_until
from harness.mounted import need_cpus
from harness.result import Result

RETIRED = "INST_RETIRED.ANY"
JOB = "/system.slice/slurmstepd.scope/job_7"


@pytest.fixture
def daemon(make_daemon):
    return make_daemon("skx cores=2 threads=1")


@pytest.fixture
def process():
    """It is bound to CPU 1, and ends when its input does."""
    need_cpus(0, 1)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as running:
        os.sched_setaffinity(running.pid, {1})
        yield running


def attach(daemon, subject):
    """A timeline's file appears once the counting has begun."""
    path = daemon.machine.directory / "attached.json"
    stat = daemon.spawn(f"stat {subject} -e {RETIRED} -t 1h -o {path}")
    wait_until(lambda: path.exists() or stat.poll() is not None)
    daemon.machine("work --cpu 0,1,2,3 instructions=500")
    assert stat.poll() is None, finish(stat).stderr
    return stat, lambda: Result(path.read_text().splitlines()[-1])


def test_a_process_is_measured_on_its_cpus_until_it_ends(daemon, process):
    stat, result = attach(daemon, f"-p {process.pid}")
    process.stdin.close()  # nobody waits for it yet
    assert finish(stat).returncode == 0
    assert (result()["cpus"], result().total(RETIRED)) == ([1], 500)


def test_ctrl_c_reports_and_leaves_the_process_alone(daemon, process):
    stat, result = attach(daemon, f"-p {process.pid}")
    stat.send_signal(signal.SIGINT)
    assert finish(stat).returncode == 128 + signal.SIGINT
    assert (result().total(RETIRED), process.poll()) == (500, None)


def test_the_cpuset_holds(daemon, process):
    daemon.machine(f"cgroup {USER} /mine 2-3")
    done = daemon.pmugate(f"stat -p {process.pid} --keep-going")
    assert done.returncode == 77 and "CPU 1" in done.stderr


def test_a_job_is_measured_on_its_cpus_until_it_ends(daemon):
    daemon.machine(f"cgroup {USER} {JOB} 2-3")
    stat, result = attach(daemon, "--job 7")
    daemon.machine(f"cgroup {USER} /user.slice 0-3 + rmcgroup {JOB}")
    assert finish(stat).returncode == 0
    assert (result()["cpus"], result().total(RETIRED)) == ([2, 3], 1000)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("-p 0", "not '0'"),
        ("-p 12x", "not '12x'"),
        ("-p 99999999999", "-p takes"),
        ("-p 5000000", "no process 5000000"),
        ("--job ''", "--job takes"),
        ("--job 8", "no job '8'"),
        ("-p 1 --job 7", "only one"),
        ("-p 1 -- true", "no command"),
        ("-p 1 -m", "need a command"),
    ],
)
def test_a_bad_subject_is_refused_before_anything_is_counted(daemon, arguments, cause):
    done = daemon.pmugate(f"stat {arguments}")
    assert done.returncode == 64 and cause in done.stderr, done.stderr
    assert "granted lease" not in daemon.log
