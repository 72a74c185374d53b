"""`pmugate doctor` names each cause with its remedy, and fails if the caller cannot measure."""

import json
import shlex

import pytest
from harness import ALL_GRANTS, IS_ROOT, USER
from harness.mounted import ROOT
from harness.result import select

SMALL = "skx cores=1 threads=1"


def said(done, check, level):
    """The messages of these findings, joined."""
    document = json.loads(done.stdout)
    assert document["can_measure"] == (done.returncode == 0)
    rows = select(document["findings"], check=check, level=level)
    return "\n".join(row["message"] for row in rows)


def doctor(daemon, **options):
    return daemon.pmugate("doctor --format json", **options)


def doctor_alone(namespace, before="", wrapper="", uid=ROOT):
    """With no daemon, in the mounted simulator, after the shell commands `before`."""
    script = f"set -e\n{before}\nexec {namespace.machine.build.pmugate} doctor --format json"
    env = {"PMUGATE_SOCKET": str(namespace.machine.directory / "absent")}
    done = namespace.run([*shlex.split(wrapper), "sh", "-c", script], uid, env=env)
    assert done.returncode == 69, done.stderr
    assert "start pmugate-accessd" in said(done, "daemon", "problem")
    return done


def test_a_healthy_node_passes_and_is_not_written_to(make_daemon):
    daemon = make_daemon()
    daemon.machine("clear trace")
    done = doctor(daemon)
    assert done.returncode == 0 and "SIMULATED" in said(done, "daemon", "ok")
    assert "imc: 12 of 12" in said(done, "unit", "ok")
    assert daemon.pmugate("doctor").stdout.endswith("You can measure on this node.\n")
    assert not [line for line in daemon.machine.trace() if "write" in line]


@pytest.mark.parametrize(
    "fault, remedy",
    [
        ("no-msr-driver", "modprobe msr"),
        ("lockdown", "Secure Boot"),
        ("writes-off", "allow_writes"),
        ("msr-eperm", "CAP_SYS_RAWIO"),
        ("msr-eacces", "CAP_DAC_OVERRIDE"),
    ],
)
def test_a_daemon_that_cannot_program_counters(make_daemon, fault, remedy):
    daemon = make_daemon(f"skx {fault}", "[everyone]\nallow = core energy\n")
    done = doctor(daemon)
    assert done.returncode == 69 and said(done, "counters", "problem")
    assert remedy in said(done, "unit", "warning")


@pytest.mark.parametrize(
    "fault, check, level, words",
    [
        ("short-reads=imc", "unit", "warning", "CAP_SYS_ADMIN"),
        ("drops-writes=imc:1:4", "unit", "warning", "11 of 12 boxes usable: memory channel 4"),
        ("watchdog", "watchdog", "note", "nmi_watchdog=0"),
        ("rdpmc=0", "rdpmc", "note", "write 1 to"),
        ("rdpmc=2", "rdpmc", "warning", "every process"),
    ],
)
def test_what_does_not_stop_a_measurement(make_daemon, fault, check, level, words):
    done = doctor(make_daemon(f"skx {fault}"))
    assert done.returncode == 0 and words in said(done, check, level)


def test_a_virtual_machine_without_counters(make_daemon):
    done = doctor(make_daemon("nopmu"))
    assert done.returncode == 69 and said(done, "counters", "problem")
    assert "hypervisor" in said(done, "unit", "warning")


@pytest.mark.parametrize(
    "config, words",
    [
        ("", "has no grant"),
        ("[everyone]\nallow = kernel\n", "none of your grants"),
        ("[daemon]\njob-cgroups = /jobs\n" + ALL_GRANTS, "inside a job"),
    ],
)
def test_a_caller_who_is_not_permitted(make_daemon, config, words):
    daemon = make_daemon("skx", config)
    done = doctor(daemon)
    assert done.returncode == 77 and words in said(done, "grants", "problem")
    assert "\nPROBLEM  grants" in daemon.pmugate("doctor").stdout


