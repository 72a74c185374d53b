"""AMD's registers, driven by raw encodings. Expected values follow from the work, not from arch/."""

import itertools

import pytest
from harness import wire
from harness.build import finish
from harness.wire import Event

ZENS = ["zen1", "zen2", "zen3", "zen4", "zen5"]
CORE_CONTROL, GLOBAL_CONTROL, HWCR, UMC_COUNT = 0xC0010200, 0xC0000301, 0xC0010015, 0xC0010801
MERGE = 0xF_0040_00FF
INSTRUCTIONS, CYCLES, FLOPS = 0xC0, 0x76, 0x0F03
APERF, MPERF, IRPERF = (Event(wire.CLOCKS, counter) for counter in (1, 2, 3))
PACKAGE, CORE_ENERGY = Event(wire.ENERGY, 0), Event(wire.CORE_ENERGY, 0)
UMC_READS = Event(wire.IMC, 0x10A)
WHOLE_CCX_17H, WHOLE_CCX_19H = 0xFF0F << 48, 0x0300C << 44
# Each way of being dead, and the step of the probe that must be named for it.
DEATHS = {
    "unadvertised": "does not offer",
    "absent": "cannot be accessed",
    "drops-writes": "does not keep what is written",
    "frozen": "does not count",
}


def encode(code, umask=0):
    return code & 0xFF | (umask & 0xFF) << 8 | umask >> 8 << 24 | code >> 8 << 32


def l3_accesses(model):
    return Event(wire.L3, 0xFF04 | (WHOLE_CCX_17H if model < "zen3" else WHOLE_CCX_19H))


def channel_reads(model, channel):
    code, umask = (0x007, 0x38) if model < "zen4" else (0x01F, 0x7FE)
    return Event(wire.FABRIC, encode(code + 0x40 * channel, umask))


def measure(daemon, cpus, events, work):
    """For each event, the outcomes of its boxes. Those that the chip lacks are left out."""
    with wire.Connection(daemon.socket) as client:
        client.acquire(cpus, events)
        daemon.machine(work)
        reply = client.release()
    rows = [row for row in zip(reply.values, reply.outcomes) if row[0].status != wire.LACKING]
    return [[out for value, out in rows if value.event == i] for i in range(len(events))]


def writes(machine):
    rows = [line.split() for line in machine.trace() if line.startswith("msr-write")]
    return [(int(row[2], 0), int(row[3], 0)) for row in rows]


@pytest.mark.parametrize("model", ZENS)
def test_an_idle_node_passes_and_each_domain_is_counted_once(make_daemon, model):
    daemon = make_daemon(f"{model} cores=4 numa=4", start=False)
    machine, before = daemon.machine, daemon.machine.dump()
    daemon.start()
    events = [*wire.core(INSTRUCTIONS), l3_accesses(model), channel_reads(model, 1), PACKAGE]
    core, l3, fabric, energy = measure(daemon, range(16), events, "tick --cpu all 1000")
    assert core == [machine.truth(f"cpu:{cpu}", INSTRUCTIONS) for cpu in range(16)]
    assert len(l3) == 8 and len(fabric) == (8 if model == "zen1" else 2) and len(energy) == 2
    assert all(isinstance(count, int) and count > 0 for count in l3 + fabric + energy)
    assert machine.dump() == before


@pytest.mark.parametrize("death", DEATHS)
def test_a_dead_l3_names_its_step_and_spares_the_other_units(make_daemon, death):
    daemon = make_daemon(f"zen5 {death}=l3")
    events = [*wire.core(INSTRUCTIONS), l3_accesses("zen5"), channel_reads("zen5", 11), UMC_READS]
    work = "work instructions=12345 l3-read=6400 memory-read=768000"
    core, [l3], fabric, umc = measure(daemon, [0], events, work)
    assert (core, fabric, umc) == ([12345], [1000], [1000] * 12)
    assert l3.startswith("unavailable") and DEATHS[death] in l3


@pytest.mark.parametrize("death", DEATHS)
@pytest.mark.parametrize("unit", ["l3:0:1", "df:1", "cpu:3"])
def test_a_dead_domain_spares_the_others(make_daemon, unit, death):
    daemon = make_daemon(f"zen5 threads=1 {death}={unit}")
    event, expected = {
        "l3:0:1": (l3_accesses("zen5"), [100, None, 100, 100]),
        "df:1": (channel_reads("zen5", 0), [10, None]),
        "cpu:3": (wire.core(INSTRUCTIONS)[0], [7, 7, 7, None]),
    }[unit]
    work = "work --cpu all instructions=7 l3-read=6400 memory-read=7680"
    [counts] = measure(daemon, range(4), [event], work)
    assert [count if isinstance(count, int) else None for count in counts] == expected
    assert counts[expected.index(None)].startswith("unavailable")


