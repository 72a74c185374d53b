/* The architectural PMU that every Intel CPU has, and how the tables are fitted to one machine. */
#include "arch/intel/intel.h"

#define MSR_PLATFORM_INFO 0xce
#define MSR_TEMPERATURE_TARGET 0x1a2
#define MSR_PERF_CAPABILITIES 0x345
#define MSR_RAPL_UNITS 0x606

#define N_LISTED_EVENTS 7 /* of INTEL_ARCHITECTURAL_EVENTS */

/* Other events are refused: on the wrong counter they would count 0, and we do not know which. */
static const struct pmg_constraint architectural_events[] = {
	INTEL_ARCHITECTURAL_EVENTS,
	{ 0, 0, 0 },
};

static const struct pmg_unit architectural_core = {
	INTEL_CORE,
	.constraints = PMG_TABLE(architectural_events),
};

static uint32_t fit_bank(struct pmg_bank *bank, unsigned count, unsigned bits)
{
	if (bits < 32 || bits > 64)
		return 0;
	bank->bits = bits;
	return (PMG_BIT(count < bank->count ? count : bank->count) - 1) << bank->first;
}

/* A hypervisor lets a counter with such an event stand still. */
static uint32_t missing_events(const struct pmg_machine_reader *reader)
{
	unsigned n_listed = pmg_cpuid(reader, 0xa, 0, EAX) >> 24;
	uint32_t unlisted = n_listed < N_LISTED_EVENTS ? UINT32_MAX << n_listed : 0;

	return (pmg_cpuid(reader, 0xa, 0, EBX) | unlisted) & PMG_BITS(N_LISTED_EVENTS - 1, 0);
}

static void adapt_core(struct pmg_unit *core, const struct pmg_machine_reader *reader)
{
	struct pmg_bank *general = &core->banks[0], *fixed = &core->banks[1];
	uint32_t eax = pmg_cpuid(reader, 0xa, 0, EAX), edx = pmg_cpuid(reader, 0xa, 0, EDX);
	uint32_t slots = core->counters & (UINT32_MAX << PMG_FIXED(3));
	uint64_t capabilities = pmg_cpuid(reader, 1, 0, ECX) & PMG_BIT(15)
					? reader->msr(reader->context, MSR_PERF_CAPABILITIES)
					: 0;

	core->counters = fit_bank(general, eax >> 8 & 0xff, eax >> 16 & 0xff) |
			 fit_bank(fixed, edx & 0x1f, edx >> 5 & 0xff);
	if ((edx & 0x1f) > 3 && (capabilities & PMG_BIT(15))) /* PERF_METRICS */
		core->counters |= slots;
	if ((eax & 0xff) < 2) /* before version 2 there is no global control */
		core->counters = 0;
	core->missing = missing_events(reader);
	pmg_core_fit_wrap(core);
	if (edx & PMG_BIT(15)) /* AnyThread is withdrawn */
		core->client_bits &= ~PMG_ANY_THREAD;
	core->start = PMG_BIT((general->bits < fixed->bits ? general->bits : fixed->bits) - 3);

	/* Without full-width writes a general counter keeps 32 bits, and extends their sign. */
	if (!(capabilities & PMG_BIT(13))) {
		general->preload = general->value;
		general->has_narrow_writes = true;
		core->start = core->start < INT32_MAX ? core->start : INT32_MAX;
	}

	/*
	 * The TSX erratum: PMC3 is safe only while every transaction on the CPU is made to abort.
	 * We never ask for that, so it is left out unless the microcode always aborts them.
	 */
	if ((pmg_cpuid(reader, 7, 0, EDX) & (PMG_BIT(13) | PMG_BIT(11))) == PMG_BIT(13))
		core->counters &= ~PMG_BIT(3);
}

static void adapt_energy(struct pmg_unit *energy, const struct pmg_machine_reader *reader)
{
	unsigned shift = reader->msr(reader->context, MSR_RAPL_UNITS) >> 8 & 0x1f;

	if (!shift) /* a hypervisor that hides RAPL; counts without a unit are of no use */
		energy->counters = 0;
	for (struct pmg_bank *bank = energy->banks; bank->name; bank++)
		if (bank->scale == 0)
			bank->scale = 1.0 / (double)PMG_BIT(shift);
}

static void adapt_heat(struct pmg_unit *heat, const struct pmg_machine_reader *reader)
{
	heat->banks[0].level.top =
		reader->msr(reader->context, MSR_TEMPERATURE_TARGET) >> 16 & 0xff;
	if (!heat->banks[0].level.top)
		heat->counters = 0;
}

void pmg_intel_split_dies(struct pmg_pmu *pmu)
{
	for (struct pmg_unit *unit = pmu->units; unit < pmu->units + PMG_MAX_UNITS; unit++)
		if (unit->scope == PMG_SCOPE_SOCKET)
			unit->scope = PMG_SCOPE_DIE;
}

void pmg_intel_adapt(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader)
{
	adapt_core(&pmu->units[PMG_UNIT_CORE], reader);
	if (pmg_pmu_unit(pmu, PMG_UNIT_ENERGY))
		adapt_energy(&pmu->units[PMG_UNIT_ENERGY], reader);
	for (unsigned id = PMG_UNIT_CORE_HEAT; id <= PMG_UNIT_SOCKET_HEAT; id++)
		if (pmg_pmu_unit(pmu, id))
			adapt_heat(&pmu->units[id], reader);
	if (pmg_pmu_unit(pmu, PMG_UNIT_RDT))
		pmg_rdt_adapt(&pmu->units[PMG_UNIT_RDT], reader, 24);
	if (reader->several_dies)
		pmg_intel_split_dies(pmu);
	pmu->base_hz = (reader->msr(reader->context, MSR_PLATFORM_INFO) >> 8 & 0xff) * 100000000;
}

void pmg_intel_fit_slices(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader, size_t told)
{
	struct pmg_unit *slices = &pmu->units[PMG_UNIT_SLICE];
	size_t sure = told ? told : reader->cores_per_die;

	slices->n_doubtful = sure < slices->n_instances ? slices->n_instances - sure : 0;
	slices->n_lacking = told ? slices->n_doubtful : 0;
	if (told > slices->n_instances) /* a sum would miss some */
		slices->counters = 0;
}

static void adapt_architectural(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader)
{
	pmg_intel_adapt(pmu, reader);

	/* Only the models that we know are sure to have a bus clock of 100 MHz. */
	pmu->base_hz = (uint64_t)(pmg_cpuid(reader, 0x16, 0, EAX) & 0xffff) * 1000000;
}

const struct pmg_model pmg_intel = {
	.name = "intel",
	.title = "Intel (architectural events only)",
	.vendor = "GenuineIntel",
	.units = { &architectural_core },
	.adapt = adapt_architectural,
};
