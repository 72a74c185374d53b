"""Every group of Debian's LIKWID: both tools write the same controls and report the same values."""

from __future__ import annotations

import json
import math
import re
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Iterator

import pytest
from differences import judge

from harness import Daemon, Result
from harness.result import Row

GROUPS = Path("/usr/share/likwid/perfgroups")
# LIKWID's folder, and a machine with every box that its groups name. On Broadwell it misses the
# memory channels by their place, and then takes the sockets in the order of their buses.
MODELS = {
    "hsx": ("haswellEP", "slices=18"),
    "bdx": ("broadwellEP", "slices=24 identity-nodes"),
    "skx": ("skylakeX", "slices=28"),
    "clx": ("CLX", "slices=28"),
    "zen1": ("zen", "ccxs=1 dies=1"),
    "zen2": ("zen2", "ccxs=1"),
    "zen3": ("zen3", "ccxs=1"),
}
# A tick gives each encoding a count of its own. The dump is taken while the counters run.
WORK = "tick --cpu 0,1 1000 + dump"
# LIKWID hands numbers to its evaluator as text, with 20 decimals.
TOLERANCE = 1e-9
REORDERED = "the same numbers from other boxes"

ENABLE = 1 << 22
INTEL_SELECTS, ZEN_SELECTS = range(0x186, 0x18E), range(0xC0010200, 0xC001020C)
FIXED_CONTROL, OFFCORE = 0x38D, (0x1A6, 0x1A7)


def role(box: str, address: int, value: int) -> str | None:
    """What a register chooses, if anything. Which counter an event is on makes no difference."""
    if box in ("cbo", "cha") and address % 16 in (5, 6):
        return f"filter{address % 16 - 5}"
    if (box, address) == ("pcu", 0x715):
        return "filter"
    if box == "cpu" and address == FIXED_CONTROL:
        return "fixed"
    if box == "cpu" and address in OFFCORE:
        return "offcore"
    if box == "cpu" and address not in INTEL_SELECTS and address not in ZEN_SELECTS:
        return None
    return "select" if value & ENABLE else None


def controls(dumps: str) -> dict[tuple[str, str], Counter[int]]:
    """The values in each role of each box, in any of the dumps."""
    found: dict[tuple[str, str], Counter[int]] = defaultdict(Counter)
    for dump in re.split(r"(?:^kernel .*\n)+", dumps, flags=re.M):
        values = defaultdict(list)
        for target, address, text in map(str.split, dump.splitlines()):
            value = int(text, 16)
            kind = role(target.split(":")[0], int(address, 16), value)
            if kind and value:
                values[target, kind].append(value)
        for key in values:
            found[key] |= Counter(values[key])
    return found


def compare_controls(their_dump: str, our_dump: str) -> Iterator[str]:
    theirs, ours = controls(their_dump), controls(our_dump)
    assert ours
    for key in {*theirs, *ours}:
        only = [sorted((a[key] - b[key]).elements()) for a, b in ((theirs, ours), (ours, theirs))]
        where = f"{key[0].split(':')[0]} {key[1]}"
        extra = {a ^ b if a & b == b else 0 for a, b in zip(*only)}
        if len(extra) == 1 and len(only[0]) == len(only[1]) and 0 not in extra:
            yield f"{where}: also sets {extra.pop():#x}"
        elif any(only):
            words = (",".join(map(hex, values)) or "none" for values in only)
            yield f"{where}: {' against '.join(words)}"


def contrast(pairs: list[tuple[float, Row]]) -> set[str]:
    """How LIKWID's values differ from our rows, in words that do not depend on their size."""

    def kind(value: float) -> str:
        return "a number" if value and math.isfinite(value) else f"{value:g}"

    found, numbers = set(), []
    for theirs, row in pairs:
        ours = kind(row["value"]) if row["status"] == "ok" else row["status"]
        if kind(theirs) != ours:
            found.add(f"{kind(theirs)} against {ours}")
        elif not math.isclose(theirs, row["value"], rel_tol=TOLERANCE):
            numbers.append((theirs, row["value"]))
    ratios = {f"{theirs / ours:.4f} times ours" for theirs, ours in numbers}
    if len(ratios) <= 1:
        return found | ratios
    their_numbers, our_numbers = map(sorted, zip(*numbers))
    return found | {REORDERED if their_numbers == our_numbers else "other numbers"}


