"""Several leases at once: side by side, on one counter, in the queue and in the background."""

import re

import pytest
from harness import ALL_GRANTS, USER, wire
from harness.scenes import (
    CAS_READS,
    CAS_WRITES,
    INSTRUCTIONS,
    OTHER_USER,
    PORTS,
    Run,
    needs_root,
    wait_until,
    writes,
)
from harness.wire import core, imc

FULL, OTHER_FULL = core(*PORTS[:4]), core(*PORTS[4:])


def truths(machine, encodings, target="cpu:0"):
    return [machine.truth(target, encoding) for encoding in encodings]


def enqueue(client, observer, events, wait=60000):
    waiting = observer.holders().count(0)
    client.socket.send(wire.acquire([0], events, wait=wait))
    wait_until(lambda: observer.holders().count(0) > waiting)
    return client


@pytest.mark.parametrize("model", ["skx", "hsx"])
def test_two_users_overlap_on_one_socket_and_both_are_exact(make_daemon, model):
    daemon = make_daemon(model)
    machine, before = daemon.machine, daemon.machine.dump()
    machine(f"cgroup {USER} /a 0-1 + cgroup {OTHER_USER} /b 0-1")

    def tick(n):
        machine(f"tick --cpu 0,1 {n}")
        return truths(machine, (CAS_READS, CAS_WRITES), "imc:0") + truths(machine, [INSTRUCTIONS])

    first = Run(daemon, "-c 0 -g MEM")
    second_began = tick(1000)
    second = Run(daemon, "-c 0,1 -g MEM", OTHER_USER)
    first_ended = tick(30000)
    results = [first.finish()]
    second_ended = tick(500000)
    results.append(second.finish())

    spans = [first_ended, [end - start for start, end in zip(second_began, second_ended)]]
    for result, span in zip(results, spans):
        events = ("UNC_M_CAS_COUNT.RD", "UNC_M_CAS_COUNT.WR", "INST_RETIRED.ANY")
        assert [result.total(event, id=0) for event in events] == span
    assert machine.dump() == before


def test_leases_coexist_while_counters_last(make_daemon, connect):
    daemon = make_daemon()
    clients = [connect(daemon).acquire([0], core(port)) for port in PORTS[:4]]
    assert connect(daemon).ask(wire.acquire([0], core(PORTS[4]))).code == wire.E_BUSY
    connect(daemon).acquire([1], core(PORTS[4]))
    daemon.machine("tick --cpu 0 1000")
    assert [client.release().outcomes[0] for client in clients] == truths(daemon.machine, PORTS[:4])


def test_one_setting_shares_a_counter_and_each_lease_has_its_own_baseline(make_daemon, connect):
    daemon = make_daemon()
    machine, before = daemon.machine, daemon.machine.dump()
    first = connect(daemon).acquire([0], FULL)
    machine("tick --cpu 0 1 + clear trace")
    rates = truths(machine, PORTS[:4])
    second = connect(daemon, OTHER_USER).acquire([0], FULL[::-1])
    machine("tick --cpu 0 10")
    assert first.read(wire.RESTART).outcomes == [11 * rate for rate in rates]
    machine("tick --cpu 0 100")
    assert first.release().outcomes == [100 * rate for rate in rates]
    assert writes(machine) == []
    machine("tick --cpu 0 1000")
    assert second.release().outcomes == [1110 * rate for rate in rates[::-1]]
    assert machine.dump() == before


def test_another_ring_is_another_setting(make_daemon, connect):
    daemon = make_daemon()
    user = connect(daemon).acquire([0], core(INSTRUCTIONS))
    daemon.machine("fault still")
    both = connect(daemon).acquire([0], core(INSTRUCTIONS | wire.KERNEL_MODE))
    daemon.machine("work --cpu 0 instructions=700 + work --cpu 0 --kernel instructions=55")
    assert (user.read().outcomes, both.read().outcomes) == ([700], [755])


