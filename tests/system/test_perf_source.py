"""The perf source: software events on the real kernel, hardware events through a stand-in."""

from __future__ import annotations

import errno
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import USER
from harness.build import IS_ROOT, finish, spawn
from harness.compilers import SANITIZE, SOURCE, run
from harness.marked import Regions
from harness.result import Result, select

PROGRAMS = Path(__file__).parent / "programs/perf"
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
ALL_FAULTS = 6000
# Twelve codes that have no constraint, more than any CPU has counters for.
CODES = [f"r{umask:02x}c4" for umask in range(1, 13)]


class Host:
    def __init__(self, build):
        self.build = build
        self.program = build.root / "tests/faults"
        self.stand_in = build.root / "tests/perf-stand-in.so"
        lib = build.root / "lib"
        flags = [f"-fsanitize={SANITIZE}"] if SANITIZE else []
        flags += [f"-I{SOURCE}/client", f"-L{lib}", f"-Wl,-rpath,{lib}", "-pthread"]
        run("cc", PROGRAMS / "faults.c", "-o", self.program, *flags, "-lpmugate", "-lpmugate-marker")
        run("cc", "-shared", "-fPIC", PROGRAMS / "stand_in.c", "-o", self.stand_in, "-ldl")
        for path in self.program, self.stand_in:
            path.chmod(0o755)

    def run(self, arguments, command=None, uid=USER, **stand_in):
        """Any keyword brings in the stand-in, and is one of its settings."""
        env = {"PMUGATE_SOCKET": str(self.build.root / "none")}
        if stand_in:
            env.update({f"STAND_IN_{key.upper()}": str(value) for key, value in stand_in.items()})
            env.update(LD_PRELOAD=str(self.stand_in), ASAN_OPTIONS="verify_asan_link_order=0")
        words = [self.build.pmugate, *shlex.split(arguments), "--", *(command or [self.program])]
        return finish(spawn(words, env, uid, cwd=self.build.root))

    def stat(self, arguments, command=None, verb="stat", **options):
        done = self.run(f"{verb} --source perf --format json -o - {arguments}", command, **options)
        assert done.returncode == 0, done.stderr
        printed, brace, report = done.stdout.partition("{")
        return Regions(brace + report, printed.split() + done.stderr.splitlines())

    def need_model(self):
        arch = self.stat("", ["true"])["machine"]["arch"]
        if arch in ("", "intel"):
            pytest.skip("pmugate has no event tables for this host's CPU")
        return arch


@pytest.fixture(scope="module")
def host(build):
    made = Host(build)
    done = made.run("stat --source perf -e task-clock", ["true"])
    if done.returncode == 77 or "not implemented" in done.stderr:
        pytest.skip(f"this host refuses perf_event_open: {done.stderr}")
    return made


def test_the_default_works_on_any_host(host):
    result = host.stat("")
    assert result["source"] == "perf"
    assert {row["scope"] for row in result["counts"] + result["metrics"]} == {"command"}
    assert result.total("page-faults") >= ALL_FAULTS
    nanoseconds = result.total("task-clock", unit="ns")
    assert result.metric("CPUs used")["value"] == pytest.approx(nanoseconds / 1e9 / result["seconds"])


def test_scheduler_events_are_counted_with_the_kernel(host):
    if PARANOID > 1 and not IS_ROOT:
        pytest.skip("counting in kernel mode needs root or kernel.perf_event_paranoid=1")
    result = host.stat("-m -e context-switches,cpu-migrations", uid=os.geteuid())
    assert result.total("context-switches") >= result.sum("sleep", "context-switches") >= 10
    if len(os.sched_getaffinity(0)) > 1:
        assert result.total("cpu-migrations") >= result.sum("hop", "cpu-migrations") >= 5
        assert (result.row("hop")["calls"], result.row("hop")["migrated"]) == (1, 0)


def test_scheduler_events_are_never_a_silent_zero(host):
    if PARANOID < 2:
        pytest.skip("this host lets everyone count in kernel mode")
    result = host.stat("-m -e cs,page-faults")
    for count in result.count("cs"), *result.counts_in("sleep", "cs"):
        assert count["value"] is None and "perf_event_paranoid is 2" in count["reason"]
    assert result.printed == ["nan"]
    assert host.run("stat --source perf -e cs").returncode == 77
    assert host.run("stat --source perf -e cs:u,page-faults").returncode == 65


def test_a_group_has_its_metrics_and_points_to_the_daemon_for_the_rest(host):
    host.need_model()
    result = host.stat("-e page-faults -g CLOCK -e power/energy-pkg/", percent=100)
    faults = result.total("page-faults")
    assert result["counts"][1]["value"] == 1000 * faults
    assert result.metric("CPI")["value"] == 2
    energy = result.count("power/energy-pkg/")
    assert energy["status"] == "unavailable" and "pmugate-accessd" in energy["reason"]


