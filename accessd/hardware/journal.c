#include "accessd/hardware/journal.h"

#include <stdlib.h>

#include "accessd/state.h"

_Static_assert(sizeof(struct journal_entry) == 32, "the journal's format is fixed");

static struct journal_entry *entry_of(const struct field *field)
{
	if (field->kind <= FIELD_GLOBAL_ENABLE)
		return &field->box->journal[2 * field->counter + field->kind];
	return &field->box->journal[2 * PMG_MAX_COUNTERS + field->kind - 2];
}

static uint32_t checksum_of(const struct journal_entry *entry)
{
	return state_checksum(entry, offsetof(struct journal_entry, checksum));
}

static void remember(const struct field *field, uint64_t before)
{
	struct journal_entry *entry = entry_of(field);
	const struct box *box = field->box;

	*entry = (struct journal_entry){ .before = before,
					 .ours = field->running,
					 .domain = box->domain,
					 .instance = box->instance,
					 .unit = box->unit->id,
					 .kind = field->kind,
					 .counter = field->counter };
	__atomic_store_n(&entry->checksum, checksum_of(entry), __ATOMIC_RELEASE);
}

enum fault field_set(const struct field *field)
{
	uint64_t content;
	enum fault fault = field->mask ? register_read(field, &content) : FAULT_NONE;

	if (fault || !field->mask)
		return fault;
	/* Freeze bits are write-only on some parts, so those are cleared even if they read as 0. */
	if ((content & field->mask) != field->running)
		remember(field, content & field->mask);
	else if (field->kind < FIELD_BOX_FREEZE)
		return FAULT_NONE;
	return register_write(field, (content & ~field->mask) | field->running);
}

static bool any_in_use(struct box *box, uint32_t counters)
{
	bool in_use = false;

	for_each_counter (counter, counters)
		if (!in_use)
			counter_in_use(box, counter, &in_use);
	return in_use;
}

/* Whether putting the field back would stop a counter that is someone else's. */
static bool relied_on(const struct field *field, uint64_t before)
{
	struct box *owner = field->box;

	if (field->kind == FIELD_GLOBAL_ENABLE)
		return any_in_use(owner, PMG_BIT(field->counter));
	if (field->kind == FIELD_BOX_FREEZE)
		return any_in_use(owner, owner->unit->counters);
	if (field->kind == FIELD_SOCKET_FREEZE && (before & owner->unit->socket_freeze.frozen))
		for_each_box (box, owner->node)
			if (box->thawer == owner && any_in_use(box, box->unit->counters))
				return true;
	return false;
}

static enum fault undo(const struct field *field, const struct journal_entry *entry)
{
	uint64_t content;
	enum fault fault = register_read(field, &content);

	if (fault || (content & field->mask) != entry->ours || relied_on(field, entry->before))
		return fault;
	return register_write(field, (content & ~field->mask) | (entry->before & field->mask));
}

void field_restore(const struct field *field)
{
	struct journal_entry *entry = field->mask ? entry_of(field) : NULL;

	if (entry && entry->checksum && !undo(field, entry))
		entry->checksum = 0;
}

static void restore(struct box *box, enum field_kind kind, unsigned counter)
{
	struct field field = field_of(box, kind, counter, 0);

	field_restore(&field);
}

void journal_restore_counter(struct box *box, unsigned counter)
{
	restore(box, FIELD_CONTROL, counter);
	restore(box, FIELD_GLOBAL_ENABLE, counter);
}

void journal_restore_box(struct box *box)
{
	for_each_counter (counter, box->unit->counters)
		journal_restore_counter(box, counter);
	restore(box, FIELD_BOX_FREEZE, 0);
	if (box->thawer && !box->thawer->n_thawed)
		restore(box, FIELD_SOCKET_FREEZE, 0);
}

static struct box *box_named(struct node *node, const struct journal_entry *entry)
{
	for_each_box (box, node)
		if (box->unit->id == entry->unit && box->domain == entry->domain &&
		    box->instance == entry->instance)
			return box;
	return NULL;
}

/* The file is not trusted: an entry counts only if this daemon could have written it itself. */
static struct field field_named(struct node *node, const struct journal_entry *entry)
{
	struct box *box = entry->checksum == checksum_of(entry) ? box_named(node, entry) : NULL;

	if (!box || entry->kind >= N_FIELD_KINDS || entry->counter >= PMG_MAX_COUNTERS)
		return (struct field){ 0 };
	struct field field = field_of(box, entry->kind, entry->counter, 0);
	bool plausible = entry->ours == field.running;
	if (entry->kind == FIELD_CONTROL && field.mask)
		plausible = pmg_control_in_use(box->unit, entry->counter, entry->ours) &&
			    !pmg_control_in_use(box->unit, entry->counter, entry->before);
	return plausible ? field : (struct field){ 0 };
}

/* Controls go first: while one is on, its enables and freezes look as if they were relied on. */
static bool recover(struct node *node, struct journal_entry *entries, size_t n)
{
	struct journal_entry *kept = calloc(n + 1, sizeof(*kept));
	size_t n_undone = 0, n_kept = 0, n_damaged = 0;

	if (!kept)
		return log_failure("out of memory");
	for (unsigned kind = 0; kind <= N_FIELD_KINDS; kind++) {
		for (struct journal_entry *entry = entries; entry < entries + n; entry++) {
			if (!entry->checksum || (entry->kind != kind && kind < N_FIELD_KINDS))
				continue;
			struct field field = field_named(node, entry);
			if (!field.mask)
				n_damaged++;
			else if (undo(&field, entry))
				kept[n_kept++] = *entry;
			else
				n_undone++;
			entry->checksum = 0;
		}
	}
	for (size_t i = 0; i < n_kept; i++) {
		struct field field = field_named(node, &kept[i]);
		*entry_of(&field) = kept[i];
	}
	free(kept);
	if (n_undone || n_kept || n_damaged)
		log_line(
			"journal of an earlier daemon: %zu changes undone, %zu out of reach for now, "
			"%zu damaged or not for this machine",
			n_undone, n_kept, n_damaged);
	return true;
}

bool journal_open(struct node *node, int directory)
{
	struct state_file file;

	if (!state_map(&file, directory, "journal", sizeof(struct journal_entry),
		       node->n_boxes * FIELDS_PER_BOX))
		return false;
	for_each_box (box, node)
		box->journal =
			(struct journal_entry *)file.records + (box - node->boxes) * FIELDS_PER_BOX;
	return recover(node, file.records, file.n_records);
}