@pytest.mark.parametrize(
    "held,wanted,counter",
    [
        (FULL, core(PORTS[4]), "PMC[0-3] of CPU 1"),
        (core(0x01C0), core(0x01C0 | wire.KERNEL_MODE), "PMC1 of CPU 1"),
        (core(0x0300), core(0x0300 | wire.KERNEL_MODE), "FIXC2 of CPU 1"),
        (imc(0x01, 0x0102, 0x0202, 0x0205), FULL + imc(CAS_READS), "MBOX0C[0-3] of socket 0"),
    ],
)
def test_a_refusal_names_the_holder_and_writes_nothing(make_daemon, connect, held, wanted, counter):
    daemon = make_daemon()
    holder = connect(daemon, OTHER_USER).acquire([1], held)
    client = connect(daemon)
    daemon.machine("clear trace")
    reply = client.ask(wire.acquire([0, 1], wanted))
    assert reply.code == wire.E_BUSY
    assert re.match(f"{counter} is held by uid {OTHER_USER}, pid {holder.pid};", reply.text())
    # It only borrows the UBox's clock, to see that the holder's socket is not frozen.
    assert [line for line in writes(daemon.machine) if " 0x703 " not in line] == []
    assert f"refused uid {USER}, pid {client.pid}: {reply.text()}" in daemon.log
    # Nothing stays reserved on the CPU that had room.
    client.acquire([0], OTHER_FULL)


def test_the_queue_is_served_in_order(make_daemon, connect):
    daemon = make_daemon()
    waiters = [connect(daemon) for _ in range(3)][::-1]
    observer = holder = connect(daemon).acquire([0], FULL)
    for i, waiter in enumerate(waiters):
        enqueue(waiter, observer, core(*(port | (i + 1) << 24 for port in PORTS[:4])))
    for i, waiter in enumerate(waiters):
        assert not any(later.has_reply() for later in waiters[i:])
        holder.release()
        assert waiter.receive().code == wire.OK
        assert observer.holders().count(0) == len(waiters) - i - 1
        holder = waiter


def test_a_waiter_counts_only_from_its_grant(make_daemon, connect):
    daemon = make_daemon()
    holder = connect(daemon).acquire([0], FULL)
    waiter = enqueue(connect(daemon), holder, OTHER_FULL)
    daemon.machine("tick --cpu 0 1")
    rates = truths(daemon.machine, PORTS[4:])
    holder.socket.close()
    assert waiter.receive().outcomes == [0] * 4
    daemon.machine("tick --cpu 0 50")
    assert waiter.release().outcomes == [50 * rate for rate in rates]


def test_a_wait_that_runs_out_names_the_holder(make_daemon, connect):
    daemon = make_daemon("skx simulated-clock")
    holder, waiter = connect(daemon).acquire([0], FULL), connect(daemon)
    waiter.socket.send(wire.acquire([0], OTHER_FULL, wait=200))
    daemon.machine.advance(0.199)
    assert not waiter.has_reply()
    daemon.machine.advance(0.001)
    reply = waiter.receive()
    assert reply.code == wire.E_BUSY and f"pid {holder.pid};" in reply.text()
    assert waiter.holders() == [1]


@pytest.mark.parametrize("ending", ["disconnects", "leaves a child"])
def test_a_waiter_that_dies_gives_up_its_place(make_daemon, connect, ending):
    daemon = make_daemon()
    holder = connect(daemon).acquire([0], FULL)
    dead = enqueue(connect(daemon), holder, OTHER_FULL)
    alive = enqueue(connect(daemon), holder, core(*PORTS[2:6]))
    if ending == "disconnects":
        dead.socket.close()
    dead.end_process()
    holder.release()
    assert alive.receive().code == wire.OK
    assert holder.holders() == [2]


def test_a_waiter_notices_that_perf_has_let_go(make_daemon, connect):
    daemon = make_daemon()
    daemon.machine("perf cpu:0 pmc0 0xc4")
    waiter = enqueue(connect(daemon), connect(daemon), FULL)
    daemon.machine("perf cpu:0 pmc0 release")
    assert waiter.receive().code == wire.OK