def compare_counts(theirs: Row, ours: Result) -> Iterator[tuple[set[str], str]]:
    """Gives LIKWID's counters and their difference. Both tools keep the order of the group."""

    def key(counter: str, event: str, where: int) -> tuple[str, str, int]:
        box = re.match(r"[A-Z]BOX\d+", counter)
        return box[0] if box else "", event.split(":")[0], where

    rows, pairs, counters = defaultdict(list), defaultdict(list), defaultdict(set)
    for row in ours["counts"]:
        rows[key(row["counter"], row["event"], row["id"])].append(row)
    for count in theirs["counts"]:
        counters[count["event"]].add(count["counter"].split(":")[0])
        for where, value in enumerate(count["values"]):
            same = rows[key(count["counter"], count["event"], where)]
            pairs[count["event"]].append((value, same.pop(0) if same else {"status": "no row"}))
    assert not any(rows.values()), "LIKWID has no row for these"
    for event in pairs:
        for text in contrast(pairs[event]):
            yield set() if text == REORDERED else counters[event], f"count {event}: {text}"


def compare_metrics(
    theirs: Row, ours: Result, formulas: list[str], spoiled: set[str]
) -> Iterator[str]:
    """Leaves out the metrics of the `spoiled` counters, whose counts differ already."""
    assert len(theirs["metrics"]) == len(formulas) == len(ours["metrics"]) / 2
    for i, (metric, formula) in enumerate(zip(theirs["metrics"], formulas)):
        rows = ours["metrics"][2 * i : 2 * i + 2]
        assert metric["name"].split()[0] == rows[0]["name"].split()[0]
        if not spoiled & set(re.findall(r"\w+", formula)):
            for text in contrast([(metric["values"][row["id"]], row) for row in rows]):
                yield f"metric {rows[0]['name']}: {text}"


def with_their_clock(path: Path, theirs: Row) -> tuple[str, list[str]]:
    """The group with LIKWID's time and clock in its formulas, since no two runs last as long."""
    text = path.read_text()
    lines = re.findall(r"^METRICS\n(.*?)(?:\n\n|\nLONG|\Z)", text, re.S | re.M)[0].splitlines()
    constants = {"time": repr(theirs["seconds"]), "inverseClock": f"1/{theirs['hz']}"}
    for line in lines:
        name, formula = line.rsplit(None, 1)
        formula = re.sub(
            r"\b(time|inverseClock)\b", lambda m: f"(0*{m[0]}+{constants[m[0]]})", formula
        )
        text = text.replace(f"\n{line}\n", f"\n{name} {formula}\n", 1)
    return text, [line.split()[-1] for line in lines]


def compare(daemon: Daemon, path: Path, theirs: Row) -> set[str]:
    text, formulas = with_their_clock(path, theirs)
    copy = daemon.directory / path.name
    copy.write_text(text)
    copy.chmod(0o644)
    arguments = f"stat -c 0,1 -g {copy} --replay --format json"
    done = daemon.pmugate(arguments, daemon.machine.command(WORK))
    assert done.returncode == 0, done.stderr
    ours = Result(done.stderr[done.stderr.index("{") :])

    counts = list(compare_counts(theirs, ours))
    spoiled = {counter for counters, _ in counts for counter in counters}
    return {
        *([f"passes: 1 against {ours['passes']}"] if ours["passes"] != 1 else []),
        *compare_controls(theirs["output"], done.stdout),
        *(difference for _, difference in counts),
        *compare_metrics(theirs, ours, formulas, spoiled),
    }


@pytest.mark.skipif(not shutil.which("likwid-perfctr"), reason="LIKWID is not installed")
@pytest.mark.parametrize("model", MODELS)
def test_every_group_agrees(twins, model):
    folder, shape = MODELS[model]
    peer, daemon = twins(f"{model} {shape}")
    paths = sorted((GROUPS / folder).glob("*.txt"))
    assert len(paths) > 10

    runner = [sys.executable, Path(__file__).with_name("run_likwid.py")]
    found = set()
    output = peer.output([*runner, ",".join(p.stem for p in paths), *peer.machine.command(WORK)])
    reports = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    assert [report["group"] for report in reports] == [path.stem for path in paths]
    for path, report in zip(paths, reports):
        found |= {f"{path.stem} {text}" for text in compare(daemon, path, report)}
    judge("likwid", model, found)
