#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "client/machine/cpulist.h"

/*
 * Two sockets of four cores with two threads, numbered as Linux does: socket 0 has CPUs 0-3 and
 * their siblings 8-11. Each socket has two NUMA nodes of two cores.
 */
static struct pmg_machine *machine_new(unsigned cpuset, unsigned offline)
{
	struct pmg_machine *machine = calloc(1, sizeof(*machine) + 16 * sizeof(struct pmg_cpu));

	for (unsigned cpu = 0; cpu < 16; cpu++) {
		unsigned core = cpu % 8, socket = core / 4;
		if (!(offline >> cpu & 1))
			machine->cpus[machine->n_cpus++] = (struct pmg_cpu){
				.domain = { cpu, core, socket, socket, socket },
				.node = core / 2,
				.allowed = !cpuset || (cpuset >> cpu & 1),
			};
	}
	return machine;
}

static struct list_case {
	const char *name, *text;
	const char *cpus, *error;
	unsigned cpuset, offline; /* masks; a cpuset of 0 has every CPU */
} cases[] = {
	{ "order is kept", "5,0,2-4", "5 0 2 3 4" },
	{ "a range may fall", "3-0", "3 2 1 0" },
	{ "plain numbers are the kernel's in a cpuset too", "4,0", "4 0", .cpuset = 0xf0 },
	{ "blanks and letter case", " s1 : 0 - 1 ,\t2\r\n", "4 5 6" },
	{ "indices take cores first", "S0:2-5", "2 3 8 9" },
	{ "indices of the node take all cores first", "N:6-9", "6 7 8 9" },
	{ "L: with a domain", "L:S1:0,4", "4 12" },
	{ "L: alone is the node", "L:0-1", "4 5", .cpuset = 0xf0 },
	{ "an index past the end wraps", "S1:9", "5" },
	{ "a whole domain has siblings adjacent", "S1", "4 12 5 13 6 14 7 15" },
	{ "a NUMA node", "M1", "2 10 3 11" },
	{ "a cache and a die", "C1:0@D0:1", "4 1" },
	{ "a domain is limited to the cpuset", "N", "1 9 6", .cpuset = 0x242 },
	{ "a lone second thread counts as a core", "S0:0-1", "8 1", .cpuset = 0x302 },
	{ "an expression", "E:N:4", "0 8 1 9" },
	{ "one thread of each core", "E:N:4:1:2", "0 1 2 3" },
	{ "chunks with an offset", "E:S1:3:2:4:2", "5 13 7" },
	{ "an expression wraps", "E:S0:3:1:3:4", "2 11 1" },
	{ "scatter", "S:scatter:5", "0 4 1 5 2" },
	{ "scatter over uneven domains", "S:scatter", "0 4 1 2", .cpuset = 0x17 },
	{ "balanced", "S:balanced:4", "0 8 4 12" },
	{ "cbalanced", "S:cbalanced:4", "0 1 4 5" },
	{ "balanced with a remainder", "M:balanced:5", "0 8 2 4 6" },
	{ "parts are joined", "S1:0@0-1@E:M3:1", "4 0 1 6" },

	{ "empty", "", .error = "at the end" },
	{ "no such CPU", "14-16", .error = "no CPU 16 online; this machine has 0-15" },
	{ "an offline CPU", "3", .error = "this machine has 0-2,4,6-15", .offline = 0x28 },
	{ "a repeated CPU", "S0:0@0", .error = "CPU 0 twice" },
	{ "no such socket", "S2:0", .error = "no socket 2; this machine has 0-1" },
	{ "a socket outside the cpuset", "S0", .error = "no CPU in socket 0; it has some in 1",
	  .cpuset = 0xf0 },
	{ "more indices than CPUs", "S0:0-8", .error = "more than the 8 CPUs" },
	{ "an expression that is too long", "E:M0:5", .error = "more than the 4 CPUs" },
	{ "scattering too many", "S:scatter:17", .error = "more than the 16 CPUs" },
	{ "a chunk without a stride", "E:N:4:1", .error = "expected ':'" },
	{ "a chunk of 0", "E:N:4:0:2", .error = "above 0 at '0:2'" },
	{ "a number that would wrap", "4294967296", .error = "a smaller number" },
	{ "a negative number", "-1", .error = "at '-1'" },
	{ "an open range", "1-", .error = "a number at the end" },
	{ "a blank is no comma", "0 1", .error = "at '1'" },
	{ "a socket without a number", "S:0", .error = "a number at ':0'" },
	{ "an unknown domain", "X0", .error = "(N, Sn, Dn, Cn or Mn) at 'X0'" },
};

static void check_list(void **state)
{
	const struct list_case *c = *state;
	struct pmg_machine *machine PMG_AUTO_FREE = machine_new(c->cpuset, c->offline);
	struct pmg_cpulist *list PMG_AUTO_FREE = NULL;
	struct pmg_error err = { "" };

	int r = pmg_cpulist_parse(machine, c->text, &list, &err);
	if (c->error) {
		assert_int_equal(pmg_exit_status(r), 64);
		assert_null(list);
		if (!strstr(err.message, c->error))
			fail_msg("%s", err.message);
		return;
	}

	assert_string_equal(err.message, "");
	char text[64] = "";
	for (size_t i = 0; i < list->n; i++)
		sprintf(text + strlen(text), i ? " %u" : "%u", list->cpus[i]);
	assert_string_equal(text, c->cpus);
}

static void default_is_the_served_part_of_the_affinity(void **state)
{
	(void)state;
	struct pmg_machine *machine PMG_AUTO_FREE = machine_new(0, 0xfffc);
	struct pmg_cpulist *list PMG_AUTO_FREE = NULL, *none = NULL;
	unsigned here = sched_getcpu();

	machine->cpus[0].domain[PMG_SCOPE_CPU] = here;
	machine->cpus[1].domain[PMG_SCOPE_CPU] = WIRE_MAX_CPUS - 1;
	assert_int_equal(pmg_cpulist_default(machine, &list, NULL), 0);
	assert_int_equal(list->n, 1);
	assert_int_equal(list->cpus[0], here);

	machine->cpus[0].domain[PMG_SCOPE_CPU] = WIRE_MAX_CPUS - 2;
	assert_int_equal(pmg_cpulist_default(machine, &none, NULL), -ENODEV);
}

int main(void)
{
	struct CMUnitTest tests[PMG_COUNT(cases) + 1] = {
		cmocka_unit_test(default_is_the_served_part_of_the_affinity),
	};
	for (size_t i = 0; i < PMG_COUNT(cases); i++)
		tests[i + 1] = (struct CMUnitTest){ cases[i].name, check_list,
						    .initial_state = &cases[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
