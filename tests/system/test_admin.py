"""`pmugate admin`, the configuration file, and `pmugate-accessd --check`."""

import signal

import pytest
from harness import ALL_GRANTS, IS_ROOT, USER
from harness.build import finish, wait_until
from harness.result import select
from harness.running import Running, status

as_root = pytest.mark.skipif(not IS_ROOT, reason="only root may administer the daemon")

INSTRUCTIONS, READS = "INST_RETIRED.ANY", "UNC_M_CAS_COUNT.RD"
JOBS = "[daemon]\njob-cgroups = /jobs\n"


def admin(daemon, arguments):
    done = daemon.pmugate(f"admin {arguments}", uid=0)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def grants(daemon):
    return status(daemon)["caller"]["grants"]


def check(daemon):
    """The exit status and output of `pmugate-accessd --check`."""
    daemon.log_file.write_text("")
    return finish(daemon.launch("--check")).returncode, daemon.log


def test_others_than_root_are_refused(make_daemon):
    daemon = make_daemon("skx", "")
    for action in (f"grant {USER} core", f"revoke {USER}", "pause", "resume", "reload", "policy"):
        done = daemon.pmugate(f"admin {action}")
        assert (done.returncode, done.stdout) == (77, "") and "only root" in done.stderr
    assert grants(daemon) == [] and not status(daemon)["paused"]
    assert f"refused uid {USER}" in daemon.log


def test_usage_is_checked_before_the_daemon_is_asked(make_daemon):
    daemon = make_daemon(start=False)
    for arguments, words in {
        "": "say what to do",
        "grnat": "grant",
        "grant": "needs a user",
        "grant 7": "say what to grant",
        "grant 7 cores": "no grant 'cores'",
        "grant no-such-user core": "no user 'no-such-user'",
        "grant '' core": "no user ''",
        "grant 4294967296 core": "no user",
        "grant 7 core --job ''": "--job takes",
        "revoke 7 --job /": "--job takes",
        f"grant 7 core --job {'1' * 256}": "--job takes",
        "grant 7 core --job 1 --job 2": "only once",
        "grant 7 core --job /sys/fs/cgroup/jobs/1": "/proc/PID/cgroup",
        "grant 7 core --job jobs/1": "/proc/PID/cgroup",
        "revoke 7 core": "unexpected argument 'core'",
        "pause --job 1": "takes no --job",
    }.items():
        done = daemon.pmugate(f"admin {arguments}")
        assert done.returncode == 64 and words in done.stderr, arguments
    assert daemon.pmugate("admin pause").returncode == 69


@as_root
def test_grants_add_up_and_are_listed_and_logged(make_daemon):
    daemon = make_daemon("skx", "")
    assert admin(daemon, f"grant {USER} CORE") == ""
    admin(daemon, f"grant {USER} kernel,energy")
    admin(daemon, "grant daemon uncore")
    assert grants(daemon) == ["core", "kernel", "energy"]
    policy = admin(daemon, "policy")
    assert f"(uid {USER}): core kernel energy\n" in policy and "daemon (uid 1): uncore\n" in policy

    assert admin(daemon, f"revoke {USER}") == ""
    assert "no such grant" in admin(daemon, f"revoke {USER}")
    assert grants(daemon) == [] and "daemon (uid 1)" in admin(daemon, "policy")
    assert f"granted 'core' to uid {USER}" in daemon.log
    assert f"revoked 1 grants of uid {USER}" in daemon.log


@as_root
@pytest.mark.parametrize(
    "spec, job, cgroup",
    [
        ("skx", "17", "/jobs/job_17"),
        ("skx cgroup-v1", "17", f"/jobs/uid_{USER}/job_17"),
        ("skx", "17.server", "/jobs/17.server"),
        ("skx", "/jobs/mine/", "/jobs/mine"),
    ],
)
def test_a_jobs_grant_survives_a_restart_and_ends_with_the_job(make_daemon, spec, job, cgroup):
    daemon = make_daemon(spec, JOBS)
    admin(daemon, f"grant {USER} core --job {job}")
    daemon.machine(f"cgroup {USER} {cgroup}0 0-1")
    assert grants(daemon) == []
    daemon.machine(f"cgroup {USER} {cgroup}/step_0 0-1")
    assert grants(daemon) == ["core"]

    daemon.kill()
    daemon.start()
    result = daemon.stat(f"-c 1 -e {INSTRUCTIONS}", "tick --cpu 1 1000")
    assert result.total(INSTRUCTIONS) == daemon.machine.truth("cpu:1", 0xC0)

    daemon.machine(f"rmcgroup {cgroup}/step_0")
    assert "granted to" not in admin(daemon, "policy")
    assert "has ended" in daemon.log
    daemon.machine(f"cgroup {USER} {cgroup} 0-1")
    assert grants(daemon) == []


