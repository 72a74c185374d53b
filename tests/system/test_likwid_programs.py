"""Programs and build systems that were written for LIKWID. tests/peers has its real library."""

import re
import shutil
import subprocess

import pytest
from harness import BUILD
from harness.compilers import SANITIZE, make, run
from harness.mounted import need_cpus, preload_env

pytestmark = pytest.mark.skipif(bool(SANITIZE), reason="these programs have no sanitizer")

MARKED = """#include <likwid-marker.h>
int main(void)
{
    LIKWID_MARKER_INIT;
    LIKWID_NVMARKER_INIT;
    if (!likwid_pinThread(0))
        return 1;
    for (int i = 0; i < 3; i++) {
        LIKWID_MARKER_START("loop");
        LIKWID_NVMARKER_START("loop");
        LIKWID_MARKER_STOP("loop");
    }
    LIKWID_MARKER_CLOSE;
    return 0;
}
"""
PROJECT = """cmake_minimum_required(VERSION 3.10)
project(user C Fortran)
find_package(pmugate REQUIRED)
find_package(likwid REQUIRED COMPONENTS marker)
add_executable(marked marked.c)
target_link_libraries(marked likwid::likwid)
add_executable(fortran marked.f90)
target_link_libraries(fortran likwid::likwid)
add_executable(own own.c)
target_link_libraries(own pmugate::pmugate pmugate::marker)
"""
OWN = """#include <pmugate-marker.h>
#include <pmugate.h>
int main(void) { return !pmg_version() || pmg_marker_event(0); }
"""


def test_a_binary_that_needs_likwids_library_reports_its_regions(make_daemon):
    need_cpus(0)
    daemon = make_daemon("skx")
    library, program = daemon.directory / "liblikwid.so.5", daemon.directory / "marked"
    calls = "markerInit markerClose markerStartRegion markerStopRegion pinThread".split()
    for source, options in [
        (
            "".join(f"int likwid_{call}(void) {{ return 0; }}" for call in calls),
            ["-shared", "-o", library],
        ),
        (
            MARKED,
            ["-DLIKWID_PERFMON", f"-I{BUILD}/lib/pmugate/likwid/include", "-o", program, library],
        ),
    ]:
        subprocess.run(["cc", "-xc", "-", "-xnone", *options], input=source, text=True, check=True)
    for path in library, program:
        path.chmod(0o755)

    script = daemon.directory / "job.sh"
    script.write_text(f"#!/bin/sh\n{program}\n")
    script.chmod(0o644)

    env = preload_env(daemon.machine)
    for command in ["env", program], ["sh", "job.sh"]:
        done = daemon.pmugate("perfctr -c 0 -g CLOCK -m -O", command, env=env, cwd=daemon.directory)
        assert done.returncode == 0, done.stderr
        assert re.search(r"Region loop,.*\n(.*\n)*call count,3", done.stdout), command


def test_a_cmake_project_in_c_and_fortran_builds_against_an_installation(tmp_path):
    if not shutil.which("cmake") or not (BUILD / "include/pmugate_marker.mod").exists():
        pytest.skip("it needs cmake and gfortran")
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "marked.c").write_text(MARKED)
    (tmp_path / "own.c").write_text(OWN)
    (tmp_path / "marked.f90").write_text("use likwid\ncall likwid_markerInit()\nend\n")
    prefix = tmp_path / "installed"
    make("install-client", "install-marker", "install-bindings", f"PREFIX={prefix}")
    paths = f"-DCMAKE_PREFIX_PATH={prefix}/lib/pmugate/likwid;{prefix}"
    subprocess.run(["cmake", paths, "."], cwd=tmp_path, check=True)
    subprocess.run(["cmake", "--build", "."], cwd=tmp_path, check=True)
    for name in "marked", "fortran":
        assert f"{prefix}/lib/libpmugate-likwid.so.1" in run("ldd", tmp_path / name)
    for name in "marked", "fortran", "own":
        assert str(BUILD) not in run("ldd", tmp_path / name)
    for name in "fortran", "own":
        subprocess.run([tmp_path / name], check=True)
