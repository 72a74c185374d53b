/* The setting of a run: its command, node and launch, and the events and formulas of its groups. */
#include <inttypes.h>

#include "client/report/json/json.h"

static void put_identifier(struct pmg_json *json, const char *key, uint64_t identifier)
{
	char text[sizeof("0123456789abcdef")];

	snprintf(text, sizeof(text), "%016" PRIx64, identifier);
	pmg_json_string(json, key, text);
}

static void put_machine(struct pmg_json *json, const struct pmg_result *result)
{
	const struct pmg_host *host = result->hosts;

	pmg_json_line(json);
	pmg_json_object(json, "machine");
	pmg_json_string(json, "host", host->name);
	pmg_json_string(json, "arch", result->arch);
	pmg_json_string(json, "brand", result->brand);
	pmg_json_unsigned(json, "sockets", host->n_domains[PMG_SCOPE_SOCKET]);
	pmg_json_unsigned(json, "cpus", host->n_domains[PMG_SCOPE_CPU]);
	pmg_json_end(json);
}

static void put_launch(struct pmg_json *json, const struct pmg_launch *launch)
{
	pmg_json_line(json);
	pmg_json_object(json, "job");
	pmg_json_string(json, "id", launch->job);
	pmg_json_string(json, "step", launch->step);
	if (launch->rank >= 0)
		pmg_json_signed(json, "rank", launch->rank);
	if (launch->size > 0)
		pmg_json_signed(json, "ranks", launch->size);
	pmg_json_end(json);
}

static void put_cpus(struct pmg_json *json, const struct pmg_section *run)
{
	pmg_json_line(json);
	pmg_json_list(json, "cpus");
	for (size_t i = 0; i < run->n_places; i++)
		if (run->places[i].kind == PMG_PLACE_CPU)
			pmg_json_unsigned(json, NULL, run->places[i].cpu.domain[PMG_SCOPE_CPU]);
	pmg_json_end(json);
}

static void put_topology(struct pmg_json *json, const struct pmg_host *host)
{
	pmg_json_line(json);
	pmg_json_object(json, "topology");
	for (unsigned scope = 0; scope < PMG_N_SCOPES; scope++) {
		pmg_json_list(json, pmg_scope_name(scope));
		for (size_t i = 0; i < host->n_cpus; i++)
			pmg_json_unsigned(json, NULL, host->cpus[i].cpu.domain[scope]);
		pmg_json_end(json);
	}
	pmg_json_list(json, "node");
	for (size_t i = 0; i < host->n_cpus; i++)
		pmg_json_unsigned(json, NULL, host->cpus[i].cpu.node);
	pmg_json_end(json);
	pmg_json_end(json);
}

static void put_event(struct pmg_json *json, const struct pmg_column *column)
{
	pmg_json_row(json);
	pmg_json_string(json, "event", column->name);
	pmg_json_unsigned(json, "pmu", column->event.unit);
	pmg_json_string(json, "scope", pmg_scope_name(column->scope));
	pmg_json_flag(json, "all_slices", column->event.is_of_all_slices);
	pmg_json_flag(json, "level", column->event.is_level);
	pmg_json_flag(json, "averaged", column->combine != PMG_COMBINE_SUM);
	pmg_json_flag(json, "peak", column->event.is_peak);
	pmg_json_end(json);
}

static void put_formula(struct pmg_json *json, const struct pmg_column *column)
{
	pmg_json_row(json);
	pmg_json_string(json, "name", column->name);
	pmg_json_string(json, "unit", column->unit);
	pmg_json_optional(json, "formula", column->metric.text);
	pmg_json_optional(json, "fault", column->metric.fault);
	pmg_json_string(json, "combine", pmg_combine_names[column->combine]);
	pmg_json_optional(json, "note", column->metric.note);
	pmg_json_flag(json, "whole_core", column->metric.is_of_whole_core);
	if (column->topdown.level) {
		pmg_json_string(json, "summary", column->topdown.summary);
		pmg_json_optional(json, "threshold", column->topdown.threshold_text);
	}
	pmg_json_end(json);
}

static void put_group(struct pmg_json *json, const struct pmg_schema *schema,
		      const struct pmg_schema_group *group)
{
	pmg_json_row(json);
	pmg_json_string(json, "name", group->name);
	pmg_json_string(json, "least_scope", pmg_scope_name(group->least_scope));
	pmg_json_list(json, "events");
	for (size_t c = group->events.first; c < pmg_span_end(group->events); c++)
		put_event(json, &schema->columns[c]);
	pmg_json_end(json);
	pmg_json_list(json, "formulas");
	for (size_t c = group->metrics.first; c < pmg_span_end(group->metrics); c++)
		put_formula(json, &schema->columns[c]);
	pmg_json_end(json);
	pmg_json_end(json);
}

void pmg_json_setting(struct pmg_json *json, const struct pmg_result *result)
{
	const struct pmg_host *host = result->hosts;

	if (result->started > 0)
		pmg_json_rounded(json, "started", result->started, 16);
	pmg_json_string(json, "source", result->source);
	pmg_json_command(json, result);
	put_machine(json, result);
	if (result->launch.is_rank)
		put_launch(json, &result->launch);

	pmg_json_line(json);
	if (host->node)
		put_identifier(json, "node", host->node);
	put_identifier(json, "daemon", host->daemon);
	pmg_json_unsigned(json, "end_ns", host->end_ns);
	pmg_json_unsigned(json, "base_hz", result->base_hz);
	pmg_json_flag(json, "replayed", host->n_runs > 0);
	put_cpus(json, &result->run);
	put_topology(json, host);

	pmg_json_line(json);
	pmg_json_list(json, "groups");
	for (size_t i = 0; i < result->schema->n_groups; i++)
		put_group(json, result->schema, &result->schema->groups[i]);
	pmg_json_end(json);
}
