"""The file after -o: its format, and that no stored result is lost."""

import json
import os
import resource
import signal
import stat
import subprocess

import pytest
from harness import USER, Result
from harness.build import finish, wait_until
from harness.scenes import needs_root

TIMELINE = "stat -c 0 -t 10ms"
WAITS = ["sh", "-c", "echo started; read _; true"]


@pytest.fixture
def daemon(make_daemon):
    return make_daemon()


@pytest.fixture
def folder(daemon):
    path = daemon.machine.directory / "job"
    path.mkdir()
    path.chmod(0o777)
    return path


@pytest.fixture
def pmugate(daemon, folder):
    def run(arguments, command=(), status=0, **options):
        done = daemon.pmugate(arguments, command, cwd=folder, **options)
        assert done.returncode == status, (arguments, done.stderr)
        return done

    return run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def rank(number):
    return {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_PROCID": str(number)}


def quota(size, action=signal.SIG_IGN):
    def apply():
        signal.signal(signal.SIGXFSZ, action)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return apply


def store_ranks(pmugate):
    for number in 0, 1:
        pmugate("stat -c 0 -o run.%r.json", ["true"], env=rank(number))


def test_the_suffix_chooses_the_format_of_a_report(pmugate, folder):
    store_ranks(pmugate)
    for name, like in ("a.json", "json"), ("a.CSV", "csv"), ("a.html", "html"), ("a.txt", "text"):
        pmugate(f"report -o {name} run.*.json")
        assert (folder / name).read_text() == pmugate(f"report --format {like} run.*.json").stdout


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("stat -o a.html -- echo ran", "only text, json or csv"),
        ("topdown -o a.prom -- echo ran", "only text, json or csv"),
        ("stat -o a.json --format text -- echo ran", "--format text does not go with"),
        ("report -o a.xml a", "only text, json, csv or html"),
        ("report --format json -o a.html a", "--format json does not go with"),
        ("monitor -n 1 -o a.json", "only text, influx or prometheus"),
        ("monitor -n 1 --format influx -o a.prom", "--format influx does not go with"),
    ],
)
def test_a_suffix_that_would_mislead_is_refused(pmugate, folder, arguments, words):
    done = pmugate(arguments, status=64)
    assert words in done.stderr and done.stdout == "" and contents(folder) == {}


def test_a_full_disk_leaves_the_old_file_and_no_other(pmugate, folder):
    store_ranks(pmugate)
    pmugate("report -o job.json run.*.json")
    before = contents(folder)

    done = pmugate("stat -c 0 -o run.0.json", ["true"], 74, preexec_fn=quota(100))
    assert Result(done.stderr.split("\n", 1)[1])["format"] == 1
    pmugate(f"{TIMELINE} -o run.0.json", ["true"], 74, preexec_fn=quota(100))
    merge = "report -o job.json run.*.json"
    pmugate(merge, status=74, preexec_fn=quota(100))
    pmugate(merge, status=-signal.SIGXFSZ, preexec_fn=quota(100, signal.SIG_DFL))
    pmugate("report -o job.json missing.json", status=65)
    assert contents(folder) == before


@pytest.mark.parametrize("layout", ["as written", "sorted and indented", "from Windows"])
def test_a_stored_result_is_replaced_by_no_other_kind_of_file(pmugate, folder, layout):
    store_ranks(pmugate)
    pmugate(f"{TIMELINE} -o timeline", ["true"])
    pmugate(f"{TIMELINE} --format json -o timeline", ["echo", 'a "{ quote'])
    pmugate("stat -c 0 --format json -o result", ["echo", 'a "{ quote'])
    pmugate("report --format json -o merged run.*.json")
    for name in "timeline", "result", "merged":
        text = (folder / name).read_text()
        if layout == "sorted and indented":
            first, _ = json.JSONDecoder().raw_decode(text)
            (folder / name).write_text(json.dumps(first, sort_keys=True, indent=2))
        elif layout == "from Windows":
            (folder / name).write_text("\ufeff" + text.replace("\n", "\r\n"))
    before = contents(folder)

    for name in "timeline", "result", "merged":
        for arguments in [
            f"stat -o {name} -- echo ran",
            f"stat --format csv -t 1s -o {name} -- echo ran",
            f"perfctr -g CLOCK -o {name} echo ran",
            f"monitor -n 1 -o {name}",
            f"report --format html -o {name} run.1.json",
            f"report --format json --diff -o {name} run.0.json run.1.json",
        ]:
            done = pmugate(arguments, status=64)
            assert "would be lost" in done.stderr and done.stdout == "", arguments
    for name in "timeline", "result", "run.0.json":
        pmugate(f"report --format json -o {name} run.1.json", status=64)
        pmugate(f"report --format json -o {name} run.*.json", status=64)
    assert contents(folder) == before

    pmugate("report --format json -o merged run.*.json")
    for name in "timeline", "result":
        pmugate(f"stat -c 0 --format json -o {name}", ["true"])
        assert Result((folder / name).read_text())["command"] == ["true"]


