"""The installed library, as a user's program meets it."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import stat
import tempfile
from pathlib import Path
from typing import Iterator

import pytest
from harness.build import finish, spawn
from harness.compilers import SANITIZE, SOURCE, make, run

FLAGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
FLAGS += [f"-fsanitize={SANITIZE}"] if SANITIZE else []


def compile_against(prefix: Path, program: Path, *command: object) -> None:
    search = str(prefix / "lib/pkgconfig")
    flags = run("pkg-config", "--cflags", "--libs", "pmugate", PKG_CONFIG_PATH=search)
    run(*command, *FLAGS, "-o", program, *shlex.split(flags))
    program.chmod(0o755)


def files_below(root: Path) -> list[Path]:
    return sorted(path for path in root.rglob("*") if not path.is_dir())


@pytest.fixture(scope="module")
def prefix() -> Iterator[Path]:
    """It is moved after the install, so nothing can depend on where it was put."""
    with tempfile.TemporaryDirectory(prefix="pmg", dir="/tmp") as directory:
        os.chmod(directory, 0o755)
        make("install", f"PREFIX={directory}/first")
        yield Path(directory, "first").rename(Path(directory, "moved"))


@pytest.fixture(scope="module")
def example(prefix: Path) -> Path:
    program = prefix.parent / "measure"
    compile_against(prefix, program, "cc", "-std=c99", SOURCE / "client/examples/measure.c")
    return program


def test_the_example_counts_exactly(example, make_daemon):
    daemon = make_daemon("skx sockets=2 cores=2 threads=1")
    daemon.machine("fault still")
    work = f"work --cpu 2,3 instructions={2**33 + 1} cycles={2**34 + 2} memory-read=64000000000"

    done = finish(spawn([example, "MEM", "S1", *daemon.machine.command(work)], daemon.env))

    assert done.returncode == 0, done.stderr
    lines = [line.rstrip() for line in done.stdout.splitlines()]
    assert lines[0].endswith("from the simulator")
    assert f"INST_RETIRED.ANY: {2**34 + 2}" in lines
    assert "UNC_M_CAS_COUNT.RD: 1000000000" in lines
    assert "CPI: 2" in lines
    assert "Memory read data volume: 64 GBytes" in lines


def test_the_example_names_a_missing_daemon(example):
    socket = example.parent / "absent.sock"
    done = finish(spawn([example], {"PMUGATE_SOCKET": str(socket)}))
    assert done.returncode == 1
    assert f"no daemon at {socket}" in done.stderr


def test_the_header_serves_cxx(prefix, tmp_path):
    if not shutil.which("c++"):
        pytest.skip("no C++ compiler")
    source = tmp_path / "main.cc"
    source.write_text(
        "#include <pmugate.h>\n#include <cstdio>\n"
        "int main() { std::puts(pmg_status_name(PMG_SCALED)); }\n"
    )
    compile_against(prefix, tmp_path / "main", "c++", "-std=c++11", source)
    assert run(tmp_path / "main") == "scaled\n"


def test_the_command_finds_its_groups_with_no_environment(prefix):
    done = finish(spawn([prefix / "bin/pmugate", "plan", "--arch", "skx", "-g", "MEM"], {}))
    assert done.returncode == 0, done.stderr
    assert "UNC_M_CAS_COUNT.RD" in done.stdout


def test_exports_are_the_headers_functions_and_versioned(prefix):
    header = (prefix / "include/pmugate.h").read_text()
    declared = re.findall(r"^PMG_API [^(]*?(\w+)\(", header, re.MULTILINE)
    table = run("readelf", "--wide", "--dyn-syms", prefix / "lib/libpmugate.so")
    rows = [line.split() for line in table.splitlines() if re.search(" (GLOBAL|WEAK) ", line)]
    exported = [row[-1] for row in rows if "UND" not in row and "ABS" not in row]

    assert "pmg_session_open" in declared
    assert sorted(name.split("@@")[0] for name in exported) == sorted(declared)
    assert all("@@PMUGATE_" in name for name in exported)
    assert "[libpmugate.so.1]" in run("readelf", "--dynamic", prefix / "lib/libpmugate.so")


def test_nothing_installed_has_privilege(prefix):
    files = files_below(prefix)
    assert prefix / "bin/pmugate" in files and prefix / "sbin/pmugate-accessd" in files
    for path in files:
        assert not path.stat().st_mode & (stat.S_ISUID | stat.S_ISGID | stat.S_IWOTH), path
        assert "security.capability" not in os.listxattr(path), path


def test_uninstall_leaves_only_what_the_site_added(tmp_path):
    where = [f"DESTDIR={tmp_path}/a stage", "PREFIX=/opt/pmugate"]
    data = tmp_path / "a stage/opt/pmugate/share/pmugate"
    make("install", *where)
    own = data / "groups/intel/SITE.txt"
    own.write_text("EVENTSET\nINST_RETIRED.ANY\n")

    make("uninstall", *where)
    assert files_below(tmp_path) == [own]

    own.unlink()
    make("uninstall", *where)
    assert not data.exists()
