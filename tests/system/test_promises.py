"""What released versions have built, sent and stored still works.

The files in released/ were written by release 0.1.0 on the simulator. If a test here fails, mend the
product and not the file.
"""

import json
import os
import re
import shutil
import socket
import struct

import pytest
from harness import BUILD, IS_ROOT, USER, Result, wire
from harness.build import TIMEOUT, finish, spawn
from harness.compilers import SOURCE, run

RELEASED = SOURCE / "tests/system/released"
MACHINE = "skx sockets=1 cores=2 threads=1"
INSTRUCTIONS, JUMPS, BYTES = 2**33 + 1, 1000, 6_400_000
WORK = f"work --cpu 1 instructions={INSTRUCTIONS} branches={JUMPS} memory-read={BYTES}"


def pmugate(home, *words):
    env = {"HOME": str(home), "PMUGATE_SOCKET": str(home / "socket")}
    return spawn([BUILD / "bin/pmugate", *words], env, os.geteuid())


def output(home, *words):
    done = finish(pmugate(home, *words))
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def check_work(result):
    assert result.total("INSTR_RETIRED_ANY", id=1) == INSTRUCTIONS
    assert result.total("jumps") == JUMPS
    assert result.total("UNC_M_CAS_COUNT.RD") == BYTES // 64
    assert result.metric("Instructions a branch", id=1)["value"] == pytest.approx(INSTRUCTIONS / JUMPS)
    assert result.metric("Read volume")["value"] == pytest.approx(6.4)


# Libraries


def test_each_library_exports_what_it_did():
    """A new function belongs in unreleased_symbols.txt, with a new version if its library has any."""
    promised: dict = {}
    for path in RELEASED / "symbols.txt", RELEASED.parent / "unreleased_symbols.txt":
        for libraries, *names in map(str.split, re.split(r"\n(?=\S)", path.read_text())):
            for library in libraries.split(","):
                promised.setdefault(library, set()).update(names)

    found = {}
    for path in (BUILD / "lib").rglob("*.so*"):
        if not path.is_symlink():
            rows = map(str.split, run("nm", "-D", "--defined-only", path).splitlines())
            names = {name for _, kind, name in rows if kind != "A" and "odr_asan" not in name}
            found[str(path.relative_to(BUILD))] = names
    assert found == promised

    for library in filter(lambda name: ".so." in name, promised):
        soname = f"Library soname: [{os.path.basename(library)}]"
        assert soname in run("readelf", "--dynamic", BUILD / library, LC_ALL="C")


def test_layouts_values_and_prototypes_are_as_they_were():
    run("cc", "-std=gnu11", "-D_GNU_SOURCE", "-fsyntax-only", f"-I{SOURCE}", RELEASED / "abi.c")


# The protocol

# Of each kind of record, the bytes that are the same in every run: no times, names of leases or
# offsets of texts. Other kinds are compared whole.
STEADY: dict = {
    2: [(0, 16), (32, 128)],  # MACHINE
    6: [(0, 8)],  # BOXES
    wire.LEASE: [],
    wire.VALUES: [(0, 8), (40, 44), (48, 56)],
    9: [(0, 8)],  # HEALTH
    wire.HOLDERS: [(24, 40)],
}


def exchanges(name):
    """The pairs of a request and its reply."""
    lines = (RELEASED / name).read_text().splitlines()
    messages = [bytes.fromhex(line[2:]) for line in lines if not line.startswith("#")]
    return list(zip(messages[::2], messages[1::2]))


def code_of(message):
    return struct.unpack_from("=IHH", message)[2]


def parsed(message):
    with wire.Connection(None) as reader:
        reader.socket.close()
        reader.socket, writer = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with writer:
            writer.send(message)
            return reader.receive()


def check_reply(today, recorded):
    """Later daemons may add sections and records, and lengthen those."""
    assert today.code == recorded.code, today.text()
    assert bool(today.text()) == bool(recorded.text())
    for kind, records in recorded.sections.items():
        size = max(map(len, records), default=0)
        spans = STEADY.get(kind, [(0, size)])
        new, old = (
            [[record[start:end] for start, end in spans] for record in reply.sections[kind]]
            for reply in (today, recorded)
        )
        assert all(len(record) >= size for record in today.sections[kind])
        assert [record for record in new if record in old] == old, f"section {kind}"