def test_a_timeline_replaces_the_old_one_once_the_command_runs(daemon, pmugate, folder):
    pmugate(f"{TIMELINE} -o t.jsonl", ["true"])
    before = contents(folder)
    pmugate(f"{TIMELINE} -o t.jsonl", ["./typo"], 127)
    pmugate(f"{TIMELINE} -o new.jsonl", ["./typo"], 127)
    assert contents(folder) == before

    process = daemon.spawn("stat -c 0 -t 1h -o t.jsonl", WAITS, cwd=folder, stdin=subprocess.PIPE)
    wait_until(lambda: "read _" in (folder / "t.jsonl").read_text())
    assert finish(process).returncode == 0
    lines = (folder / "t.jsonl").read_text().splitlines()
    assert [json.loads(line)["type"] for line in lines] == ["timeline", "sample", "result"]


def test_the_mode_stays_and_a_link_is_followed(pmugate, folder):
    (folder / "sub").mkdir()
    (folder / "sub").chmod(0o777)
    (folder / "sub/second").symlink_to("real")
    (folder / "first").symlink_to("sub/second")
    real = folder / "sub/real"

    pmugate("stat -c 0 -o first", ["true"], preexec_fn=lambda: os.umask(0o027))
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    real.chmod(0o604)
    pmugate("stat -c 0 --format json -o first", ["true"])
    assert stat.S_IMODE(real.stat().st_mode) == 0o604 and Result(real.read_text())["format"] == 1
    assert (folder / "first").is_symlink() and (folder / "sub/second").is_symlink()


@pytest.mark.parametrize("mode", [0o555, pytest.param(0o1777, marks=needs_root)])
@pytest.mark.parametrize("old", ["short", "long" * 100000], ids=["short", "long"])
def test_a_file_that_cannot_be_renamed_over_is_written_in_place(pmugate, folder, mode, old):
    path = folder / "a.json"
    path.write_text(old)
    path.chmod(0o666)
    folder.chmod(mode)

    pmugate("stat -c 0 -o a.json", ["true"], 74, preexec_fn=quota(100))
    assert contents(folder) == {"a.json": old.encode()}
    pmugate("stat -c 0 -o a.json", ["true"])
    assert Result(path.read_text())["command"] == ["true"]
    pmugate("stat -c 0 -t 1h -o a.json", ["true"])
    kinds = [json.loads(line)["type"] for line in path.read_text().splitlines()]
    assert kinds == ["timeline", "sample", "result"] and list(contents(folder)) == ["a.json"]
    folder.chmod(0o777)


def ranks_in(folder):
    return {name: json.loads(text)["job"]["rank"] for name, text in contents(folder).items()}


def test_ranks_with_one_name_lose_nothing_even_if_it_holds_a_ranks_number(pmugate, folder):
    for _ in "first launch", "second launch":
        for number in 0, 1, 2:
            pmugate("stat -c 0 -o l2.json", ["true"], env=rank(number))
        assert ranks_in(folder) == {"l2.json": 0, "l2.1.json": 1, "l2.2.json": 2}


@pytest.mark.parametrize("has_old_file", [False, True])
def test_nor_if_they_run_together(daemon, pmugate, folder, has_old_file):
    if has_old_file:
        pmugate("stat -c 0 -o l2.json", ["true"])
    late = daemon.spawn(
        "stat -c 0 -o l2.json", WAITS, USER, cwd=folder, env=rank(0), stdin=subprocess.PIPE
    )
    assert late.stdout.readline() == "started\n"
    pmugate("stat -c 0 -o l2.json", ["true"], env=rank(2))
    assert "rank 0 writes 'l2.0.json'" in finish(late).stderr
    assert ranks_in(folder) == {"l2.json": 2, "l2.0.json": 0}
