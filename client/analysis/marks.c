/* Judging a result: which shares are high, which cannot be true, and where the bottleneck is. */
#include "client/analysis/analysis.h"
#include "client/analysis/evidence.h"
#include "client/groups/metrics/metrics.h"
#include "client/result/notes.h"

/* Many formulas are differences of estimates, so a share may stray this many points unremarked. */
#define TOLERANCE 5

/* The tree on one CPU or core, or in total. */
struct marking {
	struct pmg_numbers *numbers;
	const struct pmg_column *nodes;
	size_t first, n_nodes;	    /* as columns */
	struct pmg_number **shares; /* one for each node, or NULL */
	struct pmg_number *inputs;  /* their copies, for the thresholds */
};

struct pmg_number *pmg_topdown_share(const struct pmg_numbers *numbers, size_t node, size_t part)
{
	size_t first = numbers->result->schema->n_events;
	const struct pmg_breakdown *parts = &numbers->parts[first + node];

	if (part == PMG_IN_TOTAL)
		return &numbers->totals[first + node];
	if (parts->scope != numbers->parts[first].scope)
		return NULL;
	return &parts->domains[part].number;
}

bool pmg_is_out_of_range(const struct pmg_number *share)
{
	return pmg_has_number(share) &&
	       (share->value < -TOLERANCE || share->value > 100 + TOLERANCE);
}

static void note_range(struct pmg_numbers *numbers, struct pmg_number *share)
{
	if (!pmg_is_out_of_range(share))
		return;
	share->notes |= PMG_NOTE_BIT(PMG_NOTE_OUT_OF_RANGE);
	pmg_append_note(&numbers->arena, share, pmg_note_text(PMG_NOTE_OUT_OF_RANGE));
}

/* The largest of the children that are above their thresholds, or that have none. */
static size_t worst_child(const struct marking *marking, size_t parent)
{
	size_t worst = PMG_NO_PARENT;
	double largest = 0;

	for (size_t i = 0; i < marking->n_nodes; i++) {
		const struct pmg_column_topdown *node = &marking->nodes[i].topdown;
		const struct pmg_number *share = marking->shares[i];

		if (node->parent != parent || !share || !pmg_has_number(share))
			continue;
		if (*node->threshold_text && !share->is_above)
			continue;
		if (share->value > largest) {
			worst = marking->first + i;
			largest = share->value;
		}
	}
	return worst;
}

static void mark_shares(const struct marking *marking)
{
	struct pmg_number **shares = marking->shares;

	for (size_t i = 0; i < marking->n_nodes; i++)
		marking->inputs[i] =
			shares[i] ? *shares[i]
				  : pmg_number_missing(PMG_UNAVAILABLE, PMG_FAULT_NONE, "");
	for (size_t i = 0; i < marking->n_nodes; i++) {
		const struct pmg_formula *threshold = marking->nodes[i].topdown.threshold;

		if (threshold && shares[i] && pmg_has_number(shares[i]))
			shares[i]->is_above = pmg_is_above(threshold, marking->inputs);
	}
	for (size_t column = worst_child(marking, PMG_NO_PARENT); column != PMG_NO_PARENT;
	     column = worst_child(marking, column))
		shares[column - marking->first]->is_bottleneck = true;
}

static void mark_totals(const struct marking *marking, struct pmg_number *totals)
{
	for (size_t i = 0; i < marking->n_nodes; i++) {
		marking->shares[i] = &totals[marking->first + i];
		note_range(marking->numbers, marking->shares[i]);
	}
	mark_shares(marking);
}

static void mark_parts(const struct marking *marking)
{
	struct pmg_numbers *numbers = marking->numbers;
	const struct pmg_breakdown *parts = &numbers->parts[marking->first];

	for (size_t i = 0; i < marking->n_nodes; i++)
		for (size_t part = 0; part < parts[i].n_domains; part++)
			note_range(numbers, &parts[i].domains[part].number);
	for (size_t part = 0; part < parts->n_domains; part++) {
		for (size_t i = 0; i < marking->n_nodes; i++)
			marking->shares[i] = pmg_topdown_share(numbers, i, part);
		mark_shares(marking);
	}
}

int pmg_analyse(const struct pmg_result *result, const struct pmg_section *section,
		struct pmg_numbers *numbers)
{
	const struct pmg_schema *schema = result->schema;
	struct marking marking = { numbers, &schema->columns[schema->n_events], schema->n_events,
				   schema->n_columns - schema->n_events };

	int r = pmg_evaluate(result, section, numbers);
	if (r == 0 && pmg_is_summary(result) && !section->stored)
		pmg_fall_back_on_own_traffic(numbers);
	if (r < 0 || !schema->topdown_depth || section->stored)
		return r;
	if (!PMG_ARENA_ARRAY(&numbers->arena, marking.shares, marking.n_nodes) ||
	    !PMG_ARENA_ARRAY(&numbers->arena, marking.inputs, marking.n_nodes))
		return -ENOMEM;

	mark_totals(&marking, numbers->totals);
	for (size_t host = 0; numbers->host_totals && host < result->n_hosts; host++)
		mark_totals(&marking, pmg_totals_of_host(numbers, host));
	if (!result->job)
		mark_parts(&marking);
	return numbers->arena.out_of_memory ? -ENOMEM : 0;
}
