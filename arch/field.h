/* The parts of a unit's registers that pmugate ever changes. */
#pragma once

#include "arch/unit.h"

/* The journal stores these numbers. */
enum pmg_field_kind {
	PMG_FIELD_CONTROL,	 /* one for each counter */
	PMG_FIELD_GLOBAL_ENABLE, /* likewise */
	PMG_FIELD_BOX_FREEZE,
	PMG_FIELD_SOCKET_FREEZE,
	PMG_FIELD_EXTRA, /* one for each of pmg_unit.extras, numbered in place of a counter */
	PMG_N_FIELD_KINDS,
};

/* @value is a control's config, or an extra register's. The mask is 0 if there is no such field. */
struct pmg_field pmg_field_of(const struct pmg_unit *unit, unsigned instance,
			      enum pmg_field_kind kind, unsigned counter, uint64_t value);

/* Whether pmugate could have changed the field from @before to @after. */
bool pmg_field_plausible(const struct pmg_unit *unit, enum pmg_field_kind kind, unsigned counter,
			 uint64_t before, uint64_t after);

/* The MSR through which a count is set to pmg_unit.start, or 0 if it never is. */
uint32_t pmg_preload_address(const struct pmg_unit *unit, unsigned instance, unsigned counter);

struct pmg_write {
	enum pmg_access access;
	uint32_t address;
};
#define PMG_MAX_WRITES (PMG_MAX_COUNTERS * (PMG_N_FIELD_KINDS + 1))

/* Lists every register that is ever written for a box of the unit, and returns their number. */
size_t pmg_unit_writes(const struct pmg_unit *unit, unsigned instance,
		       struct pmg_write writes[PMG_MAX_WRITES]);
