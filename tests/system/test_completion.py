"""Bash completion, called as readline calls it."""

import re
from pathlib import Path

import pytest
from harness.build import finish, spawn

SCRIPT = Path(__file__).parents[2] / "client/cli/completion/pmugate.bash"
DRIVER = """
COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDS=("${@:2}") COMP_CWORD=$(($# - 2))
_pmugate
for word in "${COMPREPLY[@]}"; do echo "$word"; done
"""


def complete(build, line, env=None, cwd=None):
    line = f"{build.pmugate} {line}"
    words = re.findall(r"[:=]|[^\s:=]+", line) + [""] * line.endswith(" ")
    command = ["bash", "-uc", SCRIPT.read_text() + DRIVER, "bash", line, *words]
    env = env or {"PMUGATE_SOCKET": str(build.root / "no-socket")}
    done = finish(spawn(command, env, cwd=cwd or build.root))
    assert done.returncode == 0 and not done.stderr, done.stderr
    return sorted(done.stdout.split())


@pytest.mark.parametrize(
    "line, expected",
    [
        ("sta", "stat status"),
        ("help to", "topdown"),
        ("--v", "--version"),
        ("stat --p", "--per-cpu --pid --pin"),
        ("stat -C S0:0-3 --no", "--no-keep-going"),
        ("topdown --le", "--level"),
        ("info -", "--format --help -h"),
        ("report --per", "--per-cpu"),
        ("report --format ", "csv html json text"),
        ("stat --format=j", "json"),
        ("stat --source p", "perf"),
        ("stat -C ", ""),
        ("plan --arch zen", "zen1 zen2 zen3 zen4 zen5"),
        ("plan --arch skx -g flops", "FLOPS_DP FLOPS_SP"),
        ("plan --arch=skx --group=MEM_D", "MEM_DP"),
        ("plan --arch skx -e cycles,L1D.REP", "cycles,L1D.REPLACEMENT"),
        ("plan --arch skx -e cycles:k,L1D.REP", "k,L1D.REPLACEMENT"),
        ("plan --arch skx -M Backend_B", "Backend_Bound"),
        ("groups --arch skx c", "CACHE CLOCK CSTATE CYCLE_STALLS check"),
        ("admin re", "reload resume revoke"),
        ("admin grant someone core e", "energy"),
        ("perfctr --st", "--stats"),
        ("perfctr -C 0 -O basena", "basename"),
        ("stat -m -- basena", "basename"),
        ("stat -- cat --p", ""),
        ("stat cat sha", "share"),
        ("stat -o bi", "bin"),
        ("stat -g ME", ""),  # no daemon, and no message
        ("nonsense -", ""),
    ],
)
def test_completes(build, line, expected):
    assert sorted(set(complete(build, line))) == expected.split()


def test_groups_and_events_are_the_node_s_and_the_user_s(build, make_daemon):
    daemon = make_daemon("zen4")
    folder = daemon.machine.directory
    (folder / "MINE.txt").write_text("SHORT Mine\nEVENTSET\nex_ret_instr\n")
    (folder / "MINE.txt").chmod(0o644)
    env = {**daemon.env, "PMUGATE_GROUP_PATH": str(folder)}
    assert complete(build, "stat -g MI", env) == ["MINE"]
    assert complete(build, "stat -g ./MI", env, folder) == ["./MINE.txt"]
    assert "ex_ret_instr" in complete(build, "stat -e ex_ret_i", env)
