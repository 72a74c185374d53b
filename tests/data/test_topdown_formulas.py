"""Our top-down formulas against Intel's and, for AMD, Linux's, on random counts.

Counts belong to encodings, not names. Ours are encoded by the product and theirs from their event
lists, so a formula that names the right event with the wrong bits fails too.
"""

import json
import random
import re
import subprocess
from collections import defaultdict

import pytest
from harness.build import BUILD

# Cascade Lake has Skylake's core.
FOLDERS = {"hsx": "HSX", "bdx": "BDX", "skx": "SKX", "clx": "SKX"}
WITH_ANY_THREAD = list(FOLDERS)
WITH_SHARES = ["icx", "spr", "emr", "gnr"]
FOLDERS.update({model: model.upper() for model in [*WITH_SHARES, "srf"]})
ROOTS = {"Frontend_Bound", "Bad_Speculation", "Backend_Bound", "Retiring"}
# Intel puts it on level 3, with Core_Bound in its threshold, but names a parent on level 4.
PARENTS = {"Serializing_Operation": "Core_Bound"}
# Intel lists the fixed counters' events under codes that no general counter takes.
FIXED = {0x0100: 0x00C0, 0x0200: 0x003C}
# Nodes that Intel renamed keep their first name.
RENAMED = {
    "L3_Miss_Bound": "DRAM_Bound",
    "IFetch_Latency": "Fetch_Latency",
    "IFetch_Bandwidth": "Fetch_Bandwidth",
    "Branch_Resteer": "Branch_Resteers",
}
# The bytes of PERF_METRICS, which Linux encodes as unit masks from 0x80 of event 0.
SHARES = """RETIRING BAD_SPECULATION FRONTEND_BOUND BACKEND_BOUND
    HEAVY_OPERATIONS BRANCH_MISPREDICTS FETCH_LATENCY MEMORY_BOUND""".split()
FIELDS = {"c": (24, 0xFF), "e": (18, 1), "u": (8, 0xFF)}
ANY_THREAD, ENCODING = 1 << 21, 0xF_FFA4_FFFF
CYCLES, REFERENCE_CYCLES, ONE_THREAD_ACTIVE = 0x003C, 0x013C, 0x023C
STALLS, EXECUTING = 0x040004A3, 0x010002B1
TRIALS = 200

each_model = pytest.mark.parametrize("model", FOLDERS)


def read(folder, pattern, key):
    (path,) = folder.glob(pattern)
    return json.loads(path.read_text())[key]


def encode(events, spelling):
    name, *suffixes = spelling.removesuffix(":perf_metrics").split(":")
    if name.startswith("PERF_METRICS."):
        return 0x80 + SHARES.index(name.partition(".")[2]) << 8
    event = events[name]
    word = int(event["EventCode"], 16) | int(event["UMask"], 16) << 8
    word = FIXED.get(word, word)
    for key, shift in {"EdgeDetect": 18, "AnyThread": 21, "Invert": 23, "CounterMask": 24}.items():
        word |= int(event.get(key, 0)) << shift
    for suffix in suffixes:
        shift, mask = FIELDS[suffix[0]]
        word = word & ~(mask << shift) | int(suffix[1:], 0) << shift
    return word


class Intel:
    """Intel's formulas are Python expressions, so Python evaluates them."""

    def __init__(self, folder):
        self.events = {e["EventName"]: e for e in read(folder, "events/*_core.json", "Events")}
        self.nodes = {
            RENAMED.get(m["MetricName"], m["MetricName"]): m
            for m in read(folder, "metrics/*_metrics.json", "Metrics")
            if m["MetricName"] in ROOTS or (m.get("ParentCategory") and m["Level"] <= 3)
        }

    @staticmethod
    def calculate(formula, names):
        assert set(re.findall(r"\b[A-Za-z_]\w*", formula)) <= {*names, "min", "max", "if", "else"}
        formula = formula.replace("&&", "&").replace("&", "and").replace("|", "or")
        return eval(formula, {"__builtins__": {}, "min": min, "max": max, **names})

    def value(self, name, counts, threads):
        node = self.nodes[name]
        constants = {"HYPERTHREADING_ON": threads > 1, "THREADS_PER_CORE": threads}
        names = {e["Alias"]: counts[encode(self.events, e["Name"])] for e in node["Events"]}
        names.update({c["Alias"]: constants[c["Name"]] for c in node["Constants"]})
        return self.calculate(node["Formula"], names)

    def is_above(self, name, values):
        threshold = self.nodes[name]["Threshold"]
        by_label = {node["LegacyName"]: values[n] for n, node in self.nodes.items()}
        if "ThresholdMetrics" not in threshold:
            # Sierra Forest's have the labels in the formula, and compare fractions.
            label = r"metric_\S+\(%\)"
            text = re.sub(label, lambda m: f"{by_label[m[0]] / 100:.20f}", threshold["Formula"])
            return self.calculate(text, {})
        names = {m["Alias"]: by_label[m["Value"]] for m in threshold["ThresholdMetrics"]}
        return self.calculate(threshold["Formula"], names)


