"""The built-in encodings and constraints, against Intel's event lists and against libpfm4.

A new CPU is a row of MODELS. A difference that is meant goes into one of the tables below it,
with its reason; an entry that is no longer needed fails the test too.
"""

from __future__ import annotations

import ctypes
import json
import re
import subprocess
from functools import lru_cache
from pathlib import Path
from typing import Dict, NamedTuple, Tuple

import pytest

from harness.build import BUILD
from test_dumps import CPUID, detect


class Model(NamedTuple):
    lists: tuple[str, ...]  # folders of Intel's perfmon; the first that is there is used
    core: str  # libpfm4's names, or "" where its release 4.13 has none
    uncore: str


MODELS = {
    "hsx": Model(("HSX",), "hsw_ep", "hswep_unc_"),
    "bdx": Model(("BDX",), "bdw_ep", "bdx_unc_"),
    "skx": Model(("SKX",), "skx", "skx_unc_"),
    "clx": Model(("CLX", "SKX"), "clx", "skx_unc_"),
    "icx": Model(("ICX",), "icx", ""),
    "spr": Model(("SPR",), "spr", ""),
    "emr": Model(("EMR",), "spr", ""),
    "gnr": Model(("GNR",), "gnr", ""),
    "srf": Model(("SRF",), "", ""),
    "cwf": Model(("CWF",), "", ""),
    "bdx-de": Model(("BDW-DE",), "", ""),  # it has the tables of bdx, and a list of its own
}

# Each reason has a pattern for "MODEL KIND NAME".
NOT_AS_INTEL = {
    "only LIKWID has these, and its tables give the encodings": (
        r"hsx|bdx.*|skx|clx lacks (ARITH.DIVIDER_(COUNT|CYCLES)|AVX_INSTS.CALC|CPU_CLOCK_UNHALTED.TOTAL_CYCLES"
        r"|ICACHE.ACCESSES|INT_MISC.RECOVERY_COUNT|L1D.M_EVICT|MEM_LOAD_UOPS_RETIRED.(ALL|L3)_ALL"
        r"|OFFCORE_RESPONSE_[01].*|UOPS_.*USED_CYCLES|UNC_Q_RxL_FLITS_G0.(NON_)?DATA"
        r"|UNC_S_RING_BL_USED.ANY)"
    ),
    "only LIKWID has these on later models": (
        "icx|spr|emr|gnr|srf|cwf lacks (ARITH.*DIV.*_COUNT|ICACHE_TAG.MISS|UNC_U_UNCORE_CLOCKTICKS"
        "|L2_TRANS.(ALL_REQUESTS|L1D_WB))"
    ),
    "only LIKWID has this one on Ice Lake": "icx lacks L2_RQSTS.MISS",
    "Intel's metrics have these, and Linux their codes": "icx|spr|emr|gnr lacks PERF_METRICS.*",
    "the fixed counter keeps its name": "spr|emr|gnr|srf|cwf lacks UNC_U_CLOCKTICKS",
    "Broadwell-DE has no links or ring bridges": "bdx-de lacks UNC_[QS]_.*",
    "its list has no whole offcore responses, and fewer clocks": (
        "bdx-de lacks (OFFCORE_RESPONSE.*|UNC_[MU]_CLOCKTICKS)"
    ),
    "LIKWID keeps Broadwell's events": "skx|clx lacks (L2_TRANS.(ALL_REQUESTS|L1D_WB)|UOPS_RETIRED.ALL)",
    "LIKWID gives Haswell the name that Broadwell has": "hsx lacks UOPS_EXECUTED.THREAD",
    "the fixed counter has its later name": "hsx|bdx.* lacks UNC_M_CLOCKTICKS_F",
    "we use the fixed counter, as Intel does from Broadwell on": "hsx differs UNC_U_CLOCKTICKS",
}
# Cascade Lake's list has the first and lacks the second; Skylake's, which stands in, the reverse.
NOT_IN_EVERY_LIST = "UNC_M_PMM_.*|OFFCORE_RESPONSE"
OTHER_COUNTERS = {
    "they need PEBS": (
        ".* none (MEM_(TRANS|UOPS)_RETIRED.(LOAD_LATENCY.*|STORE_(SAMPLE|LATENCY))"
        "|INST_RETIRED.TOTAL_CYCLES_PS)"
    ),
    "we do not write Ice Lake's extended unit mask for UPI": "icx none UNC_UPI_.xL_BASIC_HDR_.*",
    "Intel keeps the same code on counter 0 under other names": "spr|emr fewer UNC_IIO_IOMMU1.*",
    "Linux keeps code 0xc5 on counters 2, 3": "gnr|srf|cwf fewer UNC_IIO_NUM_OUTSTANDING_REQ_OF.*",
    "we do not program their match registers": (
        "hsx|bdx.* none (UNC_H_ADDR_OPC_MATCH.*|UNC_Q_CTO_COUNT|UNC_U_FILTER_MATCH.*)"
    ),
    "Intel keeps the same code on counters 0-3 under another name": (
        "hsx|bdx.* fewer (CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE|UOPS_EXECUTED.THREAD"
        "|CYCLE_ACTIVITY.(CYCLES_LDM_PENDING|STALLS_(L2_MISS|MEM_ANY|TOTAL)))"
    ),
    "we use general counters": "cwf none TOPDOWN_(BAD_SPECULATION|FE_BOUND|RETIRING).ALL",
    "Linux allows counter 0 alone": "hsx fewer UNC_C_FAST_ASSERTED",
    "Linux keeps occupancy off counter 0": "bdx.* fewer UNC_P_POWER_STATE_OCCUPANCY.*",
}
NOT_AS_LIBPFM = {
    "we open these filters later, unless the user sets them": (
        "hsx|bdx.*|skx|clx filters UNC_C(HA)?_(LLC_LOOKUP|TOR_).*"
    ),
    "we follow Intel, whose unit mask is that of the retirement slots": (
        "skx|clx differs UOPS_RETIRED.STALL_CYCLES"
    ),
    "we follow Intel; libpfm4 adds the bits for local and remote": (
        "skx|clx differs UNC_CHA_LLC_VICTIMS.TOTAL_M"
    ),
    "we follow Intel; libpfm4 4.13 has no event code for these": (
        "icx|spr|emr differs TOPDOWN.*_SLOTS"
    ),
    "we follow Intel; libpfm4 4.13 mixes up unit masks and extra values, and lacks a threshold": (
        "spr|emr (differs|filters) (ARITH.IDIV_ACTIVE|EXE.AMX_BUSY|UOPS_RETIRED.MS"
        "|INT_MISC.UNKNOWN_BRANCH_CYCLES)"
    ),
    "we follow Intel and LIKWID": "hsx differs UNC_C_RING_BL_USED.ALL",
    "we follow Intel; libpfm4 takes the fixed counter": "hsx differs UNC_M_CLOCKTICKS",
    "we follow Intel; libpfm4 has the unit mask of the data flits": (
        "bdx differs UNC_Q_RxL_FLITS_G0.IDLE"
    ),
}

