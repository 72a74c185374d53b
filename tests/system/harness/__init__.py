"""What the system tests are written with. docs/internals/simulator.md has an example."""

from .build import BUILD, IS_ROOT, USER, Build
from .daemon import ALL_GRANTS, Daemon
from .machine import Machine
from .result import Result

__all__ = ["ALL_GRANTS", "BUILD", "IS_ROOT", "USER", "Build", "Daemon", "Machine", "Result"]