def test_multiplexing_is_scaled(host):
    result = host.stat("-e page-faults,instructions,LLC-loads", percent=25)
    for event, weight in ("instructions", 1000), ("LLC-loads", 10):
        count = result.count(event)
        assert count["status"] == "scaled" and count["coverage"] == pytest.approx(0.25, rel=1e-3)
        assert count["value"] == pytest.approx(weight * result.total("page-faults"), rel=1e-3)


@pytest.mark.parametrize(
    "stand_in, words",
    [
        ({"percent": 0}, "never gave it a counter"),
        ({"errno": errno.ENOENT}, "no hardware counters"),
        ({"errno": errno.EPERM}, "denied"),
        ({"errno": errno.EMFILE}, "ulimit -n"),
    ],
)
def test_what_was_not_counted_says_why(host, stand_in, words):
    count = host.stat("-e task-clock,cycles", ["true"], **stand_in).count("cycles")
    assert count["status"] == "unavailable" and count["value"] is None and words in count["reason"]


def test_with_nothing_to_count_the_command_does_not_start(host):
    done = host.run("stat --source perf -e cycles", ["echo", "ran"], errno=errno.ENOENT)
    assert (done.returncode, done.stdout) == (69, "")
    result = host.stat("-e cycles --keep-going", ["echo", "ran"], errno=errno.ENOENT)
    assert result.printed[0] == "ran" and result.count("cycles")["status"] == "unavailable"


def test_the_events_of_a_metric_share_a_perf_group(host):
    host.need_model()
    group = host.build.root / "MANY.txt"
    metrics = f"Ratio {CODES[0]}/{CODES[-1]}\nOther {CODES[0]}/{CODES[5]}"
    group.write_text("\n".join(["EVENTSET", "instructions", *CODES, "METRICS", metrics, ""]))
    group.chmod(0o644)
    result = host.stat(f"-g {group} -e page-faults", log=1)
    opened = [line.split() for line in result.printed if line.startswith("open")]
    first, last = ({row[3] for row in opened if row[2] == code} for code in ("1c4", "cc4"))
    assert first & last and len({row[3] for row in opened}) == result["passes"] > 1
    # The stand-in runs all groups at once, so copies that were added up would show.
    assert result.total("instructions") == 1000 * result.total("page-faults")

    replayed = host.stat(f"-g {group} --replay", percent=100)
    assert replayed["runs"] == len(replayed.printed) > 1
    assert all(replayed.total(code) >= 10 * ALL_FAULTS for code in CODES)


def test_topdown(host):
    if host.need_model() in ("zen1", "zen2", "zen3"):
        pytest.skip("this host's CPU has no top-down events")
    done = host.run("topdown --source perf", percent=100)
    assert done.returncode == 0 and "the command's own threads" in done.stderr
    assert "Retiring" in done.stderr or "retiring" in done.stderr


@pytest.mark.parametrize("rdpmc", [0, 1])
def test_markers_count_each_thread(host, rdpmc):
    result = host.stat("-m -e instructions,page-faults", rdpmc=rdpmc)
    assert result["markers"]["path"] == "thread"
    for thread, faults in enumerate([1000, 2000, 3000]):
        assert result.row("touch", thread=thread)["cpu"] is None
        for event, weight in ("page-faults", 1), ("instructions", 1000):
            (count,) = result.counts_in("touch", event, thread=thread)
            assert (count["scope"], count["id"]) == ("thread", thread)
            assert faults <= count["value"] / weight <= faults + 30
    assert int(result.printed[0]) == result.sum("touch", "instructions", thread=0)
    assert "without -m" in result.count("instructions")["reason"]
    # The stand-in's instructions are page faults too, and a warm pair has none.
    empty = result["markers"]["empty_pair"]
    assert empty["seconds"] > 0 and [count["value"] for count in empty["counts"]] == [0, 0]


def test_a_replay_gives_each_thread_all_events(host):
    host.need_model()
    events = ",".join(f"r{umask:02x}c4" for umask in range(1, 13))
    result = host.stat(f"-m --replay -e {events},page-faults", rdpmc=0)
    assert result["runs"] > 1
    assert {count.get("reason") for count in result["region_totals"][0]["counts"]} == {None}
    assert 1000 <= result.sum("touch", "page-faults", thread=0) <= 1030


