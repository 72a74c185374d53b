"""Rates, totals and caveats, as users read them. All numbers are simulated."""

import csv
import io
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import BUILD, wire
from harness.build import finish, wait_until
from harness.marked import Marked
from harness.relay import relay
from harness.result import only, select
from harness.running import Running, status

RETIRED, READS = "INST_RETIRED.ANY", "UNC_M_CAS_COUNT.RD"
GROUP = """EVENTSET
FIXC0 INST_RETIRED.ANY
UNC_M_CAS_COUNT.RD
METRICS
Rate [1/s] FIXC0/time
Traffic [1/s] UNC_M_CAS_COUNT.RD/time
Intensity FIXC0/UNC_M_CAS_COUNT.RD
"""
IN_PASSES = "-g G.txt -g FLOPS_DP -g FLOPS_SP -g L2"
ONE_SOCKET = "skx sockets=1 cores=4 threads=1 rdpmc=2"


@pytest.fixture
def make(make_daemon):
    """The daemon's clients find the group as G.txt."""

    def make_with_group(spec=f"{ONE_SOCKET} simulated-clock"):
        daemon = make_daemon(spec)
        (daemon.machine.directory / "G.txt").write_text(GROUP)
        return daemon

    return make_with_group


@pytest.fixture
def report(tmp_path):
    def run(*results, options="--format json", exit_status=0):
        for i, result in enumerate(results):
            (tmp_path / f"{i}.json").write_text(json.dumps(result))
        names = [f"{i}.json" for i in range(len(results))]
        command = [BUILD / "bin/pmugate", "report", *options.split(), *names]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == exit_status, done.stderr
        return done.stderr if exit_status else done.stdout

    return run


def total(totals, name):
    rows = totals["counts"] + totals["metrics"]
    return only([row for row in rows if name in (row.get("event"), row.get("name"))])


def value(totals, name):
    row = total(totals, name)
    assert row["status"] == "ok", row
    return row["value"]


def rank(number, size=2):
    return {"PMI_RANK": str(number), "PMI_SIZE": str(size)}


def run_rank(daemon, number, cpu, seconds, instructions=1000):
    running = Running(daemon, f"-c {cpu} -g G.txt", env=rank(number)).started()
    daemon.machine(f"work --cpu {cpu} --over {seconds} instructions={instructions} memory-read=640")
    return running.end().json


def words(text):
    return " ".join(text.split())


# The rule of time

UNEVEN = """threads=2 [
    pin meet begin=r only=1 [ end=r ] meet only=0 [ work=800 advance=400 end=r ]
]"""


def test_every_format_has_a_regions_rate_over_its_longest_thread(make, report):
    daemon = make()
    result = Marked(daemon, "-c 0,1 -g G.txt", UNEVEN).finish().json
    for shown in result, json.loads(report(result)):
        region = only(shown["region_totals"])
        assert region["seconds"] == pytest.approx(0.4, rel=1e-4)
        assert value(region, "Rate") == pytest.approx(2000, rel=1e-4)

    rows = csv.DictReader(io.StringIO(report(result, options="--format csv")))
    row = only(select(list(rows), kind="region_metric_total", name="Rate"))
    assert float(row["value"]) == pytest.approx(2000, rel=1e-4)
    page = re.search(r'id="data">(.*?)</script>', report(result, options="--format html"), re.S)
    assert only(json.loads(page[1])["regions"])["totals"][2] == pytest.approx(2000, rel=1e-4)


@pytest.mark.parametrize("second_cpu", [0, 1], ids=["on one CPU", "on two"])
def test_threads_that_follow_each_other_add_their_times(make, second_cpu):
    pair = "begin=r work=300 advance=100 end=r"
    steps = f"fork [ pin=0 {pair} ] fork [ pin={second_cpu} {pair} ]"
    region = only(Marked(make(), "-c 0,1 -g G.txt", steps).finish()["region_totals"])
    assert (region["threads"], region["seconds"]) == (2, pytest.approx(0.2, rel=1e-4))
    assert value(region, "Rate") == pytest.approx(3000, rel=1e-4)


