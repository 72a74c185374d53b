#pragma once

#include <jansson.h>

/* json_string(), but text that is not UTF-8 is repaired instead of refused. */
json_t *pmg_json_text(const char *text);
