"""One guest runs at a time, and serves all tests of its model."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Iterator

import pytest

pytest.register_assert_rewrite("harness", "guest")

from guest import Guest  # noqa: E402
from harness import Build, Machine  # noqa: E402
from models import MAIN_MODELS, MODELS  # noqa: E402
from qemu import Qemu  # noqa: E402


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "every_model: runs on the older models too")
    config.addinivalue_line("markers", "slots: runs only on models that have a slots counter")


def applies(item: pytest.Function) -> bool:
    model = item.callspec.params["booted"]
    if item.get_closest_marker("slots"):
        return bool(model.slots)
    return model in MAIN_MODELS or bool(item.get_closest_marker("every_model"))


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    items[:] = filter(applies, items)


@pytest.fixture(scope="session", params=MODELS, ids=lambda model: model.name)
def booted(request: pytest.FixtureRequest) -> Iterator[Guest]:
    model = request.param
    with tempfile.TemporaryDirectory(prefix="pmg") as directory:
        spec = f"{model.spec} sockets=1 cores=2 threads=1 simulated-clock"
        machine = Machine(Build(Path(directory)), Path(directory), spec)
        with Qemu(machine, model.cpu) as qemu:
            yield Guest(model, machine, qemu)


@pytest.fixture
def guest(booted: Guest) -> Iterator[Guest]:
    """Afterwards neither the kernel nor the simulator may have anything to complain of."""
    booted.reset()
    # As it boots, Linux itself makes a few writes through the functions that are judged.
    violations = booted.machine.violations()
    yield booted
    print(booted.stop_daemon())
    assert booted.complaints() == []
    assert booted.machine.violations() == violations
    assert booted.qemu.errors.read_text() == ""
