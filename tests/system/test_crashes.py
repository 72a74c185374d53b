"""Clients, daemons and CPUs that go away, and what the journal makes of it."""

import itertools
import os
import random
import shutil
import struct
import subprocess

import pytest
from harness import ALL_GRANTS, wire
from harness.build import TIMEOUT, finish
from harness.scenes import BRANCHES, CAS_READS, INSTRUCTIONS, Run, wait_until, writes
from harness.wire import core, imc

EVENTS = core(INSTRUCTIONS, BRANCHES) + imc(CAS_READS)
SMALL = "sockets=1 cores=1 threads=1"
# Only a freeze that reads back can be put back.
STATES = ["", "left-by-likwid", "left-by-likwid latched-freeze"]
KILLED = 137

HEADER_SIZE, BOOT_ID = 64, 16
CONTROL, GLOBAL_ENABLE, BOX_FREEZE, SOCKET_FREEZE = range(4)


def prepare(make_daemon, model, state):
    """With the watchdog, and with selectors that others have released."""
    daemon = make_daemon(f"{model} {SMALL} watchdog {state}", start=False)
    daemon.machine("poke cpu:0 0x18d 0x1300c0 + poke imc:0:1 0xe4 0x0c04")
    return daemon, daemon.machine.dump()


def crash(daemon):
    with wire.Connection(daemon.socket) as client:
        client.acquire([0], EVENTS)
        daemon.kill()


def survives(client, message):
    client.socket.send(message)
    return bool(client.socket.recv(1 << 20))


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("model", ["skx", "hsx"])
def test_a_kill_after_any_write_of_a_lease_is_undone(make_daemon, model, state):
    daemon, before = prepare(make_daemon, model, state)
    machine, killed_in = daemon.machine, []
    daemon.start()
    for n in itertools.count(1):
        machine(f"clear trace + fault kill-after={n}" + " left-by-likwid" * bool(state))
        with wire.Connection(daemon.socket) as client:
            if not survives(client, wire.acquire([0], EVENTS)):
                killed_in.append("acquire")
            elif not survives(client, wire.request(wire.RELEASE)):
                killed_in.append("release")
            else:
                break
        assert finish(daemon.process).returncode == KILLED
        daemon.start()
        assert machine.dump() == before, f"after write {n}"
    assert len(killed_in) == len(writes(machine)) and set(killed_in) == {"acquire", "release"}


@pytest.mark.parametrize("phase", ["probe", "recovery"])
@pytest.mark.parametrize("state", STATES[::2])
@pytest.mark.parametrize("model", ["skx", "hsx"])
def test_a_kill_after_any_write_of_the_start_is_undone(make_daemon, model, state, phase):
    absent = " ".join(f"absent=imc:0:{channel}" for channel in range(2, 6))
    daemon, before = prepare(make_daemon, model, f"{state} {absent}")
    machine = daemon.machine
    machine("clear trace")
    daemon.start()
    n_writes = len(writes(machine))
    if phase == "recovery":
        crash(daemon)
        machine("clear trace")
        daemon.start()
        n_writes = len(writes(machine)) - n_writes
    assert n_writes >= 4

    for n in range(1, n_writes + 1):
        if phase == "recovery":
            crash(daemon)
        else:
            daemon.stop()
        machine(f"fault kill-after={n}")
        assert finish(daemon.launch()).returncode == KILLED
        daemon.start()
        assert machine.dump() == before, f"after write {n}"


def test_recovery_spares_what_others_have_set_since(make_daemon):
    daemon, _ = prepare(make_daemon, "skx", "left-by-likwid latched-freeze")
    machine = daemon.machine
    daemon.start()
    crash(daemon)
    machine("perf cpu:0 pmc7 0xc5 + perf imc:0:0 pmc0 0x0c04")
    daemon.start()
    machine("tick --cpu 0 1000")
    # The global enable and the thaw were ours, and perf's counters now depend on them.
    assert machine.peek("cpu:0", 0xC8) == machine.truth("cpu:0", 0xC5, "both") > 0
    assert machine.peek("imc:0:0", 0xA0) == machine.truth("imc:0:0", 0x0C04) > 0
    assert machine.peek("cpu:0", 0x38D) == 0xB0 and machine.peek("imc:0:0", 0xE4) == 0


def entry(before, ours, unit=wire.CORE, kind=CONTROL, counter=0, domain=0, instance=0):
    body = struct.pack("=2QIH3B3x", before, ours, domain, instance, unit, kind, counter)
    checksum = 2166136261
    for byte in body:
        checksum = (checksum ^ byte) * 16777619 % 2**32
    return body + struct.pack("=I", checksum or 1)


