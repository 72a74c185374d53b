"""Intel's PCM reports the same memory traffic and energy for each socket."""

from __future__ import annotations

import csv
import shutil

import pytest
from differences import judge

# As firmware often does, these hide the links. PCM would time them in a loop, or ask a PCI function
# that is not simulated. It takes the sockets in the order of their buses.
MODELS = {"hsx": "absent=qpi", "bdx": "absent=qpi", "skx": "absent=upi", "clx": "absent=upi"}
WORK = (
    "work --cpu 0 memory-read=6400e9 memory-write=1280e9 package-joules=9000 dram-joules=3000 + "
    "work --cpu 1 memory-read=1920e9 memory-write=3200e9 package-joules=7000 dram-joules=2000"
)
# Our metric, and the two headings of PCM's column.
QUANTITIES = {
    "Memory read data volume": ("Socket {}", "READ"),
    "Memory write data volume": ("Socket {}", "WRITE"),
    "Energy": ("Proc Energy (Joules)", "SKT{}"),
    "Energy DRAM": ("DRAM Energy (Joules)", "SKT{}"),
}
PCM = shutil.which("pcm", path="/usr/sbin:/usr/bin")
LAST_DIGIT = 0.01


@pytest.mark.skipif(not PCM, reason="PCM is not installed")
@pytest.mark.parametrize("model", MODELS)
def test_memory_traffic_and_energy_agree(twins, model):
    peer, daemon = twins(f"{model} {MODELS[model]} identity-nodes")
    output = peer.output([PCM, "-csv", "--", *peer.machine.command(WORK)], env={"PCM_NO_PERF": "1"})
    columns = {(a, b): value for a, b, value in zip(*csv.reader(output.splitlines()))}
    ours = daemon.stat("-c 0,1 -g MEM -g ENERGY", WORK)

    found = set()
    for name, headings in QUANTITIES.items():
        for socket in 0, 1:
            theirs = float(columns[headings[0].format(socket), headings[1].format(socket)])
            row = ours.metric(name, id=socket)
            assert row["status"] == "ok" and row["value"] > 1000, row
            if abs(theirs - row["value"]) > LAST_DIGIT:
                found.add(f"{name}: {theirs / row['value']:.4f} times ours")
    judge("pcm", model, found)
