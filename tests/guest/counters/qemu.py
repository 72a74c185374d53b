"""A guest in QEMU that has a simulated machine's counters, and runs shell commands."""

from __future__ import annotations

import os
import socket
import subprocess
from pathlib import Path

from harness import BUILD, Machine

KERNEL = Path(os.environ["PMUGATE_KERNEL"])
TIMEOUT = 600

# The guest's time advances by its instructions and skips its sleeps, and its random numbers are
# seeded. So a test takes the same course on a host of any speed.
OPTIONS = """
    -accel tcg -icount shift=0,sleep=off -rtc base=2030-01-01,clock=vm -seed 1
    -M q35 -m 512 -smp 2,sockets=1,cores=2 -nodefaults -display none -no-reboot
""".split()
# With fixed addresses, QEMU translates each program only once.
KERNEL_OPTIONS = "console=ttyS0 quiet panic=-1 mitigations=off nokaslr norandmaps"


def plugin() -> str:
    symbols = [line.split() for line in (KERNEL / "symbols").read_text().splitlines()]
    arguments = ",".join(f"{name}={address}" for address, _, name in symbols)
    return f"{BUILD}/tests/guest/plugin.so,{arguments}"


class Qemu:
    """It runs until the end of its `with` block. `cpu` is the model that QEMU emulates."""

    def __init__(self, machine: Machine, cpu: str) -> None:
        self.console = machine.directory / "console"
        self.errors = machine.directory / "qemu"
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(TIMEOUT)
        self.replies = self.socket.makefile(errors="replace")

        # Linux leaves the uncore alone under a hypervisor. ../run.sh says why cx16 is off.
        command = ["qemu-system-x86_64", *OPTIONS, "-cpu", f"{cpu},-hypervisor,-cx16,check=off"]
        command += ["-kernel", f"{KERNEL}/vmlinuz", "-initrd", f"{KERNEL}/root.cpio"]
        command += ["-append", KERNEL_OPTIONS, "-plugin", plugin()]
        command += ["-chardev", f"file,id=console,path={self.console},mux=on"]
        command += ["-serial", "chardev:console", "-serial", "chardev:console"]
        with theirs, self.errors.open("w") as errors:
            self.process = subprocess.Popen(
                command,
                env={**os.environ, **machine.env},
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=errors,
            )

    def __enter__(self) -> Qemu:
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.kill()
        self.process.wait()
        self.replies.close()
        self.socket.close()

    def run(self, line: str) -> str:
        """Runs a line as root, in which each command must succeed. Returns what it printed."""
        self.socket.sendall(f"{line}\n".encode())
        reply = ""
        while "\0" not in reply:
            more = self.replies.readline()
            assert more, f"QEMU has ended:\n{self.errors.read_text()}{self.console.read_text()}"
            reply += more
        printed, status = reply.split("\0")
        assert int(status) == 0, f"{line}\nexited with {status}{printed}"
        return printed
