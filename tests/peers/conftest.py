"""The system tests' harness and fixtures, and a machine for each side of a comparison."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Callable

import pytest

TESTS = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(TESTS), str(TESTS / "system")]

# First, so that it has pytest explain the harness's assertions.
from system.conftest import build, make_machine, make_mounted_daemon, mount  # noqa: F401

from harness import Daemon
from harness.mounted import Namespace, need_cpus


@pytest.fixture
def twins(
    mount: Callable[..., Namespace], make_mounted_daemon: Callable[..., Daemon]
) -> Callable[[str], tuple[Namespace, Daemon]]:
    """twins("skx") gives a namespace for a peer, and the shipped daemon on an equal machine.

    Each has two sockets of one CPU, and counts only what a workload does. They are two because
    the peers make writes that pmugate must not, and leave counters enabled or frozen.
    """
    need_cpus(0, 1)

    def make(spec: str) -> tuple[Namespace, Daemon]:
        spec += " cores=1 threads=1"
        daemon = make_mounted_daemon(mount(spec))
        peer = mount(spec)
        for machine in daemon.machine, peer.machine:
            machine("fault still")
        return peer, daemon

    return make
