/* From a vendor's metrics to the blocks of a .metrics file. Formulas stay as they are. */
#include <string.h>

#include "client/cli/import/import.h"
#include "client/groups/metrics/metrics.h"

static void write_line(FILE *file, const char *keyword, const char *alias, const char *text)
{
	if (!text[strspn(text, " \t\r\n")])
		return;
	fprintf(file, "%s ", keyword);
	if (alias) {
		pmg_store_write_text(file, alias);
		putc(' ', file);
	}
	pmg_store_write_text(file, text);
	putc('\n', file);
}

static void write_aliases(FILE *file, const json_t *list)
{
	json_t *item;
	size_t i;

	json_array_foreach (list, i, item)
		write_line(file, "ALIAS", pmg_text_at(item, "Alias"), pmg_text_at(item, "Name"));
}

/* Intel's thresholds refer to metrics by their LegacyName; @names has the real ones for those. */
static void write_threshold(FILE *file, const json_t *threshold, const json_t *names)
{
	json_t *item;
	size_t i;

	write_line(file, "THRESHOLD", NULL, pmg_text_at(threshold, "Formula"));
	json_array_foreach (json_object_get(threshold, "ThresholdMetrics"), i, item) {
		const char *legacy = pmg_text_at(item, "Value"), *name = pmg_text_at(names, legacy);

		write_line(file, "THRESHOLD_ALIAS", pmg_text_at(item, "Alias"),
			   *name ? name : legacy);
	}
}

static void write_intel(FILE *file, const json_t *entry, const json_t *names)
{
	const char *unit = pmg_text_at(entry, "UnitOfMeasure");

	write_line(file, "DIALECT", NULL, "intel");
	write_aliases(file, json_object_get(entry, "Events"));
	write_aliases(file, json_object_get(entry, "Constants"));
	write_line(file, "FORMULA", NULL, pmg_text_at(entry, "Formula"));
	write_threshold(file, json_object_get(entry, "Threshold"), names);
	/* The formula is already scaled, so a digit that starts a unit must not be a factor. */
	if (*unit >= '0' && *unit <= '9')
		write_line(file, "UNIT", "1", unit);
	else
		write_line(file, "UNIT", NULL, strcmp(unit, "percent") == 0 ? "%" : unit);
	write_line(file, "PARENT", NULL, pmg_text_at(entry, "ParentCategory"));
}

/* perf has no key for a metric's parent, but puts the metric into the group PARENT_group. */
static void write_perf_parent(FILE *file, const char *groups, const json_t *names)
{
	static const char suffix[] = "_group";
	char group[128];

	for (size_t length; *groups; groups += length + strspn(groups + length, ";")) {
		length = strcspn(groups, ";");
		if (length < sizeof(suffix) || length >= sizeof(group))
			continue;

		size_t stem = length - strlen(suffix);
		snprintf(group, sizeof(group), "%.*s", (int)stem, groups);
		if (strncmp(groups + stem, suffix, strlen(suffix)) == 0)
			write_line(file, "PARENT", NULL, pmg_text_at(names, group));
	}
}

static void write_perf(FILE *file, const json_t *entry, const json_t *names)
{
	write_line(file, "DIALECT", NULL, "perf");
	write_line(file, "FORMULA", NULL, pmg_text_at(entry, "MetricExpr"));
	write_line(file, "THRESHOLD", NULL, pmg_text_at(entry, "MetricThreshold"));
	write_line(file, "UNIT", NULL, pmg_text_at(entry, "ScaleUnit"));
	write_perf_parent(file, pmg_text_at(entry, "MetricGroup"), names);
}

int import_metrics(FILE *file, const json_t *entries, struct pmg_error *err)
{
	json_auto_t *names = json_object();
	json_t *entry;
	size_t i;
	int count = 0;

	json_array_foreach (entries, i, entry) {
		json_t *name = json_object_get(entry, "MetricName");
		const char *legacy = pmg_text_at(entry, "LegacyName");

		if (name &&
		    json_object_set(names, *legacy ? legacy : pmg_text_at(entry, "MetricName"),
				    name) < 0)
			return pmg_no_memory(err);
	}

	fputs(PMG_METRICS_HEADER "\n", file);
	json_array_foreach (entries, i, entry) {
		const char *name = pmg_text_at(entry, "MetricName");
		bool is_intel = *pmg_text_at(entry, "Formula");

		if (!*name)
			continue;
		if (!is_intel && !*pmg_text_at(entry, "MetricExpr"))
			return pmg_fail(err, -EINVAL, "%s: metric %s has no formula",
					pmg_text_at(entry, IMPORT_FILE), name);
		putc('\n', file);
		write_line(file, "METRIC", NULL, name);
		(is_intel ? write_intel : write_perf)(file, entry, names);
		write_line(file, "GROUPS", NULL, pmg_text_at(entry, "MetricGroup"));
		write_line(file, "SHORT", NULL, pmg_text_at(entry, "BriefDescription"));
		count++;
	}
	return count;
}
