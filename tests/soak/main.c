#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "tests/soak/soak.h"

/* After so many operations everyone leaves, and the registers must be as they began. */
#define ROUND 2500
/* The simulated time that the machine works between two bursts of requests. */
#define STEP_NS 1000000

struct sim *sim;

static unsigned long seed, n_done;
static struct outcome {
	char *name;
	unsigned long count;
} outcomes[256];

void fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fprintf(stderr, "seed %lu, after %lu operations: ", seed, n_done);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
	va_end(args);
	exit(EXIT_FAILURE);
}

unsigned below(unsigned limit)
{
	return lrand48() % limit;
}

void note(const char *name)
{
	struct outcome *outcome = outcomes;

	while (outcome->name && strcmp(outcome->name, name) != 0)
		outcome++;
	CHECK(outcome + 1 < outcomes + PMG_COUNT(outcomes));
	if (!outcome->name)
		outcome->name = strdup(name);
	outcome->count++;
}

static char *dump(void)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	CHECK(out && !sim_print_dump(sim, out) && !fclose(out));
	return text;
}

static void check_registers(const char *before)
{
	char *after = dump();
	size_t line = 0;

	for (size_t i = 0; before[i] || after[i]; i++) {
		if (before[i] != after[i])
			fail("a register was\n%.40s\nand is\n%.40s", before + line, after + line);
		if (before[i] == '\n')
			line = i + 1;
	}
	free(after);
}

static void run_steadily(const struct sim_cpuset *cpus, enum sim_ring ring, unsigned ticks)
{
	struct sim_profile profile = { .amount[SIM_TICKS] = ticks };

	CHECK(!sim_work_steadily(sim, cpus, ring, &profile, STEP_NS));
}

/* Every CPU runs, so that a counter that stops for a single step is wrong. */
static void work(void)
{
	struct sim_cpuset all, one = { 0 };

	memset(&all, true, sizeof(all));
	one.has[below(sim_cpu_count(sim))] = true;
	run_steadily(&all, SIM_USER, 1 + below(2000));
	run_steadily(&one, SIM_KERNEL, 1 + below(1000));
	CHECK(!sim_advance(sim, STEP_NS));
}

/* Returns once the daemon has finished all that the clients have caused. */
static void settle(void)
{
	CHECK(!sim_advance(sim, 0));
}

static void run_round(unsigned long end)
{
	while (n_done < end) {
		n_done += clients_act(end - n_done);
		if (!below(4)) {
			settle();
			outsiders_act();
		}
		work();
	}
	clients_leave();
	settle();
	outsiders_leave();
}

int main(int argc, char **argv)
{
	if (argc != 3 || !getenv("PMUGATE_SOCKET") || sim_attach(NULL, &sim) < 0) {
		fputs("Usage: PMUGATE_SOCKET=... PMUSIM_STATE=... soak SEED OPERATIONS\n", stderr);
		return 2;
	}
	unsigned long total = strtoul(argv[2], NULL, 0);
	char *before = dump();

	seed = strtoul(argv[1], NULL, 0);
	srand48(seed);
	CHECK(!sim_set_fault(sim, SIM_STILL, NULL, 1));
	while (n_done < total) {
		run_round(n_done + ROUND < total ? n_done + ROUND : total);
		check_registers(before);
	}
	free(before);
	for (struct outcome *outcome = outcomes; outcome->name; outcome++)
		printf("%lu\t%s\n", outcome->count, outcome->name);
	return 0;
}
