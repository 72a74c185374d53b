"""Every event of Intel's and Linux's lists, against words that are worked out here from the JSON."""

import collections
import json
import random
import re
import subprocess
from pathlib import Path

import pytest
from harness import BUILD

LISTS = {
    "intel-hsx": ("hsx", "intel-perfmon/HSX"),
    "intel-bdx": ("bdx", "intel-perfmon/BDX"),
    "intel-skx": ("skx", "intel-perfmon/SKX"),
    "intel-clx": ("clx", "intel-perfmon/CLX"),
    "intel-icx": ("icx", "intel-perfmon/ICX"),
    "intel-spr": ("spr", "intel-perfmon/SPR"),
    "intel-emr": ("emr", "intel-perfmon/EMR"),
    "intel-gnr": ("gnr", "intel-perfmon/GNR"),
    "intel-srf": ("srf", "intel-perfmon/SRF"),
    "intel-cwf": ("cwf", "intel-perfmon/CWF"),
    "linux-hsx": ("hsx", "linux-pmu-events/haswellx"),
    "linux-bdx": ("bdx", "linux-pmu-events/broadwellx"),
    "linux-skx": ("skx", "linux-pmu-events/skylakex"),
}
LACKING = {"IRP", "R2PCIe", "R3QPI", "M3UPI", "M2PCIe", "M2HBM", "MDF", "CHACMS"}
LACKING |= {"CXLCM", "CXLDP", "B2HOT", "B2UPI", "B2CXL"}
OLDER = ("hsx", "bdx", "skx", "clx")
MATCHING = ("UNC_U_FILTER_MATCH.", "UNC_H_ADDR_OPC_MATCH.", "UNC_Q_CTO_COUNT")
REASONS = {"pebs": "PEBS", "unit": "that unit", "other": "does not (set|program)"}
SHIFTS = {"EdgeDetect": 18, "AnyThread": 21, "ExtSel": 21, "Invert": 23, "CounterMask": 24}
# A term of Linux's Filter: which of the control and the two filters it is in, and where.
TERMS = {"occ_sel": (0, 14), "filter_tid": (1, 0), "filter_state": (1, 17)}
TERMS.update(filter_opc=(2, 20), filter_nc=(2, 30), config1=(2, 0), ch_mask=(0, 36), fc_mask=(0, 44))
FIXED = {"Fixed counter 0": 0xC0, "Fixed counter 1": 0x3C, "Fixed counter 2": 0x300, "FIXED": 0xFF}
FIXED.update({f"Fixed counter {3 + i}": code for i, code in enumerate([0x400, 0x73, 0x19C, 0x2C2])})


def number(event, key):
    return int(event.get(key, "0").split(",")[0], 0)


def expected_words(arch, event):
    code, umask = number(event, "EventCode"), number(event, "UMask")
    config = code & 0xFF | code >> 8 << 21 | (umask & 0xFF) << 8 | umask >> 8 << 32
    config = FIXED.get(event.get("Counter"), config)
    words = [config, number(event, "MSRValue"), number(event, "FILTER_VALUE")]
    for key, shift in SHIFTS.items():
        words[0] |= number(event, key) << shift
    masks = number(event, "PortMask") << 36 | number(event, "FCMask") << (44 if arch in OLDER else 48)
    words[0] |= masks or number(event, "UMaskExt") << (32 if "Unit" in event else 40)
    for key, value in re.findall(r"(\w+)=(\w+)", event.get("Filter", "")):
        words[TERMS[key][0]] |= int(value, 0) << TERMS[key][1]
        words[0] |= (key == "filter_tid") << 19
    return words


def expected_refusal(arch, event):
    if event.get("Unit") in LACKING or event.get("CounterType") == "FREERUN":
        return "unit"
    if event.get("PEBS") == "2" or event.get("CollectPEBSRecord") == "3":
        return "pebs"
    if re.search(r"_RETIRED\.(LOAD_LATENCY|STORE_LATENCY|STORE_SAMPLE)", event["EventName"]):
        return "pebs"
    is_old_link = event.get("Unit", "").startswith("UPI") and arch in (*OLDER, "icx")
    has_wide_umask = is_old_link and expected_words(arch, event)[0] >> 32
    if has_wide_umask or event["EventName"].startswith(MATCHING):
        return "other"
    return None


