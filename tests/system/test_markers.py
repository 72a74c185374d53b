"""Marker regions in one thread: how counters are read, and what becomes of odd pairs."""

import errno
import os
import random
import re
import shlex
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from harness import ALL_GRANTS
from harness.build import finish, spawn
from harness.marked import (
    EMPTY_PAIRS,
    INSTRUCTIONS_EVENT,
    NO_GLIBC_RSEQ,
    READS_EVENT,
    TWO_SOCKETS,
    Marked,
)
from harness.mounted import built, preload_env
from harness.scenes import CYCLES, INSTRUCTIONS, PORTS, REF_CYCLES, writes

ON_DEMAND = "[daemon]\nrdpmc = on-demand\n"
PERF = {"PMUSIM_PERF": "1"}
ONE = f"-c 0,1 -e {INSTRUCTIONS_EVENT}"
MEM = "-c 0,1 -g MEM"
SEVEN = {"instructions": INSTRUCTIONS, "cycles": CYCLES, "ref-cycles": REF_CYCLES}
SEVEN.update({f"r{port:x}": port for port in PORTS[:4]})
OTHER_FOUR = {f"r{port:x}": port for port in PORTS[4:]}

# How a thread learns its CPU: the environment, and the program's first steps.
RSEQ = {"glibc": ({}, ""), "ours": (NO_GLIBC_RSEQ, ""), "none": (NO_GLIBC_RSEQ, "lack=rseq")}
each_rseq = pytest.mark.parametrize("env, start", RSEQ.values(), ids=list(RSEQ))
# How it learns of a switch within a system call, on a kernel whose rseq does not tell.
NO_PERF = "lack=perf_event_open"
WATCH = dict(RSEQ, no_perf=({}, NO_PERF))
each_watch = pytest.mark.parametrize("env, start", WATCH.values(), ids=list(WATCH))
both_paths = pytest.mark.parametrize("switch", [0, 2], ids=["socket", "rdpmc"])


@pytest.fixture
def daemon(make_daemon):
    return make_daemon(f"{TWO_SOCKETS} rdpmc=2")


def rdpmcs(machine):
    return [line for line in machine.trace() if line.startswith("rdpmc")]


@pytest.mark.parametrize(
    "switch, config, env, path",
    [
        (0, ON_DEMAND, PERF, "socket"),
        (1, "", {}, "socket"),
        (1, ON_DEMAND, PERF, "perf"),
        (1, ON_DEMAND, {}, "raised"),
        (2, "", {}, "allowed"),
    ],
)
def test_counts_are_exact_on_every_path(make_daemon, switch, config, env, path):
    daemon = make_daemon(f"{TWO_SOCKETS} rdpmc={switch}", config + ALL_GRANTS)
    machine, before = daemon.machine, daemon.machine.dump()
    pairs = "repeat=2 [ tick=1 begin=a tick=100 end=a ] handle=a [ tick=7 ]"
    steps = f"pin=1 {pairs} fork [ begin=b tick=91 end=b ]"
    result = Marked(daemon, f"-c 0,1 -e {','.join(SEVEN)}", steps, env).finish()
    for event, encoding in SEVEN.items():
        rate = machine.truth("cpu:1", encoding) // 300
        assert (result.sum("a", event), result.sum("b", event)) == (207 * rate, 91 * rate)
    assert (result.row("a")["calls"], result.row("a")["cpu"], result.printed) == (3, 1, [])
    assert result["markers"]["path"] == path
    # Each counter once at each boundary of four pairs.
    assert len(rdpmcs(machine)) == (0 if path == "socket" else 7 * 2 * (4 + EMPTY_PAIRS))
    assert ("raised the rdpmc" in daemon.log) == (path == "raised")
    assert (machine.rdpmc_switch(), machine.dump()) == (switch, before)


def test_events_that_the_watchdog_has_moved_or_displaced(make_daemon):
    daemon = make_daemon(f"{TWO_SOCKETS} rdpmc=2 watchdog")
    steps = "pin=0 begin=a work=500 end=a"
    assert Marked(daemon, "-c 0 -e cycles", steps).finish().sum("a", "cycles") == 1000
    result = Marked(daemon, f"-c 0 -e {','.join(SEVEN)}", steps).finish()
    assert result.sum("a", "instructions") == 500
    (cycles,) = result.counts_in("a", "cycles")
    assert cycles["value"] is None and "NMI watchdog" in cycles["reason"]


