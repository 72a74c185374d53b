"""Programs that measure themselves with our liblikwid. tests/peers compares them with LIKWID's."""

import errno
import json
import math
import os
import subprocess
import sys

import pytest
from harness import wire
from harness.build import finish, spawn, wait_until
from harness.compilers import SANITIZE, run
from harness.likwid import OURS, build_program, rows_of
from harness.mounted import need_cpus
from harness.scenes import PORTS

TWO_SOCKETS = "skx sockets=2 cores=1 threads=1"
ONE_SOCKET = "skx sockets=1 cores=2 threads=1"
BRANCHES = "BR_INST_RETIRED_ALL_BRANCHES:PMC0"
no_sanitizer = pytest.mark.skipif(bool(SANITIZE), reason="this program has no sanitizer")


@pytest.fixture(scope="module")
def programs(build):
    return {
        name: build_program(name, build.root, build.root) for name in ("sets", "regions", "machine")
    }


@pytest.fixture
def still(make_daemon):
    def make(spec, *config):
        daemon = make_daemon(spec, *config)
        daemon.machine("fault still")
        return daemon

    return make


def output_of(daemon, command, **env):
    done = finish(spawn(command, {**daemon.env, **env}))
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return rows_of(done.stdout)


def measure(daemon, programs, work, *sets):
    """The two CPUs' values, by the moment and the row."""
    rows = output_of(daemon, [programs["sets"], f"{daemon.machine.build.pmusim} {work}", *sets])
    return {(when, group, row): [float(a), float(b)] for when, group, row, a, b in rows}


def test_last_values_and_totals_of_several_sets(still, programs):
    daemon = still(TWO_SOCKETS)
    registers = daemon.machine.dump()
    work = "work --cpu 0 instructions=100 cycles=300 branches=7 memory-read=384000"
    values = measure(daemon, programs, work, "MEM", BRANCHES)

    for when, times in ("once", 1), ("twice", 2), ("total", 5), ("turns", 6):
        assert values[when, "MEM", "INSTR_RETIRED_ANY:FIXC0"] == [100 * times, 0]
        assert values[when, "MEM", "CAS_COUNT_RD:MBOX5C0"] == [1000 * times, 0]
        volume = values[when, "MEM", "Memory read data volume [GBytes]"]
        assert volume == pytest.approx([384e-6 * times, 0])
        cpi, idle = values[when, "MEM", "CPI"]
        assert cpi == 3 and math.isnan(idle)
        assert values[when, "Custom", BRANCHES] == [7 * times, 0]

    total, last = values["total", "MEM", "Runtime of the set"]
    assert 0 < last < total
    runtime = values["total", "MEM", "Runtime (RDTSC) [s]"][0]
    assert values["twice", "MEM", "Runtime (RDTSC) [s]"][0] < runtime <= 1.0001 * total
    assert values["turns", "Custom", "active"] == [1, 2]
    assert daemon.machine.dump() == registers


def test_a_cpu_that_is_read_alone_has_an_interval_of_its_own(still, programs):
    values = measure(still(ONE_SOCKET), programs, "work --cpu 0,1 branches=7", BRANCHES)
    assert values["apart", "Custom", "first"] == [7, 14]


def test_what_is_not_right_is_nan(still, programs):
    work = "work --cpu 0,1 memory-read=384000 dp-scalar=48000"
    values = measure(still(ONE_SOCKET), programs, work, "MEM_DP")
    first, second = next(v for (w, _, row), v in values.items() if "intensity" in row)
    assert first == pytest.approx(0.25) and math.isnan(second)

    values = measure(still(ONE_SOCKET, "[everyone]\nallow = core\n"), programs, work, "MEM")
    for row in "CAS_COUNT_RD:MBOX5C0", "Memory data volume [GBytes]":
        assert math.isnan(values["total", "MEM", row][0])


def test_a_linked_program_is_a_job_to_which_a_monitor_yields(still, programs):
    daemon = still("skx sockets=1 cores=2")
    monitor = daemon.spawn("stat --background -c 0,1 -g TLB_DATA --duration 100s")
    try:
        wait_until(lambda: "granted lease" in daemon.log)
        values = measure(daemon, programs, "work --cpu 0 branches=7", BRANCHES)
    finally:
        monitor.terminate()
        finish(monitor)
    assert values["total", "Custom", BRANCHES] == [35, 0]