def restart_with(daemon, change):
    """Returns the writes of recovery: with the core and memory units left out, nothing probes."""
    journal = daemon.state_dir / "journal"
    journal.write_bytes(change(journal.read_bytes()))
    daemon.configure("[daemon]\nunits = energy\n" + ALL_GRANTS)
    daemon.machine("clear trace")
    daemon.start()
    return writes(daemon.machine)


def flip_a_bit_of_each_entry(data):
    damaged, generator = bytearray(data), random.Random(1)
    for at in range(HEADER_SIZE, len(data), 32):
        damaged[at + generator.randrange(32)] ^= 1 << generator.randrange(8)
    return bytes(damaged)


UNUSABLE = {
    "empty": lambda data: b"",
    "half a header": lambda data: data[:30],
    "another boot": lambda data: data[:BOOT_ID] + b"x" + data[BOOT_ID + 1 :],
    "another format": lambda data: data[:8] + b"\x09" + data[9:],
    "another program's": lambda data: b"root:x:0:0::/root:/bin/sh\n" * 999,
    "noise": lambda data: data[:HEADER_SIZE] + random.Random(1).randbytes(1 << 16),
    "shifted": lambda data: data[:HEADER_SIZE] + b"\0" + data[HEADER_SIZE:],
    "flipped bits": flip_a_bit_of_each_entry,
}


@pytest.mark.parametrize("damage", UNUSABLE)
def test_an_unusable_journal_writes_nothing(make_daemon, damage):
    daemon = make_daemon(f"skx {SMALL}")
    crash(daemon)
    assert restart_with(daemon, UNUSABLE[damage]) == []
    daemon.configure(ALL_GRANTS)
    daemon.restart()
    result = daemon.stat("-c 0 -g MEM", "tick --cpu 0 1000")
    assert result.total("UNC_M_CAS_COUNT.RD") == daemon.machine.truth("imc:0", CAS_READS)


def test_a_truncated_journal_undoes_its_whole_entries(make_daemon):
    daemon = make_daemon(f"skx {SMALL}")
    crash(daemon)

    def cut_in_the_second_entry(data):
        used = [at for at in range(HEADER_SIZE, len(data), 32) if any(data[at + 28 : at + 32])]
        return data[: used[1] + 20]

    assert restart_with(daemon, cut_in_the_second_entry) == ["msr-write cpu:0 0x18d 0x0"]


OURS, PERFS = 0x4100C4, 0x5300C5
FORGED = {
    "well formed": (entry(0xC5, OURS, counter=7), ["msr-write cpu:0 0x18d 0xc5"]),
    "starts a counter with an interrupt": (entry(PERFS, OURS, counter=7), []),
    "starts a free counter": (entry(OURS, 0, counter=1), []),
    "fixed counter's interrupt": (entry(0xB, 0x2, counter=16), []),
    "stops perf": (entry(0, PERFS, counter=0), []),
    "stops the watchdog": (entry(0, 0xB0, counter=17), []),
    "disables the watchdog": (entry(0, 1 << 33, kind=GLOBAL_ENABLE, counter=17), []),
    "disables everything": (entry(0, 0x7000000FF, kind=GLOBAL_ENABLE), []),
    "resets a count": (
        entry(1 << 17, 0x400304, wire.IMC, counter=3),
        ["pci-write imc:0:0 0xe4 0x0"],
    ),
    "freezes a box in use": (entry(0x103, 0, wire.IMC, BOX_FREEZE), []),
    "no such counter": (b"".join(entry(0, OURS, counter=n) for n in range(8, 256)), []),
    "no such field": (b"".join(entry(0, OURS, kind=n, counter=7) for n in range(1, 256)), []),
    "no such unit": (b"".join(entry(0, OURS, n, counter=7) for n in range(1, 256)), []),
    "no such CPU": (entry(0, OURS, counter=7, domain=2**32 - 1), []),
    "no such channel": (entry(0, 0x400304, wire.IMC, counter=3, instance=65535), []),
    "a read-only unit": (b"".join(entry(0, 0, wire.ENERGY, kind) for kind in range(4)), []),
}


@pytest.mark.parametrize("name", FORGED)
def test_a_valid_checksum_earns_no_trust(make_daemon, name):
    entries, expected = FORGED[name]
    daemon = make_daemon(f"skx {SMALL} watchdog")
    daemon.machine("perf cpu:0 pmc0 0xc5")
    crash(daemon)
    assert restart_with(daemon, lambda data: data[:HEADER_SIZE] + entries) == expected
    daemon.machine("tick --cpu 0 1000")
    assert daemon.machine.spoiled() == []


def test_a_killed_client_frees_its_counters_while_its_command_goes_on(make_daemon):
    daemon = make_daemon("skx left-by-likwid latched-freeze")
    before = daemon.machine.dump()
    run = Run(daemon, "-c 0 -g MEM")
    assert daemon.machine.dump() != before
    run.process.kill()
    wait_until(lambda: daemon.machine.dump() == before)
    finish(run.process)


