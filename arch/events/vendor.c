#include <string.h>

#include "arch/events/tables.h"

/* clang-format off */
/* What holds where a layout does not say. No key that changes what is counted may be missing. */
static const struct pmg_import_field defaults[] = {
	{ "EventCode", PMG_BITS(7, 0) },
	{ "UMask", PMG_BITS(15, 8) },
	{ "EdgeDetect", PMG_EDGE }, { "edge", PMG_EDGE },
	{ "Invert", PMG_INVERT }, { "inv", PMG_INVERT },
	{ "CounterMask", PMG_BITS(31, 24) }, { "thresh", PMG_BITS(31, 24) },
	{ "AnyThread" }, { "Equal" }, { "MSRValue" }, { "ExtSel" }, { "UMaskExt" }, { "PortMask" },
	{ "FCMask" }, { "FILTER_VALUE" }, { "ConfigCode" }, { "RdWrMask" }, { "EnAllCores" },
	{ "EnAllSlices" }, { "SliceId" }, { "ThreadMask" },
	{ NULL },
};
/* clang-format on */

const struct pmg_import_layout *pmg_import_layout_at(const struct pmg_model *model, size_t index)
{
	const struct pmg_catalog *catalog = pmg_catalog_of(model);

	for (const struct pmg_import_layout *row = catalog->layouts; row && row->names; row++)
		if ((row->models & catalog->model_bit) && index-- == 0)
			return row;
	return NULL;
}

const struct pmg_libpfm_unit *pmg_libpfm_unit_at(const struct pmg_model *model, size_t index)
{
	const struct pmg_catalog *catalog = pmg_catalog_of(model);

	for (const struct pmg_libpfm_unit *row = catalog->libpfm_units; row && row->unit; row++)
		if ((row->models & catalog->model_bit) && index-- == 0)
			return row;
	return NULL;
}

static const struct pmg_import_field *find_field(const struct pmg_import_field *table,
						 const char *key)
{
	for (; table && table->key; table++)
		if (strcmp(table->key, key) == 0)
			return table;
	return NULL;
}

const struct pmg_import_field *pmg_import_field_of(const struct pmg_import_layout *layout,
						   const char *key)
{
	for (size_t i = 0; i < PMG_COUNT(layout->fields); i++) {
		const struct pmg_import_field *field = find_field(layout->fields[i], key);

		if (field)
			return field;
	}
	return find_field(defaults, key);
}

const struct pmg_synonym *pmg_synonyms_of(const struct pmg_model *model)
{
	return pmg_catalog_of(model)->synonyms;
}
