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
    ("package", "haswellEP", "hsx"),
    ("package", "broadwellEP", "bdx"),
    ("package", "skylakeX", "skx"),
    ("package", "CLX", "clx"),
]

# The known faults of these files, and what the linter must say. It may call no other an error.
FAULTS = {
    "haswellEP/CACHES": "warning: the sum of LLC_LOOKUP_DATA_READ skips CBOX14C0 .*CBOX17C0$",
    "haswellEP/SBOX": "warning: .*RING_BL_USED_ANY",
}

# The simulated servers have no energy register for their cores.
NOT_SIMULATED = {"Energy PP0", "Power PP0"}


@pytest.fixture(params=FOLDERS, ids=lambda row: f"{row[0]}-{row[1]}")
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


def test_every_group_runs(make_daemon, groups):
    model, paths = groups
    daemons = {False: make_daemon(model), True: make_daemon(f"{model} threads=1")}
    work = "tick --cpu 0 1000 + work --cpu 0 package-joules=2 dram-joules=1"
    failures = []
    for path in paths:
        result = daemons["REQUIRE_NOHT" in path.read_text()].stat(f"-c 0 -g {path}", work)
        rows = result["totals"]["metrics"]
        assert len(rows) == len(section(path, "METRICS").splitlines()), path
        failures += [
            (key(path), row["name"], row["status"], row.get("reason"))
            for row in rows
            if row["status"] != ("unavailable" if row["name"] in NOT_SIMULATED else "ok")
        ]
    assert failures == []


def test_the_linter_finds_the_faults_and_no_other_error(build, groups):
    model, paths = groups
    env = {"PMUGATE_SOCKET": str(build.root / "none")}
    done = finish(spawn([build.pmugate, "groups", "check", "--arch", model, *paths], env))
    for path in paths:
        found = re.findall(f"^{re.escape(str(path))}:\\d+: (.*)", done.stdout, re.M)
        fault = FAULTS.get(key(path), "")
        if fault:
            assert any(re.match(fault, text) for text in found), (path, found)
        if not fault.startswith("error"):
            assert not any(text.startswith("error") for text in found), (path, found)
    assert done.returncode == (": error: " in done.stdout)