def test_a_boundary_reads_each_channel_once_and_writes_nothing(daemon):
    steps = "pin=0 begin=a end=a say=ready until [ ] begin=a work=600 end=a say=done until [ ]"
    run = Marked(daemon, MEM, steps)
    run.hear()
    daemon.machine("clear trace")
    run.tell()
    run.hear()
    assert writes(daemon.machine) == [] and len(rdpmcs(daemon.machine)) == 2 * 3
    reads = [line.rsplit(" ", 1)[0] for line in daemon.machine.trace() if "pci-read" in line]
    assert set(Counter(reads).values()) == {2} and all(" imc:0:" in read for read in reads)
    assert run.finish().sum("a", READS_EVENT) == 600


@pytest.mark.parametrize("function", ["begin_7", "end_7"])
def test_rdpmc_comes_behind_a_fence(build, function):
    """The simulator cannot show the skew without one, so this looks at the code."""
    built("libpmusim-preload.so")  # x86-64 only
    command = ["objdump", f"--disassemble={function}", build.root / "lib/libpmugate-marker.so.1"]
    order = re.findall(r"\b(lfence|rdpmc)\b", subprocess.check_output(command, text=True))
    assert order[:8] == ["lfence"] + ["rdpmc"] * 7 and order.count("rdpmc") == 7


def test_core_counters_need_no_process_and_no_connection(make_daemon):
    daemon = make_daemon(TWO_SOCKETS, ON_DEMAND + ALL_GRANTS)
    calls = "socket connect clone clone3 fork vfork execve".split()
    steps = f"pin=0 {' '.join(f'forbid={call}' for call in calls)} begin=a work=5 end=a quit=0"
    assert Marked(daemon, ONE, steps).finish().sum("a") == 5
    Marked(daemon, MEM, steps).finish(128 + signal.SIGSYS)


@both_paths
def test_regions_nest_and_overlap(make_daemon, switch):
    daemon = make_daemon(f"{TWO_SOCKETS} rdpmc={switch}")
    steps = "pin=0 begin=a work=1 begin=b work=10 begin=c work=100 end=c work=1000 end=a"
    result = Marked(daemon, MEM, f"{steps} work=10000 end=b work=100000").finish()
    for event in INSTRUCTIONS_EVENT, READS_EVENT:
        assert [result.sum(name, event) for name in "abc"] == [1111, 11110, 100]


@each_rseq
@pytest.mark.parametrize("arguments", [ONE, MEM])
def test_a_pair_that_changes_cpu_is_left_out(daemon, arguments, env, start):
    moved = "begin=a work=10 pin=1 work=100 end=a"
    back = "begin=a work=7 pin=0 begin=b work=9 end=b pin=1 end=a"
    steps = f"{start} pin=0 begin=a work=1 end=a {moved} begin=a work=1000 end=a {back}"
    result = Marked(daemon, arguments, steps, env).finish()
    rows = result.rows("a")
    assert [(row["cpu"], row["calls"], row["migrated"]) for row in rows] == [(0, 1, 1), (1, 1, 1)]
    assert [result.sum("a", cpu=0), result.sum("a", cpu=1), result.sum("b")] == [1, 1000, 9]
    if arguments == MEM:
        assert result.sum("a", READS_EVENT) == 1001


@each_watch
def test_a_preempted_pair_stays_in_the_totals(daemon, env, start):
    # A stop takes the CPU away for certain. Chance may do so to a few of the quiet pairs.
    stop = f"say=stopping raise={signal.SIGSTOP:d}"
    steps = f"{start} pin=0 begin=a work=5 {stop} begin=b end=b end=a repeat=200 [ handle=c [ ] ]"
    run = Marked(daemon, ONE, steps, env)
    run.hear()
    run.continue_program()
    result = run.finish()
    assert (result.row("a")["calls"], result.row("a")["preempted"], result.sum("a")) == (1, 1, 5)
    assert result.row("c")["calls"] == 200 and (result.row("c")["preempted"] or 0) < 100


