"""`stat -t` and `--duration`."""

import csv
import io
import json
import os
import signal
import subprocess

import pytest
from harness.build import finish, wait_until
from harness.marked import TWO_SOCKETS, Marked
from harness.result import only, select
from harness.scenes import CAS_READS, INSTRUCTIONS, PORTS

ANY = "INST_RETIRED.ANY"
READS = "UNC_M_CAS_COUNT.RD"
WORK = "tick --cpu 0 --over 0.095 95e4"


@pytest.fixture
def daemon(make_daemon):
    return make_daemon("skx simulated-clock")


def parse(text):
    """The head, the samples, and the result or None."""
    assert text.endswith("\n")
    head, *lines = [json.loads(line) for line in text.split("\n")[:-1]]
    result = lines.pop() if lines and lines[-1]["type"] == "result" else None
    assert (head["type"], head["timeline"]) == ("timeline", 1)
    assert [(s["type"], s["sample"]) for s in lines] == [("sample", n) for n in range(len(lines))]
    assert [s["start"] for s in lines] == ([0] + [s["end"] for s in lines])[:-1]
    return head, lines, result


def timeline(daemon, arguments, work=None):
    """Of a pmusim line, or of a --duration below a second."""
    arguments += " --format json"
    if work:
        done = daemon.pmugate(arguments, daemon.machine.command(work))
    else:
        done = daemon.pmugate_for(1, arguments)
    assert done.returncode == 0, done.stderr
    return parse(done.stderr)


def series(samples, **where):
    return [only(select(sample["counts"], **where)) for sample in samples]


def ends_in_ms(samples):
    return [round(sample["end"] * 1000, 6) for sample in samples]


def counted(count):
    return round(count["value"] * count["coverage"]) if "coverage" in count else count["value"] or 0


def assert_adds_up(samples, result):
    assert samples[-1]["end"] == pytest.approx(result["seconds"], abs=1e-9)
    for index, total in enumerate(result["counts"]):
        assert sum(counted(sample["counts"][index]) for sample in samples) == counted(total)


class Live:
    """A timeline into a file, with no command. It has taken three samples."""

    def __init__(self, daemon, arguments):
        self.path = daemon.machine.directory / "live.jsonl"
        self.process = daemon.spawn(f"stat {arguments} -t 10ms --duration 1m -o {self.path}")
        daemon.machine.advance(0.03)

    def end(self, how=signal.SIGINT):
        self.process.send_signal(how)
        self.done = finish(self.process)
        return parse(self.path.read_text())


def test_samples_add_up_to_the_truth(daemon):
    machine = daemon.machine
    head, samples, result = timeline(daemon, "stat -c 0,1 -g MEM -t 10ms", WORK)
    assert (head["interval"], head["source"]) == (0.01, "simulator")
    assert ends_in_ms(samples) == [*range(10, 100, 10), 95]
    assert_adds_up(samples, result)
    in_5_ms = machine.truth("cpu:0", INSTRUCTIONS) / 19
    instructions = [count["value"] for count in series(samples, event=ANY, id=0)]
    assert instructions == [2 * in_5_ms] * 9 + [in_5_ms]
    reads = [only(select(s["totals"]["counts"], event=READS))["value"] for s in samples]
    assert sum(reads) == machine.truth("imc:0", CAS_READS)
    for sample, n in zip(samples, reads):
        volume = only(select(sample["metrics"], name="Memory read data volume"))
        assert volume["value"] == pytest.approx(n * 64e-9)


def test_passes_that_take_turns_add_up_in_what_was_counted(daemon):
    events = ",".join(f"r{encoding:x}" for encoding in PORTS)
    _, samples, result = timeline(daemon, f"stat -c 0 -e {events} -t 25ms", WORK)
    assert {count["status"] for count in result["counts"]} == {"scaled"}
    truths = [daemon.machine.truth("cpu:0", encoding) for encoding in PORTS]
    assert [count["value"] for count in result["counts"]] == pytest.approx(truths)
    assert_adds_up(samples, result)


def test_a_level_is_read_and_not_subtracted(daemon):
    _, samples, _ = timeline(daemon, "stat -c 0 -e TEMP_CORE -t 10ms --duration 50ms")
    assert [count["value"] for count in series(samples)] == [45] * 5


def test_a_stall_is_told_and_later_deadlines_keep_their_places(daemon):
    live = Live(daemon, f"-c 0 -e {ANY}")
    daemon.machine("stall 0.055 + tick --cpu 0 --over 0.02 1000")
    _, samples, result = live.end()
    assert live.done.returncode == result["exit_status"] == 128 + signal.SIGINT
    assert live.done.stderr.count("cannot keep up") == 1
    assert ends_in_ms(samples) == [10, 20, 30, 85, 90, 100, 105]
    assert [sample["missed"] for sample in samples] == [0, 0, 0, 4, 0, 0, 0]
    assert_adds_up(samples, result)


