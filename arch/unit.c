#include "arch/unit.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

const char *const pmg_scope_names[PMG_N_SCOPES] = { "cpu", "core", "l3", "die", "socket" };
const char *const pmg_grant_names[PMG_N_GRANTS] = {
	"core", "kernel", "rdt", "uncore", "energy", "any-cpu",
};

unsigned pmg_grant_find(const char *name)
{
	for (unsigned i = 0; i < PMG_N_GRANTS; i++)
		if (!strcasecmp(name, pmg_grant_names[i]))
			return 1U << i;
	return 0;
}

char *pmg_grants_text(unsigned grants, char text[PMG_GRANTS_TEXT_SIZE])
{
	size_t length = 0;

	text[0] = '\0';
	for (unsigned i = 0; i < PMG_N_GRANTS; i++)
		if (grants & PMG_BIT(i))
			length += snprintf(text + length, PMG_GRANTS_TEXT_SIZE - length, "%s%s",
					   length ? " " : "", pmg_grant_names[i]);
	return text;
}

const struct pmg_bank *pmg_bank_of(const struct pmg_unit *unit, unsigned counter)
{
	for (size_t i = 0; i < PMG_MAX_BANKS && unit->banks[i].name; i++) {
		const struct pmg_bank *bank = &unit->banks[i];
		if (counter >= bank->first && counter < (unsigned)bank->first + bank->count)
			return bank;
	}
	return NULL;
}

static const struct pmg_constraint *constraint_on(const struct pmg_unit *unit, uint64_t config)
{
	for (size_t i = 0; i < unit->n_constraints; i++)
		if ((config & unit->constraints[i].mask) - unit->constraints[i].match <=
		    unit->constraints[i].span)
			return &unit->constraints[i];
	return NULL;
}

uint64_t pmg_counted_as(const struct pmg_unit *unit, uint64_t config)
{
	uint64_t rings = config & (PMG_USER | PMG_KERNEL);

	for (size_t i = 0; i < PMG_COUNT(unit->stand_ins) && unit->stand_ins[i].event; i++) {
		const struct pmg_stand_in *it = &unit->stand_ins[i];
		if (config == (it->event | rings) && !(unit->counters & PMG_BIT(it->fixed)))
			return it->general | rings;
	}
	return config;
}

uint32_t pmg_counters_for(const struct pmg_unit *unit, uint64_t config)
{
	if (!pmg_unit_programmable(unit))
		return config < PMG_MAX_COUNTERS ? unit->counters & PMG_BIT(config) : 0;
	if (config & ~unit->client_bits)
		return 0;
	/* With no ring, thread or slice selected a counter would run, and count nothing. */
	if (unit->kernel_bits && !(config & (PMG_USER | PMG_KERNEL)))
		return 0;
	for (size_t i = 0; i < PMG_COUNT(unit->selection.needs); i++)
		if (unit->selection.needs[i] && !(config & unit->selection.needs[i]))
			return 0;

	const struct pmg_constraint *row = constraint_on(unit, pmg_counted_as(unit, config));
	uint32_t usable = unit->counters & ~(config & PMG_KERNEL ? 0 : unit->need_kernel);
	if (!row)
		return PMG_GENERAL_COUNTERS & usable;
	if (unit->missing & PMG_BIT(row - unit->constraints))
		return 0;
	return row->counters & usable & (row->paired ? usable >> 1 : UINT32_MAX);
}

bool pmg_channel_is_lacking(const struct pmg_unit *unit, uint64_t config)
{
	const struct pmg_constraint *row = constraint_on(unit, config);

	return row && row->of_channel && (unit->missing & PMG_BIT(row - unit->constraints));
}

void pmg_unit_withhold(struct pmg_unit *unit, uint32_t counters, enum pmg_doubt doubt)
{
	if (!(unit->counters & counters))
		return;
	unit->counters &= ~counters;
	unit->doubt = doubt;
	unit->optional = false; /* listings are to show it, with the reason */
}

