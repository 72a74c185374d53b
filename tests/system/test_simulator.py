"""The simulator against Intel's documented registers, with no daemon involved."""

import errno
import signal

import pytest

ENABLE, USR, OS = 1 << 22, 1 << 16, 1 << 17
COUNT_USER = ENABLE | USR
CAS_READ, CAS_WRITE = 0x0304, 0x0C04


def numbers(machine, line):
    return [int(word, 0) for word in machine(line).split()]


def function_of(machine, slot, socket=0):
    rows = map(str.split, machine("lspci").splitlines())
    return next(row[0] for row in rows if row[0].endswith(slot) and row[3] == str(socket))


@pytest.mark.parametrize(
    "spec, signature, eax, edx",
    [
        ("hsx", 0x306F2, 0x07300403, 0x603),
        ("bdx", 0x406F1, 0x07300403, 0x603),
        ("skx", 0x50654, 0x07300404, 0x603),
        ("clx threads=1", 0x50657, 0x07300804, 0x603),
        ("unknown width=40", 0xF06E0, 0x07280404, 0x503),
        ("nopmu", 0x50654, 0, 0),
    ],
)
def test_cpuid_describes_the_pmu(make_machine, spec, signature, eax, edx):
    machine = make_machine(spec)
    assert numbers(machine, "cpuid 0 1")[0] == signature
    assert numbers(machine, "cpuid 0 0xa") == [eax, 0, 0, edx]


def test_largest_machine_is_numbered_as_linux_does(make_machine):
    machine = make_machine("skx sockets=8 cores=64 offline=cpu:5")
    cpus = "file /sys/devices/system/cpu"
    assert machine(f"{cpus}/online") == "0-4,6-1023\n"
    assert machine(f"{cpus}/cpu600/topology/thread_siblings_list") == "88,600\n"
    assert machine(f"{cpus}/cpu600/cache/index3/shared_cpu_list") == "64-127,576-639\n"
    assert machine.attempt(f"{cpus}/cpu5/topology/core_id").returncode == errno.ENOENT


@pytest.mark.parametrize("model, offset", [("hsx", 0), ("skx", 0x3A)])
def test_node_map_leads_to_the_socket(make_machine, model, offset):
    slot, channel, node_id, node_map = {
        "hsx": ("10.5", "14.0", 0x40, 0x54),
        "skx": ("08.0", "0a.2", 0xC0, 0xD4),
    }[model]
    machine = make_machine(model)
    for socket in (0, 1):
        ubox = function_of(machine, slot, socket)
        node, nodes = numbers(machine, f"pci {ubox} {node_id} + pci {ubox} {node_map}")
        assert node != socket == [nodes >> 3 * i & 7 for i in range(8)].index(node)
        assert int(function_of(machine, channel, socket)[:2], 16) == int(ubox[:2], 16) + offset


def test_fixed_and_general_counters_agree_and_heed_rings(make_machine):
    machine = make_machine("skx still")
    machine(f"msr 1 0x186 {COUNT_USER | 0xC0} + msr 1 0x187 {ENABLE | OS | 0x3C}")
    machine("msr 1 0x38d 0x12 + tick --cpu 1 1000 + tick --cpu 1 --kernel 7 + tick --cpu 0 5")
    truth = [machine.truth("cpu:1", 0xC0), machine.truth("cpu:1", 0x3C, "kernel")]
    assert numbers(machine, "msr 1 0xc1 + msr 1 0xc2") == truth
    assert numbers(machine, "msr 1 0x309 + msr 1 0x30a") == truth
    assert all(truth)


@pytest.mark.parametrize("model, counting", [("hsx", [2]), ("bdx", [2]), ("skx", [0, 1, 2, 3])])
def test_constrained_event_counts_zero_elsewhere(make_machine, model, counting):
    machine = make_machine(model)
    machine(" + ".join(f"msr 0 {0x186 + i} {COUNT_USER | 0xC000CA3}" for i in range(4)))
    counts = numbers(machine, "tick 9 + msr 0 0xc1 + msr 0 0xc2 + msr 0 0xc3 + msr 0 0xc4")
    truth = machine.truth("cpu:0", 0xC000CA3)
    assert counts == [truth if i in counting else 0 for i in range(4)]
    assert truth not in (0, machine.truth("cpu:0", 0xCA3))


