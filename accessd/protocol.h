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
#define WIRE_MAX_VALUES (1U << 18) /* of one lease */

struct wire_header {
	uint32_t size; /* of the whole message */
	uint16_t version;
	uint16_t code; /* enum wire_request, or enum wire_result in a reply */
};

enum wire_request {
	WIRE_HELLO = 1, /* header only -> MACHINE, CPUS, COUNTERS, UNITS */
	WIRE_INFO,	/* header only -> BOXES, TEXT */
	WIRE_ACQUIRE,	/* wire_acquire -> LEASE, VALUES, TEXT; counting starts */
	WIRE_READ,	/* wire_read -> VALUES, TEXT */
	WIRE_RELEASE, /* header only -> VALUES, TEXT: the last reading; then registers are restored
		       */
};

/* With any result but WIRE_OK the reply is one TEXT section: the cause, and what to do next. */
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

#define WIRE_ALL_INSTANCES 0xffff
#define WIRE_NO_COUNTER 0xff

struct wire_event {
	struct pmg_setting setting;
	uint8_t unit;	   /* enum pmg_unit_id */
	uint8_t counter;   /* used if it is free and fits; or WIRE_NO_COUNTER */
	uint16_t instance; /* or WIRE_ALL_INSTANCES */
	uint32_t reserved; /* 0 */
};

/* The events are counted in every domain of their unit's scope that has one of @cpus. */
struct wire_acquire {
	struct wire_header header;
	uint32_t flags; /* 0 */
	uint32_t n_events;
	uint32_t reserved[4]; /* 0 */
	struct wire_cpuset cpus;
	struct wire_event events[];
};

enum {
	WIRE_READ_RESTART = 1 << 0, /* after this reading, counts and times start again from 0 */
	WIRE_READ_QUIET = 1 << 1,   /* the reply has no sections */
};

struct wire_read {
	struct wire_header header;
	uint32_t flags;
	uint32_t cpu;	   /* 0 */
	uint8_t token[16]; /* 0 */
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
	uint32_t reserved;
};

enum {
	WIRE_CPU_ALLOWED = 1 << 0, /* in the caller's cpuset */
};

/* One for each CPU that the daemon serves, in ascending order. */
struct wire_cpu {
	/* CPUs and sockets have the kernel's numbers; the others are counted from 0 over the node.
	 */
	uint32_t domain[PMG_N_SCOPES];
	uint32_t node; /* NUMA */
	uint32_t flags;
	uint32_t reserved;
};

/* One for each counter that a unit has on this machine. */
struct wire_counter {
	uint8_t unit, counter, bits;
	uint8_t reserved[5];
	double scale; /* as in pmg_bank */
};

struct wire_unit {
	uint32_t unit;
	uint32_t instances; /* the most that any domain has */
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

/*
 * One for each event and box, in the same order in every reply of a lease. Where a domain has no
 * box of the unit at all, each event has one unavailable value there, with the event's instance.
 * A counted value with running_ns below enabled_ns was counted for only part of the time.
 */
struct wire_value {
	uint64_t count;	     /* since the acquire or the last restart; not extrapolated */
	uint64_t enabled_ns; /* from then until this box was read */
	uint64_t running_ns;
	/* Leases that share a counter see the same @tally, whose running total is now @total. */
	uint64_t tally, total;
	uint32_t domain;
	uint32_t reason; /* offset into TEXT; 0 is the empty string */
	uint16_t event;	 /* index into the request */
	uint16_t instance;
	uint8_t counter; /* or WIRE_NO_COUNTER */
	uint8_t status;
	uint16_t reserved;
};
