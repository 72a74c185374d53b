"""`pmugate groups check`, which needs no daemon."""

import re
from pathlib import Path

import pytest

from harness.build import finish, spawn

OURS = sorted((Path(__file__).parents[2] / "groups").glob("*/*.txt"))
ZENS = ["zen1", "zen2", "zen3", "zen4", "zen5"]
FIXED = "EVENTSET\nFIXC0 INSTR_RETIRED_ANY\nFIXC1 CPU_CLK_UNHALTED_CORE\n"
CPI = "METRICS\nCPI FIXC1/FIXC0\n"


def channels(numbers):
    return "".join(f"MBOX{n}C0 CAS_COUNT_RD\n" for n in numbers)


def total(numbers):
    return "+".join(f"MBOX{n}C0" for n in numbers)


def raw_events(count):
    return "EVENTSET\n" + "".join(f"PMC{n} r{n + 1:02x}24\n" for n in range(count))


@pytest.fixture
def run(build):
    env = {"PMUGATE_SOCKET": str(build.root / "none")}
    return lambda *words: finish(spawn([build.pmugate, "groups", "check", *words], env))


@pytest.fixture
def write(build):
    def write(text, name="G.txt"):
        path = build.root / name
        path.write_text(text)
        path.chmod(0o644)
        return path

    return write


# The file, and all that it must draw on Haswell-EP: "line: kind: pattern".
CASES: "dict[str, tuple[str, list[str]]]" = {
    "clean": (FIXED + CPI, []),
    "all errors, each once": (
        "what\n" + FIXED + "PMC0 NO_SUCH\nPMC9 L1D_REPLACEMENT\nPMC1 UOPS_ISSUED_ANY\n"
        "METRICS\nA PMC0/FIXC0\nB PMC2/PMC1\nC (FIXC1\nD FIXC1 / FIXC0\n",
        [
            "1: error: expected SHORT",
            "5: error: no event 'NO_SUCH'",
            "6: error: .*PMC9",
            "10: error: 'PMC2' is not in EVENTSET",
            "11: error: ",
            "12: error: .*without spaces",
        ],
    ),
    "no events": ("SHORT Nothing\n", ["1: error: no events"]),
    "not text": ("E\0V\0", ["1: error: not plain text"]),
    "two need the same counter": (
        "EVENTSET\nL1D_PEND_MISS.PENDING\nL1D.REPLACEMENT\nCYCLE_ACTIVITY.STALLS_L1D_PENDING\n",
        ["4: error: CYCLE_ACTIVITY.STALLS_L1D_PENDING cannot be placed.* PMC2;"],
    ),
    "five with SMT on": (
        raw_events(5),
        ["6: warning: PMC4 cannot count .*REQUIRE_NOHT", "6: error: .*cannot be placed"],
    ),
    "five in passes": ("ALLOW_PASSES\nEVENTSET\nr124\nr224\nr324\nr424\nr524\n", []),
    "eight with SMT off": ("REQUIRE_NOHT\n" + raw_events(8), []),
    "two filters in one box": (
        "EVENTSET\nCBOX0C0:STATE=0x1 LLC_LOOKUP_DATA_READ\nCBOX1C1:STATE=0x2 LLC_LOOKUP_DATA_READ\n"
        "CBOX0C1:STATE=0x2 LLC_LOOKUP_DATA_READ\n",
        ["4: error: .*cannot be placed.*register"],
    ),
    "wrong counter": (
        "EVENTSET\nPMC0 CYCLE_ACTIVITY_STALLS_L1D_PENDING\n",
        ["2: warning: PMC0 cannot count .*: PMC2$"],
    ),
    "counter of another unit": (
        FIXED + "PMC0 CAS_COUNT_RD\n" + CPI + "Reads PMC0\n",
        ["4: warning: .*CAS_COUNT_RD"],
    ),
    "unused": (FIXED + "PMC0 L1D_REPLACEMENT\n" + CPI, ["4: warning: PMC0 .* is unused"]),
    "whole sum, and one box": (
        f"EVENTSET\n{channels(range(8))}METRICS\nAll {total(range(8))}\nOne MBOX3C0\n",
        [],
    ),
    "sum with one box twice": (
        f"EVENTSET\n{channels(range(8))}METRICS\nAll {total([0, 1, 2, 2, 4, 5, 6, 7])}\nB MBOX3C0\n",
        ["11: warning: the sum of CAS_COUNT_RD skips MBOX3C0$"],
    ),
    "sum for a smaller part": (
        f"EVENTSET\n{channels(range(6))}METRICS\nAll {total(range(6))}\n",
        ["9: warning: .*skips MBOX6C0 MBOX7C0, which the largest parts have"],
    ),
    "CPI of other events": (
        "EVENTSET\nPMC0 L1D_REPLACEMENT\nPMC1 CPU_CLK_UNHALTED_CORE\nMETRICS\nCPI PMC1/PMC0\n",
        ["5: warning: CPI is .* from L1D_REPLACEMENT"],
    ),
    "CPI of two other events": (
        "EVENTSET\nPMC0 L1D_REPLACEMENT\nPMC1 UOPS_ISSUED_ANY\nMETRICS\nCPI 1/PMC0*PMC1\n",
        ["5: warning: CPI is .* divides UOPS_ISSUED_ANY by L1D_REPLACEMENT$"],
    ),
    "notes": (
        FIXED + "METRICS\nNOTE early\nNote FIXC1/FIXC0\nNOTE\nNOTE good\nNOTE twice\n",
        [f"{line}: error: put one NOTE" for line in (5, 7, 9)],
    ),
    "combine": (
        FIXED + "METRICS\nCOMBINE sum\nCombine FIXC1/FIXC0\nCOMBINE max\nCOMBINE Mean\nCOMBINE sum\n",
        ["5: error: put one COMBINE", "7: error: COMBINE takes .* not 'max'", "9: error: put one"],
    ),
    "upside down": (
        FIXED + "METRICS\nipc FIXC1/FIXC0\nIPC FIXC0/FIXC1\nCPI FIXC1\n",
        ["5: warning: IPC is", "7: warning: CPI is"],
    ),
    "clocks": (
        "EVENTSET\nPMC0 r3c\nFIXC2 CPU_CLK_UNHALTED_REF\nMETRICS\nClock [MHz] 1E-6*PMC0/time\n"
        "Clock [Hz] PMC0/FIXC2/inverseClock\nClock [GHz] 1E-9*FIXC2/time\n",
        ["7: warning: Clock is"],
    ),
    "misspelt model": (FIXED + "@hsz L1D.REPLACEMENT\n", ["4: warning: no architecture 'hsz'"]),
    "too many faults": ("x\n" * 1000, ["257: error: more than 256 faulty lines"]),
    "too many events": ("EVENTSET\n" + "cycles\n" * 2049, ["2050: error: more than 2048 events"]),
    "too many metrics": (FIXED + "METRICS\n" + "A 1\n" * 513, ["517: error: more than 512"]),
    "too large": (FIXED + "#" * 2**20, ["1: error: .*at most 1048576 bytes"]),
}