class Ours:
    def __init__(self, model, threads, form="core"):
        self.command = [BUILD / "tests/topdown", model, str(threads), form]
        words, nodes = self.run("")
        self.words = [int(word) & ENCODING for word in words]
        self.parents = dict(node.split("/") for node in nodes)

    def run(self, text):
        env: dict[str, str] = {}  # so that no imported list of the user's is read
        done = subprocess.run(self.command, input=text, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return [line.split() for line in done.stdout.splitlines()]

    def evaluate(self, trials):
        """For each trial, the nodes' values and the names of those above their thresholds."""
        text = "".join(" ".join(str(c[word]) for word in self.words) + "\n" for c in trials)
        lines = self.run(text)[2:]
        assert len(lines) == len(trials)
        for line in lines:
            cells = {name: cell.split("/") for name, cell in zip(self.parents, line)}
            above = {name for name in cells if cells[name][1] == "1"}
            yield {name: float(cells[name][0]) for name in cells}, above


def random_trials(seed):
    """The counts spread over three decades, so that each condition goes both ways."""
    dice = random.Random(seed)
    return [defaultdict(lambda: int(10 ** dice.uniform(6, 9))) for _ in range(TRIALS)]


@pytest.fixture
def intel(data, model):
    return Intel(data / "intel-perfmon" / FOLDERS[model])


@each_model
def test_the_tree_is_intels(intel, model):
    parents = {n: PARENTS.get(n, m.get("ParentCategory", "")) for n, m in intel.nodes.items()}
    assert Ours(model, 2).parents == {n: RENAMED.get(p, p) for n, p in parents.items()}


@each_model
@pytest.mark.parametrize("threads", [1, 2], ids=["smt-off", "smt-on"])
def test_values_and_thresholds_agree(intel, model, threads):
    trials = random_trials(f"{model} {threads}")
    for counts, (values, above) in zip(trials, Ours(model, threads).evaluate(trials)):
        expected = {name: intel.value(name, counts, threads) for name in intel.nodes}
        assert values == pytest.approx(expected, rel=1e-9, abs=1e-6)
        assert above == {name for name in expected if intel.is_above(name, expected)}


@pytest.mark.parametrize("model", WITH_ANY_THREAD)
@pytest.mark.parametrize("busy", [1, 2], ids=["sibling-halted", "sibling-running"])
def test_the_per_thread_form_meets_intels_at_both_ends(intel, model, busy):
    """Alone, a thread is like one with SMT off. Beside its twin, it is half of a whole core."""
    ours, trials = Ours(model, 2, "thread"), random_trials(f"{model} {busy}")
    assert not any(word & ANY_THREAD for word in ours.words)
    recovery = encode(intel.events, "INT_MISC.RECOVERY_CYCLES")
    for counts in trials:
        counts[CYCLES] += counts[STALLS] + counts[EXECUTING]
        counts[ONE_THREAD_ACTIVE] = counts[REFERENCE_CYCLES] if busy == 1 else 0
        counts[CYCLES | ANY_THREAD] = counts[CYCLES]
        counts[recovery | ANY_THREAD] = 2 * counts[recovery]
    for counts, (values, _) in zip(trials, ours.evaluate(trials)):
        expected = {name: intel.value(name, counts, busy) for name in intel.nodes}
        assert values == pytest.approx(expected, rel=1e-9, abs=1e-6)


@pytest.mark.parametrize("model", WITH_SHARES)
def test_regions_get_intels_values_from_general_events(intel, model):
    """Where each share is what its general event counts, the two forms must agree."""
    general = {
        "RETIRING": (1, "UOPS_RETIRED.SLOTS"),
        "FRONTEND_BOUND": (1, "IDQ_UOPS_NOT_DELIVERED.CORE"),
        "BACKEND_BOUND": (1, "TOPDOWN.BACKEND_BOUND_SLOTS"),
        "HEAVY_OPERATIONS": (1, "UOPS_RETIRED.HEAVY"),
        "BRANCH_MISPREDICTS": (1, "TOPDOWN.BR_MISPREDICT_SLOTS"),
        "FETCH_LATENCY": (6, "IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE"),
        "MEMORY_BOUND": (1, "TOPDOWN.MEMORY_BOUND_SLOTS"),
    }
    shares = {name: encode(intel.events, f"PERF_METRICS.{name}") for name in SHARES}
    slots = [encode(intel.events, name) for name in ("TOPDOWN.SLOTS", "TOPDOWN.SLOTS_P")]
    ours, trials = Ours(model, 2, "region"), random_trials(model)
    assert not {slots[0], *shares.values()} & set(ours.words)
    for counts in trials:
        for share, (factor, event) in general.items():
            if event in intel.events:
                counts[shares[share]] = factor * counts[encode(intel.events, event)]
        counts[slots[0]] = counts[slots[1]] = sum(counts[shares[name]] for name in SHARES[:4])
    for counts, (values, _) in zip(trials, ours.evaluate(trials)):
        expected = {name: intel.value(name, counts, 2) for name in intel.nodes}
        assert values == pytest.approx(expected, rel=1e-9, abs=1e-6)


# Our nodes, with their parents and Linux's names on Zen 4. Zen 5's have "by" or "from" inside.
PIPELINE = {
    "Frontend_Bound": ("", "frontend_bound"),
    "Fetch_Latency": ("Frontend_Bound", "frontend_bound_latency"),
    "Fetch_Bandwidth": ("Frontend_Bound", "frontend_bound_bandwidth"),
    "Bad_Speculation": ("", "bad_speculation"),
    "Branch_Mispredicts": ("Bad_Speculation", "bad_speculation_mispredicts"),
    "Machine_Clears": ("Bad_Speculation", "bad_speculation_pipeline_restarts"),
    "Backend_Bound": ("", "backend_bound"),
    "Memory_Bound": ("Backend_Bound", "backend_bound_memory"),
    "Core_Bound": ("Backend_Bound", "backend_bound_cpu"),
    "Retiring": ("", "retiring"),
    "Light_Operations": ("Retiring", "retiring_fastpath"),
    "Heavy_Operations": ("Retiring", "retiring_microcode"),
    "SMT_Contention": ("", "smt_contention"),
}
SMT_CONTENTION = 0x1_0000_60A0
OPERAND = r"cpu@(?P<masked>[\w.]+)\\,cmask\\=(?P<cmask>\w+)@|\b(?!d_ratio)(?P<plain>[a-z][\w.]+)"


class Linux:
    def __init__(self, folder):
        rows = [row for path in folder.glob("*.json") for row in json.loads(path.read_text())]
        self.events = {row["EventName"]: row for row in rows if "EventName" in row}
        self.formulas = {
            re.sub("_(by|from)_", "_", row["MetricName"]): row["MetricExpr"]
            for row in json.loads((folder / "pipeline.json").read_text())
        }

    def encode(self, name, cmask):
        event = self.events[name]
        code, umask = int(event["EventCode"], 16), int(event.get("UMask", "0"), 16)
        return code >> 8 << 32 | cmask << 24 | umask << 8 | code & 0xFF

    def value(self, name, counts):
        def operand(match):
            word = match["masked"] or match["plain"]
            if word in self.formulas:
                return f"({self.value(word, counts)!r})"
            return str(counts[self.encode(word, int(match["cmask"] or "0", 0))])

        formula = re.sub(OPERAND, operand, self.formulas[name])
        assert re.fullmatch(r"(d_ratio|[-+*(), .\de])+", formula)
        return eval(formula, {"__builtins__": {}, "d_ratio": lambda a, b: a / b if b else 0})


@pytest.mark.parametrize("model", ["zen4", "zen5"])
@pytest.mark.parametrize("threads", [1, 2], ids=["smt-off", "smt-on"])
def test_zen_agrees_with_the_pipeline_metrics_of_linux(data, model, threads):
    linux, ours = Linux(data / "linux-pmu-events" / f"amd{model}"), Ours(model, threads)
    assert ours.parents == {name: parent for name, (parent, _) in PIPELINE.items()}
    assert set(linux.formulas) == {"total_dispatch_slots", *(n for _, n in PIPELINE.values())}
    trials = random_trials(f"{model} {threads}")
    if threads == 1:
        for counts in trials:
            counts[SMT_CONTENTION] = 0
    for counts, (values, _) in zip(trials, ours.evaluate(trials)):
        expected = {name: 100 * linux.value(its, counts) for name, (_, its) in PIPELINE.items()}
        assert values == pytest.approx(expected, rel=1e-9, abs=1e-6)
