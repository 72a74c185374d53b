#include "client/result/result.h"

#include <string.h>

#include "client/result/repeats.h"
#include "client/result/views.h"

struct pmg_result *pmg_result_new(struct pmg_schema *schema)
{
	struct pmg_result *result = malloc(sizeof(*result));

	if (!result)
		return NULL;
	*result = (struct pmg_result){
		.schema = schema ? pmg_schema_share(schema) : NULL,
		.source = "",
		.arch = "",
		.brand = "",
		.launch = { .job = "", .step = "", .rank = -1 },
		.markers = { .path = "", .text = "", .n_passes = 1 },
	};
	return result;
}

void pmg_result_free(struct pmg_result *result)
{
	if (!result)
		return;
	pmg_views_free(result->views);
	pmg_job_free(result->job);
	if (result->repeats)
		pmg_repeats_clear(result->repeats);
	pmg_section_clear(&result->run);
	for (size_t i = 0; i < result->n_regions; i++)
		pmg_section_clear(&result->regions[i]);
	free(result->regions);
	free(result->hosts);
	free(result->warnings);
	pmg_schema_release(result->schema);
	pmg_arena_clear(&result->arena);
	free(result);
}

struct pmg_host *pmg_result_add_host(struct pmg_result *result, const char *name)
{
	struct pmg_host *host = PMG_RESULT_APPEND(result, result->hosts, result->n_hosts);

	if (!host)
		return NULL;
	host->name = pmg_arena_text(&result->arena, name);
	host->n_ranks = 1;
	host->n_passes = 1;
	return host;
}

void pmg_result_warn(struct pmg_result *result, struct pmg_warning warning)
{
	struct pmg_warning *kept = PMG_RESULT_APPEND(result, result->warnings, result->n_warnings);

	if (!kept)
		return;
	*kept = warning;
	kept->kind = pmg_arena_text(&result->arena, warning.kind);
	kept->text = pmg_arena_text(&result->arena, warning.text);
}

void pmg_result_set_command(struct pmg_result *result, const char *const *words, size_t n)
{
	if (!PMG_ARENA_ARRAY(&result->arena, result->command, n))
		return;
	for (size_t i = 0; i < n; i++)
		result->command[i] = pmg_arena_text(&result->arena, words[i]);
	result->n_command_words = n;
}

void pmg_result_set_launch(struct pmg_result *result, const struct pmg_launch *launch)
{
	result->launch = *launch;
	result->launch.job = pmg_arena_text(&result->arena, launch->job);
	result->launch.step = pmg_arena_text(&result->arena, launch->step);
}

struct pmg_number pmg_result_keep_number(struct pmg_result *result, struct pmg_number number)
{
	number.reason = pmg_arena_text(&result->arena, number.reason);
	number.note = pmg_arena_text(&result->arena, number.note);
	return number;
}

struct pmg_reading pmg_result_keep_reading(struct pmg_result *result, struct pmg_reading reading)
{
	reading.reason = pmg_arena_text(&result->arena, reading.reason);
	reading.counter_name = pmg_arena_text(&result->arena, reading.counter_name);
	return reading;
}

bool pmg_result_follows_threads(const struct pmg_result *result)
{
	return result->schema->n_events && result->schema->columns[0].scope == PMG_SCOPE_COMMAND;
}

bool pmg_result_is_simulated(const struct pmg_result *result)
{
	return pmg_is_simulated(result->source);
}

size_t pmg_result_count_cpus(const struct pmg_result *result)
{
	if (result->repeats)
		result = result->repeats->runs[0];
	return result->job ? result->job->n_cpus : pmg_section_count_cpus(&result->run);
}

bool pmg_have_same_command(const struct pmg_result *a, const struct pmg_result *b)
{
	if (a->n_command_words != b->n_command_words)
		return false;
	for (size_t i = 0; i < a->n_command_words; i++)
		if (strcmp(a->command[i], b->command[i]) != 0)
			return false;
	return true;
}

const struct pmg_section *pmg_result_find_region(const struct pmg_result *result,
						 const struct pmg_section *like, size_t hint)
{
	for (size_t i = 0; i < result->n_regions; i++) {
		const struct pmg_section *region = &result->regions[(hint + i) % result->n_regions];

		if (region->pass == like->pass && strcmp(region->name, like->name) == 0)
			return region;
	}
	return NULL;
}

struct pmg_span pmg_section_groups(const struct pmg_result *result,
				   const struct pmg_section *section)
{
	const struct pmg_schema *schema = result->schema;
	size_t n = schema->n_groups;

	if (!pmg_is_region(section))
		return (struct pmg_span){ 0, n };
	if (result->markers.n_passes > 1)
		return (struct pmg_span){ section->pass, 1 };

	/* Software events beside the daemon's come last, and markers do not read them. */
	while (n && !pmg_result_follows_threads(result) &&
	       schema->columns[schema->groups[n - 1].events.first].scope == PMG_SCOPE_COMMAND)
		n--;
	return (struct pmg_span){ 0, n };
}

const char *pmg_sample_form_name(enum pmg_sample_form form)
{
	static const char *const names[] = {
		[PMG_SAMPLE_CPUS] = "cpus",
		[PMG_SAMPLE_COLUMNS] = "columns",
		[PMG_SAMPLE_SOCKETS] = "sockets",
		[PMG_SAMPLE_TOTALS] = "totals",
	};

	return names[form];
}

enum pmg_sample_form pmg_sample_form_named(const char *name)
{
	enum pmg_sample_form form = 0;

	while (form < PMG_N_SAMPLE_FORMS && strcmp(name, pmg_sample_form_name(form)) != 0)
		form++;
	return form;
}
