/* The machine as the daemon describes it. The client has no second opinion. */
#pragma once

#include <string.h>

#include "accessd/protocol.h"
#include "arch/model.h"
#include "client/base/error.h"

struct pmg_cpu {
	uint32_t domain[PMG_N_SCOPES]; /* [PMG_SCOPE_CPU] is the kernel's number */
	uint32_t node;		       /* NUMA */
	bool allowed;		       /* in the caller's cpuset */
};

struct pmg_machine {
	char source[16];    /* "accessd" or "simulator" */
	char release[16];   /* of the daemon */
	char arch[16];	    /* the daemon's name for the model; empty if it supports none here */
	uint64_t daemon;    /* wire_machine.instance */
	uint64_t node;	    /* wire_machine.node; 0 if the daemon does not tell */
	char host[72];	    /* its name; empty if the daemon does not tell */
	unsigned grants;    /* the caller's: enum pmg_grant */
	bool watchdog;	    /* the kernel's NMI watchdog holds a counter */
	bool rdpmc_for_all; /* the kernel lets every process use rdpmc */
	/* With the brand and the clock. The model is "intel" if we do not know @arch. */
	struct pmg_pmu pmu;
	unsigned instances[PMG_MAX_UNITS]; /* the most that any domain has */
	size_t n_domains[PMG_N_SCOPES];
	size_t n_cpus;
	struct pmg_cpu cpus[]; /* in ascending order; every number is below WIRE_MAX_CPUS */
};

/* NULL if the daemon does not serve that CPU. */
const struct pmg_cpu *pmg_machine_cpu(const struct pmg_machine *machine, unsigned number);

struct pmg_box_info {
	const struct pmg_unit *unit; /* points into the machine */
	enum wire_box_state state;
	unsigned domain, instance;
	const char *reason; /* empty for a live box */
};

struct pmg_boxes {
	size_t n;
	struct pmg_box_info box[];
};

/* Whether the unit has a box that is on the chip and has not failed. */
bool pmg_unit_works(const struct pmg_boxes *boxes, unsigned unit);

/* @source is that of a machine or of a result. */
static inline bool pmg_is_simulated(const char *source)
{
	return strcmp(source, "simulator") == 0;
}
