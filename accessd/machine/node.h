/* The machine as the daemon finds it at start: CPUs, domains, and a box for each unit instance. */
#pragma once

#include <sys/queue.h>

#include "accessd/machine/fault.h"
#include "arch/model.h"

struct cpu {
	struct pmg_location at;
	uint32_t numa_node;
	int msr;		      /* a handle, or -errno */
	unsigned n_foreground_claims; /* lease/claim.c: on the boxes of this CPU alone */
};

/* One instance of a unit. Each group of fields is written only by the files that it names. */
struct box {
	/* machine/: what it is, and how it is reached. */
	struct node *node;
	const struct pmg_unit *unit;
	uint32_t domain;
	uint16_t instance;
	struct pmg_site site;
	struct cpu *cpu; /* for the MSRs of its domain; registers.c chooses among those */
	int pci;	 /* a handle, for a box in PCI space */
	struct device_window *window; /* for one in memory */
	struct box *sibling;	      /* the other thread of the core, where counts can leak */
	struct box
		*freeze_owner; /* the first box under the same freeze of a socket; else this one */
	bool maybe_phantom;    /* see pmg_instance.twin_id */

	/* box_settle() and hardware/probe.c: whether it works. */
	enum wire_box_state state;
	enum fault fault;    /* unless live, busy or unpopulated */
	bool settled;	     /* no probe can change the state */
	struct tally *probe; /* while that waits for a tick */
	uint64_t probed_ns, probe_deadline;
	unsigned n_tries; /* of pmg_unit.probes */

	/* hardware/registers.c: the banks whose counts have been seen to take pmg_unit.start. */
	uint8_t preloading_banks;

	/* hardware/journal.c: what we have changed. */
	struct journal_entry *journal; /* FIELDS_PER_BOX of them */
	bool changed;		       /* some of those may be in use */

	/* hardware/tally.c: what it counts. */
	LIST_HEAD(, tally) tallies;
	uint64_t read_ns;    /* of the last sample */
	bool unfrozen;	     /* we keep it from being frozen, by itself or with its socket */
	unsigned n_unfrozen; /* on a freeze_owner: how many of its boxes are */

	/* hardware/rmids.c */
	uint32_t rmid; /* 0 while it has none */

	/* hardware/slots.c */
	struct {
		uint32_t footprint; /* its counter; 0 while there is none */
		uint64_t config;
	} witness;

	/* lease/ */
	LIST_HEAD(, claim) claims;
	struct turn {
		uint64_t number; /* a claim that rotates is in this pass, modulo its number of them
				  */
		uint64_t began_ns;
		uint64_t change_ns; /* how long a change of pass takes */
	} turn;			    /* see turn_of() */
};

struct node {
	struct pmg_pmu pmu;
	struct cpu *cpus; /* in ascending order */
	size_t n_cpus;
	struct cpu *numbered[WIRE_MAX_CPUS]; /* the same, by number; NULL in the gaps */
	struct wire_cpuset served;
	size_t n_domains[PMG_N_SCOPES], n_numa_nodes;
	bool numa_is_real; /* the kernel's nodes are the firmware's: not switched off, not faked */
	bool has_offline_cpus;
	struct box *boxes; /* by unit, then domain, then instance */
	size_t n_boxes;
	struct box *first_box[PMG_MAX_UNITS];
	int last_msr;		      /* the highest handle */
	uint64_t id, instance;	      /* wire_machine.node and .instance */
	uint64_t n_accesses;	      /* of registers, ever: the measure of the daemon's work */
	struct rmid_pool *rmid_pools; /* for each L3, and each part of it */
};

/* The first of the unit's boxes in the domain that has @cpu. */
static inline struct box *node_boxes_at(const struct node *node, const struct pmg_unit *unit,
					const struct cpu *cpu)
{
	return node->first_box[unit->id] + cpu->at.index[unit->scope] * pmg_unit_instances(unit);
}

/* The domains that have one of some CPUs. */
struct domains {
	struct wire_cpuset indexes[PMG_N_SCOPES];
};

struct domains node_domains_of(const struct node *node, const struct wire_cpuset *cpus);

static inline bool box_among(const struct box *box, const struct domains *domains)
{
	enum pmg_scope scope = box->unit->scope;

	return wire_cpuset_has(&domains->indexes[scope], box->cpu->at.index[scope]);
}

/* The box, and then its sibling if counts can leak between them. */
#define for_each_thread(t, first) \
	for (struct box *t = (first); t; t = t == (first) ? (first)->sibling : NULL)
#define for_each_box(b, node) \
	for (struct box *b = (node)->boxes; b < (node)->boxes + (node)->n_boxes; b++)
#define for_each_cpu(c, node) \
	for (struct cpu *c = (node)->cpus; c < (node)->cpus + (node)->n_cpus; c++)

/* Two steps of node_open(), in topology.c and find.c. */
void topology_read(struct node *node);
void boxes_find(struct node *node, int flags);

struct pmg_machine_reader cpu_reader(struct cpu *cpu);
/* Gives the box its fault for good: no probe will try it again. */
void box_settle(struct box *box, enum fault fault);
enum fault fault_of_open(int error);
