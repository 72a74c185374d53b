"""Every group on every model, against a physical profile. Expectations are worked by hand."""

import json
from pathlib import Path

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
    if model != "hsx":
        dp, sp = (34, 64) if model == "bdx" else (98, 96)
        yield "MEM_DP", {"DP operations": dp, "Operational intensity": dp / 12}
        yield "MEM_SP", {"SP operations": sp, "Operational intensity": sp / 12}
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


def formulas(model, count):
    """What the metrics must be, from count(box, control) with the vendor's encodings."""

    def core(event, umask, cmask=0, edge=0):
        return count("cpu:0", event | umask << 8 | edge << 18 | cmask << 24)

    ring = model in ("hsx", "bdx")
    instructions, cycles = core(0xC0, 0), core(0x3C, 0)

    def cache(level, requests, misses):
        return {
            f"{level} request rate": requests / instructions,
            f"{level} miss rate": misses / instructions,
            f"{level} miss ratio": misses / requests,
        }

    def walks(name, event):
        misses, busy = core(event, 0x01), core(event, 0x10, 0 if ring else 1)
        return {
            f"{name} misses": misses,
            f"{name} miss rate": misses / instructions,
            f"{name} miss duration": busy / misses,
            f"{name} walk share": 100 * busy / cycles,
        }

    yield "CACHE", cache("L1D", core(0xD0, 0x81), core(0xD1, 0x08))
    yield "L2CACHE", cache("L2", core(0x24, 0xFF), core(0x24, 0x3F))
    yield "L3CACHE", cache("L3", core(0x2E, 0x4F), core(0x2E, 0x41))
    fetch = 0x80 if ring else 0x83
    yield "ICACHE", cache("L1I", core(fetch, 1) + core(fetch, 2), core(fetch, 2))
    yield "TLB_DATA", {**walks("DTLB load", 0x08), **walks("DTLB store", 0x49)}
    yield "TLB_INSTR", walks("ITLB", 0x85)

    stalls = {
        "Execution stalls": 0x04,
        "Stalls with a load pending": 0x06 if ring else 0x14,
        "Stalls with an L1D miss pending": 0x0C,
        "Stalls with an L2 miss pending": 0x05,
    }
    yield "CYCLE_STALLS", {name: 100 * core(0xA3, n, n) / cycles for name, n in stalls.items()}

    if model == "hsx":
        yield "DIVIDE", {"Divider busy": 1000 * core(0x14, 0x02) / cycles}
    else:
        busy, bursts = core(0x14, 0x01, 0 if ring else 1), core(0x14, 0x01, 1, edge=1)
        yield "DIVIDE", {"Divider busy": 100 * busy / cycles, "Divider burst length": busy / bursts}

    home, request = ("ha:0", 0x01) if ring else ("cha:0", 0x50)
    local = count(home, request | 0x100) + count(home, request | 0x400)
    remote = count(home, request | 0x200) + count(home, request | 0x800)
    yield "NUMA", {
        "Local data volume": 64e-9 * local,
        "Remote data volume": 64e-9 * remote,
        "Remote share": 100 * remote / (local + remote),
    }

    if ring:
        sent = 8 * count("qpi:0", 0x0200)
        received = 8 * (count("qpi:0", 0x200802) + count("qpi:0", 0x200403))
    else:
        sent, received = (64 / 9 * count("upi:0", control) for control in (0x0F02, 0x0F03))
    yield "QPI" if ring else "UPI", traffic("Link", "send", "receive", sent / 1e9, received / 1e9)


@pytest.mark.parametrize("model", MODELS)
def test_ratios_are_those_of_the_vendors_events(make_daemon, model):
    # Every run of so many ticks counts the same, so the truth of the first holds for the others.
    daemon, work = make_daemon(model), "tick --cpu 0 1000000"
    daemon.machine(work)
    for group, expected in list(formulas(model, daemon.machine.truth)):
        found = totals(daemon.stat(f"-c 0 -g {group}", work))
        assert {name: found[name]["value"] for name in expected} == pytest.approx(expected), group


@pytest.mark.parametrize("model", ["hsx", "skx"])
def test_no_time_exceeds_the_wall_time_under_turbo(make_daemon, model):
    daemon = make_daemon(f"{model} simulated-clock")
    checked: "set[str]" = set()
    for group in json.loads(daemon.pmugate("groups --format json").stdout)["groups"]:
        names = {metric["name"] for metric in group.get("metrics", []) if metric["unit"] == "s"}
        if names <= checked:
            continue
        checked |= names
        # Core cycles over the nominal clock would be 0.2 s or more.
        work = "work --cpu 0,2 --over 0.1 cycles=5e8 instructions=1e8 mhz=5000"
        result = daemon.stat(f"-c 0,2 -g {group['name']}", work)
        assert totals(result)["Clock"]["value"] == pytest.approx(5000)
        for row in result["metrics"] + result["totals"]["metrics"]:
            if row["unit"] == "s":
                assert row["value"] == pytest.approx(0.1), row
    assert "Runtime unhalted" in checked


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("fused", [0, 4])
def test_cstate_leaves_out_cores_that_are_fused_off(make_daemon, model, fused):
    daemon = make_daemon(f"{model} cores=8 fused={fused}")
    daemon.machine("fault still")
    for c3, c6 in [(1, 2), (0, 0), (0, 8)]:
        work = f"work --cpu 0,8 uncore-clocks=1e12 c3-cores={c3} c6-cores={c6}"
        result = daemon.stat("-c 0,8 -g CSTATE", work)
        for name, cores in {"cstate_c0": 8 - c3 - c6, "cstate_c3": c3, "cstate_c6": c6}.items():
            rows = result.metrics(name, scope="socket", unit="cores") + [totals(result)[name]]
            assert [row["value"] for row in rows] == [cores, cores, 2 * cores], name


