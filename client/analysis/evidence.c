#include "client/analysis/evidence.h"

#include <stdio.h>
#include <string.h>

#include "client/groups/build.h"
#include "client/groups/metrics/metrics.h"
#include "client/plan/plan.h"
#include "client/result/notes.h"

#define MAX_CHOICES 2
#define MAX_METRIC_NAME 32

#define NO_EVENTS "this CPU has no events for it"
#define NO_DAEMON "perf cannot count this; it needs the daemon, pmugate-accessd"
#define NO_COUNTERS "the kernel offers no hardware counters here; 'pmugate doctor' tells more"
#define NO_ROOM "no counter was left for it beside the regions; --replay counts it too"
#define NO_GRANT "it needs the grant '%s'; ask the administrator for it"
#define FROM_RDT "it is from RDT, which counts the traffic of the measured CPUs alone"

/* Whether evidence that cannot be had gets a column, to say why. */
enum when_missing {
	EXPLAIN,
	EXPLAIN_IF_KNOWN, /* only on a model that has its metric */
	LEAVE_OUT,
};

static const struct kind {
	const char *name;		  /* of its column; stored results are read by it */
	const char *choices[MAX_CHOICES]; /* metrics, of which the first that can be had is taken */
	const char *stands_in_for;	  /* a better metric, which takes more counters */
	enum when_missing when_missing;
	enum pmg_combine combine;
	const char *unit; /* of one that has no metric, and may yet get a number in another way */
} kinds[PMG_N_EVIDENCE] = {
	[PMG_CPU_TIME] = { "CPU time",
			   { "Summary_Unhalted_Time", "Summary_User_Time" },
			   .combine = PMG_COMBINE_SUM,
			   .unit = "s" },
	[PMG_CYCLES] = { "Cycles", { "Summary_Cycles" } },
	[PMG_IPC] = { "IPC", { "Summary_IPC" } },
	[PMG_WIDTH_USED] = { "Width used", { "Summary_Width_Used" }, "Retiring", LEAVE_OUT },
	[PMG_CLOCK] = { "Clock", { "Summary_Unhalted_Clock", "Summary_Clock" } },
	[PMG_DRAM_STALLS] = { "DRAM stalls", { "Summary_DRAM_Stalls" } },
	[PMG_CACHE_STALLS] = { "Cache stalls", { "Summary_Cache_Stalls" } },
	[PMG_FETCH_STALLS] = { "Fetch stalls",
			       { "Summary_Fetch_Stalls" },
			       "Frontend_Bound",
			       LEAVE_OUT },
	[PMG_DP_RATE] = { "DP", { "Summary_DP" }, .when_missing = EXPLAIN_IF_KNOWN },
	[PMG_FP_RATE] = { "FP", { "Summary_FP" }, .when_missing = EXPLAIN_IF_KNOWN },
	[PMG_MISPREDICT_COST] = { "Mispredict cost",
				  { "Summary_Mispredict_Cost" },
				  "Bad_Speculation",
				  LEAVE_OUT },
	[PMG_SP_RATE] = { "SP", { "Summary_SP" }, .when_missing = EXPLAIN_IF_KNOWN },
	[PMG_IN_VECTORS] = { "In vectors", { "Summary_In_Vectors" }, .when_missing = LEAVE_OUT },
	[PMG_IN_512_BITS] = { "In 512-bit vectors",
			      { "Summary_In_512_Bits" },
			      .when_missing = LEAVE_OUT },
	[PMG_BANDWIDTH] = { "Memory bandwidth", { "Summary_Bandwidth" }, .unit = "MBytes/s" },
	[PMG_OWN_BANDWIDTH] = { "Own memory bandwidth",
				{ "Summary_Own_Bandwidth" },
				.when_missing = LEAVE_OUT },
	[PMG_INTENSITY] = { "Operational intensity",
			    { "Summary_Intensity", "Summary_DP_Intensity" },
			    .unit = "FLOP/Byte" },
	[PMG_OWN_INTENSITY] = { "Own operational intensity",
				{ "Summary_Own_Intensity", "Summary_Own_DP_Intensity" },
				.when_missing = LEAVE_OUT },
	[PMG_ENERGY] = { "Energy", { "Summary_Energy" } },
	[PMG_POWER] = { "Power", { "Summary_Power" } },
	[PMG_FRONTEND_BOUND] = { "Frontend_Bound", { "Frontend_Bound" } },
	[PMG_BAD_SPECULATION] = { "Bad_Speculation", { "Bad_Speculation" } },
	[PMG_BACKEND_BOUND] = { "Backend_Bound", { "Backend_Bound" } },
	[PMG_RETIRING] = { "Retiring", { "Retiring" } },
	[PMG_SMT_CONTENTION] = { "SMT_Contention",
				 { "SMT_Contention" },
				 .when_missing = LEAVE_OUT },
	[PMG_CORE_BOUND] = { "Core_Bound", { "Core_Bound" } },
};

