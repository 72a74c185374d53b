"""`pmugate perfctr`. tests/peers compares its CSV with that of LIKWID itself."""

import csv
import os
import re

import pytest
from harness.build import BUILD, USER, finish, spawn
from harness.marked import TWO_SOCKETS
from harness.mounted import need_cpus, preload_env

WORK = "work --cpu 0 instructions=3000 cycles=1500"
INSTRUCTIONS = "INSTR_RETIRED_ANY"
TOO_MANY = " ".join(f"-g GENERIC_EVENT:PMC0:CONFIG=0xa1:UMASK={1 << i:#x}" for i in range(6))


@pytest.fixture
def daemon(make_daemon):
    daemon = make_daemon(TWO_SOCKETS)
    daemon.machine("fault still")
    return daemon


def perfctr(daemon, options, work=WORK, **more):
    done = daemon.pmugate(f"perfctr {options}", daemon.machine.command(work) if work else (), **more)
    assert done.returncode == 0, done.stderr
    return done


def rows(text, name):
    """The CSV rows that begin with `name`, without it and their padding."""
    found = [row[1:] for row in csv.reader(text.splitlines()) if row[:1] == [name]]
    return [[cell for cell in row if cell] for row in found]


def test_tables_have_likwids_shape(daemon):
    text = perfctr(daemon, f"-c 0 -f -M 1 -V 0 -T 500us -s 0x1 -g {INSTRUCTIONS}:FIXC0").stdout
    assert re.match(r"-{80}\nCPU name:\t.*\nCPU type:\t.*\nCPU clock:\t2.10 GHz\n(-{80}\n){2}", text)
    assert (
        "Group 1: Custom\n"
        "+-----------------------+---------+--------------+\n"
        "|         Event         | Counter |  HWThread 0  |\n"
        "+-----------------------+---------+--------------+\n"
    ) in text
    assert "|   INSTR_RETIRED_ANY   |  FIXC0  |         3000 |\n" in text
    assert "| CPU_CLK_UNHALTED_CORE |  FIXC1  |         1500 |\n" in text
    assert "STAT" not in text


def test_a_socket_stands_with_its_first_cpu(daemon):
    text = perfctr(daemon, "-c 2,0,1 -g MEM -O", "tick --cpu 0,1 1000").stdout
    assert rows(text, "Event")[0] == ["Counter", "HWThread 2", "HWThread 0", "HWThread 1"]
    reads = rows(text, "CAS_COUNT_RD")
    assert [row[0] for row in reads] == [f"MBOX{box}C0" for box in range(6)]
    assert all(int(row[1]) > 0 and row[2] == "0" and int(row[3]) > 0 for row in reads)
    volume = float(rows(text, "Memory read data volume [GBytes] STAT")[0][0])
    assert volume == pytest.approx(64e-9 * sum(int(n) for r in reads for n in r[1:]), abs=1e-4)


def test_what_was_not_measured_is_a_dash_with_a_reason(daemon):
    done = perfctr(daemon, "-c 0,1 -g FLOPS_DP -O")
    assert rows(done.stdout, "CPI") == [["0.5000", "-"]]
    assert rows(done.stdout, "CPI STAT") == [["-", "0.5000", "0.5000", "-"]]
    assert done.stderr.count("FLOPS_DP: CPI is unavailable: ") == 1

    done = perfctr(daemon, "-c 0,1 -g FLOPS_DP -O -Z")
    assert rows(done.stdout, "CPI") == [["0.5000", "0"]] and "CPI is unavailable" in done.stderr


def test_boxes_that_were_not_counted_are_no_zeros(make_daemon):
    done = perfctr(make_daemon(TWO_SOCKETS, "[everyone]\nallow = core\n"), "-c 0,1 -g MEM -O")
    assert [row[1:] for row in rows(done.stdout, "CAS_COUNT_RD")] == [["-", "-"]] * 6
    assert "CAS_COUNT_RD is unavailable: not permitted" in done.stderr

    done = perfctr(make_daemon("spr"), "-c 0 -g MEM -O")
    assert rows(done.stdout, "CAS_COUNT_RD")[-1] == ["MBOX11C0", "-"] and "lacks" in done.stderr


