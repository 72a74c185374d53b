"""The page's frame and data, without a browser. tests/cluster/test_page.py has what it draws."""

import json
import re
import shlex

import pytest
from harness.page import (
    AWKWARD_METRICS,
    AWKWARD_NAMES,
    awkward_group,
    cloned,
    launched,
    page,
    stored,
    stored_regions,
)

DISTURBED, UNAVAILABLE = 2, 3


@pytest.fixture
def daemon(make_daemon):
    return make_daemon("skx threads=1")


def column(data, name):
    """With its total."""
    (index,) = [i for i, column in enumerate(data["columns"]) if column["name"] == name]
    return {**data["columns"][index], "total": data["totals"][index]}


def test_it_loads_nothing_and_forbids_loading(daemon):
    document = page(daemon, [stored(daemon, "a", "stat -c 0", "tick --cpu 0 5")])
    metas = [e.attributes for e in document.elements if "http-equiv" in e.attributes]
    (policy,) = [meta["content"] or "" for meta in metas]
    assert policy.startswith("default-src 'none';") and ":" not in policy and "*" not in policy
    assert not any({"src", "href"} & set(element.attributes) for element in document.elements)
    assert re.findall(r"https?://[\w./]+", document.source) == ["http://www.w3.org/2000/svg"]
    assert document.data["source"] == "simulator"


def test_names_stay_text(daemon):
    steps = shlex.join(f"{step}={name}" for name in AWKWARD_NAMES for step in ["begin", "end"])
    document = page(daemon, [stored_regions(daemon, f"-C 0 -g {awkward_group(daemon)}", steps)])
    assert [element.tag for element in document.elements].count("script") == 2
    assert "<" not in document.text("data")
    assert [region["name"] for region in document.data["regions"]] == AWKWARD_NAMES
    assert [c["name"] for c in document.data["columns"] if c["is_metric"]] == AWKWARD_METRICS


def test_values_by_rank_and_cpu_and_a_missing_rank(daemon):
    def rank(cpu, cycles):
        work = f"work --cpu {cpu} instructions=1000 cycles={cycles}"
        return stored(daemon, f"a{cpu}", f"stat -c {cpu} -g CLOCK", work, launched(0, 4))

    node = [rank(1, 2000), rank(3, 500)]
    data = page(daemon, cloned([node, node], daemon.machine.directory, lacking={2})).data
    cpi = column(data, "CPI")
    value, _, _, note = cpi["total"]
    assert (value, cpi["ranks"]) == (1, [2, 0.5, 0.5])
    assert "missing" in data["texts"][note]
    parts = [(data["ids"][part["ids"]], part["cells"]) for part in cpi["parts"]]
    assert parts == [(["1", "3"], [2, 0.5]), (["3"], [0.5])]
    assert column(data, "INST_RETIRED.ANY")["total"][0] == "3000"
    assert data["missing"] == [[2, 2]]


def test_what_was_not_measured_has_a_reason_and_no_number(make_daemon):
    daemon = make_daemon("skx drops-writes=imc:0:4")
    data = page(daemon, [stored(daemon, "a", "stat -c 0 -g MEM", "tick --cpu 0 5")]).data
    value, status, reason, _ = column(data, "Memory bandwidth")["total"]
    assert (value, status) == (None, UNAVAILABLE)
    assert "memory channel 4" in data["texts"][reason]


def test_ceilings_are_given_or_say_how_they_were_made(daemon):
    files = [stored(daemon, "a", "stat -c 0,1 -g MEM_DP", "tick --cpu 0 5")]
    flops, bandwidth = page(daemon, files).data["ceilings"].values()
    # Two AVX-512 FMA units at 2.1 GHz, and six channels of DDR4-2666.
    assert (flops["value"], bandwidth["value"]) == (2 * 2100 * 2 * 8 * 2, 6 * 2666 * 8)
    assert "2 cores" in flops["origin"] and "6 channels" in bandwidth["origin"]
    given = page(daemon, files, "--peak-gflops 50.5 --peak-bandwidth 20").data["ceilings"]
    assert list(given.values()) == [{"value": 50500, "origin": ""}, {"value": 20000, "origin": ""}]


@pytest.mark.parametrize("value", ["0", "-1", "nan", "inf", "12x", "''"])
def test_a_ceiling_must_be_a_number_above_0(daemon, value):
    done = daemon.pmugate(f"report --format html --peak-gflops {value} a")
    assert (done.returncode, done.stdout) == (64, "")
    assert "a number above 0" in done.stderr


def with_samples(daemon, values):
    """A real timeline, with one sample a second of a metric that has these values."""
    path = stored(daemon, "t", "stat -c 0 -t 1s", "tick --cpu 0 5")
    header, *_, result = path.read_text().splitlines()
    samples = []
    for i, value in enumerate(values):
        status = {"status": "disturbed", "reason": "taken"} if value is None else {"status": "ok"}
        totals = {"metrics": [{"group": "G", "name": "M", "value": value, **status}]}
        samples.append(json.dumps({"type": "sample", "start": i, "end": i + 1, "totals": totals}))
    path.write_text("\n".join([header, *samples, result, ""]))
    return path


def test_a_long_timeline_keeps_its_means_peaks_and_gaps(daemon):
    values = [None if i == 1001 else i for i in range(2001)]
    data = page(daemon, [with_samples(daemon, values)]).data
    (line,) = data["timelines"]
    (series,) = line["series"]
    assert line["edges"] == [[i, min(i + 4, 2001)] for i in range(0, 2001, 4)]
    assert series["cells"][:250] == [i + 1.5 for i in range(0, 1000, 4)]
    assert (series["lows"][7], series["highs"][7], series["cells"][-1]) == (28, 31, 2000)
    assert series["cells"][250] == [None, DISTURBED, data["texts"].index("taken"), 0]


def test_a_damaged_sample_is_named_and_no_page_is_written(daemon):
    done = daemon.pmugate(f"report --format html {with_samples(daemon, [1, 'two', 3])}")
    assert (done.returncode, done.stdout) == (65, "")
    assert "/t:3: " in done.stderr
