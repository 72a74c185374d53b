"""Usage: run_likwid.py GROUP,... COMMAND...

Measures the command on CPUs 0 and 1 with each of LIKWID's groups, and prints a line of JSON for
each. It makes the calls that likwid-perfctr makes, through LIKWID's daemon, but sleeps to calibrate
the clock once for all groups, and rounds nothing.
"""

from __future__ import annotations

import ctypes
import json
import os
import subprocess
import sys
from typing import Any

CPUS = (0, 1)
THROUGH_DAEMON = 1
RESULT_TYPES = {
    ctypes.c_char_p: ("perfmon_getCounterName", "perfmon_getEventName", "perfmon_getMetricName"),
    ctypes.c_double: ("perfmon_getResult", "perfmon_getMetric", "perfmon_getTimeOfGroup"),
    ctypes.c_uint64: ("timer_getCycleClock",),
}


def load() -> ctypes.CDLL:
    likwid = ctypes.CDLL("liblikwid.so.5")
    for kind, names in RESULT_TYPES.items():
        for name in names:
            getattr(likwid, name).restype = kind
    return likwid


def check(status: int) -> int:
    if status < 0:
        raise RuntimeError(f"LIKWID returned {status}")
    return status


def measure(likwid: ctypes.CDLL, name: str, command: list[str]) -> dict[str, Any]:
    likwid.HPMmode(THROUGH_DAEMON)
    check(likwid.perfmon_init(len(CPUS), (ctypes.c_int * len(CPUS))(*CPUS)))
    group = check(likwid.perfmon_addEventSet(name.encode()))
    check(likwid.perfmon_setupCounters(group))
    check(likwid.perfmon_startCounters())
    output = subprocess.check_output(command, text=True)
    check(likwid.perfmon_stopCounters())
    report = {
        "group": name,
        "output": output,
        "seconds": likwid.perfmon_getTimeOfGroup(group),
        "hz": likwid.timer_getCycleClock(),
        "counts": [
            {
                "counter": likwid.perfmon_getCounterName(group, i).decode(),
                "event": likwid.perfmon_getEventName(group, i).decode(),
                "values": [likwid.perfmon_getResult(group, i, cpu) for cpu in CPUS],
            }
            for i in range(likwid.perfmon_getNumberOfEvents(group))
        ],
        "metrics": [
            {
                "name": likwid.perfmon_getMetricName(group, i).decode(),
                "values": [likwid.perfmon_getMetric(group, i, cpu) for cpu in CPUS],
            }
            for i in range(likwid.perfmon_getNumberOfMetrics(group))
        ],
    }
    likwid.perfmon_finalize()
    return report


def main(groups: str, *command: str) -> None:
    # LIKWID cannot run outside the simulator's namespace without touching real registers.
    if not os.path.isfile("/dev/cpu/0/msr"):
        sys.exit("run this under pmusim-mount")
    likwid = load()
    check(likwid.topology_init())
    check(likwid.numa_init())
    likwid.affinity_init()
    likwid.timer_init()
    for name in groups.split(","):
        # LIKWID remembers what it has programmed, so each group gets a process of its own.
        if os.fork() == 0:
            print(json.dumps(measure(likwid, name, list(command))), flush=True)
            os._exit(0)
        if os.wait()[1]:
            sys.exit(f"LIKWID failed on {name}")


if __name__ == "__main__":
    main(*sys.argv[1:])
