/* LIKWID's names for CPUs, events and metrics, and the rows that its best-known groups have. */
#include <ctype.h>
#include <string.h>

#include "arch/events/events.h"
#include "client/base/paths.h"
#include "client/cli/perfctr/perfctr.h"
#include "client/groups/build.h"

#define XEONS "hsx,bdx,skx,clx,icx,spr,emr,gnr,srf,cwf"
#define ZENS "zen1,zen2,zen3,zen4,zen5"

/* clang-format off */
static const struct cpu {
	const char *model, *type;
	unsigned channels;
} cpus[] = {
	{ "hsx", "Intel Xeon Haswell EN/EP/EX processor", 8 },
	{ "bdx", "Intel Xeon Broadwell EN/EP/EX processor", 8 },
	{ "skx", "Intel Skylake SP processor", 6 },
	{ "clx", "Intel Cascadelake SP processor", 6 },
	{ "icx", "Intel Icelake SP processor", 8 },
	{ "spr", NULL, 12 },
	{ "emr", NULL, 12 },
	{ "gnr", NULL, 12 },
	{ "srf", NULL, 12 },
	{ "cwf", NULL, 12 },
	{ "zen1", "AMD K17 (Zen) architecture" },
	{ "zen2", "AMD K17 (Zen2) architecture" },
	{ "zen3", "AMD K19 (Zen3) architecture" },
	{ "zen4", NULL, 12 },
	{ "zen5", NULL, 12 },
};

/* Only metrics that mean the same in both tools. The first match holds; a NULL unit stays as it is. */
static const struct {
	const char *models, *ours, *name, *unit;
} renamed[] = {
	{ XEONS "," ZENS ",intel", "Runtime", "Runtime (RDTSC)" },
	{ XEONS "," ZENS, "Divider operations", "Number of divide ops" },
	{ XEONS, "Divider bursts", "Number of divide ops" },
	{ XEONS, "Divider burst length", "Avg. divide unit usage duration", "" },
	{ XEONS, "L2 load bandwidth", "L2D load bandwidth" },
	{ XEONS, "L2 load data volume", "L2D load data volume" },
	{ XEONS, "L2 evict bandwidth", "L2D evict bandwidth" },
	{ XEONS, "L2 evict data volume", "L2D evict data volume" },
	{ XEONS, "Execution stalls", "Execution stall rate" },
	{ XEONS, "Stalls with a load pending", "Stalls caused by memory loads rate" },
	{ XEONS, "Stalls with an L1D miss pending", "Stalls caused by L1D misses rate" },
	{ XEONS, "Stalls with an L2 miss pending", "Stalls caused by L2 misses rate" },
	{ XEONS, "DTLB load misses", "L1 DTLB load misses" },
	{ XEONS, "DTLB load miss rate", "L1 DTLB load miss rate" },
	{ XEONS, "DTLB load miss duration", "L1 DTLB load miss duration", "Cyc" },
	{ XEONS, "DTLB store misses", "L1 DTLB store misses" },
	{ XEONS, "DTLB store miss rate", "L1 DTLB store miss rate" },
	{ XEONS, "DTLB store miss duration", "L1 DTLB store miss duration", "Cyc" },
	{ XEONS, "ITLB misses", "L1 ITLB misses" },
	{ XEONS, "ITLB miss rate", "L1 ITLB miss rate" },
	{ XEONS, "ITLB miss duration", "L1 ITLB miss duration", "Cyc" },
	{ "hsx,bdx", "Link send bandwidth", "QPI send data bandwidth", "MByte/s" },
	{ "hsx,bdx", "Link send data volume", "QPI send data volume", "GByte" },
	{ "hsx,bdx", "Link receive bandwidth", "QPI receive data bandwidth", "MByte/s" },
	{ "hsx,bdx", "Link receive data volume", "QPI receive data volume", "GByte" },
	{ XEONS, "Link send bandwidth", "Sent data bandwidth", "MByte/s" },
	{ XEONS, "Link send data volume", "Sent data volume", "GByte" },
	{ XEONS, "Link receive bandwidth", "Received data bandwidth", "MByte/s" },
	{ XEONS, "Link receive data volume", "Received data volume", "GByte" },
	{ "skx,clx,icx,spr,emr,gnr,srf,cwf", "Link bandwidth", "Total data bandwidth", "MByte/s" },
	{ "skx,clx,icx,spr,emr,gnr,srf,cwf", "Link data volume", "Total data volume", "GByte" },
	{ ZENS, "L1D request rate", "data cache request rate" },
	{ ZENS, "L1D miss rate", "data cache miss rate" },
	{ ZENS, "L1D miss ratio", "data cache miss ratio" },
	{ ZENS, "L2 load bandwidth", "L2 bandwidth" },
	{ ZENS, "L2 load data volume", "L2 data volume" },
	{ ZENS, "L3 load bandwidth", "L3 bandwidth" },
	{ ZENS, "L3 load data volume", "L3 data volume" },
	{ ZENS, "Energy", "Energy PKG" },
	{ ZENS, "Power", "Power PKG" },
	{ ZENS, "Energy core", "Energy Core" },
	{ ZENS, "Power core", "Power Core" },
};

