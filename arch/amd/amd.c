/* Fits the tables to one machine. CPUID only advertises: the daemon's probe has the last word. */
#include "arch/amd/amd.h"

#define MSR_TOTAL_TRAFFIC 0xc0000400
#define MSR_LOCAL_TRAFFIC 0xc0000401
#define MSR_HWCR 0xc0010015
#define MSR_P0_STATE 0xc0010064
#define MSR_RAPL_UNITS 0xc0010299

static bool has(const struct pmg_machine_reader *reader, uint32_t leaf, int reg, unsigned bit)
{
	return pmg_cpuid(reader, leaf, 0, reg) & PMG_BIT(bit);
}

static void keep_counters(struct pmg_unit *unit, unsigned count)
{
	unit->counters &= count < PMG_MAX_COUNTERS ? PMG_BIT(count) - 1 : UINT32_MAX;
}

static void adapt_programmable(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader)
{
	struct pmg_unit *core = &pmu->units[PMG_UNIT_CORE], *fabric = &pmu->units[PMG_UNIT_FABRIC];

	if (has(reader, 0x80000022, EAX, 0)) { /* PerfMonV2 */
		keep_counters(core, pmg_cpuid(reader, 0x80000022, 0, EBX) & 0xf);
		keep_counters(fabric, pmg_cpuid(reader, 0x80000022, 0, EBX) >> 10 & 0x3f);
	} else {
		core->global_enable = 0;
		keep_counters(fabric, 4);
	}
	if (!has(reader, 0x80000001, ECX, 23))
		core->counters = 0;
	if (!has(reader, 0x80000001, ECX, 24))
		fabric->counters = 0;
	if (!has(reader, 0x80000001, ECX, 28))
		pmu->units[PMG_UNIT_L3].counters = 0;
}

static void adapt_l3(struct pmg_unit *l3, const struct pmg_machine_reader *reader)
{
	const uint64_t all_cores = PMG_BIT(47);
	unsigned threads = (pmg_cpuid(reader, 0x8000001e, 0, EBX) >> 8 & 0xff) + 1;
	unsigned cores = ((pmg_cpuid(reader, 0x8000001d, 3, EAX) >> 14 & 0xfff) + 1) / threads;
	unsigned most_cores = l3->client_bits & all_cores ? 16 : 4;

	/* A hypervisor may show several caches as one, of which we would count only a part. */
	if (cores > most_cores)
		pmg_unit_withhold(l3, UINT32_MAX, PMG_DOUBT_CACHE);
	else if (cores > 8) /* three bits cannot name one of Zen 5c's 16 cores */
		l3->selection.needs[1] = all_cores;
}

/* The counters of one channel; 0 where they do not divide evenly, as no source tells the step. */
static unsigned counters_per_channel(const struct pmg_machine_reader *reader, unsigned *n_channels)
{
	unsigned total = pmg_cpuid(reader, 0x80000022, 0, EBX) >> 16 & 0xff;

	*n_channels = __builtin_popcount(pmg_cpuid(reader, 0x80000022, 0, ECX));
	return *n_channels && total % *n_channels == 0 ? total / *n_channels : 0;
}

size_t pmg_amd_count_channels(const struct pmg_unit *unit, const struct pmg_machine_reader *reader)
{
	unsigned n_channels;

	return 2 * counters_per_channel(reader, &n_channels) == unit->instance_step ? n_channels
										    : 0;
}

static void adapt_channels(struct pmg_unit *umc, const struct pmg_machine_reader *reader)
{
	unsigned n_channels, n_counters = counters_per_channel(reader, &n_channels);

	keep_counters(umc, n_counters);
	umc->instance_step = 2 * n_counters;
	if (n_channels > umc->n_instances)
		umc->n_instances = n_channels;
}

