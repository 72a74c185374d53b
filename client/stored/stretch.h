/* What several ranks saw of one counter, joined so that no time is counted twice. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What one rank saw. */
struct pmg_stretch {
	uint64_t daemon;	   /* clocks and tallies compare only within one */
	uint64_t start_ns, end_ns; /* in a region, those of the rank's whole run */
	uint64_t raw, enabled_ns, running_ns;
	uint64_t tally, to; /* if @tally is not 0, @raw is its gain up to the total @to */
};

enum pmg_joining {
	PMG_JOIN_UNION,	  /* counts of a whole run */
	PMG_JOIN_SUM,	  /* counts of threads, which are each rank's own */
	PMG_JOIN_LONGEST, /* shared counts of a region, whose visits' times are not known */
	PMG_JOIN_LAST,	  /* levels */
	PMG_JOIN_HIGHEST, /* peaks */
};

struct pmg_joined {
	uint64_t raw, enabled_ns, running_ns; /* as pmg_count_settle() takes them */
	bool overlaps;
	bool is_estimate; /* the overlap made it one; @running_ns is then below @enabled_ns */
	bool overflows;
};

/* If both are of one tally and touch, widens @stretch to their exact union. Returns whether so. */
bool pmg_stretch_absorb(struct pmg_stretch *stretch, const struct pmg_stretch *other);

/* It reorders and changes @stretches. */
struct pmg_joined pmg_stretches_join(struct pmg_stretch *stretches, size_t n, enum pmg_joining how);
