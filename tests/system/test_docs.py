"""The manual: its links lead somewhere, and its commands work for an ordinary user."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from functools import lru_cache
from pathlib import Path

import pytest
from harness import BUILD, USER
from harness.build import finish, spawn
from harness.compilers import SANITIZE, SOURCE, make

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)

# Commands that need root, a cluster, the network or minutes, and what covers each.
ELSEWHERE = {
    r"make (setup|all|format|bench)\b|\.ci/run": ".ci/run",
    r"make install": "tests/system/test_library.py",
    r"git clone": "tests/data/test_import.py",
    r"pmugate selftest": "tests/system/test_selftest.py",
    r"pmugate-accessd --check": "tests/system/test_jobs.py",
    r"apt install|usermod": "tests/packages/install.sh",
    r"systemctl|systemd-sysusers": "tests/packages/boot.sh",
    r"dnf install": "docs/install.md",  # which says that nothing covers it
    r".*pmusim-mount": "tests/peers/test_likwid.py",
    r".*slurm/prolog": "tests/cluster/test_jobs.py",
}
# Nothing else is run, so that a new page cannot make this test change the host.
HERE = (
    r"(pmugate|likwid-perfctr|srun|mpirun|cc|export|printf|until|kill) "
    r"|\./|build/|dir=|LIKWID=|OMP_"
)

# Two ranks stand in for a job. tests/cluster has the real launchers.
PREAMBLE = f"""
set -eo pipefail
trap 'echo "failed: $BASH_COMMAND" >&2; jobs -p | xargs -r kill' ERR
srun() {{
    while [[ $1 != pmugate ]]; do shift; done
    for rank in 0 1; do SLURM_JOB_ID=7 PMI_SIZE=2 PMI_RANK=$rank "$@"; done
}}
mpirun() {{ srun "$@"; }}
cc() {{ command cc {f"-fsanitize={SANITIZE}" if SANITIZE else ""} "$@"; }}
"""
PROGRAM = "#!/bin/sh\nexec pmusim work --cpu 0 dram-bound=1e9\n"
LIKWID_PROGRAM = '#include <likwid-marker.h>\nint main(void) { LIKWID_MARKER_START("a"); }\n'
FAULTY_GROUP = """SHORT Stalls

EVENTSET
FIXC0 INSTR_RETIRED_ANY
PMC0 CYCLE_ACTIVITY_STALLS_L1D_PENDING

METRICS
Stalls per instruction PMC0/FIXC0
Misses PMC3
"""


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page)))


def test_links_lead_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for file, anchor in links(page):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def test_pages_that_the_source_names_exist():
    folders = "accessd", "arch", "client", "groups", "tests"
    files = [path for name in folders for path in (SOURCE / name).rglob("*") if path.is_file()]
    text = b"\n".join(path.read_bytes() for path in files if path.suffix != ".pyc")
    named = {page.decode() for page in re.findall(rb"\bdocs/[\w/-]+\.md", text)}
    assert named and [page for page in named if not (SOURCE / page).exists()] == []


def test_the_contents_list_every_page():
    contents = SOURCE / "docs/README.md"
    listed = {contents.parent / file for file, _ in links(contents)}
    assert set(PAGES[1:]) - listed == {contents}


@lru_cache(maxsize=None)
def help_of(command):
    done = subprocess.run([BUILD / "bin/pmugate", "help", command], capture_output=True, text=True)
    return done.stdout


def test_commands_and_targets_that_the_text_names_exist():
    rules = [SOURCE / "Makefile", *SOURCE.glob("[!b]*/**/rules.mk")]
    targets = re.findall(r"^([a-z-]+):", "".join(file.read_text() for file in rules), re.M)
    for page in PAGES:
        for command, rest in re.findall(r"`pmugate ([a-z]+)([^`]*)`", prose(page)):
            known = re.findall(r"--?\w[\w-]*", help_of(command))
            named = re.findall(r"[ \[](--?\w[\w-]*)", rest.split(" -- ")[0])
            assert known and set(named) <= set(known), f"{page.name}: {command}{rest}"
        for target in re.findall(r"(?:`|^)make ([a-z][a-z-]*)", page.read_text(), re.M):
            assert target in targets, f"{page.name}: make {target}"


def examples(page):
    """The commands in a page's blocks, the whole ones in its text, and the output that it shows."""
    commands, shown = [], []
    for language, block in BLOCK.findall(page.read_text()):
        for line in filter(None, map(str.strip, block.replace("\\\n", " ").splitlines())):
            if language == "sh" or (page.suffix == ".scd" and "pmugate " in line):
                commands += [line] * (line[0] != "#")
            elif language == "console" and line.startswith("$ "):
                commands.append(line[2:])
            elif language == "console" and line != "...":
                shown.append(line)
    whole = r"`((?:OMP_\S+ )*(?:srun|mpirun|pmugate) [^`\n]*(?: -- | \./)[^`\n]*)`"
    commands += re.findall(whole, prose(page))
    return [line for line in commands if not any(re.match(x, line) for x in ELSEWHERE)], shown


