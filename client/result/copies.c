#include "client/result/copies.h"

#include <math.h>

/* Retired instructions have this encoding on every x86 CPU. */
#define INSTRUCTIONS PMG_EVENT(0xc0, 0x00)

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
	if (sum->overlaps) {
		*sum = copy->value.coverage > sum->value.coverage ? *copy : *sum;
		return;
	}
	if (sum->value.status == PMG_DISTURBED)
		return;
	if (copy->value.status == PMG_DISTURBED || (!sum->running_ns && copy->running_ns)) {
		*sum = *copy;
		return;
	}
	if (!copy->was_read || !copy->running_ns)
		return;

	const char *reason = sum->value.reason;
	if (!sum->level)
		sum->raw += copy->raw;
	else if (!sum->peak || copy->raw > sum->raw)
		sum->raw = copy->raw;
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
	sum.is_instructions = count->is_instructions;
	sum.passes = count->passes;
	sum.copies = count->copies;
	sum.copy_step = count->copy_step;
	return sum;
}

bool pmg_counts_instructions(const struct pmg_event *event)
{
	return event->unit == PMG_UNIT_CORE &&
	       (event->setting.config & ~PMG_KERNEL) == (INSTRUCTIONS | PMG_USER);
}

/* Without a fixed counter, instructions may be in only some of the runs. Those are compared. */
static bool runs_differ(const struct pmg_result *result, const struct pmg_count *counts, size_t n)
{
	double least = INFINITY, most = 0;

	for (unsigned run = 0; run < result->n_runs; run++) {
		double total = 0;
		if (!(counts->passes & PMG_BIT(run)))
			continue;
		for (size_t i = 0; i < n; i++)
			total += copy_in(&counts[i], run)->value.value;
		/* A run with no number gives NaN, which these pass over. */
		least = fmin(least, total);
		most = fmax(most, total);
	}
	return most - least > ALIKE * most;
}

void pmg_compare_runs(struct pmg_result *result)
{
	struct pmg_count *counts = result->counts;
	bool differ = false;

	for (size_t first = 0, end = 0; first < result->n_counts; first = end) {
		while (end < result->n_counts && counts[end].event == counts[first].event &&
		       counts[end].value.group == counts[first].value.group)
			end++;
		differ |= counts[first].is_instructions &&
			  runs_differ(result, &counts[first], end - first);
	}
	for (size_t i = 0; differ && i < result->n_counts; i++)
		counts[i].value.note = NOTE_UNLIKE;
}
