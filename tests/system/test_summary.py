"""pmugate summary. The expected shares are those of the simulator's programs (model/programs.c)."""

import itertools
import json
import os
import re
import shlex

import pytest
from harness.mounted import need_cpus
from harness.page import page

ALL = "[everyone]\nallow = core uncore energy rdt any-cpu\n"
NO_UNCORE = "[everyone]\nallow = core rdt any-cpu\n"
CORE_ONLY = "[everyone]\nallow = core any-cpu\n"

INTEL = "hsx bdx skx clx icx spr emr gnr srf cwf".split()
MODELS = INTEL + "zen1 zen2 zen3 zen4 zen5".split()
OLD_ZENS = {"zen1", "zen2", "zen3"}
WITHOUT_RDT = {"hsx", "skx", "zen1"}
# GB/s of a socket by the data sheet: channels, times MT/s, times 8 bytes.
PEAK = dict(zip(MODELS, [68, 77, 128, 141, 205, 307, 358, 614, 410, 768, 171, 205, 205, 461, 614]))

SECONDS = 0.3
CYCLES = 600_000_000  # about those of a busy CPU in that time


def work(words, cpus="0"):
    return f"work --cpu {cpus} --over {SECONDS} {words}"


def streaming(model, share=0.85):
    traffic = int(PEAK[model] * share * SECONDS * 1e9)
    return f"dram-bound={CYCLES} memory-read={traffic} local-prefetch={traffic}"


def summary(daemon, line, options="-c 0"):
    done = daemon.pmugate(f"summary {options} --format json -o -", daemon.machine.command(line))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def total(result, name):
    (row,) = [row for row in result["totals"]["metrics"] if row["name"] == name]
    return row


@pytest.fixture
def skx(make_daemon):
    return make_daemon("skx simulated-clock", ALL)


def cases(model, has_uncore):
    """For each profile, the bound that this model can tell from it."""
    has_traffic = has_uncore or model not in WITHOUT_RDT
    memory = "unknown" if model in OLD_ZENS | {"cwf"} else "memory"

    def unless_old(bound):
        return "unknown" if model in OLD_ZENS else bound

    uneven = f"work --cpu 1 --over {SECONDS} --detach compute-bound={CYCLES // 4} + "
    return [
        (work(streaming(model)), "0", "memory-bandwidth" if has_traffic else memory),
        (work(f"dram-bound={CYCLES}"), "0", memory),
        (work(f"cache-bound={CYCLES}"), "0", unless_old("cache")),
        (work(f"compute-bound={CYCLES}"), "0", unless_old("compute")),
        (work(f"front-end-bound={CYCLES}"), "0", unless_old("front-end")),
        (work(f"speculation-bound={CYCLES}"), "0", "speculation"),
        (uneven + work(f"compute-bound={CYCLES * 3 // 2}"), "0,1", "imbalance"),
        (work(f"compute-bound={CYCLES // 10}"), "0", "idle"),
    ]


def machines():
    """Each model once, in turn with each setting. PMUGATE_EVERY_SUMMARY=1 gives all 120."""
    settings = list(itertools.product(("watchdog", ""), (2, 1), (True, False)))
    if os.environ.get("PMUGATE_EVERY_SUMMARY"):
        return [(model, *setting) for model in MODELS for setting in settings]
    return [(model, *settings[(i - 2) % len(settings)]) for i, model in enumerate(MODELS)]


@pytest.mark.parametrize("model, watchdog, threads, has_uncore", machines())
def test_each_profile_gets_its_verdict(make_daemon, model, watchdog, threads, has_uncore):
    smt = "" if model in ("srf", "cwf") else f"threads={threads}"
    dies = "dies=1" if model == "zen1" else ""  # CPU 0 sees the channels of its own die alone
    spec = f"{model} sockets=1 {smt} {dies} {watchdog} simulated-clock"
    daemon = make_daemon(spec, ALL if has_uncore else NO_UNCORE)
    for line, cpus, bound in cases(model, has_uncore):
        verdict = summary(daemon, line, f"-c {cpus}")["verdict"]
        assert verdict["bound"] == bound, (line, verdict["text"])


def test_the_verdict_names_its_evidence_and_a_next_step(skx):
    text = summary(skx, work(streaming("skx")))["verdict"]["text"]
    assert text.startswith(
        "Bound by memory bandwidth: the traffic is 85% of the memory's nominal peak, "
        "and 72% of the cycles wait for DRAM. More threads cannot pass that peak."
    )


