"""With SMT off, Broadwell's counters 4-7 count nothing in user mode alone."""

import pytest

PORTS = [1 << 8 + port | 0xA1 for port in range(8)]


@pytest.mark.parametrize("rings, passes", [("u", 2), ("uk", 1)])
def test_counters_4_to_7_are_used_only_with_kernel_mode(make_daemon, rings, passes):
    daemon = make_daemon("bdx threads=1")
    daemon.machine("fault still")
    names = [f"r{event:x}:{rings}" for event in PORTS]
    result = daemon.stat(f"-c 0 --replay -e {','.join(names)}", "tick --cpu 0 1000")
    assert result["passes"] == passes
    for name, event in zip(names, PORTS):
        assert result.total(name) * passes == daemon.machine.truth("cpu:0", event) > 0
