"""Building programs as users do, with whichever compilers are there."""

from __future__ import annotations

import functools
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from .build import BUILD

SOURCE = Path(__file__).resolve().parents[3]
SANITIZE = os.environ.get("PMUGATE_SANITIZE", "")


def run(*command: object, **variables: str) -> str:
    env = {k: v for k, v in os.environ.items() if k not in ("MAKEFLAGS", "DESTDIR")}
    words = [str(word) for word in command]
    done = subprocess.run(words, env={**env, **variables}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def make(*arguments: str) -> None:
    run("make", "-C", SOURCE, f"B={BUILD}", f"SANITIZE={SANITIZE}", *arguments)


@functools.lru_cache(maxsize=None)
def _works(compiler: str) -> bool:
    name, text = ("a.f90", "end\n") if "fortran" in compiler else ("a.c", "int main(){}\n")
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, name).write_text(text)
        script = f"{compiler} {name} && ./a.out"
        done = subprocess.run(script, shell=True, cwd=directory, capture_output=True)
        return done.returncode == 0


def need(compiler: str) -> list[str]:
    """The words of a command such as "clang -fopenmp"; skips the test if that does not work."""
    if not _works(compiler):
        pytest.skip(f"`{compiler}` cannot build and run a program here")
    return compiler.split()
