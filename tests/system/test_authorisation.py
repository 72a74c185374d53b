"""Who may measure what, and on which CPUs."""

import grp
import shutil

import pytest
from harness import ALL_GRANTS, USER, Result, wire
from harness.build import finish, spawn
from harness.scenes import BRANCHES, CAS_READS, OTHER_USER, needs_root, wait_until, writes
from harness.wire import core, imc

VERSIONS = pytest.mark.parametrize("spec", ["skx", "skx cgroup-v1"], ids=["v2", "v1"])


def attempt(client, cpus, events=tuple(core(BRANCHES))):
    reply = client.ask(wire.acquire(cpus, events))
    if reply.code == wire.OK:
        client.release()
    return reply


def measurable(client):
    return [cpu for cpu in range(8) if attempt(client, [cpu]).code == wire.OK]


@needs_root
@VERSIONS
def test_users_on_disjoint_cpusets_cannot_reach_each_other(make_daemon, connect, spec):
    daemon = make_daemon(spec)
    machine = daemon.machine
    machine(f"cgroup {USER} /jobs/a 0,4 + cgroup {OTHER_USER} /jobs/b 2-3")
    ours, theirs = connect(daemon), connect(daemon, OTHER_USER)
    assert (measurable(ours), measurable(theirs)) == ([0, 4], [2, 3])

    theirs.acquire([2], core(BRANCHES) + imc(CAS_READS))
    machine("clear trace")
    for cpus, events in ([2], core(BRANCHES)), ([0, 2], core(0xC5)), ([2], imc(CAS_READS)):
        reply = attempt(ours, cpus, events)
        assert reply.code == wire.E_DENIED and "CPU 2 is not in your cpuset" in reply.text()
    assert ours.read().code == ours.release().code == wire.E_REQUEST
    assert machine.trace() == []


def test_a_cgroup_without_a_cpuset_has_its_parents(make_daemon, connect):
    daemon = make_daemon()
    daemon.machine(f"cgroup {USER} '/jobs/a/step (deleted)' 1,6 inherited")
    assert measurable(connect(daemon)) == [1, 6]


@pytest.mark.parametrize(
    "spec,how",
    [
        ("skx", "unreadable"),
        ("skx", "unreadable inherited"),
        ("skx cgroup-v1", "unreadable"),
        ("skx cgroup-v1", "inherited"),
    ],
)
def test_a_cpuset_that_cannot_be_read_is_a_refusal(make_daemon, connect, spec, how):
    daemon = make_daemon(spec)
    daemon.machine(f"cgroup {USER} /jobs/a/step 0 {how}")
    reply = attempt(connect(daemon), [0])
    assert reply.code == wire.E_DENIED and "cannot read the cpuset" in reply.text()


@VERSIONS
def test_a_shrinking_cpuset_ends_only_what_it_lost(make_daemon, connect, spec):
    daemon = make_daemon(spec)
    machine = daemon.machine
    machine(f"cgroup {USER} /a 0-2")
    client = connect(daemon).acquire([0, 1, 2], core(BRANCHES) + imc(CAS_READS))
    machine(f"cgroup {USER} /a 1 + tick --cpu 0-2 1000")
    for _ in ("shrunk", "grown again"):
        reply = client.read()
        counts = reply.outcomes
        assert counts[1] == machine.truth("cpu:1", BRANCHES)
        assert sum(counts[3:9]) == machine.truth("imc:0", CAS_READS)
        for i in (0, 2, *range(9, 15)):
            assert counts[i].startswith("unavailable: the CPU left the caller's cpuset")
            assert (reply.values[i].amount, reply.values[i].total) == (0, 0)
        machine(f"cgroup {USER} /a 0-2")