# Our units: what Intel's lists call them, and libpfm4's name for the first box.
UNITS = {
    "core": ("", ""),
    "imc": ("iMC", "imc0"),
    "cbo": ("CBO", "cbo0"),
    "cha": ("CHA", "cha0"),
    "ha": ("HA", "ha0"),
    "m2m": ("M2M", "m2m0"),
    "b2cmi": ("B2CMI", ""),
    "hbm": ("MCHBM", ""),
    "qpi": ("QPI LL", "qpi0"),
    "upi": ("UPI LL", "upi0"),
    "sbox": ("SBO", "sbo0"),
    "iio": ("IIO", "iio0"),
    "pcu": ("PCU", "pcu"),
    "ubox": ("UBOX", "ubo"),
}
# Where libpfm4 spells a name its own way.
LIBPFM_SPELLINGS = {
    "UNC_CHA_": "UNC_C_",
    "UNC_M2M_": "UNC_M2_",
    "UNC_IIO_": "UNC_IO_",
    r"\.PART(\d)": r"_PART\1:FC_ANY",
    "^INST_RETIRED.ANY$": "INST_RETIRED.ANY_P",
    "^CPU_CLK_UNHALTED.REF_TSC": "UNHALTED_REFERENCE_CYCLES",
    "^CPU_CLK_UNHALTED.THREAD$": "CPU_CLK_UNHALTED.THREAD_P",
    "THREAD_P_ANY": "THREAD_P:t=1",
    r"DELIV\.CORE": "DELIV_CORE",
}

FIELDS = {"EventCode": 0, "UMask": 8, "EdgeDetect": 18, "AnyThread": 21, "ExtSel": 21}
FIELDS.update(Invert=23, CounterMask=24, PortMask=36)
# Intel's codes for fixed counters are placeholders. These are Linux's.
FIXED_CODES = {"Fixed counter 0": 0xC0, "Fixed counter 1": 0x3C, "Fixed counter 2": 0x300}
FIXED_CODES.update({"Fixed counter 3": 0x400, "FIXED": 0xFF})
FIXED_CODES.update({"Fixed counter 4": 0x73, "Fixed counter 5": 0x19C, "Fixed counter 6": 0x2C2})
FIRST_FIXED = 16
GENERAL = (1 << FIRST_FIXED) - 1

