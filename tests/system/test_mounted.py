"""The mounted simulator behaves like Linux, and the shipped daemon and LIKWID measure on it."""

import csv
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import USER, wire
from harness.build import finish, spawn
from harness.mounted import ROOT, built, likwid_workload, need_cpus, preload_env, public

SKX = "skx cores=1 threads=1"
MSR, CPUID = "/dev/cpu/1/msr", "/dev/cpu/1/cpuid"
RDPMC = "/sys/bus/event_source/devices/cpu/rdpmc"
WATCHDOG = "/proc/sys/kernel/nmi_watchdog"
CONFIG = "/sys/bus/pci/devices/*:0a.2/config"
CAS_READS, CAS_WRITES = 0x0304, 0x0C04
FIXED_0 = 1 << 30
HANDLED = 42
SEGV = -signal.SIGSEGV


def python(namespace, expression, uid=ROOT, without=None):
    """The value of an expression as text, or the name of its errno. `without` is a capability."""
    program = f"""
import errno, glob, os
def r(path): return os.open(min(glob.glob(path), default=path), os.O_RDONLY)
def w(path): return os.open(min(glob.glob(path), default=path), os.O_RDWR)
try: print({expression})
except OSError as error: print(errno.errorcode[error.errno])
"""
    drop = ["setpriv", f"--bounding-set=-{without}", "--inh-caps=-all"] if without else []
    return namespace.output([*drop, "/usr/bin/python3", "-ISc", program], uid).strip()


def test_modes_and_sizes(mount):
    listing = f"stat -c '%a %u %s' {MSR} {CPUID} {RDPMC} $(ls {CONFIG} | head -1)"
    modes = mount(options="--no-preload").output(["sh", "-c", listing]).splitlines()
    assert modes == ["600 0 0", "600 0 0", "600 0 0", "644 0 4096"]


@pytest.mark.parametrize(
    "uid, without, expression, expected",
    [
        (ROOT, None, f"os.pread(r('{MSR}'), 16, 0x606).hex()", "030e0a0000000000" * 2),
        (ROOT, None, f"os.pread(r('{MSR}'), 8, 0xdead)", "EIO"),
        (ROOT, None, f"os.pread(r('{MSR}'), 4, 0x606)", "EINVAL"),
        (ROOT, None, f"os.pwrite(w('{MSR}'), b'\\xff' * 8, 0x186)", "EIO"),
        (ROOT, None, "r('/dev/cpu/2/msr')", "ENOENT"),
        (ROOT, "sys_rawio", f"r('{MSR}')", "EPERM"),
        (USER, None, f"r('{MSR}')", "EACCES"),
        (ROOT, "sys_rawio", f"os.pread(r('{CPUID}'), 16, 1)[:4].hex()", "54060500"),
        (ROOT, None, f"os.pread(r('{CPUID}'), 16, 0xb | 1 << 32)[8:10].hex()", "0102"),
        (ROOT, None, f"os.pread(r('{CPUID}'), 8, 1)", "EINVAL"),
        (USER, None, f"r('{CPUID}')", "EACCES"),
        (ROOT, None, f"len(os.pread(r('{CONFIG}'), 8192, 0))", "4096"),
        (ROOT, "sys_admin", f"len(os.pread(r('{CONFIG}'), 4096, 0))", "64"),
        (USER, None, f"len(os.pread(r('{CONFIG}'), 8, 60))", "4"),
        (USER, None, f"len(os.pread(r('{CONFIG}'), 4, 0xa0))", "0"),
        (USER, None, f"os.pread(r('{CONFIG}'), 2, 2).hex()", "4220"),
        (USER, None, f"w('{CONFIG}')", "EACCES"),
        (USER, None, f"r('{RDPMC}')", "EACCES"),
    ],
)
def test_files_answer_as_the_kernel_does(mount, uid, without, expression, expected):
    namespace = mount(options="--no-preload")
    assert python(namespace, expression, uid, without) == expected


def test_the_entries_of_proc_bus_pci_are_files(mount):
    """PCM refuses to follow a link there."""
    entry = "os.open(min(glob.glob('/proc/bus/pci/*/0a.2')), os.O_RDWR | os.O_NOFOLLOW)"
    assert python(mount(SKX, "--no-preload"), f"os.read({entry}, 4).hex()") == "86804220"


