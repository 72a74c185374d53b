"""Values of cores, L3 caches and dies, and counters that go in pairs, on simulated Zen machines."""

import csv
import io
import json
import re

import pytest
from harness.result import Result, only, select

MERGED = "r103,r203,r403"  # each takes an even counter and the one above it


def plan(daemon, events):
    done = daemon.pmugate(f"plan --arch zen4 -e {events} --format json")
    return json.loads(done.stdout)["counts"]


def test_a_plan_shows_both_counters_of_a_pair(make_daemon):
    daemon = make_daemon(start=False)
    counts = plan(daemon, MERGED)
    pairs = sorted((row["counter"], row["partner"], row["pass"]) for row in counts)
    assert pairs == [("PMC0", "PMC1", 0), ("PMC2", "PMC3", 0), ("PMC4", "PMC5", 0)]
    assert re.search(r"r103 +PMC\d\+PMC\d", daemon.pmugate("plan --arch zen4 -e r103").stdout)

    counts = plan(daemon, f"{MERGED},rc0")
    assert {row["pass"] for row in counts} == {0, 1}
    assert "partner" not in only(select(counts, event="rc0"))


@pytest.mark.parametrize(
    "events, passes",
    [("rc0,rc1,rc2,rc3,rc4", 1), ("rc0,rc1,rc2,rc3,rc4,r76", 2), ("r103,r203,rc0", 1), (MERGED, 2)],
)
def test_passes_leave_the_watchdog_its_general_counter(make_daemon, events, passes):
    daemon = make_daemon("zen3 watchdog")
    result = daemon.stat(f"-c 0 -e {events} --replay", "tick --cpu 0 1000")
    for row in result["counts"]:
        assert row["status"] == "ok" and row["counter"] != "PMC0"
        # The machine has seen every run, and a value is of one.
        assert row["value"] * passes == daemon.machine.truth("cpu:0", int(row["event"][1:], 16))
    assert daemon.machine.spoiled() == []


def test_a_refusal_names_the_watchdog_and_the_pairs(make_daemon):
    done = make_daemon("zen3 watchdog").pmugate(f"stat -m -c 0 -e {MERGED}", ["true"])
    assert done.returncode == 65 and "NMI watchdog, and some take two" in done.stderr


def test_runs_are_compared_without_a_fixed_counter(make_daemon):
    daemon = make_daemon("zen3")
    group = daemon.machine.directory / "rates.txt"
    events = [f"r{code:x}" for code in range(0xC1, 0xC8)]
    rates = [f"Rate{i} {event}/rc0" for i, event in enumerate(events)]
    group.write_text("\n".join(["EVENTSET", "rc0", *events, "METRICS", *rates, ""]))
    work = ["sh", "-c", '"$@"; test -e once && "$@"; touch once', "sh"]
    work += daemon.machine.command("tick --cpu 0 1000")
    done = daemon.pmugate(f"stat -c 0 -g {group} --replay --format json -o -", work)
    assert all("not do the same work" in row["note"] for row in json.loads(done.stdout)["counts"])


# Two cores an L3 cache, two caches a die, two dies a socket. CPU 16 is CPU 0's sibling.
NAPLES = "zen1 cores=8 ccxs=4 dies=2"
CPUS = "0,16,1,2,4,8"
WORK = f"tick --cpu {CPUS} 1000"
INSTRUCTIONS, MISSES, DRAM = "ex_ret_instr", "l3_misses", "dram_channel_data_controller_0"
CORE, PACKAGE = "RAPL_CORE_ENERGY", "RAPL_PKG_ENERGY"
DOMAINS = {
    CORE: ("core", [0, 1, 2, 4, 8]),
    MISSES: ("l3", [0, 1, 2, 4]),
    DRAM: ("die", [0, 1, 2]),
    PACKAGE: ("socket", [0, 1]),
}


@pytest.fixture
def naples(make_daemon):
    daemon = make_daemon(NAPLES)
    daemon.machine("fault still")
    (daemon.machine.directory / "mixed.txt").write_text(
        "\n".join(["EVENTSET", INSTRUCTIONS, *DOMAINS, "METRICS"])
        + f"\nCore {CORE}/{INSTRUCTIONS}\nCache {MISSES}/{INSTRUCTIONS}\nDie {DRAM}/{MISSES}\n"
    )
    return daemon


