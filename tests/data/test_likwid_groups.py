"""LIKWID's own group files, unchanged: each runs on the simulator, and the linter judges it."""

import re
import shutil
from pathlib import Path

import pytest

from harness.build import finish, spawn

PACKAGE = Path("/usr/share/likwid/perfgroups")

# Where the files are, LIKWID's name for the CPU, and ours.
FOLDERS = [
    ("data", "haswellEP", "hsx"),
    ("data", "broadwellEP", "bdx"),
    ("data", "skylakeX", "skx"),
    ("data", "ICX", "icx"),
    ("data", "SPR", "spr"),
    ("data", "SPR", "emr"),
    ("data", "GNR", "gnr"),
    ("data", "SRF", "srf"),
    ("package", "ICX", "icx"),
    ("package", "haswellEP", "hsx"),
    ("package", "broadwellEP", "bdx"),
    ("package", "skylakeX", "skx"),
    ("package", "CLX", "clx"),
    ("data", "zen", "zen1"),
    ("data", "zen2", "zen2"),
    ("data", "zen3", "zen3"),
    ("data", "zen4", "zen4"),
    ("data", "zen5", "zen5"),
    ("package", "zen", "zen1"),
    ("package", "zen2", "zen2"),
    ("package", "zen3", "zen3"),
]

# The known faults of these files, and what the linter must say. It may call no other an error.
FAULTS = {
    "haswellEP/CACHES": "warning: the sum of LLC_LOOKUP_DATA_READ skips CBOX14C0 .*CBOX17C0$",
    "broadwellEP/PORT_USAGE": "error: .*no room on PMC0 PMC1 PMC2 PMC3",
    "haswellEP/SBOX": "warning: .*RING_BL_USED_ANY",
    "SPR/CLOCK": "error: .*'M2MC0' is neither a counter",
    "GNR/MEM_HP": "error: no event 'CAS_COUNT_RD'",
    "SRF/MEM_DP": "error: 'PMC3' is not in EVENTSET",
    **{
        f"SPR/{name}": "warning: no known part has MBOX12C0"
        for name in ("DDR_HBM", "MEM_DP", "MEM_HP", "SPECI2M")
    },
    **{
        f"{folder}/NUMA": r"warning: CPI .* divides \w+FILLS_REMOTE_ALL by \w+FILLS_LOCAL_ALL$"
        for folder in ("zen", "zen2", "zen3", "zen4")
    },
    **{
        name: "error: 'FIXC[01]' is not in EVENTSET"
        for name in "zen3/L3CACHE zen4/L3CACHE zen5/L3CACHE zen4/L2CACHE zen5/L2CACHE".split()
    },
}
# Debian's older release has one more.
PACKAGE_FAULTS = {**FAULTS, "zen3/L2CACHE": "error: 'FIXC1' is not in EVENTSET"}

# The simulated servers have no energy register for their cores.
NOT_SIMULATED = {"Energy PP0", "Power PP0"}
# The counters of faulty lines, which fail just the metrics that name them.
LEFT_OUT = {"SPR/CLOCK": "M2MC0", "GNR/MEM_HP": "MBOX"}
# What the simulated parts lack. Such a box adds 0 to a sum, but alone it gives no value.
LACKING = {"icx": "PWR4", "emr": r"HBM\d+C\d", "gnr": "PWR[34]", "srf": "PWR4"}
OPTIONS = {"spr": "hbm"}


@pytest.fixture(params=FOLDERS, ids="-".join)
def groups(request, build):
    """Our name for the CPU, and copies of its files that an ordinary user can read."""
    source, name, model = request.param
    root = request.getfixturevalue("data") / "likwid-groups" if source == "data" else PACKAGE
    if not (root / name).is_dir():
        pytest.skip(f"no {root / name}: install the package likwid")
    copy = build.root / source / name
    shutil.copytree(root / name, copy, dirs_exist_ok=True, copy_function=shutil.copyfile)
    copy.chmod(0o755)
    paths = sorted(copy.glob("*.txt"))
    assert len(paths) > 10
    return model, paths


def key(path):
    return f"{path.parent.name}/{path.stem}"


