"""Resource monitoring: L3 occupancy and memory traffic by RMID, on Intel and AMD."""

import json

import pytest
from harness import wire
from harness.marked import Marked
from harness.result import only, select
from harness.running import Running
from harness.scenes import OTHER_USER, needs_root, writes

ASSOCIATION, SNC_CONFIG = 0xC8F, 0xCA0
LAST, TOTAL, LOCAL, PEAK, JOINT = (wire.Event(wire.RDT, counter) for counter in range(5))
CHUNK = 9 << 18  # a whole number of counts on every simulated model
REST = 0.1  # seconds until the daemon looks again at RMIDs that it found in use
ONE_SOCKET = "sockets=1 cores=4 threads=1"


def work(daemon, cpu, **chunks):
    amounts = " ".join(f"{name.replace('_', '-')}={n * CHUNK}" for name, n in chunks.items())
    daemon.machine(f"work --cpu {cpu} {amounts}")


def chunks(reply):
    return [value / CHUNK if isinstance(value, int) else value for value in reply.outcomes]


def rmid(daemon, cpu):
    return daemon.machine.peek(f"cpu:{cpu}", ASSOCIATION) & 0xFFFFFFFF


def refusal(client, cpus=(0,)):
    reply = client.ask(wire.acquire(cpus, [LAST]))
    assert reply.code != wire.OK
    return reply.text()


def is_granted(client):
    return client.ask(wire.acquire([0], [LAST])).code == wire.OK


def total(result, event):
    return only(select(result["totals"]["counts"], event=event))


@pytest.mark.parametrize("model", ["hsx", "bdx", "clx", "spr", "zen2", "zen5"])
def test_occupancy_is_in_bytes_whatever_the_scale(make_daemon, model):
    daemon = make_daemon(model)
    work(daemon, 0, l3_fill=7)
    result = daemon.stat("-c 0,1 -g L3_OCCUPANCY", f"work --cpu 0 l3-fill={2 * CHUNK}")
    assert [row["value"] for row in result.counts("L3_OCCUPANCY")] == [2 * CHUNK, 0]
    assert result.metric("L3 occupancy", id=0)["value"] == pytest.approx(2e-6 * CHUNK)


@pytest.mark.parametrize("model", ["bdx", "clx", "spr", "zen3", "zen4"])
def test_traffic_is_local_or_remote_and_survives_a_wrap(make_daemon, model):
    line = f"work --cpu 1 local-read={5 * CHUNK} remote-read={2 * CHUNK}"
    result = make_daemon(model).stat("-c 1 -g MEM_RDT", f"{line} + work --cpu 0 local-read=1e9")
    for name, n in (("Memory", 7), ("Local", 5), ("Remote", 2)):
        assert result.metric(f"{name} data volume")["value"] == pytest.approx(n * 1e-9 * CHUNK)


@pytest.mark.parametrize(
    "model, step", [("bdx", 3 << 37), ("spr", 9 << 40), ("zen2", 3 << 48), ("zen5", 3 << 48)]
)
def test_the_whole_width_of_a_traffic_count_is_used(make_daemon, connect, model, step):
    daemon = make_daemon(model)
    client = connect(daemon).acquire([0], [TOTAL])
    for n in (1, 2, 3):
        daemon.machine(f"work --cpu 0 local-read={step}")
        assert client.read().outcomes == [n * step]


def test_two_jobs_on_one_socket_each_see_their_own(make_daemon):
    daemon = make_daemon(f"spr {ONE_SOCKET}")
    first = Running(daemon, "-c 0,1 -g L3_OCCUPANCY -g MEM_RDT").started()
    second = Running(daemon, "-c 2,3 -g L3_OCCUPANCY -g MEM_RDT", OTHER_USER).started()
    work(daemon, "0,1", l3_fill=1, local_read=10)
    work(daemon, "2,3", l3_fill=3, remote_read=40)
    for result, held, moved in ((first.end(), 2, 20), (second.end(), 6, 80)):
        assert total(result, "L3_OCCUPANCY")["value"] == held * CHUNK
        assert total(result, "MBM_TOTAL_BYTES")["value"] == moved * CHUNK


