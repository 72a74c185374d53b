/* The simulator's insides. Functions declared here expect the machine to be locked. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <sys/un.h>

#include "tests/sim/sim.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (UINT64_C(1) << (n))
#define LOW_BITS(n) ((n) < 64 ? BIT((n) % 64) - 1 : UINT64_MAX)

#define MAX_BOXES 232 /* in a socket */
#define BOX_FIXED 16  /* the slot of a box's fixed counter */
#define MAX_FIXED_COUNTERS 4
#define SLOTS_COUNTER (SIM_FIXED + 3)
#define MAX_SHARES 8
#define MAX_PLAIN_MSRS 32
#define MAX_STEADY 8
#define MAX_SLEEPERS 256
#define MAX_CGROUPS 256
#define TRACE_LENGTH 65536
#define MAX_VIOLATIONS 64

#define CONTROL_ENABLE BIT(22)
#define CONTROL_INTERRUPT BIT(20)
#define CONTROL_ANY_THREAD BIT(21)
#define GLOBAL_SHARES BIT(48)
#define WHOLE_JOULES 64 /* as an energy_shift */

/* Tables. A list ends with a zeroed row. */

/* An encoding counts @quantity if its bits under @mask are @value. */
struct event {
	uint64_t value, mask;
	enum sim_quantity quantity;
	int times; /* for each of the quantity; 0 is 1 */
};

/* An encoding that matches depends on @field of a filter or extra register. Every match holds. */
struct filter {
	uint64_t value, mask;
	uint32_t address; /* in a box, that of instance 0 */
	uint64_t field;
	bool needed;	 /* nothing passes while the field is 0 */
	uint64_t counts; /* if not 0, the event and umask that this is another way to count */
};

/* A read-only MSR that counts a quantity of a core or of a socket. */
struct residency {
	uint32_t address;
	enum sim_quantity quantity;
	bool of_socket;
};

/* The first row that matches gives the counters on which an encoding counts. */
struct constraint {
	uint64_t value, mask;
	unsigned counters;
	unsigned further; /* so many values above @value match too */
};

struct pci_place {
	uint8_t slot, function;
	uint16_t id;
};

struct box;

/* For a box that counts what others do, each of which is a source with a number. */
struct sources {
	uint64_t (*count)(const struct sim *sim, const struct box *box, uint64_t encoding,
			  unsigned source, const struct sim_profile *profile);
	uint64_t (*truth)(const struct sim *sim, const struct box *box, uint64_t encoding);
	void (*idle)(struct sim *sim, struct box *box);
	bool only; /* the socket's work does not reach it otherwise */
};

struct box_type {
	const char *name;
	unsigned instances;
	/* Boxes are in PCI config space if they have places, else at MSRs this far apart. */
	const struct pci_place *places;
	unsigned msr_stride;
	uint32_t (*msr_offset)(unsigned instance); /* where the stride is not even */
	/* Or they are in memory, with registers that are offsets in a page. */
	uint32_t page; /* that of instance 0, from the start of the socket's range */
	unsigned per_controller;
	unsigned n_spare; /* the last so many instances are each controller's third place */
	bool listed;	  /* in the discovery table, as a @kind */
	unsigned kind;
	bool is_link;	   /* a Xeon D has none */
	bool is_hbm;	   /* it takes the option */
	bool free_running; /* counter i has no control, and always counts encoding i */
	unsigned bus;	   /* in 64ths of the socket's range of buses */
	unsigned phantom;  /* the instance that some parts list without having it */
	/* Each domain has @instances, at the same addresses. A CPU reaches those of its own. */
	enum {
		OF_WHOLE_SOCKET,
		OF_DIE,
		OF_CCX,
		OF_ONE_CORE
	} domain;
	const struct sources *sources;
	bool is_channel; /* it feeds a fabric, and its address goes by its rank among the active */
	bool strict;	 /* a control has no interrupt or reset bit */
	bool saturates;
	uint64_t enable; /* 0 is CONTROL_ENABLE */
	bool shares_traffic;
	bool shares_cores; /* each instance sees the C-states of some */
	bool is_slice;	   /* a socket has sim_options.slices of them, and @instances at most */