def test_cpusets(make_daemon):
    daemon = make_daemon()
    job = {"SLURM_JOB_ID": "17"}
    assert "job-cgroups" in said(doctor(daemon), "cpuset", "note")
    assert "ConstrainCores" in said(doctor(daemon, env=job), "cpuset", "warning")
    daemon.machine(f"cgroup {USER} /jobs/job_17 2-3")
    assert "/jobs/job_17 has 2 of the 8" in said(doctor(daemon, env=job), "cpuset", "ok")
    daemon.machine(f"cgroup {USER} /jobs/job_17 2-3 unreadable")
    assert "cannot read the cpuset" in said(doctor(daemon), "grants", "problem")


@pytest.mark.skipif(not IS_ROOT, reason="only root may pause the daemon")
def test_paused(make_daemon):
    daemon = make_daemon()
    daemon.pmugate("admin pause", uid=0)
    done = doctor(daemon)
    assert done.returncode == 75 and "admin resume" in said(done, "paused", "problem")


def test_sockets_that_lead_to_no_daemon(mount, make_daemon):
    namespace = mount(SMALL, "--no-preload")
    daemon = make_daemon(namespace.machine)
    user = ROOT if namespace.one_uid else USER

    def assert_problem(path, code, words):
        command = [daemon.machine.build.pmugate, "doctor", "--format", "json"]
        done = namespace.run(command, user, env={"PMUGATE_SOCKET": str(path)})
        assert done.returncode == code and words in said(done, "daemon", "problem")

    daemon.kill()
    assert_problem(daemon.socket, 69, "stale")
    daemon.config.chmod(0o666)
    assert_problem(daemon.config, 69, "not a socket")
    if user != ROOT:
        daemon.directory.chmod(0o700)
        assert_problem(daemon.socket, 77, "modes of that socket")


@pytest.mark.parametrize(
    "fault, options, check, level, words",
    [
        ("", "", "file-mode", "note", "mode 0600 and belongs to root"),
        ("no-msr-driver", "", "msr", "problem", "modprobe msr"),
        ("", "--no-msr", "msr", "problem", "no /dev/cpu/N/msr"),
        ("lockdown", "", "lockdown", "problem", "Secure Boot"),
        ("writes-off", "", "allow-writes", "problem", "write 'on' to"),
        ("watchdog", "", "watchdog", "note", "nmi_watchdog=0"),
        ("rdpmc=2", "", "rdpmc", "warning", "every process"),
    ],
)
def test_without_a_daemon_the_kernels_files_tell(mount, fault, options, check, level, words):
    namespace = mount(f"{SMALL} {fault}", f"--no-preload {options}")
    namespace.machine("clear trace")
    assert words in said(doctor_alone(namespace), check, level)
    assert namespace.machine.trace() == []


def test_a_user_is_told_what_only_root_can_see(mount):
    done = doctor_alone(mount(f"{SMALL} lockdown writes-off", "--no-preload"), uid=USER)
    assert said(done, "lockdown", "problem")
    assert "only root can read" in said(done, "allow-writes", "note")


def test_a_missing_capability(mount):
    without = "setpriv --bounding-set=-sys_rawio --inh-caps=-all"
    message = said(doctor_alone(mount(SMALL, "--no-preload"), "", without), "capability", "warning")
    assert "CAP_SYS_RAWIO" in message and "CAP_SYS_ADMIN" not in message


def test_hidepid(mount):
    namespace = mount(SMALL, "--no-preload")
    # Before Linux 5.8 the option belongs to the pid namespace, so it needs one of its own.
    private = "unshare --mount --pid --fork"
    hide = "mount -t proc -o hidepid=2 proc /proc"
    if namespace.run([*private.split(), *hide.split()]).returncode:
        pytest.skip("cannot mount another /proc here")
    assert "gid=" in said(doctor_alone(namespace, hide, private), "hidepid", "warning")


def test_likwids_lock_file(mount):
    lock = "mount -n -t tmpfs none /var/run; touch /var/run/likwid.lock"
    done = doctor_alone(mount(SMALL, "--no-preload"), lock)
    assert "lets root run LIKWID" in said(done, "likwid-lock", "warning")
