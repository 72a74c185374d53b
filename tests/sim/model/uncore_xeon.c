/* The uncore from Haswell-EP to Cascade Lake, after Intel's event lists and Linux. */
#include "tests/sim/model/uncore.h"

static const struct event imc_events[] = {
	{ 0x0000, WHOLE, SIM_UNCORE_CLOCKS },
	{ WITH_BITS(0x0304), SIM_MEMORY_READ_BYTES },  /* CAS_COUNT.RD */
	{ WITH_BITS(0x0c04), SIM_MEMORY_WRITE_BYTES }, /* CAS_COUNT.WR */
	{ 0 },
};

static const struct event clock_events[] = { { 0, WHOLE, SIM_UNCORE_CLOCKS }, { 0 } };
static const struct event iio_events[] = { { 0x01, WHOLE, SIM_UNCORE_CLOCKS }, { 0 } };

static const struct event pcu_events[] = {
	{ 0x0000, WHOLE, SIM_UNCORE_CLOCKS },
	{ 0x4080, WHOLE, SIM_C0_OCCUPANCY },
	{ 0x8080, WHOLE, SIM_C3_OCCUPANCY },
	{ 0xc080, WHOLE, SIM_C6_OCCUPANCY },
	{ 0 },
};

static const struct event ha_events[] = {
	{ 0x0000, WHOLE, SIM_UNCORE_CLOCKS },
	{ WITH_BITS(0x0101), SIM_MEMORY_READ_BYTES },  /* REQUESTS.READS_LOCAL */
	{ WITH_BITS(0x0401), SIM_MEMORY_WRITE_BYTES }, /* REQUESTS.WRITES_LOCAL */
	{ 0 },
};

static const struct event m2m_events[] = {
	{ 0x0000, WHOLE, SIM_UNCORE_CLOCKS },
	{ 0x0437, WHOLE, SIM_MEMORY_READ_BYTES },  /* IMC_READS.ALL */
	{ 0x1038, WHOLE, SIM_MEMORY_WRITE_BYTES }, /* IMC_WRITES.ALL */
	{ 0 },
};

static const struct event qpi_events[] = {
	{ 0x0014, WHOLE, SIM_UNCORE_CLOCKS },
	{ WITH_BITS(0x0200), SIM_LINK_BYTES, 8 }, /* TxL_FLITS_G0.DATA */
	{ 0 },
};

static const struct event upi_events[] = {
	{ 0x0001, WHOLE, SIM_UNCORE_CLOCKS },
	{ 0x0f02, WHOLE, SIM_LINK_BYTES, 9 }, /* TxL_FLITS.ALL_DATA */
	{ 0 },
};

static const struct event package_events[] = { { 0, WHOLE, SIM_PACKAGE_MICROJOULES }, { 0 } };
static const struct event dram_events[] = { { 0, WHOLE, SIM_DRAM_MICROJOULES }, { 0 } };

/* clang-format off */
static const struct constraint hsx_cbo_constraints[] = {
	{ 0x01, EVENT, 0x1 }, { 0x09, EVENT, 0x1 }, { 0x11, EVENT, 0x1 }, { 0x36, EVENT, 0x1 },
	{ 0x38, EVENT, 0x3 }, { 0x3b, EVENT, 0x1 }, { 0x3e, EVENT, 0x1 }, { 0 },
};
static const struct constraint bdx_cbo_constraints[] = {
	{ 0x09, EVENT, 0x3 }, { 0x11, EVENT, 0x1 }, { 0x36, EVENT, 0x1 }, { 0x3e, EVENT, 0x1 }, { 0 },
};
static const struct constraint cha_constraints[] = {
	{ 0x11, EVENT, 0x1 }, { 0x36, EVENT, 0x1 }, { 0x3b, EVENT, 0x1 }, { 0 },
};
static const struct constraint bdx_pcu_constraints[] = { { 0x80, 0x80, 0xe }, { 0 } };
static const struct constraint ha_constraints[] = {
	{ 0x61, EVENT, 0x7 }, { 0x62, EVENT, 0x7 }, { 0x64, EVENT, 0x7 }, { 0x65, EVENT, 0x7 }, { 0 },
};
static const struct constraint iio_constraints[] = {
	{ 0x83, EVENT, 0x3 }, { 0x88, EVENT, 0xc }, { 0x95, EVENT, 0xc }, { 0xc0, EVENT, 0xc },
	{ 0xc5, EVENT, 0xc }, { 0xd4, EVENT, 0xc }, { 0xd5, EVENT, 0xc }, { 0 },
};

