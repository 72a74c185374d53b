"""Zen's events, built in and imported, against Linux's lists and libpfm4."""

from __future__ import annotations

import ctypes
import json
import re
import subprocess
from pathlib import Path
from typing import Any

import pytest

from harness.build import BUILD
from test_encodings import Request, check_differences, libpfm, tables  # noqa: F401

LIBPFM = {
    "zen1": "amd64_fam17h_zen1",
    "zen2": "amd64_fam17h_zen2",
    "zen3": "amd64_fam19h_zen3",
    "zen4": "amd64_fam19h_zen4",
    "zen5": "amd64_fam1ah_zen5",
}
UNITS = {"": "core", "L3PMC": "l3", "DFPMC": "df", "UMCPMC": "umc"}
SHIFTS = {"RdWrMask": 8, "EnAllSlices": 46, "EnAllCores": 47, "SliceId": 48, "ThreadMask": 56}

# Each reason has a pattern for "MODEL KIND NAME".
NOT_AS_LINUX = {
    "only LIKWID has these, and its tables give the encodings": ".* lacks [A-Z].*",
    "the kernel has it, outside the lists": ".* lacks cache-references",
    "the upper four bits select nothing here": "zen[23] differs fp_ret_sse_avx_ops.all",
    "Linux gives a type and no operation": (
        "zen5 differs fp_ret_sse_avx_ops.(bfloat16|scalar_.*|packed_.*)_flops"
    ),
    "LIKWID has the event, and we keep Linux's earlier name": "zen[45] lacks ls_dc_accesses",
    "LIKWID has these, and we keep Zen 4's names": "zen5 lacks .*_data_beats_(cs|link).*",
    "the sum of listed masks, by its later name": (
        "zen[1-4] lacks (ls_dispatch.all|ls_l1_d_tlb_miss.all_l2_miss"
        "|bp_l1_tlb_miss_l2_tlb_miss.all|l3_lookup_state.l3_hit)"
    ),
}
NOT_AS_LIBPFM: dict[str, str] = {}

every_model = pytest.mark.parametrize("arch", LIBPFM)


def linux_list(data: Path, arch: str) -> list[dict[str, str]]:
    paths = sorted(data.glob(f"linux-pmu-events/amd{arch}/*.json"))
    if not paths:
        pytest.skip(f"no list for {arch}")
    return [entry for path in paths for entry in json.loads(path.read_text())]


def linux_events(data: Path, arch: str) -> dict[str, tuple[str, int]]:
    """The unit and control of each. The kernel adds the whole CCX where a list selects nothing."""
    events: dict[str, tuple[str, int]] = {}
    for entry in linux_list(data, arch):
        if "EventName" not in entry:
            continue
        code, umask = int(entry["EventCode"], 0), int(entry.get("UMask", "0"), 0)
        control = code & 0xFF | code >> 8 << 32 | (umask & 0xFF) << 8 | umask >> 8 << 24
        control |= sum(int(entry.get(key, "0"), 0) << shift for key, shift in SHIFTS.items())
        unit = UNITS[entry.get("Unit", "")]
        if unit == "l3" and "ThreadMask" not in entry:
            control |= (0xFF0F0000 if arch < "zen3" else 0x0300C000) << 32
        events.setdefault(entry["EventName"], (unit, control))
    return events


def built_in(arch: str) -> dict[str, tuple[str, int]]:
    rows = tables("rows", arch)
    return {row[0]: (row[1], int(row[2], 16)) for row in rows if row[1] in UNITS.values()}


