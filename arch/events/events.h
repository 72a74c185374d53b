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
};

/* Another name for a row. It holds on every model that has the row. */
struct pmg_event_alias {
	const char *alias, *name;
};

#define PMG_EVENT_NAME_SIZE 96

/* What the model shares its aliases and its groups with, such as "intel". */
const char *pmg_event_family(const struct pmg_model *model);

/* The rows of a model, from 0 on; NULL past the last. */
const struct pmg_event_row *pmg_event_row_at(const struct pmg_model *model, size_t index);

/* The aliases that a model may have, ending with a NULL alias. */
const struct pmg_event_alias *pmg_event_aliases(const struct pmg_model *model);

/* By the vendor's name, LIKWID's or an alias, in any letter case. NULL if there is none. */
const struct pmg_event_row *pmg_event_row_find(const struct pmg_model *model, const char *name);

/* Writes LIKWID's spelling (UNC_M_CAS_COUNT.RD is CAS_COUNT_RD), and returns @name. */
char *pmg_event_likwid_name(const struct pmg_event_row *row, char name[PMG_EVENT_NAME_SIZE]);
