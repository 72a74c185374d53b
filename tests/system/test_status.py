"""`pmugate status`, and what `stat` does about busy counters."""

import os
import pty
import pwd
import resource
import signal
from contextlib import ExitStack

import pytest
from harness import ALL_GRANTS, IS_ROOT, USER, wire
from harness.build import finish, read_terminal, wait_until
from harness.result import only, select
from harness.running import Running, status

GENERAL = ["PMC0", "PMC1", "PMC2", "PMC3"]
FIXED = ["FIXC0", "FIXC1", "FIXC2"]
BRANCHES = "BR_INST_RETIRED.ALL_BRANCHES"
ONE = f"-c 0 -e {BRANCHES}"
ALL_FOUR = "-c 0 -e " + ",".join(f"cpu/event=0x24,umask={mask}/" for mask in (1, 2, 4, 8))


def states(daemon):
    return [lease["state"] for lease in status(daemon)["leases"]]


def test_an_idle_node_has_every_counter_free(make_daemon):
    daemon = make_daemon("skx", "[everyone]\nallow = core\n")
    seen = status(daemon)
    assert (seen["source"], seen["paused"], seen["leases"]) == ("simulator", False, [])
    assert (seen["caller"]["grants"], seen["caller"]["refusal"]) == (["core"], None)
    assert [(box["unit"], box["id"], box["free"]) for box in seen["boxes"]] == [
        ("core", cpu, GENERAL + FIXED) for cpu in range(8)
    ]
    text = daemon.pmugate("status").stdout
    assert "SIMULATED" in text and "No leases." in text
    assert text.splitlines()[-1].split() == "core 8 PMC0-PMC3, FIXC0-FIXC2 - - CPUs 0-7".split()


def test_a_lease_shows_its_holder_and_counters(make_daemon):
    daemon = make_daemon("skx watchdog")
    user = pwd.getpwnam("daemon") if IS_ROOT else pwd.getpwuid(USER)
    run = Running(daemon, f"-c 1-2,5 -e {BRANCHES}", user.pw_uid).started()
    seen = status(daemon)
    lease = only(seen["leases"])
    assert (lease["uid"], lease["user"]) == (user.pw_uid, user.pw_name)
    assert (lease["pid"], lease["state"], lease["cpus"]) == (run.process.pid, "counting", "1-2,5")
    assert (lease["units"], lease["counters"], lease["background"]) == (["core"], 3, False)
    assert f"\n{user.pw_name} " in daemon.pmugate("status").stdout

    used = run.end().count(BRANCHES, id=5)["counter"]
    box = only(select(seen["boxes"], unit="core", id=5))
    assert (box["leased"], box["outside"]) == ([used], ["FIXC1"])
    assert sorted(box["free"] + [used, "FIXC1"]) == sorted(GENERAL + FIXED)
    assert states(daemon) == []


def test_a_caller_without_a_grant_is_told_so(make_daemon):
    daemon = make_daemon("skx", "")
    seen = status(daemon)
    assert (seen["caller"]["grants"], seen["boxes"]) == ([], [])
    assert "no grant" in seen["caller"]["refusal"]
    assert "no grant" in daemon.pmugate("status").stdout


def test_512_leases_on_1024_cpus_fit_a_screen(make_daemon):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 2048:
        pytest.skip("the daemon needs two descriptors for each client")
    daemon = make_daemon("skx sockets=8 cores=64")
    event = wire.Event(wire.CORE, wire.USER_MODE | 0xC4)
    with ExitStack() as stack:
        for cpu in range(0, 1024, 2):
            rank = stack.enter_context(wire.Connection(daemon.socket))
            assert rank.ask(wire.acquire([cpu], [event])).code == wire.OK
        lines = daemon.pmugate("status").stdout.splitlines()
        assert len(status(daemon)["leases"]) == 512
    assert len(lines) < 20 and max(map(len, lines)) <= 100
    assert [line.split()[1] for line in lines if "counting" in line] == ["512"]


def test_no_daemon_no_grant_and_busy_counters_differ(make_daemon):
    absent, closed, busy = make_daemon(start=False), make_daemon("skx", ""), make_daemon()
    holder = Running(busy, ALL_FOUR).started()
    for daemon, code, words in (
        (absent, 69, f"no daemon at {absent.socket}"),
        (closed, 77, f"uid {USER} has no grant"),
        (busy, 75, f"pid {holder.process.pid}"),
    ):
        done = daemon.pmugate(f"stat {ONE}", ["echo", "ran"])
        assert (done.returncode, done.stdout) == (code, "")
        assert words in only(done.stderr.splitlines())
    holder.end()
    assert absent.pmugate("status").returncode == 69


