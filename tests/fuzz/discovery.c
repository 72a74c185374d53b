/*
 * Each three bytes of input change one byte of two sound discovery tables, or of the functions that
 * point at them. In whatever the finder accepts, every register must lie where a box can.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arch/field.h"
#include "arch/machine/finder.h"

#define CHECK(condition) \
	((condition) ? (void)0 : (fputs("not so: " #condition "\n", stderr), abort()))
#define SHAPE(space, controls) (UINT64_C(space) << 62 | 8 << 24 | 48 << 16 | (controls) << 8 | 4)
#define TABLE_WORDS 21
/* clang-format off */
#define TABLE(i) { \
	6 << 16 | 3 << 8, 0x2ff0, 0, \
	SHAPE(1, 0x40), 0xc8aa2800 + ((i) << 20), 6, SHAPE(1, 0x40), 0xc8aaa800 + ((i) << 20), 6, \
	SHAPE(0, 2), 0x2fc0, 4, SHAPE(2, 0x30), 0x7e60438 + ((i) << 27), 7, \
	SHAPE(2, 0x38), 0x7e09318 + ((i) << 27), 8, SHAPE(1, 0x40), 0xd0000000 + ((i) << 20), 14 }
/* clang-format on */

static const struct pmg_pci_function functions[] = {
	{ 0, 0x6a, 3, 1, 0x8086, 0x09a7 }, { 0, 0xe7, 3, 1, 0x8086, 0x09a7 },
	{ 0, 0x7e, 0, 0, 0x8086, 0x3250 }, { 0, 0x7e, 12, 0, 0x8086, 0x324a },
	{ 0, 0x7e, 1, 1, 0x8086, 0x3241 },
};

static const struct image {
	uint8_t model;
	int8_t sockets[2];
	uint64_t tables[2][TABLE_WORDS];
	uint32_t bars[2][2], capabilities[2][8];
} sound = { 0,
	    { 0, 1 },
	    { TABLE(0), TABLE(1) },
	    { { 0xc0000004 }, { 0xc0100004 } },
	    { { 0x23, 0, 1 }, { 0x23, 0, 1 } } };
static struct image image;

static bool read_config(void *context, const struct pmg_pci_function *function, uint32_t offset,
			uint32_t *value)
{
	size_t i = (function - functions) % 2;

	CHECK(!context && offset < 0x1000 && offset % 4 == 0);
	*value = offset < 0x100 ? image.bars[i][offset / 4 % 2]
				: image.capabilities[i][offset / 4 % 8];
	return true;
}

static bool read_memory(void *context, uint64_t address, uint64_t words[3])
{
	CHECK(!context && address >= 1 << 20 && address < PMG_BIT(53) && address % 8 == 0);
	for (size_t i = 0; i < 3; i++)
		words[i] = image.tables[address >> 20 & 1]
				       [((address & 0xfffff) / 8 + i) % TABLE_WORDS];
	return true;
}

static int socket_of(void *context, const struct pmg_pci_function *function)
{
	return (void)context, image.sockets[(function - functions) % 2];
}

static bool is_uncore_msr(uint64_t address)
{
	return address >= 0x2000 && address < 0x4000;
}

static void check_register(const struct pmg_unit *unit, const struct pmg_finding *box,
			   uint32_t address, unsigned size)
{
	if (unit->access == PMG_ACCESS_MSR)
		CHECK(is_uncore_msr(address));
	if (unit->access == PMG_ACCESS_PCI)
		CHECK(address >= 0x100 && address + size <= 0x1000 && address % size == 0);
	if (unit->access == PMG_ACCESS_MMIO)
		CHECK(box->address >= 1 << 20 && box->address < PMG_BIT(52) &&
		      address + size <= PMG_WINDOW && (box->address + address) % size == 0);
}

static void check_box(const struct pmg_unit *unit, const struct pmg_finding *box)
{
	static struct pmg_writes writes;

	CHECK(box->socket >= 0 && box->instance < unit->n_instances);
	for_each_counter (counter, unit->counters)
		check_register(unit, box, pmg_counter_address(unit, box->site, counter), 8);
	writes.n = 0;
	pmg_writes_add(&writes, unit, box->site, unit->access);
	for (size_t i = 0; i < writes.n; i++) {
		check_register(unit, box, writes.items[i].address, 4);
		for_each_counter (counter, unit->access == PMG_ACCESS_MSR ? 0 : unit->counters)
			CHECK(writes.items[i].address / 8 !=
			      pmg_counter_address(unit, box->site, counter) / 8);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct pmg_pmu pmu;
	static struct pmg_findings found;
	const struct pmg_bus_reader reader = { PMG_TABLE(functions), read_config, read_memory,
					       socket_of };

	memcpy(&image, &sound, sizeof(image));
	for (size_t i = 0; i + 3 <= size; i += 3)
		((uint8_t *)&image)[(data[i] | data[i + 1] << 8) % sizeof(image)] = data[i + 2];
	pmg_pmu_nominal(&pmu, pmg_model_find(image.model & 1 ? "gnr" : "spr"));
	for_each_unit (unit, &pmu) {
		if (!unit->discovered)
			continue;
		enum pmg_search result = pmg_find_boxes(&pmu, unit->id, &reader, &found);
		CHECK(size || (!result && found.n >= 2));
		for (size_t i = 0; i < found.n && !result; i++) {
			check_box(unit, &found.boxes[i]);
			CHECK(!found.boxes[i].site.freeze ||
			      is_uncore_msr(found.boxes[i].site.freeze));
		}
	}
	for_each_unit (unit, &pmu)
		CHECK(!unit->socket_freeze.address || is_uncore_msr(unit->socket_freeze.address));
	return 0;
}
