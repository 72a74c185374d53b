/*
 * What the files of result format 1 share. It is written one value at a time, each on its own line:
 * that suits grep and diff, and needs no tree of a large node's values.
 */
#pragma once

#include "client/analysis/analysis.h"
#include "client/report/report.h"
#include "client/report/syntax/json.h"

/* values.c: these write members of an object that the caller has begun. */

/* "group", "event" or "name", and "unit". */
void pmg_json_column(struct pmg_json *json, const char *group, const struct pmg_column *column);
/* The exact count or the value, or null. With a NULL @key it is an item of a list. */
void pmg_json_value(struct pmg_json *json, const char *key, const struct pmg_number *number);
/* "value" and "status", and what there is of "coverage", "reason", "fault" and "note". */
void pmg_json_number(struct pmg_json *json, const struct pmg_number *number);
/* A key with the value true for each of these notes. */
void pmg_json_note_flags(struct pmg_json *json, uint16_t notes);
/* "repeats", unless no run has a number. */
void pmg_json_repeats(struct pmg_json *json, const struct pmg_spread *spread);
/* "above_threshold" and "bottleneck". */
void pmg_json_marks(struct pmg_json *json, const struct pmg_number *share);
/* For a column of the top-down tree: "level", "parent" and the marks. */
void pmg_json_topdown(struct pmg_json *json, const struct pmg_schema *schema, size_t column,
		      const struct pmg_number *share);
void pmg_json_command(struct pmg_json *json, const struct pmg_result *result);
void pmg_json_warning_texts(struct pmg_json *json, const char *key,
			    const struct pmg_result *result);
void pmg_json_rank_ranges(struct pmg_json *json, const char *key,
			  const struct pmg_rank_range *ranges, size_t n);
/* "calls", "migrated" and "preempted". */
void pmg_json_pairs(struct pmg_json *json, const struct pmg_pairs *pairs);
/* "empty_pair", if one was measured. */
void pmg_json_empty_pair(struct pmg_json *json, const struct pmg_result *result);

/* "verdict", if the numbers are those of a summary. Returns 0 or -ENOMEM. */
int pmg_json_verdict(struct pmg_json *json, struct pmg_numbers *numbers);

/* boxes.c */

#define PMG_ALL_PLACES UINT32_MAX

/* The members of one value: its names, its "scope" and "id", and its number. */
void pmg_json_part(struct pmg_json *json, const struct pmg_schema *schema, size_t column,
		   unsigned scope, const struct pmg_part *part);
/* "counts" and "metrics", with an item for each box that @place shows, or PMG_ALL_PLACES. */
void pmg_json_boxes(struct pmg_json *json, const struct pmg_numbers *numbers, uint32_t place);
/* The same for one host's run, with an item for each event and metric. Returns 0 or -ENOMEM. */
int pmg_json_boxes_in_columns(struct pmg_json *json, const struct pmg_numbers *numbers);

/* setting.c: what is known before a run, and lets `pmugate report` evaluate its readings. */
void pmg_json_setting(struct pmg_json *json, const struct pmg_result *result);

/* job.c */
int pmg_json_job(FILE *out, const struct pmg_result *result);
