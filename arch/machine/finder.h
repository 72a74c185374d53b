/* Finds the boxes that have no fixed MSRs, and the socket that each belongs to. */
#pragma once

#include "arch/model.h"

struct pmg_pci_function {
	uint32_t segment;
	uint8_t bus, slot, function;
	uint16_t vendor, id;
};

/* How the finder asks about a machine. Nothing that it reads is trusted. */
struct pmg_bus_reader {
	const struct pmg_pci_function *functions;
	size_t n_functions;
	bool (*config)(void *context, const struct pmg_pci_function *function, uint32_t offset,
		       uint32_t *value);
	bool (*memory)(void *context, uint64_t address, uint64_t words[3]);
	/* That of the function's NUMA node, or -1. Where units belong to dies, it is the die. */
	int (*socket)(void *context, const struct pmg_pci_function *function);
	void *context;
};

struct pmg_finding {
	int socket;
	unsigned instance;
	const struct pmg_pci_function *function; /* of a box in PCI space; NULL if it is hidden */
	uint64_t address;			 /* of a box in memory */
	struct pmg_site site;
	bool maybe_phantom; /* see pmg_instance.twin_id */
};

#define PMG_MAX_FINDINGS 512

struct pmg_findings {
	size_t n;
	struct pmg_finding boxes[PMG_MAX_FINDINGS];
	uint64_t incomplete; /* a bit for each socket that has a dead table of its own */
};

/* Any but the first spoils the unit on every socket: a sum might miss or double a box. */
enum pmg_search {
	PMG_SEARCH_DONE,
	PMG_SEARCH_UNREADABLE, /* one of the reader's functions failed */
	PMG_SEARCH_NO_SOCKET,
	PMG_SEARCH_BAD_TABLE,
};

static inline bool pmg_unit_needs_finding(const struct pmg_unit *unit)
{
	return unit->discovered || unit->access != PMG_ACCESS_MSR;
}

/* Boxes are numbered in the order of the reader's functions. This makes it that of their addresses.
 */
void pmg_pci_sort(struct pmg_pci_function *functions, size_t n);

/* A discovery table also fits @pmu to what it says of the counters and the socket's freeze. */
enum pmg_search pmg_find_boxes(struct pmg_pmu *pmu, enum pmg_unit_id id,
			       const struct pmg_bus_reader *reader, struct pmg_findings *found);

/* How many L3 slices the largest socket has by its fuses, or 0 if that cannot be told. */
size_t pmg_count_slices(const struct pmg_model *model, const struct pmg_bus_reader *reader);

/* Between the files of this folder. */
#define PMG_PCI_INTEL 0x8086

#define for_each_intel_function(f, reader)                              \
	for (const struct pmg_pci_function *f = (reader)->functions;    \
	     f && f < (reader)->functions + (reader)->n_functions; f++) \
		if (f->vendor == PMG_PCI_INTEL)

enum pmg_search pmg_socket_by_ubox(const struct pmg_bus_map *buses,
				   const struct pmg_bus_reader *reader,
				   const struct pmg_pci_function *function, int *socket);
/* A box that is there already, at the same place, is not added again. */
enum pmg_search pmg_findings_add(struct pmg_findings *found, struct pmg_finding box);
enum pmg_search pmg_discover(struct pmg_pmu *pmu, struct pmg_unit *unit,
			     const struct pmg_bus_reader *reader, struct pmg_findings *found);
