/*
 * How the tables are written. A generation of CPUs has a folder of its own, gives each of its
 * models a bit, and adds its array of catalogs to the list in events.c.
 */
#pragma once

#include "arch/events/events.h"
#include "arch/events/vendor.h"

#define EVERY_MODEL UINT32_MAX

struct pmg_event_table {
	const struct pmg_event_row *rows;
	size_t n_rows;
};

struct pmg_field_table {
	const struct pmg_event_field *rows;
	size_t n_rows;
};

/* perf's name for a unit, where it is not the unit's own. A list ends with a NULL name. */
struct pmg_pmu_name {
	uint32_t models;
	const char *name;
	enum pmg_unit_id unit;
	bool is_only_name; /* the unit's own is a common mistake for it, which perf refuses */
};

#define PMG_MAX_TABLES 8

/* All that one model has. A list ends with a NULL model. */
struct pmg_catalog {
	const char *model, *family;
	uint32_t model_bit; /* rows without it are left out */
	const struct pmg_event_alias *aliases;
	const struct pmg_pmu_name *pmu_names;
	const struct pmg_event_table *tables[PMG_MAX_TABLES];
	const struct pmg_field_table *fields[PMG_MAX_TABLES]; /* the first row of a name holds */
	const struct pmg_event_table *caches; /* perf's names for them; NULL if we know none */
	const struct pmg_import_layout *layouts;
	const struct pmg_libpfm_unit *libpfm_units;
	const struct pmg_synonym *synonyms;
};

/* An empty one if the model has none. */
const struct pmg_catalog *pmg_catalog_of(const struct pmg_model *model);

extern const struct pmg_catalog pmg_catalogs_intel[], pmg_catalogs_xeon[], pmg_catalogs_rapids[],
	pmg_catalogs_zen[];
extern const struct pmg_event_table pmg_events_rdt, pmg_caches_intel, pmg_caches_amd;

/* What Intel's generations share. */
extern const struct pmg_event_table pmg_events_architectural;
extern const struct pmg_field_table pmg_fields_architectural;
extern const struct pmg_event_alias pmg_aliases_intel[];

/* clang-format off */
/* The values of extra registers, if any, follow the description. */
#define ROW(unit, models, name, config, description, ...) \
	{ (name), PMG_UNIT_##unit, { (config), { __VA_ARGS__ } }, (description), (models) }

#define CORE(...) ROW(CORE, __VA_ARGS__)
#define IMC(...) ROW(IMC, __VA_ARGS__)
#define SLICE(...) ROW(SLICE, __VA_ARGS__)
#define HOME(...) ROW(HOME, __VA_ARGS__)
#define LINK(...) ROW(LINK, __VA_ARGS__)
#define SBOX(...) ROW(SBOX, __VA_ARGS__)
#define IIO(...) ROW(IIO, __VA_ARGS__)
#define PCU(...) ROW(PCU, __VA_ARGS__)
#define UBOX(...) ROW(UBOX, __VA_ARGS__)

#define EV PMG_EVENT
#define CMASK PMG_CMASK
#define EDGE PMG_EDGE
#define INV PMG_INVERT
#define ANY PMG_ANY_THREAD

#define ON(unit) (1U << PMG_UNIT_##unit)
/* clang-format on */
