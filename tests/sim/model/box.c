/* Units of a socket, all driven by their struct box_type. */
#include "tests/sim/zen/zen.h"

/* By whether the uncore is discoverable. */
static const struct box_bits {
	uint64_t reset_controls, reset_counters, freeze, others;
} box_bits[] = {
	{ BIT(0), BIT(1), BIT(8), BIT(16) | BIT(17) },
	{ BIT(8), BIT(9), BIT(0) },
};

/* Both clear themselves. */
#define RESET_GENERAL BIT(17)
#define RESET_FIXED BIT(19)

/* A fixed counter counts the box's clock, which is also event 0. Linux calls it event 0xff. */
#define FIXED_ENCODING 0
#define FIXED_ALIAS 0xff

/* An idle Zen reads a line from each channel this often. */
#define IDLE_LINE_NS 100000

uint64_t box_freeze_bit(const struct sim *sim)
{
	return box_bits[is_discoverable(sim)].freeze;
}

uint64_t box_enable_bit(const struct sim *sim, const struct box *box, unsigned slot)
{
	return is_discoverable(sim) && slot != BOX_FIXED ? 0 : enable_of(type_of(sim, box));
}

static bool is_enabled(const struct sim *sim, const struct box *box, unsigned slot,
		       uint64_t control)
{
	return control & (box_enable_bit(sim, box, slot) ?: 0xff);
}

static bool has_address(const struct sim *sim, const struct box *box)
{
	return !type_of(sim, box)->is_channel ||
	       !(box->faults & (BIT(SIM_UNPOPULATED) | BIT(SIM_UNADVERTISED)));
}

uint32_t box_base(const struct sim *sim, const struct box *box)
{
	const struct box_type *type = type_of(sim, box);
	unsigned rank = 0;

	if (type->msr_offset)
		return type->msr_offset(box->instance);
	if (!type->is_channel)
		return type->msr_stride * box->instance;
	for (const struct box *other = box - box->instance % type->instances; other < box; other++)
		rank += has_address(sim, other);
	return type->msr_stride * rank;
}

unsigned box_number(const struct sim *sim, const struct box *box)
{
	return box->socket * sim->boxes_per_socket + (box - sim->sockets[box->socket].boxes);
}

bool box_is_reached(const struct sim *sim, const struct box *box, unsigned cpu)
{
	const struct box_type *type = type_of(sim, box);
	struct sim_place place = sim_cpu_place(sim, cpu);

	return place.socket == box->socket &&
	       place.core * domains_of(sim, type) / sim->options.cores ==
		       box->instance / type->instances;
}

static int slot_at(const struct box_type *type, uint32_t offset, uint32_t first, unsigned step,
		   uint32_t fixed)
{
	if (fixed && offset == fixed)
		return BOX_FIXED;
	for (unsigned i = 0; first && i < type->counters; i++)
		if (offset == first + i * step)
			return i;
	return -1;
}

int box_counter_at(const struct sim *sim, const struct box *box, uint32_t address)
{
	const struct box_type *type = type_of(sim, box);

	return slot_at(type, address - box_base(sim, box), type->counter, type->counter_step,
		       type->fixed_counter);
}

static int control_at(const struct sim *sim, const struct box *box, uint32_t address)
{
	const struct box_type *type = type_of(sim, box);

	return slot_at(type, address - box_base(sim, box), type->control, type->control_step,
		       type->fixed_control);
}

uint32_t box_register_at(const struct sim *sim, const struct box *box, uint32_t offset)
{
	bool wide_control =
		type_of(sim, box)->control_step == 8 && control_at(sim, box, offset - 4) >= 0;

	return wide_control || box_counter_at(sim, box, offset - 4) >= 0 ? offset - 4 : offset;
}

static bool is_at_msrs(const struct box_type *type)
{
	return !type->places && !type->page;
}

static bool is_read_only(const struct box_type *type)
{
	return type->energy_shift || type->free_running;
}

static bool is_box_control(const struct sim *sim, const struct box *box, uint32_t address)
{
	uint32_t offset = type_of(sim, box)->box_control;

	return offset && address == box_base(sim, box) + offset;
}

static int filter_at(const struct sim *sim, const struct box *box, uint32_t address)
{
	for (unsigned i = 0; i < COUNT(box->filters); i++) {
		uint32_t offset = type_of(sim, box)->filter_registers[i].address;

		if (offset && address == box_base(sim, box) + offset)
			return i;
	}
	return -1;
}

struct box *box_at_msr(struct sim *sim, unsigned cpu, uint32_t address)
{
	unsigned socket = sim_cpu_place(sim, cpu).socket;

	for (unsigned i = 0; i < sim->boxes_per_socket; i++) {
		struct box *box = &sim->sockets[socket].boxes[i];

		if (is_at_msrs(type_of(sim, box)) && box_is_reached(sim, box, cpu) &&
		    has_address(sim, box) &&
		    (box_counter_at(sim, box, address) >= 0 || control_at(sim, box, address) >= 0 ||
		     is_box_control(sim, box, address) || filter_at(sim, box, address) >= 0))
			return box;
	}
	return NULL;
}

