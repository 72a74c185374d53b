"""Counting system calls with strace, and instructions with callgrind."""

from __future__ import annotations

import re
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from harness.build import TIMEOUT

EPOLL_WAIT = "232"  # on x86-64
# What the simulator's library and its decoder add to a process: being loaded, starting, setting
# a breakpoint, and meeting one.
SIMULATOR = re.compile(
    r'^openat\(.*"/etc/ld\.so\.preload"(?:.*\n)+?munmap\(.*\n'
    r"|^openat\(.*/libZydis\.so(?:.*\n)+?close\(.*\n"
    r'|^access\("/dev/\.pmusim/state"(?:.*\n)+?rt_sigaction\(SIGILL.*\n'
    r"|^mprotect\(.*PROT_WRITE\|PROT_EXEC.*\nmprotect\(.*\n"
    r"|^--- SIGSEGV .*\n(?:mprotect\(.*\n)*rt_sigreturn\(.*\n",
    re.MULTILINE,
)
SIMULATOR_DATA = re.compile(r"^mmap\((\w+), .*PROT_WRITE.*/lib(?:Zydis|pmusim-)", re.MULTILINE)
# The linked simulator stands behind these, where the shipped daemon has the kernel.
DEVICE_LAYER = "cpuid pci_scan open_msr open_pci open_switch map load store read write read_file"


def strace(directory: Path) -> list[str]:
    """A wrapper that leaves a file for each process in `directory`."""
    return ["strace", "-ff", "-y", "-o", str(directory / "calls")]


def without_simulator(trace: str) -> str:
    for address in SIMULATOR_DATA.findall(trace):
        trace = re.sub(rf"^mprotect\({address}, .*\n", "", trace, count=1, flags=re.MULTILINE)
    return SIMULATOR.sub("", trace)


def calls_in(directory: Path) -> list[list[str]]:
    """The system calls of each process, without the simulator's own."""
    texts = [without_simulator(path.read_text()) for path in directory.glob("calls.*")]
    return [re.findall(r"^\w+\(.*", text, re.MULTILINE) for text in texts]


def wait_until_asleep(pid: int) -> int:
    """Returns the timeout of the daemon's epoll_wait, in ms. It is -1 if there is none."""
    deadline = time.monotonic() + TIMEOUT
    while True:
        call = Path(f"/proc/{pid}/syscall").read_text().split()
        if call[0] == EPOLL_WAIT and status(pid, "State") == "S":
            timeout = int(call[4], 16) & 0xFFFFFFFF
            return timeout - (timeout >> 31 << 32)
        assert time.monotonic() < deadline, "the daemon does not come to rest"
        time.sleep(0.005)


def status(pid: int, key: str) -> str:
    text = Path(f"/proc/{pid}/status").read_text()
    return str(re.findall(rf"^{key}:\s*(\S+)", text, re.MULTILINE)[0])


@contextmanager
def watching(pid: int, directory: Path) -> Iterator[None]:
    """Traces a running daemon, from rest to rest."""
    wait_until_asleep(pid)
    command = [*strace(directory), "-p", str(pid)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as tracer:
        try:
            assert tracer.stderr
            greeting = tracer.stderr.readline()
            assert " attached" in greeting, greeting
            wait_until_asleep(pid)
            yield
            wait_until_asleep(pid)
        finally:
            tracer.send_signal(signal.SIGINT)


def callgrind(directory: Path, *options: str) -> list[str]:
    """A wrapper that leaves its profiles in `directory`."""
    output = f"--callgrind-out-file={directory}/profile.%p"
    return ["valgrind", "-q", "--tool=callgrind", "--vgdb=no", output, *options]


def callgrind_for_daemon(directory: Path) -> list[str]:
    """Part 1 ends at the probes and part 2 at the loop. Then each status request is a part,
    with another for what came before it.
    """
    skipped = [f"--toggle-collect=device_{name}" for name in DEVICE_LAYER.split()]
    parts = ["--dump-before=server_run", "--dump-before=on_status", "--dump-after=on_status"]
    return callgrind(directory, *skipped, "--collect-atstart=yes", *parts)


def instructions_in(profile: Path) -> int:
    count = int(re.findall(r"^totals: (\d+)", profile.read_text(), re.MULTILINE)[0])
    assert count, f"{profile} is empty"
    return count
