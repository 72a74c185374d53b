"""Our groups on Zen 1 to Zen 5. Expectations are worked by hand, or come from raw encodings."""

import json
import os

import pytest

from harness.build import finish, spawn

ZENS = ["zen1", "zen2", "zen3", "zen4", "zen5"]
WITHOUT_UMC = ZENS[:3]
each_zen = pytest.mark.parametrize("model", ZENS)

# 24e9 double-precision and 14e9 single-precision operations: 38 a cycle.
FLOPS = "work --cpu 0 cycles=1e9 instructions=4e9 dp-scalar=4e9 dp-256=5e9 sp-scalar=6e9 sp-256=1e9"
MEMORY = "memory-read=6.144e9 memory-write=3.072e9"

# What only Intel CPUs count, as parts of metric names; and the names that only AMD's have.
ONLY_INTEL = ["AVX", "Vectorization", "evict", "DRAM", "burst", "duration", "walk share"]
ONLY_INTEL += ["DTLB load", "DTLB store", "L2 bandwidth", "L2 data", "L3 bandwidth", "L3 data"]
ONLY_AMD = {"Energy core", "Power core", "DTLB misses", "DTLB miss rate", "Vectorized operations"}
ONLY_AMD |= {"Divider operations"}  # as on Haswell
WITH_FLOPS = {"FLOPS_DP", "FLOPS_SP", "MEM_DP", "MEM_SP"}


def totals(result):
    return {row["name"]: row for row in result["totals"]["metrics"]}


def exact(result, *names):
    rows = [totals(result)[name] for name in names]
    assert all(row["status"] == "ok" for row in rows), rows
    return pytest.approx([row["value"] for row in rows], rel=1e-12)


@pytest.fixture
def offline(build):
    env = {"PMUGATE_SOCKET": str(build.root / "none")}
    return lambda *words: finish(spawn([build.pmugate, "groups", *words], env))


@pytest.fixture
def listed(offline):
    def groups(model):
        text = offline("--arch", model, "--format", "json").stdout
        return {group["name"]: group for group in json.loads(text)["groups"]}

    return groups


def is_countable(model, group, metric):
    if metric == "Clock":
        full = {"zen4": {"L3"}, "zen5": WITH_FLOPS}
        return group == "CLOCK" or (model in full and group not in full[model])
    if metric == "CPI":
        return model != "zen5" or group not in WITH_FLOPS
    if metric.startswith(("Memory read", "Memory write")):
        return model not in WITHOUT_UMC
    return not any(part in metric for part in ONLY_INTEL)


@each_zen
def test_names_are_those_on_intel(listed, model):
    ours, intels = listed(model), listed("clx")
    assert ours.keys() == intels.keys()
    refused = {name: group["fault"] for name, group in ours.items() if "fault" in group}
    monitors = {"L3_OCCUPANCY", "MEM_RDT"} if model == "zen1" else set()
    reads = {"MEM_READS"} if model < "zen4" else set()
    assert refused.keys() == {"CSTATE", "CYCLE_STALLS", "HBM", "QPI", "UPI"} | monitors | reads
    assert all(f"cannot be counted on AMD Zen {model[-1]}: it " in why for why in refused.values())
    for name in ours.keys() - refused.keys() - {"MEM_READS"}:
        found = {(m["name"], m["unit"]) for m in ours[name]["metrics"] if m["name"] not in ONLY_AMD}
        theirs = {(m["name"], m["unit"]) for m in intels[name]["metrics"]}
        assert found == {pair for pair in theirs if is_countable(model, name, pair[0])}, name