def test_cstate_knows_that_sockets_differ_when_cores_are_offline(make_daemon):
    daemon = make_daemon("hsx cores=4 threads=1 fused=2 offline=cpu:7")
    daemon.machine("fault still")
    result = daemon.stat("-c 0,4 -g CSTATE", "work --cpu 0,4 uncore-clocks=1e12 c6-cores=3")
    asleep = [row["value"] for row in result.metrics("cstate_c6")]
    assert asleep == [3, 2]
    assert totals(result)["cstate_c6"]["value"] == 5


@pytest.mark.parametrize("model", MODELS)
def test_our_groups_need_only_built_in_events(make_daemon, model):
    daemon = make_daemon(model, start=False)

    def listed(what):
        return json.loads(daemon.pmugate(f"{what} --arch {model} --format json").stdout)[what]

    built_in = {event["name"] for event in listed("events") if event["source"] == "built in"}
    used = {event["name"] for group in listed("groups") for event in group.get("events", [])}
    assert used - built_in <= {"bursts"}  # spelled by its encoding


LIKWID_STYLE = """SHORT Reads

EVENTSET
FIXC0 INSTR_RETIRED_ANY
PMC0 CYCLE_ACTIVITY_STALLS_L1D_PENDING
PMC1:EDGEDETECT UOPS_ISSUED_ANY
MBOX0C0 CAS_COUNT_RD
MBOX7C0 CAS_COUNT_RD

METRICS
Stalls PMC0
Edges per instruction PMC1:EDGEDETECT/FIXC0
Faulty PMC3/FIXC0
Reads [GBytes] 1.0E-09*(MBOX0C0+MBOX7C0)*64

LONG
Some words.
"""


def write_group(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def test_a_likwid_file_runs_from_likwids_folder_on_a_small_chip(make_daemon):
    daemon = make_daemon("hsx absent=imc:0:7")
    write_group(daemon.directory / ".likwid/groups/haswellEP/MEM.txt", LIKWID_STYLE)
    daemon.env["HOME"] = str(daemon.directory)
    result = daemon.stat("-c 0 -g MEM", "tick --cpu 0 1000")
    assert result.count("CYCLE_ACTIVITY_STALLS_L1D_PENDING")["counter"] == "PMC2"
    assert result.metric("Stalls")["value"] == daemon.machine.truth("cpu:0", 0x0C000CA3)
    reads = 64e-9 * daemon.machine.truth("imc:0:0", 0x0304)
    assert result.metric("Reads")["value"] == pytest.approx(reads)
    assert "MEM.txt:13: 'PMC3' is not in EVENTSET" in result.metric("Faulty")["reason"]


def test_an_event_on_another_units_counter_fails_only_its_metrics(make_daemon):
    daemon = make_daemon("hsx")
    text = LIKWID_STYLE.replace("CYCLE_ACTIVITY_STALLS_L1D_PENDING", "CAS_COUNT_WR")
    result = daemon.stat(f"-c 0 -g {write_group(daemon.directory / 'G.txt', text)}", "tick 1000")
    assert "needs line 5" in result.metric("Stalls")["reason"]
    assert result.metric("Reads")["status"] == "ok"


def test_files_as_people_save_them_give_the_same_result(make_daemon):
    forms = {
        "CRLF": LIKWID_STYLE.replace("\n", "\r\n"),
        "byte-order mark": "\ufeff" + LIKWID_STYLE,
        "tabs": LIKWID_STYLE.replace(" ", "\t"),
        "indentation": "  " + LIKWID_STYLE.replace("\n", " \n\t "),
        "lower case": LIKWID_STYLE.lower(),
        "no LONG": LIKWID_STYLE.split("\n\nLONG")[0],
    }
    daemon = make_daemon("hsx")

    def outcome(text):
        path = write_group(daemon.directory / "G.txt", text)
        rows = daemon.stat(f"-c 0 -g {path}", "tick --cpu 0 1000")["metrics"]
        findings = daemon.pmugate(f"groups check {path}").stdout
        return json.dumps(rows).lower(), findings.lower()

    clean = outcome(LIKWID_STYLE)
    assert clean[0].count('"ok"') == 3 and ":13: error" in clean[1]
    for form, text in forms.items():
        assert outcome(text) == clean, form


@pytest.mark.parametrize(
    "lines, value, complaint",
    [
        ("$sum = INST_RETIRED.ANY+1\n$Twice=2*$SUM\nA 10/$twice", 0.5, ""),
        ("A 10/$later\n$later = 2", None, "is not defined above it"),
        ("$a = 1\n$a = 2", None, "'$a' is defined twice"),
        ("$a = 1 + 2", None, "without spaces"),
        ("$a = 1)*(2", None, "one whole formula"),
        ("$a = $a", None, "no line above it defines '$a'"),
        ("$a0 = 1\n" + "".join(f"$a{i + 1} = $a{i}+$a{i}\n" for i in range(20)), None, "over"),
    ],
)
def test_a_formula_can_use_named_parts(make_daemon, lines, value, complaint):
    daemon = make_daemon()
    path = daemon.machine.directory / "PARTS.txt"
    path.write_text(f"EVENTSET\nINST_RETIRED.ANY\nMETRICS\n{lines}\n")
    path.chmod(0o644)
    if value:
        assert daemon.stat(f"-c 0 -g {path}", "work instructions=9").metric("A")["value"] == value
    else:
        done = daemon.pmugate(f"groups check {path}")
        assert done.returncode != 0 and complaint in done.stdout + done.stderr
