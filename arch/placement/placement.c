#include "arch/placement/placement.h"

#include <string.h>

#include "arch/extra.h"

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
	struct pmg_setting counted = *setting;

	if (pmg_share_of(p->unit, setting->config))
		counted.config = (setting->config & ~UINT64_C(0xffff)) | PMG_SLOTS;
	counted.config = pmg_counted_as(p->unit, counted.config);
	for (size_t i = 0; i < p->n; i++)
		if (pmg_setting_equal(&p->asked[i], &counted))
			return (int)i;
	if (p->n == PMG_MAX_COUNTERS)
		return -1;
	p->asked[p->n] = counted;
	p->named[p->n] = named;
	return (int)p->n++;
}

void pmg_placement_occupy(struct pmg_placement *p, struct pmg_occupant occupant)
{
	/* Those that are away only steer preferences, so they leave room for the others. */
	if (p->n_occupants < PMG_MAX_OCCUPANTS / (occupant.away ? 2 : 1))
		p->occupants[p->n_occupants++] = occupant;
}

void pmg_placement_occupy_watchdog(struct pmg_placement *p)
{
	for_each_counter (counter, pmg_watchdog_counters(p->unit))
		pmg_placement_occupy(p,
				     (struct pmg_occupant){ .counter = counter, .outside = true });
}

static bool stands_alone(const struct pmg_unit *unit, const struct pmg_setting *setting)
{
	return unit->alone && (pmg_extras_used(unit, setting->config) & unit->alone);
}

/* An outsider's extra registers are not read: that it uses one is enough. */
static bool extras_clash(const struct pmg_unit *unit, const struct pmg_occupant *occupant,
			 const struct pmg_setting *setting)
{
	if (occupant->outside)
		return pmg_extras_used(unit, occupant->setting.config) &
		       pmg_extras_used(unit, setting->config);
	return pmg_extras_conflict(unit, &occupant->setting, setting);
}

static uint32_t ruled_out(const struct pmg_unit *unit, const struct pmg_occupant *occupant,
			  const struct pmg_setting *setting)
{
	uint32_t own = pmg_footprint(unit, occupant->setting.config, occupant->counter);

	if (occupant->away)
		return 0;
	if (occupant->on_sibling)
		return pmg_config_leaks(unit, occupant->setting.config) ||
				       pmg_config_leaks(unit, setting->config)
			       ? own
			       : 0;
	if (!occupant->outside && pmg_setting_equal(&occupant->setting, setting))
		return 0;
	if (extras_clash(unit, occupant, setting))
		return UINT32_MAX;
	if (stands_alone(unit, &occupant->setting) ||
	    (stands_alone(unit, setting) && (own & PMG_GENERAL_COUNTERS)))
		return own | PMG_GENERAL_COUNTERS;
	return own;
}

bool pmg_occupant_clashes(const struct pmg_unit *unit, const struct pmg_occupant *occupant,
			  const struct pmg_setting *setting, unsigned counter)
{
	return ruled_out(unit, occupant, setting) & pmg_footprint(unit, setting->config, counter);
}

static uint32_t blocked_by(const struct pmg_placement *p, const struct pmg_occupant *occupant,
			   size_t i)
{
	return p->evicting && occupant->yields ? 0 : ruled_out(p->unit, occupant, &p->settings[i]);
}

/* 0: it conflicts with an occupant or an earlier setting; 1: it does not; 2: it can be shared. */
static int extras_fit(const struct pmg_placement *p, size_t i, const struct pmg_setting *setting)
{
	bool shared = false;

	for (size_t j = 0; j < i; j++) {
		if (pmg_extras_conflict(p->unit, &p->settings[j], setting) ||
		    pmg_setting_equal(&p->settings[j], setting))
			return 0;
	}
	for_each_occupant (occupant, p) {
		if (ruled_out(p->unit, occupant, setting) == UINT32_MAX &&
		    !(p->evicting && occupant->yields))
			return 0;
		shared |= !occupant->on_sibling && pmg_setting_equal(&occupant->setting, setting);
	}
	return 1 + shared;
}

