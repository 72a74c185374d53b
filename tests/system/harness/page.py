"""Results to draw, and the page that `pmugate report --format html` makes of them."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path
from typing import Any, Container, Mapping, Sequence

from .daemon import Daemon
from .marked import Marked

AWKWARD_NAMES = ["</script><b>", "<!--<script>", "=1+1", 'a,"b"\nc', "&amp; \\ ü"]
# Its metrics are named like those, as far as a line of a group file can be.
AWKWARD_METRICS = ["</script><b>", "=1+1", 'a,"b"']


@dataclass
class Element:
    tag: str
    attributes: dict[str, str | None]
    ids: list[str | None]  # of the elements around it
    text: str = field(default="")  # its descendants' too


class Document(HTMLParser):
    """The elements of a page in their order."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.source = source
        self.elements: list[Element] = []
        self._open: list[Element] = []
        self.feed(source)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        element = Element(tag, dict(attrs), [outer.attributes.get("id") for outer in self._open])
        self.elements.append(element)
        if tag != "meta":
            self._open.append(element)

    def handle_endtag(self, tag: str) -> None:
        assert self._open.pop().tag == tag

    def handle_data(self, data: str) -> None:
        for element in self._open:
            element.text += data

    def find(self, inside: str, tag: str = "", kind: str = "") -> list[Element]:
        """Those below the element whose id is `inside`, with that tag and class."""
        return [
            element
            for element in self.elements
            if inside in element.ids
            and tag in ("", element.tag)
            and kind in ["", *(element.attributes.get("class") or "").split()]
        ]

    def text(self, identity: str) -> str:
        (element,) = [e for e in self.elements if e.attributes.get("id") == identity]
        return element.text

    @property
    def data(self) -> Any:
        return json.loads(self.text("data"))


def page(daemon: Daemon, files: Sequence[Path], options: str = "") -> Document:
    """The files must be in one folder."""
    names = " ".join(file.name for file in files)
    done = daemon.pmugate(f"report --format html {options} {names}", cwd=files[0].parent)
    assert done.returncode == 0, done.stderr
    return Document(done.stdout)


def launched(rank: int, size: int) -> dict[str, str]:
    return {"SLURM_JOB_ID": "7", "PMI_RANK": str(rank), "PMI_SIZE": str(size)}


def stored(
    daemon: Daemon, name: str, arguments: str, work: str, env: Mapping[str, str] | None = None
) -> Path:
    """The file that `pmugate ARGUMENTS` writes for the pmusim line `work`."""
    path = daemon.machine.directory / name
    command = daemon.machine.command(work)
    done = daemon.pmugate(f"{arguments} --format json -o {path}", command, env=env or {})
    assert done.returncode == 0, done.stderr
    return path


def stored_regions(daemon: Daemon, arguments: str, steps: str) -> Path:
    program = Marked(daemon, arguments, steps)
    assert program.process.wait() == 0
    program.process.communicate()
    return program.output


def awkward_group(daemon: Daemon) -> Path:
    path = daemon.machine.directory / "AWKWARD.txt"
    metrics = "".join(f"{name}  INST_RETIRED.ANY\n" for name in AWKWARD_METRICS)
    path.write_text(f"SHORT Names\nEVENTSET\nINST_RETIRED.ANY\nMETRICS\n{metrics}")
    path.chmod(0o644)
    return path


def cloned(
    nodes: Sequence[Sequence[Path]], folder: Path, lacking: Container[int] = ()
) -> list[Path]:
    """A job's files. Each node is given as results of its ranks, which may serve several nodes."""
    texts = {path: path.read_text() for node in nodes for path in node}
    ranks = [(number, path) for number, node in enumerate(nodes) for path in node]
    files = []
    for rank, (number, path) in enumerate(ranks):
        if rank not in lacking:
            text = re.sub(r'"host": "[^"]*"', f'"host": "n{number:03}"', texts[path])
            text = re.sub(r'"(node|daemon)": "\w*"', rf'"\1": "{number + 1:x}"', text)
            files.append(folder / f"r{rank}")
            files[-1].write_text(re.sub(r'"rank": \d+', f'"rank": {rank}', text))
            files[-1].chmod(0o644)
    return files