/* Choosing */

struct chooser {
	const struct pmg_summary_terms *terms;
	const struct pmg_machine *machine;
	const struct pmg_metrics *metrics;
	struct pmg_metric_facts facts;
	char names[PMG_N_EVIDENCE * MAX_METRIC_NAME]; /* of the metrics that were taken */
	struct pmg_group *group;		      /* of those */
	unsigned lacks_grants;
	struct pmg_error why_not[PMG_N_EVIDENCE]; /* empty for evidence that was taken */
};

static void chooser_freep(struct chooser **chooser)
{
	if (*chooser)
		pmg_group_free((*chooser)->group);
	free(*chooser);
}

/* The checks return 0, -ENOMEM, or -EPERM with the reason in @why. */

static int check_event(struct chooser *chooser, const struct pmg_event *event,
		       struct pmg_error *why)
{
	const struct pmg_summary_terms *terms = chooser->terms;
	char text[PMG_GRANTS_TEXT_SIZE];

	if (terms->is_perf && event->unit != PMG_UNIT_CORE)
		return pmg_fail(why, -EPERM, NO_DAEMON);
	if (!terms->has_counters)
		return pmg_fail(why, -EPERM, NO_COUNTERS);

	const struct pmg_unit *unit = &chooser->machine->pmu.units[event->unit];
	unsigned lacking = pmg_grants_for(unit, event->setting.config) & ~chooser->machine->grants;
	if (lacking && terms->is_perf)
		return pmg_fail(why, -EPERM, NO_DAEMON);
	chooser->lacks_grants |= lacking;
	if (lacking)
		return pmg_fail(why, -EPERM, NO_GRANT, pmg_grants_text(lacking, text));
	return 0;
}

static int check_fit(const struct chooser *chooser, struct pmg_group *group, struct pmg_error *why)
{
	const size_t *n_domains = chooser->terms->selection->n_domains;
	struct pmg_plan plan PMG_CLEANUP(pmg_plan_clear) = { 0 };
	const struct pmg_plan_terms terms = {
		.pmu = &chooser->machine->pmu,
		.mode = PMG_PLAN_ROTATE,
		.watchdog = chooser->machine->watchdog,
		.siblings = n_domains[PMG_SCOPE_CPU] > n_domains[PMG_SCOPE_CORE],
	};

	int r = pmg_plan_make(&plan, &terms, &group, 1, why);
	if (r == -ENOMEM)
		return r;
	return r == 0 && plan.n_passes == 1 ? 0 : pmg_fail(why, -EPERM, NO_ROOM);
}

static int check_group(struct chooser *chooser, struct pmg_group *group, struct pmg_error *why)
{
	if (!group->metrics[group->n_metrics - 1].formula)
		return pmg_fail(why, -EPERM, NO_EVENTS);
	for (size_t i = 0; i < group->events.count; i++) {
		int r = check_event(chooser, &group->events.items[i], why);

		if (r < 0)
			return r;
	}
	return chooser->terms->must_fit ? check_fit(chooser, group, why) : 0;
}

