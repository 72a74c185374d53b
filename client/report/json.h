#pragma once

#include <jansson.h>

/* json_string(), but text that is not UTF-8 is repaired instead of refused. */
json_t *pmg_json_text(const char *text);

/* The text under @key, or "". */
static inline const char *pmg_text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

/* A list that could not grow becomes NULL, which fails whatever it is packed into. */
void pmg_json_append(json_t **list, json_t *item);

/* Prints @document, which is NULL if memory ran out, and lets go of it. Returns 0 or -errno. */
int pmg_json_print(FILE *out, json_t *document);

struct pmg_report;
/* Members of a result, without braces: what is known before a run, the values, and all of them. */
int pmg_json_put_description(FILE *out, const struct pmg_report *report);
int pmg_json_put_values(FILE *out, const struct pmg_report *report);
int pmg_json_put_result(FILE *out, const struct pmg_report *report);
/* For streams: these write @before, and then the value. A number that is not finite is null. */
void pmg_json_put_text(FILE *out, const char *before, const char *text);
void pmg_json_put_real(FILE *out, const char *before, double value);

struct pmg_machine;
/* The caller's grants and CPUs. */
json_t *pmg_json_caller(const struct pmg_machine *machine);
