/* The top-down tree with its bars, the bottleneck in words, and where the CPUs differ. */
#include "client/analysis/topdown.h"

#include <math.h>
#include <string.h>

#include "client/report/text/text.h"

#define BAR_WIDTH 20
#define MAX_TREES 4	   /* --per-cpu draws a tree for each of so many parts, and lists more */
#define MAX_ROOT_COLUMNS 8 /* of that list */

/* The tree on one CPU or core, or in total. */
struct tree {
	const struct pmg_numbers *numbers;
	const struct pmg_column *nodes;
	const struct pmg_breakdown *parts; /* for each node */
	size_t n_nodes;
	size_t part; /* or PMG_IN_TOTAL */
};

static const struct pmg_number *share_of(const struct tree *tree, size_t node)
{
	return pmg_topdown_share(tree->numbers, node, tree->part);
}

static bool has_number(const struct tree *tree, size_t node)
{
	return share_of(tree, node) && pmg_has_number(share_of(tree, node));
}

static bool is_on_path(const struct tree *tree, size_t node)
{
	return share_of(tree, node) && share_of(tree, node)->is_bottleneck;
}

static bool is_root(const struct tree *tree, size_t node)
{
	return tree->nodes[node].topdown.parent == PMG_NO_PARENT;
}

static size_t parent_of(const struct tree *tree, size_t node)
{
	return tree->nodes[node].topdown.parent - tree->numbers->result->schema->n_events;
}

static void share_cell(struct pmg_table *table, const struct pmg_number *share)
{
	const char *sign = share->status == PMG_SCALED ? "~" : "";
	double size = fabs(share->value);

	if (!pmg_has_number(share))
		pmg_table_cell(table, "%s", pmg_status_name(share->status));
	else if (size >= 1e4) /* One absurd share must not widen every row. */
		pmg_table_cell(table, "%s%.1e", sign, share->value);
	else /* Rounding errors must not show as -0.0. */
		pmg_table_cell(table, "%s%.1f", sign, size < 0.05 ? 0 : share->value);
}

/* Nearly every row of a deep tree is an estimate, so that is said once, below it. */
static struct pmg_number without_coverage(const struct pmg_number *share)
{
	struct pmg_number plain = *share;

	if (plain.status == PMG_SCALED) {
		plain.status = PMG_OK;
		plain.reason = "";
	}
	return plain;
}

/* The tree */

static bool has_later_sibling(const struct tree *tree, size_t node)
{
	for (size_t next = node + 1; next < tree->n_nodes; next++)
		if (tree->nodes[next].topdown.parent == tree->nodes[node].topdown.parent)
			return true;
	return false;
}

static void name_cell(struct pmg_table *table, const struct tree *tree, size_t node)
{
	char lines[2 * PMG_MAX_TOPDOWN_LEVEL] = "";

	for (size_t up = node; !is_root(tree, up); up = parent_of(tree, up)) {
		char *pair = &lines[2 * (size_t)(tree->nodes[up].topdown.level - 2)];

		memcpy(pair, up == node ? "`-" : "  ", 2);
		if (has_later_sibling(tree, up))
			pair[0] = '|';
	}
	pmg_table_cell(table, "%s%s", lines, tree->nodes[node].name);
}

static void bar_cell(struct pmg_table *table, const struct pmg_number *share)
{
	char bar[BAR_WIDTH + 1] = "";

	if (pmg_is_out_of_range(share)) {
		strcpy(bar, "!! out of range");
	} else if (pmg_has_number(share)) {
		memset(bar, '.', BAR_WIDTH);
		memset(bar, '#',
		       (size_t)lround(fmin(fmax(share->value, 0), 100) * BAR_WIDTH / 100));
	}
	pmg_table_cell(table, "%s", bar);
}

static void add_node(struct pmg_text *text, struct pmg_table *table, const struct tree *tree,
		     size_t node, bool with_range)
{
	const struct pmg_breakdown *parts = &tree->parts[node];
	const struct pmg_number *share = share_of(tree, node);
	const struct pmg_number plain = without_coverage(share);

	name_cell(table, tree, node);
	share_cell(table, share);
	bar_cell(table, share);
	if (share->is_bottleneck)
		pmg_table_cell(table, "<==");
	else
		pmg_table_cell(table, "%s", share->is_above ? "*" : "");
	if (with_range && parts->min && pmg_has_number(&parts->min->number)) {
		share_cell(table, &parts->min->number);
		share_cell(table, &parts->max->number);
	} else {
		pmg_text_blank_cells(table, 2);
	}
	pmg_text_remark_cell(text, table, "", &plain, 1);
}