def test_counters_wrap_and_old_address_sign_extends(make_machine):
    machine = make_machine("skx")
    assert machine.number("msr 0 0xc1 0x1fffffffe + msr 0 0xc1") == 2**48 - 2
    machine(f"msr 0 0x186 {COUNT_USER | 0xC0} + work instructions=5")
    assert numbers(machine, "msr 0 0xc1 + msr 0 0x38e") == [3, 1]


def test_errata(make_machine):
    haswell = make_machine("hsx")
    haswell(f"msr 0 0x186 {COUNT_USER | 0x01D1} + msr 4 0x186 {COUNT_USER | 0xC0} + tick 3")
    assert haswell.number("msr 4 0xc1") == haswell.truth("cpu:0", 0x01D1) > 0

    skylake = make_machine("skx tsx-erratum")
    measure = f"msr 0 0xc4 0 + msr 0 0x189 {COUNT_USER | 0xC0} + work instructions=5 + msr 0 0xc4"
    assert numbers(skylake, "cpuid 0 7")[3] & 1 << 13
    assert skylake.number(measure) != 5
    assert skylake.number(f"poke cpu:0 0x10f 1 + {measure}") == 5


def test_idle_machine_ticks_in_kernel_mode_until_stilled(make_machine):
    machine = make_machine("skx")
    machine(f"msr 0 0x38d 0x12 + poke imc 0xd8 {ENABLE} + poke imc 0xdc {ENABLE | CAS_READ}")
    read = "peek cpu:0 0x309 + peek cpu:0 0x30a + peek imc:0:0 0xa0 + peek imc:0:0 0xa8"
    assert [bool(count) for count in numbers(machine, read)] == [False, True, True, False]
    assert machine(f"fault still + {read}") == machine(read)


def test_profile_runs_once_on_a_socket(make_machine):
    machine = make_machine("skx unpopulated=imc:1:2")
    machine("work --cpu 2,3 dp-512=7 l3-read=640 memory-read=6464 memory-write=64")
    assert [machine.truth("cpu", event) for event in (0x40C7, 0x10C7, 0x1FF1)] == [14, 0, 20]
    assert [machine.truth(f"imc:1:{i}", CAS_READ) for i in range(6)] == [21, 20, 0, 20, 20, 20]
    assert [machine.truth(f"imc:{i}", CAS_WRITE) for i in range(2)] == [0, 1]


def test_energy_has_32_bits_and_two_units(make_machine):
    machine = make_machine("hsx")
    machine("poke package 0x611 0xffffffff + poke dram 0x619 0")
    machine("work package-joules=2 dram-joules=0.5")
    read = "msr 0 0x606 + msr 0 0x611 + msr 0 0x619"
    assert numbers(machine, read) == [0xA0E03, 2 * 2**14 - 1, 2**15]
    assert machine.joules("package:0") == 2


@pytest.mark.parametrize("option, read_back", [("", 0), ("latched-freeze", 1 << 63)])
def test_machine_left_by_likwid(make_machine, option, read_back):
    machine = make_machine(f"skx left-by-likwid {option}")
    machine(f"poke imc 0xd8 {ENABLE | CAS_READ} + msr 0 0x38d 2")
    measure = "work instructions=3 memory-read=384 + msr 0 0x309 + peek imc:0:0 0xa0"
    assert numbers(machine, f"{measure} + msr 0 0x700") == [0, 0, read_back]
    assert numbers(machine, f"msr 0 0x700 {1 << 61} + msr 0 0x38f {1 << 32} + {measure}") == [3, 1]
    assert machine(f"msr 0 0x700 {1 << 63} + violations") == ""


