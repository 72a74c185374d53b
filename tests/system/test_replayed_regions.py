"""-m with --replay: a run for each pass, and regions joined by name."""

import json

import pytest
from harness.marked import TWO_SOCKETS, Marked
from harness.mounted import need_cpus, preload_env
from harness.result import only, select

GROUPS = "BRANCH", "L2", "FLOPS_DP", "MEM", "CYCLE_STALLS"
ALL_GROUPS = " ".join(f"-g {group}" for group in GROUPS)
STEPS = "tick=7 begin=a tick=100 advance=10 end=a begin=b tick=3 advance=20 end=b"


def values(result, name, group):
    region = only(select(result["region_totals"], name=name))
    rows = select(region["counts"] + region["metrics"], group=group)
    return [(row["status"], row["value"]) for row in rows]


@pytest.mark.parametrize("rdpmc", [0, 2])
def test_a_region_gets_every_group_as_if_it_were_alone(make_daemon, rdpmc):
    daemon = make_daemon(f"{TWO_SOCKETS} rdpmc={rdpmc} simulated-clock")
    replayed = Marked(daemon, f"-C 0 --replay {ALL_GROUPS}", STEPS)
    result = replayed.finish()
    assert result["runs"] == result["passes"] > 2
    assert [region["calls"] for region in result["region_totals"]] == [1, 1]
    for group in GROUPS:
        alone = Marked(daemon, f"-C 0 -g {group}", STEPS).finish()
        for name in "ab":
            expected = [(ok, pytest.approx(v, rel=0.02)) for ok, v in values(alone, name, group)]
            assert values(result, name, group) == expected

    again = daemon.pmugate(f"report --format json {replayed.output}")
    assert json.loads(again.stdout)["region_totals"] == result["region_totals"]


def run_script(daemon, arguments, script):
    need_cpus(0, 1)
    script = f"echo >>runs; n=$(wc -l <runs); marked=$0; {script}"
    command = ["sh", "-c", script, daemon.machine.build.root / "tests/marked"]
    arguments += " -m --replay -C 0 --format json -o -"
    done = daemon.pmugate(arguments, command, env=preload_env(daemon.machine))
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def reasons(result):
    return {count.get("reason", "") for count in result["region_totals"][0]["counts"]}


def test_a_run_that_fails_keeps_those_before_it(make_daemon):
    script = "[ $n != 2 ] && $marked begin=a tick=5 end=a"
    status, result = run_script(make_daemon(TWO_SOCKETS), f"stat {ALL_GROUPS}", script)
    assert (status, result["exit_status"], result["runs"]) == (1, 1, 1)
    assert reasons(result) == {"", "the replay stopped before the run that counts it was complete"}


def test_a_region_that_some_runs_lack_has_no_counts_from_them(make_daemon):
    script = "$marked begin=r$n tick=5 end=r$n"
    _, result = run_script(make_daemon(TWO_SOCKETS), f"stat {ALL_GROUPS}", script)
    assert reasons(result) == {"", "the run that counts it did not enter this region"}
    assert "'r2'" in select(result["markers"]["warnings"], kind="late-regions")[0]["text"]


@pytest.mark.parametrize("model", ["skx", "spr", "zen4"])
def test_a_region_gets_the_deepest_top_down_level(make_daemon, model):
    daemon = make_daemon(f"{model} cores=2 threads=2")
    level = 2 if model == "zen4" else 3
    _, result = run_script(daemon, f"topdown -l {level}", "$marked begin=a tick=500 end=a")
    region = only(result["region_totals"])
    assert {count["status"] for count in region["counts"]} == {"ok"}
    assert select(region["metrics"], level=level, status="ok")


def test_replays_can_be_repeated_and_merged(make_daemon):
    daemon = make_daemon(TWO_SOCKETS)
    script = "$marked begin=a tick=5 end=a"
    _, once = run_script(daemon, f"stat {ALL_GROUPS}", script)
    _, twice = run_script(daemon, f"stat -r 2 {ALL_GROUPS}", script)
    (daemon.machine.directory / "once.json").write_text(json.dumps(once))
    table = json.loads(daemon.pmugate("report --diff once.json once.json --format json").stdout)
    as_job = [row["a"]["value"] for row in select(table["diff"], region="a") if "event" in row]
    counts = [count["value"] for count in only(once["region_totals"])["counts"]]
    assert [count["value"] for count in only(twice["region_totals"])["counts"]] == counts == as_job


def test_threads_that_overlap_in_a_later_run_disturb_the_counts_of_that_run(make_daemon):
    pair = "begin=a tick=5 advance=10 end=a"
    in_turns, at_once = f"fork [ {pair} ] fork [ {pair} ]", f"begin=a fork [ {pair} ] end=a"
    script = f"if [ $n = 2 ]; then $marked {at_once}; else $marked {in_turns}; fi"
    daemon = make_daemon(f"{TWO_SOCKETS} rdpmc=2 simulated-clock")
    _, result = run_script(daemon, "stat -g BRANCH -g FLOPS_DP", script)
    counts = only(result["region_totals"])["counts"]
    own = [select(counts, group=group)[-1]["status"] for group in ("BRANCH", "FLOPS_DP")]
    assert result["runs"] == 2 and sorted(own) == ["disturbed", "ok"]
