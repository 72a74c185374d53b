"""`pmugate report`: stored results printed again, merged and compared."""

import csv
import io
import json
import os
import pty
import re
import shlex
import subprocess
import zlib

import pytest
from harness.build import read_terminal
from harness.mounted import need_cpus, preload_env
from harness.result import Result, only, select
from harness.running import Running
from harness.scenes import CAS_READS, INSTRUCTIONS

READS, RETIRED = "UNC_M_CAS_COUNT.RD", "INST_RETIRED.ANY"
BANDWIDTH, VOLUME = "Memory read bandwidth", "Memory read data volume"
ODD_NAME = '=1+1,"b"\n</script>'


@pytest.fixture
def daemon(make_daemon):
    return make_daemon("skx rdpmc=2 simulated-clock")


@pytest.fixture
def report(build, tmp_path):
    def run(*words, status=0, stderr=subprocess.PIPE):
        """Each result among the words becomes a file."""
        arguments = []
        for i, word in enumerate(words):
            if isinstance(word, dict):
                (tmp_path / f"{i}.json").write_text(json.dumps(word))
            arguments.append(f"{i}.json" if isinstance(word, dict) else word)
        done = subprocess.run(
            [build.root / "bin/pmugate", "report", *arguments],
            cwd=tmp_path,
            env={**os.environ, "PMUGATE_SOCKET": str(tmp_path / "none")},
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        )
        assert done.returncode == status, done.stderr
        assert not (status and done.stdout)
        return done.stderr if status else done.stdout

    return run


def launched(rank, size):
    return {
        "SLURM_JOB_ID": "7",
        "SLURM_STEP_ID": "0",
        "SLURM_PROCID": str(rank),
        "SLURM_STEP_NUM_TASKS": str(size),
    }


def begin(daemon, arguments, rank, size=2):
    return Running(daemon, arguments, env=launched(rank, size)).started()


def one_rank(daemon, arguments="-c 0 -g MEM", rank=0, size=2):
    run = begin(daemon, arguments, rank, size)
    daemon.machine("tick --cpu 0,1 --over 1 1000")
    return run.end().json


def copy(result, rank, host, **job):
    machine = {**result["machine"], "host": host}
    node = f"{zlib.crc32(host.encode()):x}"
    job = {**result["job"], "rank": rank, **job}
    return {**result, "machine": machine, "node": node, "daemon": node, "job": job}


def total(result, **where):
    totals = result.get("totals", result)
    return only(select(totals["counts" if "event" in where else "metrics"], **where))


def merged(report, *results):
    return json.loads(report("--format", "json", *results))


def marked(daemon, arguments, steps, **env):
    need_cpus(0, 1)
    command = [daemon.machine.build.root / "tests/marked", *steps]
    env = {**preload_env(daemon.machine), **env}
    done = daemon.pmugate(arguments, command, env=env)
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.mark.parametrize("cpus", [("0", "1"), ("0,1", "0,1")], ids=["bound", "unbound"])
def test_staggered_ranks_count_everything_once(daemon, report, cpus):
    def tick(cpu, n):
        daemon.machine(f"tick --cpu {cpu} --over 1 {n}")

    first = begin(daemon, f"-c {cpus[0]} -g MEM", 0, 3)
    tick(0, 1000)
    second = begin(daemon, f"-c {cpus[1]} -g MEM", 1, 3)
    tick("0,1", 200)
    results = [first.end().json]
    tick(1, 30)
    results.append(second.end().json)
    results.append(one_rank(daemon, "-c 0,1 -g MEM", 2, 3))  # on new tallies

    job = merged(report, *results[::-1])
    truth = daemon.machine.truth
    reads = truth("imc:0", CAS_READS)
    assert reads < sum(total(result, event=READS)["value"] for result in results)
    assert Result(json.dumps(job)).total(READS) == total(job, event=READS)["value"] == reads
    retired = truth("cpu:0", INSTRUCTIONS) + truth("cpu:1", INSTRUCTIONS)
    assert total(job, event=RETIRED)["value"] == retired
    assert job["seconds"] == pytest.approx(4)
    assert total(job, name=BANDWIDTH)["value"] == pytest.approx(64e-6 * reads / 4)
    assert [rank["rank"] for rank in job["ranks"]] == [0, 1, 2] and not job["merged"]["warnings"]