def test_a_measured_peak_takes_the_place_of_the_nominal_one(skx):
    line = work(streaming("skx", 0.1))  # 12.8 GB/s
    assert summary(skx, line)["verdict"]["bound"] == "memory"
    store = skx.machine.directory / "pmugate"
    store.mkdir()
    name = "simulated-intel-r-xeon-r-platinum-8160-cpu-2-10ghz-2s-2n-4c.peaks"
    (store / name).write_text("pmugate-peaks 1\nmemory\t14\t0\t1\t1\t1\t1\n")
    skx.env["XDG_DATA_HOME"] = str(store.parent)
    assert "91% of the memory's measured peak" in summary(skx, line)["verdict"]["text"]

    (store / name).write_text("pmugate-peaks 1\nmemory\t2\t0\t1\t1\t1\t1\n")
    done = skx.pmugate("summary -c 0", skx.machine.command(line))
    assert "the stored peak is too low" in done.stderr
    assert "Bound by waiting for memory:" in done.stderr

    (store / name).write_text("pmugate-peaks 1\nmemory\tfast\n")
    done = skx.pmugate("summary -c 0", ["echo", "ran"])
    assert (done.returncode, done.stdout) == (65, "") and name in done.stderr


def test_arithmetic_near_its_peak_needs_no_stall_events(make_daemon):
    daemon = make_daemon("zen3 simulated-clock", ALL)
    line = work(f"cycles={CYCLES} instructions={CYCLES} dp-256={CYCLES * 4}")  # 16 a cycle
    assert summary(daemon, line)["verdict"]["bound"] == "compute"


@pytest.mark.parametrize(
    "line, reason",
    [
        (work(f"dram-bound={CYCLES // 2} front-end-bound={CYCLES // 2}"), "but also"),
        ("work --over 0.05 dram-bound=100000000", "too few"),
        ("work --over 0.001 dram-bound=2000000", "too little work"),
        (f"work --over {SECONDS} --kernel cycles={CYCLES} busy-ns=300000000", "the kernel's"),
    ],
)
def test_mixed_or_starved_input_gets_no_verdict(skx, line, reason):
    verdict = summary(skx, line)["verdict"]
    assert verdict["bound"] == "unknown" and reason in verdict["text"]


def test_a_full_socket_is_not_averaged_away(skx):
    full = f"work --cpu 0 --over {SECONDS} --detach {streaming('skx')}"
    verdict = summary(skx, f"{full} + {work(f'dram-bound={CYCLES}', 2)}", "-c 0,2")["verdict"]
    assert verdict["bound"] == "unknown" and "traffic of one is 85% of its peak" in verdict["text"]


@pytest.mark.parametrize(
    "option, reason",
    [("-r 3", "that of run 1 is compute"), ("--replay", "did not do the same work")],
)
def test_unlike_runs_get_no_verdict(skx, option, reason):
    flag = skx.machine.directory / "flag"
    first, later = (
        shlex.join(map(str, skx.machine.command(work(f"{kind}-bound={CYCLES}"))))
        for kind in ("compute", "dram")
    )
    script = f"if [ -e {flag} ]; then {later}; else touch {flag}; {first}; fi"
    done = skx.pmugate(f"summary -c 0 {option}", ["sh", "-c", script])
    text = " ".join(done.stderr.split())
    assert "No verdict: " in text and reason in text and "other busy CPUs" not in text
    assert ("CPU busy" in text) == (option != "--replay")


def test_singles_on_zen_do_not_outweigh_stalls(make_daemon):
    daemon = make_daemon("zen4 simulated-clock", ALL)
    line = work(f"dram-bound={CYCLES * 6 // 5} sp-512={CYCLES * 5 // 6}")  # 11 of 32 a cycle
    assert summary(daemon, line)["verdict"]["bound"] == "memory"


def test_a_serial_program_is_told_of_its_idle_cpus(skx):
    verdict = summary(skx, work(f"compute-bound={CYCLES}"), "-c 0-7")["verdict"]
    assert verdict["bound"] == "compute" and "shorten the serial parts" in verdict["text"]