@pytest.mark.parametrize("move", ["/jobs/a 1", "/jobs/a 0 unreadable", "/user.slice 0"])
def test_a_silent_client_is_checked_too(make_daemon, connect, move):
    daemon = make_daemon("skx", "[daemon]\npoll-ms = 5\njob-cgroups = /jobs\n" + ALL_GRANTS)
    before = daemon.machine.dump()
    daemon.machine(f"cgroup {USER} /jobs/a 0")
    client = connect(daemon).acquire([0], core(BRANCHES))
    daemon.machine(f"cgroup {USER} {move}")
    wait_until(lambda: daemon.machine.dump() == before)
    assert client.read().outcomes[0].startswith("unavailable")
    assert f"revoked 1 values of lease 1: uid {USER}" in daemon.log


@VERSIONS
def test_with_job_cgroups_only_jobs_may_measure(make_daemon, connect, spec):
    daemon = make_daemon(spec, "[daemon]\njob-cgroups = /slurm/ /pbs/jobs\n" + ALL_GRANTS)
    client = connect(daemon)
    assert "only jobs may measure" in attempt(client, [0]).text()
    jobs = ["/slurm/job_1/step_0", "/pbs/jobs/7"]
    for path in jobs + ["/slurm2/job_1", "/pbs", "/user.slice/slurm/job_1"]:
        daemon.machine(f"cgroup {USER} {path} 0")
        assert measurable(client) == ([0] if path in jobs else []), path


def test_any_cpu_needs_neither_a_job_nor_a_cpuset(make_daemon, connect):
    daemon = make_daemon("skx", "[daemon]\njob-cgroups = /jobs\n[everyone]\nallow = core any-cpu\n")
    daemon.machine(f"cgroup {USER} /system.slice/monitor 0 unreadable")
    assert measurable(connect(daemon)) == list(range(8))


NEEDS = [
    (core(BRANCHES), {"core"}),
    (core(BRANCHES | wire.KERNEL_MODE), {"core", "kernel"}),
    ([wire.Event(wire.CORE, 0xC0 | wire.KERNEL_MODE)], {"core", "kernel"}),
    (core(BRANCHES | wire.ANY_THREAD), {"core", "uncore"}),
    (core(0x3C | wire.ANY_THREAD), {"core", "uncore"}),
    (imc(CAS_READS), {"uncore"}),
    ([wire.Event(wire.ENERGY, 0)], {"energy"}),
]


@pytest.mark.parametrize(
    "grants", ["core", "kernel", "rdt", "uncore", "energy", "any-cpu", "core kernel", "core uncore"]
)
def test_each_grant_allows_its_own_events_and_no_others(make_daemon, connect, grants):
    daemon = make_daemon("skx", f"[everyone]\nallow = {grants}\n")
    daemon.machine("tick --cpu 0 1")
    client = connect(daemon)
    for events, needed in NEEDS:
        daemon.machine("clear trace")
        reply, missing = attempt(client, [0], events), needed - set(grants.split())
        assert reply.code == (wire.E_DENIED if missing else wire.OK), events
        if missing:
            assert all(grant in reply.text() for grant in missing) and daemon.machine.trace() == []


def test_what_lacks_a_grant_is_unavailable_and_the_rest_is_measured(make_daemon):
    daemon = make_daemon("skx", "[everyone]\nallow = core\n")
    daemon.machine("clear trace")
    result = daemon.stat("-c 0 -g MEM", "work --cpu 0 instructions=1000 cycles=500")
    assert result.metric("CPI")["value"] == 0.5
    assert "grant 'uncore'" in result.metric("Memory bandwidth")["reason"]
    assert not [line for line in daemon.machine.trace() if line.startswith("pci")]


