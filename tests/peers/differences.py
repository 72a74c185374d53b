"""Where a peer and pmugate differ, and what decides it. docs/internals/evidence.md has this in short.

A test describes each difference in a line, with the peer's side first. Each line must match a
pattern here, and each pattern a line.
"""

from __future__ import annotations

import re
from typing import NamedTuple


class Difference(NamedTuple):
    peer: str
    models: str
    patterns: list[str]
    decided_by: str


XEONS = "hsx bdx skx clx"

DIFFERENCES = [
    # The values differ.
    Difference(
        "likwid",
        XEONS,
        [r"(ENERGY|MEM_[DS]P) count PWR_DRAM_ENERGY: 1\.0027 times ours"],
        "The unit is 2^-16 J in Linux's arch/x86/events/rapl.c. LIKWID rounds it to 15.3 uJ.",
    ),
    Difference("pcm", XEONS, [r"Energy DRAM: 1\.0027 times ours"], "The same."),
    Difference(
        "likwid",
        "skx clx",
        [
            "DIVIDE cpu select: 0x410114 against 0x1410114",
            "DIVIDE count ARITH_DIVIDER_ACTIVE: other numbers",
        ],
        "ARITH.DIVIDER_ACTIVE has a counter mask of 1 in Intel's event list.",
    ),
    Difference(
        "likwid",
        "skx clx",
        [
            "UOPS_RETIRE cpu select: 0x1c101c2,0x1c501c2 against 0x1c102c2,0x1c502c2",
            "UOPS_RETIRE count UOPS_RETIRED_STALL_CYCLES: other numbers",
        ],
        "UOPS_RETIRED.STALL_CYCLES has the unit mask 0x02 in Intel's event list.",
    ),
    Difference(
        "likwid",
        "hsx bdx",
        [
            "CACHES cbo filter0: 0x3e0000 against 0xfe0000",
            "CACHES count LLC_LOOKUP_DATA_READ: other numbers",
        ],
        "The states are bits 23:17 in Intel's event list. For all of them, LIKWID sets five.",
    ),
    Difference(
        "likwid",
        "bdx",
        ["(CACHES|MEM|MEM_[DS]P) count CAS_COUNT_(RD|WR): the same numbers from other boxes"],
        "LIKWID's table swaps the ids of PCI devices 0x14 and 0x15, and of 0x17 and 0x18. Its own "
        "table for Haswell has them as we do. The sums agree.",
    ),
    # One side has no value.
    Difference(
        "likwid",
        "bdx",
        [
            "CACHES cbo filter0: none against 0xfe0000",
            "CACHES cbo select: none against 0x400137,0x400334",
            "CACHES count LLC_LOOKUP_DATA_READ: 0 against a number",
            "CACHES count LLC_VICTIMS_M: 0 against a number",
        ],
        "LIKWID 5.2.2's perfmon_broadwell.h reads 24 boxes, but programs only the first 16.",
    ),
    Difference(
        "likwid",
        "zen3",
        [
            "L3CACHE l3 select: 0x400000,0x400000,0x400000 against "
            "0x300c00000400104,0x300c0000040ff04,0x300c0000040ff9a",
            "L3CACHE count L3_(CACHE_REQ|CACHE_REQ_MISS|MISS_REQ): 0 against a number",
        ],
        "LIKWID 5.2.2 writes Zen 2's slice and thread masks, which the simulator refuses. Linux's "
        "arch/x86/events/amd/uncore.c and later LIKWID select as we do.",
    ),
    Difference(
        "likwid",
        "hsx",
        [
            "SBOX sbox select: none against 0x400f1d",
            "SBOX count RING_BL_USED_ANY: nan against a number",
        ],
        "LIKWID refuses its own group, since it has that name for the CBo only.",
    ),
    Difference(
        "likwid",
        "zen3",
        [
            "L2CACHE metric Runtime unhalted: a number against unavailable",
            "L3CACHE metric CPI: inf against unavailable",
        ],
        "These formulas name a counter that is not in their group's EVENTSET.",
    ),
    Difference(
        "likwid",
        XEONS,
        ["ENERGY count PWR_PP0_ENERGY: nan against unavailable"],
        "The simulated servers have no MSR 0x639, so neither has a value.",
    ),
    # Only the programming differs.
    Difference(
        "likwid",
        "bdx",
        ["PORT_USAGE cpu select: also sets 0x20000", "PORT_USAGE passes: 1 against 2"],
        "Counters 4-7 stay at 0 in user mode alone (github.com/RRZE-HPC/likwid/issues/59 and 517). "
        "LIKWID counts the kernel too there. We keep to user mode, on counters 0-3.",
    ),
    Difference(
        "likwid",
        XEONS,
        [r"\w+ (imc|ubox|ha|qpi|upi) select: also sets 0x100000"],
        "Bit 20 signals an overflow. Linux's uncore driver does not set it, and polls as we do.",
    ),
    Difference(
        "likwid",
        "skx clx",
        ["CACHES cha filter1: 0x3b against none"],
        "By Intel's event list, the group's events do not depend on this filter.",
    ),
    Difference(
        "likwid",
        "zen1 zen2 zen3",
        [
            "(FLOPS|MEM)_[DS]P cpu select: also sets 0x10000",
            "(FLOPS|MEM)_[DS]P count MERGE: 0 against no row",
        ],
        "The merge event has no ring bit in Linux's AMD_MERGE_EVENT_ENABLE, and no count.",
    ),
]


def judge(peer: str, model: str, found: set[str]) -> None:
    patterns = [
        pattern
        for row in DIFFERENCES
        if row.peer == peer and model in row.models.split()
        for pattern in row.patterns
    ]
    new = sorted(line for line in found if not any(re.fullmatch(p, line) for p in patterns))
    gone = [p for p in patterns if not any(re.fullmatch(p, line) for line in found)]
    report = [f"not listed: {line}" for line in new] + [f"listed, but gone: {p}" for p in gone]
    assert not report, "\n".join(report)
