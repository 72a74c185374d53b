"""The simulator's discovery tables and memory boxes, as other tools look for them."""

import struct

import pytest

SMALL = "sockets=1 cores=1 threads=1"
VENDORS_CAPABILITY, COUNTERS_ID = 0x23, 1
BELOW_4_GIB = range(1 << 31, 1 << 32)


def function_with(machine, device):
    return next(line.split()[0] for line in machine("lspci").splitlines() if device in line)


def config(machine, device, offset):
    return machine.number(f"pci {function_with(machine, device)} {offset}")


def table_address(machine):
    return config(machine, "09a7", 0x1C) << 32 | config(machine, "09a7", 0x18) & ~0xF


def test_the_status_register_announces_the_capabilities(make_machine):
    machine = make_machine(f"spr {SMALL}")
    assert config(machine, "09a7", 0x04) >> 16 & 0x10 and config(machine, "09a7", 0x34)


@pytest.mark.parametrize("option, place", [("", 1), ("capability-first", 0)])
def test_the_place_of_the_counters_capability_among_the_vendors(make_machine, option, place):
    machine = make_machine(f"spr {SMALL} {option}")
    ids, at = [], 0x100
    while at:
        header = config(machine, "09a7", at)
        if header & 0xFFFF == VENDORS_CAPABILITY:
            ids.append(config(machine, "09a7", at + 8) & 0xFFFF)
        at = header >> 20
    assert len(ids) == 2 and ids.index(COUNTERS_ID) == place


@pytest.mark.parametrize("model", ["spr", "gnr"])
def test_the_ids_of_each_type_of_box_start_at_0(mount, model):
    namespace = mount(f"{model} {SMALL}", "--no-preload")
    page = table_address(namespace.machine) // 4096
    dump = f"dd if=/dev/mem bs=4096 skip={page} count=4 status=none | od -An -v -tx1"
    table = bytes.fromhex(namespace.output(["sh", "-c", dump]))

    ids: dict[int, list[int]] = {}
    (n_entries,) = struct.unpack_from("<H", table, 2)
    for entry in range(1, 1 + (n_entries & 0x3FF)):
        kind, number = struct.unpack_from("<HH", table, 32 * entry + 16)
        ids.setdefault(kind, []).append(number)
    assert len(ids) > 3 and all(found == list(range(len(found))) for found in ids.values())


@pytest.mark.parametrize("option", ["", "low-memory"])
def test_where_the_boxes_in_memory_lie(make_machine, option):
    icx_base = (config(make_machine(f"icx {SMALL} {option}"), "3451", 0xD0) & 0x1FFFFFFF) << 23
    spr_table = table_address(make_machine(f"spr {SMALL} {option}"))
    assert [icx_base in BELOW_4_GIB, spr_table in BELOW_4_GIB] == 2 * [option == "low-memory"]


@pytest.mark.parametrize("model", ["icx", "spr", "gnr"])
def test_the_daemon_finds_its_channels_with_both_options(make_daemon, model):
    daemon = make_daemon(f"{model} low-memory capability-first")
    result = daemon.stat("-c 0,2 -g MEM", "work --cpu 0,2 memory-read=64e9")
    assert [row["value"] for row in result.metrics("Memory read data volume")] == [64, 64]