def test_wait_queues_until_the_counters_are_free(make_daemon):
    daemon = make_daemon()
    holder = Running(daemon, ALL_FOUR).started()
    waiter = Running(daemon, f"{ONE} --wait 168h")
    wait_until(lambda: states(daemon) == ["counting", "waiting"])
    assert status(daemon)["leases"][1]["id"] is None
    daemon.machine("tick --cpu 0 1000")
    before = daemon.machine.truth("cpu:0", 0xC4)
    holder.end()
    waiter.started()
    daemon.machine("tick --cpu 0 7")
    assert waiter.end().total(BRANCHES) == daemon.machine.truth("cpu:0", 0xC4) - before > 0


@pytest.mark.parametrize("time", ["20ms", "0.02", ".02S", "0.0003m", "0.000005h"])
def test_a_wait_that_runs_out_is_busy(make_daemon, time):
    daemon = make_daemon()
    holder = Running(daemon, ALL_FOUR).started()
    done = daemon.pmugate(f"stat {ONE} --wait {time}", ["echo", "ran"])
    assert (done.returncode, done.stdout) == (75, "")
    assert f"still busy after --wait {time}" in only(done.stderr.splitlines())
    forgiven = Running(daemon, f"{ONE} --wait {time} --keep-going").started().end()
    assert "still busy" in forgiven.count(BRANCHES)["reason"]
    holder.end()


def test_only_a_command_with_wait_advises_it(make_daemon):
    daemon = make_daemon()
    holder = Running(daemon, ALL_FOUR).started()
    for line, has_wait in ((f"stat {ONE}", True), ("perfctr -c 0 -g BRANCH", False)):
        done = daemon.pmugate(line, ["true"])
        assert done.returncode == 75 and ("--wait" in done.stderr) == has_wait
    holder.end()


def test_bad_times_are_usage_errors(make_daemon):
    daemon = make_daemon(start=False)
    for time in ("", "s", "-1s", "1d", "1e3", "0x10", "inf", "1.2.3", "1,5s", "169h", "9" * 400):
        done = daemon.pmugate(f"stat --wait='{time}'", ["true"])
        assert done.returncode == 64 and "--wait" in done.stderr, time


def test_a_terminal_is_told_of_the_wait_and_ctrl_c_ends_it(make_daemon):
    daemon = make_daemon()
    holder = Running(daemon, ALL_FOUR).started()
    screen, terminal = pty.openpty()
    waiter = daemon.spawn(
        f"stat {ONE} --wait 1h -o report",
        ["echo", "ran"],
        stderr=terminal,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: "waiting" in states(daemon))
    shown = read_terminal(screen, until=f"pid {holder.process.pid}")
    assert "waiting up to 1h" in shown and f"pid {holder.process.pid}" in shown
    waiter.send_signal(signal.SIGINT)
    done = finish(waiter)
    os.close(screen)
    os.close(terminal)
    assert (done.returncode, done.stdout) == (-signal.SIGINT, "")
    assert not list(daemon.machine.directory.glob("*report*"))
    assert states(daemon) == ["counting"]
    holder.end()


def test_a_background_run_yields_and_says_so(make_daemon):
    daemon = make_daemon()
    background = Running(daemon, "-c 0 -g BRANCH --background").started()
    daemon.machine("tick --cpu 0 1000")
    holder = Running(daemon, ALL_FOUR).started()
    assert states(daemon) == ["yielded", "counting"]
    assert "yielded (background)" in daemon.pmugate("status").stdout
    holder.end()
    wait_until(lambda: states(daemon) == ["counting"])
    result = background.end()
    count = result.count(BRANCHES)
    assert count["status"] == "scaled" and 0 < count["coverage"] < 1
    assert "no free counter" in count["reason"]
    for row in select(result["metrics"] + result["totals"]["counts"], status="scaled"):
        assert row["reason"] == count["reason"]


def test_a_refusal_sent_just_before_closing_is_shown(make_daemon):
    daemon = make_daemon("skx", "[daemon]\nmax-connections = 1\n" + ALL_GRANTS)
    holder = Running(daemon, ONE).started()
    # Our request and the daemon's hang-up race, so try often enough to see both orders.
    for _ in range(20):
        done = daemon.pmugate(f"stat {ONE}", ["true"])
        assert done.returncode == 75 and "max-connections" in done.stderr
    holder.end()
