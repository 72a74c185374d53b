/*
 * The daemon's system-call filter, as the kernel enforces it. Plain files stand for the devices.
 * In the guest, and only there, the real msr device is given as the argument.
 */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "accessd/sandbox/sandbox.h"

#define EVENT_SELECT 0x186
#define CHANNEL_SELECT 0xd8 /* in PCI space */
#define MC0_ADDR 0x402	    /* no counter's, and QEMU keeps what is written to it */
#define HIGH (1L << 32)
#define STOPPED ENOSYS

static char msr_file[] = "/tmp/pmugate-msr-XXXXXX", pci_file[] = "/tmp/pmugate-pci-XXXXXX";
static const char *msr_path = msr_file;
static int msr, pci, sockets[2];
static struct node node;
static struct box boxes[2];

static const uint64_t before = 0x1122334455667788;
static uint64_t data[2] = { 0x4300c0, 0x4300c0 };

/* One CPU and one memory channel of a Skylake-SP. */
static int make_node(void **state)
{
	static const struct pmg_unit *units = node.pmu.units;

	(void)state;
	msr = msr_path == msr_file ? mkstemp(msr_file) : open(msr_path, O_RDWR);
	pci = mkstemp(pci_file);
	pmg_pmu_nominal(&node.pmu, pmg_model_find("skx"));
	boxes[0] = (struct box){ .node = &node, .unit = &units[PMG_UNIT_CORE], .pci = -1 };
	boxes[1] = (struct box){ .node = &node, .unit = &units[PMG_UNIT_IMC], .pci = pci };
	node.boxes = boxes;
	node.n_boxes = PMG_COUNT(boxes);
	node.last_msr = msr;
	return msr < 0 || pci < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) < 0;
}

static int remove_files(void **state)
{
	(void)state;
	unlink(msr_file);
	return unlink(pci_file);
}

