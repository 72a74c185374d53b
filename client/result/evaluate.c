#include "client/result/evaluate.h"

#include "client/result/evaluate/evaluation.h"

/* Evaluates to false if memory runs out. */
#define MAKE_ROOM(array, n)                                                     \
	({                                                                      \
		void *larger_ = reallocarray(array, (n) + 1, sizeof(*(array))); \
		if (larger_)                                                    \
			(array) = larger_;                                      \
		larger_ != NULL;                                                \
	})

static int evaluate_group(struct evaluation *ev, struct pmg_result_group *spans)
{
	struct pmg_result *result = ev->result;
	const struct pmg_group *group = ev->group;

	for (size_t i = 0; i < spans->counts.n; i++) {
		const struct pmg_count *count = &result->counts[spans->counts.first + i];
		struct event *event = &ev->events[count->event];
		if (!event->n_counts++)
			event->counts = count;
		event->scope = count->scope;
	}

	size_t most_metrics = group->n_metrics * n_domains(ev, PMG_SCOPE_CPU);
	if (!MAKE_ROOM(result->count_totals, result->n_count_totals + group->events.count) ||
	    !MAKE_ROOM(result->metric_totals, result->n_metric_totals + group->n_metrics) ||
	    !MAKE_ROOM(result->metrics, result->n_metrics + most_metrics))
		return -ENOMEM;
	spans->count_totals = (struct pmg_span){ result->n_count_totals, group->events.count };
	spans->metric_totals = (struct pmg_span){ result->n_metric_totals, group->n_metrics };
	spans->metrics.first = result->n_metrics;

	int r = 0;
	for (size_t i = 0; i < group->events.count && r == 0; i++)
		r = pmg_total_event(ev, &ev->events[i],
				    &result->count_totals[result->n_count_totals++]);
	for (size_t i = 0; i < group->n_metrics && r == 0; i++)
		r = pmg_evaluate_metric(ev, &group->metrics[i],
					&result->metric_totals[result->n_metric_totals++]);
	spans->metrics.n = result->n_metrics - spans->metrics.first;
	return r;
}

int pmg_result_evaluate(struct pmg_result *result, size_t index, const struct pmg_group *group,
			const struct pmg_selection *selection, struct pmg_error *err)
{
	size_t n_events = group->events.count;
	if (!n_events)
		return 0;

	struct event *events PMG_AUTO_FREE = calloc(2 * n_events, sizeof(*events));
	struct pmg_number *inputs PMG_AUTO_FREE = calloc(n_events, sizeof(*inputs));
	if (!events || !inputs)
		return pmg_no_memory(err);

	struct evaluation ev = {
		.result = result,
		.selection = selection,
		.group = group,
		.group_name = result->groups[index].name,
		.events = events,
		.parts = events + n_events,
		.inputs = inputs,
	};
	int r = evaluate_group(&ev, &result->groups[index]);

	for (size_t i = 0; i < n_events; i++)
		pmg_clear_sums(&events[i]);
	if (r == -EINVAL)
		return pmg_fail(err, r, "an event of group %s has no counts", group->name);
	return r < 0 || result->out_of_memory ? pmg_no_memory(err) : 0;
}
