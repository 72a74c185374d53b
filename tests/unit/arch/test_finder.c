/* The finder, on discovery tables and PCI functions that are built here by Intel's layouts. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "arch/machine/finder.h"

#define MAX_FUNCTIONS 8
#define STRIDE 4 /* words */
#define N_ENTRIES 24
#define TABLE(i) (0x20ffff000000 + UINT64_C(0x10000) * (i))
#define CHANNEL(i) (0xc8aa2800 + UINT64_C(0x8000) * (i))
#define ONES UINT64_MAX

#define SHAPE(space, count, controls, bits, counters) \
	((uint64_t)(space) << 62 | (counters) << 24 | (bits) << 16 | (controls) << 8 | (count))
#define IMC_SHAPE SHAPE(1, 4, 0x40, 48, 8)
#define IMC(address) IMC_SHAPE, (address), 6
#define PCU(msr) SHAPE(0, 4, 2, 48, 8), (msr), 4
#define M2M(bus, slot, offset) SHAPE(2, 4, 0x30, 48, 8), (bus) << 20 | (slot) << 15 | (offset), 7

/* Function i may have table i. */
static struct {
	struct pmg_pci_function functions[MAX_FUNCTIONS];
	uint32_t config[MAX_FUNCTIONS][1024];
	uint64_t tables[MAX_FUNCTIONS][1 + N_ENTRIES][STRIDE];
	int sockets[MAX_FUNCTIONS];
	size_t n, n_loads;
	uint32_t config_size;
	bool no_memory;
} machine;
static struct pmg_pmu pmu;
static struct pmg_findings found;

static bool read_config(void *context, const struct pmg_pci_function *function, uint32_t offset,
			uint32_t *value)
{
	(void)context;
	assert_true(offset < 0x1000 && offset % 4 == 0);
	*value = machine.config[function - machine.functions][offset / 4];
	return offset < machine.config_size;
}

static bool read_memory(void *context, uint64_t address, uint64_t words[3])
{
	uint64_t table = (address - TABLE(0)) >> 16, entry = (address & 0xffff) / (8 * STRIDE);

	(void)context;
	assert_true(table < machine.n && entry <= N_ENTRIES && address % (8 * STRIDE) == 0);
	memcpy(words, machine.tables[table][entry], 3 * sizeof(*words));
	machine.n_loads++;
	return !machine.no_memory;
}

static int socket_of(void *context, const struct pmg_pci_function *function)
{
	return (void)context, machine.sockets[function - machine.functions];
}

static uint32_t *add_function(uint8_t bus, uint8_t slot, uint8_t function, uint16_t id)
{
	machine.functions[machine.n] =
		(struct pmg_pci_function){ 0, bus, slot, function, 0x8086, id };
	return machine.config[machine.n++];
}

static void add_ubox(uint8_t bus, uint16_t id, unsigned node)
{
	uint32_t *config = add_function(bus, 0, 0, id);

	config[0xc0 / 4] = node;
	config[0xd4 / 4] = 076543210;
}

static void put(unsigned table, unsigned entry, uint64_t shape, uint64_t address, uint64_t type)
{
	memcpy(machine.tables[table][1 + entry], (uint64_t[]){ shape, address, type }, 24);
}

/* Its capability is the third, after one of another kind and a vendor's with other content. */
static void add_table(uint8_t bus, int socket)
{
	size_t i = machine.n;
	uint32_t *config = add_function(bus, 3, 1, 0x09a7);

	config[0x100 / 4] = 0x140 << 20 | 0x01;
	config[0x140 / 4] = 0x180 << 20 | 0x23;
	config[0x148 / 4] = 2;
	config[0x180 / 4] = 0x23;
	config[0x188 / 4] = 1;
	config[0x18c / 4] = 2;
	config[0x18 / 4] = (uint32_t)TABLE(i) | 4;
	config[0x1c / 4] = TABLE(i) >> 32;
	machine.sockets[i] = socket;
	machine.tables[i][0][0] = N_ENTRIES << 16 | STRIDE << 8;
	machine.tables[i][0][1] = 0x2ff0;
}

