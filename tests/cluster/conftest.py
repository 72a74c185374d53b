"""The system tests' harness and fixtures, for tests with the programs that clusters run."""

import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(TESTS), str(TESTS / "system")]

from system.conftest import build, connect, make_daemon, make_machine  # noqa: F401
