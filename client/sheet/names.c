#include "client/sheet/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "arch/events/events.h"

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
	{ "spr", "Intel SapphireRapids processor", 12 },
	{ "emr", "Intel EmeraldRapids processor", 12 },
	{ "gnr", "Intel GraniteRapids processor", 12 },
	{ "srf", "Intel SierraForrest processor", 12 },
	{ "cwf", NULL, 12 },
	{ "zen1", "AMD K17 (Zen) architecture" },
	{ "zen2", "AMD K17 (Zen2) architecture" },
	{ "zen3", "AMD K19 (Zen3) architecture" },
	{ "zen4", "AMD K19 (Zen4) architecture", 12 },
	{ "zen5", "AMD K1A (Zen5) architecture", 12 },
};
/* clang-format on */

static struct cpu find_cpu(const struct pmg_model *model)
{
	for (size_t i = 0; i < PMG_COUNT(cpus); i++)
		if (strcmp(model->name, cpus[i].model) == 0)
			return cpus[i];
	return (struct cpu){ 0 };
}

const char *sheet_cpu_type(const struct pmg_model *model)
{
	return find_cpu(model).type ?: model->title;
}

const char *sheet_cpu_short_name(const struct pmg_model *model)
{
	return model->likwid ?: model->name;
}

unsigned sheet_channels(const struct pmg_model *model)
{
	return find_cpu(model).channels;
}

void sheet_event_name(const struct pmg_model *model, const char *name, char out[SHEET_NAME_SIZE])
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
	snprintf(out, SHEET_NAME_SIZE, "%s", name);
}
