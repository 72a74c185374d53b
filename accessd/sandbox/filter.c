/*
 * A writable msr descriptor is as good as the kernel, so the kernel itself confines what may be
 * written through it. Nothing here can duplicate, map, seek or pass on a descriptor.
 */
#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "accessd/sandbox/sandbox.h"
#include "arch/field.h"

static const char *const plain_calls[] = {
	/* clients; sendto, unlike sendmsg, cannot carry a descriptor */
	"epoll_wait",
	"epoll_pwait",
	"epoll_ctl",
	"accept4",
	"getsockopt",
	"recvfrom",
	"sendto",
	"poll",
	"ppoll",
	/* registers, and the kernel's files */
	"pread64",
	"read",
	"close",
	"fstat",
	"newfstatat",
	/* the C library */
	"brk",
	"munmap",
	"mremap",
	"madvise",
	"futex",
	"getrandom",
	"clock_gettime",
	"nanosleep",
	"clock_nanosleep",
	"restart_syscall",
	"rt_sigreturn",
	"getpid",
	"gettid",
	"exit",
	"exit_group",
};

static int allow_plain_calls(scmp_filter_ctx filter)
{
	int error = 0;

	for (size_t i = 0; i < PMG_COUNT(plain_calls) && !error; i++)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW,
					 seccomp_syscall_resolve_name(plain_calls[i]), 0);
	if (!error)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(write), 1,
					 SCMP_A0(SCMP_CMP_EQ, STDERR_FILENO));
	if (!error)
		error = seccomp_rule_add(
			filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
			SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY));
	if (!error)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap), 2,
					 SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0),
					 SCMP_A3(SCMP_CMP_MASKED_EQ, MAP_ANONYMOUS, MAP_ANONYMOUS));
	return error;
}

/* Arguments are compared in all 64 bits, since the msr driver ignores the upper 32. */
static int allow_writes(scmp_filter_ctx filter, struct scmp_arg_cmp descriptor, unsigned size,
			struct pmg_writes *writes)
{
	int error = writes->overflowed ? -E2BIG : 0;

	pmg_writes_merge(writes);
	for (const struct pmg_write *it = writes->items; it < writes->items + writes->n && !error;
	     it++)
		error = seccomp_rule_add(
			filter, SCMP_ACT_ALLOW, SCMP_SYS(pwrite64), 3, descriptor,
			SCMP_A2(SCMP_CMP_EQ, size),
			SCMP_A3(SCMP_CMP_MASKED_EQ, ~(uint64_t)it->either, it->address));
	return error;
}

static bool alike(const struct box *a, const struct box *b)
{
	return !a->settled && a->unit == b->unit && a->site.offset == b->site.offset;
}

/*
 * libseccomp's time grows with the cube of the rules, so the descriptors of PCI boxes with the same
 * registers are merged as addresses are. The first such box does it for all.
 */
static int allow_pci(scmp_filter_ctx filter, const struct box *box)
{
	static struct pmg_writes descriptors, config;
	int error = 0;

	descriptors.n = config.n = 0;
	for_each_box (other, box->node) {
		if (alike(other, box) && other < box)
			return 0;
		if (alike(other, box))
			pmg_writes_add_one(&descriptors, other->pci);
	}
	pmg_writes_merge(&descriptors);
	pmg_writes_add(&config, box->unit, box->site, PMG_ACCESS_PCI);
	for (const struct pmg_write *it = descriptors.items; it < descriptors.items + descriptors.n;
	     it++)
		error = error
				?: allow_writes(filter,
						SCMP_A0(SCMP_CMP_MASKED_EQ, ~(uint64_t)it->either,
							it->address),
						4, &config);
	return error;
}

/*
 * The msr devices were opened before any other that is writable, so one comparison covers them.
 * A box in memory needs no rule, and only its own pages are mapped.
 */
static int allow_boxes(scmp_filter_ctx filter, struct node *node)
{
	static struct pmg_writes msrs;
	int error = 0;

	msrs.n = 0;
	for_each_box (box, node) {
		if (box->settled || error)
			continue;
		pmg_writes_add(&msrs, box->unit, box->site, PMG_ACCESS_MSR);
		if (box->unit->access == PMG_ACCESS_PCI)
			error = allow_pci(filter, box);
	}
	return error ?: allow_writes(filter, SCMP_A0(SCMP_CMP_LE, node->last_msr), 8, &msrs);
}

static int allow_rdpmc_switch(scmp_filter_ctx filter, const struct rdpmc *rdpmc)
{
	int error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(pwrite64), 1,
				     SCMP_A0(SCMP_CMP_EQ, rdpmc->setting));

	return error ? error
		     : seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 2,
					SCMP_A0(SCMP_CMP_EQ, rdpmc->lock),
					SCMP_A1(SCMP_CMP_EQ, F_OFD_SETLK));
}

int filter_install(struct node *node, const struct rdpmc *rdpmc)
{
	/* An error, not a kill: a daemon that lives on can still put the registers back. */
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int error = filter ? allow_plain_calls(filter) : -ENOMEM;

	error = error ?: allow_boxes(filter, node);
	if (!error && rdpmc->lock >= 0)
		error = allow_rdpmc_switch(filter, rdpmc);
	if (!error)
		error = seccomp_load(filter);
	seccomp_release(filter);
	if (error)
		log_line("cannot install the system-call filter: %s", strerror(-error));
	return error;
}
