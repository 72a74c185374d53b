"""`stat` as a rank of a parallel job, and Slurm's scripts. tests/cluster has the real launchers."""

import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness import USER, Result
from harness.build import finish, spawn
from harness.running import Running, status
from harness.scenes import CAS_READS, INSTRUCTIONS, needs_root

ROOT = Path(__file__).parents[2]
HOST = socket.gethostname()
STEP = "SLURM_JOB_ID=77 SLURM_STEP_ID=0 SLURM_PROCID=3 SLURM_LOCALID=1"


def environment(words):
    return dict(word.split("=", 1) for word in words.split())


@pytest.fixture
def daemon(make_daemon):
    return make_daemon()


@pytest.fixture
def stat(daemon):
    """Gives the finished process, and the files that it has made."""
    folder = daemon.machine.directory / "job"

    def run(arguments, variables="", command=("true",)):
        folder.mkdir(exist_ok=True)
        folder.chmod(0o777)
        done = daemon.pmugate(f"stat {arguments}", command, env=environment(variables), cwd=folder)
        files = {path.name: path.read_text() for path in folder.iterdir()}
        for name in files:
            (folder / name).unlink()
        return done, files

    return run


def test_the_job_and_rank_are_those_of_the_innermost_launcher(stat):
    for variables, name in {
        "": "X.X",
        STEP: "77.3",
        "SLURM_JOB_ID=77 SLURM_PROCID=0": "77.X",  # a batch script
        f"{STEP} OMPI_COMM_WORLD_RANK=12 PMIX_RANK=12 PMIX_NAMESPACE=4001": "77.12",
        f"{STEP} PMI_RANK=12": "77.12",
        f"{STEP} PMIX_RANK=12": "77.12",
        "OMPI_COMM_WORLD_RANK=0 PMIX_NAMESPACE=prterun-n1-42@1": "prterun-n1-42_1.0",
        "PBS_JOBID=9.server PMI_RANK=5": "9.server.5",
    }.items():
        done, files = stat("-o %j.%r", variables)
        assert (done.returncode, done.stderr, list(files)) == (0, "", [name]), variables


def test_the_step_names_the_launch(stat):
    hydra = "PMI_RANK=3 MPI_LOCALRANKID=0"
    for variables, step in {
        STEP: "0",
        f"{STEP} PMIX_RANK=3 PMIX_NAMESPACE=slurm.pmix.77.0": "0",
        f"{STEP} SLURM_RESTART_COUNT=2": "restart2.0",
        f"{STEP} OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_LOCAL_RANK=0 PMIX_NAMESPACE=41": "41",
        f"{STEP} {hydra} I_MPI_HYDRA_UUID=9d26-7c": "9d26-7c",
        f"{STEP} {hydra} SLURM_STEP_ID=5": "5",
        f"SLURM_JOB_ID=77 {hydra} SLURM_RESTART_COUNT=1": "restart1",
        "MV2_COMM_WORLD_RANK=3 MPIRUN_ID=812": "812",
        "PBS_JOBID=9 PALS_RANKID=3 PALS_APID=c0de": "c0de",
        "PALS_RANKID=3 PALS_APID=c0de": "",  # it is the job's id
        hydra: "",
    }.items():
        assert Result(stat("--format json -o -", variables)[0].stdout)["job"]["step"] == step


def test_host_pid_and_percent(stat):
    done, files = stat("-o %h.%p.%%r", command=["sh", "-c", "echo $PPID"])
    assert list(files) == [f"{HOST}.{done.stdout.strip()}.%r"]


def test_the_environment_cannot_lead_the_path_elsewhere(stat):
    for pattern, variables, name in [
        ("%j", "SLURM_JOB_ID=../escaped", "_._escaped"),
        (".%j", "SLURM_JOB_ID=.", "._"),
        ("%j", "SLURM_JOB_ID=-", "_"),
        ("%j", "SLURM_JOB_ID=%h\x1b", "_h_"),
        ("%j", f"SLURM_JOB_ID={'9' * 5000}", "9" * 64),
        ("%r", "PMI_RANK=../1", "X"),
        ("%r", f"PMI_RANK={'9' * 30}", "X"),
    ]:
        assert list(stat(f"-o {pattern}", variables)[1]) == [name], variables


def test_a_bad_name_is_refused_before_the_command_runs(stat):
    for pattern, message in ("a%R", "not '%R'"), ("100%", "write %%"), ("%%" * 5000, "at most"):
        done, files = stat(f"-o {pattern}", STEP, ["echo", "ran"])
        assert (done.returncode, done.stdout, files) == (64, "", {})
        assert message in done.stderr


