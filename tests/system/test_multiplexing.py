"""More events than counters: passes that rotate, passes that are replayed, and levels."""

import csv
import io
import signal
import subprocess

import pytest
from harness.build import finish
from harness.marked import TWO_SOCKETS, Marked
from harness.result import Result, only, select
from harness.scenes import CAS_READS, CYCLES, INSTRUCTIONS, OTHER_USER, PORTS, Run

TWELVE = PORTS + [0x01C2, 0x02C2, 0x010E, 0x0151]
LEAKING = [0x81D0, 0x82D0, 0x01D1, 0x02D1]
ANY = "INST_RETIRED.ANY"
CORE_HEAT, SOCKET_HEAT = 0x19C, 0x1B1


def raw(encodings):
    return ",".join(f"r{encoding:x}" for encoding in encodings)


def rates(machine, encodings):
    """Of one tick on CPU 0."""
    lines = " + ".join(f"truth cpu:0 {encoding:#x} user" for encoding in encodings)
    numbers = [int(n) for n in machine(f"{lines} + tick --cpu 0 1 + {lines}").split()]
    return [after - before for before, after in zip(numbers, numbers[len(encodings) :])]


def group_file(daemon, events, metrics):
    path = daemon.machine.directory / "OWN.txt"
    path.write_text("\n".join(["EVENTSET", *events, "METRICS", *metrics, ""]))
    path.chmod(0o644)
    return path


def report(done, status=0):
    assert done.returncode == status, done.stderr
    return Result(done.stderr)


def values(result, encodings):
    return [result.count(f"r{encoding:x}")["value"] for encoding in encodings]


def statuses(result):
    return [count["status"] for count in result["counts"]]


def test_three_steady_passes_give_the_truth_beside_an_exact_user(make_daemon):
    daemon = make_daemon("skx simulated-clock")
    truth = daemon.machine.truth
    other = Run(daemon, f"-c 0 -e {ANY},UNC_M_CAS_COUNT.RD", OTHER_USER)
    result = daemon.stat(f"-c 0 -e {raw(TWELVE)},{ANY}", "tick --cpu 0 --over 0.3 3e7")
    exact = other.finish()
    assert exact.total(ANY) == result.total(ANY) == truth("cpu:0", INSTRUCTIONS)
    assert exact.total("UNC_M_CAS_COUNT.RD") == truth("imc:0", CAS_READS)
    assert values(result, TWELVE) == [truth("cpu:0", encoding) for encoding in TWELVE]
    assert result["passes"] == 3 and statuses(result) == ["scaled"] * 12 + ["ok"]
    assert [count["coverage"] for count in result["counts"][:12]] == pytest.approx([1 / 3] * 12)


def test_a_ratio_is_of_the_pass_that_has_its_events(make_daemon):
    daemon = make_daemon("skx simulated-clock")
    events = raw(PORTS[:7]).split(",")
    a, b, c, d, e, f, g = events
    path = group_file(daemon, events, [f"One ({b}+{d}+{f})/{a}", f"Two ({c}+{e}+{g})/{a}"])
    rate = rates(daemon.machine, PORTS[:7])
    # One burst falls into one pass. Over the divisor of all passes, its ratio would be doubled.
    found = {}
    for before, after in (0.005, 0.015), (0.015, 0.005):
        work = f"advance {before} + tick --cpu 0 1000003 + advance {after}"
        result = daemon.stat(f"-c 0 -g {path}", work)
        assert (result["passes"], result.total(a)) == (2, 1000003 * rate[0])
        ratio = only(select(result["metrics"], status="scaled"))
        found[ratio["name"]] = ratio["value"]
    expected = {"One": sum(rate[1::2]) / rate[0], "Two": sum(rate[2::2]) / rate[0]}
    assert found == pytest.approx(expected)


def test_a_pass_that_never_ran_is_unavailable(make_daemon):
    many = [0xC4 | umask << 8 for umask in range(256)]
    result = make_daemon("skx simulated-clock").stat(f"-c 0 -e {raw(many)}", "advance 0.025")
    missed = select(result["counts"], status="unavailable")
    assert (result["passes"], len(missed)) == (64, 256 - 3 * 4)
    assert all(count["value"] is None and "--replay" in count["reason"] for count in missed)


def test_passes_leave_room_for_the_cycles_that_the_watchdog_displaced(make_daemon):
    daemon = make_daemon("skx watchdog simulated-clock")
    result = daemon.stat(f"-c 0 -e {raw(PORTS)},cycles", "advance 0.03")
    assert (result["passes"], statuses(result)) == (3, ["scaled"] * 9)
    (rate,) = rates(daemon.machine, [CYCLES])
    result = daemon.stat(f"-c 0 -e {raw(PORTS[:4])},cycles --replay", "tick --cpu 0 --over 1 10")
    assert (result["runs"], result.total("cycles")) == (2, 10 * rate)
    assert daemon.machine.spoiled() == []