	/* An address of 0 means that there is no such register. */
	uint32_t box_control, control, counter, fixed_control, fixed_counter;
	unsigned counters, control_step, counter_step, width;
	unsigned fixed_width; /* 0 is @width */
	struct {
		uint32_t address;
		uint64_t bits;
	} filter_registers[2];
	const struct filter *filters;
	uint64_t event_bits;
	const struct event *events;
	const struct constraint *constraints;

	/* If not 0, the fixed counter is read-only and always counts units of 2^-n J. */
	unsigned energy_shift;
};

struct uncore {
	const struct box_type *boxes;
	struct pci_place ubox;
	unsigned ubox_bus;
	uint32_t node_id, node_map;
	struct pci_place memory; /* the function that points at the memory controllers */
	uint32_t global;	 /* the MSR that freezes a socket */
	uint64_t freeze, unfreeze;
	/* From Sapphire Rapids on: discovery tables, other box-control bits, and no enable bit. */
	bool discoverable;
	struct pci_place slice_map; /* a function with a bit for each slice */
	uint32_t slice_count;	    /* the MSR that tells it */
};

struct model {
	const char *name, *brand;
	uint32_t signature, max_leaf;
	unsigned mhz, pmu_version, l2_kib, l2_ways;
	bool avx512, sibling_leak, no_smt;
	bool no_links;
	uint64_t second_umask;		 /* its bits in a core's control, where there is one */
	bool fast_bus_cycles;		 /* event 0x3c with mask 1 counts at the rate of the TSC */
	unsigned pipeline_width, shares; /* slots in a cycle; bytes of PERF_METRICS */
	bool upper_need_kernel;		 /* general counters 4-7 count nothing in user mode alone */
	const struct event *events;
	const struct constraint *constraints;
	const struct filter *filters;
	const struct residency *residencies;
	uint64_t core_wide; /* an event and umask that always counts both threads */
	const struct uncore *uncore;
	const struct zen *zen; /* NULL for Intel */
};

/* An MSR that only keeps a value. */
struct plain_msr {
	uint32_t address;
	uint64_t initial, writable;
	bool of_counters; /* a counter tool may write it */
	bool optional;	  /* only where a filter of the model names it */
	enum {
		EACH_CPU,
		EACH_CORE,
		EACH_SOCKET
	} scope;
};

extern const struct model sim_models[];
extern const struct uncore sim_hsx_uncore, sim_bdx_uncore, sim_bdx_de_uncore, sim_skx_uncore,
	sim_cpx_uncore;
extern const struct uncore sim_icx_uncore, sim_spr_uncore, sim_gnr_uncore;
extern const struct event sim_icx_events[], sim_spr_events[], sim_srf_events[], sim_cwf_events[];
extern const struct constraint sim_icx_constraints[], sim_spr_constraints[], sim_srf_constraints[];
extern const struct filter sim_icx_filters[], sim_spr_filters[], sim_gnr_filters[],
	sim_srf_filters[];
extern const struct event sim_architectural_events[];
extern const struct plain_msr sim_plain_msrs[];

/* State. It is mapped at another address in each process, so it holds no pointer. */

struct counter {
	uint64_t control; /* of a fixed core counter: its four bits */
	uint64_t value;
	/* What kernel perf programmed, and what it must find when it reads. */
	bool held;
	uint64_t held_control, held_value;
	struct sim_event held_event;
};

struct cpu {
	struct counter counters[SIM_FIXED + MAX_FIXED_COUNTERS];
	uint64_t global_control, global_status, hwcr;
	uint64_t plain[MAX_PLAIN_MSRS];
	struct sim_profile done[2]; /* by ring */
	uint64_t idle_tsc, idled_at;
	uint64_t shares[MAX_SHARES]; /* slots of each class since PERF_METRICS was cleared */
	unsigned dirty;		     /* a bit for each counter that perf has released */
	unsigned watchdog;	     /* its counter, while it is on */
	bool shares_lost, zeroed_while_counting;
	unsigned faults;
};