static int empty_machine(void **state)
{
	(void)state;
	memset(&machine, 0, sizeof(machine));
	machine.config_size = 0x1000;
	return 0;
}

static enum pmg_search find(const char *model, enum pmg_unit_id id)
{
	struct pmg_bus_reader reader = { machine.functions, machine.n, read_config, read_memory,
					 socket_of };

	pmg_pmu_nominal(&pmu, pmg_model_find(model));
	return pmg_find_boxes(&pmu, id, &reader, &found);
}

static void expect(size_t i, int socket, unsigned instance, uint64_t address)
{
	assert_true(i < found.n);
	assert_int_equal(found.boxes[i].socket, socket);
	assert_int_equal(found.boxes[i].instance, instance);
	assert_int_equal(found.boxes[i].address, address);
}

/* An entry between two good ones of the unit. */
static struct entry_case {
	const char *name;
	enum pmg_unit_id unit;
	uint64_t words[3];
	size_t n_found; /* 0 if the table must be refused */
} entries[] = {
	{ "a third channel", PMG_UNIT_IMC, { IMC(CHANNEL(2)) }, 3 },
	{ "no shape", PMG_UNIT_IMC, { 0, CHANNEL(2), 6 }, 2 },
	{ "no address", PMG_UNIT_IMC, { IMC(0) }, 2 },
	{ "a shape of ones", PMG_UNIT_IMC, { ONES, CHANNEL(2), 6 }, 2 },
	{ "an address of ones", PMG_UNIT_IMC, { IMC(ONES) }, 2 },
	{ "a type of ones", PMG_UNIT_IMC, { IMC_SHAPE, CHANNEL(2), ONES }, 2 },
	{ "controls at 0", PMG_UNIT_IMC, { SHAPE(1, 4, 0, 48, 8), CHANNEL(2), 6 }, 2 },
	{ "counters at 0", PMG_UNIT_IMC, { SHAPE(1, 4, 0x40, 48, 0), CHANNEL(2), 6 }, 2 },
	{ "a duplicate", PMG_UNIT_IMC, { IMC_SHAPE, CHANNEL(0), 9 << 16 | 6 }, 2 },
	{ "a wrong UPI entry", PMG_UNIT_IMC, { SHAPE(3, 9, 1, 1, 1), 0x10, 8 }, 2 },
	{ "low memory", PMG_UNIT_IMC, { IMC(0xa0000) } },
	{ "the end of memory", PMG_UNIT_IMC, { IMC(ONES - 7) } },
	{ "a misaligned channel", PMG_UNIT_IMC, { IMC(CHANNEL(2) + 4) } },
	{ "a channel inside another", PMG_UNIT_IMC, { IMC(CHANNEL(0) + 8) } },
	{ "a channel in MSRs", PMG_UNIT_IMC, { SHAPE(0, 4, 0x40, 48, 8), 0x2800, 6 } },
	{ "a fourth space", PMG_UNIT_IMC, { SHAPE(3, 4, 0x40, 48, 8), CHANNEL(2), 6 } },
	{ "another layout", PMG_UNIT_IMC, { SHAPE(1, 4, 0x60, 48, 8), CHANNEL(2), 6 } },
	{ "another width", PMG_UNIT_IMC, { SHAPE(1, 4, 0x40, 44, 8), CHANNEL(2), 6 } },
	{ "no counters", PMG_UNIT_IMC, { SHAPE(1, 0, 0x40, 48, 8), CHANNEL(2), 6 } },
	{ "a third power unit", PMG_UNIT_PCU, { PCU(0x3fa0) }, 3 },
	{ "the system-call MSRs", PMG_UNIT_PCU, { PCU(0xc0000080) } },
	{ "the core's MSRs", PMG_UNIT_PCU, { PCU(0x184) } },
	{ "an MSR of over 32 bits", PMG_UNIT_PCU, { PCU(0x100003fa0) } },
	{ "past the uncore's MSRs", PMG_UNIT_PCU, { PCU(0x3ffc) } },
	{ "a slice's MSRs", PMG_UNIT_PCU, { PCU(0x2010) } },
	{ "the UBox's MSRs", PMG_UNIT_PCU, { PCU(0x3ff0) } },
	{ "a hidden function", PMG_UNIT_HOME, { M2M(0x7e, 14, 0x438) }, 3 },
	{ "a function's header", PMG_UNIT_HOME, { M2M(0x7e, 14, 0x08) } },
	{ "past a function's end", PMG_UNIT_HOME, { M2M(0x7e, 14, 0xff8) } },
};

