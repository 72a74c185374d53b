#include <search.h>
#include <stdarg.h>
#include <string.h>

#include "client/stored/file.h"

struct pmg_pool_block {
	struct pmg_pool_block *next;
	max_align_t data[];
};

void *pmg_pool_alloc(struct pmg_pool *pool, size_t n, size_t size)
{
	struct pmg_pool_block *block = calloc(1, sizeof(*block) + n * size);
	if (!block) {
		pool->out_of_memory = true;
		return NULL;
	}
	block->next = pool->blocks;
	pool->blocks = block;
	return block->data;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

const char *pmg_pool_text(struct pmg_pool *pool, const char *text)
{
	if (!text || !*text)
		return "";

	char **found = tfind(text, &pool->strings, compare_texts);
	if (found)
		return *found;
	char *copy = strdup(text);
	if (copy && tsearch(copy, &pool->strings, compare_texts))
		return copy;
	free(copy);
	pool->out_of_memory = true;
	return "";
}

const char *pmg_pool_format(struct pmg_pool *pool, const char *format, ...)
{
	char text[4096];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return pmg_pool_text(pool, text);
}

void pmg_pool_clear(struct pmg_pool *pool)
{
	while (pool->blocks) {
		struct pmg_pool_block *next = pool->blocks->next;
		free(pool->blocks);
		pool->blocks = next;
	}
	tdestroy(pool->strings, free);
	pool->strings = NULL;
}