def test_counters_that_another_job_holds_are_refused(still, programs, connect):
    daemon = still(ONE_SOCKET)
    holder = connect(daemon).acquire([0], wire.core(*PORTS))
    done = finish(spawn([programs["sets"], "true", BRANCHES], daemon.env))
    assert done.stdout == f"perfmon_setupCounters(set)|{-errno.EBUSY}\n"
    assert holder.release().code == wire.OK


# Regions


def marker_env(daemon, events):
    folder = daemon.directory / "files"
    folder.mkdir(exist_ok=True)
    folder.chmod(0o777)
    return {"LIKWID_EVENTS": events, "LIKWID_THREADS": "0,1", "LIKWID_FILEPATH": f"{folder}/marks"}


def test_markers_without_a_wrapper_leave_a_file(still, programs):
    need_cpus(0, 1)
    daemon = still(TWO_SOCKETS)
    amounts = "instructions=100 cycles=300 memory-read=384000"
    work = f"{daemon.machine.build.pmusim} work {amounts} --cpu"
    rows = output_of(daemon, [programs["regions"], work], **marker_env(daemon, "MEM"))

    assert ["so far", "MEM", "CAS_COUNT_RD", "12000", "2"] in rows
    assert ["file", "regions", "2"] in rows
    values = {(row[0], row[2]): float(row[3]) for row in rows if len(row) == 4}
    for thread, calls in ("both 0", 2), ("both 1", 1), ("one-more 0", 1):
        assert values[thread, "calls"] == calls
        assert values[thread, "CAS_COUNT_RD:MBOX5C0"] == 1000 * calls
        assert values[thread, "CPI"] == 3
        assert values[thread, "Memory data volume [GBytes]"] == pytest.approx(384e-6 * calls)
        bandwidth = values[thread, "Memory bandwidth [MBytes/s]"]
        assert bandwidth * values[thread, "Runtime"] == pytest.approx(0.384 * calls, rel=1e-4)


def test_a_run_that_cannot_measure_leaves_no_older_file(still, programs):
    daemon = still(TWO_SOCKETS)
    env = marker_env(daemon, "NO_SUCH_GROUP")
    with open(env["LIKWID_FILEPATH"], "w") as file:
        file.write("1 1 1\n0:old-0\n0 0 0 1 1.0 1 5\n")
    os.chmod(env["LIKWID_FILEPATH"], 0o666)
    rows = output_of(daemon, [programs["regions"], "true"], **env)
    assert rows == [["file", "regions", str(-errno.EINVAL)]]


def test_under_the_wrapper_the_sets_name_the_values_of_the_markers(still, programs):
    need_cpus(0, 1)
    daemon = still("zen3 sockets=2 cores=1 threads=1")
    work = f"{daemon.machine.build.pmusim} work instructions=100 branches=7 --cpu"
    flops = "RETIRED_SSE_AVX_FLOPS_ALL:PMC0,MERGE:PMC1,RETIRED_BRANCH_INSTR:PMC2"
    done = daemon.pmugate(f"perfctr -c 0,1 -m -g {flops} -g CPI", [programs["regions"], work])
    assert "so far|Custom|RETIRED_BRANCH_INSTR|14|2" in done.stdout, done.stderr
    assert "so far|CPI|RETIRED_INSTRUCTIONS|100|1" in done.stdout


def test_the_active_set_is_the_group_that_an_earlier_program_has_left(still, programs):
    need_cpus(0, 1)
    daemon = still(TWO_SOCKETS)
    work = f"{daemon.machine.build.pmusim} work branches=7 --cpu"
    twice = ["sh", "-c", '"$0" true >/dev/null && "$0" "$1"', programs["regions"], work]
    done = daemon.pmugate(f"perfctr -c 0,1 -m -g {BRANCHES} -g CLOCK", twice)
    assert "so far|Custom|BR_INST_RETIRED_ALL_BRANCHES|7|1" in done.stdout, done.stderr


