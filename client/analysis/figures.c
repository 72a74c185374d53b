#include "client/analysis/figures.h"

#include <math.h>

#include "client/result/notes.h"
#include "client/result/sum.h"

/* A CPU works for the command from this share of the busiest one's time on. */
#define WORKING_SHARE 0.05
/* Up to so many CPUs' worth of work may be that of one thread, which the kernel has moved. */
#define ONE_THREAD 1.2

/* A measured peak that a program exceeds by more than this factor was no peak. */
#define MOST_OVER_PEAK 1.2

#define NO_EVENTS "this CPU has no events for it"
#define NO_PEAK "no peak is known; 'pmugate peaks' measures it"
#define LOW_PEAK "the stored peak is too low; run 'pmugate peaks' on an idle node"
#define OTHERS_TRAFFIC "the traffic includes that of other busy CPUs"

static struct pmg_number missing(const char *reason)
{
	return pmg_number_missing(PMG_UNAVAILABLE, PMG_FAULT_NONE, reason);
}

/* A number with the status of @source. */
static struct pmg_number derived(struct pmg_number source, double value)
{
	source.is_count = false;
	source.value = pmg_has_number(&source) ? value : NAN;
	return source;
}

static struct pmg_number plus(struct pmg_number a, struct pmg_number b)
{
	struct pmg_sum sum = pmg_sum_of(a), term = pmg_sum_of(b);

	pmg_sum_add(&sum, &term, PMG_COMBINE_SUM);
	return pmg_sum_number(&sum, PMG_COMBINE_SUM);
}

static void copy_evidence(const struct pmg_numbers *numbers, struct pmg_figures *figures)
{
	const struct pmg_schema *schema = numbers->result->schema;
	/* A run that could measure nothing has no metric, and one event that says why. */
	bool is_unmeasured = schema->n_events && !schema->groups[0].metrics.n &&
			     !pmg_has_number(&numbers->totals[0]);

	for (unsigned i = 0; i < PMG_N_FIGURES; i++) {
		size_t column =
			i < PMG_N_EVIDENCE ? pmg_evidence_column(schema, i) : PMG_NO_EVIDENCE;

		if (column != PMG_NO_EVIDENCE)
			figures->of[i] = numbers->totals[column];
		else
			figures->of[i] = is_unmeasured ? numbers->totals[0] : missing(NO_EVENTS);
	}
}

/* Time */

static bool are_of_one_thread(const struct pmg_section *section, const struct pmg_part *a,
			      const struct pmg_part *b)
{
	if (!pmg_is_region(section) || !section->n_places)
		return false;
	return pmg_is_same_thread(&section->places[a->place], &section->places[b->place]);
}

/* The time of one CPU or, in a region, of one thread on all its CPUs. Moves @next past it. */
static struct pmg_sum take_worker(const struct pmg_section *section,
				  const struct pmg_breakdown *parts, size_t *next)
{
	const struct pmg_part *first = &parts->boxes[*next];
	struct pmg_sum sum = { 0 };

	do {
		const struct pmg_part *part = &parts->boxes[(*next)++];
		struct pmg_sum term = pmg_sum_of(part->number);

		if (!part->is_lacking && pmg_has_number(&part->number))
			pmg_sum_add(&sum, &term, PMG_COMBINE_SUM);
	} while (*next < parts->n_boxes && are_of_one_thread(section, first, &parts->boxes[*next]));
	return sum.n_terms ? pmg_sum_of(pmg_sum_number(&sum, PMG_COMBINE_SUM)) : sum;
}

/* Returns the time of the busiest CPU or thread, and gives @mean that of those that worked. */
static double count_working(const struct pmg_section *section, const struct pmg_breakdown *parts,
			    struct pmg_figures *figures, double *mean)
{
	struct pmg_sum all = { 0 }, working = { 0 };

	if (!parts->n_boxes || parts->scope == PMG_SCOPE_COMMAND)
		return 0;
	for (size_t next = 0; next < parts->n_boxes;) {
		struct pmg_sum term = take_worker(section, parts, &next);

		if (term.n_terms)
			pmg_sum_add(&all, &term, PMG_COMBINE_HIGHEST);
	}

	double longest = all.n_terms ? pmg_sum_number(&all, PMG_COMBINE_HIGHEST).value : 0;
	for (size_t next = 0; next < parts->n_boxes;) {
		struct pmg_sum term = take_worker(section, parts, &next);

		if (term.n_terms && term.number.value > WORKING_SHARE * longest)
			pmg_sum_add(&working, &term, PMG_COMBINE_MEAN);
	}
	figures->n_cpus = all.n_terms;
	figures->n_working = working.n_terms;
	if (working.n_terms)
		*mean = pmg_sum_number(&working, PMG_COMBINE_MEAN).value;
	return longest;
}