int box_read(struct sim *sim, struct box *box, uint32_t address, uint64_t *value)
{
	box_idle(sim, box);
	if (box_counter_at(sim, box, address) >= 0)
		*value = box->counters[box_counter_at(sim, box, address)].value;
	else if (control_at(sim, box, address) >= 0)
		*value = box->counters[control_at(sim, box, address)].control;
	else if (is_box_control(sim, box, address))
		*value = box->control;
	else if (filter_at(sim, box, address) >= 0)
		*value = box->filters[filter_at(sim, box, address)];
	else
		return -EIO;
	return 0;
}

static void write_box_control(const struct sim *sim, struct box *box, uint64_t value)
{
	const struct box_bits *bits = &box_bits[is_discoverable(sim)];

	for (unsigned i = 0; i < type_of(sim, box)->counters; i++) {
		if (value & bits->reset_controls)
			box->counters[i].control = 0;
		if (value & bits->reset_counters)
			box->counters[i].value = 0;
	}
	box->control = value & (bits->freeze | bits->others);
}

static uint64_t reset_bit(unsigned slot)
{
	return slot == BOX_FIXED ? RESET_FIXED : RESET_GENERAL;
}

static int write_control(const struct box_type *type, struct box *box, unsigned slot,
			 uint64_t value)
{
	uint64_t kept = CONTROL_ENABLE | CONTROL_INTERRUPT;

	if (type->strict && value & ~(enable_of(type) | type->event_bits))
		return -EIO;
	if (type->strict) {
		box->counters[slot].control = value;
		return 0;
	}
	if (slot != BOX_FIXED)
		kept |= type->event_bits;
	/* Config space ignores a reserved bit, where an MSR faults. */
	if (is_at_msrs(type) && value & ~(kept | reset_bit(slot)))
		return -EIO;
	if (value & reset_bit(slot))
		box->counters[slot].value = 0;
	box->counters[slot].control = value & kept;
	return 0;
}

int box_write(struct sim *sim, struct box *box, uint32_t address, uint64_t value)
{
	const struct box_type *type = type_of(sim, box);
	int counter = box_counter_at(sim, box, address), control = control_at(sim, box, address);
	int filter = filter_at(sim, box, address);

	box_idle(sim, box);
	if (control >= 0)
		return write_control(type, box, control, value);
	if (counter >= 0 && !is_read_only(type))
		box->counters[counter].value = value & top_of(type, counter);
	else if (filter >= 0 && !(value & ~type->filter_registers[filter].bits))
		box->filters[filter] = value;
	else if (is_box_control(sim, box, address))
		write_box_control(sim, box, value);
	else
		return -EIO;
	return 0;
}

static bool interrupts(const struct sim *sim, const struct box *box, unsigned slot,
		       uint64_t control)
{
	return is_enabled(sim, box, slot, control) && control & CONTROL_INTERRUPT;
}

enum verdict box_judge(struct sim *sim, struct box *box, uint32_t address, uint64_t value)
{
	const struct box_type *type = type_of(sim, box);
	const struct box_bits *bits = &box_bits[is_discoverable(sim)];
	int slot = control_at(sim, box, address);

	if (slot >= 0 && type->strict)
		return value & ~(enable_of(type) | type->event_bits) ? SETS_FORBIDDEN : ALLOWED;
	if (slot >= 0) {
		if (interrupts(sim, box, slot, value) &&
		    !interrupts(sim, box, slot, box->counters[slot].control))
			return SETS_INTERRUPT;
		return value & reset_bit(slot) ? SETS_RESET : ALLOWED;
	}
	if (is_box_control(sim, box, address)) {
		if (value & (bits->reset_controls | bits->reset_counters))
			return SETS_RESET;
		return value & box_freeze_bit(sim) && !box->frozen_from_outside ? SETS_FREEZE
										: ALLOWED;
	}
	if (box_counter_at(sim, box, address) >= 0 && !is_read_only(type))
		return ALLOWED;
	return filter_at(sim, box, address) >= 0 ? ALLOWED : NOT_A_COUNTER;
}

static uint64_t encoding_of(const struct box_type *type, unsigned slot, uint64_t control)
{
	if (type->free_running)
		return slot;
	return slot == BOX_FIXED ? FIXED_ENCODING : control & type->event_bits;
}

static bool is_running(const struct sim *sim, const struct box *box, unsigned slot)
{
	const struct box_type *type = type_of(sim, box);
	uint64_t control = box->counters[slot].control;

	if (box->faults & BIT(SIM_FROZEN) || box_is_empty(box))
		return false;
	if (type->energy_shift)
		return slot == BOX_FIXED;
	if (type->free_running)
		return slot < type->counters;
	return is_enabled(sim, box, slot, control) && !(box->control & box_freeze_bit(sim)) &&
	       !sim->sockets[box->socket].frozen &&
	       (slot == BOX_FIXED ||
		events_fit(type->constraints, encoding_of(type, slot, control), slot));
}

struct sim_event box_event(const struct sim *sim, const struct box *box, unsigned slot,
			   uint64_t control)
{
	return (struct sim_event){ encoding_of(type_of(sim, box), slot, control),
				   { box->filters[0], box->filters[1] } };
}

