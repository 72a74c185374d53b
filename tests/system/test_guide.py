"""The guide: on the node of `make practice`, each command prints what its page shows."""

import re
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, Build
from harness.build import finish, spawn
from harness.compilers import SOURCE

CONSOLE = re.compile(r"^```console\n(.*?)^```$", re.M | re.S)
PAGES = [
    page
    for page in [SOURCE / "README.md", *sorted((SOURCE / "docs/guide").glob("*.md"))]
    if CONSOLE.search(page.read_text())
]
# The node's clock is simulated, so even times are exact. But these pages measure in real time.
IN_REAL_TIME = {"running-job", "no-daemon"}
PARTS = "practice-app", "libpractice.so", "pmugate-accessd-sim"
SEPARATOR = "=== next command"


@pytest.fixture(scope="module")
def practice():
    """The command that runs a script there."""
    if not (BUILD / "tests/libpmusim-clock.so").exists():
        pytest.skip("libpmusim-clock.so is not built: it needs x86-64")
    with tempfile.TemporaryDirectory(prefix="pmg", dir="/tmp") as directory:
        root = Path(directory)
        root.chmod(0o755)
        Build(root)
        for path in [BUILD / "tests" / name for name in PARTS]:
            Path(shutil.copy(path, root / "tests")).chmod(0o755)
        script = Path(shutil.copy(SOURCE / "tests/practice/practice.sh", root))
        script.chmod(0o755)
        yield [script, root]


def steps(page):
    """Each command, with the lines that follow it."""
    found = []
    for line in "".join(CONSOLE.findall(page.read_text())).splitlines():
        if line.startswith("$ "):
            found.append((line[2:], []))
        elif line.strip() not in ("", "..."):
            found[-1][1].append(line)
    return found


def comparable(line, page):
    if page.stem in IN_REAL_TIME:
        line = re.sub(r"\d[\d,.]*", "0", line)
    return " ".join(line.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_each_command_prints_what_is_shown(practice, page):
    paranoia = Path("/proc/sys/kernel/perf_event_paranoid")
    if page.stem == "no-daemon" and (not paranoia.exists() or int(paranoia.read_text()) > 2):
        pytest.skip("this kernel lets users count nothing")
    script = practice[1] / f"{page.stem}.sh"
    commands = [f"echo '{SEPARATOR}'\n{command}\n" for command, _ in steps(page)]
    script.write_text("set -e\nexec 2>&1\n" + "".join(commands))
    script.chmod(0o644)
    done = finish(spawn([*practice, script], {"PATH": "/usr/bin:/bin"}))
    assert done.returncode == 0, done.stdout + done.stderr

    outputs = done.stdout.split(f"{SEPARATOR}\n")[1:]
    assert len(outputs) == len(commands)
    for (command, shown), output in zip(steps(page), outputs):
        printed = iter(comparable(line, page) for line in output.splitlines())
        for line in shown:
            assert comparable(line, page) in printed, f"{command} lacks:\n{line}\nin:\n{output}"
