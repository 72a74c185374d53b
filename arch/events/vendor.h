/* How other people's event lists, and libpfm4, spell each model's units and encodings. */
#pragma once

#include "arch/model.h"

enum pmg_import_target {
	PMG_IMPORT_CONFIG,
	PMG_IMPORT_EXTRA0,
	PMG_IMPORT_EXTRA1
};

/* A value's bits fill those of @mask from the lowest up, so a field may be in several pieces. */
struct pmg_import_field {
	const char *key; /* of the entry, or of a KEY=VALUE in its Filter; NULL ends a table */
	uint64_t mask;	 /* 0: we cannot program it, so it must be 0 */
	enum pmg_import_target target;
	uint64_t enable;    /* set in the control along with it */
	const char *unless; /* keys, with commas between, that overrule its bits from 32 up */
};

/* A code that stands for a fixed counter, and the encoding that pmugate has for that event. */
struct pmg_import_placeholder {
	uint16_t listed, ours;
};

/* Where an entry lacks @key, it is taken as 1 if the name has one of these parts. */
struct pmg_import_omission {
	const char *key;
	const char *parts[12];
};

/* Where the keys of a listed event go in a unit's registers. A table ends with NULL names. */
struct pmg_import_layout {
	uint32_t models;
	const char *names; /* the lists' names for the unit, with commas between; "" is the core */
	enum pmg_unit_id unit;
	const struct pmg_import_field *fields[3];	   /* the first with a key holds */
	const struct pmg_import_placeholder *placeholders; /* ends with zeros */
	const struct pmg_import_omission *omission;
};

/* libpfm4's name for a unit. A table ends with a NULL unit. */
struct pmg_libpfm_unit {
	uint32_t models;
	const char *unit; /* ours; or one that pmugate lacks, so that a refusal can name it */
	const char *pmu;
	/* Names that it encodes otherwise than Intel's lists, and that are not built in; or NULL.
	 */
	const char *disputed;
};

/* Those of a model, from 0 on; NULL past the last. Of two for one unit, the first holds. */
const struct pmg_import_layout *pmg_import_layout_at(const struct pmg_model *model, size_t index);
const struct pmg_libpfm_unit *pmg_libpfm_unit_at(const struct pmg_model *model, size_t index);

/* NULL if @key is no part of any encoding. */
const struct pmg_import_field *pmg_import_field_of(const struct pmg_import_layout *layout,
						   const char *key);

/* The X of LIKWID's perfmon_X_events.txt, or NULL if it has no table for the model. */
const char *pmg_likwid_table_name(const struct pmg_model *model);

/* The vendor's code for an event whose line in that table has a wrong one; or else @listed. */
uint64_t pmg_likwid_code(const struct pmg_model *model, const char *event, uint64_t listed);

/* Writes our name for a counter that LIKWID calls otherwise, or for the start of its name. */
bool pmg_likwid_counter(const struct pmg_model *model, const char *theirs, char *ours, size_t size);

/* The option that the first (0) or second (1) number behind a unit mask is there; or NULL. */
const char *pmg_likwid_column_option(const struct pmg_model *model, enum pmg_unit_id unit,
				     unsigned column);

/* LIKWID and libpfm4 shorten the vendor's words differently. A table ends with NULL words. */
struct pmg_synonym {
	const char *words, *short_form; /* the latter is "" for words that add nothing */
};

/* To be applied in order, to whole words. NULL if the model's names need none. */
const struct pmg_synonym *pmg_synonyms_of(const struct pmg_model *model);