def test_other_sets_than_the_wrappers_do_not_name_its_values(still, programs):
    need_cpus(0, 1)
    command = ["env", "LIKWID_EVENTS=L2", programs["regions"], "true"]
    done = still(TWO_SOCKETS).pmugate(f"perfctr -c 0,1 -m -g {BRANCHES}", command)
    assert {row[2] for row in rows_of(done.stdout) if row[0] == "so far"} == {"(null)"}


# The rest is called from Python, which prints the value of an expression.
SCRIPT = """
import ctypes, json, locale, os, subprocess, sys
lib = ctypes.CDLL(sys.argv[1])
for name in "Result", "LastResult", "MetricOfRegionThread", "ResultOfRegionThread":
    getattr(lib, "perfmon_get" + name).restype = ctypes.c_double
lib.perfmon_getEventName.restype = lib.perfmon_getTagOfRegion.restype = ctypes.c_char_p
def start(*sets):
    lib.perfmon_init(2, (ctypes.c_int * 2)(0, 1))
    return [lib.perfmon_addEventSet(name.encode()) for name in sets]
def read(text):
    open(os.environ["LIKWID_FILEPATH"], "w").write(text)
    return lib.perfmon_readMarkerFile(os.environ["LIKWID_FILEPATH"].encode())
def pair():
    return [lib.likwid_markerStartRegion(b"a"), lib.likwid_markerStopRegion(b"a")]
def n_values():
    n = ctypes.c_int(8)
    lib.likwid_markerGetRegion(b"a", ctypes.byref(n), (ctypes.c_double * 8)(), None, None)
    return n.value
def name_from_before_the_close():
    lib.perfmon_getGroupName.restype = ctypes.c_void_p
    address = lib.perfmon_getGroupName(0)
    lib.likwid_markerClose()
    return ctypes.string_at(address).decode(errors="replace")
def while_a_job_runs(command, call):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, "sh", "-c", "echo; cat"], **pipes) as job:
        job.stdout.readline()
        return call()
def groups():
    lists = [ctypes.POINTER(ctypes.c_char_p)() for _ in range(3)]
    n = lib.perfmon_getGroups(*map(ctypes.byref, lists))
    found = dict(zip(map(bytes.decode, lists[0][:n]), lists[1][:n]))
    lib.perfmon_returnGroups(n, *lists)
    return found
print(json.dumps(eval(sys.argv[2]), default=bytes.decode))
"""


def evaluate(daemon, expression, **variables):
    library = daemon.machine.build.root / OURS / "lib/liblikwid.so"
    env = {**daemon.env, **marker_env(daemon, BRANCHES), **variables}
    done = finish(spawn([sys.executable, "-S", "-c", SCRIPT, library, expression], env))
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


@no_sanitizer
def test_a_damaged_marker_file_is_refused_whole(still):
    good = "2 1 1\n0:a-b-0\n0 0 1 3 5.0e-01 4 1 2 3 4 \n0 0 -1 0 0 4 0 0 0 0 \n"
    damaged = ["", "2 1 1\n", good[:-1], good[:14], good.replace("3 4 \n", "3\n")]
    damaged += [good[: good.index("0 0 -1")]]
    changes = [("0:a", "1:a"), ("-b-0", ""), ("\n0 0 1", "\n1 0 1"), ("0 0 1", "0 1 1")]
    changes += [("4 1 2 3 4", "3 1 2 3"), ("4 1 2", "99999999999 1 2"), ("0 1 3", "0 99999 3")]
    changes += [("3 5.0e-01", "3.5"), ("5.0e-01", "-1"), ("3 4 \n", "3-4\n"), ("4 \n", "4\0 5\n")]
    changes += [("2 1 1", "0 1 1"), ("2 1 1", "2 1 0")]
    damaged += [good.replace(*change) for change in changes]
    got = evaluate(
        still(TWO_SOCKETS),
        f"[start({BRANCHES!r}), [(read(text), lib.perfmon_getNumberOfRegions())"
        f" for text in {damaged!r}], read({good!r}), lib.perfmon_getTagOfRegion(0),"
        " lib.perfmon_getThreadsOfRegion(0), lib.perfmon_getResultOfRegionThread(0, 3, 0)]",
    )
    assert got == [[0], [[-errno.EINVAL, 0]] * len(damaged), 1, "a-b", 1, 4]


