#include "client/report/basis.h"

#include <inttypes.h>

#include "client/report/json.h"
#include "client/source/daemon/lease.h"

static void put_flag(FILE *out, const char *key, bool is_set)
{
	if (is_set)
		fprintf(out, ", \"%s\": true", key);
}

/* Values */

static void put_reading(FILE *out, const struct pmg_count *count, unsigned pass)
{
	fprintf(out, "{\"pass\": %u, \"enabled_ns\": %" PRIu64, pass, count->enabled_ns);
	if (count->read_ns)
		fprintf(out, ", \"end_ns\": %" PRIu64, count->read_ns);
	if (count->was_read)
		fprintf(out, ", \"raw\": %" PRIu64 ", \"running_ns\": %" PRIu64, count->raw,
			count->running_ns);
	else
		put_flag(out, "disturbed", count->value.status == PMG_DISTURBED);
	/* Only then did one tally count all of it. */
	if (count->was_read && count->tally && !count->level && !count->interrupted &&
	    count->running_ns >= count->enabled_ns && count->total >= count->raw)
		fprintf(out, ", \"tally\": %" PRIu64 ", \"from\": %" PRIu64 ", \"to\": %" PRIu64,
			count->tally, count->total - count->raw, count->total);
	if (*count->value.reason)
		pmg_json_put_text(out, ", \"reason\": ", count->value.reason);
	fputc('}', out);
}

/* A count of a region or of perf is no stretch of a tally: its value is all that is known. */
static struct pmg_count as_one_reading(struct pmg_count count)
{
	count.tally = count.read_ns = 0;
	count.was_read = pmg_value_has_number(&count.value);
	count.running_ns = count.enabled_ns = count.enabled_ns ?: count.was_read;
	if (count.value.status == PMG_SCALED) {
		count.raw = (uint64_t)(count.value.value * count.value.coverage);
		count.running_ns = (uint64_t)((double)count.enabled_ns * count.value.coverage);
	}
	return count;
}

static void put_count(FILE *out, const struct pmg_result *result, size_t index)
{
	const struct pmg_count *count = &result->counts[index], *copy = count->copies;
	const struct pmg_result_group *group = result->groups;

	while (index >= group->counts.first + group->counts.n)
		group++;
	fprintf(out, ", \"index\": %zu, \"instance\": %" PRIu32,
		group->count_totals.first + count->event, count->instance);
	put_flag(out, "lacking", count->lacking);
	if (count->scale != 0)
		pmg_json_put_real(out, ", \"scale\": ", count->scale);
	fputs(", \"readings\": [", out);
	/* A region's result has no CPUs. */
	if (!copy || !result->n_cpus || index >= result->n_counts - result->n_own_counts) {
		struct pmg_count only = as_one_reading(*count);
		put_reading(out, &only, 0);
	} else {
		for (uint64_t left = count->passes; left; left &= left - 1) {
			fputs(copy == count->copies ? "" : ", ", out);
			put_reading(out, copy, (unsigned)__builtin_ctzll(left));
			copy += count->copy_step;
		}
	}
	fputc(']', out);
}

static void put_extreme(FILE *out, const char *key, const struct pmg_value *value)
{
	fprintf(out, ", \"%s\": {\"id\": %" PRIu32 ", \"status\": \"%s\"", key, value->id,
		pmg_status_name(value->status));
	if (pmg_value_has_number(value) && value->is_count)
		fprintf(out, ", \"value\": %" PRIu64, value->count);
	else
		pmg_json_put_real(out, ", \"value\": ", value->value);
	fputc('}', out);
}

static void put_total(FILE *out, const struct pmg_result *result, size_t index, bool is_metric)
{
	const struct pmg_total *total =
		is_metric ? &result->metric_totals[index] : &result->count_totals[index];
	size_t g = 0;

	for (;; g++) {
		const struct pmg_result_group *group = &result->groups[g];
		struct pmg_span span = is_metric ? group->metric_totals : group->count_totals;
		if (index < span.first + span.n)
			break;
	}
	fprintf(out, ", \"group_index\": %zu", g);
	pmg_json_put_text(out, ", \"over\": ", total->part_scope ?: PMG_SCOPE_ALL_NAME);
	fprintf(out, ", \"parts\": %zu, \"missing\": %zu", total->n_parts, total->n_missing);
	if (total->n_parts == 1) {
		fprintf(out, ", \"part_id\": %" PRIu32, total->min.id);
	} else {
		put_extreme(out, "min", &total->min);
		put_extreme(out, "max", &total->max);
	}
}

/* A value is the first member of whatever has it. */
#define INDEX_IN(array, value) (((uintptr_t)(value) - (uintptr_t)(array)) / sizeof(*(array)))

void pmg_basis_of_value(FILE *out, const struct pmg_result *result, const struct pmg_value *value)
{
	if (INDEX_IN(result->counts, value) < result->n_counts)
		put_count(out, result, INDEX_IN(result->counts, value));
	else if (INDEX_IN(result->count_totals, value) < result->n_count_totals)
		put_total(out, result, INDEX_IN(result->count_totals, value), false);
	else if (INDEX_IN(result->metric_totals, value) < result->n_metric_totals)
		put_total(out, result, INDEX_IN(result->metric_totals, value), true);
}

/* The run */

