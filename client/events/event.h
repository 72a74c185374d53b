/* From the names of events, in the vendor's, LIKWID's or perf's spelling, to their encodings. */
#pragma once

#include "arch/model.h"

struct pmg_error;

#define PMG_MAX_EVENTS 2048    /* of a list or a group */
#define PMG_MAX_EVENT_TEXT 255 /* bytes that spell one event */

#define PMG_ALL_INSTANCES (-1)
#define PMG_ANY_COUNTER (-1)

/*
 * No unit of any CPU, but that of events which only perf_event_open() counts. Their setting has the
 * rings, and then perf's type and config as its extras.
 */
#define PMG_UNIT_OF_KERNEL (PMG_MAX_UNITS - 1)

struct pmg_event {
	char *name;  /* as it was asked for, without the :COUNTER part; or perf's name= */
	char *label; /* what formulas call it: LIKWID's COUNTER[:OPTION]..., or else as @name */
	enum pmg_unit_id unit;
	struct pmg_setting setting; /* with its rings */
	int instance;		    /* or PMG_ALL_INSTANCES */
	int counter;		    /* the one to prefer, or PMG_ANY_COUNTER */
};

bool pmg_event_is_software(const struct pmg_event *event);

/*
 * Makes one of perf's cache names the core event that Linux would count. It stays the kernel's if
 * Linux has none for the model. False for any other event, and on a model that we do not know.
 */
bool pmg_event_encode_cache(const struct pmg_model *model, struct pmg_event *event);

/* Starts as all zeros. */
struct pmg_event_list {
	struct pmg_event *items;
	size_t count;
	/* LIKWID's MERGE lines. They count nothing, but have a place among its results. */
	struct pmg_merge_line {
		size_t n_before; /* events */
		char counter[PMG_COUNTER_NAME_SIZE];
	} * merges;
	size_t n_merges;
	bool has_duration; /* the text named perf's duration_time, which is no event */
};

/*
 * Appends the events of @text, which commas separate and braces may group. Returns 0, -ENOENT for
 * an unknown name, -EINVAL for any other fault of the text, or -ENOMEM. Clear the list in either
 * case.
 */
int pmg_event_list_parse(struct pmg_event_list *list, const struct pmg_model *model,
			 const char *text, struct pmg_error *err);

/* Appends one event of a unit of the CPU. */
int pmg_event_list_add(struct pmg_event_list *list, const struct pmg_model *model, const char *text,
		       struct pmg_error *err);

/* Likewise, or one that only the kernel knows. */
int pmg_event_list_add_any(struct pmg_event_list *list, const struct pmg_model *model,
			   const char *text, struct pmg_error *err);

/* Appends a line of a LIKWID group file, where @label is COUNTER[:OPTION]...; MERGE adds none. */
int pmg_event_list_add_labelled(struct pmg_event_list *list, const struct pmg_model *model,
				const char *label, const char *name, struct pmg_error *err);

/* Whether a unit's events are chosen by a code, and not by their counter alone. */
bool pmg_event_can_be_encoded(const struct pmg_model *model, enum pmg_unit_id unit);

/* From LIKWID's CONFIG=...[:OPTION]..., which is cut up, to just those bits. 0 or -EINVAL. */
int pmg_event_encode(const struct pmg_model *model, enum pmg_unit_id unit, char *options,
		     struct pmg_setting *setting);

void pmg_event_list_clear(struct pmg_event_list *list);
