"""Counts through the daemon, against the simulator's true ones."""

import csv
import io
import itertools
import re
import signal

import pytest
from harness import IS_ROOT, USER, wire
from harness.build import wait_until

CAS = {"UNC_M_CAS_COUNT.RD": 0x0304, "UNC_M_CAS_COUNT.WR": 0x0C04}
FIXED = {"INST_RETIRED.ANY": 0x00C0, "CPU_CLK_UNHALTED.THREAD": 0x003C}
SOCKET_CPUS = {0: "0,1,4,5", 1: "2,3,6,7"}
L1D_STALLS = "cpu/event=0xa3,umask=0xc,cmask=12/"
MEM_EVENTS = [wire.Event(wire.CORE, wire.USER_MODE | code) for code in (0xC0, 0x3C, 0x300)]
MEM_EVENTS += [wire.Event(wire.IMC, code) for code in CAS.values()]


def assert_memory_exact(daemon, result, socket):
    for event, encoding in CAS.items():
        assert {row["id"] for row in result.counts(event)} == {socket}
        assert result.total(event) == daemon.machine.truth(f"imc:{socket}", encoding) > 0


@pytest.mark.parametrize("socket", [0, 1])
@pytest.mark.parametrize("model", ["skx", "hsx", "bdx", "clx"])
def test_mem_is_exact_and_a_socket_counts_once(make_daemon, model, socket):
    daemon = make_daemon(model)
    cpus = SOCKET_CPUS[socket]
    other = SOCKET_CPUS[1 - socket]
    result = daemon.stat(f"-c {cpus} -g MEM", f"tick --cpu {cpus} {2**33} + tick --cpu {other} 7")

    assert not IS_ROOT or f"to uid {USER}," in daemon.log
    assert_memory_exact(daemon, result, socket)
    for event, encoding in CAS.items():
        for row in result.counts(event):
            (channel,) = re.findall(r"^MBOX(\d)C\d$", row["counter"])
            assert row["value"] == daemon.machine.truth(f"imc:{socket}:{channel}", encoding) > 2**32
    for (event, encoding), cpu in itertools.product(FIXED.items(), cpus.split(",")):
        assert result.total(event, id=int(cpu)) == daemon.machine.truth(f"cpu:{cpu}", encoding)
    lines = sum(result.total(event) for event in CAS)
    assert result.metric("Memory data volume")["value"] == pytest.approx(lines * 64e-9, rel=1e-12)


def test_physical_traffic_comes_out_as_bytes(make_daemon):
    result = make_daemon().stat("-c 0 -g MEM", "work --cpu 0 memory-read=384e8 memory-write=192e8")
    assert result.metric("Memory read data volume")["value"] == pytest.approx(38.4)
    assert result.metric("Memory write data volume")["value"] == pytest.approx(19.2)


@pytest.mark.parametrize("position", range(4))
@pytest.mark.parametrize("threads", [1, 2])
def test_haswell_l1d_stalls_land_on_pmc2(make_daemon, threads, position):
    daemon = make_daemon(f"hsx threads={threads}")
    events = ["r00c4", "r00c5", "r010e"]
    events.insert(position, L1D_STALLS)
    result = daemon.stat(f"-c 0 -e {','.join(events)}", "tick --cpu 0 1000")
    assert result.count(L1D_STALLS)["counter"] == "PMC2"
    assert result.total(L1D_STALLS) == daemon.machine.truth("cpu:0", 0x0C000CA3) > 0


def test_smt_off_gives_eight_counters(make_daemon):
    daemon = make_daemon("skx threads=1")
    encodings = [0xA1 | 1 << (8 + port) for port in range(8)]
    result = daemon.stat("-c 0 -e " + ",".join(f"r{e:x}" for e in encodings), "tick --cpu 0 50")
    for encoding in encodings:
        assert result.total(f"r{encoding:x}") == daemon.machine.truth("cpu:0", encoding) > 0


def test_an_unknown_intel_cpu_has_the_architectural_events_alone(make_daemon):
    daemon = make_daemon("unknown")
    result = daemon.stat("-c 0 -e instructions,branch-misses", "tick --cpu 0 1000")
    assert result.total("branch-misses") == daemon.machine.truth("cpu:0", 0x00C5) > 0
    assert daemon.pmugate(f"stat -c 0 -e {L1D_STALLS}", ["true"]).returncode == 65