def test_the_ending_chooses_the_format(stat):
    for arguments, like in ("-o a.%r.json", "json"), ("-o a.CSV", "csv"), ("-o a.txt", "text"):
        start = stat(f"--format {like} -o -")[0].stdout[:10]
        assert [text[:10] for text in stat(arguments)[1].values()] == [start]
    assert stat("-o a.txt --format json")[1]["a.txt"].startswith("{")


def test_ranks_that_would_overwrite_one_file_get_their_own(stat):
    for pattern, variables, name, told in [
        ("run.json", STEP, "run.3.json", True),
        ("./run", STEP, "run.3", True),
        ("%j.txt", STEP, "77.3.txt", True),
        ("%%r.csv", STEP, "%r.3.csv", True),
        ("%h.txt", STEP, f"{HOST}.3.txt", True),
        ("%h.txt", f"{STEP} PMIX_RANK=3", f"{HOST}.3.txt", True),
        ("%h", f"{STEP} SLURM_LOCALID=0", HOST, False),
        ("%h", f"{STEP} OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_LOCAL_RANK=0", HOST, False),
        ("run.003", STEP, "run.003", False),  # from a wrapper script
        ("run", "PMI_RANK=0", "run", False),
        ("/dev/null", STEP, None, False),
        ("-", STEP, None, False),
    ]:
        done, files = stat(f"-o {pattern}", variables)
        assert (done.returncode, list(files)) == (0, [name] if name else []), (pattern, variables)
        assert ("put %r in the name" in done.stderr) == told, (pattern, variables)
    assert stat("-o run.%p", STEP)[0].stderr == ""


def test_a_rank_keeps_its_binding_and_its_descriptors(daemon):
    cpu = min(os.sched_getaffinity(0))
    if cpu >= 8:
        pytest.skip("none of our CPUs is on the simulated machine")
    launcher, rank = socket.socketpair()
    with launcher, rank:
        done = daemon.pmugate(
            "stat -e instructions --format json",
            ["bash", "-c", "grep Cpus_allowed_list /proc/self/status >&$PMI_FD"],
            env={"PMI_RANK": "1", "PMI_FD": str(rank.fileno())},
            pass_fds=[rank.fileno()],
            preexec_fn=lambda: os.sched_setaffinity(0, {cpu}),
        )
        assert done.returncode == 0, done.stderr
        assert launcher.recv(100).decode().split() == ["Cpus_allowed_list:", str(cpu)]
    assert Result(done.stderr).count("instructions")["id"] == cpu


@pytest.mark.parametrize("spec, config", [("unknown", "[everyone]\nallow = core\n"), ("skx", "")])
def test_a_node_that_cannot_measure_does_not_stop_the_job(make_daemon, spec, config):
    daemon = make_daemon(spec, config)
    done = daemon.pmugate("stat -g MEM_DP -o %r.json", ["echo", "ran"], env=environment(STEP))
    assert (done.returncode, done.stdout) == (0, "ran\n"), done.stderr
    counts = Result((daemon.machine.directory / "3.json").read_text())["counts"]
    assert {count["status"] for count in counts} == {"unavailable"}