@pytest.mark.parametrize("name", ["stat.wire", "others.wire", "admin.wire"])
def test_the_daemon_answers_recorded_requests_as_it_did(make_daemon, connect, name):
    if name == "admin.wire" and not IS_ROOT:
        pytest.skip("only root may send these requests")
    daemon = make_daemon(MACHINE)
    daemon.machine("fault still")
    client = connect(daemon, 0 if name == "admin.wire" else USER)

    for request, reply in exchanges(name):
        if name == "stat.wire" and code_of(request) == wire.RELEASE:
            daemon.machine(WORK)
        check_reply(client.ask(request), parsed(reply))
    if name == "admin.wire":
        assert "(uid 4242): core\n" in daemon.pmugate("admin policy", uid=0).stdout


def test_the_client_understands_recorded_replies(tmp_path):
    """It also opens the stored group."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server:
        server.settimeout(TIMEOUT)
        server.bind(str(tmp_path / "socket"))
        server.listen()
        options = ["-c", "0,1", "-g", RELEASED / "GROUP.txt", "--format", "json"]
        process = pmugate(tmp_path, "stat", *options, "--", "true")
        with server.accept()[0] as peer:
            for request, reply in exchanges("stat.wire"):
                assert peer.recv(1 << 20) == request
                peer.send(reply)
            done = finish(process)

    assert done.returncode == 0, done.stderr
    check_work(Result(done.stderr))


# Stored files


def is_within(old, new):
    """Later releases may add keys."""
    if isinstance(old, dict):
        return all(key in new and is_within(old[key], new[key]) for key in old)
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == (pytest.approx(new) if isinstance(new, float) else new)


def test_a_result_opens_whole(tmp_path):
    path = RELEASED / "result.json"
    stored, shown = json.loads(path.read_text()), json.loads(output(tmp_path, "report", "--format", "json", path))
    assert stored["counts"] and stored["metrics"] and stored["regions"]
    for key in stored:
        assert is_within(stored[key], shown[key]), key

    # Text is made from what was understood of the file.
    text = output(tmp_path, "report", "-v", path)
    assert "solve" in text and all(metric["name"] in text for metric in stored["metrics"])
    assert text.count(f"{stored['counts'][0]['value']:,}") >= 2


def shown(tmp_path, *names):
    return json.loads(output(tmp_path, "report", "--format", "json", *(RELEASED / n for n in names)))


def test_stored_rates_come_out_by_todays_rule(tmp_path):
    """Of rank 0's two threads one did all the work, and rank 1 took a quarter of its time."""
    stored = json.loads((RELEASED / "job/rank0.json").read_text())
    longest = max(thread["seconds"] for thread in stored["regions"])
    assert stored["region_totals"][0]["metrics"][0]["value"] > 1.9 * 1_000_000 / longest

    for names, instructions in (["job/rank0.json"], 1_000_000), (["job/rank?.json"], 1_500_000):
        result = shown(tmp_path, *names)
        region = result["region_totals"][0]
        assert region["seconds"] == pytest.approx(longest)
        assert region["metrics"][0]["value"] == pytest.approx(instructions / longest, rel=1e-4)
        whole = result["totals"]["metrics"][0]["value"]
        assert whole == pytest.approx(instructions / stored["seconds"], rel=1e-4)


def test_a_merged_result_opens_whole_and_tells_of_its_rates(tmp_path):
    stored, again = json.loads((RELEASED / "job/merged.json").read_text()), shown(tmp_path, "job/merged.json")
    assert "merge the ranks' own files again" in again["merged"]["warnings"].pop()
    for key in stored:
        assert is_within(stored[key], again[key]), key


def test_a_top_down_result_opens_whole(tmp_path):
    stored, again = json.loads((RELEASED / "topdown.json").read_text()), shown(tmp_path, "topdown.json")
    assert any(metric["bottleneck"] for metric in stored["metrics"])
    for key in stored:
        assert is_within(stored[key], again[key]), key


