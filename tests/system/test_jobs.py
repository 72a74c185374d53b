"""The daemon knows the node's jobs, and no user sees or stalls another."""

import array
import grp
import json
import os
import pwd
import re
import signal
import socket
import struct
from pathlib import Path

import pytest
from harness import USER, wire
from harness.build import finish
from harness.scenes import BRANCHES, CAS_READS, OTHER_USER, needs_root, slow_to_close, wait_until
from harness.wire import core, imc

pytestmark = needs_root

NODE = "sockets=2 cores=4 threads=1"  # socket 0 has the CPUs 0 to 3
SCOPE = "/system.slice/slurmstepd.scope"
SHARED = "[everyone]\nallow = core rdt\nwhen-alone = uncore energy\n"
LAYOUTS = {
    "v2": ("", "", SCOPE + "/job_{n}"),
    "sluid": ("", "", SCOPE + "/s8FJ3K2M9QZ00{n}"),
    "own-slice": ("", "", "/hpc.slice/slurmstepd.scope/job_{n}"),
    "several-slurmd": ("", "", "/system.slice/n01_slurmstepd.scope/job_{n}"),
    "v1": ("cgroup-v1", "", "/slurm/uid_{uid}/job_{n}"),
    "pbs": ("", "[daemon]\njob-cgroups = /pbs\n", "/pbs/{n}.server"),
}


def start_job(daemon, n, uid, cpus, path=SCOPE + "/job_{n}"):
    daemon.machine(f"cgroup {uid} {path.format(n=n, uid=uid)} {cpus}")


def attempt(client, cpu, events):
    reply = client.ask(wire.acquire([cpu], events))
    if reply.code == wire.OK:
        client.release()
    return reply


def measurable(client, events=tuple(core(BRANCHES))):
    return [cpu for cpu in range(8) if attempt(client, cpu, events).code == wire.OK]


@pytest.fixture
def node(make_daemon):
    return make_daemon(f"skx {NODE}", SHARED)


@pytest.mark.parametrize("layout", ["v2", "sluid", "own-slice", "several-slurmd", "v1"])
def test_a_login_cannot_measure_another_users_job(make_daemon, connect, layout):
    spec, _, path = LAYOUTS[layout]
    daemon = make_daemon(f"skx {NODE} {spec}", "[everyone]\nallow = core\n")
    login = connect(daemon)
    start_job(daemon, 1, OTHER_USER, "2-5", path)
    assert measurable(login) == [0, 1, 6, 7]
    assert "CPU 2 belongs to another user's job" in attempt(login, 2, core(BRANCHES)).text()
    assert measurable(connect(daemon, 0)) == list(range(8))
    daemon.machine("rmcgroup " + path.format(n=1, uid=OTHER_USER))
    assert measurable(login) == list(range(8))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_when_alone_ends_as_another_user_arrives(make_daemon, connect, layout):
    spec, config, path = LAYOUTS[layout]
    daemon = make_daemon(f"skx {NODE} {spec}", config + SHARED)
    start_job(daemon, 2, USER, "1", path)  # the user's own other job does no harm
    start_job(daemon, 1, USER, "0,4", path)
    client = connect(daemon).acquire([0, 4], imc(CAS_READS))
    daemon.machine("tick --cpu 0,4 1000")
    assert sum(client.read().outcomes) == daemon.machine.truth("imc", CAS_READS) > 0

    start_job(daemon, 3, OTHER_USER, "3", path)
    wait_until(lambda: "revoked 6 values of lease 1" in daemon.log)  # without being asked
    daemon.machine("rmcgroup " + path.format(n=3, uid=OTHER_USER))
    reply = client.read()
    assert all("only while no other user's job" in text for text in reply.outcomes[:6])
    assert all((value.amount, value.total) == (0, 0) for value in reply.values[:6])
    assert sum(reply.outcomes[6:]) == daemon.machine.truth("imc:1", CAS_READS)


def test_a_job_that_pre_empts_takes_the_cpus_from_a_token_too(node, connect):
    start_job(node, 1, USER, "0-1")
    client = connect(node).acquire([0, 1], core(BRANCHES))
    start_job(node, 2, OTHER_USER, "1")
    reader = connect(node)
    assert reader.read(wire.ONE_CPU, 0, client.token).outcomes == [0]
    assert reader.read(wire.ONE_CPU, 1, client.token).outcomes == [
        "unavailable: another user's job got the CPU during the measurement"
    ]


