/* The daemon's device layer, on the machine that $PMUSIM_STATE names. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "accessd/device.h"
#include "tests/sim/sim.h"

/* A handle says all that there is to know about an open device. */
#define NUMBER 0xffff
#define MSR 0x10000
#define PCI 0x20000
#define SWITCH 0x40000
#define WRITABLE 0x80000

const char device_source[] = "simulator";

static struct sim *attached;
static struct sim_follower follower = { .is_daemon = true };

/* The first call comes before the daemon gives up its uid and its system calls. */
static struct sim *machine(void)
{
	if (attached)
		return attached;

	int r = sim_attach(NULL, &attached);

	if (r == 0 && sim_options(attached)->simulated_clock)
		r = sim_follow(attached, &follower);
	if (r < 0) {
		fprintf(stderr, "no simulated machine at $%s: %s; make one with `pmusim create`\n",
			SIM_STATE_VARIABLE, strerror(-r));
		exit(EXIT_FAILURE);
	}
	return attached;
}

static bool time_is_simulated(void)
{
	return sim_options(machine())->simulated_clock;
}

/* A simulated clock stands still while the daemon works, so it serves as its CPU time too. */
uint64_t device_clock_ns(clockid_t clock)
{
	struct timespec now;

	if (time_is_simulated())
		return sim_now(machine());
	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

/* A test that waits for the daemon's answer cannot advance the clock, so the daemon does. */
void device_sleep(uint64_t ns)
{
	if (time_is_simulated())
		sim_skip(machine(), ns);
	else
		nanosleep(&(struct timespec){ .tv_nsec = (long)ns }, NULL);
}

int device_wait(int epoll, struct epoll_event *events, int max_events, int timeout_ms)
{
	if (time_is_simulated()) {
		uint64_t due = timeout_ms < 0 ? SIM_NEVER : now_ns() + timeout_ms * MILLISECOND;
		int ready = sim_wait(machine(), &follower, &(struct pollfd){ epoll, POLLIN }, due);

		if (ready <= 0)
			return ready;
		timeout_ms = 0;
	}

	int n = epoll_wait(epoll, events, max_events, timeout_ms);

	return n < 0 ? -errno : n;
}

/* The machine's CPUs are not the host's. */
void device_keep_off(const struct wire_cpuset *cpus)
{
	(void)cpus;
}

void __wrap_filter_install(void);
void __wrap_filter_install(void)
{
}

/* The daemon's filter has no kill(), and this is just as abrupt. */
static int survive(int result)
{
	if (result == SIM_KILL)
		_exit(128 + SIGKILL);
	return result;
}

int device_cpuid(unsigned cpu, uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
	return sim_cpuid(machine(), cpu, leaf, subleaf, regs);
}

struct pmg_pci_function *device_pci_scan(size_t *n)
{
	struct sim_pci_function list[SIM_MAX_FUNCTIONS];
	int count = sim_pci_list(machine(), list);
	struct pmg_pci_function *functions =
		calloc_or_exit(*n = count < 0 ? 0 : count, sizeof(*functions));

	for (int i = 0; i < count; i++)
		functions[i] = (struct pmg_pci_function){
			.bus = list[i].bus,
			.slot = list[i].slot,
			.function = list[i].function,
			.vendor = list[i].vendor,
			.id = list[i].id,
		};
	return functions;
}

static int make_handle(int kind, unsigned number, int flags)
{
	return kind | number | ((flags & O_ACCMODE) == O_RDONLY ? 0 : WRITABLE);
}

int device_open_msr(unsigned cpu, int flags)
{
	return sim_msr_open(machine(), cpu) ?: make_handle(MSR, cpu, flags);
}

int device_open_pci(const struct pmg_pci_function *function, int flags)
{
	struct sim_pci_function list[SIM_MAX_FUNCTIONS];
	int count = sim_pci_list(machine(), list);

	for (int i = 0; i < count; i++)
		if (function->segment == 0 && list[i].bus == function->bus &&
		    list[i].slot == function->slot && list[i].function == function->function)
			return make_handle(PCI, list[i].handle, flags);
	return -ENOENT;
}

int device_open_file(const char *path, int flags)
{
	char text[8];

	if (strcmp(path, SIM_RDPMC_SWITCH) != 0 ||
	    sim_file_read(machine(), path, text, sizeof(text)) < 0)
		return -ENOENT;
	return make_handle(SWITCH, 0, flags);
}

void device_close(int handle)
{
	(void)handle;
}

struct device_window {
	uint64_t address;
	size_t size;
	bool writable;
};

struct device_window *device_map(uint64_t address, size_t size, int flags)
{
	if (sim_memory_map(machine(), address, size, flags == O_RDWR) < 0)
		return NULL;
	struct device_window *window = calloc_or_exit(1, sizeof(*window));
	*window = (struct device_window){ address, size, flags == O_RDWR };
	return window;
}

void device_unmap(struct device_window *window, size_t size)
{
	(void)size;
	free(window);
}

/* Stricter than a real mapping, which reaches to the end of its page. */
static uint64_t address_in(const struct device_window *window, uint32_t offset, unsigned size,
			   bool allowed)
{
	if (!allowed || offset + size > window->size || (window->address + offset) % size)
		_exit(128 + SIGSEGV);
	return window->address + offset;
}

uint64_t device_load(struct device_window *window, uint32_t offset, unsigned size)
{
	return sim_memory_load(machine(), address_in(window, offset, size, true), size);
}

void device_store(struct device_window *window, uint32_t offset, uint32_t value)
{
	survive(sim_memory_store(machine(), address_in(window, offset, 4, window->writable),
				 value));
}

static int read_pci(unsigned function, uint64_t address, unsigned size, uint64_t *value)
{
	uint32_t low = 0, high = 0;
	int r = sim_pci_read(machine(), function, address, &low);

	if (r == 0 && size == 8)
		r = sim_pci_read(machine(), function, address + 4, &high);
	*value = (uint64_t)high << 32 | low;
	return r;
}

static int read_switch(uint64_t *value)
{
	char text[8];
	ssize_t length = sim_file_read(machine(), SIM_RDPMC_SWITCH, text, sizeof(text));

	if (length < 0)
		return length;
	*value = (unsigned char)text[0];
	return 0;
}

static bool size_fits(int handle, unsigned size)
{
	return handle & SWITCH ? size == 1 : size == 8 || (handle & PCI && size == 4);
}

int device_read(int handle, uint64_t address, unsigned size, uint64_t *value)
{
	if (handle < MSR)
		return -EBADF;
	if (!size_fits(handle, size))
		return -EINVAL;
	if (handle & MSR)
		return sim_msr_read(machine(), handle & NUMBER, address, value);
	return handle & PCI ? read_pci(handle & NUMBER, address, size, value) : read_switch(value);
}

static int write_pci(unsigned function, uint64_t address, unsigned size, uint64_t value)
{
	int r = survive(sim_pci_write(machine(), function, address, value));

	if (r == 0 && size == 8)
		r = survive(sim_pci_write(machine(), function, address + 4, value >> 32));
	return r;
}

int device_write(int handle, uint64_t address, unsigned size, uint64_t value)
{
	char digit = value;

	if (handle < MSR || !(handle & WRITABLE))
		return -EBADF;
	if (!size_fits(handle, size))
		return -EINVAL;
	if (handle & MSR)
		return survive(sim_msr_write(machine(), handle & NUMBER, address, value));
	if (handle & PCI)
		return write_pci(handle & NUMBER, address, size, value);
	return survive(sim_file_write(machine(), SIM_RDPMC_SWITCH, &digit, 1));
}

static ssize_t read_real_file(int dir, const char *path, char *text, size_t size)
{
	int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	size_t length = 0;
	ssize_t got = 0;

	if (fd < 0)
		return -errno;
	while (length < size && (got = read(fd, text + length, size - length)) > 0)
		length += got;

	int error = got < 0 ? errno : length == size ? EFBIG : 0;

	close(fd);
	if (error)
		return -error;
	text[length] = '\0';
	return length;
}

static ssize_t read_cgroup(int process, char *text, size_t size)
{
	struct stat status;
	/* The real file tells whether the process is still there. */
	int fd = openat(process, "cgroup", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	close(fd);
	if (fstat(process, &status) < 0)
		return -errno;
	return sim_cgroup_of(machine(), status.st_uid, text, size);
}

ssize_t device_read_file(int dir, const char *path, char *text, size_t size)
{
	if (sim_file_covered(machine(), path))
		return sim_file_read(machine(), path, text, size);
	if (strcmp(path, "cgroup") == 0 && !sim_options(machine())->real_cgroups)
		return read_cgroup(dir, text, size);
	return read_real_file(dir, path, text, size);
}

int device_list_directory(const char *path, directory_visitor *visit, void *context)
{
	if (sim_options(machine())->real_cgroups)
		return directory_list(path, visit, context);
	return sim_cgroup_list(machine(), path, visit, context);
}

int device_watch_directory(int watcher, const char *path)
{
	bool is_real = sim_options(machine())->real_cgroups;

	return directory_watch(watcher, is_real ? path : getenv(SIM_STATE_VARIABLE));
}
