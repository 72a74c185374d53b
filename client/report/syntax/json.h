/*
 * Writes JSON as it goes, since a large job has millions of values. It allocates nothing, so only
 * the stream can fail. Invalid UTF-8 becomes U+FFFD.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum pmg_json_layout {
	PMG_JSON_LINES,	   /* a new line wherever pmg_json_line() asks for one */
	PMG_JSON_ONE_LINE, /* for JSON Lines */
	PMG_JSON_IN_HTML,  /* no spaces, and no '<', which could end the script element */
	PMG_JSON_STRINGS,  /* a NUL ends each key and value, for json_columns.h */
};

/* Starts with @out and @layout alone. */
struct pmg_json {
	FILE *out;
	enum pmg_json_layout layout;
	unsigned depth;
	uint64_t lists; /* a bit for each depth that is a list, and not an object */
	bool needs_comma, needs_line;
};

/* Each of these writes a member of an object or, if @key is NULL, an item of a list. */
void pmg_json_object(struct pmg_json *json, const char *key);
void pmg_json_list(struct pmg_json *json, const char *key);
/* A NULL @text becomes null. */
void pmg_json_string(struct pmg_json *json, const char *key, const char *text);
void pmg_json_unsigned(struct pmg_json *json, const char *key, uint64_t number);
void pmg_json_signed(struct pmg_json *json, const char *key, int64_t number);
void pmg_json_bool(struct pmg_json *json, const char *key, bool is_true);
void pmg_json_null(struct pmg_json *json, const char *key);
/* A number that is not finite becomes null. Any other reads back as the same double. */
void pmg_json_real(struct pmg_json *json, const char *key, double number);
void pmg_json_rounded(struct pmg_json *json, const char *key, double number, int digits);

/* A value that another writer has written to @text. */
void pmg_json_written(struct pmg_json *json, const char *key, const char *text);

/* These leave the member out if the text is empty, or the flag is not set. */
void pmg_json_optional(struct pmg_json *json, const char *key, const char *text);
void pmg_json_flag(struct pmg_json *json, const char *key, bool is_set);

/* Ends the innermost object or list. The outermost one ends its line too. */
void pmg_json_end(struct pmg_json *json);

/* Has the next member or item begin a line. */
void pmg_json_line(struct pmg_json *json);
/* Begins an object in a list, on a line of its own. */
void pmg_json_row(struct pmg_json *json);
