/*
 * A unit is one kind of counting hardware: a core's PMU, a memory channel, the energy counters.
 * One instance of it is a box. Programming, validation, undo, placement, polling, the system-call
 * filter and the listings all derive from the one description here.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PMG_BIT(n) (UINT64_C(1) << (n))
#define PMG_BITS(high, low) ((UINT64_MAX >> (63 - (high))) & (UINT64_MAX << (low)))
#define PMG_COUNT(array) (sizeof(array) / sizeof((array)[0]))
/* Initialises a pointer and the count that follows it. */
#define PMG_TABLE(array) (array), PMG_COUNT(array)

/* The protocol and the journal carry these numbers: add at the end, never renumber. */
enum pmg_unit_id {
	PMG_UNIT_CORE,
	PMG_UNIT_IMC,
	PMG_UNIT_ENERGY,
	PMG_UNIT_SLICE, /* of the L3: CBo or CHA */
	PMG_UNIT_PCU,
	PMG_UNIT_UBOX,
	PMG_UNIT_HOME, /* between the L3 and a memory controller: HA or M2M */
	PMG_UNIT_LINK, /* between sockets: QPI or UPI */
	PMG_UNIT_IIO,
	PMG_UNIT_SBOX, /* between the two rings */
	PMG_UNIT_CLOCKS,
	PMG_UNIT_CORE_SLEEP,
	PMG_UNIT_SOCKET_SLEEP,
	PMG_UNIT_CORE_HEAT,
	PMG_UNIT_SOCKET_HEAT,
	PMG_UNIT_L3, /* a whole L3 cache */
	PMG_UNIT_FABRIC,
	PMG_UNIT_CORE_ENERGY,
	PMG_UNIT_HBM,
	PMG_UNIT_IMC_FREE, /* a memory controller's free-running counts */
	PMG_UNIT_RDT,
	PMG_MAX_UNITS = 32,
};

/* What one box sees. The protocol carries these numbers too. */
enum pmg_scope {
	PMG_SCOPE_CPU,
	PMG_SCOPE_CORE,
	PMG_SCOPE_L3,
	PMG_SCOPE_DIE,
	PMG_SCOPE_SOCKET,
	PMG_N_SCOPES,
};

enum pmg_grant {
	PMG_GRANT_CORE = 1 << 0,
	PMG_GRANT_KERNEL = 1 << 1,
	PMG_GRANT_RDT = 1 << 2,
	PMG_GRANT_UNCORE = 1 << 3,
	PMG_GRANT_ENERGY = 1 << 4,
	PMG_GRANT_ANY_CPU = 1 << 5,
};
#define PMG_N_GRANTS 6
#define PMG_ALL_GRANTS ((1U << PMG_N_GRANTS) - 1)

extern const char *const pmg_scope_names[PMG_N_SCOPES];
extern const char *const pmg_grant_names[PMG_N_GRANTS];

/* The grant of that name, in any letter case, or 0. */
unsigned pmg_grant_find(const char *name);

#define PMG_GRANTS_TEXT_SIZE 48
/* Writes their names, as in "core uncore", and returns @text. */
char *pmg_grants_text(unsigned grants, char text[PMG_GRANTS_TEXT_SIZE]);

/*
 * What to count. @config is laid out as a general counter's control, less the enable bit, even if
 * a fixed counter ends up counting it. Where the counters are not programmable it is the number
 * of the counter. @extra holds filter or extra registers.
 */
struct pmg_setting {
	uint64_t config;
	uint64_t extra[2];
};

/* Fields of a core control. The low byte and the mask mean the same in every unit. */
#define PMG_EVENT(code, umask) ((uint64_t)(code) | (uint64_t)(umask) << 8)
#define PMG_USER PMG_BIT(16)
#define PMG_KERNEL PMG_BIT(17)
#define PMG_EDGE PMG_BIT(18)
#define PMG_ANY_THREAD PMG_BIT(21)
#define PMG_INVERT PMG_BIT(23)
#define PMG_CMASK(n) ((uint64_t)(n) << 24)

