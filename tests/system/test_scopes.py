"""Values of cores, L3 caches and dies, and counters that go in pairs, on simulated Zen machines."""

import csv
import io
import json
import re

import pytest
from harness.result import only, select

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