@pytest.mark.parametrize("death", ["absent", "drops-writes", "frozen"])
def test_a_dead_active_channel_is_not_taken_for_an_empty_one(make_daemon, death):
    daemon = make_daemon(f"zen4 {death}=umc:0:3")
    [counts] = measure(daemon, [0], [UMC_READS], "work memory-read=7680")
    assert DEATHS[death] in str(counts.pop(3))
    assert counts == [10] * 11


def test_a_socket_that_advertises_no_channel_is_unavailable(make_daemon):
    daemon = make_daemon("zen4 unadvertised=umc:1")
    [counts] = measure(daemon, [0, 2], [UMC_READS], "work --cpu 0,2 memory-read=7680")
    assert counts[:12] == [10] * 12
    assert [DEATHS["unadvertised"] in count for count in counts[12:]] == [True] * 12


def test_the_fabric_passes_its_probe_with_one_late_channel(make_daemon):
    daemon = make_daemon("zen4 " + " ".join(f"unpopulated=umc:0:{c}" for c in range(11)))
    events = [channel_reads("zen4", 0), channel_reads("zen4", 11), UMC_READS]
    assert measure(daemon, [0], events, "work memory-read=6400") == [[0], [100], [100]]


@pytest.mark.parametrize("death", [None, "absent", "drops-writes", "frozen"])
def test_a_group_with_core_and_l3_events_keeps_its_core_metrics(make_daemon, death):
    daemon = make_daemon("zen5" + f" {death}=l3" * bool(death))
    group = daemon.machine.directory / "MIXED.txt"
    group.write_text(
        "SHORT Core and L3\n\nEVENTSET\nPMC0 RETIRED_INSTRUCTIONS\nPMC1 CPU_CLOCKS_UNHALTED\n"
        "CPMC0 L3_LOOKUP_STATE_ALL_TYPES\n\nMETRICS\nCPI PMC1/PMC0\nAccesses CPMC0\n"
    )
    result = daemon.stat(f"-c 0 -g {group}", "work instructions=1000 cycles=2500 l3-read=6400")
    assert {row["value"] for row in result.metrics("CPI")} == {2.5}
    for row in result.metrics("Accesses"):
        assert (row["status"], row["value"]) == (("unavailable", None) if death else ("ok", 100))
        assert not death or DEATHS[death] in row["reason"]


@pytest.mark.parametrize("numa", [1, 2, 4])
def test_numa_domains_do_not_change_the_traffic(make_daemon, numa):
    daemon = make_daemon(f"zen4 cores=4 numa={numa}")
    events = [UMC_READS, *(channel_reads("zen4", channel) for channel in range(12))]
    umc, *fabric = measure(daemon, range(16), events, "work --cpu 0,7 memory-read=64e6")
    assert sum(umc) == sum(map(sum, fabric)) == 2 * 10**6


@pytest.mark.parametrize("spec", ["zen2", "zen5 left-by-likwid"])
def test_a_kill_after_any_write_of_a_merged_pair_is_undone(make_daemon, spec):
    daemon = make_daemon(f"{spec} sockets=1 cores=1 threads=1", start=False)
    machine, before = daemon.machine, daemon.machine.dump()
    daemon.start()
    for n in itertools.count(1):
        machine(f"clear trace + fault kill-after={n}")
        with wire.Connection(daemon.socket) as client:
            for message in wire.acquire([0], wire.core(FLOPS)), wire.request(wire.RELEASE):
                client.socket.send(message)
                if not client.socket.recv(1 << 20):
                    break
            else:
                break
        assert finish(daemon.process).returncode == 128 + 9
        daemon.start()
        assert machine.dump() == before, f"after write {n}"
    assert n - 1 == len(writes(machine)) >= 4
    machine("fault kill-after=0")
    assert machine.dump() == before


def test_high_event_and_umask_bits_keep_their_place(make_daemon):
    daemon = make_daemon("zen4")
    events = [*wire.core(0x1_0000_0120, 0x0120), Event(wire.FABRIC, 0x2_0700_FEDF)]
    work = "work cycles=5000 ref-cycles=4000 memory-read=7680 memory-write=76800"
    assert measure(daemon, [0], events, work) == [[4000], [0], [10]]


