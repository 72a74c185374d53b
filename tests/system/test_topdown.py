"""pmugate topdown. The shares are worked out by hand from the simulator's `dram-bound` profile."""

import csv
import io
import re

import pytest
from harness import ALL_GRANTS
from harness.mounted import need_cpus, preload_env
from harness.result import Result, only, select

CORE_ONLY = "[everyone]\nallow = core\n"
# Of 4,000 slots, 120 stay empty and 300 retire; 20 more are issued, and recovery costs 20.
LEVEL_1 = {"Frontend_Bound": 3, "Bad_Speculation": 1, "Backend_Bound": 88.5, "Retiring": 7.5}
TO_DRAM = ["Backend_Bound", "Memory_Bound", "DRAM_Bound"]


def stalling(cpus="0", seconds=0.0):
    """With several passes, the work must last for some rounds of them."""
    return f"work --cpu {cpus} --over {seconds} dram-bound=1000000000"


def topdown(daemon, arguments, work, **options):
    done = daemon.pmugate(f"topdown {arguments} -o -", daemon.machine.command(work), **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def measure(daemon, arguments, work, **options):
    return Result(topdown(daemon, f"{arguments} --format json", work, **options))


def shares(rows):
    return {row["name"]: row["value"] for row in rows}


def path(rows):
    return [row["name"] for row in rows if row["bottleneck"]]


def totals(result):
    return result["totals"]["metrics"]


def import_metrics(daemon, text):
    folder = daemon.machine.directory / "pmugate"
    folder.mkdir(0o755)
    (folder / "hsx.metrics").write_text("PMUGATE_METRICS 1\n" + text)
    return {"env": {"XDG_DATA_HOME": str(folder.parent)}}


@pytest.fixture
def daemon(make_daemon):
    """Level 1 fits its eight counters, so values are exact."""
    return make_daemon("hsx threads=1")


@pytest.mark.parametrize("threads", [1, 2], ids=["smt-off", "smt-on"])
def test_haswell_that_stalls_on_dram(make_daemon, threads):
    daemon = make_daemon(f"hsx threads={threads} simulated-clock")
    result = measure(daemon, "--level 3 -c 0", stalling(seconds=1))
    assert path(totals(result)) == path(result["metrics"]) == TO_DRAM
    # 76 % of the cycles wait past L2, for 3 hits of L3 and 8 misses that weigh 7 each.
    assert result.metric("DRAM_Bound")["value"] == pytest.approx(76 * 56 / 59, rel=1e-4)
    assert result.metric("L1_Bound")["value"] == pytest.approx(0.5, rel=1e-4)
    node = result.metric("DRAM_Bound")
    assert (node["level"], node["parent"], node["unit"]) == (3, "Memory_Bound", "%")
    assert node["status"] == "scaled"


@pytest.mark.parametrize("model", ["hsx", "bdx", "skx", "clx"])
def test_level_1_is_the_default(make_daemon, model):
    rows = totals(measure(make_daemon(f"{model} threads=1"), "-c 0", stalling()))
    assert shares(rows) == pytest.approx(LEVEL_1)
    assert [(row["level"], row["parent"], row["status"]) for row in rows] == [(1, None, "ok")] * 4
    assert path(rows) == ["Backend_Bound"]


@pytest.mark.parametrize(
    "config, arguments, scope",
    [
        (ALL_GRANTS, "-c 0,1", "core"),
        (ALL_GRANTS, "-c 0", "cpu"),
        (ALL_GRANTS, "-c 0,1 --per-cpu", "cpu"),
        (CORE_ONLY, "-c 0,1", "cpu"),
    ],
    ids=["whole-core", "one-thread", "per-cpu", "no-grant"],
)
def test_a_thread_beside_a_halted_sibling_has_the_whole_core(make_daemon, config, arguments, scope):
    daemon = make_daemon("hsx sockets=1 cores=1 threads=2", config)
    result = measure(daemon, f"{arguments} --replay", stalling())
    for rows in totals(result), select(result["metrics"], scope=scope, id=0):
        assert shares(rows) == pytest.approx(LEVEL_1)
    events = {count["event"] for count in result["counts"]}
    assert ("CPU_CLK_UNHALTED.THREAD_ANY" in events) == (scope == "core")


def test_a_halted_sibling_does_not_skew_haswells_total(make_daemon):
    """It counts the core's executed uops a second time."""
    daemon = make_daemon("hsx sockets=1 cores=1 threads=2", CORE_ONLY)
    found = shares(totals(measure(daemon, "-l 3 -c 0,1 --replay", stalling())))
    # 790 cycles wait for memory, 20 more stall, and 130 execute one uop.
    assert found["Memory_Bound"] == pytest.approx(88.5 * 790 / 940)


@pytest.mark.parametrize("config", [ALL_GRANTS, CORE_ONLY], ids=["whole-core", "per-thread"])
def test_two_busy_threads_share_the_slots(make_daemon, config):
    daemon = make_daemon("hsx sockets=1 cores=1 threads=2", config)
    found = shares(totals(measure(daemon, "-c 0,1 --replay", stalling("0,1"))))
    assert list(found.values()) == pytest.approx([6, 2, 77, 15])


def test_text_is_a_tree_with_bars(daemon):
    text = topdown(daemon, "-l 3 -c 0 --replay", stalling())
    assert "Top-down to level 3 (simulated)" in text
    for row in (
        r"Backend_Bound +88\.5  #{18}\.{2}  <==",
        r"\| \|-L1_Bound +0\.5  \.{20}",
        r"\| \|-DRAM_Bound +72\.1  #{14}\.{6}  <==",
        r"`-Core_Bound +14\.1  #{3}\.{17}  \*",
        r"  `-Microcode_Sequencer +0\.4 ",
        r"Bottleneck +Backend_Bound > Memory_Bound > DRAM_Bound\n",
    ):
        assert re.search(r"\n  " + row, text), text


def test_estimates_are_explained_once(make_daemon):
    daemon = make_daemon("hsx threads=1 simulated-clock")
    text = topdown(daemon, "-l 2 -c 0", stalling(seconds=0.2))
    assert re.search(r"Memory_Bound +~", text) and text.count("scaled from") == 1


def test_256_cpus_are_summed_up_and_listed(make_daemon):
    daemon = make_daemon("skx sockets=4 cores=64 threads=1 simulated-clock")
    busy = "work --cpu 200-249 cycles=1000 uops-issued=3600 uops-retired=3600"
    text = topdown(daemon, "-c 0-255 --per-cpu", f"{stalling('0-199', 1)} + {busy}")
    assert "Backend_Bound on CPUs 0-199\n" in text and "Retiring on CPUs 200-249\n" in text
    assert "unknown on CPUs 250-255" in text
    assert re.search(r"\n +249 +0\.0 +0\.0 +10\.0 +90\.0 +Retiring +90\.0\n", text)
    assert max(map(len, text.splitlines())) <= 100 and len(text.splitlines()) < 300


def test_two_cpus_get_a_tree_each(daemon):
    text = topdown(daemon, "-c 0,1 --per-cpu", stalling("0,1"))
    assert re.findall(r"\n  (2 CPUs|CPU \d) +%", text) == ["2 CPUs", "CPU 0", "CPU 1"]
    assert len(re.findall(r"Backend_Bound +88\.5 +#{18}\.\. +<==", text)) == 3


def test_an_impossible_share_is_flagged_and_not_clipped(daemon):
    work = "work cycles=1000 uops-issued=6000 uops-retired=6000"
    rows = totals(measure(daemon, "-c 0", work))
    flagged = [row for row in rows if "far outside 0 to 100 %" in row.get("note", "")]
    assert shares(flagged) == pytest.approx({"Backend_Bound": -50, "Retiring": 150})
    text = topdown(daemon, "-c 0", work)
    assert re.search(r"Backend_Bound +-50\.0 +!! out of range", text)
    assert "the path may be wrong" in text


def test_no_bottleneck_is_made_up(daemon):
    balanced = "work cycles=1000 uops-issued=3000 uops-retired=2600 uops-undelivered=400"
    assert "none: no share is above its threshold" in topdown(daemon, "-c 0", balanced)
    assert re.search(r"Bottleneck +unknown", topdown(daemon, "-c 1", balanced))


def test_csv_has_the_tree_in_columns_of_its_own(daemon):
    rows = list(csv.DictReader(io.StringIO(topdown(daemon, "-c 0 --format csv", stalling()))))
    assert only(select(rows, kind="total", bottleneck="1", level="1", parent=""))["name"] == "Backend_Bound"
    assert {row["level"] for row in select(rows, kind="count")} == {""}


def test_each_region_has_its_own_tree(make_daemon):
    need_cpus(0, 1)
    daemon = make_daemon("skx threads=1 rdpmc=2")
    program = [daemon.machine.build.root / "tests/marked", "pin=0", "begin=a", "work=500", "end=a"]
    env = preload_env(daemon.machine)
    done = daemon.pmugate("topdown -m -c 0 --format json", program, env=env)
    result = Result(done.stderr)
    assert path(only(result["regions"])["metrics"]) == ["Backend_Bound"]
    assert path(only(result["region_totals"])["metrics"]) == ["Backend_Bound"]
    text = daemon.pmugate("topdown -m -c 0", program, env=env).stderr
    assert "Region a, top-down to level 1" in text
    refused = daemon.pmugate("topdown -m -l 3 -c 0", program, env=env)
    assert refused.returncode == 65 and "try a lower --level" in refused.stderr


def test_imported_metrics_continue_the_tree(daemon):
    done = daemon.pmugate("topdown --level 4", ["echo", "ran"])
    assert (done.returncode, done.stdout) == (65, "")
    assert "built in to level 3" in done.stderr and "pmugate events import" in done.stderr

    options = import_metrics(
        daemon,
        "METRIC tma_retiring\nGROUPS TopdownL1\nFORMULA 1\n"
        "METRIC tma_dram_bound\nPARENT tma_memory_bound\nFORMULA 1\n"
        "METRIC tma_far\nPARENT tma_dram_bound\nUNIT 100%\nFORMULA instructions / cycles\n"
        "METRIC tma_odd\nPARENT tma_dram_bound\nUNIT 100%\nFORMULA NO.SUCH_EVENT\n",
    )
    rows = totals(measure(daemon, "-l 4 -c 0 --replay", stalling(), **options))
    assert path(rows) == [*TO_DRAM, "tma_far"]
    far, odd = [row for row in rows if row["name"].startswith("tma_")]
    assert (far["parent"], far["value"]) == ("DRAM_Bound", pytest.approx(25))
    assert odd["value"] is None and "NO.SUCH_EVENT" in odd["reason"]
    assert "deepest is --level 4" in daemon.pmugate("topdown -l 5", ["true"], **options).stderr


@pytest.mark.parametrize("level", ["0", "9", "12", "two", "''"])
def test_a_bad_level_is_a_usage_error(daemon, level):
    done = daemon.pmugate(f"topdown --level {level}", ["echo", "ran"])
    assert (done.returncode, done.stdout) == (64, "") and "from 1 to 8" in done.stderr


def test_a_cpu_without_formulas_says_so(make_daemon):
    done = make_daemon("unknown").pmugate("topdown", ["true"])
    assert done.returncode == 65 and "no top-down metrics" in done.stderr


def test_keep_going_runs_the_command_without_a_daemon(make_daemon):
    daemon = make_daemon(start=False)
    done = daemon.pmugate("topdown --keep-going --format json", ["sh", "-c", "exit 3"])
    assert done.returncode == 3
    assert only(Result(done.stderr)["counts"])["status"] == "unavailable"
