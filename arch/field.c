#include "arch/field.h"

#include "arch/extra.h"
#include "arch/rdt.h"

static struct pmg_field freeze_field(const struct pmg_freeze *freeze)
{
	return (struct pmg_field){ freeze->address, freeze->frozen | freeze->thaw, freeze->thaw,
				   .never = freeze->reset };
}

static struct pmg_field socket_freeze_field(const struct pmg_unit *unit, struct pmg_site site)
{
	struct pmg_field field = freeze_field(&unit->socket_freeze);

	field.address = site.freeze ? site.freeze : field.address;
	field.size = 8;
	return field.address && field.mask ? field : (struct pmg_field){ 0 };
}

struct pmg_field pmg_field_of(const struct pmg_unit *unit, struct pmg_site site,
			      enum pmg_field_kind kind, unsigned counter, uint64_t value)
{
	const struct pmg_bank *bank = pmg_bank_of(unit, counter);
	struct pmg_field field = { 0 };

	if (kind == PMG_FIELD_SOCKET_FREEZE && counter == 0)
		return socket_freeze_field(unit, site);
	if (kind == PMG_FIELD_BOX_FREEZE && counter == 0)
		field = freeze_field(&unit->box_freeze);
	if (kind == PMG_FIELD_RMID && counter == 0 && unit->rmids.count)
		field = (struct pmg_field){ PMG_RDT_ASSOCIATION, PMG_RDT_RMID_BITS, value };
	if (kind == PMG_FIELD_EXTRA && counter < PMG_MAX_EXTRAS)
		field = (struct pmg_field){ unit->extras[counter].address,
					    unit->extras[counter].bits, value };
	if (kind == PMG_FIELD_CONTROL && bank)
		field = pmg_control_field(unit, counter, value);
	if (kind == PMG_FIELD_GLOBAL_ENABLE && bank && unit->global_enable) {
		uint64_t bits = bank->global_bits << (counter - bank->first);
		field = (struct pmg_field){ unit->global_enable, bits, bits };
	}
	bool wide = kind == PMG_FIELD_CONTROL && unit->client_bits > UINT32_MAX;
	field.address += site.offset;
	field.access = unit->access;
	field.size = wide || unit->access == PMG_ACCESS_MSR ? 8 : 4;
	return field;
}

/* A counter starts only once its filters and its partner are in place. */
size_t pmg_needs(const struct pmg_unit *unit, const struct pmg_setting *setting, unsigned counter,
		 struct pmg_need needs[PMG_MAX_NEEDS])
{
	size_t n = 0;

	for_each_counter (extra, pmg_extras_used(unit, setting->config))
		needs[n++] = (struct pmg_need){ PMG_FIELD_EXTRA, extra,
						pmg_extra_value(unit, setting, extra) };
	if (pmg_footprint(unit, setting->config, counter) != PMG_BIT(counter)) {
		needs[n++] = (struct pmg_need){ PMG_FIELD_CONTROL, counter + 1, unit->partner };
		needs[n++] = (struct pmg_need){ PMG_FIELD_GLOBAL_ENABLE, counter + 1 };
	}
	needs[n++] = (struct pmg_need){ PMG_FIELD_CONTROL, counter, setting->config };
	needs[n++] = (struct pmg_need){ PMG_FIELD_GLOBAL_ENABLE, counter };
	return n;
}

bool pmg_field_is_ours(const struct pmg_field *field, uint64_t content, uint64_t before,
		       uint64_t ours)
{
	uint64_t differences = before ^ ours, changed = (content & field->mask) ^ before;

	if (changed == differences || field->access == PMG_ACCESS_MSR || !changed)
		return changed == differences;
	return changed == (differences & UINT32_MAX) ||
	       changed == (differences & ~(uint64_t)UINT32_MAX);
}

bool pmg_field_plausible(const struct pmg_unit *unit, enum pmg_field_kind kind, unsigned counter,
			 uint64_t before, uint64_t after)
{
	struct pmg_field field =
		pmg_field_of(unit, (struct pmg_site){ .freeze = 1 }, kind, counter, after);

	if (!field.mask || counter >= PMG_MAX_COUNTERS)
		return false;
	if (kind == PMG_FIELD_RMID)
		return !before;
	if (kind != PMG_FIELD_CONTROL)
		return after == field.value;
	/* The kernel's own settings have an interrupt bit, which no client can ask for. */
	uint64_t widest = pmg_control_field(unit, counter, unit->client_bits).value;
	return !(after & ~widest) && pmg_control_in_use(unit, counter, after) &&
	       !pmg_control_in_use(unit, counter, before);
}

uint32_t pmg_preload_address(const struct pmg_unit *unit, struct pmg_site site, unsigned counter)
{
	const struct pmg_bank *bank = pmg_bank_of(unit, counter);

	if (!bank->preload.base)
		return 0;
	return site.offset + bank->preload.base + (counter - bank->first) * bank->preload.step;
}

void pmg_writes_add_one(struct pmg_writes *writes, uint32_t address)
{
	for (size_t i = 0; i < writes->n; i++)
		if (writes->items[i].address == address)
			return;
	if (writes->n == PMG_MAX_WRITES)
		writes->overflowed = true;
	else
		writes->items[writes->n++] = (struct pmg_write){ address };
}

void pmg_writes_add(struct pmg_writes *writes, const struct pmg_unit *unit, struct pmg_site site,
		    enum pmg_access access)
{
	for (int kind = 0; kind < PMG_N_FIELD_KINDS; kind++) {
		for_each_counter (counter, kind < PMG_FIELD_BOX_FREEZE
						   ? unit->counters
						   : PMG_BITS(PMG_MAX_EXTRAS - 1, 0)) {
			struct pmg_field field = pmg_field_of(unit, site, kind, counter, 0);
			if (!field.mask || field.access != access)
				continue;
			pmg_writes_add_one(writes, field.address);
			if (access != PMG_ACCESS_MSR && field.size == 8)
				pmg_writes_add_one(writes, field.address + 4);
		}
	}
	if (access != PMG_ACCESS_MSR)
		return;
	for_each_counter (counter, unit->counters)
		if (pmg_preload_address(unit, site, counter))
			pmg_writes_add_one(writes, pmg_preload_address(unit, site, counter));
	if (unit->rmids.count && unit->counters)
		pmg_writes_add_one(writes, PMG_RDT_QUERY);
}

static void merge_on(struct pmg_writes *writes, uint32_t bit)
{
	for (struct pmg_write *a = writes->items; a < writes->items + writes->n; a++) {
		for (struct pmg_write *b = a + 1; b < writes->items + writes->n; b++) {
			if (a->either != b->either || (a->address ^ b->address) != bit)
				continue;
			*a = (struct pmg_write){ a->address & ~bit, a->either | bit };
			*b = writes->items[--writes->n];
			break;
		}
	}
}

void pmg_writes_merge(struct pmg_writes *writes)
{
	for (unsigned bit = 0; bit < 12; bit++)
		merge_on(writes, PMG_BIT(bit));
}
