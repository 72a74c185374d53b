/* The words of pmusim's command line. */
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

#include "tests/sim/pmusim/pmusim.h"

static const struct {
	const char *name;
	enum sim_fault fault;
	uint64_t value; /* 0: the word gives it */
} faults[] = {
	{ "still", SIM_STILL, 1 },
	{ "quiet", SIM_QUIET, 1 },
	{ "asleep", SIM_ASLEEP, 1 },
	{ "watchdog", SIM_WATCHDOG, 1 },
	{ "lockdown", SIM_LOCKDOWN, 1 },
	{ "writes-off", SIM_WRITES_OFF, 1 },
	{ "no-mmio", SIM_NO_MMIO, 1 },
	{ "no-msr-driver", SIM_OPEN_ERROR, ENOENT },
	{ "msr-eacces", SIM_OPEN_ERROR, EACCES },
	{ "msr-eperm", SIM_OPEN_ERROR, EPERM },
	{ "left-by-likwid", SIM_LEFT_BY_LIKWID, 1 },
	{ "resctrl", SIM_RESCTRL, 1 },
	{ "no-mounts", SIM_NO_MOUNTS, 1 },
	{ "rdt-assigning", SIM_RDT_ASSIGNING, 1 },
	{ "rdt-error", SIM_RDT_ERROR, 1 },
	{ "rdt-unavailable", SIM_RDT_UNAVAILABLE, 1 },
	{ "rdt-redefined", SIM_RDT_REDEFINED, 1 },
	{ "kill-after", SIM_KILL_AFTER, 0 },
	{ "perf-cuts-in", SIM_PERF_CUTS_IN, 0 },
	{ "job-cuts-in", SIM_JOB_CUTS_IN, 0 },
	{ "rdpmc", SIM_RDPMC, 0 },
	{ "offline", SIM_OFFLINE, 1 },
	{ "absent", SIM_ABSENT, 1 },
	{ "unadvertised", SIM_UNADVERTISED, 1 },
	{ "drops-writes", SIM_DROPS_WRITES, 1 },
	{ "frozen", SIM_FROZEN, 1 },
	{ "all-ones", SIM_ALL_ONES, 1 },
	{ "unpopulated", SIM_UNPOPULATED, 1 },
	{ "phantom", SIM_PHANTOM, 1 },
	{ "hidden", SIM_HIDDEN, 1 },
	{ "short-reads", SIM_SHORT_READS, 1 },
	{ "doubled", SIM_DOUBLED, 1 },
	{ "wrong-umask", SIM_WRONG_UMASK, 0 },
	{ "tear", SIM_TEAR, 1 },
};

