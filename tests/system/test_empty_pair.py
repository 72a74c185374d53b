"""What the markers themselves cost, and the warning that rests on it.

On these machines an rdpmc is one instruction of 50 ns, and nothing else takes time or counts.
From one reading of a counter to the next lies one rdpmc of every counter, and a whole pair has
twice as many.
"""

import csv
import json

import pytest
from harness.marked import EMPTY_PAIRS, READS_EVENT, TWO_SOCKETS, Marked
from harness.mounted import preload_env
from harness.result import only

COSTLY = f"{TWO_SOCKETS} rdpmc=2 simulated-clock rdpmc-ns=50"
THREE = "-c 0,1 -e instructions,branches,branch-misses"
PAIR = "pin=0 begin=a end=a"


def cost(pair):
    """In ns, and by event."""
    counts = {count["event"]: count["value"] for count in pair["counts"]}
    return round(pair["seconds"] * 1e9), counts


def of_run(result):
    return cost(result["markers"]["empty_pair"])


def short(result):
    return [it["text"] for it in result["markers"]["warnings"] if it["kind"] == "short"]


def report(daemon, arguments):
    done = daemon.pmugate(f"report {arguments}")
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_it_is_measured_once_and_is_in_no_region(make_daemon):
    daemon = make_daemon(COSTLY)
    pair = "begin=a work=1000 end=a"
    steps = f"pin=0 {pair} threads=1 [ {pair} ] fork [ pin=1 {pair} ]"
    result = Marked(daemon, THREE, steps).finish()
    assert of_run(result) == (300, {"instructions": 3, "branches": 0, "branch-misses": 0})
    rows = [(row["name"], row["thread"]) for row in result["regions"]]
    assert rows == [("a", 0), ("a", 1), ("a", 2)]
    assert result.sum("a", "instructions") == 3 * 1003
    assert result.total("instructions") == 3000 + 2 * 3 * (3 + EMPTY_PAIRS)


def test_a_region_is_short_by_its_time_or_by_a_count(make_daemon):
    """A pair's 300 ns are 5 % of 6 microseconds, and its 3 instructions of 60."""
    daemon = make_daemon(COSTLY)
    regions = {"brief": "work=1000", "idle": "work=56 advance=1", "busy": "work=58 advance=1"}
    steps = " ".join(f"repeat=2 [ handle={name} [ {work} ] ]" for name, work in regions.items())
    result = Marked(daemon, THREE, f"pin=0 {steps}").finish()
    assert result.warned("short") == 4 and "in 'brief', 'idle';" in only(short(result))


@pytest.mark.parametrize("access_us, is_short", [(0, False), (1, False), (10, True)])
def test_the_daemons_time_is_measured_too(make_daemon, access_us, is_short):
    daemon = make_daemon(f"{TWO_SOCKETS} rdpmc=2 simulated-clock access-us={access_us}")
    steps = "pin=0 begin=a end=a say=ready until [ ] begin=a advance=2 end=a say=done until [ ]"
    run = Marked(daemon, f"-c 0 -e {READS_EVENT}", steps)
    run.hear()
    daemon.machine("clear trace")
    run.tell()
    run.hear()
    n_accesses = len(daemon.machine.trace())
    result = run.finish()
    assert n_accesses >= 2 * 6  # a socket has six channels
    assert of_run(result) == (pytest.approx(n_accesses * access_us * 1000, abs=1), {READS_EVENT: 0})
    assert bool(short(result)) == is_short


def test_each_pass_and_each_run_of_a_replay_has_its_own(make_daemon):
    daemon = make_daemon(COSTLY)
    groups = "-c 0 -e instructions,r1c4,r2c4,r4c4,r8c4 -e INST_RETIRED.ANY,r10c4"
    _, counts = of_run(Marked(daemon, groups, PAIR).finish())
    assert counts["instructions"] == 5 and "INST_RETIRED.ANY" not in counts
    ns, counts = of_run(Marked(daemon, groups, f"{PAIR} next {PAIR}").finish())
    assert (ns, counts["instructions"], counts["INST_RETIRED.ANY"]) == (500, 5, 2)
    for options in "--replay", "-r 2":
        ns, counts = of_run(Marked(daemon, f"{groups} {options}", f"{PAIR} next {PAIR}").finish())
        assert (ns, counts["instructions"], len(counts)) == (500, 5, 7)


def test_it_is_stored_and_merged(make_daemon):
    daemon = make_daemon(COSTLY)
    runs = []
    for rank in 0, 1:
        launch = {"OMPI_COMM_WORLD_RANK": str(rank), "OMPI_COMM_WORLD_SIZE": "2"}
        arguments = f"stat -m -c {rank} -e instructions,cycles --format json -o rank%r.json"
        command = [daemon.machine.build.root / "tests/marked", f"pin={rank}", "begin=a", "end=a"]
        done = daemon.pmugate(arguments, command, env={**preload_env(daemon.machine), **launch})
        assert done.returncode == 0, done.stderr
        runs.append(json.loads(report(daemon, f"--format json rank{rank}.json")))
    ns, counts = of_run(runs[0])
    assert (ns, counts["instructions"]) == (200, 2) and of_run(runs[1]) == (ns, counts)

    report(daemon, "--format json -o job.json rank0.json rank1.json")
    job = json.loads(report(daemon, "--format json job.json"))
    assert cost(job["merged"]["empty_pair"]) == (ns, counts)
    assert "an empty pair takes 200 ns" in report(daemon, "-v job.json")


def test_csv_has_it(make_daemon):
    daemon = make_daemon(COSTLY)
    run = Marked(daemon, THREE, PAIR)
    run.finish()
    rows = csv.DictReader(report(daemon, f"--format csv {run.output}").splitlines())
    pair = {row["name"]: float(row["value"]) for row in rows if row["kind"] == "empty_pair"}
    counts = {"instructions": 3, "branches": 0, "branch-misses": 0}
    assert pair == {"seconds": pytest.approx(300e-9), **counts}


def test_text_shows_it_where_it_matters(make_daemon):
    daemon = make_daemon(COSTLY)
    line = "an empty pair takes 300 ns, and adds 3 to instructions\n"
    brief = Marked(daemon, THREE, PAIR)
    brief.finish()
    assert line in report(daemon, str(brief.output))
    long = Marked(daemon, THREE, "pin=0 begin=a work=1000 advance=1 end=a")
    long.finish()
    assert "empty pair" not in report(daemon, str(long.output))
    assert line in report(daemon, f"-v {long.output}")