static void print_tree(struct pmg_text *text, const struct tree *tree)
{
	const struct pmg_breakdown *roots = tree->parts;
	struct pmg_table *table = pmg_table_new("lrllrrw");
	bool is_total = tree->part == PMG_IN_TOTAL;
	bool with_range = is_total && roots->n_domains > 1;

	if (with_range && pmg_is_region(tree->numbers->section))
		pmg_table_cell(table, "All threads");
	else if (with_range)
		pmg_table_cell(table, "%zu %s", roots->n_domains,
			       pmg_scope_noun(roots->scope, roots->n_domains));
	else
		pmg_text_part_cell(table, roots->scope,
				   is_total ? roots->min : &roots->domains[tree->part]);
	pmg_text_headings(table, (const char *[]){ "%", "", "", "Min", "Max" }, with_range ? 5 : 1);

	for (size_t i = 0; i < tree->n_nodes; i++)
		if (share_of(tree, i))
			add_node(text, table, tree, i, with_range);
	pmg_text_print(text, table, PMG_TEXT_INDENT);
}

/* The bottleneck */

/* The index of the last node on the path; without a path, one of these. */
enum {
	NO_BOTTLENECK = -1,
	NO_VALUES = -2
};

static int find_bottleneck(const struct tree *tree)
{
	int last = NO_BOTTLENECK;

	for (size_t i = 0; i < tree->n_nodes; i++) {
		if (is_on_path(tree, i))
			last = (int)i;
		else if (last < 0 && is_root(tree, i) && !has_number(tree, i))
			last = NO_VALUES;
	}
	return last;
}

static const char *bottleneck_name(const struct tree *tree, int node)
{
	if (node >= 0)
		return tree->nodes[node].name;
	return node == NO_VALUES ? "unknown" : "none";
}

/* Tells of the first node that was compared on the way down, but has no value to be believed. */
static void add_doubt(struct pmg_table *table, const struct tree *tree)
{
	for (size_t i = 0; i < tree->n_nodes; i++) {
		if (!is_root(tree, i) && !is_on_path(tree, parent_of(tree, i)))
			continue;
		if (has_number(tree, i) && !pmg_is_out_of_range(share_of(tree, i)))
			continue;
		pmg_table_cell(table, "Doubt");
		pmg_table_cell(table, "the path may be wrong, since %s %s", tree->nodes[i].name,
			       has_number(tree, i) ? "is out of range" : "has no value");
		return;
	}
}

static void add_bottleneck(struct pmg_table *table, const struct tree *tree)
{
	int last = find_bottleneck(tree);
	char path[512] = "";

	pmg_table_cell(table, "Bottleneck");
	if (last < 0) {
		pmg_table_cell(table, last == NO_VALUES ? "unknown, since level 1 lacks values"
							: "none: no share is above its threshold");
		return;
	}

	for (size_t i = 0, length = 0; i < tree->n_nodes && length < sizeof(path); i++)
		if (is_on_path(tree, i))
			length += (size_t)snprintf(path + length, sizeof(path) - length, "%s%s",
						   length ? " > " : "", tree->nodes[i].name);
	pmg_table_cell(table, "%s", path);
	if (*tree->nodes[last].topdown.summary) {
		pmg_text_blank_cells(table, 1);
		pmg_table_cell(table, "%s", tree->nodes[last].topdown.summary);
	}
	add_doubt(table, tree);
}

/* A sum over many CPUs hides the few that differ, so each bottleneck gets a line with its CPUs. */
static void add_spread(struct pmg_text *text, struct pmg_table *table, struct tree tree)
{
	const struct pmg_breakdown *roots = tree.parts;
	int *found PMG_AUTO_FREE = calloc(roots->n_domains, sizeof(*found));
	unsigned *ids PMG_AUTO_FREE = calloc(roots->n_domains, sizeof(*ids));
	const char *heading = "Where";

	if (!found || !ids) {
		text->failed = true;
		return;
	}
	for (tree.part = 0; tree.part < roots->n_domains; tree.part++)
		found[tree.part] = find_bottleneck(&tree);

	for (int node = (int)tree.n_nodes - 1; node >= NO_VALUES; node--) {
		size_t n = 0;

		for (size_t i = 0; i < roots->n_domains; i++)
			if (found[i] == node)
				ids[n++] = roots->domains[i].id;
		if (!n)
			continue;

		char *list PMG_AUTO_FREE = pmg_format_ranges(ids, n);
		text->failed |= !list;
		pmg_table_cell(table, "%s", heading);
		pmg_table_cell(table, "%s on %s %s%s", bottleneck_name(&tree, node),
			       pmg_scope_noun(roots->scope, n), list ?: "",
			       node == NO_VALUES ? " (idle, or not measured)" : "");
		heading = "";
	}
}

