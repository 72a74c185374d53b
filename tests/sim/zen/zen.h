/* AMD's Zen. Where a model has a struct zen, these stand in for the Intel core and its MSRs. */
#pragma once

#include "tests/sim/model/model.h"

/* An event and umask where a control has them. */
#define ZEN_EVENT(code, umask)                                                  \
	(((code)&0xff) | ((umask)&0xff) << 8 | (uint64_t)((umask) >> 8) << 24 | \
	 (uint64_t)((code) >> 8) << 32)
#define ZEN_CODE ZEN_EVENT(0xfff, 0)
#define ZEN_CYCLES 0x076

#define ZEN_COUNTERS 6
#define ZEN_CORE 0xc0010200
#define ZEN_L3 0xc0010230
#define ZEN_FABRIC 0xc0010240
#define ZEN_GLOBAL_CONTROL 0xc0000301
#define ZEN_HWCR 0xc0010015
#define HWCR_IRPERF BIT(30)

/* The slots of struct cpu that hold the free-running counts. */
enum {
	ZEN_IRPERF = SIM_FIXED,
	ZEN_APERF,
	ZEN_MPERF,
};

/* The order of every model's box types. */
enum {
	ZEN_BOX_L3,
	ZEN_BOX_FABRIC,
	ZEN_BOX_UMC,
	ZEN_BOX_CORE_ENERGY,
};

struct zen {
	unsigned generation, ccx_cores, l3_mib;
	unsigned dispatch_width;
	uint64_t p0_state;
	const struct event *flops, *fills;
	/* DRAM channel 0 on the fabric. Each further one adds 0x40 to the event. */
	unsigned first_channel;
	const struct event *channel_events;
	bool is_desktop; /* two channels; the events of the next two count traffic a second time */
};

extern const struct zen sim_zen[5], sim_ryzen[2];
extern const struct uncore sim_zen_uncore[5];
extern const struct event sim_zen_events[], sim_zen4_events[];

static inline const struct zen *zen_of(const struct sim *sim)
{
	return model_of(sim)->zen;
}

static inline bool zen_has_v2(const struct sim *sim)
{
	return zen_of(sim)->generation >= 4;
}

/* cpuid.c */
void zen_cpuid(struct sim *sim, unsigned cpu, uint32_t leaf, uint32_t subleaf, uint32_t regs[4]);

/* core.c */
void zen_reset(struct sim *sim, unsigned cpu);
void zen_count(struct sim *sim, unsigned cpu, enum sim_ring ring,
	       const struct sim_profile *profile);
uint64_t zen_truth(const struct sim *sim, unsigned cpu, uint64_t encoding, unsigned rings);
bool zen_is_merged(const struct cpu *cpu, unsigned slot);

/* msr.c */
bool zen_is_core_pmu(const struct sim *sim, uint32_t address);
int zen_read(struct sim *sim, unsigned cpu, uint32_t address, uint64_t *value);
int zen_write(struct sim *sim, unsigned cpu, uint32_t address, uint64_t value);
enum verdict zen_judge(struct sim *sim, unsigned cpu, uint32_t address, uint64_t value);
/* The MSR that an RDPMC index reads, or 0. */
uint32_t zen_rdpmc_address(uint32_t index);

/* shared.c */
extern const struct sources sim_zen_threads, sim_zen_channels;
/* The first box of this type that @cpu reaches. */
struct box *zen_box(struct sim *sim, unsigned cpu, unsigned type);
/* Passes a CPU's work on to its L3 and its energy counter. */
void zen_feed_from_cpu(struct sim *sim, unsigned cpu, const struct sim_profile *profile);
/* Passes a channel's traffic on to the fabric. */
void zen_feed_from_channel(struct sim *sim, struct box *channel, const struct sim_profile *profile);