@each_watch
@pytest.mark.parametrize("arguments", [ONE, MEM])
def test_a_sleep_counts_only_for_the_pairs_around_it(daemon, arguments, env, start):
    # Waiting for the daemon at a boundary is no pre-emption either.
    quiet = " ".join(f"nap=1 begin=q{i} begin=inner end=inner end=q{i}" for i in range(30))
    steps = f"{start} pin=0 repeat=5 [ begin=a nap=1 end=a ] {quiet}"
    result = Marked(daemon, arguments, steps, env).finish()
    assert (result.row("a")["calls"], result.row("a")["preempted"]) == (5, 5)
    assert any(result.row(f"q{i}")["preempted"] == 0 for i in range(30))


@pytest.mark.parametrize("start", ["", NO_PERF, f"{NO_PERF} lack=getrusage"])
def test_a_sleep_after_short_pairs_is_seen_or_said_to_be_unknown(daemon, start):
    regions = [f"r{i}" for i in range(10)]
    pairs = " ".join(f"repeat=3 [ handle={r} [ ] ] handle={r} [ nap=1 ]" for r in regions)
    result = Marked(daemon, ONE, f"{start} pin=0 {pairs}").finish()
    found = [result.row(name)["preempted"] for name in regions]
    assert 0 not in found
    assert None not in found or result.warned("unwatched") >= found.count(None)


@pytest.mark.skipif(bool(os.environ.get("PMUGATE_SANITIZE")), reason="the sanitizers read the TSC")
def test_a_thread_without_the_tsc_does_not_fault(daemon):
    result = Marked(daemon, ONE, "pin=0 no-tsc begin=a end=a quit=0").finish()
    assert (result["regions"], result.warned("limit")) == ([], 2)


def test_a_thread_on_an_unmeasured_cpu_has_no_values(daemon):
    steps = "pin=1 begin=a work=5 end=a read=a"
    result = Marked(daemon, f"-c 0 -e {INSTRUCTIONS_EVENT}", steps).finish()
    assert result.printed == [f"calls=1 {INSTRUCTIONS_EVENT}=nan"] and rdpmcs(daemon.machine) == []
    (count,) = result.counts_in("a", INSTRUCTIONS_EVENT, cpu=1, calls=1)
    assert (count["status"], count["value"]) == ("unavailable", None)
    assert result.warned("unmeasured") == 1


def test_energy_is_exact_over_several_wraps(make_daemon):
    daemon = make_daemon(f"{TWO_SOCKETS} rdpmc=2 simulated-clock")
    # The daemon polls every 10 s, and the register wraps at 262,144 J.
    steps = "pin=0 begin=a repeat=12 [ work=50000000000 advance=10000 ] end=a"
    result = Marked(daemon, "-c 0 -g ENERGY", steps).finish()
    assert result.sum("a", "PWR_PKG_ENERGY") == pytest.approx(600000, abs=0.001)


@both_paths
def test_narrow_core_counters_are_exact_or_flagged(make_daemon, switch):
    machine = f"{TWO_SOCKETS} rdpmc={switch} width=32 simulated-clock"
    daemon = make_daemon(machine, "[daemon]\npoll-ms = 1\n" + ALL_GRANTS)
    step = f"work={1 << 29} advance=20"
    steps = f"pin=0 repeat=9 [ handle=short [ {step} ] ] handle=long [ repeat=9 [ {step} ] ]"
    result = Marked(daemon, ONE, f"{steps} read=long").finish()
    assert result.printed[0].split("=")[-1] in ("nan", str(9 << 29))
    for name in "short", "long":
        (count,) = result.counts_in(name, INSTRUCTIONS_EVENT)
        assert count["value"] == 9 << 29 or (switch and count["value"] is None and count["reason"])


