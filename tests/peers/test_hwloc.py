"""hwloc puts the same CPUs together in each core, L3 cache, die, socket and NUMA node."""

from __future__ import annotations

import json
import shutil
from collections import defaultdict
from xml.etree import ElementTree

import pytest

from harness.mounted import need_cpus

LEVELS = {"core": "Core", "l3": "L3Cache", "die": "Die", "socket": "Package", "node": "NUMANode"}
LSTOPO = "lstopo-no-graphics"
# For its x86 component, which reads CPUID instead of /sys, hwloc must run on each CPU.
MACHINES = [
    ("linux", "hsx cores=6"),
    ("linux", "bdx sockets=4 cores=3 threads=1"),
    ("linux", "skx cores=18"),
    ("linux", "clx sockets=1 cores=5"),
    ("linux", "zen1 cores=16 dies=4 ccxs=8 numa=4"),
    ("linux", "zen2 cores=12 ccxs=4 numa=2"),
    ("linux", "zen3 cores=16 ccxs=2"),
    ("linux", "zen4 cores=24 ccxs=4 numa=4"),
    ("linux", "zen5 sockets=1 cores=32 ccxs=4 threads=1"),
    ("x86", "hsx sockets=1 cores=1 threads=2"),
    ("x86", "skx sockets=2 cores=1 threads=1"),
    ("x86", "zen2 sockets=1 cores=2 threads=1 ccxs=2"),
    ("x86", "zen4 sockets=1 cores=2 threads=1 ccxs=1"),
]


def their_sets(xml: str, kind: str) -> list[int]:
    objects = ElementTree.fromstring(xml).iterfind(f".//object[@type='{kind}']")
    masks = (found.attrib["cpuset"].split(",") for found in objects)
    return sorted(
        sum(int(word or "0", 16) << 32 * i for i, word in enumerate(reversed(words)))
        for words in masks
    )


def our_sets(topology: list[dict[str, int]], level: str) -> list[int]:
    masks: dict[int, int] = defaultdict(int)
    for cpu in topology:
        masks[cpu[level]] |= 1 << cpu["cpu"]
    return sorted(masks.values())


@pytest.mark.skipif(not shutil.which(LSTOPO), reason="hwloc is not installed")
@pytest.mark.parametrize("component, spec", MACHINES)
def test_topology_agrees(mount, make_mounted_daemon, component, spec):
    if component == "x86":
        need_cpus(0, 1)
    namespace = mount(spec)
    done = make_mounted_daemon(namespace).pmugate("info --format json")
    assert done.returncode == 0, done.stderr
    topology = json.loads(done.stdout)["topology"]
    command = [LSTOPO, "--disallowed", "--no-io", "--of", "xml"]
    xml = namespace.output(command, env={"HWLOC_COMPONENTS": f"{component},stop"})

    theirs = {level: their_sets(xml, kind) for level, kind in LEVELS.items()}
    # hwloc leaves out a die that is its whole socket, and CPUID does not tell NUMA nodes.
    theirs["die"] = theirs["die"] or theirs["socket"]
    if component == "x86":
        del theirs["node"]
    assert {level: our_sets(topology, level) for level in theirs} == theirs
