/* From perf's counters to the readings of a result. */
#include "client/source/perf/perf.h"

#define TOOK_TURNS "the kernel had more events than counters, so they took turns"
#define NEVER_SCHEDULED                                                                                             \
	"the kernel never gave it a counter; measure for longer, count fewer events, try 'pmugate stat --replay', " \
	"or stop other users of perf"
#define NEVER_ENABLED \
	"the kernel did not count the command; it counts none that is set-user-ID or unreadable"
#define NO_RUN "the replay stopped before the run that counts it was complete"
#define LEFT_TO_MARKERS \
	"the perf source leaves the counters to the regions; 'pmugate stat' without -m counts the whole run"

void pmg_perf_describe(const struct pmg_perf *perf, const struct pmg_event *event,
		       struct pmg_column *column)
{
	struct pmg_perf_code code = { 0 };

	column->scope = PMG_SCOPE_COMMAND;
	if (!pmg_perf_encode(perf, event, &code) && code.type == PERF_TYPE_SOFTWARE &&
	    (code.config == PERF_COUNT_SW_TASK_CLOCK || code.config == PERF_COUNT_SW_CPU_CLOCK))
		column->unit = "ns";
}

uint64_t pmg_perf_measured_ns(const struct pmg_perf *perf)
{
	const struct pmg_plan *plan = &perf->lease.plan;
	uint64_t of_pass[WIRE_MAX_PASSES] = { 0 }, sum = 0, n = 0;

	for (size_t i = 0; i < plan->n_entries; i++)
		if (perf->counters[i].wall_ns)
			of_pass[plan->entries[i].pass] = perf->counters[i].wall_ns;
	for (unsigned pass = 0; pass < plan->n_passes; pass++) {
		if (!of_pass[pass])
			continue;
		sum += of_pass[pass];
		n++;
	}
	return n ? sum / n : perf->read_ns;
}

static void take_count(struct pmg_reading *reading, const struct pmg_perf_counter *counter)
{
	reading->raw = counter->counted.count;
	reading->enabled_ns = counter->counted.enabled_ns;
	reading->running_ns = counter->counted.running_ns;
	reading->wall_ns = counter->wall_ns;

	if (!reading->enabled_ns) {
		reading->fault = PMG_FAULT_DENIED;
		reading->reason = NEVER_ENABLED;
	} else if (reading->running_ns < reading->enabled_ns) {
		reading->fault = PMG_FAULT_HELD;
		reading->reason = reading->running_ns ? TOOK_TURNS : NEVER_SCHEDULED;
	}
}

static void read_entry(const struct pmg_perf *perf, size_t entry, struct pmg_reading *reading,
		       struct pmg_arena *arena)
{
	const struct pmg_perf_counter *counter = &perf->counters[entry];
	struct pmg_error why;

	reading->pass = (uint8_t)perf->lease.plan.entries[entry].pass;
	if (counter->refusal || counter->error) {
		int code = pmg_perf_explain(counter, &why);

		pmg_reading_withhold(reading, PMG_UNAVAILABLE,
				     code == -EACCES ? PMG_FAULT_DENIED : PMG_FAULT_ABSENT,
				     pmg_arena_text(arena, why.message));
		reading->wall_ns = pmg_perf_measured_ns(perf);
	} else if (counter->wall_ns) {
		take_count(reading, counter);
	} else if (perf->lease.plan.mode == PMG_PLAN_BY_GROUP) {
		pmg_reading_withhold(reading, PMG_UNAVAILABLE, PMG_FAULT_HELD, LEFT_TO_MARKERS);
		reading->wall_ns = pmg_perf_measured_ns(perf);
	} else {
		pmg_reading_withhold(reading, PMG_UNAVAILABLE, PMG_FAULT_OTHER_PASS, NO_RUN);
	}
}

void pmg_perf_add_readings(const struct pmg_perf *perf, const char *reason,
			   struct pmg_result *result)
{
	struct pmg_section *run = &result->run;
	size_t first_column = result->schema->n_events - perf->lease.n_events;
	struct pmg_place *place = PMG_RESULT_APPEND(result, run->places, run->n_places);

	if (!place)
		return;
	place->kind = PMG_PLACE_ANY_CPU;

	for (size_t e = 0; e < perf->lease.n_events; e++) {
		int n_passes = reason ? 1 : __builtin_popcountll(perf->lease.plan.events[e].passes);

		for (int i = 0; i < n_passes; i++) {
			struct pmg_reading *reading =
				PMG_RESULT_APPEND(result, run->readings, run->n_readings);

			if (!reading)
				return;
			reading->column = (uint32_t)(first_column + e);
			reading->place = (uint32_t)(run->n_places - 1);
			reading->reason = "";
			reading->counter_name = "";
			if (reason)
				pmg_reading_withhold(reading, PMG_UNAVAILABLE, PMG_FAULT_NONE,
						     pmg_arena_text(&result->arena, reason));
			else
				read_entry(perf, perf->lease.plan.events[e].first + (size_t)i,
					   reading, &result->arena);
		}
	}
}
