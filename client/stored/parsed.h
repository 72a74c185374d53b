/* JSON that jansson has parsed. It only reads; report/syntax/json.h writes. */
#pragma once

#include <jansson.h>

/* The text under @key, or "". */
static inline const char *pmg_text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}
