"""Finds the C libraries of the installation that this package is part of."""

import os
from pathlib import Path


def path_of(name: str) -> str:
    # This file is PREFIX/lib/pmugate/python/pmugate/_libraries.py. A link to the package works too.
    above = Path(os.path.realpath(__file__)).parents
    if len(above) > 3 and (above[3] / name).exists():
        return str(above[3] / name)
    raise ImportError(
        f"{name} is not beside the pmugate package in {above[0]}; do not copy the package, "
        "but put PREFIX/lib/pmugate/python in PYTHONPATH"
    )


def c_string(text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"{text!r} has a NUL, at which it would be cut off")
    return text.encode("utf-8", "surrogateescape")
