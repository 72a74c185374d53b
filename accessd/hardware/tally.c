#include "accessd/hardware/tally.h"

#include <stdlib.h>

#include "accessd/hardware/tags.h"
#include "arch/extra.h"
#include "arch/rdt.h"

struct tally *tally_get(struct box *box, unsigned counter, const struct pmg_setting *setting)
{
	for_each_tally (tally, box)
		if (tally->counter == counter && pmg_setting_equal(&tally->setting, setting))
			return tally;

	struct tally *tally = malloc(sizeof(*tally));
	if (!tally)
		return NULL;
	*tally = (struct tally){ .next = box->tallies,
				 .box = box,
				 .setting = *setting,
				 .id = ++box->node->n_tallies_ever * PMG_COUNT(tally->totals),
				 .footprint = pmg_footprint(box->unit, setting->config, counter),
				 .counter = counter };
	return box->tallies = tally;
}

/* A counter stops before its partner, and starts after it. */
static void stop(struct tally *tally)
{
	for_each_counter (counter, tally->started ? tally->footprint : 0)
		journal_restore_counter(tally->box, counter);
	tally->started = false;
}

static uint64_t config_on(const struct tally *tally, unsigned counter)
{
	return counter == tally->counter ? tally->setting.config : tally->box->unit->partner;
}

static void retire(struct tally *tally)
{
	struct box *box = tally->box;
	struct tally **link = &box->tallies;

	while (*link != tally)
		link = &(*link)->next;
	*link = tally->next;

	stop(tally);
	if (box->thawed && !box->tallies) {
		box->thawed = false;
		if (box->thawer)
			box->thawer->n_thawed--;
		journal_restore_box(box);
		tag_release(box);
	}
}

static void spoil(struct tally *tally, enum fault fault)
{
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
	struct field control =
		field_of(tally->box, PMG_FIELD_CONTROL, tally->counter, tally->setting.config);
	uint64_t shares = 0;
	enum fault fault = shares_take(&control, count, &shares);

	for (unsigned i = 0; i < PMG_MAX_SHARES && !fault; i++)
		tally->totals[1 + i] += (*count * (shares >> 8 * i & 0xff) + 127) / 255;
	return fault;
}

/* The tallies of one level share a reading, so that the last is never above the peak. */
static enum fault read_count(const struct tally *tally, uint64_t now, uint64_t *count)
{
	const struct pmg_bank *bank = pmg_bank_of(tally->box->unit, tally->counter);

