/* The numbers of repeats: each run is evaluated by itself, and then each number is averaged. */
#include <string.h>

#include "client/result/notes.h"
#include "client/result/repeats.h"
#include "client/result/sum.h"

#define OTHER_PLACES "the runs had different threads or CPUs here, so only the total has a mean"

/* The numbers of one run go away before the next is evaluated, so their words are copied. */
static void keep_words(struct pmg_arena *arena, struct pmg_number *number)
{
	number->reason = pmg_arena_text(arena, number->reason);
	number->note = pmg_arena_text(arena, number->note);
	number->is_above = false;
	number->is_bottleneck = false;
}

/* Until take_mean(), a number is the sum of the runs so far. */
static void add_run(struct pmg_arena *arena, struct pmg_number *number,
		    const struct pmg_number *term)
{
	struct pmg_sum sum = pmg_sum_of(*number);
	const struct pmg_sum terms = pmg_sum_of(*term);
	bool has_new_notes = term->notes & ~number->notes;
	bool has_all_notes = !(number->notes & ~term->notes);

	/* A merged file of release 0.1.0 has notes without codes. The longest stands for all. */
	if (!number->notes && !term->notes)
		has_new_notes = strlen(term->note) > strlen(number->note);

	pmg_sum_add(&sum, &terms, PMG_COMBINE_MEAN);
	*number = sum.number;
	if (has_new_notes && has_all_notes)
		number->note = term->note;
	else if (has_new_notes)
		pmg_append_note(arena, number, term->note);
	keep_words(arena, number);
}

/* The mean of counts stays a count where it is a whole number. */
static void take_mean(struct pmg_number *number, size_t n_runs)
{
	const struct pmg_number sum = *number;

	*number = pmg_sum_number(&(struct pmg_sum){ sum, n_runs }, PMG_COMBINE_MEAN);
	if (sum.is_count && sum.count % n_runs == 0) {
		number->is_count = true;
		number->count = sum.count / n_runs;
	}
}

static struct pmg_part *copy_parts(struct pmg_arena *arena, const struct pmg_part *parts, size_t n)
{
	struct pmg_part *copy = NULL;

	if (!n || !PMG_ARENA_ARRAY(arena, copy, n))
		return NULL;
	for (size_t i = 0; i < n; i++) {
		copy[i] = parts[i];
		copy[i].counter = pmg_arena_text(arena, parts[i].counter);
		copy[i].readings = NULL;
		copy[i].n_readings = 0;
		keep_words(arena, &copy[i].number);
	}
	return copy;
}

static void add_parts(struct pmg_arena *arena, struct pmg_part *sums, size_t n,
		      const struct pmg_part *terms, size_t n_terms)
{
	for (size_t i = 0; i < n; i++) {
		if (n == n_terms && sums[i].id == terms[i].id &&
		    sums[i].instance == terms[i].instance && sums[i].place == terms[i].place)
			add_run(arena, &sums[i].number, &terms[i].number);
		else
			sums[i].number =
				pmg_number_missing(PMG_UNAVAILABLE, PMG_FAULT_NONE, OTHER_PLACES);
	}
}

/* Jobs are averaged by their totals alone. */
static bool has_parts(const struct pmg_numbers *of_run)
{
	return !of_run->result->job;
}

static void begin_column(struct pmg_numbers *numbers, const struct pmg_numbers *first,
			 size_t column)
{
	struct pmg_arena *arena = &numbers->arena;

	numbers->totals[column] = first->totals[column];
	keep_words(arena, &numbers->totals[column]);
	if (!has_parts(first))
		return;

	const struct pmg_breakdown *parts = &first->parts[column];
	numbers->parts[column] = (struct pmg_breakdown){
		.is_counted = parts->is_counted,
		.scope = parts->scope,
		.domains = copy_parts(arena, parts->domains, parts->n_domains),
		.n_domains = parts->n_domains,
		.n_boxes = parts->n_boxes,
	};
	if (parts->boxes == parts->domains)
		numbers->parts[column].boxes = numbers->parts[column].domains;
	else
		numbers->parts[column].boxes = copy_parts(arena, parts->boxes, parts->n_boxes);
}

static void add_column(struct pmg_numbers *numbers, const struct pmg_numbers *of_run, size_t column)
{
	struct pmg_arena *arena = &numbers->arena;
	struct pmg_breakdown *sums = &numbers->parts[column];

	add_run(arena, &numbers->totals[column], &of_run->totals[column]);
	if (!has_parts(of_run))
		return;

	const struct pmg_breakdown *terms = &of_run->parts[column];
	add_parts(arena, sums->domains, sums->n_domains, terms->domains, terms->n_domains);
	if (sums->boxes != sums->domains)
		add_parts(arena, sums->boxes, sums->n_boxes, terms->boxes, terms->n_boxes);
}

static void end_column(struct pmg_numbers *numbers, size_t column, size_t n_runs)
{
	struct pmg_breakdown *parts = &numbers->parts[column];

	take_mean(&numbers->totals[column], n_runs);
	for (size_t i = 0; i < parts->n_domains; i++)
		take_mean(&parts->domains[i].number, n_runs);
	for (size_t i = 0; i < parts->n_boxes && parts->boxes != parts->domains; i++)
		take_mean(&parts->boxes[i].number, n_runs);
	pmg_find_extremes(parts);
}

int pmg_evaluate_repeats(const struct pmg_result *result, const struct pmg_section *section,
			 struct pmg_numbers *numbers)
{
	struct pmg_arena *arena = &numbers->arena;
	size_t n_columns = result->schema->n_columns, n_runs = 0;

	*numbers = (struct pmg_numbers){ .result = result, .section = section };
	if (!PMG_ARENA_ARRAY(arena, numbers->totals, n_columns) ||
	    !PMG_ARENA_ARRAY(arena, numbers->parts, n_columns) ||
	    !PMG_ARENA_ARRAY(arena, numbers->over_repeats, n_columns))
		return -ENOMEM;

	for (size_t i = 0; i < result->repeats->n; i++) {
		const struct pmg_result *run = result->repeats->runs[i];
		const struct pmg_section *own = pmg_section_in_run(result, section, run);
		struct pmg_numbers of_run PMG_CLEANUP(pmg_numbers_clear) = { 0 };

		if (!own)
			continue;
		if (pmg_evaluate(run, own, &of_run) < 0)
			return -ENOMEM;
		for (size_t c = 0; c < n_columns; c++) {
			if (n_runs)
				add_column(numbers, &of_run, c);
			else
				begin_column(numbers, &of_run, c);
			if (pmg_has_number(&of_run.totals[c]))
				pmg_spread_add(&numbers->over_repeats[c], of_run.totals[c].value,
					       i);
		}
		if (arena->out_of_memory)
			return -ENOMEM;
		n_runs++;
	}
	for (size_t c = 0; c < n_columns && n_runs; c++)
		end_column(numbers, c, n_runs);
	return 0;
}