@as_root
def test_one_jobs_epilog_spares_another_job(make_daemon):
    daemon = make_daemon("skx", JOBS)
    daemon.machine(f"cgroup {USER} /jobs/job_2 0-1")
    admin(daemon, f"grant {USER} energy --job 1")
    admin(daemon, f"grant {USER} core --job 2")
    admin(daemon, f"revoke {USER} --job 1")
    assert grants(daemon) == ["core"] and "job 1" not in admin(daemon, "policy")


@as_root
def test_a_jobs_id_needs_job_cgroups(make_daemon):
    done = make_daemon("skx", "").pmugate(f"admin grant {USER} core --job 17", uid=0)
    assert done.returncode == 64 and "job-cgroups" in done.stderr


@as_root
def test_revoking_ends_an_open_lease(make_daemon):
    daemon = make_daemon("skx", "")
    before = daemon.machine.dump()
    admin(daemon, f"grant {USER} core uncore")
    run = Running(daemon, "-c 0 -g MEM").started()
    assert daemon.machine.dump() != before
    admin(daemon, f"revoke {USER}")
    assert daemon.machine.dump() == before
    for row in run.end()["counts"]:
        assert (row["status"], row["value"]) == ("unavailable", None) and "revoked" in row["reason"]


@as_root
def test_pause_frees_every_counter_and_resume_gives_scaled_values(make_daemon):
    daemon = make_daemon()
    before = daemon.machine.dump()
    run = Running(daemon, "-c 0 -g MEM").started()
    daemon.machine("tick --cpu 0 1000")
    counted = daemon.machine.truth("cpu:0", 0xC0)

    admin(daemon, "pause")
    assert daemon.machine.dump() == before
    assert [lease["state"] for lease in status(daemon)["leases"]] == ["paused"]
    refused = daemon.pmugate("stat -c 1", ["true"])
    assert refused.returncode == 75 and "paused" in refused.stderr
    waiter = Running(daemon, "-c 1 --wait 1m")
    wait_until(lambda: len(status(daemon)["leases"]) == 2)
    daemon.machine("tick --cpu 0 1000000")

    admin(daemon, "resume")
    assert waiter.started().end().count(INSTRUCTIONS)["status"] == "ok"
    result = run.end()
    for row in result["counts"]:
        assert row["status"] == "scaled" and "paused" in row["reason"]
    count = result.count(INSTRUCTIONS)
    assert count["value"] * count["coverage"] == pytest.approx(counted, abs=1)
    assert "paused" in result.metric("Memory bandwidth")["reason"]


@as_root
def test_a_pause_outlasts_a_restart_that_writes_nothing(make_daemon):
    daemon = make_daemon()
    admin(daemon, "pause")
    daemon.stop()
    daemon.machine("clear trace")
    daemon.start()
    assert status(daemon)["paused"] and "paused" in admin(daemon, "policy")
    assert not [line for line in daemon.machine.trace() if "write" in line]
    admin(daemon, "resume")
    result = daemon.stat("-c 0 -g MEM", "tick --cpu 0 1000")
    assert result.total(READS) == daemon.machine.truth("imc:0", 0x0304)


@as_root
def test_reload_keeps_leases_as_far_as_they_are_still_granted(make_daemon):
    daemon = make_daemon()
    run = Running(daemon, "-c 0 -g MEM").started()
    daemon.machine("tick --cpu 0 1000")
    daemon.configure("[everyone]\nallow = core\n")
    assert admin(daemon, "reload") == ""
    daemon.machine("tick --cpu 0 1000")
    result = run.end()
    assert result.total(INSTRUCTIONS) == daemon.machine.truth("cpu:0", 0xC0)
    assert all("revoked" in row["reason"] for row in result.counts(READS))
    assert "reloaded" in daemon.log


def test_sighup_reloads(make_daemon):
    daemon = make_daemon("skx", "")
    daemon.configure("[everyone]\nallow = energy\n")
    daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: grants(daemon) == ["energy"])