def test_a_descriptor_keeps_its_openers_rights(mount):
    namespace = mount(options="--no-preload")
    namespace.need_users()
    read = f"(lambda fd: os.setuid({USER}) or len(os.pread(fd, 4096, 0)))(r('{CONFIG}'))"
    assert python(namespace, read) == "4096"


def test_writes_and_faults_reach_the_model(mount):
    namespace = mount(options="--no-preload")
    machine = namespace.machine
    write = f"os.pwrite(w('{MSR}'), (0x4100c0).to_bytes(8, 'little'), 0x186)"
    assert python(namespace, write) == "8"
    assert (machine.peek("cpu:0", 0x186), machine.peek("cpu:1", 0x186)) == (0, 0x4100C0)
    machine("fault lockdown")
    assert python(namespace, write) == "EPERM"
    machine("clear lockdown + fault kill-after=1")
    dd = ["dd", "if=/dev/zero", f"of={MSR}", "bs=8", "count=1", "oflag=seek_bytes", "seek=390"]
    assert namespace.run([*dd, "conv=notrunc"]).returncode == -signal.SIGKILL
    assert machine.peek("cpu:1", 0x186) == 0


@pytest.mark.parametrize("option, left", [("--no-msr", "cpuid"), ("--no-cpuid", "msr")])
def test_devices_can_be_left_out(mount, option, left):
    assert mount(options=f"--no-preload {option}").output(["ls", "/dev/cpu/0"]).split() == [left]


def test_the_host_is_hidden(mount):
    namespace = mount(options="--no-preload")
    devices = namespace.output("find /dev -maxdepth 1 -xtype c -o -xtype b".split()).split()
    harmless = "null zero full random urandom tty ptmx stdin".split()
    assert {Path(device).name for device in devices} <= set(harmless)

    types = namespace.output("find /sys /proc/bus -exec stat -f -c %T {} +".split())
    assert {kind[:4] for kind in types.split()} == {"tmpf", "fuse"}
    for path in "/sys", "/sys/fs", "/proc/bus/pci", "/proc/sys/kernel":
        assert python(namespace, f"os.statvfs('{path}').f_flag & os.ST_RDONLY") == "1"
    assert namespace.output(["grep", "-c", "Platinum 8160", "/proc/cpuinfo"]) == "2\n"
    assert "pmusim" not in Path("/proc/self/mounts").read_text()


@pytest.mark.parametrize("path, value", [(RDPMC, "2"), (WATCHDOG, "1")])
def test_switches_are_the_models(mount, path, value):
    if path == WATCHDOG and not os.path.exists(path):
        pytest.skip("this kernel has no nmi_watchdog file to cover")
    namespace = mount(options="--no-preload")
    # Checked first, so that a missing cover cannot make this test change the host.
    assert namespace.output(["stat", "-f", "-c", "%T", path]).startswith("fuse")
    assert namespace.machine(f"file {path}").strip() != value
    namespace.output(["sh", "-c", f"echo {value} >{path}"])
    assert namespace.machine(f"file {path}").strip() == value


@pytest.mark.parametrize("option, cpus", [("", "0-7"), ("--cpuset 1,3", "1,3")])
def test_the_cpuset_is_where_proc_says(mount, option, cpus):
    namespace = mount("skx cores=2 threads=2", f"--no-preload {option}")
    groups = [line.split(":", 2) for line in namespace.output(["cat", "/proc/self/cgroup"]).split()]
    paths = {name: path for _, names, path in groups for name in names.split(",")}
    files = []
    for line in namespace.output(["cat", "/proc/self/mounts"]).splitlines():
        _, directory, kind, options = line.split()[:4]
        if kind == "cgroup2":
            files.append(f"{directory}{paths['']}/cpuset.cpus.effective")
        elif kind == "cgroup" and "cpuset" in options.split(","):
            files.append(f"{directory}{paths['cpuset']}/cpuset.effective_cpus")
    if not files:
        pytest.skip("this host has no cpuset hierarchy")
    for file in files:
        assert namespace.output(["cat", file]).strip() == cpus
        assert python(namespace, f"w('{file}')") == "EROFS"


