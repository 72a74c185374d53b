#include "arch/placement.h"

#define for_each_occupant(o, p)                                                                    \
	for (const struct pmg_occupant *o = (p)->occupants; o < (p)->occupants + (p)->n_occupants; \
	     o++)

static bool in_step(const struct pmg_turns *a, const struct pmg_turns *b)
{
	return a->clock == b->clock && a->n_passes == b->n_passes;
}

bool pmg_turns_overlap(const struct pmg_turns *a, const struct pmg_turns *b)
{
	return !in_step(a, b) || (a->passes & b->passes);
}

void pmg_turns_add(struct pmg_turns *turns, const struct pmg_turns *more)
{
	if (!turns->n_passes)
		*turns = *more;
	turns->passes |= in_step(turns, more) ? more->passes : UINT64_MAX;
}

void pmg_placement_init(struct pmg_placement *p, const struct pmg_unit *unit)
{
	p->unit = unit;
	p->n = p->n_occupants = 0;
	p->evicting = false;
}

int pmg_placement_add(struct pmg_placement *p, const struct pmg_setting *setting, unsigned named)
{
	for (size_t i = 0; i < p->n; i++)
		if (pmg_setting_equal(&p->settings[i], setting))
			return (int)i;
	if (p->n == PMG_MAX_COUNTERS)
		return -1;
	p->settings[p->n] = *setting;
	p->named[p->n] = named;
	return (int)p->n++;
}

void pmg_placement_occupy(struct pmg_placement *p, struct pmg_occupant occupant)
{
	/* Those that are away only steer preferences, so they leave room for the others. */
	if (p->n_occupants < PMG_MAX_OCCUPANTS / (occupant.away ? 2 : 1))
		p->occupants[p->n_occupants++] = occupant;
}

bool pmg_occupant_clashes(const struct pmg_unit *unit, const struct pmg_occupant *occupant,
			  const struct pmg_setting *setting, unsigned counter)
{
	if (occupant->counter != counter || occupant->away)
		return false;
	if (!occupant->on_sibling)
		return occupant->outside || !pmg_setting_equal(&occupant->setting, setting);
	return pmg_config_leaks(unit, occupant->setting.config) ||
	       pmg_config_leaks(unit, setting->config);
}

static bool blocks(const struct pmg_placement *p, const struct pmg_occupant *occupant, size_t i)
{
	return pmg_occupant_clashes(p->unit, occupant, &p->settings[i], occupant->counter) &&
	       !(p->evicting && occupant->yields);
}

static struct pmg_want want_for(const struct pmg_placement *p, size_t i)
{
	uint32_t fitting = pmg_counters_for(p->unit, p->settings[i].config);
	uint32_t blocked = 0, yielding = 0, shared = 0, outside = 0;

	for_each_occupant (occupant, p) {
		uint32_t counter = PMG_BIT(occupant->counter);
		if (blocks(p, occupant, i))
			blocked |= counter;
		else if (pmg_occupant_clashes(p->unit, occupant, &p->settings[i],
					      occupant->counter))
			yielding |= counter;
		else if (!occupant->on_sibling &&
			 pmg_setting_equal(&occupant->setting, &p->settings[i]))
			shared |= counter;
		if (occupant->outside && !occupant->on_sibling)
			outside |= counter;
	}

	struct pmg_want want = { fitting & ~blocked,
				 .optional = fitting & outside & ~PMG_GENERAL_COUNTERS };
	uint32_t named = p->named[i] < PMG_MAX_COUNTERS ? PMG_BIT(p->named[i]) : 0;
	if (want.counters & shared)
		want.preferred = shared;
	else if (want.counters & named & ~yielding)
		want.preferred = named;
	else if (yielding)
		want.preferred = ~yielding;
	return want;
}

enum pmg_fit pmg_placement_solve(struct pmg_placement *p)
{
	for (size_t i = 0; i < p->n; i++)
		p->wants[i] = want_for(p, i);
	if (!pmg_place(p->wants, p->n))
		return PMG_FIT_NONE;
	for (size_t i = 0; i < p->n; i++)
		if (p->wants[i].counter < 0)
			return PMG_FIT_BUT_DISPLACED;
	return PMG_FIT_ALL;
}

/* The settings that compete with one that found no place: directly, or by being able to move. */
static uint32_t competitors(const struct pmg_placement *p)
{
	uint32_t settings = 0, counters = 0, before;

	do {
		before = settings;
		for (size_t i = 0; i < p->n; i++) {
			const struct pmg_want *want = &p->wants[i];
			if (want->counter < 0 ? !want->optional
					      : counters & PMG_BIT(want->counter)) {
				settings |= PMG_BIT(i);
				counters |= want->counters;
			}
		}
	} while (settings != before);
	return settings;
}

const struct pmg_occupant *pmg_placement_obstacle(const struct pmg_placement *p)
{
	uint32_t settings = competitors(p);

	for_each_occupant (occupant, p)
		for (size_t i = 0; i < p->n; i++)
			if ((settings & PMG_BIT(i)) && blocks(p, occupant, i) &&
			    (pmg_counters_for(p->unit, p->settings[i].config) &
			     PMG_BIT(occupant->counter)))
				return occupant;
	return NULL;
}