void pmg_core_fit_wrap(struct pmg_unit *core)
{
	const uint64_t most_per_ms = PMG_BIT(28); /* 64 events in each cycle, at over 4 GHz */

	for_each_counter (counter, core->counters) {
		unsigned bits = pmg_bank_of(core, counter)->bits;
		uint64_t half_range_ms = bits ? PMG_BIT(bits - 1) / most_per_ms : 0;
		if (half_range_ms < core->wrap_ms)
			core->wrap_ms = half_range_ms;
	}
}

uint32_t pmg_footprint(const struct pmg_unit *unit, uint64_t config, unsigned counter)
{
	const struct pmg_constraint *row = unit->partner ? constraint_on(unit, config) : NULL;

	return (row && row->paired ? 3U : 1U) << counter;
}

unsigned pmg_grants_for(const struct pmg_unit *unit, uint64_t config)
{
	return unit->grant | (config & unit->kernel_bits ? PMG_GRANT_KERNEL : 0) |
	       (config & unit->uncore_bits ? PMG_GRANT_UNCORE : 0);
}

bool pmg_config_leaks(const struct pmg_unit *unit, uint64_t config)
{
	return unit->leaks.mask && (config & unit->leaks.mask) == unit->leaks.match;
}

/* The rings are in the opposite order here to a general counter's control. */
static uint64_t nibble_for(uint64_t config)
{
	return (config & PMG_KERNEL ? 1 : 0) | (config & PMG_USER ? 2 : 0) |
	       (config & PMG_ANY_THREAD ? 4 : 0);
}

struct pmg_field pmg_control_field(const struct pmg_unit *unit, unsigned counter, uint64_t config)
{
	const struct pmg_bank *bank = pmg_bank_of(unit, counter);
	uint32_t address = bank->control.base + (counter - bank->first) * bank->control.step;
	unsigned shift = 4 * (counter % PMG_FIXED(0));

	switch (bank->kind) {
	case PMG_CONTROL_SELECT:
		return (struct pmg_field){ address, UINT64_MAX, config | unit->enable,
					   unit->reset };
	case PMG_CONTROL_NIBBLE:
		return (struct pmg_field){ address, UINT64_C(0xf) << shift,
					   nibble_for(config) << shift };
	case PMG_CONTROL_ENABLE:
		return (struct pmg_field){ address, PMG_BIT(22), PMG_BIT(22) };
	default:
		return (struct pmg_field){ 0 };
	}
}

/* It counts cycles, as our probe does: on their fixed counter, or else on the lowest one. */
uint32_t pmg_watchdog_counters(const struct pmg_unit *unit)
{
	if (unit->id != PMG_UNIT_CORE || unit->watchdog)
		return unit->watchdog;

	uint32_t counters = pmg_counters_for(unit, unit->probe);
	if (counters & ~PMG_GENERAL_COUNTERS)
		counters &= ~PMG_GENERAL_COUNTERS;
	return counters & -counters;
}

/*
 * The kernel leaves a selector that it has released non-zero, so only the enable bit tells. Where
 * there is none, the event's code does: of a selector in PCI space it clears the low dword alone.
 */
uint32_t pmg_control_sharers(const struct pmg_unit *unit, unsigned counter)
{
	uint32_t sharers = 0;

	if (pmg_bank_of(unit, counter)->kind != PMG_CONTROL_NIBBLE)
		return PMG_BIT(counter);
	for_each_counter (other, unit->counters & ~PMG_GENERAL_COUNTERS)
		if (pmg_bank_of(unit, other)->kind == PMG_CONTROL_NIBBLE)
			sharers |= PMG_BIT(other);
	return sharers;
}

bool pmg_control_in_use(const struct pmg_unit *unit, unsigned counter, uint64_t content)
{
	struct pmg_field field = pmg_control_field(unit, counter, 0);

	if (field.value)
		return content & field.value;
	if (pmg_bank_of(unit, counter)->kind == PMG_CONTROL_SELECT)
		return content & PMG_EVENT(0xff, 0);
	return content & field.mask;
}