def test_occupancy_is_a_level_with_a_peak_of_each_cpu_and_a_joint_one(make_daemon, connect):
    daemon = make_daemon("bdx")
    client = connect(daemon).acquire([0, 1], [LAST, PEAK, JOINT])
    work(daemon, 0, l3_fill=5)
    assert chunks(client.read()) == [5, 5, 5, 0, 0, 0]
    work(daemon, 1, l3_evict=3, l3_fill=4)
    assert chunks(client.read()) == [2, 5, 2, 4, 4, 4]
    work(daemon, 1, l3_evict=1)
    assert chunks(client.read(wire.RESTART)) == [1, 5, 2, 3, 4, 4]
    assert chunks(client.read()) == [1, 1, 1, 3, 3, 3]


def test_the_daemon_samples_by_itself_and_only_joint_peaks_add_up(make_daemon):
    daemon = make_daemon("bdx simulated-clock")
    running = Running(daemon, "-c 0,1 -g L3_OCCUPANCY").started()
    work(daemon, 0, l3_fill=5)
    work(daemon, 1, l3_fill=1)
    daemon.machine.advance(1)
    work(daemon, 1, l3_evict=5, l3_fill=3)
    result = running.end()
    totals = [total(result, f"L3_OCCUPANCY{end}") for end in ("", "_PEAK", "_JOINT_PEAK")]
    assert [row["value"] / CHUNK for row in totals] == [3, 5, 6]
    peak = only(select(result["totals"]["metrics"], name="L3 peak occupancy of one CPU"))
    assert peak["value"] == pytest.approx(5e-6 * CHUNK) and "highest" in totals[1]["note"]


def test_a_peak_is_kept_when_its_pass_ends(make_daemon, connect):
    daemon = make_daemon("bdx")
    client = connect(daemon).acquire([0], wire.passes([PEAK, JOINT], [TOTAL]), wire.MANUAL)
    work(daemon, 0, l3_fill=2)
    assert client.switch(1) == wire.OK
    work(daemon, 0, l3_evict=2)
    assert chunks(client.read()) == [2, 2, 0]


@pytest.mark.parametrize("model", ["spr", "zen4"])
def test_a_region_has_the_level_at_its_end_and_no_peak(make_daemon, model):
    daemon = make_daemon(f"{model} cores=1 threads=1 rdpmc=2")
    steps = f"pin=1 fill={CHUNK} repeat=2 [ begin=a fill={2 * CHUNK} end=a ] fill={CHUNK} read=a"
    events = "L3_OCCUPANCY,L3_OCCUPANCY_PEAK,L3_OCCUPANCY_JOINT_PEAK,MBM_LOCAL_BYTES"
    result = Marked(daemon, f"-c 1 -e {events}", steps).finish()
    assert result.sum("a", "L3_OCCUPANCY") == 5 * CHUNK
    assert result.sum("a", "MBM_LOCAL_BYTES") == 4 * CHUNK
    for event in ("L3_OCCUPANCY_PEAK", "L3_OCCUPANCY_JOINT_PEAK"):
        assert "peak is unknown" in only(result.counts_in("a", event))["reason"]
        assert f"{event}=nan" in result.printed[0] and result.total(event) == 6 * CHUNK
    assert f"L3_OCCUPANCY={5 * CHUNK}" in result.printed[0]
    assert not [line for line in daemon.machine.trace() if line.startswith("rdpmc")]


def test_two_threads_of_one_cpu_do_not_double_its_occupancy(make_daemon):
    daemon = make_daemon("bdx cores=1 threads=1")
    steps = f"pin=1 fill={CHUNK} threads=2 [ pin=1 begin=a end=a ]"
    result = Marked(daemon, "-c 1 -e L3_OCCUPANCY", steps).finish()
    assert len(result.rows("a")) == 2
    assert only(only(result["region_totals"])["counts"])["value"] == CHUNK


def test_leases_share_the_rmid_of_a_cpu_and_keep_its_class(make_daemon, connect):
    daemon = make_daemon("clx")
    daemon.machine.poke("cpu:0", ASSOCIATION, 3 << 32)
    first = connect(daemon).acquire([0], [LAST, TOTAL])
    work(daemon, 0, l3_fill=1, local_read=1)
    tag = rmid(daemon, 0)
    second = connect(daemon, OTHER_USER).acquire([0, 1], [LAST, TOTAL])
    assert daemon.machine.peek("cpu:0", ASSOCIATION) == 3 << 32 | tag
    assert len({0, tag, rmid(daemon, 1)}) == 3
    assert chunks(first.release()) == [1, 1]
    daemon.machine.poke("cpu:0", ASSOCIATION, 5 << 32 | tag)
    work(daemon, 0, l3_fill=2, local_read=2)
    assert chunks(second.release()) == [3, 2, 0, 0]
    assert daemon.machine.peek("cpu:0", ASSOCIATION) == 5 << 32


