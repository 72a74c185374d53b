"""What `pmugate stat` and `pmugate info` print, on small and large machines."""

from __future__ import annotations

import csv
import io
import json
import re

from harness import USER, Daemon, Result

WORK = "instructions=3000000000 cycles=1500000000 ref-cycles=1050000000"


def report(daemon: Daemon, arguments: str, work: str = "tick 1000") -> str:
    """Of a run that takes a second."""
    command = daemon.machine.command(f"fault still + {work} + advance 1")
    done = daemon.pmugate(f"stat {arguments}", command)
    assert done.returncode == 0, done.stderr
    return done.stderr


def rows(text: str) -> list[list[str]]:
    assert max(map(len, text.splitlines())) <= 100, text
    return [re.split(" {2,}", line.strip()) for line in text.splitlines()]


def test_one_cpu_has_no_extremes(make_daemon):
    daemon = make_daemon("skx simulated-clock")
    text = report(daemon, "-c 2 -g MEM", f"work --cpu 2 {WORK} memory-read=6400000000")
    assert "SIMULATED" in text and "Min" not in text
    for row in (
        ["Group MEM (simulated)"],
        ["Event", "CPU 2"],
        ["INST_RETIRED.ANY", "3,000,000,000"],
        ["Event", "Socket 1"],
        ["UNC_M_CAS_COUNT.RD", "100,000,000"],
        ["CPI", "0.5000"],
        ["Memory read data volume [GBytes]", "6.400"],
        ["Memory read bandwidth [MBytes/s]", "6,400.00"],
    ):
        assert row in rows(text)


def test_256_cpus_fit_one_screen(make_daemon):
    daemon = make_daemon("skx sockets=4 cores=32 threads=2 simulated-clock")
    work = f"work --cpu 0-254 {WORK} + work --cpu 7 instructions=1000000000"
    text = report(daemon, "-c 0-255 -g MEM", work)
    table = rows(text)
    assert len(table) < 45
    assert ["Event", "256 CPUs", "Min", "Max"] in table
    assert ["Event", "4 sockets", "Min", "Max"] in table
    assert ["INST_RETIRED.ANY", "766,000,000,000", "0", "4,000,000,000"] in table
    assert ["CPI", "0.4993", "0.3750", "0.5000"] in [row[:4] for row in table]
    assert text.count("none on 1 of 256") == " ".join(text.split()).count("the CPU was idle") == 1

    table = rows(report(daemon, "-c 0-255 -g MEM --per-cpu", work))
    assert ["7", "4,000,000,000", "1,500,000,000", "1,050,000,000"] in table
    assert ["3", "5", "0", "0"] in table  # socket, channel, reads, writes


def test_the_formats_agree(make_daemon):
    daemon = make_daemon("skx absent=imc:1 simulated-clock")
    arguments = "-c 0,2 -g MEM --format"
    work = f"work --cpu 0,2 {WORK} memory-read=6400"
    result = Result(report(daemon, f"{arguments} json", work))
    table = list(csv.DictReader(io.StringIO(report(daemon, f"{arguments} csv", work))))

    counts = [row for row in table if row["kind"] == "count"]
    assert {row["status"] for row in counts} == {"ok", "unavailable"}
    assert {row["source"] for row in table} == {result["source"]} == {"simulator"}
    assert [(r["name"], r["counter"], r["id"], r["value"], r["reason"]) for r in counts] == [
        (
            r["event"],
            r["counter"],
            str(r["id"]),
            "" if r["value"] is None else str(r["value"]),
            r.get("reason", ""),
        )
        for r in result["counts"]
    ]
    assert result["totals"]["counts"][0]["value"] == 6_000_000_000
    assert ("total", "CPI", "0.5") in [(r["kind"], r["name"], r["value"]) for r in table]