def test_plain_numbers_count_within_a_cpuset(daemon):
    daemon.machine(f"cgroup {USER} /jobs/a 1,3")
    text = perfctr(daemon, "-c 0 -g CLOCK -O").stdout
    assert rows(text, "Event") == [["Counter", "HWThread 1"]]


def test_a_scaled_value_is_said_to_be(make_daemon):
    daemon = make_daemon(f"{TWO_SOCKETS} simulated-clock")
    done = perfctr(daemon, f"-c 0 -O {TOO_MANY}", "tick --cpu 0 --over 0.15 1e5")
    assert "is scaled, and so an estimate" in done.stderr
    assert len(rows(done.stdout, "STRUCT")) == 6


@pytest.mark.parametrize(
    "spec, box, last",
    [("hsx", "MBOX", 7), ("icx", "MBOX", 7), ("gnr", "MBOX", 11), ("zen5", "UMC", 11)],
)
def test_other_cpus_have_their_rows_and_the_sums_of_stat(make_daemon, spec, box, last):
    daemon = make_daemon(spec)
    daemon.machine("fault still")
    work = "tick --cpu 0 100000"
    text = perfctr(daemon, "-c 0 -g MEM -O", work).stdout
    assert f",{box}0C0," in text and f",{box}{last}C1," in text

    metrics = daemon.stat("-c 0 -g MEM", work)["metrics"]
    (want,) = [row["value"] for row in metrics if row["name"] == "Memory data volume"]
    assert float(rows(text, "Memory data volume [GBytes]")[0][0]) == pytest.approx(want, abs=1e-4)


@pytest.mark.parametrize("spec", ["bdx", "spr", "srf", "zen1", "zen3", "zen4", "zen5"])
def test_every_layout_loads(make_daemon, spec):
    daemon = make_daemon(spec)
    done = perfctr(daemon, "-c 0 -g MEM -g FLOPS_DP -g FLOPS_SP -O", "tick --cpu 0 1000")
    assert len(rows(done.stdout, "Runtime (RDTSC) [s]")) == 3
    assert bool(rows(done.stdout, "MERGE")) == spec.startswith("zen")
    assert rows(done.stdout, "DP [MFLOP/s]") and ".txt" not in done.stderr


def test_built_in_groups_have_likwids_names_and_a_users_group_its_own(daemon):
    text = perfctr(daemon, "-c 0 -g L2 -O --stats").stdout
    assert rows(text, "L2D load bandwidth [MBytes/s] STAT") and rows(text, "L1D_REPLACEMENT")

    folder = daemon.directory / "groups"
    folder.mkdir(0o755)
    (folder / "MEM.txt").write_text(f"EVENTSET\nPMC2 {INSTRUCTIONS}\nMETRICS\n=a,b 2*PMC2\n")
    text = perfctr(daemon, "-c 0 -g MEM -O", env={"PMUGATE_GROUP_PATH": str(folder)}).stdout
    assert rows(text, INSTRUCTIONS) == [["PMC2", "3000"]] and rows(text, "'=a,b") == [["6000"]]


def test_a_label_of_likwids_means_its_quantity(daemon):
    work = "work --cpu 0 instructions=1e9 cycles=1e9 l2-read=6.4e9 icache-misses=1e8"
    done = perfctr(daemon, "-c 0 -g L2 -O", work)
    assert rows(done.stdout, "L2 data volume [GBytes]") == [["12.8000"]]
    assert "own group" not in done.stderr

    done = perfctr(daemon, "-c 0 -g DIVIDE -O")
    assert rows(done.stdout, "Runtime [s]") and "DIVIDE is pmugate's own group" in done.stderr