@pytest.mark.parametrize("model", ZENS)
def test_flops_above_15_a_cycle_get_a_merge_partner(make_daemon, model):
    daemon = make_daemon(f"{model} watchdog")
    machine, before = daemon.machine, daemon.machine.dump()
    machine("clear trace")
    events = wire.core(INSTRUCTIONS, 0xF003 if model == "zen1" else FLOPS)
    work = "work cycles=1000 instructions=9 dp-256=8000"
    assert measure(daemon, [0], events, work) == [[9], [32000]]

    odd = next(address for address, value in writes(machine) if value == MERGE)
    pair = [row for row in writes(machine) if row[0] in (odd, odd - 2)]
    assert pair == [(odd, MERGE), (odd - 2, events[1].config | 1 << 22), (odd - 2, 0), (odd, 0)]
    assert machine.dump() == before and machine.spoiled() == []


def test_the_simulator_loses_flops_without_a_partner(make_machine):
    machine = make_machine("zen3")
    for counter, control in (0, FLOPS | 0x410000), (1, MERGE), (2, FLOPS | 0x410000):
        machine.poke("cpu:0", CORE_CONTROL + 2 * counter, control)
    machine("work cycles=1000 dp-256=8000 + fault rdpmc=2")
    assert [machine.number(f"rdpmc 0 {index}") for index in (0, 2)] == [32000, 15000]


def test_a_clear_global_control_bit_is_set_and_its_loss_is_told(make_daemon):
    daemon, events = make_daemon("zen4 left-by-likwid"), wire.core(INSTRUCTIONS)
    assert measure(daemon, [0], events, "work instructions=50") == [[50]]
    assert daemon.machine.peek("cpu:0", GLOBAL_CONTROL) == 0
    [[lost]] = measure(daemon, [0], events, f"poke cpu:0 {GLOBAL_CONTROL} 0 + work instructions=5")
    assert lost.startswith("disturbed") and "global enable" in lost


@pytest.mark.parametrize("model, other", [("zen2", "zen3"), ("zen3", "zen2")])
def test_an_empty_or_foreign_l3_selection_is_refused(make_daemon, connect, model, other):
    daemon = make_daemon(model)
    for event in Event(wire.L3, 0xFF04), l3_accesses(other):
        assert connect(daemon).ask(wire.acquire([0], [event])).code == wire.E_EVENT
    work = "work --cpu 0,4 l3-read=6400"
    assert measure(daemon, [0], [l3_accesses(model)], work) == [[200]]


def test_l3_is_per_ccx_the_fabric_per_die_and_core_energy_per_core(make_daemon):
    daemon = make_daemon("zen1 sockets=1 cores=12 ccxs=4 dies=2 numa=1")
    events = [l3_accesses("zen1"), channel_reads("zen1", 0), CORE_ENERGY, PACKAGE]
    work = "work --cpu 0-9 l3-read=64 memory-read=25600 core-joules=1 package-joules=20"
    assert measure(daemon, range(24), events, work) == [
        [3, 3, 3, 1],
        [100, 100],
        [1 << 16] * 10 + [0, 0],
        [20 << 16],
    ]


@pytest.mark.parametrize("model, other", [("zen3", "zen4"), ("zen4", "zen3")])
def test_the_fabric_layout_is_that_of_the_generation(make_daemon, connect, model, other):
    daemon = make_daemon(model)
    work = f"work memory-read={64 * 24}"
    assert measure(daemon, [0], [channel_reads(model, 4)], work) == [[3 if model == "zen3" else 2]]
    if model == "zen3":
        reply = connect(daemon).ask(wire.acquire([0], [channel_reads(other, 4)]))
        assert reply.code == wire.E_EVENT
    else:  # A raw code is the user's choice, and the old one is valid but counts no traffic.
        assert measure(daemon, [0], [channel_reads(other, 4)], work) == [[0]]


@pytest.mark.parametrize("poorer", [0, 1])
def test_channels_go_by_rank_and_sockets_differ(make_daemon, poorer):
    daemon = make_daemon(f"zen4 unpopulated=umc:{poorer}:0 unpopulated=umc:{poorer}:5")
    for socket in 0, 1:
        work = f"work --cpu {2 * socket} memory-read={64 * 120}"
        expected = [12] * 10 if socket == poorer else [10] * 12
        assert measure(daemon, [2 * socket], [UMC_READS], work) == [expected]


