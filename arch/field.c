#include "arch/field.h"

static struct pmg_field freeze_field(const struct pmg_freeze *freeze, enum pmg_access access)
{
	return (struct pmg_field){ freeze->address, freeze->frozen | freeze->thaw, freeze->thaw,
				   .never = freeze->reset, .access = access };
}

struct pmg_field pmg_field_of(const struct pmg_unit *unit, unsigned instance,
			      enum pmg_field_kind kind, unsigned counter, uint64_t value)
{
	const struct pmg_bank *bank = pmg_bank_of(unit, counter);
	struct pmg_field field = { 0 };

	if (kind == PMG_FIELD_SOCKET_FREEZE && counter == 0)
		return freeze_field(&unit->socket_freeze, PMG_ACCESS_MSR);
	if (kind == PMG_FIELD_BOX_FREEZE && counter == 0)
		field = freeze_field(&unit->box_freeze, unit->access);
	if (kind == PMG_FIELD_EXTRA && counter < PMG_MAX_EXTRAS)
		field = (struct pmg_field){ unit->extras[counter].address,
					    unit->extras[counter].bits, value };
	if (kind == PMG_FIELD_CONTROL && bank)
		field = pmg_control_field(unit, counter, value);
	if (kind == PMG_FIELD_GLOBAL_ENABLE && bank && unit->global_enable) {
		uint64_t bit = PMG_BIT(bank->global_bit + counter - bank->first);
		field = (struct pmg_field){ unit->global_enable, bit, bit };
	}
	field.address += instance * unit->instance_step;
	field.access = unit->access;
	return field;
}

bool pmg_field_plausible(const struct pmg_unit *unit, enum pmg_field_kind kind, unsigned counter,
			 uint64_t before, uint64_t after)
{
	struct pmg_field field = pmg_field_of(unit, 0, kind, counter, after);

	if (!field.mask || counter >= PMG_MAX_COUNTERS)
		return false;
	if (kind != PMG_FIELD_CONTROL)
		return after == field.value;
	/* The kernel's own settings have an interrupt bit, which no client can ask for. */
	uint64_t widest = pmg_control_field(unit, counter, unit->client_bits).value;
	return !(after & ~widest) && pmg_control_in_use(unit, counter, after) &&
	       !pmg_control_in_use(unit, counter, before);
}

uint32_t pmg_preload_address(const struct pmg_unit *unit, unsigned instance, unsigned counter)
{
	const struct pmg_bank *bank = pmg_bank_of(unit, counter);

	if (!unit->start || !bank->preload.base)
		return 0;
	return bank->preload.base + (counter - bank->first) * bank->preload.step +
	       instance * unit->instance_step;
}

static size_t add_write(struct pmg_write *writes, size_t n, enum pmg_access access,
			uint32_t address)
{
	for (size_t i = 0; i < n; i++)
		if (writes[i].access == access && writes[i].address == address)
			return n;
	writes[n] = (struct pmg_write){ access, address };
	return n + 1;
}

size_t pmg_unit_writes(const struct pmg_unit *unit, unsigned instance,
		       struct pmg_write writes[PMG_MAX_WRITES])
{
	size_t n = 0;

	for (int kind = 0; kind < PMG_N_FIELD_KINDS; kind++) {
		for_each_counter (counter, kind < PMG_FIELD_BOX_FREEZE
						   ? unit->counters
						   : PMG_BITS(PMG_MAX_EXTRAS - 1, 0)) {
			struct pmg_field field = pmg_field_of(unit, instance, kind, counter, 0);
			if (field.mask)
				n = add_write(writes, n, field.access, field.address);
		}
	}
	for_each_counter (counter, unit->counters)
		if (pmg_preload_address(unit, instance, counter))
			n = add_write(writes, n, PMG_ACCESS_MSR,
				      pmg_preload_address(unit, instance, counter));
	return n;
}