def formulas(model, count, l3):
    """Metrics from the true counts. count(0x043, 0x5b) is that event with that umask."""
    zen = int(model[-1])
    instructions = count(0x0C0)
    sources = {1: 0x5B, 2: 0x5B, 3: 0x5F}.get(zen, 0xFF)

    def fills(umask):
        # Trap 14: where "any" fills exist, they already contain those of the prefetcher.
        return count(0x044, umask) if zen > 2 else count(0x043, umask) + count(0x05A, umask)

    yield "BRANCH", {"Branch misprediction ratio": count(0x0C3) / count(0x0C2)}
    yield "CLOCK", {"IPC": instructions / count(0x076)}
    yield "CACHE", {"L1D miss ratio": count(0x043, sources) / count(0x029, 0x07)}
    yield "DIVIDE", {"Divider busy": 100 * count(0x0D3) / count(0x076)}
    yield "ICACHE", {
        "L1I miss ratio": count(0x18E, 0x18) / count(0x18E, 0x1F)
        if zen > 2
        else (count(0x082) + count(0x083)) / count(0x080)
    }
    yield "L2", {"L2 load data volume": 64e-9 * fills(sources)}
    misses = count(0x064, 0x09)
    yield "L2CACHE", {"L2 miss ratio": misses / (misses + count(0x064, 0xF6))}
    lines = count(0x165, 0xDE) if zen == 5 else misses + count(0x071, 0xFF) + count(0x072, 0xFF)
    yield "L3", {"L3 load data volume": 64e-9 * lines}
    yield "L3CACHE", {"L3 miss ratio": l3(0x0106 if zen <= 2 else 0x0104) / l3(0xFF04)}
    local, remote = (
        count(0x165, umask) if zen == 5 else fills(umask)
        for umask in (0x0C if zen > 2 else 0x08, 0x50)
    )
    yield "NUMA", {
        "CPI": count(0x076) / instructions,
        "Local data volume": 64e-9 * local,
        "Remote data volume": 64e-9 * remote,
        "Remote share": 100 * remote / (local + remote),
    }
    yield "TLB_DATA", {"DTLB miss rate": count(0x045, 0xF0) / instructions}
    yield "TLB_INSTR", {"ITLB misses": count(0x085, {1: 0, 2: 0xFF, 3: 0xFF}.get(zen, 0x0F))}


@each_zen
def test_trap_14_each_generation_counts_its_own_bits(make_daemon, model):
    """Also shows that the groups fit beside the watchdog, since a scaled value is not ok."""
    daemon = make_daemon(model if model in ZENS[:2] else f"{model} watchdog")
    work = "tick --cpu 0 1000"
    daemon.machine("fault still")
    before = {event: daemon.machine.truth("l3:0", event) for event in (0x106, 0x104, 0xFF04)}
    daemon.machine(work)

    def count(code, umask=0):
        return daemon.machine.truth("cpu:0", code >> 8 << 32 | umask << 8 | code & 0xFF)

    def l3(encoding):
        return daemon.machine.truth("l3:0", encoding) - before[encoding]

    for group, expected in list(formulas(model, count, l3)):
        result = daemon.stat(f"-c 0 -g {group}", work)
        assert list(expected.values()) == exact(result, *expected), group
        assert all(row["status"] == "ok" for row in result["metrics"]), group


@each_zen
def test_trap_3_flops_above_15_a_cycle_are_exact_and_say_what_they_include(make_daemon, model):
    daemon = make_daemon(f"{model} watchdog")
    apart = model in ("zen1", "zen5")
    for precision, alone in ("DP", 24), ("SP", 14):
        result = daemon.stat(f"-c 0 -g FLOPS_{precision}", FLOPS)
        assert [alone if apart else 38] == exact(result, f"{precision} operations")
        for name in precision, f"{precision} operations":
            for row in result.metric(name), totals(result)[name]:
                assert ("cannot tell single from double" in row.get("note", "")) != apart
    done = daemon.pmugate("stat -c 0 -g FLOPS_DP", daemon.machine.command(FLOPS))
    text = " ".join((done.stdout + done.stderr).split())
    assert ("cannot tell single from double" in text) != apart


@each_zen
@pytest.mark.parametrize("domains", [1, 2, 4])
def test_memory_traffic_does_not_depend_on_numa_domains(make_daemon, model, domains):
    split = "dies" if model == "zen1" else "numa"
    daemon = make_daemon(f"{model} sockets=2 cores=4 threads=1 ccxs=4 {split}={domains}")
    result = daemon.stat("-c 0-7 -g MEM --replay", f"work --cpu 0-7 {MEMORY}")
    assert [2 * 9.216] == exact(result, "Memory data volume")
    if model not in WITHOUT_UMC:
        halves = "Memory read data volume", "Memory write data volume"
        assert [2 * 6.144, 2 * 3.072] == exact(result, *halves)