/* Makes the group anew with one more metric, and keeps that if it passes the checks. */
static int try_metric(struct chooser *chooser, const char *name, struct pmg_error *why)
{
	struct pmg_group *larger PMG_CLEANUP(pmg_group_freep) = NULL;
	size_t length = strlen(chooser->names);

	snprintf(chooser->names + length, sizeof(chooser->names) - length, "%s,", name);
	int r = pmg_metrics_group(chooser->metrics, &chooser->facts, PMG_SUMMARY_GROUP,
				  chooser->names, &larger, why);
	if (r == 0)
		r = check_group(chooser, larger, why);
	if (r < 0) {
		chooser->names[length] = '\0';
		return r;
	}
	pmg_group_free(chooser->group);
	chooser->group = PMG_TAKE(larger);
	return 0;
}

/* An imported metric of the same name may mean something else. */
static bool is_built_in(const struct chooser *chooser, const char *name)
{
	const struct pmg_metric *metric = name ? pmg_metrics_find(chooser->metrics, name) : NULL;

	return metric && !metric->is_imported;
}

/* Returns 0, whether the evidence was taken or not, or -ENOMEM. */
static int choose(struct chooser *chooser, enum pmg_evidence evidence)
{
	const struct kind *kind = &kinds[evidence];
	struct pmg_error *why = &chooser->why_not[evidence];

	pmg_error_set(why, NO_EVENTS);
	if (evidence == PMG_CPU_TIME && chooser->terms->is_perf)
		return 0; /* add_task_clock() gives it */
	if (!chooser->terms->must_fit && is_built_in(chooser, kind->stands_in_for))
		return 0;
	for (size_t i = 0; i < MAX_CHOICES; i++) {
		if (!is_built_in(chooser, kind->choices[i]))
			continue;

		int r = try_metric(chooser, kind->choices[i], why);
		if (r == 0)
			why->message[0] = '\0';
		if (r == 0 || r == -ENOMEM)
			return r;
	}
	return 0;
}

static bool name_metric(struct pmg_group_metric *metric, const struct kind *kind)
{
	free(metric->name);
	metric->name = strdup(kind->name);
	metric->combine = kind->combine;
	return metric->name != NULL;
}

static bool add_missing(struct pmg_group *group, const struct kind *kind, const char *why)
{
	struct pmg_group_metric *metric = PMG_APPEND(group->metrics, group->n_metrics);

	if (!metric)
		return false;
	metric->name = strdup(kind->name);
	metric->unit = strdup(kind->unit ?: "");
	metric->text = strdup("");
	metric->fault = strdup(why);
	return metric->name && metric->unit && metric->text && metric->fault;
}

static bool is_explained(const struct chooser *chooser, const struct kind *kind)
{
	if (kind->when_missing == EXPLAIN_IF_KNOWN)
		return is_built_in(chooser, kind->choices[0]);
	return kind->when_missing == EXPLAIN;
}

/* The metrics that were taken are in the order of the evidence. Those that are missing follow. */
static bool name_metrics(const struct chooser *chooser)
{
	size_t n_named = 0;
	bool ok = true;

	for (enum pmg_evidence evidence = 0; ok && evidence < PMG_N_EVIDENCE; evidence++) {
		const char *why = chooser->why_not[evidence].message;

		if (!*why)
			ok = name_metric(&chooser->group->metrics[n_named++], &kinds[evidence]);
		else if (is_explained(chooser, &kinds[evidence]))
			ok = add_missing(chooser->group, &kinds[evidence], why);
	}
	return ok;
}

static int find_last_event(const void *group, const char *name)
{
	(void)name;
	return (int)((const struct pmg_group *)group)->events.count - 1;
}

/* The perf source has the command's CPU time without any counter. No named metric can use that. */
static int add_task_clock(struct pmg_group *group, const struct pmg_model *model,
			  struct pmg_error *err)
{
	const struct pmg_formula_names names = { find_last_event, group };
	struct pmg_group_metric *metric = group->metrics;

