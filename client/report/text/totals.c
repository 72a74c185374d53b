#include "client/report/text/text.h"

#include <ctype.h>
#include <math.h>
#include <search.h>

#include "client/regions/regions.h"

#define MAX_COMMAND_SHOWN 240 /* bytes */

struct remark {
	unsigned number;
	char text[]; /* a copy, since a region's strings are gone before the report ends */
};

const char *pmg_text_number(const struct pmg_value *value, char text[PMG_NUMBER_SIZE])
{
	char plain[PMG_NUMBER_SIZE];

	if (!pmg_value_has_number(value))
		return pmg_status_name(value->status);
	snprintf(text, PMG_NUMBER_SIZE, "%s%.38s", value->status == PMG_SCALED ? "~" : "",
		 value->is_count ? pmg_format_count(value->count, plain)
				 : pmg_format_real(value->value, plain));
	return text;
}

void pmg_text_name_cell(struct pmg_table *table, const struct pmg_value *value)
{
	pmg_table_cell(table, *value->unit ? "%s [%s]" : "%s", value->name, value->unit);
}

static int compare_remarks(const void *a, const void *b)
{
	return strcmp(((const struct remark *)a)->text, ((const struct remark *)b)->text);
}

/* @last is the remark that this cell has just cited, which it need not cite again. */
static void cite(struct pmg_text *text, FILE *cell, const char *words, unsigned *last)
{
	if (!*words)
		return;

	struct remark *fresh PMG_AUTO_FREE = malloc(sizeof(*fresh) + strlen(words) + 1);
	if (fresh) {
		fresh->number = text->n_remarks + 1;
		memcpy(fresh->text, words, strlen(words) + 1);
	}
	struct remark **found = fresh ? tsearch(fresh, &text->remarks, compare_remarks) : NULL;
	if (!found) {
		text->failed = true;
		return;
	}

	unsigned number = (*found)->number;
	if (*found == fresh) {
		fresh = NULL;
		text->n_remarks = number;
		fprintf(cell, " [%u] %s", number, words);
	} else if (number != *last) {
		fprintf(cell, " see [%u]", number);
	}
	*last = number;
}

void pmg_text_remark_cell(struct pmg_text *text, struct pmg_table *table, const char *prefix,
			  const struct pmg_value *const *values, size_t n)
{
	char *words = NULL;
	size_t length;
	FILE *cell = open_memstream(&words, &length);
	if (!cell) {
		text->failed = true;
		return;
	}

	double least_coverage = INFINITY;
	unsigned last_reason = 0, last_note = 0;
	fputs(prefix, cell);
	for (size_t i = 0; i < n; i++) {
		cite(text, cell, values[i]->reason, &last_reason);
		cite(text, cell, values[i]->note, &last_note);
		if (values[i]->status == PMG_SCALED)
			least_coverage = fmin(least_coverage, values[i]->coverage);
	}
	/* Rounded down, so that an estimate never claims 100%. */
	if (isfinite(least_coverage))
		fprintf(cell, " (scaled from %.1f%% of the time)",
			fmin(floor(least_coverage * 1000 + 1e-6), 999) / 10);

	if (fclose(cell) == 0)
		pmg_table_cell(table, "%s", words + strspn(words, " "));
	else
		text->failed = true;
	free(words);
}

/* Totals */

static void add_heading(const struct pmg_text *text, struct pmg_table *table, const char *kind,
			const struct pmg_total *total)
{
	const char *noun = pmg_scope_noun(total->part_scope, total->n_parts);

	pmg_table_cell(table, "%s", "");
	pmg_table_end_row(table);
	pmg_table_cell(table, "%s", kind);
	if (total->n_parts > 1) {
		/* A thread that was on several CPUs is several parts. */
		size_t n = total->n_parts;
		if (text->region && total->part_scope == pmg_scope_names[PMG_SCOPE_CPU]) {
			n = text->region->sum.n_threads;
			noun = n == 1 ? "thread" : "threads";
		}
		pmg_table_cell(table, "%zu %s", n, noun);
		pmg_table_cell(table, "Min");
		pmg_table_cell(table, "Max");
	} else if (strcmp(total->part_scope, PMG_SCOPE_COMMAND_NAME) == 0) {
		pmg_table_cell(table, "Command");
	} else if (strcmp(total->part_scope, PMG_SCOPE_THREAD_NAME) == 0) {
		pmg_table_cell(table, "1 thread");
	} else if (strcmp(total->part_scope, PMG_SCOPE_ALL_NAME) != 0) {
		pmg_table_cell(table, "%c%s %u", toupper(noun[0]), noun + 1, total->min.id);
	} else {
		pmg_table_cell(table, "Value");
	}
	pmg_table_end_row(table);
}