@pytest.mark.parametrize("is_cut", [False, True], ids=["whole", "samples alone"])
def test_a_timeline_opens_whole(tmp_path, is_cut):
    lines = (RELEASED / "timeline.jsonl").read_text().splitlines(keepends=True)
    assert [json.loads(line)["type"] for line in lines[-3:]] == ["sample", "sample", "result"]
    path = tmp_path / "timeline.jsonl"
    path.write_text("".join(lines[:-1] if is_cut else lines))

    done = finish(pmugate(tmp_path, "report", path))
    assert done.returncode == 0, done.stderr
    for number in f"{INSTRUCTIONS:,}", f"{JUMPS:,}", f"{BYTES // 64:,}", "6.400":
        assert f" {number}" in done.stdout


def put_state(daemon, name):
    """A stored state file lists the rows that are not 0. It gets the id of this boot."""
    path, data = daemon.state_dir / name, bytearray()
    for offset, row in map(str.split, (RELEASED / f"{name}.hex").read_text().splitlines()):
        data += bytes(int(offset, 16) - len(data)) + bytes.fromhex(row)
    data[16:64] = path.read_bytes()[16:64]
    path.write_bytes(data)


def test_a_journal_is_undone_whole(make_daemon):
    daemon = make_daemon(f"{MACHINE} left-by-likwid latched-freeze")
    registers = daemon.machine.dump()
    events = [wire.Event(wire.CORE, wire.USER_MODE | 0xC4, 1), wire.Event(wire.IMC, 0x304, 2, 0)]
    with wire.Connection(daemon.socket) as client:
        client.acquire([0], events)
        daemon.kill()
    assert daemon.machine.dump() != registers

    put_state(daemon, "journal")
    daemon.start()
    assert "4 changes undone, 0 out of reach or not for this machine, 0 damaged" in daemon.log
    assert daemon.machine.dump() == registers


@pytest.mark.skipif(not IS_ROOT, reason="only root may list the grants")
def test_grants_and_a_pause_are_kept(make_daemon):
    daemon = make_daemon(MACHINE)
    daemon.stop()
    put_state(daemon, "grants")
    daemon.start()

    policy = daemon.pmugate("admin policy", uid=0).stdout
    assert "(uid 4242): core\n" in policy and "; paused" in policy
    assert re.search(r"\(uid 4243\)(?=.*core uncore)(?=.*/jobs/77)", policy)


def settings(text):
    found, section = set(), ""
    for line in text.splitlines():
        section = line if line.startswith("[") else section
        key, _, words = line.partition(" = ")
        found |= {(section, key, word) for word in words.replace(",", " ").split()}
    return found


def test_a_configuration_is_understood_whole(make_daemon):
    daemon = make_daemon(MACHINE, start=False)
    text = (RELEASED / "accessd.conf").read_text()
    daemon.config.write_text(text)

    assert finish(daemon.launch("--check")).returncode == 0, daemon.log
    assert len(settings(text)) == 17 and settings(text) <= settings(daemon.log)


def test_imported_events_and_metrics_open_whole(tmp_path):
    store = tmp_path / ".local/share/pmugate"
    store.mkdir(parents=True)
    for name in "hsx.events", "hsx.metrics":
        shutil.copy(RELEASED / name, store)

    def listed(kind, pattern):
        rows = json.loads(output(tmp_path, kind, "--arch", "hsx", "--format", "json", pattern))
        return {row["name"].split(".")[-1]: row for row in rows[kind]}

    events = listed("events", "MADE_UP")
    assert {name: (row["unit"], row.get("config")) for name, row in events.items()} == {
        "PLAIN": ("core", "0xa00025c"),
        "CHANNEL": ("imc", "0x304"),
        "OFFCORE": ("core", "0x1b7"),
        "REFUSED": ("R3QPI", None),
    }
    assert events["OFFCORE"]["extra"][0] == "0x3fbfc00001" and events["REFUSED"]["refused"]
    assert events["CHANNEL"]["description"] == "Of a memory channel"
    wanted = {"formula": "100 * a", "threshold": "a > 5", "unit": "%", "events": ["MADE_UP.PLAIN"]}
    assert is_within({**wanted, "fault": None}, listed("metrics", "Widgets")["Widgets"])
