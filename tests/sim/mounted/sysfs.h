/* The files of /sys and /proc that describe the machine to libpci, hwloc, LIKWID and PCM. */
#pragma once

#include "tests/sim/mounted/tree.h"
#include "tests/sim/sim.h"

#define PCI_NAME(f) PATH("0000:%02x:%02x.%x", (f)->bus, (f)->slot, (f)->function)

/* These add what the model does not serve, as plain files that never change. */
void sysfs_write_cpus(struct sim *sim);
void sysfs_write_pci(struct sim *sim);

/* Names the CPUs of @socket in the directory of a device. */
void sysfs_write_local_cpus(const char *directory, const struct sim *sim, unsigned socket);
