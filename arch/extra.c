#include "arch/extra.h"

#define for_each_use(use, unit, config)                         \
	for (const struct pmg_extra_use *use = (unit)->uses;    \
	     use && use < (unit)->uses + (unit)->n_uses; use++) \
		if (((config)&use->mask) == use->match)

uint32_t pmg_extras_used(const struct pmg_unit *unit, uint64_t config)
{
	uint32_t used = 0;

	for_each_use (use, unit, config)
		used |= PMG_BIT(use->extra);
	return used;
}

void pmg_setting_complete(const struct pmg_unit *unit, struct pmg_setting *setting)
{
	if (!(setting->config & unit->selection.everything))
		setting->config |= unit->selection.everything;
	for_each_use (use, unit, setting->config)
		if (!(pmg_extra_value(unit, setting, use->extra) & use->needs))
			setting->extra[unit->extras[use->extra].source] |= use->everything;
}

const char *pmg_setting_fault(const struct pmg_unit *unit, const struct pmg_setting *setting)
{
	uint64_t allowed[PMG_COUNT(setting->extra)] = { 0 };

	if (!pmg_counters_for(unit, setting->config))
		return "no counter takes it";
	for_each_use (use, unit, setting->config) {
		if (use->needs && !(pmg_extra_value(unit, setting, use->extra) & use->needs))
			return "it needs a filter or an extra register's value, and would count 0 without";
		allowed[unit->extras[use->extra].source] |= unit->extras[use->extra].bits;
	}
	for (size_t i = 0; i < PMG_COUNT(allowed); i++)
		if (setting->extra[i] & ~allowed[i])
			return allowed[i]
				       ? "its filter or extra value has a bit that the register lacks"
				       : "it has a filter or extra value that this event ignores";
	return NULL;
}

bool pmg_extras_conflict(const struct pmg_unit *unit, const struct pmg_setting *a,
			 const struct pmg_setting *b)
{
	for_each_counter (extra,
			  pmg_extras_used(unit, a->config) & pmg_extras_used(unit, b->config))
		if (pmg_extra_value(unit, a, extra) != pmg_extra_value(unit, b, extra))
			return true;
	return false;
}

bool pmg_setting_alternate(const struct pmg_unit *unit, struct pmg_setting *setting)
{
	uint64_t event = setting->config & 0xffff;

	if (!unit->alternates[0] || (event != unit->alternates[0] && event != unit->alternates[1]))
		return false;
	setting->config ^= unit->alternates[0] ^ unit->alternates[1];
	return true;
}
