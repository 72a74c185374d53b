#include "client/report/syntax/json_columns.h"

#include <string.h>

#include "client/base/arena.h"
#include "client/base/array.h"
#include "client/base/error.h"

struct column {
	const char *key;
	const char **values; /* as JSON text, one for each object; NULL where it lacks the key */
};

struct table {
	struct column *columns;
	size_t n_columns;
	size_t n_objects;
	struct pmg_arena arena;
};

static void clear_table(struct table *table)
{
	free(table->columns);
	pmg_arena_clear(&table->arena);
}

/* It makes the column if the key is new. NULL if memory runs out. */
static struct column *column_of(struct table *table, const char *key)
{
	for (size_t i = 0; i < table->n_columns; i++)
		if (strcmp(table->columns[i].key, key) == 0)
			return &table->columns[i];

	struct column *column = PMG_APPEND(table->columns, table->n_columns);
	if (!column || !PMG_ARENA_ARRAY(&table->arena, column->values, table->n_objects))
		return NULL;
	column->key = key;
	return column;
}

/*
 * Gives the members of all objects as a series of strings: a key, its value, the next key, and so
 * on. An empty key ends each object. NULL if memory runs out.
 */
static char *write_strings(pmg_json_members *members, const void *context, size_t n)
{
	char *text PMG_AUTO_FREE = NULL;
	size_t length;
	FILE *memory = open_memstream(&text, &length);

	if (!memory)
		return NULL;
	for (size_t i = 0; i < n; i++) {
		struct pmg_json json = { memory, PMG_JSON_STRINGS };

		members(&json, context, i);
		if (json.needs_comma)
			putc('\0', memory);
		putc('\0', memory);
	}

	bool is_whole = !ferror(memory);
	return fclose(memory) == 0 && is_whole ? PMG_TAKE(text) : NULL;
}

static const char *next_string(const char *text)
{
	return text + strlen(text) + 1;
}

static bool fill_table(struct table *table, const char *strings)
{
	const char *key = strings;

	for (size_t i = 0; i < table->n_objects; i++) {
		for (; *key; key = next_string(next_string(key))) {
			struct column *column = column_of(table, key);

			if (!column)
				return false;
			column->values[i] = next_string(key);
		}
		key = next_string(key);
	}
	return true;
}

static bool is_constant(const struct column *column, size_t n)
{
	for (size_t i = 0; i < n; i++)
		if (!column->values[i] || strcmp(column->values[i], column->values[0]) != 0)
			return false;
	return true;
}

int pmg_json_columns(struct pmg_json *json, pmg_json_members *members, const void *context,
		     size_t n)
{
	char *strings PMG_AUTO_FREE = write_strings(members, context, n);
	struct table table PMG_CLEANUP(clear_table) = { .n_objects = n };

	if (!strings || !fill_table(&table, strings))
		return -ENOMEM;
	for (size_t c = 0; c < table.n_columns; c++) {
		const struct column *column = &table.columns[c];

		if (is_constant(column, n)) {
			pmg_json_written(json, column->key, column->values[0]);
			continue;
		}
		pmg_json_list(json, column->key);
		for (size_t i = 0; i < n; i++)
			pmg_json_written(json, NULL, column->values[i] ?: "null");
		pmg_json_end(json);
	}
	return 0;
}
