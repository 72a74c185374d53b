/* The CPUID instruction. Leaves that are not described here read as zero. */
#include <string.h>

#include "tests/sim/zen/zen.h"

#define BRAND_LEAF 0x80000002
#define SMT_BITS 1
#define NO_ANY_THREAD BIT(15)

struct leaf {
	uint32_t eax, ebx, ecx, edx;
};

/* Bits of an APIC id below the socket's number. */
static unsigned package_bits(const struct sim *sim)
{
	unsigned bits = 0;

	while (BIT(bits) < sim->options.cores)
		bits++;
	return bits + SMT_BITS;
}

static uint32_t apic_id(const struct sim *sim, unsigned cpu)
{
	struct sim_place place = sim_cpu_place(sim, cpu);

	return place.socket << package_bits(sim) | place.core << SMT_BITS | place.thread;
}

static uint32_t max_leaf(const struct sim *sim)
{
	return sim->options.two_dies ? 0x1f : model_of(sim)->max_leaf;
}

static uint32_t at_most(uint64_t value, uint32_t limit)
{
	return value < limit ? value : limit;
}

static struct leaf features(const struct sim *sim, unsigned cpu)
{
	const uint32_t pdcm = BIT(15), hypervisor = BIT(31);

	return (struct leaf){
		.eax = model_of(sim)->signature,
		.ebx = apic_id(sim, cpu) << 24 | at_most(BIT(package_bits(sim)), 255) << 16 | 0x800,
		.ecx = 0x7ffe7bff | (model_of(sim)->pmu_version ? pdcm : hypervisor),
		.edx = 0xbfebfbff,
	};
}

static struct leaf cache(const struct sim *sim, uint32_t subleaf)
{
	const struct model *model = model_of(sim);
	const struct {
		unsigned type, level, ways, kib, sharing_bits;
	} caches[] = {
		{ 1, 1, 8, 32, SMT_BITS },
		{ 2, 1, 8, 32, SMT_BITS },
		{ 3, 2, model->l2_ways, model->l2_kib, SMT_BITS },
		{ 3, 3, model->avx512 ? 11 : 20, (model->avx512 ? 1408 : 2560) * sim->options.cores,
		  package_bits(sim) },
	};

	if (subleaf >= COUNT(caches))
		return (struct leaf){ 0 };
	return (struct leaf){
		.eax = at_most(LOW_BITS(package_bits(sim) - SMT_BITS), 63) << 26 |
		       LOW_BITS(caches[subleaf].sharing_bits) << 14 | 0x100 |
		       caches[subleaf].level << 5 | caches[subleaf].type,
		.ebx = (caches[subleaf].ways - 1) << 22 | 63,
		.ecx = caches[subleaf].kib * 1024 / 64 / caches[subleaf].ways - 1,
	};
}

static struct leaf more_features(const struct sim *sim)
{
	const uint32_t avx512 = 0xd0030000, rtm = BIT(11), tsx_force_abort = BIT(13);

	return (struct leaf){
		.ebx = 0x27ab | (model_of(sim)->avx512 ? avx512 : 0) |
		       (sim->options.tsx_erratum ? rtm : 0),
		.edx = sim->options.tsx_erratum ? tsx_force_abort : 0,
	};
}

static struct leaf pmu(const struct sim *sim)
{
	unsigned version = model_of(sim)->pmu_version, width = sim->options.width;

	if (!version)
		return (struct leaf){ 0 };
	return (struct leaf){
		.eax = (version < 5 ? 7 : 8) << 24 | width << 16 | core_general_counters(sim) << 8 |
		       version,
		.ebx = sim->options.missing_events,
		.ecx = version < 5 ? 0 : LOW_BITS(core_fixed_counters(sim)),
		.edx = (version < 5 ? 0 : NO_ANY_THREAD) | width << 5 | core_fixed_counters(sim),
	};
}

static struct leaf topology(const struct sim *sim, unsigned cpu, uint32_t leaf, uint32_t level)
{
	unsigned threads = sim->options.threads;
	uint32_t id = apic_id(sim, cpu);

	if (level == 0)
		return (struct leaf){ SMT_BITS, threads, 0x100, id };
	if (level == 1)
		return (struct leaf){ package_bits(sim), threads * sim->options.cores, 0x201, id };
	if (level == 2 && leaf == 0x1f && sim->options.two_dies)
		return (struct leaf){ package_bits(sim) + 1, 2 * threads * sim->options.cores,
				      0x502, id };
	return (struct leaf){ 0, 0, level & 0xff, id };
}

static struct leaf brand(const struct sim *sim, unsigned part)
{
	const char *text = model_of(sim)->brand;
	uint32_t words[12] = { 0 };

	for (unsigned i = 0; text[i]; i++)
		words[i / 4] |= (uint32_t)text[i] << i % 4 * 8;
	return (struct leaf){ words[4 * part], words[4 * part + 1], words[4 * part + 2],
			      words[4 * part + 3] };
}

static struct leaf answer(const struct sim *sim, unsigned cpu, uint32_t leaf, uint32_t subleaf)
{
	const struct model *model = model_of(sim);

	switch (leaf) {
	case 0: /* "GenuineIntel" */
		return (struct leaf){ max_leaf(sim), 0x756e6547, 0x6c65746e, 0x49656e69 };
	case 1:
		return features(sim, cpu);
	case 4:
		return cache(sim, subleaf);
	case 6:
		return model->pmu_version ? (struct leaf){ 0x77, 2, 9, 0 } : (struct leaf){ 4 };
	case 7:
		return subleaf == 0 ? more_features(sim) : (struct leaf){ 0 };
	case 0xa:
		return pmu(sim);
	case 0xb:
	case 0x1f:
		return topology(sim, cpu, leaf, subleaf);
	case 0x15: /* The ratio to a 25 MHz crystal, whose rate the older parts do not state. */
		return (struct leaf){ 2, model->mhz * 2 / 25, is_discoverable(sim) ? 25000000 : 0 };
	case 0x16:
		return (struct leaf){ model->mhz, 3700, 100 };
	case 0x23:
		return (struct leaf){ .ebx = subleaf == 0 && model->second_umask };
	case 0x80000000:
		return (struct leaf){ 0x80000008 };
	case 0x80000001:
		return (struct leaf){ 0, 0, 0x21, 0x2c100800 };
	case BRAND_LEAF ... BRAND_LEAF + 2:
		return brand(sim, leaf - BRAND_LEAF);
	case 0x80000007: /* invariant TSC */
		return (struct leaf){ .edx = 0x100 };
	case 0x80000008:
		return (struct leaf){ 0x302e };
	default:
		return (struct leaf){ 0 };
	}
}

int sim_cpuid(struct sim *sim, unsigned cpu, uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
	if (!sim_cpu_online(sim, cpu))
		return -ENXIO;
	if (zen_of(sim)) {
		zen_cpuid(sim, cpu, leaf, subleaf, regs);
		rdt_cpuid(sim, leaf, subleaf, regs);
		return 0;
	}
	/* Intel answers a leaf that it lacks with its highest basic one. */
	if (leaf > max_leaf(sim) && (leaf < 0x80000000 || leaf > 0x80000008))
		leaf = max_leaf(sim);

	struct leaf result = answer(sim, cpu, leaf, subleaf);

	memcpy(regs, &result, sizeof(result));
	rdt_cpuid(sim, leaf, subleaf, regs);
	return 0;
}
