#include "client/lib/copies.h"

#include "accessd/protocol.h"

/* Runs are alike if their instructions differ by no more than this share. */
#define ALIKE 0.05
#define NOTE_UNLIKE "the runs did not do the same work: their instructions differ by over 5%"

static const struct pmg_count *copy_in(const struct pmg_count *count, unsigned pass)
{
	size_t before = (size_t)__builtin_popcountll(count->passes & (PMG_BIT(pass) - 1));

	return count->copies + before * count->copy_step;
}

/* A pass in which the event had no counter only lowers the coverage. A disturbed one spoils all. */
static void add_copy(struct pmg_count *sum, const struct pmg_count *copy)
{
	if (sum->value.status == PMG_DISTURBED)
		return;
	if (copy->value.status == PMG_DISTURBED || (!sum->running_ns && copy->running_ns)) {
		*sum = *copy;
		return;
	}
	if (!copy->was_read || !copy->running_ns)
		return;

	const char *reason = sum->value.reason;
	sum->raw = sum->level ? copy->raw : sum->raw + copy->raw;
	sum->running_ns += copy->running_ns;
	sum->interrupted |= copy->interrupted;
	pmg_count_settle(sum);
	if (sum->value.status == PMG_SCALED)
		sum->value.reason = reason;
}

struct pmg_count pmg_count_in_passes(const struct pmg_result *result, const struct pmg_count *count,
				     uint64_t passes)
{
	passes &= count->passes;

	struct pmg_count sum = *copy_in(count, (unsigned)__builtin_ctzll(passes));
	while (!result->n_runs && (passes &= passes - 1))
		add_copy(&sum, copy_in(count, (unsigned)__builtin_ctzll(passes)));

	/* Equal events share their copies. */
	sum.value.group = count->value.group;
	sum.value.name = count->value.name;
	sum.event = count->event;
	sum.passes = count->passes;
	sum.copies = count->copies;
	sum.copy_step = count->copy_step;
	return sum;
}

static bool counts_instructions(const struct pmg_count *count)
{
	return count->unit == PMG_UNIT_CORE && count->counter == PMG_FIXED(0);
}

void pmg_compare_runs(struct pmg_result *result)
{
	double totals[WIRE_MAX_PASSES] = { 0 }, least = 0, most = 0;

	for (const struct pmg_count *c = result->counts; c < result->counts + result->n_counts; c++)
		for (unsigned run = 0; run < result->n_runs && counts_instructions(c); run++)
			if (c->passes == PMG_BITS(result->n_passes - 1, 0) &&
			    pmg_has_number(&copy_in(c, run)->value))
				totals[run] += copy_in(c, run)->value.value;
	for (unsigned run = 0; run < result->n_runs; run++) {
		least = !run || totals[run] < least ? totals[run] : least;
		most = totals[run] > most ? totals[run] : most;
	}
	for (size_t i = 0; most - least > ALIKE * most && i < result->n_counts; i++)
		result->counts[i].value.note = NOTE_UNLIKE;
}
