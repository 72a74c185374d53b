"""Every shipped group, alone and in pairs, on each model with random units and counters missing.

No run may be refused, or lose a value that the machine can count. $SHAPE_SEED chooses other
machines, and ALL_PAIRS=1 takes every pair of groups in place of a few.
"""

import itertools
import json
import os
import random
from typing import NamedTuple

import pytest
from harness import Result

SEED = os.environ.get("SHAPE_SEED", "1")
N_PAIRS = None if os.environ.get("ALL_PAIRS") else 12
# Each pass gets an equal share of the 120 turns, and a tick has a whole number of every event.
WORK = "tick --cpu 0 --over 1.2 1200000"
NOTHING_MEASURABLE = 69

RING = ["imc", "cbo", "ha", "pcu", "package", "dram"]
MESH = ["imc", "cha", "pcu", "package", "dram"]
ZEN = ["l3", "df", "package", "core-energy"]


class Model(NamedTuple):
    arch: str
    general: int
    fixed: int
    boxes: list  # the simulator's, any of which may be missing
    lacks: tuple = ()  # the units and events that no such part counts


MODELS = {
    "hsx": Model("hsx", 4, 3, [*RING, "qpi"]),
    "bdx": Model("bdx", 4, 3, [*RING, "qpi"]),
    "bdx-de": Model("bdx", 4, 3, RING, ("qpi",)),
    "skx": Model("skx", 4, 3, [*MESH, "upi"]),
    "clx": Model("clx", 4, 3, [*MESH, "upi"]),
    "cpx": Model("clx", 4, 3, [*MESH, "upi"]),
    "icx": Model("icx", 8, 4, [*MESH, "upi"]),
    "icx-d": Model("icx", 8, 4, MESH, ("upi",)),
    "spr": Model("spr", 8, 4, [*MESH, "upi"], ("hbm",)),
    "spr hbm": Model("spr", 8, 4, [*MESH, "upi", "hbm"]),
    "emr": Model("emr", 8, 4, [*MESH, "upi"]),
    "gnr": Model("gnr", 8, 4, [*MESH, "upi"], ("PWR_DRAM_ENERGY",)),
    "gnr-d": Model("gnr", 8, 4, MESH, ("upi", "PWR_DRAM_ENERGY")),
    "srf": Model("srf", 8, 3, [*MESH, "upi"]),
    "cwf": Model("cwf", 8, 3, [*MESH, "upi"]),
    "unknown": Model("intel", 4, 3, []),
    "zen1": Model("zen1", 6, 0, ZEN),
    "zen2": Model("zen2", 6, 0, ZEN),
    "zen3": Model("zen3", 6, 0, ZEN),
    "zen3-desktop": Model(
        "zen3", 6, 0, ZEN, tuple(f"dram_channel_data_controller_{c}" for c in range(2, 8))
    ),
    "zen3-mobile": Model("zen3", 6, 0, ["l3", "package"], ("df",)),
    "zen4": Model("zen4", 6, 0, [*ZEN, "umc"]),
    "zen5": Model("zen5", 6, 0, [*ZEN, "umc"]),
}
ENERGY_EVENTS = {"package": ["PWR_PKG_ENERGY", "RAPL_PKG_ENERGY"], "dram": ["PWR_DRAM_ENERGY"]}
# From Sapphire Rapids on, this event counts reference cycles on a general counter.
REF_CYCLES, REF_CYCLES_P, WITH_REF_CYCLES_P = 0x0300, 0x013C, ("spr", "emr", "gnr", "srf", "cwf")
RINGS_AND_ENABLE = 0x430000


class Shape:
    """A machine of the model, and what it can count."""

    def __init__(self, name):
        dice = random.Random(f"{SEED} {name}")
        self.model = model = MODELS[name]
        has_all_counters = model.arch in ("zen1", "zen2", "zen3")  # CPUID cannot say otherwise
        self.general = model.general if has_all_counters else dice.randint(1, model.general)
        self.fixed = dice.randint(0, model.fixed)
        self.watchdog = dice.random() < 0.3
        absent = [box for box in model.boxes if dice.random() < 0.3]
        has_rdt = dice.random() < 0.7

        self.missing = {*model.lacks, *absent, *([] if has_rdt else ["rdt"])}
        self.missing.update(event for box in absent for event in ENERGY_EVENTS.get(box, []))
        words = [name, "sockets=1 simulated-clock", *(f"absent={box}" for box in absent)]
        words += [f"fewer-general={model.general - self.general}"]
        words += [f"fewer-fixed={model.fixed - self.fixed}"]
        self.spec = " ".join(words + ["watchdog"] * self.watchdog + ["no-rdt"] * (not has_rdt))
        self.dice = dice

    def free_counters(self, event):
        """Those of the event's counters that this machine has, and the watchdog leaves."""
        free = {f"PMC{i}" for i in range(self.general)} | {f"FIXC{i}" for i in range(self.fixed)}
        if self.watchdog:
            free.discard("FIXC1" if self.fixed > 1 else "PMC0")
        if event.config == REF_CYCLES and self.model.arch in WITH_REF_CYCLES_P:
            return free & {"FIXC2"} or {name for name in free if name.startswith("PMC")}
        if event.has_partner:
            free = {name for name in free if f"PMC{int(name[3:]) + 1}" in free}
        return free & event.counters

    def can_count(self, event):
        if event.unit in self.missing or event.name in self.missing:
            return False
        return event.unit != "core" or bool(self.free_counters(event))

    def true_count(self, event):
        """The simulator's command for it, if the event is a plain count that one command gives."""
        if event.unit == "core":
            stands_in = event.config == REF_CYCLES and self.fixed < 3
            return f"truth cpu:0 {REF_CYCLES_P if stands_in else event.config:#x}"
        is_plain = event.unit in ("imc", "cbo", "cha", "ha", "qpi", "upi", "hbm", "umc")
        return f"truth {event.unit}:0 {event.config:#x}" if is_plain else None


