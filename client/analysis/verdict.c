#include "client/analysis/verdict.h"

#include <string.h>

#include "client/analysis/analysis.h"
#include "client/base/utf8.h"
#include "client/result/notes.h"
#include "client/result/repeats.h"

/* With less than this, the program's start or one turn of the events would decide. */
#define LEAST_CYCLES 1e7
#define LEAST_COUNTED_SECONDS 0.02
#define LEAST_SECONDS_OF_WAITING 0.1

/* A figure has a rival if another of its step reaches this part of it. */
#define RIVAL 0.67
/* No figure that is missing could rival one of this many percent. */
#define MAJORITY 50
/* A share of more than this many percent cannot be true. */
#define MOST_PERCENT 120

#define NAME_BYTES_SHOWN 32

/* The first step in which a rule holds gives the verdict. */
enum step {
	WAITING,
	UNEVEN,
	IN_KERNEL,
	AT_A_CEILING,
	ONE_SOCKET_FULL,
	STALLED,
	EXECUTING,
	UNHINDERED,
};

#define NO_FIGURE PMG_N_FIGURES

static const struct rule {
	enum step step;
	enum pmg_bound bound;
	unsigned figure;
	double least;		    /* percent */
	unsigned stands_in_for;	    /* the rule applies only if that figure has no number */
	const char *before, *after; /* the figure, in the sentence that gives the evidence */
} rules[] = {
	{ WAITING, PMG_BOUND_IDLE, PMG_IDLE_SHARE, 50, NO_FIGURE, "for ",
	  "of the time, no thread was running" },
	{ UNEVEN, PMG_BOUND_IMBALANCE, PMG_IMBALANCE, 50, NO_FIGURE, "the busiest CPU worked ",
	  "longer than the average one" },
	{ IN_KERNEL, PMG_BOUND_UNKNOWN, PMG_KERNEL_SHARE, 50, NO_FIGURE, "",
	  "of the CPU time was the kernel's, whose work is not counted" },
	{ AT_A_CEILING, PMG_BOUND_MEMORY_BANDWIDTH, PMG_BANDWIDTH_SHARE, 60, NO_FIGURE,
	  "the traffic is ", "of the memory's" },
	{ AT_A_CEILING, PMG_BOUND_COMPUTE, PMG_FLOPS_SHARE, 60, NO_FIGURE, "the arithmetic is ",
	  "of the cores'" },
	{ ONE_SOCKET_FULL, PMG_BOUND_UNKNOWN, PMG_BUSIEST_SOCKET, 60, NO_FIGURE,
	  "the sockets differ, and the traffic of one is ", "of its peak" },
	{ STALLED, PMG_BOUND_MEMORY, PMG_DRAM_STALLS, 30, NO_FIGURE, "",
	  "of the cycles wait for DRAM" },
	{ STALLED, PMG_BOUND_CACHE, PMG_CACHE_STALLS, 30, NO_FIGURE, "",
	  "of the cycles wait for a cache" },
	{ STALLED, PMG_BOUND_FRONT_END, PMG_FRONTEND_BOUND, 30, NO_FIGURE, "",
	  "of the issue slots get no instruction" },
	{ STALLED, PMG_BOUND_FRONT_END, PMG_FETCH_STALLS, 30, PMG_FRONTEND_BOUND, "",
	  "of the cycles get no instruction" },
	{ STALLED, PMG_BOUND_SPECULATION, PMG_BAD_SPECULATION, 30, NO_FIGURE, "",
	  "of the issue slots go to work that is thrown away" },
	{ STALLED, PMG_BOUND_SPECULATION, PMG_MISPREDICT_COST, 30, PMG_BAD_SPECULATION, "about ",
	  "of the cycles follow a mispredicted branch" },
	{ EXECUTING, PMG_BOUND_COMPUTE, PMG_EXECUTING, 60, NO_FIGURE, "",
	  "of the issue slots do useful work or wait for an execution unit" },
	{ EXECUTING, PMG_BOUND_COMPUTE, PMG_WIDTH_USED, 50, PMG_EXECUTING, "instructions fill ",
	  "of the cores' width" },
	{ UNHINDERED, PMG_BOUND_COMPUTE, PMG_UNSTALLED, 80, PMG_EXECUTING, "",
	  "of the cycles wait for neither loads nor instructions" },
};