@pytest.mark.parametrize(
    "command, cwd, status",
    [
        ("sh -c 'exit 3'", "/", 3),
        ("sh -c 'kill $$'", "/", 128 + signal.SIGTERM),
        ("/nonexistent", "/", 127),
        # From here a relative path would lead to the host's devices.
        ("echo ran", "/sys/class", 125),
    ],
)
def test_exit_status(mount, command, cwd, status):
    machine = mount(options="--no-preload").machine
    words = [built("pmusim-mount"), "--no-preload", "--", *shlex.split(command)]
    done = finish(spawn(words, machine.env, os.geteuid(), cwd=cwd))
    assert (done.returncode, done.stdout) == (status, "")


def test_cpuid_is_emulated_without_an_environment(mount):
    need_cpus(0, 1)
    namespace = mount("hsx cores=1 threads=1")
    steps = "cpuid=1 pin=0 cpuid=0xb sigaction block pin=1 cpuid=0xb".split()
    probe = public(namespace.machine, "pmusim-probe")
    lines = namespace.output(["env", "-i", probe, *steps]).splitlines()
    version, first, second = map(str.split, lines)
    assert version[0] == "0x306f2"
    assert (first[3], second[3]) == ("0", "0x2")


def test_cpuid_is_emulated_in_a_library_that_is_loaded_later(mount):
    """Its constructor asks. The constant holds the instruction's bytes, which must stay."""
    namespace = mount("hsx cores=1 threads=1")
    library = namespace.machine.directory / "asks.so"
    source = """
        #include <cpuid.h>
        static unsigned version, b, c, d;
        __attribute__((constructor)) static void ask(void) { __cpuid(1, version, b, c, d); }
        unsigned answer(void) { return version; }
        unsigned constant(void) { return 0x11a20f22; }
    """
    compiler = ["cc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(compiler, input=source, text=True, check=True)
    program = f"""
import ctypes, _ctypes
for _ in range(2):
    library = ctypes.CDLL("{library}")
    print(hex(library.answer()), hex(library.constant()))
    _ctypes.dlclose(library._handle)
"""
    answers = namespace.output([sys.executable, "-c", program]).splitlines()
    assert answers == ["0x306f2 0x11a20f22"] * 2


A, B = 0x123456789A, 0xFEDCBA987654


@pytest.mark.parametrize("form", ["mounted", "preloaded"])
@pytest.mark.parametrize(
    "switch, steps, values, status",
    [
        (2, f"pin=0 rdpmc=3 pin=1 rdpmc=3 rdpmc={FIXED_0}", [A, B, 7], 0),
        (2, "pin=1 signal block rdpmc=3", [B], 0),
        (2, "pin=1 rdpmc-in-handler=3", [B], 0),
        (2, "rdpmc-in-threads=3", [500 * A, 500 * B] * 4, 0),
        (2, "rdpmc=8", [], SEGV),
        (2, f"sigaction rdpmc={FIXED_0 + 3}", [], HANDLED),
        (1, "rdpmc=3", [], SEGV),
        (1, "pin=0 perf-mapped=1 rdpmc=3 perf-mapped=-1 rdpmc=3", [A], SEGV),
        (0, "perf-mapped=1 rdpmc=3", [], SEGV),
        (2, "fault", [], SEGV),
        (2, "signal fault", [], HANDLED),
        (2, f"raise={signal.SIGSEGV:d}", [], SEGV),
    ],
)
def test_rdpmc(make_machine, mount, form, switch, steps, values, status):
    need_cpus(0, 1)
    machine = make_machine(f"{SKX} still rdpmc={switch}")
    machine(f"poke cpu:0 0x4c4 {A} + poke cpu:1 0x4c4 {B} + poke cpu:1 0x309 7")
    probe = public(machine, "pmusim-probe")
    if finish(spawn([probe, "rdpmc=0"], {}, cwd=machine.directory)).returncode == 0:
        pytest.skip("this host lets every process use RDPMC, so there is no fault to answer")
    command = ["taskset", "-c", "0,1", probe, *steps.split()]
    if form == "mounted":
        done = mount(machine).run(command)
    else:
        done = finish(spawn(command, preload_env(machine), cwd=machine.directory))
    assert (list(map(int, done.stdout.split())), done.returncode) == (values, status), done.stderr


# Encodings from Intel's event list for Skylake-SP.
FIXED = {"FIXC0": 0x00C0, "FIXC1": 0x003C, "FIXC2": 0x0300}
FLOPS = {"PMC0": 0x04C7, "PMC1": 0x01C7, "PMC2": 0x10C7, "PMC3": 0x40C7}
LIKWID_GROUPS = {
    "FLOPS_DP": {counter: ("cpu:{}", event) for counter, event in {**FIXED, **FLOPS}.items()},
    "MEM": {
        **{counter: ("cpu:{}", event) for counter, event in FIXED.items()},
        **{f"MBOX{n}C0": (f"imc:{{}}:{n}", CAS_READS) for n in range(6)},
        **{f"MBOX{n}C1": (f"imc:{{}}:{n}", CAS_WRITES) for n in range(6)},
    },
}


@pytest.mark.skipif(not shutil.which("likwid-perfctr"), reason="LIKWID is not installed")
@pytest.mark.parametrize("mode", [0, 1], ids=["direct", "daemon"])
@pytest.mark.parametrize("group", LIKWID_GROUPS)
def test_likwid_reports_the_true_counts(mount, group, mode):
    need_cpus(0, 1)
    namespace = mount(f"{SKX} identity-nodes still")
    machine = namespace.machine
    work = likwid_workload(machine, "tick --cpu 0,1 1000")
    report = namespace.output(f"likwid-perfctr -M {mode} -C 0,1 -g {group} -O sh {work}".split())

    counters = LIKWID_GROUPS[group]
    rows = [row for row in csv.reader(report.splitlines()) if row[1:] and "STAT" not in row[0]]
    reported = {row[1]: [int(row[2]), int(row[3])] for row in rows if row[1] in counters}
    assert reported == {
        counter: [machine.truth(target.format(socket), event) for socket in (0, 1)]
        for counter, (target, event) in counters.items()
    }
    assert all(map(all, reported.values()))


@pytest.mark.parametrize(
    "model, cpu, options",
    [
        ("skx", 0, "--no-preload"),
        ("skx", 1, "--no-cpuid"),
        ("hsx", 0, "--no-cpuid"),
        ("hsx", 1, "--no-preload"),
    ],
)
def test_a_user_measures_memory_through_the_shipped_daemon(
    mount, make_mounted_daemon, model, cpu, options
):
    need_cpus(0, 1)
    namespace = mount(f"{model} cores=1 threads=1", options)
    machine = namespace.machine
    before = machine.dump()
    daemon = make_mounted_daemon(namespace, "[everyone]\nallow = core uncore\n")

    lines = Path(f"/proc/{daemon.process.pid}/status").read_text().splitlines()
    status = {key: value.split() for key, value in (line.split(":", 1) for line in lines)}
    assert "0" not in status["Uid"] + status["Gid"] + status["Groups"]
    assert {int(status[key][0], 16) for key in ("CapInh", "CapPrm", "CapEff", "CapAmb")} == {0}

    result = daemon.stat(f"-C {cpu} -g MEM", f"tick --cpu {cpu} {1 << 33}", uid=USER)
    assert result["source"] == "accessd"
    for event, encoding in ("UNC_M_CAS_COUNT.RD", CAS_READS), ("UNC_M_CAS_COUNT.WR", CAS_WRITES):
        assert result.total(event) == machine.truth(f"imc:{cpu}", encoding)
        assert all(row["value"] > 1 << 32 for row in result.counts(event))
    assert result.total("INST_RETIRED.ANY") == machine.truth(f"cpu:{cpu}", FIXED["FIXC0"])

    assert daemon.stop() == 0
    assert machine.dump() == before


def test_the_shipped_daemon_keeps_off_measured_cpus(mount, make_mounted_daemon, connect):
    need_cpus(0, 1)
    daemon = make_mounted_daemon(mount(SKX), "[everyone]\nallow = core\n")
    pid = daemon.process.pid
    before = os.sched_getaffinity(pid)

    def runs_on():
        connect(daemon).holders()  # it has moved by the time that it takes another request
        return os.sched_getaffinity(pid)

    first = connect(daemon).acquire([0], wire.core(0xC4))
    assert runs_on() == before - {0}
    second = connect(daemon).acquire([1], wire.core(0xC4))
    assert runs_on() == (before - {0, 1} or before)
    first.release()
    assert runs_on() == before - {1}
    second.release()
    assert runs_on() == before