struct box {
	unsigned socket, type, instance;
	struct counter counters[BOX_FIXED + 1];
	uint64_t control, filters[2];
	uint64_t energy_left; /* millionths of a count */
	struct sim_profile done;
	/* Events that happened between the two halves of a read. */
	struct {
		uint64_t encoding, count;
	} torn[16];
	unsigned tears_armed, faults;
	uint64_t idled_at;
	bool frozen_from_outside;
	bool works_unseen; /* it has traffic even while its counters are absent */
};

struct socket {
	struct box boxes[MAX_BOXES];
	struct sim_profile done;
	uint64_t global_control;
	bool frozen, frozen_from_outside;
};

struct rdt {
	uint64_t select[SIM_MAX_CPUS], association[SIM_MAX_CPUS];
	bool snc_split[SIM_MAX_SOCKETS];
	unsigned n_rmids;
	struct rmid {
		unsigned l3, number;
		uint64_t bytes[4]; /* by event */
		bool followed[4];
	} rmids[4 * SIM_MAX_CPUS]; /* those that have been used */
};

/* A process that follows the simulated clock, or one that advances it. */
struct sleeper {
	uint64_t id; /* 0 if the entry is free */
	uint64_t due;
	uint64_t woke_at;	   /* 0 until its first wait has ended */
	uint64_t idle_in, rung_in; /* rounds */
	pid_t pid;
	bool advances;
	struct sockaddr_un bell;
};

struct clock {
	_Atomic uint64_t now, round;
	uint64_t made_at, last_id;
	uint64_t busiest; /* the longest time that the daemon has spent between two waits */
	unsigned n_used;  /* no entry from here on ever was */
	struct sleeper sleepers[MAX_SLEEPERS];
};

/* Work that is spread over time. */
struct steady {
	struct sim_cpuset cpus;
	enum sim_ring ring;
	struct sim_profile total, done;
	uint64_t start, length, elapsed; /* in nanoseconds; the slot is free once all has elapsed */
};

struct cgroup {
	char path[256]; /* empty if the slot is free */
	struct sim_cpuset cpus;
	struct sim_cgroup_options options;
	uid_t uid; /* of its process */
	uint64_t serial;
};

struct member {
	bool used;
	uid_t uid;
	unsigned cgroup;
};

enum access_kind {
	MSR_READ,
	MSR_WRITE,
	PCI_READ,
	PCI_WRITE,
	FILE_WRITE,
	RDPMC,
	MEMORY_MAP,
	MEMORY_READ,
	MEMORY_WRITE,
	ACCESS_KINDS,
};

enum verdict {
	ALLOWED,
	NOT_A_COUNTER,
	SETS_INTERRUPT,
	SETS_RESET,
	SETS_FREEZE,
	SETS_FORBIDDEN,
	CHANGES_CLASS,
	OVERFLOWS,
};

struct access {
	uint8_t kind, verdict;
	uint16_t where; /* a CPU or a PCI handle */
	int32_t error;
	uint32_t address;
	uint64_t value;
};

struct sim {
	uint64_t magic;
	pthread_mutex_t mutex;
	struct sim_options options;
	unsigned model, boxes_per_socket;
	uint64_t settings[SIM_FIRST_UNIT_FAULT];
	uint64_t idle_since;
	struct clock clock;

	struct steady steady[MAX_STEADY];
	struct cpu cpus[SIM_MAX_CPUS];
	struct socket sockets[SIM_MAX_SOCKETS];
	struct rdt rdt;
	struct cgroup cgroups[MAX_CGROUPS];
	uint64_t n_cgroups_ever;
	struct member members[MAX_CGROUPS];