class Imported:
    def __init__(self, data, key, home):
        self.arch, name = LISTS[key]
        self.home, folder = home, data / name
        if not folder.is_dir():
            pytest.skip(f"{name} is not among the vendors' files")
        self.run("events", "import", folder)
        self.events: dict = {}
        self.metrics: dict = {}
        for path in sorted(folder.glob("*.json")) + sorted(folder.glob("*/*.json")):
            content = json.loads(path.read_text())
            if isinstance(content, dict):
                content = content.get("Events", []) + content.get("Metrics", [])
            for entry in content:
                if "EventName" in entry:
                    self.events.setdefault(re.sub(r":\w+=", ".", entry["EventName"]), entry)
                if "MetricName" in entry:
                    self.metrics[entry["MetricName"]] = entry
        if key in ("linux-hsx", "linux-bdx"):
            # Linux drops the ninth bit of QPI's codes, so that is expected as Intel has it.
            (path,) = (data / LISTS[f"intel-{self.arch}"][1]).glob("events/*_uncore.json")
            for entry in json.loads(path.read_text())["Events"]:
                self.events.get(entry["EventName"], {})["ExtSel"] = entry["ExtSel"]
        lines = (home / f"pmugate/{self.arch}.events").read_text().splitlines()[1:]
        rows = [line.split("\t") for line in lines]
        self.stored = {row[0]: [int(word, 16) for word in row[2:5]] for row in rows}

    def run(self, *words):
        env = {"XDG_DATA_HOME": str(self.home), "PMUGATE_SOCKET": str(self.home / "absent")}
        done = subprocess.run([BUILD / "bin/pmugate", *words], env=env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def query(self, command, *words):
        return json.loads(self.run(command, "--arch", self.arch, "--format", "json", *words))


@pytest.fixture(scope="module", params=LISTS)
def imported(request, data, tmp_path_factory):
    return Imported(data, request.param, tmp_path_factory.mktemp("import"))


def test_every_event_encodes_or_has_its_reason(imported):
    shown = {event["name"]: event for event in imported.query("events")["events"]}
    assert imported.stored.keys() == imported.events.keys() and len(imported.events) > 1000
    for name, event in imported.events.items():
        refusal = expected_refusal(imported.arch, event)
        if not refusal:
            assert imported.stored[name] == expected_words(imported.arch, event), name
        if name not in shown or shown[name]["source"] == "built in":
            continue
        if refusal:
            assert re.search(REASONS[refusal], shown[name]["refused"]), name
            continue
        assert int(shown[name]["config"], 16) == expected_words(imported.arch, event)[0], shown[name]
        general = {name[-1] for name in shown[name]["counters"] if "FIX" not in name}
        assert shown[name]["counters"], name
        assert event["Counter"] in FIXED or general <= set(event["Counter"].split(",")), name


def test_a_sample_reaches_the_control_registers(imported):
    shown = imported.query("events")["events"]
    usable = [e for e in shown if e["source"] == "imported" and e.get("needs_value") is False]
    for event in random.Random(5).sample(usable, 40):
        count = imported.query("plan", "-e", event["name"].lower())["counts"][0]
        box_enable = 0x400000 if imported.arch in (*OLDER, "icx") else 0
        enable = 0x410000 if event["unit"] == "core" else box_enable
        if "FIX" not in count["counter"]:
            want = expected_words(imported.arch, imported.events[event["name"]])[0] | enable
            assert int(count["control"], 16) == want, event


def test_every_metric_keeps_its_formula(imported):
    text = (imported.home / f"pmugate/{imported.arch}.metrics").read_text()
    stored = dict(re.findall(r"^METRIC (.*)\n(?:.+\n)*?FORMULA (.*)", text, re.M))
    formulas = {k: m.get("Formula") or m["MetricExpr"] for k, m in imported.metrics.items()}
    assert stored == {name: " ".join(formula.split()) for name, formula in formulas.items()}
    assert set(re.findall(r"^PARENT (.*)", text, re.M)) <= stored.keys()
    has_tree = re.search(r"^PARENT (tma_)?backend_bound$", text, re.M | re.I)
    assert has_tree or imported.arch == "cwf"  # Intel lists none for it


def test_both_spellings_of_occ_sel_agree(data, tmp_path):
    intel, linux = (Imported(data, key, tmp_path / key) for key in ("intel-hsx", "linux-hsx"))
    for state, config in {"C0": 0x4080, "C3": 0x8080, "C6": 0xC080}.items():
        name = f"UNC_P_POWER_STATE_OCCUPANCY.CORES_{state}"
        assert "UMask" in intel.events[name] and "UMask" not in linux.events[name]
        assert intel.stored[name] == linux.stored[name] == [config, 0, 0]


@pytest.mark.parametrize("arch", ["hsx", "bdx", "skx", "icx", "spr", "emr", "gnr", "srf", "cwf"])
def test_the_manual_has_the_numbers(data, tmp_path, arch):
    events = Imported(data, f"intel-{arch}", tmp_path).events.values()
    kinds = collections.Counter(expected_refusal(arch, event) for event in events)
    numbers = [len(events), kinds[None], kinds["pebs"], kinds["unit"], kinds["other"]]
    row = f"| `{arch}` | " + " | ".join(f"{n:,}" for n in numbers) + " |"
    assert row in (Path(__file__).parents[2] / "docs/import.md").read_text()
