/* The parts of the one reader. Each leaves its first fault in the document. */
#pragma once

#include "client/result/numbers.h"
#include "client/stored/read/document.h"

/* schema.c; these give NULL on a fault */

/* The columns that @totals lists, with the events and formulas of the run that @head describes. */
struct pmg_schema *pmg_read_schema(struct document *document, const json_t *head,
				   const json_t *totals);
/* Only their names, for numbers that are stored as they are. */
struct pmg_schema *pmg_read_names(struct document *document, const json_t *totals);

/* The @column-th of the "counts" and then the "metrics" of @totals. */
json_t *pmg_total_at(const json_t *totals, size_t column);

/* columns.c: a sample in columns has one count for all boxes of an event */

size_t pmg_need_n_boxes(struct document *document, const json_t *column);
/* The count of the @box-th, as a result has it, for the caller to let go of. NULL on a fault. */
json_t *pmg_box_of_column(struct document *document, const json_t *column, size_t box);

/* setting.c */

/* A result of @schema, which it takes over, with what @head says of any kind of run. Or NULL. */
struct pmg_result *pmg_read_description(struct document *document, const json_t *head,
					struct pmg_schema *schema);
/* A result with the host and the places of one run, and no readings yet. Or NULL. */
struct pmg_result *pmg_read_setting(struct document *document, const json_t *head,
				    const json_t *totals);
/* Gives @result back, or on a fault frees it and gives NULL. */
struct pmg_result *pmg_unless_faulty(struct document *document, struct pmg_result *result);

/* run.c */

/* Gives @run, which has the result's places, the readings of the object at hand. */
void pmg_read_counts(struct document *document, struct pmg_result *result, struct pmg_section *run);
/* The "empty_pair" of @object, if it has one. */
void pmg_read_empty_pair(struct document *document, const json_t *object,
			 struct pmg_result *result);
/* The object at hand, which is the result of one run. Or NULL. */
struct pmg_result *pmg_read_run(struct document *document);

/* repeats.c */

/* The object at hand, which is a result of repeats. Or NULL. */
struct pmg_result *pmg_read_repeats(struct document *document);

/* merged.c */

/* The object at hand, which is a merged result. Or NULL. */
struct pmg_result *pmg_read_merged(struct document *document);
/* Gives @section the numbers of @totals. Returns them, or NULL. */
struct pmg_numbers *pmg_read_totals(struct document *document, const json_t *totals,
				    struct pmg_result *result, struct pmg_section *section);
