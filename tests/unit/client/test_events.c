#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "arch/events/events.h"
#include "client/events/event.h"
#include "client/lib/error.h"

#define CORE PMG_UNIT_CORE
#define IMC PMG_UNIT_IMC

/* On Haswell-EP. User mode is 0x10000, and kernel mode 0x20000. */
static struct good {
	const char *text;
	uint64_t config;
	enum pmg_unit_id unit;
	int instance, counter;
	const char *name; /* if it is not the text */
} good[] = {
	{ "INST_RETIRED.ANY", 0x100c0, CORE, -1, -1 },
	{ "l1d.replacement:k", 0x20151, CORE, -1, -1 },
	{ "L1D_REPLACEMENT:uk", 0x30151, CORE, -1, -1 },
	{ "ref-cycles", 0x10300, CORE, -1, -1 },
	{ "UOPS_ISSUED.ANY:c12:i1:SUP", 0x0c82010e, CORE, -1, -1 },
	{ "UOPS_ISSUED.ANY:u0x20", 0x1200e, CORE, -1, -1 },
	{ "CYCLE_ACTIVITY.STALLS_L1D_PENDING:c0", 0x10ca3, CORE, -1, -1 },
	{ "INSTR_RETIRED_ANY:FIXC0", 0x100c0, CORE, -1, 16, "INSTR_RETIRED_ANY" },
	{ "UOPS_ISSUED_ANY:PMC1:THRESHOLD=12:kernel", 0x1203010e, CORE, -1, 1,
	  "UOPS_ISSUED_ANY:THRESHOLD=12:kernel" },
	{ "UOPS_ISSUED_ANY:pmc3:EDGEDETECT", 0x0105010e, CORE, -1, 3,
	  "UOPS_ISSUED_ANY:EDGEDETECT" },
	{ "GENERIC_EVENT:PMC0:CONFIG=0x60:UMASK=f9", 0x1f960, CORE, -1, 0,
	  "GENERIC_EVENT:CONFIG=0x60:UMASK=f9" },
	{ "CAS_COUNT_WR:MBOX5C1", 0xc04, IMC, 5, 1, "CAS_COUNT_WR" },
	{ "PWR_DRAM_ENERGY:PWR3", 3, PMG_UNIT_ENERGY, -1, 3, "PWR_DRAM_ENERGY" },
	{ "power/energy-pkg/", 0, PMG_UNIT_ENERGY, -1, -1 },
	{ "cpu/event=0xa3,umask=0xc,cmask=12/", 0x0c010ca3, CORE, -1, -1 },
	{ "cpu/event=14,umask=1,cmask=010,inv,name=idle/k", 0x0a82010e, CORE, -1, -1, "idle" },
	{ "cpu/uops_issued.any,cmask=1/", 0x0101010e, CORE, -1, -1 },
	{ "r1a8", 0x101a8, CORE, -1, -1 },
	{ "r5301a8:k", 0x201a8, CORE, -1, -1 },
	{ "uncore_imc/event=4,umask=3/", 0x304, IMC, -1, -1 },
	{ "uncore_imc_7/config=0x304/", 0x304, IMC, 7, -1 },
	{ "R1A8", 0x101a8, CORE, -1, -1 },
	{ "r304:MBOX2C1", 0x304, IMC, 2, 1, "r304" },
	{ "uncore_imc/config=0x400304/", 0x304, IMC, -1, -1 },
	{ "uncore_imc_1/cas_count_write/", 0xc04, IMC, 1, -1 },
	{ "CPU_CLOCK_UNHALTED_THREAD_P_ANY", 0x21003c, CORE, -1, -1 },
	{ " cycles ,", 0x1003c, CORE, -1, -1, "cycles" },
};