class Event(NamedTuple):
    name: str
    unit: str
    config: int
    counters: set
    has_partner: bool


def shipped_groups(daemon, arch):
    """The events of each group that the model has, by their names."""

    def ask(command, key):
        done = daemon.pmugate(f"{command} --arch {arch} --format json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)[key]

    known = ask("events", "events")
    by_name = {name: event for event in known for name in (event["name"], *event["aliases"])}
    by_code = {int(e["config"], 16) & 0xFF: e for e in known if e["unit"] == "core"}
    on_any_counter = by_name["branches"]
    names = [group["name"] for group in ask("groups", "groups") if "events" in group]
    groups = {name: {} for name in names}
    for row in ask("plan " + " ".join(f"-g {name}" for name in names), "counts"):
        listed = by_name.get(row["event"].partition(":")[0])
        if row["counter"].startswith("PMC"):
            # A group may spell out a core event itself. It goes where others of its code go.
            config = int(row["control"], 16) & ~RINGS_AND_ENABLE
            listed = listed or by_code.get(config & 0xFF, on_any_counter)
        else:
            config = int(listed["config"], 16)
        groups[row["group"]][row["event"]] = Event(
            row["event"], listed["unit"], config, set(listed["counters"]), "partner" in row
        )
    return groups


def counts_of_the_work(daemon, commands):
    def ask():
        return [int(line) for line in daemon.machine(" + ".join(commands)).split()]

    before = ask() if commands else []
    daemon.machine(WORK)
    return {command: new - old for command, old, new in zip(commands, before, commands and ask())}


def check_run(daemon, shape, groups, truths):
    options = " ".join(f"-g {name}" for name in groups)
    done = daemon.pmugate(f"stat -c 0 {options} --format json -o -", daemon.machine.command(WORK))
    if not any(shape.can_count(event) for group in groups.values() for event in group.values()):
        assert done.returncode == NOTHING_MEASURABLE, (options, done.stderr)
        return
    assert done.returncode == 0, (options, done.stderr)
    totals = Result(done.stdout)["totals"]["counts"]
    totals = {(row["group"], row["event"]): row for row in totals}
    for name, group in groups.items():
        for event in group.values():
            row = totals[name, event.name]
            if not shape.can_count(event):
                assert row["value"] is None and row["reason"], (options, row)
                continue
            # Cycles that the watchdog keeps from their fixed counter do not make the others take
            # turns. They are counted only if a general counter is left over.
            displaced = shape.watchdog and shape.fixed > 1 and "FIXC1" in event.counters
            if displaced and "held outside pmugate by the NMI watchdog" in row.get("reason", ""):
                continue
            assert row["status"] in ("ok", "scaled"), (options, row)
            truth = truths.get(shape.true_count(event))
            tolerance = 0 if row["status"] == "ok" else 1e-3
            assert truth is None or abs(row["value"] - truth) <= tolerance * truth, (options, row)


@pytest.mark.parametrize("name", MODELS)
def test_no_group_loses_what_the_machine_can_count(make_daemon, name):
    shape = Shape(name)
    print(f"The machine: {shape.spec}")
    daemon = make_daemon(shape.spec)
    daemon.machine("fault still")
    groups = shipped_groups(daemon, shape.model.arch)
    assert len(groups) >= (3 if name == "unknown" else 15)

    events = [event for group in groups.values() for event in group.values()]
    commands = {shape.true_count(event) for event in events if shape.can_count(event)}
    truths = counts_of_the_work(daemon, sorted(commands - {None}))
    assert all(truths.values())

    pairs = list(itertools.combinations(groups, 2))
    shape.dice.shuffle(pairs)
    for names in [*zip(groups), *pairs[:N_PAIRS]]:
        check_run(daemon, shape, {name: groups[name] for name in names}, truths)