/* A metric can have a total though a part has no value, like the CPI of a CPU that stayed idle. */
static const char *why_part_is_missing(const struct pmg_result *result,
				       const struct pmg_value *total)
{
	for (size_t i = 0; i < result->n_metrics; i++) {
		const struct pmg_value *part = &result->metrics[i];
		if (!pmg_value_has_number(part) && strcmp(part->name, total->name) == 0 &&
		    strcmp(part->group, total->group) == 0)
			return part->reason;
	}
	return "";
}

/* One dead channel leaves the same gap in many rows, and only the first need describe it. */
static bool is_same_gap(struct pmg_gap last, size_t n_missing, const char *reason)
{
	return last.n_missing == n_missing && strcmp(last.reason, reason) == 0;
}

/* LIKWID's groups name an event once for each box. Only the counter tells those rows apart. */
static const char *telling_counter(const struct pmg_result *result,
				   const struct pmg_result_group *group, size_t event)
{
	const struct pmg_total *totals = &result->count_totals[group->count_totals.first];
	const struct pmg_count *counts = &result->counts[group->counts.first], *found = NULL;
	size_t n_namesakes = 0;

	for (size_t i = 0; i < group->count_totals.n; i++)
		n_namesakes += strcmp(totals[i].value.name, totals[event].value.name) == 0;
	for (size_t i = 0; n_namesakes > 1 && i < group->counts.n; i++) {
		if (counts[i].event != event || !*counts[i].value.counter)
			continue;
		if (found && strcmp(found->value.counter, counts[i].value.counter) != 0)
			return "";
		found = &counts[i];
	}
	return found ? found->value.counter : "";
}

static void add_total(struct pmg_text *text, struct pmg_table *table, const struct pmg_total *total,
		      const char *counter)
{
	bool has_range = total->n_parts > 1 && pmg_value_has_number(&total->min);
	char number[PMG_NUMBER_SIZE], missing[80] = "";
	struct pmg_value value = total->value;

	if (*counter)
		pmg_table_cell(table, *value.unit ? "%s:%s [%s]" : "%s:%s", value.name, counter,
			       value.unit);
	else
		pmg_text_name_cell(table, &value);
	pmg_table_cell(table, "%s", pmg_text_number(&value, number));
	pmg_table_cell(table, "%s", has_range ? pmg_text_number(&total->min, number) : "");
	pmg_table_cell(table, "%s", has_range ? pmg_text_number(&total->max, number) : "");

	if (has_range && total->n_missing) {
		if (!*value.reason)
			value.reason = why_part_is_missing(text->result, &value);
		if (!is_same_gap(text->last_gap, total->n_missing, value.reason))
			snprintf(missing, sizeof(missing), "none on %zu of %zu:", total->n_missing,
				 total->n_parts);
		text->last_gap = (struct pmg_gap){ total->n_missing, value.reason };
	}
	pmg_text_remark_cell(text, table, missing, &(const struct pmg_value *){ &value }, 1);
}

static size_t scope_rank(const struct pmg_total *total)
{
	size_t scope = 0;

	while (scope < PMG_N_SCOPES && strcmp(total->part_scope, pmg_scope_names[scope]) != 0)
		scope++;
	return scope;
}

/* A block for each scope, whose heading says what its totals and extremes are taken over. */
static void add_totals(struct pmg_text *text, struct pmg_table *table,
		       const struct pmg_result_group *group, bool are_counts)
{
	const struct pmg_result *result = text->result;
	const struct pmg_total *totals = are_counts ? result->count_totals : result->metric_totals;
	struct pmg_span span = are_counts ? group->count_totals : group->metric_totals;

	for (size_t scope = 0; scope <= PMG_N_SCOPES; scope++) {
		const struct pmg_total *heading = NULL;

		for (size_t i = span.first; i < span.first + span.n; i++) {
			if (scope_rank(&totals[i]) != scope)
				continue;
			if (!heading || heading->n_parts != totals[i].n_parts) {
				heading = &totals[i];
				add_heading(text, table, are_counts ? "Event" : "Metric", heading);
			}
			add_total(text, table, &totals[i],
				  are_counts ? telling_counter(result, group, i - span.first) : "");
		}
	}
}

