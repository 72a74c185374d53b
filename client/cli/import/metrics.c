/* From a vendor's metrics to the blocks of a .metrics file. Formulas stay as they are. */
#include <string.h>

#include "client/cli/import/import.h"
#include "client/metrics/metrics.h"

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
		write_line(file, "ALIAS", import_text(item, "Alias"), import_text(item, "Name"));
}

/* Intel's thresholds refer to metrics by their LegacyName; @names has the real ones for those. */
static void write_threshold(FILE *file, const json_t *threshold, const json_t *names)
{
	json_t *item;
	size_t i;

	write_line(file, "THRESHOLD", NULL, import_text(threshold, "Formula"));
	json_array_foreach (json_object_get(threshold, "ThresholdMetrics"), i, item) {
		const char *legacy = import_text(item, "Value"), *name = import_text(names, legacy);

		write_line(file, "THRESHOLD_ALIAS", import_text(item, "Alias"),
			   *name ? name : legacy);
	}
}

static void write_intel(FILE *file, const json_t *entry, const json_t *names)
{
	const char *unit = import_text(entry, "UnitOfMeasure");

	write_line(file, "DIALECT", NULL, "intel");
	write_aliases(file, json_object_get(entry, "Events"));
	write_aliases(file, json_object_get(entry, "Constants"));
	write_line(file, "FORMULA", NULL, import_text(entry, "Formula"));
	write_threshold(file, json_object_get(entry, "Threshold"), names);
	/* The formula is already scaled, so a unit that starts with a digit must not be a factor.
	 */
	if (*unit >= '0' && *unit <= '9')
		write_line(file, "UNIT", "1", unit);
	else
		write_line(file, "UNIT", NULL, strcmp(unit, "percent") == 0 ? "%" : unit);
	write_line(file, "PARENT", NULL, import_text(entry, "ParentCategory"));
}

/* perf has no key for a node's parent, but puts the node into the group PARENT_group. */
static void write_perf_parent(FILE *file, const char *groups, const json_t *names)
{
	static const char suffix[] = "_group";
	char group[128];

	for (size_t length; *groups; groups += length + (groups[length] == ';')) {
		length = strcspn(groups, ";");
		if (length < sizeof(suffix) || length >= sizeof(group))
			continue;

		size_t stem = length - strlen(suffix);
		snprintf(group, sizeof(group), "%.*s", (int)stem, groups);
		if (strncmp(groups + stem, suffix, strlen(suffix)) == 0)
			write_line(file, "PARENT", NULL, import_text(names, group));
	}
}

static void write_perf(FILE *file, const json_t *entry, const json_t *names)
{
	write_line(file, "DIALECT", NULL, "perf");
	write_line(file, "FORMULA", NULL, import_text(entry, "MetricExpr"));
	write_line(file, "THRESHOLD", NULL, import_text(entry, "MetricThreshold"));
	write_line(file, "UNIT", NULL, import_text(entry, "ScaleUnit"));
	write_perf_parent(file, import_text(entry, "MetricGroup"), names);
}

int import_metrics(FILE *file, const json_t *entries, struct pmg_error *err)
{
	json_auto_t *names = json_object();
	json_t *entry;
	size_t i;
	int count = 0;

	json_array_foreach (entries, i, entry) {
		json_t *name = json_object_get(entry, "MetricName");
		const char *legacy = import_text(entry, "LegacyName");

		if (name &&
		    json_object_set(names, *legacy ? legacy : import_text(entry, "MetricName"),
				    name) < 0)
			return pmg_no_memory(err);
	}

	fputs(PMG_METRICS_HEADER "\n", file);
	json_array_foreach (entries, i, entry) {
		const char *name = import_text(entry, "MetricName");
		bool is_intel = *import_text(entry, "Formula");

		if (!*name)
			continue;
		if (!is_intel && !*import_text(entry, "MetricExpr"))
			return pmg_fail(err, -EINVAL, "%s: metric %s has no formula",
					import_text(entry, IMPORT_FILE), name);
		putc('\n', file);
		write_line(file, "METRIC", NULL, name);
		(is_intel ? write_intel : write_perf)(file, entry, names);
		write_line(file, "GROUPS", NULL, import_text(entry, "MetricGroup"));
		write_line(file, "SHORT", NULL, import_text(entry, "BriefDescription"));
		count++;
	}
	return count;
}
