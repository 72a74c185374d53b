#include "client/result/result.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#define STRINGS_BLOCK 4096

struct pmg_strings {
	struct pmg_strings *next;
	size_t size, used;
	char text[];
};

const char *pmg_version(void)
{
	return PMG_VERSION;
}

const char *pmg_status_name(enum pmg_status status)
{
	static const char *const names[] = { "ok", "scaled", "disturbed", "unavailable" };

	return names[(unsigned)status < PMG_COUNT(names) ? status : PMG_UNAVAILABLE];
}

struct pmg_result *pmg_result_new(void)
{
	struct pmg_result *result = malloc(sizeof(*result));
	if (!result)
		return NULL;

	char host[HOST_NAME_MAX + 1] = "";
	gethostname(host, HOST_NAME_MAX);
	*result =
		(struct pmg_result){ .source = "accessd", .n_passes = 1, .arch = "", .brand = "" };
	result->host = pmg_result_keep(result, host);
	return result;
}

void pmg_result_free(struct pmg_result *result)
{
	if (!result)
		return;

	while (result->strings) {
		struct pmg_strings *next = result->strings->next;
		free(result->strings);
		result->strings = next;
	}
	free(result->cpus);
	free(result->groups);
	free(result->counts);
	free(result->copies);
	free(result->metrics);
	free(result->count_totals);
	free(result->metric_totals);
	free(result->marks);
	free(result);
}

const char *pmg_result_keep(struct pmg_result *result, const char *text)
{
	if (!text || !*text)
		return "";

	size_t size = strlen(text) + 1;
	struct pmg_strings *block = result->strings;
	if (!block || block->size - block->used < size) {
		block = malloc(sizeof(*block) + size + STRINGS_BLOCK);
		if (!block) {
			result->out_of_memory = true;
			return "";
		}
		*block = (struct pmg_strings){ result->strings, size + STRINGS_BLOCK, 0 };
		result->strings = block;
	}
	block->used += size;
	return memcpy(block->text + block->used - size, text, size);
}

struct pmg_value pmg_value_missing(enum pmg_status status, const char *reason)
{
	return (struct pmg_value){
		.group = "",
		.name = "",
		.unit = "",
		.counter = "",
		.scope = "",
		.reason = reason,
		.note = "",
		.value = NAN,
		.status = status,
	};
}

static void withhold(struct pmg_value *value, const char *reason)
{
	value->status = PMG_UNAVAILABLE;
	value->reason = reason;
	value->value = NAN;
}

void pmg_count_settle(struct pmg_count *count)
{
	struct pmg_value *value = &count->value;

	if (!count->running_ns) {
		withhold(value, "the event never had a counter while it was measured");
		return;
	}

	bool whole = count->level || count->running_ns >= count->enabled_ns;
	long double estimate =
		whole ? count->raw
		      : (long double)count->raw * count->enabled_ns / count->running_ns;
	if (!whole && estimate + 0.5L >= 0x1p64L) {
		withhold(value, "the event was counted too briefly to estimate its total");
		return;
	}

	value->status = whole ? PMG_OK : PMG_SCALED;
	value->reason = "";
	value->coverage = whole ? 1 : (double)count->running_ns / (double)count->enabled_ns;
	value->is_count = count->scale == 0;
	if (value->is_count)
		value->count = whole ? count->raw : (uint64_t)(estimate + 0.5L);
	value->value = value->is_count ? (double)value->count : (double)(estimate * count->scale);
}

int pmg_result_unmeasured(const struct pmg_asked *asked, size_t n, const char *reason,
			  struct pmg_result **out, struct pmg_error *err)
{
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = pmg_result_new();
	if (!result)
		return pmg_no_memory(err);

	result->groups = calloc(n + 1, sizeof(*result->groups));
	result->counts = calloc(n + 1, sizeof(*result->counts));
	result->count_totals = calloc(n + 1, sizeof(*result->count_totals));
	if (!result->groups || !result->counts || !result->count_totals)
		return pmg_no_memory(err);
	result->n_groups = result->n_counts = result->n_count_totals = n;

	struct pmg_value value =
		pmg_value_missing(PMG_UNAVAILABLE, pmg_result_keep(result, reason));
	value.scope = PMG_SCOPE_ALL_NAME;
	for (size_t i = 0; i < n; i++) {
		value.name = pmg_result_keep(result, asked[i].text);
		value.group = asked[i].is_metrics ? "Metrics" : "Custom";
		if (asked[i].is_group)
			value.group = value.name;
		result->groups[i] = (struct pmg_result_group){ .name = value.group,
							       .counts = { i, 1 },
							       .count_totals = { i, 1 } };
		result->counts[i].value = value;
		result->count_totals[i] = (struct pmg_total){
			.value = value,
			.part_scope = value.scope,
			.n_parts = 1,
			.n_missing = 1,
			.min = value,
			.max = value,
		};
	}
	if (result->out_of_memory)
		return pmg_no_memory(err);

	*out = PMG_TAKE(result);
	return 0;
}

const struct pmg_value *pmg_result_count(const struct pmg_result *result, size_t index)
{
	return index < result->n_counts ? &result->counts[index].value : NULL;
}

const struct pmg_value *pmg_result_metric(const struct pmg_result *result, size_t index)
{
	return index < result->n_metrics ? &result->metrics[index] : NULL;
}

const struct pmg_value *pmg_result_count_total(const struct pmg_result *result, size_t index)
{
	return index < result->n_count_totals ? &result->count_totals[index].value : NULL;
}

const struct pmg_value *pmg_result_metric_total(const struct pmg_result *result, size_t index)
{
	return index < result->n_metric_totals ? &result->metric_totals[index].value : NULL;
}

double pmg_result_seconds(const struct pmg_result *result)
{
	return result->seconds;
}

const char *pmg_result_source(const struct pmg_result *result)
{
	return result->source;
}
