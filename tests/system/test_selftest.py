"""`pmugate selftest`: its verdicts on the simulator, and its kernels' counts on this host."""

import json
import os
import platform
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from harness.build import BUILD, Build, finish, spawn
from harness.mounted import need_cpus, preload_env

KERNELS = "lib/pmugate/selftest-kernels"
CANNOT_RUN = 3
WAYS = ("whole run", "markers")
FLOPS = [
    f"{precision} {width}"
    for precision in ("DP", "SP")
    for width in ("scalar", "128-bit", "256-bit FMA", "512-bit FMA")
]
AVX512 = [check for check in FLOPS if "512" in check]
CORE = ["instructions", "branches", *FLOPS]
MEMORY = ["memory bytes", "channel balance"]
CORE_ONLY = "[everyone]\nallow = core\n"

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="the kernels need x86-64")


@pytest.fixture(scope="module")
def build():
    """An installation whose kernels tell the simulator what they do."""
    with tempfile.TemporaryDirectory(prefix="pmg", dir="/tmp") as directory:
        os.chmod(directory, 0o755)
        made = Build(Path(directory))
        shutil.copyfile(BUILD / "tests/declared-kernels", made.root / KERNELS)
        yield made


@pytest.fixture
def node(make_daemon):
    """A daemon on a machine whose socket 0 draws 40 W at rest."""
    need_cpus(0)

    def make(spec, *config):
        daemon = make_daemon(f"{spec} simulated-clock", *config)
        daemon.machine("work --over 1000 --detach --cpu 1 package-joules=40000")
        return daemon

    return make


def selftest(daemon, status=0, **options):
    done = daemon.pmugate("selftest -C 0 --format json", **options)
    assert done.returncode == status, done.stdout + done.stderr
    report = json.loads(done.stdout)
    results = Counter(line["result"] for line in report["checks"])
    assert all(report[result] == results[result] for result in ("passed", "missed", "skipped"))
    assert all(line["reason"] for line in report["checks"] if line["result"] == "skipped")
    return report


def lines(report, result):
    found = [line for line in report["checks"] if line["result"] == result]
    return {(line["check"], line["through"]): line for line in found}


def both(*checks):
    return {(check, way) for check in checks for way in WAYS}


def test_a_healthy_xeon_passes_everything(node):
    daemon = node("skx rdpmc=2 watchdog")
    report = selftest(daemon, env=preload_env(daemon.machine))
    passed = lines(report, "passed")
    assert set(passed) == both(*CORE, *MEMORY, "power") | {("power rise", "whole run")}
    for key in both(*CORE, *MEMORY):
        assert passed[key]["measured"] == pytest.approx(passed[key]["expected"]), key
    # The kernel that loads the CPU takes half a joule in a fifth of a second.
    watts = [passed[key]["measured"] for key in (*both("power"), ("power rise", "whole run"))]
    assert watts == pytest.approx([42.5, 42.5, 2.5], abs=1e-3)
    assert (report["format"], report["source"], report["cpu"]) == (1, "simulator", 0)
    assert report["release"] == report["daemon_release"]
    assert (report["machine"]["arch"], report["machine"]["linux"]) == ("skx", platform.release())
    assert report["marker_pair"]["path"] == "allowed" and report["marker_pair"]["cycles"] > 0


@pytest.mark.parametrize(
    "model, skipped",
    [
        ("hsx", both(*FLOPS)),
        ("zen1 dies=1", both(*AVX512)),
        ("zen1 numa=1", both(*AVX512, *MEMORY)),  # one NUMA node on two dies
        ("spr", set()),
        ("zen3", both(*AVX512) | {(c, "markers") for c in MEMORY}),
        ("zen5", set()),
    ],
)
def test_other_models_skip_only_what_they_lack(node, model, skipped):
    assert set(lines(selftest(node(model)), "skipped")) == skipped


def test_text_is_labelled_and_counts_what_the_grants_forbid(node):
    done = node("skx", CORE_ONLY).pmugate("selftest -C 0")
    assert done.returncode == 0 and "[1/14] instructions" in done.stderr
    assert "simulated" in done.stdout and "20 passed, 0 missed, 7 skipped" in done.stdout
    assert re.search(r"branches +markers +200,000,000 +200,000,000 +5 % +ok", done.stdout)
    assert "grant 'uncore'" in done.stdout and "grant 'energy'" in done.stdout
    assert re.search(r"A marker pair takes \d+ TSC cycles", done.stdout)


@pytest.mark.parametrize(
    "spec, later, missed",
    [
        ("skx wrong-umask=0x10c7", None, both("DP 256-bit FMA")),
        ("skx doubled=imc:0:2", None, both("channel balance")),
        ("zen4 doubled=umc:0:7", None, both("channel balance")),
        ("skx doubled=imc", None, both("memory bytes")),
        ("skx frozen=imc", None, both("memory bytes")),
        ("skx", "frozen=imc", both("memory bytes")),
        ("skx frozen=cpu", None, both(*CORE)),
        ("skx", "frozen=cpu", both(*CORE)),
        ("skx", "frozen=package", both("power") | {("power rise", "whole run")}),
    ],
)
def test_a_fault_misses_its_own_lines(node, spec, later, missed):
    daemon = node(spec)
    if later:  # after the daemon's probes
        daemon.machine(f"fault {later}")
    assert set(lines(selftest(daemon, status=1), "missed")) == missed


