#include "client/base/arena.h"

#include <search.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK_SIZE 4096
#define ALIGNMENT _Alignof(max_align_t)

struct pmg_arena_block {
	struct pmg_arena_block *next;
	size_t size, used;
	max_align_t data[];
};

/* A large item gets a block of its own, behind the one that small items are still filling. */
static struct pmg_arena_block *add_block(struct pmg_arena *arena, size_t size)
{
	bool is_large = size > BLOCK_SIZE / 4;
	struct pmg_arena_block **link = &arena->blocks;

	if (!is_large)
		size = BLOCK_SIZE;
	else if (arena->blocks)
		link = &arena->blocks->next;

	struct pmg_arena_block *block = calloc(1, sizeof(*block) + size);
	if (!block)
		return NULL;
	block->size = size;
	block->next = *link;
	*link = block;
	return block;
}

void *pmg_arena_alloc(struct pmg_arena *arena, size_t n, size_t item_size)
{
	struct pmg_arena_block *block = arena->blocks;
	size_t size;

	if (__builtin_mul_overflow(n, item_size, &size) || size > SIZE_MAX / 2) {
		arena->out_of_memory = true;
		return NULL;
	}
	size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	if (!block || size > block->size - block->used)
		block = add_block(arena, size);
	if (!block) {
		arena->out_of_memory = true;
		return NULL;
	}

	char *room = (char *)block->data + block->used;
	block->used += size;
	return room;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

const char *pmg_arena_text(struct pmg_arena *arena, const char *text)
{
	if (!text || !*text)
		return "";

	char **found = tfind(text, &arena->texts, compare_texts);
	if (found)
		return *found;

	size_t size = strlen(text) + 1;
	char *copy = pmg_arena_alloc(arena, size, 1);
	if (copy && tsearch(memcpy(copy, text, size), &arena->texts, compare_texts))
		return copy;
	arena->out_of_memory = true;
	return "";
}

const char *pmg_arena_format(struct pmg_arena *arena, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0) {
		arena->out_of_memory = true;
		return "";
	}

	const char *kept = pmg_arena_text(arena, text);
	free(text);
	return kept;
}

static void leave_text(void *text)
{
	(void)text;
}

void pmg_arena_clear(struct pmg_arena *arena)
{
	tdestroy(arena->texts, leave_text);
	while (arena->blocks) {
		struct pmg_arena_block *next = arena->blocks->next;

		free(arena->blocks);
		arena->blocks = next;
	}
	*arena = (struct pmg_arena){ 0 };
}
