#include "arch/model.h"

#include <string.h>
#include <strings.h>

#include "arch/intel/intel.h"

/* The first that fits a CPU is taken, so a later stepping stands before an earlier one. */
const struct pmg_model *const pmg_models[] = {
	&pmg_hsx, &pmg_bdx, &pmg_clx, &pmg_skx, &pmg_intel, NULL,
};

const struct pmg_model *pmg_model_find(const char *name)
{
	for (const struct pmg_model *const *model = pmg_models; *model; model++)
		if (!strcasecmp(name, (*model)->name) ||
		    ((*model)->likwid && !strcasecmp(name, (*model)->likwid)))
			return *model;
	return NULL;
}

const struct pmg_unit *pmg_model_unit(const struct pmg_model *model, unsigned id)
{
	const struct pmg_unit *const *unit = model->units;

	while (*unit && (*unit)->id != id)
		unit++;
	return *unit;
}

void pmg_pmu_nominal(struct pmg_pmu *pmu, const struct pmg_model *model)
{
	*pmu = (struct pmg_pmu){ .model = model };
	for (const struct pmg_unit *const *table = model->units; *table; table++) {
		struct pmg_unit *unit = &pmu->units[(*table)->id];
		*unit = **table;
		for (unsigned counter = 0; counter < PMG_MAX_COUNTERS && !(*table)->counters;
		     counter++)
			if (pmg_bank_of(unit, counter))
				unit->counters |= PMG_BIT(counter) & ~model->lacks[unit->id];
	}
}

static const struct pmg_model *identify(const struct pmg_machine_reader *reader)
{
	uint32_t regs[4];

	reader->cpuid(reader->context, 0, 0, regs);
	const uint32_t vendor[4] = { regs[1], regs[3], regs[2], 0 };

	reader->cpuid(reader->context, 1, 0, regs);
	unsigned family = (regs[0] >> 8 & 0xf) + (regs[0] >> 20 & 0xff);
	unsigned number = (regs[0] >> 4 & 0xf) | (regs[0] >> 12 & 0xf0);
	unsigned stepping = regs[0] & 0xf;

	for (const struct pmg_model *const *row = pmg_models; *row; row++) {
		const struct pmg_model *model = *row;
		if (strcmp((const char *)vendor, model->vendor) != 0)
			continue;
		if (!model->family || (family == model->family && number == model->number &&
				       stepping >= model->min_stepping))
			return model;
	}
	return NULL;
}

static void read_brand(char brand[49], const struct pmg_machine_reader *reader)
{
	uint32_t words[13] = { 0 };
	const char *text = (const char *)words;

	for (size_t i = 0; i < 3; i++)
		reader->cpuid(reader->context, 0x80000002 + i, 0, &words[4 * i]);
	text += strspn(text, " ");

	size_t length = strlen(text);
	while (length && text[length - 1] == ' ')
		length--;
	memcpy(brand, text, length);
	brand[length] = '\0';
}

bool pmg_pmu_detect(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader)
{
	const struct pmg_model *model = identify(reader);

	*pmu = (struct pmg_pmu){ 0 };
	if (model) {
		pmg_pmu_nominal(pmu, model);
		model->adapt(pmu, reader);
	}
	read_brand(pmu->brand, reader);
	return model;
}

const struct pmg_unit *pmg_pmu_unit(const struct pmg_pmu *pmu, unsigned id)
{
	return id < PMG_MAX_UNITS && pmu->units[id].name ? &pmu->units[id] : NULL;
}

int pmg_unit_find(const char *name)
{
	for (const struct pmg_model *const *model = pmg_models; *model; model++)
		for (const struct pmg_unit *const *unit = (*model)->units; *unit; unit++)
			if (!strcasecmp(name, (*unit)->name))
				return (*unit)->id;
	return -1;
}
