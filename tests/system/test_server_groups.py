"""Groups and top-down from Ice Lake on. Expectations are worked by hand, or from Intel's codes."""

import json
from pathlib import Path

import pytest
from harness.mounted import need_cpus, preload_env
from harness.result import Result, only

FORESTS = ["srf", "cwf"]
MODELS = ["icx", "spr", "emr", "gnr", *FORESTS]
GOLDEN_COVE = ["spr", "emr", "gnr"]
WALK_TIMES = ["miss duration", "walk share"]
FILES = sorted(Path(__file__).parents[2].glob("groups/intel/*.txt"))
each_model = pytest.mark.parametrize("model", MODELS)


def values(result):
    return {row["name"]: row.get("value") for row in result["totals"]["metrics"]}


def own_group(daemon, text):
    path = daemon.directory / "OWN.txt"
    path.write_text(text)
    path.chmod(0o644)
    return path


@each_model
def test_metrics_have_cascade_lakes_names_and_the_linter_is_silent(make_daemon, model):
    daemon = make_daemon(model, start=False)

    def names(arch):
        groups = json.loads(daemon.pmugate(f"groups --arch {arch} --format json").stdout)["groups"]
        assert all("cannot be counted" in g["fault"] for g in groups if "metrics" not in g)
        return {
            g["name"]: {(m["name"], m["unit"]) for m in g["metrics"]}
            for g in groups
            if "metrics" in g
        }

    old, new = names("clx"), names(model)
    unsupported = {"srf": {"L2", "CYCLE_STALLS"}, "cwf": {"L2", "L3", "CYCLE_STALLS"}}
    assert set(old) - set(new) == unsupported.get(model, set())
    assert set(new) - set(old) == ({"HBM"} if model == "spr" else set())
    lacking = {"L1I request rate", "L1I miss ratio"} if model in GOLDEN_COVE else set()
    if model in FORESTS:
        lacking = {"AVX DP", "AVX512 DP", "AVX SP", "AVX512 SP", "Vectorization ratio"}
    if model == "cwf":
        lacking |= {f"DTLB {kind} {time}" for kind in ("load", "store") for time in WALK_TIMES}
    for group in set(old) & set(new):
        assert new[group] == {metric for metric in old[group] if metric[0] not in lacking}, group

    for path in FILES:
        (daemon.directory / path.name).write_text(path.read_text())
        (daemon.directory / path.name).chmod(0o644)
    copies = " ".join(str(daemon.directory / path.name) for path in FILES)
    done = daemon.pmugate(f"groups check --arch {model} {copies}")
    assert (done.returncode, done.stdout) == (0, "")


