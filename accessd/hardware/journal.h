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

#define FIELDS_PER_BOX (2 * PMG_MAX_COUNTERS + 3 + PMG_MAX_EXTRAS)

/* Undoes what an earlier daemon of this boot left behind. */
void journal_open(struct node *node, int directory);

/* Sets the field to its running value. */
enum fault field_set(struct field field);
/* The same for a control, once its count is at the start: what perf left may be about to overflow.
 */
enum fault counter_start(struct field control);

/* Restores all that is left in a box that no longer counts, or only one counter's fields. */
void journal_restore_box(struct box *box);
void journal_restore_counter(struct box *box, unsigned counter);
