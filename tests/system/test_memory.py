"""Whichever allocation fails, a command either is right or says that memory ran out."""

import itertools
import json
import os
import shutil

import pytest
from harness import BUILD
from harness.build import finish, spawn
from harness.compilers import SANITIZE, SOURCE, run

pytestmark = pytest.mark.skipif(bool(SANITIZE), reason="the sanitizers have their own malloc")

GROUP = """SHORT Mine
EVENTSET
FIXC0 INSTR_RETIRED_ANY
PMC0 L1D_REPLACEMENT
MBOX0C0 CAS_COUNT_RD
METRICS
Misses [1/s] PMC0/time
NOTE a caveat
Bytes 64 x MBOX0C0
"""
EVENT = {"EventName": "MADE.UP", "EventCode": "0x5C", "UMask": "0x02", "Counter": "0,1,2,3"}
METRIC = {"MetricName": "Widgets", "MetricExpr": "2 * MADE.UP"}


@pytest.fixture(scope="module")
def preload(tmp_path_factory):
    path = tmp_path_factory.mktemp("memory") / "short.so"
    run("cc", "-shared", "-fPIC", SOURCE / "tests/system/programs/short_of_memory.c", "-o", path)
    return path


@pytest.mark.parametrize(
    "arguments",
    [
        "groups --arch skx MINE",
        "groups --arch skx --format json MINE.txt",
        "groups check --arch skx MINE.txt",
        "plan --arch skx -g MINE.txt -e MADE.UP",
        "plan --arch skx -M Widgets --format json",
        "metrics --arch skx Widgets",
        "events --arch skx made.up",
        "events import --arch skx -o imported linux",
        "info",
        "status",
        "report rank0.json",
        "report --format json rank0.json rank1.json",
        "report --format html merged.json",
        "report --diff rank0.json merged.json",
        "report --table --format html rank0.json rank1.json merged.json",
    ],
)
def test_each_allocation_may_fail(make_daemon, preload, tmp_path, arguments):
    (tmp_path / "MINE.txt").write_text(GROUP)
    (tmp_path / "linux/skx").mkdir(parents=True)
    (tmp_path / "linux/mapfile.csv").write_text("GenuineIntel-6-55,v1,skx,core\n")
    (tmp_path / "linux/skx/all.json").write_text(json.dumps([EVENT, METRIC]))
    shutil.copytree(SOURCE / "tests/system/released/job", tmp_path, dirs_exist_ok=True)
    failed, imported = tmp_path / "failed", tmp_path / "imported"
    env = {"HOME": str(tmp_path), "PMUGATE_GROUP_PATH": str(tmp_path), "FAILED": str(failed)}
    if arguments in ("info", "status"):
        env.update(make_daemon("skx sockets=1 cores=1").env)

    def pmugate(words, **variables):
        shutil.rmtree(imported, ignore_errors=True)
        command = [BUILD / "bin/pmugate", *words.split()]
        done = finish(spawn(command, {**env, **variables}, os.geteuid(), cwd=tmp_path))
        files = {path.name: path.read_text() for path in imported.glob("*")}
        return done.returncode, done.stdout, done.stderr, files

    assert pmugate("events import --arch skx linux")[0] == 0
    right, n_told = pmugate(arguments), 0
    assert right[0] == (1 if "check" in arguments else 0), right[2]
    for number in itertools.count(1):
        got = pmugate(arguments, LD_PRELOAD=str(preload), FAILING_ALLOCATION=str(number))
        if not failed.exists():
            break
        failed.unlink()
        is_told = got[0] == 71 and "out of memory" in got[2]
        assert is_told or got == right, f"allocation {number}"
        n_told += is_told
    assert n_told > 0
