/* Whether a metric's value deserves attention. */
#include <math.h>
#include <string.h>

#include "client/groups/metrics/catalog.h"

#define LEGACY_PREFIX "metric_TMA_"

struct values {
	const struct pmg_metrics *metrics;
	const struct pmg_formula_names *names;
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

	int index = metric ? values->names->find(values->names->context, metric->name) : -ENOENT;
	if (index < 0) {
		meaning->number = NAN;
		return 0;
	}
	meaning->is_event = true;
	meaning->event = (unsigned)index;
	meaning->divisor = is_legacy && strcmp(metric->unit, "%") == 0 ? 100 : metric->factor;
	return 0;
}

int pmg_metric_threshold(const struct pmg_metrics *metrics, const struct pmg_metric *metric,
			 const struct pmg_formula_names *names, struct pmg_formula **out)
{
	struct pmg_expression expression = pmg_metric_expression(metric, metric->threshold);
	struct values values = { metrics, names };
	const struct pmg_binder binder = { bind_value, &values };

	return pmg_formula_compile(&expression, &binder, out, NULL);
}
