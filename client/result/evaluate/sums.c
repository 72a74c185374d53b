/* Adds up the counts of an event: over instances, over domains, and into its total. */
#include "client/result/evaluate/evaluation.h"

#define NOTE_AVERAGE "it is the average of the last readings"
#define NOTE_HIGHEST "it is the highest of peaks that need not have come at one time"

static void sum_add(struct sum *sum, const struct pmg_count *count)
{
	const struct pmg_value *value = &count->value;
	struct pmg_number *quantity = &sum->quantity;

	if (count->lacking) {
		if (!sum->n_present)
			quantity->reason = value->reason;
		return;
	}
	if (!sum->n_present++)
		*quantity = known(0);
	if (count->enabled_ns) {
		sum->n_timed++;
		sum->seconds += (double)count->enabled_ns / 1e9;
	}

	if ((int)value->status > (int)quantity->status) {
		quantity->status = (enum pmg_status)value->status;
		quantity->reason = value->reason;
	}
	if (!pmg_value_has_number(value))
		return;
	quantity->coverage = fmin(quantity->coverage, value->coverage);
	if (count->averaged && count->peak) {
		sum->count = value->count > sum->count ? value->count : sum->count;
		quantity->value = fmax(quantity->value, value->value);
		return;
	}
	if (__builtin_add_overflow(sum->count, value->count, &sum->count))
		*quantity = unknown("the sum does not fit in 64 bits");
	if (count->averaged)
		quantity->value += (value->value - quantity->value) / (double)sum->n_present;
	else
		quantity->value =
			value->is_count ? (double)sum->count : quantity->value + value->value;
}

/* A CPU's number would not do for a marker region, which can have one CPU several times. */
static int own_domain(const struct evaluation *ev, const struct event *event, size_t index)
{
	if (event->n_counts == n_domains(ev, event->scope))
		return (int)index;
	return pmg_selection_find(ev->selection, event->scope, event->counts[index].value.id);
}

int pmg_make_sums(const struct evaluation *ev, struct event *event, unsigned scope)
{
	const struct pmg_selection *selection = ev->selection;

	if (event->sums[scope])
		return 0;
	event->sums[scope] = calloc(n_domains(ev, scope), sizeof(struct sum));
	if (!event->sums[scope])
		return -ENOMEM;

	for (size_t i = 0; i < event->n_counts; i++) {
		const struct pmg_count *count = &event->counts[i];
		int domain = 0;
		if (scope != SCOPE_ALL) {
			int own = own_domain(ev, event, i);
			const struct pmg_cpu *cpu = selection->domains[event->scope][own].cpu;
			domain = scope == event->scope
					 ? own
					 : pmg_selection_find(selection, scope, cpu->domain[scope]);
		}
		sum_add(&event->sums[scope][domain], count);
	}
	return 0;
}

static struct pmg_value sum_value(const struct evaluation *ev, const struct event *event,
				  unsigned scope, size_t domain)
{
	const struct sum *sum = &event->sums[scope][domain];
	struct pmg_value value = placed(event->counts[0].value, ev, scope, domain);

	value = filled(value, sum->n_present ? sum->quantity : unknown(sum->quantity.reason));
	value.counter = "";
	value.is_count = pmg_value_has_number(&value) && event->counts[0].scale == 0;
	value.count = value.is_count ? sum->count : 0;
	return value;
}

void pmg_clear_sums(struct event *event)
{
	for (unsigned scope = 0; scope <= SCOPE_ALL; scope++)
		free(event->sums[scope]);
	free(event->own);
}

/* Totals */

static bool is_below(const struct pmg_value *a, const struct pmg_value *b)
{
	return a->is_count ? a->count < b->count : a->value < b->value;
}

void pmg_total_add(struct pmg_total *total, const struct pmg_value *part)
{
	bool is_first = !total->n_parts++;

	if (is_first || (pmg_value_has_number(part) && !pmg_value_has_number(&total->min)))
		total->min = total->max = *part;
	total->part_scope = part->scope;

	if (!pmg_value_has_number(part)) {
		total->n_missing++;
		return;
	}
	if (is_below(part, &total->min))
		total->min = *part;
	if (is_below(&total->max, part))
		total->max = *part;
}

/* A domain where the chip lacks all that was asked for is no part of the total, unless all are. */
int pmg_total_event(const struct evaluation *ev, struct event *event, struct pmg_total *total)
{
	if (!event->counts)
		return -EINVAL;
	if (pmg_make_sums(ev, event, event->scope) < 0 || pmg_make_sums(ev, event, SCOPE_ALL) < 0)
		return -ENOMEM;

	*total = (struct pmg_total){ .value = sum_value(ev, event, SCOPE_ALL, 0) };
	if (event->counts->averaged && event->sums[SCOPE_ALL]->n_present > 1 &&
	    pmg_value_has_number(&total->value))
		total->value.note = event->counts->peak ? NOTE_HIGHEST : NOTE_AVERAGE;
	for (size_t i = 0; i < n_domains(ev, event->scope); i++) {
		struct pmg_value part = sum_value(ev, event, event->scope, i);
		if (event->sums[event->scope][i].n_present || !event->sums[SCOPE_ALL]->n_present)
			pmg_total_add(total, &part);
	}
	return 0;
}