def test_what_covers_the_other_commands_exists():
    assert [path for path in ELSEWHERE.values() if not (SOURCE / path).exists()] == []


@pytest.fixture(scope="module")
def prefix():
    with tempfile.TemporaryDirectory(prefix="pmg", dir="/tmp") as directory:
        os.chmod(directory, 0o755)
        make("install", f"PREFIX={directory}")
        Path(directory, "tests").mkdir(0o755)
        for name in "pmusim", "pmugate-accessd-sim", "triad":
            shutil.copy(BUILD / "tests" / name, f"{directory}/tests")
            os.chmod(f"{directory}/tests/{name}", 0o755)
        yield Path(directory)


def furnish(home, prefix, text):
    """Makes what the examples take for granted: programs, a group, and a tiny perfmon."""
    metrics = [
        {"MetricName": name, "Formula": "a", "Events": [{"Name": event, "Alias": "a"}]}
        for name, event in [("cpi", "cycles"), ("memory_bandwidth_total", "UNC_M_CAS_COUNT.RD")]
    ]
    metrics.append({**metrics[0], "MetricName": "MEM_Latency", "ParentCategory": "DRAM_Bound"})
    event = {"EventName": "A.B", "EventCode": "0x5c", "BriefDescription": "page walk"}
    files = {
        **dict.fromkeys(["program", "app", "solver"], PROGRAM),
        "triad.c": (SOURCE / "client/examples/triad.c").read_text(),
        "client/examples/measure.c": (SOURCE / "client/examples/measure.c").read_text(),
        # It hides the host's, which would reach for real registers if our link were missing.
        "bin/likwid-perfctr": "#!/bin/sh\nexit 1\n",
        "solve.py": "".join(block for kind, block in BLOCK.findall(text) if kind == "python"),
        "app.c": LIKWID_PROGRAM,
        "MINE.txt": FAULTY_GROUP,
        "perfmon/mapfile.csv": "GenuineIntel-6-55,V1,/SKX/events/core.json,core\n"
        "GenuineIntel-6-55,V1,/SKX/metrics/metrics.json,metrics\n",
        "perfmon/SKX/events/core.json": json.dumps({"Events": [event]}),
        "perfmon/SKX/metrics/metrics.json": json.dumps({"Metrics": metrics}),
    }
    for name, content in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(content)
    (home / ".local").mkdir()
    for path in home, *home.rglob("*"):
        path.chmod(0o755)
        os.chown(path, USER, -1)
    (home / "build").symlink_to(prefix)
    for name in "lib", "include":
        (home / ".local" / name).symlink_to(prefix / name)


def shape(line):
    """Numbers and the widths of columns differ from run to run."""
    return " ".join(re.sub(r"\d[\d,.]*", "0", line).split())


# test_guide.py runs the others, but for the administrator's page, whose commands need root.
REFERENCE = [page for page in PAGES[1:] if page.parent.name != "guide"]
WITH_EXAMPLES = [page for page in [*REFERENCE, SOURCE / "docs/man/pmugate.1.scd"] if examples(page)[0]]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: str(page.relative_to(SOURCE)))
def test_examples_run_and_print_what_is_shown(page, prefix, make_daemon):
    commands, shown = examples(page)
    assert [line for line in commands if not re.match(HERE, line)] == [], "add these to ELSEWHERE"

    if SANITIZE and page.stem == "python":
        pytest.skip("Python cannot load a sanitized library")

    grants = "[everyone]\nallow = core uncore energy any-cpu\n"
    daemon = make_daemon("clx cores=8 threads=1", grants)
    home = daemon.machine.directory / "home"
    furnish(home, prefix, page.read_text())

    script = "\n".join(commands).replace("PREFIX/", f"{prefix}/")
    script = script.replace("/var/lib/prometheus/node-exporter", ".")
    script = re.sub(r"(pmugate monitor[^#|\n]*)", r"\1 -n 1 -t 10ms ", script)
    # The faulty group is meant to fail its check.
    script = script.replace("MINE.txt", "MINE.txt || [ $? = 1 ]")
    env = {
        **daemon.env,
        "HOME": str(home),
        "TMPDIR": str(home),
        "PATH": f"{home}/bin:{prefix}/bin:{prefix}/tests:/usr/local/bin:/usr/bin:/bin",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
    }
    done = finish(spawn(["bash", "-c", PREAMBLE + script], env, cwd=home))

    output = done.stdout + done.stderr
    assert done.returncode == 0, done.stderr[-2000:]
    printed = set(map(shape, output.splitlines()))
    assert [line for line in shown if shape(line) not in printed] == [], output


def test_the_daemon_accepts_each_configuration_that_is_shown(make_daemon):
    pages = [*PAGES, SOURCE / "docs/man/pmugate-accessd.conf.5.scd"]
    blocks = [block for page in pages for _, block in BLOCK.findall(page.read_text())]
    configurations = [block for block in blocks if re.search(r"^allow =", block, re.M)]
    assert configurations
    for configuration in configurations:
        daemon = make_daemon(config=configuration, start=False)
        assert finish(daemon.launch("--check")).returncode == 0, daemon.log
