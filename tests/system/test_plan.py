"""The commands that need no daemon: plan, events and groups."""

import itertools
import json
import os
import subprocess
from pathlib import Path
from typing import Any

import pytest

PMUGATE = Path(os.environ.get("PMUGATE_BUILD", "build")).resolve() / "bin/pmugate"
STALLS = "cpu/event=0xa3,umask=0xc,cmask=12/"
FILES = Path(__file__).parents[2].glob("groups/intel/*.txt")
GROUPS = sorted((path.stem for path in FILES), key=str.lower)


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PMUGATE_SOCKET", str(tmp_path / "absent.sock"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.delenv("PMUGATE_GROUP_PATH", raising=False)


def run(*args: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([str(PMUGATE), *args], capture_output=True, text=True, timeout=30)


def query(command: str, arch: str, *args: str) -> Any:
    done = run(command, "--arch", arch, "--format", "json", *args)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["format"] == 1
    return result["counts" if command == "plan" else command]


@pytest.mark.parametrize(
    "stalls", [STALLS, "CYCLE_ACTIVITY.STALLS_L1D_PENDING", "CYCLE_ACTIVITY_STALLS_L1D_PENDING:PMC0"]
)
def test_haswell_stalls_take_pmc2_in_every_order(stalls):
    events = [stalls, "branches", "L1D_REPLACEMENT:PMC2", "cpu/event=0xa3,umask=6,cmask=6/"]
    for order in itertools.permutations(events):
        counts = query("plan", "hsx", "-e", ",".join(order))
        assert sorted(c["counter"] for c in counts) == ["PMC0", "PMC1", "PMC2", "PMC3"]
        ours = counts[order.index(stalls)]
        assert (ours["counter"], int(ours["control"], 16)) == ("PMC2", 0x0C410CA3)


@pytest.mark.parametrize("arch, channels", [("hsx", 8), ("skylakeX", 6)])
def test_mem_covers_every_channel(arch, channels):
    counts = query("plan", arch, "-g", "mem")
    assert [c["counter"] for c in counts[:3]] == ["FIXC0", "FIXC1", "FIXC2"]
    for event, control in ("UNC_M_CAS_COUNT.RD", 0x400304), ("UNC_M_CAS_COUNT.WR", 0x400C04):
        ours = [c for c in counts if c["event"] == event]
        assert [c["counter"][:5] for c in ours] == [f"MBOX{i}" for i in range(channels)]
        assert {int(c["control"], 16) for c in ours} == {control}


@pytest.mark.parametrize("arch", ["hsx", "bdx", "skx", "clx", "intel"])
def test_our_groups_are_sound_or_say_why_not(arch):
    lacking = {
        "hsx": {"FLOPS_DP", "FLOPS_SP", "MEM_DP", "MEM_SP", "UPI", "MEM_RDT"},
        "bdx": {"UPI"},
        "skx": {"QPI", "L3_OCCUPANCY", "MEM_RDT"},
        "clx": {"QPI"},
        "intel": set(GROUPS) - {"BRANCH", "CLOCK", "L3CACHE"},
    }
    groups = query("groups", arch)
    assert [g["name"] for g in groups] == GROUPS
    for group in groups:
        if group["name"] in lacking.get(arch, set()) | {"HBM", "MEM_READS"}:
            assert "cannot be counted" in group["fault"]
            continue
        assert "Runtime" in [m["name"] for m in group["metrics"]]
        assert not any(m["fault"] for m in group["metrics"])
        counts = query("plan", arch, "-g", group["name"])
        assert {c["pass"] for c in counts} == {counts[0]["pass"]}
        if group["name"] != "CSTATE":
            assert [c["counter"] for c in counts[:3]] == ["FIXC0", "FIXC1", "FIXC2"]


def test_likwid_string_keeps_its_counter_and_gains_the_fixed_events():
    counts = query("plan", "skx", "-g", "L1D_REPLACEMENT:PMC1,INSTR_RETIRED_ANY:FIXC0")
    assert [(c["event"], c["counter"]) for c in counts] == [
        ("L1D_REPLACEMENT", "PMC1"),
        ("INSTR_RETIRED_ANY", "FIXC0"),
        ("CPU_CLK_UNHALTED_CORE", "FIXC1"),
        ("CPU_CLK_UNHALTED_REF", "FIXC2"),
    ]


def test_equal_settings_share_a_counter():
    counts = query("plan", "hsx", "-e", STALLS, "-e", "cycle_activity.stalls_l1d_pending")
    assert [c["counter"] for c in counts] == ["PMC2", "PMC2"]


def test_events_that_compete_get_passes_of_their_own():
    events = f"branches,{STALLS},cycles,L1D_PEND_MISS.PENDING"
    assert [(c["pass"], c["event"], c["counter"]) for c in query("plan", "hsx", "-e", events)] == [
        (0, "branches", "PMC3"),
        (0, STALLS, "PMC2"),
        (0, "cycles", "FIXC1"),
        (1, "cycles", "FIXC1"),
        (1, "L1D_PEND_MISS.PENDING", "PMC2"),
    ]
    lines = run("plan", "--arch", "hsx", "-e", events).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["Pass", "0", "0", "0", "1", "1"]


def test_the_most_events_fit_the_most_passes():
    events = [f"r{i % 256:x}c4" for i in range(2048)]
    counts = query("plan", "skx", "-e", ",".join(events))
    assert len(counts) == 2048
    assert len({(c["pass"], c["counter"]) for c in counts}) == 64 * 4


@pytest.mark.parametrize(
    "args, status, message",
    [
        ("plan --arch skx -e L1D.REPLACMENT", 65, "did you mean L1D.REPLACEMENT"),
        ("plan --arch skx -g CAS_COUNT_RX:MBOX0C0", 65, "did you mean CAS_COUNT_RD"),
        ("plan --arch skx -e cylces", 65, "did you mean cycles"),
        ("plan --arch skx -g MME", 65, "did you mean MEM"),
        ("plan --arch skx -g flops", 65, "use FLOPS_DP and FLOPS_SP"),
        ("plan --arch skx -g cycles", 65, "with -e"),
        ("plan --arch skx -g ./absent.txt", 65, "absent.txt"),
        ("plan --arch hsx -g FLOPS_DP", 65, "no events for floating-point"),
        pytest.param(
            "plan --arch skx -e r1a1," + ",".join(f"r{i:x}c4" for i in range(256)),
            65,
            "need over 64 passes",
            id="too many passes",
        ),
        ("plan --arch sky -g MEM", 64, "did you mean skx"),
        ("plan --arch skx", 64, "-g GROUP"),
        ("plan -g MEM", 64, "--arch"),
        ("groups --arch skx BRNACH", 65, "did you mean BRANCH"),
        ("groups", 69, "--arch"),
        ("events", 69, "--arch"),
    ],
)
def test_failures(args, status, message):
    done = run(*args.split())
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_search_path_order(tmp_path, monkeypatch):
    monkeypatch.setenv("PMUGATE_GROUP_PATH", f"{tmp_path}/none::{tmp_path}/site")
    for folder in ".likwid/groups/skylakeX", ".config/pmugate/groups", "site/intel", "site/skx":
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "Mem.txt").write_text(f"SHORT {folder}\nEVENTSET\ncycles\n")
        assert query("groups", "skx", "MEM")[0]["summary"] == folder
    assert [g["name"].upper() for g in query("groups", "skx")] == GROUPS


def test_a_group_files_text_stays_text(tmp_path):
    path = tmp_path / "odd.txt"
    path.write_bytes(b'SHORT \x1b[2J "\xb5\nEVENTSET\ncycles\nMETRICS\n\x1b[1m a 1\nLONG\n\x1b[H\n')
    assert query("groups", "skx", str(path))[0]["summary"] == '\x1b[2J "\ufffd'
    done = run("groups", "--arch", "skx", str(path))
    assert done.returncode == 0 and "cycles" in done.stdout and "\x1b" not in done.stdout


def test_events_search():
    (event,) = query("events", "hsx", "stalls_l1d")
    assert (event["config"], event["counters"]) == ("0xc000ca3", ["PMC2"])
    assert "PMC0-3 FIXC0" in run("events", "--arch", "skx", "instr_retired").stdout
    assert len(query("events", "intel")) == 8


@pytest.mark.parametrize("command", ["plan", "events", "groups"])
def test_help_has_examples(command):
    done = run(command, "--help")
    assert done.returncode == 0 and "Examples:" in done.stdout
