"""`make setup` on a host with dnf, whose tools are stand-ins here."""

import subprocess
from pathlib import Path

SETUP = Path(__file__).resolve().parents[2] / ".ci/setup"


def set_up(folder, lacking, dnf_status=0):
    tools = {
        "id": "echo 0",
        "rpm": f'case "$4" in {lacking}) exit 1 ;; esac',
        "dnf": f'echo "dnf $*"; exit {dnf_status}',
    }
    for name, script in tools.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return subprocess.run([SETUP], env={"PATH": str(folder)}, capture_output=True, text=True)


def test_dnf_installs_only_what_is_missing(tmp_path):
    done = set_up(tmp_path, "inih-devel|scdoc")
    assert done.returncode == 0
    assert done.stdout.splitlines()[-1] == "dnf install -q -y inih-devel scdoc"


def test_dnf_is_not_run_if_nothing_is_missing(tmp_path):
    done = set_up(tmp_path, "nothing")
    assert (done.returncode, done.stdout) == (0, "")


def test_a_failure_names_the_repositories(tmp_path):
    done = set_up(tmp_path, "scdoc", dnf_status=1)
    assert done.returncode == 1 and "EPEL" in done.stderr
