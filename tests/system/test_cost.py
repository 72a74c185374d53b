"""What a measurement costs must not make its numbers wrong, nor fall on a neighbour."""

import json
import os

import pytest
from harness import wire
from harness.marked import NO_GLIBC_RSEQ, READS_EVENT, Marked
from harness.mounted import need_cpus
from harness.result import only, select
from harness.scenes import CAS_READS, PORTS
from harness.wire import core, passes

TIMED = "simulated-clock access-us=4"
TWO_PASSES = passes(core(*PORTS[:4]), core(*PORTS[4:]))
ONE_SOCKET = "skx sockets=1 cores=8 threads=1 rdpmc=2"


def marked(daemon, steps):
    return Marked(daemon, "-c 0-7 -g MEM", f"lack=rseq {steps}", NO_GLIBC_RSEQ)


def last_result(daemon, arguments, work):
    """A timeline has it in its last line."""
    done = daemon.pmugate(f"stat {arguments} --format json", daemon.machine.command(work))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stderr.splitlines()[-1] if " -t " in arguments else done.stderr)


def test_an_access_moves_the_clock_and_interrupts_its_cpu(make_daemon):
    machine = make_daemon(f"skx sockets=1 cores=2 threads=1 {TIMED}").machine
    before = machine.now()
    machine("clear trace + msr 1 0xc1 + msr 1 0xc2 + peek cpu:0 0xc1")
    assert (machine.now() - before, machine.interrupts()) == (8000, [0, 2])


@pytest.mark.parametrize("model", ["skx", "spr", "zen3"])
def test_shared_units_are_reached_through_a_cpu_of_the_lease(make_daemon, connect, model):
    daemon = make_daemon(f"{model} sockets=1 cores=4 threads=1 simulated-clock")
    for cpu in 3, 1:
        daemon.machine("clear trace")
        daemon.stat(f"-c {cpu} -g MEM -g ENERGY", "advance 1.1")
        assert [i for i, n in enumerate(daemon.machine.interrupts()) if n] == [cpu]


def test_a_reading_spares_the_cpu_of_a_lease_that_shares_the_box(make_daemon, connect):
    daemon = make_daemon("skx sockets=1 cores=4 threads=1 simulated-clock")
    events = [wire.Event(wire.ENERGY, 0), *wire.imc(CAS_READS)]
    first = connect(daemon).acquire([1], events)
    connect(daemon).acquire([2], events)
    daemon.machine("clear trace")
    first.release()
    assert [i for i, n in enumerate(daemon.machine.interrupts()) if n] == [1]


def test_turns_grow_longer_and_are_short_again_after_a_reading(make_daemon, connect):
    daemon = make_daemon("skx simulated-clock")
    client = connect(daemon).acquire([0], TWO_PASSES)
    daemon.machine("advance 1 + advance 0.25")
    values = client.read(wire.RESTART).values
    # After 100 turns of 10 ms, the first pass has had 100 and 50 ms, and the second 100 ms.
    assert (values[0].running_ns, values[4].running_ns) == (650e6, 600e6)
    daemon.machine.advance(0.04)
    assert {value.running_ns for value in client.read().values} == {20e6}


def test_a_large_lease_neither_slows_nor_blocks_a_small_one(make_daemon, connect):
    daemon = make_daemon(f"skx sockets=2 cores=32 threads=2 {TIMED}")
    large = connect(daemon).acquire(range(1, 128), TWO_PASSES)
    small = connect(daemon).acquire([0], passes(*[core(0xC4 | i << 8) for i in range(12)]))
    daemon.machine("clear trace + advance 0.2")
    assert daemon.machine.number("busiest") < 3e6
    for client in small, large:
        assert all(value.running_ns for value in client.read().values)


def test_the_rates_of_a_command_leave_out_the_sweeps(make_daemon):
    daemon = make_daemon(f"spr sockets=2 cores=32 threads=2 {TIMED}")
    work = "work --cpu all --over 0.01 dp-scalar=1e7 cycles=1e7 memory-read=6.4e8"
    result = daemon.stat("-c 0-127 -g MEM_DP", work)
    assert result["seconds"] == pytest.approx(0.01)
    assert [row["value"] for row in result.metrics("DP")] == pytest.approx([1000] * 128)
    bandwidths = [row["value"] for row in result.metrics("Memory bandwidth")]
    assert bandwidths == pytest.approx([64000] * 2, rel=0.02)


def test_the_rates_of_others_work_are_over_the_time_of_each_cpu(make_daemon):
    daemon = make_daemon(f"spr sockets=2 cores=8 threads=2 {TIMED}")
    daemon.machine("work --cpu all --over 10 --detach dp-scalar=1e10 cycles=1e10")
    result = daemon.stat("-c 0-31 -g FLOPS_DP", "advance 0.02")
    assert [row["value"] for row in result.metrics("DP")] == pytest.approx([1000] * 32, rel=2e-3)


@pytest.mark.parametrize("options", ["-m", "-m -g FLOPS_SP -g L2 --replay", "-t 1s"])
def test_markers_and_timelines_leave_out_the_sweeps_too(make_daemon, options):
    daemon = make_daemon(f"spr sockets=2 cores=8 threads=2 {TIMED}")
    work = "work --cpu all --over 0.01 dp-scalar=1e7 cycles=1e7"
    result = last_result(daemon, f"-c 0-31 -g FLOPS_DP {options}", work)
    assert result["seconds"] == pytest.approx(0.01)
    rates = [row["value"] for row in select(result["metrics"], name="DP")]
    assert rates == pytest.approx([1000] * 32)


