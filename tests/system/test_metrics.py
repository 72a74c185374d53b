"""stat -M, plan -M and `pmugate metrics`, with a file of metrics in the user's home."""

import json

import pytest
from harness import ALL_GRANTS

METRICS = """PMUGATE_METRICS 1
METRIC ipc
SHORT Instructions in each cycle. More is better.
GROUPS Mine;Summary
FORMULA INST_RETIRED.ANY / CPU_CLK_UNHALTED.THREAD

METRIC cycles_of_core
FORMULA CPU_CLK_UNHALTED.THREAD_ANY / 2 if #SMT_on & #core_wide else CPU_CLK_UNHALTED.THREAD

METRIC broken
GROUPS Mine
FORMULA BR_INST_RETIRED.ALL_BRANCHES / NO_SUCH.EVENT

METRIC kernel_share
FORMULA INST_RETIRED.ANY:k / INST_RETIRED.ANY

METRIC clocks_of_slice
DIALECT intel
ALIAS a UNC_CHA_CLOCKTICKS
ALIAS b CHAS_PER_SOCKET
ALIAS c SOCKET_COUNT
FORMULA a / (b * c)

METRIC instructions_of_cpu
FORMULA INST_RETIRED.ANY / #num_cpus_online
UNIT 1e-9G

METRIC Retiring
FORMULA 0
"""
WORK = "work --cpu 0,2 instructions=4e9 cycles=2e9"


@pytest.fixture
def start(make_daemon):
    def make(spec="skx", config=ALL_GRANTS, text=METRICS):
        daemon = make_daemon(spec, config)
        folder = daemon.machine.directory / ".local/share/pmugate"
        folder.mkdir(parents=True)
        (folder / "skx.metrics").write_bytes(text.encode())
        daemon.env["HOME"] = str(daemon.machine.directory)
        return daemon

    return make


def total(result, name):
    return next(row for row in result["totals"]["metrics"] if row["name"] == name)


def events(result):
    return {row["event"] for row in result["counts"]}


@pytest.mark.parametrize("text", [METRICS, "\ufeff" + METRICS.replace("\n", " \r\n\t").lower()])
def test_a_faulty_metric_fails_alone_and_takes_no_counter(start, text):
    result = start(text=text).stat("-c 0,2 -M mine,IPC", WORK)
    assert [row["value"] for row in result.metrics("ipc")] == [2, 2]
    assert total(result, "broken")["status"] == "unavailable"
    assert "NO_SUCH.EVENT" in total(result, "broken")["reason"].upper()
    assert {name.upper() for name in events(result)} == {
        "INST_RETIRED.ANY",
        "CPU_CLK_UNHALTED.THREAD",
    }


@pytest.mark.parametrize(
    "spec, cpus, event",
    [
        ("skx threads=1", "N", "CPU_CLK_UNHALTED.THREAD"),
        ("skx threads=2", "0", "CPU_CLK_UNHALTED.THREAD"),
        ("skx threads=2", "S0", "CPU_CLK_UNHALTED.THREAD_ANY"),
    ],
)
def test_only_the_live_branch_is_counted(start, spec, cpus, event):
    assert events(start(spec).stat(f"-c {cpus} -M cycles_of_core", WORK)) == {event}


def test_the_size_of_the_machine_is_that_of_the_part_measured(start):
    daemon = start("skx slices=3")
    daemon.machine("fault still")
    result = daemon.stat(
        "-c 0,2 -M clocks_of_slice,instructions_of_cpu", f"{WORK} uncore-clocks=1e9"
    )
    for name, value in {"clocks_of_slice": 1e9, "instructions_of_cpu": 4}.items():
        rows = [*result.metrics(name), total(result, name)]
        assert [row["value"] for row in rows] == pytest.approx([value] * 3), name
    assert total(result, "instructions_of_cpu")["unit"] == "G"


@pytest.mark.parametrize(
    "metric, rings", [("ipc", [2, 2]), ("ipc:uk", [3, 3]), ("ipc:k", [1, 1]), ("kernel_share", [1, 3])]
)
def test_user_mode_is_counted_unless_the_kernel_is_asked_for(start, metric, rings):
    counts = json.loads(start().pmugate(f"plan --arch skx -M {metric} --format json").stdout)
    found = []
    for row in counts["counts"]:
        control = int(row["control"], 16)
        if row["counter"].startswith("FIXC"):
            found.append(control >> 4 * int(row["counter"][-1]) & 3)
        else:
            found.append((control >> 16 & 1) << 1 | control >> 17 & 1)
    assert found == rings


@pytest.mark.parametrize(
    "names, message",
    [("ipx", "did you mean ipc"), ("broken", "NO_SUCH.EVENT"), (",", "list of metrics is empty")],
)
def test_with_nothing_to_compute_the_command_is_not_started(start, names, message):
    done = start().pmugate(f"stat -M {names}", ["echo", "ran"])
    assert (done.returncode, done.stdout) == (65, "")
    assert message in done.stderr


def test_a_damaged_file_matters_only_to_metrics(start):
    daemon = start(text=METRICS + "FORMEL 1\n")
    assert "skx.metrics:30: 'FORMEL'" in daemon.pmugate("stat -M ipc", ["true"]).stderr
    assert daemon.pmugate("stat -g CLOCK", ["true"]).returncode == 0


def test_listing(start):
    daemon = start()
    lines = daemon.pmugate("metrics MINE").stdout.splitlines()
    assert [line.split() for line in lines] == [
        "ipc Instructions in each cycle".split(),
        ["broken", "(unavailable)"],
    ]
    assert "b is CHAS_PER_SOCKET" in daemon.pmugate("metrics clocks_of_slice").stdout
    (retiring,) = json.loads(daemon.pmugate("metrics retiring --format json").stdout)["metrics"]
    assert retiring["path"].endswith("topdown.metrics")


def test_the_terms_of_the_top_down_formulas_are_listed_last(make_daemon):
    listing = json.loads(make_daemon("skx").pmugate("metrics --format json").stdout)["metrics"]
    is_term = [metric["name"].startswith("TD_") for metric in listing]
    assert is_term == sorted(is_term) and is_term[-1] and not is_term[0]
