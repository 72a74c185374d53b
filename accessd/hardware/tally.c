#include "accessd/hardware/tally.h"

#include "accessd/hardware/rmids.h"

struct tally *tally_get(struct box *box, unsigned counter, const struct pmg_setting *setting)
{
	for_each_tally (tally, box)
		if (tally->counter == counter && pmg_setting_equal(&tally->setting, setting))
			return tally;

	struct tally *tally = malloc(sizeof(*tally));
	if (!tally)
		return NULL;
	*tally = (struct tally){ .box = box, .setting = *setting, .counter = counter };
	tally->id = ++box->node->n_tallies_ever * PMG_N_TOTALS;
	tally->footprint = pmg_footprint(box->unit, setting->config, counter);
	tally->n_needs = pmg_needs(box->unit, setting, counter, tally->needs);
	LIST_INSERT_HEAD(&box->tallies, tally, link);
	return tally;
}

/* A register that fails here fails again when it is programmed, and is reported then. */
uint64_t outsider_on(struct box *box, unsigned counter)
{
	for_each_tally (tally, box)
		if ((tally->footprint & PMG_BIT(counter)) && tally->started)
			return 0;
	journal_restore_counter(box, counter); /* ours, if the CPU was offline when we let go */
	return running_control(box, counter);
}

static void stop(struct tally *tally)
{
	for_each_counter (counter, tally->started ? tally->footprint : 0)
		journal_restore_counter(tally->box, counter);
	tally->started = false;
}

static void retire(struct tally *tally)
{
	struct box *box = tally->box;

	LIST_REMOVE(tally, link);
	stop(tally);
	if (box->unfrozen && LIST_EMPTY(&box->tallies)) {
		box->unfrozen = false;
		box->freeze_owner->n_unfrozen--;
		journal_restore_box(box);
		rmid_release(box);
	}
}

static void spoil_if(struct tally *tally, enum fault fault)
{
	if (!fault)
		return;
	retire(tally);
	tally->fault = fault;
}

void tally_free(struct tally *tally)
{
	if (!tally->fault)
		retire(tally);
	free(tally);
}

/* The tallies of one level share a reading, so that the last is never above the peak. */
static enum fault take_reading(const struct tally *tally, struct pmg_reading *reading)
{
	struct box *box = tally->box;
	const struct pmg_bank *bank = pmg_bank_of(box->unit, tally->counter);

	if (bank->has_shares)
		return shares_take(
			field_of(box, PMG_FIELD_CONTROL, tally->counter, tally->setting.config),
			reading);
	for_each_tally (done, box) {
		if (!bank->query || done == tally)
			break;
		if (done->last.ns == reading->ns &&
		    pmg_bank_of(box->unit, done->counter)->query == bank->query) {
			*reading = done->last;
			return FAULT_NONE;
		}
	}
	return count_read(box, tally->counter, tally->last.count, &reading->count);
}

static enum fault advance(struct tally *tally)
{
	static const enum fault faults[] = { [PMG_STEP_BACK] = FAULT_ZEROED,
					     [PMG_STEP_LATE] = FAULT_LATE,
					     [PMG_STEP_INVALID] = FAULT_NO_READING };
	struct box *box = tally->box;
	const struct pmg_bank *bank = pmg_bank_of(box->unit, tally->counter);
	struct pmg_reading next = { box->read_ns, .rmid = box->rmid };
	enum fault fault = take_reading(tally, &next);

	if (!fault)
		fault = faults[pmg_totals_advance(box->unit, tally->counter, &tally->last, &next,
						  tally->totals)];
	if (fault)
		return fault;
	tally->running_ns += next.ns - tally->last.ns;
	tally->last = next;
	if (!bank->saturates || next.count < PMG_BIT(bank->bits - 1))
		return FAULT_NONE;
	/* What happens between the reading and this write is lost: microseconds, once in days. */
	tally->last.count = box->unit->start;
	return count_set(box, tally->counter, tally->last.count);
}

/* Counters share some registers, and one reading of those serves them all. */
struct register_copy {
	uint32_t address;
	uint64_t content;
	enum fault fault;
};

static enum fault check_need(struct box *box, struct pmg_need need, struct register_copy *copies)
{
	struct field field = field_of(box, need.kind, need.counter, need.value);
	struct register_copy *copy = &copies[need.kind];

	if (!field.at.mask)
		return FAULT_NONE;
	if (copy->address != field.at.address)
		copy->fault = register_read(field, &copy->content);
	copy->address = field.at.address;
	if (copy->fault || (copy->content & field.at.mask) == field.at.value)
		return copy->fault;
	return need.kind == PMG_FIELD_GLOBAL_ENABLE ? FAULT_DISABLED : FAULT_REWRITTEN;
}

static enum fault check_tally(const struct tally *tally, struct register_copy *copies)
{
	struct box *box = tally->box;
	enum fault fault = FAULT_NONE;