@pytest.mark.parametrize("reading", ["whole", "one CPU", "boundary", "last"])
def test_a_job_that_begins_during_a_reading_is_in_none_of_its_counts(make_daemon, connect, reading):
    daemon = make_daemon("zen4 sockets=1 cores=4 threads=1 simulated-clock", SHARED)
    start_job(daemon, 1, USER, "0")
    client = connect(daemon).acquire([0], [wire.Event(wire.ENERGY, 0)])
    start_job(daemon, 2, 0, "3")
    assert client.read().outcomes == [0]
    daemon.machine(f"fault job-cuts-in={OTHER_USER}")
    flags = {"whole": 0, "one CPU": wire.ONE_CPU, "boundary": wire.ONE_CPU | wire.NO_CORE}
    reply = client.release() if reading == "last" else client.read(flags[reading])
    (outcome,) = reply.outcomes
    assert "only while no other user's job" in str(outcome)


def test_a_cgroup_without_a_users_process_is_no_job(node, connect):
    start_job(node, 1, USER, "0-1")
    node.machine(f"cgroup 0 {SCOPE}/job_2 0-7 + cgroup 4444 {SCOPE}/system 0-7")
    assert measurable(connect(node), imc(CAS_READS)) == [0, 1]


def test_what_a_finished_job_leaves_behind_keeps_no_cpu(node, connect):
    start_job(node, 1, OTHER_USER, "0-1")
    assert measurable(connect(node)) == [2, 3, 4, 5, 6, 7]
    start_job(node, 1, OTHER_USER, "0-1 pid=0")
    assert measurable(connect(node)) == [2, 3, 4, 5, 6, 7]  # as between two steps
    start_job(node, 2, USER, "0-1")
    assert measurable(connect(node)) == [0, 1]


def test_by_default_a_member_sees_no_socket_of_another_users_job(make_daemon, connect):
    shipped = (Path(__file__).parents[2] / "accessd/dist/accessd.conf").read_text()
    daemon = make_daemon(f"skx {NODE}", shipped.replace("[group pmugate]", f"[user {USER}]"))
    assert measurable(connect(daemon), imc(CAS_READS)) == list(range(8))
    start_job(daemon, 1, OTHER_USER, "2")
    assert measurable(connect(daemon), imc(CAS_READS)) == [4, 5, 6, 7]


@pytest.mark.parametrize("ending", ["job_2", "job_2/step_0"])
def test_a_job_that_ends_before_its_user_is_seen_counts_as_anothers(make_daemon, connect, ending):
    daemon = make_daemon(f"skx {NODE} simulated-clock", SHARED)
    start_job(daemon, 1, USER, "0,4")
    client = connect(daemon).acquire([0, 4], core(BRANCHES) + imc(CAS_READS))
    daemon.machine(f"cgroup 0 {SCOPE}/job_2 3 + cgroup 0 {SCOPE}/{ending} 3 + advance 0")
    assert client.read().outcomes == [0] * 14
    daemon.machine(f"rmcgroup {SCOPE}/{ending} + advance 0")
    lost = [str(outcome) for outcome in client.release().outcomes if outcome != 0]
    assert len(lost) == 6 and all("only while no other user's job" in text for text in lost)

    jobs = json.loads(daemon.pmugate("status --format json").stdout)["jobs"]
    assert [job["user"] for job in jobs[1:]] == ([] if ending == "job_2" else ["unknown"])
    start_job(daemon, 2, USER, "3")
    assert measurable(connect(daemon), imc(CAS_READS)) == [3]


def test_a_job_that_fails_to_start_costs_the_others_nothing(make_daemon, connect):
    daemon = make_daemon(f"skx {NODE} simulated-clock", SHARED)
    start_job(daemon, 1, USER, "0")
    client = connect(daemon).acquire([0], core(BRANCHES) + imc(CAS_READS))
    daemon.machine(f"cgroup 0 {SCOPE}/job_2 0-7 + advance 0 + rmcgroup {SCOPE}/job_2 + advance 0")
    assert client.read().outcomes == [0] * 7


def test_the_first_prolog_after_a_boot_can_grant_under_cgroup_v1(make_daemon, connect):
    daemon = make_daemon(f"skx {NODE} cgroup-v1", "[everyone]\nallow = core\n")
    assert daemon.pmugate(f"admin grant {USER} uncore --job 1", uid=0).returncode == 0
    start_job(daemon, 1, USER, "0-1", LAYOUTS["v1"][2])
    assert measurable(connect(daemon), imc(CAS_READS)) == [0, 1]