def section(path, heading):
    return re.findall(f"^{heading}\n(.*?)(?:\n\n|\nLONG|\\Z)", path.read_text(), re.S | re.M)[0]


def can_be_computed(model, path, name, line):
    counters = re.findall(r"\b[A-Z][A-Z0-9]+\b", line.split()[-1])
    declared = section(path, "EVENTSET")
    undeclared = [c for c in counters if re.match("FIXC|PMC", c) and c not in declared]
    left_out = key(path) in LEFT_OUT and LEFT_OUT[key(path)] in line
    lacking = counters and all(re.fullmatch(LACKING.get(model, ""), c) for c in counters)
    divisor = line.rpartition(")/")[2] if name == "Operational intensity" else ""
    lacking = lacking or (model == "emr" and "HBM" in divisor and "MBOX" not in divisor)
    return not (name in NOT_SIMULATED or undeclared or left_out or lacking)


def test_every_group_runs(make_daemon, groups):
    model, paths = groups
    machine = f"{model} {OPTIONS.get(model, '')}"
    daemons = {False: make_daemon(machine), True: make_daemon(f"{machine} threads=1")}
    work = "tick --cpu 0 1000 + work --cpu 0 package-joules=2 dram-joules=1"
    failures = []
    for path in paths:
        daemon = daemons["REQUIRE_NOHT" in path.read_text()]
        result = daemon.stat(f"-c 0 --replay -g {path}", work)
        rows = result["totals"]["metrics"]
        assert len(rows) == len(section(path, "METRICS").splitlines()), path
        failures += [
            (key(path), row["name"], row["status"], row.get("reason"))
            for row, line in zip(rows, section(path, "METRICS").splitlines())
            if row["status"]
            != ("ok" if can_be_computed(model, path, row["name"], line) else "unavailable")
        ]
    assert failures == []


@pytest.mark.parametrize("groups", [("data", "zen", "zen1")], indirect=True, ids=["zen"])
def test_the_zen_numa_group_gives_exact_volumes(make_daemon, groups):
    model, paths = groups
    daemon = make_daemon(model)
    result = daemon.stat(f"-c 1 -g {paths[0].with_name('NUMA.txt')}", "tick --cpu 1 1000")
    # Fills on demand (0x43) and by the prefetcher (0x5a).
    local, remote = (
        64e-9 * sum(daemon.machine.truth("cpu:1", umask << 8 | code) for code in (0x43, 0x5A))
        for umask in (0x0B, 0x50)
    )
    assert 0 < local != remote > 0
    for name, volume in ("Local", local), ("Remote", remote), ("Total", local + remote):
        row = result.metric(f"{name} data volume")
        assert (row["status"], row["value"]) == ("ok", pytest.approx(volume, rel=1e-12))


@pytest.mark.parametrize("groups", [("data", "ICX", "icx")], indirect=True, ids=["ICX"])
def test_free_running_counts_are_lines_as_likwids_formulas_expect(make_daemon, groups):
    model, paths = groups
    work = "work --cpu 0 memory-read=4096e6 memory-write=2048e6"
    result = make_daemon(model).stat(f"-c 0 -g {paths[0].with_name('MEM_FREERUN.txt')}", work)
    for name, volume in ("read", 4.096), ("write", 2.048):
        assert result.metric(f"Memory {name} data volume")["value"] == pytest.approx(volume)


def test_the_linter_finds_the_faults_and_no_other_error(build, groups):
    model, paths = groups
    env = {"PMUGATE_SOCKET": str(build.root / "none")}
    done = finish(spawn([build.pmugate, "groups", "check", "--arch", model, *paths], env))
    for path in paths:
        found = re.findall(f"^{re.escape(str(path))}:\\d+: (.*)", done.stdout, re.M)
        fault = (PACKAGE_FAULTS if path.parents[1].name == "package" else FAULTS).get(key(path), "")
        if fault:
            assert any(re.match(fault, text) for text in found), (path, found)
        if not fault.startswith("error"):
            assert not any(text.startswith("error") for text in found), (path, found)
    assert done.returncode == (": error: " in done.stdout)