def test_unmatched_calls_leave_the_other_pairs_right(daemon):
    steps = "pin=0 end=a begin=a work=1 begin=a work=10 end=a work=100 end=a begin=a work=1000"
    result = Marked(daemon, MEM, steps).finish()
    errors = [f"end: {errno.ENOENT}", f"begin: {errno.EALREADY}", f"end: {errno.ENOENT}"]
    assert (result.printed, result.row("a")["calls"]) == (errors, 1)
    assert (result.sum("a"), result.sum("a", READS_EVENT)) == (10, 10)
    assert [result.warned(kind) for kind in ("unmatched", "restarted", "open")] == [2, 1, 1]


def test_a_region_left_open_by_one_who_has_ended(daemon):
    pairs = "repeat=2 [ work=1000 begin=a work=6 end=a ]"
    result = Marked(daemon, MEM, f"pin=0 threads=1 [ begin=a ] {pairs}").finish()
    assert (result.sum("a"), result.sum("a", READS_EVENT), result.warned("open")) == (12, 12, 1)
    # A process cannot be relied on to say that it has left, so the socket's count is an upper bound.
    result = Marked(daemon, MEM, f"pin=0 fork [ begin=a ] {pairs}").finish()
    assert (result.sum("a"), result.warned("open")) == (12, 1)
    assert all("may include" in count["note"] for count in result.counts_in("a", READS_EVENT))


@each_rseq
def test_a_child_of_fork_is_a_thread_of_its_own(daemon, env, start):
    child = "end=a pin=1 begin=a work=30 end=a"
    steps = f"{start} pin=0 begin=a work=6 fork [ {child} ] work=6 end=a"
    result = Marked(daemon, MEM, steps, env).finish()
    assert result.printed == [f"end: {errno.ENOENT}"]
    for event in INSTRUCTIONS_EVENT, READS_EVENT:
        assert result.sum("a", event, thread=0) == 12
        assert result.sum("a", event, thread=1, cpu=1) == 30


def test_a_name_may_be_any_text(daemon):
    names = ["", " ", "a", "A", "a b", 'say "x",\n\t\x1b[0m', "größe", "%s%n", "x" * 4096]
    names += [f"{'p' * 20}{middle}{'q' * 20}" for middle in "12"]
    steps = [f"begin={name}\0work={i + 1}\0end={name}" for i, name in enumerate(names)]
    words = ["pin=0", *"\0".join(steps).split("\0"), "begin=" + "x" * 4097]
    result = Marked(daemon, ONE, shlex.join(words)).finish()
    assert [result.sum(name) for name in names] == list(range(1, len(names) + 1))
    assert result.printed == [f"begin: {errno.ENOSPC}"]


@pytest.mark.parametrize("how", [signal.SIGABRT, signal.SIGKILL])
def test_completed_pairs_survive_a_crash(daemon, how):
    steps = f"pin=0 repeat=3 [ begin=a work=6 end=a ] begin=a work=1000 raise={how:d}"
    result = Marked(daemon, MEM, steps).finish(128 + how)
    assert (result.row("a")["calls"], result.sum("a"), result.sum("a", READS_EVENT)) == (3, 18, 18)


@pytest.mark.parametrize("part", ["header", "name", "record"])
def test_an_overwritten_area_gives_no_count(daemon, part):
    run = Marked(daemon, MEM, "pin=0 begin=needle work=6 end=needle say=done until [ ] quit=0")
    run.hear()
    files = Path(f"/proc/{run.process.pid}/fd").iterdir()
    (path,) = [file for file in files if "pmugate-markers" in os.readlink(file)]
    with path.open("r+b", buffering=0) as area:
        name = area.read(1 << 20).index(b"needle") // 64 * 64
        area.seek({"header": 0, "name": name, "record": name + 64}[part])
        area.write(random.Random(part).randbytes(64))
    result = run.finish()
    assert result.warned("damaged") == 1 and result.total(INSTRUCTIONS_EVENT) == 6
    assert all(count["value"] is None for row in result["regions"] for count in row["counts"])


