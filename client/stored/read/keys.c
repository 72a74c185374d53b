/* The values under the keys of a stored object. */
#include <math.h>
#include <string.h>

#include "client/result/notes.h"
#include "client/stored/read/document.h"

#define MOST_SECONDS 1e9

const char *pmg_text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

double pmg_real_of(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

bool pmg_flag_of(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

/* Tools that keep numbers as doubles, as jq does, write a large one with an exponent. */
static bool to_whole(const json_t *json, uint64_t *whole)
{
	double real = json_number_value(json);

	if (!json_is_number(json) || real < 0 || real != floor(real))
		return false;
	if (json_is_real(json) && real >= 0x1p63)
		return false;
	*whole = json_is_integer(json) ? (uint64_t)json_integer_value(json) : (uint64_t)real;
	return true;
}

uint64_t pmg_whole_of(const json_t *object, const char *key)
{
	uint64_t whole;

	return to_whole(json_object_get(object, key), &whole) ? whole : 0;
}

enum pmg_fault pmg_fault_of(const json_t *object)
{
	const char *name = pmg_text_of(object, "fault");

	for (enum pmg_fault fault = 0; fault < PMG_N_FAULTS; fault++)
		if (strcmp(name, pmg_fault_name(fault)) == 0)
			return fault;
	return PMG_FAULT_NONE;
}

const char *pmg_need_text(struct document *document, const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	if (!text)
		pmg_document_reject(document, key);
	return text ?: "";
}

static uint64_t need_whole(struct document *document, const json_t *json, const char *key,
			   uint64_t most)
{
	uint64_t whole;

	if (to_whole(json, &whole) && whole <= most)
		return whole;
	pmg_document_reject(document, key);
	return 0;
}

uint64_t pmg_need_whole(struct document *document, const json_t *object, const char *key,
			uint64_t most)
{
	return need_whole(document, json_object_get(object, key), key, most);
}

size_t pmg_need_index(struct document *document, const json_t *object, const char *key, size_t n)
{
	return need_whole(document, n ? json_object_get(object, key) : NULL, key, n - 1);
}

uint32_t pmg_need_id(struct document *document, const json_t *list, size_t index, const char *key)
{
	return (uint32_t)need_whole(document, json_array_get(list, index), key, WIRE_MAX_CPUS - 1);
}

double pmg_need_seconds(struct document *document, const json_t *object, const char *key)
{
	const json_t *json = json_object_get(object, key);
	double seconds = json_number_value(json);

	if (json_is_number(json) && seconds >= 0 && seconds < MOST_SECONDS)
		return seconds;
	pmg_document_reject(document, key);
	return 0;
}

json_t *pmg_need_list(struct document *document, const json_t *object, const char *key)
{
	json_t *list = json_object_get(object, key);

	if (json_is_array(list))
		return list;
	pmg_document_reject(document, key);
	return NULL;
}

unsigned pmg_need_scope(struct document *document, const json_t *object, const char *key)
{
	const char *name = pmg_text_of(object, key);

	for (unsigned scope = 0; scope < PMG_N_RESULT_SCOPES; scope++)
		if (strcmp(name, pmg_scope_name(scope)) == 0 && scope != PMG_SCOPE_THREAD &&
		    scope != PMG_SCOPE_HOST)
			return scope;
	pmg_document_reject(document, key);
	return PMG_SCOPE_CPU;
}

static enum pmg_status need_status(struct document *document, const json_t *value)
{
	const char *name = pmg_text_of(value, "status");

	for (enum pmg_status status = PMG_OK; status <= PMG_UNAVAILABLE; status++)
		if (strcmp(name, pmg_status_name(status)) == 0)
			return status;
	pmg_document_reject(document, "status");
	return PMG_UNAVAILABLE;
}

struct pmg_number pmg_need_number(struct document *document, const json_t *value,
				  const struct pmg_column *column, struct pmg_result *result)
{
	bool is_bare = json_is_number(value);
	const json_t *json = is_bare ? value : json_object_get(value, "value");
	struct pmg_number number =
		pmg_number_missing(is_bare ? PMG_OK : need_status(document, value),
				   pmg_fault_of(value), pmg_text_of(value, "reason"));

	number.note = pmg_text_of(value, "note");
	for (enum pmg_note note = 0; *number.note && note < PMG_N_NOTES; note++)
		if (pmg_flag_of(value, pmg_note_name(note)))
			number.notes |= PMG_NOTE_BIT(note);
	number.is_above = pmg_flag_of(value, "above_threshold");
	number.is_bottleneck = pmg_flag_of(value, "bottleneck");
	if (pmg_has_number(&number)) {
		if (!json_is_number(json))
			pmg_document_reject(document, "value");
		number.value = json_number_value(json);
		number.coverage = number.status == PMG_OK ? 1 : pmg_real_of(value, "coverage");
		number.is_count = !column->is_metric && json_is_integer(json) &&
				  to_whole(json, &number.count);
	}
	return pmg_result_keep_number(result, number);
}

const char *pmg_kept_text(struct pmg_result *result, const json_t *object, const char *key)
{
	return pmg_arena_text(&result->arena, pmg_text_of(object, key));
}