/* Encodings that stand for a fixed counter and suit no other, as in the kernel. */
#define PMG_REF_CYCLES PMG_EVENT(0x00, 0x03)
#define PMG_BOX_CLOCK PMG_EVENT(0xff, 0x00)
#define PMG_SLOTS PMG_EVENT(0x00, 0x04)
#define PMG_GENERAL_SLOTS PMG_EVENT(0xa4, 0x01) /* the same slots, on a general counter */
/* The slots of one top-down class: see pmg_bank.has_shares. */
#define PMG_SHARE(i) PMG_EVENT(0x00, 0x80 + (i))
#define PMG_MAX_SHARES 8

#define PMG_CLOCKS_TSC 0
#define PMG_CLOCKS_MPERF 2 /* the counter of PMG_UNIT_CLOCKS that runs while the CPU does */

/* A unit's counters are numbered from 0 to 31, so a set of them is a uint32_t. */
#define PMG_MAX_COUNTERS 32
#define PMG_FIXED(j) (16 + (j))
#define PMG_GENERAL_COUNTERS 0xffffU

#define for_each_counter(counter, set)                                                         \
	for (uint32_t rest_ = (set), counter; rest_ && (counter = __builtin_ctz(rest_), true); \
	     rest_ &= rest_ - 1)

enum pmg_control {
	PMG_CONTROL_NONE,   /* free-running: never written */
	PMG_CONTROL_SELECT, /* a register that selects the event */
	PMG_CONTROL_NIBBLE, /* four bits of a register that the fixed counters share */
	PMG_CONTROL_ENABLE, /* a register with nothing but an enable bit, which is 22 */
};

struct pmg_registers {
	uint32_t base, step;
};

/* Which reading of a level a lease gets. */
enum pmg_keep {
	PMG_KEEP_LAST,
	PMG_KEEP_PEAK,
	PMG_KEEP_JOINT_PEAK, /* that of the moment when the sum over the lease was greatest */
};

/* Counters that are alike. */
struct pmg_bank {
	const char *name; /* as LIKWID has it; '@' stands for the instance and '#' for the index */
	enum pmg_control kind;
	uint8_t first, count, bits;
	struct pmg_registers control, value;
	struct pmg_registers preload; /* where the count is written: see pmg_unit.start */
	bool has_narrow_writes;	      /* it takes no count above INT32_MAX */
	uint64_t global_bits;	      /* of the first counter, in pmg_unit.global_enable */
	bool has_rdpmc, has_rdpru;
	uint32_t rdpmc;	     /* the index of the first counter, for either instruction */
	bool saturates;	     /* it sticks at the top */
	double scale;	     /* of one count, in pmg_unit.quantity; 0 for plain counts */
	bool zero_is_absent; /* a part without this counter reads 0 for ever */
	bool must_move;	     /* or it sticks at any value */
	/*
	 * The next bank is one register, whose bytes divide this count into shares of 255. They
	 * hold since the two were last zeroed, so whoever wants them zeroes both at each reading.
	 */
	bool has_shares;
	uint8_t query; /* see pmg_unit.rmids */
	/* Where an MSR chooses what this counts: that, and the value that gives the usual meaning.
	 */
	struct pmg_definition {
		uint32_t address, usual;
	} definition;
	/* A level is no count: its value is a reading's bits of @mask, or @top less those. */
	struct pmg_level {
		uint64_t mask;	/* 0 for a count */
		uint64_t valid; /* set in a good reading */
		uint32_t top;
		enum pmg_keep keep;
		bool adds_up; /* over boxes, as bytes do and degrees do not */
	} level;
};
#define PMG_MAX_BANKS 8
#define PMG_FREE_COUNTER(name_, number, bits_, address) \
	.name = (name_), .first = (number), .count = 1, .bits = (bits_), .value = { (address) }