def test_a_marker_warning_counts_ranks_only_if_there_are_several(daemon, report):
    warning = {"kind": "open", "text": "a region was left open"}
    result = {**one_rank(daemon, size=1), "markers": {"warnings": [warning]}}
    assert '"a region was left open"' in report("--format", "html", result)
    ranks = [copy(result, rank, f"node{rank}", size=2) for rank in (0, 1)]
    (text,) = merged(report, *ranks)["merged"]["warnings"]
    assert text.startswith("in 2 of 2 ranks, such as 2.json: a region")


def test_overlap_on_different_counters_is_an_estimate(daemon, report):
    first = begin(daemon, "-c 0 -g MEM", 0)
    daemon.machine("tick --cpu 0,1 --over 3 --detach 300000 + advance 1")
    second = begin(daemon, "-c 1 -g MEM", 1)
    daemon.machine.advance(1)
    results = [first.end().json]
    daemon.machine.advance(1)
    results.append(second.end().json)
    for count in results[1]["counts"]:
        count["readings"][0]["tally"] += 10**6
    reads = total(merged(report, *results), event=READS)
    assert reads["status"] == "scaled" and "overlap" in reads["reason"]
    assert reads["value"] == pytest.approx(daemon.machine.truth("imc:0", CAS_READS))


def test_ranks_that_rotate_together_are_not_doubled(daemon, report):
    groups = "-c 0 -g L2 -g L3 -g BRANCH -g TLB_DATA -g TLB_INSTR -g MEM"
    outer = begin(daemon, groups, 0)
    daemon.machine.advance(0.015)
    inner = begin(daemon, groups, 1)
    daemon.machine("tick --cpu 0 --over 0.08 8000")
    results = [inner.end().json]
    daemon.machine.advance(0.015)
    results.append(outer.end().json)
    assert results[0]["passes"] > 1
    job = merged(report, *results)
    assert job["totals"]["counts"][0]["value"] == daemon.machine.truth("cpu:0", INSTRUCTIONS)
    for ours, theirs in zip(job["totals"]["counts"], results[1]["totals"]["counts"]):
        assert (ours["value"], ours["status"]) == (theirs["value"], theirs["status"])


def test_a_timeline_reads_as_its_last_line(daemon, report, tmp_path):
    work = daemon.machine.command("tick --cpu 0 --over 0.035 1000")
    text = daemon.pmugate("stat -c 0 -g MEM -t 10ms --format json -o -", work).stdout
    last = text.splitlines()[-1]
    (tmp_path / "whole").write_text(text)
    assert report("whole") == report(json.loads(last))


def test_hosts_add_up_and_ratios_do_not(daemon, report):
    one = one_rank(daemon, size=5)
    ranks = [copy(one, 0, "n10"), copy(one, 3, "n9"), copy(one, 3, "n8")]
    job = merged(report, *ranks)
    for name, factor in (VOLUME, 2), (BANDWIDTH, 2), ("CPI", 1), ("Runtime", 1):
        expected = factor * total(one, name=name)["value"]
        assert total(job, name=name)["value"] == pytest.approx(expected)
    assert "leaves out" in total(job, event=READS)["note"]
    assert [host["host"] for host in job["hosts"]] == ["n9", "n10"]
    assert (job["merged"]["missing"], job["merged"]["duplicates"]) == ([[1, 2], [4, 4]], [[3, 3]])
    assert "missing ranks (3): 1-2,4" in report(*ranks)
    for name in "text", "json", "csv":
        assert report("--format", name, job) == report("--format", name, *ranks)
    assert "0.json is merged already" in report(job, one, status=65)