static const struct {
	const char *name, *title, *advice;
} bounds[PMG_N_BOUNDS] = {
	[PMG_BOUND_UNKNOWN] = { "unknown", "No verdict",
				"Look for system calls and page faults, as with 'strace -c'." },
	[PMG_BOUND_MEMORY_BANDWIDTH] = { "memory-bandwidth", "Bound by memory bandwidth",
					 "More threads cannot pass that peak. Move less data: block "
					 "for the caches, or fuse loops." },
	[PMG_BOUND_MEMORY] = { "memory", "Bound by waiting for memory",
			       "Make accesses contiguous, prefetch, and keep data on the thread's "
			       "NUMA node." },
	[PMG_BOUND_CACHE] = { "cache", "Bound by the caches",
			      "Block for a smaller cache, and look for lines that threads share." },
	[PMG_BOUND_COMPUTE] = { "compute", "Bound by computation",
				"More cores should help, and so do wider vectors and fewer "
				"instructions." },
	[PMG_BOUND_FRONT_END] = { "front-end", "Bound by the front end",
				  "Make the hot code smaller: inline and unroll less, or build "
				  "with a profile." },
	[PMG_BOUND_SPECULATION] = { "speculation", "Bound by wrong speculation",
				    "Make branches predictable, or replace them with arithmetic." },
	[PMG_BOUND_IMBALANCE] = { "imbalance", "Bound by imbalance",
				  "Share the work out more evenly, or shorten the serial parts." },
	[PMG_BOUND_IDLE] = { "idle", "Mostly idle",
			     "Look for what it waits for: files, the network, locks, sleeps or a free CPU." },
};

const char *pmg_bound_name(enum pmg_bound bound)
{
	return bounds[bound].name;
}

struct trial {
	struct pmg_arena *arena;
	const struct pmg_figures *figures;
	struct pmg_verdict *verdict;
};

static void give_no_verdict(const struct trial *trial, const char *reason, const char *advice)
{
	trial->verdict->bound = PMG_BOUND_UNKNOWN;
	trial->verdict->finding =
		pmg_arena_format(trial->arena, "%s: %s.", bounds[PMG_BOUND_UNKNOWN].title, reason);
	trial->verdict->advice = advice;
}

/* Weighing the evidence */

static bool is_thin(const struct pmg_figures *figures, const struct pmg_number *number)
{
	return number->status == PMG_SCALED &&
	       number->coverage * figures->seconds < LEAST_COUNTED_SECONDS;
}

static bool is_usable(const struct pmg_figures *figures, unsigned figure)
{
	if (figure == NO_FIGURE)
		return false;
	return pmg_has_number(&figures->of[figure]) && !is_thin(figures, &figures->of[figure]);
}

static bool has_many_stalls(const struct pmg_figures *figures)
{
	for (const struct rule *rule = rules; rule < rules + PMG_COUNT(rules); rule++)
		if (rule->step == STALLED && is_usable(figures, rule->figure) &&
		    figures->of[rule->figure].value >= rule->least)
			return true;
	return false;
}

static bool applies(const struct pmg_figures *figures, const struct rule *rule)
{
	/* If the operations are singles, their share is half as high, and stalls tell more. */
	if (rule->figure == PMG_FLOPS_SHARE && figures->lacks_precision &&
	    figures->of[rule->figure].value / 2 < rule->least && has_many_stalls(figures))
		return false;
	return is_usable(figures, rule->figure) && !is_usable(figures, rule->stands_in_for);
}

static double value_of(const struct pmg_figures *figures, const struct rule *rule)
{
	return figures->of[rule->figure].value;
}

/* The rule of @step with the highest figure, leaving out @other; or NULL. */
static const struct rule *strongest(const struct pmg_figures *figures, enum step step,
				    const struct rule *other)
{
	const struct rule *best = NULL;

	for (const struct rule *rule = rules; rule < rules + PMG_COUNT(rules); rule++)
		if (rule->step == step && rule != other && applies(figures, rule) &&
		    (!best || value_of(figures, rule) > value_of(figures, best)))
			best = rule;
	return best;
}

/* The first kind of stall of which nothing is known, or NULL. */
static const struct rule *unknown_stall(const struct pmg_figures *figures)
{
	bool is_known[PMG_N_BOUNDS] = { false };

	for (const struct rule *rule = rules; rule < rules + PMG_COUNT(rules); rule++)
		is_known[rule->bound] |= rule->step == STALLED && applies(figures, rule);
	for (const struct rule *rule = rules; rule < rules + PMG_COUNT(rules); rule++)
		if (rule->step == STALLED && !is_known[rule->bound])
			return rule;
	return NULL;
}

