/* The top-down tree with its bars, the bottleneck in words, and where the CPUs differ. */
#include "client/analysis/topdown.h"

#include <ctype.h>
#include <math.h>

#include "client/regions/regions.h"
#include "client/report/text/text.h"

#define BAR_WIDTH 20
#define MAX_TREES 4	   /* --per-cpu draws a tree for each of so many parts, and lists more */
#define MAX_ROOT_COLUMNS 8 /* of that list */

static const struct pmg_mark *mark_at(const struct pmg_slice *slice, size_t node)
{
	static const struct pmg_mark none;

	return pmg_topdown_mark_of(slice->result, pmg_slice_value(slice, node)) ?: &none;
}

static bool has_number(const struct pmg_slice *slice, size_t node)
{
	const struct pmg_value *value = pmg_slice_value(slice, node);

	return value && pmg_value_has_number(value);
}

static const char *part_noun(const struct pmg_slice *slice, size_t n)
{
	return pmg_scope_noun(slice->result->metrics[0].scope, n);
}

static void share_cell(struct pmg_table *table, const struct pmg_value *value)
{
	const char *sign = value->status == PMG_SCALED ? "~" : "";
	double size = fabs(value->value);

	if (!pmg_value_has_number(value))
		pmg_table_cell(table, "%s", pmg_status_name(value->status));
	else if (size >= 1e4) /* One absurd share must not widen every row. */
		pmg_table_cell(table, "%s%.1e", sign, value->value);
	else /* Rounding errors must not show as -0.0. */
		pmg_table_cell(table, "%s%.1f", sign, size < 0.05 ? 0 : value->value);
}

/* Nearly every row of a deep tree is an estimate, so that is said once, below it. */
static struct pmg_value without_coverage(const struct pmg_value *value)
{
	struct pmg_value plain = *value;

	if (plain.status == PMG_SCALED) {
		plain.status = PMG_OK;
		plain.reason = "";
	}
	return plain;
}

/* The tree */

static bool has_later_sibling(const struct pmg_topdown *tree, const struct pmg_node *node)
{
	for (const struct pmg_node *next = node + 1; next < tree->nodes + tree->n_nodes; next++)
		if (next->parent == node->parent)
			return true;
	return false;
}

static void name_cell(struct pmg_table *table, const struct pmg_topdown *tree,
		      const struct pmg_node *node)
{
	char lines[2 * PMG_MAX_TOPDOWN_LEVEL] = "";

	for (const struct pmg_node *up = node; up->parent; up = up->parent) {
		char *pair = &lines[2 * (size_t)(up->level - 2)];
		pair[0] = (char)(has_later_sibling(tree, up) ? '|' : up == node ? '`' : ' ');
		pair[1] = up == node ? '-' : ' ';
	}
	pmg_table_cell(table, "%s%s", lines, node->metric->name);
}

static void bar_cell(struct pmg_table *table, const struct pmg_value *value,
		     const struct pmg_mark *mark)
{
	char bar[BAR_WIDTH + 1] = "";

	if (mark->is_out_of_range) {
		strcpy(bar, "!! out of range");
	} else if (pmg_value_has_number(value)) {
		memset(bar, '.', BAR_WIDTH);
		memset(bar, '#',
		       (size_t)lround(fmin(fmax(value->value, 0), 100) * BAR_WIDTH / 100));
	}
	pmg_table_cell(table, "%s", bar);
}

static void add_node(struct pmg_text *text, struct pmg_table *table, const struct pmg_slice *slice,
		     size_t node, bool with_range)
{
	const struct pmg_total *total = &slice->result->metric_totals[node];
	const struct pmg_value *value = pmg_slice_value(slice, node);
	const struct pmg_mark *mark = mark_at(slice, node);
	const struct pmg_value plain = without_coverage(value);

	name_cell(table, slice->tree, mark->node);
	share_cell(table, value);
	bar_cell(table, value, mark);
	pmg_table_cell(table, "%s", mark->is_bottleneck ? "<==" : mark->is_above ? "*" : "");
	if (with_range && pmg_value_has_number(&total->min)) {
		share_cell(table, &total->min);
		share_cell(table, &total->max);
	} else {
		pmg_table_cell(table, "%s", "");
		pmg_table_cell(table, "%s", "");
	}
	pmg_text_remark_cell(text, table, "", &(const struct pmg_value *){ &plain }, 1);
}

