#include "arch/model.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "arch/amd/amd.h"
#include "arch/intel/intel.h"

/* The first that fits a CPU is taken, so a later stepping stands before an earlier one. */
const struct pmg_model *const pmg_models[] = {
	&pmg_hsx,  &pmg_bdx,  &pmg_clx,	 &pmg_skx,   &pmg_icx,	&pmg_spr,
	&pmg_emr,  &pmg_gnr,  &pmg_srf,	 &pmg_cwf,   &pmg_zen1, &pmg_zen2,
	&pmg_zen3, &pmg_zen4, &pmg_zen5, &pmg_intel, NULL,
};

const struct pmg_model *pmg_model_find(const char *name)
{
	for (const struct pmg_model *const *model = pmg_models; *model; model++)
		if (!strcasecmp(name, (*model)->name) ||
		    ((*model)->likwid && !strcasecmp(name, (*model)->likwid)) ||
		    ((*model)->alias && !strcasecmp(name, (*model)->alias)))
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

struct pmg_unit pmg_unit_nominal(const struct pmg_model *model, unsigned id)
{
	struct pmg_unit unit = *pmg_model_unit(model, id);

	if (unit.counters)
		return unit;
	for (unsigned counter = 0; counter < PMG_MAX_COUNTERS; counter++)
		if (pmg_bank_of(&unit, counter))
			unit.counters |= PMG_BIT(counter) & ~model->lacks[id];
	return unit;
}

void pmg_pmu_nominal(struct pmg_pmu *pmu, const struct pmg_model *model)
{
	*pmu = (struct pmg_pmu){ .model = model };
	for (const struct pmg_unit *const *table = model->units; *table; table++)
		pmu->units[(*table)->id] = pmg_unit_nominal(model, (*table)->id);
}

bool pmg_unit_is_reduced(const struct pmg_pmu *pmu, unsigned id)
{
	return pmg_unit_nominal(pmu->model, id).counters & ~pmu->units[id].counters;
}

uint32_t pmg_cpuid(const struct pmg_machine_reader *reader, uint32_t leaf, uint32_t subleaf,
		   enum pmg_cpuid_register reg)
{
	uint32_t regs[4];

	reader->cpuid(reader->context, leaf & 0x80000000, 0, regs);
	if (leaf > regs[EAX])
		return 0;
	reader->cpuid(reader->context, leaf, subleaf, regs);
	return regs[reg];
}

struct signature {
	unsigned family, number, stepping;
};

static struct signature read_signature(const struct pmg_machine_reader *reader)
{
	uint32_t regs[4];

	reader->cpuid(reader->context, 1, 0, regs);
	return (struct signature){ (regs[0] >> 8 & 0xf) + (regs[0] >> 20 & 0xff),
				   (regs[0] >> 4 & 0xf) | (regs[0] >> 12 & 0xf0), regs[0] & 0xf };
}

static const struct pmg_parts *parts_of(const struct pmg_model *model, struct signature cpu)
{
	for (size_t i = 0; i < PMG_COUNT(model->numbers) && model->numbers[i].last; i++)
		if (cpu.number >= model->numbers[i].first && cpu.number <= model->numbers[i].last)
			return &model->numbers[i];
	return NULL;
}

static bool fits(const struct pmg_model *model, struct signature cpu)
{
	if (!model->family)
		return true;
	return cpu.family == model->family && cpu.stepping >= model->min_stepping &&
	       parts_of(model, cpu);
}

static void adapt_to_parts(struct pmg_pmu *pmu, const struct pmg_parts *parts)
{
	if (!parts)
		return;
	for (unsigned id = 0; id < PMG_MAX_UNITS; id++) {
		if (parts->without & PMG_BIT(id)) {
			pmu->units[id].optional = true;
			pmu->units[id].counters = 0;
		}
	}
	if (parts->adapt)
		parts->adapt(pmu);
}

const struct pmg_model *pmg_model_identify(const struct pmg_machine_reader *reader)
{
	struct signature cpu = read_signature(reader);
	uint32_t regs[4];

	reader->cpuid(reader->context, 0, 0, regs);
	const uint32_t vendor[4] = { regs[1], regs[3], regs[2], 0 };
	const struct pmg_model *const *model = pmg_models;
	while (*model &&
	       (strcmp((const char *)vendor, (*model)->vendor) != 0 || !fits(*model, cpu)))
		model++;
	return *model;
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
	const struct pmg_model *model = pmg_model_identify(reader);

	*pmu = (struct pmg_pmu){ 0 };
	if (model) {
		pmg_pmu_nominal(pmu, model);
		model->adapt(pmu, reader);
		adapt_to_parts(pmu, parts_of(model, read_signature(reader)));
	}
	read_brand(pmu->brand, reader);
	if (!model) {
		struct signature cpu = read_signature(reader);
		size_t length = strnlen(pmu->brand, sizeof(pmu->brand) - 26);
		snprintf(pmu->brand + length, 26, ", family %02Xh, model %02Xh", cpu.family,
			 cpu.number);
	}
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
