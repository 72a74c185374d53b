"""`pmugate stat` as a wrapper: exit codes, the command's surroundings, signals and output files."""

from __future__ import annotations

import fcntl
import os
import signal
import subprocess
import termios
import threading
from typing import Any, Callable

import pytest
from harness import Daemon, Result
from harness.build import TIMEOUT, finish, spawn
from harness.relay import relay

INSTRUCTIONS = "INST_RETIRED.ANY"
NO_DAEMON = {"PMUGATE_SOCKET": "nobody-listens"}
ALL_COUNTERS = ",".join(f"cpu/event=0xc4,umask={1 << i}/" for i in range(4))
WAITS = ["sh", "-c", "echo ready; exec sleep 600"]
WIRE_ACQUIRE, WIRE_READ, WIRE_RELEASE = 3, 4, 5


@pytest.fixture
def daemon(make_daemon: Callable[..., Daemon]) -> Daemon:
    started = make_daemon("skx")
    started.machine("fault still")
    return started


def wait_until_ready(process: subprocess.Popen[str]) -> subprocess.Popen[str]:
    assert process.stdout and process.stdout.readline() == "ready\n"
    return process


def refused(daemon: Daemon, arguments: str, status: int, **options: Any) -> str:
    """Checks that the command is not started and an old report survives. Returns the message."""
    old = daemon.machine.directory / "old"
    old.write_text("precious")
    old.chmod(0o666)
    done = daemon.pmugate(f"stat -o old {arguments}", ["echo", "started"], **options)
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    assert old.read_text() == "precious"
    return done.stderr


# The command line


@pytest.mark.parametrize("command", ["", "stat", "info", "plan", "events", "groups"])
def test_help_has_examples_and_fits_the_page(build, command):
    done = finish(spawn([build.pmugate, *command.split(), "--help"], NO_DAEMON))
    assert done.returncode == 0
    assert done.stdout.startswith(f"Usage: pmugate {command}") and "Examples:" in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 100


@pytest.mark.parametrize(
    "words, message",
    [
        ("", "Usage:"),
        ("stta", "did you mean stat?"),
        ("-g MEM true", "options come after"),
        ("stat", "no command"),
        ("stat -g", "'-g' needs a value"),
        ("stat -q true", "unknown option '-q'"),
        ("stat --formt json true", "did you mean --format?"),
        ("stat --per-cpu=1 true", "takes no value"),
        ("stat --format xml true", "text, json or csv"),
        ("stat -c 0 -C 1 true", "only one of -c and -C"),
        ("info --format csv", "text or json"),
        ("\033[2J", "'\\x1b[2J'"),
    ],
)
def test_bad_usage(build, words, message):
    done = finish(spawn([build.pmugate, *words.split()], NO_DAEMON))
    assert (done.returncode, done.stdout) == (64, "")
    assert message in done.stderr


@pytest.mark.parametrize("words", ["--version", "--help", "stat --help", "info"])
def test_a_failed_write_to_stdout_is_an_error(daemon, words):
    with open("/dev/full", "w") as full:
        done = daemon.pmugate(words, stdout=full)
    assert done.returncode == 74 and "cannot write to stdout" in done.stderr


def test_options_after_the_command_are_its_own(daemon):
    done = daemon.pmugate("stat -c 0 echo -g --help")
    assert (done.returncode, done.stdout) == (0, "-g --help\n")
    assert "Group CLOCK" in done.stderr


# Runs that do not start


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ("-g MEN", 65, "MEM"),
        ("-g flops_pd", 65, "FLOPS_DP"),
        ("-e INST_RETIRD.ANY", 65, "INST_RETIRED.ANY"),
        ("-e UNC_M_CAS_CONT.RD", 65, "UNC_M_CAS_COUNT.RD"),
        ("-c 0-", 64, "bad CPU list"),
        ("-C 99", 64, "no CPU 99"),
        ("-o missing/report", 64, "No such file"),
        ("-o .", 64, "Is a directory"),
        ("-o /report", 64, "cannot write to '/report'"),
    ],
)
def test_a_bad_request_is_refused_even_when_keeping_going(daemon, arguments, status, message):
    assert message in refused(daemon, arguments, status)
    assert message in refused(daemon, f"--keep-going {arguments}", status)


def check_node_failure(daemon: Daemon, arguments: str, status: int, **options: Any) -> str:
    """Without --keep-going the run is refused; with it, every value carries that message."""
    message = refused(daemon, arguments, status, **options)
    command = ["sh", "-c", "echo started; exit 3"]
    done = daemon.pmugate(f"stat --keep-going --format json {arguments}", command, **options)
    assert (done.returncode, done.stdout) == (3, "started\n")
    result = Result(done.stderr)
    assert result["exit_status"] == 3 and result["counts"] and result["seconds"] > 0
    for row in result["counts"] + result["metrics"]:
        assert (row["status"], row["value"]) == ("unavailable", None)
        assert row["reason"] in message
    return message


