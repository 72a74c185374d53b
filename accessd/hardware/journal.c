#include "accessd/hardware/journal.h"

#include "accessd/state.h"
#include "arch/extra.h"

_Static_assert(sizeof(struct journal_entry) == 32, "the journal's format is fixed");

/*
 * A box has two entries for each counter, then its two freezes, its extra registers and its RMID.
 * The last entry is counter_reselect()'s.
 */
static struct journal_entry *entry_at(const struct box *box, enum pmg_field_kind kind,
				      unsigned counter)
{
	struct journal_entry *after_counters = &box->journal[2 * PMG_MAX_COUNTERS];

	switch (kind) {
	case PMG_FIELD_CONTROL:
		return &box->journal[2 * counter];
	case PMG_FIELD_GLOBAL_ENABLE:
		return &box->journal[2 * counter + 1];
	case PMG_FIELD_BOX_FREEZE:
		return &after_counters[0];
	case PMG_FIELD_SOCKET_FREEZE:
		return &after_counters[1];
	case PMG_FIELD_EXTRA:
		return &after_counters[2 + counter];
	default:
		return &after_counters[2 + PMG_MAX_EXTRAS];
	}
}

static uint32_t checksum_of(const struct journal_entry *entry)
{
	return state_checksum(entry, offsetof(struct journal_entry, checksum));
}

static void remember(struct field field, uint64_t before)
{
	struct box *box = field.box;
	struct journal_entry *entry = entry_at(box, field.kind, field.counter);

	box->changed = true;
	*entry = (struct journal_entry){ before,	field.at.value, box->domain,  box->instance,
					 box->unit->id, field.kind,	field.counter };
	__atomic_store_n(&entry->checksum, checksum_of(entry), __ATOMIC_RELEASE);
}

/* Whether anyone has one of @counters running; with @extras, on an event that needs one of those.
 */
static bool any_running(struct box *box, uint32_t counters, uint32_t extras)
{
	for_each_counter (counter, counters) {
		uint64_t control = running_control(box, counter);
		if (control && (!extras || (pmg_extras_used(box->unit, control) & extras)))
			return true;
	}
	return false;
}

static bool extra_in_use(struct field field)
{
	return field.kind == PMG_FIELD_EXTRA &&
	       any_running(field.box, field.box->unit->counters & PMG_GENERAL_COUNTERS,
			   PMG_BIT(field.counter));
}

static uint64_t with_field(struct field field, uint64_t content, uint64_t value)
{
	return (content & ~field.at.mask) | (value & field.at.mask);
}

enum fault field_set(struct field field)
{
	uint64_t content;
	enum fault fault = register_read(field, &content);
	uint64_t before = content & field.at.mask;

	if (fault || !field.at.mask)
		return fault;
	if (field.kind == PMG_FIELD_CONTROL &&
	    pmg_control_in_use(field.box->unit, field.counter, content))
		return FAULT_TAKEN;
	if (field.kind == PMG_FIELD_RMID && before)
		return FAULT_HELD_OUTSIDE;
	if (before != field.at.value && extra_in_use(field))
		return FAULT_TAKEN;
	/* Freeze bits are write-only on some parts, so those are cleared even if they read as 0. */
	if (before != field.at.value)
		remember(field, before);
	else if (field.kind == PMG_FIELD_CONTROL || field.kind == PMG_FIELD_GLOBAL_ENABLE)
		return FAULT_NONE;
	return register_write(field, with_field(field, content, field.at.value));
}

enum fault counter_prepare(struct field control, uint64_t *content)
{
	/* Someone may have taken the counter since it was placed, or between its passes. */
	if (pmg_control_in_use(control.box->unit, control.counter, *content))
		return FAULT_TAKEN;
	enum fault fault = count_preload(control.box, control.counter);
	if (fault)
		return fault;
	if (!field_holds(control, *content))
		remember(control, *content & control.at.mask);
	*content = with_field(control, *content, control.at.value);
	return FAULT_NONE;
}

/* A kill may leave either value in the selector, so the journal has both during the write. */
enum fault counter_reselect(struct field control)
{
	struct journal_entry *entry = entry_at(control.box, control.kind, control.counter);
	struct journal_entry *outgoing = &control.box->journal[FIELDS_PER_BOX - 1];

	*outgoing = *entry;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	remember(control, outgoing->before);
	enum fault fault = register_write(control, control.at.value);
	if (fault)
		*entry = *outgoing;
	__atomic_store_n(&outgoing->checksum, 0, __ATOMIC_RELEASE);
	return fault;
}

/* If the write fails, the entries stay for journal_restore_counter(). */
void journal_restore_controls(struct box *box, uint32_t counters, uint64_t content)
{
	struct field control = { 0 };

	for_each_counter (counter, counters) {
		const struct journal_entry *entry = entry_at(box, PMG_FIELD_CONTROL, counter);
		if (!entry->checksum)
			continue;
		control = field_of(box, PMG_FIELD_CONTROL, counter, 0);
		content = with_field(control, content, entry->before);
	}
	if (!control.at.mask || register_write(control, content))
		return;
	for_each_counter (counter, counters)
		entry_at(box, PMG_FIELD_CONTROL, counter)->checksum = 0;
}

