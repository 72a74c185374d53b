/* The uncore from Ice Lake-SP on, after Intel's event lists, PCM and Linux. */
#include "tests/sim/model/uncore.h"

/* clang-format off */
#define CLOCK(encoding) { (encoding), WHOLE, SIM_UNCORE_CLOCKS }
#define CHANNEL_CLOCKS CLOCK(0), CLOCK(0x0001), CLOCK(0x0101)
#define TRAFFIC(reads, writes) \
	{ (reads), WHOLE, SIM_MEMORY_READ_BYTES }, { (writes), WHOLE, SIM_MEMORY_WRITE_BYTES }

static const struct event clock_0_events[] = { CLOCK(0), { 0 } };
static const struct event clock_1_events[] = { CLOCK(1), { 0 } };
static const struct event ubox_events[] = { CLOCK(0), CLOCK(1), { 0 } };

/* CAS_COUNT.RD and WR */
static const struct event icx_imc_events[] = {
	CLOCK(0), { WITH_BITS(0x0f04), SIM_MEMORY_READ_BYTES },
	{ WITH_BITS(0x3004), SIM_MEMORY_WRITE_BYTES }, { 0 },
};
static const struct event spr_imc_events[] = {
	CHANNEL_CLOCKS, { WITH_BITS(0xcf05), SIM_MEMORY_READ_BYTES },
	{ WITH_BITS(0xf005), SIM_MEMORY_WRITE_BYTES }, { 0 },
};
/* The same for subchannel 0 and 1 */
static const struct event gnr_imc_events[] = {
	CHANNEL_CLOCKS,
	{ WITH_BITS(0xcf05), SIM_MEMORY_READ_BYTES }, { WITH_BITS(0xcf05), SIM_SECOND_READS, -1 },
	{ WITH_BITS(0xf005), SIM_MEMORY_WRITE_BYTES }, { WITH_BITS(0xf005), SIM_SECOND_WRITES, -1 },
	{ WITH_BITS(0xcf06), SIM_SECOND_READS }, { WITH_BITS(0xf006), SIM_SECOND_WRITES }, { 0 },
};
static const struct event hbm_events[] = {
	CHANNEL_CLOCKS, { WITH_BITS(0xcf05), SIM_HBM_READ_BYTES },
	{ WITH_BITS(0xf005), SIM_HBM_WRITE_BYTES }, { 0 },
};
static const struct event free_events[] = { TRAFFIC(0, 1), { 0 } };

/* IMC_READS.ALL and IMC_WRITES.ALL */
static const struct event icx_m2m_events[] = { CLOCK(0), TRAFFIC(0x700000437, 0x1c00001038), { 0 } };
static const struct event spr_m2m_events[] = { CLOCK(1), TRAFFIC(0x300000424, 0x1800001025), { 0 } };
static const struct event b2cmi_events[] = { CLOCK(1), TRAFFIC(0x100000424, 0x100001025), { 0 } };
/* TxL_FLITS.ALL_DATA */
static const struct event upi_events[] = { CLOCK(1), { 0x0f02, WHOLE, SIM_LINK_BYTES, 9 }, { 0 } };

#define OCCUPANCY(c0, c3, c6) \
	{ (c0), WHOLE, SIM_C0_OCCUPANCY }, { (c3), WHOLE, SIM_C3_OCCUPANCY }, { (c6), WHOLE, SIM_C6_OCCUPANCY }

static const struct event icx_pcu_events[] = { CLOCK(0), OCCUPANCY(0x4080, 0x8080, 0xc080), { 0 } };
static const struct event spr_pcu_events[] = { CLOCK(1), OCCUPANCY(0x35, 0x36, 0x37), { 0 } };

static const struct event package_events[] = { { 0, WHOLE, SIM_PACKAGE_MICROJOULES }, { 0 } };
static const struct event dram_events[] = { { 0, WHOLE, SIM_DRAM_MICROJOULES }, { 0 } };
static const struct event platform_events[] = { { 0, WHOLE, SIM_PLATFORM_MICROJOULES }, { 0 } };

#define IIO_CONSTRAINTS \
	{ 0x02, 0xfe, 0x3 }, { 0x83, EVENT, 0x3 }, { 0x88, EVENT, 0xc }, { 0xc0, EVENT, 0xc }, \
	{ 0xc5, EVENT, 0xc }, { 0xd5, EVENT, 0xc }

static const struct constraint cha_constraints[] = { { 0x11, EVENT, 0x1 }, { 0x36, EVENT, 0x1 }, { 0 } };
static const struct constraint iio_constraints[] = { IIO_CONSTRAINTS, { 0 } };
static const struct constraint gnr_iio_constraints[] = {
	IIO_CONSTRAINTS, { 0x84, EVENT, 0x3 }, { 0xc1, EVENT, 0xc }, { 0 },
};

