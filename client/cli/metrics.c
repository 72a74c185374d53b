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

/* Returns 0 or -ENOMEM. Any other failure is the metric's fault. */
static int try_metric(struct trial *trial, const struct cli_listing *listing,
		      const struct pmg_metrics *metrics, const struct pmg_metric *metric)
{
	struct pmg_metric_facts facts;

	pmg_metric_facts_nominal(&facts, listing->model);
	int r = pmg_metrics_group(metrics, &facts, "", metric->name, &trial->group, &trial->fault);
	return r == -ENOMEM ? r : 0;
}

static void put_aliases(struct pmg_json *json, const struct pmg_metric *metric)
{
	pmg_json_list(json, "aliases");
	for (size_t i = 0; i < metric->n_aliases; i++) {
		const struct pmg_metric_alias *alias = &metric->aliases[i];

		pmg_json_row(json);
		pmg_json_string(json, "alias", alias->alias);
		pmg_json_string(json, "name", alias->name);
		pmg_json_string(json, "in", alias->is_for_threshold ? "threshold" : "formula");
		pmg_json_end(json);
	}
	pmg_json_end(json);
}

static void put_metric(struct pmg_json *json, const struct pmg_metric *metric,
		       const struct trial *trial)
{
	pmg_json_row(json);
	pmg_json_string(json, "name", metric->name);
	pmg_json_string(json, "summary", metric->summary);
	pmg_json_string(json, "unit", metric->unit);
	pmg_json_real(json, "factor", metric->factor);
	pmg_json_line(json);
	pmg_json_string(json, "formula", metric->formula);
	pmg_json_string(json, "threshold", metric->threshold);
	put_aliases(json, metric);
	pmg_json_line(json);
	pmg_json_string(json, "parent", metric->parent);
	pmg_json_string(json, "groups", metric->groups);
	pmg_json_string(json, "path", metric->path);

	pmg_json_line(json);
	pmg_json_list(json, "events");
	for (size_t i = 0; trial->group && i < trial->group->events.count; i++)
		pmg_json_string(json, NULL, trial->group->events.items[i].name);
	pmg_json_end(json);
	pmg_json_string(json, "fault", trial->group ? NULL : trial->fault.message);
	pmg_json_end(json);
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

/* Writes to @json or, if that is NULL, to @table. Returns the number of metrics, or -ENOMEM. */
static int show_matches(const struct cli_listing *listing, const struct pmg_metrics *metrics,
			struct pmg_json *json, struct pmg_table *table)
{
	const char *pattern = listing->operand ?: "";
	const struct pmg_metric *exact = pmg_metrics_find(metrics, pattern);
	size_t n = pmg_metrics_count(metrics);
	int n_shown = 0;

	/* Two rounds: the second is for the terms. */
	for (size_t i = 0; i < 2 * n; i++) {
		const struct pmg_metric *metric = pmg_metrics_at(metrics, i < n ? i : i - n);
		struct trial trial PMG_CLEANUP(trial_clear) = { 0 };

		if (is_term(metric) != (i >= n))
			continue;
		if (exact ? metric != exact : !matches(metric, pattern))
			continue;
		if (try_metric(&trial, listing, metrics, metric) < 0)
			return -ENOMEM;
		n_shown++;
		if (json)
			put_metric(json, metric, &trial);
		else if (exact)
			explain(table, metric, &trial);
		else
			summarise(table, metric, &trial);
	}
	return n_shown;
}

static int print_json(const struct cli_listing *listing, const struct pmg_metrics *metrics)
{
	struct pmg_json json = cli_list_begin(listing->model, "metrics");

	if (show_matches(listing, metrics, &json, NULL) < 0)
		return cli_no_memory();
	cli_list_end(&json);
	return 0;
}

static int print_text(const struct cli_listing *listing, const struct pmg_metrics *metrics)
{
	const char *pattern = listing->operand ?: "";
	struct pmg_table *table = pmg_table_new(pmg_metrics_find(metrics, pattern) ? "lw" : "llw");

	int n_shown = show_matches(listing, metrics, NULL, table);
	if (n_shown == 0)
		cli_warn("no metric of %s matches '%s'; `pmugate events import` adds the vendor's",
			 listing->model->title, pattern);
	int status = cli_print_table(table, 0);
	return n_shown < 0 && !status ? cli_no_memory() : status;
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
	if (r < 0)
		return cli_error(r, &err);
	return listing.format == CLI_JSON ? print_json(&listing, metrics)
					  : print_text(&listing, metrics);
}

const struct cli_command cli_metrics = {
	.name = "metrics",
	.summary = "list the metrics that stat -M takes, or explain one",
	.help = help,
	.run = run_metrics,
};
