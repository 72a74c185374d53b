#include "arch/events/tables.h"

#include <string.h>

static const struct pmg_catalog *const generations[] = { pmg_catalogs_xeon, pmg_catalogs_rapids,
							 pmg_catalogs_intel, pmg_catalogs_zen };

const struct pmg_catalog *pmg_catalog_of(const struct pmg_model *model)
{
	static const struct pmg_event_alias no_aliases[] = { { NULL, NULL } };
	static const struct pmg_pmu_name no_names[] = { { 0 } };
	static const struct pmg_catalog empty = { .family = "",
						  .aliases = no_aliases,
						  .pmu_names = no_names };

	for (size_t i = 0; i < PMG_COUNT(generations); i++)
		for (const struct pmg_catalog *catalog = generations[i]; catalog->model; catalog++)
			if (strcmp(catalog->model, model->name) == 0)
				return catalog;
	return &empty;
}

/* A place in a catalog's tables. Starts as all zeros. */
struct cursor {
	size_t table, row;
};

static const struct pmg_event_row *next_row(const struct pmg_catalog *catalog, struct cursor *at)
{
	for (; at->table < PMG_MAX_TABLES && catalog->tables[at->table]; at->table++, at->row = 0) {
		const struct pmg_event_table *table = catalog->tables[at->table];

		while (at->row < table->n_rows)
			if (table->rows[at->row++].models & catalog->model_bit)
				return &table->rows[at->row - 1];
	}
	return NULL;
}

const char *pmg_event_family(const struct pmg_model *model)
{
	return pmg_catalog_of(model)->family;
}

const struct pmg_event_row *pmg_event_row_at(const struct pmg_model *model, size_t index)
{
	const struct pmg_catalog *catalog = pmg_catalog_of(model);
	const struct pmg_event_row *row;
	struct cursor at = { 0 };

	while ((row = next_row(catalog, &at)) && index > 0)
		index--;
	return row;
}

const struct pmg_event_alias *pmg_event_aliases(const struct pmg_model *model)
{
	return pmg_catalog_of(model)->aliases;
}

const struct pmg_event_field *pmg_event_field_at(const struct pmg_model *model, unsigned unit,
						 size_t index)
{
	const struct pmg_catalog *catalog = pmg_catalog_of(model);

	for (size_t i = 0; i < PMG_MAX_TABLES && catalog->fields[i]; i++) {
		for (size_t j = 0; j < catalog->fields[i]->n_rows; j++) {
			const struct pmg_event_field *field = &catalog->fields[i]->rows[j];

			if ((field->models & catalog->model_bit) &&
			    (field->units & PMG_BIT(unit)) && index-- == 0)
				return field;
		}
	}
	return NULL;
}

static const struct pmg_pmu_name *pmu_of(const struct pmg_model *model, const struct pmg_unit *unit)
{
	const struct pmg_catalog *catalog = pmg_catalog_of(model);

	for (const struct pmg_pmu_name *pmu = catalog->pmu_names; pmu->name; pmu++)
		if ((pmu->models & catalog->model_bit) && pmu->unit == unit->id)
			return pmu;
	return NULL;
}

const char *pmg_event_pmu_name(const struct pmg_model *model, const struct pmg_unit *unit)
{
	const struct pmg_pmu_name *pmu = pmu_of(model, unit);

	return pmu ? pmu->name : unit->name;
}

bool pmg_event_pmu_takes_unit_name(const struct pmg_model *model, const struct pmg_unit *unit)
{
	const struct pmg_pmu_name *pmu = pmu_of(model, unit);

	return !pmu || !pmu->is_only_name;
}

size_t pmg_unit_prefix_length(const char *name)
{
	const char *end = strncmp(name, "UNC_", 4) == 0 ? strchr(name + 4, '_') : NULL;

	return end ? (size_t)(end + 1 - name) : 0;
}

/* LIKWID leaves out the unit's part of a name, since the counter implies it. */
static const char *without_prefix(const struct pmg_event_row *row)
{
	return row->name + pmg_unit_prefix_length(row->name);
}

static char likwid_letter(char c)
{
	if (c >= 'a' && c <= 'z')
		return c - 'a' + 'A';
	return c == '.' ? '_' : c;
}

static bool same_name(const char *a, const char *b)
{
	while (*a && likwid_letter(*a) == likwid_letter(*b))
		a++, b++;
	return !*a && !*b;
}

char *pmg_event_likwid_name(const struct pmg_event_row *row, char name[PMG_EVENT_NAME_SIZE])
{
	const char *vendor = without_prefix(row);
	size_t i;

	for (i = 0; vendor[i] && i < PMG_EVENT_NAME_SIZE - 1; i++)
		name[i] = likwid_letter(vendor[i]);
	name[i] = '\0';
	return name;
}

static const struct pmg_event_row *row_called(const struct pmg_catalog *catalog, int unit,
					      const char *name)
{
	const struct pmg_event_row *row;

	for (struct cursor at = { 0 }; (row = next_row(catalog, &at));)
		if ((unit == PMG_ANY_UNIT || unit == (int)row->unit) &&
		    (same_name(row->name, name) || same_name(without_prefix(row), name)))
			return row;
	return NULL;
}

const struct pmg_event_row *pmg_event_row_find_in(const struct pmg_model *model, int unit,
						  const char *name)
{
	const struct pmg_catalog *catalog = pmg_catalog_of(model);
	const struct pmg_event_row *row = row_called(catalog, unit, name);

	for (const struct pmg_event_alias *alias = catalog->aliases; !row && alias->alias; alias++)
		if (same_name(alias->alias, name))
			row = row_called(catalog, unit, alias->name);
	return row;
}

const struct pmg_event_row *pmg_event_row_find(const struct pmg_model *model, const char *name)
{
	return pmg_event_row_find_in(model, PMG_ANY_UNIT, name);
}