/* Wording it */

static const char *evidence_of(const struct trial *trial, const struct rule *rule)
{
	const struct pmg_figures *figures = trial->figures;
	const char *kind = NULL;

	if (rule->figure == PMG_BANDWIDTH_SHARE)
		kind = pmg_ceiling_kind(figures, PMG_PEAK_MEMORY);
	if (rule->figure == PMG_FLOPS_SHARE)
		kind = pmg_ceiling_kind(figures, PMG_PEAK_DP);

	bool is_for_doubles = rule->figure == PMG_FLOPS_SHARE && figures->lacks_precision;
	return pmg_arena_format(trial->arena, kind ? "%s%.0f%% %s %s peak%s" : "%s%.0f%% %s",
				rule->before, value_of(figures, rule), rule->after, kind,
				is_for_doubles ? " for doubles" : "");
}

/* For the bounds of memory, the other half of the picture: its stalls, or its traffic. */
static const char *context_of(const struct trial *trial, const struct rule *rule)
{
	const struct pmg_figures *figures = trial->figures;
	const struct pmg_number *share = &figures->of[PMG_BANDWIDTH_SHARE];

	if (rule->bound == PMG_BOUND_MEMORY_BANDWIDTH && is_usable(figures, PMG_DRAM_STALLS))
		return pmg_arena_format(trial->arena, ", and %.0f%% of the cycles wait for DRAM",
					figures->of[PMG_DRAM_STALLS].value);
	if (rule->bound != PMG_BOUND_MEMORY)
		return "";
	if (!is_usable(figures, PMG_BANDWIDTH_SHARE))
		return ", whether for its latency or for its bandwidth";
	if (figures->ceilings->of[PMG_PEAK_MEMORY].is_of_sockets)
		return pmg_arena_format(trial->arena,
					", at %.0f%% of the %s bandwidth of whole sockets",
					share->value, pmg_ceiling_kind(figures, PMG_PEAK_MEMORY));
	return pmg_arena_format(trial->arena, ", at only %.0f%% of its %s peak bandwidth",
				share->value, pmg_ceiling_kind(figures, PMG_PEAK_MEMORY));
}

static const char *advice_of(const struct trial *trial, const struct rule *rule)
{
	const struct pmg_figures *figures = trial->figures;
	double busy_cpus = figures->of[PMG_BUSY_CPUS].value;

	if (rule->step == ONE_SOCKET_FULL)
		return "Share work and data out evenly: let each thread be first to touch its data.";
	if (rule->bound == PMG_BOUND_COMPUTE && figures->is_whole_run &&
	    2 * busy_cpus < (double)figures->n_cpus)
		return "Most CPUs had no work. Use more threads, or shorten the serial parts.";
	return bounds[rule->bound].advice;
}

static void explain_gap(const struct trial *trial, const struct rule *gap)
{
	const struct pmg_number *number = &trial->figures->of[gap->figure];

	if (pmg_has_number(number) || number->fault == PMG_FAULT_OTHER_PASS) {
		give_no_verdict(trial, "the events took turns, and some had too few",
				"Run it for longer, or add --replay.");
		return;
	}
	give_no_verdict(
		trial,
		pmg_arena_format(trial->arena,
				 "nothing that was counted stands out, and the evidence for "
				 "'%s' is missing, since %s",
				 bounds[gap->bound].name, number->reason),
		"");
}

/* The steps */

static void decide_by(const struct trial *trial, const struct rule *rule)
{
	const struct pmg_figures *figures = trial->figures;
	const struct rule *rival = strongest(figures, rule->step, rule);
	const struct rule *gap = rule->step == STALLED ? unknown_stall(figures) : NULL;
	const char *evidence = evidence_of(trial, rule);
	double value = value_of(figures, rule);

	if (rule->step >= STALLED && value > MOST_PERCENT) {
		give_no_verdict(
			trial, "the counts contradict each other",
			"If the program has phases, add --replay, or mark them as regions.");
	} else if (rival && value_of(figures, rival) >= RIVAL * value) {
		give_no_verdict(
			trial,
			pmg_arena_format(trial->arena, "%s, but also %s", evidence,
					 evidence_of(trial, rival)),
			"If the program has phases, mark them as regions to tell them apart.");
	} else if (gap && value < MAJORITY) {
		explain_gap(trial, gap);
	} else {
		trial->verdict->bound = rule->bound;
		trial->verdict->finding =
			pmg_arena_format(trial->arena, "%s: %s%s.", bounds[rule->bound].title,
					 evidence, context_of(trial, rule));
		trial->verdict->advice = advice_of(trial, rule);
	}
}

