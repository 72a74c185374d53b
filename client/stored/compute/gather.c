/* The totals of the job, from those of its hosts. */
#include <math.h>
#include <string.h>

#include "client/stored/compute/scene.h"

static void gather(struct pmg_number *sum, struct pmg_number part, double weight, bool is_first)
{
	if (is_first)
		*sum = (struct pmg_number){ .coverage = 1 };
	if (part.status > sum->status) {
		sum->status = part.status;
		sum->reason = part.reason;
	}
	sum->value += part.value * weight;
	if (part.status == PMG_SCALED)
		sum->coverage = fmin(sum->coverage, part.coverage);
}

void pmg_gather_inputs(struct pmg_observer *observer, const struct pmg_group_metric *metric,
		       struct pmg_formula_inputs *inputs, double n_averaged)
{
	struct scene *scene = (struct scene *)observer;
	const struct section *section = scene->section;
	struct gathered *g =
		&scene->gathered[section->first_metric + (size_t)(metric - section->group.metrics)];
	double weight = n_averaged > 0 ? n_averaged : 1;
	size_t n;
	const unsigned *events = pmg_formula_events(metric->formula, &n);

	/* Ranks that ran one after the other did not reach the sum of their rates. */
	if (n_averaged == 0 && scene->seconds > 0)
		inputs->variables[PMG_VAR_TIME].value = scene->seconds;
	g->events = g->events ?: pmg_pool_alloc(&scene->merge->pool, n, sizeof(*g->events));
	if (!g->events)
		return;
	for (size_t i = 0; i < n; i++)
		gather(&g->events[i], inputs->events[events[i]], weight, g->weight == 0);
	for (size_t i = 0; i < PMG_N_VARIABLES; i++)
		gather(&g->variables[i], inputs->variables[i], weight, g->weight == 0);
	g->weight += weight;
	g->is_average = n_averaged > 0;
}

void pmg_gather_cell(struct gathered *g, struct pmg_cell part, const struct pmg_count *blank)
{
	struct pmg_cell *sum = &g->cell;

	if (!g->n_cells++ || (part.status > sum->status && !pmg_cell_has_number(&part))) {
		*sum = part;
		return;
	}
	if (!pmg_cell_has_number(sum))
		return;
	if (part.status > sum->status) {
		sum->status = part.status;
		sum->reason = part.reason;
	}
	sum->note = *sum->note ? sum->note : part.note;
	sum->coverage = fmin(sum->coverage, part.coverage);
	if (blank && blank->averaged) {
		sum->value = blank->peak
				     ? fmax(sum->value, part.value)
				     : sum->value + (part.value - sum->value) / (double)g->n_cells;
		sum->is_count = false;
	} else if (__builtin_add_overflow(sum->count, part.count, &sum->count)) {
		*sum = pmg_cell_missing("the sum does not fit in 64 bits");
	} else {
		sum->value = sum->is_count ? (double)sum->count : sum->value + part.value;
	}
}

/* @events has room for those of the group. */
static struct pmg_cell job_metric(const struct pmg_merge *merge, const struct section *section,
				  size_t index, const struct gathered *g, struct pmg_number *events)
{
	const struct pmg_group_metric *metric = &section->group.metrics[index];
	struct pmg_formula_inputs inputs = { events };
	size_t n;

	/* As on one host, the sockets' cores add up. */
	if (g->n_cells == 1 || g->weight == 0 ||
	    (strcasecmp(metric->unit, "cores") == 0 &&
	     strcmp(merge->job.columns[section->first_metric + index].scope, "cpu") != 0))
		return g->cell;

	const unsigned *used = pmg_formula_events(metric->formula, &n);
	for (size_t i = 0; i < n; i++) {
		events[used[i]] = g->events[i];
		if (g->is_average || merge->blanks[section->first_event + used[i]].averaged)
			events[used[i]].value /= g->weight;
	}
	for (size_t i = 0; i < PMG_N_VARIABLES; i++) {
		inputs.variables[i] = g->variables[i];
		if (g->is_average || (i != PMG_VAR_DOMAINS && i != PMG_VAR_MACHINE_SHARE))
			inputs.variables[i].value /= g->weight;
	}

	struct pmg_number value = pmg_formula_evaluate(metric->formula, &inputs);
	struct pmg_cell cell = pmg_cell_missing(value.status && value.reason ? value.reason : "");
	cell.status = (uint8_t)value.status;
	cell.note = g->cell.note;
	if (pmg_cell_has_number(&cell)) {
		cell.value = value.value;
		cell.coverage = value.status ? value.coverage : 1;
	}
	return cell;
}

struct pmg_cell *pmg_gathered_totals(struct pmg_merge *merge, const struct gathered *gathered)
{
	struct pmg_cell *cells = pmg_pool_alloc(&merge->pool, merge->job.n_columns, sizeof(*cells));
	struct pmg_number *events PMG_AUTO_FREE = calloc(merge->n_events + 1, sizeof(*events));

	merge->pool.out_of_memory |= !events;
	if (!cells || !events)
		return NULL;
	for (size_t i = 0; i < merge->job.n_columns; i++)
		cells[i] = gathered[i].n_cells ? gathered[i].cell
					       : pmg_cell_missing("no pair counted its group");
	for (const struct section *s = merge->sections; s < merge->sections + merge->n_sections;
	     s++)
		for (size_t i = 0, c = s->first_metric; i < s->group.n_metrics; i++, c++)
			if (gathered[c].n_cells)
				cells[c] = pmg_cell_kept(
					&merge->pool,
					job_metric(merge, s, i, &gathered[c], events));
	return cells;
}