def test_a_socket_tells_the_time_of_threads_that_take_turns_on_two_cpus(make, report):
    pair = "begin=r work=300 advance=100 end=r"
    steps = f"threads=2 [ pin repeat=2 [ only=0 [ {pair} ] meet only=1 [ {pair} ] meet ] ]"
    result = Marked(make(), "-c 0,1 -g G.txt", steps, rank(0)).finish().json
    other = run_rank(make(), 1, 0, 1) | {"markers": result["markers"], "regions": []}
    for shown in result, json.loads(report(result)), json.loads(report(result, other)):
        region = only(shown["region_totals"])
        assert region["seconds"] == pytest.approx(0.4, rel=1e-3)
        for name in "Rate", "Traffic":
            assert value(region, name) == pytest.approx(3000, rel=1e-3)


def test_a_pair_that_was_left_out_adds_no_time_through_its_socket(make):
    pairs = "threads=2 [ pin begin=r meet only=0 [ advance=100 ] meet end=r ]"
    steps = f"pin=0 begin=r advance=100 {pairs} pin=1 end=r"
    region = only(Marked(make(), "-c 0,1 -g G.txt", steps).finish()["region_totals"])
    assert (region["migrated"], region["seconds"]) == (1, pytest.approx(0.1, rel=1e-3))


@pytest.mark.parametrize("ms_between", [0, 2000], ids=["all of the run", "little of it"])
def test_threads_that_overlap_on_one_cpu_halve_no_bandwidth(make, report, ms_between):
    pair = "begin=r meet only=0 [ work=400 advance=200 ] meet end=r"
    steps = f"pin=0 threads=2 [ {pair} meet only=0 [ advance={ms_between} ] meet {pair} ]"
    result = Marked(make(), "-c 0 -g G.txt", steps).finish().json
    for shown in result, json.loads(report(result)):
        region = only(shown["region_totals"])
        assert region["seconds"] == pytest.approx(0.4, rel=1e-3)
        assert value(region, "Traffic") == pytest.approx(2000, rel=1e-3)
        for name in RETIRED, "Rate", "Intensity":
            assert total(region, name)["status"] == "disturbed"
            assert "on one CPU at once" in total(region, name)["reason"]


def test_a_socket_shows_up_unpinned_threads_that_overlap_and_their_job_remembers(make, report):
    daemon, pair = make(), "begin=r meet only=0 [ work=400 advance=200 ] meet end=r"
    pairs = f"{pair} meet only=0 [ advance=2000 ] meet {pair}"
    steps = f"threads=2 [ pin=1 begin=r end=r pin=0 {pairs} ]"
    waiting = "advance=1 pin=1 begin=r say=in until [ ] end=r"
    beside_it = Marked(daemon, "-c 0,1 -g G.txt", waiting)
    beside_it.hear()
    result = Marked(daemon, "-c 0,1 -g G.txt", steps).finish().json
    beside_it.tell()
    job = json.loads(report(result, beside_it.finish().json, options="--any-job --format json"))
    assert only(result["region_totals"])["seconds"] == pytest.approx(0.4, rel=1e-3)
    for shown in result, job:
        assert "on one CPU at once" in total(only(shown["region_totals"]), RETIRED)["reason"]


def test_a_jobs_rate_is_over_its_slowest_host(make, report):
    ranks = run_rank(make(), 0, 0, 4, 1000), run_rank(make(), 1, 0, 1, 3000)
    job = json.loads(report(*ranks))
    assert len(job["hosts"]) == 2, "they have one host name, but are two nodes"
    assert (job["seconds"], value(job["totals"], "Rate")) == (4, pytest.approx(1000))


def test_a_hosts_rate_is_over_the_time_in_which_any_rank_ran(make, report):
    daemon = make()
    first = run_rank(daemon, 0, 0, 1)
    daemon.machine.advance(5)
    job = json.loads(report(first, run_rank(daemon, 1, 1, 3)))
    assert (job["seconds"], value(job["totals"], "Rate")) == (4, pytest.approx(500))