def test_a_rank_without_a_daemon_is_listed(daemon, report):
    one = one_rank(daemon)
    daemon.stop()
    done = daemon.pmugate("stat -g MEM --format json -o -", ["true"], env=launched(1, 2))
    lost = json.loads(done.stdout)
    assert "unavailable" in report(lost)
    job = merged(report, lost, one)
    assert job["ranks"][1]["unmeasured"] and "measured nothing" in job["merged"]["warnings"][0]
    assert total(job, event=READS)["value"] == total(one, event=READS)["value"]


@pytest.mark.parametrize(
    "arguments", ["stat -m -c 0-3 -g MEM --per-cpu", "stat -c 0 -g MEM -g L2", "topdown -c 0,1"]
)
def test_one_file_reads_as_it_was_printed(daemon, report, arguments):
    pair = "begin=a work=600 meet only=0 [ advance=10 ] meet end=a"
    steps = shlex.split(f"threads=2 [ pin {pair} ]")
    arguments += "" if " -m " in arguments else " --replay"  # so that no pass is missed
    stored = json.loads(marked(daemon, f"{arguments} --format json", steps))
    options = ["--per-cpu"] if "--per-cpu" in arguments else []
    again, first = (
        text.split("Pre-empted")[0] for text in (report(*options, stored), marked(daemon, arguments, steps))
    )
    # The command's CPU time is the host's.
    cpu_time = re.compile(r"command\s+for\s+[\d.]+")
    assert cpu_time.sub("", again) == cpu_time.sub("", first)
    assert merged(report, stored) == stored
    rows = list(csv.DictReader(io.StringIO(report("--format", "csv", stored))))
    counts = [row["value"] for row in rows if row["kind"] == "count"]
    assert [float(v) if v else None for v in counts] == [c["value"] for c in stored["counts"]]
    job = merged(report, copy({**stored, "job": {}}, 0, "a"), copy({**stored, "job": {}}, 1, "b"))
    for ours, theirs in zip(job["totals"]["metrics"], stored["totals"]["metrics"]):
        assert ours.get("bottleneck") == theirs.get("bottleneck")
        if ours["name"] == "CPI" or ours["unit"] == "%":
            assert ours["value"] == pytest.approx(theirs["value"])


def test_regions_across_ranks_keep_their_names(daemon, report):
    def rank(i):
        steps = [f"pin={i}", f"begin={ODD_NAME}", f"work={600 + i}", "advance=10", f"end={ODD_NAME}"]
        arguments = f"stat -m -c {i} -g MEM --format json"
        return json.loads(marked(daemon, arguments, steps, **launched(i, 2)))

    ranks = [rank(0), rank(1)]
    region = only(merged(report, *ranks)["region_totals"])
    assert (region["name"], region["calls"], len(region["visits"])) == (ODD_NAME, 2, 2)
    assert total(region, event=RETIRED)["value"] == total(region, event=READS)["value"] == 1201
    assert 'Region =1+1,"b"\\x0a</script>' in report(*ranks)
    for words in [], ["--diff"]:
        rows = csv.DictReader(io.StringIO(report("--format", "csv", *words, *ranks)))
        assert {row["region"] for row in rows} == {"", "'" + ODD_NAME}

    ranks[1]["end_ns"] = ranks[0]["end_ns"]
    region = only(merged(report, *ranks)["region_totals"])
    assert total(region, event=RETIRED)["status"] == "ok"
    assert total(region, event=READS)["status"] == "scaled"
    assert total(region, event=READS)["value"] < 1201


