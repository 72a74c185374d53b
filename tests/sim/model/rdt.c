/* Resource monitoring, of Intel and AMD: what each RMID of an L3 holds, and what it has moved. */
#include <string.h>

#include "tests/sim/model/model.h"

#define MSR_EVENT_SELECT 0xc8d
#define MSR_COUNTER 0xc8e
#define MSR_EXTENDED_CONFIG 0xc00003ff
#define MSR_TOTAL_CONFIG 0xc0000400
#define MSR_LOCAL_CONFIG 0xc0000401
#define LINE_BYTES 64
#define ERROR BIT(63)
#define UNAVAILABLE BIT(62)

enum {
	OCCUPANCY = 1,
	TOTAL,
	LOCAL,
};

/* Real parts of one model differ in their RMIDs and their scale. */
static const struct monitor {
	const char *model;
	unsigned rmids, scale, events, width, stated_width;
	bool miscounts, has_snc, can_assign, can_redefine;
} monitors[] = {
	{ "hsx", 72, 0x12000, 1, 24, 24 },
	{ "bdx", 64, 0x8000, 3, 24, 24, .miscounts = true },
	{ "skx", 144, 0x12000, 3, 24, 24, .miscounts = true },
	{ "clx", 192, 0x18000, 3, 24, 24, .miscounts = true },
	{ "cpx", 192, 0x18000, 3, 24, 24, .miscounts = true },
	{ "icx", 288, 0x12000, 3, 32, 32, .has_snc = true },
	{ "spr", 288, 0x12000, 3, 32, 32, .has_snc = true },
	{ "emr", 288, 0x12000, 3, 32, 32, .has_snc = true },
	{ "gnr", 288, 0x12000, 3, 32, 32, .has_snc = true },
	{ "srf", 288, 0x12000, 3, 32, 32, .has_snc = true },
	{ "cwf", 288, 0x12000, 3, 32, 32, .has_snc = true },
	{ "zen2", 256, 64, 3, 44, 24 },
	{ "zen3", 256, 64, 3, 44, 24 },
	{ "zen4", 256, 64, 3, 44, 44, .can_redefine = true },
	{ "zen5", 4096, 64, 3, 44, 44, .can_assign = true, .can_redefine = true },
};

/* BDF102 and SKX99, for some numbers of RMIDs: above @threshold, traffic is divided by @factor. */
static const struct {
	unsigned rmids, threshold;
	double factor;
} errata[] = {
	{ 24, 15, 0.969650 },
	{ 40, 31, 1.066667 },
	{ 144, 127, 1.185255 },
	{ 192, 127, 0.969744 },
};

static const struct monitor *monitor_of(const struct sim *sim)
{
	for (unsigned i = 0; i < COUNT(monitors) && !sim->options.no_rdt; i++)
		if (strncmp(monitors[i].model, model_of(sim)->name, strlen(monitors[i].model)) == 0)
			return &monitors[i];
	return NULL;
}

static unsigned rmids_of(const struct sim *sim)
{
	return sim->options.rmids ?: monitor_of(sim)->rmids;
}

void rdt_cpuid(const struct sim *sim, uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
	const struct monitor *monitor = monitor_of(sim);

	if (monitor && leaf == 7 && subleaf == 0)
		regs[1] |= BIT(12);
	if (monitor && monitor->can_assign && leaf == 0x80000020 && subleaf == 0)
		regs[1] |= BIT(5);
	if (monitor && monitor->can_redefine && leaf == 0x80000020 && subleaf == 0)
		regs[1] |= BIT(3);
	if (!monitor || leaf != 0xf || subleaf > 1)
		return;

	const uint32_t answers[][4] = {
		{ 0, rmids_of(sim) - 1, 0, BIT(1) },
		{ monitor->stated_width - 24, monitor->scale, rmids_of(sim) - 1,
		  LOW_BITS(monitor->events) },
	};

	memcpy(regs, answers[subleaf], sizeof(answers[0]));
}

bool rdt_has(const struct sim *sim, uint32_t address)
{
	if (address == MSR_TOTAL_CONFIG || address == MSR_LOCAL_CONFIG)
		return monitor_of(sim) && monitor_of(sim)->can_redefine;
	if (address == MSR_EXTENDED_CONFIG)
		return monitor_of(sim) && monitor_of(sim)->can_assign;
	if (address == MSR_SNC_CONFIG)
		return monitor_of(sim) && monitor_of(sim)->has_snc;
	return address >= MSR_EVENT_SELECT && address <= MSR_ASSOCIATION && monitor_of(sim);
}

/* Into how many parts the RMIDs of this CPU's L3 are divided. */
static unsigned parts_at(const struct sim *sim, unsigned cpu)
{
	return sim->rdt.snc_split[sim_cpu_place(sim, cpu).socket] ? sim->options.numa : 1;
}

/* NULL once the table is full, and then the counter shows an error. */
static struct rmid *find(struct sim *sim, unsigned cpu, unsigned number)
{
	struct rdt *rdt = &sim->rdt;
	unsigned l3 = sim_cpu_place(sim, cpu).l3;

	for (struct rmid *rmid = rdt->rmids; rmid < rdt->rmids + rdt->n_rmids; rmid++)
		if (rmid->l3 == l3 && rmid->number == number)
			return rmid;
	if (rdt->n_rmids == COUNT(rdt->rmids))
		return NULL;
	rdt->rmids[rdt->n_rmids] = (struct rmid){ l3, number };
	return &rdt->rmids[rdt->n_rmids++];
}