def test_a_sleeping_process_does_not_get_the_verdict_of_its_cpus(skx):
    path = skx.machine.directory / "run.json"
    result = summary(skx, work(f"dram-bound={CYCLES}"))
    result["warnings"] = [{"kind": "others-work", "count": 1, "text": "as -p gives it"}]
    path.write_text(json.dumps(result))
    assert "No verdict: the work on its CPUs" in skx.pmugate(f"report {path}").stdout
    assert page(skx, [path]).data["verdict"]["bound"] == "unknown"


def test_groups_of_ones_own_stand_under_the_summary(skx):
    done = skx.pmugate("summary -c 0 -g BRANCH", skx.machine.command(work(f"dram-bound={CYCLES}")))
    assert 0 < done.stderr.index("Bound by waiting for memory:") < done.stderr.index("Group BRANCH")


def test_the_work_of_others_gets_no_verdict(skx):
    need_cpus(0)
    line = f"work --cpu 0 --over 2 --detach dram-bound={CYCLES * 7} + advance 2"
    verdict = summary(skx, line, "-C 0")["verdict"]
    assert verdict["bound"] == "unknown" and "others than the command" in verdict["text"]


@pytest.mark.parametrize("rdt", ["", "no-rdt"])
def test_a_neighbours_traffic_is_not_taken_for_ours(make_daemon, rdt):
    daemon = make_daemon(f"clx sockets=1 threads=1 {rdt} simulated-clock", ALL)
    neighbour = f"work --cpu 1 --over {SECONDS} --detach {streaming('clx')}"
    ours = work(f"dram-bound={CYCLES} dp-scalar={CYCLES // 1000 * 256}")  # and 512 bytes
    result = summary(daemon, f"{neighbour} + {ours}")
    assert result["verdict"]["bound"] == "memory"
    intensity = total(result, "Operational intensity")
    if not rdt:
        assert intensity["value"] == pytest.approx(0.5, rel=0.01) and "RDT" in intensity["note"]
    else:
        assert intensity["status"] == "disturbed"


def test_what_needs_a_grant_says_so(make_daemon):
    daemon = make_daemon("skx simulated-clock", CORE_ONLY)
    done = daemon.pmugate("summary -c 0", daemon.machine.command(work(f"dram-bound={CYCLES}")))
    rows = {line.split()[0]: line for line in done.stderr.splitlines() if line}
    assert done.stderr.startswith("pmugate: some values will be missing")
    assert "grant 'uncore'" in rows["Memory"] and "grant 'energy'" in rows["Energy"]
    assert "whether for its latency or for its bandwidth" in " ".join(done.stderr.split())


def marked(daemon, options, steps):
    need_cpus(0)
    program = [daemon.machine.build.root / "tests/marked", *steps.split()]
    done = daemon.pmugate(f"summary -C 0 {options}", program)
    assert done.returncode == 0, done.stderr
    return done


def regions(**programs):
    return " ".join(
        f"repeat={n} [ begin={name} program={kind}-bound end={name} ]"
        for name, (kind, n) in programs.items()
    )


@pytest.mark.parametrize("spec", ["skx watchdog", "spr watchdog", "zen4 watchdog"])
def test_regions_are_found_and_have_verdicts_of_their_own(make_daemon, spec):
    daemon = make_daemon(f"{spec} simulated-clock", ALL)
    steps = regions(lookup=("cache", 1), stencil=("dram", 9))
    result = json.loads(marked(daemon, "--format json -o -", steps).stdout)
    bounds = {region["name"]: region["verdict"]["bound"] for region in result["region_totals"]}
    assert bounds == {"lookup": "cache", "stencil": "memory"}
    assert "Begin with 'stencil', which takes 90% of the time." in result["verdict"]["text"]


@pytest.mark.parametrize("spec, options", [("spr", ""), ("skx watchdog", "--replay")])
def test_regions_can_have_every_verdict_of_the_core(make_daemon, spec, options):
    daemon = make_daemon(f"{spec} simulated-clock", ALL)
    kinds = {"memory": "dram", "cache": "cache", "compute": "compute", "speculation": "speculation"}
    steps = regions(**{bound: (kind, 1) for bound, kind in kinds.items()})
    result = json.loads(marked(daemon, f"{options} --format json -o -", steps).stdout)
    assert [region["verdict"]["bound"] for region in result["region_totals"]] == list(kinds)
    assert result["verdict"]["bound"] == "unknown"