struct pmg_site pmg_site_of(const struct pmg_unit *unit, unsigned instance)
{
	bool listed = unit->instances && unit->access == PMG_ACCESS_MSR;

	return (struct pmg_site){ listed ? unit->instances[instance].offset
					 : instance * unit->instance_step };
}

unsigned pmg_share_of(const struct pmg_unit *unit, uint64_t config)
{
	uint64_t share = ((config & 0xffff) - PMG_SHARE(0)) >> 8;

	return unit->id == PMG_UNIT_CORE && !(config & 0xff) && share < PMG_MAX_SHARES &&
			       pmg_counters_for(unit, config) == PMG_BIT(PMG_FIXED(3))
		       ? 1 + share
		       : 0;
}

uint32_t pmg_counter_address(const struct pmg_unit *unit, struct pmg_site site, unsigned counter)
{
	const struct pmg_bank *bank = pmg_bank_of(unit, counter);

	return site.offset + bank->value.base + (counter - bank->first) * bank->value.step;
}

uint64_t pmg_counter_delta(uint64_t from, uint64_t to, unsigned bits)
{
	return (to - from) & PMG_BITS(bits - 1, 0);
}

bool pmg_level_of(const struct pmg_bank *bank, uint64_t reading, uint64_t *level)
{
	uint64_t bits = (reading & bank->level.mask) >> __builtin_ctzll(bank->level.mask);

	*level = bank->level.top ? bank->level.top - bits : bits;
	return (reading & bank->level.valid) == bank->level.valid && (int64_t)*level >= 0;
}

int64_t pmg_counter_rdpmc(const struct pmg_unit *unit, unsigned counter)
{
	const struct pmg_bank *bank = pmg_bank_of(unit, counter);

	if (!bank || !bank->has_rdpmc)
		return -1;
	/* AMD's fabric once had four counters, and the L3's six have the indices after those. */
	if (unit->id == PMG_UNIT_FABRIC && counter >= 4)
		return (int64_t)bank->rdpmc + counter + 6;
	return (int64_t)bank->rdpmc + (counter - bank->first);
}

char *pmg_counter_name(const struct pmg_unit *unit, unsigned instance, unsigned counter,
		       char name[PMG_COUNTER_NAME_SIZE])
{
	const struct pmg_bank *bank = pmg_bank_of(unit, counter);
	size_t length = 0;

	name[0] = '\0';
	for (const char *c = bank ? bank->name : ""; *c && length < PMG_COUNTER_NAME_SIZE; c++) {
		size_t room = PMG_COUNTER_NAME_SIZE - length;
		if (*c == '@' || *c == '#')
			length += snprintf(name + length, room, "%u",
					   *c == '@' ? instance : counter - bank->first);
		else
			length += snprintf(name + length, room, "%c", *c);
	}
	return name;
}

static bool name_matches(const char *pattern, const char *name, unsigned *instance, unsigned *index)
{
	*instance = *index = 0;
	for (; *pattern; pattern++) {
		if (*pattern != '@' && *pattern != '#') {
			if (toupper((unsigned char)*name++) != *pattern)
				return false;
			continue;
		}
		size_t digits = strspn(name, "0123456789");
		unsigned *number = *pattern == '@' ? instance : index;
		if (digits == 0 || digits > 3)
			return false;
		while (digits--)
			*number = *number * 10 + (*name++ - '0');
	}
	return *name == '\0';
}

bool pmg_counter_parse(const struct pmg_unit *unit, const char *name, unsigned *instance,
		       unsigned *counter)
{
	for (size_t i = 0; i < PMG_MAX_BANKS && unit->banks[i].name; i++) {
		const struct pmg_bank *bank = &unit->banks[i];
		unsigned index;
		if (name_matches(bank->name, name, instance, &index) && index < bank->count) {
			*counter = bank->first + index;
			return true;
		}
	}
	return false;
}

bool pmg_setting_equal(const struct pmg_setting *a, const struct pmg_setting *b)
{
	return a->config == b->config && a->extra[0] == b->extra[0] && a->extra[1] == b->extra[1];
}