def test_every_deadline_is_a_sample(daemon):
    _, samples, result = timeline(daemon, "stat -c 0 -t 10ms --duration 200ms")
    assert ends_in_ms(samples) == list(range(10, 201, 10))
    assert not any(sample["missed"] for sample in samples)
    assert result["seconds"] == pytest.approx(0.2)


@pytest.mark.parametrize("status", ["disturbed", "unavailable"])
def test_trouble_spares_the_samples_before_it(daemon, status):
    live = Live(daemon, "-c 0 -e r1a1")
    if status == "disturbed":
        for control in range(0x186, 0x18A):
            daemon.machine.poke("cpu:0", control, 0x4100C4)
    else:
        daemon.stop()
    daemon.machine.advance(0.025)
    _, samples, result = live.end()
    counts = series(samples)
    assert [count["status"] for count in counts] == ["ok"] * 3 + [status] * 3
    assert counts[-1]["value"] is None and counts[-1]["reason"]
    assert result["counts"][0]["status"] == status


def test_the_file_parses_after_a_kill(daemon):
    _, samples, result = Live(daemon, "-g MEM").end(signal.SIGKILL)
    assert (len(samples), result) == (3, None)


def test_a_killed_timeline_does_not_explain_a_total_by_its_last_sample(make_daemon):
    daemon = make_daemon("zen3 simulated-clock")
    path = daemon.machine.directory / "turns.jsonl"
    arguments = f"stat -c 0 -g MEM -t 50ms --duration 300ms --format json -o {path}"
    assert daemon.pmugate_for(1, arguments).returncode == 0
    *lines, _ = map(json.loads, path.read_text().splitlines())
    for count in lines[-1]["counts"]:
        for reading in count["readings"]:
            reading.update(raw=0, running_ns=0, reason="had none in this sample")
            reading.pop("tally", None)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    done = daemon.pmugate(f"report --format json {path}")
    assert done.returncode == 0, done.stderr
    scaled = select(json.loads(done.stdout)["totals"]["counts"], status="scaled")
    assert not any("this sample" in count.get("reason", "") for count in scaled)


def test_a_killed_timeline_tells_traffic_and_peaks_from_levels(make_daemon):
    daemon = make_daemon("spr simulated-clock")
    path = daemon.machine.directory / "whole.jsonl"
    work = daemon.machine.command("work --cpu 0,1 --over 0.11 l3-fill=8e6 local-read=64e6")
    arguments = f"stat -c 0,1 -g L3_OCCUPANCY -g MEM_RDT -t 20ms --format json -o {path}"
    assert daemon.pmugate(arguments, work).returncode == 0
    *lines, last = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines))
    done = daemon.pmugate(f"report --format json {path}")
    assert done.returncode == 0, done.stderr
    whole, added = (json.loads(text)["totals"]["counts"] for text in (last, done.stdout))
    assert [count["value"] for count in added] == [count["value"] for count in whole]
    assert only(select(added, event="MBM_LOCAL_BYTES"))["value"] == pytest.approx(128e6, rel=0.01)
    assert daemon.pmugate(f"report --format html {path}").returncode == 0


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_report_takes_the_result_or_adds_up_the_samples(daemon, how):
    live = Live(daemon, "-c 0 -g MEM -e TEMP_CORE")
    daemon.machine(f"{WORK} + advance 0.008")
    live.end(how)
    with live.path.open("a") as file:
        file.write('{"type": "sam' if how == signal.SIGKILL else "")
    done = daemon.pmugate(f"report --format json {live.path}")
    assert done.returncode == 0, done.stderr
    totals = json.loads(done.stdout)["totals"]
    reads = daemon.machine.truth("imc:0", CAS_READS)
    assert only(select(totals["counts"], event=READS))["value"] == reads
    assert only(select(totals["counts"], event="TEMP_CORE"))["value"] == 45
    volume = only(select(totals["metrics"], name="Memory read data volume"))
    assert volume["value"] == pytest.approx(reads * 64e-9)
    text = " ".join(daemon.pmugate(f"report {live.path}").stdout.split())
    assert ("samples were added up" in text) == (how == signal.SIGKILL)


def test_regions_follow_the_samples(make_daemon):
    daemon = make_daemon(f"{TWO_SOCKETS} simulated-clock")
    program = Marked(daemon, f"-C 0 -e {ANY} -t 10ms", "begin=a advance=35 end=a")
    assert finish(program.process).returncode == 0
    _, samples, result = parse(program.output.read_text())
    assert [region["name"] for region in result["regions"]] == ["a"]
    assert ends_in_ms(samples) == [10, 20, 30, 35]
    assert_adds_up(samples, result)


