"""A program in a marker loop goes on, whatever happens to its lease, wrapper or daemon."""

import signal
import subprocess

import pytest
from harness import ALL_GRANTS, USER
from harness.build import finish
from harness.marked import INSTRUCTIONS_EVENT, READS_EVENT, TWO_SOCKETS, Marked
from harness.scenes import needs_root

MACHINE = f"{TWO_SOCKETS} simulated-clock"
ON_DEMAND = "[daemon]\nrdpmc = on-demand\n"
EVENTS = f"-c 0 -e {INSTRUCTIONS_EVENT},{READS_EVENT}"
PAIR = "begin=a work=6 end=a"
ENDING = f"fork [ {PAIR} ] {PAIR} read=a say=survived"
LOOP = f"pin=0 {PAIR} advance=1 say=looping until [ {PAIR} ] {ENDING}"
DOUBTED = f" {INSTRUCTIONS_EVENT}=nan {READS_EVENT}=nan"


def looping(daemon):
    run = Marked(daemon, EVENTS, LOOP)
    assert run.hear() == "looping" and daemon.machine.rdpmc_switch() == 2
    return run


def assert_goes_on(daemon, run):
    daemon.machine.advance(0.12)  # the daemon tries twice to lower the switch
    assert daemon.machine.rdpmc_switch() == 2
    run.tell()
    assert run.hear().endswith(DOUBTED) and run.hear() == "survived"


def assert_switch_falls(daemon):
    daemon.machine.advance(0.05)
    assert daemon.machine.rdpmc_switch() == 1


def assert_no_values(result, reason):
    for event in INSTRUCTIONS_EVENT, READS_EVENT:
        for count in result.counts_in("a", event):
            assert count["value"] is None and reason in count["reason"]


@needs_root
def test_a_revocation(make_daemon):
    daemon = make_daemon(MACHINE, ON_DEMAND)
    daemon.pmugate(f"admin grant {USER} core uncore", uid=0)
    run = looping(daemon)
    daemon.pmugate(f"admin revoke {USER}", uid=0)
    assert_goes_on(daemon, run)
    assert_no_values(run.finish(), "revoked")
    assert_switch_falls(daemon)


@needs_root
def test_a_pause(make_daemon):
    daemon = make_daemon(MACHINE, ON_DEMAND + ALL_GRANTS)
    run = looping(daemon)
    daemon.pmugate("admin pause", uid=0)
    daemon.pmugate("admin resume", uid=0)
    assert_goes_on(daemon, run)
    assert_no_values(run.finish(), "pause")


def test_the_wrappers_death(make_daemon):
    daemon = make_daemon(MACHINE, ON_DEMAND + ALL_GRANTS)
    before, run = daemon.machine.dump(), looping(daemon)
    run.process.kill()
    run.process.wait()
    assert_goes_on(daemon, run)
    finish(run.process)
    assert_switch_falls(daemon)
    assert daemon.machine.dump() == before


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_the_daemons_death_and_return(make_daemon, how):
    daemon = make_daemon(MACHINE, ON_DEMAND + ALL_GRANTS)
    run = looping(daemon)
    daemon.stop(how)
    daemon.start()
    assert_goes_on(daemon, run)
    assert_no_values(run.finish(), "lost the connection")
    assert_switch_falls(daemon)


def test_a_program_that_closes_our_descriptors(make_daemon):
    daemon = make_daemon(TWO_SOCKETS, ON_DEMAND + ALL_GRANTS)
    result = Marked(daemon, EVENTS, f"pin=0 {PAIR} close {PAIR}").finish()
    assert (result.sum("a"), result.sum("a", READS_EVENT)) == (12, 12)


def test_the_lock_outlasts_its_descriptor(make_daemon):
    daemon = make_daemon(MACHINE, ON_DEMAND + ALL_GRANTS)
    if subprocess.getoutput(f"stat -f -c %T {daemon.directory}") == "overlayfs":
        pytest.skip("on overlayfs a mapping does not keep a lock")
    run = Marked(daemon, EVENTS, LOOP.replace("say=looping", "close say=looping"))
    run.hear()
    daemon.restart()
    assert_goes_on(daemon, run)
    run.finish()


def test_a_first_region_after_the_switch_has_fallen(make_daemon):
    daemon = make_daemon(MACHINE, ON_DEMAND + ALL_GRANTS)
    run = Marked(daemon, EVENTS, f"pin=0 say=waiting until [ ] {PAIR} say=survived")
    run.hear()
    daemon.stop()
    assert daemon.machine.rdpmc_switch() == 1
    run.tell()
    assert run.hear() == "survived"
    assert_no_values(run.finish(), "lost the connection")


def test_a_counter_that_perf_takes_during_a_region(make_daemon):
    daemon = make_daemon(f"{TWO_SOCKETS} rdpmc=2")
    run = Marked(daemon, EVENTS, "pin=0 begin=a say=inside until [ ] work=6 end=a read=a")
    run.hear()
    daemon.machine("perf cpu:0 fixed0")
    result = run.finish()
    assert result.printed == [f"calls=1 {INSTRUCTIONS_EVENT}=nan {READS_EVENT}=6"]
    assert result.counts_in("a", INSTRUCTIONS_EVENT)[0]["status"] == "disturbed"
    assert result.sum("a", READS_EVENT) == 6
