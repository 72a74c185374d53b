"""perf's names for caches, which the daemon's client encodes without asking the kernel."""

import pytest
from guest import PARANOID, WATCHDOG

# All 32 that perf lists. Starting a program takes seconds in the guest, so each run has as many as
# fit four counters, and one that every model counts. The names that none counts ride along.
LISTS = [
    "L1-dcache-loads,dTLB-store-misses,iTLB-loads,LLC-loads",
    "L1-dcache-load-misses,dTLB-loads,L1-icache-loads,LLC-load-misses",
    "L1-dcache-stores,dTLB-load-misses,L1-icache-load-misses,LLC-stores",
    "L1-dcache-prefetches,dTLB-stores,iTLB-load-misses,LLC-store-misses",
    "node-loads,node-store-misses,branch-load-misses,L1-dcache-store-misses,"
    "L1-dcache-prefetch-misses,L1-icache-prefetches,L1-icache-prefetch-misses,LLC-prefetches",
    "node-stores,node-load-misses,LLC-prefetch-misses,dTLB-prefetches,dTLB-prefetch-misses,"
    "node-prefetches,node-prefetch-misses,branch-loads",
]
AMD_CONTROLS = range(0xC0010200, 0xC001020C, 2)
OFFCORE = {0x1B7: 0x1A6, 0x1BB: 0x1A7}
INTERRUPT, ENABLE = 1 << 20, 1 << 22
# Linux keeps the events of its guests out with this one, which means nothing without guests.
HOST_ONLY = 1 << 41


def programmed(guest, counting):
    """The enabled controls of CPU 0 while that command counts, each with its extra register."""
    guest.run(
        f"rm -f in out; mkfifo in out; ({counting} -- sh -c 'echo >out; read x <in' "
        ">/dev/null 2>&1 || :; touch ended) & timeout 60 cat out"
    )
    # The guest's cores have one thread, and so Intel's have eight counters.
    registers = AMD_CONTROLS if guest.machine.is_zen else range(0x186, 0x18E)
    found = set()
    for address in registers:
        word = guest.machine.peek("cpu:0", address) & ~(INTERRUPT | HOST_ONLY)
        if word & ENABLE:
            extra = OFFCORE.get(word & 0xFFFF) if not guest.machine.is_zen else None
            # The two codes for requests that leave the core differ only in their register.
            found.add((word & ~0xFF, guest.machine.peek("cpu:0", extra)) if extra else (word, 0))
    guest.run("echo >in; until [ -e ended ]; do sleep 0.05; done; rm ended")
    return found


@pytest.mark.every_model
def test_each_name_programs_what_perf_does(guest):
    guest.write(WATCHDOG, 0)
    guest.write(PARANOID, 2)
    guest.start_daemon()
    n_counted = 0
    for names in LISTS:
        theirs = programmed(guest, f"perf stat -C 0 -e {names.replace(',', ':u,')}:u")
        ours = programmed(guest, f"pmugate stat -c 0 -e {names}")
        assert ours == theirs, names
        n_counted += len(theirs)
    assert n_counted >= 11