/* The layouts below are in the group format. Each begins with its vendor's clocks. */
#define CLOCK_METRICS(cpi) \
	"METRICS\n" \
	"Runtime (RDTSC) [s] time\n" \
	"Runtime unhalted [s] inverseClock*FIXC1\n" \
	"Clock [MHz] 1E-6*FIXC1/FIXC2/inverseClock\n" \
	"CPI " cpi "\n"

#define XEON(events, metrics) \
	"EVENTSET\n" \
	"FIXC0 INSTR_RETIRED_ANY\n" \
	"FIXC1 CPU_CLK_UNHALTED_CORE\n" \
	"FIXC2 CPU_CLK_UNHALTED_REF\n" \
	"@icx,spr,emr,gnr FIXC3 TOPDOWN_SLOTS\n" \
	events CLOCK_METRICS("FIXC1/FIXC0") metrics

#define ZEN(events, metrics) \
	"EVENTSET\n" \
	"FIXC1 ACTUAL_CPU_CLOCK\n" \
	"FIXC2 MAX_CPU_CLOCK\n" \
	"PMC0 RETIRED_INSTRUCTIONS\n" \
	"PMC1 CPU_CLOCKS_UNHALTED\n" \
	events CLOCK_METRICS("PMC1/PMC0") metrics

#define TRAFFIC(kind, lines) \
	"Memory " kind "bandwidth [MBytes/s] 1E-6*64*(" lines ")/time\n" \
	"Memory " kind "data volume [GBytes] 1E-9*64*(" lines ")\n"
#define MEMORY(reads, writes) \
	TRAFFIC("read ", reads) TRAFFIC("write ", writes) TRAFFIC("", reads "+" writes)

#define CAS "UNC_M_CAS_COUNT"
#define FP "FP_ARITH_INST_RETIRED_"

/* @n128 to @n512 are the numbers in a vector of that width. LIKWID gave the ratio a unit late. */
#define XEON_FLOPS(p, precision, n128, n256, n512) XEON( \
	"PMC0 " FP "128B_PACKED_" precision "\n" \
	"PMC1 " FP "SCALAR_" precision "\n" \
	"PMC2 " FP "256B_PACKED_" precision "\n" \
	"PMC3 " FP "512B_PACKED_" precision "\n", \
	p " [MFLOP/s] 1E-6*(PMC1+" n128 "*PMC0+" n256 "*PMC2+" n512 "*PMC3)/time\n" \
	"AVX " p " [MFLOP/s] 1E-6*(" n256 "*PMC2+" n512 "*PMC3)/time\n" \
	"AVX512 " p " [MFLOP/s] 1E-6*" n512 "*PMC3/time\n" \
	"Packed [MUOPS/s] 1E-6*(PMC0+PMC2+PMC3)/time\n" \
	"Scalar [MUOPS/s] 1E-6*PMC1/time\n" \
	"@skx,clx,icx,spr,emr Vectorization ratio 100*(PMC0+PMC2+PMC3)/(PMC1+PMC0+PMC2+PMC3)\n" \
	"@gnr Vectorization ratio [%] 100*(PMC0+PMC2+PMC3)/(PMC1+PMC0+PMC2+PMC3)\n")