def test_status_the_log_and_doctor_name_the_job(node, connect):
    start_job(node, 7, USER, "0-1")
    start_job(node, 10, OTHER_USER, "2")
    connect(node).acquire([0], core(BRANCHES) + imc(CAS_READS))
    status = json.loads(node.pmugate("status --format json").stdout)
    jobs = [(job["id"], job["uid"], job["cpus"]) for job in status["jobs"]]
    assert jobs == [("7", USER, "0-1"), ("10", OTHER_USER, "2")]
    assert [lease["job"] for lease in status["leases"]] == ["7"]
    assert re.search(r"\(job 7\) +1 +counting +1 ", node.pmugate("status").stdout)  # and its id
    assert ", job 7: 7 values" in node.log and "denied 'uncore' in lease 1" in node.log

    node.machine(f"cgroup {USER} /user.slice 0-7")
    done = node.pmugate(f"doctor --user {USER} --job 7 --format json", uid=0)
    messages = [finding["message"] for finding in json.loads(done.stdout)["findings"]]
    assert "your job 7 has 2 of the 8 CPUs" in messages
    assert any("MEM," in text and "'uncore' only on a socket where" in text for text in messages)
    done = node.pmugate(f"doctor --user {USER} --job 10", uid=0)
    assert done.returncode == 77 and "has no job 10" in done.stdout
    assert "uid 0 has no job 7" in node.pmugate("doctor --job 7", uid=0).stdout
    assert node.pmugate(f"doctor --user {OTHER_USER}").returncode == 77


def test_doctor_does_not_blame_a_grant_for_a_unit_that_the_chip_lacks(make_daemon):
    daemon = make_daemon(f"spr {NODE}", SHARED)
    findings = json.loads(daemon.pmugate("doctor --format json").stdout)["findings"]
    messages = [finding["message"] for finding in findings]
    assert "HBM: the unit 'hbm' is absent or does not work" in messages
    assert any("'uncore energy' only while no other user's job" in text for text in messages)


def test_a_supposed_job_measures_nothing(node, connect):
    start_job(node, 7, USER, "0-1")
    client = connect(node)
    assert client.ask(wire.request(wire.SUPPOSE_JOB, struct.pack("256s", b"7"))).code == wire.OK
    assert measurable(client) == []


@pytest.mark.parametrize("holder,flags", [(0, 0), (USER, wire.BACKGROUND)])
def test_running_totals_begin_with_the_users_first_lease(node, connect, holder, flags):
    connect(node, holder).acquire([0], core(BRANCHES), flags)
    node.machine("tick --cpu 0 1000")
    before = node.machine.truth("cpu:0", BRANCHES)
    first = connect(node).acquire([0], core(BRANCHES))
    node.machine("tick --cpu 0 1000")
    second = connect(node).acquire([0], core(BRANCHES))
    node.machine("tick --cpu 0 1000")
    (one,), (two,) = first.release().values, second.release().values
    assert one.tally == two.tally
    assert one.amount == one.total == two.total == node.machine.truth("cpu:0", BRANCHES) - before

    node.machine("tick --cpu 0 1000")
    (later,) = connect(node).acquire([0], core(BRANCHES)).read().values
    assert later.total == 0 and later.tally != one.tally


@pytest.mark.parametrize("first", [b"", wire.request(wire.HELLO)], ids=["empty", "request"])
def test_a_descriptor_whose_close_waits_delays_nobody(node, connect, first):
    sender, other = connect(node), connect(node, OTHER_USER)
    with socket.create_server(("127.0.0.1", 0)) as server:
        node.process.send_signal(signal.SIGSTOP)  # so that ours is not the last close
        for packet in first, wire.request(wire.HELLO):
            with slow_to_close(server) as slow:
                rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [slow.fileno()]))
                sender.socket.sendmsg([packet], [rights])
        node.process.send_signal(signal.SIGCONT)
        wait_until(lambda: "may not have descriptors attached" in node.log)
        assert measurable(other) == list(range(8))
        assert node.stop() == 0


def test_a_group_holds_for_a_process_that_does_not_carry_it(make_daemon, connect):
    daemon = make_daemon(f"skx {NODE} simulated-clock", "[group late]\nallow = core\n", start=False)
    member, groups = pwd.getpwnam("nobody"), daemon.directory / "group"
    groups.write_text("root:x:0:\n")
    groups.chmod(0o644)
    script = f'mount --bind {groups} /etc/group && exec "$@"'
    daemon.wrapper = ["unshare", "--mount", "sh", "-c", script, "sh"]
    daemon.start()
    assert measurable(connect(daemon, member.pw_uid)) == []

    gid = max(group.gr_gid for group in grp.getgrall() if group.gr_gid < 60000) + 1
    groups.write_text(f"root:x:0:\nlate:x:{gid}:nobody\n")
    daemon.machine.advance(6)
    assert measurable(connect(daemon, member.pw_uid)) == list(range(8))
    assert measurable(connect(daemon, OTHER_USER)) == []


