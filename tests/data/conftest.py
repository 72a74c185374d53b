"""The system tests' harness and fixtures, and the vendors' files that these tests compare with."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(TESTS), str(TESTS / "system")]

from system.conftest import (  # noqa: F401
    build,
    connect,
    make_daemon,
    make_machine,
    make_mounted_daemon,
    mount,
)


@pytest.fixture(scope="session")
def data() -> Path:
    """The folder with the vendors' event lists and LIKWID's groups."""
    path = os.environ.get("PMUGATE_DATA", "")
    if not os.path.isdir(path):
        pytest.skip(f"no folder of vendors' files at '{path}': run `make check-data DATA=DIR`")
    return Path(path).resolve()
