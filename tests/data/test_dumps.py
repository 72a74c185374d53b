"""Detection, on the CPUID and MSR values of real chips. A further dump is a row of DUMPS."""

from __future__ import annotations

import collections
import json
import re
import subprocess
import tarfile
from pathlib import Path
from typing import Any, Dict, Tuple

import pytest

from harness.build import BUILD

CPUID, MSR = 0, 1
Dump = Dict[Tuple[int, int, int, int], Tuple[int, ...]]  # by kind, CPU, leaf or MSR, and subleaf

# A unit's name stands for its general counters. "l3s" is the number of L3 caches and the CPUs of
# each, from the part's cores, threads and cores per CCX. Of AMD's, only Rome's has MSRs.
ZEN = {"core": 6, "l3": 6, "df": 4}
ZEN4 = {**ZEN, "df": 16, "umc": 4, "umc boxes": 12}
TURIN = "AuthenticAMD0B00F21_K20_Turin_01_CPUID.txt"
# Haswell's RDT has occupancy alone, in three forms. An erratum rules out Skylake's.
OLDER: dict[str, Any] = {"core": 4, "fixed": 3, "bits": [48, 48], "any thread": 1}
HSX = {"model": "hsx", **OLDER, "rdt": 3}
SKX = {"model": "skx", **OLDER, "rdt": 0}
WIDE = {**OLDER, "core": 8, "any thread": 0}
RDT = {"rdt": 5, "traffic bits": 32}
ICELAKE = "GenuineIntel00606A6_ICX_04_CPUID.txt"
SAPPHIRE = "Intel-SapphireRapids-2xXeonMax9460.tar.bz2"
GRANITE = "GenuineIntel00A06D1_GraniteRapids_03_CPUID.txt"
HYBRID = "Intel-RaptorLake-Corei7-1370P.tar.bz2"
DUMPS: dict[str, dict[str, Any]] = {
    "AMD-17h-Zen-2xEpyc-7451.tar.bz2": {"model": "zen1", **ZEN, "l3s": (16, 6), "dies": 8},
    "AuthenticAMD0830F10_K17_Rome_CPUID6.txt": {
        **{"model": "zen2", "l3s": (4, 8), "dies": 1, "hz": 3_800_000_000},
        **ZEN,
        **{"clocks": 4, "energy": 1, "core-energy": 1},
    },
    "AMD-19h-Zen3-2xEpyc-7763.tar.bz2": {"model": "zen3", **ZEN, "l3s": (16, 8), "dies": 2},
    "AMD-19h-Zen4-2xEpyc-9654.tar.bz2": {"model": "zen4", **ZEN4, "l3s": (24, 16), "dies": 2},
    TURIN: {"model": "zen5", **ZEN4, "l3s": (8, 8), "dies": 1},
    # The first has SMT off. The nominal clocks are bits 15:8 of MSR 0xce.
    "Intel-Haswell-2xXeon-E5-2680v3.tar.bz2": {**HSX, "core": 8, "tags": 24, "tag bytes": 0x6000},
    "GenuineIntel00306F2_HaswellEP_CPUID.txt": {
        **HSX,
        **{"hz": 2_300_000_000, "tags": 72, "tag bytes": 0x12000},
    },
    "Intel-Skylake-2xXeon6140.tar.bz2": SKX,
    "GenuineIntel0050654_SkylakeXeon_CPUID8.txt": {**SKX, "hz": 1_800_000_000},
    ICELAKE: {"model": "icx", **WIDE, "rdt": 0},  # the dump lacks the subleaf with RDT's scale
    SAPPHIRE: {"model": "spr", **WIDE, **RDT, "tags": 416, "tag bytes": 0x1A000},
    GRANITE: {"model": "gnr", **WIDE, **RDT, "tags": 288, "tag bytes": 0x12000, "hz": 3_000_000_000},
    HYBRID: {"model": "intel", **WIDE, "core": 6, "missing": 0, "rdt": None, "imc": None},
}


def numbers(words: list[str]) -> tuple[int, ...]:
    return tuple(int(word, 16) for word in words)


def read_hwloc(path: Path) -> Dump:
    """A file for each CPU, with lines of: mask, four inputs, =>, four outputs."""
    dump = {}
    with tarfile.open(path) as archive:
        for member in archive:
            cpu, file = re.search(r"/pu(\d+)$", member.name), archive.extractfile(member)
            if not cpu or not file:
                continue
            for words in map(str.split, file.read().decode().splitlines()):
                if words[0] != "#":
                    _, leaf, _, subleaf = numbers(words[:4])
                    dump[CPUID, int(cpu[1]), leaf, subleaf] = numbers(words[6:])
    return dump