/* An encoding with config & mask from @match to @match + @span may use only these counters. */
struct pmg_constraint {
	uint64_t mask, match;
	uint32_t counters;
	bool paired; /* it takes the next counter too, with pmg_unit.partner there */
	uint8_t span;
	bool of_channel; /* it counts one DRAM channel, so on a part without that it adds 0 */
};

/* On a machine without the fixed counter of @event, @general counts the same on a general one. */
struct pmg_stand_in {
	uint16_t event, general;
	uint8_t fixed;
};

/* A register that all counters of a box share. Its value is pmg_setting.extra[source]. */
struct pmg_extra {
	uint32_t address;
	uint64_t bits; /* that a client may set */
	uint8_t source;
};
#define PMG_MAX_EXTRAS 3

/* An encoding with (config & mask) == match depends on that extra register. Every match holds. */
struct pmg_extra_use {
	uint64_t mask, match;
	uint8_t extra;
	uint64_t needs;	     /* with none of these bits set there, it counts nothing */
	uint64_t everything; /* the value that filters nothing out, if there is one */
};

/* A register that can stop a whole box, or every box of a socket. */
struct pmg_freeze {
	uint32_t address;
	uint64_t frozen; /* stopped while this is set; 0 if there is no such register */
	uint64_t thaw;	 /* written to restart, where clearing @frozen is not enough */
	uint64_t reset;	 /* never written, even if it reads as set */
};

struct pmg_instance {
	uint8_t slot, function;
	uint16_t pci_id; /* of the box, or of the function that points at it */
	/* Without a function of this id beside it, the instance is a phantom unless it ticks. */
	uint16_t twin_id;
	uint8_t twin_slot; /* 0 for any */
	uint8_t pointer;   /* the function's register that leads to a box in memory */
	uint32_t offset;   /* from there; or of a box's MSRs from those in the table */
};

/* Where one box is. */
struct pmg_site {
	uint32_t offset; /* added to the unit's addresses */
	uint32_t freeze; /* if not 0, the address of its pmg_unit.socket_freeze */
};

enum pmg_access {
	PMG_ACCESS_MSR,
	PMG_ACCESS_PCI,
	PMG_ACCESS_MMIO,
};
#define PMG_WINDOW 0x100 /* no box in memory spans more bytes */

/* Counts that a cache keeps for each RMID, and not for each CPU: see arch/rdt.h. */
struct pmg_rmids {
	uint32_t count; /* for each part of a cache; 0 in other units */
	uint32_t parts; /* a cache has several under sub-NUMA clustering */
	uint32_t bytes; /* of one count */
	uint32_t exact; /* the traffic of a higher RMID must be multiplied by @correction */
	double correction;
	uint32_t assignment_mode; /* the MSR with PMG_RDT_ASSIGNMENT_ON, where there is one */
};

/* Why counters that a machine has are left out: their numbers could be wrong, unseen. */
enum pmg_doubt {
	PMG_DOUBT_NONE,
	PMG_DOUBT_NUMA,	       /* the kernel's nodes are not the hardware's */
	PMG_DOUBT_CACHE,       /* CPUID shares an L3 among more cores than any part has */
	PMG_DOUBT_CHANNELS,    /* no source tells which events are this part's DRAM channels */
	PMG_DOUBT_DRAM_ENERGY, /* real machines of the model have shown impossible figures */
	PMG_N_DOUBTS,
};

struct pmg_machine_reader;

struct pmg_unit {
	const char *name;     /* "imc"; NULL where a model lacks the unit */
	const char *title;    /* "memory channel", for messages */
	const char *quantity; /* "J", where counts are scaled */
	enum pmg_unit_id id;
	enum pmg_access access;
	enum pmg_scope scope;
	enum pmg_grant grant;