def test_192_ranks_rotate_two_uncore_groups_on_the_same_counters(make_daemon):
    daemon = make_daemon("skx sockets=4 cores=24 simulated-clock")
    machine = daemon.machine
    groups = {
        "CAS": "CAS_COUNT.RD CAS_COUNT.WR CAS_COUNT.ALL RPQ_INSERTS",
        "PAGES": "ACT_COUNT.WR PRE_COUNT.PAGE_MISS RPQ_OCCUPANCY WPQ_INSERTS",
    }
    for name, events in groups.items():
        path = machine.directory / f"{name}.txt"
        path.write_text("EVENTSET\n" + "".join(f"UNC_M_{event}\n" for event in events.split()))
        path.chmod(0o644)
    both = "-g ./CAS.txt -g ./PAGES.txt -e instructions"
    ranks = [Running(daemon, f"-c {n} {both}", env={"PMI_RANK": str(n)}) for n in range(192)]
    try:
        for rank in ranks:
            rank.started()
        assert [lease["state"] for lease in status(daemon)["leases"]] == ["counting"] * 192
        machine("tick --cpu 0,24,48,72 --over 0.04 4e6")
    finally:
        ended = [finish(rank.process) for rank in ranks]
    results = [Result(done.stdout) for done in ended]

    assert results[24].total("instructions") == machine.truth("cpu:24", INSTRUCTIONS)
    truths = [machine.truth(f"imc:{socket}", CAS_READS) for socket in range(4)]
    for cpu, result in enumerate(results):
        reads, activates = result.counts("UNC_M_CAS_COUNT.RD"), result.counts("UNC_M_ACT_COUNT.WR")
        # Had each rank waited for a turn of its own, these would be 1/192 together.
        assert {(row["status"], row["coverage"]) for row in reads + activates} == {("scaled", 0.5)}
        assert sum(row["value"] for row in reads) == truths[cpu % 96 // 24]


class Scripts:
    """The installed prolog and epilog, with stand-ins for Slurm's commands."""

    ANSWERS = {
        "squeue": "echo 77 NO main",
        "sinfo": "echo NO",
        "scontrol": "echo NodeName=n1 CPUAlloc=6 CPUEfctv=6 CPUTot=8 CPULoad=0.00",
    }

    def __init__(self, daemon):
        self.daemon = daemon
        self.prefix = daemon.machine.directory
        subprocess.run(["make", "-sC", ROOT, "install-slurm", f"PREFIX={self.prefix}"], check=True)
        (self.prefix / "bin").mkdir()
        (self.prefix / "bin/pmugate").symlink_to(daemon.machine.build.pmugate)
        daemon.machine(f"cgroup {USER} /jobs/job_77 0-7")

    def run(self, script, variables="", **answers):
        for name, line in {**self.ANSWERS, **answers}.items():
            (self.prefix / "bin" / name).write_text(f"#!/bin/sh\n{line}\n")
            (self.prefix / "bin" / name).chmod(0o755)
        words = f"PATH= SLURM_JOB_ID=77 SLURM_JOB_UID={USER} SLURMD_NODENAME=n1 {variables}"
        env = {**self.daemon.env, **environment(words)}
        done = finish(spawn([self.prefix / "share/pmugate/slurm" / script], env, uid=0))
        assert (done.returncode, done.stdout) == (0, "")
        return done.stderr

    def granted(self):
        return {"uncore", "energy"} & set(status(self.daemon)["caller"]["grants"])


@pytest.fixture
def scripts(make_daemon):
    return Scripts(make_daemon("skx", "[daemon]\njob-cgroups = /jobs\n[everyone]\nallow = core\n"))


@needs_root
def test_the_prolog_grants_only_to_a_job_that_has_the_node_to_itself(scripts):
    for answers in [
        {"squeue": "echo 77 OK main"},
        {"squeue": "echo 77 USER main"},
        {"squeue": "echo 77 NO main; echo 78 NO main"},
        {"squeue": "echo 770 NO main"},
        {"squeue": "exit 1"},
        {"sinfo": "echo FORCE:4"},
        {"scontrol": "echo NodeName=n1 CPUAlloc=4 CPUEfctv=6 CPUTot=8 CPULoad=0.00"},
        {"scontrol": "echo NodeName=n1 CPUAlloc=6 CPUTot=8 CPULoad=0.00"},
        {"scontrol": "true"},
    ]:
        assert "no grant" in scripts.run("prolog", **answers), answers
    assert "no grant" in scripts.run("prolog", "SLURM_JOB_ID=")
    assert not scripts.granted()

    assert scripts.run("prolog") == ""
    assert "not revoked" in scripts.run("epilog", "SLURM_JOB_ID=")
    assert scripts.granted() == {"uncore", "energy"}
    assert scripts.run("epilog") == ""
    assert not scripts.granted()


@needs_root
def test_the_prolog_knows_sluids_and_asks_nothing_that_its_environment_tells(scripts):
    asked = scripts.prefix / "asked"
    for variable in "SLURM_JOB_OVERSUBSCRIBE=OK", "SLURM_JOB_EXCLUSIVE=NO":
        assert "not exclusive" in scripts.run("prolog", variable, squeue=f"touch {asked}")

    sluid = "s8FJ3K2M9QZ001"
    variables = f"SLURM_JOB_SLUID={sluid} SLURM_JOB_OVERSUBSCRIBE=NO SLURM_JOB_EXCLUSIVE=NODE"
    scripts.daemon.machine(f"cgroup {USER} /system.slice/slurmstepd.scope/{sluid} 0-7")
    assert scripts.run("prolog", variables, squeue=f"touch {asked}") == ""
    assert not asked.exists()
    assert scripts.granted() == {"uncore", "energy"}
    assert scripts.run("epilog", variables) == ""
    assert not scripts.granted()


@needs_root
def test_the_scripts_outlast_a_hung_controller_and_a_hung_or_absent_daemon(scripts):
    limit = "PMUGATE_SLURM_SECONDS=0.2"
    assert "time limit" in scripts.run("prolog", limit, squeue="sleep 1000")

    # Had pmugate given up by itself, it would have said so.
    scripts.daemon.process.send_signal(signal.SIGSTOP)
    try:
        for script in "prolog", "epilog":
            said = scripts.run(script, limit)
            assert "time limit" in said and "pmugate:" not in said
    finally:
        scripts.daemon.process.send_signal(signal.SIGCONT)

    scripts.daemon.stop()
    for script in "prolog", "epilog":
        assert str(scripts.daemon.socket) in scripts.run(script)
