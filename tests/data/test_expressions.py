"""Every formula and threshold of Intel's and Linux's files, against Python's own evaluation."""

import functools
import json
import math
import random
import re
import subprocess

import pytest
from harness import BUILD

SECONDS, HZ, SOCKETS, CORES, SLICES = 3, 2e9, 2, 16, 10
TOKEN = re.compile(
    r"(?P<number>[\d.]+(?:[eE][-+]?\d+)?)"
    r"|(?P<name>[#A-Za-z_](?:[\w.:@]|\\.)*(?:\(%\)|\[\d+\])?)|(?P<operator>&&?|\|\|?|> =)"
)
KEPT = {"if", "else", "min", "max", "d_ratio"}
OPERATORS = {"&": " and ", "|": " or ", ">": ">="}
BELOW, ABOVE = 1, 2


@functools.lru_cache(maxsize=None)
def python(text):
    """Both languages are Python's, but for their names and logical operators."""

    def translate(match):
        if match["operator"]:
            return OPERATORS[match[0][0]]
        return match[0] if match["number"] or match[0] in KEPT else f"value({match[0]!r})"

    return compile(TOKEN.sub(translate, text).strip(), "formula", "eval")


def run(code, value):
    return eval(code, {"value": value, "d_ratio": lambda a, b: a / b if b else 0})


def from_intel(entry, names):
    threshold = entry.get("Threshold", {})
    return {
        "name": entry["MetricName"],
        "dialect": "intel",
        "formula": entry["Formula"],
        "aliases": {a["Alias"]: a["Name"] for a in entry["Events"] + entry.get("Constants", [])},
        "threshold": threshold.get("Formula", ""),
        "threshold_aliases": {
            a["Alias"]: names[a["Value"]] for a in threshold.get("ThresholdMetrics", [])
        },
        "legacy": names,
        "unit": entry.get("UnitOfMeasure", ""),
        "factor": 1,
    }


def from_perf(entry):
    unit = entry.get("ScaleUnit", "1")
    # Later CPUs' events are unknown to Skylake-SP, where the formulas are compiled.
    formula = re.sub(r"source_count\(UNC_CHA_[\w.]+\)", "SOURCES", entry["MetricExpr"])
    return {
        "name": entry["MetricName"],
        "dialect": "perf",
        "formula": formula,
        "aliases": {},
        "threshold": entry.get("MetricThreshold", ""),
        "threshold_aliases": {},
        "legacy": {},
        "unit": unit,
        "factor": float(re.findall(r"^[\d.]+(?:e-?\d+)?", unit)[0]),
    }


def metric_sets(data):
    for path in sorted(data.glob("intel-perfmon/*/metrics/*.json")):
        entries = json.loads(path.read_text()).get("Metrics", [])
        names = {entry["LegacyName"]: entry["MetricName"] for entry in entries}
        yield path, [from_intel(entry, names) for entry in entries]
    for path in sorted(data.glob("intel-perfmon/*/metrics/perf/*.json")):
        yield path, [from_perf(e) for e in json.loads(path.read_text()) if "MetricExpr" in e]
    for folder in sorted(data.glob("linux-pmu-events/*/")):
        lists = [json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))]
        metrics = [from_perf(e) for entries in lists for e in entries if "MetricExpr" in e]
        for i, metric in enumerate(metrics):
            if any(earlier["name"] == metric["name"] for earlier in metrics[:i]):
                metric["name"] += "_again"
        yield folder, metrics


def as_file(metrics):
    lines = ["PMUGATE_METRICS 1"]
    for m in metrics:
        formula = m["formula"].replace("SOURCES", "source_count(UNC_CHA_CLOCKTICKS)")
        lines += [f"METRIC {m['name']}", f"DIALECT {m['dialect']}", f"FORMULA {formula}"]
        lines += [f"UNIT {m['unit']}", f"THRESHOLD {m['threshold']}"]
        lines += [f"ALIAS {alias} {name}" for alias, name in m["aliases"].items()]
        lines += [f"THRESHOLD_ALIAS {a} {name}" for a, name in m["threshold_aliases"].items()]
    return "\n".join(lines)


class Counts(dict):
    def __init__(self, dice):
        self.dice = dice

    def __missing__(self, name):
        return self.setdefault(name, self.dice.randint(1, 10**9))