def test_a_region_that_takes_most_of_the_time_leads_the_advice(skx):
    steps = regions(solve=("compute", 1), rest=("dram", 1), lookup=("cache", 3))
    verdict = json.loads(marked(skx, "--format json -o -", steps).stdout)["verdict"]
    assert verdict["bound"] == "cache" and "Begin with 'lookup'" in verdict["text"]
    steps = regions(rest=("dram", 1), lookup=("cache", 1))
    verdict = json.loads(marked(skx, "--format json -o -", steps).stdout)["verdict"]
    assert verdict["bound"] == "unknown"
    assert "Unlike the whole run, its bound is " in verdict["text"]


@pytest.mark.parametrize(
    "steps",
    ["pin=0 {0} pin=1 {0}", "threads=2 [ pin only=0 [ {0} ] meet only=1 [ {0} ] ]"],
    ids=["a thread that moves", "threads in turns"],
)
def test_a_region_whose_work_moves_between_cpus_is_not_idle(skx, steps):
    steps = steps.format("begin=r program=dram-bound end=r")
    program = [skx.machine.build.root / "tests/marked", *steps.split()]
    need_cpus(0, 1)
    done = skx.pmugate("summary -m -c 0,1 --format json -o -", program)
    (region,) = json.loads(done.stdout)["region_totals"]
    assert region["verdict"]["bound"] == "memory"


def footnotes(text, label):
    """What the marks in the row that begins with @label stand for."""
    (row,) = [line for line in text.splitlines() if line.startswith(f"{label} ")]
    footer = " ".join(text.split("\n\n")[-1].split())
    notes = dict(re.findall(r"(\[\d+\]) (.*?)(?= \[\d+\] | Warning |$)", footer))
    return [notes[mark] for mark in re.findall(r"\[\d+\]", row)]


def test_a_region_of_one_busy_thread_in_four_says_so(make_daemon):
    daemon = make_daemon("icx cores=4 threads=1 sockets=1 no-rdt simulated-clock", ALL)
    busy = f"compute-bound={CYCLES * 4} dp-scalar={CYCLES} memory-read={CYCLES}"
    daemon.machine(f"work --over 1 --detach --cpu 0-3 {busy}")
    steps = "pin=0 begin=r advance=1000 end=r"
    program = [daemon.machine.build.root / "tests/marked", *steps.split()]
    need_cpus(0)
    text = daemon.pmugate("summary -c 0-3", program).stderr
    note, reason = footnotes(text, "r")
    assert "covers 1 of the 4 CPUs" in note and "3 other busy CPUs" in reason
    assert footnotes(text, "Compute") == []


def test_a_regions_missing_intensity_and_bound_have_their_reasons(make_daemon):
    daemon = make_daemon("icx cores=4 threads=1 sockets=1 no-rdt simulated-clock", ALL)
    daemon.machine(f"work --over 1 --detach --cpu 3 dram-bound={CYCLES * 4} memory-read={CYCLES}")
    text = marked(daemon, "", regions(long=("dram", 3)) + " begin=empty end=empty").stderr
    (reason,) = footnotes(text, "long")
    assert "1 other busy CPU" in reason
    assert "No verdict: it did too little work to tell." in footnotes(text, "empty")


def test_regions_that_differ_between_alike_runs_are_marked(make_daemon):
    daemon = make_daemon("skx watchdog simulated-clock", ALL)
    flag, program = daemon.machine.directory / "flag", daemon.machine.build.root / "tests/marked"
    first, later = (regions(a=("dram", n), b=("dram", 4 - n), c=("dram", 1)) for n in (1, 3))
    script = f"if [ -e {flag} ]; then {program} {later}; else touch {flag}; {program} {first}; fi"
    need_cpus(0)
    text = daemon.pmugate("summary -C 0 -m --replay", ["sh", "-c", script]).stderr
    unlike = [name for name in ("a", "b", "c", "Time") if "same work" in str(footnotes(text, name))]
    assert unlike == ["a", "b"]


