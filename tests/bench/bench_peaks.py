"""`pmugate peaks` beside likwid-bench, on this host. These are timings, so none is a target."""

from __future__ import annotations

import json
import os
import re
import subprocess
from pathlib import Path

from bench import Bench, print_table

ROUNDS = 2
# Those that count no bytes but the ones that they move. Each is tried with the widest vectors.
MEMORY_KERNELS = """load{} update{} store_mem{} copy_mem{}
    daxpy{}_fma stream_mem{} stream_mem{}_fma triad_mem{}_fma"""


def likwid_kernels(width: str) -> dict[str, list[str]]:
    """likwid-bench does not have each kernel in each width."""
    listing = subprocess.run(["likwid-bench", "-a"], capture_output=True, text=True, check=True)
    known = {line.split()[0] for line in listing.stdout.splitlines() if line}
    wanted = {
        "memory": [kernel.format(width) for kernel in MEMORY_KERNELS.split()],
        "dp": [f"peakflops{width}_fma", f"peakflops{width}"],
        "sp": [f"peakflops_sp{width}_fma", f"peakflops_sp{width}"],
    }
    return {peak: [name for name in names if name in known] for peak, names in wanted.items()}


def run_likwid(peak: str, kernel: str) -> tuple[float, str]:
    """Its rate on the first CPU, in thousands of millions, and that CPU.

    Our rate leaves out the time in which others had the CPU. So on a busy host, its rate is taken
    over its time in user mode, nearly all of which goes to the kernel that it times.
    """
    size, passes, unit = ("512MB", 40, "MByte") if peak == "memory" else ("16kB", 400000, "MFlops")
    command = ["likwid-bench", "-t", kernel, "-w", f"N:{size}:1", "-i", str(passes)]
    before = os.times().children_user
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    cpu_seconds = os.times().children_user - before
    rate = re.search(rf"^{unit}/s:\s+([\d.]+)", output, re.M)
    seconds = re.search(r"^Time:\s+(\S+)", output, re.M)
    cpu = re.search(r"running on hwthread (\d+)", output)
    assert rate and seconds and cpu, output
    return float(rate[1]) / 1e3 * max(1, float(seconds[1]) / max(cpu_seconds, 0.01)), cpu[1]


def run_peaks(bench: Bench, cpu: str) -> dict[str, float]:
    home = bench.directory()
    env = {**os.environ, "XDG_DATA_HOME": str(home), "PMUGATE_SOCKET": str(home / "none")}
    command = [str(bench.build.root / "bin/pmugate"), "peaks", "-C", cpu, "--format", "json"]
    output = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout
    return {peak["name"]: peak["value"] for peak in json.loads(output)["peaks"]}


def run(bench: Bench) -> None:
    bench.need("likwid-bench")
    flags = Path("/proc/cpuinfo").read_text().split()
    if "fma" not in flags:
        print("This CPU has no FMA, so likwid-bench has no kernels to set beside ours.")
        return

    kernels = likwid_kernels("_avx512" if "avx512f" in flags else "_avx")
    ours = dict.fromkeys(kernels, 0.0)
    theirs = dict.fromkeys(kernels, (0.0, ""))
    for _ in range(ROUNDS):  # in turns, so that a busy moment of the host hurts both
        for peak, names in kernels.items():
            for name in names:
                rate, cpu = run_likwid(peak, name)
                theirs[peak] = max(theirs[peak], (rate, name))
        found = run_peaks(bench, cpu)
        ours = {peak: max(best, found[peak]) for peak, best in ours.items()}

    print(f"Peaks of one CPU in GBytes/s and GFLOP/s, the best of {ROUNDS}. The aim is 95%.\n")
    rows = [
        [peak, f"{ours[peak]:.1f}", f"{rate:.1f}", name, f"{ours[peak] / rate:.0%}"]
        for peak, (rate, name) in theirs.items()
    ]
    print_table(["Peak", "pmugate peaks", "likwid-bench", "Its best kernel", "Ratio"], rows)