def test_merged_regions_keep_the_rates_of_their_threads(host, tmp_path):
    ranks = [host.stat("-m") for _ in range(2)]
    paths = [tmp_path / f"{i}.json" for i in range(2)]
    for path, rank in zip(paths, ranks):
        path.write_text(json.dumps(rank.json))
    words = [host.build.pmugate, "report", "--any-job", "--format", "json", *paths]
    done = finish(spawn(words, {"PMUGATE_SOCKET": str(tmp_path / "none")}, os.geteuid()))
    assert done.returncode == 0, done.stderr
    (region,) = select(Result(done.stdout)["region_totals"], name="touch")
    times = [row["seconds"] for rank in ranks for row in rank.rows("touch")]
    # The runs came one after the other, and the threads of each may have.
    seconds = region["seconds"]
    assert 2 * min(times) <= seconds <= sum(times) * 1.001
    busy = sum(rank.sum("touch", "task-clock") for rank in ranks) / 1e9
    metrics = {row["name"]: row["value"] for row in region["metrics"]}
    assert len(times) == 6 and metrics["Runtime"] == pytest.approx(seconds, rel=1e-3)
    assert metrics["CPUs used"] == pytest.approx(busy / seconds, rel=1e-3)


def test_a_hybrid_cpu_sums_generic_events_over_its_kinds_of_core(host):
    if host.stat("", ["true"])["machine"]["arch"].startswith("zen"):
        pytest.skip("only Intel's CPUs have a PMU for each kind of core")
    result = host.stat("-e page-faults,instructions,r01c4", hybrid=1, percent=50, log=1)
    assert {"400000001", "a00000001"} <= set(" ".join(result.printed).split())
    expected = 1000 * result.total("page-faults")
    assert result.count("instructions")["value"] == pytest.approx(expected, rel=1e-3)
    assert "generic names" in result.count("r01c4")["reason"]


def test_a_region_is_never_scaled(host):
    result = host.stat("-m -e instructions,page-faults", percent=50)
    assert result.printed == ["nan"] and result.sum("touch", "page-faults") >= ALL_FAULTS
    for count in result.counts_in("touch", "instructions"):
        assert count["value"] is None and "no counter for part" in count["reason"]


def test_groups_take_turns_in_regions(host):
    host.need_model()
    result = host.stat("-m " + " ".join(f"-e {code}" for code in CODES), percent=100)
    assert result.sum("touch", CODES[0]) >= 10 * ALL_FAULTS
    assert [count["event"] for count in result.row("sleep")["counts"]] == [CODES[1]]
    assert result.sum("sleep", CODES[1]) < 1000


def test_the_library_measures_its_caller(host):
    source, scope, faults = finish(spawn([host.program, "page-faults"], {})).stdout.split()
    assert (source, scope) == ("perf", "command") and 1000 <= int(faults) < 1400


@pytest.mark.parametrize("markers", ["", "-m"])
def test_software_events_beside_the_daemons(host, make_daemon, markers):
    daemon = make_daemon("skx")
    result = daemon.stat(f"-c 0 {markers} -e page-faults,instructions", "work --cpu 0 instructions=7")
    assert result["source"] == "simulator" and result.total("instructions", scope="cpu") == 7
    assert result.total("page-faults", scope="command") > 0
    assert "--source perf" in daemon.pmugate("stat -e stalled-cycles-backend", ["true"]).stderr


def test_a_named_socket_has_no_fallback(host):
    done = host.run("stat -e task-clock", ["true"])
    assert done.returncode == 69 and "no daemon" in done.stderr


@pytest.mark.parametrize("arguments, status", [("", 0), ("--source accessd", 69)])
def test_fallback_where_no_daemon_runs(host, arguments, status):
    private = ["unshare", "--mount" if IS_ROOT else "-rm", "sh", "-c"]
    empty_run = "mount -t tmpfs none /run"
    if finish(spawn([*private, empty_run], {}, os.geteuid())).returncode:
        pytest.skip("this host gives no private mount namespace")
    script = f"{empty_run} && exec {host.build.pmugate} stat --format json {arguments} -- true"
    done = finish(spawn([*private, script], {}, os.geteuid()))
    assert done.returncode == status, done.stderr
    assert status or Result(done.stderr)["source"] == "perf"


@pytest.mark.parametrize("event", ["page-faults:u", "instructions:u"])
def test_it_agrees_with_perf_stat(host, event):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    words = ["perf", "stat", "-x,", "-e", event, str(host.program)]
    theirs = subprocess.run(words, capture_output=True, text=True).stderr.split(",")[0]
    if not theirs.isdigit():
        pytest.skip(f"`perf stat -e {event}` gives {theirs} on this host")
    (ours,) = select(host.stat(f"-e {event}", uid=os.geteuid())["counts"], event=event)
    assert ours["value"] == pytest.approx(int(theirs), rel=0.05)


def test_plan_and_check_take_software_events(host):
    group = host.build.root / "FAULTS.txt"
    group.write_text("SHORT F\nEVENTSET\ncycles\npage-faults\nMETRICS\nRate page_faults/cycles\n")
    group.chmod(0o644)
    for words in ["plan", "--arch", "skx", "-g"], ["groups", "check", "--arch", "skx"]:
        done = finish(spawn([host.build.pmugate, *words, group], {"PMUGATE_SOCKET": "none"}))
        assert done.returncode == 0, done.stderr
    assert host.stat(f"-g {group}", percent=100).metric("Rate")["value"] == 1 / 2000
