#include "client/result/reading.h"

#include "client/result/notes.h"

#define NO_TIME "no time passed while it was measured"
#define NEVER_COUNTED "the event never had a counter while it was measured"
#define TOO_BRIEF "the event was counted too briefly to estimate its total"
#define NOT_IN_SAMPLE "the events take turns, and this one had none in this sample"
#define HALF_OF_CHANNELS "with -m only half of the memory channels fit the counters"
#define WAS_DISTURBED "it was disturbed in an earlier sample"
#define WENT_BACK "its count or its time went back between two samples"

int pmg_compare_readings(const void *left, const void *right)
{
	const struct pmg_reading *a = left, *b = right;

	if (a->column != b->column)
		return PMG_COMPARE(a->column, b->column);
	if (a->place != b->place)
		return PMG_COMPARE(a->place, b->place);
	if (a->instance != b->instance)
		return PMG_COMPARE(a->instance, b->instance);
	return PMG_COMPARE(a->pass, b->pass);
}

void pmg_reading_withhold(struct pmg_reading *reading, enum pmg_status status, enum pmg_fault fault,
			  const char *reason)
{
	reading->status = (uint8_t)status;
	reading->fault = (uint8_t)fault;
	reading->reason = reason;
	reading->raw = 0;
	reading->running_ns = 0;
	reading->tally = 0;
}

static const char *why_uncounted(const struct pmg_reading *reading)
{
	if (*reading->reason)
		return reading->reason;
	return reading->wall_ns ? NEVER_COUNTED : NO_TIME;
}

struct pmg_number pmg_reading_number(const struct pmg_reading *reading,
				     const struct pmg_column *column)
{
	if (reading->status != PMG_OK)
		return pmg_number_missing(reading->status, reading->fault, reading->reason);
	if (!reading->running_ns)
		return pmg_number_missing(PMG_UNAVAILABLE, reading->fault, why_uncounted(reading));

	struct pmg_number number = pmg_number_exact(0);
	long double estimate = reading->raw;
	number.notes = reading->notes;
	if (!column->event.is_level && reading->running_ns < reading->enabled_ns) {
		estimate = estimate * reading->enabled_ns / reading->running_ns;
		if (estimate + 0.5L >= 0x1p64L)
			return pmg_number_missing(PMG_UNAVAILABLE, reading->fault, TOO_BRIEF);
		number.status = PMG_SCALED;
		number.fault = reading->fault;
		number.reason = reading->reason;
		number.coverage = (double)reading->running_ns / (double)reading->enabled_ns;
	}
	if (reading->notes & PMG_NOTE_BIT(PMG_NOTE_OTHER_CHANNEL)) {
		number.status = PMG_SCALED;
		number.fault = PMG_FAULT_OTHER_CHANNEL;
		number.reason = HALF_OF_CHANNELS;
		number.coverage /= 2;
	}

	if (reading->scale != 0) {
		number.value = (double)(estimate * reading->scale);
		return number;
	}
	number.is_count = true;
	number.count = number.status == PMG_OK ? reading->raw : (uint64_t)(estimate + 0.5L);
	number.value = (double)number.count;
	return number;
}

/* Passes */

static double coverage_of(const struct pmg_reading *reading)
{
	if (!reading->enabled_ns)
		return 0;
	return (double)reading->running_ns / (double)reading->enabled_ns;
}

/* A pass in which the event had no counter only lowers the coverage. A disturbed one spoils all. */
static void add_pass(struct pmg_reading *sum, const struct pmg_reading *pass,
		     const struct pmg_column *column)
{
	/* Perf may count two passes at the same time, so they do not add up. */
	if (column->scope == PMG_SCOPE_COMMAND) {
		if (coverage_of(pass) > coverage_of(sum))
			*sum = *pass;
		return;
	}
	if (sum->status == PMG_DISTURBED)
		return;
	if (pass->status == PMG_DISTURBED || (!sum->running_ns && pass->running_ns)) {
		*sum = *pass;
		return;
	}
	if (!pass->running_ns)
		return;

	if (!column->event.is_level)
		sum->raw += pass->raw;
	else if (!column->event.is_peak || pass->raw > sum->raw)
		sum->raw = pass->raw;
	sum->running_ns += pass->running_ns;
	sum->is_interrupted |= pass->is_interrupted;
	sum->notes |= pass->notes;
}

struct pmg_reading pmg_add_passes(const struct pmg_reading *readings, size_t n, uint64_t passes,
				  const struct pmg_column *column, bool is_replay)
{
	size_t first = 0;

	while (first < n && !(passes & PMG_BIT(readings[first].pass)))
		first++;
	if (first == n) {
		first = 0;
		passes = UINT64_MAX;
	}

	struct pmg_reading sum = readings[first];
	for (size_t i = first + 1; i < n && !is_replay; i++)
		if (passes & PMG_BIT(readings[i].pass))
			add_pass(&sum, &readings[i], column);
	return sum;
}

/* Intervals */

static uint64_t gain(uint64_t now, uint64_t before)
{
	return now > before ? now - before : 0;
}

void pmg_reading_subtract(struct pmg_reading *reading, const struct pmg_reading *before,
			  const struct pmg_column *column)
{
	bool is_level = column->event.is_level;
	bool was_enabled = reading->enabled_ns > 0;
	bool went_back = reading->enabled_ns < before->enabled_ns ||
			 reading->running_ns < before->running_ns ||
			 (!is_level && reading->raw < before->raw);

	if (reading->status == PMG_OK && before->status == PMG_DISTURBED)
		pmg_reading_withhold(reading, PMG_DISTURBED, before->fault, WAS_DISTURBED);
	else if (reading->status == PMG_OK && went_back)
		pmg_reading_withhold(reading, PMG_DISTURBED, PMG_FAULT_TAMPERED, WENT_BACK);

	if (!is_level)
		reading->raw = gain(reading->raw, before->raw);
	reading->enabled_ns = gain(reading->enabled_ns, before->enabled_ns);
	reading->running_ns = gain(reading->running_ns, before->running_ns);
	reading->wall_ns = gain(reading->wall_ns, before->wall_ns);
	if (reading->status != PMG_OK)
		return;

	/* Perf's clocks stand still while the command sleeps, and 0 is then the true count. */
	if (column->scope == PMG_SCOPE_COMMAND && was_enabled && !reading->enabled_ns) {
		reading->enabled_ns = 1;
		reading->running_ns = 1;
	}
	if (!reading->running_ns && reading->fault == PMG_FAULT_OTHER_PASS)
		reading->reason = NOT_IN_SAMPLE;
}

void pmg_reading_add(struct pmg_reading *reading, const struct pmg_reading *before,
		     const struct pmg_column *column)
{
	reading->enabled_ns += before->enabled_ns;
	reading->wall_ns += before->wall_ns;
	if (reading->status != PMG_OK)
		return;
	if (before->status == PMG_DISTURBED) {
		pmg_reading_withhold(reading, PMG_DISTURBED, before->fault, WAS_DISTURBED);
		return;
	}

	/* That it had no turn in the later interval says nothing of the two together. */
	if (!*reading->reason || (!reading->running_ns && before->running_ns)) {
		reading->reason = before->reason;
		reading->fault = before->fault;
	}
	if (!column->event.is_level || !reading->running_ns)
		reading->raw += before->raw;
	if (reading->tally != before->tally)
		reading->tally = 0;
	reading->running_ns += before->running_ns;
	reading->notes |= before->notes;
}