def formulas(model, count):
    """What the metrics must be, from count(box, control)."""

    def core(event, umask, cmask=0, edge=0):
        return count("cpu:0", event | umask << 8 | edge << 18 | cmask << 24)

    def pick(icx, golden_cove, forest):
        return {"icx": icx, "srf": forest, "cwf": forest}.get(model, golden_cove)

    instructions, cycles = core(0xC0, 0), core(0x3C, 0)
    yield "CACHE", {"L1D miss ratio": core(0xD1, pick(8, 8, 0x40)) / core(0xD0, 0x81)}
    code_misses = core(*pick((0x83, 2), (0x24, 0xE4), (0x80, 2)))
    yield "ICACHE", {"L1I miss rate": code_misses / instructions}

    def walks(name, event):
        misses, busy = core(event, 0x0E), core(event, 0x10, 1)
        return {f"{name} misses": misses, f"{name} miss duration": busy / misses}

    loads, stores = pick((0x08, 0x49), (0x12, 0x13), (0x08, 0x49))
    data = {**walks("DTLB load", loads), **walks("DTLB store", stores)}
    yield "TLB_DATA", {name: data[name] for name in data if model != "cwf" or "misses" in name}
    yield "TLB_INSTR", walks("ITLB", pick(0x85, 0x11, 0x85))

    event, umask = pick((0x14, 9), (0xB0, 9), (0xCD, 3))
    busy, bursts = core(event, umask, 1), core(event, umask, 1, edge=1)
    yield "DIVIDE", {"Divider busy": 100 * busy / cycles, "Divider burst length": busy / bursts}

    if model == "cwf":
        hits, misses = (count("cpu:0", 1 << 40 | umask << 8 | 0x24) for umask in (0xBF, 0x7F))
        yield "L2CACHE", {"L2 miss ratio": misses / (hits + misses)}
        lines, dp, sp = None, core(0xC8, 1), core(0xC8, 2)
    elif model == "srf":
        yield "L2CACHE", {"L2 miss ratio": core(0x24, 1) / (core(0x24, 1) + core(0x24, 2))}
        lines = sum(core(0x25, state) for state in (2, 4, 8, 0x10)), core(0x26, 2)
        dp, sp = core(0xC8, 1), core(0xC8, 2)
    else:
        yield "L2CACHE", {"L2 miss ratio": core(0x24, 0x3F) / core(0x24, 0xFF)}
        yield "L2", {"L2 load data volume": 64e-9 * core(0x51, 1)}
        load, miss = pick(((0xA3, 0x14, 20), (0xA3, 5, 5)), ((0xA6, 0x21, 5), (0x47, 5, 5)), None)
        yield "CYCLE_STALLS", {
            "Stalls with a load pending": 100 * core(*load) / cycles,
            "Stalls with an L2 miss pending": 100 * core(*miss) / cycles,
        }
        lines = core(pick(0xF1, 0x25, 0), 0x1F), core(*pick((0xF0, 0x40), (0x26, 2), None))
        dp = core(0xC7, 1) + 2 * core(0xC7, 4) + 4 * core(0xC7, 0x10) + 8 * core(0xC7, 0x40)
        sp = core(0xC7, 2) + 4 * core(0xC7, 8) + 8 * core(0xC7, 0x20) + 16 * core(0xC7, 0x80)
    if lines:
        yield "L3", {"L3 load data volume": 64e-9 * lines[0], "L3 data volume": 64e-9 * sum(lines)}

    cas = {"icx": [(0x0F04, 0x3004)], "spr": [(0xCF05, 0xF005)], "emr": [(0xCF05, 0xF005)]}
    channels = cas.get(model, [(0xCF05, 0xF005), (0xCF06, 0xF006)])
    read, written = (64 * sum(count("imc:0", code) for code in codes) for codes in zip(*channels))
    yield "MEM", {"Memory read data volume": read / 1e9, "Memory write data volume": written / 1e9}
    for kind, operations in ("DP", dp), ("SP", sp):
        yield f"FLOPS_{kind}", {f"{kind} operations": operations / 1e9}
        yield f"MEM_{kind}", {"Operational intensity": operations / (read + written)}

    yield "NUMA", {"Remote data volume": 64e-9 * (count("cha:0", 0x250) + count("cha:0", 0x850))}
    yield "UPI", {"Link send data volume": 64e-9 / 9 * count("upi:0", 0x0F02)}


@each_model
def test_metrics_are_those_of_intels_events(make_daemon, model):
    # Every run of so many ticks counts the same, so the truth of the first holds for the others.
    daemon, work = make_daemon(model), "tick --cpu 0 1000000"
    daemon.machine(work)
    for group, expected in list(formulas(model, daemon.machine.truth)):
        found = values(daemon.stat(f"-c 0 -g {group}", work))
        assert {name: found[name] for name in expected} == pytest.approx(expected), group


@each_model
def test_cstate_counts_each_core_once(make_daemon, model):
    daemon = make_daemon(f"{model} cores=8 fused=2")
    daemon.machine("fault still")
    found = values(daemon.stat("-c 0,8 -g CSTATE", "work --cpu 0,8 uncore-clocks=1e12 c6-cores=3"))
    cores = [found[f"cstate_c{state}"] for state in (0, 3, 6)]
    assert cores == pytest.approx([10, 0, 6])


def test_hbm_is_apart_from_ddr_and_unavailable_without_it(make_daemon):
    work = "work --cpu 0 hbm-read=8192e6 hbm-write=4096e6 memory-read=1024e6"
    found = values(make_daemon("spr hbm").stat("-c 0 -g HBM -g MEM", work))
    names = "HBM read data volume", "HBM write data volume", "Memory data volume"
    assert [found[name] for name in names] == pytest.approx([8.192, 4.096, 1.024])

    daemon = make_daemon("spr")
    events = "EVENTSET\nMBOX0C0 CAS_COUNT_RD\nHBM0C0 CAS_COUNT_RD\n"
    path = own_group(daemon, events + "METRICS\nBoth MBOX0C0+HBM0C0\nDDR MBOX0C0")
    found = values(daemon.stat(f"-c 0 -g {path}", work))
    assert found["Both"] == found["DDR"] > 0
    assert daemon.stat("-c 0 -g HBM", work).metric("HBM data volume")["status"] == "unavailable"


