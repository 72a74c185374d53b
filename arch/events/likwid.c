/* How a checkout of LIKWID names and writes each model's table of events. */
#include "arch/events/xeon/xeon.h"

#include <stdio.h>
#include <string.h>

/* clang-format off */
static const struct {
	const char *model, *file;
} files[] = {
	{ "hsx", "haswellEP" },     { "bdx", "broadwellEP" },   { "skx", "skylakeX" },
	{ "clx", "cascadelakeX" },  { "icx", "icelakeX" },      { "spr", "sapphirerapids" },
	{ "emr", "emeraldrapids" }, { "gnr", "graniterapids" }, { "srf", "sierraforrest" },
	{ "zen1", "zen" },          { "zen2", "zen2" },         { "zen3", "zen3" },
	{ "zen4", "zen4" },         { "zen5", "zen5" },
};

static const struct {
	uint32_t models;
	enum pmg_unit_id unit;
	const char *options[2];
} columns[] = {
	{ RING,     PMG_UNIT_LINK, { "EXTSEL" } },
	{ MESH,     PMG_UNIT_IIO,  { "MASK1", "MASK0" } },
	{ FROM_ICX, PMG_UNIT_HOME, { "MATCH0" } },
	{ FROM_SPR, PMG_UNIT_LINK, { "MATCH0" } },
};

/* Ice Lake's IBOX is a unit that we lack. */
static const struct {
	uint32_t models;
	const char *theirs, *ours;
} counters[] = {
	{ ICX,     "TCBOX", "IBOX" }, { ICX,     "IBOX", "IRP" },
	{ SPR_EMR, "M2M",   "BBOX" }, { SPR_EMR, "PCU",  "WBOX" },
	{ SRF,     "IIO",   "IBOX" }, { SRF,     "WBOX", "PCU" },
};

/* With LIKWID's code, this one would count TOR_INSERTS. */
static const struct {
	uint32_t models;
	const char *event;
	uint64_t code;
} mended[] = { { SPR_EMR, "TOR_OCCUPANCY", 0x36 } };
/* clang-format on */

static bool is_among(const struct pmg_model *model, uint32_t xeons)
{
	const struct pmg_catalog *catalog = pmg_catalog_of(model);

	return model->family && strcmp(catalog->family, "intel") == 0 &&
	       (xeons & catalog->model_bit);
}

uint64_t pmg_likwid_code(const struct pmg_model *model, const char *event, uint64_t listed)
{
	for (size_t i = 0; i < PMG_COUNT(mended); i++)
		if (is_among(model, mended[i].models) && strcmp(mended[i].event, event) == 0)
			return mended[i].code;
	return listed;
}

bool pmg_likwid_counter(const struct pmg_model *model, const char *theirs, char *ours, size_t size)
{
	for (size_t i = 0; i < PMG_COUNT(counters); i++) {
		size_t length = strlen(counters[i].theirs);

		if (is_among(model, counters[i].models) &&
		    strncmp(theirs, counters[i].theirs, length) == 0) {
			snprintf(ours, size, "%s%s", counters[i].ours, theirs + length);
			return true;
		}
	}
	return false;
}

const char *pmg_likwid_table_name(const struct pmg_model *model)
{
	for (size_t i = 0; i < PMG_COUNT(files); i++)
		if (strcmp(files[i].model, model->name) == 0)
			return files[i].file;
	return NULL;
}

const char *pmg_likwid_column_option(const struct pmg_model *model, enum pmg_unit_id unit,
				     unsigned column)
{
	for (size_t i = 0; i < PMG_COUNT(columns); i++)
		if (is_among(model, columns[i].models) && columns[i].unit == unit)
			return columns[i].options[column];
	return NULL;
}
