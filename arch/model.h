/* CPU models, and what one machine of a model really has. */
#pragma once

#include "arch/machine/topology.h"

/* How the PCI buses of the uncore are assigned to sockets. */
struct pmg_bus_map {
	uint16_t ubox_id;
	uint16_t node_id, node_map; /* registers of that function */
	bool ubox_is_above;	    /* a bus belongs to the nearest UBox above it, not below */
};

struct pmg_pmu;

/* How arch/ asks about a machine. A leaf or register that is missing reads as 0. */
struct pmg_machine_reader {
	void (*cpuid)(void *context, uint32_t leaf, uint32_t subleaf, uint32_t regs[4]);
	uint64_t (*msr)(void *context, uint32_t address);
	void *context;
	/* As the kernel shows the machine. */
	unsigned cores_per_die;
	unsigned nodes_per_l3; /* 0 if its NUMA nodes are not the hardware's */
	bool several_dies;     /* in a package */
};

enum pmg_cpuid_register {
	EAX,
	EBX,
	ECX,
	EDX
};

/* 0 for a leaf past the last one, which would answer with the last one's data. */
uint32_t pmg_cpuid(const struct pmg_machine_reader *reader, uint32_t leaf, uint32_t subleaf,
		   enum pmg_cpuid_register reg);

/* A range of model numbers, and how those parts differ from the model's tables. */
struct pmg_parts {
	uint8_t first, last;
	uint32_t without;		    /* a bit for each unit that they do not have */
	void (*adapt)(struct pmg_pmu *pmu); /* after the model's; it may be NULL */
};

struct pmg_model {
	const char *name;   /* "skx" */
	const char *likwid; /* the name of LIKWID's group directory, or NULL */
	const char *title;  /* "Skylake-SP" */
	const char *vendor;
	const char *alias; /* another directory of LIKWID's for the same registers */
	uint8_t family, min_stepping;
	bool mixes_precisions; /* its FLOP event cannot tell single precision from double */
	struct pmg_parts numbers[6];
	const struct pmg_unit
		*units[PMG_MAX_UNITS]; /* in any order; each as on the largest part, SMT on */
	uint32_t lacks[PMG_MAX_UNITS]; /* by id: counters of a shared table that this model lacks */
	struct pmg_bus_map buses;
	uint16_t slice_map_id; /* the PCI function that has a bit for each L3 slice, or 0 */
	/* Fits the tables to the machine: counter counts and widths, scales, errata. */
	void (*adapt)(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader);
	/* Corrects the kernel's idea of where the reader's CPU is. It may be NULL. */
	void (*locate)(struct pmg_location *location, const struct pmg_machine_reader *reader);
};

/* Plain data: it may be copied. */
struct pmg_pmu {
	const struct pmg_model *model;
	char brand[64];	  /* for a CPU that no model fits, with its family and model */
	uint64_t base_hz; /* the nominal clock, or 0 if unknown */
	struct pmg_unit units[PMG_MAX_UNITS];
};

/* Ends with NULL. The last model, "intel", has the architectural events of any Intel CPU. */
extern const struct pmg_model *const pmg_models[];

/* By our name or LIKWID's, in any letter case. */
const struct pmg_model *pmg_model_find(const char *name);

/* NULL if the model has no such unit. */
const struct pmg_unit *pmg_model_unit(const struct pmg_model *model, unsigned id);

/* The largest part of a model with SMT on, as `pmugate plan` assumes it. */
void pmg_pmu_nominal(struct pmg_pmu *pmu, const struct pmg_model *model);
/* One unit of that part. The model must have it. */
struct pmg_unit pmg_unit_nominal(const struct pmg_model *model, unsigned id);
/* Whether this machine lacks some counters that the unit has on that part, as a guest may. */
bool pmg_unit_is_reduced(const struct pmg_pmu *pmu, unsigned id);

/* By CPUID alone; NULL if none fits. */
const struct pmg_model *pmg_model_identify(const struct pmg_machine_reader *reader);

/* Returns false, with only the brand filled in, if no model fits. */
bool pmg_pmu_detect(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader);

/* NULL if the machine has no such unit. */
const struct pmg_unit *pmg_pmu_unit(const struct pmg_pmu *pmu, unsigned id);

/* The unit of that name in any model, in any letter case, or -1. */
int pmg_unit_find(const char *name);

#define for_each_unit(u, pmu)                                                                \
	for (const struct pmg_unit *u = (pmu)->units; u < (pmu)->units + PMG_MAX_UNITS; u++) \
		if (u->name)