	uint64_t accesses[ACCESS_KINDS], n_traced, n_violations;
	uint64_t interrupts[SIM_MAX_CPUS]; /* each access to an MSR is one, of its CPU */
	struct access violations[MAX_VIOLATIONS], trace[TRACE_LENGTH];
};

/* state.c */

struct sim *state_lock(struct sim *sim);
void state_unlock(struct sim **sim);
/* Holds the lock to the end of the scope. */
#define LOCK(sim) \
	struct sim *locked __attribute__((cleanup(state_unlock), unused)) = state_lock(sim)

/* Nanoseconds that a unit has idled since it was last asked. */
uint64_t state_idle_time(struct sim *sim, uint64_t *idled_at);
/* The other thread of the core, or @cpu itself. */
unsigned state_sibling(const struct sim *sim, unsigned cpu);

static inline const struct model *model_of(const struct sim *sim)
{
	return &sim_models[sim->model];
}

static inline const struct box_type *type_of(const struct sim *sim, const struct box *box)
{
	return &model_of(sim)->uncore->boxes[box->type];
}

static inline unsigned domains_of(const struct sim *sim, const struct box_type *type)
{
	const unsigned counts[] = { 1, sim->options.dies, sim->options.ccxs, sim->options.cores };

	return counts[type->domain];
}

static inline unsigned instances_of(const struct sim *sim, const struct box_type *type)
{
	if ((type->is_hbm && !sim->options.hbm) || (type->is_link && model_of(sim)->no_links))
		return 0;
	if (type->domain)
		return type->instances * domains_of(sim, type);
	return type->is_slice && sim->options.slices < type->instances ? sim->options.slices
								       : type->instances;
}

static inline unsigned width_of(const struct box_type *type, unsigned slot)
{
	return slot == BOX_FIXED && type->fixed_width ? type->fixed_width : type->width;
}

static inline uint64_t top_of(const struct box_type *type, unsigned slot)
{
	return UINT64_MAX >> (64 - width_of(type, slot));
}

static inline uint64_t enable_of(const struct box_type *type)
{
	return type->enable ?: CONTROL_ENABLE;
}

static inline bool is_discoverable(const struct sim *sim)
{
	return model_of(sim)->uncore && model_of(sim)->uncore->discoverable;
}

static inline bool is_uncore_global(const struct sim *sim, uint32_t address)
{
	return address && model_of(sim)->uncore && address == model_of(sim)->uncore->global;
}

/* work.c */

/* Runs one box, with energy turned into its unit. */
void work_run_box(struct sim *sim, struct box *box, struct sim_profile profile);
/* Does the steady work that is due. */
void work_catch_up(struct sim *sim);
/* Works out the occupancy of each C-state from the uncore's clocks. */
void work_add_occupancy(const struct sim *sim, struct sim_profile *profile);

/* events.c */

/*
 * Keeps of @event's extra values what its encoding depends on. The second belongs to the register
 * at @second. Returns false if they let nothing pass.
 */
bool events_filter(const struct filter *filters, uint32_t second, struct sim_event *event);
uint64_t events_count(const struct event *events, unsigned instance, const struct sim_event *event,
		      const struct sim_profile *profile);
uint64_t events_of_profile(const struct event *events, uint64_t encoding,
			   const struct sim_profile *profile);
bool events_fit(const struct constraint *constraints, uint64_t encoding, unsigned counter);
void profile_add(struct sim_profile *total, const struct sim_profile *more);

/* clock.c */

void clock_skip(struct sim *sim, uint64_t nanoseconds);
void clock_reset(struct sim *sim);

/* core.c */

