#include <string.h>

#include "client/base/error.h"
#include "client/cli/listing.h"
#include "client/groups/metrics/metrics.h"

static const char help[] =
	"Usage: pmugate metrics [--arch ARCH] [--format text|json] [PATTERN]\n"
	"\n"
	"Lists the metrics that `pmugate stat -M` takes. PATTERN is looked for in their names, groups\n"
	"and descriptions, in any letter case. If it is a metric's name, that one is explained.\n"
	"`pmugate events import` adds Intel's or Linux's metrics.\n"
	"\n"
	"Options:\n"
	"      --arch ARCH      the CPU model, such as hsx, bdx, skx or clx (default: ask the daemon)\n"
	"      --format FORMAT  text (default) or json\n"
	"  -h, --help           show this\n"
	"\n"
	"Examples:\n"
	"  pmugate metrics memory\n"
	"  pmugate metrics --arch skx L1_Bound\n";

/* A metric as `pmugate plan` would measure it. */
struct trial {
	struct pmg_group *group; /* NULL if it cannot be computed */
	struct pmg_error fault;
};

static void trial_clear(struct trial *trial)
{
	pmg_group_free(trial->group);
}

static void try_metric(struct trial *trial, const struct cli_listing *listing,
		       const struct pmg_metrics *metrics, const struct pmg_metric *metric)
{
	struct pmg_metric_facts facts;

	pmg_metric_facts_nominal(&facts, listing->model);
	pmg_metrics_group(metrics, &facts, "", metric->name, &trial->group, &trial->fault);
}

static json_t *metric_json(const struct pmg_metric *metric, const struct trial *trial)
{
	json_t *events = json_array(), *aliases = json_array();

	for (size_t i = 0; trial->group && i < trial->group->events.count; i++)
		pmg_json_append(&events, pmg_json_text(trial->group->events.items[i].name));
	for (size_t i = 0; i < metric->n_aliases; i++) {
		const struct pmg_metric_alias *alias = &metric->aliases[i];

		pmg_json_append(&aliases,
				json_pack("{s:o, s:o, s:s}", "alias", pmg_json_text(alias->alias),
					  "name", pmg_json_text(alias->name), "in",
					  alias->is_for_threshold ? "threshold" : "formula"));
	}
	return json_pack("{s:o, s:o, s:o, s:f, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "name",
			 pmg_json_text(metric->name), "summary", pmg_json_text(metric->summary),
			 "unit", pmg_json_text(metric->unit), "factor", metric->factor, "formula",
			 pmg_json_text(metric->formula), "threshold",
			 pmg_json_text(metric->threshold), "aliases", aliases, "parent",
			 pmg_json_text(metric->parent), "groups", pmg_json_text(metric->groups),
			 "path", pmg_json_text(metric->path), "events", events, "fault",
			 trial->group ? json_null() : pmg_json_text(trial->fault.message));
}

static void add_row(struct pmg_table *table, const char *title, const char *text)
{
	if (!*text)
		return;
	pmg_table_cell(table, "%s", title);
	pmg_table_cell(table, "%s", text);
}

static void add_aliases(struct pmg_table *table, const struct pmg_metric *metric,
			bool is_for_threshold)
{
	for (size_t i = 0; i < metric->n_aliases; i++) {
		if (metric->aliases[i].is_for_threshold != is_for_threshold)
			continue;
		pmg_table_cell(table, "%s", "");
		pmg_table_cell(table, "%s is %s", metric->aliases[i].alias,
			       metric->aliases[i].name);
	}
}

static void explain(struct pmg_table *table, const struct pmg_metric *metric,
		    const struct trial *trial)
{
	add_row(table, "Metric", metric->name);
	add_row(table, "Meaning", metric->summary);
	add_row(table, "Unit", metric->unit);
	add_row(table, "Formula", metric->formula);
	add_aliases(table, metric, false);
	if (metric->factor != 1) {
		pmg_table_cell(table, "Factor");
		pmg_table_cell(table, "%g", metric->factor);
	}
	add_row(table, "Threshold", metric->threshold);
	add_aliases(table, metric, true);
	add_row(table, "Parent", metric->parent);
	add_row(table, "Groups", metric->groups);
	add_row(table, "File", metric->path);
	if (!trial->group)
		add_row(table, "Fault", trial->fault.message);
	for (size_t i = 0; trial->group && i < trial->group->events.count; i++)
		add_row(table, i ? "" : "Events", trial->group->events.items[i].name);
}

/* Vendors write paragraphs; a list shows the first sentence. */
static void summarise(struct pmg_table *table, const struct pmg_metric *metric,
		      const struct trial *trial)
{
	const char *stop = strstr(metric->summary, ". ");
	int length = stop ? (int)(stop - metric->summary) : (int)strlen(metric->summary);

	pmg_table_cell(table, "%s", metric->name);
	pmg_table_cell(table, "%s", metric->unit);
	pmg_table_cell(table, "%s%.*s", trial->group ? "" : "(unavailable) ", length,
		       metric->summary);
}

static bool matches(const struct pmg_metric *metric, const char *pattern)
{
	return strcasestr(metric->name, pattern) || strcasestr(metric->groups, pattern) ||
	       strcasestr(metric->summary, pattern);
}

/* The terms of the built-in top-down formulas are seldom wanted by themselves, so they go last. */
static bool is_term(const struct pmg_metric *metric)
{
	return strncmp(metric->name, "TD_", 3) == 0;
}

static int list_metrics(const struct cli_listing *listing, const struct pmg_metrics *metrics)
{
	const char *pattern = listing->operand ?: "";
	const struct pmg_metric *exact = pmg_metrics_find(metrics, pattern);
	bool is_json = listing->format == CLI_JSON;
	struct pmg_table *table = is_json ? NULL : pmg_table_new(exact ? "lw" : "llw");
	json_t *list = is_json ? json_array() : NULL;
	size_t n = pmg_metrics_count(metrics), n_shown = 0;

	/* Two rounds: the second is for the terms. */
	for (size_t i = 0; i < 2 * n; i++) {
		const struct pmg_metric *metric = pmg_metrics_at(metrics, i < n ? i : i - n);
		struct trial trial PMG_CLEANUP(trial_clear) = { 0 };

		if (is_term(metric) != (i >= n))
			continue;
		if (exact ? metric != exact : !matches(metric, pattern))
			continue;
		n_shown++;
		try_metric(&trial, listing, metrics, metric);
		if (is_json)
			pmg_json_append(&list, metric_json(metric, &trial));
		else
			(exact ? explain : summarise)(table, metric, &trial);
	}
	if (is_json)
		return cli_print_json(listing->model, "metrics", list);
	if (!n_shown)
		cli_warn("no metric of %s matches '%s'; `pmugate events import` adds the vendor's",
			 listing->model->title, pattern);
	return cli_print_table(table, 0);
}

static int run_metrics(int argc, char **argv)
{
	struct pmg_metrics *metrics PMG_CLEANUP(pmg_metrics_freep) = NULL;
	struct cli_listing listing;
	struct pmg_error err;

	int status = cli_listing_options(argc, argv, &listing);
	if (status)
		return status;

	int r = pmg_metrics_load(listing.model, &metrics, &err);
	return r < 0 ? cli_error(r, &err) : list_metrics(&listing, metrics);
}

const struct cli_command cli_metrics = {
	.name = "metrics",
	.summary = "list the metrics that stat -M takes, or explain one",
	.help = help,
	.run = run_metrics,
};
