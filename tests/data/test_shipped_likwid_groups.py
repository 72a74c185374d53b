"""Under `perfctr`, a label of LIKWID's stands over the quantity that LIKWID's own file gives it."""

import csv
import shutil
from pathlib import Path

import pytest

GROUPS = Path(__file__).resolve().parents[2] / "groups"
CPUS = {
    **{"haswellEP": "hsx", "broadwellEP": "bdx", "skylakeX": "skx", "ICX": "icx", "SPR": "spr"},
    **{"GNR": "gnr", "SRF": "srf", "zen": "zen1", "zen2": "zen2", "zen3": "zen3", "zen4": "zen4"},
    **{"zen4c": "zen4", "zen5": "zen5"},
}
# The rows that may differ, by a part of their label. docs/from-likwid.md says why.
FAULTS = {
    "haswellEP/CACHES": ("System to L3", "L3 to system", "L3 to/from system"),
    "broadwellEP/CACHES": ("System to L3", "L3 to system", "L3 to/from system"),
    "skylakeX/MEM_DP": ("Vectorization",),
    "skylakeX/MEM_SP": ("Vectorization",),
    "SPR/CLOCK": ("Uncore Clock",),
    "GNR/MEM_SP": ("Memory bandwidth", "Memory data volume", "Operational"),
    "SRF/MEM_SP": ("Memory bandwidth", "Memory data volume", "Operational"),
    "SRF/MEM_DP": ("DP [", "Packed", "Operational", "Vectorization"),
    **{f"zen2/{name}": ("Memory", "Operational") for name in ("MEM", "MEM_DP", "MEM_SP")},
    **{f"{cpu}/L3CACHE": ("CPI",) for cpu in ("zen3", "zen4", "zen4c", "zen5")},
    **{f"{cpu}/L2CACHE": ("Runtime unhalted",) for cpu in ("zen4", "zen4c", "zen5")},
}
# The files that count other events than we do, which the faults above need.
OTHER_EVENTS = ("SPR/CLOCK", "zen2/MEM", "zen4/L2CACHE", "zen4c/L2CACHE", "zen5/L2CACHE")
WORK = "tick --cpu 0 --over 0.001 1e7 + work --cpu 0 package-joules=2 dram-joules=1"


def measure(daemon, group):
    """The names of the events, each metric's label and value, and stderr."""
    done = daemon.pmugate(f"perfctr -c 0 -O -g {group}", daemon.machine.command(WORK))
    assert done.returncode == 0, done.stderr
    rows = list(csv.reader(done.stdout.splitlines()))
    events, metrics = ([row[0] for row in rows].index(head) for head in ("Event", "Metric"))
    names = list(dict.fromkeys(row[0] for row in rows[events + 1:metrics - 1]))
    return names, [(row[0], row[1]) for row in rows[metrics + 1:]], done.stderr


@pytest.fixture(params=CPUS)
def cpu(request, data, build, make_daemon):
    """A daemon, and copies of LIKWID's files for its CPU that an ordinary user can read."""
    copy = build.root / "likwid" / request.param
    source = data / "likwid-groups" / request.param
    shutil.copytree(source, copy, dirs_exist_ok=True, copy_function=shutil.copyfile)
    copy.chmod(0o755)
    daemon = make_daemon(f"{CPUS[request.param]} simulated-clock")
    return daemon, "amd" if "zen" in request.param else "intel", sorted(copy.glob("*.txt"))


def test_shipped_groups_give_likwids_rows_and_values(cpu):
    daemon, vendor, paths = cpu
    paths = [path for path in paths if (GROUPS / "likwid" / vendor / path.name).exists()]
    assert len(paths) >= 12
    wrong = []
    for path in paths:
        key = f"{path.parent.name}/{path.stem}"
        their_events, theirs, _ = measure(daemon, path)
        our_events, ours, told = measure(daemon, path.stem)
        assert "own group" not in told and ".txt" not in told, key
        assert [label for label, _ in ours] == [label for label, _ in theirs], key
        if not key.startswith(OTHER_EVENTS):
            ours_named = {name.removesuffix("_ALLPREF") for name in our_events}
            assert ours_named == {name.removesuffix("_ALLPREF") for name in their_events}, key
        wrong += [
            (key, label, want, got)
            for (label, want), (_, got) in zip(theirs, ours)
            if not any(part in label for part in FAULTS.get(key, ()))
            and got != want
            and ("-" in (got, want) or float(got) != pytest.approx(float(want), rel=1e-6))
        ]
    assert wrong == []


def test_our_other_groups_say_that_they_are_ours(cpu):
    daemon, vendor, paths = cpu
    for path in paths:
        is_shipped = (GROUPS / "likwid" / vendor / path.name).exists()
        if (GROUPS / vendor / path.name).exists() and not is_shipped:
            assert f"{path.stem} is pmugate's own group" in measure(daemon, path.stem)[2]


def test_each_fault_keeps_likwids_file_from_being_used():
    lines = (GROUPS / "likwid/faulty.list").read_text().splitlines()
    listed = {line.split()[0]: line.split()[1].split(",") for line in lines if line[0] != "#"}
    for key in FAULTS:
        folder, name = key.split("/")
        assert CPUS[folder] in listed[name], key