	/* Unless they are evenly spaced MSRs, or discovered. PMG_TABLE fills the next field too. */
	const struct pmg_instance *instances;
	size_t n_instances; /* in each domain, at most; 0 for one that has no number */
	size_t n_known;	    /* where @n_instances leaves room: the most that any known part has */
	bool discovered;    /* the firmware's tables list them, as @box_type */
	uint16_t box_type;
	bool optional;		/* a part may have none */
	uint32_t instance_step; /* between the MSRs of two instances */
	size_t n_doubtful;	/* the last so many are phantoms unless they tick */
	size_t n_lacking;	/* and of those, the last so many are known not to be there */
	size_t n_real;		/* if so many answer, the others that are listed are phantoms */
	bool drops_if_inactive; /* an instance that is not in use reads 0 and ignores writes */
	bool lists_absent;	/* the firmware's tables may list instances that PCI space lacks */
	bool never_empty;	/* an instance that does not tick is broken, not unpopulated */
	bool pairs_channels;	/* its @probes count DRAM channels, which are interleaved in twos */
	/* Where domains differ: how many instances the reader's CPU has. */
	size_t (*count_instances)(const struct pmg_unit *unit,
				  const struct pmg_machine_reader *reader);

	struct pmg_bank banks[PMG_MAX_BANKS];
	uint32_t counters;    /* those that can be used; a table may leave it 0 for all */
	enum pmg_doubt doubt; /* why some or all were taken out of @counters */
	const struct pmg_constraint *constraints; /* the first match holds */
	size_t n_constraints;
	uint32_t missing; /* bit i: this part lacks the event of constraint i */
	struct pmg_stand_in stand_ins[2];

	struct pmg_extra extras[PMG_MAX_EXTRAS];
	const struct pmg_extra_use *uses;
	size_t n_uses;
	uint16_t alternates[2]; /* two events that count alike, each with an extra register of its
				   own */
	uint32_t alone; /* users of these extras tolerate no other event on a general counter */

	uint64_t partner;  /* see pmg_constraint.paired */
	uint32_t watchdog; /* the general counter that the kernel's NMI watchdog takes, if any */

	/* A control's bits that choose whose events count. Each of @needs must have one set. */
	struct {
		uint64_t needs[2], everything;
	} selection;

	uint64_t client_bits;	/* all that a client may set in a control */
	uint64_t kernel_bits;	/* of those, the ones that need the kernel grant */
	uint64_t uncore_bits;	/* and the ones that see other CPUs */
	uint64_t enable;	/* a selector's enable bit; without one, it counts unless it is 0 */
	uint64_t reset;		/* a selector's bit that zeroes its count: never written */
	uint64_t probe;		/* an encoding that ticks on an idle node */
	const uint64_t *probes; /* or several, of which one does */
	size_t n_probes;

	uint32_t global_enable; /* a register with an enable bit for each counter, or 0 */
	struct pmg_freeze box_freeze, socket_freeze;
	struct pmg_rmids rmids;

	/*
	 * Counts that can be written start here, and are set back before they overflow. So they
	 * never wrap, and being zeroed shows as a step back.
	 */
	uint64_t start;
	/* No count can run through its range (half of it, if programmable) faster than this. */
	uint32_t wrap_ms;

	/* Encodings that corrupt the same counter of the sibling thread; .counters is unused. */
	struct pmg_constraint leaks;
	uint32_t need_kernel; /* counters that stay at 0 unless they count kernel mode too */
};

#define PMG_NEVER_WRAPS UINT32_MAX

/* A part of a register and the value that it is to hold. */
struct pmg_field {
	uint32_t address;
	uint64_t mask, value;
	uint64_t never; /* bits of the register that are always written as 0 */
	enum pmg_access access;
	uint8_t size; /* of the register, in bytes */
};

/* A register with a command to restart may keep neither that, nor the one to freeze. */
static inline bool pmg_freeze_is_write_only(const struct pmg_freeze *freeze)
{
	return freeze->thaw;
}

static inline bool pmg_unit_programmable(const struct pmg_unit *unit)
{
	return unit->banks[0].kind != PMG_CONTROL_NONE;
}

