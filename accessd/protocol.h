/*
 * The protocol between pmugate-accessd and its clients, on a SOCK_SEQPACKET socket, in the host's
 * byte order. Clients ask for events on CPUs; they never name a register.
 *
 * A request is one packet and gets one reply. A reply may span packets of at most WIRE_PACKET
 * bytes; only the first has a header. After the header come sections, each a wire_section and its
 * records, padded to 8 bytes. Later daemons may add sections and lengthen records, so readers skip
 * the kinds that they do not know and step by the stride.
 *
 * A connection holds at most one lease, which ends when the connection closes.
 */
#pragma once

#include "arch/unit.h"

#define WIRE_VERSION 1
#define WIRE_DEFAULT_SOCKET "/run/pmugate/accessd.sock"

#define WIRE_PACKET (128U << 10)
#define WIRE_MAX_REPLY (64U << 20)
#define WIRE_MAX_CPUS 8192
#define WIRE_MAX_EVENTS 2048
#define WIRE_MAX_PASSES 64
#define WIRE_MAX_VALUES (1U << 18) /* of one lease */

struct wire_header {
	uint32_t size; /* of the whole message */
	uint16_t version;
	uint16_t code; /* enum wire_request, or enum wire_result in a reply */
};

enum wire_request {
	WIRE_HELLO = 1, /* header only -> MACHINE, CPUS, COUNTERS, UNITS, TEXT */
	WIRE_INFO,	/* header only -> BOXES, TEXT */
	WIRE_ACQUIRE,	/* wire_acquire -> LEASE, VALUES, TEXT; counting starts */
	WIRE_READ,	/* wire_read -> VALUES, TEXT; and BUSY if it restarts */
	WIRE_RELEASE,	/* header only -> VALUES, TEXT; and BUSY if it was ever restarted */
	WIRE_STATUS,	/* header only -> HEALTH, HOLDERS, USAGE, JOBS, TEXT */
	WIRE_ADMIN,	/* wire_admin, from root -> TEXT, if there is something to say */
	WIRE_SWITCH,	/* wire_read -> nothing: a manual lease goes to another pass */
	WIRE_RDPMC, /* wire_ask_rdpmc -> PERMIT, TEXT; it lasts until the release or the close */
	WIRE_EXPECT_ZEROING, /* wire_expect_zeroing -> nothing */
	WIRE_LIST_JOBS,	     /* header only -> JOBS, TEXT */
	WIRE_SUPPOSE_JOB,    /* wire_suppose_job -> nothing */
	WIRE_SERIES, /* header only -> nothing: a drain spares this process until the close */
};

/* With any result but WIRE_OK the reply has a TEXT, with the cause and what to do next. */
enum wire_result {
	WIRE_OK,
	WIRE_E_VERSION,	    /* the reply's header has the newest version that the daemon speaks */
	WIRE_E_REQUEST,	    /* malformed, or out of turn */
	WIRE_E_EVENT,	    /* an encoding or a set of events that this CPU cannot count */
	WIRE_E_UNAVAILABLE, /* nothing that was asked for can be measured */
	WIRE_E_BUSY,
	WIRE_E_DENIED,
	WIRE_E_CPU, /* no such CPU */
};

struct wire_cpuset {
	uint64_t words[WIRE_MAX_CPUS / 64];
};

static inline bool wire_cpuset_has(const struct wire_cpuset *set, unsigned cpu)
{
	return cpu < WIRE_MAX_CPUS && (set->words[cpu / 64] & PMG_BIT(cpu % 64));
}

static inline void wire_cpuset_add(struct wire_cpuset *set, unsigned cpu)
{
	set->words[cpu / 64] |= PMG_BIT(cpu % 64);
}

static inline void wire_cpuset_remove(struct wire_cpuset *set, unsigned cpu)
{
	set->words[cpu / 64] &= ~PMG_BIT(cpu % 64);
}

static inline size_t wire_cpuset_count(const struct wire_cpuset *set)
{
	size_t count = 0;

	for (size_t i = 0; i < PMG_COUNT(set->words); i++)
		count += set->words[i] ? __builtin_popcountll(set->words[i]) : 0;
	return count;
}

static inline bool wire_cpusets_meet(const struct wire_cpuset *a, const struct wire_cpuset *b)
{
	for (size_t i = 0; i < PMG_COUNT(a->words); i++)
		if (a->words[i] & b->words[i])
			return true;
	return false;
}

