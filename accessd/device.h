/*
 * The daemon's only way to the hardware, to the kernel's view of it, and to time. A function that
 * returns int or ssize_t gives -errno on failure. The tests link a model of a machine in place of
 * device.c.
 */
#pragma once

#include <sys/epoll.h>

#include "accessd/directory.h"
#include "arch/machine/finder.h"

/* What results call their source. */
extern const char device_source[];

uint64_t device_clock_ns(clockid_t clock);
/* For less than a second. No client is served meanwhile. */
void device_sleep(uint64_t ns);
/* As epoll_wait(). */
int device_wait(int epoll, struct epoll_event *events, int max_events, int timeout_ms);

/* Of the CPUs that it was started on, the daemon uses those not in @cpus; if that is none, all. */
void device_keep_off(const struct wire_cpuset *cpus);

/* Fills EAX, EBX, ECX and EDX as seen on that CPU. */
int device_cpuid(unsigned cpu, uint32_t leaf, uint32_t subleaf, uint32_t regs[4]);

/* All PCI functions, in an array for the caller to free. */
struct pmg_pci_function *device_pci_scan(size_t *n);

/* A format and its arguments: the path of one of a function's files. */
#define PCI_PATH(file, f)                                                                  \
	"/sys/bus/pci/devices/%04x:%02x:%02x.%x/" file, (f)->segment, (f)->bus, (f)->slot, \
		(f)->function

/* These return a handle. @flags is O_RDONLY or O_RDWR. */
int device_open_msr(unsigned cpu, int flags);
int device_open_pci(const struct pmg_pci_function *function, int flags);
/* A file under /sys that holds one digit: device_read() and device_write() take it at 0, size 1. */
int device_open_file(const char *path, int flags);
void device_close(int handle);

/* Maps the physical pages that hold @size bytes at @address, or fails. No descriptor stays open. */
struct device_window *device_map(uint64_t address, size_t size, int flags);
void device_unmap(struct device_window *window, size_t size);
/* Each is one aligned access. A load has 4 or 8 bytes. */
uint64_t device_load(struct device_window *window, uint32_t offset, unsigned size);
void device_store(struct device_window *window, uint32_t offset, uint32_t value);

/*
 * @size is 8 for an MSR. For PCI it is 4, or 8 for the low and then the high dword, which can
 * tear. A short transfer is -ENODATA.
 */
int device_read(int handle, uint64_t address, unsigned size, uint64_t *value);
int device_write(int handle, uint64_t address, unsigned size, uint64_t value);

/*
 * Reads a whole file of /sys or /proc, relative to @dir as openat() does, and ends it with a NUL.
 * Returns its length, or -EFBIG if it does not fit; @text then has as much as does.
 */
ssize_t device_read_file(int dir, const char *path, char *text, size_t size);

/* As directory_list() and directory_watch(), for the cgroup tree. */
int device_list_directory(const char *path, directory_visitor *visit, void *context);
int device_watch_directory(int watcher, const char *path);

static inline uint64_t now_ns(void)
{
	return device_clock_ns(CLOCK_MONOTONIC);
}