static unsigned carried_by(const struct sim *sim, unsigned cpu)
{
	unsigned parts = parts_at(sim, cpu);

	return (uint32_t)sim->rdt.association[cpu] +
	       sim_cpu_place(sim, cpu).node % parts * (rmids_of(sim) / parts);
}

static void lose(struct rmid *rmid, uint64_t bytes)
{
	rmid->bytes[OCCUPANCY] -= bytes < rmid->bytes[OCCUPANCY] ? bytes : rmid->bytes[OCCUPANCY];
}

void rdt_run(struct sim *sim, unsigned cpu, const struct sim_profile *profile)
{
	const uint64_t *amount = profile->amount;
	uint64_t local = amount[SIM_LOCAL_READ_BYTES] + amount[SIM_LOCAL_PREFETCH_BYTES];
	uint64_t remote = amount[SIM_REMOTE_READ_BYTES] + amount[SIM_REMOTE_PREFETCH_BYTES];
	struct rmid *own = monitor_of(sim) ? find(sim, cpu, carried_by(sim, cpu)) : NULL;

	if (!own)
		return;
	for (unsigned i = 0; i < sim->rdt.n_rmids && amount[SIM_L3_EVICTED]; i++)
		if (sim->rdt.rmids[i].l3 == own->l3)
			lose(&sim->rdt.rmids[i], amount[SIM_L3_EVICTED]);
	own->bytes[OCCUPANCY] += amount[SIM_L3_FILLED];
	own->bytes[LOCAL] += local * LINE_BYTES;
	if (sim->settings[SIM_RDT_REDEFINED])
		remote = 0;
	own->bytes[TOTAL] += (local + remote) * LINE_BYTES;
}

static uint64_t miscount(const struct sim *sim, const struct rmid *rmid, uint64_t bytes)
{
	for (unsigned i = 0; i < COUNT(errata) && monitor_of(sim)->miscounts; i++)
		if (errata[i].rmids == rmids_of(sim) && rmid->number > errata[i].threshold)
			return (uint64_t)((double)bytes / errata[i].factor);
	return bytes;
}

/* Beside an error bit, the data look like a count. */
static uint64_t read_counter(struct sim *sim, unsigned cpu)
{
	const struct monitor *monitor = monitor_of(sim);
	unsigned event = sim->rdt.select[cpu] & 0xff, number = sim->rdt.select[cpu] >> 32;
	unsigned scale = monitor->scale / parts_at(sim, cpu);
	struct rmid *rmid = number < rmids_of(sim) ? find(sim, cpu, number) : NULL;

	if (!rmid || !event || event > monitor->events || sim->settings[SIM_RDT_ERROR])
		return ERROR | 1;
	if (sim->settings[SIM_RDT_UNAVAILABLE])
		return UNAVAILABLE | 1;
	if (event == OCCUPANCY)
		return rmid->bytes[OCCUPANCY] / scale;
	/* No source tells what a plain question gets in this mode, so it gets the worst: a count.
	 */
	if (monitor->can_assign && sim->settings[SIM_RDT_ASSIGNING])
		return 0;
	/* A Zen has no traffic of an RMID until it has been asked for it. */
	if (model_of(sim)->zen && !rmid->followed[event]) {
		rmid->followed[event] = true;
		return UNAVAILABLE | 1;
	}
	/* Traffic has been counting since power-on, and is about to wrap. */
	return (miscount(sim, rmid, rmid->bytes[event]) / scale - 3) & LOW_BITS(monitor->width);
}

uint64_t rdt_read(struct sim *sim, unsigned cpu, uint32_t address)
{
	switch (address) {
	case MSR_EVENT_SELECT:
		return sim->rdt.select[cpu];
	case MSR_COUNTER:
		return read_counter(sim, cpu);
	case MSR_TOTAL_CONFIG: /* every kind of traffic, or else the reads of local memory alone */
		return sim->settings[SIM_RDT_REDEFINED] ? 0x01 : 0x7f;
	case MSR_LOCAL_CONFIG:
		return 0x15;
	case MSR_EXTENDED_CONFIG:
		return sim->settings[SIM_RDT_ASSIGNING];
	case MSR_ASSOCIATION:
		return sim->rdt.association[cpu];
	default:
		return !sim->rdt.snc_split[sim_cpu_place(sim, cpu).socket];
	}
}

int rdt_write(struct sim *sim, unsigned cpu, uint32_t address, uint64_t value)
{
	uint64_t rmid_bits = model_of(sim)->zen ? LOW_BITS(12) : LOW_BITS(10);

	if (address == MSR_EVENT_SELECT && !(value & ~(rmid_bits << 32 | 0xff)))
		sim->rdt.select[cpu] = value;
	else if (address == MSR_ASSOCIATION && (uint32_t)value < rmids_of(sim))
		sim->rdt.association[cpu] = value;
	else if (address == MSR_SNC_CONFIG && value <= 1)
		sim->rdt.snc_split[sim_cpu_place(sim, cpu).socket] = !value;
	else
		return -EIO;
	return 0;
}

enum verdict rdt_judge(const struct sim *sim, unsigned cpu, uint32_t address, uint64_t value)
{
	bool changes_class =
		address == MSR_ASSOCIATION && value >> 32 != sim->rdt.association[cpu] >> 32;

	return changes_class ? CHANGES_CLASS : ALLOWED;
}
