#include "client/bindings/perfmon/set.h"

#include <stdio.h>
#include <string.h>

#include "client/bindings/perfmon/linkage.h"

#define GAP "it was not counted in each of the set's runs"

int pmg_set_evaluate(const struct pmg_set *set, const struct pmg_result *result,
		     const struct pmg_section *section, struct pmg_evaluated *out)
{
	int r = pmg_evaluate(result, section, &out->numbers);

	return r
		       ?: sheet_make(&out->sheet, pmg_session_lease(set->session), &out->numbers, 0,
				     set->style);
}

void pmg_evaluated_clear(struct pmg_evaluated *evaluated)
{
	sheet_clear(&evaluated->sheet);
	pmg_numbers_clear(&evaluated->numbers);
}

static void forget_baselines(struct pmg_set *set)
{
	pmg_section_clear(&set->baseline);
	for (size_t i = 0; set->own_baselines && i < set->threads->n; i++)
		pmg_section_clear(&set->own_baselines[i]);
}

/* Opening */

void pmg_set_free(struct pmg_set *set)
{
	if (!set)
		return;
	/* Closing alone would leave the lease to a child that has been forked and not yet run. */
	set->is_started = false;
	if (set->is_acquired)
		pmg_set_stop(set);
	forget_baselines(set);
	free(set->own_baselines);
	pmg_result_free(set->earlier);
	pmg_values_clear(&set->last);
	pmg_values_clear(&set->total);
	sheet_clear(&set->rows);
	free(set->boxes);
	pmg_session_free(set->session);
	free(set);
}

static void set_freep(struct pmg_set **set)
{
	pmg_set_free(*set);
}

/*
 * A socket's values stand with the first of its CPUs in the session's list. A collector looks for
 * them on "Sn:0", so the list has the order of "N". CPUs outside the caller's cpuset follow.
 */
static int choose_cpus(struct pmg_set *set)
{
	const struct pmg_threads *threads = set->threads;
	char *list PMG_AUTO_FREE = calloc(threads->n, sizeof(",-2147483648"));
	struct pmg_cpulist *node PMG_AUTO_FREE = NULL;
	struct wire_cpuset wanted = { 0 }, listed = { 0 };
	size_t length = 0;

	if (!list)
		return -ENOMEM;
	int r = pmg_cpulist_parse(pmg_session_machine(set->session), "N", &node, NULL);
	if (r < 0)
		return r;

	for (size_t i = 0; i < threads->n; i++)
		wire_cpuset_add(&wanted, threads->cpus[i]);
	for (size_t i = 0; i < node->n + threads->n; i++) {
		unsigned cpu = i < node->n ? node->cpus[i] : (unsigned)threads->cpus[i - node->n];

		if (wire_cpuset_has(&wanted, cpu) && !wire_cpuset_has(&listed, cpu))
			length += sprintf(list + length, length ? ",%u" : "%u", cpu);
		wire_cpuset_add(&listed, cpu);
	}
	return pmg_session_set_cpus(set->session, list, NULL);
}

/* The rows are fixed before anything is counted. A string's events keep their positions. */
static int lay_out(struct pmg_set *set, enum pmg_set_rows rows)
{
	struct pmg_result *blank PMG_CLEANUP(pmg_result_freep) = NULL;
	struct pmg_evaluated evaluated PMG_CLEANUP(pmg_evaluated_clear) = { 0 };

	set->style.omits_merges = rows == PMG_ROWS_OF_MARKERS;
	set->style.adds_boxes = rows == PMG_ROWS_OF_MARKERS || !pmg_set_group(set)->path;
	int r = set->style.adds_boxes ? 0 : pmg_session_boxes(set->session, &set->boxes, NULL);
	set->style.boxes = set->boxes;

	r = r ?: pmg_session_unmeasured(set->session, "", &blank, NULL);
	r = r ?: pmg_set_evaluate(set, blank, &blank->run, &evaluated);
	r = r ?: pmg_values_make(&set->last, &evaluated.sheet, set->threads->n);
	r = r ?: pmg_values_make(&set->total, &evaluated.sheet, set->threads->n);
	if (r < 0)
		return r;
	set->total.seconds = 0;
	set->rows = evaluated.sheet;
	evaluated.sheet = (struct sheet){ 0 };
	return 0;
}

