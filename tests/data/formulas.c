/*
 * Computes every metric of a file for test_expressions.py, whatever CPU its events belong to.
 *
 *   formulas FILE THREADS CORE_WIDE < lines of "VALUE NAME", for events and for metrics as shown
 *
 * It prints, with tabs: the name, the value, the value of the printed formula, the verdict of the
 * threshold, and the events. The machine has 2 sockets of 8 cores at 2 GHz, and ran for 3 seconds.
 */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "client/groups/metrics/catalog.h"

#define MAX_NAMES 4096

static struct {
	char name[PMG_MAX_EVENT_TEXT + 1];
	double value;
} table[MAX_NAMES];
static size_t n_names;
static struct pmg_error err;

static void check(int result, const char *name)
{
	if (result >= 0)
		return;
	fprintf(stderr, "%s: %s\n", name, err.message);
	exit(1);
}

static int find(const void *context, const char *name)
{
	(void)context;
	for (size_t i = 0; i < n_names; i++)
		if (strcasecmp(table[i].name, name) == 0)
			return (int)i;
	return pmg_fail(&err, -ENOENT, "no value was given");
}

static int find_shown(const void *context, const char *name)
{
	char key[PMG_MAX_EVENT_TEXT + 2];

	snprintf(key, sizeof(key), "=%s", name);
	int index = find(context, key);
	check(index, key);
	return index;
}

/* 0 if it is not known, 1 below the threshold, and 2 above. */
static int compare_with_threshold(const struct pmg_metrics *metrics,
				  const struct pmg_metric *metric)
{
	static struct pmg_number shown[MAX_NAMES];
	struct pmg_formula *threshold PMG_CLEANUP(pmg_formula_freep) = NULL;
	const struct pmg_formula_names names = { find_shown };

	if (pmg_metric_threshold(metrics, metric, &names, &threshold) < 0)
		return 0;
	for (size_t i = 0; i < n_names; i++)
		shown[i] = pmg_number_exact(table[i].value);

	struct pmg_number above =
		pmg_formula_evaluate(threshold, &(struct pmg_formula_inputs){ shown });
	if (above.status != PMG_OK)
		return 0;
	return above.value != 0 ? 2 : 1;
}

static double evaluate(const struct pmg_formula *formula, const struct pmg_metric_facts *facts)
{
	static struct pmg_number events[MAX_NAMES];
	struct pmg_formula_inputs inputs = { .events = events };

	for (size_t i = 0; i < n_names; i++)
		events[i].value = table[i].value;
	inputs.variables[PMG_VAR_TIME].value = 3;
	inputs.variables[PMG_VAR_INVERSE_CLOCK].value = 1 / 2e9;
	inputs.variables[PMG_VAR_SLICES].value = 10;
	inputs.variables[PMG_VAR_DOMAINS].value = facts->cpus;
	inputs.variables[PMG_VAR_MACHINE_SHARE].value = 1;
	return pmg_formula_evaluate(formula, &inputs).value;
}

static void compute(const struct pmg_metrics *metrics, const struct pmg_metric_facts *facts,
		    const struct pmg_metric *metric, const char *const *labels)
{
	struct pmg_bound_metric bound PMG_CLEANUP(pmg_bound_metric_clear) = { 0 };
	struct pmg_formula *again PMG_CLEANUP(pmg_formula_freep) = NULL;
	const struct pmg_formula_names names = { find };
	char *text PMG_AUTO_FREE = NULL;
	static unsigned map[MAX_NAMES];
	size_t count;

	check(pmg_metric_bind(&bound, metrics, facts, metric, &err), metric->name);
	const unsigned *events = pmg_formula_events(bound.formula, &count);
	for (size_t i = 0; i < count; i++) {
		const struct pmg_symbol *symbol = &bound.symbols[events[i]];
		char key[PMG_MAX_EVENT_TEXT + 16];

		snprintf(key, sizeof(key), symbol->instance < 0 ? "%s" : "%s[%d]", symbol->name,
			 symbol->instance);
		check(find(NULL, key), key);
		map[events[i]] = find(NULL, key);
	}
	pmg_formula_renumber(bound.formula, map);
	check(pmg_formula_print(bound.formula, labels, &text, &err), metric->name);
	check(pmg_formula_compile_printed(text, &names, &again, &err), text);

	printf("%s\t%.17g\t%.17g\t%d", metric->name, evaluate(bound.formula, facts),
	       evaluate(again, facts), compare_with_threshold(metrics, metric));
	events = pmg_formula_events(bound.formula, &count);
	for (size_t i = 0; i < count; i++)
		printf("\t%s", labels[events[i]]);
	putchar('\n');
}

int main(int argc, char **argv)
{
	static char text[PMG_MAX_METRICS_FILE];
	static const char *labels[MAX_NAMES];
	struct pmg_metrics *metrics PMG_CLEANUP(pmg_metrics_freep) = NULL;
	FILE *file = argc == 4 ? fopen(argv[1], "re") : NULL;
	char number[64];

	if (!file)
		return 1;
	size_t size = fread(text, 1, sizeof(text), file);
	fclose(file);
	check(pmg_metrics_parse(pmg_model_find("skx"), argv[1], text, size, &metrics, &err),
	      "file");

	for (; n_names < MAX_NAMES && scanf("%63s %255[^\n]", number, table[n_names].name) == 2;
	     n_names++) {
		table[n_names].value = strtod(number, NULL);
		labels[n_names] = table[n_names].name;
	}

	struct pmg_metric_facts facts = { 2, 16, *argv[2] == '2' ? 32 : 16, *argv[3] == '1' };
	for (size_t i = 0; i < pmg_metrics_count(metrics); i++)
		compute(metrics, &facts, pmg_metrics_at(metrics, i), labels);
	return 0;
}
