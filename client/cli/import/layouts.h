/* Where the keys of a vendor's event go in a unit's registers. A new CPU is rows in layouts.c. */
#pragma once

#include "arch/model.h"

enum import_target {
	IMPORT_CONFIG,
	IMPORT_EXTRA0,
	IMPORT_EXTRA1
};

/* A value's bits fill those of @mask from the lowest up, so a field may be in several pieces. */
struct import_field {
	const char *key; /* of the entry, or of a KEY=VALUE in its Filter; NULL ends a table */
	uint64_t mask;	 /* 0: we cannot program it, so it must be 0 */
	enum import_target target;
	uint64_t enable;    /* set in the control along with it */
	const char *unless; /* keys, with commas between, that overrule its bits from 32 up */
};

/* A code that stands for a fixed counter, and the encoding that pmugate has for that event. */
struct import_placeholder {
	uint16_t listed, ours;
};

/* Where an entry lacks @key, it is taken as 1 if the name has one of these parts. */
struct import_omission {
	const char *key;
	const char *parts[12];
};

#define IMPORT_FIELD_TABLES 3

struct import_layout {
	const char *models, *names; /* with commas between; the vendor's names, "" for the core */
	enum pmg_unit_id unit;
	const struct import_field *fields[IMPORT_FIELD_TABLES]; /* the first with a key holds */
	const struct import_placeholder *placeholders;		/* ends with zeros */
	const struct import_omission *omission;
};

/* NULL if pmugate has no such unit on that model. */
const struct import_layout *import_layout_of(const struct pmg_model *model, const char *unit);

/* NULL if @key is no part of any encoding. */
const struct import_field *import_field_of(const struct import_layout *layout, const char *key);