static void print_group(struct pmg_text *text, const struct pmg_result_group *group)
{
	const struct pmg_result *result = text->result;
	struct pmg_table *table = pmg_table_new("lrrrw");

	fputc('\n', text->out);
	if (text->region) {
		fputs("Region ", text->out);
		pmg_print_harmless(text->out, text->region->sum.name);
	}
	fputs(text->region ? ", group " : "Group ", text->out);
	pmg_print_harmless(text->out, group->name);
	bool is_own = group->counts.first >= result->n_counts - result->n_own_counts;
	fputs(pmg_is_simulated(result->source) && !is_own ? " (simulated)\n" : "\n", text->out);

	add_totals(text, table, group, true);
	add_totals(text, table, group, false);
	text->failed |= pmg_table_print(table, text->out, PMG_TEXT_INDENT) < 0;
}

void pmg_text_groups(struct pmg_text *text, bool per_cpu)
{
	if (text->result->marks) {
		pmg_text_topdown(text, per_cpu);
		return;
	}
	for (size_t i = 0; i < text->result->n_groups; i++) {
		print_group(text, &text->result->groups[i]);
		if (per_cpu)
			pmg_text_parts(text, &text->result->groups[i]);
	}
}

/* The run */

static void add_command(struct pmg_table *table, char *const *command)
{
	char line[MAX_COMMAND_SHOWN + 1] = "";
	size_t length = 0;

	for (; *command && length < sizeof(line); command++) {
		const char *quote = !**command || strpbrk(*command, " \t\n") ? "'" : "";
		length += snprintf(line + length, sizeof(line) - length, "%s%s%s%s",
				   length ? " " : "", quote, *command, quote);
	}
	pmg_table_cell(table, "Command");
	pmg_table_cell(table, "%s%s", line, length < sizeof(line) ? "" : " ...");
}

static void print_run(struct pmg_text *text, const struct pmg_report *report)
{
	const struct pmg_result *result = report->result;
	struct pmg_table *table = pmg_table_new("lw");
	char *cpus PMG_AUTO_FREE = pmg_format_ranges(result->cpus, result->n_cpus);
	char seconds[PMG_NUMBER_SIZE];

	if (report->command[0])
		add_command(table, report->command);
	pmg_table_cell(table, "Run");
	pmg_table_cell(table, "%s s, exit status %d", pmg_format_real(result->seconds, seconds),
		       report->exit_status);
	if (result->n_runs) {
		pmg_table_cell(table, "Passes");
		pmg_table_cell(table, "%u of %u replayed; the time is that of the average run",
			       result->n_runs, result->n_passes);
	} else if (result->n_passes > 1) {
		pmg_table_cell(table, "Passes");
		pmg_table_cell(table, "%u, in turns", result->n_passes);
	}
	pmg_table_cell(table, "Node");
	pmg_table_cell(table, *result->arch ? "%s, %s (%s)" : "%s", result->host, result->brand,
		       result->arch);
	if (cpus && *cpus) {
		pmg_table_cell(table, "CPUs");
		pmg_table_cell(table, "%s (%zu of %zu)", cpus, result->n_cpus,
			       result->machine_cpus);
		pmg_table_cell(table, "Source");
		pmg_table_cell(table, "%s%s", result->source,
			       pmg_is_simulated(result->source)
				       ? ": these numbers are SIMULATED, not measured on hardware"
				       : "");
	} else if (result->n_own_counts) {
		pmg_table_cell(table, "Source");
		pmg_table_cell(table, "%s: the command's own threads, on any CPU", result->source);
	}
	fputc('\n', text->out);
	text->failed |= pmg_table_print(table, text->out, 0) < 0 || !cpus;
}

int pmg_report_text(FILE *out, const struct pmg_report *report)
{
	struct pmg_text text = { .out = out, .result = report->result, .topdown = report->topdown };

	print_run(&text, report);
	pmg_text_groups(&text, report->per_cpu);
	if (report->regions)
		pmg_text_regions(&text, report);
	tdestroy(text.remarks, free);
	return ferror(out) ? -EIO : text.failed ? -ENOMEM : 0;
}
