"""Jobs of real Open MPI, MPICH and Slurm, measured on the simulator."""

import re
import shlex
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from harness import Result
from harness.build import finish
from harness.scenes import CAS_READS, INSTRUCTIONS
from node import HOST, USER, Node, Slurm, need

ROOT = Path(__file__).parents[2]
MACHINE = "skx sockets=1 cores=2 threads=1"
SITE = "[daemon]\njob-cgroups = /jobs\n[everyone]\nallow = core\n"
ANY, READS = "INST_RETIRED.ANY", "UNC_M_CAS_COUNT.RD"

OPEN_MPI = "mpirun.openmpi -n 2 --use-hwthread-cpus --oversubscribe"
OPEN_MPI_ENV = {"OMPI_MCA_btl": "self,vader", "OMPI_MCA_oob_tcp_if_include": "lo"}

# Every rank runs the shell command argv[1] between two collective calls.
PROGRAM = r"""
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank, one = 1, ranks = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (argc != 2 || system(argv[1]) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("rank %d of %d\n", rank, ranks);
    return MPI_Finalize();
}
"""

# Rank 0 works before rank 1 measures, then both work, then rank 1 works after rank 0 has reported.
# So no one file has the socket's total, and their sum has too much.
RANK = """
export rank=${OMPI_COMM_WORLD_RANK-${PMI_RANK-$SLURM_PROCID}}
[ $rank = 0 ] || until [ -e begun ]; do sleep 0.02; done
exec $PMUGATE stat -g MEM_DP -o 'run.%h.%j.%r.json' -- sh -e app
"""
APP = """
sed -n 's/^Cpus_allowed_list:\t//p' /proc/self/status >cpus.$rank
[ $rank = 1 ] || { $PMUSIM tick --cpu 0 1009; touch begun; }
$PROGRAM "$PMUSIM tick --cpu $rank 20011"
[ $rank = 0 ] || { until [ -s run.*.0.json ]; do sleep 0.02; done; $PMUSIM tick --cpu 1 307; }
"""


@pytest.fixture(scope="module")
def node():
    with ExitStack() as stack:
        yield Node(stack)


def public_directory(node):
    path = Path(node.stack.enter_context(tempfile.TemporaryDirectory(prefix="pmg", dir="/tmp")))
    path.chmod(0o755)
    return path


def compile_with(node, compiler):
    program = public_directory(node) / "ranks"
    subprocess.run([compiler, "-o", program, "-xc", "-"], input=PROGRAM, text=True, check=True)
    return program


@pytest.fixture(scope="module")
def open_mpi(node):
    need("openmpi-bin libopenmpi-dev", "mpirun.openmpi", "mpicc.openmpi")
    return compile_with(node, "mpicc.openmpi")


@pytest.fixture(scope="module")
def mpich(node):
    need("mpich libmpich-dev", "mpiexec.hydra", "mpicc.mpich")
    return compile_with(node, "mpicc.mpich")


@pytest.fixture(scope="module")
def slurm(node, build):
    install = ["make", "-sC", str(ROOT), "install-slurm", f"PREFIX={build.root}"]
    subprocess.run(install, check=True)
    return Slurm(node, public_directory(node))


class Jobs:
    """Runs command lines as a user of the node, in the folder of the daemon's machine."""

    def __init__(self, node, daemon):
        self.node, self.daemon = node, daemon
        self.directory = daemon.machine.directory
        (self.directory / "rank").write_text(RANK)
        (self.directory / "app").write_text(APP)
        build = daemon.machine.build
        self.env = {**daemon.env, **OPEN_MPI_ENV, "HOME": str(self.directory)}
        self.env |= {"PMUGATE": str(build.pmugate), "PMUSIM": str(build.pmusim)}
        self.env |= {"TMPDIR": str(self.directory), "UCX_TLS": "self,sm"}

    def run(self, line, program=""):
        env = {**self.env, "PROGRAM": str(program)}
        done = finish(self.node.spawn(shlex.split(line), env, self.directory))
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def check_staggered(self, launcher, program, cpus, job=r"[\w.-]+"):
        done = self.run(f"{launcher} sh rank", program)
        assert sorted(done.stdout.splitlines()) == ["rank 0 of 2", "rank 1 of 2"]
        assert "pmugate" not in done.stderr

        files = sorted(self.directory.glob("run.*"))
        assert len(files) == 2
        reads = self.daemon.machine.truth("imc:0", CAS_READS)
        ranks = [Result(file.read_text()) for file in files]
        for rank, result in enumerate(ranks):
            assert re.fullmatch(rf"run\.{HOST}\.{job}\.{rank}\.json", files[rank].name)
            assert (self.directory / f"cpus.{rank}").read_text().strip() == cpus[rank]
            measured = [count["id"] for count in result.counts(ANY)]
            assert measured == [int(cpu) for cpu in cpus[rank].split("-")]
            assert result.total(READS) < reads
        assert sum(result.total(READS) for result in ranks) > reads

        done = self.daemon.pmugate(f"report --format json {files[0]} {files[1]}")
        assert done.returncode == 0, done.stderr
        merged = Result(done.stdout)
        assert merged.total(READS) == reads
        for cpu in 0, 1:
            assert merged.total(ANY, id=cpu) == self.daemon.machine.truth(f"cpu:{cpu}", INSTRUCTIONS)


