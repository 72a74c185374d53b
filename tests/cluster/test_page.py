"""The page in headless Chromium. Screenshots are kept in $PMUGATE_SHOTS, if that is set."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness.build import TIMEOUT
from harness.page import (
    AWKWARD_METRICS,
    AWKWARD_NAMES,
    Document,
    awkward_group,
    cloned,
    launched,
    page,
    stored,
    stored_regions,
)

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")

FLAGS = [
    "--headless",
    "--no-sandbox",  # which does not start as root, nor in most containers
    "--disable-gpu",
    "--no-first-run",
    "--hide-scrollbars",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--enable-logging=stderr",
]

# Goes after the page's own script. It tries each choice of each menu, and points at each figure.
# Its one line on the console shows that others would be seen.
VISITOR = """<script>
function visit(section, index) {
    const menu = section.querySelectorAll("select")[index];
    for (const i of menu ? [...menu.options].map((_, i) => i).reverse() : []) {
        menu.selectedIndex = i;
        menu.dispatchEvent(new Event("change"));
        visit(section, index + 1);
    }
}
document.querySelectorAll("section").forEach(section => visit(section, 0));
const tips = [...document.querySelectorAll("canvas, .charts svg, .point")].map(node => {
    const { left, top, width } = node.getBoundingClientRect();
    node.dispatchEvent(new PointerEvent("pointermove", { clientX: left + width / 4, clientY: top + 6 }));
    const text = tip.textContent;
    node.dispatchEvent(new PointerEvent("pointerleave"));
    return text;
});
document.body.append(html("div", { id: "tips", hidden: "" }, tips.join("\\n")));
console.log("visited, with an overflow of", document.documentElement.scrollWidth - innerWidth);
</script>"""


@pytest.fixture
def scratch():
    """In memory, since 10,000 files and a browser's profile take long on a disk."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture
def show(scratch):
    """show(page, name) gives what the browser has made of it, once it has logged nothing."""

    def run(document, name, size="1280,1800", dark=False):
        path = scratch / f"{name}.html"
        path.write_text(document.source.replace("</body>", VISITOR + "</body>"))
        shot = Path(os.environ.get("PMUGATE_SHOTS", scratch)).resolve() / f"{name}.png"
        shot.unlink(missing_ok=True)
        command = ["chromium", *FLAGS, f"--user-data-dir={scratch}/profile"]
        command += [f"--window-size={size}", f"--blink-settings=preferredColorScheme={0 if dark else 1}"]
        command += [f"--screenshot={shot}", "--dump-dom", path.as_uri()]
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
        assert done.returncode == 0, done.stderr
        console = [line for line in done.stderr.splitlines() if ":CONSOLE" in line]
        assert len(console) == 1 and '"visited, with an overflow of 0"' in console[0], console
        assert shot.read_bytes().startswith(b"\x89PNG")
        return Document(done.stdout)

    return run


def texts(elements):
    return [element.text for element in elements]


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_two_cpus_with_regions_and_a_timeline(make_daemon, show, theme):
    daemon = make_daemon("skx cores=2 threads=1")
    phases = {
        "triad": "repeat=30 [ vector=200000 work=4000000 nap=9 ]",
        "dgemm": "repeat=30 [ vector=12000000 work=300000 nap=9 ]",
    }
    phases |= {name: "nap=1" for name in AWKWARD_NAMES}
    steps = ["pin"]
    for name, work in phases.items():
        steps += ["meet", f"begin={name}", *work.split(), "meet", f"end={name}"]
    arguments = f"-C 0,1 -g MEM_DP -g {awkward_group(daemon)} -t 20ms"
    result = stored_regions(daemon, arguments, f"threads=2 [ {shlex.join(steps)} ]")
    source = page(daemon, [result], "--peak-bandwidth 100")
    shown = show(source, f"two-cpus-{theme}", dark=theme == "dark")

    assert set(texts(shown.find("regions", kind="name"))) >= set(AWKWARD_NAMES)
    assert set(texts(shown.find("values", kind="name"))) >= set(AWKWARD_METRICS)
    assert not shown.find("regions", "b") and not shown.find("values", "b")
    assert len(shown.find("timeline", kind="charts")) == 1 and len(shown.find("timeline", "h3")) == 6
    assert len(shown.find("roofline", kind="point")) == 3
    assert len(shown.find("roofline", kind="absent")) == len(AWKWARD_NAMES)
    assert {"100 GB/s, given", "134.4 GFLOP/s, nominal"} <= set(texts(shown.find("roofline", "text")))
    # 32 operations for each unit of `vector`, and 64 bytes for each of `work`.
    assert "at 0.025 FLOP/Byte" in shown.text("tips") and "at 20 FLOP/Byte" in shown.text("tips")
    assert "CPU 0 (" in shown.text("tips")
    assert "pmugate topdown" in shown.text("lacking")
    assert all("simulated" in shown.text(name) for name in ["timeline", "heatmap", "roofline"])


def test_top_down_in_a_narrow_dark_window(make_daemon, show):
    daemon = make_daemon("hsx threads=1")
    work = "work --cpu 0 --over 0.5 dram-bound=1000000000"
    source = page(daemon, [stored(daemon, "a", "topdown --level 2 -c 0,1", work)])
    shown = show(source, "narrow-dark", "500,1500", dark=True)

    assert "Backend_Bound › Memory_Bound" in shown.text("topdown")
    assert len(shown.find("topdown", kind="node")) == 12
    assert "~" in shown.find("topdown", kind="bottleneck")[0].text
    assert "scaled from" in shown.text("topdown")
    assert "1 CPU: unavailable: " in shown.text("heatmap")  # the idle one
    assert "-g MEM_DP" in shown.text("lacking") and "stat -t" in shown.text("lacking")


def test_ten_thousand_ranks(make_daemon, show, scratch):
    daemon = make_daemon("skx cores=25 threads=1")

    def rank(cpu, cpi):
        work = f"work --cpu {cpu} instructions=1000000 cycles={round(1e6 * cpi)} mhz=3000"
        return stored(daemon, f"{cpu}-{cpi}", f"stat -c {cpu} -g CLOCK", work, launched(0, 10000))

    usual = [rank(cpu, 0.8 + cpu * 7 % 11 / 100) for cpu in range(50)]
    slow = usual[:40] + [rank(cpu, 1.25) for cpu in range(40, 50)]
    nodes = [slow if number % 37 == 5 else usual for number in range(200)]
    source = page(daemon, cloned(nodes, scratch, lacking=range(6000, 6100)))
    assert len(source.source) < 2_000_000
    shown = show(source, "ten-thousand-ranks")

    assert shown.find("heatmap", "canvas")[0].attributes["aria-label"] == "Heat map of 10,000 ranks"
    assert "100 ranks: unavailable: its result is missing" in shown.text("heatmap")
    assert "Least: 0.8, rank 0 (n000" in shown.text("heatmap")
    assert "Greatest: 1.25, " in shown.text("heatmap")
    assert len(shown.elements) < 1000
