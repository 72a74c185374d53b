"""The programs in programs/likwid that build with any LIKWID, and what they print."""

from __future__ import annotations

from pathlib import Path

from .build import BUILD
from .compilers import SANITIZE, SOURCE, run

OURS = "lib/pmugate/likwid"


def build_program(name: str, directory: Path, root: Path | None) -> Path:
    """With the liblikwid of the pmugate in `root`, or with None the one that the system has."""
    program = directory / f"{name}-{'ours' if root else 'theirs'}"
    flags = [f"-fsanitize={SANITIZE}"] if SANITIZE and root else []
    libraries: list[object] = ["-llikwid"]
    if root:
        flags += ["-Wall", "-Wextra", "-Werror", f"-I{BUILD / OURS}/include"]
        libraries = [f"-L{root}/lib", f"-Wl,-rpath,{root}/lib", "-lpmugate-likwid"]
    source = SOURCE / f"tests/system/programs/likwid/{name}.c"
    run("cc", *flags, source, "-o", program, *libraries, "-pthread")
    program.chmod(0o755)
    return program


def rows_of(output: str) -> list[list[str]]:
    return [line.split("|") for line in output.splitlines()]