def test_an_installed_likwids_file_is_used_unless_it_is_faulty(daemon, build):
    prefix = daemon.directory / "likwid"
    folder = prefix / "share/likwid/perfgroups/skylakeX"
    folder.mkdir(parents=True)
    (prefix / "bin").mkdir()
    (prefix / "bin/likwid-topology").touch()
    for name in "L2", "MEM_DP":
        (folder / f"{name}.txt").write_text(f"EVENTSET\nFIXC0 {INSTRUCTIONS}\nMETRICS\nTheirs 7\n")
    for path in prefix, *prefix.rglob("*"):
        path.chmod(0o755)

    def uses_theirs(arguments):
        command = ["env", "-u", "PMUGATE_LIKWID_GROUPS", f"PATH={prefix}/bin:/bin", build.pmugate]
        done = finish(spawn([*command, *arguments.split(), "true"], daemon.env))
        assert done.returncode == 0, done.stderr
        return "Theirs" in done.stdout + done.stderr

    assert uses_theirs("perfctr -c 0 -g L2")
    assert not uses_theirs("perfctr -c 0 -g MEM_DP") and not uses_theirs("stat -c 0 -g L2")


@pytest.mark.parametrize(
    "arch", "hsx bdx skx clx icx spr emr gnr srf cwf zen1 zen2 zen3 zen4 zen5".split()
)
def test_the_shipped_groups_have_no_error(build, arch):
    vendor = "amd" if arch.startswith("zen") else "intel"
    paths = sorted((build.root / "share/pmugate/groups/likwid" / vendor).glob("*.txt"))
    done = finish(spawn([build.pmugate, "groups", "check", "--arch", arch, *paths], {}))
    assert len(paths) > 15 and done.returncode == 0, done.stdout


def test_stat_knows_likwids_groups_or_what_replaces_them(daemon):
    assert daemon.stat("-c 0 -g data", "tick --cpu 0 1000").metric("Load to store ratio")["value"]
    for name, words in ("TLB", "use TLB_DATA and TLB_INSTR"), ("FLOPS", "use FLOPS_DP and"):
        done = daemon.pmugate(f"stat -g {name}", ["true"])
        assert done.returncode == 65 and words in done.stderr


def test_the_ending_of_a_file_chooses_its_shape(daemon):
    folder = daemon.machine.directory
    for name, mark in ("a.txt", "Group 1: CLOCK\n"), ("a.%r.out", "TABLE,Group 1 Raw,CLOCK"):
        assert perfctr(daemon, f"-c 0 -g CLOCK -o {name}").stdout == ""
        assert mark in (folder / name.replace("%r", "X")).read_text()


def test_a_timeline_adds_up(make_daemon):
    daemon = make_daemon(f"{TWO_SOCKETS} simulated-clock")
    done = perfctr(daemon, f"-c 0,1 -g {INSTRUCTIONS}:FIXC0 -t 20000us -O", f"{WORK} --over 0.05")
    assert "# HWThreads: 0|1\n# GID|EventCount|CpuCount|Total runtime [s]|INSTR_" in done.stdout
    samples = rows(done.stderr, "1")
    assert len(samples) == len(done.stderr.splitlines()) and "# pmugate: " in done.stdout
    assert all(row[:2] == ["3", "2"] and len(row) == 9 for row in samples)
    assert [[float(cell) for cell in row[2:6]] for row in samples] == [
        [0.02, 1200, 0, 600],
        [0.04, 1200, 0, 600],
        [0.05, 600, 0, 300],
    ]


def test_a_timeline_tells_of_the_work_of_others(make_daemon):
    need_cpus(0)
    daemon = make_daemon("skx cores=2 threads=1 sockets=1 simulated-clock")
    others = "work --cpu 0,1 --over 2 --detach dram-bound=4200000000 + advance 2"
    done = perfctr(daemon, "-C 0 -g MEM -t 1s -O", others)
    assert len(rows(done.stderr, "1")) == len(done.stderr.splitlines())
    assert "# pmugate: MEM: CPI is disturbed: others than the command" in done.stdout
    assert re.search(r"# pmugate: MEM: Memory bandwidth .* 1 other busy CPU", done.stdout)


def test_a_timeline_may_be_fast_and_needs_no_command(make_daemon):
    daemon = make_daemon(f"{TWO_SOCKETS} simulated-clock")
    process = daemon.spawn(f"perfctr -c 0 -g {INSTRUCTIONS}:FIXC0 -t 5ms -O")
    daemon.machine.advance(0.012)
    process.terminate()
    assert [row[2] for row in rows(finish(process).stderr, "1")] == ["0.005", "0.01", "0.012"]