def test_no_daemon(daemon):
    assert "no daemon at nobody-listens" in check_node_failure(daemon, "-g MEM", 69, env=NO_DAEMON)
    assert daemon.pmugate("info", env=NO_DAEMON).returncode == 69


@pytest.mark.parametrize(
    "spec, arguments", [("nopmu", "-g CLOCK"), ("skx absent=imc", "-e UNC_M_CAS_COUNT.RD")]
)
def test_nothing_measurable(make_daemon, spec, arguments):
    check_node_failure(make_daemon(spec), f"-c 0 {arguments}", 69)


def test_no_grant(make_daemon):
    assert "grant" in check_node_failure(make_daemon(config=""), "-c 0 -g MEM", 77)


def test_busy_counters(daemon):
    holder = wait_until_ready(daemon.spawn(f"stat -c 0 -e {ALL_COUNTERS}", WAITS))
    try:
        assert "PMC" in check_node_failure(daemon, "-c 0 -e cpu/event=0xc5,umask=0/", 75)
    finally:
        holder.terminate()
        finish(holder)


@pytest.mark.parametrize(
    "option, variables, status",
    [
        ("", "OMPI_COMM_WORLD_RANK=3", 0),
        ("", "PMI_RANK=0", 0),
        ("", "SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_STEP_ID=0", 0),
        ("--no-keep-going", "PMI_RANK=0", 69),
        ("", "SLURM_JOB_ID=7 SLURM_PROCID=0", 69),  # a batch script
        ("", "SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_STEP_ID=4294967290", 69),  # salloc's shell
        ("", "SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_STEP_ID=0 SLURM_PTY_PORT=1", 69),
    ],
)
def test_a_launched_rank_keeps_going(build, option, variables, status):
    env = {**NO_DAEMON, **dict(word.split("=") for word in variables.split())}
    done = finish(spawn([build.pmugate, "stat", *option.split(), "echo", "started"], env))
    assert (done.returncode, done.stdout) == (status, "" if status else "started\n")


@pytest.mark.parametrize(
    "command, status", [("no-such-program", 127), ("./missing", 127), ("./old", 126), ("/", 126)]
)
def test_a_command_that_cannot_run(daemon, command, status):
    old = daemon.machine.directory / "old"
    old.write_text("precious")
    old.chmod(0o666)
    for output in "old", "new":
        # A folder of $PATH that we may not enter would turn 127 into 126.
        done = daemon.pmugate(f"stat -c 0 -o {output}", [command], env={"PATH": "/usr/bin:/bin"})
        assert done.returncode == status and f"cannot run '{command}'" in done.stderr
    assert old.read_text() == "precious" and not old.with_name("new").exists()


# The command


@pytest.mark.parametrize("script, status", [("true", 0), ("exit 69", 69), ("kill -KILL $$", 137)])
def test_the_exit_status_is_the_commands(daemon, script, status):
    done = daemon.pmugate("stat -c 0 --format json", ["sh", "-c", script])
    assert done.returncode == Result(done.stderr)["exit_status"] == status


def test_our_start_up_is_not_counted(daemon):
    def work_after_acquire(request: int, reply: bytes) -> bytes:
        if request == WIRE_ACQUIRE:
            daemon.machine("work --cpu 0 instructions=1000000")
        return reply

    command = daemon.machine.command("work --cpu 0 instructions=500")
    with relay(daemon, work_after_acquire) as env:
        done = daemon.pmugate(f"stat -c 0 -e {INSTRUCTIONS} --format json", command, env=env)
    assert daemon.machine.truth("cpu:0", 0xC0) >= 1000500
    assert Result(done.stderr).total(INSTRUCTIONS) == 500


@pytest.mark.parametrize(
    "command",
    [["ls", "/proc/self/fd"], ["grep", "-E", "^Sig(Blk|Ign)|^Cpus_allowed:", "/proc/self/status"]],
)
def test_the_command_inherits_what_it_would_without_us(daemon, command):
    def unusual_surroundings() -> None:
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        os.close(0)

    with open(os.devnull) as extra:
        options: dict[str, Any] = {"preexec_fn": unusual_surroundings, "pass_fds": [extra.fileno()]}
        direct = finish(spawn(command, {}, **options))
        wrapped = daemon.pmugate("stat -c 0 -o /dev/null", command, **options)
    assert direct.stdout and (wrapped.returncode, wrapped.stdout) == (0, direct.stdout)


def test_stdin_and_stdout_are_the_commands(daemon):
    process = daemon.spawn("stat -c 0", ["cat"], stdin=subprocess.PIPE)
    assert process.communicate("through\n")[0] == "through\n"


