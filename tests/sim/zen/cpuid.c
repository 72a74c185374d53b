/* Zen's CPUID. Leaves that are not described here read as zero. */
#include <string.h>

#include "tests/sim/zen/zen.h"

#define BRAND_LEAF 0x80000002

struct leaf {
	uint32_t eax, ebx, ecx, edx;
};

static unsigned bits_for(unsigned count)
{
	return count > 1 ? 32 - __builtin_clz(count - 1) : 0;
}

static unsigned ccx_threads(const struct sim *sim)
{
	return sim->options.cores / sim->options.ccxs * sim->options.threads;
}

static unsigned package_bits(const struct sim *sim)
{
	return bits_for(sim->options.ccxs) + bits_for(ccx_threads(sim));
}

static uint32_t apic_id(const struct sim *sim, unsigned cpu)
{
	struct sim_place place = sim_cpu_place(sim, cpu);
	unsigned ccx_cores = sim->options.cores / sim->options.ccxs;

	return place.socket << package_bits(sim) |
	       place.core / ccx_cores << bits_for(ccx_threads(sim)) |
	       (place.core % ccx_cores * sim->options.threads + place.thread);
}

static bool advertises(struct sim *sim, unsigned cpu, unsigned type)
{
	return !(zen_box(sim, cpu, type)->faults & BIT(SIM_UNADVERTISED));
}

static bool advertises_core(const struct sim *sim, unsigned cpu)
{
	return !(sim->cpus[cpu].faults & BIT(SIM_UNADVERTISED));
}

static struct leaf extended_features(struct sim *sim, unsigned cpu)
{
	return (struct leaf){
		.eax = model_of(sim)->signature,
		.ecx = 0x004003f3 | advertises_core(sim, cpu) << 23 |
		       advertises(sim, cpu, ZEN_BOX_FABRIC) << 24 |
		       advertises(sim, cpu, ZEN_BOX_L3) << 28,
		.edx = 0x2fd3fbff,
	};
}

static struct leaf cache(const struct sim *sim, uint32_t subleaf)
{
	unsigned threads = sim->options.threads;
	unsigned l3_threads = sim->options.one_l3 ? threads * sim->options.cores : ccx_threads(sim);
	const struct {
		unsigned type, level, ways, kib, sharing;
	} caches[] = {
		{ 1, 1, 8, 32, threads },
		{ 2, 1, 8, 32, threads },
		{ 3, 2, model_of(sim)->l2_ways, model_of(sim)->l2_kib, threads },
		{ 3, 3, 16, zen_of(sim)->l3_mib * 1024, l3_threads },
	};

	if (subleaf >= COUNT(caches))
		return (struct leaf){ 0 };
	return (struct leaf){
		.eax = (caches[subleaf].sharing - 1) << 14 | 0x100 | caches[subleaf].level << 5 |
		       caches[subleaf].type,
		.ebx = (caches[subleaf].ways - 1) << 22 | 63,
		.ecx = caches[subleaf].kib * 1024 / 64 / caches[subleaf].ways - 1,
	};
}

static struct leaf topology(const struct sim *sim, unsigned cpu, uint32_t level)
{
	unsigned threads = sim->options.threads;
	uint32_t id = apic_id(sim, cpu);

	if (level == 0)
		return (struct leaf){ bits_for(threads), threads, 0x100, id };
	if (level == 1)
		return (struct leaf){ package_bits(sim), threads * sim->options.cores, 0x201, id };
	return (struct leaf){ 0, 0, level & 0xff, id };
}

static struct leaf identifiers(const struct sim *sim, unsigned cpu)
{
	const struct sim_options *options = &sim->options;
	uint32_t id = apic_id(sim, cpu);
	unsigned core = (id & LOW_BITS(package_bits(sim))) / options->threads;

	return (struct leaf){ id, (options->threads - 1) << 8 | core,
			      (options->dies - 1) << 8 | sim_cpu_place(sim, cpu).die };
}

