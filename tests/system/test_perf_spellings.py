"""What people give to `perf stat`, given to `pmugate stat` with the daemon."""

import pytest

WORK = "tick --cpu 0 1000"


def test_cache_names_have_the_encodings_of_linux(make_daemon):
    daemon = make_daemon("skx")
    daemon.machine("fault still")
    result = daemon.stat("-c 0 -e L1-dcache-load-misses,dTLB-load-misses,LLC-load-misses", WORK)
    for name, code in ("L1-dcache-load-misses", 0x151), ("dTLB-load-misses", 0xE08):
        assert result.total(name, scope="cpu") == daemon.machine.truth("cpu:0", code) > 0
    assert result.count("LLC-load-misses")["status"] == "ok"


def test_a_cache_name_that_the_cpu_lacks_does_not_cost_the_others(make_daemon):
    result = make_daemon("zen4").stat("-c 0 -e dTLB-loads,LLC-loads", WORK)
    assert result.total("dTLB-loads", scope="cpu") > 0
    assert result.count("LLC-loads")["scope"] == "command"


def test_braces_wildcards_the_duration_and_lists_of_groups(make_daemon):
    daemon = make_daemon("skx simulated-clock")
    events = "'{cycles,instructions}:uk,duration_time,uncore_imc_*/cas_count_read/'"
    work = "work --cpu 0 --over 0.25 instructions=7 memory-read=6400"
    result = daemon.stat(f"-c 0 -e {events} -g BRANCH,ENERGY", work)
    assert result.total("instructions:uk") >= 7
    assert result.total("uncore_imc_*/cas_count_read/") >= 100
    assert result.metric("duration_time")["value"] == pytest.approx(0.25e9)
    assert {row["group"] for row in result["metrics"]} == {"Custom", "BRANCH", "ENERGY"}


def test_what_has_another_form_here_names_it(make_daemon):
    daemon = make_daemon("skx")
    for options, status, words in [
        ("-a", 64, "-c N"),
        ("-I 1000", 64, "-t 1000ms"),
        ("-x,", 64, "--format csv"),
        ("-d", 64, "-e L1-dcache-loads,"),
        ("-e '{cycles'", 65, "{cycles,instructions}:u"),
    ]:
        done = daemon.pmugate(f"stat {options}", ["echo", "ran"])
        assert (done.returncode, done.stdout) == (status, "") and words in done.stderr, options
