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
	PMG_FIELD_RMID,
	PMG_N_FIELD_KINDS,
};

/* @value is a control's config, an extra register's, or an RMID. The mask is 0 if there is no such
 * field. */
struct pmg_field pmg_field_of(const struct pmg_unit *unit, struct pmg_site site,
			      enum pmg_field_kind kind, unsigned counter, uint64_t value);

/* A field and its value, as pmg_field_of() takes them. */
struct pmg_need {
	enum pmg_field_kind kind;
	unsigned counter;
	uint64_t value;
};
#define PMG_MAX_NEEDS (PMG_MAX_EXTRAS + 4)

/* Lists what makes @counter count @setting, in the order in which to set it. Returns how many. */
size_t pmg_needs(const struct pmg_unit *unit, const struct pmg_setting *setting, unsigned counter,
		 struct pmg_need needs[PMG_MAX_NEEDS]);

/* Whether pmugate could have changed the field from @before to @after. */
bool pmg_field_plausible(const struct pmg_unit *unit, enum pmg_field_kind kind, unsigned counter,
			 uint64_t before, uint64_t after);

/* Whether the field holds @ours, or is half way to it from @before, as a kill can leave it. */
bool pmg_field_is_ours(const struct pmg_field *field, uint64_t content, uint64_t before,
		       uint64_t ours);

/* The MSR through which a count is set, or 0 if it never is. */
uint32_t pmg_preload_address(const struct pmg_unit *unit, struct pmg_site site, unsigned counter);

#define PMG_MAX_WRITES 2048

/* A set of addresses. It starts as all zeros. */
struct pmg_writes {
	size_t n;
	bool overflowed;
	struct pmg_write {
		uint32_t address;
		uint32_t either; /* bits of the address that may be set too */
	} items[PMG_MAX_WRITES];
};

void pmg_writes_add_one(struct pmg_writes *writes, uint32_t address);

/* Adds every register of that kind which is ever written for a box of the unit. */
void pmg_writes_add(struct pmg_writes *writes, const struct pmg_unit *unit, struct pmg_site site,
		    enum pmg_access access);

/* The same set in fewer items: a system-call filter has room for some hundreds. */
void pmg_writes_merge(struct pmg_writes *writes);
