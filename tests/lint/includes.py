#!/usr/bin/env python3
"""Checks that each part of a folder includes only the parts that come before it.

A part is a subfolder, or a file's name without its suffix. An order is a list of parts, joined by
blanks. A part that is in several orders must obey them all, and one that is in none is an error.
"""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path
from typing import Iterator

INCLUDE = re.compile(r'\s*#\s*include\s*"([^"]+)"')


def part_of(path: Path, folder: Path) -> str:
    return Path(path.relative_to(folder).parts[0]).stem


def includes_of(path: Path) -> Iterator[tuple[int, Path]]:
    """Each line's number, and the file that it includes as seen from the top of the tree."""
    for number, line in enumerate(path.read_text().splitlines(), 1):
        match = INCLUDE.match(line)
        if match:
            beside = path.parent / match[1]
            found = beside if beside.exists() else Path(match[1])
            yield number, found.resolve().relative_to(Path.cwd())


def check(path: Path, folder: Path, orders: list[list[str]], outside: list[Path]) -> Iterator[str]:
    part = part_of(path, folder)
    allowed = [order[: order.index(part) + 1] for order in orders if part in order]
    if not allowed:
        yield f"{path}: '{part}' has no place in the order of {folder}/"
        return

    for number, included in includes_of(path):
        if folder in included.parents:
            is_allowed = all(part_of(included, folder) in parts for parts in allowed)
        else:
            is_allowed = any(other in (included, *included.parents) for other in outside)
        if not is_allowed:
            yield f"{path}:{number}: '{part}' may not include {included}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("orders", type=str.split, nargs="+", metavar="order")
    parser.add_argument(
        "--outside", type=Path, nargs="+", default=[], help="what every part may include"
    )
    arguments = parser.parse_args()

    faults = [
        fault
        for path in sorted(arguments.folder.rglob("*.[ch]"))
        for fault in check(path, arguments.folder, arguments.orders, arguments.outside)
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