@pytest.mark.parametrize("case", CASES)
def test_findings(run, write, case):
    text, expected = CASES[case]
    path = write(text)
    done = run("--arch", "hsx", path)
    lines = done.stdout.splitlines()
    assert len(lines) == len(expected), done.stdout
    for line, pattern in zip(lines, expected):
        assert re.match(f"{re.escape(str(path))}:{pattern}", line)
    assert done.returncode == any(": error: " in pattern for pattern in expected)


def test_a_bad_file_does_not_hide_the_next(run, write):
    paths = ["missing.txt", write("EVENTSET\nNO\x1b[2J\n", "A.txt"), write(FIXED + CPI, "B.txt")]
    done = run(*paths, "--arch", "skylakeX")
    assert [line.split(":")[0] for line in done.stdout.splitlines()] == [*map(str, paths[:2])]
    assert done.returncode == 1 and "\x1b" not in done.stdout
    assert run("--arch", "skx").returncode == 64


@pytest.mark.parametrize("model", ["hsx", "bdx", "skx", "clx", "intel", *ZENS])
def test_it_is_silent_on_our_groups(run, build, model):
    family = "amd" if model in ZENS else "intel"
    folder = build.root / "share/pmugate/groups" / family
    paths = [folder / path.name for path in OURS if path.parent.name == family]
    done = run("--arch", model, *paths)
    assert paths and (done.returncode, done.stdout, done.stderr) == (0, "", "")