#define BY_THREAD BIT(19)
#define FILTER0 0xe05
#define FILTER1 0xe06
#define BY_NODE(event) { 0x4000 | (event), 0x40ff, FILTER1, BITS(15, 0), .needed = true }

static const struct filter cbo_filters[] = {
	{ BY_THREAD, BY_THREAD, FILTER0, BITS(5, 0) },
	{ 0x34, EVENT, FILTER0, BITS(23, 17), .needed = true },    /* LLC_LOOKUP, by state */
	{ 0x0135, 0x01ff, FILTER1, BITS(28, 20), .needed = true }, /* TOR_INSERTS, by opcode */
	{ 0x0135, 0x01ff, FILTER1, BITS(31, 29) },
	{ 0x0136, 0x01ff, FILTER1, BITS(28, 20), .needed = true }, /* TOR_OCCUPANCY */
	{ 0x0136, 0x01ff, FILTER1, BITS(31, 29) },
	BY_NODE(0x28), BY_NODE(0x29), BY_NODE(0x2a), BY_NODE(0x32), BY_NODE(0x33),
	BY_NODE(0x34), BY_NODE(0x35), BY_NODE(0x36), BY_NODE(0x37),
	{ 0 },
};

#define CHA_REQUESTS (BITS(31, 30) | BITS(28, 9) | BITS(5, 3) | BITS(1, 0))

static const struct filter cha_filters[] = {
	{ BY_THREAD, BY_THREAD, FILTER0, BITS(8, 0) },
	{ 0x34, EVENT, FILTER0, BITS(26, 17), .needed = true }, /* LLC_LOOKUP */
	{ 0x35, EVENT, FILTER1, CHA_REQUESTS, .needed = true }, /* TOR_INSERTS */
	{ 0x36, EVENT, FILTER1, CHA_REQUESTS, .needed = true }, /* TOR_OCCUPANCY */
	{ 0x38, EVENT, FILTER0, BITS(12, 0) },                  /* UPI_CREDITS_ACQUIRED */
	{ 0x3b, EVENT, FILTER0, BITS(12, 0) },                  /* UPI_CREDIT_OCCUPANCY */
	{ 0 },
};

/* FREQ_BAND0_CYCLES to FREQ_BAND3_CYCLES */
static const struct filter pcu_filters[] = {
	{ 0x0b, EVENT, 0x715, BITS(7, 0) },   { 0x0c, EVENT, 0x715, BITS(15, 8) },
	{ 0x0d, EVENT, 0x715, BITS(23, 16) }, { 0x0e, EVENT, 0x715, BITS(31, 24) }, { 0 },
};

static const struct pci_place hsx_agents[] = { { 0x12, 1, 0x2f30 }, { 0x12, 5, 0x2f38 } };
static const struct pci_place bdx_agents[] = { { 0x12, 1, 0x6f30 }, { 0x12, 5, 0x6f38 } };
static const struct pci_place skx_m2ms[] = { { 0x08, 0, 0x2066 }, { 0x09, 0, 0x2066 } };
static const struct pci_place hsx_links[] = { { 0x08, 2, 0x2f32 }, { 0x09, 2, 0x2f33 }, { 0x0a, 2, 0x2f3a } };
static const struct pci_place bdx_links[] = { { 0x08, 2, 0x6f32 }, { 0x09, 2, 0x6f33 }, { 0x0a, 2, 0x6f3a } };
static const struct pci_place skx_links[] = { { 0x0e, 0, 0x2058 }, { 0x0f, 0, 0x2058 }, { 0x10, 0, 0x2058 } };
static const struct pci_place cpx_links[] = {
	{ 0x0e, 0, 0x2058 }, { 0x0f, 0, 0x2058 }, { 0x10, 0, 0x2058 },
	{ 0x0e, 4, 0x2058 }, { 0x0f, 4, 0x2058 }, { 0x10, 4, 0x2058 },
};
static const struct pci_place bdx_de_agents[] = { { 0x12, 1, 0x6f30 } };
static const struct pci_place bdx_de_channels[] = {
	{ 0x14, 0, 0x6fb0 }, { 0x14, 1, 0x6fb1 }, { 0x15, 0, 0x6fb4 }, { 0x15, 1, 0x6fb5 },
};
/* clang-format on */

