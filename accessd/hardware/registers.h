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

/* @last is the count as it was last read, or UINT64_MAX. */
enum fault count_read(struct box *box, unsigned counter, uint64_t last, uint64_t *count);
/* Does nothing where a count is never written. */
enum fault count_set(struct box *box, unsigned counter, uint64_t count);

/* These take the control of a running counter of ours, with the value that we gave it. */
bool control_is_ours(struct field control);
enum fault counter_pause(struct field control);
enum fault counter_resume(struct field control);

/* The control of a counter that anyone, we included, has running. Else, or if it fails, 0. */
uint64_t running_control(struct box *box, unsigned counter);
