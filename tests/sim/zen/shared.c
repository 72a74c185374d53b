/* Units that count for others: an L3 for its threads, and the fabric for its DRAM channels. */
#include "tests/sim/zen/zen.h"

#define L3_EVENT_BITS 0xffff

struct box *zen_box(struct sim *sim, unsigned cpu, unsigned type)
{
	struct box *box = sim->sockets[sim_cpu_place(sim, cpu).socket].boxes;

	while (box->type != type || !box_is_reached(sim, box, cpu))
		box++;
	return box;
}

/* How many eighths of what the thread does an L3 control selects. */
static unsigned selected_eighths(const struct sim *sim, uint64_t control, unsigned cpu)
{
	struct sim_place place = sim_cpu_place(sim, cpu);
	unsigned core = place.core % (sim->options.cores / sim->options.ccxs);
	unsigned code = control & 0xff;

	if (zen_of(sim)->generation <= 2)
		return control >> (56 + 2 * core + place.thread) & 1
			       ? 2 * __builtin_popcount(control >> 48 & 0xf)
			       : 0;
	if (!(control >> (56 + place.thread) & 1) ||
	    (!(control & BIT(47)) && (control >> 42 & 7) != core))
		return 0;
	/* The sampled latency and its requests need slice 3 as well. */
	if (zen_has_v2(sim) && (code == 0xac || code == 0xad) && (control >> 48 & 7) != 3)
		return 0;
	return control & BIT(46) ? 8 : 1;
}

static uint64_t l3_occurrences(const struct sim *sim, const struct box *l3, uint64_t encoding,
			       const struct sim_profile *profile)
{
	struct sim_event event = { encoding & L3_EVENT_BITS };

	return events_count(type_of(sim, l3)->events, box_number(sim, l3), &event, profile);
}

static uint64_t from_thread(const struct sim *sim, const struct box *l3, uint64_t encoding,
			    unsigned cpu, const struct sim_profile *profile)
{
	return l3_occurrences(sim, l3, encoding, profile) * selected_eighths(sim, encoding, cpu) /
	       8;
}

/* An encoding without selection fields asks for the whole CCX. */
static uint64_t l3_truth(const struct sim *sim, const struct box *l3, uint64_t encoding)
{
	uint64_t count = 0;

	for (unsigned cpu = 0; cpu < sim_cpu_count(sim); cpu++) {
		for (unsigned ring = 0; ring < 2 && box_is_reached(sim, l3, cpu); ring++) {
			const struct sim_profile *done = &sim->cpus[cpu].done[ring];

			count += encoding > L3_EVENT_BITS
					 ? from_thread(sim, l3, encoding, cpu, done)
					 : l3_occurrences(sim, l3, encoding, done);
		}
	}
	return count;
}

static void idle_threads(struct sim *sim, struct box *l3)
{
	for (unsigned cpu = 0; cpu < sim_cpu_count(sim); cpu++)
		if (box_is_reached(sim, l3, cpu) && sim_cpu_online(sim, cpu))
			core_idle(sim, cpu);
}

const struct sources sim_zen_threads = { from_thread, l3_truth, idle_threads, .only = true };

void zen_feed_from_cpu(struct sim *sim, unsigned cpu, const struct sim_profile *profile)
{
	box_feed(sim, zen_box(sim, cpu, ZEN_BOX_L3), cpu, profile);
	work_run_box(sim, zen_box(sim, cpu, ZEN_BOX_CORE_ENERGY), *profile);
}

static unsigned channels_of_die(const struct sim *sim)
{
	return model_of(sim)->uncore->boxes[ZEN_BOX_UMC].instances;
}

/* A socket's channels follow its fabrics in the list of boxes. This is how far. */
static unsigned to_channels(const struct sim *sim, unsigned die)
{
	return sim->options.dies - die + die * channels_of_die(sim);
}

static uint64_t from_channel(const struct sim *sim, const struct box *fabric, uint64_t encoding,
			     unsigned channel, const struct sim_profile *profile)
{
	unsigned code = zen_of(sim)->first_channel + 0x40 * channel;

	(void)fabric;
	if (zen_of(sim)->is_desktop && channel < 2 &&
	    (encoding & ZEN_CODE) == ZEN_EVENT(code + 0x80, 0))
		code += 0x80;
	return events_of_profile(zen_of(sim)->channel_events, encoding ^ ZEN_EVENT(code, 0),
				 profile);
}

static uint64_t fabric_truth(const struct sim *sim, const struct box *fabric, uint64_t encoding)
{
	const struct box *channels = fabric + to_channels(sim, fabric->instance);
	uint64_t count = 0;

	for (unsigned i = 0; i < channels_of_die(sim); i++)
		count += from_channel(sim, fabric, encoding, i, &channels[i].done);
	return count;
}

static void idle_channels(struct sim *sim, struct box *fabric)
{
	for (unsigned i = 0; i < channels_of_die(sim); i++)
		box_idle(sim, fabric + to_channels(sim, fabric->instance) + i);
}

const struct sources sim_zen_channels = { from_channel, fabric_truth, idle_channels };

void zen_feed_from_channel(struct sim *sim, struct box *channel, const struct sim_profile *profile)
{
	unsigned die = channel->instance / channels_of_die(sim);
	unsigned number = channel->instance % channels_of_die(sim);

	box_feed(sim, channel - number - to_channels(sim, die), number, profile);
}