int pmg_set_open(const struct pmg_threads *threads, const char *events, enum pmg_set_rows rows,
		 struct pmg_set **out)
{
	/* perf's spellings would not have the positions that the caller expects. */
	if (!events || (strchr(events, ':') && strchr(events, '/')))
		return -EINVAL;

	struct pmg_set *set PMG_CLEANUP(set_freep) = calloc(1, sizeof(*set));
	if (!set)
		return -ENOMEM;
	set->threads = threads;
	set->own_baselines = calloc(threads->n, sizeof(*set->own_baselines));
	if (!set->own_baselines)
		return -ENOMEM;

	int r = pmg_session_open(NULL, &set->session, NULL);
	r = r ?: choose_cpus(set);
	/* A program that measures itself is a job, to which a collector must yield. */
	r = r ?: pmg_session_set_background(set->session, !pmg_likwid_is_linked(), NULL);
	r = r ?: sheet_add_group(set->session, events, NULL);
	r = r ?: lay_out(set, rows);
	if (r < 0)
		return r;
	*out = PMG_TAKE(set);
	return 0;
}

/* The last interval */

static size_t column_of(const struct pmg_set *set, size_t thread)
{
	return (size_t)pmg_selection_find(pmg_session_selection(set->session), PMG_SCOPE_CPU,
					  set->threads->cpus[thread]);
}

/* Gives @values those of @section, for one thread or all. */
static int take_values(const struct pmg_set *set, const struct pmg_result *result,
		       const struct pmg_section *section, size_t thread, struct pmg_values *values)
{
	struct pmg_evaluated evaluated PMG_CLEANUP(pmg_evaluated_clear) = { 0 };

	int r = pmg_set_evaluate(set, result, section, &evaluated);
	if (r < 0)
		return r;
	for (size_t i = 0; i < set->threads->n; i++)
		if (thread == PMG_ALL_THREADS || thread == i)
			pmg_values_take(values, i, &evaluated.sheet, column_of(set, i));
	values->seconds = section->seconds;
	return 0;
}

/* The copy borrows the readings' strings. */
static int copy_section(struct pmg_section *copy, const struct pmg_section *run)
{
	pmg_section_clear(copy);
	if (!PMG_EXTEND(copy->places, copy->n_places, run->n_places) ||
	    !PMG_EXTEND(copy->readings, copy->n_readings, run->n_readings))
		return -ENOMEM;
	memcpy(copy->places, run->places, run->n_places * sizeof(*run->places));
	memcpy(copy->readings, run->readings, run->n_readings * sizeof(*run->readings));
	copy->seconds = run->seconds;
	return 0;
}

static bool has_yielded(const struct pmg_section *run)
{
	for (size_t i = 0; i < run->n_readings; i++) {
		const struct pmg_reading *reading = &run->readings[i];

		if (reading->is_interrupted && reading->fault == PMG_FAULT_HELD &&
		    (reading->status != PMG_OK || reading->running_ns < reading->enabled_ns))
			return true;
	}
	return false;
}

/* A collector leaves NaN out of its totals, so a turn that a job has cut into is -EBUSY. */
static int take_since(struct pmg_set *set, const struct pmg_result *now,
		      const struct pmg_section *before, size_t thread)
{
	struct pmg_section interval PMG_CLEANUP(pmg_section_clear) = { 0 };

	int r = copy_section(&interval, &now->run);
	if (r < 0)
		return r;
	if (!pmg_section_subtract(&interval, before, now->schema))
		return -EPROTO;
	interval.seconds -= before->seconds;
	r = take_values(set, now, &interval, thread, &set->last);
	return r == 0 && has_yielded(&interval) ? -EBUSY : r;
}

static int end_interval_of(struct pmg_set *set, const struct pmg_result *now, size_t thread)
{
	struct pmg_section *own = &set->own_baselines[thread];
	int r = take_since(set, now, own->n_readings ? own : &set->baseline, thread);

	return copy_section(own, &now->run) ?: r;
}

static int end_intervals(struct pmg_set *set, const struct pmg_result *now)
{
	int r = take_since(set, now, &set->baseline, PMG_ALL_THREADS);

	for (size_t i = 0; i < set->threads->n; i++)
		if (set->own_baselines[i].n_readings)
			r = take_since(set, now, &set->own_baselines[i], i) ?: r;
	forget_baselines(set);
	return copy_section(&set->baseline, &now->run) ?: r;
}