def pmugate(home: Path, *words: str | Path) -> str:
    env = {"XDG_DATA_HOME": str(home), "PMUGATE_SOCKET": str(home / "absent")}
    done = subprocess.run([BUILD / "bin/pmugate", *words], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def plan(home: Path, arch: str, *words: str | Path) -> Any:
    return json.loads(pmugate(home, "plan", "--arch", arch, "--format", "json", *words))["counts"]


@every_model
def test_encodings_are_linuxs(data: Path, arch: str) -> None:
    listed, ours = linux_events(data, arch), built_in(arch)
    found = {
        f"{'differs' if name in listed else 'lacks'} {name}": f"{mine}, not {listed.get(name)}"
        for name, mine in ours.items()
        if listed.get(name) != mine
    }
    check_differences(arch, found, NOT_AS_LINUX)
    assert len(ours) - len(found) > 40


# libpfm4 has names of its own, and they change with the generation. The first that it knows holds.
LIBPFM_NAMES = {
    "ex_ret_instr": "RETIRED_INSTRUCTIONS",
    "ls_not_halted_cyc": "CYCLES_NOT_IN_HALT",
    "ls_not_halted_p0_cyc.p0_freq_cyc": "P0_FREQ_CYCLES_NOT_IN_HALT",
    "ex_ret_c?ops": "RETIRED_OPS RETIRED_UOPS",
    "ex_ret_brn": "RETIRED_BRANCH_INSTRUCTIONS",
    "ex_ret_brn_misp": "RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED",
    "ex_ret_brn_tkn": "RETIRED_TAKEN_BRANCH_INSTRUCTIONS",
    "ex_ret_ucode_ops": "RETIRED_UCODE_OPS",
    "ex_div_busy": "DIV_CYCLES_BUSY_COUNT",
    "ex_div_count": "DIV_OP_COUNT",
    "fp_ret_sse_avx_ops.all": "RETIRED_SSE_AVX_FLOPS.ANY",
    "fp_ret_sse_avx_ops.(.*)": r"RETIRED_SSE_AVX_FLOPS.\1 RETIRED_SSE_AVX_OPERATIONS.\1",
    "de_no_dispatch_per_slot.no_ops.*": "DISPATCH_STALLS_1.FE_NO_OPS",
    "de_no_dispatch_per_slot.backend.*": "DISPATCH_STALLS_1.BE_STALLS",
    "de_no_dispatch_per_slot.(.*)": r"DISPATCH_STALLS_1.\1",
    "ex_no_retire.(.*)": r"CYCLES_NO_RETIRE.\1",
    "ls_dispatch.(.*)": r"LS_DISPATCH.\1",
    "ls_dc_accesses": "DATA_CACHE_ACCESSES",
    "ls_alloc_mab_count": "ALLOC_MAB_COUNT",
    "ls_refills_from_sys.(.*)": r"DATA_CACHE_REFILLS_FROM_SYSTEM.\1",
    "ls_dmnd_fills_from_sys.(.*)": r"DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM.\1",
    "ls_any_fills_from_sys.(.*)": r"ANY_DATA_CACHE_FILLS_FROM_SYSTEM.\1",
    r"ls_hw_pf_dc_fills?\.(.*)": r"HARDWARE_PREFETCH_DATA_CACHE_FILLS.\1",
    "ic_fw32": "32_BYTE_INSTRUCTION_CACHE_FETCH",
    "ic_fw32_miss": "32_BYTE_INSTRUCTION_CACHE_MISSES",
    "ic_cache_fill_l2": "INSTRUCTION_CACHE_REFILLS_FROM_L2",
    "ic_cache_fill_sys": "INSTRUCTION_CACHE_REFILLS_FROM_SYSTEM",
    "ic_tag_hit_miss.instruction_cache_(.*)": r"IC_TAG_HIT_MISS.IC_\1",
    "l2_request_g1.(.*)": r"REQUESTS_TO_L2_GROUP1.\1",
    "l2_cache_req_stat.(.*)": r"CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS.\1",
    "bp_l1_tlb_miss_l2(_tlb)?_hit": "L1_ITLB_MISS_L2_ITLB_HIT",
}


def libpfm_control(library: ctypes.CDLL, arch: str, name: str) -> int | None:
    user_mode, no_kernel_interface, modes_interrupt_enable = 8, 0, 0x530000
    matches = ((re.fullmatch(ours, name), theirs) for ours, theirs in LIBPFM_NAMES.items())
    for spelling in next((m.expand(theirs) for m, theirs in matches if m), name).split():
        codes = (ctypes.c_uint64 * 8)()
        request = ctypes.byref(Request(codes, count=len(codes)))
        text = f"{LIBPFM[arch]}::{spelling}".encode()
        if library.pfm_get_os_event_encoding(text, user_mode, no_kernel_interface, request) == 0:
            return int(codes[0]) & ~modes_interrupt_enable
    return None


@every_model
def test_encodings_are_libpfms(libpfm: ctypes.CDLL, arch: str) -> None:  # noqa: F811
    if libpfm_control(libpfm, arch, "ex_ret_instr") is None:
        pytest.skip(f"this libpfm4 has no {LIBPFM[arch]}")
    found, agreed = {}, 0
    for name, (_, control) in built_in(arch).items():
        theirs = libpfm_control(libpfm, arch, name)
        agreed += theirs == control
        if theirs not in (None, control):
            found[f"differs {name}"] = f"{control:#x}, not {theirs:#x}"
    print(f"{arch}: libpfm4 agrees on {agreed} events, and differs on {len(found)}")
    check_differences(arch, found, NOT_AS_LIBPFM)
    assert agreed > 25


@pytest.mark.usefixtures("libpfm")
def test_libpfms_names_reach_the_registers(tmp_path: Path) -> None:
    counts = plan(tmp_path, "zen3", "-e", "RETIRED_FUSED_INSTRUCTIONS,UNC_L3_REQUESTS.ALL")
    assert {int(count["control"], 16) for count in counts} == {0x1004100D0, 0x0300C0000040FF04}


def test_a_name_is_listed_only_for_the_event_that_it_gives(tmp_path: Path) -> None:
    text = pmugate(tmp_path, "events", "--arch", "zen2", "--format", "json", "L2_PF_HIT_IN_L2")
    events = json.loads(text)["events"]
    named = [e["config"] for e in events if "L2_PF_HIT_IN_L2" in [e["name"], *e["aliases"]]]
    assert named == ["0x1f70"]


@every_model
def test_every_imported_event_reaches_its_register(data: Path, tmp_path: Path, arch: str) -> None:
    listed, ours = linux_events(data, arch), built_in(arch)
    said = pmugate(tmp_path, "events", "import", "--arch", arch, data / "linux-pmu-events")
    metrics = [entry for entry in linux_list(data, arch) if "MetricName" in entry]
    assert f"{len(listed)} events, of which 0 cannot be counted, and {len(metrics)} metrics" in said

    enable = {"core": 0x410000, "l3": 0x400000, "df": 0x400000, "umc": 0x80000000}
    names = [name for name in listed if name not in ours]
    for start in range(0, len(names), 24):
        some = names[start : start + 24]
        counts = plan(tmp_path, arch, "-e", ",".join(some))
        controls = {count["event"]: int(count["control"], 16) for count in counts}
        assert controls == {name: listed[name][1] | enable[listed[name][0]] for name in some}


@every_model
def test_likwids_groups_name_only_built_in_events(data: Path, tmp_path: Path, arch: str) -> None:
    paths = sorted(data.glob(f"likwid-groups/{arch.rstrip('1')}/*.txt"))
    if not paths:
        pytest.skip(f"no groups for {arch}")
    for path in paths:
        lines = re.findall(r"^[A-Z]+\d\S* +(\w+) *$", path.read_text().split("METRICS")[0], re.M)
        counted = {count["event"] for count in plan(tmp_path, arch, "-g", path)}
        assert counted == set(lines) - {"MERGE"}, path
