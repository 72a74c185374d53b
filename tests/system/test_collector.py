"""Our liblikwid, loaded and called as ClusterCockpit's collector does."""

import errno
import math
import os
import re
import shutil
import subprocess
from contextlib import ExitStack

import pytest
from harness import BUILD, wire
from harness.build import finish, spawn
from harness.compilers import SANITIZE, run
from harness.mounted import public
from harness.scenes import BRANCHES, CAS_READS, INSTRUCTIONS, PORTS

LIBRARY = "lib/pmugate/likwid/lib/liblikwid.so"
TWO_SOCKETS = "skx sockets=2 cores=2 threads=1"
CORE = "BR_INST_RETIRED_ALL_BRANCHES:PMC0"
MIXED = f"INSTR_RETIRED_ANY:FIXC0,CAS_COUNT_RD:MBOX1C0,{CORE},PWR_PKG_ENERGY:PWR0"


class Collector:
    def __init__(self, daemon, cpus, root=None):
        machine, self.cpus = daemon.machine, list(cpus)
        command = [public(machine, "collector"), (root or machine.build.root) / LIBRARY, *cpus]
        env = {**daemon.env, "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
        self.process = spawn(command, env, stdin=subprocess.PIPE)
        self.greeting = self.hear()

    def hear(self):
        assert self.process.stdout
        line = self.process.stdout.readline()
        assert line, finish(self.process).stderr
        return line.strip()

    def tell(self, line=""):
        assert self.process.stdin
        print(line, file=self.process.stdin, flush=True)
        return self.hear()

    def turn(self, events, during=lambda: None, before=lambda: None, n=None, rounds=1):
        """Each event's value for each CPU, with None for NaN; or the call that failed."""
        n = n or events.count(",") + 1
        answer = self.tell(f"{rounds} {n} {events}")
        if answer == "started":
            before()
            answer = self.tell()
        if answer == "counting":
            during()
            answer = self.tell()
        if answer[0].isdigit() or answer.startswith("nan"):
            self.seconds, *numbers = map(float, answer.split())
            values = [None if math.isnan(number) else number for number in numbers]
            answer = [values[i : i + len(self.cpus)] for i in range(0, len(values), len(self.cpus))]
        word, self.heap = self.hear().split()
        assert word == "heap"
        return answer

    def close(self):
        done = finish(self.process)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.fixture
def collect():
    with ExitStack() as stack:

        def start(daemon, cpus=range(4), **options):
            collector = Collector(daemon, cpus, **options)
            stack.callback(collector.close)
            return collector

        yield start


@pytest.fixture
def daemon(make_daemon):
    daemon = make_daemon(TWO_SOCKETS)
    daemon.machine("fault still")
    return daemon


def branches(daemon):
    return lambda: daemon.machine("work --cpu 1 branches=500")


def test_values_are_those_between_the_two_reads(daemon, collect):
    machine, registers = daemon.machine, daemon.machine.dump()
    collector = collect(daemon, [3, 2, 1, 0])
    n, first, second, hz = map(int, collector.greeting.split())
    assert (n, first, second) == (2, 0, 2)
    assert hz == (machine.peek("cpu:0", 0xCE) >> 8 & 0xFF) * 100_000_000

    def truths():
        return [
            [machine.truth(f"cpu:{cpu}", INSTRUCTIONS) for cpu in collector.cpus],
            [0, machine.truth("imc:1:1", CAS_READS), 0, machine.truth("imc:0:1", CAS_READS)],
            [machine.truth(f"cpu:{cpu}", BRANCHES) for cpu in collector.cpus],
        ]

    expected: list = []
    joules: list = []

    def energies():
        return [machine.joules(f"package:{socket}") for socket in (1, 0)]

    def work():
        old, old_energies = truths(), energies()
        machine("tick --cpu 1 1000 + tick --cpu 2,3 70 + work --cpu 3 package-joules=12")
        expected.extend([b - a for a, b in zip(*pair)] for pair in zip(old, truths()))
        joules.extend(b - a for a, b in zip(old_energies, energies()))

    values = collector.turn(MIXED, work, before=lambda: machine("tick --cpu 0-3 999"))

    assert values[:3] == expected and expected[1][1] and expected[2][2]
    assert values[3] == pytest.approx([0, joules[0], 0, joules[1]])
    assert collector.seconds > 0
    assert machine.dump() == registers


def test_added_fixed_events_come_last(daemon, collect):
    work = "work --cpu 1 branches=5 instructions=70 cycles=90"
    values = collect(daemon).turn(CORE, lambda: daemon.machine(work), n=5)
    assert [row[1] for row in values] == [5, 70, 90, 90, None]


def test_merge_keeps_its_position(make_daemon, collect):
    daemon = make_daemon("zen3 sockets=2 cores=2 threads=1")
    events = "RETIRED_SSE_AVX_FLOPS_ALL:PMC0,MERGE:PMC1,RETIRED_BRANCH_INSTR:PMC2"
    assert [row[1] for row in collect(daemon).turn(events, branches(daemon))] == [0, 0, 500]


def test_a_top_down_counter_is_a_fraction(make_daemon, collect):
    daemon = make_daemon("icx sockets=2 cores=2 threads=1")
    events = "TOPDOWN_SLOTS:FIXC3,RETIRING:TMA0"
    slots, retiring = collect(daemon).turn(events, lambda: daemon.machine("work --cpu 1 dram-bound=1e9"))
    assert slots[1] == 5e9 and retiring[1] == pytest.approx(0.06, abs=0.02)


def test_a_job_takes_the_counters_at_once_and_the_turn_fails_whole(daemon, collect, connect):
    def job():
        branches(daemon)()
        client = connect(daemon).acquire([0], wire.core(*PORTS))
        assert client.release().code == wire.OK

    collector = collect(daemon)
    assert collector.turn(CORE, job) == f"perfmon_readCounters {-errno.EBUSY}"
    assert collector.turn(CORE, branches(daemon)) == [[0, 500, 0, 0]]


def test_what_is_not_granted_is_nan(make_daemon, collect):
    daemon = make_daemon(TWO_SOCKETS, "[everyone]\nallow = core\n")
    values = collect(daemon).turn(MIXED, branches(daemon))
    assert values[1:] == [[None] * 4, [0, 500, 0, 0], [None] * 4]


def test_it_outlives_the_daemon_and_never_turns_to_perf(daemon, collect):
    collector = collect(daemon)
    assert collector.turn(CORE, daemon.kill) == [[None] * 4]
    assert collector.turn(CORE) == f"perfmon_init {-errno.ECONNREFUSED}"
    assert collect(daemon).greeting == f"topology_init {-errno.ECONNREFUSED}"
    daemon.machine("clear still")
    daemon.start()
    assert collector.turn(CORE, branches(daemon)) == [[0, 500, 0, 0]]


def test_bad_input_is_refused_and_the_next_turn_works(daemon, collect):
    collector = collect(daemon)
    refused = {"NO_SUCH_EVENT:PMC0": errno.ENOENT, "NO_SUCH_GROUP": errno.ENOENT}
    refused["cpu/event=0xc4,umask=0/,cycles:u"] = refused[f"task-clock,{CORE}"] = errno.EINVAL
    for events, code in refused.items():
        assert collector.turn(events) == f"perfmon_addEventSet {-code}"
    assert collector.turn(CORE, branches(daemon)) == [[0, 500, 0, 0]]
    assert collect(daemon, [0, 4]).greeting == f"HPMaddThread {-errno.ERANGE}"


def test_turns_leave_nothing_behind(daemon, collect, connect):
    collector = collect(daemon)

    def footprint(rounds):
        collector.turn("NO_SUCH_EVENT:PMC0")
        collector.turn(MIXED, rounds=rounds)
        return collector.heap, len(os.listdir(f"/proc/{collector.process.pid}/fd"))

    assert footprint(2) == footprint(300)
    assert connect(daemon).holders() == []


def test_a_missing_part_of_the_installation_is_an_error(daemon, collect):
    root = daemon.machine.directory / "partial"
    ignore = shutil.ignore_patterns("libpmugate-perfmon.so")
    shutil.copytree(daemon.machine.build.root / "lib", root / "lib", ignore=ignore)
    assert collect(daemon, root=root).greeting == f"topology_init {-errno.ELIBACC}"


@pytest.mark.skipif(bool(SANITIZE), reason="the sanitizers bring libraries of their own")
@pytest.mark.parametrize("library", [LIBRARY, "lib/libpmugate-likwid.so.1"])
def test_markers_still_need_only_the_c_library(library):
    loaded = set(re.findall(r"^\s*(lib[\w-]+)\.so", run("ldd", BUILD / library), re.MULTILINE))
    assert loaded - {"libdl", "libpthread"} == {"libc", "libpmugate-marker"}
