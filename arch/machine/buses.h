/* Finds a unit's boxes among a machine's PCI functions, and the socket that each belongs to. */
#pragma once

#include "arch/model.h"

struct pmg_pci_function {
	uint32_t segment;
	uint8_t bus, slot, function;
	uint16_t id; /* of one of Intel's */
	/* Of a UBox: the registers that pmg_bus_map names, or all ones if they cannot be read. */
	uint32_t node_id, node_map;
};

struct pmg_pci_box {
	int socket; /* -1 if it cannot be told */
	unsigned instance;
	bool maybe_phantom; /* see pmg_instance.twin_id */
};

/* Returns whether functions[@i] is a box of the unit. */
bool pmg_pci_identify(const struct pmg_bus_map *buses, const struct pmg_unit *unit,
		      const struct pmg_pci_function *functions, size_t n, size_t i,
		      struct pmg_pci_box *box);
