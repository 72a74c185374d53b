"""The ordinary simulator's kernel leaves the same control registers as the real one."""

import pytest
from harness import Machine

from guest import WATCHDOG

ENABLED = 1 << 22
SELECTORS = {"zen4": range(0xC0010200, 0xC001020C, 2), "icx": range(0x186, 0x18E)}
OTHER_CONTROLS = {"zen4": [0xC0000301], "icx": [0x38D, 0x38F]}

# Another tool is counting meanwhile, on the last general or a fixed counter.
TOOL = {"zen4": "poke cpu:0 0xc001020a 0x4100c2", "icx": "poke cpu:0 0x38d 0x2b0"}


def used(counter, encoding):
    return f"perf cpu:0 {counter} {encoding:#x} + perf cpu:0 {counter} release"


STEPS = {
    "watchdog": ("true", {"zen4": "now", "icx": "now"}),
    "no_watchdog": (f"echo 0 >{WATCHDOG}", {"zen4": "clear watchdog", "icx": "clear watchdog"}),
    "instructions": (
        "perf stat -C 0 -e instructions true",
        {"zen4": used("pmc1", 0xC0), "icx": used("fixed0", 0xC0)},
    ),
    "pair": (
        "perf stat -C 0 -e r0203 true",
        {"zen4": used("pmc0", 0x0203), "icx": used("pmc0", 0x0203)},
    ),
}


@pytest.mark.parametrize("step", STEPS)
def test_the_controls_are_the_same_afterwards(guest, tmp_path, step):
    name, real = guest.model.name, guest.machine
    command, stand_ins = STEPS[step]
    simulated = Machine(real.build, tmp_path, f"{name} threads=1 watchdog")
    for address in SELECTORS[name]:
        if not real.peek("cpu:0", address) & ENABLED:
            real.poke("cpu:0", address, 0)

    real(TOOL[name])
    guest.run(command)
    simulated(f"{TOOL[name]} + {stand_ins[name]}")

    addresses = [*SELECTORS[name], *OTHER_CONTROLS[name]]
    found, expected = (
        {hex(address): hex(machine.peek("cpu:0", address)) for address in addresses}
        for machine in (simulated, real)
    )
    real.poke("cpu:0", SELECTORS[name][-1], 0)
    assert found == expected
