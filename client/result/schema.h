/* The columns of a result: what is counted, and what is computed from it. It holds no number. */
#pragma once

#include "arch/unit.h"
#include "client/base/arena.h"
#include "client/base/array.h"
#include "client/groups/group.h"

/* The scopes that a result has beyond those of the hardware, which enum pmg_scope lists. */
enum {
	PMG_SCOPE_COMMAND = PMG_N_SCOPES, /* perf counts a command, on whichever CPUs it runs */
	PMG_SCOPE_THREAD,		  /* and in a region each of its threads */
	PMG_SCOPE_HOST,
	PMG_SCOPE_ALL,
	PMG_N_RESULT_SCOPES,
};

const char *pmg_scope_name(unsigned scope);

static inline bool pmg_is_hardware_scope(unsigned scope)
{
	return scope < PMG_N_SCOPES;
}

/* Whether one counter of this scope sees several CPUs. */
static inline bool pmg_is_shared_scope(unsigned scope)
{
	return pmg_is_hardware_scope(scope) && scope != PMG_SCOPE_CPU;
}

#define PMG_NO_PARENT SIZE_MAX

/* An event or a metric. No string is NULL. */
struct pmg_column {
	const char *name, *unit;
	size_t group;
	bool is_metric;
	unsigned scope; /* of its parts; that of a metric is the widest of its events' */
	enum pmg_combine combine;

	struct pmg_column_event {
		const char *label; /* what the group's formulas call it */
		enum pmg_unit_id unit;
		bool is_of_all_slices;
		bool is_level; /* it shows a state: never extrapolated, nor added up over time */
		bool is_peak;  /* a level that is the highest so far, and not the last */
	} event;

	struct pmg_column_metric {
		const char *text;	     /* as pmg_formula_print() writes it, or empty */
		struct pmg_formula *formula; /* of its group's events; NULL if it has a @fault */
		const char *fault, *note;
		bool is_of_whole_core;
		bool is_timer;		  /* it names no event, and so only tells the time */
		unsigned narrowest_scope; /* of its events */
		unsigned widest_scope;
	} metric;

	/* Of a metric in the top-down tree, which comes depth first. */
	struct pmg_column_topdown {
		unsigned level; /* from 1; 0 for any other column */
		size_t parent;	/* a column, or PMG_NO_PARENT */
		const char *summary;
		const char *threshold_text;    /* empty if it has none */
		struct pmg_formula *threshold; /* of its group's metrics */
	} topdown;
};

struct pmg_schema_group {
	const char *name;
	unsigned least_scope;		 /* its metrics mean nothing in a narrower one */
	struct pmg_span events, metrics; /* of the columns */
};

/* Results share it with their session, and any of them may be the last to let go. */
struct pmg_schema {
	unsigned n_references;
	struct pmg_arena arena;
	struct pmg_schema_group *groups;
	size_t n_groups;
	struct pmg_column *columns; /* the events of all groups, and then their metrics */
	size_t n_columns, n_events;
	unsigned topdown_depth; /* 0 unless its metrics are the top-down tree */
};

/*
 * To build one, add the groups, describe each column, and finish it. If memory runs out, new()
 * gives NULL, and any later step leaves that to finish(), which returns -ENOMEM.
 */
struct pmg_schema *pmg_schema_new(size_t n_groups, size_t n_events, size_t n_metrics);
struct pmg_schema_group *pmg_schema_add_group(struct pmg_schema *schema, const char *name,
					      size_t n_events, size_t n_metrics);
/* Takes the names and metrics of @group. The source of its events describes those further. */
struct pmg_schema_group *pmg_schema_copy_group(struct pmg_schema *schema,
					       const struct pmg_group *group);
int pmg_schema_finish(struct pmg_schema *schema);

/* In a formula's text the inputs are E0, E1... These give false if it does not compile. */
bool pmg_schema_set_formula(struct pmg_schema *schema, struct pmg_column *column, const char *text);
bool pmg_schema_set_threshold(struct pmg_schema *schema, struct pmg_column *column,
			      const char *text);
/* That text, for a formula of @n_inputs. It is empty if @err tells why there is none. */
const char *pmg_schema_print(struct pmg_schema *schema, const struct pmg_formula *formula,
			     size_t n_inputs, struct pmg_error *err);

/* Whether the readings of both mean the same, and give the same numbers. */
bool pmg_schema_equal(const struct pmg_schema *a, const struct pmg_schema *b);

struct pmg_schema *pmg_schema_share(struct pmg_schema *schema);
/* NULL is harmless. */
void pmg_schema_release(struct pmg_schema *schema);

static inline void pmg_schema_releasep(struct pmg_schema **schema)
{
	pmg_schema_release(*schema);
}

static inline const char *pmg_group_name(const struct pmg_schema *schema, size_t column)
{
	return schema->groups[schema->columns[column].group].name;
}

static inline struct pmg_span pmg_schema_events(const struct pmg_schema *schema)
{
	return (struct pmg_span){ 0, schema->n_events };
}

static inline struct pmg_span pmg_schema_metrics(const struct pmg_schema *schema)
{
	return (struct pmg_span){ schema->n_events, schema->n_columns - schema->n_events };
}

/* Whether a short view shows the column: any metric, and the events of a group that has none. */
static inline bool pmg_is_headline(const struct pmg_schema *schema, size_t column)
{
	return schema->columns[column].is_metric ||
	       !schema->groups[schema->columns[column].group].metrics.n;
}