def test_a_channel_is_reset_before_it_saturates_and_says_so_if_it_has(make_daemon, connect):
    daemon = make_daemon("zen5 " + " ".join(f"unpopulated=umc:0:{c}" for c in range(1, 12)))
    client, step = connect(daemon).acquire([0], [UMC_READS]), 1 << 46
    for n in range(1, 7):
        daemon.machine(f"work memory-read={64 * step}")
        assert client.read().outcomes[0] == n * step
    daemon.machine(f"work memory-read={64 * 4 * step}")
    assert "sticks" in client.read().outcomes[0]


@pytest.mark.parametrize("model, is_on", [("zen1", True), ("zen3", False), ("zen3", True)])
def test_irperf_is_used_only_where_it_runs_and_is_right(make_daemon, model, is_on):
    daemon = make_daemon(model, start=False)
    daemon.machine.poke("cpu", HWCR, 1 << 27 | is_on << 30)
    daemon.start()
    daemon.machine("fault still")
    work = "work instructions=1600 cycles=3000 ref-cycles=2000"
    aperf, mperf, irperf = measure(daemon, [0], [APERF, MPERF, IRPERF], work)
    assert (aperf, mperf) == ([3000], [2000])
    if model == "zen3" and is_on:
        assert irperf == [1600]
    else:
        assert irperf[0].startswith("unavailable") and "does not offer" in irperf[0]


def test_mperf_is_not_wall_time(make_daemon):
    daemon = make_daemon("zen3")
    daemon.machine("fault still")
    events = [MPERF, Event(wire.CLOCKS, 0)]
    assert measure(daemon, [0], events, "work cycles=1000 core-c6=9000") == [[1000], [10000]]


@pytest.mark.parametrize("model", ["zen2", "zen5"])
def test_energy_and_48_bit_counts_wrap(make_daemon, connect, model):
    daemon, step = make_daemon(model), 1 << 46
    client = connect(daemon).acquire([0], [*wire.core(INSTRUCTIONS), PACKAGE, CORE_ENERGY])
    for n in range(1, 6):
        daemon.machine(f"work instructions={step} package-joules=30000 core-joules=20000")
        assert client.read().outcomes == [n * step, n * 30000 << 16, n * 20000 << 16]


def test_the_watchdog_keeps_its_counter_and_perf_taking_ours_is_told(make_daemon, connect):
    daemon = make_daemon("zen3 watchdog")
    machine = daemon.machine
    client = connect(daemon).acquire([0], wire.core(*range(0xC0, 0xC5)))
    machine("tick 100")
    assert client.read().outcomes == [machine.truth("cpu:0", code) for code in range(0xC0, 0xC5)]
    machine(f"perf cpu:0 pmc3 {CYCLES} + tick 100")
    values = client.release().values
    assert [value.counter for value in values if value.status == wire.DISTURBED] == [3]
    assert machine.spoiled() == []


def test_a_refusal_blames_the_watchdog_only_if_it_holds_the_counter(make_daemon, connect):
    six = wire.acquire([0], wire.core(*range(0xC0, 0xC6)))
    reply = connect(make_daemon("zen3 watchdog")).ask(six)
    assert reply.code == wire.E_BUSY and "PMC0 of CPU 0" in reply.text()
    assert "NMI watchdog" in reply.text() and "nmi_watchdog=0" in reply.text()

    daemon = make_daemon("zen3")
    daemon.machine(f"perf cpu:0 pmc0 {CYCLES}")
    reply = connect(daemon).ask(six)
    assert reply.code == wire.E_BUSY and "watchdog" not in reply.text()


@pytest.mark.parametrize(
    "address, value",
    [
        (CORE_CONTROL, 0x510076),
        (CORE_CONTROL, 1 << 40 | 0x410076),
        (0xC0010230, 1 << 20),
        (0xC0010800, 1 << 22),
        (0xC0000303, 1),
        (HWCR, 0),
        (0xE8, 0),
    ],
)
def test_the_simulator_notes_a_forbidden_write(make_machine, address, value):
    machine = make_machine("zen4")
    machine.attempt(f"msr 0 {address} {value}")
    assert len(machine.violations()) == 1


def test_the_shipped_daemon_counts_on_a_mounted_zen(mount, make_mounted_daemon):
    daemon = make_mounted_daemon(mount("zen3 sockets=1 threads=1"))
    events = [*wire.core(FLOPS), l3_accesses("zen3")]
    work = "work --cpu 1 cycles=10 sp-256=40 l3-read=640"
    assert measure(daemon, [0, 1], events, work) == [[0, 320], [0, 10]]
