"""`pmugate monitor`: its numbers, its gaps, and what it lives through."""

import os
import pty
import re
import select
import shlex

import pytest
from harness import USER, wire
from harness.build import finish, read_terminal, spawn, wait_until
from harness.monitor import (
    ODD_MEASUREMENT,
    ODD_METRIC,
    ODD_NAME,
    ODD_TAG,
    monitoring,
    next_sample,
    odd_group,
    parse_line,
    pick,
    read_page,
    values,
)
from harness.scenes import PORTS

# Without SMT there are eight counters, so that nothing rotates.
EXACT = "skx threads=1 simulated-clock"
ROTATING = "skx simulated-clock"
# The date at which a simulated clock shows 0, in nanoseconds.
EPOCH = (1893456000 - 1000) * 10**9
WORK = (
    "work --cpu 0 instructions=3e9 cycles=2e9 dp-scalar=1e6 dp-256=1e6 sp-128=1e6 "
    "memory-read=384e6 memory-write=192e6 package-joules=50 dram-joules=5"
)


def sample_of(daemon, monitor, line="advance 0.02"):
    """The pmusim line takes the rest of an interval."""
    daemon.machine(line)
    return next_sample(monitor)


def stop(monitor):
    monitor.terminate()
    done = finish(monitor)
    assert done.returncode == 0, done.stderr
    return done


def test_line_protocol_has_clustercockpits_names_and_units(make_daemon):
    daemon = make_daemon(EXACT)
    with monitoring(daemon, "-t 20ms --host n01 --cluster alpha") as monitor:
        sample_of(daemon, monitor)
        points = sample_of(daemon, monitor, f"{WORK} --over 0.02")
    first = {p.name: p for p in points if p.tags.get("type-id") == "0"}
    common = {"hostname": "n01", "cluster": "alpha", "type-id": "0", "source": "simulator"}
    assert first["mem_bw"].tags == {**common, "type": "socket", "unit": "GB/s"}
    assert first["flops_any"].tags == {**common, "type": "hwthread", "unit": "GFlops/s"}
    assert len(pick(points, "flops_any")) == 4 and len(pick(points, "pwr_pkg")) == 2
    assert {point.time for point in points} == {EPOCH + daemon.machine.now()}
    rates = {"flops_dp": 0.25, "flops_sp": 0.2, "flops_any": 0.7, "mem_bw": 28.8}
    rates.update(pwr_pkg=2500, pwr_dram=250)
    assert {name: first[name].value for name in rates} == pytest.approx(rates)
    assert first["ipc"].value == 1.5
    assert not pick(points, "ipc", type_id="1")
    assert pick(points, "pmugate_status", metric="ipc", type_id="1")


@pytest.mark.parametrize(
    "spec, names",
    [
        ("hsx", "mem_bw ipc clock pwr_pkg pwr_dram"),
        ("zen4", "flops_any mem_bw ipc clock pwr_pkg pwr_core"),
        ("zen5 watchdog", "flops_dp flops_sp flops_any mem_bw ipc clock pwr_pkg pwr_core"),
    ],
)
def test_the_defaults_follow_the_cpu(make_daemon, spec, names):
    daemon = make_daemon(f"{spec} simulated-clock")
    daemon.machine("tick --cpu 0 --over 60 --detach 6e7")
    done = daemon.pmugate_for(0.03, "monitor -c 0 -t 30ms -n 1")
    assert done.returncode == 0, done.stderr
    found = [parse_line(line).name for line in done.stdout.splitlines()]
    assert [name for name in found if not name.startswith("pmugate_")] == names.split()


def test_the_defaults_follow_the_grants_and_rotate(make_daemon):
    daemon = make_daemon(ROTATING, "[everyone]\nallow = core\n")
    done = daemon.pmugate_for(0.02, "monitor -t 20ms -n 1")
    points = [parse_line(line) for line in done.stdout.splitlines()]
    assert "MEM is left out: it needs the grant 'uncore'" in done.stderr
    assert "mem_bw" not in done.stdout and len(pick(points, "flops_any")) == 8
    shares = [values(points, "pmugate_coverage", metric=m)[0] for m in ("flops_dp", "flops_sp")]
    assert shares == [0.5, 0.5]
    assert len(pick(points, "pmugate_status", metric="flops_any", status="scaled")) == 8