	for (struct tally *done = tally->box->tallies; bank->query && done != tally;
	     done = done->next) {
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

static enum fault check_field(struct field field, struct reading *readings, enum fault if_changed)
{
	struct reading *reading = &readings[field.kind];

	if (!field.at.mask)
		return FAULT_NONE;
	if (reading->address != field.at.address)
		reading->fault = register_read(&field, &reading->content);
	reading->address = field.at.address;
	if (reading->fault)
		return reading->fault;
	return (reading->content & field.at.mask) == field.at.value ? FAULT_NONE : if_changed;
}

/* Placement keeps our own events apart, so a clash is with an outsider. Either may be harmed. */
static enum fault check_sibling(const struct tally *tally)
{
	struct box *sibling = tally->box->sibling;
	uint64_t content;

	if (!sibling || tally->counter >= PMG_FIXED(0))
		return FAULT_NONE;
	struct field control = field_of(sibling, PMG_FIELD_CONTROL, tally->counter, 0);
	bool leaks = !register_read(&control, &content) &&
		     (pmg_config_leaks(sibling->unit, content) ||
		      pmg_config_leaks(sibling->unit, tally->setting.config)) &&
		     pmg_control_in_use(sibling->unit, tally->counter, content);
	return leaks ? FAULT_LEAKED_INTO : FAULT_NONE;
}

static enum fault check_freeze(struct box *box, enum pmg_field_kind kind)
{
	struct field field = field_of(box, kind, 0, 0);
	uint64_t content = 0;
	enum fault fault = field.at.mask ? register_read(&field, &content) : FAULT_NONE;

	return !fault && (content & field.at.mask & ~field.at.value) ? FAULT_FROZEN : fault;
}

static void spoil_box(struct box *box, enum fault fault)
{
	for_each_tally (tally, box)
		if (tally->started)
			spoil(tally, fault);
}

/* All boxes of the socket go at once, since the next lease will clear this freeze. */
static void check_socket(struct box *box)
{
	if (!box->thawer || !box->thawer->n_thawed)
		return;
	enum fault fault = check_freeze(box, PMG_FIELD_SOCKET_FREEZE);
	if (fault)
		for_each_box (other, box->node)
			if (other->thawer == box->thawer)
				spoil_box(other, fault);
}

static struct field extra_of(const struct tally *tally, unsigned extra)
{
	return field_of(tally->box, PMG_FIELD_EXTRA, extra,
			pmg_extra_value(tally->box->unit, &tally->setting, extra));
}

static enum fault check_tally(const struct tally *tally, struct reading readings[PMG_N_FIELD_KINDS])
{
	struct box *box = tally->box;
	enum fault fault = FAULT_NONE;

	for_each_counter (counter, tally->footprint) {
		fault = fault
				?: check_field(field_of(box, PMG_FIELD_CONTROL, counter,
							config_on(tally, counter)),
					       readings, FAULT_REWRITTEN);
		fault = fault
				?: check_field(field_of(box, PMG_FIELD_GLOBAL_ENABLE, counter, 0),
					       readings, FAULT_DISABLED);
	}
	for_each_counter (extra, pmg_extras_used(box->unit, tally->setting.config))
		fault = fault ?: check_field(extra_of(tally, extra), readings, FAULT_REWRITTEN);
	if (box->tag)
		fault = fault
				?: check_field(field_of(box, PMG_FIELD_TAG, 0, box->tag), readings,
					       FAULT_REWRITTEN);
	return fault ?: check_sibling(tally);
}

static void check_box(struct box *box)
{
	struct reading readings[PMG_N_FIELD_KINDS] = { 0 };

	for_each_tally (tally, box) {
		enum fault fault = tally->started ? check_tally(tally, readings) : FAULT_NONE;
		if (fault)
			spoil(tally, fault);
	}

	enum fault fault = box->thawed ? check_freeze(box, PMG_FIELD_BOX_FREEZE) : FAULT_NONE;
	if (fault)
		spoil_box(box, fault);
	if (box->thawed)
		check_socket(box);
}

static void advance_box(struct box *box)
{
	uint64_t now = now_ns();

	for_each_tally (tally, box) {
		enum fault fault = tally->started ? advance(tally, now) : FAULT_NONE;
		if (fault)
			spoil(tally, fault);
	}
	box->read_ns = now;
}

/* The controls are checked after the counts are read, so that they vouch for those counts. */
void box_sample(struct box *box)
{
	advance_box(box);
	check_box(box);
}

static enum fault set(struct box *box, enum pmg_field_kind kind, unsigned counter, uint64_t config)
{
	struct field field = field_of(box, kind, counter, config);

	return field_set(&field);
}

static enum fault clear_freezes(struct box *box)
{
	enum fault fault = set(box, PMG_FIELD_SOCKET_FREEZE, 0, 0);

	return fault ? fault : set(box, PMG_FIELD_BOX_FREEZE, 0, 0);
}

static enum fault thaw(struct box *box)
{
	if (box->thawed)
		return FAULT_NONE;
	check_socket(box);
	box->thawed = true;
	if (box->thawer)
		box->thawer->n_thawed++;
	return clear_freezes(box);
}

static enum fault take_baseline(struct tally *tally)
{
	struct box *box = tally->box;
	struct field control =
		field_of(box, PMG_FIELD_CONTROL, tally->counter, tally->setting.config);

	tally->last = 0;
	if (pmg_bank_of(box->unit, tally->counter)->has_shares)
		return shares_take(&control, &(uint64_t){ 0 }, &(uint64_t){ 0 });
	return count_set(box, tally->counter, box->unit->start)
		       ?: count_read(box, tally->counter, UINT64_MAX, &tally->last);
}

static enum fault program(struct tally *tally)
{
	struct box *box = tally->box;
	enum fault fault = tags_refused(box) ?: thaw(box);

	tally->started = true;
	if (box->unit->tags.count && !box->tag)
		fault = fault ?: tag_assign(box, tally->uid);
	for_each_counter (extra, pmg_extras_used(box->unit, tally->setting.config))
		fault = fault ?: set(box, PMG_FIELD_EXTRA, extra, extra_of(tally, extra).at.value);
	for (int counter = 31 - __builtin_clz(tally->footprint); counter >= tally->counter;
	     counter--) {
		fault = fault ?: set(box, PMG_FIELD_CONTROL, counter, config_on(tally, counter));
		fault = fault ?: set(box, PMG_FIELD_GLOBAL_ENABLE, counter, 0);
	}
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
		enum fault fault = program(tally);
		if (fault)
			spoil(tally, fault);
		else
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
		enum fault fault = program(tally);
		tally->read_ns = now_ns();
		if (fault)
			spoil(tally, fault);
	}
}
