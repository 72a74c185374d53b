"""Linux, perf and the shipped daemon, on a simulated machine's counters."""

from __future__ import annotations

import re
import shlex
from typing import Sequence

from harness import Machine
from harness.marked import Regions
from harness.result import Row, select

from models import Event, Model
from qemu import Qemu

AS_USER = "/usr/bin/setpriv --reuid 1001 --regid 1001 --clear-groups"
WATCHDOG = "/proc/sys/kernel/nmi_watchdog"
PARANOID = "/proc/sys/kernel/perf_event_paranoid"
RDPMC = "/sys/bus/event_source/devices/cpu/rdpmc"

# Each way in which markers reach the core's counters, by its name in a result.
PATHS = ["socket", "perf", "raised", "allowed"]

# The measured program does some of its work outside its region.
WHOLE, REGION = 11100, 10000
PROGRAM = "taskset -c 0 program tick=1000 begin=work tick=10000 end=work tick=100"


def pmugate(options: str, command: str, output: str = "result.json") -> str:
    """A line for Guest.as_user(), after which Guest.result() has the result."""
    return f"pmugate stat {options} -o {output} -- {command}"


def perf(events: Sequence[Event], command: str, options: str = "") -> str:
    """Likewise for Guest.check_perf(). perf has capabilities, so it needs no setting."""
    choice = " ".join(f"-e {event.perf}" for event in events)
    return f"perf stat -x ';' -o perf.csv {options} {choice} -- {command}"


def during(command: str) -> str:
    """PROGRAM, which runs a command in the middle of its region."""
    step = shlex.quote(f"run={command}")
    return PROGRAM.replace("tick=10000", f"tick=4000 {step} tick=6000")


def names(events: Sequence[Event]) -> str:
    return ",".join(event.name for event in events)


class Guest:
    def __init__(self, model: Model, machine: Machine, qemu: Qemu) -> None:
        self.model = model
        self.machine = machine
        self.qemu = qemu
        self.run = qemu.run
        self.rates: dict[str, float] = {}

        self.run(f"for module in msr cpuid {model.modules}; do insmod /$module.ko; done")
        self.run("setcap cap_sys_admin,cap_perfmon=ep /usr/bin/perf; mkdir /run/pmugate")
        self.run("chmod a+r /dev/cpu/*/cpuid")  # the program asks for its NMIs there
        self.machine("fault still quiet")

    def as_user(self, line: str, cpus: str = "0,1") -> str:
        return self.run(f"taskset -c {cpus} {AS_USER} {line}")

    def write(self, path: str, value: int) -> None:
        self.run(f"echo {value} >{path}")

    def reset(self) -> None:
        """To Debian's settings. The switch makes the kernel forget the counters that it used."""
        self.run(
            f"rm -f /tmp/*; echo 0 >{WATCHDOG}; echo 1 >{WATCHDOG}; echo 3 >{PARANOID}; "
            f"echo 2 >{RDPMC}; echo 1 >{RDPMC}"
        )

    def start_daemon(self, path: str = "socket") -> None:
        """With the settings that lead markers to that path. Its probes need an idling machine."""
        if path == "perf":
            self.write(PARANOID, 2)
        if path == "allowed":
            self.write(RDPMC, 2)
        rdpmc = "on-demand" if path == "raised" else "never"
        config = f"[daemon]\\nrdpmc = {rdpmc}\\n[everyone]\\nallow = core kernel uncore energy\\n"

        self.machine("clear still quiet")
        self.run(
            f"printf '{config}' >/etc/accessd.conf; : >/run/log; "
            "pmugate-accessd --config /etc/accessd.conf --state-dir /run/state 2>/run/log & "
            "echo $! >/run/pid; "
            "until grep -q 'ready on' /run/log; do kill -0 $!; sleep 0.1; done"
        )
        self.machine("fault still quiet")

    def stop_daemon(self) -> str:
        """Returns its log, if it ran."""
        return self.run(
            "[ -e /run/pid ] || exit 0; pid=$(cat /run/pid); rm /run/pid; kill $pid; "
            "while [ -e /proc/$pid/exe ]; do sleep 0.1; done; cat /run/log"
        )

    def complaints(self) -> list[str]:
        """What the kernel has warned of since the last call."""
        pattern = r"WARNING:|BUG:|LOCKUP|unchecked MSR|unknown reason|Firmware Bug|Broken PMU"
        return [line for line in self.run("dmesg -c").splitlines() if re.search(pattern, line)]

    def nmis(self) -> int:
        """Of CPU 0."""
        return int(self.run("grep NMI: /proc/interrupts").split()[1])

    def total(self, event: Event) -> float:
        """How often the event has happened since the machine was made."""
        text = self.machine(event.truth)
        return float(text) if event.perf_unit != 1 else int(text, 0)

    def truth(self, event: Event, ticks: int) -> float:
        """How often it happens in that much work. Each tick adds the same."""
        if event.truth not in self.rates:
            before = self.total(event)
            self.machine("tick --cpu 0 1")
            self.rates[event.truth] = self.total(event) - before
            assert self.rates[event.truth] > 0
        return self.rates[event.truth] * ticks

    def result(self, output: str = "result.json") -> Regions:
        return Regions(self.run(f"cat {output}"), [])

    def check_perf(self, events: Sequence[Event], ticks: int = WHOLE) -> None:
        """perf had a counter for each event all the time, and its counts are the true ones."""
        lines = self.run("cat perf.csv").splitlines()
        rows = [line.split(";") for line in lines if line and not line.startswith("#")]
        assert len(rows) == len(events), lines
        for event, (count, _, _, _, percent, *_) in zip(events, rows):
            assert percent == "100.00", lines
            assert int(count) * event.perf_unit == self.truth(event, ticks), (event, lines)

    def flagged_in(self, counts: list[Row], events: Sequence[Event], ticks: int) -> set[Event]:
        """The events that have no number, and say why. Each of the others must be exact."""
        flagged = set()
        for event in events:
            rows = select(counts, event=event.name)
            doubts = [row for row in rows if row["status"] != "ok"]
            if doubts:
                flagged.add(event)
                assert all(row["value"] is None and row["reason"] for row in doubts), doubts
            else:
                assert sum(row["value"] for row in rows) == self.truth(event, ticks), rows
        return flagged

    def flagged(self, result: Regions, events: Sequence[Event]) -> set[Event]:
        """The same for a run of PROGRAM, and for its region if markers were read."""
        flagged = self.flagged_in(result["counts"], events, WHOLE)
        if result.json.get("markers"):
            flagged |= self.flagged_in(result.row("work")["counts"], events, REGION)
        return flagged
