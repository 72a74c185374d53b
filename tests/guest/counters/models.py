"""The machines that guests run on, and events that both perf and pmugate can count there."""

from __future__ import annotations

from typing import NamedTuple


class Event(NamedTuple):
    name: str  # pmugate's
    perf: str
    truth: str  # the line of pmusim that tells how often it has happened
    perf_unit: float = 1
    fixed: bool = False  # both tools put it on the same counter


class Model(NamedTuple):
    spec: str
    cpu: str  # QEMU's
    modules: str
    core: list[Event]  # of MEM_DP: instructions, cycles, any reference cycles, and then FLOPs
    memory: list[Event]  # the rest of MEM_DP, if the guest can reach it
    others: list[Event]  # of each other unit that is in MSRs, and that both tools have
    slots: list[Event] = []  # and their shares

    @property
    def name(self) -> str:
        return self.spec.split()[0]

    @property
    def events(self) -> list[Event]:
        return self.core + self.memory + self.others


def core(name: str, perf: str, encoding: int) -> Event:
    return Event(name, f"{perf}:u", f"truth cpu:0 {encoding:#x} user")


def fixed(event: Event) -> Event:
    return event._replace(fixed=True)


def box(name: str, perf: str, unit: str, encoding: int) -> Event:
    return Event(name, perf, f"truth {unit}:0 {encoding:#x}")


def free_running(name: str, perf: str, address: int) -> Event:
    return Event(name, perf, f"peek cpu:0 {address:#x}")


def energy(name: str, perf_code: int, unit: str) -> Event:
    """Given by its code, the event is not rounded to hundredths of a joule."""
    return Event(name, f"power/event={perf_code}/", f"truth {unit}:0", 2**-32)


CLOCKS = [free_running("APERF", "msr/aperf/", 0xE8), free_running("MPERF", "msr/mperf/", 0xE7)]

ZEN_REST = [
    energy("RAPL_PKG_ENERGY", 2, "package"),
    free_running("IRPERF", "msr/irperf/", 0xC00000E9),
    *CLOCKS,
]

XEON_REST = [
    box("UNC_P_FREQ_MAX_POWER_CYCLES", "uncore_pcu/event=5/", "pcu", 0x05),
    fixed(box("UNC_U_CLOCKTICKS", "uncore_ubox/event=0xff/", "ubox", 0xFF)),
    energy("PWR_PKG_ENERGY", 2, "package"),
    energy("PWR_DRAM_ENERGY", 3, "dram"),
    free_running("CORE_C6_RESIDENCY", "cstate_core/c6-residency/", 0x3FD),
    free_running("PKG_C2_RESIDENCY", "cstate_pkg/c2-residency/", 0x60D),
    free_running("PKG_C6_RESIDENCY", "cstate_pkg/c6-residency/", 0x3F9),
    *CLOCKS,
]

ZEN4 = Model(
    spec="zen4 ccxs=1",
    cpu="EPYC-Milan,family=25,model=17,stepping=1,xlevel=0x80000022",
    modules="rapl",
    core=[
        core("ex_ret_instr", "instructions", 0xC0),
        core("ls_not_halted_cyc", "cycles", 0x76),
        core("ls_not_halted_p0_cyc.p0_freq_cyc", "ref-cycles", 0x100000120),
        core("fp_ret_sse_avx_ops.all", "r1f03", 0x1F03),
    ],
    memory=[
        box("umc_cas_cmd.rd", "amd_umc/event=0xa,rdwrmask=1/", "umc", 0x10A),
        box("umc_cas_cmd.wr", "amd_umc/event=0xa,rdwrmask=2/", "umc", 0x20A),
    ],
    others=[
        box("l3_lookup_state.l3_miss", "amd_l3/event=4,umask=1/", "l3", 0x104),
        box(
            "local_processor_read_data_beats_cs0", "amd_df/event=0x1f,umask=0x7fe/", "df", 0x700FE1F
        ),
        *ZEN_REST,
    ],
)

ICX = Model(
    spec="icx",
    cpu="Icelake-Server,model=106,stepping=6",
    modules="rapl intel-uncore intel-cstate",
    core=[
        fixed(core("INST_RETIRED.ANY", "instructions", 0xC0)),
        core("CPU_CLK_UNHALTED.THREAD", "cycles", 0x3C),
        fixed(core("CPU_CLK_UNHALTED.REF_TSC", "ref-cycles", 0x300)),
        core("FP_ARITH_INST_RETIRED.SCALAR_DOUBLE", "r01c7", 0x01C7),
        core("FP_ARITH_INST_RETIRED.128B_PACKED_DOUBLE", "r04c7", 0x04C7),
        core("FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE", "r10c7", 0x10C7),
        core("FP_ARITH_INST_RETIRED.512B_PACKED_DOUBLE", "r40c7", 0x40C7),
    ],
    memory=[],
    others=[
        box(
            "UNC_IIO_DATA_REQ_OF_CPU.MEM_READ.PART0",
            "uncore_iio/event=0x83,umask=4,ch_mask=1,fc_mask=7/",
            "iio",
            0x7001000000483,
        ),
        free_running("CORE_C1_RESIDENCY", "cstate_core/c1-residency/", 0x660),
        *XEON_REST,
    ],
    slots=[
        core("TOPDOWN.SLOTS", "slots", 0x400),
        core("PERF_METRICS.RETIRING", "topdown-retiring", 0x8000),
        core("PERF_METRICS.BAD_SPECULATION", "topdown-bad-spec", 0x8100),
        core("PERF_METRICS.FRONTEND_BOUND", "topdown-fe-bound", 0x8200),
        core("PERF_METRICS.BACKEND_BOUND", "topdown-be-bound", 0x8300),
    ],
)
ZEN3 = Model(
    spec="zen3 ccxs=1",
    cpu="EPYC-Milan",
    modules="rapl",
    core=[*ZEN4.core[:2], core("fp_ret_sse_avx_ops.all", "r0f03", 0x0F03)],
    memory=[
        box("dram_channel_data_controller_4", "amd_df/event=0x107,umask=0x38/", "df", 0x100003807)
    ],
    others=[box("amd_l3/event=4,umask=1/", "amd_l3/event=4,umask=1/", "l3", 0x104), *ZEN_REST],
)

BDX = Model(
    spec="bdx",
    cpu="Broadwell,model=79,stepping=1",
    modules=ICX.modules,
    core=ICX.core[:6],
    memory=[],
    others=[
        box("uncore_cbox/event=0x13,umask=1/", "uncore_cbox/event=0x13,umask=1/", "cbo", 0x113),
        box("uncore_sbox/event=0x1b,umask=1/", "uncore_sbox/event=0x1b,umask=1/", "sbox", 0x11B),
        *XEON_REST,
    ],
)

# Each boot takes a while, so the older ones get only the tests that are marked `every_model`.
MAIN_MODELS = [ZEN4, ICX]
MODELS = [*MAIN_MODELS, ZEN3, BDX]