/* Returns whether one of the steps has settled it. */
static bool try_steps(const struct trial *trial, enum step first, enum step last)
{
	for (enum step step = first; step <= last; step++) {
		const struct rule *rule = strongest(trial->figures, step, NULL);

		if (rule && value_of(trial->figures, rule) >= rule->least) {
			decide_by(trial, rule);
			return true;
		}
	}
	return false;
}

static void judge_figures(const struct trial *trial)
{
	const struct pmg_figures *figures = trial->figures;
	const struct pmg_number *cycles = &figures->of[PMG_CYCLES];

	/* The kernel books time in ticks, and a short run is mostly its own start and end. */
	if (figures->seconds >= LEAST_SECONDS_OF_WAITING && try_steps(trial, WAITING, IN_KERNEL))
		return;
	if (!pmg_has_number(cycles) && cycles->fault != PMG_FAULT_OTHER_PASS) {
		give_no_verdict(trial, cycles->reason, "");
		return;
	}
	if (!pmg_has_number(cycles) || cycles->value < LEAST_CYCLES) {
		give_no_verdict(trial, "it did too little work to tell", "Give it more to do.");
		return;
	}
	if (try_steps(trial, AT_A_CEILING, UNHINDERED))
		return;

	const struct rule *gap = unknown_stall(figures);
	if (gap)
		explain_gap(trial, gap);
	else
		give_no_verdict(trial, "no one cause takes much of the cores' time",
				"'pmugate topdown --level 2' shows all of them.");
}

/* Figures that are not those of one program at one task */

static bool joins_unlike_runs(const struct pmg_figures *figures)
{
	for (size_t i = 0; i < PMG_N_EVIDENCE; i++)
		if (figures->of[i].notes & PMG_NOTE_BIT(PMG_NOTE_UNLIKE_RUNS))
			return true;
	return false;
}

static bool warns_of_others(const struct pmg_result *result)
{
	for (size_t i = 0; i < result->n_warnings; i++)
		if (strcmp(result->warnings[i].kind, pmg_fault_name(PMG_FAULT_OTHERS_WORK)) == 0)
			return true;
	return false;
}

static void judge_numbers(struct pmg_numbers *numbers, struct pmg_verdict *verdict)
{
	const struct trial trial = { &numbers->arena, &verdict->figures, verdict };

	if (warns_of_others(numbers->result))
		give_no_verdict(&trial, "the work on its CPUs was not the process's own", "");
	else if (joins_unlike_runs(&verdict->figures))
		give_no_verdict(&trial, pmg_note_text(PMG_NOTE_UNLIKE_RUNS),
				"The figures do not fit together. Leave out --replay.");
	else
		judge_figures(&trial);
}

/* Takes back the verdict of a mean if one of its runs has another. */
static void hear_each_run(struct pmg_numbers *mean, struct pmg_verdict *verdict)
{
	const struct pmg_repeats *repeats = mean->result->repeats;

	for (size_t i = 0; i < repeats->n && verdict->bound != PMG_BOUND_UNKNOWN; i++) {
		const struct pmg_section *section =
			pmg_section_in_run(mean->result, mean->section, repeats->runs[i]);
		struct pmg_numbers run PMG_CLEANUP(pmg_numbers_clear) = { 0 };
		struct pmg_verdict own;

		if (!section)
			continue;
		if (pmg_analyse(repeats->runs[i], section, &run) < 0) {
			mean->arena.out_of_memory = true;
			return;
		}
		pmg_figures_of(&run, verdict->figures.ceilings, &own.figures);
		judge_numbers(&run, &own);
		if (own.bound == PMG_BOUND_UNKNOWN || own.bound == verdict->bound)
			continue;

		const char *reason = pmg_arena_format(
			&mean->arena,
			"the runs differ: the bound of their mean is %s, and that of run %zu is %s",
			bounds[verdict->bound].name, i + 1, bounds[own.bound].name);
		give_no_verdict(&(struct trial){ &mean->arena, &verdict->figures, verdict }, reason,
				"Make the runs alike, or look at one at a time.");
	}
}