/* By thread */
static const struct filter icx_cha_filters[] = { { BIT(19), BIT(19), 0xe05, BITS(8, 0) }, { 0 } };
static const struct filter spr_cha_filters[] = { { BIT(16), BIT(16), 0x200e, BITS(9, 0) }, { 0 } };
static const struct filter pcu_filters[] = {
	{ 0x0b, EVENT, 0x715, BITS(7, 0) },   { 0x0c, EVENT, 0x715, BITS(15, 8) },
	{ 0x0d, EVENT, 0x715, BITS(23, 16) }, { 0x0e, EVENT, 0x715, BITS(31, 24) }, { 0 },
};

static const struct pci_place icx_m2ms[] = { { 0xc, 0, 0x344a }, { 0xd, 0, 0x344a }, { 0xe, 0, 0x344a }, { 0xf, 0, 0x344a } };
static const struct pci_place spr_m2ms[] = { { 0xc, 0, 0x324a }, { 0xd, 0, 0x324a }, { 0xe, 0, 0x324a }, { 0xf, 0, 0x324a } };
static const struct pci_place b2cmis[] = {
	{ 5, 1, 0x324a }, { 5, 2, 0x324a }, { 5, 3, 0x324a }, { 5, 4, 0x324a }, { 5, 5, 0x324a }, { 5, 6, 0x324a },
	{ 5, 7, 0x324a }, { 6, 1, 0x324a }, { 6, 2, 0x324a }, { 6, 3, 0x324a }, { 6, 4, 0x324a }, { 6, 5, 0x324a },
};
static const struct pci_place icx_links[] = { { 2, 1, 0x3441 }, { 3, 1, 0x3441 }, { 4, 1, 0x3441 } };
static const struct pci_place spr_links[] = { { 1, 1, 0x3241 }, { 2, 1, 0x3241 }, { 3, 1, 0x3241 }, { 4, 1, 0x3241 } };
static const struct pci_place gnr_links[] = {
	{ 0x10, 1, 0x3241 }, { 0x11, 1, 0x3241 }, { 0x12, 1, 0x3241 },
	{ 0x13, 1, 0x3241 }, { 0x14, 1, 0x3241 }, { 0x15, 1, 0x3241 },
};

static uint32_t icx_cha_offset(unsigned n)
{
	return n >= 34 ? 0xb60 - 0xe00 + 0xe * (n - 34) : 0xe * (n >= 18 ? n + 1 : n);
}

static uint32_t icx_iio_offset(unsigned n)
{
	return 0x20 * n + (n >= 3 ? 0x30 : 0);
}

#define BUS 63
#define FOUR(unit, n, table) .name = (unit), .instances = (n), .counters = 4, .width = 48, .events = (table)
#define LISTED(type) .listed = true, .kind = (type)
#define IIO_BITS (EVENT_BITS | BITS(50, 32))

#define CHANNELS(unit, n, first, each, table) \
	FOUR(unit, n, table), .page = (first), .per_controller = (each), .shares_traffic = true, \
	.box_control = 0x800, .counter = 0x808, .counter_step = 8, .control = 0x840, .control_step = 4, \
	.fixed_counter = 0x838, .fixed_control = 0x854, .event_bits = EVENT_BITS
#define FUNCTIONS(unit, where, table, box, first_control, top) \
	FOUR(unit, COUNT(where), table), .places = (where), .bus = BUS, .shares_traffic = true, \
	.box_control = (box), .counter = (box) + 8, .counter_step = 8, .control = (first_control), \
	.control_step = 8, .event_bits = EVENT_BITS | BITS(top, 32)
#define M2M(unit, where, table, top) FUNCTIONS(unit, where, table, 0x438, 0x468, top)
#define UPI(where) FUNCTIONS("upi", where, upi_events, 0x318, 0x350, 55), .is_link = true

#define NEW_MSRS(base) MSRS(base, (base) + 2, (base) + 8), .msr_stride = 0x10
#define NEW_CHA(most) \
	FOUR("cha", most, clock_1_events), NEW_MSRS(0x2000), LISTED(0), .is_slice = true, \
	.event_bits = EVENT_BITS | BIT(16) | ~BITS(31, 0), .constraints = cha_constraints, \
	.filters = spr_cha_filters, .filter_registers = { { 0x200e, BITS(9, 0) } }
#define NEW_IIO(n, base, table) \
	FOUR("iio", n, clock_1_events), NEW_MSRS(base), LISTED(1), .event_bits = IIO_BITS, .constraints = (table)
#define NEW_PCU(n, base) \
	FOUR("pcu", n, spr_pcu_events), NEW_MSRS(base), LISTED(4), .event_bits = EVENT_BITS, .shares_cores = true
#define UBOX(control, counter) \
	.name = "ubox", .instances = 1, .counters = 2, .width = 48, .fixed_control = (control), \
	.fixed_counter = (counter)