@pytest.mark.parametrize("spec", ["bdx", "spr numa=2", "zen4"])
def test_registers_are_restored_after_a_release_and_after_a_kill(make_daemon, connect, spec):
    daemon = make_daemon(spec)
    daemon.machine.poke("cpu:1", ASSOCIATION, 2 << 32)
    before = daemon.machine.dump()
    connect(daemon).acquire([0, 1], [LAST, LOCAL]).release()
    assert daemon.machine.dump() == before
    connect(daemon).acquire([0, 1], [LAST, LOCAL])
    assert daemon.machine.dump() != before
    daemon.kill()
    daemon.start()
    assert daemon.machine.dump() == before


@pytest.mark.parametrize("model", ["clx", "zen4"])
@pytest.mark.parametrize("fault", ["rdt-error", "rdt-unavailable"])
def test_a_reading_with_an_error_bit_is_no_number(make_daemon, connect, model, fault):
    daemon = make_daemon(model)
    client = connect(daemon).acquire([0], [LAST, TOTAL, PEAK])
    daemon.machine(f"fault {fault}")
    assert all("no valid reading" in outcome for outcome in client.read().outcomes)


@pytest.mark.parametrize("spec", ["clx rmids=24", "bdx rmids=40"])
def test_the_erratum_of_the_higher_rmids_is_corrected(make_daemon, connect, spec):
    daemon = make_daemon(f"{spec} sockets=1 cores=18")
    cpus = range(20 if "24" in spec else 36)
    client = connect(daemon).acquire(cpus, [LAST, TOTAL, LOCAL])
    work(daemon, "all", l3_fill=1, local_read=1000)
    assert chunks(client.read()) == pytest.approx([1, 1000, 1000] * len(cpus), rel=1e-4)


def test_each_node_of_a_cluster_has_its_own_rmids_and_scale(make_daemon, connect):
    daemon = make_daemon("spr cores=4 threads=1 numa=2")
    client = connect(daemon).acquire(range(8), [LAST, LOCAL])
    assert daemon.machine.peek("cpu:4", SNC_CONFIG) == 0
    for cpu in range(8):
        work(daemon, cpu, l3_fill=cpu + 1, local_read=cpu + 11)
    assert chunks(client.read()) == [cpu + more for cpu in range(8) for more in (1, 11)]


def test_each_ccx_is_a_cache_of_its_own(make_daemon, connect):
    daemon = make_daemon(f"zen3 {ONE_SOCKET} ccxs=2")
    client = connect(daemon).acquire([0, 2], [LAST])
    assert rmid(daemon, 0) == rmid(daemon, 2) != 0
    work(daemon, "0,2", l3_fill=3)
    work(daemon, 3, l3_evict=1)
    assert chunks(client.read()) == [3, 2]


def leave_lines(daemon, client, cpus):
    client.acquire(cpus, [LAST])
    work(daemon, ",".join(map(str, cpus)), l3_fill=1)
    client.release()


def test_an_rmid_is_held_back_until_it_has_drained_even_by_the_next_daemon(make_daemon, connect):
    daemon = make_daemon(f"bdx {ONE_SOCKET} rmids=4 simulated-clock")
    leave_lines(daemon, connect(daemon), [0, 1])
    daemon.restart()
    assert connect(daemon).acquire([1], [LAST]).read().outcomes == [0]
    client = connect(daemon)
    assert "every RMID is in use" in refusal(client)
    work(daemon, 3, l3_evict=1)
    daemon.machine.advance(REST)
    assert is_granted(client)
    assert client.read().outcomes == [0]


@needs_root
def test_one_user_cannot_leave_all_rmids_to_drain(make_daemon, connect):
    daemon = make_daemon(f"bdx {ONE_SOCKET} rmids=8 simulated-clock")
    client = connect(daemon)
    leave_lines(daemon, client, range(4))
    assert "your earlier measurements" in refusal(client)
    assert is_granted(connect(daemon, OTHER_USER))
    work(daemon, 3, l3_evict=1)
    daemon.machine.advance(REST)
    assert client.ask(wire.acquire([2], [LAST])).code == wire.OK


def test_quick_runs_that_leave_nothing_never_meet_the_cap(make_daemon, connect):
    client = connect(make_daemon(f"bdx {ONE_SOCKET} rmids=8"))
    for _ in range(10):
        assert client.acquire(range(4), [LAST]).release().outcomes == [0] * 4