@pytest.mark.parametrize("slots", ["", "FIXC3 TOPDOWN_SLOTS\n"], ids=["bare", "declared"])
def test_a_tma_counter_is_a_fraction_of_the_slots(make_daemon, slots):
    daemon = make_daemon("spr threads=1")
    events = f"EVENTSET\n{slots}TMA0 RETIRING\nTMA3 BACKEND_BOUND\n"
    path = own_group(daemon, events + "METRICS\nA TMA0\nB 1/TMA3\nC BACKEND_BOUND\n")
    result = daemon.stat(f"-c 0,1 -g {path}", "work --cpu 0,1 dram-bound=1e9")
    total, retiring, back_end = (daemon.machine.truth("cpu:0", n << 8) for n in (4, 0x80, 0x83))
    found = values(result)
    assert total == 6e9 and 0 < retiring < back_end
    assert found["A"] == pytest.approx(retiring / total, abs=1 / 255)
    assert 1 / found["B"] == pytest.approx(back_end / total, abs=1 / 255)
    assert found["C"] == pytest.approx(2 * back_end, rel=0.01)
    assert daemon.pmugate(f"groups check {path}").stdout == ""


@pytest.mark.parametrize("line", ["MBOX0C0 CAS_COUNT_RD", "MBOXC0 CAS_COUNT_SCH0_RD"])
def test_a_stray_uncore_line_fails_its_metrics_or_else_the_group(make_daemon, line):
    daemon = make_daemon("gnr")
    text = f"EVENTSET\nFIXC0 INSTR_RETIRED_ANY\n{line}\nMETRICS\nGood FIXC0\n"
    refused = daemon.pmugate(f"stat -c 0 -g {own_group(daemon, text)}", ["true"])
    assert refused.returncode == 65 and "OWN.txt:3" in refused.stderr
    path = own_group(daemon, f"{text}Bad {line.split()[0]}\n")
    result = daemon.stat(f"-c 0 -g {path}", "tick --cpu 0 10")
    assert result.metric("Good")["status"] == "ok"
    assert "it needs line 3" in result.metric("Bad")["reason"]


def bottleneck(rows):
    return [row["name"] for row in rows if row["bottleneck"]]


@each_model
def test_topdown_finds_the_wait_for_memory(make_daemon, model):
    daemon = make_daemon(model)
    work = daemon.machine.command("work --cpu 0 dram-bound=1e9")
    done = daemon.pmugate("topdown -l 3 --replay -c 0 --format json -o -", work)
    rows = Result(done.stdout)["totals"]["metrics"]
    assert sum(row["value"] for row in rows if row["level"] == 1) == pytest.approx(100)
    if model in FORESTS:
        assert bottleneck(rows)[:2] == ["Backend_Bound", "Resource_Bound"]
    else:
        assert bottleneck(rows) == ["Backend_Bound", "Memory_Bound", "DRAM_Bound"]


@pytest.mark.parametrize("model", ["icx", "spr", "srf"])
def test_regions_get_level_1_from_general_events(make_daemon, model):
    need_cpus(0, 1)
    daemon = make_daemon(f"{model} rdpmc=2 watchdog")
    program = [daemon.machine.build.root / "tests/marked", "pin=0", "begin=a", "work=500", "end=a"]
    env = preload_env(daemon.machine)
    done = daemon.pmugate("topdown -m -c 0 --format json", program, env=env)
    rows = only(Result(done.stderr)["regions"])["metrics"]
    assert [row["status"] for row in rows] == ["ok"] * 4
    assert "PERF_METRICS" not in done.stderr
    refused = daemon.pmugate("topdown -m -l 2 -c 0", program, env=env)
    assert refused.returncode == 65 and "try a lower --level" in refused.stderr