Encoding = Tuple[int, int, int]  # the control and the two extra values
Listed = Dict[str, str]

every_model = pytest.mark.parametrize("arch", MODELS)


def tables(what: str, arch: str, text: str = "") -> list[list[str]]:
    command = [str(BUILD / "tests/tables"), what, arch.partition("-")[0]]
    output = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    return [line.split() for line in output.splitlines()]


def built_in(arch: str) -> dict[str, tuple[str, Encoding]]:
    """The unit and encoding of each event. Free-running counters have none."""
    return {
        name: (unit, (int(control, 16), int(first, 16), int(second, 16)))
        for name, unit, control, first, second in tables("rows", arch)
        if unit in UNITS
    }


@lru_cache(maxsize=None)
def intel_list(data: Path, arch: str) -> dict[str, Listed]:
    folders = [data / "intel-perfmon" / name / "events" for name in MODELS[arch].lists]
    folder = next((folder for folder in folders if folder.is_dir()), None)
    if not folder:
        pytest.skip(f"no {folders[0]}")
    files = [path for path in sorted(folder.glob("*.json")) if "core" in path.name]
    events = [event for path in files for event in json.loads(path.read_text())["Events"]]
    return {re.sub(":request=|:response=", ".", event["EventName"]): event for event in events}


def number(event: Listed, key: str) -> int:
    return int(event.get(key, "0").split(",")[0], 0)


def intel_encoding(arch: str, event: Listed) -> Encoding:
    control = sum(number(event, key) << shift for key, shift in FIELDS.items())
    control |= number(event, "FCMask") << (44 if arch in ("skx", "clx") else 48)
    if arch not in ("skx", "clx") and not control >> 36:  # or it repeats those two masks
        control |= number(event, "UMaskExt") << (32 if "Unit" in event else 40)
    if event["Counter"] in FIXED_CODES:
        control = control & ~0xFFFF | FIXED_CODES[event["Counter"]]
    return control, number(event, "MSRValue"), number(event, "FILTER_VALUE")


def intel_unit(event: Listed) -> str | None:
    called = event.get("Unit", "").upper()
    return next((unit for unit, names in UNITS.items() if names[0].upper() == called), None)


def intel_counters(text: str) -> int:
    if text in FIXED_CODES:
        return 1 << FIRST_FIXED + int(text[-1] if text[-1].isdigit() else 0)
    return sum(1 << int(word) for word in text.split(","))


def check_differences(arch: str, found: dict[str, str], reasons: dict[str, str]) -> None:
    rest = dict(found)
    for reason, pattern in reasons.items():
        models, names = pattern.split(" ", 1)
        if re.fullmatch(models, arch):
            explained = [name for name in found if re.fullmatch(names, name)]
            assert explained, f"no longer a difference: {reason}"
            rest = {name: what for name, what in rest.items() if name not in explained}
    assert not rest, "\n".join(f"{name}: {what}" for name, what in rest.items())


def show(encoding: Encoding | None) -> str:
    return "/".join(f"{word:#x}" for word in encoding) if encoding else "none"


@every_model
def test_encodings_are_intels(data: Path, arch: str) -> None:
    listed, ours, found = intel_list(data, arch), built_in(arch), {}
    for name, (unit, encoding) in ours.items():
        theirs = intel_encoding(arch, listed[name]) if name in listed else None
        if not theirs and re.fullmatch(NOT_IN_EVERY_LIST, name):
            continue
        if theirs != encoding or intel_unit(listed[name]) != unit:
            kind = "differs" if theirs else "lacks"
            found[f"{kind} {name}"] = f"{show(encoding)}, not {show(theirs)}"
    check_differences(arch, found, NOT_AS_INTEL)
    assert len(ours) - len(found) > 100


@every_model
def test_constraints_are_intels(data: Path, arch: str) -> None:
    """Constraints go by encoding, so every listed event tests them, built in or not."""
    listed = intel_list(data, arch).values()
    events = [e for e in listed if intel_unit(e) and e.get("CounterType") != "FREERUN"]
    asked = "".join(f"{intel_unit(e)} {intel_encoding(arch, e)[0]:x}\n" for e in events)
    answers, found = tables("counters", arch, asked), {}
    assert len(answers) == len(events) > 900
    for event, answer in zip(events, answers):
        lists = event["Counter"], event.get("CounterHTOff", event["Counter"])
        for ours, text in zip((int(word, 16) for word in answer), lists):
            theirs = intel_counters(text)
            # Instructions and cycles are listed once for each kind of counter.
            same_kind = ours & (GENERAL if theirs & GENERAL else ~GENERAL)
            if same_kind != theirs:
                kind = "more" if same_kind & ~theirs else "fewer" if same_kind else "none"
                found[f"{kind} {event['EventName']}"] = f"counters {ours:#x}, not {text}"
    check_differences(arch, found, OTHER_COUNTERS)