def test_counters_are_exact_and_go_on_after_a_restart(make_daemon):
    daemon = make_daemon(EXACT, start=False)
    page = daemon.machine.directory / "node.prom"

    def shows(name, value, **labels):
        assert values(read_page(page), name, id="0", **labels) == [value]

    with monitoring(daemon, f"-t 10ms -o {page}") as monitor:
        for n in (1, 2):
            daemon.machine.advance(0.01)
            shows("pmugate_up", 0)
            points = read_page(page)
            assert pick(points, "pmugate_status", series="all")[0].tags["reason"]
            assert not pick(points, "pmugate_memory_bytes_total")
            daemon.start()
            daemon.machine.advance(0.02)
            shows("pmugate_up", 1)
            daemon.machine(f"{WORK} + advance 0.01")
            shows("pmugate_memory_bytes_total", n * 576e6)
            shows("pmugate_flops_total", n * 5e6, precision="double")
            shows("pmugate_events_total", n * 3e9, event="INST_RETIRED.ANY")
            shows("pmugate_energy_joules_total", pytest.approx(n * 50, abs=1e-3), domain="package")
            assert all(p.tags["source"] == "simulator" for p in read_page(page))
            daemon.kill()
        daemon.machine.advance(0.01)
        shows("pmugate_up", 0)
        assert stop(monitor).stderr.count("waiting to monitor") == 3
    assert not list(page.parent.glob("node.prom*"))


@pytest.mark.parametrize("spec", [ROTATING, EXACT])
def test_a_job_takes_the_counters_and_hands_them_back(make_daemon, connect, spec):
    daemon = make_daemon(spec)
    machine = daemon.machine
    before = machine.dump()
    job = connect(daemon)
    with monitoring(daemon, "-c 0,1 -t 20ms") as monitor:
        sample_of(daemon, monitor)
        machine.advance(0.015)
        # One message each way, with no flag and no wait.
        assert job.ask(wire.acquire([0], wire.core(*PORTS[:4]))).code == wire.OK
        gap = sample_of(daemon, monitor, "tick --cpu 0 --over 0.005 1000")
        assert not pick(gap, "flops_dp", type_id="0")
        # Not even the interval in which it happened is made up from its first part.
        assert not pick(gap, "pmugate_status", type_id="0", status="scaled")
        assert values(gap, "pmugate_coverage", metric="flops_dp", type_id="0") == [0]
        status = pick(gap, "pmugate_status", metric="flops_dp", type_id="0")[0]
        assert "no free counter" in status.tags["reason"]
        assert pick(gap, "flops_dp", type_id="1") and pick(gap, "mem_bw")
        assert not pick(sample_of(daemon, monitor), "flops_dp", type_id="0")

        assert job.release().outcomes == [machine.truth("cpu:0", port) for port in PORTS[:4]]
        sample_of(daemon, monitor)
        assert pick(sample_of(daemon, monitor), "flops_dp", type_id="0")
        result = daemon.stat("-c 0 -g BRANCH", "tick --cpu 0 --over 0.001 1000")
        assert result.total("BR_INST_RETIRED.ALL_BRANCHES") * 2 == machine.truth("cpu:0", 0xC4)
        stop(monitor)
    machine.advance(0)
    assert machine.dump() == before


def test_an_interval_that_a_job_cut_into_has_no_estimate(make_daemon, connect):
    daemon = make_daemon(EXACT)
    job = connect(daemon)
    with monitoring(daemon, "-c 0 -t 20ms") as monitor:
        daemon.machine.advance(0.005)
        job.acquire([0], wire.core(*PORTS[:4]))
        daemon.machine.advance(0.005)
        job.release()
        points = sample_of(daemon, monitor, "advance 0.01")
        assert pick(points, "pmugate_status", metric="flops_dp") and not pick(points, "flops_dp")
        assert pick(sample_of(daemon, monitor), "flops_dp")


