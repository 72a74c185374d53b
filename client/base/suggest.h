/* "Did you mean": the few names that are nearest to a mistyped one, whatever the letter case. */
#pragma once

#include <stddef.h>

#define PMG_SUGGESTIONS 3
#define PMG_SUGGEST_NAME_SIZE 96 /* longer names are neither matched nor suggested */

/* Set .typed, leave the rest zero, and offer each known name. */
struct pmg_suggest {
	const char *typed;
	size_t count;
	struct {
		char name[PMG_SUGGEST_NAME_SIZE];
		unsigned distance;
	} best[PMG_SUGGESTIONS];
	char text[PMG_SUGGESTIONS * (PMG_SUGGEST_NAME_SIZE + 4) + 32];
};

void pmg_suggest_offer(struct pmg_suggest *suggest, const char *name);

/* " (did you mean A, B or C?)", or "" if no name is near. */
const char *pmg_suggest_text(struct pmg_suggest *suggest);