unsigned core_general_counters(const struct sim *sim);
unsigned core_fixed_counters(const struct sim *sim);
/* Whether it has PERF_METRICS. */
bool core_has_shares(const struct sim *sim);
void core_reset(struct sim *sim, unsigned cpu);
void core_run(struct sim *sim, unsigned cpu, enum sim_ring ring, const struct sim_profile *profile);
void core_idle(struct sim *sim, unsigned cpu);
/* Sets the status bit. Unless an interrupt is to handle that, it is a violation. */
void core_overflow(struct sim *sim, unsigned cpu, unsigned slot);
/* In ticks of the TSC. */
uint64_t core_asleep(const struct cpu *cpu);
/* The bits of the global control. */
uint64_t core_all_counters(const struct sim *sim);
uint64_t core_truth(struct sim *sim, unsigned cpu, struct sim_event event, unsigned rings);
/* What a counter with this control would count now. */
struct sim_event core_event(struct sim *sim, unsigned cpu, unsigned slot, uint64_t control);

/* slots.c */

#define MSR_SHARES 0x329

/* Works out the slots of each class, for a thread that is @alone in its core or not. */
void slots_derive(const struct sim *sim, struct sim_profile *profile, bool alone);
/* Whether @encoding is that of the slots or of a class of them. */
bool slots_is_event(const struct sim *sim, uint64_t encoding);
uint64_t slots_count(unsigned cpu, uint64_t encoding, const struct sim_profile *profile);
void slots_run(struct sim *sim, unsigned cpu, const struct sim_profile *profile);
uint64_t slots_read_shares(const struct sim *sim, const struct cpu *cpu);
void slots_were_written(struct cpu *cpu);
int slots_write_shares(struct cpu *cpu, uint64_t value);

/* msr.c */

#define MSR_PMC 0xc1
#define MSR_SELECT 0x186
#define MSR_FIXED 0x309
#define MSR_FIXED_CONTROL 0x38d
#define MSR_GLOBAL_CONTROL 0x38f
#define MSR_FULL_PMC 0x4c1
#define MSR_TSX_FORCE_ABORT 0x10f

int msr_read(struct sim *sim, unsigned cpu, uint32_t address, uint64_t *value);
int msr_write(struct sim *sim, unsigned cpu, uint32_t address, uint64_t value);
enum verdict msr_judge(struct sim *sim, unsigned cpu, uint32_t address, uint64_t value);
/* Where a plain MSR keeps its value, or NULL if there is none at @address. */
uint64_t *msr_plain(struct sim *sim, unsigned cpu, uint32_t address);
bool msr_is_core_pmu(const struct sim *sim, uint32_t address);

/* box.c */

uint64_t box_freeze_bit(const struct sim *sim);
/* 0 where a general counter needs none. */
uint64_t box_enable_bit(const struct sim *sim, const struct box *box, unsigned slot);
/* The box that @cpu finds at this MSR, or NULL. */
struct box *box_at_msr(struct sim *sim, unsigned cpu, uint32_t address);
bool box_is_reached(const struct sim *sim, const struct box *box, unsigned cpu);
/* Through the whole machine. */
unsigned box_number(const struct sim *sim, const struct box *box);
/* Counts what one of its sources does. */
void box_feed(struct sim *sim, struct box *box, unsigned source, const struct sim_profile *profile);
uint32_t box_base(const struct sim *sim, const struct box *box);
/* The slot of the counter at @address, or -1. */
int box_counter_at(const struct sim *sim, const struct box *box, uint32_t address);
/* The offset of the register that holds the dword at @offset. */
uint32_t box_register_at(const struct sim *sim, const struct box *box, uint32_t offset);
int box_read(struct sim *sim, struct box *box, uint32_t address, uint64_t *value);
int box_write(struct sim *sim, struct box *box, uint32_t address, uint64_t value);
enum verdict box_judge(struct sim *sim, struct box *box, uint32_t address, uint64_t value);
void box_run(struct sim *sim, struct box *box, const struct sim_profile *profile);
void box_idle(struct sim *sim, struct box *box);
void box_tear(struct sim *sim, struct box *box, unsigned slot);
uint64_t box_truth(const struct sim *sim, const struct box *box, struct sim_event event);
/* What a counter with this control would count now. */
struct sim_event box_event(const struct sim *sim, const struct box *box, unsigned slot,
			   uint64_t control);