@no_sanitizer
def test_a_marker_file_may_have_crlf(still):
    text = "1 1 1\r\n0:a-0\r\n0 0 1 3 0.5 4 1 2 3 4 \r\n"
    asked = "lib.perfmon_getTagOfRegion(0), lib.perfmon_getResultOfRegionThread(0, 3, 0)"
    assert evaluate(still(TWO_SOCKETS), f"[read({text!r}), {asked}]") == [1, "a", 4]


@no_sanitizer
def test_a_marker_file_has_points_whatever_the_programs_locale(still):
    need_cpus(0)
    daemon = still(TWO_SOCKETS)
    folder, path = daemon.directory, marker_env(daemon, BRANCHES)["LIKWID_FILEPATH"]
    numeric = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
    (folder / "source").write_text(numeric)
    (folder / "map").write_text("<code_set_name> ASCII\nCHARMAP\n<U002C> \\x2c\nEND CHARMAP\n")
    # It fails for the categories that are left out, and writes this one all the same.
    localedef = "localedef -c -i source -f ./map ./comma"
    subprocess.run(localedef.split(), cwd=folder, capture_output=True, umask=0o022)
    *_, point, _, _, _, _, written, n_regions = evaluate(
        daemon,
        "[locale.setlocale(locale.LC_NUMERIC, 'comma'), locale.str(0.5), lib.likwid_pinThread(0),"
        f" lib.likwid_markerInit(), pair(), lib.likwid_markerClose(), open({path!r}).read(),"
        " read('1 1 1\\n0:a-0\\n0 0 1 3 0.5 4 1 2 3 4\\n')]",
        LOCPATH=str(folder),
    )
    assert (point, n_regions) == ("0,5", 1)
    assert "0:a-0" in written and "," not in written


@no_sanitizer
@pytest.mark.parametrize("variables", [{}, {"LIKWID_FILEPATH": "/dev/null"}])
def test_markers_have_values_until_they_are_closed_and_names_stay(still, variables):
    need_cpus(0)
    got = evaluate(
        still(TWO_SOCKETS),
        "[lib.likwid_pinThread(0), lib.likwid_markerInit(), pair(), n_values(),"
        " name_from_before_the_close(), pair(), n_values()]",
        **variables,
    )
    assert (got[3], got[4], got[6]) == (4, "Custom", 0)


@no_sanitizer
def test_a_refused_switch_leaves_no_older_values_and_can_be_tried_again(still):
    daemon = still(TWO_SOCKETS, "[daemon]\nmax-leases = 1\n[everyone]\nallow = core any-cpu\n")
    job = [str(daemon.machine.build.root / "bin/pmugate"), *"stat -c 0,1 -g BRANCH --".split()]
    switch, last = "lib.perfmon_switchActiveGroup(0)", "lib.perfmon_getLastResult(0, 0, 0)"
    *_, before, refused, again, read = evaluate(
        daemon,
        f"[start({BRANCHES!r}, 'CLOCK'), {switch}, lib.perfmon_switchActiveGroup(1),"
        f" lib.perfmon_stopCounters(), {last}, while_a_job_runs({job}, lambda: [{switch}, {last}]),"
        f" {switch}, lib.perfmon_readCounters()]",
    )
    assert (before, again, read) == (0, 0, 0)
    assert refused[0] < 0 and math.isnan(refused[1])


@no_sanitizer
def test_a_file_has_fractions_of_the_slots_and_may_have_gaps(still):
    text = "1 1 1\n0:a-0\n0 0 1 1 1.0 8 nan 200 200 1000 0.25 0.125 0.125 0.5\n"
    metrics = "[lib.perfmon_getMetricOfRegionThread(0, i, 0) for i in range(10)]"
    daemon = still("icx sockets=2 cores=1 threads=1")
    *_, values = evaluate(daemon, f"[start('TMA'), read({text!r}), {metrics}]")
    assert math.isnan(values[3]) and values[5:] == [1000, 12.5, 12.5, 25, 50]


