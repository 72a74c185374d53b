"""The simulated clock, and what the daemon does as it passes."""

import pytest
from harness import ALL_GRANTS, wire
from harness.marked import TWO_SOCKETS, Marked
from harness.scenes import BRANCHES, INSTRUCTIONS, PORTS
from harness.wire import core

MILLISECOND = 10**6
SECOND = 10**9


def test_time_stands_still_until_it_is_advanced(make_machine):
    machine = make_machine("skx simulated-clock")
    start = machine.now()
    machine("work --over 8 --detach instructions=8000")
    assert (machine.now(), machine.truth("cpu:0", INSTRUCTIONS)) == (start, 0)
    machine.advance(3)
    assert (machine.now(), machine.truth("cpu:0", INSTRUCTIONS)) == (start + 3 * SECOND, 3000)
    machine("work --over 100 instructions=5")
    assert (machine.now(), machine.truth("cpu:0", INSTRUCTIONS)) == (start + 103 * SECOND, 8005)


def test_the_hosts_time_cannot_be_advanced(make_machine):
    done = make_machine("skx").attempt("advance 1")
    assert done.returncode == 64 and "simulated-clock" in done.stderr


def test_the_daemon_polls_when_it_is_due_and_not_before(make_daemon, connect):
    daemon = make_daemon("skx simulated-clock", "[daemon]\npoll-ms = 500\n" + ALL_GRANTS)
    machine = daemon.machine
    connect(daemon).acquire([0], core(BRANCHES))
    machine("advance 0 + clear trace + advance 0.499999999")
    assert machine.trace() == []
    machine("advance 1e-9")
    one_poll = machine.trace()
    machine("clear trace + advance 10")
    assert len(machine.trace()) == 20 * len(one_poll) > 0


def test_passes_last_10_ms(make_daemon, connect):
    daemon = make_daemon("skx simulated-clock")
    client = connect(daemon).acquire([0], wire.passes(core(*PORTS[:4]), core(*PORTS[4:])))
    daemon.machine.advance(0.033)
    windows = [(value.running_ns, value.enabled_ns) for value in client.read().values]
    assert windows[:4] == [(20 * MILLISECOND, 33 * MILLISECOND)] * 4
    assert windows[4:] == [(13 * MILLISECOND, 33 * MILLISECOND)] * 4


def test_a_day_passes_in_one_call(make_daemon, connect):
    daemon = make_daemon("skx simulated-clock")
    client = connect(daemon).acquire([0], core(INSTRUCTIONS))
    daemon.machine("work --over 86400 instructions=1e15")  # over three times the counter's range
    (value,) = client.read().values
    assert (value.amount, value.enabled_ns) == (10**15, 86400 * SECOND)


@pytest.mark.parametrize("seconds, status", [(60, wire.COUNTED), (60.001, wire.UNAVAILABLE)])
def test_a_daemon_that_stalls_for_longer_than_a_wrap_gives_no_number(
    make_daemon, connect, seconds, status
):
    daemon = make_daemon("skx simulated-clock")
    client = connect(daemon).acquire([0], core(BRANCHES))
    daemon.machine(f"stall {seconds}")
    assert [value.status for value in client.read().values] == [status]


def test_a_daemon_that_was_killed_does_not_hold_the_clock(make_daemon):
    daemon = make_daemon("skx simulated-clock")
    daemon.kill()
    start = daemon.machine.now()
    daemon.machine.advance(1)
    assert daemon.machine.now() == start + SECOND


def test_the_command_follows_the_clock(make_daemon):
    daemon = make_daemon("skx simulated-clock")
    result = daemon.stat("-c 0 -g MEM", "work --over 2 memory-read=64e9")
    bandwidth = result.metric("Memory bandwidth")["value"]
    assert [result["seconds"], bandwidth] == pytest.approx([2, 32000])


@pytest.mark.parametrize("switch", [0, 2], ids=["socket", "rdpmc"])
def test_markers_read_the_clock(make_daemon, switch):
    daemon = make_daemon(f"{TWO_SOCKETS} rdpmc={switch} simulated-clock")
    steps = "pin=0 advance=1 begin=a advance=20 end=a fork [ begin=b advance=300 end=b ]"
    result = Marked(daemon, "-c 0 -e instructions", steps).finish()
    seconds = [result.row("a")["seconds"], result.row("b")["seconds"], result["seconds"]]
    assert seconds == pytest.approx([0.02, 0.3, 0.321])