def test_a_users_names_stay_text(make_daemon):
    daemon = make_daemon("skx simulated-clock")
    group = daemon.machine.directory / "mine.txt"
    group.write_bytes(b'EVENTSET\nFIXC0 INSTR_RETIRED_ANY\n\nMETRICS\n=A1,"\xb5" FIXC0\n')
    group.chmod(0o644)
    arguments = "-c 0 -g ./mine.txt --format"
    assert '=A1,"\\xb5"' in report(daemon, f"{arguments} text")
    assert Result(report(daemon, f"{arguments} json")).metric('=A1,"\ufffd"')["status"] == "ok"
    assert '"\'=A1,""\ufffd"""' in report(daemon, f"{arguments} csv")


def test_info(make_daemon):
    faults = "unpopulated=imc:0:2 drops-writes=imc:1:4"
    daemon = make_daemon(f"skx {faults}", "[everyone]\nallow = core\n")
    daemon.machine(f"cgroup {USER} /job 1,5")
    text = daemon.pmugate("info").stdout
    table = rows(text)
    assert "SIMULATED" in text and "Skylake-SP (skx)" in text and "uncore (not yours)" in text
    for row in (
        ["Topology", "2 sockets, 2 NUMA nodes, 2 L3 caches, 4 cores, 8 CPUs"],
        ["Socket 1", "CPUs 2-3,6-7"],
        ["Your grants", "core"],
        ["Your CPUs", "1,5"],
    ):
        assert row in table
    assert re.search(r"imc 2 +unpopulated +socket 0: \w", text)
    assert re.search(r"imc 4 +failed +socket 1: \w", text)

    info = json.loads(daemon.pmugate("info --format json").stdout)
    assert info["caller"] == {"grants": ["core"], "cpus": [1, 5]}
    assert info["caches"] == [] and "L1 size" not in text  # the host's are not this machine's
    assert [cpu["socket"] for cpu in info["topology"]] == [0, 0, 1, 1, 0, 0, 1, 1]
    units = {unit["name"]: unit for unit in info["units"]}
    assert {"name": "PMC3", "bits": 48} in units["core"]["counters"]
    assert [
        (box["id"], box["instance"], box["state"]) for box in units["imc"]["boxes"] if box["reason"]
    ] == [(0, 2, "unpopulated"), (1, 4, "failed")]


def test_info_is_compact_on_1024_failed_cpus(make_daemon):
    text = make_daemon("skx sockets=8 cores=64 threads=2 drops-writes=cpu").pmugate("info").stdout
    # A line for each socket and each kind of unit, and one for all the failures.
    assert len(rows(text)) < 40 and text.count("failed") == 1 and "CPUs 0-1023: " in text


def test_info_with_no_live_unit(make_daemon):
    done = make_daemon("nopmu").pmugate("info")
    assert done.returncode == 0 and "hypervisor" in done.stdout
    assert ["core", "cpu", "0 of 8"] in [row[:3] for row in rows(done.stdout)]


def test_metrics_come_first_and_once(make_daemon):
    daemon = make_daemon("clx simulated-clock")
    text = report(daemon, "-c 2 -g MEM -g MEM_RDT", f"work --cpu 2 {WORK} memory-read=6400000000")
    names = [row[0] for row in rows(text)]
    assert names.count("CPI") == 1
    assert names.count("Memory bandwidth [MBytes/s]") == 2  # the socket's, and the CPU's own
    assert names.index("Group MEM_RDT (simulated)") < names.index("Events of MEM (simulated)")


def test_info_of_a_healthy_node_lists_no_box(make_daemon):
    text = make_daemon("spr cores=4 numa=2").pmugate("info").stdout
    assert "lacking" not in text and "Where and why" not in text
    assert ["NUMA node 3", "CPUs 6-7,14-15"] in rows(text)


def test_a_missing_grant_is_said_before_the_command_starts(make_daemon):
    daemon = make_daemon("skx", "[everyone]\nallow = core\n")
    done = daemon.pmugate("stat -c 0 -g MEM", ["sh", "-c", "echo started >&2"])
    assert done.stderr.splitlines()[:2] == [
        "pmugate: some values will be missing, since you are not granted 'uncore'",
        "started",
    ]