	while (strcmp(metric->name, kinds[PMG_CPU_TIME].name) != 0)
		metric++;
	free(PMG_TAKE(metric->fault));
	int r = pmg_event_list_add_any(&group->events, model, "task-clock", err);
	return r ?: pmg_formula_compile_likwid("1E-9*task_clock", &names, &metric->formula, err);
}

int pmg_summary_group(const struct pmg_summary_terms *terms, struct pmg_group **out,
		      struct pmg_error *err)
{
	struct pmg_metrics *metrics PMG_CLEANUP(pmg_metrics_freep) = NULL;
	struct chooser *chooser PMG_CLEANUP(chooser_freep) = calloc(1, sizeof(*chooser));
	const struct pmg_machine *machine = terms->selection->machine;

	if (!chooser)
		return pmg_no_memory(err);
	int r = pmg_metrics_load(machine->pmu.model, &metrics, err);
	if (r < 0)
		return r;

	chooser->terms = terms;
	chooser->machine = machine;
	chooser->metrics = metrics;
	pmg_metric_facts_of(&chooser->facts, terms->selection);
	/* The formulas for single threads need no grant, and are the same in each rank of a job. */
	chooser->facts.core_wide = false;
	chooser->facts.in_regions = terms->has_regions || terms->is_perf;

	for (enum pmg_evidence evidence = 0; evidence < PMG_N_EVIDENCE; evidence++)
		if (choose(chooser, evidence) < 0)
			return pmg_no_memory(err);
	if (!chooser->group && !terms->is_perf)
		return pmg_fail(err, -EACCES, "not even the cycles can be counted: %s",
				chooser->why_not[PMG_CYCLES].message);
	if (!chooser->group)
		chooser->group = pmg_group_new(PMG_SUMMARY_GROUP);
	if (!chooser->group || !name_metrics(chooser))
		return pmg_no_memory(err);

	chooser->group->lacks_grants = chooser->lacks_grants;
	r = terms->is_perf ? add_task_clock(chooser->group, machine->pmu.model, err) : 0;
	if (r == 0)
		*out = PMG_TAKE(chooser->group);
	return r;
}

/* Finding it in a result */

bool pmg_is_summary(const struct pmg_result *result)
{
	const struct pmg_schema *schema = result->schema;

	return schema->n_groups && strcmp(schema->groups[0].name, PMG_SUMMARY_GROUP) == 0;
}

size_t pmg_evidence_column(const struct pmg_schema *schema, enum pmg_evidence evidence)
{
	struct pmg_span metrics = schema->groups[0].metrics;

	for (size_t c = metrics.first; c < pmg_span_end(metrics); c++)
		if (strcmp(schema->columns[c].name, kinds[evidence].name) == 0)
			return c;
	return PMG_NO_EVIDENCE;
}

static void fall_back(struct pmg_numbers *numbers, struct pmg_number *totals,
		      enum pmg_evidence of_sockets, enum pmg_evidence own)
{
	size_t to = pmg_evidence_column(numbers->result->schema, of_sockets);
	size_t from = pmg_evidence_column(numbers->result->schema, own);

	if (to == PMG_NO_EVIDENCE || from == PMG_NO_EVIDENCE)
		return;
	if (pmg_has_number(&totals[to]) || !pmg_has_number(&totals[from]))
		return;
	totals[to] = totals[from];
	pmg_append_note(&numbers->arena, &totals[to], FROM_RDT);
}

void pmg_fall_back_on_own_traffic(struct pmg_numbers *numbers)
{
	fall_back(numbers, numbers->totals, PMG_BANDWIDTH, PMG_OWN_BANDWIDTH);
	fall_back(numbers, numbers->totals, PMG_INTENSITY, PMG_OWN_INTENSITY);
	for (size_t host = 0; numbers->host_totals && host < numbers->result->n_hosts; host++) {
		struct pmg_number *totals = pmg_totals_of_host(numbers, host);

		fall_back(numbers, totals, PMG_BANDWIDTH, PMG_OWN_BANDWIDTH);
		fall_back(numbers, totals, PMG_INTENSITY, PMG_OWN_INTENSITY);
	}
}
