/* The files of /sys and /proc that describe the machine to libpci, hwloc, LIKWID and PCM. */
#pragma once

#include "tests/sim/mounted/tree.h"
#include "tests/sim/sim.h"

#define PCI_NAME(f) PATH("0000:%02x:%02x.%x", (f)->bus, (f)->slot, (f)->function)
/* The first @count numbers, as the kernel lists them. */
#define RANGE(count) ((count) > 1 ? PATH("0-%u", (count)-1) : "0")

/* These are plain files: they show the machine as it was when it was mounted. */
void sysfs_write_cpus(struct sim *sim);
void sysfs_write_pci(struct sim *sim);

/* Writes the CPUs of @socket both ways: as a mask ("00000005") and as a list ("0,2"). */
void sysfs_write_socket(const struct sim *sim, unsigned socket, const char *mask_path,
			const char *list_path);
