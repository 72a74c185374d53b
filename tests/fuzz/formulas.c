/*
 * Compiles the input in every dialect. What compiles must print as a text that compiles again and
 * gives the same value. The input is also read as the rest of a metrics file.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "client/groups/metrics/catalog.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *const labels[] = { "a", "b", "if", "NaN", "1/x=2/", "#time" };
static const struct pmg_number events[PMG_COUNT(labels)] = {
	{ 6 },
	{ 0 },
	{ -2.5, PMG_SCALED, 0.5 },
	{ 1e300 },
	{ 1, PMG_DISTURBED, 0, "rewritten" },
	{ 1, PMG_UNAVAILABLE, 0, "absent" },
};

static int find_any(const void *context, const char *name)
{
	(void)context;
	return strlen(name) == 1 ? (int)((unsigned char)*name % PMG_COUNT(labels)) : -ENOENT;
}

static int find_label(const void *context, const char *name)
{
	(void)context;
	for (size_t i = 0; i < PMG_COUNT(labels); i++)
		if (strcmp(labels[i], name) == 0)
			return (int)i;
	return -ENOENT;
}

static int bind_any(void *context, const struct pmg_use *use, struct pmg_meaning *meaning,
		    struct pmg_error *err)
{
	int index = find_any(context, use->name);

	(void)err;
	*meaning = (struct pmg_meaning){ index >= 0, index, (double)strlen(use->name) - 2 };
	return 0;
}

static void check_round_trip(struct pmg_formula *formula)
{
	const struct pmg_formula_inputs inputs = { events, { { 2 }, { 1e-9 }, { 2 }, { 4 } } };
	const struct pmg_formula_names names = { find_label };
	struct pmg_formula *again PMG_CLEANUP(pmg_formula_freep) = NULL;
	char *text PMG_AUTO_FREE = NULL;

	if (pmg_formula_print(formula, labels, &text, NULL) < 0 ||
	    pmg_formula_compile_printed(text, &names, &again, NULL) < 0)
		abort();

	struct pmg_number a = pmg_formula_evaluate(formula, &inputs);
	struct pmg_number b = pmg_formula_evaluate(again, &inputs);
	bool has_number = a.status <= PMG_SCALED;
	if (has_number != (b.status <= PMG_SCALED) || (has_number && a.value != b.value))
		abort();
	pmg_formula_free(formula);
}

static void read_as_file(const char *text)
{
	struct pmg_metrics *metrics PMG_CLEANUP(pmg_metrics_freep) = NULL;
	const struct pmg_metric_facts facts = { 2, 4, 8 };
	struct pmg_bound_metric bound PMG_CLEANUP(pmg_bound_metric_clear) = { 0 };
	char *file;

	if (asprintf(&file, PMG_METRICS_HEADER "\nMETRIC m\nFORMULA %s", text) < 0)
		abort();
	if (pmg_metrics_parse(pmg_model_find("hsx"), "", file, strlen(file), &metrics, NULL) == 0)
		pmg_metric_bind(&bound, metrics, &facts, pmg_metrics_at(metrics, 0), NULL);
	free(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text PMG_AUTO_FREE = strndup((const char *)data, size);
	const struct pmg_formula_names names = { find_any };
	const struct pmg_binder binder = { bind_any };
	struct pmg_formula *formula;

	if (!text)
		return 0;
	if (pmg_formula_compile_likwid(text, &names, &formula, NULL) == 0)
		check_round_trip(formula);
	for (enum pmg_dialect dialect = 0; dialect <= PMG_DIALECT_PRINTED; dialect++)
		if (pmg_formula_compile(&(struct pmg_expression){ text, dialect }, &binder,
					&formula, NULL) == 0)
			check_round_trip(formula);
	read_as_file(text);
	return 0;
}
