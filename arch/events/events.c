#include "arch/events/tables.h"

#include <string.h>

#define MAX_TABLES 8

/* Models share tables. No name is in two tables of one model. */
static const struct catalog {
	const char *model, *family;
	const struct pmg_event_alias *aliases;
	const struct pmg_event_table *tables[MAX_TABLES];
} catalogs[] = {
	{ "hsx",
	  "intel",
	  pmg_aliases_intel,
	  { &pmg_events_architectural, &pmg_events_hsx_to_clx, &pmg_events_hsx_bdx,
	    &pmg_events_hsx } },
	{ "bdx",
	  "intel",
	  pmg_aliases_intel,
	  { &pmg_events_architectural, &pmg_events_hsx_to_clx, &pmg_events_hsx_bdx,
	    &pmg_events_bdx_to_clx, &pmg_events_bdx } },
	{ "skx",
	  "intel",
	  pmg_aliases_intel,
	  { &pmg_events_architectural, &pmg_events_hsx_to_clx, &pmg_events_bdx_to_clx,
	    &pmg_events_skx_clx } },
	{ "clx",
	  "intel",
	  pmg_aliases_intel,
	  { &pmg_events_architectural, &pmg_events_hsx_to_clx, &pmg_events_bdx_to_clx,
	    &pmg_events_skx_clx } },
	{ "intel", "intel", pmg_aliases_intel, { &pmg_events_architectural } },
};

/* What LIKWID leaves out of a vendor's name, since the counter implies it. */
static const char *const vendor_prefixes[PMG_MAX_UNITS] = {
	[PMG_UNIT_IMC] = "UNC_M_",
};

static const struct catalog *catalog_of(const struct pmg_model *model)
{
	static const struct pmg_event_alias no_aliases[] = { { NULL, NULL } };
	static const struct catalog empty = { .family = "", .aliases = no_aliases };

	for (size_t i = 0; i < PMG_COUNT(catalogs); i++)
		if (strcmp(catalogs[i].model, model->name) == 0)
			return &catalogs[i];
	return &empty;
}

static const struct pmg_event_row *row_at(const struct catalog *catalog, size_t index)
{
	for (size_t i = 0; i < MAX_TABLES && catalog->tables[i]; i++) {
		if (index < catalog->tables[i]->n_rows)
			return &catalog->tables[i]->rows[index];
		index -= catalog->tables[i]->n_rows;
	}
	return NULL;
}

const char *pmg_event_family(const struct pmg_model *model)
{
	return catalog_of(model)->family;
}

const struct pmg_event_row *pmg_event_row_at(const struct pmg_model *model, size_t index)
{
	return row_at(catalog_of(model), index);
}

const struct pmg_event_alias *pmg_event_aliases(const struct pmg_model *model)
{
	return catalog_of(model)->aliases;
}

static const char *without_prefix(const struct pmg_event_row *row)
{
	const char *prefix = vendor_prefixes[row->unit];

	if (prefix && strncmp(row->name, prefix, strlen(prefix)) == 0)
		return row->name + strlen(prefix);
	return row->name;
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

const struct pmg_event_row *pmg_event_row_find(const struct pmg_model *model, const char *name)
{
	const struct catalog *catalog = catalog_of(model);
	const struct pmg_event_row *row;

	for (const struct pmg_event_alias *alias = catalog->aliases; alias->alias; alias++) {
		if (same_name(alias->alias, name)) {
			name = alias->name;
			break;
		}
	}
	for (size_t i = 0; (row = row_at(catalog, i)); i++)
		if (same_name(row->name, name) || same_name(without_prefix(row), name))
			return row;
	return NULL;
}