def test_bad_files_are_named(daemon, report, tmp_path):
    one = one_rank(daemon)
    text = json.dumps(one, indent=1)
    for content, cause in [
        (text[: len(text) // 2], "truncated"),
        ("", "empty"),
        ("kind,group\n", "not a whole JSON result"),
        ('{"name": 1}', "not a result of pmugate"),
        (text.replace('"format": 1', '"format": 2'), "newer"),
        (text.replace('"exit_status": 0', f'"x": {2**63}'), "2^63"),
        (json.dumps(copy(one, 1, "b", id="8")), "another job"),
        (json.dumps(copy(one, 1, "b")).replace('"skx"', '"icx"'), "another processor"),
        (json.dumps(one_rank(daemon, "-c 0 -g CLOCK", 1)), "other events"),
    ]:
        (tmp_path / "bad").write_text(content)
        message = report(one, "bad", status=65)
        assert message.startswith("pmugate: bad") and cause in message
    assert "different jobs" in report("--any-job", one, copy(one, 0, "b", id="8"))
    (tmp_path / "saved").write_text("\ufeff" + text.replace("\n", "\r\n"))
    assert report("saved") == report(one)


def test_diff(daemon, report):
    small, large = one_rank(daemon, f"-c 0 -e {RETIRED}"), one_rank(daemon, f"-c 0,1 -e {RETIRED}")
    row = only([row for row in merged(report, "--diff", small, large)["diff"] if "event" in row])
    a, b = (total(result, event=RETIRED)["value"] for result in (small, large))
    assert (row["a"]["value"], row["b"]["value"], row["change"]) == (a, b, (b - a) / a)
    assert f"{(b - a) / a:+.1%}" in report("--diff", small, large)
    assert "with the same groups" in " ".join(report("--diff", small, one_rank(daemon)).split())
    failed = merged(report, "--diff", small, {**large, "exit_status": 3})
    assert (failed["a_exit_status"], failed["b_exit_status"]) == (0, 3)


def test_many_ranks_show_progress_on_a_terminal_and_a_short_report(daemon, report, tmp_path):
    one = one_rank(daemon, f"-c 0 -e {RETIRED}", size=250)
    for i in range(250):
        (tmp_path / f"run.{i}.json").write_text(json.dumps(copy(one, i, f"n{i}")))
    ours, theirs = pty.openpty()
    text = report("run.*.json", stderr=theirs)
    os.close(theirs)
    shown = read_terminal(ours, until="\x1b[K")
    os.close(ours)
    assert "\rpmugate: merged 200 of 250 files\r\x1b[K" in shown
    assert len(text.splitlines()) < 110 and len(report("--all", "run.*.json").splitlines()) > 1000
    with open(tmp_path / "log", "w") as log:
        report("run.*.json", stderr=log)
    assert (tmp_path / "log").read_text() == ""


def test_software_events_beside_the_daemons_add_up(daemon, report):
    ranks = [one_rank(daemon, "-c 0 -g MEM -e page-faults", rank, 3) for rank in (0, 1)]
    faults = [total(rank, event="page-faults")["value"] for rank in ranks]
    if None in faults:
        pytest.skip("this kernel lets users count no software events")
    job = merged(report, *ranks, copy(ranks[0], 2, "z"))
    assert total(job, event="page-faults")["value"] == sum(faults) + faults[0] > 0
    counts = select(job["counts"], event="page-faults")
    assert [count["value"] for count in counts] == [sum(faults), faults[0]]
    assert total(job, event=READS)["value"] == daemon.machine.truth("imc:0", CAS_READS) // 2 * 3
    assert merged(report, job)["totals"] == job["totals"]
    assert "page-faults" in report("--format", "html", ranks[0])


def test_joint_peaks_of_ranks_come_with_a_warning(make_daemon, report):
    daemon = make_daemon("spr simulated-clock")
    ranks = [one_rank(daemon, f"-c {rank} -g L3_OCCUPANCY", rank) for rank in (0, 1)]
    assert "joint peaks" in only(merged(report, *ranks)["merged"]["warnings"])