static void check_entry(void **state)
{
	const struct entry_case *c = *state;

	add_table(0x6a, 0);
	put(0, 0, IMC(CHANNEL(0)));
	put(0, 1, PCU(0x3f80));
	put(0, 2, M2M(0x7e, 12, 0x438));
	put(0, 5, c->words[0], c->words[1], c->words[2]);
	put(0, N_ENTRIES - 3, M2M(0x7e, 13, 0x438));
	put(0, N_ENTRIES - 2, PCU(0x3f90));
	put(0, N_ENTRIES - 1, IMC(CHANNEL(1)));
	assert_int_equal(find(c->unit == PMG_UNIT_PCU ? "gnr" : "spr", c->unit),
			 c->n_found ? PMG_SEARCH_DONE : PMG_SEARCH_BAD_TABLE);
	if (c->n_found)
		assert_int_equal(found.n, c->n_found);
}

static void the_first_entry_gives_the_layout_if_it_can_be_one(void **state)
{
	static const uint64_t wrong[] = {
		SHAPE(1, 4, 0x10, 48, 8), /* controls among the counters */
		SHAPE(1, 4, 0x50, 48, 8), /* and on the clock's */
		SHAPE(1, 4, 0xf8, 48, 8), SHAPE(1, 4, 0x42, 48, 8),
		SHAPE(1, 4, 0x40, 0, 8),  SHAPE(1, 4, 0x40, 65, 8),
	};
	const struct pmg_unit *imc = &pmu.units[PMG_UNIT_IMC];

	(void)state;
	add_table(0x6a, 0);
	put(0, 0, SHAPE(1, 2, 0x60, 44, 0x10), CHANNEL(0), 6);
	assert_int_equal(find("spr", PMG_UNIT_IMC), PMG_SEARCH_DONE);
	assert_int_equal(pmg_control_field(imc, 1, 1).address, 0x64);
	assert_int_equal(pmg_counter_address(imc, found.boxes[0].site, 1), 0x18);
	assert_int_equal(imc->counters & PMG_GENERAL_COUNTERS, 0x3);
	assert_int_equal(imc->banks[0].bits, 44);
	for (size_t i = 0; i < PMG_COUNT(wrong); i++) {
		put(0, 0, wrong[i], CHANNEL(0), 6);
		assert_int_equal(find("spr", PMG_UNIT_IMC), PMG_SEARCH_BAD_TABLE);
	}
}

static void a_socket_has_several_tables_each_with_its_freeze(void **state)
{
	(void)state;
	for (unsigned i = 0; i < 3; i++) {
		add_table(0x10 * i, i == 1);
		put(i, 0, IMC(CHANNEL(i)));
	}
	machine.tables[2][0][1] = 0x3fe0;
	assert_int_equal(find("gnr", PMG_UNIT_IMC), PMG_SEARCH_DONE);
	expect(0, 0, 0, CHANNEL(0));
	expect(1, 1, 0, CHANNEL(1));
	expect(2, 0, 1, CHANNEL(2));
	assert_int_equal(found.boxes[2].site.freeze, 0x3fe0);
	assert_int_equal(pmu.units[PMG_UNIT_SLICE].socket_freeze.address, 0x2ff0);

	machine.tables[2][0][1] = 0xc0000082;
	assert_int_equal(find("gnr", PMG_UNIT_IMC), PMG_SEARCH_DONE);
	assert_int_equal(found.boxes[2].site.freeze, 0);
}