static void add_key(struct pmg_table *table, const struct tree *tree)
{
	double least_coverage = INFINITY;

	for (size_t i = 0; i < tree->n_nodes; i++)
		if (share_of(tree, i)->status == PMG_SCALED)
			least_coverage = fmin(least_coverage, share_of(tree, i)->coverage);

	pmg_table_cell(table, "Key");
	pmg_table_cell(table, "<== the bottleneck; * also above its threshold");
	if (isfinite(least_coverage)) {
		pmg_text_blank_cells(table, 1);
		pmg_table_cell(table, "~ an estimate, scaled from as little as %.1f%% of the time",
			       pmg_text_percent(least_coverage));
	}
}

static void print_summary(struct pmg_text *text, const struct tree *tree)
{
	struct pmg_table *table = pmg_table_new("lw");
	bool is_region = pmg_is_region(tree->numbers->section);

	add_bottleneck(table, tree);
	if (tree->parts->n_domains > 1 && !is_region)
		add_spread(text, table, *tree);
	if (!is_region)
		add_key(table, tree);
	pmg_text_print(text, table, PMG_TEXT_INDENT);
}

/* --per-cpu */

static void add_part(struct pmg_text *text, struct pmg_table *table, const struct tree *tree,
		     const size_t *roots, size_t n_roots)
{
	struct pmg_number shown[MAX_ROOT_COLUMNS + 1];
	int last = find_bottleneck(tree);
	size_t n = 0;

	pmg_table_cell(table, "%u", tree->parts->domains[tree->part].id);
	for (; n < n_roots; n++) {
		share_cell(table, share_of(tree, roots[n]));
		shown[n] = without_coverage(share_of(tree, roots[n]));
	}
	pmg_table_cell(table, "%s", bottleneck_name(tree, last));
	if (last >= 0) {
		share_cell(table, share_of(tree, (size_t)last));
		shown[n++] = without_coverage(share_of(tree, (size_t)last));
	} else {
		pmg_text_blank_cells(table, 1);
	}
	pmg_text_remark_cell(text, table, "", shown, n);
}

/* A row for each part, with level 1 and its own bottleneck. */
static void print_list(struct pmg_text *text, struct tree tree)
{
	size_t roots[MAX_ROOT_COLUMNS], n_roots = 0;
	char layout[MAX_ROOT_COLUMNS + sizeof("rlrw")];

	tree.part = 0;
	for (size_t i = 0; i < tree.n_nodes && n_roots < MAX_ROOT_COLUMNS; i++)
		if (is_root(&tree, i) && share_of(&tree, i))
			roots[n_roots++] = i;
	memset(layout, 'r', 1 + n_roots);
	memcpy(layout + 1 + n_roots, "lrw", sizeof("lrw"));

	struct pmg_table *table = pmg_table_new(layout);
	pmg_text_scope_cell(table, tree.parts->scope);
	for (size_t i = 0; i < n_roots; i++)
		pmg_table_cell(table, "%s", tree.nodes[roots[i]].name);
	pmg_text_headings(table, (const char *[]){ "Bottleneck", "%" }, 2);

	for (; tree.part < tree.parts->n_domains; tree.part++)
		add_part(text, table, &tree, roots, n_roots);
	pmg_text_print(text, table, PMG_TEXT_INDENT);
}

void pmg_text_topdown(struct pmg_text *text, const struct pmg_numbers *numbers)
{
	const struct pmg_schema *schema = numbers->result->schema;
	struct pmg_span nodes = pmg_schema_metrics(schema);
	struct tree tree = { numbers, &schema->columns[nodes.first], &numbers->parts[nodes.first],
			     nodes.n, PMG_IN_TOTAL };
	size_t n_parts = tree.parts->n_domains;
	bool is_region = pmg_text_begin_title(text, numbers->section);

	fprintf(text->out, "%s to level %u%s\n", is_region ? ", top-down" : "Top-down",
		schema->topdown_depth,
		pmg_result_is_simulated(numbers->result) ? " (simulated)" : "");
	print_tree(text, &tree);
	print_summary(text, &tree);

	if (text->shows_all && n_parts > MAX_TREES)
		print_list(text, tree);
	else if (text->shows_all && n_parts > 1)
		for (tree.part = 0; tree.part < n_parts; tree.part++)
			print_tree(text, &tree);
}
