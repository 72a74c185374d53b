"""Register accesses, and the delays that they cause. docs/benchmarks.md has the method."""

from __future__ import annotations

from bench import Bench
from harness import ALL_GRANTS, Daemon, Result, wire
from harness.marked import NO_GLIBC_RSEQ, Marked, Regions
from harness.result import only, select

TIMED = "simulated-clock access-us=4"
SPR_224 = f"spr sockets=2 cores=56 threads=2 watchdog {TIMED}"
ZEN5_112 = f"zen5 sockets=2 cores=56 threads=1 rdpmc=2 {TIMED}"
ZEN5_768 = f"zen5 sockets=2 cores=192 threads=2 {TIMED}"
POLLING = "[daemon]\npoll-ms = 1000\n" + ALL_GRANTS  # so that the waits include a poll
THREE_GROUPS = "-g FLOPS_DP -g L2 -g BRANCH"
BANDWIDTH = "Memory bandwidth"


def percent_off(found: float, true: float) -> float:
    return round(100 * abs(found / true - 1), 1)


def accesses_of(daemon: Daemon, arguments: str, work: str) -> list[int]:
    """By CPU. A run that measures nothing is cheap, so every count must have a value."""
    daemon.machine("clear trace")
    result = daemon.stat(arguments, work)
    assert all(count["value"] is not None for count in result["counts"]), result["counts"]
    return daemon.machine.interrupts()


def a_run(bench: Bench, spr: Daemon) -> None:
    for group, limit in ("FLOPS_DP", 55), ("MEM", 30):
        accesses = accesses_of(spr, f"-c 0-223 -g {group}", "advance 0.01")
        mean = round(sum(accesses) / len(accesses), 1)
        bench.target(f"MSR accesses for each CPU in a run of {group} on spr", mean, limit)


def outside_the_lease(bench: Bench, skx: Daemon, spr: Daemon) -> None:
    zen3 = bench.linked(f"zen3 cores=8 {TIMED}")
    strays = 0
    for daemon in zen3, skx, spr:
        accesses = accesses_of(daemon, "-c 5 -g MEM -g ENERGY", "advance 2")
        strays += sum(accesses) - accesses[5]
    bench.target("accesses on CPUs outside the lease", strays, 0)


def in_turns(daemon: Daemon, cpus: str, seconds: float) -> tuple[list[int], float]:
    """After the first second: the interrupts of each CPU, and the daemon's longest sweep in ms."""
    script = f"advance 1 + clear trace + advance {seconds} + busiest + interrupts"
    arguments = f"stat -c {cpus} {THREE_GROUPS} --format json"
    done = daemon.pmugate(arguments, daemon.machine.command(script))
    assert done.returncode == 0 and Result(done.stderr)["passes"] > 1, done.stderr[:1000]
    busiest, *interrupts = map(int, done.stdout.split())
    return interrupts, round(busiest / 1e6, 1)


def passes(bench: Bench, skx: Daemon, spr: Daemon, zen5: Daemon) -> None:
    interrupts, _ = in_turns(skx, "0-3", 2)
    bench.target("interrupts a second on a CPU with three groups", max(interrupts) / 2, 500)

    report = spr.machine.directory / "topdown.json"
    arguments = f"topdown --level 3 -c 0-223 --format json -o {report}"
    done = spr.pmugate(arguments, spr.machine.command("advance 2"))
    assert done.returncode == 0, done.stderr
    counts = Result(report.read_text())["counts"]
    missed = sum(count["value"] is None for count in counts)
    bench.target(f"of {len(counts):,} top-down counts on 224 CPUs, without a turn", missed, 0)

    _, wait = in_turns(zen5, "0-767", 2)
    bench.target("longest wait beside 768 CPUs in turns, in ms", wait, 5)


def short_command(bench: Bench, zen5: Daemon) -> None:
    """Each CPU does 10^8 operations in 0.1 s, and each socket reads 6.4 GB."""
    zen5.machine("clear trace")
    work = "work --cpu all --over 0.1 dp-scalar=1e8 cycles=1e8 memory-read=6.4e9"
    result = zen5.stat("-c 0-767 -g MEM_DP", work)
    errors = []
    for name, true in ("DP", 1000), (BANDWIDTH, 64_000):
        errors += [percent_off(row["value"], true) for row in result.metrics(name)]
    errors.append(percent_off(result["seconds"], 0.1))
    bench.target("error of the rates of a 0.1 s command on 768 CPUs, in %", max(errors), 5)
    wait = round(zen5.machine.number("busiest") / 1e6, 1)
    bench.target("longest wait while that lease begins, is read or ends, in ms", wait, 5)


def a_death(bench: Bench, zen5: Daemon) -> None:
    """A client takes all counters from a monitor and dies, and the monitor gets them back."""
    machine, cpus = zen5.machine, range(768)
    before = machine.dump()
    with wire.Connection(zen5.socket) as monitor:
        monitor.acquire(cpus, wire.core(0xC2), wire.BACKGROUND)
        monitored = machine.dump()
        machine("clear trace")
        with wire.Connection(zen5.socket) as client:
            client.acquire(cpus, wire.core(*[0xC3 | umask << 8 for umask in range(6)]))
        machine.advance(0)
        assert machine.dump() == monitored
    machine.advance(0)
    assert machine.dump() == before
    wait = round(machine.number("busiest") / 1e6, 1)
    bench.target("longest wait while a client of 768 CPUs dies beside a monitor, in ms", wait, 5)


def marked(daemon: Daemon, n_threads: int, n_pairs: int) -> tuple[Regions, int]:
    """In each pair of 10 ms, each thread reads 64 MB. Returns the MSR accesses too."""
    pair = "begin=a meet work=1000000 only=0 [ advance=10 ] meet end=a meet"
    steps = f"lack=rseq threads={n_threads} [ stand meet repeat={n_pairs} [ {pair} ] ]"
    daemon.machine("clear trace")
    result = Marked(daemon, "-c 0-111 -g MEM", steps, NO_GLIBC_RSEQ).finish()
    assert [row["calls"] for row in result.rows("a")] == [n_pairs] * n_threads
    return result, sum(daemon.machine.interrupts())


def regions(bench: Bench) -> None:
    daemon = bench.linked(ZEN5_112)
    for n_threads, n_sockets in (1, 1), (112, 2):
        result, accesses = marked(daemon, n_threads, 1)
        of_a_pair = (marked(daemon, n_threads, 2)[1] - accesses) / n_sockets
        bench.target(f"accesses a socket for a MEM region of {n_threads} on zen5", of_a_pair, 53)
    total = only(select(only(result["region_totals"])["metrics"], name=BANDWIDTH))
    error = percent_off(total["value"], 112 * 64 / 0.01)
    bench.target("error of a 10 ms region's bandwidth with 112 threads, in %", error, 5)


def run(bench: Bench) -> None:
    print("The daemon on SIMULATED machines, where an access takes 4 µs of simulated time.\n")
    spr, zen5 = bench.linked(SPR_224), bench.linked(ZEN5_768, POLLING)
    skx = bench.linked(f"skx cores=8 {TIMED}")
    a_run(bench, spr)
    outside_the_lease(bench, skx, spr)
    passes(bench, skx, spr, zen5)
    short_command(bench, zen5)
    a_death(bench, zen5)
    regions(bench)