class Request(ctypes.Structure):
    """pfm_pmu_encode_arg_t"""

    _fields_ = [
        ("codes", ctypes.POINTER(ctypes.c_uint64)),
        ("fstr", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("count", ctypes.c_int),
        ("idx", ctypes.c_int),
    ]


@pytest.fixture
def libpfm(monkeypatch: pytest.MonkeyPatch) -> ctypes.CDLL:
    monkeypatch.setenv("LIBPFM_ENCODE_INACTIVE", "1")
    try:
        library = ctypes.CDLL("libpfm.so.4")
    except OSError:
        pytest.skip("libpfm4 is not installed")
    assert library.pfm_initialize() == 0
    return library


def libpfm_encoding(library: ctypes.CDLL, arch: str, unit: str, name: str) -> Encoding | None:
    user_mode, no_kernel_interface, modes_interrupt_enable = 8, 0, 0x530000
    pmu = MODELS[arch].core if unit == "core" else MODELS[arch].uncore + UNITS[unit][1]
    for intels, theirs in LIBPFM_SPELLINGS.items():
        name = re.sub(intels, theirs, name)
    codes = (ctypes.c_uint64 * 8)()
    request = ctypes.byref(Request(codes, count=len(codes)))
    text = f"{pmu}::{name}".encode()
    if library.pfm_get_os_event_encoding(text, user_mode, no_kernel_interface, request) != 0:
        return None
    return codes[0] & ~modes_interrupt_enable, codes[1], codes[2]


@every_model
def test_encodings_are_libpfms(libpfm: ctypes.CDLL, arch: str) -> None:
    """libpfm4 lacks LIKWID's own names, Intel's newest and those of whole offcore responses."""
    if not libpfm_encoding(libpfm, arch, "core", "BR_INST_RETIRED.ALL_BRANCHES"):
        pytest.skip(f"this libpfm4 does not know {arch}")
    ours = {k: v for k, v in built_in(arch).items() if v[0] == "core" or MODELS[arch].uncore}
    found, agreed = {}, 0
    for name, (unit, encoding) in ours.items():
        theirs = libpfm_encoding(libpfm, arch, unit, name)
        agreed += theirs == encoding
        if theirs and theirs != encoding:
            kind = "filters" if encoding == (theirs[0], 0, 0) else "differs"
            found[f"{kind} {name}"] = f"{show(encoding)}, not {show(theirs)}"
    print(f"{arch}: libpfm4 agrees on {agreed} of {len(ours)} events, and differs on {len(found)}")
    check_differences(arch, found, NOT_AS_LIBPFM)
    assert agreed > 0.75 * len(ours)


@pytest.mark.parametrize("arch", ["icx", "spr", "emr"])
def test_what_libpfm_encodes_wrongly_is_refused(
    data: Path, libpfm: ctypes.CDLL, tmp_path: Path, arch: str
) -> None:
    ours, wrong = built_in(arch), []
    for name, event in intel_list(data, arch).items():
        if intel_unit(event) == "core" and name not in ours:
            theirs = libpfm_encoding(libpfm, arch, "core", name)
            if theirs and theirs != intel_encoding(arch, event):
                wrong.append(name)
    assert wrong
    env = {"XDG_DATA_HOME": str(tmp_path), "PMUGATE_SOCKET": str(tmp_path / "absent")}
    for name in wrong:
        command = [str(BUILD / "bin/pmugate"), "plan", "--arch", arch, "-e", name]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert re.search("cannot be counted|no event", done.stderr), name


def test_each_model_number_has_the_list_that_intel_gives_it(data: Path) -> None:
    """So the lists that the tests above compare with are the right ones for the Xeon D too."""
    folders = {name: arch.partition("-")[0] for arch in MODELS for name in MODELS[arch].lists[:1]}
    rows = (data / "intel-perfmon/mapfile.csv").read_text()
    listed = set(re.findall(r"^GenuineIntel-6-(\w\w),[^,]*,/([^/]*)/", rows, re.M))
    expected = {int(number, 16): folders[name] for number, name in listed if name in folders}
    assert {0x56, 0x6C, 0xAE, 0xDD} <= expected.keys()
    for number, arch in expected.items():
        vendor = (1, 0x756E6547, 0x6C65746E, 0x49656E69)
        signature = (number >> 4 << 16 | 0x600 | (number & 0xF) << 4, 0, 0, 0)
        assert detect({(CPUID, 0, 0, 0): vendor, (CPUID, 0, 1, 0): signature})["model"] == arch