static void a_dead_table_is_skipped_and_a_cpus_own_leaves_its_socket_incomplete(void **state)
{
	(void)state;
	for (unsigned i = 0; i < 2; i++) {
		add_table(0x10 * i, 1);
		put(i, 0, IMC(CHANNEL(i)));
	}
	machine.tables[0][0][1] = ONES;
	machine.config[0][0x34 / 4] = 0x40;
	machine.config[0][0x40 / 4] = 0x4001; /* a list of capabilities that is a loop */
	assert_int_equal(find("gnr", PMG_UNIT_IMC), PMG_SEARCH_DONE);
	expect(0, 1, 0, CHANNEL(1));
	assert_int_equal(found.incomplete, 0);

	machine.config[0][0x40 / 4] = 0x00920010; /* PCI Express, and integrated */
	assert_int_equal(find("gnr", PMG_UNIT_IMC), PMG_SEARCH_DONE);
	assert_int_equal(found.incomplete, 1 << 1);
}

static void only_msrs_may_serve_two_sockets(void **state)
{
	(void)state;
	for (int i = 0; i < 2; i++) {
		add_table(0x80 * i, i);
		put(i, 0, PCU(0x2fc0));
		put(i, 1, IMC(CHANNEL(0)));
	}
	assert_int_equal(find("spr", PMG_UNIT_PCU), PMG_SEARCH_DONE);
	assert_true(found.n == 2 && found.boxes[1].site.offset == 0x2fc0);
	assert_int_equal(find("spr", PMG_UNIT_IMC), PMG_SEARCH_NO_SOCKET);
}

static void more_boxes_than_the_model_has_are_refused(void **state)
{
	(void)state;
	add_table(0x6a, 0);
	for (unsigned i = 0; i < 17; i++)
		put(0, i, IMC(CHANNEL(i)));
	assert_int_equal(find("spr", PMG_UNIT_IMC), PMG_SEARCH_BAD_TABLE);
}

static void a_loop_of_capabilities_is_walked_once(void **state)
{
	(void)state;
	add_table(0x6a, 0);
	put(0, 0, IMC(CHANNEL(0)));
	machine.config[0][0x180 / 4] |= 0x140 << 20;
	assert_int_equal(find("spr", PMG_UNIT_IMC), PMG_SEARCH_DONE);
	assert_true(found.n == 1 && machine.n_loads == 1 + N_ENTRIES);
}

static void a_table_out_of_reach_is_never_passed_over(void **state)
{
	static const uint32_t damage[][3] = {
		{ 0x18, 0, PMG_SEARCH_BAD_TABLE },
		{ 0x18, 0xff000001, PMG_SEARCH_BAD_TABLE },
		{ 0x18c, 7, PMG_SEARCH_BAD_TABLE },
		{ 0x100, UINT32_MAX, PMG_SEARCH_UNREADABLE },
	};

	for (size_t i = 0; i < PMG_COUNT(damage); i++) {
		empty_machine(state);
		add_table(0x6a, 0);
		machine.config[0][damage[i][0] / 4] = damage[i][1];
		assert_int_equal(find("spr", PMG_UNIT_IMC), damage[i][2]);
	}
	empty_machine(state);
	add_table(0x6a, 0);
	machine.no_memory = true;
	assert_int_equal(find("spr", PMG_UNIT_IMC), PMG_SEARCH_UNREADABLE);
	machine.no_memory = false;
	machine.config_size = 64;
	assert_int_equal(find("spr", PMG_UNIT_IMC), PMG_SEARCH_UNREADABLE);
}

static void a_table_may_be_on_another_function(void **state)
{
	(void)state;
	add_table(0x6a, 0);
	put(0, 0, IMC(CHANNEL(0)));
	machine.functions[0].id = 0x1234;
	assert_int_equal(find("spr", PMG_UNIT_IMC), PMG_SEARCH_DONE);
	expect(0, 0, 0, CHANNEL(0));
}