def test_haswell_siblings_take_leaking_events_in_turns(make_daemon):
    daemon = make_daemon("hsx sockets=1 cores=1 threads=2")
    rate = rates(daemon.machine, LEAKING)
    result = daemon.stat(f"-c 0,1 -e {raw(LEAKING)} --replay", "tick --cpu 0,1 10")
    assert result["passes"] == 2
    assert [result.total(f"r{e:x}", id=0) for e in LEAKING] == [10 * n for n in rate]


def test_another_lease_is_named_and_not_planned_around(make_daemon):
    daemon = make_daemon()
    holder = Run(daemon, "-c 0 -e branches", OTHER_USER)
    done = daemon.pmugate(f"stat -c 0 -e {raw(TWELVE)}", ["echo", "ran"])
    assert (done.returncode, done.stdout) == (75, "")
    assert f"pid {holder.process.pid};" in done.stderr
    holder.finish()


def test_markers_refuse_a_group_that_needs_several_passes(make_daemon):
    daemon = make_daemon()
    done = daemon.pmugate(f"stat -m -c 0 -g CLOCK -e {raw(PORTS)}", ["echo", "ran"])
    assert (done.returncode, done.stdout) == (65, "")
    assert "Custom does not; split it" in done.stderr and raw(PORTS[:1]) in done.stderr


def replay(daemon, script, more="", **options):
    """Of three passes. In the script, "$@" is ten ticks."""
    command = ["sh", "-c", script, "-", *daemon.machine.command("tick --cpu 0 10")]
    arguments = f"stat -c 0 -e {raw(TWELVE)},{ANY} {more} --replay --format json"
    return daemon.spawn(arguments, command, **options)


def test_a_replay_is_exact_and_of_one_run(make_daemon):
    daemon = make_daemon("skx simulated-clock")
    *rate, per_tick = rates(daemon.machine, TWELVE + [INSTRUCTIONS])
    before, reads = daemon.machine.dump(), daemon.machine.truth("imc:0", CAS_READS)
    path = group_file(daemon, ["r151"], ["Rate r151/time", "Time [s] time"])
    done = finish(replay(daemon, '"$@" --over 0.05; echo ran', f"-e UNC_M_CAS_COUNT.RD -g {path}"))
    result = report(done)
    assert (done.stdout, result["runs"], set(statuses(result))) == ("ran\n" * 3, 3, {"ok"})
    assert [count["value"] for count in result["counts"][:13]] == [10 * n for n in rate + [per_tick]]
    assert 3 * result.total("UNC_M_CAS_COUNT.RD") == daemon.machine.truth("imc:0", CAS_READS) - reads
    found = [result["seconds"], result.metric("Time")["value"], result.metric("Rate")["value"]]
    assert found == pytest.approx([0.05, 0.05, 10 * rate[-1] / 0.05])
    assert not any(count.get("note") for count in result["counts"])
    assert daemon.machine.dump() == before


@pytest.mark.parametrize(
    "source, reader, heard",
    [
        (None, "cat", "2\n3\n"),
        ("seq 100000", "wc -l", "100000\n"),
        ("yes", "head -n 1", "y\n"),
        ("exec sleep 60", "echo deaf", "deaf\n"),
    ],
)
def test_every_run_reads_the_same_input(make_daemon, tmp_path, source, reader, heard):
    daemon = make_daemon()
    (tmp_path / "input").write_text("1\n2\n3\n")
    with open(tmp_path / "input", "rb", buffering=0) as file:
        file.seek(2)
        writer = subprocess.Popen(["sh", "-c", source or ":"], stdout=subprocess.PIPE)
        stdin = writer.stdout if source else file
        done = finish(replay(daemon, reader, stdin=stdin))
        assert writer.stdout
        writer.stdout.close()
        writer.kill()
        writer.wait()
    assert (report(done)["runs"], done.stdout) == (3, heard * 3)


@pytest.mark.parametrize("failing, runs", [(1, 1), (2, 1), (3, 2)])
def test_a_replay_stops_at_a_run_that_fails(make_daemon, failing, runs):
    script = f'"$@"; echo ran; echo >>runs; test $(wc -l <runs) != {failing} || exit 9'
    done = finish(replay(make_daemon(), script))
    result = report(done, 9)
    assert (done.stdout, result["runs"], result["exit_status"]) == ("ran\n" * failing, runs, 9)
    assert statuses(result)[:12] == ["ok"] * 4 * runs + ["unavailable"] * (12 - 4 * runs)
    assert "the replay stopped" in result["counts"][11]["reason"]


