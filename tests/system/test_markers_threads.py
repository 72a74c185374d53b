"""Marker regions in many threads. `make SANITIZE=thread test-threads` runs these under TSan."""

import signal
from pathlib import Path

import pytest
from harness.marked import INSTRUCTIONS_EVENT, NO_GLIBC_RSEQ, READS_EVENT, TWO_SOCKETS, Marked
from harness.scenes import PORTS, wait_until

# Without rseq the runtime asks sched_getcpu(), so a thread can stand on a CPU that the host lacks.
ANYWHERE = "lack=rseq"
RECVFROM = "45"  # on x86-64


@pytest.mark.parametrize("switch", [0, 2], ids=["socket", "rdpmc"])
def test_256_threads_are_exact_and_count_their_socket_once(make_daemon, switch):
    daemon = make_daemon(f"skx sockets=2 cores=64 threads=2 rdpmc={switch}")
    loop = "repeat=4 [ begin=a work=6 end=a ]"
    steps = f"{ANYWHERE} threads=256 [ stand work=1000 meet {loop} meet work=1000 ]"
    result = Marked(daemon, "-c 0-255 -g MEM", steps, NO_GLIBC_RSEQ).finish()
    rows = result.rows("a", calls=4, migrated=0)
    assert sorted(row["cpu"] for row in rows) == list(range(256))
    assert [count["value"] for count in result.counts_in("a", INSTRUCTIONS_EVENT)] == [24] * 256
    assert result.sum("a", READS_EVENT) == 256 * 24


@pytest.mark.parametrize("env", [{}, NO_GLIBC_RSEQ], ids=["glibc's rseq", "our rseq"])
def test_threads_that_meet_many_new_names_at_once(make_daemon, env):
    daemon = make_daemon(f"{TWO_SOCKETS} rdpmc=2")
    pairs = " ".join(f"begin=r{i} work={i} end=r{i} read=r{i}" for i in range(100))
    steps = f"threads=2 [ pin meet {pairs} reset=r1 ]"
    result = Marked(daemon, f"-c 0,1 -e {INSTRUCTIONS_EVENT}", steps, env).finish()
    assert sorted(result.printed) == sorted(
        [f"calls=1 {INSTRUCTIONS_EVENT}={i}" for i in range(100)] * 2
    )
    assert [result.sum(f"r{i}") for i in range(2, 100)] == [2 * i for i in range(2, 100)]


def test_threads_that_share_a_cpu_are_reported(make_daemon):
    daemon = make_daemon(f"{TWO_SOCKETS} rdpmc=2")
    steps = "pin=0 threads=2 [ begin=a meet work=6 meet end=a ]"
    result = Marked(daemon, "-c 0 -g MEM", steps).finish()
    assert [(row["calls"], row["preempted"]) for row in result.rows("a", cpu=0)] == [(1, 1)] * 2
    assert result.sum("a", READS_EVENT) == 12
    assert result.warned("shared-cpu") == 1


@pytest.mark.parametrize("switch", [0, 2], ids=["socket", "rdpmc"])
@pytest.mark.parametrize(
    "leaver",
    [
        "fork [ begin=a quit=0 ]",
        "fork [ begin=a raise=9 ]",
        "threads=1 [ stand=1 begin=a ]",
        "repeat=3 [ fork [ stand=1 begin=a quit=0 ] ]",
    ],
)
def test_a_region_that_was_left_open_spoils_no_later_pair(make_daemon, switch, leaver):
    daemon = make_daemon(f"skx sockets=1 cores=2 threads=1 rdpmc={switch}")
    later = "repeat=2 [ work=6000 begin=a work=6 end=a ]"
    steps = f"{ANYWHERE} stand=0 {leaver} {later}"
    assert Marked(daemon, "-c 0,1 -g MEM", steps, NO_GLIBC_RSEQ).finish().sum("a", READS_EVENT) == 12


def test_nor_does_it_cut_short_the_pair_of_one_who_is_alive(make_daemon):
    daemon = make_daemon("skx sockets=1 cores=2 threads=1")
    others = "fork [ stand=1 begin=a quit=0 ] work=60 fork [ stand=1 begin=a work=600 end=a ]"
    steps = f"{ANYWHERE} stand=0 begin=a work=6 {others} end=a work=6000 begin=a end=a"
    assert Marked(daemon, "-c 0,1 -g MEM", steps, NO_GLIBC_RSEQ).finish().sum("a", READS_EVENT) == 666


def test_no_pair_is_counted_while_another_thread_changes_the_group(make_daemon):
    daemon = make_daemon(f"{TWO_SOCKETS} rdpmc=2")
    groups = [PORTS[:4], PORTS[4:]]
    lists = [",".join(f"r{port:x}:PMC{i}" for i, port in enumerate(ports)) for ports in groups]
    loops = "only=0 [ repeat=2000 [ handle=a [ tick=1 ] ] ] only=1 [ repeat=100 [ next nap=1 ] ]"
    # However the two were scheduled, each group has a pair in the end.
    last = "only=0 [ repeat=2 [ handle=a [ tick=1 ] next ] ]"
    steps = f"threads=2 [ pin meet {loops} meet {last} ]"
    result = Marked(daemon, f"-c 0,1 -g {lists[0]} -g {lists[1]}", steps).finish()
    assert result["markers"]["passes"] == 2
    calls = 0
    for ports in groups:
        rates = [daemon.machine.truth("cpu:0", port) // 2002 for port in ports]
        (ticks,) = {result.sum("a", f"r{port:x}") / rate for port, rate in zip(ports, rates)}
        calls += ticks
    assert calls == sum(row["calls"] for row in result.rows("a")) > 0


def test_a_socket_that_waits_for_the_daemon_holds_up_no_other(make_daemon):
    """While the daemon is stopped, both threads get as far as waiting for their replies."""
    daemon = make_daemon(f"{TWO_SOCKETS} rdpmc=2")
    wait = "only=0 [ say=ready until [ ] ] meet"
    steps = f"threads=2 [ pin begin=a end=a meet {wait} begin=a work=6 end=a ]"
    run = Marked(daemon, "-c 0,1 -g MEM", steps)
    run.hear()
    tasks = Path(f"/proc/{run.program_pid()}/task")

    def n_receiving():
        return sum(path.read_text().split()[0] == RECVFROM for path in tasks.glob("*/syscall"))

    daemon.process.send_signal(signal.SIGSTOP)
    try:
        wait_until(lambda: ") T " in Path(f"/proc/{daemon.process.pid}/stat").read_text())
        run.tell()
        wait_until(lambda: n_receiving() == 2)
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    assert run.finish().sum("a", READS_EVENT) == 12
