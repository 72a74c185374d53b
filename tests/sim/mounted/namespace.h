/* A private mount namespace in which the usual paths lead to no device or setting of the host. */
#pragma once

/* Enters it. /dev keeps only harmless nodes, /sys is empty and /proc/sys is read-only. */
void namespace_enter(void);

/* Returns a descriptor of /dev/fuse, opened by namespace_enter() before it covered /dev. */
int namespace_fuse(void);

/* Loads @library into every dynamic program, whatever its environment. */
void namespace_preload(const char *library);

/* Replaces the host's cgroups by read-only files that give every process these CPUs and nodes. */
void namespace_cgroups(const char *cpus, const char *nodes);