/* A region was idle for no longer than its threads were in it without running, all added up. */
static double most_idle_share(const struct pmg_section *section, double cpu_seconds)
{
	double seconds_inside = 0;

	if (!pmg_is_region(section) || !section->n_places)
		return 1;
	for (size_t i = 0; i < section->n_places; i++)
		if (pmg_has_pairs(&section->places[i]))
			seconds_inside += section->places[i].seconds;
	return (fmax(seconds_inside, section->seconds) - cpu_seconds) / section->seconds;
}

/*
 * Threads that move among spare CPUs leave each of them partly idle, and unevenly so. The times of
 * single CPUs therefore count only if at least half of the measured ones worked.
 */
static void derive_time(const struct pmg_numbers *numbers, struct pmg_figures *figures)
{
	struct pmg_number time = figures->of[PMG_CPU_TIME];
	size_t column = pmg_evidence_column(numbers->result->schema, PMG_CPU_TIME);
	double mean = 0;

	figures->of[PMG_BUSY_CPUS] = time;
	if (!pmg_has_number(&time))
		return;
	if (figures->seconds <= 0) {
		figures->of[PMG_BUSY_CPUS] = missing("it took no time");
		return;
	}
	/* The CPU time is that of one run, and the section's time the mean of all. */
	if (time.notes & PMG_NOTE_BIT(PMG_NOTE_UNLIKE_RUNS)) {
		figures->of[PMG_BUSY_CPUS] = missing(pmg_note_text(PMG_NOTE_UNLIKE_RUNS));
		return;
	}

	double busy_cpus = time.value / figures->seconds;
	double longest = count_working(numbers->section, &numbers->parts[column], figures, &mean);
	bool is_by_cpu = figures->n_working > 1 && 2 * figures->n_working >= figures->n_cpus;
	double busiest = is_by_cpu ? longest / figures->seconds : busy_cpus;
	double idle = fmin(1 - busiest, most_idle_share(numbers->section, time.value));

	figures->of[PMG_BUSY_CPUS] = derived(time, busy_cpus);
	figures->of[PMG_IDLE_SHARE] = derived(time, 100 * fmax(idle, 0));
	if (is_by_cpu && busy_cpus > ONE_THREAD)
		figures->of[PMG_IMBALANCE] = derived(time, 100 * fmax(longest / mean - 1, 0));
}

/* The CPU time of a whole run, in both modes, as the kernel has booked it. */
static double booked_seconds(const struct pmg_result *result)
{
	double seconds = 0;

	for (const struct pmg_host *host = result->hosts; host < result->hosts + result->n_hosts;
	     host++) {
		if (host->work.is_known && host->work.is_of_cpus)
			seconds += pmg_host_shares(host).measured;
		else if (host->work.is_known)
			seconds += host->work.command_seconds;
	}
	return seconds;
}

/* The cycles are those of user mode, so the rest of the CPU time was the kernel's. */
static void derive_kernel_share(const struct pmg_numbers *numbers, struct pmg_figures *figures)
{
	const struct pmg_number *of = figures->of;
	struct pmg_number *idle = &figures->of[PMG_IDLE_SHARE];

	if (!pmg_has_number(&of[PMG_BUSY_CPUS]))
		return;

	double all = of[PMG_CPU_TIME].value, user = all;
	if (!pmg_is_region(numbers->section))
		all = fmax(all, booked_seconds(numbers->result));
	if (pmg_has_number(&of[PMG_CYCLES]) && of[PMG_CLOCK].value > 0)
		user = fmin(of[PMG_CYCLES].value / (1e6 * of[PMG_CLOCK].value), all);
	if (all <= 0)
		return;
	figures->of[PMG_KERNEL_SHARE] = derived(of[PMG_CPU_TIME], 100 * (1 - user / all));

	/* Where the counted time leaves the kernel out, that part was not idle either. */
	double uncounted = (all - of[PMG_CPU_TIME].value) / figures->seconds;
	idle->value = fmax(idle->value - 100 * uncounted / fmax((double)figures->n_working, 1), 0);
}

/* Rates */

/* The rate can truly be up to @headroom times the ceiling. */
static struct pmg_number share_of(struct pmg_number rate, const struct pmg_ceiling *ceiling,
				  double headroom)
{
	if (pmg_has_number(&rate) && ceiling->value <= 0)
		return missing(NO_PEAK);
	if (ceiling->is_measured && rate.value > MOST_OVER_PEAK * headroom * ceiling->value)
		return missing(LOW_PEAK);
	return derived(rate, 100 * rate.value / ceiling->value);
}

static bool includes_others(const struct pmg_number *number)
{
	return number->notes & PMG_NOTE_BIT(PMG_NOTE_OTHERS_BUSY);
}

