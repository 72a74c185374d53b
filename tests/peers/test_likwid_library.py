"""Programs that call LIKWID's library print the same with Debian's and with ours."""

import math
import os
import re

import pytest
from harness import USER
from harness.build import finish
from harness.likwid import build_program, rows_of
from harness.mounted import need_cpus

pytestmark = pytest.mark.skipif(
    not os.path.exists("/usr/include/likwid.h"), reason="LIKWID is not installed"
)

# Rows whose numbers depend on how long the run took, or on the clock that LIKWID has timed.
TIMED = re.compile(r"Runtime|Clock \[|/s\]|^timer")
CUSTOM = "BR_INST_RETIRED_ALL_BRANCHES:PMC1,L1D_REPLACEMENT:PMC0:EDGEDETECT,CAS_COUNT_WR:MBOX1C2"
SHIPPED = {"PMUGATE_LIKWID_GROUPS": ""}
INSTALLED = {"PMUGATE_LIKWID_GROUPS": "/usr/share/likwid/perfgroups"}


def assert_same(theirs, ours):
    assert theirs.returncode == ours.returncode == 0, theirs.stderr + ours.stdout + ours.stderr
    assert ours.stderr == ""
    their_rows, our_rows = rows_of(theirs.stdout), rows_of(ours.stdout)
    assert len(our_rows) == len(their_rows) > 10
    for their_row, our_row in zip(their_rows, our_rows):
        assert len(our_row) == len(their_row), (their_row, our_row)
        is_timed = TIMED.search("|".join(their_row))
        for their_cell, our_cell in zip(their_row, our_row):
            if not re.fullmatch(r"[\d.]+(e[-+]\d+)?", their_cell):
                assert our_cell == their_cell, (their_row, our_row)
            elif is_timed:
                assert (float(our_cell) > 0) == (float(their_cell) > 0), (their_row, our_row)
            else:
                # LIKWID's marker file and its formulas keep seven digits.
                close = math.isclose(float(our_cell), float(their_cell), rel_tol=2e-6)
                assert close, (their_row, our_row)


@pytest.fixture
def both(build):
    """Runs a program with each library, side by side. `words` gives a machine's arguments."""

    def run(peer, daemon, name, words=lambda machine: [], env=lambda machine: {}):
        program = build_program(name, peer.machine.directory, None)
        theirs = peer.spawn([program, *words(peer.machine)], env=env(peer.machine))
        program = build_program(name, daemon.directory, build.root)
        ours = daemon.namespace.run(
            [program, *words(daemon.machine)], USER, env={**daemon.env, **env(daemon.machine)}
        )
        return finish(theirs), ours

    return run


@pytest.mark.parametrize(
    "model, groups, sets",
    [
        ("skx", SHIPPED, ["MEM", "BRANCH", CUSTOM]),
        ("zen3", INSTALLED, ["FLOPS_DP", "BRANCH"]),
    ],
    ids=["skx", "zen3"],
)
def test_sets_results_and_metrics(twins, both, build, model, groups, sets):
    words = [f"{build.pmusim} tick --cpu 0,1 1000", *sets]
    assert_same(*both(*twins(model), "sets", lambda machine: words, lambda machine: groups))


def test_regions_without_a_wrapper(twins, both, build):
    """The groups do not fit together, or else each region would have them all."""

    def env(machine):
        (machine.directory / "files").mkdir()
        (machine.directory / "files").chmod(0o777)
        return {
            "LIKWID_EVENTS": "L2|TLB_DATA|FLOPS_DP",
            "LIKWID_THREADS": "0,1",
            "LIKWID_MODE": "1",
            "LIKWID_FILEPATH": str(machine.directory / "files/regions"),
            **INSTALLED,
        }

    work = [f"{build.pmusim} tick 1000 --cpu"]
    assert_same(*both(*twins("skx"), "regions", lambda machine: work, env))


@pytest.mark.parametrize("spec", ["skx cores=4", "zen3 cores=4", "hsx cores=1 threads=1"])
def test_the_machine(mount, make_mounted_daemon, both, spec):
    need_cpus(0, 1)
    daemon = make_mounted_daemon(mount(spec))
    theirs, ours = both(daemon.namespace, daemon, "machine")

    # Later LIKWIDs agree with us on these. This one counts no dies where a socket has one, and
    # leaves the CPUs that the caller may not use out of a NUMA node.
    theirs.stdout = theirs.stdout.replace("dies|0", "dies|2")
    if "cores=4" in spec:
        assert "| 4 5 6 7 12 13 14 15|" in ours.stdout
        for done in theirs, ours:
            done.stdout = re.sub(r"(?m)^(numa\|\d+\|\d+\|)[ \d]*", r"\1", done.stdout)
    assert_same(theirs, ours)


def test_a_binary_linked_with_likwid_measures_through_the_preloaded_library(twins, build):
    peer, daemon = twins("skx")
    program = build_program("sets", daemon.directory, None)
    command = [program, f"{build.pmusim} tick --cpu 0,1 1000", "L2"]
    theirs = peer.spawn(command)
    env = {**daemon.env, "LD_PRELOAD": str(build.root / "lib/pmugate/libpmugate-preload.so")}
    ours = daemon.namespace.run(command, USER, env=env)
    assert_same(finish(theirs), ours)
    assert "lease" in daemon.log
