"""Fixtures. Each test has machines and daemons of its own, so tests can run in parallel."""

from __future__ import annotations

import os
import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Callable, Iterator

import pytest

pytest.register_assert_rewrite("harness")

from harness import ALL_GRANTS, USER, Build, Daemon, Machine, wire
from harness.mounted import MountedDaemon, Namespace


# A shell's background job starts with these ignored, and what the tests run would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """The longest tests go first, so that no worker is left alone with them at the end."""
    items.sort(key=lambda item: item.path.stem != "test_soak")


def public_directory(stack: ExitStack) -> Path:
    """Unlike tmp_path, it is open to other uids and short enough to hold a socket."""
    path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pmg", dir="/tmp")))
    path.chmod(0o755)
    return path


@pytest.fixture(scope="session")
def build() -> Iterator[Build]:
    with ExitStack() as stack:
        yield Build(public_directory(stack))


@pytest.fixture
def make_machine(build: Build) -> Iterator[Callable[..., Machine]]:
    """make_machine("hsx threads=1") takes the words of `pmusim create`."""
    with ExitStack() as stack:
        yield lambda spec="skx": Machine(build, public_directory(stack), spec)


def check_afterwards(daemon: Daemon) -> None:
    if daemon.running:
        assert daemon.stop() == 0, daemon.log
    if daemon.process:
        print(f"The daemon exited with {daemon.process.returncode}:\n{daemon.log}")
        assert "Sanitizer" not in daemon.log and "runtime error" not in daemon.log
    assert daemon.machine.violations() == []


@pytest.fixture
def make_daemon(make_machine: Callable[..., Machine]) -> Iterator[Callable[..., Daemon]]:
    """Starts a daemon on a Machine, or on a new one from its spec.

    After the test it must stop cleanly, and must have made no forbidden write.
    """
    with ExitStack() as stack:

        def make(
            machine: Machine | str = "skx", config: str = ALL_GRANTS, start: bool = True
        ) -> Daemon:
            daemon = Daemon(make_machine(machine) if isinstance(machine, str) else machine, config)
            stack.callback(check_afterwards, daemon)
            if start:
                daemon.start()
            return daemon

        yield make


@pytest.fixture
def connect() -> Iterator[Callable[..., wire.Connection]]:
    """connect(daemon) gives a connection from an ordinary user's process."""
    with ExitStack() as stack:
        yield lambda daemon, uid=USER, **ids: stack.enter_context(
            wire.Connection(daemon.socket, uid, **ids)
        )


@pytest.fixture
def mount(make_machine: Callable[..., Machine]) -> Iterator[Callable[..., Namespace]]:
    """mount("skx cores=1 threads=1", "--no-cpuid") mounts a Machine, or a new one from its spec."""
    with ExitStack() as stack:

        def make(machine: Machine | str = "skx cores=1 threads=1", options: str = "") -> Namespace:
            made = make_machine(machine) if isinstance(machine, str) else machine
            return stack.enter_context(Namespace(made, options))

        yield make


@pytest.fixture
def make_mounted_daemon(mount: Callable[..., Namespace]) -> Iterator[Callable[..., Daemon]]:
    """Like make_daemon, for the shipped daemon in a namespace that `mount` has made."""
    if os.environ.get("PMUGATE_SANITIZE"):
        pytest.skip("the shipped daemon's filter forbids system calls that the sanitizers need")
    with ExitStack() as stack:

        def make(namespace: Namespace, config: str = ALL_GRANTS, start: bool = True) -> Daemon:
            daemon = MountedDaemon(namespace, config)
            stack.callback(check_afterwards, daemon)
            if start:
                daemon.start()
            return daemon

        yield make