static void print_tree(struct pmg_text *text, const struct pmg_slice *slice)
{
	struct pmg_table *table = pmg_table_new("lrllrrw");
	bool is_total = slice->part == PMG_TOPDOWN_TOTAL;
	bool with_range = is_total && slice->n_parts > 1;
	const char *noun = part_noun(slice, with_range ? slice->n_parts : 1);

	if (with_range && text->region)
		pmg_table_cell(table, "All threads");
	else if (with_range)
		pmg_table_cell(table, "%zu %s", slice->n_parts, noun);
	else if (strcmp(noun, PMG_SCOPE_COMMAND_NAME) == 0)
		pmg_table_cell(table, "Command");
	else
		pmg_table_cell(table, "%c%s %u", toupper(noun[0]), noun + 1,
			       slice->result->metrics[is_total ? 0 : slice->part].id);
	pmg_table_cell(table, "%%");
	pmg_table_cell(table, "%s", "");
	pmg_table_cell(table, "%s", "");
	pmg_table_cell(table, "%s", with_range ? "Min" : "");
	pmg_table_cell(table, "%s", with_range ? "Max" : "");
	pmg_table_end_row(table);

	for (size_t i = 0; i < slice->tree->n_nodes; i++)
		if (pmg_slice_value(slice, i))
			add_node(text, table, slice, i, with_range);
	fputc('\n', text->out);
	text->failed |= pmg_table_print(table, text->out, PMG_TEXT_INDENT) < 0;
}

/* The bottleneck */

/* The index of the last node on the path; without a path, one of these. */
enum {
	NO_BOTTLENECK = -1,
	NO_VALUES = -2
};

static int find_bottleneck(const struct pmg_slice *slice)
{
	int last = NO_BOTTLENECK;

	for (size_t i = 0; i < slice->tree->n_nodes; i++) {
		if (mark_at(slice, i)->is_bottleneck)
			last = (int)i;
		else if (last < 0 && !slice->tree->nodes[i].parent && !has_number(slice, i))
			last = NO_VALUES;
	}
	return last;
}

static const char *bottleneck_name(const struct pmg_slice *slice, int node)
{
	return node >= 0	   ? slice->tree->nodes[node].metric->name
	       : node == NO_VALUES ? "unknown"
				   : "none";
}

/* A node that was compared on the way down, but has no value that can be believed. */
static const struct pmg_node *find_doubt(const struct pmg_slice *slice)
{
	const struct pmg_node *nodes = slice->tree->nodes;

	for (size_t i = 0; i < slice->tree->n_nodes; i++) {
		const struct pmg_node *parent = nodes[i].parent;
		if (parent && !mark_at(slice, (size_t)(parent - nodes))->is_bottleneck)
			continue;
		if (!has_number(slice, i) || mark_at(slice, i)->is_out_of_range)
			return &nodes[i];
	}
	return NULL;
}

static void add_bottleneck(struct pmg_table *table, const struct pmg_slice *slice)
{
	const struct pmg_node *nodes = slice->tree->nodes, *doubt = find_doubt(slice);
	int last = find_bottleneck(slice);
	char path[512] = "";

	pmg_table_cell(table, "Bottleneck");
	if (last < 0) {
		pmg_table_cell(table, last == NO_VALUES ? "unknown, since level 1 lacks values"
							: "none: no share is above its threshold");
		return;
	}

	for (size_t i = 0, length = 0; i < slice->tree->n_nodes && length < sizeof(path); i++)
		if (mark_at(slice, i)->is_bottleneck)
			length += snprintf(path + length, sizeof(path) - length, "%s%s",
					   length ? " > " : "", nodes[i].metric->name);
	pmg_table_cell(table, "%s", path);
	if (*nodes[last].metric->summary) {
		pmg_table_cell(table, "%s", "");
		pmg_table_cell(table, "%s", nodes[last].metric->summary);
	}
	if (doubt) {
		pmg_table_cell(table, "Doubt");
		pmg_table_cell(table, "the path may be wrong, since %s %s", doubt->metric->name,
			       has_number(slice, (size_t)(doubt - nodes)) ? "is out of range"
									  : "has no value");
	}
}

/* A sum over many CPUs hides the few that differ, so each bottleneck gets a line with its CPUs. */
static void add_spread(struct pmg_text *text, struct pmg_table *table, struct pmg_slice slice)
{
	int *found PMG_AUTO_FREE = calloc(slice.n_parts, sizeof(*found));
	unsigned *ids PMG_AUTO_FREE = calloc(slice.n_parts, sizeof(*ids));
	const char *heading = "Where";

	if (!found || !ids) {
		text->failed = true;
		return;
	}
	for (slice.part = 0; slice.part < slice.n_parts; slice.part++)
		found[slice.part] = find_bottleneck(&slice);

	for (int node = (int)slice.tree->n_nodes - 1; node >= NO_VALUES; node--) {
		size_t n = 0;
		for (size_t i = 0; i < slice.n_parts; i++)
			if (found[i] == node)
				ids[n++] = slice.result->metrics[i].id;
		if (!n)
			continue;

		char *list PMG_AUTO_FREE = pmg_format_ranges(ids, n);
		text->failed |= !list;
		pmg_table_cell(table, "%s", heading);
		pmg_table_cell(table, "%s on %s %s%s", bottleneck_name(&slice, node),
			       part_noun(&slice, n), list ?: "",
			       node == NO_VALUES ? " (idle, or not measured)" : "");
		heading = "";
	}
}

