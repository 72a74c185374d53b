/* Every register access after start-up goes through here. Addresses come from arch/ alone. */
#pragma once

#include "accessd/hardware/node.h"

/* The parts of a box's registers that we change. The journal stores these numbers. */
enum field_kind {
	FIELD_CONTROL,	     /* one for each counter */
	FIELD_GLOBAL_ENABLE, /* likewise */
	FIELD_BOX_FREEZE,
	FIELD_SOCKET_FREEZE,
	N_FIELD_KINDS,
};

struct field {
	struct box *box;
	enum field_kind kind;
	unsigned counter;
	enum pmg_access access;
	uint32_t address;
	uint64_t mask;	  /* 0 if the box has no such field */
	uint64_t running; /* the value with which counting goes on */
	uint64_t never;	  /* bits of the register that are always written as 0 */
};

/* @config matters only to a control. */
struct field field_of(struct box *box, enum field_kind kind, unsigned counter, uint64_t config);

/* These read and write the whole register that the field is in. */
enum fault register_read(const struct field *field, uint64_t *content);
enum fault register_write(const struct field *field, uint64_t content);

/* @last is the count as it was last read, or UINT64_MAX. */
enum fault count_read(struct box *box, unsigned counter, uint64_t last, uint64_t *count);
enum fault count_preload(struct box *box, unsigned counter);
uint32_t count_preload_address(const struct pmg_unit *unit, unsigned counter);

struct write {
	enum pmg_access access;
	uint32_t address;
};
#define MAX_WRITES (PMG_MAX_COUNTERS * (N_FIELD_KINDS + 1))

/* Lists every register that the daemon can ever write for this box, and returns their number. */
size_t box_writes(struct box *box, struct write writes[MAX_WRITES]);

/* Whether anyone, we included, has the counter running. */
enum fault counter_in_use(struct box *box, unsigned counter, bool *in_use);

#define for_each_counter(counter, set)                                                         \
	for (uint32_t rest_ = (set), counter; rest_ && (counter = __builtin_ctz(rest_), true); \
	     rest_ &= rest_ - 1)
