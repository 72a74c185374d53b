/* Many objects of one kind as a single one, so that what they share is written only once. */
#pragma once

#include "client/report/syntax/json.h"

/* Writes the members of the @index-th object. They hold no object and no list. */
typedef void pmg_json_members(struct pmg_json *json, const void *context, size_t index);

/*
 * Writes the members of @n objects into the one that the caller has begun. A key has its value if
 * that is the same in all of them. Otherwise it has a list of @n values, with null for an object
 * that lacks the key. Returns 0 or -ENOMEM.
 */
int pmg_json_columns(struct pmg_json *json, pmg_json_members *members, const void *context,
		     size_t n);