@needs_root
def test_rules_of_users_and_groups_add_up(make_daemon, connect):
    named = next(group for group in grp.getgrall() if group.gr_gid)
    config = f"[group 7001]\nallow = core\n[group {named.gr_name}]\nallow = uncore\n"
    daemon = make_daemon("skx", config + f"[user {OTHER_USER}]\nallow = uncore\n")
    cases = [
        (USER, {}, (False, False)),
        (7001, {"group": USER}, (False, False)),
        (USER, {"group": OTHER_USER}, (False, False)),
        (USER, {"group": 7001}, (True, False)),
        (USER, {"extra_groups": [*range(5000, 7002)]}, (True, False)),
        (USER, {"extra_groups": [named.gr_gid, 7001]}, (True, True)),
        (OTHER_USER, {}, (False, True)),
        (OTHER_USER, {"extra_groups": [7001]}, (True, True)),
        (0, {}, (True, True)),
    ]
    for uid, ids, expected in cases:
        client = connect(daemon, uid, **ids)
        codes = [attempt(client, [0], events).code for events in (core(BRANCHES), imc(CAS_READS))]
        assert codes == [wire.OK if may else wire.E_DENIED for may in expected], (uid, ids)


@pytest.mark.parametrize("reap", [True, False], ids=["exits", "zombie"])
@VERSIONS
def test_a_connection_is_worthless_once_its_process_has_ended(make_daemon, connect, spec, reap):
    daemon = make_daemon(spec)
    before = daemon.machine.dump()
    idle, holder = connect(daemon), connect(daemon)
    holder.acquire([0], core(BRANCHES))
    unseen = connect(daemon)
    for client in idle, holder, unseen:
        client.end_process(reap)
    for client in idle, unseen:
        reply = attempt(client, [0])
        assert reply.code == wire.E_DENIED and "has ended" in reply.text()
    assert holder.read().outcomes[0].startswith("unavailable: the process")
    assert daemon.machine.dump() == before


def test_a_container_needs_only_the_socket_and_keeps_its_cpuset(make_daemon):
    unshare = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if not shutil.which("unshare") or finish(spawn([*unshare, "true"], {})).returncode:
        pytest.skip("ordinary users cannot make namespaces here")
    daemon = make_daemon("skx", "[everyone]\nallow = core\n")
    daemon.machine(f"cgroup {USER} /a 0")
    script = f"""set -e
        mount -t tmpfs none /run; touch /run/s; mount --bind {daemon.socket} /run/s
        for hidden in {daemon.directory} /sys; do mount -t tmpfs none $hidden; done
        exec "$@" """
    tick = daemon.machine.command("tick --cpu 0 1000")

    def stat(*arguments):
        command = [daemon.machine.build.pmugate, "stat", *arguments, "--format", "json", "--"]
        env = {**daemon.env, "PMUGATE_SOCKET": "/run/s"}
        return finish(spawn([*unshare, "sh", "-c", script, "sh", *command, *tick], env))

    done = stat("-c", "0", "-e", "rc4")
    assert done.returncode == 0, done.stderr
    assert Result(done.stderr).total("rc4") == daemon.machine.truth("cpu:0", BRANCHES)
    # Root of a namespace is nobody special.
    assert stat("-c", "1", "-e", "rc4").returncode == 77
    assert stat("-c", "0", "-e", "UNC_M_CAS_COUNT.RD").returncode == 77


FORBIDDEN = {
    # Pin control, the interrupt, the enable, and all from 32 up, which has adaptive PEBS.
    "core": (core(BRANCHES)[0], [19, 20, 22, *range(32, 64)]),
    "fixed": (core(0xC0)[0], [19, 20, 22, *range(32, 64)]),
    # The reset, the overflow interrupt, the enable and reserved bits.
    "imc": (imc(CAS_READS)[0], [16, 17, 19, 20, 21, 22, *range(32, 64)]),
    "energy": (wire.Event(wire.ENERGY, 0), range(2, 64)),
}


@pytest.mark.parametrize("name", FORBIDDEN)
def test_no_grant_allows_a_forbidden_bit(make_daemon, name):
    event, bits = FORBIDDEN[name]
    daemon = make_daemon()
    daemon.machine("clear trace")
    with wire.Connection(daemon.socket) as client:
        for bit in bits:
            events = core(0xC5) + [event._replace(config=event.config | 1 << bit)]
            assert attempt(client, [0], events).code == wire.E_EVENT, bit
    assert writes(daemon.machine) == []