def test_the_rmids_of_another_tool_are_left_alone(make_daemon, connect):
    daemon = make_daemon("bdx")
    daemon.machine.poke("cpu:1", ASSOCIATION, 1)
    client = connect(daemon)
    assert "held outside pmugate" in refusal(client, [1]) and rmid(daemon, 1) == 1
    daemon.restart()
    client = connect(daemon).acquire([0], [LAST])
    work(daemon, 1, l3_fill=1)
    assert client.read().outcomes == [0]
    daemon.machine.poke("cpu:0", ASSOCIATION, 9)
    assert client.release().outcomes[0].startswith("disturbed") and rmid(daemon, 0) == 9


@needs_root
def test_occupancy_does_not_outlast_a_pause(make_daemon):
    daemon = make_daemon("bdx simulated-clock")
    running = Running(daemon, "-c 0 -e L3_OCCUPANCY").started()
    work(daemon, 0, l3_fill=1)
    daemon.machine.advance(1)
    for order in ("pause", "resume"):
        assert daemon.pmugate(f"admin {order}", uid=0).returncode == 0
    daemon.machine.advance(1)
    assert rmid(daemon, 0)
    assert running.end().count("L3_OCCUPANCY")["status"] == "disturbed"


def unit_findings(daemon):
    findings = json.loads(daemon.pmugate("doctor --format json").stdout)["findings"]
    return [row for row in findings if row["message"].startswith("rdt:")]


def change_mounts(daemon, command):
    daemon.machine(f"{command} + advance 0.002")  # the daemon looks at most once a millisecond


def test_nothing_is_written_while_resctrl_is_mounted(make_daemon, connect):
    daemon = make_daemon("spr numa=2 resctrl simulated-clock")
    client = connect(daemon)
    assert "resctrl is mounted" in refusal(client)
    assert "resctrl is mounted" in only(unit_findings(daemon))["message"]
    assert not [w for w in writes(daemon.machine) if w.split()[2] in ("0xc8d", "0xc8f", "0xca0")]
    change_mounts(daemon, "clear resctrl")
    assert is_granted(client) and only(unit_findings(daemon))["level"] == "ok"


def test_an_unreadable_list_of_mounts_does_not_pass_for_one_without_resctrl(make_daemon, connect):
    daemon = make_daemon("spr simulated-clock")
    daemon.machine("clear trace")
    change_mounts(daemon, "fault no-mounts")
    client = connect(daemon)
    assert "cannot tell whether resctrl" in refusal(client)
    assert not writes(daemon.machine)
    change_mounts(daemon, "clear no-mounts")
    assert is_granted(client)


def test_mounting_resctrl_ends_a_measurement_but_not_a_monitor(make_daemon, connect):
    daemon = make_daemon("zen4 simulated-clock")
    client = connect(daemon).acquire([0], [LAST, TOTAL])
    connect(daemon).acquire([1], [LAST], wire.BACKGROUND)
    change_mounts(daemon, "fault resctrl")
    assert all("resctrl is mounted" in outcome for outcome in client.read().outcomes)
    assert rmid(daemon, 0) == 0 and only(unit_findings(daemon))["level"] == "warning"
    daemon.machine.advance(1)
    assert rmid(daemon, 1) == 0
    change_mounts(daemon, "clear resctrl")
    daemon.machine.advance(1)
    assert rmid(daemon, 1) != 0


@pytest.mark.parametrize("grants", ["rdt", "uncore", "core kernel energy any-cpu"])
def test_it_takes_the_rdt_grant_which_uncore_implies(make_daemon, connect, grants):
    daemon = make_daemon("bdx", f"[everyone]\nallow = {grants}\n")
    daemon.machine("clear trace")
    if " " in grants:
        assert "grant 'rdt'" in refusal(connect(daemon)) and not daemon.machine.trace()
    else:
        assert is_granted(connect(daemon))


@pytest.mark.parametrize("spec", ["skx", "clx no-rdt", "zen4 no-rdt"])
def test_a_cpu_without_it_is_quiet_until_asked(make_daemon, connect, spec):
    daemon = make_daemon(spec)
    assert not unit_findings(daemon) and "unit rdt" not in daemon.log
    assert "\nrdt" not in daemon.pmugate("info").stdout
    assert "does not offer" in refusal(connect(daemon))
