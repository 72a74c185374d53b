"""`pmugate peaks`, on this host. tests/bench has its figures."""

import json
import os
import re
import subprocess

import pytest


@pytest.fixture
def peaks(build, tmp_path):
    def run(*words):
        env = {**os.environ, "XDG_DATA_HOME": str(tmp_path), "PMUGATE_SOCKET": f"{tmp_path}/none"}
        command = [build.root / "bin/pmugate", "peaks", *words]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return run


def test_it_measures_without_a_daemon_and_stores_what_it_prints(peaks):
    cpu = min(os.sched_getaffinity(0))
    done = peaks("-C", str(cpu), "--format", "json")
    assert done.returncode == 0 and "timing memory" in done.stderr, done.stderr
    result = json.loads(done.stdout)
    found = {peak["name"]: peak for peak in result["peaks"]}
    assert (found["memory"]["unit"], found["dp"]["unit"]) == ("GBytes/s", "GFLOP/s")
    assert all(peak["cpus"] == [cpu] for peak in found.values())
    # No core does more than 64 operations a cycle; a loop that the compiler removed would.
    assert 0 < found["dp"]["value"] < 400 and 0 < found["sp"]["value"] < 800

    with open(result["file"]) as file:
        header, *lines = (line.split("\t") for line in file.read().splitlines())
    assert header == ["pmugate-peaks 1"]
    assert {name: float(value) for name, value, *_ in lines} == {
        name: peak["value"] for name, peak in found.items() if "at_least" not in peak
    }


@pytest.mark.parametrize("words", [["-C", "4000"], ["-C", "x"], ["0"], ["--format", "csv"]])
def test_a_bad_request_is_refused_before_anything_is_timed(peaks, tmp_path, words):
    done = peaks(*words)
    assert done.returncode == 64 and "timing" not in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_reports_use_the_stored_peaks_and_refuse_damaged_ones(make_daemon):
    daemon = make_daemon("skx cores=2 threads=1 simulated-clock")
    home = daemon.machine.directory
    env = {"XDG_DATA_HOME": str(home)}
    work = daemon.machine.command("work --cpu 0 --over 1 dram-bound=1e9")
    assert daemon.pmugate("summary -r 2 -c 0 -o run.json", work, env=env).returncode == 0
    text = daemon.pmugate("report run.json", env=env).stdout
    assert "nominal" in text and "mean of 2 runs" in text

    brand = json.loads((home / "run.json").read_text())["machine"]["brand"]
    words = "-".join(re.findall("[a-z0-9]+", brand.lower()))
    store = home / f"pmugate/simulated-{words}-2s-2n-4c.peaks"
    store.parent.mkdir()
    store.write_text("pmugate-peaks 1\nmemory\t9\t0\t1\t1\t1\t1\n")
    assert "measured peak" in daemon.pmugate("report run.json", env=env).stdout

    store.write_text("pmugate-peaks 1\nmemory\tnan\t0\t1\t1\t1\t1\n")
    for done in [
        daemon.pmugate("summary -c 0", ["echo", "ran"], env=env),
        daemon.pmugate("report run.json", env=env),
    ]:
        assert (done.returncode, done.stdout) == (65, "") and f"{store}:2" in done.stderr
