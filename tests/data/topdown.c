/*
 * Evaluates the top-down tree on counts that a test makes up: topdown MODEL THREADS FORM.
 * FORM is 'core', 'thread' or 'region'.
 * It prints the events' control words, and the nodes as NAME/PARENT. For each line of counts on
 * stdin it then prints a line of VALUE/VERDICT, where 1 is above the threshold.
 */
#include "client/analysis/topdown.h"

#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static struct pmg_topdown tree;
static struct pmg_number values[PMG_MAX_TOPDOWN_NODES];

static int find_node(const void *context, const char *name)
{
	return pmg_topdown_find(context, name);
}

static bool is_above(const struct pmg_metric *metric)
{
	struct pmg_formula *threshold PMG_CLEANUP(pmg_formula_freep) = NULL;
	const struct pmg_formula_names names = { find_node, &tree };

	return pmg_metric_threshold(tree.metrics, metric, &names, &threshold) == 0 &&
	       pmg_is_above(threshold, values);
}

static void evaluate(const struct pmg_group *group, char *line)
{
	static struct pmg_number counts[PMG_MAX_EVENTS];
	const struct pmg_formula_inputs inputs = { .events = counts };

	for (size_t i = 0; i < group->events.count; i++)
		counts[i] = (struct pmg_number){ .value = strtod(line, &line), .coverage = 1 };
	for (size_t i = 0; i < tree.n_nodes; i++) {
		if (!group->metrics[i].formula)
			errx(1, "%s: %s", group->metrics[i].name, group->metrics[i].fault);

		struct pmg_number result = pmg_formula_evaluate(group->metrics[i].formula, &inputs);
		if (result.status != PMG_OK)
			errx(1, "%s: %s", group->metrics[i].name, result.reason);
		values[i] = result;
	}
	for (size_t i = 0; i < tree.n_nodes; i++)
		printf("%.17g/%d ", values[i].value, is_above(tree.nodes[i].metric));
	puts("");
}

int main(int argc, char **argv)
{
	const struct pmg_model *model = argc == 4 ? pmg_model_find(argv[1]) : NULL;
	if (!model)
		errx(1, "usage: topdown MODEL THREADS FORM");

	const struct pmg_metric_facts facts = {
		.sockets = 1,
		.cores = 1,
		.cpus = (unsigned)strtoul(argv[2], NULL, 10),
		.core_wide = strcmp(argv[3], "core") == 0,
		.in_regions = strcmp(argv[3], "region") == 0,
	};
	struct pmg_group *group;
	struct pmg_error error;
	if (pmg_topdown_load(&tree, model, 3, &error) < 0 ||
	    pmg_topdown_group(&tree, model, &facts, &group, &error) < 0)
		errx(1, "%s", error.message);

	for (size_t i = 0; i < group->events.count; i++)
		printf("%" PRIu64 " ", group->events.items[i].setting.config);
	puts("");
	for (const struct pmg_node *node = tree.nodes; node < tree.nodes + tree.n_nodes; node++)
		printf("%s/%s ", node->metric->name, node->metric->parent);
	puts("");

	static char line[1 << 16];
	while (fgets(line, sizeof(line), stdin))
		evaluate(group, line);
	pmg_group_free(group);
	pmg_topdown_clear(&tree);
	return 0;
}
