/* The tables, against values worked out from Intel's register layouts and event lists. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "arch/model.h"

#define FIXED(j) PMG_BIT(PMG_FIXED(j))

static struct wrap_case {
	const char *name;
	unsigned bits;
	uint64_t from, to, want;
} wraps[] = {
	{ "counts forward", 48, 100, 350, 250 },     { "48 bits wrap", 48, 0xffffffffffff, 4, 5 },
	{ "44 bits wrap", 44, 0xffffffffffe, 1, 3 }, { "32 bits wrap", 32, 0xfffffff0, 16, 32 },
	{ "64 bits wrap", 64, UINT64_MAX, 0, 1 },
};

static void check_wrap(void **state)
{
	const struct wrap_case *c = *state;

	assert_int_equal(pmg_counter_delta(c->from, c->to, c->bits), c->want);
}

static struct constraint_case {
	const char *name, *model;
	unsigned unit;
	uint64_t config;
	uint32_t want;
} constraints[] = {
	{ "Haswell's L1D stalls", "hsx", PMG_UNIT_CORE, 0x0c010ca3, 0x4 },
	{ "Skylake's L1D stalls", "skx", PMG_UNIT_CORE, 0x0c010ca3, 0xf },
	{ "pending L1D misses", "bdx", PMG_UNIT_CORE, 0x010148, 0x4 },
	{ "instructions", "skx", PMG_UNIT_CORE, 0x0100c0, 0xf | FIXED(0) },
	{ "instructions with a threshold", "skx", PMG_UNIT_CORE, 0x010100c0, 0xf },
	{ "reference cycles", "hsx", PMG_UNIT_CORE, 0x010300, FIXED(2) },
	{ "no ring", "skx", PMG_UNIT_CORE, 0x00c4, 0 },
	{ "pin control", "skx", PMG_UNIT_CORE, 0x0900c4, 0 },
	{ "the interrupt", "skx", PMG_UNIT_CORE, 0x1100c4, 0 },
	{ "adaptive PEBS", "skx", PMG_UNIT_CORE, 0x4000100c4, 0 },
	{ "a model's own event on an unknown model", "intel", PMG_UNIT_CORE, 0x0101c7, 0 },
	{ "CAS reads", "skx", PMG_UNIT_IMC, 0x0304, 0xf },
	{ "a channel's clock", "hsx", PMG_UNIT_IMC, 0xff, FIXED(0) },
	{ "a channel's reset bit", "skx", PMG_UNIT_IMC, 0x020304, 0 },
	{ "TOR occupancy", "skx", PMG_UNIT_SLICE, 0x2136, 0x1 },
	{ "Haswell's C-state occupancy", "hsx", PMG_UNIT_PCU, 0x4080, 0xf },
	{ "Broadwell's C-state occupancy", "bdx", PMG_UNIT_PCU, 0x4080, 0xe },
	{ "a unit mask that the PCU lacks", "skx", PMG_UNIT_PCU, 0x0180, 0 },
	{ "the UBox's two counters", "hsx", PMG_UNIT_UBOX, 0x0842, 0x3 },
	{ "a threshold too wide for the UBox", "hsx", PMG_UNIT_UBOX, 0x20000842, 0 },
	{ "QPI's ninth event bit", "bdx", PMG_UNIT_LINK, 0x200800, 0xf },
	{ "that bit on UPI", "skx", PMG_UNIT_LINK, 0x200800, 0 },
	{ "data requested of the CPU", "clx", PMG_UNIT_IIO, 0x701000000483, 0x3 },
	{ "data requested by the CPU", "clx", PMG_UNIT_IIO, 0x7010000004c0, 0xc },
	{ "DRAM energy", "skx", PMG_UNIT_ENERGY, 3, 0x8 },
	{ "energy that there is not", "skx", PMG_UNIT_ENERGY, 64, 0 },
};

static void check_constraint(void **state)
{
	const struct constraint_case *c = *state;
	struct pmg_pmu pmu;

	pmg_pmu_nominal(&pmu, pmg_model_find(c->model));
	assert_int_equal(pmg_counters_for(&pmu.units[c->unit], c->config), c->want);
}

static struct cpu_case {
	const char *name;
	uint32_t signature, leaf_a, leaf_7_edx;
	const char *model;
	uint32_t general;
} cpus[] = {
	{ "Haswell-EP", 0x306f2, 0x07300403, 0, "hsx", 0xf },
	{ "Broadwell-EP without SMT", 0x406f1, 0x07300803, 0, "bdx", 0xff },
	{ "Skylake-SP", 0x50654, 0x07300404, 0, "skx", 0xf },
	{ "the TSX erratum", 0x50654, 0x07300404, 1 << 13, "skx", 0x7 },
	{ "TSX that always aborts", 0x50654, 0x07300404, 1 << 13 | 1 << 11, "skx", 0xf },
	{ "Cascade Lake", 0x50657, 0x07300404, 0, "clx", 0xf },
	{ "desktop Skylake", 0x506e3, 0x07300404, 0, "intel", 0xf },
	{ "a guest without a PMU", 0x50654, 0, 0, "skx", 0 },
};

static void answer_cpuid(void *context, uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
	const struct cpu_case *c = context;
	const uint32_t leaves[11][4] = {
		[0] = { 0xd, 0x756e6547, 0x6c65746e, 0x49656e69 },
		[1] = { c->signature },
		[7] = { [3] = c->leaf_7_edx },
		[10] = { c->leaf_a, 0, 0, 0x603 },
	};

	(void)subleaf;
	memcpy(regs, leaves[leaf < PMG_COUNT(leaves) ? leaf : 2], sizeof(leaves[0]));
}

static uint64_t answer_msr(void *context, uint32_t address)
{
	(void)context;
	return address == 0x606 ? 0xa0e03 : 0;
}

static void check_cpu(void **state)
{
	const struct cpu_case *c = *state;
	struct pmg_machine_reader reader = { answer_cpuid, answer_msr, *state };
	struct pmg_pmu pmu;

	assert_true(pmg_pmu_detect(&pmu, &reader));
	assert_string_equal(pmu.model->name, c->model);
	assert_int_equal(pmu.units[PMG_UNIT_CORE].counters & PMG_GENERAL_COUNTERS, c->general);
}

static void controls_have_intels_layout(void **state)
{
	struct pmg_pmu pmu;
	const struct pmg_unit *core = &pmu.units[PMG_UNIT_CORE];

	(void)state;
	pmg_pmu_nominal(&pmu, pmg_model_find("skylakeX"));
	struct pmg_field field = pmg_control_field(core, PMG_FIXED(2), 0x010300);
	assert_true(field.address == 0x38d && field.mask == 0xf00 && field.value == 0x200);
	field = pmg_control_field(core, 3, 0x0100c4);
	assert_true(field.address == 0x189 && field.value == 0x4100c4);
	assert_false(pmg_control_in_use(core, 0, 0x1300c0));
	assert_true(pmg_control_in_use(core, PMG_FIXED(1), 0xb0));
	assert_false(pmg_control_in_use(core, PMG_FIXED(0), 0xb0));
	assert_int_equal(pmg_counter_rdpmc(core, PMG_FIXED(1)), 0x40000001);
	assert_int_equal(pmg_counter_rdpmc(&pmu.units[PMG_UNIT_IMC], 0), -1);
}

#define ADD_CASES(table, check)                                              \
	for (size_t i = 0; i < PMG_COUNT(table); i++)                        \
		tests[n++] = (struct CMUnitTest)                             \
		{                                                            \
			(table)[i].name, check, .initial_state = &(table)[i] \
		}

int main(void)
{
	struct CMUnitTest tests[1 + PMG_COUNT(wraps) + PMG_COUNT(constraints) + PMG_COUNT(cpus)] = {
		cmocka_unit_test(controls_have_intels_layout),
	};
	size_t n = 1;

	ADD_CASES(wraps, check_wrap);
	ADD_CASES(constraints, check_constraint);
	ADD_CASES(cpus, check_cpu);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