@pytest.mark.parametrize("options", ["-m", "-t 1s"])
def test_markers_and_timelines_leave_others_work_its_time(make_daemon, options):
    """The run is too short for others' work to make its values disturbed."""
    need_cpus(0, 1)
    daemon = make_daemon("spr sockets=1 cores=2 threads=1 simulated-clock access-us=100")
    daemon.machine("work --cpu all --over 10 --detach dp-scalar=1e10 cycles=1e10")
    result = last_result(daemon, f"-C 0,1 -g FLOPS_DP {options}", "advance 0.02")
    rates = [row["value"] for row in select(result["metrics"], name="DP")]
    assert rates == pytest.approx([1000] * 2, rel=0.02)


def test_a_socket_is_read_twice_however_many_threads_it_has(make_daemon):
    daemon = make_daemon(f"{ONE_SOCKET} {TIMED}")
    pair = "begin=a meet work=1000 only=0 [ advance=1 ] meet end=a meet"
    ready = "stand=0 begin=first end=first say=ready until [ ]"
    run = marked(daemon, f"{ready} threads=8 [ stand {pair} ] say=done until [ ]")
    run.hear()
    daemon.machine("clear trace")
    run.tell()
    run.hear()
    # Two counts of two dwords on each of six channels.
    assert daemon.machine.accesses()["pci-read"] == 2 * (6 * 2 * 2)
    result = run.finish()
    assert result.sum("a", READS_EVENT) == 8000
    metrics = [metric for row in result.rows("a") for metric in row["metrics"]]
    rate = only(select(metrics, name="Memory bandwidth"))
    assert rate["value"] == pytest.approx(8000 * 64 / 1e6 / 1e-3, rel=1e-3)


@pytest.mark.parametrize("n_whole, status", [(0, "unavailable"), (3, "scaled")])
def test_pairs_that_end_beside_one_that_never_does_are_not_ok(make_daemon, n_whole, status):
    daemon = make_daemon(f"{ONE_SOCKET} simulated-clock")
    pair = "begin=a work=600 advance=1 end=a"
    steps = f"stand=0 repeat={n_whole} [ {pair} ] begin=a threads=1 [ stand=1 {pair} ] work=6000"
    counts = marked(daemon, steps).finish().counts_in("a", READS_EVENT)
    assert all(c["status"] == status and "last thread leaves" in c["reason"] for c in counts)
    assert [count["value"] for count in counts] == [400 if n_whole else None] * 6


def test_a_thread_reads_its_pair_while_another_is_still_inside(make_daemon):
    daemon = make_daemon(f"{ONE_SOCKET} simulated-clock")
    other = "threads=1 [ stand=1 begin=a work=600 end=a read=a ]"
    result = marked(daemon, f"stand=0 begin=a {other} work=60 end=a").finish()
    assert f"{READS_EVENT}=600" in result.printed[0].split()
    assert result.sum("a", READS_EVENT) == 660


def test_the_rates_of_a_replay_leave_out_the_sweeps(make_daemon):
    daemon = make_daemon(f"spr sockets=2 cores=32 threads=2 {TIMED}")
    work = "work --cpu all --over 0.01 dp-scalar=1e7 cycles=1e7"
    result = daemon.stat("-c 0-127 -g FLOPS_DP -g FLOPS_SP -g L2 --replay", work)
    assert result["runs"] > 1 and result["seconds"] == pytest.approx(0.01)
    assert [row["value"] for row in result.metrics("DP")] == pytest.approx([1000] * 128)


def test_the_first_and_last_samples_leave_out_the_sweeps(make_daemon):
    """The slices make the sweep 2 ms long. The counters of one CPU are read within 0.14 ms."""
    need_cpus(0, 1)
    daemon = make_daemon("spr sockets=1 cores=50 threads=1 simulated-clock access-us=20")
    work = daemon.machine.command("work --cpu all --over 0.05 dp-scalar=5e7 cycles=5e7")
    slices = "UNC_CHA_CLOCKTICKS,UNC_CHA_REQUESTS.READS"
    done = daemon.pmugate(f"stat -C 0,1 -g FLOPS_DP -e {slices} -t 20ms --format json", work)
    _, *samples, result = map(json.loads, done.stderr.splitlines())
    assert len(samples) == 3 and samples[-1]["end"] == result["seconds"] == pytest.approx(0.05)
    for part in *samples, result:
        rates = [row["value"] for row in select(part["metrics"], name="DP")]
        assert rates == pytest.approx([1000] * 2, rel=0.015)


@pytest.mark.parametrize("options", ["", "-r 2", "-g FLOPS_DP -g L2 -g FLOPS_SP --replay"])
def test_the_wrapper_keeps_off_the_measured_cpus_and_its_command_does_not(make_daemon, options):
    need_cpus(0, 1)
    daemon = make_daemon("skx sockets=1 cores=2 threads=2")
    script = "for pid in $PPID $$; do taskset -pc $pid | sed 's/.*: //'; done"
    done = daemon.pmugate(
        f"stat -c 0 -e instructions {options}",
        ["sh", "-c", script],
        preexec_fn=lambda: os.sched_setaffinity(0, {0, 1}),
    )
    lines = done.stdout.split()
    assert len(lines) >= (4 if options else 2), done.stderr
    assert (set(lines[::2]), set(lines[1::2])) == ({"1"}, {"0,1"})