static struct leaf perfmon_v2(struct sim *sim, unsigned cpu)
{
	const struct box_type *types = model_of(sim)->uncore->boxes;
	const struct box *channels = zen_box(sim, cpu, ZEN_BOX_UMC);
	struct leaf leaf = { .eax = 1 };

	for (unsigned i = 0; i < types[ZEN_BOX_UMC].instances; i++)
		if (!(channels[i].faults & (BIT(SIM_UNPOPULATED) | BIT(SIM_UNADVERTISED))))
			leaf.ecx |= BIT(i);
	leaf.ebx = __builtin_popcount(leaf.ecx) * types[ZEN_BOX_UMC].counters << 16 |
		   advertises(sim, cpu, ZEN_BOX_FABRIC) * types[ZEN_BOX_FABRIC].counters << 10 |
		   advertises_core(sim, cpu) * core_general_counters(sim);
	return leaf;
}

static struct leaf brand(const struct sim *sim, size_t part)
{
	struct leaf parts[3] = { 0 };

	memcpy(parts, model_of(sim)->brand, strlen(model_of(sim)->brand));
	return parts[part];
}

static struct leaf answer(struct sim *sim, unsigned cpu, uint32_t leaf, uint32_t subleaf)
{
	static const uint32_t last_leaves[] = { 0x1f, 0x20, 0x23, 0x28, 0x28 };
	const struct model *model = model_of(sim);
	unsigned generation = zen_of(sim)->generation;
	unsigned threads = sim->options.cores * sim->options.threads;

	switch (leaf) {
	case 0: /* "AuthenticAMD" */
		return (struct leaf){ model->max_leaf, 0x68747541, 0x444d4163, 0x69746e65 };
	case 1:
		return (struct leaf){ model->signature,
				      apic_id(sim, cpu) << 24 | (threads & 0xff) << 16 | 0x800,
				      0x7ed8320b, 0x178bfbff };
	case 6: /* APERF and MPERF */
		return (struct leaf){ 4, 0, 1 };
	case 7:
		return (struct leaf){ .ebx = subleaf ? 0
						     : 0x209c01a9 | model->avx512 * 0xd0030000 };
	case 0xb:
		return generation > 1 ? topology(sim, cpu, subleaf) : (struct leaf){ 0 };
	case 0x80000000:
		return (struct leaf){ leaf + last_leaves[generation - 1], 0x68747541, 0x444d4163,
				      0x69746e65 };
	case 0x80000001:
		return extended_features(sim, cpu);
	case BRAND_LEAF ... BRAND_LEAF + 2:
		return brand(sim, leaf - BRAND_LEAF);
	case 0x80000005: /* the L1 caches, and then the L2 and L3 */
		return (struct leaf){ 0xff40ff40, 0xff40ff40, 0x20080140, 0x20080140 };
	case 0x80000006:
		return (struct leaf){ .ecx = model->l2_kib << 16 | 0x6140,
				      .edx = zen_of(sim)->l3_mib * sim->options.ccxs * 2 << 18 |
					     0x9140 };
	case 0x80000007: /* invariant TSC, the read-only aliases, RAPL */
		return (struct leaf){ .edx = 0x500 | advertises(sim, cpu, ZEN_BOX_CORE_ENERGY)
							     << 14 };
	case 0x80000008: /* IRPERF, and RDPRU from Zen 2 on */
		return (struct leaf){ 0x3030, zen_of(sim)->generation > 1 ? 0x17 : 0x7,
				      package_bits(sim) << 12 | ((threads - 1) & 0xff) };
	case 0x8000001d:
		return cache(sim, subleaf);
	case 0x8000001e:
		return identifiers(sim, cpu);
	case 0x80000022:
		return zen_has_v2(sim) ? perfmon_v2(sim, cpu) : (struct leaf){ 0 };
	default:
		return (struct leaf){ 0 };
	}
}

void zen_cpuid(struct sim *sim, unsigned cpu, uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
	struct leaf result = answer(sim, cpu, leaf, subleaf);

	memcpy(regs, &result, sizeof(result));
}
