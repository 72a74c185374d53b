/* What the names in a metric's formula stand for: constants, other metrics, or else events. */
#include <string.h>
#include <strings.h>

#include "client/base/array.h"
#include "client/groups/metrics/catalog.h"
#include "client/machine/selection.h"

#define MAX_SYMBOLS 1024

/* These are formulas in the printed dialect. */
#define SHARE "#machine_share"
#define CLOCK_TICKS "#time/#inverse_clock"
#define SLICES "#slices"

enum fact {
	ONE,
	ZERO,
	SOCKETS,
	CORES,
	CPUS,
	CORES_PER_SOCKET,
	THREADS_PER_CORE,
	SMT_ON,
	CORE_WIDE,
	IN_REGIONS,
	NO_SHARES,
	N_FACTS
};

/*
 * The vendors write for counts that are summed over the whole machine. We also give a value for
 * each CPU or socket, so the machine's size must be that of the part which the counts cover.
 */
static const struct constant {
	const char *name;
	enum fact fact;
	const char *times;
} constants[] = {
	{ "#SMT_on", SMT_ON },
	{ "HYPERTHREADING_ON", SMT_ON },
	{ "#core_wide", CORE_WIDE },
	{ "#in_regions", IN_REGIONS },
	{ "#no_perf_metrics", NO_SHARES },
	{ "#has_pmem", ZERO },
	{ "THREADS_PER_CORE", THREADS_PER_CORE },
	{ "CORES_PER_SOCKET", CORES_PER_SOCKET },
	{ "CHAS_PER_SOCKET", ONE, SLICES },
	{ "#num_packages", SOCKETS, SHARE },
	{ "#num_dies", SOCKETS, SHARE },
	{ "SOCKET_COUNT", SOCKETS, SHARE },
	{ "#num_cores", CORES, SHARE },
	{ "#num_cpus", CPUS, SHARE },
	{ "#num_cpus_online", CPUS, SHARE },
	{ "system.sockets[0].cpus.count * system.socket_count", CPUS, SHARE },
	{ "duration_time", ONE, "#time" },
	{ "DURATIONTIMEINSECONDS", ONE, "#time" },
	{ "DURATIONTIMEINMILLISECONDS", ONE, "1000*#time" },
	{ "#SYSTEM_TSC_FREQ", ONE, "1/#inverse_clock" },
	{ "SYSTEM_TSC_FREQ", ONE, "1/#inverse_clock" },
	{ "TSC", ONE, CLOCK_TICKS "*#domains" },
	{ "msr/tsc/", ONE, CLOCK_TICKS "*#domains" },
};

/* By these the top-down formulas mean the ticks of one clock, even by the "frequency". */
static const struct constant top_down_constants[] = {
	{ "SYSTEM_TSC_FREQ", ONE, CLOCK_TICKS },
	{ "TSC", ONE, CLOCK_TICKS },
	{ "msr/tsc/", ONE, CLOCK_TICKS },
};

struct binding {
	struct pmg_bound_metric *bound;
	const struct pmg_metrics *metrics;
	const struct pmg_metric_facts *facts;
	const struct pmg_metric *metric;
};

void pmg_metric_facts_of(struct pmg_metric_facts *facts, const struct pmg_selection *selection)
{
	const struct pmg_machine *machine = selection->machine;

	*facts = (struct pmg_metric_facts){
		.sockets = machine->n_domains[PMG_SCOPE_SOCKET],
		.cores = machine->n_domains[PMG_SCOPE_CORE],
		.cpus = machine->n_cpus,
		/* With SMT on, the formulas for whole cores count the sibling thread too. */
		.core_wide = machine->n_cpus == machine->n_domains[PMG_SCOPE_CORE] ||
			     (machine->grants & PMG_GRANT_UNCORE),
		.lacks_shares = !pmg_counters_for(&machine->pmu.units[PMG_UNIT_CORE],
						  PMG_SHARE(0) | PMG_USER),
	};
	for (size_t i = 0; i < selection->n_domains[PMG_SCOPE_CORE]; i++)
		facts->core_wide &= !selection->domains[PMG_SCOPE_CORE][i].has_others;
}

void pmg_metric_facts_nominal(struct pmg_metric_facts *facts, const struct pmg_model *model)
{
	const struct pmg_unit *slices = pmg_model_unit(model, PMG_UNIT_SLICE);
	unsigned cores = 2 * (slices ? pmg_unit_instances(slices) : 1);

	*facts = (struct pmg_metric_facts){ 2, cores, 2 * cores, .core_wide = true };
}

static double fact_of(const struct pmg_metric_facts *facts, enum fact fact)
{
	bool smt_on = facts->cpus > facts->cores;
	const double values[N_FACTS] = {
		[ONE] = 1,
		[SOCKETS] = facts->sockets,
		[CORES] = facts->cores,
		[CPUS] = facts->cpus,
		[CORES_PER_SOCKET] = (double)facts->cores / facts->sockets,
		[THREADS_PER_CORE] = (double)facts->cpus / facts->cores,
		[SMT_ON] = smt_on,
		[CORE_WIDE] = facts->core_wide,
		[IN_REGIONS] = facts->in_regions,
		[NO_SHARES] = facts->in_regions || facts->lacks_shares,
	};

	return values[fact];
}

/* Linux starts their names with tma_. In Intel's files they alone start with a capital. */
static bool is_top_down(const struct pmg_metric *metric)
{
	if (metric->is_intel)
		return *metric->name >= 'A' && *metric->name <= 'Z';
	return strncasecmp(metric->name, "tma_", 4) == 0;
}

