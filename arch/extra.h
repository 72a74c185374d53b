/* Filter and extra registers: those that some events need besides their control. */
#pragma once

#include "arch/unit.h"

/* The extra registers that @config depends on: a bit for each of pmg_unit.extras. */
uint32_t pmg_extras_used(const struct pmg_unit *unit, uint64_t config);

/* What the setting wants in that register. */
static inline uint64_t pmg_extra_value(const struct pmg_unit *unit,
				       const struct pmg_setting *setting, unsigned extra)
{
	return setting->extra[unit->extras[extra].source];
}

/* Where an event needs a filter and has none, fills in the one that lets everything through. */
void pmg_setting_complete(const struct pmg_unit *unit, struct pmg_setting *setting);

/* Why the unit cannot count the setting, as the end of a sentence; or NULL if it can. */
const char *pmg_setting_fault(const struct pmg_unit *unit, const struct pmg_setting *setting);

/* Whether the two need different values in one register. */
bool pmg_extras_conflict(const struct pmg_unit *unit, const struct pmg_setting *a,
			 const struct pmg_setting *b);

/* Turns the setting into one that counts the same through another register, if there is one. */
bool pmg_setting_alternate(const struct pmg_unit *unit, struct pmg_setting *setting);
