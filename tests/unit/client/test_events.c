#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "arch/events/events.h"
#include "client/base/error.h"
#include "client/events/event.h"

#define CORE PMG_UNIT_CORE
#define IMC PMG_UNIT_IMC
#define SLICE PMG_UNIT_SLICE
#define PCU PMG_UNIT_PCU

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

/* Filters and extra registers, at the places that Intel's manuals give. */
static struct filtered {
	const char *arch, *text;
	enum pmg_unit_id unit;
	struct pmg_setting setting;
	int instance;
} filtered[] = {
	{ "hsx",
	  "OFFCORE_RESPONSE_0_OPTIONS:PMC0:MATCH0=0x8fff:MATCH1=0x60040",
	  CORE,
	  { 0x101b7, { 0x600408fff } },
	  -1 },
	{ "hsx",
	  "OFFCORE_RESPONSE_1_REMOTE_DRAM:PMC1:MATCH0=1",
	  CORE,
	  { 0x101bb, { 0x67f800001 } },
	  -1 },
	{ "bdx", "OFFCORE_RESPONSE:ocr_msr_val=0x10001", CORE, { 0x101b7, { 0x10001 } }, -1 },
	{ "skx",
	  "cpu/event=0xb7,umask=1,offcore_rsp=0x10002,period=2003/",
	  CORE,
	  { 0x101b7, { 0x10002 } },
	  -1 },
	{ "skx", "cpu/config=0x1bb,config1=0x10002/", CORE, { 0x101bb, { 0x10002 } }, -1 },
	{ "skx", "cpu/event=0xc6,umask=1,frontend=0x12/", CORE, { 0x101c6, { 0x12 } }, -1 },
	{ "skx", "CYCLE_ACTIVITY_STALLS_LDM_PENDING:PMC0", CORE, { 0x140114a3 }, -1 },
	{ "hsx", "LLC_LOOKUP_ANY:CBOX17C0:STATE=0x1", SLICE, { 0x1134, { 0x20000 } }, 17 },
	{ "hsx", "UNC_C_LLC_LOOKUP.ANY", SLICE, { 0x1134, { 0xfe0000 } }, -1 },
	{ "skx", "LLC_LOOKUP_DATA_READ:CBOX27C1", SLICE, { 0x334, { 0x7fe0000 } }, 27 },
	{ "hsx",
	  "GENERIC_EVENT:CBOX0C0:CONFIG=34:UMASK=41:NID=2:STATE=1f",
	  SLICE,
	  { 0x4134, { 0x3e0000, 2 } },
	  0 },
	{ "hsx", "TOR_INSERTS_OPCODE:CBOX1C0:OPCODE=0x2", SLICE, { 0x135, { 0, 0x18200000 } }, 1 },
	{ "hsx",
	  "UNC_C_TOR_INSERTS.OPCODE:opc=0x1c8:tid=0x3e",
	  SLICE,
	  { 0x80135, { 0x3e, 0x1c800000 } },
	  -1 },
	{ "bdx",
	  "cbox/UNC_C_TOR_INSERTS.OPCODE,filter_opc=0x1c8,filter_tid=0x3e/",
	  SLICE,
	  { 0x80135, { 0x3e, 0x1c800000 } },
	  -1 },
	{ "hsx",
	  "uncore_cbox_3/event=0x35,umask=3,config1=0x1820000000000000/",
	  SLICE,
	  { 0x335, { 0, 0x18200000 } },
	  3 },
	{ "hsx", "UNC_C_CLOCKTICKS:one_unit", SLICE, { 0 }, 0 },
	{ "skx", "UNC_CHA_TOR_INSERTS.IA_MISS", SLICE, { 0x2135, { 0, 0x3b } }, -1 },
	{ "skx",
	  "UNC_CHA_TOR_INSERTS.IA_MISS:filter1=0x40432",
	  SLICE,
	  { 0x2135, { 0, 0x40432 } },
	  -1 },
	{ "skx",
	  "cha/UNC_CHA_TOR_INSERTS.IA_MISS,config1=0x40432/",
	  SLICE,
	  { 0x2135, { 0, 0x40432 } },
	  -1 },
	{ "skx",
	  "cha/UNC_CHA_TOR_INSERTS.IA_MISS,config1=0x4043200000000/",
	  SLICE,
	  { 0x2135, { 0, 0x40432 } },
	  -1 },
	{ "skx",
	  "uncore_cha_2/event=0x35,umask=0x21,filter_opc0=0x202,filter_loc/",
	  SLICE,
	  { 0x2135, { 0, 0x40432 } },
	  2 },
	{ "skx", "TOR_INSERTS_IA_MISS:CBOX0C0:OPCODE=0x202", SLICE, { 0x2135, { 0, 0x40433 } }, 0 },
	{ "hsx", "pcu/event=0x80,occ_sel=3/", PCU, { 0xc080 }, -1 },
	{ "hsx", "uncore_pcu/event=0x80,umask=0xc0/", PCU, { 0xc080 }, -1 },
	{ "hsx", "GENERIC_EVENT:WBOX1:CONFIG=80:OCCUPANCY=3", PCU, { 0xc080 }, -1 },
	{ "skx",
	  "POWER_STATE_OCCUPANCY_CORES_C0:WBOX1:THRESHOLD=2:OCC_INVERT:OCC_EDGEDETECT",
	  PCU,
	  { 0xc2004080 },
	  -1 },
	{ "hsx", "pcu/event=0xc,filter_band1=20/", PCU, { 0x0c, { 0x1400 } }, -1 },
	{ "hsx", "GENERIC_EVENT:WBOX0:CONFIG=b:OCC_FILTER=0x14", PCU, { 0x0b, { 0x14 } }, -1 },
	{ "hsx", "uncore_qpi_1/event=0x102,umask=8/", PMG_UNIT_LINK, { 0x200802 }, 1 },
	{ "hsx", "CLOCKTICKS:QBOX0C0", PMG_UNIT_LINK, { 0x14 }, 0 },
	{ "hsx", "RING_BL_USED_ANY:SBOX3C0", PMG_UNIT_SBOX, { 0xf1d }, 3 },
	{ "skx", "TXL_FLITS_ALL_DATA:SBOX2C0", PMG_UNIT_LINK, { 0xf02 }, 2 },
	{ "skx",
	  "uncore_iio_5/event=0x83,umask=4,ch_mask=2,fc_mask=7,thresh=0x100/",
	  PMG_UNIT_IIO,
	  { 0x702100000483 },
	  5 },
	{ "skx", "UNCORE_CLOCK:UBOXFIX", PMG_UNIT_UBOX, { 0xff }, -1 },
	{ "skx", "msr/aperf,name=a/", PMG_UNIT_CLOCKS, { 1 }, -1 },
	{ "skx", "cstate_core/c6-residency/", PMG_UNIT_CORE_SLEEP, { 6 }, -1 },
	{ "skx", "cstate_pkg/c6-residency/", PMG_UNIT_SOCKET_SLEEP, { 6 }, -1 },
};