static void put_topology(FILE *out, const struct pmg_machine *machine)
{
	fputs(",\n \"topology\": {", out);
	for (unsigned scope = 0; scope <= PMG_N_SCOPES; scope++) {
		fprintf(out, "%s\"%s\": [", scope ? ", " : "",
			scope < PMG_N_SCOPES ? pmg_scope_names[scope] : "node");
		for (size_t i = 0; i < machine->n_cpus; i++)
			fprintf(out, i ? ",%" PRIu32 : "%" PRIu32,
				scope < PMG_N_SCOPES ? machine->cpus[i].domain[scope]
						     : machine->cpus[i].node);
		fputc(']', out);
	}
	fputc('}', out);
}

static void put_events(FILE *out, const struct pmg_lease *lease, const struct pmg_group *group,
		       const struct pmg_count *count)
{
	for (size_t e = 0; e < group->events.count; e++) {
		const struct pmg_event *event = &group->events.items[e];
		const struct pmg_unit *unit = pmg_lease_unit(lease, event);

		while (count->event != e)
			count++;
		fputs(e ? ",\n   " : "\n   ", out);
		pmg_json_put_text(out, "{\"event\": ", event->name);
		fprintf(out, ", \"pmu\": %u, \"scope\": \"%s\"", event->unit,
			pmg_scope_names[count->scope]);
		put_flag(out, "all_slices",
			 unit->id == PMG_UNIT_SLICE && event->instance == PMG_ALL_INSTANCES);
		put_flag(out, "level", count->level);
		put_flag(out, "averaged", count->averaged);
		put_flag(out, "peak", count->peak);
		fputc('}', out);
	}
}

/* In a formula, the events of its group are E0, E1... */
static int put_metrics(FILE *out, const struct pmg_group *group)
{
	char(*names)[24] PMG_AUTO_FREE = calloc(group->events.count + 1, sizeof(*names));
	const char **labels PMG_AUTO_FREE = calloc(group->events.count + 1, sizeof(*labels));
	if (!names || !labels)
		return -ENOMEM;
	for (size_t e = 0; e < group->events.count; e++) {
		snprintf(names[e], sizeof(names[e]), "E%zu", e);
		labels[e] = names[e];
	}

	for (size_t i = 0; i < group->n_metrics; i++) {
		const struct pmg_group_metric *metric = &group->metrics[i];
		char *text PMG_AUTO_FREE = NULL;
		struct pmg_error why = { "" };

		if (metric->formula &&
		    pmg_formula_print(metric->formula, labels, &text, &why) == -ENOMEM)
			return -ENOMEM;
		fputs(i ? ",\n   " : "\n   ", out);
		pmg_json_put_text(out, "{\"name\": ", metric->name);
		pmg_json_put_text(out, ", \"unit\": ", metric->unit);
		if (text)
			pmg_json_put_text(out, ", \"formula\": ", text);
		else
			pmg_json_put_text(out, ", \"fault\": ", metric->fault ?: why.message);
		if (metric->note)
			pmg_json_put_text(out, ", \"note\": ", metric->note);
		put_flag(out, "whole_core", metric->is_of_whole_core);
		fputc('}', out);
	}
	return 0;
}

static int put_groups(FILE *out, const struct pmg_lease *lease, const struct pmg_result *result)
{
	int r = 0;

	fputs(",\n \"groups\": [", out);
	for (size_t g = 0; g < lease->n_groups && g < result->n_groups && r == 0; g++) {
		const struct pmg_group *group = lease->groups[g];

		pmg_json_put_text(out, g ? ",\n  {\"name\": " : "\n  {\"name\": ", group->name);
		fprintf(out, ", \"least_scope\": \"%s\", \"events\": [",
			pmg_scope_names[group->least_scope]);
		put_events(out, lease, group, &result->counts[result->groups[g].counts.first]);
		fputs("], \"formulas\": [", out);
		r = put_metrics(out, group);
		fputs("]}", out);
	}
	fputc(']', out);
	return r;
}

static void put_launch(FILE *out, const struct pmg_launch *launch)
{
	pmg_json_put_text(out, ",\n \"job\": {\"id\": ", launch->job);
	pmg_json_put_text(out, ", \"step\": ", launch->step);
	if (launch->rank >= 0)
		fprintf(out, ", \"rank\": %" PRId64, launch->rank);
	if (launch->size > 0)
		fprintf(out, ", \"ranks\": %" PRId64, launch->size);
	fputc('}', out);
}

int pmg_basis_of_run(FILE *out, const struct pmg_report *report)
{
	const struct pmg_result *result = report->result;
	const struct pmg_lease *lease = report->lease;

	if (report->launch)
		put_launch(out, report->launch);
	if (!lease || !lease->selection)
		return 0;

	const struct pmg_machine *machine = lease->selection->machine;
	uint64_t end_ns = 0;
	for (size_t i = 0; i < result->n_counts; i++)
		end_ns = result->counts[i].read_ns > end_ns ? result->counts[i].read_ns : end_ns;
	fprintf(out,
		",\n \"daemon\": \"%016" PRIx64 "\", \"end_ns\": %" PRIu64
		", \"base_hz\": %" PRIu64,
		machine->daemon, end_ns, machine->pmu.base_hz);
	put_flag(out, "replayed", result->n_runs);
	fputs(",\n \"cpus\": [", out);
	for (size_t i = 0; i < result->n_cpus; i++)
		fprintf(out, i ? ",%u" : "%u", result->cpus[i]);
	fputc(']', out);
	put_topology(out, machine);
	return put_groups(out, lease, result);
}