class SlurmJobs(Jobs):
    """The prolog and epilog are the installed ones, behind a wrapper that names our socket."""

    def __init__(self, slurm, daemon):
        super().__init__(slurm.node, daemon)
        self.slurm = slurm
        self.env |= slurm.env
        build = daemon.machine.build
        # Slurm makes no cgroup here, so the simulator is told of the one that a site would have.
        enter = f"{build.pmusim} cgroup $SLURM_JOB_UID /jobs/job_$SLURM_JOB_ID 0-1"
        for name, first in ("prolog", enter), ("epilog", ""):
            lines = ["#!/bin/sh", *(f"export {k}={v}" for k, v in daemon.env.items()), first]
            lines += [f"exec {build.root}/share/pmugate/slurm/{name} 2>>{self.directory}/scripts"]
            (slurm.home / name).write_text("\n".join(lines) + "\n")
            (slurm.home / name).chmod(0o755)

    def run(self, line, program=""):
        done = super().run(line, program)
        self.slurm.wait_until_idle()
        return done

    @property
    def said(self):
        return (self.directory / "scripts").read_text()

    def grants(self, options):
        done = self.run(f"srun -n 1 {options} {self.env['PMUGATE']} info --format json")
        return Result(done.stdout)["caller"]["grants"]

    def check_revoked(self):
        """The simulated cgroup is still there, so only the epilog can have done that."""
        done = self.daemon.pmugate("info --format json", uid=USER.pw_uid)
        assert Result(done.stdout)["caller"]["grants"] == ["core"], self.said


@pytest.mark.parametrize("binding, cpus", [("hwthread", ["0", "1"]), ("none", ["0-1", "0-1"])])
def test_open_mpi_totals_are_exact(node, open_mpi, make_daemon, binding, cpus):
    jobs = Jobs(node, make_daemon(MACHINE))
    jobs.check_staggered(f"{OPEN_MPI} --bind-to {binding}", open_mpi, cpus, r"\d+")


def test_mpich_totals_are_exact(node, mpich, make_daemon):
    """Its MPI_Init talks through PMI_FD."""
    jobs = Jobs(node, make_daemon(MACHINE))
    jobs.check_staggered("mpiexec.hydra -n 2 -bind-to user:0,1", mpich, ["0", "1"], "X")


@pytest.mark.parametrize("binding, cpus", [("map_cpu:0,1", ["0", "1"]), ("none", ["0-1", "0-1"])])
def test_slurm_totals_are_exact(slurm, open_mpi, make_daemon, binding, cpus):
    jobs = SlurmJobs(slurm, make_daemon(MACHINE, SITE))
    srun = f"srun -n 2 --exclusive --mpi=pmix --cpu-bind={binding}"
    jobs.check_staggered(srun, open_mpi, cpus, r"\d{1,2}")
    jobs.check_revoked()


def test_mpirun_inside_slurm_has_slurms_job_and_its_own_ranks(slurm, open_mpi, make_daemon):
    jobs = SlurmJobs(slurm, make_daemon(MACHINE, SITE))
    launcher = f"srun -n 1 -c 2 --exclusive {OPEN_MPI} --bind-to none"
    jobs.check_staggered(launcher, open_mpi, ["0-1", "0-1"], r"\d{1,2}")


@pytest.mark.parametrize(
    "options, refusal",
    [
        ("--partition=whole", None),
        ("--job-name='a OverSubscribe=NO'", "it is not exclusive"),
        ("--cpus-per-task=2 --oversubscribe --partition=forced", "it is not exclusive"),
        ("--exclusive --partition=forced", "no grant, since"),
    ],
)
def test_only_an_exclusive_job_gets_the_grants(slurm, make_daemon, options, refusal):
    jobs = SlurmJobs(slurm, make_daemon(MACHINE, SITE))
    grants = set(jobs.grants(options)) - {"rdt"}
    assert grants == ({"core"} if refusal else {"core", "uncore", "energy"}), jobs.said
    assert (refusal in jobs.said) if refusal else not jobs.said, jobs.said
    jobs.check_revoked()


def test_without_a_daemon_the_job_runs_and_the_node_stays_up(slurm, mpich, make_daemon):
    jobs = SlurmJobs(slurm, make_daemon(MACHINE, SITE, start=False))
    stat = f"{jobs.env['PMUGATE']} stat -g MEM_DP -o run.%h.json"
    done = jobs.run(f"srun -n 2 --exclusive --mpi=pmi2 {stat} -- {mpich} true")
    assert sorted(done.stdout.splitlines()) == ["rank 0 of 2", "rank 1 of 2"]
    assert done.stderr.count("going on without counters") == 2
    assert "rank 1 writes" in done.stderr
    assert "no grant" in jobs.said and "not revoked" in jobs.said
