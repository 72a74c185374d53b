/* Memory that is released all at once. A failure is remembered, so one check at the end serves. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Starts as all zeros. */
struct pmg_arena {
	struct pmg_arena_block *blocks;
	void *texts; /* a tsearch() tree, by which equal texts are kept once */
	bool out_of_memory;
};

/* Zeroed room for @n items, or NULL. */
void *pmg_arena_alloc(struct pmg_arena *arena, size_t n, size_t item_size);
#define PMG_ARENA_ARRAY(arena, array, n) ((array) = pmg_arena_alloc(arena, n, sizeof(*(array))))

/* These give a copy that lives as long as the arena. For NULL, and on failure, they give "". */
const char *pmg_arena_text(struct pmg_arena *arena, const char *text);
__attribute__((format(printf, 2, 3))) const char *pmg_arena_format(struct pmg_arena *arena,
								   const char *format, ...);

void pmg_arena_clear(struct pmg_arena *arena);