static const char *const quantities[] = {
	[SIM_TICKS] = "ticks",
	[SIM_INSTRUCTIONS] = "instructions",
	[SIM_CYCLES] = "cycles",
	[SIM_REF_CYCLES] = "ref-cycles",
	[SIM_SCALAR_DP] = "dp-scalar",
	[SIM_SCALAR_SP] = "sp-scalar",
	[SIM_128_DP] = "dp-128",
	[SIM_128_SP] = "sp-128",
	[SIM_256_DP] = "dp-256",
	[SIM_256_SP] = "sp-256",
	[SIM_512_DP] = "dp-512",
	[SIM_512_SP] = "sp-512",
	[SIM_BRANCHES] = "branches",
	[SIM_BRANCH_MISSES] = "branch-misses",
	[SIM_ICACHE_MISSES] = "icache-misses",
	[SIM_L2_READ_BYTES] = "l2-read",
	[SIM_L2_WRITE_BYTES] = "l2-write",
	[SIM_L3_READ_BYTES] = "l3-read",
	[SIM_L3_WRITE_BYTES] = "l3-write",
	[SIM_MEMORY_READ_BYTES] = "memory-read",
	[SIM_MEMORY_WRITE_BYTES] = "memory-write",
	[SIM_UNCORE_CLOCKS] = "uncore-clocks",
	[SIM_PACKAGE_MICROJOULES] = "package-joules",
	[SIM_DRAM_MICROJOULES] = "dram-joules",
	[SIM_UOPS_ISSUED] = "uops-issued",
	[SIM_UOPS_RETIRED] = "uops-retired",
	[SIM_UOPS_UNDELIVERED] = "uops-undelivered",
	[SIM_UOPS_MICROCODE] = "uops-microcode",
	[SIM_CLEARS] = "clears",
	[SIM_RECOVERY_CYCLES] = "recovery-cycles",
	[SIM_FETCH_STALLS] = "fetch-stalls",
	[SIM_ICACHE_STALLS] = "icache-stalls",
	[SIM_STALLS] = "stalls",
	[SIM_LOAD_STALLS] = "load-stalls",
	[SIM_L1_MISS_STALLS] = "l1-miss-stalls",
	[SIM_L2_MISS_STALLS] = "l2-miss-stalls",
	[SIM_L3_MISS_STALLS] = "l3-miss-stalls",
	[SIM_STORE_STALLS] = "store-stalls",
	[SIM_ONE_UOP_CYCLES] = "one-uop-cycles",
	[SIM_TWO_UOP_CYCLES] = "two-uop-cycles",
	[SIM_MORE_UOP_CYCLES] = "more-uop-cycles",
	[SIM_L2_HIT_LOADS] = "l2-hit-loads",
	[SIM_L3_HIT_LOADS] = "l3-hit-loads",
	[SIM_L3_MISS_LOADS] = "l3-miss-loads",
	[SIM_PLATFORM_MICROJOULES] = "platform-joules",
	[SIM_HBM_READ_BYTES] = "hbm-read",
	[SIM_HBM_WRITE_BYTES] = "hbm-write",
	[SIM_CORE_C1] = "core-c1",
	[SIM_CORE_C3] = "core-c3",
	[SIM_CORE_C6] = "core-c6",
	[SIM_CORE_C7] = "core-c7",
	[SIM_LOCAL_READ_BYTES] = "local-read",
	[SIM_REMOTE_READ_BYTES] = "remote-read",
	[SIM_LOCAL_PREFETCH_BYTES] = "local-prefetch",
	[SIM_REMOTE_PREFETCH_BYTES] = "remote-prefetch",
	[SIM_CORE_MICROJOULES] = "core-joules",
	[SIM_L3_FILLED] = "l3-fill",
	[SIM_L3_EVICTED] = "l3-evict",
	[SIM_BUSY_NS] = "busy-ns",
	[SIM_LINK_BYTES] = "link-bytes",
	[SIM_PACKAGE_C2] = "package-c2",
	[SIM_PACKAGE_C3] = "package-c3",
	[SIM_PACKAGE_C6] = "package-c6",
	[SIM_PACKAGE_C7] = "package-c7",
	[SIM_C3_CORES] = "c3-cores",
	[SIM_C6_CORES] = "c6-cores",
};

void usage_error(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("pmusim: ", stderr);
	vfprintf(stderr, format, arguments);
	fputs("; see pmusim --help\n", stderr);
	va_end(arguments);
	exit(EX_USAGE);
}

void check(long result, const char *what)
{
	if (result >= 0)
		return;
	fprintf(stderr, "pmusim: %s: %s\n", what, strerror(-result));
	exit(-result);
}

const char *value_of(const char *word, const char *name)
{
	size_t length = strlen(name);

	return strncmp(word, name, length) == 0 && word[length] == '=' ? word + length + 1 : NULL;
}

uint64_t parse_scaled(const char *text, double scale)
{
	char *end;
	double value = strtod(text, &end) * scale + 0.5;

	if (!isdigit(*text) || *end || !(value < 0x1p64))
		usage_error("'%s' is not a number that fits 64 bits", text);
	return value;
}

uint64_t parse_number(const char *text)
{
	char *end;

	errno = 0;

	uint64_t value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);

	return isdigit(*text) && !*end && !errno ? value : parse_scaled(text, 1);
}

/* Reads a number below SIM_MAX_CPUS at *@at, and moves past it. */
static unsigned take_index(const char **at, const char *whole)
{
	char *end;
	unsigned long value = strtoul(*at, &end, 10);

	if (!isdigit(**at) || value >= SIM_MAX_CPUS)
		usage_error("'%s' needs numbers below %d", whole, SIM_MAX_CPUS);
	*at = end;
	return value;
}

