/* What the files of client/groups/metrics share. */
#pragma once

#include "client/base/error.h"
#include "client/formula/expression.h"
#include "client/groups/metrics/metrics.h"

#define PMG_MAX_METRIC_ALIASES 1024

struct pmg_metrics_file {
	struct pmg_metrics_file *next;
	char *path;
	char text[]; /* cut up into the strings of its metrics */
};

struct pmg_metrics {
	const struct pmg_model *model;
	struct pmg_metrics_file *files;
	struct pmg_metric *items; /* with those that an earlier one hides */
	size_t n_items;
	const struct pmg_metric **by_name; /* all items; equal names in their order */
	const struct pmg_metric **visible;
	size_t n_visible;
};

/* Appends the metrics of a file's text. */
int pmg_metrics_read(struct pmg_metrics *metrics, struct pmg_metrics_file *file, bool is_imported,
		     struct pmg_error *err);

/* The metric that @from means by @name, or NULL. */
const struct pmg_metric *pmg_metrics_referred(const struct pmg_metrics *metrics,
					      const struct pmg_metric *from, const char *name);

/* What @name is an alias of, or else itself. */
const char *pmg_metric_unalias(const struct pmg_metric *metric, const char *name,
			       bool is_for_threshold);

static inline struct pmg_expression pmg_metric_expression(const struct pmg_metric *metric,
							  const char *text)
{
	return (struct pmg_expression){ text,
					metric->is_intel ? PMG_DIALECT_INTEL : PMG_DIALECT_PERF,
					metric };
}

/* A metric's formula, over names that are not yet known to be events. Starts as all zeros. */
struct pmg_bound_metric {
	struct pmg_formula *formula;
	struct pmg_symbol {
		char *name;
		int instance;
		const char *fault; /* what is wrong with the name, if that is known already */
	} * symbols;
	size_t n_symbols;
	bool asks_core_wide;
};

/* Returns 0, -EINVAL or -ENOMEM. Clear @bound in either case. */
int pmg_metric_bind(struct pmg_bound_metric *bound, const struct pmg_metrics *metrics,
		    const struct pmg_metric_facts *facts, const struct pmg_metric *metric,
		    struct pmg_error *err);
void pmg_bound_metric_clear(struct pmg_bound_metric *bound);