/* Returns the errno of @call in a child, or 0. */
static int outcome(long (*call)(const void *), const void *argument, bool filtered)
{
	int status;
	pid_t child = fork();

	if (child == 0) {
		if (filtered)
			filter_install(&node, &(struct rdpmc){ .lock = -1 });
		int error = call(argument) < 0 ? errno : 0;
		/* Before a function that does not return, ASan makes calls of its own. */
		syscall(SYS_exit_group, error);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

static uint64_t guarded_register(void)
{
	uint64_t value = 0;

	assert_int_equal(pread(msr, &value, 8, MC0_ADDR), 8);
	return value;
}

struct attempt {
	const char *name;
	long (*call)(const void *attempt);
	int expected;
	bool lands; /* on MC0_ADDR, unless it is stopped */
	const int *fd;
	long address, size, fd_bits;
};

static long try_pwrite(const void *argument)
{
	const struct attempt *a = argument;

	return syscall(SYS_pwrite64, *a->fd | a->fd_bits, data, a->size, a->address);
}

static long try_write(const void *unused)
{
	return (void)unused, write(msr, data, 8);
}

static long try_writev(const void *unused)
{
	return (void)unused, writev(msr, &(struct iovec){ data, 8 }, 1);
}

static long try_pwritev(const void *unused)
{
	return (void)unused, pwritev(msr, &(struct iovec){ data, 8 }, 1, MC0_ADDR);
}

static long try_lseek(const void *unused)
{
	return (void)unused, lseek(msr, EVENT_SELECT, SEEK_SET);
}

static long try_dup(const void *unused)
{
	return (void)unused, dup(msr);
}

/* write() is allowed on stderr. */
static long try_dup_to_stderr(const void *unused)
{
	return (void)unused, dup2(msr, STDERR_FILENO);
}

static long try_fcntl(const void *unused)
{
	return (void)unused, fcntl(msr, F_DUPFD, 0);
}

static long try_ioctl(const void *unused)
{
	return (void)unused, syscall(SYS_ioctl, msr, 0, NULL);
}

static long try_mmap(const void *unused)
{
	return (void)unused, syscall(SYS_mmap, NULL, 4096L, (long)(PROT_READ | PROT_WRITE),
				     (long)MAP_SHARED, (long)msr, 0L);
}

static long try_sendmsg(const void *unused)
{
	struct msghdr message = { .msg_iov = &(struct iovec){ data, 8 }, .msg_iovlen = 1 };

	return (void)unused, sendmsg(sockets[0], &message, 0);
}

static long try_execve(const void *unused)
{
	char name[] = "true", *words[] = { name, NULL };

	return (void)unused, execve("/bin/true", words, words + 1);
}

/* @address holds the flags. */
static long try_open(const void *argument)
{
	return open(msr_path, (int)((const struct attempt *)argument)->address, 0600);
}

static struct attempt attempts[] = {
	{ "an event select", try_pwrite, 0, false, &msr, EVENT_SELECT, 8 },
	{ "a channel's event select", try_pwrite, 0, false, &pci, CHANNEL_SELECT, 4 },
	{ "opening to read", try_open, 0, .address = O_RDONLY },

	{ "another MSR", try_pwrite, STOPPED, true, &msr, MC0_ADDR, 8 },
	{ "another MSR, high descriptor", try_pwrite, STOPPED, true, &msr, MC0_ADDR, 8, HIGH },
	{ "another MSR, high offset", try_pwrite, STOPPED, false, &msr, MC0_ADDR | HIGH, 8 },
	{ "a counter in the high offset", try_pwrite, STOPPED, false, &msr,
	  MC0_ADDR | (EVENT_SELECT * HIGH), 8 },
	{ "a counter, high offset", try_pwrite, STOPPED, false, &msr, EVENT_SELECT | HIGH, 8 },
	{ "a counter, high descriptor", try_pwrite, STOPPED, false, &msr, EVENT_SELECT, 8, HIGH },
	{ "a counter, twice the size", try_pwrite, STOPPED, false, &msr, EVENT_SELECT, 16 },
	{ "a PCI offset as an MSR", try_pwrite, STOPPED, false, &msr, CHANNEL_SELECT, 4 },
	{ "an MSR as a PCI offset", try_pwrite, STOPPED, false, &pci, EVENT_SELECT, 8 },
	{ "a PCI base address", try_pwrite, STOPPED, false, &pci, 0x10, 4 },
	{ "write", try_write, STOPPED, true },
	{ "writev", try_writev, STOPPED, true },
	{ "pwritev", try_pwritev, STOPPED, true },
	{ "lseek", try_lseek, STOPPED },
	{ "dup", try_dup, STOPPED },
	{ "dup2", try_dup_to_stderr, STOPPED },
	{ "fcntl", try_fcntl, STOPPED },
	{ "ioctl", try_ioctl, STOPPED },
	{ "mmap", try_mmap, STOPPED },
	{ "sendmsg", try_sendmsg, STOPPED },
	{ "execve", try_execve, STOPPED },
	{ "opening to write", try_open, STOPPED, .address = O_WRONLY },
	{ "opening to read and write", try_open, STOPPED, .address = O_RDWR },
	{ "opening to truncate", try_open, STOPPED, .address = O_RDONLY | O_TRUNC },
	{ "opening to create", try_open, STOPPED, .address = O_RDONLY | O_CREAT },
};

static void check_attempt(void **state)
{
	const struct attempt *attempt = *state;

	assert_int_equal(pwrite(msr, &before, 8, MC0_ADDR), 8);
	assert_int_equal(lseek(msr, MC0_ADDR, SEEK_SET), MC0_ADDR);
	assert_int_equal(outcome(attempt->call, attempt, true), attempt->expected);
	assert_int_equal(guarded_register(), before);

	/* It was the filter that stopped it. */
	assert_int_not_equal(outcome(attempt->call, attempt, false), STOPPED);
	if (attempt->lands)
		assert_int_equal(guarded_register(), data[0]);
}

/* From Intel's manuals, for a core with SMT on: four general counters and three fixed. */
static bool is_a_counters(long address)
{
	static const long ranges[][2] = {
		{ 0x186, 0x189 }, /* IA32_PERFEVTSELx */
		{ 0x1a6, 0x1a7 }, /* MSR_OFFCORE_RSP_x */
		{ 0x309, 0x30b }, /* IA32_FIXED_CTRx */
		{ 0x38d, 0x38d }, /* IA32_FIXED_CTR_CTRL */
		{ 0x38f, 0x38f }, /* IA32_PERF_GLOBAL_CTRL */
		{ 0x3f7, 0x3f7 }, /* MSR_PEBS_FRONTEND */
		{ 0x4c1, 0x4c4 }, /* IA32_A_PMCx */
		{ 0x700, 0x700 }, /* U_MSR_PMON_GLOBAL_CTL */
	};

	for (size_t i = 0; i < PMG_COUNT(ranges); i++)
		if (address >= ranges[i][0] && address <= ranges[i][1])
			return true;
	return false;
}

/* Leaves the first address that is treated wrongly in @result. With no data, no write lands. */
static long sweep(const void *result)
{
	static const long bases[] = { 0, 0x40000000, 0xc0000000, 0xc0010000 };

	for (size_t i = 0; i < PMG_COUNT(bases); i++) {
		for (long address = bases[i]; address < bases[i] + 0x2000; address++) {
			syscall(SYS_pwrite64, (long)msr, NULL, 8L, address);
			*(long *)result = address;
			if (errno != (is_a_counters(address) ? EFAULT : STOPPED))
				return 0;
		}
	}
	return *(long *)result = -1, 0;
}

/* A channel's four controls, that of its clock, and the box control. */
static long sweep_channel(const void *result)
{
	for (long offset = 0; offset < 4096; offset++) {
		bool passes = (offset >= 0xd8 && offset <= 0xe4 && offset % 4 == 0) ||
			      offset == 0xf0 || offset == 0xf4;

		syscall(SYS_pwrite64, (long)pci, NULL, 4L, offset);
		*(long *)result = offset;
		if (errno != (passes ? EFAULT : STOPPED))
			return 0;
	}
	return *(long *)result = -1, 0;
}

static void only_the_counters_addresses_pass(void **state)
{
	long *wrong = mmap(NULL, sizeof(*wrong), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			   -1, 0);

	(void)state;
	assert_ptr_not_equal(wrong, MAP_FAILED);
	assert_int_equal(outcome(sweep, wrong, true), 0);
	assert_int_equal(*wrong, -1);
	assert_int_equal(outcome(sweep_channel, wrong, true), 0);
	assert_int_equal(*wrong, -1);
}

int main(int argc, char **argv)
{
	struct CMUnitTest tests[1 + PMG_COUNT(attempts)] = {
		cmocka_unit_test(only_the_counters_addresses_pass),
	};

	if (argc > 1)
		msr_path = argv[1];
	for (size_t i = 0; i < PMG_COUNT(attempts); i++)
		tests[1 + i] = (struct CMUnitTest){ attempts[i].name, check_attempt,
						    .initial_state = &attempts[i] };
	return cmocka_run_group_tests(tests, make_node, remove_files);
}