static void add_key(struct pmg_table *table, const struct pmg_slice *slice)
{
	double least_coverage = INFINITY;

	for (size_t i = 0; i < slice->tree->n_nodes; i++)
		if (pmg_slice_value(slice, i)->status == PMG_SCALED)
			least_coverage = fmin(least_coverage, pmg_slice_value(slice, i)->coverage);

	pmg_table_cell(table, "Key");
	pmg_table_cell(table, "<== the bottleneck; * also above its threshold");
	if (isfinite(least_coverage)) {
		pmg_table_cell(table, "%s", "");
		pmg_table_cell(table, "~ an estimate, scaled from as little as %.1f%% of the time",
			       fmin(floor(least_coverage * 1000 + 1e-6), 999) / 10);
	}
}

static void print_summary(struct pmg_text *text, const struct pmg_slice *slice)
{
	struct pmg_table *table = pmg_table_new("lw");

	add_bottleneck(table, slice);
	if (slice->n_parts > 1 && !text->region)
		add_spread(text, table, *slice);
	if (!text->region)
		add_key(table, slice);
	fputc('\n', text->out);
	text->failed |= pmg_table_print(table, text->out, PMG_TEXT_INDENT) < 0;
}

/* --per-cpu */

static void add_part(struct pmg_text *text, struct pmg_table *table, const struct pmg_slice *slice,
		     const size_t *roots, size_t n_roots)
{
	struct pmg_value plain[MAX_ROOT_COLUMNS + 1];
	const struct pmg_value *shown[MAX_ROOT_COLUMNS + 1];
	int last = find_bottleneck(slice);
	size_t n = 0;

	pmg_table_cell(table, "%u", slice->result->metrics[slice->part].id);
	for (; n < n_roots; n++)
		share_cell(table, shown[n] = pmg_slice_value(slice, roots[n]));
	pmg_table_cell(table, "%s", bottleneck_name(slice, last));
	if (last >= 0)
		share_cell(table, shown[n++] = pmg_slice_value(slice, (size_t)last));
	else
		pmg_table_cell(table, "%s", "");

	for (size_t i = 0; i < n; i++) {
		plain[i] = without_coverage(shown[i]);
		shown[i] = &plain[i];
	}
	pmg_text_remark_cell(text, table, "", shown, n);
}

/* A row for each part, with level 1 and its own bottleneck. */
static void print_list(struct pmg_text *text, struct pmg_slice slice)
{
	const struct pmg_node *nodes = slice.tree->nodes;
	size_t roots[MAX_ROOT_COLUMNS], n_roots = 0;
	char columns[MAX_ROOT_COLUMNS + sizeof("rlrw")];

	slice.part = 0;
	for (size_t i = 0; i < slice.tree->n_nodes && n_roots < MAX_ROOT_COLUMNS; i++)
		if (!nodes[i].parent && pmg_slice_value(&slice, i))
			roots[n_roots++] = i;
	memset(columns, 'r', 1 + n_roots);
	memcpy(columns + 1 + n_roots, "lrw", sizeof("lrw"));

	struct pmg_table *table = pmg_table_new(columns);
	const char *noun = part_noun(&slice, 1);
	pmg_table_cell(table, "%c%s", toupper(noun[0]), noun + 1);
	for (size_t i = 0; i < n_roots; i++)
		pmg_table_cell(table, "%s", nodes[roots[i]].metric->name);
	pmg_table_cell(table, "Bottleneck");
	pmg_table_cell(table, "%%");
	pmg_table_end_row(table);

	for (; slice.part < slice.n_parts; slice.part++)
		add_part(text, table, &slice, roots, n_roots);
	fputc('\n', text->out);
	text->failed |= pmg_table_print(table, text->out, PMG_TEXT_INDENT) < 0;
}

void pmg_text_topdown(struct pmg_text *text, bool per_cpu)
{
	struct pmg_slice slice;

	pmg_slice_init(&slice, text->topdown, text->result);
	fputc('\n', text->out);
	if (text->region) {
		fputs("Region ", text->out);
		pmg_print_harmless(text->out, text->region->sum.name);
	}
	fprintf(text->out, "%s to level %u%s\n", text->region ? ", top-down" : "Top-down",
		text->topdown->depth, pmg_is_simulated(text->result->source) ? " (simulated)" : "");
	print_tree(text, &slice);
	print_summary(text, &slice);

	if (per_cpu && slice.n_parts > MAX_TREES)
		print_list(text, slice);
	else if (per_cpu && slice.n_parts > 1)
		for (slice.part = 0; slice.part < slice.n_parts; slice.part++)
			print_tree(text, &slice);
}