static const struct box_type icx_boxes[] = {
	{ CHANNELS("imc", 12, CONTROLLER_BYTES + 0x22000, 2, icx_imc_events), .n_spare = 4 },
	{ ENERGY(package, 0x611, 14) },
	{ ENERGY(dram, 0x619, 16) },
	{ .name = "imc-free", .instances = 4, .page = CONTROLLER_BYTES + 0x2000, .per_controller = 1,
	  .free_running = true, .shares_traffic = true, .counters = 2, .counter = 0x290,
	  .counter_step = 8, .width = 48, .event_bits = 1, .events = free_events },
	{ FOUR("cha", 40, clock_0_events), MSRS(0xe00, 0xe01, 0xe08), .msr_offset = icx_cha_offset,
	  .is_slice = true, .event_bits = EVENT_BITS | BIT(19) | BITS(57, 32), .constraints = cha_constraints,
	  .filters = icx_cha_filters, .filter_registers = { { 0xe05, BITS(8, 0) } } },
	{ FOUR("pcu", 1, icx_pcu_events), MSRS(0x710, 0x711, 0x717), .event_bits = 0xdf84c0ff,
	  .filters = pcu_filters, .filter_registers = { { 0x715, BITS(31, 0) } } },
	{ UBOX(0x703, 0x704), MSRS(0, 0x705, 0x709), .event_bits = 0x1f84ffff, .events = clock_0_events },
	{ M2M("m2m", icx_m2ms, icx_m2m_events, 39) },
	{ UPI(icx_links) },
	{ FOUR("iio", 6, clock_1_events), MSRS(0xa50, 0xa58, 0xa51), .msr_offset = icx_iio_offset,
	  .event_bits = IIO_BITS, .constraints = iio_constraints },
	{ 0 },
};

/* From here on, DRAM energy has the unit that MSR 0x606 states. The PCUs' addresses are made up. */
static const struct box_type spr_boxes[] = {
	{ CHANNELS("imc", 8, CONTROLLER_BYTES + 0x22000, 2, spr_imc_events), LISTED(6) },
	{ ENERGY(package, 0x611, 14) },
	{ ENERGY(dram, 0x619, 14) },
	{ ENERGY(platform, 0x64d, WHOLE_JOULES) },
	{ CHANNELS("hbm", 32, 0x200000, 2, hbm_events), LISTED(14), .is_hbm = true },
	{ NEW_CHA(64) },
	{ NEW_PCU(1, 0x2fc0) },
	{ UBOX(0x2fde, 0x2fdf), NEW_MSRS(0x2fd0), .event_bits = EVENT_BITS, .events = ubox_events },
	{ M2M("m2m", spr_m2ms, spr_m2m_events, 55), LISTED(7) },
	{ UPI(spr_links), LISTED(8) },
	{ NEW_IIO(10, 0x3000, iio_constraints) },
	{ 0 },
};

static const struct box_type gnr_boxes[] = {
	{ CHANNELS("imc", 12, 0x24e000, 12, gnr_imc_events), LISTED(6) },
	{ ENERGY(package, 0x611, 14) },
	{ ENERGY(dram, 0x619, 14) },
	{ NEW_CHA(128) },
	{ NEW_PCU(3, 0x3f00) },
	{ UBOX(0x3ffe, 0x3ffd), NEW_MSRS(0x3ff0), LISTED(5), .event_bits = EVENT_BITS, .events = ubox_events },
	{ M2M("b2cmi", b2cmis, b2cmi_events, 55), LISTED(16) },
	{ UPI(gnr_links), LISTED(8) },
	{ NEW_IIO(12, 0x2900, gnr_iio_constraints) },
	{ 0 },
};

const struct uncore sim_icx_uncore = {
	icx_boxes, .ubox = { 0, 0, 0x3450 }, .memory = { 0, 1, 0x3451 }, .ubox_bus = BUS,
	.node_id = 0xc0, .node_map = 0xd4, .slice_count = 0x702,
	.global = 0x700, .freeze = BIT(63), .unfreeze = BIT(61),
};

const struct uncore sim_spr_uncore = {
	spr_boxes, .ubox = { 0, 0, 0x3250 }, .memory = { 0, 1, 0x3251 }, .ubox_bus = BUS,
	.node_id = 0xc0, .node_map = 0xd4, .slice_count = 0x2ffe, .slice_map = { 0x1e, 3, 0x325b },
	.global = 0x2ff0, .freeze = BIT(0), .discoverable = true,
};

/* Only the table tells the global control, so its address is made up too. */
const struct uncore sim_gnr_uncore = {
	gnr_boxes, .slice_count = 0x3fed, .global = 0x3fe0, .freeze = BIT(0), .discoverable = true,
};
/* clang-format on */