static inline bool box_is_empty(const struct box *box)
{
	if (box->works_unseen)
		return box->faults & BIT(SIM_UNPOPULATED);
	return box->faults & (BIT(SIM_ABSENT) | BIT(SIM_UNPOPULATED) | BIT(SIM_PHANTOM));
}

/* device.c. A handle is a socket and the number of a box in it, or one of these. */

enum {
	UBOX_HANDLE = MAX_BOXES,
	MEMORY_HANDLE,
	SLICE_MAP_HANDLE,
	TABLE_HANDLE,
	HANDLES_OF_SOCKET = TABLE_HANDLE + SIM_MAX_TABLES + 1,
};
#define GPU_TABLE SIM_MAX_TABLES /* the number of a card's table, on socket 0 */

bool device_drops_writes(unsigned faults);

void device_note_violation(struct sim *sim, struct access access);
/* Traces an access, and returns what its caller must. */
int device_record(struct sim *sim, struct access access);

/* pci.c */

struct sim_pci_function pci_describe(struct sim *sim, unsigned handle);
/* The handle of the function at an address, or -ENOENT. */
int pci_find(struct sim *sim, unsigned bus, unsigned slot, unsigned function);
/* Writes half of a register, or all of a narrow one. */
void pci_write_dword(struct sim *sim, struct box *box, struct access *access, bool takes_effect);

/* memory.c */

#define RAM_START 0x100000
#define RAM_END 0x80000000
#define CONTROLLER_BYTES 0x30000
#define TABLE_BYTES 0x4000

uint64_t memory_base(const struct sim *sim, unsigned socket);
uint64_t memory_of_table(const struct sim *sim, unsigned socket, unsigned table);
uint64_t memory_of_box(const struct sim *sim, const struct box *box);

/* discovery.c */

uint32_t discovery_read_config(const struct sim *sim, unsigned socket, unsigned table,
			       unsigned offset);
uint64_t discovery_read(struct sim *sim, unsigned socket, unsigned table, unsigned qword);

/* rdt.c */

#define MSR_ASSOCIATION 0xc8f
#define MSR_SNC_CONFIG 0xca0

/* Adds to the answer that a CPU without resource monitoring would give. */
void rdt_cpuid(const struct sim *sim, uint32_t leaf, uint32_t subleaf, uint32_t regs[4]);
bool rdt_has(const struct sim *sim, uint32_t address);
uint64_t rdt_read(struct sim *sim, unsigned cpu, uint32_t address);
int rdt_write(struct sim *sim, unsigned cpu, uint32_t address, uint64_t value);
enum verdict rdt_judge(const struct sim *sim, unsigned cpu, uint32_t address, uint64_t value);
void rdt_run(struct sim *sim, unsigned cpu, const struct sim_profile *profile);

/* outside.c */

void outside_set_watchdog(struct sim *sim, bool on);
/* Call it before a device writes MSR_FIXED_CONTROL: see SIM_PERF_CUTS_IN. */
void outside_cut_in(struct sim *sim, unsigned cpu);

/* kernel/ */

struct text {
	char *start;
	size_t size, length;
};

__attribute__((format(printf, 2, 3))) void text_add(struct text *text, const char *format, ...);
/* Lists those of @cpus that are online. NULL stands for all. */
void text_add_cpus(struct text *text, const struct sim *sim, const struct sim_cpuset *cpus);
ssize_t text_end(const struct text *text);
bool path_is_within(const char *path, const char *directory);

void dirty_run_process(struct sim *sim, unsigned cpu);
void dirty_clear(struct sim *sim, unsigned cpu);
void dirty_set_switch(struct sim *sim, unsigned setting);

/* Call it before an access to an MSR: see SIM_JOB_CUTS_IN. */
void cgroup_cut_in(struct sim *sim);
bool cgroup_covers(const struct sim *sim, const char *path);
int cgroup_read(struct sim *sim, const char *path, struct text *text);