static void derive_traffic(struct pmg_figures *figures)
{
	struct pmg_number *of = figures->of;
	struct pmg_number traffic = of[PMG_BANDWIDTH];
	bool is_shared = pmg_has_number(&traffic) && includes_others(&traffic);

	if (is_shared && pmg_has_number(&of[PMG_OWN_BANDWIDTH]))
		traffic = of[PMG_OWN_BANDWIDTH];
	/* The column of the sockets may have fallen back on RDT already, and then has a note. */
	figures->traffic_is_own =
		traffic.value == of[PMG_OWN_BANDWIDTH].value && *of[PMG_BANDWIDTH].note;
	figures->traffic_is_shared = is_shared && !figures->traffic_is_own;

	of[PMG_GBYTES] = derived(traffic, traffic.value / 1e3);
	of[PMG_BANDWIDTH_SHARE] =
		share_of(of[PMG_GBYTES], &figures->ceilings->of[PMG_PEAK_MEMORY], 1);
	if (figures->traffic_is_shared)
		of[PMG_BANDWIDTH_SHARE] =
			pmg_number_missing(PMG_DISTURBED, PMG_FAULT_OTHERS_WORK, OTHERS_TRAFFIC);
}

static void derive_busiest_socket(const struct pmg_numbers *numbers, struct pmg_figures *figures)
{
	struct pmg_number share = figures->of[PMG_BANDWIDTH_SHARE];
	double total = figures->of[PMG_BANDWIDTH].value;

	if (!pmg_has_number(&share) || figures->traffic_is_own || total <= 0)
		return;

	const struct pmg_breakdown *parts =
		&numbers->parts[pmg_evidence_column(numbers->result->schema, PMG_BANDWIDTH)];
	if (parts->max && pmg_has_number(&parts->max->number))
		figures->of[PMG_BUSIEST_SOCKET] =
			derived(share, share.value * parts->max->number.value *
					       (double)parts->n_present / total);
}

/* Operations of unknown precision are set against the peak for doubles. */
static void derive_flops(const struct pmg_numbers *numbers, struct pmg_figures *figures)
{
	const struct pmg_ceiling *ceilings = figures->ceilings->of;
	struct pmg_number *of = figures->of;
	bool is_mixed =
		pmg_evidence_column(numbers->result->schema, PMG_FP_RATE) != PMG_NO_EVIDENCE;
	struct pmg_number doubles = of[is_mixed ? PMG_FP_RATE : PMG_DP_RATE];
	struct pmg_number singles = derived(of[PMG_SP_RATE], of[PMG_SP_RATE].value / 1e3);

	of[PMG_GFLOPS] = derived(doubles, doubles.value / 1e3);
	of[PMG_FLOPS_SHARE] = share_of(of[PMG_GFLOPS], &ceilings[PMG_PEAK_DP], is_mixed ? 2 : 1);
	figures->lacks_precision = is_mixed;
	if (!pmg_has_number(&singles)) {
		figures->lacks_sp = !is_mixed && pmg_has_number(&doubles);
		return;
	}
	of[PMG_GFLOPS] = plus(of[PMG_GFLOPS], singles);
	of[PMG_FLOPS_SHARE] =
		plus(of[PMG_FLOPS_SHARE], share_of(singles, &ceilings[PMG_PEAK_SP], 1));
}

/* On AMD, the slots that went to a core's other thread are no loss, and no part of the whole. */
static void derive_slots(struct pmg_figures *figures)
{
	static const enum pmg_evidence shares[] = { PMG_FRONTEND_BOUND, PMG_BAD_SPECULATION,
						    PMG_BACKEND_BOUND, PMG_RETIRING,
						    PMG_CORE_BOUND };
	struct pmg_number *of = figures->of;
	double contention = of[PMG_SMT_CONTENTION].value;

	for (size_t i = 0; contention > 0 && contention < 100 && i < PMG_COUNT(shares); i++)
		of[shares[i]].value *= 100 / (100 - contention);
	of[PMG_EXECUTING] = plus(of[PMG_RETIRING], of[PMG_CORE_BOUND]);
}

/* Waiting for stores is not counted. A program that does little else has a low IPC. */
static void derive_unstalled(struct pmg_figures *figures)
{
	struct pmg_number *of = figures->of;
	struct pmg_number stalled = plus(plus(of[PMG_DRAM_STALLS], of[PMG_CACHE_STALLS]),
					 plus(of[PMG_FETCH_STALLS], of[PMG_MISPREDICT_COST]));

	if (pmg_has_number(&of[PMG_IPC]) && of[PMG_IPC].value >= 1)
		of[PMG_UNSTALLED] = derived(stalled, fmax(100 - stalled.value, 0));
}

void pmg_figures_of(const struct pmg_numbers *numbers, const struct pmg_ceilings *ceilings,
		    struct pmg_figures *figures)
{
	*figures =
		(struct pmg_figures){ .seconds = numbers->section->seconds, .ceilings = ceilings };
	figures->is_whole_run = !pmg_is_region(numbers->section);
	copy_evidence(numbers, figures);
	derive_time(numbers, figures);
	derive_kernel_share(numbers, figures);
	derive_traffic(figures);
	derive_busiest_socket(numbers, figures);
	derive_flops(numbers, figures);
	derive_slots(figures);
	derive_unstalled(figures);
	figures->energy_is_shared = includes_others(&figures->of[PMG_ENERGY]);
}