#define WIRE_ALL_INSTANCES 0xffff
#define WIRE_NO_COUNTER 0xff

struct wire_event {
	struct pmg_setting setting;
	uint8_t unit;	   /* enum pmg_unit_id */
	uint8_t counter;   /* used if it is free and fits; or WIRE_NO_COUNTER */
	uint16_t instance; /* or WIRE_ALL_INSTANCES */
	uint8_t pass;
	uint8_t reserved[3]; /* 0 */
};

enum {
	/* Yields its counters to others and resumes by itself. It is never refused as busy. */
	WIRE_ACQUIRE_BACKGROUND = 1 << 0,
	/*
	 * It starts in pass 0, and only WIRE_SWITCH changes that. Otherwise the daemon rotates each
	 * unit through that unit's passes, in step for all leases, so that equal ones share
	 * counters.
	 */
	WIRE_ACQUIRE_MANUAL = 1 << 1,
};

/* The events are counted in every domain of their unit's scope that has one of @cpus. */
struct wire_acquire {
	struct wire_header header;
	uint32_t flags;
	uint32_t n_events;
	uint32_t wait_ms;     /* how long to queue for busy counters */
	uint32_t reserved[3]; /* 0 */
	struct wire_cpuset cpus;
	struct wire_event events[];
};

enum {
	WIRE_READ_RESTART = 1 << 0, /* after this reading, counts and times start again from 0 */
	WIRE_READ_QUIET = 1 << 1,   /* the reply has no values */
	WIRE_READ_ONE_CPU = 1 << 2, /* only the boxes that see @cpu */
	WIRE_READ_NO_CORE = 1 << 3, /* with that: but not its core PMU */
};

struct wire_read {
	struct wire_header header;
	uint32_t flags;
	union {
		uint32_t cpu;
		uint32_t pass; /* of WIRE_SWITCH, whose flags are 0 */
	};
	/* 0 for the connection's own lease. A token serves only the lease's uid, and cannot
	 * restart. */
	uint8_t token[16];
};

struct wire_ask_rdpmc {
	struct wire_header header;
	uint32_t may_raise; /* 0 if the client has another way */
	uint32_t reserved;  /* 0 */
};

/*
 * The caller may use rdpmc, and is about to run on @cpus. The kernel then zeroes the counters
 * that perf once used there, and the daemon keeps that from spoiling the leases.
 */
struct wire_expect_zeroing {
	struct wire_header header;
	struct wire_cpuset cpus;
};

enum wire_admin_op {
	WIRE_ADMIN_GRANT = 1,
	WIRE_ADMIN_REVOKE,
	WIRE_ADMIN_PAUSE,
	WIRE_ADMIN_RESUME,
	WIRE_ADMIN_RELOAD,
	WIRE_ADMIN_POLICY,
	WIRE_ADMIN_DRAIN,
	WIRE_ADMIN_END, /* @name is the id of a lease, in digits */
};

#define WIRE_NAME_SIZE 64
#define WIRE_JOB_SIZE 256

/* The client resolves the user's name, which the daemon's sandbox cannot do. */
struct wire_admin {
	struct wire_header header;
	uint32_t op;
	uint32_t uid;
	uint32_t grants;
	uint32_t reserved;	   /* 0 */
	char name[WIRE_NAME_SIZE]; /* of the user, for the log and the listing */
	char job[WIRE_JOB_SIZE];   /* empty, a job's id, or the path of its cgroup */
};

/*
 * From now on the caller is described as if it ran in one of its user's jobs, and the connection
 * serves only requests that describe.
 */
struct wire_suppose_job {
	struct wire_header header;
	char job[WIRE_JOB_SIZE]; /* its id, or the path of its cgroup */
};

enum wire_kind {
	WIRE_TEXT = 1, /* strings that end in NUL; other records refer to them by offset */
	WIRE_MACHINE,
	WIRE_CPUS,
	WIRE_COUNTERS,
	WIRE_UNITS,
	WIRE_BOXES,
	WIRE_LEASE,
	WIRE_VALUES,
	WIRE_HEALTH,
	WIRE_HOLDERS,
	WIRE_USAGE,
	WIRE_PERMIT,
	WIRE_BUSY,
	WIRE_CAUSE,
	WIRE_JOBS,
};

struct wire_section {
	uint16_t kind;
	uint16_t stride;
	uint32_t count;
};