/* The total */

/* Whether others were busy decides if the metrics of CPUs and sockets together have a value. */
static void add_busy_times(struct pmg_host *host, const struct pmg_host *earlier)
{
	host->seconds += earlier->seconds;
	host->work.is_known &= earlier->work.is_known;
	for (size_t i = 0; i < host->n_cpus; i++) {
		host->cpus[i].least_busy += earlier->cpus[i].least_busy;
		host->cpus[i].most_busy += earlier->cpus[i].most_busy;
	}
}

/* Makes @now the result of all runs so far. */
static int add_earlier_runs(struct pmg_result *now, const struct pmg_result *earlier)
{
	struct pmg_section *run = &now->run;
	bool are_alike = pmg_section_add(run, &earlier->run, now->schema);

	for (size_t i = 0; i < run->n_readings; i++) {
		if (!are_alike)
			pmg_reading_withhold(&run->readings[i], PMG_DISTURBED, PMG_FAULT_LOST, GAP);
		run->readings[i] = pmg_result_keep_reading(now, run->readings[i]);
	}
	run->seconds += earlier->run.seconds;
	add_busy_times(now->hosts, earlier->hosts);
	return now->arena.out_of_memory ? -ENOMEM : 0;
}

/* A count that is missing may have no time either, and a later run would then hide the gap. */
static void keep_as_earlier(struct pmg_set *set, struct pmg_result *all)
{
	for (size_t i = 0; i < all->run.n_readings; i++) {
		struct pmg_reading *reading = &all->run.readings[i];

		if (reading->status != PMG_OK && !reading->is_lacking)
			pmg_reading_withhold(reading, PMG_DISTURBED, reading->fault, GAP);
	}
	pmg_result_free(set->earlier);
	set->earlier = all;
}

/* Measuring */

/* No value of an earlier reading may pass for one of a reading that has failed. */
static int fail(struct pmg_set *set, int code)
{
	pmg_values_forget(&set->last);
	pmg_values_forget(&set->total);
	return code;
}

/* Takes the values of @now, which covers the time since the start, and adds earlier runs to it. */
static int take_reading(struct pmg_set *set, struct pmg_result *now, size_t thread)
{
	int r = thread == PMG_ALL_THREADS ? end_intervals(set, now)
					  : end_interval_of(set, now, thread);
	int r_total = set->earlier ? add_earlier_runs(now, set->earlier) : 0;

	r_total = r_total ?: take_values(set, now, &now->run, PMG_ALL_THREADS, &set->total);
	if (r_total < 0)
		return fail(set, r_total);
	return r < 0 && r != -EBUSY ? fail(set, r) : r;
}

int pmg_set_acquire(struct pmg_set *set)
{
	int r = set->is_acquired ? 0 : pmg_session_acquire(set->session, NULL);

	set->is_acquired = r == 0;
	set->was_refused = r < 0;
	if (set->was_refused)
		pmg_values_forget(&set->last);
	return r;
}

int pmg_set_start(struct pmg_set *set)
{
	if (set->is_started)
		pmg_set_stop(set);

	int r = pmg_set_acquire(set) ?: pmg_session_start(set->session, NULL);
	set->is_started = r == 0;
	forget_baselines(set);
	pmg_values_forget(&set->last);
	return r;
}

int pmg_set_read(struct pmg_set *set, size_t thread)
{
	struct pmg_result *now PMG_CLEANUP(pmg_result_freep) = NULL;

	if (!set->is_started)
		return -EBADFD;
	int r = pmg_session_so_far(set->session, &now, NULL);
	return r < 0 ? fail(set, r) : take_reading(set, now, thread);
}

int pmg_set_stop(struct pmg_set *set)
{
	struct pmg_result *now PMG_CLEANUP(pmg_result_freep) = NULL;
	bool was_started = set->is_started;

	int r = pmg_session_finish(set->session, &now, NULL);
	set->is_acquired = false;
	set->is_started = false;
	if (!was_started)
		return r;
	if (r < 0)
		return fail(set, r);

	r = take_reading(set, now, PMG_ALL_THREADS);
	keep_as_earlier(set, PMG_TAKE(now));
	return r;
}