static void choose_alternate(struct pmg_placement *p, size_t i)
{
	struct pmg_setting other = p->settings[i] = p->asked[i];

	if (pmg_setting_alternate(p->unit, &other) &&
	    extras_fit(p, i, &other) > extras_fit(p, i, &p->asked[i]))
		p->settings[i] = other;
}

static uint32_t blocked_by_others(const struct pmg_placement *p, size_t i)
{
	uint32_t blocked = 0;

	for (size_t j = 0; j < p->n; j++) {
		if (j < i && pmg_extras_conflict(p->unit, &p->settings[j], &p->settings[i]))
			blocked = UINT32_MAX;
		if (j != i && stands_alone(p->unit, &p->settings[j]))
			blocked |= PMG_GENERAL_COUNTERS;
	}
	return blocked;
}

static bool is_paired(const struct pmg_placement *p, size_t i)
{
	return pmg_footprint(p->unit, p->settings[i].config, 0) != 1;
}

static struct pmg_want want_for(const struct pmg_placement *p, size_t i)
{
	uint32_t fitting = pmg_counters_for(p->unit, p->settings[i].config);
	uint32_t blocked = blocked_by_others(p, i), yielding = 0, shared = 0, outside = 0;

	for_each_occupant (occupant, p) {
		blocked |= blocked_by(p, occupant, i);
		yielding |= occupant->yields ? ruled_out(p->unit, occupant, &p->settings[i]) : 0;
		if (occupant->on_sibling)
			continue;
		if (occupant->outside)
			outside |= PMG_BIT(occupant->counter);
		else if (pmg_setting_equal(&occupant->setting, &p->settings[i]))
			shared |= PMG_BIT(occupant->counter);
	}

	if (is_paired(p, i)) {
		blocked |= blocked >> 1;
		yielding |= yielding >> 1;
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

/* Pairs are few, so every way to lay them is tried; the others are then matched to what is left. */
static bool place_pairs(struct pmg_placement *p, size_t i)
{
	struct pmg_want before[PMG_MAX_COUNTERS];

	while (i < p->n && !is_paired(p, i))
		i++;
	if (i == p->n)
		return pmg_place(p->wants, p->n);

	memcpy(before, p->wants, sizeof(before));
	for (struct pmg_want pair = before[i]; pmg_place(&pair, 1);
	     pair.counters &= ~PMG_BIT(pair.counter)) {
		for (size_t j = 0; j < p->n; j++)
			p->wants[j].counters = j == i ? PMG_BIT(pair.counter)
						      : before[j].counters & ~(3U << pair.counter);
		if (place_pairs(p, i + 1))
			return true;
	}
	for (size_t j = 0; j < p->n; j++) {
		p->wants[j] = before[j];
		p->wants[j].counter = -1;
	}
	return false;
}

enum pmg_fit pmg_placement_solve(struct pmg_placement *p)
{
	for (size_t i = 0; i < p->n; i++)
		choose_alternate(p, i);
	for (size_t i = 0; i < p->n; i++)
		p->wants[i] = want_for(p, i);
	if (!place_pairs(p, 0))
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
			if ((settings & PMG_BIT(i)) &&
			    (blocked_by(p, occupant, i) &
			     pmg_counters_for(p->unit, p->settings[i].config) *
				     (is_paired(p, i) ? 3 : 1)))
				return occupant;
	return NULL;
}

uint32_t pmg_placement_involves(const struct pmg_placement *p)
{
	uint32_t counters = 0;

	for (size_t i = 0; i < p->n; i++) {
		uint64_t config = p->settings[i].config;
		if (p->wants[i].counter >= 0)
			counters |= pmg_footprint(p->unit, config, p->wants[i].counter);
		if (pmg_extras_used(p->unit, config))
			counters |= p->unit->counters & PMG_GENERAL_COUNTERS;
	}
	return counters;
}