#define AVX2_FLOPS(p, precision, n128, n256) XEON( \
	"PMC0 " FP "128B_PACKED_" precision "\n" \
	"PMC1 " FP "SCALAR_" precision "\n" \
	"PMC2 " FP "256B_PACKED_" precision "\n", \
	p " [MFLOP/s] 1E-6*(PMC1+" n128 "*PMC0+" n256 "*PMC2)/time\n" \
	"AVX " p " [MFLOP/s] 1E-6*" n256 "*PMC2/time\n" \
	"Packed [MUOPS/s] 1E-6*(PMC0+PMC2)/time\n" \
	"Scalar [MUOPS/s] 1E-6*PMC1/time\n" \
	"Vectorization ratio 100*(PMC0+PMC2)/(PMC1+PMC0+PMC2)\n")

/*
 * Memory channels are named all at once, so that a chip with more than LIKWID lists is still summed
 * in full. MEM on Zen 2 and 3 has no layout: LIKWID's counts two channels and guesses the rest.
 */
static const struct layout {
	const char *group, *models, *text;
	struct {
		size_t row;
		const char *counter;
	} merges[2];
} layouts[] = {
	{ "MEM", "hsx,bdx,skx,clx,icx,spr,emr",
	  XEON(CAS ".RD\n" CAS ".WR\n", MEMORY(CAS ".RD", CAS ".WR")) },
	{ "MEM", "gnr,srf,cwf",
	  XEON(CAS "_SCH0.RD\n" CAS "_SCH0.WR\n" CAS "_SCH1.RD\n" CAS "_SCH1.WR\n",
	       MEMORY(CAS "_SCH0.RD+" CAS "_SCH1.RD", CAS "_SCH0.WR+" CAS "_SCH1.WR")) },
	{ "MEM", "zen1",
	  ZEN("DFC0 DRAM_CHANNEL_0\nDFC1 DRAM_CHANNEL_1\n", TRAFFIC("", "DFC0+DFC1")) },
	{ "MEM", "zen4,zen5",
	  ZEN("umc_cas_cmd.rd\numc_cas_cmd.wr\n", MEMORY("umc_cas_cmd.rd", "umc_cas_cmd.wr")) },
	{ "FLOPS_DP", "bdx", AVX2_FLOPS("DP", "DOUBLE", "2", "4") },
	{ "FLOPS_SP", "bdx", AVX2_FLOPS("SP", "SINGLE", "4", "8") },
	{ "FLOPS_DP", "skx,clx,icx,spr,emr,gnr", XEON_FLOPS("DP", "DOUBLE", "2", "4", "8") },
	{ "FLOPS_SP", "skx,clx,icx,spr,emr,gnr", XEON_FLOPS("SP", "SINGLE", "4", "8", "16") },
	{ "FLOPS_DP", "zen1",
	  ZEN("PMC2 RETIRED_SSE_AVX_FLOPS_DOUBLE_ALL\n", "DP [MFLOP/s] 1E-6*PMC2/time\n"),
	  { { 5, "PMC3" } } },
	{ "FLOPS_DP", "zen2,zen3,zen4",
	  ZEN("PMC2 RETIRED_SSE_AVX_FLOPS_ALL\n",
	      "DP [MFLOP/s] 1E-6*PMC2/time\n"
	      "NOTE this CPU cannot tell single from double precision, so both are included\n"),
	  { { 5, "PMC3" } } },
	{ "FLOPS_DP", "zen5",
	  ZEN("PMC2 RETIRED_SSE_AVX_FLOPS_ALL_DP_SCALAR\nPMC4 RETIRED_SSE_AVX_FLOPS_ALL_DP_PACKED\n",
	      "DP [MFLOP/s] 1E-6*(PMC2+PMC4)/time\n"),
	  { { 4, "PMC3" }, { 6, "PMC5" } } },
};
/* clang-format on */