@pytest.mark.parametrize(
    "fault, control, count",
    [
        ("tear=imc:1", ENABLE | CAS_READ, 1),
        ("drops-writes=imc", 0, 0),
        ("frozen=imc:0", ENABLE | CAS_READ, 0),
        ("unpopulated=imc:0:4", ENABLE | CAS_READ, 0),
        ("all-ones=imc:*:4", 0xFFFFFFFF, 0xFFFFFFFF),
        ("phantom=imc", 0, 0),
    ],
)
def test_channel_faults(make_machine, fault, control, count):
    machine = make_machine(f"hsx {fault}")
    pci = f"pci {function_of(machine, '17.0')}"
    machine(f"{pci} 0xd8 {ENABLE | CAS_READ} + work memory-read=512")
    assert numbers(machine, f"{pci} 0xd8 + {pci} 0xa0") == [control, count]
    assert ("2fd1" in machine("lspci")) == (fault != "phantom=imc")


def test_counter_carries_between_its_dwords(make_machine):
    machine = make_machine("skx tear=imc")
    pci = f"pci {function_of(machine, '0a.2')}"
    machine(f"{pci} 0xd8 {ENABLE | CAS_READ} + work memory-read=3840")
    assert numbers(machine, f"{pci} 0xa0 + {pci} 0xa4 + {pci} 0xa0") == [10, 1, 0]
    assert machine.truth("imc:0:0", CAS_READ) == 2**32


@pytest.mark.parametrize(
    "spec, line, status",
    [
        ("skx", "msr 0 0x18a", errno.EIO),
        ("skx", "msr 0 0x38f 0x10", errno.EIO),
        ("nopmu", "msr 0 0x38f", errno.EIO),
        ("skx lockdown", "msr 0 0x186 0", errno.EPERM),
        ("skx lockdown", "pci 3a:0a.2 0xd8 0", errno.EPERM),
        ("skx writes-off", "msr 0 0x186 0", errno.EPERM),
        ("skx no-msr-driver", "msr 0 0x186", errno.ENOENT),
        ("skx msr-eacces", "msr 0 0x186", errno.EACCES),
        ("skx offline=cpu:1", "cpuid 1 0", errno.ENXIO),
        ("skx short-reads=imc", "pci 3a:0a.2 0xd8", errno.ENODATA),
        ("skx absent=imc", "pci 3a:0a.2 0", errno.ENOENT),
        ("skx", "rdpmc 0 0", errno.EPERM),
        ("skx rdpmc=2", "rdpmc 0 0x40000002", 0),
        ("skx rdpmc=2", "rdpmc 0 4", errno.EINVAL),
        ("skx", "fault frozen=imc:2", errno.ENODEV),
        ("skx", "fault frozen", 64),
    ],
)
def test_errors(make_machine, spec, line, status):
    assert make_machine(spec).attempt(line).returncode == status


@pytest.mark.parametrize(
    "line, verdict",
    [
        ("msr 0 0x186 0x1300c0", None),
        ("msr 0 0x38d 0xb2", None),
        ("msr 0 0x186 0x5100c0", "interrupt"),
        ("msr 0 0x186 0x4900c0", "pin-control"),
        ("msr 0 0x38d 0xba", "interrupt"),
        ("msr 0 0x3f1 1", "not a counter"),
        ("pci 3a:0a.2 0x40 1", "not a counter"),
        ("pci 3a:0a.2 0xd8 0x420304", "reset"),
        ("pci 3a:0a.2 0xf4 0x100", "freeze"),
    ],
)
def test_judge(make_machine, line, verdict):
    machine = make_machine("skx watchdog")
    machine(f"{line} + clear trace")
    assert [verdict in found for found in machine.violations()] == ([True] if verdict else [])


@pytest.mark.parametrize(
    "line, spoiled",
    [("msr 0 0x38d 0xb2", 0), ("msr 0 0x38d 2", 1), ("msr 0 0xc1 0", 1), ("msr 0 0x38f 0", 2)],
)
def test_perf_notices_a_spoiled_count(make_machine, line, spoiled):
    machine = make_machine("skx watchdog")
    machine(f"perf cpu:0 pmc0 0xc4 + tick 5 + {line} + tick 5")
    assert len(machine.spoiled()) == spoiled