def test_a_jobs_figures_tell_of_a_missing_rank_even_from_its_merged_file(skx):
    folder = skx.machine.directory
    for rank in 0, 1:
        skx.pmugate(
            f"summary -c {rank} -o {folder}/run.%r.json",
            skx.machine.command(work(f"dram-bound={CYCLES} dp-scalar={CYCLES}", rank)),
            env={"SLURM_JOB_ID": "7", "PMI_SIZE": "3", "PMI_RANK": str(rank)},
        )
    ranks = f"{folder}/run.0.json {folder}/run.1.json"
    skx.pmugate(f"report -o {folder}/job.json {ranks}")
    for files in ranks, f"{folder}/job.json":
        text = skx.pmugate(f"report {files}").stdout
        (note,) = footnotes(text, "Compute")
        assert "leaves out the ranks" in note and "other busy CPUs" not in text


def test_it_fits_one_screen_however_many_regions_and_warnings(skx):
    names = {f"{'long' * 20}{i}": ("dram", 1 + i % 2) for i in range(12)}
    steps = regions(**names) + " end=a begin=b begin=b"
    lines = marked(skx, "", steps).stderr.splitlines()
    assert len(lines) <= 30 and max(map(len, lines)) <= 100
    assert [line.split()[1] for line in lines if line.startswith("long")] == (
        ["0.200"] * 6 + ["0.100"] * 2
    )
    assert lines[-1].startswith("Warning  -v shows more: ") and "..." not in "".join(lines[-3:])
    assert "These are the 8 longest of 14 regions." in lines


@pytest.mark.parametrize("kind, named", [("long", "long"), ("", "1 warning")])
def test_a_jobs_warnings_are_counted_where_they_have_no_room(skx, kind, named):
    path = skx.machine.directory / "run.json"
    result = summary(skx, work(f"dram-bound={CYCLES}"))
    result["warnings"] = [{"kind": kind, "count": 1, "text": "many words " * 200}]
    files = [path.with_suffix(f".{rank}") for rank in (0, 1)]
    for rank, file in enumerate(files):
        result["job"] = {"id": "7", "step": "0", "rank": rank, "ranks": 2}
        file.write_text(json.dumps(result))
    skx.pmugate(f"report -o {path} {files[0]} {files[1]}")
    assert skx.pmugate(f"report {path}").stdout.endswith(f"Warning  -v shows more: {named}\n")


def test_report_gives_the_verdict_of_a_stored_result_and_of_a_job(skx):
    folder = skx.machine.directory
    for rank, cycles in enumerate((CYCLES, CYCLES // 4)):
        skx.pmugate(
            f"summary -c {rank} -o {folder}/run.%r.json",
            skx.machine.command(work(f"dram-bound={cycles}", rank)),
            env={"SLURM_JOB_ID": "7", "PMI_SIZE": "2", "PMI_RANK": str(rank)},
        )
    stored = json.loads((folder / "run.0.json").read_text())["verdict"]
    assert stored["bound"] == "memory"
    assert stored["text"] in " ".join(skx.pmugate(f"report {folder}/run.0.json").stdout.split())

    skx.pmugate(f"report -o {folder}/job.json {folder}/run.0.json {folder}/run.1.json")
    job = json.loads((folder / "job.json").read_text())["verdict"]
    assert job["bound"] == "idle"  # the ranks ran one after the other
    assert job["text"] in " ".join(skx.pmugate(f"report {folder}/job.json").stdout.split())


def test_a_rank_without_a_daemon_goes_on_and_says_why(make_daemon):
    daemon = make_daemon(start=False)
    done = daemon.pmugate("summary --keep-going --format json -o -", ["true"])
    verdict = json.loads(done.stdout)["verdict"]
    assert verdict["bound"] == "unknown" and str(daemon.socket) in verdict["text"]


def test_the_perf_source_tells_a_sleeping_command(make_daemon):
    done = make_daemon(start=False).pmugate(
        "summary --source perf --format json -o -", ["sleep", "0.3"]
    )
    if done.returncode == 77:
        pytest.skip("this host denies perf_event_open")
    assert json.loads(done.stdout)["verdict"]["bound"] == "idle"


def test_the_page_has_the_verdicts(make_daemon):
    daemon = make_daemon("spr simulated-clock", ALL)
    path = daemon.machine.directory / "run.json"
    marked(daemon, f"-o {path}", regions(lookup=("cache", 1), stencil=("dram", 9)))
    data = page(daemon, [path]).data
    assert data["verdict"]["finding"].startswith("Bound by waiting for memory: 65% of the cycles")
    assert [region["verdict"]["bound"] for region in data["regions"]] == ["cache", "memory"]