static const struct pci_place hsx_channels[] = {
	{ 0x14, 0, 0x2fb0 }, { 0x14, 1, 0x2fb1 }, { 0x15, 0, 0x2fb4 }, { 0x15, 1, 0x2fb5 },
	{ 0x17, 0, 0x2fd0 }, { 0x17, 1, 0x2fd1 }, { 0x18, 0, 0x2fd4 }, { 0x18, 1, 0x2fd5 },
};

static const struct pci_place bdx_channels[] = {
	{ 0x14, 0, 0x6fb0 }, { 0x14, 1, 0x6fb1 }, { 0x15, 0, 0x6fb4 }, { 0x15, 1, 0x6fb5 },
	{ 0x17, 0, 0x6fd0 }, { 0x17, 1, 0x6fd1 }, { 0x18, 0, 0x6fd4 }, { 0x18, 1, 0x6fd5 },
};

static const struct pci_place skx_channels[] = {
	{ 0x0a, 2, 0x2042 }, { 0x0a, 6, 0x2046 }, { 0x0b, 2, 0x204a },
	{ 0x0c, 2, 0x2042 }, { 0x0c, 6, 0x2046 }, { 0x0d, 2, 0x204a },
};

/* clang-format off */
#define IMC(channels) \
	.name = "imc", .instances = COUNT(channels), .places = (channels), .shares_traffic = true, \
	.box_control = 0xf4, .control = 0xd8, .control_step = 4, .counter = 0xa0, \
	.counter_step = 8, .counters = 4, .fixed_control = 0xf0, .fixed_counter = 0xd0, \
	.width = 48, .event_bits = 0xff84ffff, .events = imc_events

#define SLICE(unit, most, filter0, filter1) \
	.name = #unit, .instances = (most), .is_slice = true, .msr_stride = 0x10, \
	MSRS(0xe00, 0xe01, 0xe08), .counters = 4, .width = 48, \
	.event_bits = EVENT_BITS | BY_THREAD, .events = clock_events, .filters = unit##_filters, \
	.filter_registers = { { FILTER0, (filter0) }, { FILTER1, (filter1) } }

#define CBO(most) SLICE(cbo, most, BITS(23, 17) | BITS(7, 0), BITS(31, 20) | BITS(15, 0))

#define PCU \
	.name = "pcu", .instances = 1, MSRS(0x710, 0x711, 0x717), .counters = 4, .width = 48, \
	.event_bits = 0xdf84c0ff, .events = pcu_events, .filters = pcu_filters, \
	.filter_registers = { { 0x715, BITS(31, 0) } }

#define UBOX(bits) \
	.name = "ubox", .instances = 1, MSRS(0, 0x705, 0x709), .counters = 2, .width = (bits), \
	.fixed_control = 0x703, .fixed_counter = 0x704, .fixed_width = 48, \
	.event_bits = 0x1f84ffff, .events = clock_events

#define HA(table) \
	PCI(ha, table, 0xf4, 0xd8, 4, 0xa0), .bus = 64, .event_bits = EVENT_BITS, .constraints = ha_constraints

#define QPI(table) PCI(qpi, table, 0xf4, 0xd8, 4, 0xa0), .bus = 64, .event_bits = EVENT_BITS | BIT(21)