static struct bad {
	const char *text;
	int code;
	const char *message;
} bad[] = {
	{ "INST_RETIERD.ANY", -ENOENT, "did you mean INST_RETIRED.ANY" },
	{ "FP_ARITH_INST_RETIRED.SCALAR_DOUBLE", -ENOENT, "on Haswell" },
	{ " , ", -EINVAL, "empty" },
	{ "cycles:p", -EINVAL, "needs PEBS" },
	{ "cpu/event=0xcd,umask=1,ldlat=4/", -EINVAL, "needs PEBS" },
	{ "cycles:PMC2:IN_TRANS", -EINVAL, "does not allow" },
	{ "cycles:STATE=1", -EINVAL, "'STATE' is neither" },
	{ "CLOCKTICKS", -EINVAL, "several units" },
	{ "OFFCORE_RESPONSE:MATCH0=1", -EINVAL, "would count 0" },
	{ "OFFCORE_RESPONSE", -EINVAL, "would count 0" },
	{ "OFFCORE_RESPONSE:MATCH0=0xffff:MATCH1=1", -EINVAL, "a bit that the register lacks" },
	{ "cpu/cycles,offcore_rsp=0x10001/", -EINVAL, "ignores" },
	{ "UNC_C_LLC_LOOKUP.ANY:STATE=0", -EINVAL, "lets nothing through" },
	{ "UNC_C_LLC_LOOKUP.ANY:OPCODE=0x182", -EINVAL, "ignores" },
	{ "cbox/filter_state=1,UNC_C_LLC_LOOKUP.ANY/", -EINVAL, "before the other terms" },
	{ "LLC_LOOKUP_ANY:CBOX18C0", -EINVAL, "'CBOX18C0' is neither" },
	{ "pcu/event=0x80/", -EINVAL, "no counter" },
	{ "pcu/event=0x80,umask=1/", -EINVAL, "no counter" },
	{ "pcu/event=0x80,occ_sel=1,thresh=0x40/", -EINVAL, "at most 0x1f" },
	{ "cstate_core/event=3/", -EINVAL, "cannot use the term" },
	{ "cha/event=0/", -ENOENT, "no PMU" },
	{ "cycles:PMC99", -EINVAL, "'PMC99' is neither" },
	{ "cycles:c256", -EINVAL, "at most 0xff" },
	{ "cycles:PMC0:THRESHOLD", -EINVAL, "hexadecimal" },
	{ "CAS_COUNT_RD:PMC0", -EINVAL, "no event of the core unit" },
	{ "UNC_M_CAS_COUNT.RD:u", -EINVAL, "cannot tell user mode" },
	{ "ref-cycles:c1", -EINVAL, "no counter" },
	{ "GENERIC_EVENT:PMC0", -EINVAL, "needs its code" },
	{ "PWR_PKG_ENERGY:CONFIG=3", -EINVAL, "takes no modifiers" },
	{ "cycles:CONFIG=3", -EINVAL, "two codes" },
	{ "GENERIC_EVENT:CONFIG=c4:CONFIG=c5", -EINVAL, "two codes" },
	{ "cpu/cycles,event=0xc4/", -EINVAL, "two codes" },
	{ "cpu/event=0x3c,event=0xc0/", -EINVAL, "two codes" },
	{ "power/energy-gpu/", -ENOENT, "did you mean power/energy-" },
	{ "cpu/umask=1/", -EINVAL, "needs its code" },
	{ "cpu/event=0x3c", -EINVAL, "closing /" },
	{ "cpu/event=a3/", -EINVAL, "decimal" },
	{ "cpu/event=-1/", -EINVAL, "decimal" },
	{ "cpu/event=0xc6,frontend=1/", -EINVAL, "the term 'frontend'" },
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

static void check_filtered(void **state)
{
	const struct filtered *c = *state;
	struct pmg_event_list list = { 0 };
	struct pmg_error err;

	if (pmg_event_list_add(&list, pmg_model_find(c->arch), c->text, &err) < 0)
		fail_msg("%s", err.message);
	assert_int_equal(list.items[0].unit, c->unit);
	assert_int_equal(list.items[0].setting.config, c->setting.config);
	assert_int_equal(list.items[0].setting.extra[0], c->setting.extra[0]);
	assert_int_equal(list.items[0].setting.extra[1], c->setting.extra[1]);
	assert_int_equal(list.items[0].instance, c->instance);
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
			/* Some are refused without a value, which their description asks for. */
			bool needs_value = strstr(row->description, "; give ");
			if ((pmg_event_list_add(&list, *model, row->name, &err) < 0) != needs_value)
				fail_msg("%s: %s: %s", (*model)->name, row->name, err.message);
		}
		assert_true(list.count > 0);
		pmg_event_list_clear(&list);
	}
}

int main(void)
{
	struct CMUnitTest tests[1 + PMG_COUNT(good) + PMG_COUNT(filtered) + PMG_COUNT(bad)] = {
		cmocka_unit_test(every_row_has_its_own_names_and_a_counter),
	};
	struct CMUnitTest *next = tests + 1;

	for (size_t i = 0; i < PMG_COUNT(good); i++)
		*next++ =
			(struct CMUnitTest){ good[i].text, check_good, .initial_state = &good[i] };
	for (size_t i = 0; i < PMG_COUNT(filtered); i++)
		*next++ = (struct CMUnitTest){ filtered[i].text, check_filtered,
					       .initial_state = &filtered[i] };
	for (size_t i = 0; i < PMG_COUNT(bad); i++)
		*next++ = (struct CMUnitTest){ bad[i].text, check_bad, .initial_state = &bad[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