@both_paths
def test_a_program_reads_and_resets_its_totals(make_daemon, switch):
    daemon = make_daemon(f"{TWO_SOCKETS} rdpmc={switch}")
    first = "read=a repeat=3 [ begin=a work=6 end=a ] read=a"
    steps = f"pin=0 {first} reset=a read=a begin=a reset=a work=60 end=a read=a"
    result = Marked(daemon, f"-c 0 -e instructions,{READS_EVENT}", steps).finish()
    line = f"calls={{0}} instructions={{1}} {READS_EVENT}={{1}}".format
    busy = f"reset: {errno.EBUSY}"
    assert result.printed == [line(0, 0), line(3, 18), line(0, 0), busy, line(1, 60)]
    assert (result.sum("a", "instructions"), result.sum("a", READS_EVENT)) == (60, 60)


@both_paths
def test_groups_take_turns_when_the_program_says_so(make_daemon, switch):
    daemon = make_daemon(f"{TWO_SOCKETS} rdpmc={switch}")
    pairs = [f"begin=a tick={n} end=a tick=1" for n in (9, 90, 900)]
    steps = f"pin=0 {' next '.join(pairs)} begin=a tick=998 next end=a"
    second = ",".join(f"{name}:PMC{i}" for i, name in enumerate(OTHER_FOUR))
    result = Marked(daemon, f"-c 0 -e {','.join(SEVEN)} -g {second}", steps).finish()
    assert result.warned("switched") == 1
    for events, ticks in (SEVEN, 909), (OTHER_FOUR, 90):
        for event, encoding in events.items():
            assert result.sum("a", event) == daemon.machine.truth("cpu:0", encoding) // 2000 * ticks


def test_the_shipped_daemon_serves_markers(mount, make_mounted_daemon):
    daemon = make_mounted_daemon(mount(), ON_DEMAND + ALL_GRANTS)
    for path in "raised", "perf":
        env = PERF if path == "perf" else {}
        result = Marked(daemon, MEM, "pin=1 work=1 begin=a work=60 end=a", env).finish()
        assert (result.sum("a"), result.sum("a", READS_EVENT)) == (60, 60)
        assert (result["markers"]["path"], daemon.machine.rdpmc_switch()) == (path, 1)


@pytest.mark.parametrize("variable", [None, "", "1", "1:/dev/zero", "1:/proc/self/exe", "1:/none"])
def test_without_a_wrapper_the_calls_do_nothing(make_machine, variable):
    machine = make_machine(TWO_SOCKETS)
    env = {**preload_env(machine), **({} if variable is None else {"PMUGATE_MARKERS": variable})}
    steps = ["begin=a", "end=a", "read=a", "reset=a", "next"]
    done = finish(spawn([machine.build.root / "tests/marked", *steps], env))
    assert done.stdout.splitlines() == [f"{step.split('=')[0]}: {errno.ENODEV}" for step in steps]
    assert (done.returncode, done.stderr, machine.trace()) == (0, "", [])


@pytest.mark.parametrize("name", ["{}", "a_long_head_{}_and_a_long_tail"], ids=["short", "long"])
def test_two_names_in_one_reused_buffer_are_two_regions(daemon, name):
    first, second = name.format(1), name.format(2)
    steps = f"pin=0 repeat=3 [ buffer={first} [ work=100 ] buffer={second} [ work=7 ] ]"
    result = Marked(daemon, ONE, steps).finish()
    assert (result.sum(first), result.sum(second), result.printed) == (300, 21, [])
    assert [row["calls"] for row in result["regions"]] == [3, 3]


def test_names_in_one_buffer_that_differ_only_in_their_end(daemon):
    """Up to 15 bytes are compared at once, and longer names in another way."""
    names = ["x" * length + end for length in (0, 13, 14, 15, 16) for end in ("a", "b", "")]
    names = list(dict.fromkeys(names))
    order = [*names, *reversed(names)]
    steps = " ".join(f"buffer={name} [ work={names.index(name) + 1} ]" for name in order)
    result = Marked(daemon, ONE, f"pin=0 {steps}").finish()
    assert [result.sum(name) for name in names] == [2 * (i + 1) for i in range(len(names))]


def test_a_name_may_end_where_the_memory_does(daemon):
    result = Marked(daemon, ONE, "pin=0 repeat=3 [ at-edge=abc [ work=5 ] ]").finish()
    assert (result.row("abc")["calls"], result.sum("abc")) == (3, 15)
