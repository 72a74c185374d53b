"""`pmugate monitor --by job`: each job gets what is its own, and nothing else."""

import shlex

import pytest
from harness.build import wait_until
from harness.monitor import monitoring, next_sample, pick, read_page, values

ALICE, BOB = 4301, 4302
SCOPE = "/system.slice/slurmstepd.scope"
NODE = "icx sockets=2 cores=4 threads=1 simulated-clock"  # socket 0 has the CPUs 0 to 3
MONITOR = "[daemon]\njob-cgroups = /jobs\n[everyone]\nallow = core uncore energy any-cpu\n"
STEP = 72 << 10  # in which this chip counts traffic
WORK = (
    f"work --cpu 0-1 instructions=3e6 cycles=2e6 dp-256=1e6 local-read={100 * STEP} + "
    f"work --cpu 2 instructions=1e6 cycles=2e6 sp-128=5e6 remote-read={30 * STEP} + "
    "work --cpu 4 instructions=1e6 cycles=1e6 package-joules=50"
)


@pytest.fixture
def node(make_daemon):
    daemon = make_daemon(NODE, MONITOR)
    daemon.machine(f"cgroup {ALICE} {SCOPE}/job_1 0-1 + cgroup {BOB} {SCOPE}/job_2 2")
    daemon.machine(f"cgroup {BOB} {SCOPE}/job_3 4-5")
    return daemon


def page_after(daemon, path, line):
    """The pmusim line comes in an interval of one second."""
    due = sum(values(read_page(path), "pmugate_samples_total")) + 1
    daemon.machine(f"{line} + advance 1")
    wait_until(lambda: values(read_page(path), "pmugate_samples_total") == [due])
    return read_page(path)


def test_jobs_on_one_socket_get_their_own_numbers(node):
    path = node.machine.directory / "jobs.prom"
    with monitoring(node, f"--by job -t 1s -o {path}"):
        page_after(node, path, "now")
        page = page_after(node, path, WORK)
        flops = {
            (point.tags["job"], point.tags["user"], point.tags["precision"]): point.value
            for point in pick(page, "pmugate_flops_total")
            if point.value
        }
        assert flops == {("1", str(ALICE), "double"): 8e6, ("2", str(BOB), "single"): 20e6}
        traffic = values(page, "pmugate_memory_bytes_total")
        assert traffic == pytest.approx([200 * STEP, 30 * STEP, 0])
        assert values(page, "pmugate_instructions_per_cycle") == [1.5, 0.5, 1]
        assert len(pick(page, "pmugate_l3_occupancy_bytes")) == 3
        (energy,) = pick(page, "pmugate_energy_joules_total", domain="package")
        assert (energy.tags["job"], energy.value) == ("3", pytest.approx(50, abs=0.01))
        assert "alone" in pick(page, "pmugate_status", job="1", domain="package")[0].tags["reason"]
        assert len([point for point in page if point.tags.get("job") == "1"]) < 50

        # The next job on those CPUs gets none of an interval that began before it.
        change = f"rmcgroup {SCOPE}/job_1 + cgroup {BOB} {SCOPE}/job_4 0-1"
        page = page_after(node, path, f"{WORK} + {change}")
        assert not [point for point in page if point.tags.get("job") == "1"]
        assert not pick(page, "pmugate_flops_total", job="4")
        page = page_after(node, path, WORK)
        assert values(page, "pmugate_flops_total", job="4") == [8e6, 0]
        assert values(page, "pmugate_flops_total", job="2") == [0, 60e6]


def test_jobs_that_share_a_cpu_get_no_number(node):
    node.machine(f"cgroup {BOB} {SCOPE}/job_2 1-2")
    with monitoring(node, "--by job -t 1s") as monitor:
        node.machine(f"{WORK} + advance 1")
        points = next_sample(monitor)
    assert [point.tags["job"] for point in pick(points, "flops_any", type="job")] == ["3"]
    assert "shares CPUs" in pick(points, "pmugate_status", job="1", metric="ipc")[0].tags["reason"]


def test_a_jobs_name_stays_text(node):
    name = 'a b,c="d"\\\x1b[2J'
    node.machine(f"cgroup {ALICE} {shlex.quote('/jobs/' + name)} 7")
    path = node.machine.directory / "jobs.prom"
    with monitoring(node, f"--by job -t 1s -o {path}"):
        assert values(page_after(node, path, "now"), "pmugate_flops_total", job=name) == [0, 0]
    with monitoring(node, "--by job -t 1s") as monitor:
        node.machine.advance(1)
        assert values(next_sample(monitor), "flops_dp", job='a b,c="d"\\x5c\\x1b[2J') == [0]
    live = node.pmugate_for(1, "monitor --by job -n 1 --format text").stdout
    assert "a b,c" in live and "\x1b" not in live + node.pmugate("status").stdout


def test_the_live_view_has_the_busiest_job_first(node):
    with monitoring(node, "--by job -n 2 --format text") as monitor:
        node.machine.advance(1)
        node.machine("work --cpu 4 instructions=1e9 cycles=1e9 sp-scalar=1e9")
        node.machine("work --cpu 2 instructions=1e9 cycles=1e9 dp-scalar=2e9 + advance 1")
        lines = monitor.stdout.read().rpartition("(simulated)")[2].splitlines()
    assert lines[2].split()[:5] == ["Job", "User", "CPUs", "DP", "GFLOP/s"]
    rows = [line.split() for line in lines[3:] if str(BOB) in line or str(ALICE) in line]
    assert [row[0] for row in rows] == ["2", "3", "1"] and float(rows[0][3]) == 2


def test_a_job_that_came_and_went_on_its_cpus_leaves_it_no_number(node):
    with monitoring(node, "--by job -t 1s") as monitor:
        node.machine(f"advance 0.5 + cgroup {BOB} {SCOPE}/job_9 1 + advance 0")
        node.machine(f"{WORK} + rmcgroup {SCOPE}/job_9 + advance 0.5")
        points = next_sample(monitor)
    assert [point.tags["job"] for point in pick(points, "flops_any")] == ["2", "3"]
    assert "another job had" in pick(points, "pmugate_status", job="1")[0].tags["reason"]


@pytest.mark.parametrize("spec, fault", [("no-rdt", "now"), ("", "fault resctrl")])
def test_without_rdt_a_job_that_is_alone_has_its_sockets_traffic(make_daemon, spec, fault):
    daemon = make_daemon(f"{NODE} {spec}", MONITOR, start=False)
    daemon.machine(f"{fault} + cgroup {ALICE} {SCOPE}/job_1 0-1")
    daemon.start()
    with monitoring(daemon, "--by job -t 1s") as monitor:
        daemon.machine("advance 0 + work --cpu 0 memory-read=3072e6 + advance 1")
        assert values(next_sample(monitor), "mem_bw", job="1") == pytest.approx([3.072])