class Oracle:
    def __init__(self, metrics, threads, core_wide, dice):
        self.metrics = {m["name"].lower(): m for m in reversed(metrics)}
        self.counts, self.used, self.cpus = Counts(dice), set(), CORES * threads
        # Most thresholds are shares of a few percent.
        self.shown = {
            name: dice.random() * (m["factor"] if m["dialect"] == "perf" else 100) * 0.6
            for name, m in self.metrics.items()
        }
        self.constants = {
            "#smt_on": threads - 1,
            "hyperthreading_on": threads - 1,
            "threads_per_core": threads,
            "#core_wide": core_wide,
            "#num_packages": SOCKETS,
            "#num_dies": SOCKETS,
            "socket_count": SOCKETS,
            "#num_cores": CORES,
            "cores_per_socket": CORES / SOCKETS,
            "#num_cpus_online": self.cpus,
            "system.sockets[0].cpus.count * system.socket_count": self.cpus,
            "chas_per_socket": SLICES,
            "sources": SLICES,
            "duration_time": SECONDS,
            "durationtimeinseconds": SECONDS,
            "durationtimeinmilliseconds": 1000 * SECONDS,
            "#system_tsc_freq": HZ,
            "system_tsc_freq": HZ,
            "tsc": HZ * SECONDS * self.cpus,
            "20": 20,
            "#na": math.nan,
        }

    def value(self, metric):
        is_intel = metric["dialect"] == "intel"
        is_top_down = metric["name"][0].isupper() if is_intel else metric["name"][:4] == "tma_"

        def look_up(word):
            alias, bracket, instance = word.partition("[")
            name = metric["aliases"].get(alias, alias).replace("\\", "").replace("@", "/").lower()
            if is_top_down and name in ("tsc", "system_tsc_freq"):
                return HZ * SECONDS
            if name in self.constants:
                return self.constants[name]
            if name in self.metrics:
                return self.value(self.metrics[name])
            self.used.add(name + bracket + instance)
            return self.counts[name + bracket + instance]

        return run(python(metric["formula"]), look_up)

    def result(self, metric):
        self.used = set()
        try:
            return self.value(metric) * metric["factor"], self.used
        except ZeroDivisionError:
            return math.nan, self.used

    def verdict(self, metric):
        def look_up(word):
            if word in metric["legacy"]:
                return self.shown[metric["legacy"][word].lower()] / (100 if "%" in word else 1)
            name = metric["threshold_aliases"].get(word, word).lower()
            return self.shown[name] / self.metrics[name]["factor"]

        return ABOVE if run(python(metric["threshold"]), look_up) else BELOW

    def table(self):
        """With a count for every name, since only pmugate knows which branches it has dropped."""
        for metric in self.metrics.values():
            for match in TOKEN.finditer(metric["formula"]):
                alias, bracket, instance = (match["name"] or "_").partition("[")
                name = metric["aliases"].get(alias, alias).replace("\\", "").replace("@", "/")
                self.counts[name.lower() + bracket + instance]
        lines = [f"{count} {name}" for name, count in self.counts.items()]
        return "\n".join(lines + [f"{value!r} ={name}" for name, value in self.shown.items()])


@pytest.mark.parametrize("threads, core_wide", [(1, 1), (2, 1), (2, 0)])
def test_every_expression_agrees_with_python(data, tmp_path, threads, core_wide):
    dice, n_values, n_verdicts = random.Random(threads * 2 + core_wide), 0, 0
    for source, metrics in metric_sets(data):
        oracle = Oracle(metrics, threads, core_wide, dice)
        (tmp_path / "m").write_text(as_file(metrics))
        command = [BUILD / "tests/formulas", tmp_path / "m", str(threads), str(core_wide)]
        done = subprocess.run(command, input=oracle.table(), text=True, capture_output=True)
        assert done.returncode == 0, (source, done.stderr)
        rows = [line.split("\t") for line in done.stdout.splitlines()]
        assert len(rows) == len(metrics), source

        for name, value, reread, verdict, *events in rows:
            metric = oracle.metrics[name.lower()]
            expected, used = oracle.result(metric)
            assert float(value) == pytest.approx(expected, rel=1e-9, nan_ok=True), (source, name)
            assert reread == value, (source, name)
            assert used <= set(events), (source, name)
            n_values += not math.isnan(expected)
            if metric["threshold"]:
                assert int(verdict) == oracle.verdict(metric), (source, name)
                n_verdicts += 1
    print(f"{n_values} values, {n_verdicts} verdicts")
    assert n_values > 2000 and n_verdicts > 1000


@pytest.mark.parametrize(
    "folder, arch, unavailable",
    [
        # Its formula is for raw energy registers, under names that no list of events has.
        ("intel-perfmon", "hsx", {"Info_System_Power"}),
        ("intel-perfmon", "bdx", {"Info_System_Power"}),
        ("intel-perfmon", "skx", {"Info_System_Power"}),
        # The second adds up the slots of a core's threads.
        ("intel-perfmon", "icx", {"Info_System_Power", "Info_Thread_Slots_Utilization"}),
        ("intel-perfmon", "spr", {"Info_System_Power", "Info_Thread_Slots_Utilization"}),
        ("intel-perfmon", "emr", {"Info_System_Power", "Info_Thread_Slots_Utilization"}),
        # The third needs the IRP unit.
        ("intel-perfmon", "gnr", {"Info_System_Power", "Info_Thread_Slots_Utilization", "io_lost_fwd"}),
        ("intel-perfmon", "srf", set()),
        ("intel-perfmon", "cwf", {"io_lost_fwd"}),
        # pmugate does not read the count of system-management interrupts.
        ("linux-pmu-events", "hsx", {"smi_cycles", "smi_num"}),
    ],
)
def test_imported_metrics_find_their_events(data, tmp_path, folder, arch, unavailable):
    def pmugate(*words):
        env = {"XDG_DATA_HOME": str(tmp_path), "PMUGATE_SOCKET": str(tmp_path / "none")}
        return subprocess.check_output([BUILD / "bin/pmugate", *words], env=env, text=True)

    pmugate("events", "import", "--arch", arch, data / folder)
    metrics = json.loads(pmugate("metrics", "--arch", arch, "--format", "json"))["metrics"]
    assert len(metrics) > (70 if arch == "cwf" else 120)
    faulty = {metric["name"] for metric in metrics if metric["fault"]}
    sampled = {m["name"] for m in metrics if "'retire_latency' needs PEBS" in (m["fault"] or "")}
    assert faulty - sampled == unavailable
    assert len(sampled) == (28 if arch == "gnr" else 0)