@pytest.mark.parametrize(
    "seconds, delay, is_late",
    [(1, 0.49, False), (1, 0.51, True), (10, 1.99, False), (10, 2.01, True)],
)
def test_a_last_reading_that_is_much_too_late_has_no_number(make, seconds, delay, is_late):
    daemon = make()

    def hold_up_the_release(code):
        if code == wire.RELEASE:
            daemon.machine.advance(delay)

    work = daemon.machine.command(f"work --cpu 0 --over {seconds} instructions=7")
    with relay(daemon, on_request=hold_up_the_release) as env:
        done = daemon.pmugate("stat -c 0 -g G.txt --format json", work, env=env)
    result = json.loads(done.stderr)
    if is_late:
        assert result["seconds"] == pytest.approx(seconds)
        assert "after the command had ended" in total(result["totals"], RETIRED)["reason"]
    else:
        assert value(result["totals"], RETIRED) == 7


def test_a_late_last_reading_costs_no_region(make):
    daemon, reads = make(), []

    def hold_up_the_last_read(code):
        reads.append(code)
        if code == wire.READ and reads.count(code) == 2:
            daemon.machine.advance(3)

    steps = "pin=0 begin=r work=7 advance=10 end=r"
    with relay(daemon, on_request=hold_up_the_last_read) as env:
        result = Marked(daemon, f"-c 0 -e {RETIRED}", steps, env).finish()
    assert result.count(RETIRED)["status"] == "unavailable" and result.sum("r") == 7


def test_replayed_ranks_that_follow_each_other_add_their_times(make, report):
    daemon, ranks = make(), []
    for i in 0, 1:
        work = daemon.machine.command(f"work --cpu {i} --over 1 instructions=1000")
        arguments = f"stat -c {i} {IN_PASSES} --replay --format json -o -"
        ranks.append(json.loads(daemon.pmugate(arguments, work, env=rank(i)).stdout))
    assert ranks[0]["runs"] > 1
    job = json.loads(report(*ranks))
    assert (job["seconds"], value(job["totals"], "Rate")) == (2, pytest.approx(1000))


def is_in_state(pid, letter):
    return f") {letter} " in Path(f"/proc/{pid}/stat").read_text()


def test_no_number_covers_the_time_in_which_pmugate_was_stopped(make):
    running = Running(make(ONE_SOCKET), "-c 0 -g G.txt").started()
    process = running.process
    wait_until(lambda: is_in_state(process.pid, "S"))
    child = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
    process.send_signal(signal.SIGSTOP)
    try:
        wait_until(lambda: is_in_state(process.pid, "T"))
        process.stdin.write("\n")
        process.stdin.flush()
        wait_until(lambda: is_in_state(child, "Z"))
    finally:
        process.send_signal(signal.SIGCONT)
    result = running.end()
    assert "was stopped" in total(result["totals"], "Rate")["reason"]
    assert only(result["warnings"])["kind"] == "stopped"