@pytest.mark.parametrize("by", ["request", pytest.param("policy", marks=needs_root)])
def test_a_background_lease_yields_and_resumes_with_its_coverage(make_daemon, connect, by):
    rule = f"[user {USER}]\npriority = background\n" if by == "policy" else ""
    daemon = make_daemon("skx simulated-clock", ALL_GRANTS + rule)
    machine = daemon.machine
    monitor = connect(daemon).acquire([0, 1], FULL, wire.BACKGROUND * (by == "request"))
    machine("tick --cpu 0,1 --over 1 1")
    rates = truths(machine, PORTS)
    job = connect(daemon, OTHER_USER).acquire([0], OTHER_FULL)
    machine("tick --cpu 0,1 --over 2 10")
    assert job.release().outcomes == [10 * rate for rate in rates[4:]]
    machine("tick --cpu 0,1 --over 4 100")

    reply = monitor.read(wire.RESTART)
    assert reply.outcomes[:4] == [101 * rate for rate in rates[:4]]
    assert reply.outcomes[4:] == truths(machine, PORTS[:4], "cpu:1")
    for value in reply.values[:4]:
        assert (value.running_ns, value.enabled_ns) == (5e9, 7e9)
        assert "no free counter" in reply.text(value.reason)
    for value in reply.values[4:] + monitor.read().values:
        assert (value.running_ns, value.reason) == (value.enabled_ns, 0)


def test_a_background_lease_stays_where_there_is_room_for_both(make_daemon, connect):
    daemon = make_daemon()
    monitor = connect(daemon).acquire([0], FULL[:2], wire.BACKGROUND)
    connect(daemon).acquire([0], FULL[1:])
    daemon.machine("tick --cpu 0 1000")
    reply = monitor.read()
    assert reply.outcomes == truths(daemon.machine, PORTS[:2])
    assert all(value.running_ns == value.enabled_ns for value in reply.values)


def test_a_background_lease_that_never_ran_has_no_value_and_comes_last(make_daemon, connect):
    daemon = make_daemon()
    job = connect(daemon).acquire([0], FULL)
    monitor = connect(daemon).acquire([0], core(PORTS[4]), wire.BACKGROUND)
    waiter = enqueue(connect(daemon), job, core(*PORTS[:3], PORTS[5]))
    job.release()
    assert waiter.receive().code == wire.OK
    assert re.match("unavailable: .* no free counter", monitor.read().outcomes[0])
    waiter.release()
    wait_until(lambda: monitor.read().outcomes == [0])


def test_a_refused_lease_makes_no_background_lease_yield(make_daemon, connect):
    daemon = make_daemon()
    monitor = connect(daemon).acquire([0], FULL, wire.BACKGROUND)
    connect(daemon).acquire([1], FULL)
    daemon.machine("clear trace")
    assert connect(daemon).ask(wire.acquire([0, 1], OTHER_FULL)).code == wire.E_BUSY
    assert all(value.running_ns == value.enabled_ns for value in monitor.read().values)
    assert writes(daemon.machine) == []


def test_a_disturbed_background_lease_backs_off_and_returns(make_daemon, connect):
    daemon = make_daemon("skx simulated-clock", "[daemon]\npoll-ms = 10\n" + ALL_GRANTS)
    machine = daemon.machine
    monitor = connect(daemon).acquire([0], FULL[:2], wire.BACKGROUND)
    machine("perf cpu:0 pmc3 0xc4")
    assert monitor.read(wire.RESTART).outcomes[0].startswith("disturbed")
    # Three counters are free all the while.
    machine.advance(0.999)
    assert all("no free counter" in outcome for outcome in monitor.read(wire.RESTART).outcomes)
    machine.advance(0.001)
    assert monitor.read(wire.RESTART).outcomes == [0, 0]
    machine("tick --cpu 0 1000")
    assert monitor.read().outcomes == truths(machine, PORTS[:2])
    assert machine.spoiled() == []


@pytest.mark.parametrize(
    "holder, events, helps",
    [
        ("perf cpu:0 pmc0 0xc4", "r1a1,r2a1,r4a1,r8a1", True),
        ("perf cpu:0 fixed2", "ref-cycles", True),
        ("fault resctrl", "L3_OCCUPANCY", False),
    ],
)
def test_a_refusal_advises_to_wait_where_that_helps(make_daemon, holder, events, helps):
    daemon = make_daemon("bdx")
    daemon.machine(holder)
    done = daemon.pmugate(f"stat -c 0 -e {events}", ["true"])
    assert done.returncode == 75 and ("--wait TIME" in done.stderr) == helps, done.stderr