def report(daemon, options):
    work = daemon.machine.command(WORK)
    done = daemon.pmugate(f"stat -c {CPUS} -g ./mixed.txt -o - {options}", work)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_shared_value_appears_once_in_every_format(naples):
    idling = naples.machine.truth("df:0:1", 0x3807)
    result = Result(report(naples, "--format json"))
    for l3, target in enumerate(["l3:0:0", "l3:0:1", "l3:0:2"]):
        assert result.total(MISSES, id=l3) == naples.machine.truth(target, 0xFF0F000000000104) > 0
    assert result.total(DRAM, id=1) == naples.machine.truth("df:0:1", 0x3807) - idling > 0

    records = list(csv.DictReader(io.StringIO(report(naples, "--format csv"))))
    text = report(naples, "--per-cpu")
    for event, (scope, ids) in DOMAINS.items():
        wanted = [(scope, number) for number in ids]
        assert [(row["scope"], row["id"]) for row in result.counts(event)] == wanted
        assert [(row["scope"], int(row["id"])) for row in select(records, name=event)] == wanted
        total = only(select(result["totals"]["counts"], event=event))
        assert total["value"] == pytest.approx(result.total(event))
        (block,) = [block for block in text.split("\n\n") if event in block.split("\n")[0]]
        assert [int(line.split()[0]) for line in block.splitlines()[1:]] == ids
    assert all(heading in text for heading in ["5 cores", "4 L3 caches", "3 dies", "2 sockets"])


def test_a_mixed_metric_is_of_the_wider_domain(naples):
    result = Result(report(naples, "--format json"))

    def over(event, *ids):
        return sum(result.total(event, id=number) for number in ids)

    first = {
        ("Core", "core"): over(CORE, 0) / over(INSTRUCTIONS, 0, 16),
        ("Cache", "l3"): over(MISSES, 0) / over(INSTRUCTIONS, 0, 16, 1),
        ("Die", "die"): over(DRAM, 0) / over(MISSES, 0, 1),
    }
    for (name, scope), value in first.items():
        assert result.metric(name, scope=scope, id=0)["value"] == pytest.approx(value)

    assert not any("note" in row for row in result["metrics"]), "the other CPUs are idle"


def test_info_tells_the_cpus_of_each_die_and_cache(naples, make_daemon):
    text = naples.pmugate("info").stdout
    assert re.search(r"^Die 1 +CPUs 4-7,20-23$", text, re.M)
    assert re.search(r"^L3 cache 5 +CPUs 10-11,26-27$", text, re.M)
    assert "L3 cache 0" not in make_daemon("skx").pmugate("info").stdout


def test_a_dead_l3_is_reported_and_stops_nothing_else(make_daemon):
    daemon = make_daemon("zen5 frozen=l3")
    assert re.search(r"l3 +failed +L3 caches 0-3: .*frozen", daemon.pmugate("info").stdout)
    assert "No usable box: l3;" in daemon.pmugate("status").stdout
    doctor = daemon.pmugate("doctor")
    assert doctor.returncode == 0 and re.search(r"warning +unit +l3: 0 of 4", doctor.stdout)

    result = daemon.stat("-c 0 -g L3CACHE", "tick --cpu 0 1000")
    assert result.metric("CPI")["status"] == "ok"
    assert "frozen" in result.metric("L3 miss rate", scope="l3", status="unavailable")["reason"]


def test_a_unit_without_a_grant_is_not_called_dead(make_daemon):
    text = make_daemon("zen5", "[everyone]\nallow = core\n").pmugate("status").stdout
    assert "PMC0" in text and "No usable box" not in text


def test_wide_encodings_keep_the_list_of_events_in_columns(make_daemon):
    lines = make_daemon(start=False).pmugate("events --arch zen3 l3_misses").stdout.splitlines()
    assert lines[0].index("Scope") == lines[1].index(" l3 ") + 1