static bool is_among(const struct pmg_model *model, const char *models)
{
	size_t length = strlen(model->name);

	for (const char *at = models; (at = strstr(at, model->name)); at++)
		if ((at == models || at[-1] == ',') && (!at[length] || at[length] == ','))
			return true;
	return false;
}

static struct cpu find_cpu(const struct pmg_model *model)
{
	for (size_t i = 0; i < PMG_COUNT(cpus); i++)
		if (is_among(model, cpus[i].model))
			return cpus[i];
	return (struct cpu){ 0 };
}

const char *perfctr_cpu_type(const struct pmg_model *model)
{
	return find_cpu(model).type ?: model->title;
}

unsigned perfctr_channels(const struct pmg_model *model)
{
	return find_cpu(model).channels;
}

/* A user's or a site's group of the same name is shown as it was written. */
static bool is_built_in(const struct pmg_model *model, const struct pmg_group *group)
{
	char path[PATH_MAX];
	int length = snprintf(path, sizeof(path), "%s/groups/%s/%s.txt", pmg_data_dir(),
			      pmg_event_family(model), group->name);

	return group->path && length < PATH_MAX && strcmp(group->path, path) == 0;
}

static const struct layout *find_layout(const struct pmg_model *model,
					const struct pmg_group *group)
{
	for (const struct layout *layout = layouts; layout < layouts + PMG_COUNT(layouts); layout++)
		if (strcmp(layout->group, group->name) == 0 && is_among(model, layout->models))
			return is_built_in(model, group) ? layout : NULL;
	return NULL;
}

const char *perfctr_merge_at(const struct pmg_model *model, const struct pmg_group *group,
			     size_t row)
{
	const struct layout *layout = find_layout(model, group);

	for (size_t i = 0; layout && i < PMG_COUNT(layout->merges); i++)
		if (layout->merges[i].row == row)
			return layout->merges[i].counter;
	return NULL;
}

static bool replace(char **text, const char *other)
{
	char *copy = strdup(other);

	if (copy) {
		free(*text);
		*text = copy;
	}
	return copy;
}

static bool rename_metric(const struct pmg_model *model, struct pmg_group_metric *metric)
{
	for (size_t i = 0; i < PMG_COUNT(renamed); i++)
		if (strcmp(metric->name, renamed[i].ours) == 0 &&
		    is_among(model, renamed[i].models))
			return replace(&metric->name, renamed[i].name) &&
			       replace(&metric->unit, renamed[i].unit ?: metric->unit);
	return true;
}

int perfctr_open_group(const struct pmg_model *model, const char *argument, struct pmg_group **out,
		       struct pmg_error *err)
{
	struct pmg_group *group PMG_CLEANUP(pmg_group_freep) = NULL;

	int r = pmg_group_open(model, argument, &group, err);
	if (r < 0)
		return r;

	const struct layout *layout = find_layout(model, group);
	if (layout)
		return pmg_group_parse(model, group->path, layout->text, strlen(layout->text), out,
				       err);
	for (size_t i = 0; i < group->n_metrics && is_built_in(model, group); i++)
		if (!rename_metric(model, &group->metrics[i]))
			return pmg_no_memory(err);
	*out = PMG_TAKE(group);
	return 0;
}

void perfctr_event_name(const struct pmg_model *model, const char *name,
			char out[PERFCTR_NAME_SIZE])
{
	const struct pmg_event_row *row = pmg_event_row_find(model, name);
	char plain[PMG_EVENT_NAME_SIZE];

	/* Anything but the vendor's spelling is the user's choice. */
	if (row && strcmp(row->name, name) == 0) {
		const struct pmg_event_alias *alias = pmg_event_aliases(model);

		/* Those in lower case are perf's, and those with a dot the vendor's. */
		while (alias->alias &&
		       (strcmp(alias->name, row->name) != 0 ||
			islower((unsigned char)*alias->alias) || strchr(alias->alias, '.')))
			alias++;
		name = alias->alias ?: pmg_event_likwid_name(row, plain);
	}
	snprintf(out, PERFCTR_NAME_SIZE, "%s", name);
}
