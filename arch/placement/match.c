#include "arch/placement/match.h"

struct matching {
	struct pmg_want *owners[PMG_MAX_COUNTERS];
	uint32_t taken, visited;
};

/* From the top down: fixed counters come first, and the kernel allocates from the bottom up. */
static int best_of(const struct pmg_want *want, uint32_t counters)
{
	return 31 -
	       __builtin_clz(counters & want->preferred ? counters & want->preferred : counters);
}

static void give(struct matching *matching, struct pmg_want *want, int counter)
{
	want->counter = counter;
	matching->owners[counter] = want;
	matching->taken |= PMG_BIT(counter);
}

/* Takes a free counter, or one whose owner can move. Whoever has a counter keeps one. */
static bool augment(struct matching *matching, struct pmg_want *want)
{
	uint32_t candidates = want->counters & ~matching->taken;

	if (candidates) {
		give(matching, want, best_of(want, candidates));
		return true;
	}
	while ((candidates = want->counters & ~matching->visited)) {
		int counter = best_of(want, candidates);
		matching->visited |= PMG_BIT(counter);
		if (augment(matching, matching->owners[counter])) {
			give(matching, want, counter);
			return true;
		}
	}
	return false;
}

static bool place_class(struct matching *matching, struct pmg_want *wants, size_t n, bool optional)
{
	bool all = true;

	for (size_t i = 0; i < n; i++) {
		uint32_t wished = wants[i].counters & wants[i].preferred & ~matching->taken;
		if (wants[i].optional == optional && wished)
			give(matching, &wants[i], best_of(&wants[i], wished));
	}
	for (size_t i = 0; i < n; i++) {
		matching->visited = 0;
		if (wants[i].optional == optional && wants[i].counter < 0)
			all &= augment(matching, &wants[i]);
	}
	return all;
}

bool pmg_place(struct pmg_want *wants, size_t n)
{
	struct matching matching = { 0 };

	for (size_t i = 0; i < n; i++)
		wants[i].counter = -1;
	bool placed = place_class(&matching, wants, n, false);
	place_class(&matching, wants, n, true);
	return placed;
}
