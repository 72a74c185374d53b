/*
 * Runs arch/'s detection on a dump, for test_dumps.py. Each line of stdin is eight hex numbers:
 *
 *   0 CPU LEAF SUBLEAF EAX EBX ECX EDX     or     1 CPU MSR 0 LOW HIGH 0 0
 *
 * It prints what it found on the CPU that its argument names, or on CPU 0, as one JSON object.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arch/rdt.h"

#define MAX_CPUS 1024
#define MAX_LINES 200000

enum kind {
	CPUID,
	MSR
};

static struct line {
	uint32_t kind, cpu, key, subleaf, regs[4];
} lines[MAX_LINES];
static size_t n_lines;

static const uint32_t *look_up(enum kind kind, const uint32_t *cpu, uint32_t key, uint32_t subleaf)
{
	static const uint32_t zeros[4];

	for (const struct line *line = lines; line < lines + n_lines; line++)
		if (line->kind == kind && line->cpu == *cpu && line->key == key &&
		    line->subleaf == subleaf)
			return line->regs;
	return zeros;
}

static void read_cpuid(void *cpu, uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
	memcpy(regs, look_up(CPUID, cpu, leaf, subleaf), 4 * sizeof(*regs));
}

static uint64_t read_msr(void *cpu, uint32_t address)
{
	const uint32_t *halves = look_up(MSR, cpu, address, 0);

	return (uint64_t)halves[1] << 32 | halves[0];
}

/* Returns the number of CPUs. */
static size_t read_lines(void)
{
	size_t n_cpus = 0;
	char text[128];

	while (n_lines < MAX_LINES && fgets(text, sizeof(text), stdin)) {
		struct line *line = &lines[n_lines++];
		char *rest = text;

		line->kind = strtoul(rest, &rest, 16);
		line->cpu = strtoul(rest, &rest, 16);
		line->key = strtoul(rest, &rest, 16);
		line->subleaf = strtoul(rest, &rest, 16);
		for (size_t i = 0; i < PMG_COUNT(line->regs); i++)
			line->regs[i] = strtoul(rest, &rest, 16);
		if (line->cpu >= n_cpus && line->cpu < MAX_CPUS)
			n_cpus = line->cpu + 1;
	}
	return n_cpus;
}

/* As if the kernel saw one socket, one die and one L3, so that all else is the model's work. */
static void print_domains(const struct pmg_model *model, size_t n_cpus)
{
	static struct pmg_location locations[MAX_CPUS];
	size_t n_domains[PMG_N_SCOPES];

	for (uint32_t cpu = 0; cpu < n_cpus; cpu++) {
		struct pmg_machine_reader reader = { read_cpuid, read_msr, &cpu };

		locations[cpu] = (struct pmg_location){ .cpu = cpu, .core = cpu };
		model->locate(&locations[cpu], &reader);
	}
	pmg_number_domains(locations, n_cpus, n_domains);
	printf("\"dies\": %zu, \"l3_of_cpu\": [", n_domains[PMG_SCOPE_DIE]);
	for (size_t i = 0; i < n_cpus; i++)
		printf("%s%u", i ? ", " : "", locations[i].index[PMG_SCOPE_L3]);
	printf("], ");
}

static void print_widths(const struct pmg_pmu *pmu)
{
	const struct pmg_unit *core = pmg_pmu_unit(pmu, PMG_UNIT_CORE);
	const struct pmg_unit *rdt = pmg_pmu_unit(pmu, PMG_UNIT_RDT);

	printf("\"fixed\": %d, \"bits\": [%u, %u], \"missing\": %u, \"any thread\": %d, ",
	       __builtin_popcount(core->counters & ~PMG_GENERAL_COUNTERS), core->banks[0].bits,
	       core->banks[1].bits, (unsigned)core->missing,
	       !!(core->client_bits & PMG_ANY_THREAD));
	if (rdt && rdt->counters)
		printf("\"tags\": %u, \"tag bytes\": %u, \"traffic bits\": %u, ",
		       (unsigned)rdt->rmids.count, (unsigned)rdt->rmids.bytes,
		       pmg_bank_of(rdt, PMG_RDT_TOTAL)->bits);
}

int main(int argc, char **argv)
{
	static struct pmg_pmu pmu;
	uint32_t first = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
	struct pmg_machine_reader reader = { read_cpuid, read_msr, &first, .nodes_per_l3 = 1 };
	size_t n_cpus = read_lines();

	printf("{");
	if (pmg_pmu_detect(&pmu, &reader)) {
		printf("\"model\": \"%s\", \"hz\": %llu, ", pmu.model->name,
		       (unsigned long long)pmu.base_hz);
		print_widths(&pmu);
		if (pmu.model->locate)
			print_domains(pmu.model, n_cpus);
	}
	for_each_unit (unit, &pmu) {
		printf("\"%s\": %d, ", unit->name,
		       __builtin_popcount(unit->counters & PMG_GENERAL_COUNTERS));
		if (unit->count_instances)
			printf("\"%s boxes\": %zu, ", unit->name,
			       unit->count_instances(unit, &reader));
	}
	printf("\"brand\": \"%s\"}\n", pmu.brand);
	return 0;
}