def test_a_late_reading_costs_a_replay_only_that_run(make):
    daemon = make(ONE_SOCKET)
    folder = daemon.machine.directory
    # Only the first run waits for the test, which holds up the daemon as that run ends.
    script = "[ -e once ] && exit; : >once; echo started; read _ <fifo; true"
    os.mkfifo(folder / "fifo")
    (folder / "fifo").chmod(0o666)
    arguments, began = f"stat -c 0 {IN_PASSES} --replay --format json -o -", time.monotonic()
    process = daemon.spawn(arguments, ["sh", "-c", script])
    assert process.stdout.readline() == "started\n"
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        (folder / "fifo").write_text("\n")
        wait_until(lambda: not Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
        time.sleep(0.6 + (time.monotonic() - began) / 4)
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    counts = json.loads(finish(process).stdout)["counts"]
    readings = [reading for count in counts for reading in count["readings"]]
    assert all("after the command" in late["reason"] for late in select(readings, **{"pass": 0}))
    assert any("raw" in reading for reading in readings)


def test_a_slow_reader_holds_up_neither_the_samples_nor_the_end(make):
    daemon = make("skx simulated-clock")
    work = daemon.machine.command("work --cpu 0 --over 1 instructions=1000")
    process = daemon.spawn("stat -c 0-7 -g MEM -t 10ms --format json -o -", work)
    # Nobody reads the pipe until the counters have been given back.
    wait_until(lambda: daemon.machine.now() >= 1001 * 10**9 and not status(daemon)["leases"])
    output = finish(process).stdout
    *samples, result = map(json.loads, output.splitlines()[1:])
    assert len(output) > 10**6 and not any(sample["missed"] for sample in samples)
    assert (result["seconds"], value(result["totals"], RETIRED)) == (1, 1000)


# Whose work


def beside(daemon, arguments, others, work):
    """Measures the pmusim line `work` for one second, in which `others` is not the command's."""
    daemon.machine(f"work --over 1 --detach {others}")
    return daemon.stat(f"{arguments} -g G.txt", f"{work} + advance 1").json


def test_other_peoples_work_does_not_pass_as_the_commands(make):
    result = beside(make(), "", "--cpu 1 instructions=5000 memory-read=640", "now")
    count = total(result["totals"], RETIRED)
    assert (count["status"], count["fault"]) == ("disturbed", "others-work")
    assert all(remedy in count["reason"] for remedy in ("-C", "-c", "--source perf"))
    assert result["work"]["subject"] == "command" and result["work"]["busy_seconds"] == 1
    assert value(result["totals"], READS) == 10


def test_cpus_that_are_named_keep_their_counts(make, report):
    result = beside(make(), "-c 1", "--cpu 1 instructions=5000", "now")
    assert value(result["totals"], RETIRED) == 5000 and result["work"]["subject"] == "cpus"
    assert "busy for 1.00 s, and the command for 0.0" in words(report(result, options=""))


def test_work_on_other_cpus_does_not_go_unseen(make):
    daemon = make(ONE_SOCKET)
    for cpu, expected in (1, "disturbed"), (0, "ok"):
        result = daemon.stat("-C 0 -g G.txt", f"work --cpu {cpu} --spin 0.15 instructions=7")
        assert total(result["totals"], RETIRED)["status"] == expected


def test_a_sockets_value_tells_of_busy_neighbours_and_of_no_others(make):
    daemon, own = make(), "work --cpu 0 instructions=100 memory-read=640"
    quiet = daemon.stat("-c 0 -g G.txt", f"{own} + advance 1")["totals"]
    assert value(quiet, "Intensity") == 10
    assert not any("note" in row for row in quiet["counts"] + quiet["metrics"])

    busy = beside(daemon, "-c 0", "--cpu 2,3 memory-read=640", own)["totals"]
    assert value(busy, READS) == 20 and "2 other busy CPUs" in total(busy, "Traffic")["note"]
    assert total(busy, "Intensity")["status"] == "disturbed"


def test_a_serial_marker_around_parallel_work_has_no_intensity(make):
    daemon = make()
    daemon.machine("work --over 1 --detach --cpu 0-3 instructions=1000 memory-read=6400")
    result = Marked(daemon, "-c 0-3 -g G.txt", "pin=0 begin=r advance=1000 end=r").finish()
    region = only(result["region_totals"])
    assert total(region, "Intensity")["status"] == "disturbed"
    assert "covers 1 of the 4 CPUs" in total(region, RETIRED)["note"]
    assert value(result["totals"], "Intensity") == 40


def test_a_cores_energy_is_no_more_the_commands_than_its_counts(make):
    daemon = make("zen4 simulated-clock")
    daemon.machine("work --over 1 --detach --cpu 0 core-joules=7")
    result = daemon.stat("-C 0 -g ENERGY", "advance 1")
    assert total(result["totals"], "Energy core")["status"] == "disturbed"


def test_a_disturbed_rank_is_not_diluted_by_the_others(make, report):
    daemon = make()
    daemon.machine("work --over 1 --detach --cpu 0 instructions=5000")
    ranks = [Running(daemon, f"-C {i} -g G.txt", env=rank(i)).started() for i in (0, 1)]
    daemon.machine("work --over 1 --cpu 1 instructions=7 busy-ns=9e9")
    first, second = (running.end().json for running in ranks)
    second["work"]["command_seconds"] = 9
    assert value(json.loads(report(second))["totals"], RETIRED) == 7
    job = json.loads(report(first, second))
    assert total(job["totals"], RETIRED)["status"] == "disturbed"
    assert job["work"]["busy_seconds"] == 10


# Which node and run


def together(daemon, cpus, work):
    ranks = [
        Running(daemon, f"-c {own} -g G.txt", env=rank(i)).started() for i, own in enumerate(cpus)
    ]
    daemon.machine(work)
    return [running.end().json for running in ranks]


def test_ranks_in_containers_are_on_one_host(make, report):
    first, second = together(make(), [0, 1], "work --cpu 0 --over 1 memory-read=6400")
    second["machine"]["host"] = "container"
    job = json.loads(report(first, second))
    assert len(job["hosts"]) == 1 and value(job["totals"], READS) == 100


def test_unbound_ranks_have_exact_totals_and_no_imbalance(make, report):
    ranks = together(make(), ["0-3", "0-3"], "work --cpu 0 --over 1 instructions=900")
    count = total(json.loads(report(*ranks))["totals"], RETIRED)
    assert (count["value"], count["status"]) == (900, "ok")
    assert (count["over_ranks"]["imbalance"], count["over_ranks"]["shared"]) == (None, True)
    assert re.search(f"{RETIRED} .* unknown", report(*ranks, options=""))


def test_repeats_are_not_added_up_unless_that_is_asked_for(make, report):
    daemon = make()
    runs = [daemon.stat("-c 0 -g G.txt", "work --cpu 0 --over 1 instructions=5").json for _ in "ab"]
    assert value(json.loads(report(*runs))["totals"], RETIRED) == 5
    added = json.loads(report(*runs, options="--any-job --format json"))
    assert value(added["totals"], RETIRED) == 10


def test_a_rank_that_never_ran_with_the_others_is_warned_of(make, report):
    first, second = together(make(), [0, 1], "work --cpu 0 --over 1 instructions=5")
    assert json.loads(report(first, second))["merged"]["warnings"] == []
    second["started"] -= 3600
    assert "never ran together" in only(json.loads(report(first, second))["merged"]["warnings"])


# Caveats


@pytest.mark.parametrize("output", ["text", "json", "csv", "html"])
def test_the_one_file_that_is_left_of_a_job_says_so(make, report, output):
    result = run_rank(make(), 0, 0, 1)
    text = report(result, options=f"--format {output}")
    assert "1 more is missing" in words(text) or "missing ranks (1)" in text
    if output != "html":
        assert "missing ranks" in report(result, result, options=f"--diff --format {output}")


def test_one_note_does_not_replace_another(make):
    daemon = make()
    (daemon.machine.directory / "G.txt").write_text(
        GROUP.replace("Intensity", "NOTE mind the gap\nIntensity")
    )
    result = beside(daemon, "-c 0", "--cpu 2 memory-read=640", "now")
    note = total(result["totals"], "Traffic")["note"]
    assert "mind the gap" in note and "1 other busy CPU" in note


# Files


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_timeline_opens_after_another_tool_has_rewritten_it(make, tmp_path, is_killed):
    daemon = make()
    work = daemon.machine.command("work --cpu 0 --over 0.35 instructions=700")
    done = daemon.pmugate("stat -c 0 -g G.txt -t 100ms --format json -o -", work)
    objects = [json.loads(line) for line in done.stdout.splitlines()][: -1 if is_killed else None]
    for layout in {"separators": (",", ":")}, {"indent": 2, "sort_keys": True}:
        path = tmp_path / "rewritten.jsonl"
        path.write_text("".join(json.dumps(item, **layout) + "\r\n" for item in objects))
        command = [BUILD / "bin/pmugate", "report", "--format", "json", path]
        totals = json.loads(subprocess.check_output(command))["totals"]
        assert (value(totals, RETIRED), value(totals, "Rate")) == (700, pytest.approx(2000))


def test_csv_has_the_total_of_one_cpu_and_no_control_character(make):
    daemon = make()
    (daemon.machine.directory / "\x1b[2J.txt").write_text(GROUP)
    work = daemon.machine.command("work --cpu 0 --over 2 instructions=10")
    text = daemon.pmugate("stat -c 0 -g \x1b[2J.txt --format csv -o -", work).stdout
    row = only(select(list(csv.DictReader(io.StringIO(text))), kind="total", name="Rate"))
    assert (row["value"], row["group"]) == ("5", "\\x1b[2J") and "\x1b" not in text