def read_instlat(path: Path) -> Dump:
    """Sections for each CPU. MSRs have sections of their own, or one for all."""
    dump: Dump = {}
    cpu = 0
    for line in path.read_text(encoding="latin-1").splitlines():
        if line.startswith("------["):
            number = re.search(r"CPU #(\d+)", line)
            cpu = int(number[1]) if number else 0
        leaf = re.match(r"CPUID (\w{8}): ([-0-9A-F]{35})(?: \[SL (\w+)\])?", line)
        if leaf:
            key = CPUID, cpu, int(leaf[1], 16), int(leaf[3] or "0", 16)
            dump.setdefault(key, numbers(leaf[2].split("-")))
        msr = re.match(r"MSR (\w{8}): ([-0-9A-F]{19})", line)
        if msr:
            high, low = divmod(int(msr[2].replace("-", ""), 16), 1 << 32)
            dump.setdefault((MSR, cpu, int(msr[1], 16), 0), (low, high, 0, 0))
    return dump


def read_dump(data: Path, name: str) -> Dump:
    path = data / "cpuid" / name
    if not path.exists():
        pytest.skip(f"no {path}")
    return read_instlat(path) if path.suffix == ".txt" else read_hwloc(path)


def detect(dump: Dump, cpu: int = 0) -> dict[str, Any]:
    text = "".join(" ".join(f"{n:x}" for n in key + value) + "\n" for key, value in dump.items())
    done = subprocess.run(
        [BUILD / "tests/detect", str(cpu)], input=text, capture_output=True, text=True, check=True
    )
    found: dict[str, Any] = json.loads(done.stdout)
    sizes = collections.Counter(found.get("l3_of_cpu", []))
    found["l3s"] = (len(sizes), *set(sizes.values()))
    return found


@pytest.mark.parametrize("name", DUMPS)
def test_a_real_chip_is_detected(data: Path, name: str) -> None:
    found = detect(read_dump(data, name))
    assert {key: found.get(key) for key in DUMPS[name]} == DUMPS[name]


def test_every_dump_has_a_row(data: Path) -> None:
    assert {path.name for path in data.glob("cpuid/*")} <= DUMPS.keys()


@pytest.mark.parametrize("name, shares", [(ICELAKE, 4), (SAPPHIRE, 8), (GRANITE, 8)])
def test_slots_come_with_perf_metrics(data: Path, name: str, shares: int) -> None:
    """No dump has PERF_CAPABILITIES, so its bit for PERF_METRICS is supplied."""
    dump = {key: value for key, value in read_dump(data, name).items() if key[1] == 0}
    dump[MSR, 0, 0x345, 0] = (1 << 15, 0, 0, 0)
    assert detect(dump)["fixed"] == 4 + shares


def test_a_hybrid_offers_what_both_kinds_of_core_have(data: Path) -> None:
    """The larger core has eight general counters and slots, and the smaller six and none."""
    dump = read_dump(data, HYBRID)
    cpu_of_kind = {value[0] >> 24: key[1] for key, value in dump.items() if key[2] == 0x1A}
    assert cpu_of_kind.keys() == {0x20, 0x40}
    dump[MSR, cpu_of_kind[0x40], 0x345, 0] = (1 << 15, 0, 0, 0)
    small, large = (detect(dump, cpu_of_kind[kind]) for kind in (0x20, 0x40))
    assert small == large and (large["core"], large["fixed"]) == (6, 3)


@pytest.mark.parametrize(
    "family, number, model",
    [
        (0x17, 0x50, "zen1"),  # Linux's mapfile.csv has these three wrong
        (0x19, 0x30, "zen3"),
        (0x1A, 0x50, None),
        (0x19, 0xA0, "zen4"),
        (0x1A, 0x11, "zen5"),
        (0x1A, 0x80, None),
        (0x1A, 0xD8, None),
        (0x1B, 0x02, None),
    ],
)
def test_a_later_cpu_is_named_not_guessed(
    data: Path, family: int, number: int, model: str | None
) -> None:
    dump = {key: value for key, value in read_dump(data, TURIN).items() if key[1] == 0}
    signature = family - 0xF << 20 | number >> 4 << 16 | 0xF00 | (number & 0xF) << 4
    dump[CPUID, 0, 1, 0] = (signature, *dump[CPUID, 0, 1, 0][1:])
    found = detect(dump)
    assert found.get("model") == model
    if not model:
        assert "core" not in found
        assert re.fullmatch(f"AMD .*, family {family:02X}h, model {number:02X}h", found["brand"])
