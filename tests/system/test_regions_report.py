"""What `pmugate stat -m` says of regions, in each format."""

import csv
import io
import json
import os
import re
import resource
import shlex

import pytest
from harness.marked import INSTRUCTIONS_EVENT, READS_EVENT, TWO_SOCKETS, Marked
from harness.mounted import need_cpus, preload_env
from harness.result import only, select

ONE = f"-c 0,1 -e {INSTRUCTIONS_EVENT}"
TWO_THREADS = "threads=2 [ pin begin=a work=600 end=a ]"
ODD_NAME = '=a,"b"\n\x1b[2J%s' + os.fsdecode(b"\xff")


@pytest.fixture
def daemon(make_daemon):
    return make_daemon(f"{TWO_SOCKETS} rdpmc=2")


def report(daemon, arguments, steps, **env):
    need_cpus(0, 1)
    command = [daemon.machine.build.root / "tests/marked", *shlex.split(steps)]
    env = {**preload_env(daemon.machine), **env}
    done = daemon.pmugate(f"stat -m -o - {arguments}", command, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout


def warnings(result):
    return {warning["kind"]: warning for warning in result["markers"]["warnings"]}


def test_threads_are_numbered_by_the_list_and_summed(daemon):
    result = Marked(daemon, "-c 1,0 -g MEM", TWO_THREADS).finish()
    assert [(row["thread"], row["cpu"]) for row in result["regions"]] == [(0, 1), (1, 0)]
    total = only(result["region_totals"])
    assert (total["name"], total["threads"], total["calls"]) == ("a", 2, 2)
    for event in INSTRUCTIONS_EVENT, READS_EVENT:
        assert only(select(total["counts"], event=event))["value"] == 1200


def test_time_is_the_regions_own(make_daemon):
    daemon = make_daemon(f"{TWO_SOCKETS} rdpmc=2 simulated-clock")
    steps = "pin=0 advance=10 begin=a advance=20 end=a advance=40"
    result = Marked(daemon, "-c 0 -g MEM", steps).finish()
    row = result.row("a")
    runtime = only(select(row["metrics"], name="Runtime"))["value"]
    assert [row["seconds"], runtime, result["seconds"]] == pytest.approx([0.02, 0.02, 0.07])


def test_text_sums_threads_unless_asked(daemon):
    text = report(daemon, ONE, TWO_THREADS)
    region = text[text.index("Region a, group Custom (simulated)") :]
    assert re.search(r"2 threads +Min +Max\n +INST_RETIRED.ANY +1,200 +600 +600\n", region)
    assert re.search(r"\n  a +2 +2 .*%\n", text) and "Markers  rdpmc" in region
    assert "CPU  Thread" not in text
    text = report(daemon, f"{ONE} --per-cpu", TWO_THREADS)
    assert re.search(r"CPU  Thread  INST_RETIRED.ANY\n +0 +0 +600\n +1 +1 +600\n", text)


def test_csv_has_each_thread_and_the_sum(daemon):
    rows = list(csv.DictReader(io.StringIO(report(daemon, f"{ONE} --format csv", TWO_THREADS))))
    assert all(None not in row and None not in row.values() for row in rows)
    found = [(row["thread"], row["calls"], row["value"]) for row in select(rows, region="a")]
    assert found == [("0", "1", "600"), ("1", "1", "600"), ("", "2", "1200")]
    assert only(select(rows, kind="markers"))["name"] == "allowed"


def test_a_name_stays_text(daemon):
    steps = shlex.join(["pin=0", f"begin={ODD_NAME}", f"end={ODD_NAME}", f"begin={ODD_NAME}"])
    repaired = ODD_NAME[:-1] + "\ufffd"
    result = json.loads(report(daemon, f"{ONE} --format json", steps))
    assert result["regions"][0]["name"] == repaired
    assert repaired in warnings(result)["open"]["text"]
    rows = list(csv.DictReader(io.StringIO(report(daemon, f"{ONE} --format csv", steps))))
    assert only(select(rows, kind="region_count"))["region"] == "'" + repaired.replace("\x1b", r"\x1b")
    text = report(daemon, ONE, steps)
    assert "\x1b" not in text and r'Region =a,"b"\x0a\x1b[2j%s\xff'.lower() in text.lower()


@pytest.mark.parametrize(
    "kind, count, steps",
    [
        ("migrated", 1, "pin=0 begin=a pin=1 end=a"),
        ("restarted", 2, "pin=0 begin=a begin=a begin=a end=a"),
        ("unmatched", 1, "pin=0 end=a"),
        ("open", 1, "pin=0 begin=a"),
        ("unmeasured", 1, "pin=1 begin=a end=a"),
        ("shared-cpu", 1, "threads=2 [ pin=0 begin=a end=a ]"),
        ("limit", 1, f"pin=0 begin={'x' * 5000}"),
        ("no-regions", 0, "pin=0"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_warnings(daemon, kind, count, steps):
    found = warnings(Marked(daemon, f"-c 0 -e {INSTRUCTIONS_EVENT}", steps).finish())
    assert found[kind]["count"] == count
    assert set(found) - {"preempted", "unwatched", "short"} == {kind}


def test_the_socket_path_says_what_would_give_rdpmc(make_daemon):
    result = Marked(make_daemon(f"{TWO_SOCKETS} rdpmc=1"), ONE, "pin=0 begin=a end=a").finish()
    assert "rdpmc = on-demand" in result["markers"]["text"]


def test_many_regions_make_one_warning(daemon):
    steps = "pin=0 " + " ".join(f"begin=r{i}" for i in range(1000))
    result = Marked(daemon, ONE, steps).finish()
    assert "in 'r0', 'r1', 'r2' and 997 more" in warnings(result)["open"]["text"]
    assert [row["name"] for row in result["region_totals"]] == [f"r{i}" for i in range(1000)]


def test_a_program_without_markers_is_told_why(daemon):
    result = daemon.stat(f"-m {ONE}", "tick --cpu 0 5")
    assert "-DLIKWID_PERFMON" in warnings(result)["no-regions"]["text"]
    assert result["regions"] == [] and result.total(INSTRUCTIONS_EVENT) > 0
    assert result["markers"]["path"] == "socket"


def test_groups_that_do_not_fit_take_turns(make_daemon):
    daemon = make_daemon("skx cores=2 threads=2 rdpmc=2")
    groups = [f"-e r{i}1c4,r{i}2c4,r{i}4c4,r{i}8c4" for i in range(3)]
    steps = "pin=0 begin=a end=a next begin=a end=a begin=a end=a"
    result = Marked(daemon, f"-c 0 {' '.join(groups)}", steps).finish()
    rows = [(row["pass"], row["calls"], row["counts"][0]["event"]) for row in result["regions"]]
    assert rows == [(0, 1, "r01c4"), (1, 2, "r11c4")]
    assert {count["status"] for row in result["regions"] for count in row["counts"]} == {"ok"}
    assert [result.count(f"r{i}1c4")["status"] for i in range(2)] == ["scaled"] * 2
    assert "never became current" in result.count("r21c4")["reason"]


def test_keep_going_leaves_the_markers_inactive(make_daemon):
    daemon = make_daemon(f"{TWO_SOCKETS} rdpmc=2", config="")
    result = Marked(daemon, f"{ONE} --keep-going", "pin=0 begin=a").finish()
    assert result["regions"] == [] and result.printed == ["begin: 19"]


def test_a_limit_on_file_size_is_named(daemon):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    done = daemon.pmugate(f"stat -m {ONE}", ["true"], preexec_fn=limit)
    assert done.returncode == 69 and "ulimit -f" in done.stderr


def test_a_region_has_its_events_only_with_verbose(daemon):
    steps = "pin=0 begin=a work=600 end=a"
    assert "Region a, events of CLOCK" not in report(daemon, "-c 0 -g CLOCK", steps)
    assert "Region a, events of CLOCK" in report(daemon, "-c 0 -g CLOCK -v", steps)
