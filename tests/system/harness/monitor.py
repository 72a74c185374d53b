"""Runs `pmugate monitor`, and reads its two formats."""

from __future__ import annotations

import re
from contextlib import contextmanager
from pathlib import Path
from subprocess import Popen
from typing import Any, Iterator, NamedTuple

from .build import finish
from .daemon import Daemon

ODD_NAME = 'a b,c="d"\\e\n#é\\'
# As the line protocol has to spell it.
ODD_TAG = 'a b,c="d"\\x5ce\\x0a#é\\x5c'
ODD_METRIC = '#=1+1, "x" </script>\\'
ODD_MEASUREMENT = '\\x23=1+1, "x" </script>\\x5c'


def odd_group(directory: Path) -> Path:
    path = directory / f"{ODD_NAME}.txt"
    text = f"SHORT odd\nEVENTSET\nINST_RETIRED.ANY\n\nMETRICS\n@skx {ODD_METRIC} [a,b] 42\n"
    path.write_text(text)
    path.chmod(0o644)
    return path


class Point(NamedTuple):
    name: str
    tags: dict[str, str]
    value: float
    time: int = 0


def parse_line(line: str) -> Point:
    key, field, time = re.split(r"(?<!\\) ", line.removesuffix("\n"))
    name, *pairs = (re.sub(r"\\([, =])", r"\1", part) for part in re.split(r"(?<!\\),", key))
    tags = {tag: text for tag, text in (pair.split("=", 1) for pair in pairs)}
    assert field.startswith("value=")
    return Point(name, tags, float(field.removeprefix("value=")), int(time))


def parse_page(text: str) -> list[Point]:
    points = []
    for name, labels, value in re.findall(r"^(\w+)\{(.*)\} (\S+)$", text, re.M):
        tags = {
            label: re.sub(r"\\(.)", lambda m: "\n" if m[1] == "n" else m[1], quoted)
            for label, quoted in re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)
        }
        points.append(Point(name, tags, float(value)))
    return points


def read_page(path: Path) -> list[Point]:
    try:
        return parse_page(path.read_text())
    except FileNotFoundError:
        return []


def pick(points: list[Point], name: str, **tags: str) -> list[Point]:
    wanted = {tag.replace("_", "-"): text for tag, text in tags.items()}
    return [p for p in points if p.name == name and wanted.items() <= p.tags.items()]


def values(points: list[Point], name: str, **tags: str) -> list[float]:
    return [point.value for point in pick(points, name, **tags)]


def next_sample(monitor: Popen[str]) -> list[Point]:
    """From line protocol on its stdout."""
    assert monitor.stdout
    points: list[Point] = []
    while not points or points[-1].name != "pmugate_up":
        line = monitor.stdout.readline()
        assert line, finish(monitor).stderr
        points.append(parse_line(line))
    return points


@contextmanager
def monitoring(daemon: Daemon, arguments: str, **options: Any) -> Iterator[Popen[str]]:
    monitor = daemon.spawn(f"monitor {arguments}", **options)
    try:
        yield monitor
    finally:
        if monitor.poll() is None:
            monitor.kill()
            finish(monitor)