def test_an_outage_of_the_directory_service_revokes_no_member(make_daemon, connect):
    config = "[group local]\nallow = core\n"
    daemon = make_daemon(f"skx {NODE} simulated-clock", config, start=False)
    users, groups = daemon.directory / "passwd", daemon.directory / "group"
    known = f"root:x:0:0::/:\nremote:x:{USER}:{USER}::/:\n"
    users.write_text(known)
    groups.write_text("local:x:7777:remote\n")
    for file in users, groups:
        file.chmod(0o644)
    script = f'mount --bind {users} /etc/passwd && mount --bind {groups} /etc/group && exec "$@"'
    daemon.wrapper = ["unshare", "--mount", "sh", "-c", script, "sh"]
    daemon.start()

    users.write_text("root:x:0:0::/:\n")
    daemon.machine.advance(61)
    assert measurable(connect(daemon)) == list(range(8))
    assert daemon.pmugate("admin reload", uid=0).returncode == 0
    assert measurable(connect(daemon)) == list(range(8))

    users.write_text(known)
    groups.write_text("local:x:7777:\n")
    daemon.machine.advance(61)
    assert measurable(connect(daemon)) == []


def test_drop_ins_add_to_the_policy_and_check_lists_every_fault(node):
    folder = node.directory / "accessd.conf.d"
    folder.mkdir(0o755)
    (folder / "10-a.conf").write_text(f"[user {USER}]\nallow = kernel\n")
    (folder / "10-a.conf.rpmsave").write_text("nonsense\n")
    assert node.pmugate("admin reload", uid=0).returncode == 0
    policy = node.pmugate("admin policy", uid=0).stdout
    assert f"[user {USER}]\nallow = kernel\n" in policy and "when-alone = uncore energy" in policy

    lines = ["[everyone]", "allow = cor", "what", "when-alone = any-cpu", "[oops]", "a = 1"]
    lines += ["b = 2", "[daemon", "[daemon]", "poll-ms = 0"]
    (folder / "20-b.conf").write_text("\n".join(lines))
    assert finish(node.launch("--check")).returncode == 78
    faults = [line.split(":")[2] for line in node.log.splitlines() if "20-b.conf" in line]
    assert faults == ["2", "3", "4", "5", "8", "10"]


def test_systemd_is_told_once_the_socket_is_there(make_daemon):
    daemon = make_daemon(start=False)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(daemon.directory / "notify"))
        manager.settimeout(wire.TIMEOUT)
        daemon.wrapper = ["env", f"NOTIFY_SOCKET={manager.getsockname()}"]
        daemon.process = daemon.launch()
        assert manager.recv(100) == b"READY=1" and daemon.socket.is_socket()


def test_a_drain_waits_for_all_but_background_leases(node, connect):
    connect(node).acquire([0], core(BRANCHES), wire.BACKGROUND)
    ending, stuck = (connect(node).acquire([cpu], core(BRANCHES)) for cpu in (1, 2))
    drain = node.spawn("admin drain", uid=0)
    wait_until(lambda: "draining" in node.log)
    assert attempt(connect(node), 3, core(BRANCHES)).code == wire.E_BUSY
    node.machine("tick --cpu 1 1000")
    assert ending.release().outcomes == [node.machine.truth("cpu:1", BRANCHES)]
    assert drain.poll() is None

    assert node.pmugate("admin end 3").returncode == 77
    assert node.pmugate("admin end 9", uid=0).returncode == 64
    assert node.pmugate("admin end 3", uid=0).returncode == 0
    assert finish(drain).returncode == 0
    assert stuck.read().outcomes == ["unavailable: the administrator ended this measurement"]
    node.restart()
    assert "stopping" in node.log and "the stop ends lease 1" in node.log
    assert measurable(connect(node)) == list(range(8))


def test_a_drain_waits_for_every_run_of_a_series(node):
    gate = node.machine.directory / "gate"
    os.mkfifo(gate)
    gate.chmod(0o666)
    stat = node.spawn(f"stat -c 0 -r 3 -e branches --format json -- sh -c ': <{gate}'")
    wait_until(lambda: "granted lease 1" in node.log)
    drain = node.spawn("admin drain", uid=0)
    wait_until(lambda: "draining" in node.log)
    assert node.pmugate("stat -c 1 -r 2 -e branches -- true").returncode == 75
    for lease in 1, 2, 3:
        wait_until(lambda: f"granted lease {lease}" in node.log)
        assert drain.poll() is None
        gate.write_text("")
    done = finish(stat)
    assert done.returncode == 0 and "could not be made" not in done.stdout + done.stderr
    assert finish(drain).returncode == 0