@as_root
def test_a_bad_line_is_reported_and_the_old_policy_stays(make_daemon):
    daemon = make_daemon("skx", "[everyone]\nallow = core\n")
    policy = admin(daemon, "policy")
    # The harness's own two lines come first, so these begin at line 5.
    for lines, words in {
        "allow = cores": ":5: no grant 'cores'",
        "alow = core": ":5: [everyone] has no key 'alow'",
        "\nallow core": ":6: expected",
        "[user no-such-user]\nallow = core": ":5: there is no user",
        "[daemon]\npoll-ms = 0": ":6: '0' is not",
        "[daemon]\nunits = core": "only with a restart",
    }.items():
        daemon.configure(f"[everyone]\nallow = energy\n{lines}\n")
        done = daemon.pmugate("admin reload", uid=0)
        assert done.returncode == 78 and words in done.stderr and words in daemon.log
        assert admin(daemon, "policy") == policy and grants(daemon) == ["core"]


@as_root
def test_the_printed_policy_is_a_configuration(make_daemon):
    config = JOBS + "units = core imc\n[group 77]\nallow = core\npriority = background\n"
    daemon = make_daemon("skx", config)
    policy = admin(daemon, "policy")
    assert "[group 77]\nallow = core\npriority = background\n" in policy
    daemon.config.write_text(policy)
    admin(daemon, "reload")
    assert admin(daemon, "policy") == policy


CLEAN = "[daemon]\npoll-ms = 250\n[user 7]\nallow = core energy\npriority = background\n"
SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bom": "\ufeff" + CLEAN,
    "bom before a rule": "\ufeff[user 7]" + CLEAN.split("]")[2] + "[daemon]\npoll-ms = 250",
    "tabs": CLEAN.replace(" ", "\t"),
    "indented": "".join(f"  \t{line} \n\n" for line in CLEAN.splitlines()),
    "upper case": CLEAN.upper(),
    "comments": "# one\n; two\n" + CLEAN.replace("\n", " ; why\n", 3).replace("y\np", "y # z\np"),
    "commas": CLEAN.replace("core ", "core,"),
    "repeated key": CLEAN.replace("core ", "core\nallow="),
    "no last newline": CLEAN.rstrip(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_configuration_as_people_save_it(make_daemon, name):
    daemon = make_daemon(start=False)
    daemon.config.write_bytes(SAVED[name].encode())
    code, output = check(daemon)
    assert code == 0 and "\npoll-ms = 250\n" in output, output
    assert output.endswith("\n[user 7]\nallow = core energy\npriority = background\n")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r"),
        "; comment\r[daemon]\rjob-cgroups = /jobs\r",
        "[daemon] job-cgroups = /jobs\n",
        "\ufeff[daemon] job-cgroups = /jobs\n",
    ],
)
def test_a_key_without_a_line_of_its_own_is_not_dropped(make_daemon, text):
    daemon = make_daemon(start=False)
    daemon.config.write_bytes(text.encode())
    code, output = check(daemon)
    assert code == 78 and f"{daemon.config}:1: " in output and "line of its own" in output


def test_a_bad_configuration_stops_the_start(make_daemon):
    daemon = make_daemon(start=False)
    daemon.config.write_text("[everyone]\r\n\r\nallow = all\r\n")
    for options in ([], ["--check"]):
        assert finish(daemon.launch(*options)).returncode == 78
    assert daemon.log.count(f"{daemon.config}:3: no grant 'all'") == 2
    assert not daemon.socket.exists()


def test_check_reports_and_writes_nothing(make_daemon):
    daemon = make_daemon(start=False)
    code, output = check(daemon)
    assert code == 0 and "msr:0x186" in output and "unit imc: 12 of 12" in output
    trace = daemon.machine.trace()
    assert trace and not [line for line in trace if "write" in line]
    assert not daemon.socket.exists() and not list(daemon.state_dir.iterdir())


def test_units_limits_what_the_daemon_touches(make_daemon):
    daemon = make_daemon("skx", "[daemon]\nunits = core\n" + ALL_GRANTS)
    result = daemon.stat("-c 0 -g MEM", "tick --cpu 0 1000")
    assert result.total(INSTRUCTIONS) == daemon.machine.truth("cpu:0", 0xC0)
    assert all("'units'" in row["reason"] for row in result.counts(READS))
    assert select(status(daemon)["boxes"], unit="core") == status(daemon)["boxes"]
    writes = [line for line in daemon.machine.trace() if "write" in line]
    assert writes and not [line for line in writes if "pci" in line or "0x700" in line]