def test_perf_counts_0_for_a_command_that_sleeps(make_daemon):
    daemon = make_daemon()
    if daemon.pmugate("stat --source perf -e task-clock", ["true"]).returncode:
        pytest.skip("this host refuses perf_event_open")
    path = daemon.machine.directory / "sleeping.jsonl"
    arguments = f"stat --source perf -e task-clock -t 10ms -o {path}"
    process = daemon.spawn(arguments, ["cat"], stdin=subprocess.PIPE)

    def has_slept():
        whole_lines = path.read_text().split("\n")[1:-1] if path.exists() else []
        counts = series([json.loads(line) for line in whole_lines])
        return (0, "ok") in [(count["value"], count["status"]) for count in counts]

    wait_until(has_slept)
    assert finish(process).returncode == 0
    _, samples, result = parse(path.read_text())
    assert_adds_up(samples, result)
    done = daemon.pmugate("stat --source perf -e task-clock --duration 1s")
    assert done.returncode == 69 and "give a command" in done.stderr


def test_topdown_marks_each_sample(daemon):
    _, samples, _ = timeline(daemon, "topdown -c 0 -t 20ms", WORK)
    assert len(samples) == 5
    assert all("bottleneck" in metric for s in samples for metric in s["totals"]["metrics"])


def test_with_no_daemon_one_sample_says_why(daemon):
    daemon.stop()
    _, (sample,), result = timeline(daemon, "stat --keep-going -t 10ms", "advance 0.03")
    assert sample["counts"][0]["reason"] == result["counts"][0]["reason"] != ""


def test_names_stay_text_in_every_format(daemon):
    name = '=1+1,"<b>"\n\x1b[2J'
    path = daemon.machine.directory / f"{name}.txt"
    path.write_text(f'EVENTSET\n{ANY}\nMETRICS\n=a,"</script>" {ANY}\n')
    path.chmod(0o644)
    arguments = f"stat -c 0 -g '{path}' -t 10ms"
    command = ["sh", "-c", f"{daemon.machine.build.pmusim} advance 0.015", name]
    head, samples, _ = parse(daemon.pmugate(f"{arguments} --format json", command).stderr)
    assert head["command"][-1] == samples[0]["metrics"][0]["group"] == name

    text = daemon.pmugate(f"{arguments} --format csv", daemon.machine.command(WORK)).stderr
    rows = list(csv.DictReader(io.StringIO(text), strict=True))
    assert {row["group"] for row in rows} == {"'" + name.replace("\x1b", r"\x1b")}
    assert all(None not in row and None not in row.values() for row in rows)
    parts = [int(row["value"]) for row in select(rows, kind="sample_count")]
    assert sum(parts) == int(only(select(rows, kind="count"))["value"]) > 0

    for option in "", "--per-cpu":
        assert "\x1b" not in daemon.pmugate_for(1, f"{arguments} --duration 20ms {option}").stderr


def test_text_has_a_row_a_sample_on_256_cpus(make_daemon):
    daemon = make_daemon("skx sockets=4 cores=32 threads=2 simulated-clock")
    text = daemon.pmugate(f"stat -c 0-255 -e {ANY} -t 50ms", daemon.machine.command(WORK)).stderr
    assert "over 256 CPUs (simulated)" in text
    rows = [line.split() for line in text.split("\n\n")[1].splitlines()[2:]]
    total = sum(int(row[1].replace(",", "")) for row in rows)
    assert (len(rows), total) == (2, daemon.machine.truth("cpu:0", INSTRUCTIONS))


def test_a_reader_that_leaves_costs_the_samples_but_not_the_report(daemon):
    process = daemon.spawn("stat -c 0 -t 10ms -o -", ["sh", "-c", "read x"], stdin=subprocess.PIPE)
    os.read(process.stdout.fileno(), 1)
    process.stdout.close()
    daemon.machine.advance(0.01)
    process.stdin.write("\n")
    process.stdin.close()
    assert "the timeline ends here" in process.stderr.readline()
    assert "Group CLOCK" in process.stderr.read() and process.wait() == 74
    process.stderr.close()


def test_usage_errors(daemon):
    for arguments, word in {
        "-t 9ms -- true": "10ms",
        "-t 1s": "--duration",
        "-t 1s --replay -- true": "--replay",
        "--duration 0": "1ms",
        "--duration 1s -- true": "without a command",
        "--duration 1s -C 0": "need a command",
    }.items():
        done = daemon.pmugate(f"stat {arguments}")
        assert done.returncode == 64 and word in done.stderr