@pytest.mark.parametrize("ending", ["kill", "stop", "restart"])
def test_without_its_daemon_the_command_finishes_and_has_no_value(make_daemon, ending):
    daemon = make_daemon()
    run = Run(daemon, "-c 0 -g MEM")
    daemon.machine("tick --cpu 0 1000")
    getattr(daemon, ending)()
    result = run.finish()
    assert result["exit_status"] == 0 and result["counts"]
    for row in result["counts"]:
        assert (row["status"], row["value"]) == ("unavailable", None)
        assert "pmugate-accessd" in row["reason"]


@pytest.mark.parametrize("own", [None, "--socket", "--state-dir"])
def test_a_second_daemon_refuses_to_start(make_daemon, connect, own):
    daemon = make_daemon()
    client = connect(daemon).acquire([0], core(BRANCHES))
    daemon.machine("clear trace")
    options = [own, str(daemon.directory / "second")] if own else []
    assert finish(daemon.launch(*options)).returncode == 1
    assert "another pmugate-accessd is running" in daemon.log and writes(daemon.machine) == []
    daemon.machine("tick --cpu 0 1000")
    assert client.read().outcomes == [daemon.machine.truth("cpu:0", BRANCHES)]
    assert connect(daemon).holders() == [1]


ANY_CPU = "[daemon]\npoll-ms = 10\n[everyone]\nallow = core uncore energy any-cpu\n"


@pytest.mark.parametrize("config", [ALL_GRANTS, ANY_CPU], ids=["cpuset", "any-cpu"])
def test_an_offline_cpu_spoils_only_its_own_values(make_daemon, connect, config):
    daemon = make_daemon("skx", config)
    machine = daemon.machine
    events = core(BRANCHES) + imc(CAS_READS) + [wire.Event(wire.ENERGY, 0)]
    client = connect(daemon).acquire([0, 1], events)
    # The socket's MSRs were reached through CPU 0.
    machine("work --cpu 0,1 ticks=100 + fault offline=cpu:0 + work --cpu 1 ticks=1000")
    for _ in ("offline", "back"):
        gone, kept, *channels, energy = client.read().outcomes
        assert gone.startswith("unavailable") and kept == machine.truth("cpu:1", BRANCHES)
        assert sum(channels) == machine.truth("imc:0", CAS_READS)
        assert energy * 2**-14 == machine.joules("package:0") > 0
        machine("clear offline=cpu:0 + tick --cpu 0,1 7")


@pytest.mark.parametrize("when", ["next poll", "next lease", "stop", "restart"])
def test_a_cpu_that_comes_back_has_its_registers_restored(make_daemon, connect, when):
    daemon = make_daemon("skx left-by-likwid", ANY_CPU if when == "next poll" else ALL_GRANTS)
    machine, before = daemon.machine, daemon.machine.dump()
    client = connect(daemon).acquire([1], core(INSTRUCTIONS, BRANCHES))
    machine("fault offline=cpu:1")
    client.release()
    if when == "restart":
        daemon.kill()
    machine("clear offline=cpu:1")
    assert machine.dump() != before

    if when == "next poll":
        client.acquire([2], [wire.Event(wire.ENERGY, 0)])
    elif when == "next lease":
        client.acquire([1], core(0xC5)).release()
    elif when == "stop":
        daemon.stop()
    else:
        daemon.start()
    wait_until(lambda: machine.dump() == before)


def test_a_daemon_that_starts_while_a_cpu_is_offline_keeps_its_entries(make_daemon, connect):
    daemon = make_daemon()
    machine, before = daemon.machine, daemon.machine.dump()
    connect(daemon).acquire([0, 1], EVENTS)
    daemon.kill()
    machine("fault offline=cpu:1")
    daemon.start()
    machine("clear offline=cpu:1")
    daemon.restart()
    assert machine.dump() == before


@pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("strace") or bool(os.environ.get("PMUGATE_SANITIZE")),
    reason="it takes root, strace, and a daemon without LeakSanitizer, which cannot be traced",
)
def test_a_daemon_that_cannot_wait_for_events_puts_the_registers_back(make_daemon, connect):
    daemon = make_daemon()
    before = daemon.machine("dump")
    connect(daemon).acquire([0], EVENTS)
    assert daemon.machine("dump") != before
    inject = "-qq -o /dev/null -e inject=epoll_wait,epoll_pwait:error=EINVAL -p".split()
    subprocess.run(["strace", *inject, str(daemon.process.pid)], check=True, timeout=TIMEOUT)
    assert daemon.process.wait(TIMEOUT) == 1 and "cannot wait for events" in daemon.log
    assert daemon.machine("dump") == before
