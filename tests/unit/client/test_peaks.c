/* Which ceilings a result gets, on a node of two sockets with four cores each. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "client/analysis/peak_store.h"

#define HEADER "pmugate-peaks 1\n"
#define OF_NODE HEADER "memory\t200\t0-7\t8\t2\t2\t2\ndp\t400\t0-7\t8\t2\t2\t2\n"
#define OF_CORE "memory\t12\t5\t1\t1\t1\t1\ndp\t70\t5\t1\t1\t1\t1\n"
/* Skylake's data sheet: 6 channels of 2666 MT/s, and 32 operations a cycle at 2 GHz. */
#define NOMINAL_SOCKET 127.968
#define NOMINAL_CORE 64

static struct peaks_case {
	const char *name, *stored;
	size_t n_cpus;
	double memory, dp;
	bool is_measured, is_damaged;
} cases[] = {
	{ "nothing stored", HEADER, 2, NOMINAL_SOCKET, 2 * NOMINAL_CORE },
	{ "the same CPUs", OF_NODE, 8, 200, 400, true },
	{ "a part of the sockets that were measured", OF_NODE, 2, 100, 100, true },
	{ "the same shape comes first", OF_NODE OF_CORE, 1, 12, 70, true },
	{ "one core tells nothing of two", HEADER OF_CORE, 2, NOMINAL_SOCKET, 2 * NOMINAL_CORE },
	{ "no header", OF_CORE, 1, NOMINAL_SOCKET, NOMINAL_CORE, false, true },
	{ "a negative peak", OF_NODE "sp\t-1\t0\t1\t1\t1\t1\n", 1, NOMINAL_SOCKET, NOMINAL_CORE,
	  false, true },
	{ "no cores", HEADER "dp\t1\t0\t0\t1\t1\t1\n", 1, NOMINAL_SOCKET, NOMINAL_CORE, false,
	  true },
	{ "a torn line", HEADER "memory\t2", 1, NOMINAL_SOCKET, NOMINAL_CORE, false, true },
};

static struct pmg_result *make_result(size_t n_measured)
{
	struct pmg_schema *schema PMG_CLEANUP(pmg_schema_releasep) = pmg_schema_new(0, 0, 0);
	struct pmg_result *result = pmg_result_new(schema);
	struct pmg_host *host = pmg_result_add_host(result, "node");

	result->arch = "skx";
	result->brand = "Xeon(R) 1";
	result->base_hz = 2000000000;
	assert_true(pmg_host_make_cpus(host, 8, &result->arena));
	for (uint32_t i = 0; i < 8; i++) {
		host->cpus[i].cpu = (struct pmg_cpu){ { i, i, i / 4, i / 4, i / 4 }, i / 4 };
		host->cpus[i].is_measured = i < n_measured;
	}
	return result;
}

static void check_ceilings(void **state)
{
	const struct peaks_case *c = *state;
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = make_result(c->n_cpus);
	char home[] = "/tmp/pmgXXXXXX", folder[64], path[128];
	struct pmg_ceilings ceilings;
	struct pmg_error err;

	assert_non_null(mkdtemp(home));
	setenv("XDG_DATA_HOME", home, 1);
	snprintf(folder, sizeof(folder), "%s/pmugate", home);
	snprintf(path, sizeof(path), "%s/xeon-r-1-2s-2n-8c.peaks", folder);
	mkdir(folder, 0700);
	FILE *file = fopen(path, "we");
	assert_non_null(file);
	fputs(c->stored, file);
	fclose(file);

	int r = pmg_ceilings_of(result, &ceilings, &err);
	unlink(path);
	rmdir(folder);
	rmdir(home);
	assert_int_equal(r, c->is_damaged ? -EINVAL : 0);
	if (c->is_damaged)
		assert_non_null(strstr(err.message, path));
	assert_int_equal(ceilings.of[PMG_PEAK_MEMORY].is_measured, c->is_measured);
	assert_true(ceilings.of[PMG_PEAK_MEMORY].value == c->memory);
	assert_true(ceilings.of[PMG_PEAK_DP].value == c->dp);
}

int main(void)
{
	struct CMUnitTest tests[PMG_COUNT(cases)];

	for (size_t i = 0; i < PMG_COUNT(cases); i++)
		tests[i] = (struct CMUnitTest){ cases[i].name, check_ceilings,
						.initial_state = &cases[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