@pytest.mark.parametrize("model", ["zen2", "zen3"])
def test_trap_7_eight_channels_take_turns_on_four_counters(make_daemon, model):
    daemon = make_daemon(f"{model} simulated-clock")
    work = f"work --cpu 0 --over 0.1 cycles=2e9 instructions=1e9 {MEMORY}"
    result = daemon.stat("-c 0 -g MEM", work)
    volume = totals(result)["Memory data volume"]
    assert len([row for row in result["counts"] if row["status"] == "scaled"]) == 8
    # Half of the channels would give 4.6.
    assert (volume["status"], volume["value"]) == ("scaled", pytest.approx(9.216))
    assert [2] == exact(result, "CPI")


@each_zen
def test_operational_intensity_and_energy(make_daemon, model):
    daemon = make_daemon(f"{model} watchdog" + " dies=1" * (model == "zen1"))
    result = daemon.stat("-c 0 -g MEM_DP --replay", f"{FLOPS} {MEMORY}")
    operations = 24 if model in ("zen1", "zen5") else 38
    assert [operations / 9.216] == exact(result, "Operational intensity")
    result = daemon.stat("-c 0 -g ENERGY", "work --cpu 0 package-joules=120 core-joules=5")
    assert [120, 5] == exact(result, "Energy", "Energy core")


@each_zen
def test_trap_10_kernel_time_skews_no_ratio(make_daemon, listed, model):
    user = "work --cpu 0 instructions=4e9 cycles=2e9 mhz=3000"
    kernel = "work --cpu 0 --kernel instructions=1e9 cycles=6e9 mhz=3000"
    daemon = make_daemon(model)
    daemon.machine("fault still")
    found = totals(daemon.stat("-c 0 -g CLOCK", f"{user} + {kernel}"))
    assert (found["CPI"]["value"], found["IPC"]["value"]) == (0.5, 2)
    assert found["Clock"]["value"] == pytest.approx(3000)
    free_running = {
        name
        for name, group in listed(model).items()
        for event in group.get("events", [])
        if event["name"] in ("APERF", "MPERF", "IRPERF")
    }
    assert free_running == ({"CLOCK"} if model in WITHOUT_UMC else set())


def test_trap_10_the_linter_sees_a_ratio_across_rings(offline, build):
    path = build.root / f"RINGS{os.getpid()}.txt"
    path.write_text(
        "EVENTSET\nFIXC0 IRPERF\nFIXC1 ACTUAL_CPU_CLOCK\nPMC0 RETIRED_INSTRUCTIONS\n"
        "METRICS\nCPI FIXC1/PMC0\nIPC FIXC0/FIXC1\n"
    )
    path.chmod(0o644)
    (line,) = offline("check", "--arch", "zen3", path).stdout.splitlines()
    assert ":6: warning: CPI is skewed: ACTUAL_CPU_CLOCK counts in the kernel too" in line


@pytest.mark.parametrize("model, width", [("zen4", 6), ("zen5", 8)])
def test_level_1_of_topdown_fits_beside_the_watchdog_with_smt_off(make_daemon, model, width):
    daemon = make_daemon(f"{model} threads=1 watchdog")
    work = daemon.machine.command("tick --cpu 0 1000")
    done = daemon.pmugate("topdown -c 0 --format json -o -", work)
    found = totals(json.loads(done.stdout))
    slots = width * daemon.machine.truth("cpu:0", 0x76)
    retired = daemon.machine.truth("cpu:0", 0xC1)
    assert found["Retiring"]["value"] == pytest.approx(100 * retired / slots)
    assert [row["status"] for row in found.values()] == ["ok"] * 5


@pytest.mark.parametrize("model", WITHOUT_UMC)
def test_topdown_says_why_it_cannot(make_daemon, model):
    done = make_daemon(model).pmugate("topdown -c 0", ["true"])
    assert done.returncode == 65
    assert f"AMD Zen {model[-1]}: the method needs events that count the unused" in done.stderr


@each_zen
def test_numa_counts_each_line_once(make_daemon, model):
    work = "work --cpu 0 local-read=64e9 local-prefetch=32e9 remote-read=24e9 remote-prefetch=8e9"
    result = make_daemon(model).stat("-c 0 -g NUMA", f"{work} cycles=3e9 instructions=2e9")
    names = "Local data volume", "Remote data volume", "Remote share", "CPI"
    assert [96, 32, 25, 1.5] == exact(result, *names)