def test_writer_dies_after_its_nth_write(make_machine):
    machine = make_machine("skx kill-after=2")
    before = machine.dump()
    done = machine.attempt("msr 0 0x186 1 + msr 0 0x187 2 + msr 0 0x188 3")
    assert done.returncode == -signal.SIGKILL
    assert set(machine.dump()) - set(before) == {"cpu:0 0x186 0x1", "cpu:0 0x187 0x2"}
    assert machine.trace() == ["msr-write cpu:0 0x186 0x1", "msr-write cpu:0 0x187 0x2"]
    assert machine.accesses()["msr-write"] == 2


@pytest.mark.parametrize(
    "option, line, path",
    [
        ("", "0::/job/step\n", "/sys/fs/cgroup{}/cpuset.cpus.effective"),
        ("cgroup-v1", ":cpuset:/job/step\n", "/sys/fs/cgroup/cpuset{}/cpuset.effective_cpus"),
    ],
)
def test_cgroups(make_machine, option, line, path):
    machine = make_machine(f"skx {option}")
    root, job, step = (f"file {path.format(name)}" for name in ("", "/job", "/job/step"))
    assert line in machine("cgroup 7 /job/step 1-2 inherited + cgroup 7")
    assert machine(f"{root} + {job}") == "0-7\n1-2\n"
    assert machine.attempt(step).returncode == errno.ENOENT
    assert machine.attempt(f"cgroup 7 /job/step 1 unreadable + {step}").returncode == errno.EACCES
    assert line not in machine("rmcgroup /job/step + cgroup 7")


@pytest.mark.parametrize(
    "threads, cpus, level_1", [(1, "0", [3, 1, 7.5]), (2, "0,4", [6, 2, 15])]
)
def test_the_dram_profile_under_intels_formulas(make_machine, threads, cpus, level_1):
    machine = make_machine(f"hsx threads={threads} still")
    machine(f"work --cpu {cpus} dram-bound=1e6")

    def count(encoding):
        return machine.truth("cpu:0", encoding)

    any_thread, clocks = (threads - 1) << 21, count(0x3C)
    slots = 4 * count(0x3C | any_thread) / threads
    wasted = count(0x010E) - count(0x02C2) + 4 * count(0x100030D | any_thread) / threads
    assert [100 * n / slots for n in (count(0x019C), wasted, count(0x02C2))] == level_1
    from_l3 = count(0x04D1) / (count(0x04D1) + 7 * count(0x20D1))
    assert (1 - from_l3) * count(0x50005A3) / clocks == pytest.approx(0.72, abs=0.005)
    assert (count(0x60006A3) - count(0xC000CA3)) / clocks == 0.005


def test_steady_work_grows_by_itself_and_ends_whole(make_machine):
    machine = make_machine("skx still")
    machine(f"poke cpu:0 0x186 {COUNT_USER | 0xC0} + work --over 0.05 instructions=1000003")
    assert machine.peek("cpu:0", 0xC1) == 1000003
    machine("work --cpu 1 --over 1e6 --detach instructions=1e15")
    first, second = machine.truth("cpu:1", 0xC0), machine.truth("cpu:1", 0xC0)
    assert 0 < first < second < 1e12


def test_a_filter_of_0_lets_nothing_pass(make_machine):
    machine = make_machine("skx still")
    machine(f"poke cha:0:1 0xe11 {ENABLE | 0x0334} + poke cpu:0 0x186 {COUNT_USER | 0x01BB}")
    machine("poke cpu:0 0x1a6 0x10001 + tick 10")
    assert numbers(machine, "peek cha:0:1 0xe18 + peek cpu:0 0xc1") == [0, 0]
    machine("poke cha:0:1 0xe15 0x20000 + poke cpu:0 0x1a7 0x10001 + tick 10")
    assert 2 * machine.peek("cha:0:1", 0xE18) == machine.truth("cha:0:1", 0x0334, extra=(1 << 17,))
    assert 2 * machine.peek("cpu:0", 0xC1) == machine.truth("cpu:0", 0x01B7, extra=(0x10001,)) > 0