def in_rows(column):
    """What an item of `--samples columns` stands for, by the manual's rule."""

    def of_box(members, box):
        own = {k: v[box] if isinstance(v, list) else v for k, v in members.items() if k != "n"}
        return {key: value for key, value in own.items() if value is not None or key == "value"}

    readings = column.pop("readings", None)
    rows = [of_box(column, box) for box in range(column["n"])]
    for box, row in enumerate(rows if readings else []):
        row["readings"] = [of_box(reading, box) for reading in readings]
    return rows


UNEVEN = "work --cpu 0 dp-scalar=1e6 + work --cpu 0-3 --over 0.05 instructions=5e6 memory-read=64e6"


@pytest.mark.parametrize("events", ["-g MEM_DP", "-g FLOPS_DP -g L2 -g ENERGY -e TEMP_CORE"])
def test_columns_hold_all_that_rows_do(make_daemon, tmp_path, events):
    found, sums = {}, {}
    for form in "cpus", "columns":
        daemon = make_daemon("skx cores=2 simulated-clock")
        arguments = f"stat -c 0-3 {events} -t 20ms --samples {form}"
        head, found[form], _ = timeline(daemon, arguments, UNEVEN)
        assert head["samples"] == form
        killed = "".join(json.dumps(line) + "\n" for line in [head, *found[form]])
        path = daemon.machine.directory / "killed.jsonl"
        path.write_text(killed)
        sums[form] = json.loads(daemon.pmugate(f"report --format json {path}").stdout)["totals"]
    for sample in found["columns"]:
        for key in "counts", "metrics":
            sample[key] = [row for column in sample[key] for row in in_rows(column)]
    assert found["columns"] == found["cpus"]
    assert sums["columns"] == sums["cpus"]


@pytest.mark.parametrize("n", [2, 5, 10**9])
def test_a_column_with_a_wrong_length_is_refused(daemon, n):
    head, samples, _ = timeline(daemon, "stat -c 0-3 -g MEM -t 20ms --samples columns", UNEVEN)
    samples[0]["counts"][0]["n"] = n
    path = daemon.machine.directory / "killed.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in [head, *samples]))
    done = daemon.pmugate(f"report {path}")
    assert (done.returncode, done.stdout) == (65, "") and "killed.jsonl" in done.stderr


def test_a_socket_has_the_totals_of_its_cpus(make_daemon):
    daemon = make_daemon("skx cores=2 threads=1 simulated-clock")
    work = "work --cpu 0 dp-scalar=6e6 + work --cpu 1 dp-scalar=2e6 + work --cpu 3 dp-scalar=1e6"
    work += " + work --cpu 0 memory-read=64e6 + advance 0.015"
    _, samples, result = timeline(daemon, "stat -c 0-3 -g MEM_DP -t 20ms --samples sockets", work)

    def by_socket(name):
        rows = select(samples[0]["metrics"], name=name, scope="socket")
        return {row["id"]: row["value"] for row in rows}

    assert by_socket("DP") == pytest.approx({0: 8 / 0.015, 1: 1 / 0.015})
    assert by_socket("Memory bandwidth") == pytest.approx({0: 64 / 0.015, 1: 0})
    assert by_socket("Operational intensity") == {0: 8 / 64, 1: None}
    assert [count["value"] for count in select(samples[0]["counts"], event=READS)] == [1e6, 0]
    assert len(select(result["metrics"], name="DP", scope="cpu")) == 4


def test_totals_alone(daemon):
    arguments = "stat -c 0,1 -g MEM -t 20ms --samples totals"
    head, samples, result = timeline(daemon, arguments, WORK)
    assert not any("counts" in sample or "metrics" in sample for sample in samples)
    reads = [only(select(s["totals"]["counts"], event=READS))["value"] for s in samples]
    assert sum(reads) == daemon.machine.truth("imc:0", CAS_READS)

    path = daemon.machine.directory / "totals.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in [head, *samples, result]))
    assert daemon.pmugate(f"report --format html {path}").returncode == 0
    path.write_text("".join(json.dumps(line) + "\n" for line in [head, *samples]))
    assert "no readings to add up" in daemon.pmugate(f"report {path}").stderr


@pytest.mark.parametrize(
    "form, kinds",
    [
        ("totals", set()),
        ("sockets", {("sample_count", "socket"), ("sample_metric", "socket")}),
    ],
)
def test_csv_has_the_forms_too(daemon, form, kinds):
    arguments = f"stat -c 0,1 -g MEM -t 20ms --samples {form} --format csv"
    done = daemon.pmugate(arguments, daemon.machine.command(WORK))
    rows = [row for row in csv.DictReader(io.StringIO(done.stderr)) if row["sample"]]
    assert {(row["kind"], row["scope"]) for row in rows} == {("sample_total", "all"), *kinds}
    reads = sum(int(row["value"]) for row in rows if row["name"] == READS)
    assert reads == daemon.machine.truth("imc:0", CAS_READS)