@pytest.mark.parametrize("trap, status", [("", 128 + signal.SIGTERM), ("trap 'exit 0' TERM;", 0)])
def test_a_signal_ends_the_whole_replay(make_daemon, trap, status):
    script = f"{trap} test -e once || exec touch once; echo second; while :; do sleep 0.01; done"
    process = replay(make_daemon(), script)
    assert process.stdout.readline() == "second\n"
    process.send_signal(signal.SIGTERM)
    done = finish(process)
    assert (report(done, status)["runs"], done.stdout) == (1, "")


def test_runs_that_differ_are_pointed_out(make_daemon):
    result = report(finish(replay(make_daemon(), '"$@"; test -e once && "$@"; touch once')))
    assert all("not do the same work" in count["note"] for count in result["counts"])


def test_a_replay_of_a_missing_command_reports_nothing(make_daemon):
    done = make_daemon().pmugate(f"stat -c 0 -e {raw(TWELVE)} --replay", ["/no/such"])
    assert done.returncode == 127 and done.stderr.count("\n") == 1


def cool(machine, cpu, degrees, address=CORE_HEAT):
    """The register counts down from the highest temperature allowed."""
    machine.poke(f"cpu:{cpu}", address, machine.peek(f"cpu:{cpu}", address) + (degrees << 16))


def test_temperatures_are_neither_summed_nor_scaled(make_daemon):
    daemon = make_daemon("skx sockets=1 cores=2 threads=1 simulated-clock")
    cool(daemon.machine, 1, 10)
    path = group_file(daemon, ["TEMP_CORE", "TEMP_PKG"], ["Heat [C] TEMP_CORE", "Gap TEMP_PKG-TEMP_CORE"])
    arguments = f"stat -c 0,1 -g {path} -e {raw(PORTS)}"
    command = daemon.machine.command("advance 0.03")
    result = report(daemon.pmugate(f"{arguments} --format json", command))
    rows = [(c["scope"], c["id"], c["value"], c["status"]) for c in result.counts("TEMP_CORE")]
    assert rows == [("core", 0, 45, "ok"), ("core", 1, 35, "ok")]
    assert (result.metric("Gap")["scope"], result.metric("Gap")["value"]) == ("socket", 47 - 40)

    text = daemon.pmugate(arguments, command).stderr
    for name in "TEMP_CORE", "Heat":
        (line,) = [line.split() for line in text.splitlines() if f"{name} [C]" in line]
        assert [float(word) for word in line[2:5]] == [40, 35, 45]
    assert "2 cores" in text
    table = daemon.pmugate(f"{arguments} --format csv", command).stderr
    records = csv.DictReader(io.StringIO(table))
    heat = {(r["scope"], float(r["value"])) for r in records if r["name"] == "TEMP_CORE"}
    assert heat - {("all", 40)} == {("core", 45), ("core", 35)}


def test_a_region_has_the_level_at_its_end_and_counts_of_every_unit(make_daemon):
    daemon = make_daemon(TWO_SOCKETS)
    machine = daemon.machine
    events = f"TEMP_CORE,TEMP_PKG,CORE_C6_RESIDENCY,APERF,UNC_P_CLOCKTICKS,{ANY}"
    steps = "repeat=3 [ begin=a end=a ] begin=a say=in until [ ] end=a read=a say=out until [ ]"
    program = Marked(daemon, f"-C 0 -e {events}", steps)
    assert program.hear() == "in"
    cool(machine, 0, 5)
    machine("fault still + work --cpu 0 core-c6=7000 uncore-clocks=9000 instructions=11 cycles=22")
    program.tell()
    assert "TEMP_CORE=40 TEMP_PKG=47 CORE_C6_RESIDENCY=7000" in program.hear()
    assert program.hear() == "out"
    cool(machine, 0, 20)
    program.tell()
    result = program.finish()
    assert result.total("TEMP_CORE") == 20
    names = "TEMP_CORE", "TEMP_PKG", "CORE_C6_RESIDENCY", ANY
    assert [result.sum("a", name) for name in names] == [40, 47, 7000, 11]
    assert result.counts_in("a", "CORE_C6_RESIDENCY")[0]["scope"] == "core"
    for name, at_least in ("APERF", 22), ("UNC_P_CLOCKTICKS", 9000):
        assert at_least <= result.sum("a", name) <= result.total(name)


def test_a_level_in_a_group_that_takes_turns_is_not_extrapolated(make_daemon):
    arguments = f"-C 0 -e {raw(PORTS[:4])},TEMP_CORE -e {raw(PORTS[4:])}"
    result = Marked(make_daemon(TWO_SOCKETS), arguments, "next nap=20").finish()
    assert (result.total("TEMP_CORE"), result["counts"][0]["status"]) == (45, "scaled")