	if (box->rmid)
		fault = check_need(box, (struct pmg_need){ PMG_FIELD_RMID, 0, box->rmid }, copies);
	for (size_t i = 0; i < tally->n_needs && !fault; i++)
		fault = check_need(box, tally->needs[i], copies);
	if (fault || !box->sibling || tally->counter >= PMG_FIXED(0))
		return fault;

	/* Placement keeps our own events apart, so a clash is with an outsider, who is harmed too.
	 */
	uint64_t twin = running_control(box->sibling, tally->counter);
	bool leaks = pmg_config_leaks(box->unit, twin) ||
		     pmg_config_leaks(box->unit, tally->setting.config);
	return twin && leaks ? FAULT_LEAKED_INTO : FAULT_NONE;
}

/* All boxes under a socket's freeze go at once, since the next lease will clear it. */
static void check_freeze(struct box *box, enum pmg_field_kind kind)
{
	struct field field = field_of(box, kind, 0, 0);
	uint64_t content;
	enum fault fault = register_read(field, &content);

	if (!fault && !(content & field.at.mask & ~field.at.value))
		return;
	for_each_box (other, box->node)
		if (field.box == (kind == PMG_FIELD_BOX_FREEZE ? other : other->freeze_owner))
			for_each_tally (tally, other)
				if (tally->started)
					spoil_if(tally, fault ?: FAULT_FROZEN);
}

static void check_box(struct box *box)
{
	struct register_copy copies[PMG_N_FIELD_KINDS] = { 0 };

	for_each_tally (tally, box)
		if (tally->started)
			spoil_if(tally, check_tally(tally, copies));
	if (box->unfrozen)
		check_freeze(box, PMG_FIELD_BOX_FREEZE);
	if (box->unfrozen) /* unless that has retired the last tally */
		check_freeze(box, PMG_FIELD_SOCKET_FREEZE);
}

/* The controls are checked after the counts are read, so that they vouch for those counts. */
void box_sample(struct box *box)
{
	box->read_ns = now_ns();
	for_each_tally (tally, box)
		if (tally->started)
			spoil_if(tally, advance(tally));
	check_box(box);
}

static enum fault clear_freezes(struct box *box)
{
	enum fault fault = field_set(field_of(box, PMG_FIELD_SOCKET_FREEZE, 0, 0));

	return fault ?: field_set(field_of(box, PMG_FIELD_BOX_FREEZE, 0, 0));
}

static enum fault unfreeze(struct box *box)
{
	if (box->unfrozen)
		return FAULT_NONE;
	if (box->freeze_owner->n_unfrozen)
		check_freeze(box, PMG_FIELD_SOCKET_FREEZE);
	box->unfrozen = true;
	box->freeze_owner->n_unfrozen++;
	return clear_freezes(box);
}

/* Ends with the first reading, which is the baseline. */
static enum fault program(struct tally *tally)
{
	struct box *box = tally->box;
	enum fault fault = rmids_refused(box) ?: unfreeze(box);

	tally->started = true;
	if (box->unit->rmids.count && !box->rmid)
		fault = fault ?: rmid_assign(box, tally->uid);
	for (const struct pmg_need *it = tally->needs; it < tally->needs + tally->n_needs; it++)
		fault = fault ?: field_set(field_of(box, it->kind, it->counter, it->value));
	if (pmg_bank_of(box->unit, tally->counter)->has_shares)
		return fault ?: take_reading(tally, &tally->last);
	fault = fault ?: count_set(box, tally->counter, box->unit->start);
	return fault ?: count_read(box, tally->counter, UINT64_MAX, &tally->last.count);
}

/* Returns whether it was due, and has started. Programming is no part of its running time. */
static bool start_if_due(struct tally *tally)
{
	if (tally->started || !tally->active_users)
		return false;
	spoil_if(tally, program(tally));
	tally->last.ns = now_ns();
	return !tally->fault;
}

void box_start(struct box *box)
{
	struct tally *fresh[PMG_MAX_COUNTERS];
	size_t n = 0;

	box_sample(box);
	box_stop_idle(box);
	/* A freeze bit that is write-only may have been set since, and the sample cannot tell. */
	if (box->unfrozen)
		clear_freezes(box);
	for_each_tally (tally, box)
		if (start_if_due(tally))
			fresh[n++] = tally;
	if (n)
		check_box(box);

	while (n--) {
		/* Its lease counts from the sample on, and has missed nothing. */
		fresh[n]->last.ns = box->read_ns;
		/* What is wrong this soon is the box's own fault, not a neighbour's. */
		if (fresh[n]->fault == FAULT_REWRITTEN)
			fresh[n]->fault = FAULT_DROPS_WRITES;
		if (fresh[n]->fault == FAULT_DISABLED || fresh[n]->fault == FAULT_FROZEN)
			fresh[n]->fault = FAULT_STAYS_FROZEN;
	}
}

void box_stop_idle(struct box *box)
{
	for_each_tally (tally, box)
		if (!tally->active_users)
			stop(tally);
}

void box_go_on(struct box *box)
{
	for_each_tally (tally, box)
		start_if_due(tally);
}