/* Strings in fixed arrays end in NUL. */
struct wire_machine {
	char source[16];  /* "accessd" or "simulator" */
	char release[16]; /* of the daemon */
	char arch[16];	  /* a model of arch/, or empty if none fits */
	char brand[64];
	uint64_t base_hz;
	uint32_t grants; /* the caller's */
	uint32_t flags;
	uint64_t instance; /* random, and new at each start: tallies are numbered within it */
	uint64_t node;	   /* names the node until its next boot, whatever its host name is */
	char host[72];	   /* the daemon's host name */
};

enum {
	WIRE_MACHINE_WATCHDOG = 1 << 0, /* the kernel's NMI watchdog is on, so it holds a counter */
	WIRE_MACHINE_RDPMC_FOR_ALL = 1 << 1, /* the rdpmc switch is 2 */
};

enum {
	WIRE_CPU_ALLOWED = 1 << 0, /* in the caller's cpuset, and in no other user's job */
};

/* One for each CPU that the daemon serves, in ascending order. */
struct wire_cpu {
	/* CPUs and sockets have the kernel's numbers; the others count from 0 over the node. */
	uint32_t domain[PMG_N_SCOPES];
	uint32_t node; /* NUMA */
	uint32_t flags;
	uint32_t reserved;
};

/* One for each counter that a unit has on this machine. */
struct wire_counter {
	uint8_t unit, counter, bits;
	uint8_t has_rdpru;
	uint8_t reserved[4];
	double scale; /* as in pmg_bank */
};

struct wire_unit {
	uint32_t unit;
	uint32_t instances; /* the most that any domain has */
	uint32_t flags;
	uint32_t missing; /* as in pmg_unit */
};

enum {
	WIRE_UNIT_ABSENT = 1 << 0, /* this part does not have it, and it has no boxes */
	WIRE_UNIT_OF_DIE = 1 << 1, /* its scope is the die, whatever the model's table says */
};

enum wire_box_state {
	WIRE_BOX_LIVE,
	WIRE_BOX_BUSY,	      /* no counter was free for the probe */
	WIRE_BOX_UNPOPULATED, /* keeps writes and does not tick, beside one that does: counted */
	WIRE_BOX_LACKING,     /* not on this chip: left out of sums */
	WIRE_BOX_PHANTOM,     /* listed by the firmware but not on this chip: left out too */
	WIRE_BOX_FAILED,
};

struct wire_box {
	uint8_t unit, state;
	uint16_t instance;
	uint32_t domain;
	uint32_t reason; /* offset into TEXT; 0 is the empty string */
	uint32_t reserved;
};

struct wire_lease {
	uint64_t id;
	uint8_t token[16];
};

enum wire_status {
	WIRE_COUNTED,
	WIRE_DISTURBED,
	WIRE_UNAVAILABLE,
	/* Only for an event that names its instance: the chip lacks that one, so it adds 0 to a
	 * sum. */
	WIRE_LACKING,
};

/* What kind of reason a value has. These numbers never change; later daemons may add more. */
enum wire_fault {
	WIRE_FAULT_NONE,
	WIRE_FAULT_ABSENT,	/* this machine does not have it, or does not offer it */
	WIRE_FAULT_UNREACHABLE, /* a driver, a capability, lockdown, the configuration; offline */
	WIRE_FAULT_DEAD,	/* advertised, but it refuses accesses or does not count */
	WIRE_FAULT_LOST,	/* no valid reading, saturated, or it may have wrapped unseen */
	WIRE_FAULT_HELD,	/* others have the counter or the RMIDs, or pmugate is paused */
	WIRE_FAULT_OTHER_PASS,
	WIRE_FAULT_TAMPERED,
	WIRE_FAULT_DENIED,
};

enum {
	WIRE_CAUSE_WAITING_HELPS = 1 << 0, /* someone has the counters for now: see wait_ms */
};

/* In a refusal of which there is more to say than its code. */
struct wire_cause {
	uint16_t fault; /* enum wire_fault, if it comes because no value would have had a count */
	uint16_t flags;
	uint8_t reserved[4];
};

/*
 * One for each event and box, in the same order in every reply of a lease. A counted value with
 * running_ns below enabled_ns was counted for only part of the time, and its reason says why.
 */
