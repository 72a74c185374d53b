#include "accessd/hardware/tally.h"

#include "accessd/hardware/tags.h"
#include "arch/extra.h"
#include "arch/rdt.h"

#define MAX_FIELDS (PMG_MAX_EXTRAS + 4)

struct tally *tally_get(struct box *box, unsigned counter, const struct pmg_setting *setting)
{
	for_each_tally (tally, box)
		if (tally->counter == counter && pmg_setting_equal(&tally->setting, setting))
			return tally;

	struct tally *tally = malloc(sizeof(*tally));
	if (!tally)
		return NULL;
	*tally = (struct tally){ .box = box,
				 .setting = *setting,
				 .id = ++box->node->n_tallies_ever * PMG_COUNT(tally->totals),
				 .footprint = pmg_footprint(box->unit, setting->config, counter),
				 .counter = counter };
	LIST_INSERT_HEAD(&box->tallies, tally, link);
	return tally;
}

static struct field control_of(const struct tally *tally, unsigned counter)
{
	uint64_t config =
		counter == tally->counter ? tally->setting.config : tally->box->unit->partner;

	return field_of(tally->box, PMG_FIELD_CONTROL, counter, config);
}

/* What the tally needs, in the order in which it is set: a counter starts after its partner. */
static size_t fields_of(const struct tally *tally, struct field fields[MAX_FIELDS])
{
	struct box *box = tally->box;
	size_t n = 0;

	for_each_counter (extra, pmg_extras_used(box->unit, tally->setting.config))
		fields[n++] = field_of(box, PMG_FIELD_EXTRA, extra,
				       pmg_extra_value(box->unit, &tally->setting, extra));
	for (int i = 31 - __builtin_clz(tally->footprint); i >= tally->counter; i--) {
		fields[n++] = control_of(tally, i);
		fields[n++] = field_of(box, PMG_FIELD_GLOBAL_ENABLE, i, 0);
	}
	return n;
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
	if (box->thawed && LIST_EMPTY(&box->tallies)) {
		box->thawed = false;
		box->thawer->n_thawed--;
		journal_restore_box(box);
		tag_release(box);
	}
}

static void spoil_if(struct tally *tally, enum fault fault)
{
	if (fault)
		retire(tally);
	tally->fault = fault;
}

void tally_free(struct tally *tally)
{
	if (!tally->fault)
		retire(tally);
	free(tally);
}

static enum fault advance_shares(struct tally *tally, uint64_t *count)
{
	uint64_t shares = 0;
	enum fault fault = shares_take(control_of(tally, tally->counter), count, &shares);

	for (unsigned i = 0; i < PMG_MAX_SHARES && !fault; i++)
		tally->totals[1 + i] += (*count * (shares >> 8 * i & 0xff) + 127) / 255;
	return fault;
}

/* The tallies of one level share a reading, so that the last is never above the peak. */
static enum fault read_count(const struct tally *tally, uint64_t now, uint64_t *count)
{
	const struct pmg_bank *bank = pmg_bank_of(tally->box->unit, tally->counter);

	for_each_tally (done, tally->box) {
		if (!bank->query || done == tally)
			break;
		*count = done->last;
		if (done->read_ns == now &&
		    pmg_bank_of(done->box->unit, done->counter)->query == bank->query)
			return FAULT_NONE;
	}
	return count_read(tally->box, tally->counter, tally->last, count);
}

static enum fault advance(struct tally *tally, uint64_t now)
{
	struct box *box = tally->box;
	const struct pmg_bank *bank = pmg_bank_of(box->unit, tally->counter);
	uint64_t count = 0;

	enum fault fault =
		bank->has_shares ? advance_shares(tally, &count) : read_count(tally, now, &count);
	if (fault)
		return fault;
	uint64_t step = pmg_counter_delta(tally->last, count, bank->bits);
	if (bank->kind != PMG_CONTROL_NONE && step > PMG_BIT(bank->bits - 1))
		return FAULT_ZEROED;
	if (now - tally->read_ns > box->unit->wrap_ms * MILLISECOND && !bank->level.mask)
		return FAULT_LATE;
	if (bank->level.mask && !pmg_level_of(bank, count, &step))
		return FAULT_NO_READING;

	step = pmg_rdt_bytes(box->unit, tally->counter, box->tag, step);
	tally->totals[0] = bank->level.mask ? step : tally->totals[0] + step;
	tally->running_ns += now - tally->read_ns;
	tally->read_ns = now;
	tally->last = bank->has_shares ? 0 : count;
	if (!bank->saturates || count < PMG_BIT(bank->bits - 1))
		return FAULT_NONE;
	/* What happens between the reading and this write is lost: microseconds, once in days. */
	tally->last = box->unit->start;
	return count_set(box, tally->counter, tally->last);
}

/* Counters share some registers, and one reading of those serves them all. */
struct reading {
	uint32_t address;
	uint64_t content;
	enum fault fault;
};

static enum fault check_field(const struct field *field, struct reading *readings)
{
	struct reading *reading = &readings[field->kind];

