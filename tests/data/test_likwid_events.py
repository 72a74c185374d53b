"""LIKWID's names of events, without and with an import of its tables."""

import json
import re
import subprocess

import pytest

from harness.build import BUILD

TABLES = {"skx": "skylakeX", "icx": "icelakeX", "spr": "sapphirerapids"}
TABLES.update(zen2="zen2", zen4="zen4")
# The other models that libpfm4 knows. Their core names are checked if the folder has their tables.
OTHERS = {"hsx": "haswellEP", "bdx": "broadwellEP", "clx": "cascadelakeX", "emr": "emeraldrapids"}
OTHERS.update(zen1="zen", zen3="zen3")
# LIKWID's counters of the units that we have, each with a whole name.
BOXES = {"CBOX": "CBOX0C0", "MBOX": "MBOX0C0", "UBOX": "UBOX0", "PMC": "PMC0"}
ZEN = {"PMC": "PMC0", "CPMC": "CPMC0", "DFC": "DFC0", "UMC": "UMC0C0"}
COUNTERS = {
    "skx": {**BOXES, "M2M": "M2M0C0", "SBOX": "SBOX0C0", "IBOX": "IBOX0C0", "WBOX": "WBOX0"},
    "icx": {**BOXES, "M2M": "M2M0C0", "QBOX": "QBOX0C0", "TCBOX": "TCBOX0C0", "WBOX": "WBOX0"},
    "spr": {**BOXES, "M2M": "BBOX0C0", "UPI": "UPI0C0", "IIO": "IIO0C0", "PCU": "WBOX0C0"},
    "zen2": ZEN,
    "zen4": ZEN,
}
COUNTERS["spr"]["HBM"] = "HBM0C0"
# The core events whose code or mask is the vendor's, and not that of LIKWID's table.
VENDOR_WINS = {
    "skx": """L2_RQSTS_CODE_RD_HIT L2_RQSTS_DEMAND_DATA_RD_HIT L2_RQSTS_RFO_HIT
        UOPS_RETIRED_STALL_CYCLES""",
    "icx": """ARITH_DIVIDER_ACTIVE ARITH_DIVIDER_COUNT LONGEST_LAT_CACHE_MISS""",
    "spr": """ASSISTS_ANY""",
    "zen2": """RETIRED_SERIALIZING_OPS_SSE_BOTTOM RETIRED_SERIALIZING_OPS_SSE_CONTROL
        RETIRED_SERIALIZING_OPS_X87_CONTROL TLB_FLUSHES""",
    "hsx": """L2_RQSTS_L2_PF_HIT L2_RQSTS_L2_PF_MISS""",
    "zen1": """RETIRED_SERIALIZING_OPS_SSE_BOTTOM RETIRED_SERIALIZING_OPS_SSE_CONTROL
        RETIRED_SERIALIZING_OPS_X87_BOTTOM RETIRED_SERIALIZING_OPS_X87_CONTROL""",
}
VENDOR_WINS.update(bdx=VENDOR_WINS["hsx"], clx=VENDOR_WINS["skx"], emr=VENDOR_WINS["spr"])
# An import mends the wrong code of these.
MENDED = "TOR_OCCUPANCY"


def read_table(data, model):
    """Each event's name, the kind of its first counter, its code and its mask."""
    path = data / f"likwid-events/perfmon_{TABLES.get(model) or OTHERS[model]}_events.txt"
    if model in OTHERS and not path.exists():
        pytest.skip(f"the folder lacks {path.name}, which is in LIKWID's src/includes")
    for words in (line.split() for line in path.read_text().splitlines()):
        if words and words[0].startswith("EVENT_"):
            code, first = int(words[1], 16), words[2].split("|")[0]
            kind = re.sub(r"(?<=[A-Z])\d+(C\d)?$", "", first)
        elif words and words[0].startswith("UMASK_"):
            yield words[0][len("UMASK_"):], kind, code, int(words[1], 16)


def encode(model, texts, home):
    """The control of each, or None."""
    lines = subprocess.check_output(
        [BUILD / "tests/encode", model], input="\n".join(texts), text=True, env={"HOME": str(home)}
    ).splitlines()
    return [None if line[0] == "-" else int(line.split()[1], 16) for line in lines]


def pmugate(home, *words):
    return subprocess.check_output([BUILD / "bin/pmugate", *words], env={"HOME": str(home)})


def differing(events, controls):
    return {
        name
        for (name, kind, code, mask), control in zip(events, controls)
        if control is not None
        # AMD's memory controllers have no mask, and an option in its place.
        and (control ^ (mask << 8 | code & 0xFF)) & (0xFF if kind == "UMC" else 0xFFFF)
    }


@pytest.mark.parametrize("model", [*TABLES, *OTHERS])
def test_most_core_names_need_no_import(data, tmp_path, model):
    events = [event for event in read_table(data, model) if event[1] == "PMC"]
    controls = encode(model, [event[0] for event in events], tmp_path)
    share = sum(control is not None for control in controls) / len(events)
    print(f"{model}: {share:.0%} of {len(events)} core names")
    assert share >= 0.6
    assert sorted(differing(events, controls)) == sorted(VENDOR_WINS.get(model, "").split())


@pytest.mark.parametrize("model", TABLES)
def test_nearly_all_names_work_after_an_import(data, tmp_path, model):
    pmugate(tmp_path, "events", "import", "--arch", model, data / "likwid-events")
    events = [event for event in read_table(data, model) if event[1] in COUNTERS[model]]
    texts = [f"{name}:{COUNTERS[model][kind]}" for name, kind, *_ in events]
    controls = encode(model, texts, tmp_path)
    share = sum(control is not None for control in controls) / len(events)
    print(f"{model}: {share:.1%} of {len(events)} names")
    assert share >= 0.95

    # Whatever is not as in the table is the vendor's, and the list of events says so.
    listed = json.loads(pmugate(tmp_path, "events", "--arch", model, "--format", "json"))["events"]
    told = {event["name"] for event in listed if "the vendor's" in event["description"]}
    untold = differing(events, controls) - told
    assert {name for name in untold if not name.startswith(MENDED)} == set()