def test_a_command_may_be_one_word(daemon):
    done = daemon.pmugate("perfctr -execpid -c 0 -g CLOCK -O 'echo a  -execpid'")
    assert "\na -execpid\n" in done.stdout and done.returncode == 0


def test_the_stethoscope_needs_no_command(daemon):
    assert rows(perfctr(daemon, "-C 0 -g CLOCK -S 10ms -O", "").stdout, INSTRUCTIONS)[0][1] == "0"


def test_regions(daemon, build):
    need_cpus(0, 1)
    steps = "pin=0 repeat=2 [ begin=a,b tick=10 end=a,b ] end=never".split()
    done = daemon.pmugate(
        "perfctr -c 0 -g CLOCK -m -O",
        [build.root / "tests/marked", *steps],
        env=preload_env(daemon.machine),
    )
    assert [row[:2] for row in rows(done.stdout, "TABLE")] == [
        ["Region a,b", "Group 1 Raw"],
        ["Region a,b", "Group 1 Metric"],
    ]
    assert rows(done.stdout, "call count") == [["2"]]
    assert re.search("stop|start", done.stderr)


def test_the_environment_and_the_exit_status(daemon):
    show = "echo =$LIKWID_THREADS $LIKWID_EVENTS $CILK_NWORKERS ${LIKWID_FILEPATH-none}; exit 3"
    done = daemon.pmugate(
        "perfctr -C 1,0,2 -g CLOCK -g L2 -m",
        ["sh", "-c", show],
        env={"OMP_NUM_THREADS": "2", "LIKWID_FILEPATH": "old"},
    )
    assert "=1,0 CLOCK|L2 2 none\n" in done.stdout and done.returncode == 3
    assert "OMP_NUM_THREADS is 2" in done.stderr


def test_a_rank_goes_on_without_counters(daemon):
    env = {"PMI_RANK": "0", "PMUGATE_SOCKET": str(daemon.directory / "none")}
    done = daemon.pmugate("perfctr -g MEM", ["echo", "ran"], env=env)
    assert (done.returncode, done.stdout) == (0, "ran\n") and "without counters" in done.stderr


@pytest.mark.parametrize(
    "options, pattern",
    [
        ("-a", r"Group name\tDescription\n-{80}\n(.*\n)* +MEM\t\w"),
        ("-e", r"has \d+ counters\.\n(.*\n)*MBOX5C3, .*\n(.*\n)*L1D_REPLACEMENT, 0x51, 0x1, PMC0\|"),
        ("-E cas_count_rd", r"Found \d event.*\nCAS_COUNT_RD, 0x4, 0x3, MBOX0C0(.*\n)*Usable"),
        ("-H -g mem", r"^Group MEM:\n.*64 bytes"),
        ("-i", r"CPU short:\tskylakeX\n(.*\n)*PERFMON number of counters:\t\t4\n"),
    ],
)
def test_listings(daemon, options, pattern):
    assert re.search(pattern, perfctr(daemon, options, "").stdout)


def test_faulty_requests_start_nothing(daemon):
    for options, status, words in [
        ("-c 0", 64, "give -g"),
        ("-g MEM -m -t 1s", 64, "-m does not go with"),
        ("-g MEM -S 1s", 64, "either a command"),
        ("-g MEM -o a.json", 64, "pmugate stat"),
        ("-g MEM -t soon", 64, "-t takes a time"),
        ("-g MEM -c 99", 64, "99"),
        ("-g NO_SUCH_EVENT:PMC0", 65, "NO_SUCH_EVENT"),
    ]:
        done = daemon.pmugate(f"perfctr {options}", ["echo", "ran"])
        assert (done.returncode, done.stdout) == (status, "") and words in done.stderr, options


