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
static double values[PMG_MAX_TOPDOWN_NODES];

static double value_of(const void *context, const char *name)
{
	int node = pmg_topdown_find(context, name);

	return node < 0 ? NAN : values[node];
}

static void evaluate(const struct pmg_group *group, char *line)
{
	static struct pmg_quantity counts[PMG_MAX_EVENTS];
	const struct pmg_formula_inputs inputs = { .events = counts };

	for (size_t i = 0; i < group->events.count; i++)
		counts[i] = (struct pmg_quantity){ .value = strtod(line, &line), .coverage = 1 };
	for (size_t i = 0; i < tree.n_nodes; i++) {
		struct pmg_quantity result = pmg_group_evaluate(&group->metrics[i], &inputs);
		if (result.status != PMG_QUALITY_OK)
			errx(1, "%s: %s", group->metrics[i].name, result.reason);
		values[i] = result.value;
	}
	for (size_t i = 0; i < tree.n_nodes; i++)
		printf("%.17g/%d ", values[i],
		       pmg_metric_verdict(tree.metrics, tree.nodes[i].metric, value_of, &tree) ==
			       PMG_VERDICT_ABOVE);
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
