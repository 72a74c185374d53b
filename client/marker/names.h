/*
 * From a name to its handle, without a lock. The text is looked at every time, since a caller may
 * build different names in one buffer.
 */
#pragma once

#include <string.h>

#include "client/marker/instructions.h"
#include "client/marker/runtime.h"

/* At most a quarter full, so that the cost does not grow with the number of regions. */
#define NAME_BITS 16
#define NAME_SLOTS (1U << NAME_BITS)
_Static_assert(NAME_SLOTS >= 4 * PMG_MAX_REGIONS, "the table of names is too small");

extern struct pmg_region *pmg_regions[NAME_SLOTS] __attribute__((visibility("hidden")));
extern struct pmg_region *pmg_regions_by_index[PMG_MAX_REGIONS]
	__attribute__((visibility("hidden")));

struct name_key {
	size_t length;
	uint64_t head, tail;
};

static ALWAYS_INLINE uint64_t load_bytes(const char *at, size_t size)
{
	uint64_t word = 0;

	memcpy(&word, at, size);
	return word;
}

/* The two words overlap in a short name, so that nothing past its end is read. */
static ALWAYS_INLINE struct name_key key_of_name(const char *name)
{
	size_t n = strlen(name);

	if (n >= 8)
		return (struct name_key){ n, load_bytes(name, 8), load_bytes(name + n - 8, 8) };
	if (n >= 4)
		return (struct name_key){ n, load_bytes(name, 4), load_bytes(name + n - 4, 4) };
	return (struct name_key){ n, load_bytes(name, 1),
				  n >= 2 ? load_bytes(name + n - 2, 2) : 0 };
}

static ALWAYS_INLINE uint32_t slot_of_name(const char *name, struct name_key key)
{
	const uint64_t odd = 0x9e3779b97f4a7c15;
	uint64_t hash = key.head * odd;

	/* A product mixes upwards only, so the swap brings its best bits back down. */
	for (size_t end = 16; end < key.length; end += 8)
		hash = (__builtin_bswap64(hash) + load_bytes(name + end - 8, 8)) * odd;
	hash = (hash + key.tail) * odd;
	return (hash ^ hash >> 32) * odd >> (64 - NAME_BITS);
}

/* What the head and the tail leave out. A call of memcmp() would cost more than the loop. */
static ALWAYS_INLINE bool same_middle(const char *one, const char *other, size_t length)
{
	for (size_t end = 16; end < length; end += 8)
		if (load_bytes(one + end - 8, 8) != load_bytes(other + end - 8, 8))
			return false;
	return true;
}

/* The slot with that name, or the empty one where it would go. */
static ALWAYS_INLINE struct pmg_region **find_name(const char *name, struct name_key key,
						   struct pmg_region **found)
{
	for (uint32_t slot = slot_of_name(name, key);; slot = (slot + 1) % NAME_SLOTS) {
		/* Pairs with the release in pmg_region_add(). */
		struct pmg_region *region = __atomic_load_n(&pmg_regions[slot], __ATOMIC_ACQUIRE);
		*found = region;
		if (unlikely(!region) ||
		    likely(region->tail == key.tail && region->head == key.head &&
			   region->length == key.length &&
			   same_middle(region->name, name, key.length)))
			return &pmg_regions[slot];
	}
}

COLD struct pmg_region *pmg_region_add(const char *name);

static ALWAYS_INLINE struct pmg_region *region_named(const char *name)
{
	struct pmg_region *region;

	if (unlikely(!name))
		return NULL;
	find_name(name, key_of_name(name), &region);
	return likely(region) ? region : pmg_region_add(name);
}

/*
 * Most names are literals, so a thread remembers the region that it last found at each address,
 * and one comparison confirms it. Neighbouring addresses have different slots.
 */
static ALWAYS_INLINE struct pmg_region **recent_slot(const char *name)
{
	return &pmg_self->recent[(uintptr_t)name % RECENT_SLOTS];
}

#define LEAST_PAGE_SIZE 4096
_Static_assert(RECENT_SLOTS % LEAST_PAGE_SIZE == 0, "a slot must tell the place in the page");

/*
 * The slot of NULL and those near the end of a page stay empty. So a caller that finds a region in
 * a name's slot may read SHORT_NAME_SIZE bytes there, however short the name has become.
 */
static ALWAYS_INLINE bool may_remember(const char *name)
{
	return (uintptr_t)name % RECENT_SLOTS != 0 &&
	       (uintptr_t)name % LEAST_PAGE_SIZE <= LEAST_PAGE_SIZE - SHORT_NAME_SIZE;
}

/* For the region in the slot of @name. False says nothing of a longer name. */
static ALWAYS_INLINE bool has_short_name(const struct pmg_region *region, const char *name)
{
	return !(pmg_differing_bytes(name, region->name) & region->name_bits);
}

static ALWAYS_INLINE struct pmg_region *region_to_remember(const char *name)
{
	struct pmg_region *region = region_named(name);

	/* Until a thread has rseq, its state is the one that all newcomers share. */
	if (pmg_self->rseq && may_remember(name))
		*recent_slot(name) = region;
	return region;
}
