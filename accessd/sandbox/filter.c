/*
 * A writable msr descriptor is as good as the kernel, so the kernel itself confines what may be
 * written through it. Nothing here can duplicate, map, seek or pass on a descriptor.
 */
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "accessd/sandbox/sandbox.h"
#include "arch/field.h"

/* clang-format off */
static const char *const plain_calls[] = {
	/* clients; sendto, unlike sendmsg, cannot carry a descriptor */
	"epoll_wait", "epoll_pwait", "epoll_ctl", "poll", "ppoll",
	"accept4", "getsockopt", "recvfrom", "sendto", "shutdown", "setitimer",
	/* registers, and the kernel's files */
	"pread64", "read", "close", "fstat", "newfstatat", "uname",
	"getdents64", "inotify_add_watch", "inotify_rm_watch",
	/* the C library */
	"brk", "munmap", "mremap", "madvise", "futex", "getrandom", "getpid", "gettid",
	"clock_gettime", "nanosleep", "clock_nanosleep",
	"restart_syscall", "rt_sigreturn", "exit", "exit_group",
};
/* clang-format on */

static void require(int error)
{
	if (error)
		fatal("cannot install the system-call filter: %s", strerror(-error));
}

/* Takes the call, the number of conditions on its arguments, and those. */
#define allow(filter, ...) require(seccomp_rule_add(filter, SCMP_ACT_ALLOW, __VA_ARGS__))

static struct scmp_arg_cmp matches(unsigned argument, const struct pmg_write *set)
{
	return SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, ~(uint64_t)set->either, set->address);
}

/* Arguments are compared in all 64 bits, since the msr driver ignores the upper 32. */
static void allow_writes(scmp_filter_ctx filter, struct scmp_arg_cmp descriptor, unsigned size,
			 struct pmg_writes *writes)
{
	require(writes->overflowed ? -E2BIG : 0);
	pmg_writes_merge(writes);
	for (size_t i = 0; i < writes->n; i++)
		allow(filter, SCMP_SYS(pwrite64), 3, descriptor, SCMP_A2(SCMP_CMP_EQ, size),
		      matches(3, &writes->items[i]));
}

/*
 * libseccomp's time grows with the cube of the rules, so the descriptors of PCI boxes with the same
 * registers are merged as addresses are. The first such box does it for all.
 */
static void allow_pci(scmp_filter_ctx filter, const struct box *box)
{
	struct pmg_writes descriptors = { 0 }, config = { 0 };

	for_each_box (other, box->node) {
		if (other->settled || other->unit != box->unit ||
		    other->site.offset != box->site.offset)
			continue;
		if (other < box)
			return;
		pmg_writes_add_one(&descriptors, other->pci);
	}
	pmg_writes_merge(&descriptors);
	pmg_writes_add(&config, box->unit, box->site, PMG_ACCESS_PCI);
	for (size_t i = 0; i < descriptors.n; i++)
		allow_writes(filter, matches(0, &descriptors.items[i]), 4, &config);
}

/*
 * The msr devices were opened before any other that is writable, so one comparison covers them.
 * A box in memory needs no rule, and only its own pages are mapped.
 */
static void allow_boxes(scmp_filter_ctx filter, struct node *node)
{
	struct pmg_writes msrs = { 0 };

	for_each_box (box, node) {
		if (!box->settled)
			pmg_writes_add(&msrs, box->unit, box->site, PMG_ACCESS_MSR);
		if (!box->settled && box->unit->access == PMG_ACCESS_PCI)
			allow_pci(filter, box);
	}
	allow_writes(filter, SCMP_A0(SCMP_CMP_LE, node->last_msr), 8, &msrs);
}

void filter_install(struct node *node, const struct rdpmc *rdpmc)
{
	/* An error, not a kill: a daemon that lives on can still put the registers back. */
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));

	require(filter ? 0 : -ENOMEM);
	require(seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1)); /* for both threads */
	for (size_t i = 0; i < PMG_COUNT(plain_calls); i++)
		allow(filter, seccomp_syscall_resolve_name(plain_calls[i]), 0);
	allow(filter, SCMP_SYS(recvmsg), 1, SCMP_A2(SCMP_CMP_EQ, MSG_PEEK));
	allow(filter, SCMP_SYS(write), 1, SCMP_A0(SCMP_CMP_EQ, STDERR_FILENO));
	allow(filter, SCMP_SYS(openat), 1,
	      SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY));
	allow(filter, SCMP_SYS(mmap), 2, SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0),
	      SCMP_A3(SCMP_CMP_MASKED_EQ, MAP_ANONYMOUS, MAP_ANONYMOUS));
	allow(filter, SCMP_SYS(sched_getaffinity), 1, SCMP_A0(SCMP_CMP_EQ, 0)); /* 0: its own */
	allow(filter, SCMP_SYS(sched_setaffinity), 1, SCMP_A0(SCMP_CMP_EQ, 0));
	allow_boxes(filter, node);
	if (rdpmc->lock >= 0) {
		allow(filter, SCMP_SYS(pwrite64), 1, SCMP_A0(SCMP_CMP_EQ, rdpmc->setting));
		allow(filter, SCMP_SYS(fcntl), 2, SCMP_A0(SCMP_CMP_EQ, rdpmc->lock),
		      SCMP_A1(SCMP_CMP_EQ, F_OFD_SETLK));
	}
	require(seccomp_load(filter));
	seccomp_release(filter);
}
