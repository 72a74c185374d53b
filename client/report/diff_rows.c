/* Matches the quantities of two results, and tests each change against the noise. */
#include <math.h>

#include "client/analysis/analysis.h"
#include "client/analysis/noise.h"
#include "client/report/diff.h"
#include "client/report/words.h"
#include "client/result/repeats.h"

#define COMMAND_BYTES_SHOWN 80
#define NO_PARTNER SIZE_MAX
#define ONLY_ONE "only one of the runs has it"
#define OTHER_GROUP ONLY_ONE " in this group; measure both with the same groups"

struct diff {
	const struct pmg_result *a, *b;
	const struct pmg_diff_sink *sink;
	size_t *partners_of_a, *partners_of_b; /* for each column, that of the other side */
};

static bool is_same(const struct diff *diff, size_t of_a, size_t of_b)
{
	const struct pmg_schema *a = diff->a->schema, *b = diff->b->schema;

	return a->columns[of_a].is_metric == b->columns[of_b].is_metric &&
	       strcmp(a->columns[of_a].name, b->columns[of_b].name) == 0 &&
	       strcmp(a->columns[of_a].unit, b->columns[of_b].unit) == 0 &&
	       strcmp(pmg_group_name(a, of_a), pmg_group_name(b, of_b)) == 0;
}

static void match_columns(struct diff *diff)
{
	size_t n_of_b = diff->b->schema->n_columns;

	for (size_t j = 0; j < n_of_b; j++)
		diff->partners_of_b[j] = NO_PARTNER;
	for (size_t i = 0; i < diff->a->schema->n_columns; i++) {
		size_t j = 0;

		while (j < n_of_b && (diff->partners_of_b[j] != NO_PARTNER || !is_same(diff, i, j)))
			j++;
		diff->partners_of_a[i] = j < n_of_b ? j : NO_PARTNER;
		if (j < n_of_b)
			diff->partners_of_b[j] = i;
	}
}

static struct pmg_diff_side absent(const char *reason)
{
	return (struct pmg_diff_side){ pmg_number_missing(PMG_UNAVAILABLE, PMG_FAULT_NONE,
							  reason) };
}

static struct pmg_diff_side time_of(const struct pmg_result *result,
				    const struct pmg_section *section)
{
	if (!section)
		return absent(ONLY_ONE);

	struct pmg_diff_side side = { pmg_number_exact(section->seconds) };
	if (result->repeats)
		side.repeats = pmg_spread_of_time(result, section);
	return side;
}

static struct pmg_diff_side total_of(const struct pmg_numbers *numbers, size_t column)
{
	if (column == NO_PARTNER)
		return absent(OTHER_GROUP);

	struct pmg_diff_side side = { numbers->totals[column] };
	if (numbers->over_repeats && pmg_has_number(&side.number))
		side.repeats = numbers->over_repeats[column];
	return side;
}

static struct pmg_diff_row judged(struct pmg_diff_row row)
{
	double a = row.a.number.value, b = row.b.number.value;

	row.change = a == b ? 0 : (b - a) / fabs(a);
	row.chance = pmg_chance_of_noise(&row.a.repeats, &row.b.repeats);
	if (isnan(row.chance))
		row.finding = PMG_DIFF_UNTESTED;
	else if (row.chance < PMG_NOISE_LEVEL)
		row.finding = PMG_DIFF_BEYOND_NOISE;
	else
		row.finding = PMG_DIFF_WITHIN_NOISE;
	return row;
}

static void compare(const struct diff *diff, struct pmg_diff_row row)
{
	row = judged(row);
	diff->sink->put_row(diff->sink->context, &row);
}