	if (!field->at.mask)
		return FAULT_NONE;
	if (reading->address != field->at.address)
		reading->fault = register_read(field, &reading->content);
	reading->address = field->at.address;
	if (reading->fault || (reading->content & field->at.mask) == field->at.value)
		return reading->fault;
	return field->kind == PMG_FIELD_GLOBAL_ENABLE ? FAULT_DISABLED : FAULT_REWRITTEN;
}

/* Placement keeps our own events apart, so a clash is with an outsider. Either may be harmed. */
static enum fault check_sibling(const struct tally *tally)
{
	struct box *sibling = tally->box->sibling;
	uint64_t control;

	if (!sibling || tally->counter >= PMG_FIXED(0) ||
	    counter_in_use(sibling, tally->counter, &control) || !control)
		return FAULT_NONE;
	bool leaks = pmg_config_leaks(sibling->unit, control) ||
		     pmg_config_leaks(sibling->unit, tally->setting.config);
	return leaks ? FAULT_LEAKED_INTO : FAULT_NONE;
}

static enum fault check_tally(const struct tally *tally, struct reading *readings)
{
	struct field fields[MAX_FIELDS + 1];
	size_t n = fields_of(tally, fields);
	enum fault fault = FAULT_NONE;

	if (tally->box->tag)
		fields[n++] = field_of(tally->box, PMG_FIELD_TAG, 0, tally->box->tag);
	for (size_t i = 0; i < n && !fault; i++)
		fault = check_field(&fields[i], readings);
	return fault ?: check_sibling(tally);
}

/* All boxes under a socket's freeze go at once, since the next lease will clear it. */
static void check_freeze(struct box *box, enum pmg_field_kind kind)
{
	struct field field = field_of(box, kind, 0, 0);
	uint64_t content;
	enum fault fault = register_read(&field, &content);

	if (!fault && !(content & field.at.mask & ~field.at.value))
		return;
	for_each_box (other, box->node)
		if (field.box == (kind == PMG_FIELD_BOX_FREEZE ? other : other->thawer))
			for_each_tally (tally, other)
				if (tally->started)
					spoil_if(tally, fault ?: FAULT_FROZEN);
}

static void check_box(struct box *box)
{
	struct reading readings[PMG_N_FIELD_KINDS] = { 0 };

	for_each_tally (tally, box)
		if (tally->started)
			spoil_if(tally, check_tally(tally, readings));
	if (box->thawed)
		check_freeze(box, PMG_FIELD_BOX_FREEZE);
	if (box->thawed)
		check_freeze(box, PMG_FIELD_SOCKET_FREEZE);
}

/* The controls are checked after the counts are read, so that they vouch for those counts. */
void box_sample(struct box *box)
{
	box->read_ns = now_ns();
	for_each_tally (tally, box)
		if (tally->started)
			spoil_if(tally, advance(tally, box->read_ns));
	check_box(box);
}

static enum fault clear_freezes(struct box *box)
{
	enum fault fault = field_set(field_of(box, PMG_FIELD_SOCKET_FREEZE, 0, 0));

	return fault ?: field_set(field_of(box, PMG_FIELD_BOX_FREEZE, 0, 0));
}

static enum fault thaw(struct box *box)
{
	if (box->thawed)
		return FAULT_NONE;
	if (box->thawer->n_thawed)
		check_freeze(box, PMG_FIELD_SOCKET_FREEZE);
	box->thawed = true;
	box->thawer->n_thawed++;
	return clear_freezes(box);
}

static enum fault take_baseline(struct tally *tally)
{
	struct box *box = tally->box;
	uint64_t unused;

	tally->last = 0;
	if (pmg_bank_of(box->unit, tally->counter)->has_shares)
		return shares_take(control_of(tally, tally->counter), &unused, &unused);
	enum fault fault = count_set(box, tally->counter, box->unit->start);
	return fault ?: count_read(box, tally->counter, UINT64_MAX, &tally->last);
}

static enum fault program(struct tally *tally)
{
	struct box *box = tally->box;
	struct field fields[MAX_FIELDS];
	enum fault fault = tags_refused(box) ?: thaw(box);

	tally->started = true;
	if (box->unit->tags.count && !box->tag)
		fault = fault ?: tag_assign(box, tally->uid);
	for (size_t i = 0, n = fields_of(tally, fields); i < n && !fault; i++)
		fault = field_set(fields[i]);
	return fault ?: take_baseline(tally);
}

void box_start(struct box *box)
{
	struct tally *fresh[PMG_MAX_COUNTERS];
	size_t n = 0;

	box_sample(box);
	box_stop_idle(box);
	/* A freeze bit that is write-only may have been set since, and the sample cannot tell. */
	if (box->thawed)
		clear_freezes(box);
	for_each_tally (tally, box) {
		if (tally->started || !tally->active_users)
			continue;
		tally->read_ns = box->read_ns;
		spoil_if(tally, program(tally));
		if (!tally->fault)
			fresh[n++] = tally;
	}
	if (n)
		check_box(box);

	/* What is wrong this soon is the box's own fault, not a neighbour's. */
	while (n--) {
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

/* The time that programming takes is no part of a tally's running time. */
void box_go_on(struct box *box)
{
	for_each_tally (tally, box) {
		if (tally->started || !tally->active_users)
			continue;
		spoil_if(tally, program(tally));
		tally->read_ns = now_ns();
	}
}
