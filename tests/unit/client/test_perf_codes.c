/* What the perf source asks of the kernel, on CPUs and kernels that this host is not. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include <cmocka.h>

#include "client/source/perf/perf.h"

#define FLOPS "fp_ret_sse_avx_ops.all"

static struct code_case {
	const char *name, *model, *event;
	uint32_t type;
	uint64_t config;
	const char *refusal;
	const char *release;
	bool merges;	  /* an old kernel that has the change all the same */
	uint32_t missing; /* counters */
} cases[] = {
	{ "Intel's reference cycles go by name", "spr", "ref-cycles", PERF_TYPE_HARDWARE,
	  PERF_COUNT_HW_REF_CPU_CYCLES },
	{ "AMD's go by code", "zen4", "ref-cycles", PERF_TYPE_RAW, 0x100000120 },
	{ "a guest's slots go on a general counter", "spr", "slots", PERF_TYPE_RAW, 0x01a4,
	  .missing = UINT32_MAX << PMG_FIXED(3) },
	{ "misses in flight are never merged", "zen3", "ls_alloc_mab_count",
	  .refusal = "does not give", .release = "6.12.0" },
	{ "FLOPs on a new kernel", "zen3", "r0f03", PERF_TYPE_RAW, 0x0f03, .release = "5.10.0" },
	{ "FLOPs on an old kernel", "zen2", FLOPS, .refusal = "from 5.6", .release = "4.18.0-80" },
	{ "FLOPs on an old kernel that merges", "zen2", "r0f03", PERF_TYPE_RAW, 0x0f03,
	  .release = "4.18.0-553", .merges = true },
};
static const struct code_case *current;
static unsigned n_counters_taken;

int uname(struct utsname *host)
{
	snprintf(host->release, sizeof(host->release), "%s", current->release);
	return 0;
}

/* A kernel with six counters, which refuses a group that does not fit them. */
long syscall(long number, ...)
{
	va_list arguments;

	va_start(arguments, number);
	const struct perf_event_attr *attr = va_arg(arguments, const struct perf_event_attr *);
	va_end(arguments);
	assert_int_equal(number, SYS_perf_event_open);
	n_counters_taken += current->merges && (attr->config & 0xff) == 0x03 ? 2 : 1;
	errno = EINVAL;
	return n_counters_taken > 6 ? -1 : dup(STDERR_FILENO);
}

static void check_case(void **state)
{
	const struct code_case *c = current = *state;
	struct pmg_machine *host PMG_AUTO_FREE = calloc(1, sizeof(*host) + sizeof(host->cpus[0]));
	struct pmg_event_list list PMG_CLEANUP(pmg_event_list_clear) = { 0 };
	struct pmg_perf_code code;

	n_counters_taken = 0;
	host->n_cpus = 1;
	snprintf(host->arch, sizeof(host->arch), "%s", c->model);
	pmg_pmu_nominal(&host->pmu, pmg_model_find(c->model));
	host->pmu.units[PMG_UNIT_CORE].counters &= ~c->missing;
	assert_int_equal(pmg_event_list_add(&list, host->pmu.model, c->event, NULL), 0);

	struct pmg_perf *perf = pmg_perf_new(host);
	const char *refusal = pmg_perf_encode(perf, list.items, &code);
	pmg_perf_free(perf);
	if (c->refusal) {
		assert_non_null(refusal);
		assert_non_null(strstr(refusal, c->refusal));
		return;
	}
	assert_null(refusal);
	assert_int_equal(code.type, c->type);
	assert_int_equal(code.config, c->config);
}

int main(void)
{
	struct CMUnitTest tests[PMG_COUNT(cases)];

	for (size_t i = 0; i < PMG_COUNT(cases); i++)
		tests[i] = (struct CMUnitTest){ cases[i].name, check_case,
						.initial_state = &cases[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