static bool take(const char **at, char character)
{
	bool found = **at == character;

	*at += found;
	return found;
}

struct sim_target parse_target(const char *text)
{
	struct sim_target target = { .id = SIM_ALL, .instance = SIM_ALL };
	const char *at = text + strcspn(text, ":");

	snprintf(target.unit, sizeof(target.unit), "%.*s", (int)(at - text), text);
	if (take(&at, ':') && !take(&at, '*'))
		target.id = take_index(&at, text);
	if (take(&at, ':') && !take(&at, '*'))
		target.instance = take_index(&at, text);
	if (*at)
		usage_error("'%s' is not a target", text);
	return target;
}

void parse_cpus(const struct sim *sim, const char *text, struct sim_cpuset *cpus)
{
	const char *at = text;
	bool all = strcmp(text, "all") == 0;

	for (unsigned cpu = 0; cpu < SIM_MAX_CPUS; cpu++)
		cpus->has[cpu] = all;
	if (all)
		return;
	do {
		unsigned first = take_index(&at, text);
		unsigned last = take(&at, '-') ? take_index(&at, text) : first;

		if (first > last || last >= sim_cpu_count(sim))
			usage_error("'%s' is not among the machine's %u CPUs", text,
				    sim_cpu_count(sim));
		while (first <= last)
			cpus->has[first++] = true;
	} while (take(&at, ','));
	if (*at)
		usage_error("'%s' is not a list of CPUs", text);
}

unsigned parse_counter(const char *text)
{
	bool fixed = strncmp(text, "fixed", 5) == 0;

	if (fixed || strncmp(text, "pmc", 3) == 0) {
		uint64_t number = parse_number(text + (fixed ? 5 : 3));

		if (number < SIM_FIXED)
			return number + (fixed ? SIM_FIXED : 0);
	}
	usage_error("'%s' is not a counter such as pmc0 or fixed1", text);
}

void parse_quantity(const char *word, struct sim_profile *profile)
{
	for (unsigned i = 0; i < COUNT(quantities); i++) {
		const char *value = value_of(word, quantities[i]);
		bool energy = i == SIM_PACKAGE_MICROJOULES || i == SIM_DRAM_MICROJOULES ||
			      i == SIM_CORE_MICROJOULES || i == SIM_PLATFORM_MICROJOULES;

		if (value) {
			profile->amount[i] =
				energy ? parse_scaled(value, 1e6) : parse_number(value);
			return;
		}
	}
	usage_error("'%s' is not a QUANTITY=AMOUNT", word);
}

struct fault parse_fault(const char *word)
{
	for (unsigned i = 0; i < COUNT(faults); i++) {
		struct fault fault = { faults[i].fault, .value = faults[i].value };
		const char *value = value_of(word, faults[i].name);

		if (value && fault.fault >= SIM_FIRST_UNIT_FAULT)
			fault.target = parse_target(value);
		else if (value && !fault.value)
			fault.value = parse_number(value);
		else if (strcmp(word, faults[i].name) != 0 || !fault.value ||
			 fault.fault >= SIM_FIRST_UNIT_FAULT)
			continue;
		return fault;
	}
	usage_error("'%s' is not a fault", word);
}

void print_vocabulary(void)
{
	printf("\nFAULT:");
	for (unsigned i = 0; i < COUNT(faults); i++) {
		const char *value = faults[i].fault >= SIM_FIRST_UNIT_FAULT ? "=TARGET" : "";

		printf("%s%s%s", i % 5 ? " " : "\n  ", faults[i].name,
		       faults[i].value ? value : "=N");
	}
	printf("\nQUANTITY:");
	for (unsigned i = 0; i < COUNT(quantities); i++)
		printf("%s%s", i % 6 ? " " : "\n  ", quantities[i]);
	printf("\n  mhz (the core's clock)\n"
	       "  dram-bound cache-bound compute-bound front-end-bound speculation-bound (cycles of a\n"
	       "  whole program)\n");
}
