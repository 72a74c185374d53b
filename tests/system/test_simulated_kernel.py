"""What the simulator's kernel does to the counters, as Linux 6.12 does in tests/guest/counters."""

import os

import pytest
from harness import Result
from harness.marked import Regions
from harness.mounted import need_cpus, preload_env
from harness.scenes import BRANCHES, INSTRUCTIONS
from harness.wire import core

SMALL = "sockets=1 cores=2 threads=1 still"
FIXED_CONTROL, SLOTS_COUNT, SHARES = 0x38D, 0x30C, 0x329
REF_CYCLES, ZEN_CYCLES, ZEN_FLOPS = 0x0300, 0x76, 0x1F03


def zen_selectors(machine):
    return [machine.peek("cpu:0", 0xC0010200 + 2 * i) for i in range(4)]


@pytest.mark.parametrize(
    "step, left",
    [("perf cpu:0 fixed0", 0x0BB), ("clear watchdog", 0), ("perf cpu:0 pmc0", 0x2B0)],
)
def test_the_control_of_the_fixed_counters_is_written_whole(make_machine, step, left):
    machine = make_machine(f"icx {SMALL} watchdog")
    machine(f"msr 0 {FIXED_CONTROL} 0x2b0 + {step}")
    assert machine.peek("cpu:0", FIXED_CONTROL) == left


def test_perf_on_one_fixed_counter_disturbs_ours_on_another(make_daemon, connect):
    daemon = make_daemon("icx")
    client = connect(daemon).acquire([0], core(REF_CYCLES, BRANCHES))
    daemon.machine("tick 1000 + perf cpu:0 fixed0 + perf cpu:0 fixed0 release + tick 1000")
    lost, kept = client.release().outcomes
    assert lost.startswith("disturbed") and kept == daemon.machine.truth("cpu:0", BRANCHES)


def test_a_pair_moves_the_watchdog_for_good(make_machine):
    machine = make_machine(f"zen4 {SMALL} watchdog")
    machine(f"perf cpu:0 pmc0 {ZEN_FLOPS} + tick 1000")
    assert zen_selectors(machine) == [0x531F03, 0xF004000FF, 0x530076, 0]
    assert machine.spoiled() == []
    machine("perf cpu:0 pmc0 release")
    assert zen_selectors(machine) == [0x131F03, 0, 0x530076, 0]
    machine("clear watchdog")
    assert zen_selectors(machine) == [0x131F03, 0, 0x130076, 0]


def test_a_lease_fits_around_a_watchdog_that_has_moved(make_daemon, connect):
    daemon = make_daemon("zen4 watchdog")
    daemon.machine(f"perf cpu:0 pmc0 {ZEN_FLOPS} + perf cpu:0 pmc0 release")
    events = [INSTRUCTIONS, ZEN_FLOPS, 0x0103]
    client = connect(daemon).acquire([0], core(*events))
    daemon.machine("tick 1000")
    assert client.release().outcomes == [daemon.machine.truth("cpu:0", event) for event in events]
    assert daemon.machine.spoiled() == []


def test_with_the_switch_at_2_an_idle_cpu_keeps_its_dirty_counter(make_machine):
    machine = make_machine(f"icx {SMALL} watchdog rdpmc=2")
    machine("clear watchdog + msr 0 0x30a 7 + msr 1 0x30a 7 + tick --cpu 0 --kernel 1")
    assert machine.peek("cpu:0", 0x30A) == 7
    machine("tick --cpu 0 1")
    assert [machine.peek(f"cpu:{cpu}", 0x30A) for cpu in (0, 1)] == [0, 7]


def test_an_unmarked_run_empties_such_a_cpus_list_before_its_lease(make_daemon):
    need_cpus(0, 1)
    daemon = make_daemon("icx sockets=1 cores=2 threads=1 watchdog rdpmc=2")
    machine = daemon.machine
    machine("clear watchdog")
    work, env = machine.command("work --cpu 0,1 cycles=500"), preload_env(machine)
    done = daemon.pmugate("stat -c 0,1 -e cycles --format json -o -", work, env=env)
    assert Result(done.stdout).total("cycles") == 1000


def test_a_marked_run_zeroes_nothing_on_the_cpu_that_it_starts_from(make_daemon, connect):
    need_cpus(0, 1)
    daemon = make_daemon("icx sockets=1 cores=2 threads=1")
    daemon.machine("perf cpu:0 fixed0 + perf cpu:0 fixed0 release")
    neighbour = connect(daemon).acquire([0], core(INSTRUCTIONS))
    daemon.machine("work --cpu 0 instructions=500")

    done = daemon.pmugate(
        "stat -m -C 1 -e instructions --format json -o -",
        [daemon.machine.build.root / "tests/marked", "begin=a", "work=7", "end=a"],
        env={**preload_env(daemon.machine), "PMUSIM_PERF": "1"},
        preexec_fn=lambda: os.sched_setaffinity(0, {0}),
    )
    result = Regions(done.stdout, [])
    assert (result["markers"]["path"], result.sum("a", "instructions")) == ("perf", 7)
    assert neighbour.release().outcomes == [500]


def test_slots_and_shares_go_on_from_a_reading_that_is_written_back(make_machine):
    start, stop = f"msr 0 {FIXED_CONTROL} 0x2000", f"msr 0 {FIXED_CONTROL} 0"
    machine = make_machine(f"icx {SMALL}")
    machine(f"{start} + work uops-retired=2550 + {stop}")
    slots, shares = machine.peek("cpu:0", SLOTS_COUNT), machine.peek("cpu:0", SHARES)
    machine(f"msr 0 {SLOTS_COUNT} 0 + msr 0 {SHARES} 0")

    machine(f"msr 0 {SLOTS_COUNT} {slots} + msr 0 {SHARES} {shares}")
    machine(f"{start} + work uops-undelivered=10200")
    assert machine.peek("cpu:0", SHARES) == 204 << 16 | 51
