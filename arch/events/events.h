/*
 * The built-in event names. The daemon does not link these: it sees encodings only, and which
 * counters an encoding may use is a matter of the unit's constraints.
 */
#pragma once

#include "arch/model.h"

struct pmg_event_row {
	const char *name; /* the vendor's */
	enum pmg_unit_id unit;
	struct pmg_setting setting; /* without rings */
	const char *description;
	uint32_t models; /* those of its table that have it */
};

/* Another name for a row. It holds on every model that has the row, and no row of this name. */
struct pmg_event_alias {
	const char *alias, *name;
};

/* A part of a setting that a spelling may fill in. */
struct pmg_event_field {
	uint32_t models, units;
	const char *term;	 /* perf's name, or NULL */
	const char *option;	 /* the name in LIKWID or in Intel's metrics, or NULL */
	struct pmg_setting mask; /* takes the value's bits, from the lowest on */
	struct pmg_setting sets; /* bits that are set along with it */
	uint64_t clears; /* bits of the control that would override it, unless they are asked for */
	uint8_t ignored_by; /* the code of an event that LIKWID takes it for, to no effect; or 0 */
};

#define PMG_ANY_UNIT (-1)
#define PMG_EVENT_NAME_SIZE 96

/* What the model shares its aliases and its groups with, such as "intel". */
const char *pmg_event_family(const struct pmg_model *model);

/* The rows of a model, from 0 on; NULL past the last. */
const struct pmg_event_row *pmg_event_row_at(const struct pmg_model *model, size_t index);

/* The aliases that a model may have, ending with a NULL alias. */
const struct pmg_event_alias *pmg_event_aliases(const struct pmg_model *model);

/* By the vendor's name, LIKWID's or an alias, in any letter case. NULL if there is none. */
const struct pmg_event_row *pmg_event_row_find(const struct pmg_model *model, const char *name);

/*
 * The same within one unit. LIKWID's names need it: they leave the unit to the counter, so several
 * units may have one name. With PMG_ANY_UNIT, the first is found.
 */
const struct pmg_event_row *pmg_event_row_find_in(const struct pmg_model *model, int unit,
						  const char *name);

/* By perf's name, such as LLC-loads. NULL if Linux has none for the model, or we do not know. */
const struct pmg_event_row *pmg_cache_event_find(const struct pmg_model *model, const char *name);
bool pmg_cache_events_are_known(const struct pmg_model *model);

/* The fields of a unit, from 0 on; NULL past the last. Of two with one name, the first holds. */
const struct pmg_event_field *pmg_event_field_at(const struct pmg_model *model, unsigned unit,
						 size_t index);

/* What perf calls the unit, less "uncore_". */
const char *pmg_event_pmu_name(const struct pmg_model *model, const struct pmg_unit *unit);

/* Whether the unit's own name may stand for that. */
bool pmg_event_pmu_takes_unit_name(const struct pmg_model *model, const struct pmg_unit *unit);

/* Of the unit's part of a vendor's name, such as UNC_M_; 0 if it has none. */
size_t pmg_unit_prefix_length(const char *name);

/* Writes LIKWID's spelling (UNC_M_CAS_COUNT.RD is CAS_COUNT_RD), and returns @name. */
char *pmg_event_likwid_name(const struct pmg_event_row *row, char name[PMG_EVENT_NAME_SIZE]);