static struct bad {
	const char *text;
	int code;
	const char *message;
} bad[] = {
	{ "INST_RETIERD.ANY", -ENOENT, "did you mean INST_RETIRED.ANY" },
	{ "FP_ARITH_INST_RETIRED.SCALAR_DOUBLE", -ENOENT, "on Haswell" },
	{ " , ", -EINVAL, "empty" },
	{ "cycles:p", -EINVAL, "'p' is neither" },
	{ "cycles:PMC99", -EINVAL, "'PMC99' is neither" },
	{ "cycles:c256", -EINVAL, "at most 0xff" },
	{ "cycles:PMC0:THRESHOLD", -EINVAL, "hexadecimal" },
	{ "CAS_COUNT_RD:PMC0", -EINVAL, "no event of the core unit" },
	{ "UNC_M_CAS_COUNT.RD:u", -EINVAL, "cannot tell user mode" },
	{ "ref-cycles:c1", -EINVAL, "no counter" },
	{ "GENERIC_EVENT:PMC0", -EINVAL, "needs its code" },
	{ "PWR_PKG_ENERGY:CONFIG=3", -EINVAL, "two codes" },
	{ "GENERIC_EVENT:CONFIG=c4:CONFIG=c5", -EINVAL, "two codes" },
	{ "cpu/cycles,event=0xc4/", -EINVAL, "two codes" },
	{ "cpu/event=0x3c,event=0xc0/", -EINVAL, "two codes" },
	{ "power/energy-gpu/", -ENOENT, "did you mean power/energy-" },
	{ "cpu/umask=1/", -EINVAL, "needs its code" },
	{ "cpu/event=0x3c", -EINVAL, "closing /" },
	{ "cpu/event=a3/", -EINVAL, "decimal" },
	{ "cpu/event=-1/", -EINVAL, "decimal" },
	{ "cpu/event=0xb7,offcore_rsp=1/", -EINVAL, "offcore_rsp" },
	{ "cpu/cmask=1,cycles/", -EINVAL, "before the other terms" },
	{ "uncore_imc_8/event=4/", -ENOENT, "no PMU" },
	{ "r10000000000000000", -EINVAL, "at most" },
	{ "r1000000000c0", -EINVAL, "no counter" },
};

static void check_good(void **state)
{
	const struct good *c = *state;
	struct pmg_event_list list = { 0 };
	struct pmg_error err;

	if (pmg_event_list_parse(&list, pmg_model_find("hsx"), c->text, &err) < 0)
		fail_msg("%s", err.message);
	assert_int_equal(list.count, 1);
	assert_int_equal(list.items[0].setting.config, c->config);
	assert_int_equal(list.items[0].unit, c->unit);
	assert_int_equal(list.items[0].instance, c->instance);
	assert_int_equal(list.items[0].counter, c->counter);
	assert_string_equal(list.items[0].name, c->name ? c->name : c->text);
	pmg_event_list_clear(&list);
}

static void check_bad(void **state)
{
	const struct bad *c = *state;
	struct pmg_event_list list = { 0 };
	struct pmg_error err;

	assert_int_equal(pmg_event_list_parse(&list, pmg_model_find("hsx"), c->text, &err),
			 c->code);
	if (!strstr(err.message, c->message))
		fail_msg("%s", err.message);
	pmg_event_list_clear(&list);
}

static void every_row_has_its_own_names_and_a_counter(void **state)
{
	(void)state;
	for (const struct pmg_model *const *model = pmg_models; *model; model++) {
		struct pmg_event_list list = { 0 };
		const struct pmg_event_row *row;
		char likwid[PMG_EVENT_NAME_SIZE];
		struct pmg_error err;

		for (size_t i = 0; (row = pmg_event_row_at(*model, i)); i++) {
			assert_ptr_equal(pmg_event_row_find(*model, row->name), row);
			assert_ptr_equal(pmg_event_row_find_in(*model, row->unit,
							       pmg_event_likwid_name(row, likwid)),
					 row);
			if (pmg_event_list_add(&list, *model, row->name, &err) < 0)
				fail_msg("%s: %s", (*model)->name, err.message);
		}
		assert_true(list.count > 0);
		pmg_event_list_clear(&list);
	}
}

int main(void)
{
	struct CMUnitTest tests[1 + PMG_COUNT(good) + PMG_COUNT(bad)] = {
		cmocka_unit_test(every_row_has_its_own_names_and_a_counter),
	};
	struct CMUnitTest *next = tests + 1;

	for (size_t i = 0; i < PMG_COUNT(good); i++)
		*next++ =
			(struct CMUnitTest){ good[i].text, check_good, .initial_state = &good[i] };
	for (size_t i = 0; i < PMG_COUNT(bad); i++)
		*next++ = (struct CMUnitTest){ bad[i].text, check_bad, .initial_state = &bad[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