@pytest.mark.parametrize("target,config,unit", [("package", 0, 2**-14), ("dram", 3, 2**-16)])
def test_energy_that_wraps_three_times_is_exact(make_daemon, target, config, unit):
    daemon = make_daemon("skx simulated-clock", "[everyone]\nallow = core energy\n")
    step = 3 << 30  # in the 10 s between two polls
    with wire.Connection(daemon.socket) as client:
        assert client.ask(wire.acquire([0], [wire.Event(wire.ENERGY, config)])).code == wire.OK
        daemon.machine(f"work --cpu 0 --over 50 {target}-joules={5 * step * unit}")
        (value,) = client.ask(wire.request(wire.RELEASE)).values
    assert (value.status, value.amount) == (wire.COUNTED, 5 * step) and 5 * step > 3 << 32


def test_energy_is_in_joules_with_each_domains_own_unit(make_daemon):
    daemon = make_daemon()
    daemon.machine.poke("cpu:0", 0x611, 2**32 - 5)
    result = daemon.stat("-c 0,1 -g ENERGY", "work --cpu 0 package-joules=120 dram-joules=30")
    assert sorted(row["value"] for row in result["counts"] if row["scope"] == "socket") == [30, 120]


def test_a_memory_counter_that_starts_below_its_wrap(make_daemon):
    daemon = make_daemon()
    for channel, counter in itertools.product(range(6), range(4)):
        daemon.machine.poke(f"imc:0:{channel}", 0xA0 + 8 * counter, 2**48 - 16)
    assert_memory_exact(daemon, daemon.stat("-c 0 -g MEM", "tick --cpu 0 1000"), 0)
    assert daemon.machine.peek("imc:0:0", 0xB8) < 2**32


def test_a_carry_between_the_two_dwords_does_not_tear_a_count(make_daemon):
    daemon = make_daemon()
    result = daemon.stat("-c 0 -g MEM", "tick --cpu 0 1000 + fault tear=imc")
    assert_memory_exact(daemon, result, 0)
    assert result.total("UNC_M_CAS_COUNT.RD") > 5 * 2**32


@pytest.mark.parametrize("width", [40, 48])
def test_core_counters_wrap_at_their_own_width(make_daemon, width):
    daemon = make_daemon(f"skx width={width}")
    daemon.machine("tick --cpu 0 1")
    rates = [daemon.machine.truth("cpu:0", encoding) for encoding in (0xC0, 0xC4)]
    ticks = 2 ** (width - 2) // max(rates)
    rounds = 2 ** (width + 1) // (ticks * min(rates)) + 1
    assert rounds < 400
    events = [wire.Event(wire.CORE, wire.USER_MODE | encoding) for encoding in (0xC0, 0xC4)]
    with wire.Connection(daemon.socket) as client:
        client.ask(wire.acquire([0], events))
        for _ in range(rounds):
            daemon.machine(f"tick --cpu 0 {ticks}")
            values = client.ask(wire.read()).values
    assert [value.counter for value in values] == [16, 3]
    assert [value.amount for value in values] == [rate * ticks * rounds for rate in rates]


DEAD = {
    "absent=imc": "no memory channel was found",
    "frozen=imc": "frozen",
    "drops-writes=imc": "does not keep what is written",
    "all-ones=imc": "reads as all ones",
    "drops-writes=imc:0:3": "memory channel 3 does not keep what is written",
    "all-ones=imc:0:1": "memory channel 1 reads as all ones",
    "short-reads=imc": "CAP_SYS_ADMIN",
}


@pytest.mark.parametrize("fault", DEAD)
@pytest.mark.parametrize("model", ["skx", "hsx"])
def test_dead_memory_controllers_leave_the_core_metrics(make_daemon, model, fault):
    daemon = make_daemon(f"{model} {fault}")
    before = daemon.machine.dump()
    work = "work --cpu 0 instructions=1000 cycles=500 memory-read=64000"
    result = daemon.stat("-c 0 -g MEM", work)
    assert result.metric("CPI")["value"] == 0.5
    bandwidth = result.metric("Memory bandwidth")
    assert (bandwidth["status"], bandwidth["value"]) == ("unavailable", None)
    assert DEAD[fault] in bandwidth["reason"]

    text = daemon.pmugate("stat -c 0 -g MEM", daemon.machine.command(work)).stderr
    assert DEAD[fault] in " ".join(text.split()) and re.search(r"CPI +0\.50", text)
    assert re.search(r"Memory bandwidth.*unavailable", text)
    table = daemon.pmugate("stat -c 0 -g MEM --format csv", daemon.machine.command(work)).stderr
    rows = [row for row in csv.DictReader(io.StringIO(table)) if row["name"] == "Memory bandwidth"]
    assert rows and all(row["value"] == "" and DEAD[fault] in row["reason"] for row in rows)
    assert daemon.machine.dump() == before


