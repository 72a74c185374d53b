"""Imported events and libpfm4's. The lists are made up here, in the vendors' formats."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILD
from harness.build import finish, spawn

PLAIN = {"EventName": "MADE_UP.PLAIN", "EventCode": "0x5C", "UMask": "0x02", "CounterMask": "10"}
PLAIN.update(Counter="0,1,2,3", BriefDescription="Counts\twidgets\n\x1b[2J of one kind")
OCCUPANCY = {"EventName": "MADE_UP.C3", "EventCode": "0x80", "Unit": "PCU"}
INTEL_MAP = """Family-model,Version,Filename,EventType
GenuineIntel-6-3F,V1,/HSX/events/core.json,core,,,
GenuineIntel-6-3F,V1,/HSX/metrics/metrics.json,metrics,,,
GenuineIntel-6-55-[01234],V1,/SKX/events/core.json,core,,,
GenuineIntel-6-55-[56789ABCDEF],V1,/CLX/events/core.json,core,,,
"""
METRIC: dict = {"MetricName": "Widgets", "LegacyName": "metric_W(%)", "Formula": "100 * a"}
METRIC.update(Events=[{"Name": "MADE_UP.PLAIN", "Alias": "a"}], UnitOfMeasure="percent")
METRIC["Threshold"] = {"Formula": "a > 5", "ThresholdMetrics": [{"Alias": "a", "Value": "metric_W(%)"}]}

needs_libpfm = pytest.mark.skipif(
    not os.path.exists("/usr/include/perfmon/pfmlib.h"), reason="built without libpfm4"
)


class User:
    def __init__(self, home):
        self.home, self.store = home, home / ".local/share/pmugate"
        self.program = BUILD / "bin/pmugate"

    def run(self, *words, status=0):
        env = {"HOME": str(self.home), "PMUGATE_SOCKET": str(self.home / "absent.sock")}
        done = finish(spawn([self.program, *words], env, os.geteuid()))
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
        return path

    def perfmon(self, *events):
        self.write("perfmon/HSX/events/core.json", {"Header": {}, "Events": events})
        self.write("perfmon/HSX/metrics/metrics.json", {"Metrics": [METRIC]})
        return self.write("perfmon/mapfile.csv", INTEL_MAP).parent

    def linux(self, *events):
        x86 = "linux/tools/perf/pmu-events/arch/x86"
        self.write(f"{x86}/haswellx/any.json", events)
        self.write(f"{x86}/haswellx/metricgroups.json", {"Group": "words"})
        self.write(f"{x86}/mapfile.csv", "GenuineIntel-6-(3E|3F),v1,haswellx,core\n")
        return self.home / "linux"

    def control(self, event, arch="hsx"):
        plan = json.loads(self.run("plan", "--arch", arch, "--format", "json", "-e", event))
        return int(plan["counts"][0]["control"], 16)

    def refusal(self, event, arch="hsx"):
        return self.run("plan", "--arch", arch, "-e", event, status=65)

    def search(self, pattern, arch="hsx"):
        return json.loads(self.run("events", "--arch", arch, "--format", "json", pattern))["events"]


@pytest.fixture
def user(tmp_path):
    return User(tmp_path)


@pytest.mark.parametrize("part", ["", "HSX", "HSX/events"])
def test_an_imported_name_takes_modifiers_in_any_spelling(user, part):
    assert "no event" in user.refusal("MADE_UP.PLAIN")
    assert "hsx: 1 events" in user.run("events", "import", user.perfmon(PLAIN) / part)
    assert user.control("made_up.plain") == user.control("MADE_UP_PLAIN:PMC1") == 0x0A41025C
    assert user.control("MADE_UP.PLAIN:k:c2") == 0x0242025C
    assert "no event" in user.refusal("MADE_UP.PLAIN", "bdx")
    assert "did you mean MADE_UP.PLAIN?" in user.refusal("MADE_UP.PLAN")


@pytest.mark.parametrize("part", ["", "tools/perf/pmu-events", "tools/perf/pmu-events/arch/x86/haswellx"])
def test_both_spellings_of_occ_sel(user, part):
    user.run("events", "import", user.linux({**OCCUPANCY, "Filter": "occ_sel=2"}) / part)
    assert user.control("MADE_UP.C3") == 0x408080
    user.run("events", "import", user.perfmon({**OCCUPANCY, "UMask": "0x80", "Filter": "na"}))
    assert user.control("MADE_UP.C3") == 0x408080


def test_the_ninth_bit_that_linux_drops_is_put_back(user):
    flits = {"EventName": "MADE_UP_FLITS_G1.DRS", "EventCode": "0x2", "UMask": "0x18", "Unit": "QPI"}
    user.run("events", "import", user.linux(flits))
    assert user.control("MADE_UP_FLITS_G1.DRS") == 0x601802


def test_imported_metrics_count_imported_events(user):
    perf = {"MetricName": "widgets", "MetricExpr": "made_up.plain / 2", "ScaleUnit": "100%"}
    for tree in user.perfmon(PLAIN), user.linux(PLAIN, perf):
        assert "and 1 metrics" in user.run("events", "import", tree)
        plan = json.loads(user.run("plan", "--arch", "hsx", "--format", "json", "-M", "widgets"))
        assert [count["control"] for count in plan["counts"]] == ["0xa41025c"]


def test_the_stepping_tells_skylake_from_cascade_lake(user):
    for folder, umask in ("SKX", "1"), ("CLX", "2"):
        user.write(f"perfmon/{folder}/events/core.json", {"Events": [{**PLAIN, "UMask": umask}]})
    user.run("events", "import", user.perfmon(PLAIN))
    assert [user.control("MADE_UP.PLAIN", arch) >> 8 & 0xFF for arch in ("skx", "clx")] == [1, 2]


@pytest.mark.parametrize(
    "fields, reason",
    [
        ({"PEBS": "2"}, "needs PEBS"),
        ({"Unit": "R3QPI"}, "R3QPI unit cannot be counted"),
        ({"Counter": "1"}, "fewer counters"),
        ({"CounterHTOff": "0,1,2,3"}, "fewer counters"),
        ({"MSRIndex": "0x3F5", "MSRValue": "1"}, "extra register"),
        ({"TakenAlone": "1"}, "alone"),
        ({"UMaskExt": "0x1"}, "field or filter"),
        ({"UMask": "0x100"}, "field or filter"),
        ({"Unit": "CBOX", "Filter": "filter_new=1"}, "field or filter"),
    ],
)
def test_what_would_count_wrongly_is_refused(user, fields, reason):
    assert "1 cannot be counted" in user.run("events", "import", user.linux({**PLAIN, **fields}))
    assert reason in user.refusal("MADE_UP.PLAIN")
    assert user.search("made_up")[0]["refused"] in user.refusal("MADE_UP.PLAIN")


def test_search_shows_how_an_event_is_counted(user):
    offcore = {"EventName": "MADE_UP:request=FAR:response=ANY", "EventCode": "0xB7, 0xBB", "UMask": "0x01"}
    offcore.update(MSRIndex="0x1a6,0x1a7", MSRValue="0x3FBFC00001")
    slices = {"EventName": "MADE_UP.TOR", "EventCode": "0x36", "UMask": "3", "Unit": "CBOX"}
    slices.update(Counter="0", Filter="filter_opc=0x187,filter_nc=1")
    user.run("events", "import", user.linux(PLAIN, offcore, slices))

    far, plain, tor = user.search("made_up")
    assert far["name"] == "MADE_UP.FAR.ANY"
    assert (far["config"], far["extra"]) == ("0x1b7", ["0x3fbfc00001", "0x0"])
    assert (tor["extra"][1], tor["counters"], tor["rdpmc"]) == ("0x58700000", ["CBOX0C0"], [])
    assert user.search("WIDGETS") == [plain] and plain["rdpmc"] == [0, 1, 2, 3]
    text = user.run("events", "--arch", "hsx", "made_up")
    assert "cpu    PMC0-3; rdpmc 0-3\n" in text and "(every box); daemon only: rdpmc" in text
    assert "Register 0x1a6: 0x3fbfc00001" in text and "\x1b" not in text
    assert "rdpmc 0x40000002\n" in user.run("events", "--arch", "hsx", "UNHALTED.REF_TSC")


def test_occupancy_lists_rdt_beside_the_uncore_and_warns_off_rdpmc(user):
    lines = user.run("events", "--arch", "spr", "occupancy").splitlines()
    for name in "L3_OCCUPANCY", "UNC_CHA_TOR_OCCUPANCY.IA_MISS", "UNC_P_POWER_STATE_OCCUPANCY_CORES_C0":
        (line,) = [line for line in lines if line.startswith(name + " ")]
        assert line.endswith("rdpmc cannot read it")


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("HSX/events/core.json", '{"Events": [\n{"EventName": ', "core.json:2: "),
        ("HSX/events/core.json", {"Events": [{**PLAIN, "UMask": "two"}]}, "UMask of event MADE"),
        ("HSX/events/core.json", {"Events": [1]}, "entry 1"),
        ("HSX/events/core.json", {}, "neither Events nor Metrics"),
        ("HSX/metrics/metrics.json", {"Metrics": [{"MetricName": "M"}]}, "M has no formula"),
        ("HSX/metrics/metrics.json", None, "No such file"),
        ("mapfile.csv", "GenuineIntel-6-(3F,V1,/HSX/events/core.json,core\n", "mapfile.csv:1: "),
    ],
)
def test_a_bad_file_is_named_and_loses_nothing(user, name, content, cause):
    user.run("events", "import", user.perfmon(PLAIN))
    before = {path: path.read_bytes() for path in user.store.iterdir()}
    tree = user.perfmon(OCCUPANCY)
    user.write(tree / name, content) if content is not None else (tree / name).unlink()

    message = user.run("events", "import", tree, status=65)
    assert cause in message and name in message
    assert {path: path.read_bytes() for path in user.store.iterdir()} == before


def test_files_saved_on_windows_import_alike(user):
    tree = user.perfmon(PLAIN)
    user.run("events", "import", tree, "--output", user.home / "clean")
    for path in [tree / "mapfile.csv", *tree.rglob("*.json")]:
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    user.run("events", "import", tree)
    for name in "hsx.events", "hsx.metrics":
        assert (user.store / name).read_bytes() == (user.home / "clean" / name).read_bytes()


def test_folders_that_will_not_do(user):
    assert "no mapfile.csv" in user.run("events", "import", user.home, status=65)
    tree = user.perfmon(PLAIN)
    assert "Broadwell" in user.run("events", "import", "--arch", "bdx", tree, status=65)
    assert "cannot write" in user.run("events", "import", "-o", tree / "mapfile.csv", tree, status=74)
    assert "one folder" in user.run("events", "import", status=64)


@pytest.mark.parametrize("damage, line", [(lambda t: t.replace(" 1\n", " 2\n", 1), 1), (lambda t: t[:-3], 2)])
def test_a_damaged_store_fails_only_the_names_that_need_it(user, damage, line):
    user.run("events", "import", user.perfmon(PLAIN))
    path = user.store / "hsx.events"
    path.write_text(damage(path.read_text()))
    assert f"hsx.events:{line}: " in user.refusal("MADE_UP.PLAIN")
    assert user.control("L1D.REPLACEMENT") == 0x410151


def test_a_store_that_went_through_windows_still_opens(user):
    user.run("events", "import", user.perfmon(PLAIN))
    control, path = user.control("MADE_UP.PLAIN"), user.store / "hsx.events"
    path.write_text("\ufeff" + (path.read_text() + "\n").replace("\n", "\r\n"))
    assert user.control("MADE_UP.PLAIN") == control


def test_a_users_list_comes_before_the_sites(user):
    (user.home / "prefix/bin").mkdir(parents=True)
    (user.home / "prefix/share/pmugate").mkdir(parents=True)
    user.program = Path(shutil.copy(user.program, user.home / "prefix/bin"))
    user.run("events", "import", "--system", user.perfmon(PLAIN))
    assert (user.home / "prefix/share/pmugate/hsx.events").stat().st_mode & 0o777 == 0o644
    assert user.control("MADE_UP.PLAIN") == 0x0A41025C and not user.store.exists()
    user.run("events", "import", user.linux({**PLAIN, "UMask": "4"}))
    assert user.control("MADE_UP.PLAIN") == 0x0A41045C


def test_an_imported_event_is_counted(make_daemon):
    daemon = make_daemon("hsx")
    user = User(daemon.directory / "home")
    user.run("events", "import", user.perfmon({**PLAIN, "CounterMask": "0"}))
    work = daemon.machine.command("tick --cpu 0 1000")
    words = ["stat", "-c", "0", "-e", "MADE_UP.PLAIN", "--format", "json", "--", *work]
    env = {"HOME": str(user.home), "PMUGATE_SOCKET": str(daemon.socket), **daemon.machine.env}
    (count,) = json.loads(finish(spawn([user.program, *words], env, os.geteuid())).stderr)["counts"]
    assert count["value"] == daemon.machine.truth("cpu:0", 0x025C) > 0


@needs_libpfm
def test_libpfm_encodes_for_the_model_that_is_asked_for(user):
    # Only libpfm4 has these names. Haswell has no such event, and Skylake's slice is a CHA.
    assert user.control("EXE_ACTIVITY.4_PORTS_UTIL.u", "skx") == 0x4110A6
    assert "no event" in user.refusal("EXE_ACTIVITY.4_PORTS_UTIL.u", "hsx")
    assert "no event" in user.refusal("EXE_ACTIVITY.4_PORTS_UTIL.k", "skx")
    assert "needs PEBS" in user.refusal("MEM_TRANS_RETIRED.LOAD_LATENCY", "bdx")
    assert "R3QPI unit" in user.refusal("UNC_R3_CLOCKTICKS")
    (event,) = user.search("UNC_C_TOR_INSERTS.OPCODE.OPC_DRD")
    assert (event["config"], event["extra"]) == ("0x135", ["0x0", "0x18200000"])
    assert {event["source"] for event in user.search("unc_m2_bypass", "clx")} == {"libpfm4"}


@needs_libpfm
def test_an_imported_name_comes_before_libpfms_which_is_not_even_loaded(user):
    def loads_libpfm(event):
        words = [user.program, "plan", "--arch", "hsx", "-e", event]
        env = {"HOME": str(user.home), "PMUGATE_SOCKET": str(user.home / "no"), "LD_DEBUG": "files"}
        return b"libpfm" in subprocess.run(words, env=env, capture_output=True, check=True).stderr

    name = "UNC_H_IMC_RETRY"
    assert loads_libpfm(name) and not loads_libpfm("L1D.REPLACEMENT")
    user.run("events", "import", user.perfmon({**PLAIN, "EventName": name}))
    assert not loads_libpfm(name) and user.control(name) == 0x0A41025C
