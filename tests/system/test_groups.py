"""Every group on every model, against a physical profile. Expectations are worked by hand."""

import pytest

# On each of CPUs 0 and 2, which are on different sockets.
PROFILE = """work --cpu 0,2 instructions=4e9 cycles=3e9 ref-cycles=2e9 branches=8e8 branch-misses=2e7
    dp-scalar=1e9 dp-128=2e9 dp-256=3e9 dp-512=4e9 sp-scalar=4e9 sp-128=3e9 sp-256=2e9 sp-512=1e9
    l2-read=64e9 l2-write=32e9 l3-read=16e9 l3-write=8e9 memory-read=4e9 memory-write=2e9
    package-joules=120 dram-joules=30"""
MODELS = ["hsx", "bdx", "skx", "clx"]


def totals(result):
    return {row["name"]: row for row in result["totals"]["metrics"]}


def traffic(level, inward, outward, gigabytes_in, gigabytes_out):
    return {
        f"{level} {inward} data volume": gigabytes_in,
        f"{level} {outward} data volume": gigabytes_out,
        f"{level} data volume": gigabytes_in + gigabytes_out,
    }


def expectations(model):
    yield "CLOCK", {"IPC": 4 / 3}
    yield "BRANCH", {
        "Branch rate": 0.2,
        "Branch misprediction rate": 0.005,
        "Branch misprediction ratio": 0.025,
        "Instructions per branch": 5,
    }
    yield "L2", traffic("L2", "load", "evict", 128, 64)
    yield "L3", traffic("L3", "load", "evict", 32, 16)
    yield "MEM", traffic("Memory", "read", "write", 8, 4)
    yield "ENERGY", {"Energy": 240, "Energy DRAM": 60}
    if model == "bdx":
        yield "FLOPS_DP", {"DP operations": 34, "Vectorization ratio": 500 / 6}
        yield "FLOPS_SP", {"SP operations": 64, "Vectorization ratio": 500 / 9}
    elif model != "hsx":
        yield "FLOPS_DP", {"DP operations": 98, "Vectorization ratio": 90}
        yield "FLOPS_SP", {"SP operations": 96, "Vectorization ratio": 60}


@pytest.mark.parametrize("model", MODELS)
def test_groups_give_back_the_physical_profile(make_daemon, model):
    daemon = make_daemon(model)
    for group, expected in expectations(model):
        result = daemon.stat(f"-c 0,2 -g {group}", PROFILE)
        found = {name: row["value"] for name, row in totals(result).items()}
        for name, value in {"CPI": 0.75, **expected}.items():
            assert found[name] == pytest.approx(value), (group, name)
            if name.endswith("data volume") and group != "MEM":
                bandwidth = found[name.replace("data volume", "bandwidth")]
                assert bandwidth * found["Runtime"] == pytest.approx(1000 * value), (group, name)


@pytest.mark.parametrize(
    "model, control", [("hsx", 0x10F0), ("bdx", 0x10F0), ("skx", 0x0451), ("clx", 0x0451)]
)
def test_l1_write_backs_have_each_generations_own_event(make_daemon, model, control):
    daemon = make_daemon(model)
    result = daemon.stat("-c 0 -g L2", "tick --cpu 0 1000")
    expected = 64e-9 * daemon.machine.truth("cpu:0", control)
    assert result.metric("L2 evict data volume")["value"] == pytest.approx(expected)


def measure_lines(daemon, lines):
    path = daemon.directory / "OWN.txt"
    events = "FIXC0 INSTR_RETIRED_ANY\nFIXC1 CPU_CLK_UNHALTED_CORE"
    path.write_text(f"EVENTSET\n{events}\nMETRICS\n" + "\n".join(lines))
    path.chmod(0o644)
    return daemon.stat(f"-c 0,2 -g {path}", PROFILE)["totals"]["metrics"]


def test_only_what_grows_with_its_counts_is_summed(make_daemon):
    expected = {
        "Sum 2*(FIXC0-FIXC1)": 4e9,
        "Clamped max(0,FIXC0-FIXC1)": 2e9,
        "Rounded floor(FIXC0/2^3)": 1e9,
        "Weighted FIXC0*FIXC1/FIXC0": 6e9,
        "Ratio 1-FIXC1/FIXC0": 0.25,
        "Rest 1-FIXC1/4E9": 0.25,
        "Inverse 1E9/FIXC0": 0.25,
        "Root sqrt(FIXC0/1E9)": 2,
    }
    rows = measure_lines(make_daemon(), expected)
    assert [row["value"] for row in rows] == pytest.approx(list(expected.values()))


def test_a_formula_is_never_cut_short_in_silence(make_daemon):
    faults = {
        "A FIXC0% FIXC1": "without spaces",
        "B FIXC0 % FIXC1": "without spaces",
        "C 2*(FIXC0 +FIXC1) +FIXC0": "without spaces",
        "D sqrt (FIXC0)": "without spaces",
        "E [B] (FIXC0) -FIXC1": "without spaces",
        "F FIXC0*64 # was FIXC1": "line of its own",
        "Mean # of cycles FIXC1": "",
        "Share in % 100*FIXC1/FIXC0": "",
        "Volume sum [B] (FIXC0+FIXC1)": "",
        "Level 2 FIXC0": "",
    }
    for row, (line, fault) in zip(measure_lines(make_daemon(), faults), faults.items()):
        assert row["status"] == ("unavailable" if fault else "ok"), line
        assert fault in row.get("reason", ""), line