static const struct constant *find_constant(const struct pmg_metric *metric, const char *name)
{
	for (size_t i = 0; is_top_down(metric) && i < PMG_COUNT(top_down_constants); i++)
		if (strcasecmp(top_down_constants[i].name, name) == 0)
			return &top_down_constants[i];
	for (size_t i = 0; i < PMG_COUNT(constants); i++)
		if (strcasecmp(constants[i].name, name) == 0)
			return &constants[i];
	return NULL;
}

static int bind_symbol(struct pmg_bound_metric *bound, const char *name, int instance,
		       const char *fault, struct pmg_meaning *meaning, struct pmg_error *err)
{
	for (size_t i = 0; i < bound->n_symbols; i++) {
		const struct pmg_symbol *known = &bound->symbols[i];

		if (known->instance == instance && known->fault == fault &&
		    strcasecmp(known->name, name) == 0) {
			*meaning = (struct pmg_meaning){ .is_event = true, .event = i };
			return 0;
		}
	}
	if (bound->n_symbols == MAX_SYMBOLS)
		return pmg_fail(err, -EINVAL, "the formula names more than %d events", MAX_SYMBOLS);

	*meaning = (struct pmg_meaning){ .is_event = true, .event = bound->n_symbols };
	struct pmg_symbol *symbol = PMG_APPEND(bound->symbols, bound->n_symbols);
	if (!symbol)
		return pmg_no_memory(err);
	*symbol = (struct pmg_symbol){ strdup(name), instance, fault };
	return symbol->name ? 0 : pmg_no_memory(err);
}

static int bind_question(const struct binding *binding, enum pmg_use_kind kind, const char *name,
			 struct pmg_meaning *meaning, struct pmg_error *err)
{
	const struct pmg_model *model = binding->metrics->model;
	struct pmg_event_list list PMG_CLEANUP(pmg_event_list_clear) = { 0 };

	int r = pmg_event_list_add(&list, model, name, NULL);
	if (r == -ENOMEM)
		return pmg_no_memory(err);
	meaning->number = r == 0;
	if (kind == PMG_USE_HAS_EVENT)
		return 0;
	if (r < 0)
		return bind_symbol(binding->bound, name, PMG_ALL_INSTANCES, NULL, meaning, err);

	const struct pmg_event *event = &list.items[0];
	if (event->instance != PMG_ALL_INSTANCES ||
	    pmg_unit_instances(pmg_model_unit(model, event->unit)) == 1)
		return 0;
	if (event->unit != PMG_UNIT_SLICE)
		return bind_symbol(binding->bound, name, PMG_ALL_INSTANCES,
				   "is not of a unit whose instances source_count can tell",
				   meaning, err);
	meaning->expression = (struct pmg_expression){ SLICES, PMG_DIALECT_PRINTED };
	return 0;
}

static int bind_name(void *context, const struct pmg_use *use, struct pmg_meaning *meaning,
		     struct pmg_error *err)
{
	const struct binding *binding = context;
	const struct pmg_metric *owner = use->owner;
	const char *name = pmg_metric_unalias(owner, use->name, false);
	const struct constant *constant = find_constant(owner, name);
	const struct pmg_metric *other = pmg_metrics_referred(binding->metrics, owner, name);

	if (use->kind != PMG_USE_VALUE)
		return bind_question(binding, use->kind, name, meaning, err);
	if (use->instance >= 0)
		return bind_symbol(binding->bound, name, use->instance, NULL, meaning, err);

	meaning->number = 1;
	if (constant) {
		binding->bound->asks_core_wide |= constant->fact == CORE_WIDE;
		meaning->number = fact_of(binding->facts, constant->fact);
		meaning->expression =
			(struct pmg_expression){ constant->times, PMG_DIALECT_PRINTED };
	} else if (other) {
		meaning->expression = pmg_metric_expression(other, other->formula);
	} else if (name != use->name && !name[strspn(name, "0123456789.")]) {
		meaning->expression = pmg_metric_expression(owner, name);
	} else {
		return bind_symbol(binding->bound, name, PMG_ALL_INSTANCES,
				   *name == '#' ? "is no constant that pmugate knows" : NULL,
				   meaning, err);
	}
	return 0;
}

/* The metric itself is the only name of the outermost formula, which applies its factor. */
static int bind_outermost(void *context, const struct pmg_use *use, struct pmg_meaning *meaning,
			  struct pmg_error *err)
{
	const struct binding *binding = context;

	if (use->owner)
		return bind_name(context, use, meaning, err);
	meaning->number = binding->metric->factor;
	meaning->expression = pmg_metric_expression(binding->metric, binding->metric->formula);
	return 0;
}

int pmg_metric_bind(struct pmg_bound_metric *bound, const struct pmg_metrics *metrics,
		    const struct pmg_metric_facts *facts, const struct pmg_metric *metric,
		    struct pmg_error *err)
{
	struct binding binding = { bound, metrics, facts, metric };
	const struct pmg_binder binder = { bind_outermost, &binding };
	const struct pmg_expression expression = { "metric" };

	return pmg_formula_compile(&expression, &binder, &bound->formula, err);
}

void pmg_bound_metric_clear(struct pmg_bound_metric *bound)
{
	for (size_t i = 0; i < bound->n_symbols; i++)
		free(bound->symbols[i].name);
	free(bound->symbols);
	pmg_formula_free(bound->formula);
	*bound = (struct pmg_bound_metric){ 0 };
}