/* One of the sections is NULL if its side has no such region. */
static int compare_sections(const struct diff *diff, const struct pmg_section *a,
			    const struct pmg_section *b)
{
	static const struct pmg_column time = { "Time", "s", .is_metric = true };
	const struct pmg_schema *schema_a = diff->a->schema, *schema_b = diff->b->schema;
	struct pmg_numbers of_a PMG_CLEANUP(pmg_numbers_clear) = { 0 };
	struct pmg_numbers of_b PMG_CLEANUP(pmg_numbers_clear) = { 0 };
	const char *region = a ? a->name : b->name;

	if ((a && pmg_analyse(diff->a, a, &of_a) < 0) || (b && pmg_analyse(diff->b, b, &of_b) < 0))
		return -ENOMEM;

	compare(diff, (struct pmg_diff_row){ region, "", &time, time_of(diff->a, a),
					     time_of(diff->b, b) });
	for (size_t i = 0; a && i < schema_a->n_columns; i++) {
		size_t c = (i + schema_a->n_events) % schema_a->n_columns; /* metrics first */
		size_t partner = b ? diff->partners_of_a[c] : NO_PARTNER;

		compare(diff, (struct pmg_diff_row){ region, pmg_group_name(schema_a, c),
						     &schema_a->columns[c], total_of(&of_a, c),
						     total_of(&of_b, partner) });
	}
	for (size_t c = 0; b && c < schema_b->n_columns; c++)
		if (!a || diff->partners_of_b[c] == NO_PARTNER)
			compare(diff,
				(struct pmg_diff_row){ region, pmg_group_name(schema_b, c),
						       &schema_b->columns[c], absent(OTHER_GROUP),
						       total_of(&of_b, c) });
	if (diff->sink->end_section)
		diff->sink->end_section(diff->sink->context, region);
	return 0;
}

int pmg_diff_compare(const struct pmg_result *a, const struct pmg_result *b,
		     const struct pmg_diff_sink *sink)
{
	size_t *of_a PMG_AUTO_FREE = calloc(a->schema->n_columns + 1, sizeof(*of_a));
	size_t *of_b PMG_AUTO_FREE = calloc(b->schema->n_columns + 1, sizeof(*of_b));
	struct diff diff = { a, b, sink, of_a, of_b };

	if (!of_a || !of_b)
		return -ENOMEM;
	match_columns(&diff);

	int r = compare_sections(&diff, &a->run, &b->run);
	for (size_t i = 0; i < a->n_regions && r == 0; i++)
		r = compare_sections(&diff, &a->regions[i],
				     pmg_result_find_region(b, &a->regions[i], i));
	for (size_t i = 0; i < b->n_regions && r == 0; i++)
		if (!pmg_result_find_region(a, &b->regions[i], i))
			r = compare_sections(&diff, NULL, &b->regions[i]);
	return r;
}

/* Words */

const char *pmg_diff_finding_name(enum pmg_diff_finding finding)
{
	static const char *const names[] = {
		[PMG_DIFF_UNTESTED] = "",
		[PMG_DIFF_WITHIN_NOISE] = "within noise",
		[PMG_DIFF_BEYOND_NOISE] = "beyond noise",
	};

	return names[finding];
}

const char *pmg_diff_describe(const struct pmg_result *side, struct pmg_arena *arena)
{
	const struct pmg_job *job = side->job;
	size_t n_cpus = pmg_result_count_cpus(side);
	char command[PMG_COMMAND_SIZE];
	const char *runs;

	pmg_format_command(side, COMMAND_BYTES_SHOWN, command);
	const char *subject = side->n_command_words ? command : "no command";
	if (!job)
		runs = pmg_arena_format(arena, "%zu run%s of %s", side->repeats->n,
					side->repeats->n == 1 ? "" : "s", subject);
	else if (job->n_ranks == 1)
		runs = pmg_arena_format(arena, "%s: %s", job->ranks->file, subject);
	else
		runs = pmg_arena_format(arena, "%s and others: %zu ranks", job->ranks->file,
					job->n_ranks);
	return pmg_arena_format(arena, "%s, %zu CPU%s, %s, exit status %d%s", runs, n_cpus,
				n_cpus == 1 ? "" : "s", side->brand, side->exit_status,
				pmg_result_is_simulated(side) ? "; SIMULATED" : "");
}

const char *pmg_diff_conclude(const struct pmg_result *a, const struct pmg_result *b,
			      struct pmg_arena *arena)
{
	static const char *const endings[] = {
		[PMG_DIFF_UNTESTED] =
			". To tell a change from noise, measure each side with 'pmugate stat -r 5'.",
		[PMG_DIFF_WITHIN_NOISE] = ", which is within the noise of the runs.",
		[PMG_DIFF_BEYOND_NOISE] = ", which is beyond the noise of the runs.",
	};
	const struct pmg_diff_row time =
		judged((struct pmg_diff_row){ .a = time_of(a, &a->run), .b = time_of(b, &b->run) });

	if (!isfinite(time.change))
		return "A took no time that could be measured.";
	return pmg_arena_format(arena, "B takes %.1f%% %s time than A%s", 100 * fabs(time.change),
				time.change < 0 ? "less" : "more", endings[time.finding]);
}
