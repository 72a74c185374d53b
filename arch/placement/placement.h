/* Places settings on the counters of one box, around what runs there and on its sibling thread. */
#pragma once

#include "arch/placement/match.h"

/* When a setting is on its counter: in these of the @n_passes that one clock goes round. */
struct pmg_turns {
	uint64_t clock, passes;
	unsigned n_passes;
};

bool pmg_turns_overlap(const struct pmg_turns *a, const struct pmg_turns *b);
/* Widens @turns to cover @more too. It may be all zeros at first. */
void pmg_turns_add(struct pmg_turns *turns, const struct pmg_turns *more);

struct pmg_occupant {
	struct pmg_setting setting;
	uint8_t counter;
	bool on_sibling;
	bool outside; /* not pmugate's: never shared */
	bool yields;
	bool away; /* it has the counter only in other passes */
};

#define PMG_MAX_OCCUPANTS 1024

struct pmg_placement {
	const struct pmg_unit *unit;
	size_t n;
	struct pmg_setting asked[PMG_MAX_COUNTERS];
	struct pmg_setting settings[PMG_MAX_COUNTERS]; /* to program: as asked, or the alternate */
	uint8_t named[PMG_MAX_COUNTERS];
	struct pmg_want wants[PMG_MAX_COUNTERS]; /* wants[i].counter is the result */
	bool evicting;				 /* occupants that yield count as absent */
	size_t n_occupants;
	struct pmg_occupant occupants[PMG_MAX_OCCUPANTS];
};

void pmg_placement_init(struct pmg_placement *placement, const struct pmg_unit *unit);

/*
 * Returns the index of the setting, the same for all that one counter serves, or -1 if there are
 * too many. It gets the counter @named if that is free and fits.
 */
int pmg_placement_add(struct pmg_placement *placement, const struct pmg_setting *setting,
		      unsigned named);
void pmg_placement_occupy(struct pmg_placement *placement, struct pmg_occupant occupant);
/* Leaves the kernel's NMI watchdog the counter that it takes. */
void pmg_placement_occupy_watchdog(struct pmg_placement *placement);

enum pmg_fit {
	PMG_FIT_NONE,
	PMG_FIT_BUT_DISPLACED, /* all but events that an outsider keeps from their fixed counter */
	PMG_FIT_ALL,
};

/* A setting that an occupant counts already is given that occupant's counter. */
enum pmg_fit pmg_placement_solve(struct pmg_placement *placement);

/* The counters whose users bear on the result: those chosen, and any that can share their extras.
 */
uint32_t pmg_placement_involves(const struct pmg_placement *placement);

/* After PMG_FIT_NONE: an occupant that is to blame, or NULL if an empty box would not do either. */
const struct pmg_occupant *pmg_placement_obstacle(const struct pmg_placement *placement);

/* Whether the occupant rules out @setting on @counter. */
bool pmg_occupant_clashes(const struct pmg_unit *unit, const struct pmg_occupant *occupant,
			  const struct pmg_setting *setting, unsigned counter);
