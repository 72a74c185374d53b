"""Several runs: `stat -r`, and `report` of repeats, with --diff and with --table."""

import csv
import io
import json
import pty
import random
import shlex
import signal
import subprocess

import pytest
from harness.build import finish
from harness.marked import TWO_SOCKETS, Marked
from harness.page import launched, stored
from harness.result import only, select

RETIRED = "INST_RETIRED.ANY"
ONE_EVENT = f"-c 0 -e {RETIRED}"


@pytest.fixture
def daemon(make_daemon):
    return make_daemon("skx cores=2 threads=1 simulated-clock")


@pytest.fixture
def report(build, tmp_path):
    def run(*words, status=0):
        """Each result among the words becomes a file."""
        arguments = []
        for i, word in enumerate(words):
            if isinstance(word, dict):
                (tmp_path / f"{i}.json").write_text(json.dumps(word))
            arguments.append(f"{i}.json" if isinstance(word, dict) else word)
        command = [build.root / "bin/pmugate", "report", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def script(daemon, first=""):
    """Run number n lasts n seconds, and retires 100 n instructions in 1,200 cycles."""
    work = shlex.join(map(str, daemon.machine.command("work --cpu 0 --over")))
    count = "echo >>runs; n=$(wc -l <runs)"
    return ["sh", "-c", f"{count}; {first}\n{work} $n instructions=${{n}}00 cycles=1200"]


def repeat(daemon, arguments, first="", status=0):
    done = daemon.pmugate(f"stat {arguments} --format json -o -", script(daemon, first))
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def one_run(daemon, cpus="0", seconds=1, events=f"-e {RETIRED}"):
    work = f"work --cpu 0 --over {seconds} instructions={seconds * 100}"
    return daemon.stat(f"-c {cpus} {events}", work).json


def retired(totals):
    return only(select(totals["counts"], event=RETIRED))


def test_each_total_is_the_mean_of_the_runs(daemon, report):
    result = repeat(daemon, "-r 3 -c 0 -g CLOCK")
    total = retired(result["totals"])
    assert total["value"] == retired(result)["value"] == 200
    assert total["repeats"] == {"n": 3, "stddev": 100, "min": 100, "max": 300}
    assert result["seconds"] == pytest.approx(2, abs=0.01)
    # The mean of 12, 6 and 4, and not the ratio of the mean counts.
    assert only(select(result["totals"]["metrics"], name="CPI"))["value"] == pytest.approx(22 / 3)

    assert json.loads(report(result, "--format", "json")) == result
    assert "Over 3 runs" in report(result) and "±50.0%" in report(result)
    rows = list(csv.DictReader(io.StringIO(report(result, "--format", "csv"))))
    assert float(only(select(rows, kind="repeats_stddev", name=RETIRED))["value"]) == 100


def test_stored_repeats_are_evaluated_from_their_readings(daemon, report):
    result = repeat(daemon, f"-r 2 {ONE_EVENT}")
    reading = result["repeated_runs"][1]["counts"][0]["readings"][0]
    reading.update(raw=500, to=reading["from"] + 500)
    assert retired(json.loads(report(result, "--format", "json"))["totals"])["value"] == 300

    del reading["raw"]
    reading.update(disturbed=True, reason="somebody wrote to it")
    total = retired(json.loads(report(result, "--format", "json"))["totals"])
    assert (total["value"], total["status"]) == (None, "disturbed")

    for damage in [], [7], [{}]:
        assert "damaged" in report({**result, "repeated_runs": damage}, status=65)


def test_a_run_that_fails_keeps_those_before_it(daemon, report):
    result = repeat(daemon, f"-r 5 {ONE_EVENT}", "[ $n != 3 ] || exit 9", status=9)
    assert retired(result["totals"])["value"] == 150
    assert (result["repeats"]["n"], result["exit_status"]) == (2, 9)
    assert "run 3 of 5 failed" in report(result)
    assert (daemon.machine.directory / "runs").read_text() == "\n" * 3


@pytest.mark.parametrize("answer, status", [("", 128 + signal.SIGINT), ("trap 'exit 0' INT;", 0)])
def test_an_interrupt_keeps_the_runs_before_it(daemon, answer, status):
    first = f"if [ $n = 3 ]; then {answer} echo waiting >&2; read line; fi"
    controller, terminal = pty.openpty()
    with open(controller), open(terminal) as stdin:
        arguments = f"stat -r 5 {ONE_EVENT} --format json -o -"
        process = daemon.spawn(arguments, script(daemon, first), stdin=stdin)
        assert process.stderr.readline() == "waiting\n"
        process.send_signal(signal.SIGINT)
        done = finish(process)
    result = json.loads(done.stdout)
    assert (done.returncode, retired(result["totals"])["value"]) == (status, 150)
    assert "run 3 of 5 was interrupted" in only(result["warnings"])["text"]


def test_each_run_reads_the_same_input(daemon):
    process = daemon.spawn(f"stat -r 3 {ONE_EVENT}", ["cat"], stdin=subprocess.PIPE)
    assert process.communicate("line\n")[0] == "line\n" * 3


@pytest.mark.parametrize("bad", ["0", "-1", "2x", "''", "1001", "2 -t 1s", "2 --duration 1s"])
def test_a_bad_count_is_refused_before_anything_runs(daemon, bad):
    done = daemon.pmugate(f"stat -r {bad}", ["echo", "ran"])
    assert (done.returncode, done.stdout) == (64, "")


def test_the_first_rank_tells_at_once_that_repeats_cannot_be_merged(daemon):
    for rank, size, is_told in (0, 2, True), (1, 2, False), (0, 1, False):
        done = daemon.pmugate("stat -c 0 -r 2", ["true"], env=launched(rank, size))
        assert done.stderr.startswith("pmugate: the ranks' results of -r cannot") == is_told


def test_regions_have_means_too(make_daemon, report):
    steps = "begin=a tick=10 end=a"
    daemon = make_daemon(f"{TWO_SOCKETS} rdpmc=2")
    once = Marked(daemon, f"-C 0 -e {RETIRED}", steps).finish()
    thrice = Marked(daemon, f"-r 3 -C 0 -e {RETIRED}", steps).finish()
    total = retired(only(thrice["region_totals"]))
    assert (total["value"], total["repeats"]["n"]) == (once.sum("a"), 3)
    assert "Time of 'a'" in report(thrice.json)


def test_files_without_a_rank_are_repeats(daemon, report):
    runs = [one_run(daemon, seconds=seconds) for seconds in (1, 3, 8)]
    runs[2]["exit_status"] = 1
    mean = json.loads(report(*runs, "--format", "json"))
    assert retired(mean["totals"])["value"] == 200
    warning = only(select(mean["warnings"], kind="left-out-run"))
    assert "leaves out 1 run that failed" in warning["text"]
    more = json.loads(report(mean, one_run(daemon, seconds=5), "--format", "json"))
    assert retired(more["totals"])["repeats"] == {"n": 3, "stddev": 200, "min": 100, "max": 500}

    assert "given before" in report(runs[0], runs[0], status=65)
    assert "another number of CPUs" in report(runs[0], one_run(daemon, "0-1"), status=65)
    assert "other events" in report(runs[0], one_run(daemon, events="-g CLOCK"), status=65)
    assert "mean of repeats" in report("--any-job", mean, runs[0], status=65)


def with_times(run, times):
    runs = [{**run, "seconds": seconds} for seconds in times]
    return {"format": 1, "exit_status": 0, "repeats": {}, "repeated_runs": runs}


def time_row(report, a, b):
    return json.loads(report("--diff", a, b, "--format", "json"))["diff"][0]


def test_the_chance_is_that_of_students_t(daemon, report):
    """With 8 degrees of freedom, the tables give 5% for t = 2.306, and 1% for 3.355."""
    run, times = one_run(daemon), [8, 9, 10, 11, 12]  # the difference has a standard error of 1
    for t, chance in (2.306, 0.05), (3.355, 0.01):
        sides = with_times(run, times), with_times(run, [time + t for time in times])
        row = time_row(report, *sides)
        assert row["p"] == pytest.approx(chance, rel=0.002)
        assert row["significant"] == (chance == 0.01)
    assert "more time than A, which is beyond the noise" in report("--diff", *sides)
    assert "significant" not in time_row(report, run, sides[1])


def test_a_change_is_told_from_noise(daemon, report):
    run, noise = one_run(daemon), random.Random(1)

    def changes(shift):
        def side(mean):
            return with_times(run, [noise.gauss(mean, 1) for _ in range(5)])

        return sum(time_row(report, side(50), side(50 + shift))["significant"] for _ in range(200))

    false, found = changes(0), changes(3)
    print(f"of 200 pairs: {false} false changes, {found} true ones found")
    assert false <= 10 and found >= 180


def test_a_table_has_the_speedup_over_the_fewest_cpus(daemon, report):
    runs = [one_run(daemon, *run) for run in [("0-3", 2), ("0", 6), ("0-1", 3), ("0-3", 1)]]
    runs[3]["exit_status"] = 139
    rows = json.loads(report("--table", *runs, "--format", "json"))["runs"]
    assert [row["cpus"] for row in rows] == [1, 2, 4, 4]
    assert [row["speedup"] for row in rows] == pytest.approx([1, 2, 3, None], rel=0.01)
    assert [retired(row["totals"])["value"] for row in rows] == [600, 300, 200, 100]

    text = report("--table", *runs)
    assert "75%" in text and "exit status 139" in text and "SIMULATED" in text
    sheet = list(csv.DictReader(io.StringIO(report("--table", *runs, "--format", "csv"))))
    assert [row[RETIRED] for row in sheet] == ["600", "300", "200", "100"]


def test_the_ranks_of_a_launch_are_one_row(daemon, report):
    files = [one_run(daemon, cpus) for cpus in "01"]
    for rank, file in enumerate(files):
        file["job"] = {"id": "7", "step": "0", "rank": rank, "ranks": 2}
    files.append(one_run(daemon))
    rows = json.loads(report("--table", *files, "--format", "json"))["runs"]
    assert [(row["cpus"], row.get("ranks")) for row in rows] == [(1, None), (2, 2)]


def test_the_mean_of_merged_jobs_has_a_later_jobs_note(make_daemon):
    daemon = make_daemon("skx cores=4 threads=1 sockets=1 simulated-clock")
    folder = daemon.machine.directory
    for launch, neighbour in enumerate(["", "work --cpu 3 --over 1 --detach cycles=2100000000 + "]):
        for rank in 0, 1:
            work = f"{neighbour}work --cpu {rank} --over 1 cycles=2100000000"
            stored(daemon, f"{launch}.{rank}", f"stat -c {rank} -g MEM", work, launched(rank, 2))
        daemon.pmugate(f"report -o job{launch}.json {launch}.0 {launch}.1", cwd=folder)
    done = daemon.pmugate("report --format json --diff 'job?.json' job0.json", cwd=folder)
    row = only(select(json.loads(done.stdout)["diff"], name="Memory bandwidth"))
    assert "1 other busy CPU" in row["a"]["note"] and "note" not in row["b"]


def test_the_pages_escape_what_users_wrote(daemon, report):
    run = one_run(daemon)
    run["machine"]["brand"] = "<script>alert(1)</script>"
    wider = one_run(daemon, "0-1")
    wider["machine"]["brand"] = run["machine"]["brand"]
    sides = with_times(run, [1, 1.1, 0.9]), with_times(run, [2, 2.1, 1.9])
    for words, expected in [
        (["--diff", *sides], "beyond noise"),
        (["--table", run, wider], "From 1 to 2 CPUs"),
        ([sides[0]], "Run 3"),
    ]:
        page = report(*words, "--format", "html")
        assert expected in page and "SIMULATED" in page
        assert "<script" not in page and "&#60;script" in page