static void adapt_clocks(struct pmg_unit *clocks, const struct pmg_machine_reader *reader)
{
	for (struct pmg_bank *bank = &clocks->banks[1]; bank <= &clocks->banks[2]; bank++) {
		bank->has_rdpru = has(reader, 0x80000008, EBX, 4);
		if (!has(reader, 0x80000007, EDX, 10)) /* no aliases */
			bank->value.base &= 0xff;
		if (!has(reader, 6, ECX, 0))
			clocks->counters &= ~PMG_BIT(bank->first);
	}
	/* IRPERF runs only if the kernel switched it on. HWCR holds much else, so we never do. */
	if (!has(reader, 0x80000008, EBX, 1) ||
	    !(reader->msr(reader->context, MSR_HWCR) & PMG_BIT(30)))
		clocks->counters &= ~PMG_BIT(3);
}

static void adapt_energy(struct pmg_unit *energy, const struct pmg_machine_reader *reader)
{
	unsigned shift = reader->msr(reader->context, MSR_RAPL_UNITS) >> 8 & 0x1f;

	energy->banks[0].scale = 1.0 / (double)PMG_BIT(shift);
	if (!shift || !has(reader, 0x80000007, EDX, 14))
		energy->counters = 0;
}

static void adapt_rdt(struct pmg_unit *rdt, const struct pmg_machine_reader *reader)
{
	pmg_rdt_adapt(rdt, reader, 44);	     /* Zen 2 and 3 have 44 bits, and do not say so */
	if (has(reader, 0x80000020, EBX, 5)) /* assignable bandwidth counters */
		rdt->rmids.assignment_mode = PMG_RDT_ASSIGNMENT_MODE;
	if (has(reader, 0x80000020, EBX, 3)) { /* a bit for each kind of traffic that is counted */
		rdt->banks[PMG_RDT_TOTAL].definition =
			(struct pmg_definition){ MSR_TOTAL_TRAFFIC, 0x7f };
		rdt->banks[PMG_RDT_LOCAL].definition =
			(struct pmg_definition){ MSR_LOCAL_TRAFFIC, 0x15 };
	}
}

/* The clock of P-state 0, at which MPERF and the TSC count. */
static uint64_t nominal_hz(const struct pmg_model *model, const struct pmg_machine_reader *reader)
{
	uint64_t state = reader->msr(reader->context, MSR_P0_STATE), divisor = state >> 8 & 0x3f;

	if (model->family >= 0x1a)
		return (state & 0xfff) * 5000000;
	return divisor ? (state & 0xff) * 200000000 / divisor : 0;
}

void pmg_amd_adapt(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader)
{
	adapt_programmable(pmu, reader);
	adapt_l3(&pmu->units[PMG_UNIT_L3], reader);
	if (pmg_pmu_unit(pmu, PMG_UNIT_IMC))
		adapt_channels(&pmu->units[PMG_UNIT_IMC], reader);
	adapt_clocks(&pmu->units[PMG_UNIT_CLOCKS], reader);
	adapt_energy(&pmu->units[PMG_UNIT_ENERGY], reader);
	adapt_energy(&pmu->units[PMG_UNIT_CORE_ENERGY], reader);
	if (pmg_pmu_unit(pmu, PMG_UNIT_RDT))
		adapt_rdt(&pmu->units[PMG_UNIT_RDT], reader);
	pmu->base_hz = nominal_hz(pmu->model, reader);
}

/* Old kernels do not show Zen 1's dies, and NUMA settings change what newer ones show. */
void pmg_amd_locate(struct pmg_location *location, const struct pmg_machine_reader *reader)
{
	unsigned n_sharing = (pmg_cpuid(reader, 0x8000001d, 3, EAX) >> 14 & 0xfff) + 1, shift = 0;

	if (!has(reader, 0x80000001, ECX, 22) || !pmg_cpuid(reader, 0x8000001d, 3, EAX))
		return;
	while (PMG_BIT(shift) < n_sharing)
		shift++;
	location->l3 = pmg_cpuid(reader, 0x8000001e, 0, EAX) >> shift << shift;
	location->die = pmg_cpuid(reader, 0x8000001e, 0, ECX) & 0xff;
}