/* No fault of the machine, so listings and logs leave the unit out. */
static inline bool pmg_unit_absent(const struct pmg_unit *unit)
{
	return unit->optional && !unit->counters;
}

static inline size_t pmg_unit_instances(const struct pmg_unit *unit)
{
	return unit->n_instances ? unit->n_instances : 1;
}

/* The bank of a counter, or NULL if the unit has no such counter. */
const struct pmg_bank *pmg_bank_of(const struct pmg_unit *unit, unsigned counter);

/* The counters that can count @config; 0 if none can, or if it has a bit that no client may set. */
uint32_t pmg_counters_for(const struct pmg_unit *unit, uint64_t config);

/* The encoding that this machine counts @config with: its stand-in, or else @config itself. */
uint64_t pmg_counted_as(const struct pmg_unit *unit, uint64_t config);

/* Whether @config counts a DRAM channel that this part lacks. */
bool pmg_channel_is_lacking(const struct pmg_unit *unit, uint64_t config);

/* Leaves @counters out, since their numbers could be wrong. */
void pmg_unit_withhold(struct pmg_unit *unit, uint32_t counters, enum pmg_doubt doubt);

/* Shortens a core's wrap_ms to suit counters that are narrower than usual. */
void pmg_core_fit_wrap(struct pmg_unit *core);

/* The counters that @config takes on @counter: that one, and its partner if it has one. */
uint32_t pmg_footprint(const struct pmg_unit *unit, uint64_t config, unsigned counter);

/* The grants that counting @config takes. */
unsigned pmg_grants_for(const struct pmg_unit *unit, uint64_t config);

/* See pmg_unit.leaks. */
bool pmg_config_leaks(const struct pmg_unit *unit, uint64_t config);

/* What makes @counter count @config. The mask is 0 for a counter without a control. */
struct pmg_field pmg_control_field(const struct pmg_unit *unit, unsigned counter, uint64_t config);

/* The counters whose controls are in the same register as that of @counter, itself included. */
uint32_t pmg_control_sharers(const struct pmg_unit *unit, unsigned counter);

/* The counters that the kernel's NMI watchdog holds while it is on. */
uint32_t pmg_watchdog_counters(const struct pmg_unit *unit);

/* Whether a control register with this content has @counter running. */
bool pmg_control_in_use(const struct pmg_unit *unit, unsigned counter, uint64_t content);

/* As far as the table tells: arch/machine/finder.h knows the rest. */
struct pmg_site pmg_site_of(const struct pmg_unit *unit, unsigned instance);

/* 1 + i if @config is PMG_SHARE(i), which is counted as PMG_SLOTS; else 0. */
unsigned pmg_share_of(const struct pmg_unit *unit, uint64_t config);

uint32_t pmg_counter_address(const struct pmg_unit *unit, struct pmg_site site, unsigned counter);
uint64_t pmg_counter_delta(uint64_t from, uint64_t to, unsigned bits);

/* Returns false if the reading is not a good one. */
bool pmg_level_of(const struct pmg_bank *bank, uint64_t reading, uint64_t *level);

/* The index that rdpmc takes, or -1 if it cannot reach the counter. */
int64_t pmg_counter_rdpmc(const struct pmg_unit *unit, unsigned counter);

#define PMG_COUNTER_NAME_SIZE 16
/* Writes LIKWID's name for the counter, such as "MBOX3C0", and returns @name. */
char *pmg_counter_name(const struct pmg_unit *unit, unsigned instance, unsigned counter,
		       char name[PMG_COUNTER_NAME_SIZE]);
/* The reverse, in any letter case. Counters that this part lacks but the unit can have count. */
bool pmg_counter_parse(const struct pmg_unit *unit, const char *name, unsigned *instance,
		       unsigned *counter);

bool pmg_setting_equal(const struct pmg_setting *a, const struct pmg_setting *b);
