#include "accessd/hardware/slots.h"

/* The two counters may differ by this part, and by so many slots, without blame on anyone. */
#define TOLERATED_PART 128
#define TOLERATED_SLOTS 100000

static unsigned witness_counter(const struct box *box)
{
	return __builtin_ctz(box->witness.footprint);
}

void witness_stop(struct box *box, uint32_t counters)
{
	if (!(box->witness.footprint & counters))
		return;
	journal_restore_counter(box, witness_counter(box));
	box->witness.footprint = 0;
}

static enum fault witness_start(struct box *box, unsigned counter)
{
	struct field control = field_of(box, PMG_FIELD_CONTROL, counter, box->witness.config);
	uint64_t content;
	enum fault fault = register_read(control, &content);

	if (!fault)
		fault = counter_prepare(control, &content);
	if (!fault)
		fault = register_write(control, content);
	if (!fault)
		fault = field_set(field_of(box, PMG_FIELD_GLOBAL_ENABLE, counter, 0));
	return fault;
}

/* The kernel takes general counters from the bottom up, so the highest is the safest. */
void witness_keep(struct box *box, uint64_t config, uint32_t counters)
{
	witness_stop(box, ~counters);
	if (box->witness.footprint)
		return;

	box->witness.config = PMG_GENERAL_SLOTS | (config & (PMG_USER | PMG_KERNEL));
	counters &= pmg_counters_for(box->unit, box->witness.config);
	for (int counter = PMG_FIXED(0) - 1; counter >= 0 && !box->witness.footprint; counter--) {
		if (!(counters & PMG_BIT(counter)))
			continue;
		box->witness.footprint = PMG_BIT(counter);
		if (witness_start(box, counter))
			witness_stop(box, UINT32_MAX);
	}
}

/* Returns its count. A witness that someone has taken is given up, and has none. */
static uint64_t witness_read(struct box *box)
{
	uint64_t count;

	if (!box->witness.footprint)
		return 0;
	unsigned counter = witness_counter(box);
	struct field control = field_of(box, PMG_FIELD_CONTROL, counter, box->witness.config);
	if (count_read(box, counter, 0, &count) == FAULT_NONE &&
	    running_control(box, counter) == control.at.value)
		return count;
	witness_stop(box, UINT32_MAX);
	return 0;
}

/* The hardware wants counting stopped, and the count zeroed before its shares. */
static enum fault read_and_zero(struct field control, struct pmg_snapshot *reading)
{
	struct box *box = control.box;
	unsigned slots = control.counter, shares = slots + 1;
	enum fault fault = counter_pause(control);

	if (!fault)
		fault = count_read(box, slots, 0, &reading->count);
	if (!fault)
		fault = count_read(box, shares, 0, &reading->shares);
	if (!fault)
		fault = count_set(box, slots, 0);
	if (!fault)
		fault = count_set(box, shares, 0);
	if (!fault)
		fault = counter_resume(control);
	return fault;
}

/* The witness is read before the slots and reset after them, so it never has more time to count. */
enum fault slots_take(struct field control, struct pmg_snapshot *reading)
{
	struct box *box = control.box;
	uint64_t start = box->unit->start, witnessed = witness_read(box);
	enum fault fault = read_and_zero(control, reading);

	if (fault || !box->witness.footprint)
		return fault;
	/* Whoever has zeroed the witness may have zeroed the slots as well. */
	if (witnessed < start)
		return FAULT_ZEROED;
	if (witnessed - start > reading->count + reading->count / TOLERATED_PART + TOLERATED_SLOTS)
		return FAULT_ZEROED;
	return count_set(box, witness_counter(box), start);
}