static uint64_t occurrences(const struct sim *sim, const struct box *box, struct sim_event event,
			    const struct sim_profile *profile)
{
	const struct box_type *type = type_of(sim, box);

	if (!events_filter(type->filters, type->filter_registers[1].address, &event))
		return 0;
	return events_count(type->events, box_number(sim, box), &event, profile);
}

static void advance(const struct box_type *type, struct box *box, unsigned slot, uint64_t count)
{
	struct counter *counter = &box->counters[slot];

	if (box->faults & BIT(SIM_DOUBLED))
		count *= 2;
	/* A counter that saturates sticks at its top, and sets the bit above. */
	if (type->saturates && counter->value + count > top_of(type, slot))
		counter->value = top_of(type, slot) | BIT(type->width);
	else
		counter->value = (counter->value + count) & top_of(type, slot);
}

void box_feed(struct sim *sim, struct box *box, unsigned source, const struct sim_profile *profile)
{
	const struct box_type *type = type_of(sim, box);

	for (unsigned slot = 0; slot < type->counters; slot++) {
		struct counter *counter = &box->counters[slot];
		uint64_t encoding = encoding_of(type, slot, counter->control);

		if (is_running(sim, box, slot))
			advance(type, box, slot,
				type->sources->count(sim, box, encoding, source, profile));
		if (counter->held)
			counter->held_value += type->sources->count(
				sim, box, counter->held_event.encoding, source, profile);
	}
}

void box_run(struct sim *sim, struct box *box, const struct sim_profile *profile)
{
	profile_add(&box->done, profile);
	if (type_of(sim, box)->is_channel)
		zen_feed_from_channel(sim, box, profile);
	for (unsigned slot = 0; slot <= BOX_FIXED; slot++) {
		struct counter *counter = &box->counters[slot];
		struct sim_event event = box_event(sim, box, slot, counter->control);

		if (is_running(sim, box, slot))
			advance(type_of(sim, box), box, slot,
				occurrences(sim, box, event, profile));
		if (counter->held)
			counter->held_value += occurrences(sim, box, counter->held_event, profile);
	}
}

/* Only the clock ticks, at 1 GHz. An idle core is in C1, which the PCU counts as C0. */
void box_idle(struct sim *sim, struct box *box)
{
	const struct box_type *type = type_of(sim, box);
	uint64_t nanoseconds = state_idle_time(sim, &box->idled_at);

	if (sim->settings[SIM_ASLEEP] && nanoseconds)
		nanoseconds = is_at_msrs(type) ? 1 : 0;
	if (type->sources)
		type->sources->idle(sim, box);
	if (!nanoseconds || box_is_empty(box) || type->sources)
		return;

	struct sim_profile profile = { .amount[SIM_UNCORE_CLOCKS] = nanoseconds };

	if (type->is_channel && !sim->settings[SIM_QUIET])
		profile.amount[SIM_MEMORY_READ_BYTES] = nanoseconds / IDLE_LINE_NS;
	work_add_occupancy(sim, &profile);
	if (type->shares_cores)
		profile.amount[SIM_C0_OCCUPANCY] /= type->instances;
	box_run(sim, box, &profile);
}

static bool record_torn(struct box *box, uint64_t encoding, uint64_t count)
{
	for (unsigned i = 0; i < COUNT(box->torn); i++) {
		if (!box->torn[i].count || box->torn[i].encoding == encoding) {
			box->torn[i].encoding = encoding;
			box->torn[i].count += count;
			return true;
		}
	}
	return false;
}

/* The counter's event really happens, just often enough for a carry into the high dword. */
void box_tear(struct sim *sim, struct box *box, unsigned slot)
{
	const struct box_type *type = type_of(sim, box);
	uint64_t encoding = encoding_of(type, slot, box->counters[slot].control);
	uint32_t low = box->counters[slot].value;
	uint64_t count = BIT(32) - low + (low == 0);

	if (!(box->tears_armed & BIT(slot)) || !is_running(sim, box, slot) ||
	    !record_torn(box, encoding, count))
		return;
	box->tears_armed &= ~BIT(slot);
	for (unsigned i = 0; i <= BOX_FIXED; i++) {
		struct counter *counter = &box->counters[i];

		if (is_running(sim, box, i) && encoding_of(type, i, counter->control) == encoding)
			advance(type, box, i, count);
		if (counter->held && encoding_of(type, i, counter->held_control) == encoding)
			counter->held_value += count;
	}
}

uint64_t box_truth(const struct sim *sim, const struct box *box, struct sim_event event)
{
	event.encoding &= type_of(sim, box)->event_bits;
	if (event.encoding == FIXED_ALIAS && type_of(sim, box)->fixed_control)
		event.encoding = FIXED_ENCODING;

	uint64_t count = occurrences(sim, box, event, &box->done);

	if (type_of(sim, box)->sources)
		count += type_of(sim, box)->sources->truth(sim, box, event.encoding);
	for (unsigned i = 0; i < COUNT(box->torn); i++)
		if (box->torn[i].encoding == event.encoding)
			count += box->torn[i].count;
	return count;
}