@no_sanitizer
def test_the_regions_so_far_can_be_written_and_read(still):
    need_cpus(0)
    daemon = still(TWO_SOCKETS)
    work = [str(word) for word in daemon.machine.command("work --cpu 0 branches=7")]
    path = "os.environ['LIKWID_FILEPATH'].encode()"
    pair = (
        f"lib.likwid_markerStartRegion(b'a'), subprocess.call({work!r}),"
        f" lib.likwid_markerStopRegion(b'a'), lib.likwid_markerWriteFile({path}),"
        f" lib.perfmon_readMarkerFile({path}), lib.perfmon_getResultOfRegionThread(0, 0, 0)"
    )
    got = evaluate(daemon, f"[lib.likwid_pinThread(0), lib.likwid_markerInit(), {pair}, {pair}]")
    assert got[2:] == [0, 0, 0, 0, 1, 7, 0, 0, 0, 0, 1, 14]


@no_sanitizer
def test_numbers_out_of_range_and_the_list_of_groups(still):
    cells = [(0, 4, 0), (0, -1, 0), (0, 0, 2), (0, 0, -1), (1, 0, 0), (-1, 0, 0), (0, 0, 0)]
    started, twice, results, name, groups = evaluate(
        still(TWO_SOCKETS),
        f"[lib.perfmon_startCounters(), lib.perfmon_init(2, (ctypes.c_int * 2)(1, 1)),"
        f" start({BRANCHES!r}) and [lib.perfmon_getResult(*cell) for cell in {cells}],"
        " lib.perfmon_getEventName(0, 4), groups()]",
    )
    assert (started, twice, name) == (-errno.EBADFD, -errno.ERANGE, None)
    assert all(map(math.isnan, results))
    assert "memory" in groups["MEM"] and "DATA" in groups and "FLOPS_HP" not in groups


# The machine


def test_the_machine_is_the_daemons(make_daemon, programs):
    need_cpus(0, 1)
    daemon = make_daemon("skx sockets=2 cores=2 threads=2")
    rows = output_of(daemon, ["taskset", "-c", "0,1", programs["machine"]])

    assert rows[1][2:] == ["Intel Skylake SP processor", "skylakeX"]
    assert ["node", "8", "2", "2", "2", "2"] in rows
    assert ["cpu", "1", "0", "1", "0", "0", "1"] in rows
    assert ["cpu", "7", "1", "3", "0", "1", "0"] in rows
    assert [row[3] for row in rows if row[0] == "numa"][:2] == [" 0 1 4 5", " 2 3 6 7"]
    domains = {row[1]: row[3] for row in rows if row[0] == "domain"}
    assert [domains[tag] for tag in ("N", "S0", "C0", "M0", "S1")] == [" 0 1"] * 4 + [""]
    slept, timed, around = map(float, rows[-1][1:])
    assert 0.99 * slept < timed < 1.01 * around


NEWER = """#include <stdio.h>
struct domain { char *tag; unsigned n_cpus, n_cores; int *cpus; };
struct domains { unsigned figures[6], n_cuda, n_rocm, n; struct domain *domains; };
struct domains *get_affinityDomains(void);
int main(void)
{
    struct domains *all = get_affinityDomains();
    return printf("%u|%u|%s", all->n_cuda, all->n > 4, all->domains[2].tag) < 0;
}
"""


@no_sanitizer
def test_a_binary_of_a_newer_likwid_gets_its_layout(make_daemon):
    daemon = make_daemon(TWO_SOCKETS)
    folder = daemon.directory
    (folder / "stub.c").write_text("void get_affinityDomains(void) {}")
    (folder / "newer.c").write_text(NEWER)
    run("cc", "-shared", folder / "stub.c", "-o", folder / "liblikwid.so.5.4")
    run("cc", folder / "newer.c", folder / "liblikwid.so.5.4", "-o", folder / "newer")
    run("chmod", "a+rx", folder / "newer", folder / "liblikwid.so.5.4")
    ours = daemon.machine.build.root / "lib/libpmugate-likwid.so.1"
    assert output_of(daemon, [folder / "newer"], LD_PRELOAD=str(ours)) == [["0", "1", "S1"]]