struct wire_value {
	uint64_t count;	     /* since the acquire or the last restart; not extrapolated */
	uint64_t enabled_ns; /* from then until this box was read */
	uint64_t running_ns;
	/*
	 * A user's leases that overlap on a counter see the same @tally. Its running total, which
	 * began at 0 with the first of them, is now @total.
	 */
	uint64_t tally, total;
	uint32_t domain;
	uint32_t reason; /* offset into TEXT; 0 is the empty string */
	uint16_t event;	 /* index into the request */
	uint16_t instance;
	uint8_t counter; /* or WIRE_NO_COUNTER */
	uint8_t status;
	uint16_t flags;
	uint64_t read_ns; /* when this box was read, by the daemon's clock */
	uint16_t fault;	  /* enum wire_fault: WIRE_FAULT_NONE exactly if there is no @reason */
	uint8_t reserved[6];
};

enum {
	/* It lost its counter for a while, or the count was rewritten: rdpmc has been misled. */
	WIRE_VALUE_INTERRUPTED = 1 << 0,
	/* It counts slots, of which no lease has wanted shares. Only then may rdpmc read them. */
	WIRE_VALUE_PLAIN_SLOTS = 1 << 1,
};

/* One for each served CPU that is online, in ascending order; none without /proc/stat. */
struct wire_busy {
	uint32_t cpu, reserved;
	uint64_t busy_ns; /* since the boot, in user or system mode, outside interrupt handlers */
};

#define WIRE_LOCK_SIZE 256

struct wire_permit {
	int32_t setting; /* the kernel's rdpmc switch, or -1 if the daemon cannot read it */
	uint32_t reserved;
	/*
	 * If not empty, the daemon has raised the switch. A process may use rdpmc only while it has
	 * an open-file-description read lock on this file, and has seen that its first byte is not
	 * 0.
	 */
	char lock[WIRE_LOCK_SIZE];
};

enum {
	WIRE_HEALTH_PAUSED = 1 << 0,
	WIRE_HEALTH_WATCHDOG = 1 << 1,	      /* the kernel's NMI watchdog is on */
	WIRE_HEALTH_JOB_CGROUPS = 1 << 2,     /* the configuration sets job-cgroups */
	WIRE_HEALTH_RDPMC_ON_DEMAND = 1 << 3, /* and rdpmc = on-demand */
	WIRE_HEALTH_BACKGROUND = 1 << 4,      /* the caller's leases are background ones */
	WIRE_HEALTH_DRAINING = 1 << 5,
	WIRE_HEALTH_KNOWS_JOBS = 1 << 6, /* it has job-cgroups, or has found Slurm's */
};

struct wire_health {
	uint32_t flags;
	int32_t rdpmc;	     /* the kernel's switch, or -1 if the daemon cannot read it */
	uint32_t refusal;    /* offset into TEXT: why the caller may measure nothing; or 0 */
	uint32_t cgroup;     /* offset into TEXT: the caller's */
	uint32_t job;	     /* offset into TEXT: the id of the caller's; or 0 */
	uint32_t when_alone; /* the grants that the caller has only on a socket without others */
	uint32_t series;     /* the pid of one process that holds a WIRE_SERIES; or 0 */
	uint32_t reserved;
};

/* In place of a uid: the job's processes are hidden, or have ended before the daemon saw one. */
#define WIRE_UNKNOWN_USER UINT32_MAX

/* One for each job that has begun. */
struct wire_job {
	uint64_t serial; /* tells it from an earlier job with the same id */
	uint32_t uid;
	uint32_t id;	 /* offset into TEXT: Slurm's id or SLUID, or the name of its cgroup */
	uint32_t cgroup; /* offset into TEXT */
	uint32_t cpus;	 /* offset into TEXT: a list such as "0-3,8" */
	/* It grows when the job's CPUs change, and when another job begins on one of them. */
	uint32_t n_changes;
	uint32_t reserved;
};

/* One for each lease, and for each request that waits for counters. */
struct wire_holder {
	uint64_t id; /* 0 while it waits */
	uint64_t age_ns;
	uint32_t uid, pid;
	uint32_t flags;	     /* WIRE_ACQUIRE_* */
	uint32_t units;	     /* a bit for each */
	uint32_t n_counters; /* that count for it now */
	uint32_t n_yielded;  /* boxes on which it has yielded or is paused */
	uint32_t cpus;	     /* offset into TEXT: a list such as "0-3,8" */
	uint32_t job;	     /* offset into TEXT: the id of its holder's; or 0 */
};

/* One for each programmable box that works and that the caller may use. Sets of counters. */
struct wire_usage {
	uint8_t unit, reserved;
	uint16_t instance;
	uint32_t domain;
	uint32_t free, leased, outside;
	uint32_t background; /* those of @leased that would yield */
};