static void without_numa_the_ubox_above_tells_the_socket(void **state)
{
	(void)state;
	for (int i = 0; i < 2; i++) {
		add_table(0x6a + 0x80 * i, -1);
		put(i, 0, IMC(CHANNEL(i)));
	}
	add_ubox(0x7e, 0x3250, 1);
	add_ubox(0xfe, 0x3250, 0);
	assert_int_equal(find("spr", PMG_UNIT_IMC), PMG_SEARCH_DONE);
	expect(0, 1, 0, CHANNEL(0));
	expect(1, 0, 0, CHANNEL(1));
	assert_int_equal(find("gnr", PMG_UNIT_IMC), PMG_SEARCH_NO_SOCKET);
}

static void sapphire_rapids_links_are_not_taken_from_the_table(void **state)
{
	(void)state;
	add_table(0x6a, 0);
	put(0, 0, SHAPE(2, 4, 0x38, 48, 8), 0x7e << 20 | 9 << 15 | 0x318, 8);
	put(0, 1, M2M(0x7e, 12, 0x438));
	add_ubox(0x7e, 0x3250, 0);
	add_function(0x7e, 2, 1, 0x3241);
	add_function(0x7e, 12, 0, 0x324a);
	assert_int_equal(find("spr", PMG_UNIT_LINK), PMG_SEARCH_DONE);
	assert_true(found.n == 1 && found.boxes[0].function == &machine.functions[2]);
	assert_int_equal(find("spr", PMG_UNIT_HOME), PMG_SEARCH_DONE);
	assert_true(found.n == 1 && found.boxes[0].function == &machine.functions[3]);
	assert_int_equal(found.boxes[0].site.offset, 0x438);
}

static void ice_lakes_channels_are_above_4_gib(void **state)
{
	uint32_t *config = add_function(0x7e, 0, 1, 0x3451);

	(void)state;
	add_ubox(0x7e, 0x3450, 1);
	add_function(0x7e, 12, 0, 0x344a);
	config[0xd0 / 4] = 0xe0004001;
	config[0xd8 / 4] = 0xf900;
	config[0xdc / 4] = 0x180;
	config[0xe0 / 4] = config[0xe4 / 4] = UINT32_MAX;
	assert_int_equal(find("icx", PMG_UNIT_IMC), PMG_SEARCH_DONE);
	assert_int_equal(found.n, 6);
	expect(0, 1, 0, 0x2000922800);
	expect(3, 1, 3, 0x20009a6800);
	expect(5, 1, 9, 0x20009aa800);
	assert_true(!found.boxes[1].maybe_phantom && found.boxes[2].maybe_phantom);

	config[0xd8 / 4] = UINT32_MAX; /* of a controller that is there */
	assert_int_equal(find("icx", PMG_UNIT_IMC), PMG_SEARCH_BAD_TABLE);
}

#define TEST(function) cmocka_unit_test_setup(function, empty_machine)

int main(void)
{
	const struct CMUnitTest machines[] = {
		TEST(the_first_entry_gives_the_layout_if_it_can_be_one),
		TEST(a_socket_has_several_tables_each_with_its_freeze),
		TEST(a_dead_table_is_skipped_and_a_cpus_own_leaves_its_socket_incomplete),
		TEST(only_msrs_may_serve_two_sockets),
		TEST(more_boxes_than_the_model_has_are_refused),
		TEST(a_loop_of_capabilities_is_walked_once),
		TEST(a_table_out_of_reach_is_never_passed_over),
		TEST(a_table_may_be_on_another_function),
		TEST(without_numa_the_ubox_above_tells_the_socket),
		TEST(sapphire_rapids_links_are_not_taken_from_the_table),
		TEST(ice_lakes_channels_are_above_4_gib),
	};
	struct CMUnitTest rows[PMG_COUNT(entries)];

	for (size_t i = 0; i < PMG_COUNT(entries); i++)
		rows[i] = (struct CMUnitTest){ entries[i].name, check_entry, empty_machine,
					       .initial_state = &entries[i] };
	return cmocka_run_group_tests(machines, NULL, NULL) |
	       cmocka_run_group_tests(rows, NULL, NULL);
}
