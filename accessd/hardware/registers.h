/* Every register access after start-up goes through here. Addresses come from arch/ alone. */
#pragma once

#include "accessd/hardware/node.h"
#include "arch/field.h"

/* A field of one box. Its value is the one with which counting goes on. */
struct field {
	struct box *box;
	enum pmg_field_kind kind;
	unsigned counter;
	struct pmg_field at;
};

/* @config is a control's, or the value of an extra register. */
struct field field_of(struct box *box, enum pmg_field_kind kind, unsigned counter, uint64_t config);

/* These read and write the whole register that the field is in. */
enum fault register_read(const struct field *field, uint64_t *content);
enum fault register_write(const struct field *field, uint64_t content);

/* @last is the count as it was last read, or UINT64_MAX. */
enum fault count_read(struct box *box, unsigned counter, uint64_t last, uint64_t *count);
enum fault count_preload(struct box *box, unsigned counter);

/* The control of a counter that anyone, we included, has running; else 0. */
enum fault counter_in_use(struct box *box, unsigned counter, uint64_t *in_use);