def test_names_stay_text(make_daemon):
    daemon = make_daemon()
    page = daemon.machine.directory / "odd.prom"
    odd = shlex.quote(ODD_NAME)
    group = shlex.quote(str(odd_group(page.parent)))
    arguments = f"monitor -c 0 -t 10ms -n 1 -g {group} --host {odd} --cluster {odd}"
    point = parse_line(daemon.pmugate(arguments).stdout.splitlines()[0])
    assert (point.name, point.value, point.tags["unit"]) == (ODD_MEASUREMENT, 42, "a,b")
    assert {point.tags[tag] for tag in ("hostname", "cluster", "group")} == {ODD_TAG}

    assert daemon.pmugate(f"{arguments} -o {page}").returncode == 0
    labels = {"metric": ODD_METRIC, "group": ODD_NAME, "cluster": ODD_NAME}
    assert values(read_page(page), "pmugate_metric", **labels) == [42]


@pytest.mark.parametrize("name", ["node.lp", "node.prom"])
def test_a_full_disk_drops_whole_samples(make_daemon, name):
    daemon = make_daemon(ROTATING)
    path = daemon.machine.directory / name

    def limit(size):
        words = ["prlimit", f"--pid={monitor.pid}", f"--fsize={size}:unlimited"]
        assert finish(spawn(words, {})).returncode == 0

    with monitoring(daemon, f"-c 0 -t 10ms -o {path}") as monitor:
        assert monitor.stderr
        daemon.machine.advance(0.01)
        limit(path.stat().st_size + 100 if name == "node.lp" else 100)
        daemon.machine.advance(0.02)
        assert "samples are dropped" in monitor.stderr.readline()
        assert path.exists() == (name == "node.lp")
        limit("unlimited")
        daemon.machine.advance(0.01)
        assert "again; dropped samples" in monitor.stderr.readline()
        assert path.exists()
        stop(monitor)
    if name == "node.lp":
        assert all(parse_line(line) for line in path.read_text().splitlines())
    assert not list(path.parent.glob("node.prom*"))


def test_a_closed_pipe_ends_it_and_a_full_one_does_not_hold_it(make_daemon):
    daemon = make_daemon()
    with monitoring(daemon, "-t 10ms") as monitor:
        assert monitor.stdout and monitor.stderr
        monitor.stdout.close()
        assert monitor.wait(60) == 74 and "Broken pipe" in monitor.stderr.read()
    reader, writer = os.pipe()
    with monitoring(daemon, "-t 0 -n 1000000", stdout=writer) as monitor:
        wait_until(lambda: not select.select([], [writer], [], 0)[1])
        stop(monitor)
    os.close(writer)
    with open(reader) as pipe:
        assert all(parse_line(line) and line.endswith("\n") for line in pipe)


def test_a_terminal_shows_each_socket(make_daemon):
    daemon = make_daemon(ROTATING, "[everyone]\nallow = core uncore\n")
    daemon.machine("work --cpu 0 --over 60 --detach instructions=3e11 cycles=2e11")
    master, terminal = pty.openpty()
    done = daemon.pmugate_for(0.04, "monitor -t 20ms -n 2", stdout=terminal)
    assert done.returncode == 0, done.stderr
    os.write(terminal, b"END")
    shown = read_terminal(master, until="END")
    os.close(master)
    os.close(terminal)
    _, _, frame = shown.split("\033[H\033[J")
    assert "(simulated)" in frame and re.search(r"Socket 0 +Socket 1", frame)
    assert re.search(r"Memory bandwidth +GB/s +0 +0\r", frame)
    assert re.search(r"IPC +1\.500* +none", frame)
    assert re.search(r"Package power +W +none \[1\] +none \[1\]", frame)
    assert re.search(r"\[1\] .*grant 'energy'", frame)


