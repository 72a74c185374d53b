#include "accessd/device.h"

#include <pci/pci.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mman.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

const char device_source[] = "accessd";

uint64_t device_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

void device_sleep(uint64_t ns)
{
	nanosleep(&(struct timespec){ .tv_nsec = (long)ns }, NULL);
}

int device_wait(int epoll, struct epoll_event *events, int max_events, int timeout_ms)
{
	int n = epoll_wait(epoll, events, max_events, timeout_ms);

	return n < 0 ? -errno : n;
}

/* The kernel refuses a set in which our cpuset has no CPU. */
void device_keep_off(const struct wire_cpuset *cpus)
{
	static struct wire_cpuset ours;
	static bool is_known;
	struct wire_cpuset others;

	if (!is_known && sched_getaffinity(0, sizeof(ours), (cpu_set_t *)&ours) < 0)
		return;
	is_known = true;
	for (size_t i = 0; i < PMG_COUNT(others.words); i++)
		others.words[i] = ours.words[i] & ~cpus->words[i];
	if (sched_setaffinity(0, sizeof(others), (cpu_set_t *)&others) < 0)
		sched_setaffinity(0, sizeof(ours), (cpu_set_t *)&ours);
}

int device_open_file(const char *path, int flags)
{
	int fd = open(path, flags | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static int cpuid_by_instruction(unsigned cpu, uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
#ifdef __x86_64__
	cpu_set_t before[WIRE_MAX_CPUS / CPU_SETSIZE], there[WIRE_MAX_CPUS / CPU_SETSIZE] = { 0 };

	CPU_SET_S(cpu, sizeof(there), there);
	bool moved = !sched_getaffinity(0, sizeof(before), before) &&
		     !sched_setaffinity(0, sizeof(there), there);
	/* If our cpuset forbids the move, any CPU will do, except to tell where a CPU is. */
	if (!moved && leaf >= 0x8000001d)
		return -errno;
	__cpuid_count(leaf, subleaf, regs[0], regs[1], regs[2], regs[3]);
	return moved && sched_setaffinity(0, sizeof(before), before) < 0 ? -errno : 0;
#else
	(void)cpu, (void)leaf, (void)subleaf, (void)regs;
	return -ENOSYS;
#endif
}

int device_cpuid(unsigned cpu, uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
	char path[40];

	snprintf(path, sizeof(path), "/dev/cpu/%u/cpuid", cpu);
	int fd = device_open_file(path, O_RDONLY);
	if (fd < 0)
		return cpuid_by_instruction(cpu, leaf, subleaf, regs);

	ssize_t length = pread(fd, regs, 16, leaf | (off_t)subleaf << 32);
	close(fd);
	return length == 16 ? 0 : -EIO;
}

/* libpci only lists: it exits on errors, hides short reads, and keeps one descriptor at a time. */
struct pmg_pci_function *device_pci_scan(size_t *n)
{
	*n = 0;
	if (access("/sys/bus/pci/devices", R_OK) < 0)
		return NULL;

	struct pci_access *pci = pci_alloc();
	pci->method = PCI_ACCESS_SYS_BUS_PCI;
	pci_init(pci);
	pci_scan_bus(pci);
	for (struct pci_dev *dev = pci->devices; dev; dev = dev->next)
		++*n;

	struct pmg_pci_function *list = calloc_or_exit(*n, sizeof(*list)), *next = list;
	for (struct pci_dev *dev = pci->devices; dev; dev = dev->next) {
		pci_fill_info(dev, PCI_FILL_IDENT);
		*next++ = (struct pmg_pci_function){ dev->domain, dev->bus,	  dev->dev,
						     dev->func,	  dev->vendor_id, dev->device_id };
	}
	pci_cleanup(pci);
	return list;
}

int device_open_msr(unsigned cpu, int flags)
{
	char path[40];

	snprintf(path, sizeof(path), "/dev/cpu/%u/msr", cpu);
	int fd = device_open_file(path, flags);

	/* The lock keeps out a second daemon, whatever socket and state directory it was given. */
	if (fd >= 0 && flags == O_RDWR && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		fatal("another pmugate-accessd is running; stop it first");
	return fd;
}

int device_open_pci(const struct pmg_pci_function *function, int flags)
{
	char path[64];

	snprintf(path, sizeof(path), PCI_PATH("config", function));
	return device_open_file(path, flags);
}

void device_close(int handle)
{
	close(handle);
}

/* A window is the address of its first byte. The kernel lets no such mapping grow. */
struct device_window *device_map(uint64_t address, size_t size, int flags)
{
	size_t skipped = address % getpagesize();
	int fd = device_open_file("/dev/mem", flags | O_SYNC);

	if (fd < 0)
		return NULL;
	char *pages = mmap(NULL, skipped + size, PROT_READ | (flags == O_RDWR ? PROT_WRITE : 0),
			   MAP_SHARED, fd, address - skipped);
	close(fd);
	return pages == MAP_FAILED ? NULL : (struct device_window *)(pages + skipped);
}

void device_unmap(struct device_window *window, size_t size)
{
	size_t skipped = (uintptr_t)window % getpagesize();

	munmap((char *)window - skipped, skipped + size);
}

uint64_t device_load(struct device_window *window, uint32_t offset, unsigned size)
{
	volatile void *at = (char *)window + offset;

	return size == 8 ? *(volatile uint64_t *)at : *(volatile uint32_t *)at;
}

void device_store(struct device_window *window, uint32_t offset, uint32_t value)
{
	*(volatile uint32_t *)((char *)window + offset) = value;
}

static int transferred(ssize_t length, unsigned size)
{
	if (length < 0)
		return -errno;
	return length == (ssize_t)size ? 0 : -ENODATA;
}

int device_read(int handle, uint64_t address, unsigned size, uint64_t *value)
{
	*value = 0;
	return transferred(pread(handle, value, size, address), size);
}

int device_write(int handle, uint64_t address, unsigned size, uint64_t value)
{
	return transferred(pwrite(handle, &value, size, address), size);
}

ssize_t device_read_file(int dir, const char *path, char *text, size_t size)
{
	int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	size_t length = 0;
	ssize_t n = 0;

	if (fd < 0)
		return -errno;
	while (length < size && (n = read(fd, text + length, size - length)) > 0)
		length += n;
	int error = errno;
	close(fd);
	if (n < 0)
		return -error;
	text[earlier(length, size - 1)] = '\0';
	return length < size ? (ssize_t)length : -EFBIG;
}

int device_list_directory(const char *path, directory_visitor *visit, void *context)
{
	return directory_list(path, visit, context);
}

int device_watch_directory(int watcher, const char *path)
{
	return directory_watch(watcher, path);
}