def test_a_failed_unit_is_probed_again_when_asked_for(make_daemon):
    daemon = make_daemon("skx frozen=imc")
    assert daemon.pmugate("stat -c 0 -e UNC_M_CAS_COUNT.RD", ["true"]).returncode == 69
    daemon.machine("clear frozen=imc")
    assert_memory_exact(daemon, daemon.stat("-c 0 -g MEM", "tick --cpu 0 1000"), 0)


@pytest.mark.parametrize(
    "spec",
    [
        "skx unpopulated=imc:0:2 unpopulated=imc:0:5",
        "hsx absent=imc:0:2 absent=imc:0:3 absent=imc:0:6 absent=imc:0:7",
        "hsx phantom=imc:0:4 absent=imc:0:5 absent=imc:0:6 absent=imc:0:7",
    ],
)
def test_empty_and_phantom_channels_do_not_spoil_the_sum(make_daemon, spec):
    daemon = make_daemon(spec)
    result = daemon.stat("-c 0 -g MEM", "work --cpu 0 memory-read=384e8 memory-write=192e8")
    assert result.metric("Memory data volume")["value"] == pytest.approx(57.6)


@pytest.mark.parametrize("spec", ["nopmu", "skx no-msr-driver"])
def test_with_no_live_unit_the_daemon_stays_up_and_says_why(make_daemon, spec):
    daemon = make_daemon(spec)
    done = daemon.pmugate("stat -c 0 -e instructions", ["echo", "started"])
    assert (done.returncode, done.stdout) == (69, "") and daemon.running
    assert ("modprobe msr" if "driver" in spec else "hypervisor") in done.stderr


@pytest.mark.parametrize("ending", ["release", "disconnect", "sigterm"])
@pytest.mark.parametrize("state", ["", "left-by-likwid", "left-by-likwid latched-freeze"])
@pytest.mark.parametrize("model", ["skx", "hsx"])
def test_registers_end_as_they_began(make_daemon, model, state, ending):
    daemon = make_daemon(f"{model} {state}", start=False)
    daemon.machine.poke("cpu:0", 0x189, 0x1300C0)  # as perf leaves a selector that it released
    before = daemon.machine.dump()
    daemon.start()
    assert daemon.machine.dump() == before

    with wire.Connection(daemon.socket) as client:
        events = MEM_EVENTS + [wire.Event(wire.CORE, wire.USER_MODE | 0xC4)]
        client.ask(wire.acquire([0], events))
        assert daemon.machine.dump() != before
        daemon.machine("tick --cpu 0 1000")
        values = client.ask(wire.read()).values
        for index, (target, encoding) in {3: ("imc:0", 0x304), 5: ("cpu:0", 0xC4)}.items():
            total = sum(value.amount for value in values if value.event == index)
            assert total == daemon.machine.truth(target, encoding) > 0
        if ending == "release":
            client.ask(wire.request(wire.RELEASE))
        elif ending == "sigterm":
            assert daemon.stop(signal.SIGTERM) == 0
        else:
            client.socket.close()
            wait_until(lambda: daemon.machine.dump() == before)
        assert daemon.machine.dump() == before


def test_1024_cpus_are_read_in_one_round_trip(make_daemon):
    daemon = make_daemon("skx sockets=8 cores=64 threads=2")
    general = [wire.Event(wire.CORE, wire.USER_MODE | 0xC7 | 1 << bit) for bit in (8, 10, 12, 14)]
    with wire.Connection(daemon.socket) as client:
        assert client.ask(wire.acquire(range(1024), MEM_EVENTS + general)).code == wire.OK
        daemon.machine("tick --cpu 0-1023 1000")
        reply = client.ask(wire.read())
    values = reply.values
    assert reply.packets > 1 and len(values) == 1024 * 7 + 8 * 6 * 2
    assert all(value.status == wire.COUNTED and value.amount for value in values)
    last = {value.event: value.amount for value in values if value.domain == 1023}
    assert last[8] == daemon.machine.truth("cpu:1023", 0x40C7)
    reads = sum(value.amount for value in values if (value.event, value.domain) == (3, 7))
    assert reads == daemon.machine.truth("imc:7", 0x0304)


def test_the_command_measures_1024_cpus(make_daemon):
    daemon = make_daemon("skx sockets=8 cores=64 threads=2 simulated-clock")
    result = daemon.stat("-c 0-1023 -g MEM", "tick --cpu 0-1023 --over 1 1000")
    assert len(result.metrics("CPI")) == 1024 and len(result.metrics("Memory bandwidth")) == 8
    assert result.total("UNC_M_CAS_COUNT.WR") == daemon.machine.truth("imc", 0x0C04)