def test_other_programs_traffic_is_taken_off_or_named(node):
    daemon = node("skx")
    daemon.machine("work --over 1000 --detach memory-read=1e13")
    line = lines(selftest(daemon), "passed")["memory bytes", "whole run"]
    assert [line["measured"], line["background"]] == pytest.approx([line["expected"], 2e9])

    daemon.machine("work --over 100 --detach memory-read=1e16")
    line = lines(selftest(daemon), "skipped")["memory bytes", "whole run"]
    assert "other programs" in line["reason"]


def test_the_users_own_groups_are_not_used(node):
    daemon = node("skx", CORE_ONLY)
    (daemon.machine.directory / "FLOPS_DP.txt").write_text("EVENTSET\nINST_RETIRED.ANY\n")
    report = selftest(daemon, env={"PMUGATE_GROUP_PATH": str(daemon.machine.directory)})
    assert set(lines(report, "passed")) == both(*CORE)


@pytest.mark.parametrize(
    "arguments, config, status, words",
    [
        ("-C 0-3", CORE_ONLY, 64, "the number of one CPU"),
        ("-C 0 --source msr", CORE_ONLY, 64, "not 'msr'"),
        ("-C 999", CORE_ONLY, 64, "999"),
        ("-C 0", "[everyone]\nallow =\n", 77, "grant"),
    ],
)
def test_what_stops_every_check_is_said_once(node, arguments, config, status, words):
    done = node("skx", config).pmugate(f"selftest {arguments}")
    assert (done.returncode, done.stdout, done.stderr.count("pmugate:")) == (status, "", 1)
    assert words in done.stderr


def test_without_a_daemon_or_counters_nothing_passes(node):
    daemon = node("nopmu")
    assert selftest(daemon, status=69)["passed"] == 0
    daemon.stop()
    done = daemon.pmugate("selftest")
    assert (done.returncode, done.stdout) == (69, "") and str(daemon.socket) in done.stderr


# The real kernels

STEPPER = BUILD / "tests/stepped-kernels"
REGISTER_BITS = {"xmm": 128, "ymm": 256, "zmm": 512}


def operations(instruction, precision):
    """The floating-point operations of one instruction, from its mnemonic and registers."""
    found = re.match(r"v?(add|fmadd\d+)([sp])([sd]) +%(.mm)", instruction)
    if not found or found[3] != precision:
        return 0
    lanes = REGISTER_BITS[found[4]] // {"s": 32, "d": 64}[precision] if found[2] == "p" else 1
    return lanes * (1 if found[1] == "add" else 2)


def stepped(code, kernel, rounds):
    """What a kernel executes, or None if this host cannot run it."""
    done = subprocess.run([STEPPER, kernel, str(rounds)], capture_output=True, text=True)
    if done.returncode == CANNOT_RUN:
        return None
    assert done.returncode == 0, done.stderr
    steps = [[int(word, 16) for word in line.split()] for line in done.stdout.splitlines()]
    executed = [code[address] for address, _ in steps]
    loads = {rsi // 64 for address, rsi in steps if "(%rdi,%rsi,1)" in code[address]}
    return {
        "instructions": len(executed),
        "branches": sum(text.startswith(("j", "call", "ret")) for text in executed),
        "DP": sum(operations(text, "d") for text in executed),
        "SP": sum(operations(text, "s") for text in executed),
        "memory": 64 * len(loads),
    }


@x86_only
def test_single_stepping_gives_the_counts_that_are_expected(node):
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", STEPPER], text=True)
    code = {int(at, 16): text for at, text in re.findall(r"^ +(\w+):\t(.*)", listing, re.M)}
    checked = set()
    for (check, way), line in lines(selftest(node("skx")), "passed").items():
        if way != "markers" or check not in [*CORE, "memory bytes"]:
            continue
        few, more = stepped(code, line["kernel"], 3), stepped(code, line["kernel"], 103)
        if few:
            what = check.split()[0]
            assert (more[what] - few[what]) * line["rounds"] == 100 * line["expected"], check
            assert few["instructions"] < 100, "what surrounds the loop must not matter"
            checked.add(check)
    assert checked >= {check for check in CORE if "FMA" not in check} | {"memory bytes"}


@pytest.fixture
def shipped(make_machine):
    """The command with its real kernels."""
    root = make_machine().directory / "shipped"
    root.mkdir(0o755)
    return Build(root).pmugate


@x86_only
def test_real_kernels_cannot_pass_on_counters_that_do_not_see_them(make_daemon, shipped):
    need_cpus(0)
    done = finish(spawn([shipped, "selftest", "-C", "0"], make_daemon("hsx", CORE_ONLY).env))
    assert done.returncode == 1 and "0 passed, 4 missed" in done.stdout, done.stdout


@x86_only
def test_the_hosts_own_counters_pass_through_perf(shipped):
    env = {"PMUGATE_SOCKET": str(shipped.parent / "none")}
    done = finish(spawn([shipped, "selftest", "--source", "perf", "--format", "json"], env))
    if done.returncode in (69, 77) and not done.stdout:
        probe = [shipped, "stat", "--source", "perf", "-e", "instructions", "--", "true"]
        assert finish(spawn(probe, env)).returncode == done.returncode
        pytest.skip(f"this host offers no PMU: {done.stderr}")
    report = json.loads(done.stdout)
    assert (done.returncode, report["source"]) == (0, "perf"), done.stdout
    assert set(lines(report, "passed")) >= both("instructions", "branches")
    assert set(lines(report, "skipped")) >= both(*MEMORY, "power")
