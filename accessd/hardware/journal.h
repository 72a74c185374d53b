/*
 * The only way to change a control: each change is journalled before it is made, so that it can
 * be undone on release, or by the next daemon if this one is killed.
 */
#pragma once

#include "accessd/hardware/registers.h"

/* Part of the journal's file format. It names a field, never an address. */
struct journal_entry {
	uint64_t before, ours;
	uint32_t domain;
	uint16_t instance;
	uint8_t unit, kind, counter;
	uint8_t reserved[3];
	uint32_t checksum; /* of all the above, stored last; 0 in an entry that is not in use */
};

#define FIELDS_PER_BOX (2 * PMG_MAX_COUNTERS + 4 + PMG_MAX_EXTRAS)

/* Undoes what an earlier daemon of this boot left behind. */
void journal_open(struct node *node, int directory);

/* Sets the field to its running value. */
enum fault field_set(struct field field);

/*
 * Call these three just after reading the control's register, whose @content that is. Whatever the
 * kernel writes there before we do is lost, so no other work may come in between.
 */

/*
 * Sets the count to its start, since what perf left may be about to overflow, and puts the control
 * into *@content. The caller writes that, once for all the counters that share the register.
 */
enum fault counter_prepare(struct field control, uint64_t *content);
/* Gives a selector that runs for us its next value. It takes one write, and the count goes on. */
enum fault counter_reselect(struct field control);
/* Puts back the controls of @counters with one write. They share a register, and are ours. */
void journal_restore_controls(struct box *box, uint32_t counters, uint64_t content);

/* Restores all that is left in a box that no longer counts, or only one counter's fields. */
void journal_restore_box(struct box *box);
void journal_restore_counter(struct box *box, unsigned counter);
