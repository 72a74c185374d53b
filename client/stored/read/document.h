/*
 * A stored file as a series of JSON objects, and reading from one without a check after every key.
 * Parsed JSON takes ten times the room of its text, so long lists are parsed item by item.
 */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "client/result/result.h"

#define PMG_MAX_STORED_OBJECT (1ULL << 30) /* bytes */

/* A piece of the text. */
struct slice {
	const char *at, *end;
};

enum long_list {
	LIST_COUNTS,
	LIST_METRICS,
	LIST_REGIONS,
	LIST_REGION_TOTALS,
	LIST_HOSTS,
	LIST_RANKS,
	LIST_REPEATED_RUNS,
	N_LONG_LISTS,
};

struct document {
	const char *path;
	FILE *file;
	bool has_line_each; /* as in JSON Lines: an object that a newline cuts short is damaged */

	char *text; /* the object at hand, and whatever has been read past it */
	size_t length, start, end;
	size_t line; /* on which that object begins */

	json_t *root;			  /* its members but the long lists, once it is parsed */
	struct slice lists[N_LONG_LISTS]; /* what is left of each */
	json_t *item;			  /* the last that was taken from one */

	/* The first fault ends the reading. */
	int code;
	struct pmg_error why;
};

/* Close it in either case. */
bool pmg_document_open(struct document *document, const char *path);
void pmg_document_close(struct document *document);

enum found {
	FOUND_OBJECT,
	FOUND_DAMAGE, /* in a file that @has_line_each: a line that is no whole object */
	FOUND_TORN,   /* the file ends inside an object */
	FOUND_END,    /* or a fault */
};

enum found pmg_document_next(struct document *document);
/* False if the file is a pipe. */
bool pmg_document_rewind(struct document *document);

/* Whether the object at hand has this "type". It need not be parsed. */
bool pmg_document_is(const struct document *document, const char *type);
bool pmg_document_parse(struct document *document);

/* The next item of a long list, which lasts until the next call. NULL at its end, or on a fault. */
json_t *pmg_document_item(struct document *document, enum long_list list);

/*
 * Makes @inner a parsed document of the next item of a long list, for an item that has long lists
 * of its own. False at the list's end, or on a fault. Otherwise, leave it before the next call.
 */
bool pmg_document_enter(struct document *document, enum long_list list, struct document *inner);
/* A fault of @inner becomes that of @document. */
void pmg_document_leave(struct document *document, struct document *inner);

__attribute__((format(printf, 2, 3))) void pmg_document_fail(struct document *document,
							     const char *format, ...);
void pmg_document_reject(struct document *document, const char *key);
void pmg_document_lacks_memory(struct document *document);

/* keys.c */

/* These reject a key that is missing or faulty, and then give "", 0 or NULL. */
const char *pmg_need_text(struct document *document, const json_t *object, const char *key);
uint64_t pmg_need_whole(struct document *document, const json_t *object, const char *key,
			uint64_t most);
/* An index into @n items. */
size_t pmg_need_index(struct document *document, const json_t *object, const char *key, size_t n);
double pmg_need_seconds(struct document *document, const json_t *object, const char *key);
json_t *pmg_need_list(struct document *document, const json_t *object, const char *key);
unsigned pmg_need_scope(struct document *document, const json_t *object, const char *key);
/* The @index-th item of @list, which is the number of a CPU or a domain. */
uint32_t pmg_need_id(struct document *document, const json_t *list, size_t index, const char *key);
/* A value's number, status and remarks, with its words in @result. A bare number is ok. */
struct pmg_number pmg_need_number(struct document *document, const json_t *value,
				  const struct pmg_column *column, struct pmg_result *result);

/* For keys that may be absent: these then give "", 0 or false. */
const char *pmg_text_of(const json_t *object, const char *key);
/* A copy that lives as long as @result. */
const char *pmg_kept_text(struct pmg_result *result, const json_t *object, const char *key);
uint64_t pmg_whole_of(const json_t *object, const char *key);
double pmg_real_of(const json_t *object, const char *key);
bool pmg_flag_of(const json_t *object, const char *key);
enum pmg_fault pmg_fault_of(const json_t *object);
