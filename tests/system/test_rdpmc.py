"""The daemon raises the kernel's rdpmc switch on demand, and lowers it when nobody relies on it."""

import fcntl
import os
import signal
import struct
from pathlib import Path

import pytest
from harness import ALL_GRANTS, USER, wire
from harness.scenes import BRANCHES, OTHER_USER, needs_root, wait_until
from harness.wire import core

ON_DEMAND = "[daemon]\nrdpmc = on-demand\n"


def hold(path):
    """Does what a marked program does, until the file is closed."""
    file = open(path, "rb", buffering=0)
    fcntl.fcntl(file, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_RDLCK, 0, 0, 0, 0))
    assert file.read(1) != b"\0"
    return file


def assert_stays_raised(daemon):
    daemon.machine.advance(0.12)  # the daemon tries twice in this time
    assert daemon.machine.rdpmc_switch() == 2


def assert_falls(daemon, lock):
    daemon.machine.advance(0.05)
    assert daemon.machine.rdpmc_switch() == 1
    assert Path(lock).read_bytes() == b"\0"


@pytest.mark.parametrize(
    "setting, config, may_raise",
    [
        (0, ON_DEMAND + ALL_GRANTS, True),
        (2, ON_DEMAND + ALL_GRANTS, True),
        (1, ON_DEMAND + ALL_GRANTS, False),
        (1, ALL_GRANTS, True),
        pytest.param(1, ON_DEMAND + "[everyone]\nallow = uncore\n", True, marks=needs_root),
    ],
    ids=["forbidden", "allowed", "not asked", "never", "no core grant"],
)
def test_the_switch_is_left_alone(make_daemon, connect, setting, config, may_raise):
    daemon = make_daemon(f"skx rdpmc={setting}", config)
    assert connect(daemon).rdpmc(may_raise) == (setting, "")
    assert daemon.machine.rdpmc_switch() == setting
    daemon.restart()
    assert daemon.machine.rdpmc_switch() == setting


def test_it_falls_when_the_last_client_has_let_go(make_daemon, connect):
    daemon = make_daemon("skx simulated-clock", ON_DEMAND + ALL_GRANTS)
    first, second = connect(daemon).acquire([0], core(BRANCHES)), connect(daemon, OTHER_USER)
    for _ in range(2):
        setting, lock = first.rdpmc()
        assert (setting, lock) == second.rdpmc() and setting == daemon.machine.rdpmc_switch() == 2
    assert os.stat(os.path.dirname(lock)).st_mode & 0o777 == 0o711
    # Nobody may take it for a switch that will stay.
    assert connect(daemon).rdpmc(may_raise=False) == (1, "")
    second.socket.close()
    assert_stays_raised(daemon)
    first.release()
    assert daemon.machine.rdpmc_switch() == 1
    assert first.rdpmc() == (2, lock)


@pytest.mark.parametrize("event", ["disconnect", pytest.param("revocation", marks=needs_root)])
def test_it_falls_when_the_last_holder_is_gone(make_daemon, connect, event):
    daemon = make_daemon("skx simulated-clock", ON_DEMAND + ALL_GRANTS * (event == "disconnect"))
    if event == "revocation":
        daemon.pmugate(f"admin grant {USER} core", uid=0)
    client = connect(daemon)
    _, lock = client.rdpmc()
    with hold(lock):
        with hold(lock):
            if event == "revocation":
                daemon.pmugate(f"admin revoke {USER}", uid=0)
            else:
                client.socket.close()
        assert_stays_raised(daemon)
    assert_falls(daemon, lock)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("later", [ON_DEMAND, ""], ids=["on-demand", "never"])
def test_a_holder_outlives_the_daemon(make_daemon, connect, how, later):
    daemon = make_daemon("skx simulated-clock", ON_DEMAND + ALL_GRANTS)
    _, lock = connect(daemon).rdpmc()
    with hold(lock):
        daemon.stop(how)
        daemon.configure(later + ALL_GRANTS)
        daemon.start()
        with connect(daemon) as client:
            assert client.rdpmc() == ((2, lock) if later else (1, ""))
        assert_stays_raised(daemon)
    assert_falls(daemon, lock)


def test_without_a_holder_it_falls_at_sigterm_or_at_the_next_start(make_daemon, connect):
    daemon = make_daemon("skx simulated-clock", ON_DEMAND + ALL_GRANTS)
    _, lock = connect(daemon).rdpmc()
    daemon.kill()
    assert daemon.machine.rdpmc_switch() == 2
    daemon.start()
    assert_falls(daemon, lock)
    assert connect(daemon).rdpmc()[0] == 2
    daemon.stop()
    assert daemon.machine.rdpmc_switch() == 1


def test_a_holder_that_ends_just_before_sigterm_is_noticed(make_daemon, connect):
    daemon = make_daemon("skx simulated-clock", ON_DEMAND + ALL_GRANTS)
    client = connect(daemon)
    with hold(client.rdpmc()[1]):
        client.socket.close()
        daemon.machine.advance(0)
    daemon.stop()
    assert daemon.machine.rdpmc_switch() == 1


def test_a_switch_that_root_has_changed_since_is_not_put_back(make_daemon, connect):
    daemon = make_daemon("skx simulated-clock", ON_DEMAND + ALL_GRANTS)
    connect(daemon).rdpmc()
    daemon.machine("fault rdpmc=0")
    daemon.stop()
    assert daemon.machine.rdpmc_switch() == 0


def test_without_its_lock_file_the_next_daemon_leaves_the_switch_up(make_daemon, connect):
    daemon = make_daemon("skx simulated-clock", ON_DEMAND + ALL_GRANTS)
    _, lock = connect(daemon).rdpmc()
    with hold(lock):
        daemon.stop()
        os.unlink(lock)
        daemon.start()
        assert_stays_raised(daemon)
    assert "the rdpmc lock is gone" in daemon.log


def test_a_request_from_a_later_client_is_refused(make_daemon, connect):
    daemon = make_daemon("skx simulated-clock", ON_DEMAND + ALL_GRANTS)
    reply = connect(daemon).ask(wire.request(wire.RDPMC, struct.pack("=II", 1, 1)))
    assert (reply.code, daemon.machine.rdpmc_switch()) == (wire.E_REQUEST, 1)


def test_the_shipped_daemon_does_it_under_its_filter(mount, make_mounted_daemon, connect):
    daemon = make_mounted_daemon(mount(options="--no-preload"), ON_DEMAND + ALL_GRANTS)
    with connect(daemon) as client:
        setting, lock = client.rdpmc()
        holder = hold(lock)

    def switch_after_a_try():
        """The daemon tries to lower it in each turn of its loop."""
        client = connect(daemon)
        for _ in range(2):
            client.holders()
        return daemon.machine.rdpmc_switch()

    with holder:
        assert setting == switch_after_a_try() == 2
        daemon.kill()
        daemon.start()
        assert switch_after_a_try() == 2
    wait_until(lambda: daemon.machine.rdpmc_switch() == 1)
    assert Path(lock).read_bytes() == b"\0"