#define SBOX(bits) \
	.name = "sbox", .instances = 4, .msr_stride = 0xa, MSRS(0x720, 0x721, 0x726), .counters = 4, \
	.width = (bits), .event_bits = EVENT_BITS | BY_THREAD, .events = clock_events
/* clang-format on */

/* On all of these, DRAM energy ignores the unit that MSR 0x606 states. */
static const struct box_type hsx_boxes[] = {
	{ IMC(hsx_channels), .bus = 64, .phantom = 4 },
	{ ENERGY(package, 0x611, 14) },
	{ ENERGY(dram, 0x619, 16) },
	{ CBO(18), .constraints = hsx_cbo_constraints },
	{ PCU },
	{ UBOX(44) },
	{ HA(hsx_agents) },
	{ QPI(hsx_links) },
	{ SBOX(44) },
	{ 0 },
};

static const struct box_type bdx_boxes[] = {
	{ IMC(bdx_channels), .bus = 64, .phantom = 4 },
	{ ENERGY(package, 0x611, 14) },
	{ ENERGY(dram, 0x619, 16) },
	{ CBO(24), .constraints = bdx_cbo_constraints },
	{ PCU, .constraints = bdx_pcu_constraints },
	{ UBOX(48) },
	{ HA(bdx_agents) },
	{ QPI(bdx_links) },
	{ SBOX(48) },
	{ 0 },
};

static const struct box_type bdx_de_boxes[] = {
	{ IMC(bdx_de_channels), .bus = 64 },
	{ ENERGY(package, 0x611, 14) },
	{ ENERGY(dram, 0x619, 16) },
	{ CBO(16), .constraints = bdx_cbo_constraints },
	{ PCU, .constraints = bdx_pcu_constraints },
	{ UBOX(48) },
	{ HA(bdx_de_agents) },
	{ 0 },
};

/* clang-format off */
#define SKYLAKE_BOXES(links) \
	{ IMC(skx_channels), .bus = 29 }, { ENERGY(package, 0x611, 14) }, { ENERGY(dram, 0x619, 16) }, \
	{ SLICE(cha, 28, BITS(26, 17) | BITS(12, 0), CHA_REQUESTS), .constraints = cha_constraints }, \
	{ PCU }, { UBOX(48) }, \
	{ PCI(m2m, skx_m2ms, 0x258, 0x228, 8, 0x200), .bus = 29, .event_bits = EVENT_BITS }, \
	{ PCI(upi, links, 0x378, 0x350, 8, 0x318), .bus = 46, .event_bits = EVENT_BITS }, \
	{ .name = "iio", .instances = 6, .msr_stride = 0x20, MSRS(0xa40, 0xa48, 0xa41), .counters = 4, \
	  .width = 48, .event_bits = EVENT_BITS | BITS(46, 32), .events = iio_events, \
	  .constraints = iio_constraints }

static const struct box_type skx_boxes[] = { SKYLAKE_BOXES(skx_links), { 0 } };
static const struct box_type cpx_boxes[] = { SKYLAKE_BOXES(cpx_links), { 0 } };

#define RING(ubox_id) \
	.ubox = { 0x10, 5, (ubox_id) }, .ubox_bus = 64, .node_id = 0x40, .node_map = 0x54, \
	.global = 0x700, .freeze = BIT(31), .unfreeze = BIT(29), .slice_count = 0x702
#define MESH \
	.ubox = { 0x08, 0, 0x2014 }, .ubox_bus = 0, .node_id = 0xc0, .node_map = 0xd4, \
	.global = 0x700, .freeze = BIT(63), .unfreeze = BIT(61), .slice_count = 0x702
/* clang-format on */

const struct uncore sim_hsx_uncore = { hsx_boxes, RING(0x2f1e) };
const struct uncore sim_bdx_uncore = { bdx_boxes, RING(0x6f1e) };
const struct uncore sim_bdx_de_uncore = { bdx_de_boxes, RING(0x6f1e) };
const struct uncore sim_skx_uncore = { skx_boxes, MESH };
const struct uncore sim_cpx_uncore = { cpx_boxes, MESH };