def test_the_command_is_pinned(daemon):
    cpus = os.sched_getaffinity(0) & set(range(8))
    if not cpus:
        pytest.skip("none of the simulated CPUs is in our affinity")
    command = ["grep", "Cpus_allowed_list", "/proc/self/status"]
    done = daemon.pmugate(f"stat -C {max(cpus)}", command)
    assert done.stdout.split()[1] == str(max(cpus))


@pytest.mark.parametrize("cpus", ["1023", "0,1023"])
def test_only_the_simulator_may_do_without_pinning(make_daemon, cpus):
    if (os.cpu_count() or 1) > 1023:
        pytest.skip("this host has CPU 1023")
    daemon = make_daemon("skx sockets=8 cores=64 threads=2")
    assert daemon.pmugate(f"stat -C {cpus}", ["true"]).returncode == 0

    with relay(daemon, lambda _, reply: reply.replace(b"simulator", b"accessd\0\0")) as env:
        assert "cannot pin" in refused(daemon, f"-C {cpus}", 77, env=env)


# Signals


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
def test_a_signal_ends_the_command_and_gives_a_report(daemon, send, number):
    # A shell's background jobs, as this test may be, ignore some of these.
    process = daemon.spawn(
        "stat -c 0 --format json", WAITS, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    )
    wait_until_ready(process)
    daemon.machine("work --cpu 0 instructions=500")
    send(process.pid, number)
    done = finish(process)
    assert done.returncode == 128 + number
    assert Result(done.stderr).total(INSTRUCTIONS) == 500


@pytest.mark.parametrize("moment, status", [(WIRE_READ, 143), (WIRE_RELEASE, 0)])
def test_a_signal_just_outside_the_run_still_gives_a_report(daemon, moment, status):
    spawned = threading.Event()

    def signal_us(request: int, reply: bytes) -> bytes:
        if request == moment and spawned.wait(TIMEOUT):
            process.terminate()
        return reply

    with relay(daemon, signal_us) as env:
        process = daemon.spawn("stat -c 0 --format json", WAITS if status else ["true"], env=env)
        spawned.set()
        done = finish(process)
    assert done.returncode == Result(done.stderr)["exit_status"] == status


def test_ctrl_c_reaches_the_command_once(daemon):
    def take_terminal() -> None:
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    # We are stopped until the command has its SIGINT. One that we passed on would come second, and
    # before the SIGTERM that follows it.
    script = "trap 'echo INT' INT; trap 'exit 9' TERM; echo ready; while :; do sleep 0.01; done"
    keyboard, terminal = os.openpty()
    process = daemon.spawn(
        "stat -c 0", ["sh", "-c", script], stdin=terminal, preexec_fn=take_terminal
    )
    wait_until_ready(process).send_signal(signal.SIGSTOP)
    os.write(keyboard, b"\x03")
    assert process.stdout.readline() == "INT\n"
    process.terminate()
    process.send_signal(signal.SIGCONT)
    done = finish(process)
    os.close(keyboard)
    os.close(terminal)
    assert (done.returncode, done.stdout) == (9, "") and "exit status 9" in done.stderr


# The output


@pytest.mark.parametrize("script", ["seq 100000 >report", "rm -f report"])
def test_the_report_replaces_whatever_has_its_name(daemon, script):
    daemon.pmugate("stat -c 0 -o report", ["true"])
    done = daemon.pmugate("stat -c 0 --format json -o report", ["sh", "-c", script])
    assert (done.returncode, done.stderr) == (0, "")
    assert Result((daemon.machine.directory / "report").read_text())["format"] == 1


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/fd/1"])
def test_a_report_on_stdout_follows_the_commands_output(daemon, tmp_path, name):
    arguments = f"stat -c 0 --format csv -o {name}"
    assert daemon.pmugate(arguments, ["echo", "first"]).stdout.startswith("first\nkind,")
    with open(tmp_path / "log", "w") as log:
        daemon.pmugate(arguments, ["echo", "first"], stdout=log)
    assert (tmp_path / "log").read_text().startswith("first\nkind,")


def test_a_named_pipe(daemon):
    pipe = daemon.machine.directory / "pipe"
    os.mkfifo(pipe)
    pipe.chmod(0o666)
    process = daemon.spawn("stat -c 0 --format json -o pipe", ["true"])
    assert Result(pipe.read_text())["format"] == 1
    assert finish(process).returncode == 0


@pytest.mark.parametrize("script, status", [("true", 74), ("exit 3", 3)])
def test_a_report_that_cannot_be_written_is_not_lost(daemon, script, status):
    reader, no_reader = os.pipe()
    os.close(reader)
    for name, cause in ("/dev/full", "No space left"), ("-", "Broken pipe"):
        arguments = f"stat -c 0 --format json -o {name}"
        done = daemon.pmugate(arguments, ["sh", "-c", script], stdout=no_reader)
        message, report = done.stderr.split("\n", 1)
        assert done.returncode == status and cause in message
        assert Result(report).count(INSTRUCTIONS)["status"] == "ok"
    os.close(no_reader)
