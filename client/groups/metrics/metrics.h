/*
 * Named metrics in perf's and Intel's languages, read from .metrics files (docs/metrics.md):
 *
 *   PMUGATE_METRICS 1          the format's version; the first line that is not blank or a comment
 *   # a comment
 *   METRIC L1_Bound            starts a block. Only FORMULA is required in it
 *   DIALECT intel              or perf, the default
 *   ALIAS a CPU_CLK_UNHALTED.THREAD      Intel's Events and Constants: the alias, then the name
 *   FORMULA 100 * max(b - c, 0) / a      names events, constants and other metrics
 *   THRESHOLD a > 10 & b > 20            names metrics
 *   THRESHOLD_ALIAS a L1_Bound           Intel's ThresholdMetrics, by the name after METRIC
 *   UNIT %                     perf's ScaleUnit: perhaps a factor, as in 100%, and then the unit
 *   PARENT Memory_Bound
 *   GROUPS TopdownL3;MemoryBound
 *   SHORT One line of text
 *
 * A line that starts with "@hsx,bdx " is for those models only; before METRIC, the whole block is.
 * Of two lines with one keyword in a block, the later wins. Names ignore letter case. A reference
 * to a metric gives the value of its formula, without the factor of its UNIT.
 *
 * Built-in metrics are in groups/MODEL/ and groups/FAMILY/, in any file NAME.metrics. Imported
 * ones are in MODEL.metrics in $XDG_DATA_HOME/pmugate, and then in PREFIX/share/pmugate. The
 * first metric of a name wins; but a reference looks in its own file first.
 */
#pragma once

#include "client/groups/group.h"

struct pmg_selection;

#define PMG_METRICS_HEADER "PMUGATE_METRICS 1"
#define PMG_MAX_METRICS_FILE (16U << 20) /* bytes */
#define PMG_MAX_METRICS 16384		 /* of all files together */

struct pmg_metric_alias {
	const char *alias, *name;
	bool is_for_threshold;
};

/* Its strings are never NULL, but "" where the file has no such line. */
struct pmg_metric {
	const char *name, *formula, *threshold, *parent, *groups, *summary;
	const char *unit; /* without the factor */
	double factor;
	bool is_intel; /* the dialect */
	bool is_imported;
	struct pmg_metric_alias *aliases;
	size_t n_aliases;
	const char *path;
	unsigned line;
};

/* All metrics of one CPU model. */
struct pmg_metrics;

/* Returns 0, -ENOMEM, or -EINVAL with the file and line of a fault. Formulas are not yet parsed. */
int pmg_metrics_load(const struct pmg_model *model, struct pmg_metrics **out,
		     struct pmg_error *err);

/* The same for the @size bytes of one file. @path appears in messages. */
int pmg_metrics_parse(const struct pmg_model *model, const char *path, const char *text,
		      size_t size, struct pmg_metrics **out, struct pmg_error *err);

void pmg_metrics_free(struct pmg_metrics *metrics);

static inline void pmg_metrics_freep(struct pmg_metrics **metrics)
{
	pmg_metrics_free(*metrics);
}

/* Each name once, in the order of the files. */
size_t pmg_metrics_count(const struct pmg_metrics *metrics);
const struct pmg_metric *pmg_metrics_at(const struct pmg_metrics *metrics, size_t index);

/* NULL if there is none. */
const struct pmg_metric *pmg_metrics_find(const struct pmg_metrics *metrics, const char *name);

bool pmg_metric_is_in_group(const struct pmg_metric *metric, const char *group);

/* What formulas may ask about the machine. */
struct pmg_metric_facts {
	unsigned sockets, cores, cpus; /* of the whole machine */
	bool core_wide;		       /* all siblings of each measured core are measured */
	bool in_regions;	       /* a top-down tree is wanted for each marker region */
	bool lacks_shares;	       /* there is no PERF_METRICS, as in a guest */
};

void pmg_metric_facts_of(struct pmg_metric_facts *facts, const struct pmg_selection *selection);

/* Two sockets with SMT on, all measured, as `pmugate plan` assumes it. */
void pmg_metric_facts_nominal(struct pmg_metric_facts *facts, const struct pmg_model *model);

/*
 * A group called @title with the events of the live branches, each once. @names has metrics and
 * metric groups, with commas between them; the group's metrics are in that order, each once. One
 * that cannot be computed here has a fault instead of a formula, and adds no event.
 *
 * Returns 0; -ENOENT for an unknown name, or if no metric can be computed; -EINVAL; or -ENOMEM.
 * The group does not point into @metrics. pmg_session_adopt_group() measures it.
 */
int pmg_metrics_group(const struct pmg_metrics *metrics, const struct pmg_metric_facts *facts,
		      const char *title, const char *names, struct pmg_group **out,
		      struct pmg_error *err);

/* The argument of -M: loads the metrics, and makes a group "Metrics" of those in @names. */
int pmg_metrics_open(const struct pmg_model *model, const struct pmg_metric_facts *facts,
		     const char *names, struct pmg_group **out, struct pmg_error *err);

/*
 * Compiles the threshold of @metric to a formula that is not 0 above it. Its inputs are metrics as
 * a result shows them, numbered by @names. Returns 0, -ENOMEM, or -EINVAL if there is none or it is
 * faulty.
 */
int pmg_metric_threshold(const struct pmg_metrics *metrics, const struct pmg_metric *metric,
			 const struct pmg_formula_names *names, struct pmg_formula **out);

/* Whether the threshold is known to be passed. A missing input need not matter: "1 | missing". */
static inline bool pmg_is_above(const struct pmg_formula *threshold,
				const struct pmg_number *inputs)
{
	struct pmg_number above =
		pmg_formula_evaluate(threshold, &(struct pmg_formula_inputs){ .events = inputs });

	return pmg_has_number(&above) && above.value != 0;
}
