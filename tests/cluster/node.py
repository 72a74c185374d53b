"""A compute node for real launchers: namespaces of its own, and a one-node Slurm inside them."""

from __future__ import annotations

import os
import pwd
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Mapping, Sequence

import pytest
from harness import IS_ROOT
from harness.build import finish, spawn, wait_until

HOST = "localhost"
# Slurm wants a user with a passwd entry.
USER = pwd.getpwnam("nobody")

# The empty mounts keep the host's cgroups, D-Bus, syslog and Slurm out of reach. glibc resolves no
# name for Slurm while 127.0.0.1 is the only address.
SETUP = f"""
for path in /run /dev/shm /sys/fs/cgroup; do mount -t tmpfs none $path; done
hostname {HOST}
ip link set lo up
ip address add 127.0.0.2/8 dev lo
echo ready
read _ || true
"""

SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
SlurmUser=root
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
Prolog={home}/prolog
Epilog={home}/epilog
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes={host} Default=YES
PartitionName=whole Nodes={host} OverSubscribe=EXCLUSIVE
PartitionName=forced Nodes={host} OverSubscribe=FORCE:2
"""


def need(package: str, *programs: str) -> None:
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is missing (Debian: {package})")


class Node:
    """Its only network is a loopback of its own. What it starts ends with `stack`."""

    def __init__(self, stack: ExitStack) -> None:
        need("iproute2 util-linux", "ip", "unshare", "nsenter", "taskset")
        if not IS_ROOT:
            pytest.skip("only root can make the node's namespaces and run jobs as another user")
        if not {0, 1} <= os.sched_getaffinity(0):
            pytest.skip("the ranks are bound to CPUs 0 and 1, which we may not use")
        self.stack = stack
        command = ["unshare", "--net", "--mount", "--uts", "sh", "-ec", SETUP]
        self.holder = spawn(command, {}, uid=0, stdin=subprocess.PIPE)
        assert self.holder.stdout
        if self.holder.stdout.readline() != "ready\n":
            pytest.skip(f"no namespaces here: {finish(self.holder).stderr}")
        stack.callback(finish, self.holder)

    def spawn(
        self,
        command: Sequence[object],
        env: Mapping[str, str],
        cwd: Path,
        root: bool = False,
        **options: Any,
    ) -> subprocess.Popen[str]:
        enter = ["nsenter", f"--target={self.holder.pid}", "--net", "--mount", "--uts"]
        enter += [] if root else [f"--setuid={USER.pw_uid}", f"--setgid={USER.pw_gid}"]
        enter += ["env", f"--chdir={cwd}", "taskset", "-c", "0,1"]
        return spawn([*enter, *command], env, uid=0, **options)


class Slurm:
    """`home` holds its key, configuration, state and logs, and the files `prolog` and `epilog`."""

    def __init__(self, node: Node, home: Path) -> None:
        need("munge", "munged")
        need("slurmctld slurmd slurm-client", "slurmctld", "slurmd", "srun")
        self.node = node
        self.home = home
        self.env = {"SLURM_CONF": str(home / "slurm.conf")}
        (home / "slurm.conf").write_text(SLURM_CONF.format(host=HOST, home=home))
        # slurmd loads a cgroup plugin though nothing uses it. That of version 2 would want systemd.
        (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (home / "munge.key").write_bytes(os.urandom(128))
        (home / "munge.key").chmod(0o600)

        files = [f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self.serve("munged", "--foreground", f"--socket={home}/munge.socket", *files)
        wait_until((home / "munge.socket").exists)
        self.serve("slurmctld", "-D")
        wait_until(lambda: "Running as primary" in self.log)
        self.serve("slurmd", "-D")
        self.wait_until_idle()

    @property
    def log(self) -> str:
        return (self.home / "log").read_text(errors="replace")

    def serve(self, *command: str) -> None:
        with (self.home / "log").open("a") as log:
            server = self.node.spawn(command, self.env, self.home, True, stdout=log, stderr=log)
        self.node.stack.callback(finish, server)
        self.node.stack.callback(server.terminate)

    def state(self) -> str:
        command = ["sinfo", "--noheader", "--partition=main", "--format=%T"]
        return finish(self.node.spawn(command, self.env, self.home)).stdout.strip()

    def wait_until_idle(self) -> None:
        """After a job, that is when its epilog has ended."""
        wait_until(lambda: self.state() in ("idle", "drained", "down"))
        assert self.state() == "idle", self.log