def test_it_refuses_what_cannot_work_and_loses_nothing(make_daemon):
    daemon = make_daemon()
    directory = daemon.machine.directory
    (directory / "kept.prom").write_text("kept")
    (directory / "link.prom").symlink_to("kept.prom")
    for arguments, status, words in [
        ("-t 1ms", 64, "10ms to 24h"),
        ("-n -1", 64, "--samples"),
        ("--format prometheus", 64, "needs -o"),
        ("-c 999", 64, "999"),
        ("-g NOSUCH -o kept.prom", 65, "NOSUCH"),
        ("-g MEM -g mem", 65, "two groups"),
        ("-o missing/x.prom", 74, "No such file"),
        ("-o missing/x.lp", 74, "No such file"),
        ("-o link.prom", 74, "no plain file"),
    ]:
        done = daemon.pmugate(f"monitor {arguments}")
        assert (done.returncode, done.stdout) == (status, "") and words in done.stderr, done
    assert (directory / "kept.prom").read_text() == "kept"
    assert make_daemon("skx", "").pmugate("monitor").returncode == 77


FITTING = ["skx threads=1", "clx threads=1", *"hsx icx spr emr gnr srf cwf zen2 zen3 zen4".split()]
# Four counters take arithmetic on these Xeons. Each kind of FLOP takes two of a Zen's five.
TOO_FEW = ["bdx threads=1", "skx", "clx", "zen1", "zen5"]
FLOPS = {"scalar": (1, 1), "128": (2, 4), "256": (4, 8), "512": (8, 16)}


def defaults_beside_the_watchdog(make_daemon, spec, work):
    """The points of CPU 0 and its socket, and those of a job on it."""
    daemon = make_daemon(f"{spec} watchdog simulated-clock")
    daemon.machine(f"cgroup {USER} /system.slice/slurmstepd.scope/job_1 0")
    for options in "-c 0", "--by job":
        with monitoring(daemon, f"{options} -t 1s") as monitor:
            daemon.machine.advance(1)
            next_sample(monitor)
            line = f"work --cpu 0 instructions=3e9 cycles=2e9 {work} --over 1"
            yield sample_of(daemon, monitor, line)


def estimates(points):
    return {point.tags["metric"] for point in pick(points, "pmugate_status", status="scaled")}


@pytest.mark.parametrize("spec", FITTING)
def test_the_defaults_fit_beside_the_watchdog(make_daemon, spec):
    model = spec.split()[0]
    counts = {width: (1009 * 7**i, 2003 * 5**i) for i, width in enumerate(FLOPS)}
    work = " ".join(f"dp-{width}={dp} sp-{width}={sp}" for width, (dp, sp) in counts.items())
    dp, sp = (sum(FLOPS[width][i] * counts[width][i] for width in FLOPS) / 1e9 for i in (0, 1))
    for points in defaults_beside_the_watchdog(make_daemon, spec, work):
        # These have four counters for eight memory channels.
        assert estimates(points) <= ({"mem_bw"} if model in ("zen2", "zen3") else set())
        assert values(points, "ipc") == [1.5] and len(values(points, "clock")) == 1
        if not model.startswith(("hsx", "zen", "srf", "cwf")):
            found = values(points, "flops_dp") + values(points, "flops_sp")
            assert found == pytest.approx([dp, sp])
        assert model == "hsx" or values(points, "flops_any")[0] > 0


@pytest.mark.parametrize("spec", TOO_FEW)
def test_where_the_counters_are_too_few_the_defaults_take_turns(make_daemon, spec):
    for points in defaults_beside_the_watchdog(make_daemon, spec, "dp-scalar=1e9 sp-scalar=3e9"):
        assert "flops_any" in estimates(points)
        found = [values(points, name)[0] for name in ("flops_dp", "flops_sp", "ipc")]
        assert found == pytest.approx([1, 3, 1.5])