/* Whether putting the field back would stop a counter that is someone else's. */
static bool relied_on(struct field field, uint64_t before)
{
	struct box *owner = field.box;

	if (field.kind == PMG_FIELD_GLOBAL_ENABLE)
		return any_running(owner, PMG_BIT(field.counter), 0);
	if (field.kind == PMG_FIELD_BOX_FREEZE)
		return any_running(owner, owner->unit->counters, 0);
	if (field.kind == PMG_FIELD_SOCKET_FREEZE && (before & owner->unit->socket_freeze.frozen))
		for_each_box (box, owner->node)
			if (box->freeze_owner == owner && any_running(box, box->unit->counters, 0))
				return true;
	return false;
}

/* FAULT_NONE means that the entry is done with, whether or not the field was put back. */
static enum fault undo(struct field field, const struct journal_entry *entry)
{
	uint64_t content = 0;
	enum fault fault = register_read(field, &content);

	if (fault)
		return fault;
	if (!pmg_field_is_ours(&field.at, content, entry->before, entry->ours))
		return FAULT_NONE;
	if (relied_on(field, entry->before))
		return FAULT_NONE;
	/* The counter that needs it may be another of ours, so the entry waits for that one. */
	if (extra_in_use(field))
		return FAULT_NO_ROOM;
	return register_write(field, with_field(field, content, entry->before));
}

/* If the register cannot be reached, the entry stays for the next call. */
static void restore(struct box *box, enum pmg_field_kind kind, unsigned counter)
{
	struct journal_entry *entry = entry_at(box, kind, counter);

	if (!entry->checksum)
		return;
	if (undo(field_of(box, kind, counter, 0), entry))
		box->changed = true;
	else
		entry->checksum = 0;
}

void journal_restore_counter(struct box *box, unsigned counter)
{
	restore(box, PMG_FIELD_CONTROL, counter);
	restore(box, PMG_FIELD_GLOBAL_ENABLE, counter);
	for (unsigned extra = 0; extra < PMG_MAX_EXTRAS; extra++)
		restore(box, PMG_FIELD_EXTRA, extra);
}

void journal_restore_box(struct box *box)
{
	if (box->changed) {
		box->changed = false;
		for_each_counter (counter, box->unit->counters)
			journal_restore_counter(box, counter);
		restore(box, PMG_FIELD_BOX_FREEZE, 0);
		restore(box, PMG_FIELD_RMID, 0);
	}
	if (!box->freeze_owner->n_unfrozen)
		restore(box->freeze_owner, PMG_FIELD_SOCKET_FREEZE, 0);
}

/*
 * The file is not trusted: an entry counts only if this daemon could have written it itself. The
 * caller looks at the checksum.
 */
static struct field field_named(struct node *node, const struct journal_entry *entry)
{
	for_each_box (box, node)
		if (box->unit->id == entry->unit && box->domain == entry->domain &&
		    box->instance == entry->instance &&
		    pmg_field_plausible(box->unit, entry->kind, entry->counter, entry->before,
					entry->ours))
			return field_of(box, entry->kind, entry->counter, 0);
	return (struct field){ 0 };
}

/* Controls go first: while one is on, its enables and freezes look as if they were relied on. */
static size_t undo_all(struct node *node, struct journal_entry *entries, size_t n,
		       struct journal_entry *kept)
{
	size_t n_undone = 0, n_kept = 0, n_damaged = 0;

	for (unsigned kind = 0; kind <= PMG_N_FIELD_KINDS; kind++) {
		for (struct journal_entry *entry = entries; entry < entries + n; entry++) {
			/* Entries of no known kind take the last turn. */
			if (!entry->checksum || earlier(entry->kind, PMG_N_FIELD_KINDS) != kind)
				continue;
			struct field field = field_named(node, entry);
			if (entry->checksum != checksum_of(entry))
				n_damaged++;
			else if (!field.at.mask || undo(field, entry))
				kept[n_kept++] = *entry;
			else
				n_undone++;
		}
	}
	if (n_undone || n_kept || n_damaged)
		log_line("journal of an earlier daemon: %zu changes undone, %zu out of reach or "
			 "not for this machine, %zu damaged",
			 n_undone, n_kept, n_damaged);
	return n_kept;
}

void journal_open(struct node *node, int directory)
{
	size_t spare = node->n_boxes * FIELDS_PER_BOX, n = spare;
	struct journal_entry *entries = state_map(directory, "journal", sizeof(*entries), &n);
	struct journal_entry *kept = calloc_or_exit(n, sizeof(*kept));
	size_t n_kept = undo_all(node, entries, n, kept);

	memset(entries, 0, n * sizeof(*entries));
	for_each_box (box, node)
		box->journal = entries + (box - node->boxes) * FIELDS_PER_BOX;
	/* A CPU that is offline now has no box. Its entries wait in the room that this leaves. */
	for (size_t i = 0; i < n_kept; i++) {
		struct field field = field_named(node, &kept[i]);
		if (field.at.mask && !entry_at(field.box, field.kind, field.counter)->checksum) {
			*entry_at(field.box, field.kind, field.counter) = kept[i];
			field.box->changed = true;
		} else if (spare < n) {
			entries[spare++] = kept[i];
		}
	}
	free(kept);
}