static void judge_section(struct pmg_numbers *numbers, const struct pmg_ceilings *ceilings,
			  struct pmg_verdict *verdict)
{
	pmg_figures_of(numbers, ceilings, &verdict->figures);
	if (!numbers->stored_bound) {
		judge_numbers(numbers, verdict);
		if (numbers->result->repeats)
			hear_each_run(numbers, verdict);
		return;
	}
	verdict->bound = PMG_BOUND_UNKNOWN;
	for (enum pmg_bound bound = 0; bound < PMG_N_BOUNDS; bound++)
		if (strcmp(bounds[bound].name, numbers->stored_bound) == 0)
			verdict->bound = bound;
	verdict->finding = numbers->stored_verdict;
	verdict->advice = "";
}

/* Regions */

size_t pmg_longest_regions(const struct pmg_result *result,
			   const struct pmg_section *longest[PMG_SUMMARY_REGIONS])
{
	size_t n = 0;

	for (size_t r = 0; r < result->n_regions; r++) {
		const struct pmg_section *region = &result->regions[r];
		size_t at = n;

		if (n < PMG_SUMMARY_REGIONS)
			n++;
		for (; at > 0 && longest[at - 1]->seconds < region->seconds; at--)
			if (at < n)
				longest[at] = longest[at - 1];
		if (at < n)
			longest[at] = region;
	}
	return n;
}

/* Where a region of another bound takes most of the time, its own advice is the better one. */
static bool leads_advice(enum pmg_bound of_run, enum pmg_bound own, double share)
{
	if (own == PMG_BOUND_UNKNOWN || own == of_run)
		return false;
	if (of_run == PMG_BOUND_IDLE || of_run == PMG_BOUND_IMBALANCE)
		return false;
	return of_run == PMG_BOUND_UNKNOWN || share >= MAJORITY;
}

/* Names in the advice the longest region that leads it, or that has the run's bound. */
static int point_to_region(struct pmg_numbers *run, struct pmg_verdict *verdict)
{
	const struct pmg_section *longest[PMG_SUMMARY_REGIONS];
	size_t n = run->section->seconds > 0 ? pmg_longest_regions(run->result, longest) : 0;

	for (size_t i = 0; i < n; i++) {
		struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);
		struct pmg_verdict own;

		if (pmg_analyse(run->result, longest[i], &numbers) < 0)
			return -ENOMEM;
		judge_section(&numbers, verdict->figures.ceilings, &own);

		double share = 100 * longest[i]->seconds / run->section->seconds;
		bool leads = leads_advice(verdict->bound, own.bound, share);
		if (!leads && (own.bound == PMG_BOUND_UNKNOWN || own.bound != verdict->bound))
			continue;

		const char *name = longest[i]->name;
		size_t length = pmg_utf8_prefix(name, NAME_BYTES_SHOWN);
		const char *start = pmg_arena_format(
			&run->arena, "Begin with '%.*s%s', which takes %.0f%% of the time",
			(int)length, name, name[length] ? "..." : "", share);
		if (leads)
			verdict->advice = pmg_arena_format(
				&run->arena, "%s. Unlike the whole run, its bound is '%s'. %s",
				start, bounds[own.bound].name, bounds[own.bound].advice);
		else
			verdict->advice =
				pmg_arena_format(&run->arena, "%s %s.", verdict->advice, start);
		break;
	}
	return 0;
}

int pmg_summary_ceilings(const struct pmg_result *result, struct pmg_ceilings *ceilings)
{
	struct pmg_error unread;

	return pmg_ceilings_of(result, ceilings, &unread) == -ENOMEM ? -ENOMEM : 0;
}

int pmg_judge(struct pmg_numbers *numbers, const struct pmg_ceilings *ceilings,
	      struct pmg_verdict *verdict)
{
	judge_section(numbers, ceilings, verdict);
	if (!pmg_is_region(numbers->section) && !numbers->stored_bound &&
	    point_to_region(numbers, verdict) < 0)
		return -ENOMEM;
	return numbers->arena.out_of_memory ? -ENOMEM : 0;
}
