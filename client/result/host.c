#include "client/result/host.h"

#include <math.h>
#include <stdlib.h>

#include "client/base/array.h"
#include "client/base/error.h"
#include "client/base/ranges.h"

/* Work that is not the command's matters from this share on, and from this many seconds. */
#define SHARE_THAT_MATTERS 0.2
#define SECONDS_THAT_MATTER 0.1
/* A CPU is busy from this share of the time on, and two of the kernel's ticks of 10 ms. */
#define BUSY_SHARE 0.1
#define BUSY_SECONDS 0.015

#define REMEDIES                                                                               \
	"pin it to CPUs of its own with -C, make the CPUs the subject with -c, or count only " \
	"its threads with 'pmugate stat --source perf'"

bool pmg_host_make_cpus(struct pmg_host *host, size_t n, struct pmg_arena *arena)
{
	if (!PMG_ARENA_ARRAY(arena, host->cpus, n))
		return false;
	host->n_cpus = n;
	return true;
}

void pmg_host_count_domains(struct pmg_host *host)
{
	struct wire_cpuset domains[PMG_N_SCOPES] = { 0 }, numa_nodes = { 0 };

	for (size_t i = 0; i < host->n_cpus; i++) {
		const struct pmg_cpu *cpu = &host->cpus[i].cpu;

		for (unsigned scope = 0; scope < PMG_N_SCOPES; scope++)
			wire_cpuset_add(&domains[scope], cpu->domain[scope]);
		wire_cpuset_add(&numa_nodes, cpu->node);
	}
	for (unsigned scope = 0; scope < PMG_N_SCOPES; scope++)
		host->n_domains[scope] = wire_cpuset_count(&domains[scope]);
	host->n_numa_nodes = wire_cpuset_count(&numa_nodes);
}

static int compare_number(const void *number, const void *cpu)
{
	return PMG_COMPARE(*(const uint32_t *)number,
			   ((const struct pmg_host_cpu *)cpu)->cpu.domain[PMG_SCOPE_CPU]);
}

struct pmg_host_cpu *pmg_host_cpu(const struct pmg_host *host, uint32_t number)
{
	if (!host->n_cpus)
		return NULL;
	return bsearch(&number, host->cpus, host->n_cpus, sizeof(*host->cpus), compare_number);
}

char *pmg_host_measured_cpus(const struct pmg_host *host)
{
	unsigned *numbers PMG_AUTO_FREE = calloc(host->n_cpus + 1, sizeof(*numbers));
	size_t n = 0;

	if (!numbers)
		return NULL;
	for (size_t i = 0; i < host->n_cpus; i++)
		if (host->cpus[i].is_measured)
			numbers[n++] = host->cpus[i].cpu.domain[PMG_SCOPE_CPU];
	return pmg_format_ranges(numbers, n);
}

size_t pmg_host_cores_in(const struct pmg_host *host, unsigned scope, uint32_t id)
{
	struct wire_cpuset cores = { 0 };

	for (size_t i = 0; i < host->n_cpus; i++)
		if (host->cpus[i].cpu.domain[scope] == id)
			wire_cpuset_add(&cores, host->cpus[i].cpu.domain[PMG_SCOPE_CORE]);
	return wire_cpuset_count(&cores);
}

/* Whose work */

/* Where a busy time is uncertain, each share is the least that it can be. */
struct pmg_shares pmg_host_shares(const struct pmg_host *host)
{
	double command = host->work.command_seconds;
	double least_measured = 0, most_measured = 0, unmeasured = 0;

	for (const struct pmg_host_cpu *cpu = host->cpus; cpu < host->cpus + host->n_cpus; cpu++) {
		if (cpu->is_measured) {
			least_measured += cpu->least_busy;
			most_measured += cpu->most_busy;
		} else {
			unmeasured += cpu->most_busy;
		}
	}
	return (struct pmg_shares){
		.measured = least_measured,
		.others = fmax(least_measured - command, 0),
		.elsewhere = fmin(fmax(command - most_measured, 0), unmeasured),
	};
}

static bool matters(double part, double whole)
{
	return part > SECONDS_THAT_MATTER && part > SHARE_THAT_MATTERS * whole;
}

const char *pmg_host_disagreement(const struct pmg_host *host, struct pmg_arena *arena)
{
	if (!host->work.is_known || host->work.is_of_cpus)
		return NULL;

	struct pmg_shares shares = pmg_host_shares(host);
	if (matters(shares.others, shares.measured))
		return pmg_arena_format(arena,
					"others than the command did %.0f%% of the work on the "
					"measured CPUs; " REMEDIES,
					100 * shares.others / shares.measured);
	if (matters(shares.elsewhere, host->work.command_seconds))
		return pmg_arena_format(arena,
					"the command did %.0f%% of its work on CPUs that were not "
					"measured; " REMEDIES,
					100 * shares.elsewhere / host->work.command_seconds);
	return NULL;
}

static bool is_busy(double busy, double seconds)
{
	return busy > BUSY_SECONDS && busy > BUSY_SHARE * seconds;
}

enum pmg_activity_level pmg_cpu_in_run(const struct pmg_host *host, const struct pmg_host_cpu *cpu)
{
	if (!host->work.is_known)
		return PMG_CPU_PERHAPS_BUSY;
	if (is_busy(cpu->least_busy, host->seconds))
		return PMG_CPU_BUSY;
	return PMG_CPU_QUIET;
}

enum pmg_activity_level pmg_cpu_in_region(const struct pmg_host *host,
					  const struct pmg_host_cpu *cpu, double seconds)
{
	if (!host->work.is_known)
		return PMG_CPU_PERHAPS_BUSY;
	/* What it did beyond the rest of the run, it must have done in the region. */
	if (is_busy(cpu->least_busy - fmax(host->seconds - seconds, 0), seconds))
		return PMG_CPU_BUSY;
	/* The program's own threads may rest during a region, but a neighbour knows nothing of it.
	 */
	if (!cpu->is_measured && is_busy(cpu->least_busy, host->seconds))
		return PMG_CPU_BUSY;
	return is_busy(cpu->most_busy, seconds) ? PMG_CPU_PERHAPS_BUSY : PMG_CPU_QUIET;
}
