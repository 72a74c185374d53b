/* Whether a metric's value deserves attention. */
#include <math.h>
#include <string.h>

#include "client/groups/metrics/catalog.h"

#define LEGACY_PREFIX "metric_TMA_"

struct values {
	const struct pmg_metrics *metrics;
	double (*value_of)(const void *context, const char *name);
	const void *context;
};

static int bind_value(void *context, const struct pmg_use *use, struct pmg_meaning *meaning,
		      struct pmg_error *err)
{
	const struct values *values = context;
	const char *name = pmg_metric_unalias(use->owner, use->name, true);
	/* Some of Intel's thresholds have no aliases, and compare shares, not percentages. */
	bool is_legacy =
		name == use->name && strncmp(name, LEGACY_PREFIX, strlen(LEGACY_PREFIX)) == 0;

	if (is_legacy) {
		name += strlen(LEGACY_PREFIX);
		name += strspn(name, ".");
	}

	const struct pmg_metric *metric = pmg_metrics_referred(values->metrics, use->owner, name);
	if (use->kind != PMG_USE_VALUE || use->instance >= 0)
		return pmg_fail(err, -EINVAL, "a threshold can name only metrics");
	meaning->number = NAN;
	if (metric)
		meaning->number =
			values->value_of(values->context, metric->name) /
			(is_legacy && strcmp(metric->unit, "%") == 0 ? 100 : metric->factor);
	return 0;
}

enum pmg_verdict pmg_metric_verdict(const struct pmg_metrics *metrics,
				    const struct pmg_metric *metric,
				    double (*value_of)(const void *context, const char *name),
				    const void *context)
{
	struct pmg_formula *formula PMG_CLEANUP(pmg_formula_freep) = NULL;
	struct pmg_expression expression = pmg_metric_expression(metric, metric->threshold);
	struct values values = { metrics, value_of, context };
	const struct pmg_binder binder = { bind_value, &values };
	const struct pmg_formula_inputs no_inputs = { 0 };

	if (pmg_formula_compile(&expression, &binder, &formula, NULL) < 0)
		return PMG_VERDICT_UNKNOWN;

	struct pmg_quantity result = pmg_formula_evaluate(formula, &no_inputs);
	if (result.status != PMG_QUALITY_OK)
		return PMG_VERDICT_UNKNOWN;
	return result.value != 0 ? PMG_VERDICT_ABOVE : PMG_VERDICT_BELOW;
}
