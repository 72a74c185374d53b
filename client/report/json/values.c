#include "client/analysis/verdict.h"
#include "client/report/json/json.h"
#include "client/result/empty_pair.h"
#include "client/result/notes.h"

void pmg_json_column(struct pmg_json *json, const char *group, const struct pmg_column *column)
{
	pmg_json_string(json, "group", group);
	pmg_json_string(json, column->is_metric ? "name" : "event", column->name);
	if (column->is_metric || *column->unit)
		pmg_json_string(json, "unit", column->unit);
}

void pmg_json_value(struct pmg_json *json, const char *key, const struct pmg_number *number)
{
	if (!pmg_has_number(number))
		pmg_json_null(json, key);
	else if (number->is_count)
		pmg_json_unsigned(json, key, number->count);
	else
		pmg_json_real(json, key, number->value);
}

void pmg_json_number(struct pmg_json *json, const struct pmg_number *number)
{
	pmg_json_value(json, "value", number);
	pmg_json_string(json, "status", pmg_status_name(number->status));
	if (number->status == PMG_SCALED)
		pmg_json_real(json, "coverage", number->coverage);
	pmg_json_optional(json, "reason", number->reason);
	if (number->status != PMG_OK)
		pmg_json_optional(json, "fault", pmg_fault_name(number->fault));
	pmg_json_optional(json, "note", number->note);
}

void pmg_json_note_flags(struct pmg_json *json, uint16_t notes)
{
	for (unsigned note = 0; notes >> note; note++)
		pmg_json_flag(json, pmg_note_name(note), notes & PMG_NOTE_BIT(note));
}

void pmg_json_repeats(struct pmg_json *json, const struct pmg_spread *spread)
{
	if (!spread->n)
		return;
	pmg_json_object(json, "repeats");
	pmg_json_unsigned(json, "n", spread->n);
	pmg_json_real(json, "stddev", pmg_spread_stddev(spread));
	pmg_json_real(json, "min", spread->min);
	pmg_json_real(json, "max", spread->max);
	pmg_json_end(json);
}

void pmg_json_marks(struct pmg_json *json, const struct pmg_number *share)
{
	pmg_json_bool(json, "above_threshold", share->is_above);
	pmg_json_bool(json, "bottleneck", share->is_bottleneck);
}

void pmg_json_topdown(struct pmg_json *json, const struct pmg_schema *schema, size_t column,
		      const struct pmg_number *share)
{
	const struct pmg_column_topdown *node = &schema->columns[column].topdown;

	if (!node->level)
		return;
	pmg_json_unsigned(json, "level", node->level);
	pmg_json_string(json, "parent",
			node->parent == PMG_NO_PARENT ? NULL : schema->columns[node->parent].name);
	pmg_json_marks(json, share);
}

void pmg_json_command(struct pmg_json *json, const struct pmg_result *result)
{
	pmg_json_list(json, "command");
	for (size_t i = 0; i < result->n_command_words; i++)
		pmg_json_string(json, NULL, result->command[i]);
	pmg_json_end(json);
}

void pmg_json_warning_texts(struct pmg_json *json, const char *key, const struct pmg_result *result)
{
	pmg_json_list(json, key);
	for (size_t i = 0; i < result->n_warnings; i++) {
		pmg_json_line(json);
		pmg_json_string(json, NULL, result->warnings[i].text);
	}
	pmg_json_end(json);
}

void pmg_json_pairs(struct pmg_json *json, const struct pmg_pairs *pairs)
{
	pmg_json_unsigned(json, "calls", pairs->calls);
	pmg_json_unsigned(json, "migrated", pairs->migrated);
	if (pmg_preempted_is_unknown(pairs))
		pmg_json_null(json, "preempted");
	else
		pmg_json_unsigned(json, "preempted", pairs->preempted);
}

void pmg_json_rank_ranges(struct pmg_json *json, const char *key,
			  const struct pmg_rank_range *ranges, size_t n)
{
	pmg_json_list(json, key);
	for (size_t i = 0; i < n; i++) {
		pmg_json_list(json, NULL);
		pmg_json_signed(json, NULL, ranges[i].first);
		pmg_json_signed(json, NULL, ranges[i].last);
		pmg_json_end(json);
	}
	pmg_json_end(json);
}

int pmg_json_verdict(struct pmg_json *json, struct pmg_numbers *numbers)
{
	struct pmg_ceilings ceilings;
	struct pmg_verdict verdict;

	if (!pmg_is_summary(numbers->result) || numbers->result->is_sample)
		return 0;
	if (pmg_summary_ceilings(numbers->result, &ceilings) < 0 ||
	    pmg_judge(numbers, &ceilings, &verdict) < 0)
		return -ENOMEM;

	const char *text = pmg_arena_format(&numbers->arena, *verdict.advice ? "%s %s" : "%s",
					    verdict.finding, verdict.advice);
	pmg_json_line(json);
	pmg_json_object(json, "verdict");
	pmg_json_string(json, "bound", pmg_bound_name(verdict.bound));
	pmg_json_string(json, "text", text);
	pmg_json_end(json);
	return numbers->arena.out_of_memory ? -ENOMEM : 0;
}

void pmg_json_empty_pair(struct pmg_json *json, const struct pmg_result *result)
{
	const struct pmg_schema *schema = result->schema;

	if (!result->markers.empty_pair.is_measured)
		return;
	pmg_json_line(json);
	pmg_json_object(json, "empty_pair");
	pmg_json_real(json, "seconds", result->markers.empty_pair.seconds);
	pmg_json_list(json, "counts");
	for (size_t e = 0; e < schema->n_events; e++) {
		const struct pmg_number *count = pmg_empty_pair_count(result, e);

		if (!count)
			continue;
		pmg_json_row(json);
		pmg_json_column(json, pmg_group_name(schema, e), &schema->columns[e]);
		pmg_json_unsigned(json, "index", e);
		pmg_json_value(json, "value", count);
		pmg_json_end(json);
	}
	pmg_json_end(json);
	pmg_json_end(json);
}
