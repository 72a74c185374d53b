"""Every group of Debian's LIKWID: both tools write the same controls and report the same values."""

from __future__ import annotations

import json
import math
import re
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, Iterator

import pytest
from differences import judge

from harness import Daemon, Result

GROUPS = Path("/usr/share/likwid/perfgroups")
# LIKWID's folder, and a machine with every box that its groups name.
MODELS = {
    "hsx": ("haswellEP", "slices=18"),
    "bdx": ("broadwellEP", "slices=24"),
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


def controls(dump: str) -> dict[tuple[str, str], Counter[int]]:
    found: dict[tuple[str, str], Counter[int]] = defaultdict(Counter)
    for target, address, text in map(str.split, dump.splitlines()):
        value = int(text, 16)
        kind = target != "kernel" and role(target.split(":")[0], int(address, 16), value)
        if kind and value:
            found[target, kind][value] += 1
    return found


def compare_controls(their_dump: str, our_dump: str) -> Iterator[str]:
    def words(values: Counter[int]) -> str:
        return ",".join(map(hex, sorted(values.elements()))) or "none"

    theirs, ours = controls(their_dump), controls(our_dump)
    for key in {*theirs, *ours}:
        if theirs[key] != ours[key]:
            only = words(theirs[key] - ours[key]), words(ours[key] - theirs[key])
            yield f"{key[0].split(':')[0]} {key[1]}: {only[0]} against {only[1]}"


def contrast(theirs: float, ours: dict[str, Any]) -> str | None:
    """How two values differ, in words that do not depend on their size."""
    if ours["status"] != "ok":
        return f"{'a number' if theirs and theirs == theirs else theirs} against {ours['status']}"
    if math.isclose(theirs, ours["value"], rel_tol=TOLERANCE):
        return None
    if not theirs or not math.isfinite(theirs) or not ours["value"]:
        return f"{'a number' if theirs and theirs == theirs else theirs} against " + (
            "a number" if ours["value"] else "0"
        )
    return f"{theirs / ours['value']:.4f} times ours"


def compare_counts(theirs: dict[str, Any], ours: Result) -> Iterator[tuple[str, str]]:
    """Gives LIKWID's counter and the difference. Both tools keep the order of the group."""

    def key(counter: str, event: str, where: int) -> tuple[str, str, int]:
        box = re.match(r"[A-Z]BOX\d+", counter)
        return box[0] if box else "", event.split(":")[0], where

    rows = defaultdict(list)
    for row in ours["counts"]:
        rows[key(row["counter"], row["event"], row["id"])].append(row)
    for count in theirs["counts"]:
        for where, value in enumerate(count["values"]):
            same = rows[key(count["counter"], count["event"], where)]
            text = contrast(value, same.pop(0) if same else {"status": "no row"})
            if text:
                yield count["counter"].split(":")[0], f"count {count['event']}: {text}"
    for (_, event, _), left in rows.items():
        for row in left:
            yield row["counter"], f"count {event}: no row against {row['status']}"


def compare_metrics(
    theirs: dict[str, Any], ours: Result, formulas: list[str], spoiled: set[str]
) -> Iterator[str]:
    """Leaves out the metrics of the `spoiled` counters, whose counts differ already."""
    assert len(theirs["metrics"]) == len(formulas) == len(ours["metrics"]) / 2
    for i, (metric, formula) in enumerate(zip(theirs["metrics"], formulas)):
        if spoiled & set(re.findall(r"\w+", formula)):
            continue
        for row in ours["metrics"][2 * i : 2 * i + 2]:
            assert metric["name"].split()[0] == row["name"].split()[0]
            text = contrast(metric["values"][row["id"]], row)
            if text:
                yield f"metric {row['name']}: {text}"


def with_their_clock(path: Path, theirs: dict[str, Any]) -> tuple[str, list[str]]:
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


def compare(daemon: Daemon, path: Path, theirs: dict[str, Any]) -> set[str]:
    text, formulas = with_their_clock(path, theirs)
    copy = daemon.directory / path.name
    copy.write_text(text)
    copy.chmod(0o644)
    done = daemon.pmugate(f"stat -c 0,1 -g {copy} --format json", daemon.machine.command(WORK))
    assert done.returncode == 0, done.stderr
    ours = Result(done.stderr[done.stderr.index("{") :])
    assert controls(done.stdout) or path.stem == "ENERGY"

    counts = list(compare_counts(theirs, ours))
    return {
        *compare_controls(theirs["output"], done.stdout),
        *(difference for _, difference in counts),
        *compare_metrics(theirs, ours, formulas, {counter for counter, _ in counts}),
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