def test_it_answers_to_likwids_name(daemon, build):
    built = BUILD / "lib/pmugate/likwid/bin/likwid-perfctr"
    assert built.is_symlink() and os.path.samefile(built, BUILD / "bin/pmugate")

    link = daemon.directory / built.name
    link.symlink_to(build.pmugate)
    done = finish(spawn([link, "-c", "0", "-g", "MEM", "-O", *daemon.machine.command(WORK)], daemon.env))
    assert rows(done.stdout, INSTRUCTIONS) == [["FIXC0", "3000"]]


def test_an_import_brings_likwids_events_and_groups(daemon):
    checkout, home = daemon.directory / "checkout", daemon.machine.directory / "home"
    (checkout / "src/includes").mkdir(parents=True)
    (checkout / "src/includes/perfmon_skylakeX_events.txt").write_text(
        "EVENT_MINE 0xC4 PMC\nUMASK_MINE_ALL 0x00\n"
        "DEFAULT_OPTIONS_MINE_SOME EVENT_OPTION_THRESHOLD=0x12\nUMASK_MINE_SOME 0x01\n"
        "EVENT_L1D 0x51 PMC\nUMASK_L1D_REPLACEMENT 0x02\n"
        "EVENT_FAR 0x01 RBOX\nUMASK_FAR 0x01\n"
    )
    (checkout / "groups/skylakeX").mkdir(parents=True)
    (checkout / "groups/skylakeX/L2.txt").write_text("EVENTSET\nPMC0 MINE_ALL\nMETRICS\nM 2*PMC0\n")
    for path in checkout, *checkout.rglob("*"):
        path.chmod(0o755)

    def run(arguments):
        return daemon.pmugate(arguments, env={"HOME": str(home)})

    assert "give its checkout to" in run("plan --arch skx -e MINE_ALL").stderr
    assert "4 events, of which 1 cannot" in run(f"events import {checkout}").stdout
    assert "0x124101c4" in run("plan --arch skx -e MINE_SOME").stdout
    assert "does not drive that unit" in run("plan --arch skx -e FAR").stderr
    assert re.search(r"L1D_REPLACEMENT +0x0*151 .*\n.*another encoding", run("events L1D_R").stdout)
    done = perfctr(daemon, "-c 0 -g L2 -O", "work --cpu 0 branches=21", env={"HOME": str(home)})
    assert rows(done.stdout, "M") == [["42"]]


def test_groups_take_turns_of_the_time_that_is_given(make_daemon):
    """Each of the first two groups fills the four counters. The work is in the first second."""
    daemon = make_daemon("hsx sockets=1 cores=1 simulated-clock")
    events = [f"GENERIC_EVENT:PMC{i % 4}:CONFIG=0xa1:UMASK={1 << i:#x}" for i in range(7)]
    groups = f"-c 0 -O -g {','.join(events[:3])},BR_INST_RETIRED_ALL_BRANCHES:PMC3"
    groups += f" -g {','.join(events[4:])},BR_MISP_RETIRED_ALL_BRANCHES:PMC3 -g ENERGY"
    work = "work --cpu 0 --over 1 branches=1000 branch-misses=100 package-joules=8 + advance 1"

    def counts(turn):
        done = perfctr(daemon, f"{groups} -T {turn}", work)
        names = "BR_INST_RETIRED_ALL_BRANCHES", "BR_MISP_RETIRED_ALL_BRANCHES", "Energy [J]"
        return [rows(done.stdout, name)[0][-1] for name in names], done.stderr

    values, stderr = counts("1s")
    assert values == ["2000", "0", "8"] and "Energy [J] is scaled" not in stderr
    assert counts("250ms")[0] == ["1000", "100", "8"]
    values, stderr = counts("5s")
    assert values == ["1000", "-", "8"]
    assert "give -T a shorter time" in stderr


def test_a_top_down_counter_is_a_fraction_of_the_slots(make_daemon):
    daemon = make_daemon("icx sockets=1 cores=1 threads=1")
    text = perfctr(daemon, "-c 0 -O -g TMA", "work --cpu 0 dram-bound=1e9").stdout
    share, percent = rows(text, "RETIRING")[0][-1], rows(text, "Retiring [%]")[0][-1]
    assert 100 * float(share) == pytest.approx(float(percent), abs=0.01) != 0
