/* Every register access after start-up goes through here. Addresses come from arch/ alone. */
#pragma once

#include "accessd/device.h"
#include "accessd/machine/node.h"
#include "arch/counting/totals.h"
#include "arch/field.h"

/* A field of one box. Its value is the one with which counting goes on. */
struct field {
	struct box *box;
	enum pmg_field_kind kind;
	unsigned counter;
	struct pmg_field at;
};

/* @config is a control's, the value of an extra register, or an RMID. */
struct field field_of(struct box *box, enum pmg_field_kind kind, unsigned counter, uint64_t config);

/* From now on its MSRs, and the freeze of its socket, are reached through @cpu of its domain. */
void box_reach_through(struct box *box, struct cpu *cpu);

/* These read and write the whole register that the field is in. No field reads as 0. */
enum fault register_read(struct field field, uint64_t *content);
enum fault register_write(struct field field, uint64_t content);

static inline bool field_holds(struct field field, uint64_t content)
{
	return (content & field.at.mask) == field.at.value;
}

/* One reading of a register, which serves all of its fields. It starts as all zeros. */
struct register_copy {
	uint32_t address;
	uint64_t content;
	enum fault fault;
};

/* Reads the field's register into @copy, unless that is the one which it has. */
enum fault register_copy_read(struct register_copy *copy, struct field field);

/* @last is the count as it was last read, or UINT64_MAX. */
enum fault count_read(struct box *box, unsigned counter, uint64_t last, uint64_t *count);
/* Does nothing where a count is never written. */
enum fault count_set(struct box *box, unsigned counter, uint64_t count);
/* Sets the count of a counter that is off to pmg_unit.start, likewise. */
enum fault count_preload(struct box *box, unsigned counter);
/* Whether the count is known to be pmg_unit.start after that, so that it need not be read. */
bool count_takes_preload(const struct box *box, unsigned counter);

/* These take the control of a running counter of ours, with the value that we gave it. */
bool control_is_ours(struct field control);
enum fault counter_pause(struct field control);
enum fault counter_resume(struct field control);

/* The control of a counter that anyone, we included, has running. Else, or if it fails, 0. */
uint64_t running_control(struct box *box, unsigned counter);
