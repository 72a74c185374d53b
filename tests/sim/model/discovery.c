/* Discovery tables and the capabilities that lead to them, with the defects of real firmware. */
#include <string.h>

#include "tests/sim/model/model.h"

#define STRIDE 4 /* in qwords, of which three are used */
#define IN_MSRS UINT64_C(0)
#define IN_MEMORY UINT64_C(1)
#define IN_PCI UINT64_C(2)

/* The table is behind BAR 2. By default, another of the vendor's capabilities precedes its own. */
uint32_t discovery_read_config(const struct sim *sim, unsigned socket, unsigned table,
			       unsigned offset)
{
	const uint32_t ours = sim->options.capability_first ? 0x140 : 0x180;
	const uint32_t other = sim->options.capability_first ? 0x180 : 0x140;
	const uint32_t is_64_bits = 0x4, prefetchable = 0x8;
	const uint32_t dwords[][2] = {
		{ 0x018,
		  (uint32_t)memory_of_table(sim, socket, table) | is_64_bits | prefetchable },
		{ 0x01c, memory_of_table(sim, socket, table) >> 32 },
		{ 0x034, 0x40 }, /* power management, then PCI Express with the kind of function */
		{ 0x040, 0x00036001 },
		{ 0x060, table == GPU_TABLE ? 0x00020010 : 0x00920010 },
		{ 0x100, 0x14010001 },
		{ 0x140, 0x18010023 },
		{ 0x144, 0x01018086 },
		{ 0x180, 0x00010023 },
		{ 0x184, 0x01018086 },
		{ other + 8, 2 },
		{ ours + 8, 0x04010001 },
		{ ours + 12, 2 },
	};

	for (unsigned i = 0; i < COUNT(dwords); i++)
		if (dwords[i][0] == offset)
			return dwords[i][1];
	return 0;
}

static bool is_a(const struct sim *sim, const struct box *box, const char *name)
{
	return strcmp(type_of(sim, box)->name, name) == 0;
}

/* The instances of each type are dealt out to the tables in runs. */
static bool is_in_table(const struct sim *sim, const struct box *box, unsigned table)
{
	const struct box_type *type = type_of(sim, box);
	unsigned count = instances_of(sim, type), place = box->instance * sim->options.tables;

	if (sim->options.wrong_cha_entries && type->is_slice && box->instance % 2)
		return false;
	return type->listed && place >= table * count && place < (table + 1) * count;
}

static uint64_t address_of(struct sim *sim, const struct box *box)
{
	const struct box_type *type = type_of(sim, box);

	if (sim->options.imc_in_ram && is_a(sim, box, "imc") && box->instance == 1)
		return RAM_END / 2 + box->socket * SIM_PAGE + type->box_control;
	if (type->page)
		return memory_of_box(sim, box) + type->box_control;
	if (!type->places)
		return box_base(sim, box) + type->box_control;

	unsigned index = box - sim->sockets[box->socket].boxes;
	struct sim_pci_function it = pci_describe(sim, box->socket * HANDLES_OF_SOCKET + index);

	if (sim->options.wrong_upi_entries && is_a(sim, box, "upi"))
		it.slot = type->places[0].slot;
	return BIT(31) | it.bus << 20 | it.slot << 15 | it.function << 12 | type->box_control;
}

static void describe(struct sim *sim, const struct box *box, unsigned id, uint64_t words[STRIDE])
{
	const struct box_type *type = type_of(sim, box);
	uint64_t space = type->page ? IN_MEMORY : type->places ? IN_PCI : IN_MSRS;

	if (box->faults & BIT(SIM_ABSENT) && !(box->faults & BIT(SIM_HIDDEN)))
		return;
	words[0] = space << 62 | (type->counter - type->box_control) << 24 | type->width << 16 |
		   (type->control - type->box_control) << 8 | type->counters;
	words[1] = address_of(sim, box);
	words[2] = id << 16 | type->kind;
}

/* Each kind of entry that is to be skipped, made from a good one. */
static void make_empty(unsigned kind, uint64_t words[STRIDE])
{
	if (kind < 2)
		words[kind] = 0;
	else if (kind < 5)
		words[kind - 2] = UINT64_MAX;
	else
		words[0] &= ~(UINT64_C(0xff) << (kind == 5 ? 8 : 24));
}

uint64_t discovery_read(struct sim *sim, unsigned socket, unsigned table, unsigned qword)
{
	unsigned wanted = qword / STRIDE, step = sim->options.table_gaps ? 2 : 1;
	unsigned entries = 0, id = 0, type = 0;
	uint64_t words[STRIDE] = { 0 };

	if (socket == 0 && table + 1 == sim->options.dead_table)
		return UINT64_MAX;
	for (unsigned i = 0; i < sim->boxes_per_socket; i++) {
		const struct box *box = &sim->sockets[socket].boxes[i];

		if (!is_in_table(sim, box, table))
			continue;
		id = entries && box->type == type ? id + step : 0;
		type = box->type;
		if (wanted > entries && wanted <= entries + step)
			describe(sim, box, id, words);
		entries += step;
	}
	if (wanted % step)
		make_empty(wanted / step % 7, words);
	if (!wanted) {
		words[0] = IN_MSRS << 62 | entries << 16 | STRIDE << 8;
		words[1] = model_of(sim)->uncore->global;
	}
	return words[qword % STRIDE];
}
