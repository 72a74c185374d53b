/* From our encodings to perf's, and from its errors to what a user can do about them. */
#include "client/source/perf/perf.h"

#include <string.h>
#include <sys/utsname.h>

#include "arch/events/events.h"
#include "client/machine/sysfs.h"

#define RINGS (PMG_USER | PMG_KERNEL)
#define ASK_FOR_DAEMON "ask the administrator to run pmugate-accessd"

/* AMD's event for floating-point operations, and the bits of a control that hold its code. */
#define AMD_FLOPS 0x003
#define AMD_CODE 0xf000000ff

/* The first two mean the same in every kernel. On a known CPU, the rest go as raw codes. */
#define N_STABLE 2
static const struct {
	const char *name;
	uint64_t config;
} generic[] = {
	{ "instructions", PERF_COUNT_HW_INSTRUCTIONS },
	{ "cycles", PERF_COUNT_HW_CPU_CYCLES },
	{ "ref-cycles", PERF_COUNT_HW_REF_CPU_CYCLES },
	{ "branches", PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses", PERF_COUNT_HW_BRANCH_MISSES },
	{ "cache-references", PERF_COUNT_HW_CACHE_REFERENCES },
	{ "cache-misses", PERF_COUNT_HW_CACHE_MISSES },
	{ "bus-cycles", PERF_COUNT_HW_BUS_CYCLES },
};

static bool make_generic(const struct pmg_perf *perf, struct pmg_perf_code *code)
{
	/* Intel's reference cycles have no true code. Linux knows AMD's only from 6.9 on. */
	bool has_raw_code = perf->is_known && code->config != PMG_REF_CYCLES;

	for (size_t i = 0; i < (has_raw_code ? N_STABLE : PMG_COUNT(generic)); i++) {
		const struct pmg_event_row *row =
			pmg_event_row_find(perf->machine->pmu.model, generic[i].name);
		if (row && row->unit == PMG_UNIT_CORE && row->setting.config == code->config) {
			code->type = PERF_TYPE_HARDWARE;
			code->config = generic[i].config;
			return true;
		}
	}
	return false;
}

static bool kernel_is_at_least(unsigned long major, unsigned long minor)
{
	struct utsname host;
	char *rest;

	if (uname(&host) < 0)
		return false;
	unsigned long its_major = strtoul(host.release, &rest, 10);
	unsigned long its_minor = *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
	return its_major > major || (its_major == major && its_minor >= minor);
}

/*
 * Linux gives the FLOP event a second counter from 5.6 on, and so do some older kernels of the
 * distributions. Such a kernel refuses a group with one event more than the pairs leave room for.
 */
static bool kernel_merges_flops(const struct pmg_unit *core)
{
	unsigned n_counters = __builtin_popcount(core->counters & PMG_GENERAL_COUNTERS);
	unsigned n_pairs = n_counters / 2, n_events = n_counters - n_pairs + 1, n_open = 0;
	int fds[PMG_MAX_COUNTERS];
	int error = 0;

	if (kernel_is_at_least(5, 6))
		return true;
	while (n_open < n_events && !error) {
		struct pmg_perf_code code = { n_open < n_pairs ? AMD_FLOPS : core->probe & AMD_CODE,
					      .type = PERF_TYPE_RAW, .user = 1 };
		struct perf_event_attr attr = pmg_perf_attr(&code);
		attr.disabled = n_open == 0;
		fds[n_open] = pmg_perf_event_open(&attr, 0, n_open ? fds[0] : -1);
		if (fds[n_open] < 0)
			error = errno;
		else
			n_open++;
	}
	for (unsigned i = 0; i < n_open; i++)
		close(fds[i]);
	/* If the kernel counts nothing at all, opening the event itself will tell why. */
	return n_open == 0 || (n_open == n_events - 1 && error == EINVAL);
}

/* Without a second counter merged into its own, such an event counts at most 15 in a cycle. */
static const char *check_merging(const struct pmg_unit *core, uint64_t config)
{
	if (pmg_footprint(core, config, 0) == 1)
		return NULL;
	if ((config & AMD_CODE) != AMD_FLOPS)
		return "it needs two merged counters, which the kernel does not give it; " ASK_FOR_DAEMON;
	if (!kernel_merges_flops(core))
		return "it needs two merged counters, which Linux gives it only from 5.6 on; " ASK_FOR_DAEMON;
	return NULL;
}

const char *pmg_perf_encode(const struct pmg_perf *perf, const struct pmg_event *event,
			    struct pmg_perf_code *code)
{
	const struct pmg_unit *unit = pmg_lease_unit(&perf->lease, event);
	const struct pmg_setting *setting = &event->setting;

	*code = (struct pmg_perf_code){ .user = !!(setting->config & PMG_USER),
					.kernel = !!(setting->config & PMG_KERNEL) };
	if (event->unit == PMG_UNIT_OF_KERNEL) {
		code->type = (uint32_t)setting->extra[0];
		code->config = setting->extra[1];
		return NULL;
	}
	if (event->unit != PMG_UNIT_CORE)
		return "the perf source counts only a command's own core events; for this one, " ASK_FOR_DAEMON;
	if (pmg_grants_for(unit, setting->config) & PMG_GRANT_UNCORE)
		return "it counts the sibling thread too, which the perf source cannot; " ASK_FOR_DAEMON;
	const char *refusal = check_merging(unit, setting->config);
	if (refusal)
		return refusal;

	code->type = PERF_TYPE_RAW;
	code->config = pmg_counted_as(unit, setting->config) & ~RINGS;
	code->config1 = setting->extra[0] | setting->extra[1]; /* an event has one at most */
	code->leads = code->config == PMG_SLOTS;
	code->no_rdpmc = code->leads || pmg_share_of(unit, setting->config);
	if (make_generic(perf, code) || perf->is_known)
		return NULL;
	return "pmugate does not know this CPU's own events; use perf's generic names, such as "
	       "cycles or branch-misses";
}

static int explain_denial(const struct pmg_perf_code *code, struct pmg_error *why)
{
	long level = pmg_number_in_file("/proc/sys/kernel/perf_event_paranoid", 0);
	long needed = code->kernel ? 1 : 2;

	if (level <= needed)
		return pmg_fail(
			why, -EACCES,
			"perf_event_open is denied, and not by kernel.perf_event_paranoid; "
			"allow it in the container's seccomp profile or the security policy");
	return pmg_fail(
		why, -EACCES,
		"%skernel.perf_event_paranoid is %ld; ask the administrator for %ld or less%s",
		code->kernel ? "it is counted in kernel mode, and " : "", level, needed,
		code->type == PERF_TYPE_SOFTWARE ? "" : ", or to run pmugate-accessd");
}

int pmg_perf_explain(const struct pmg_perf_counter *counter, struct pmg_error *why)
{
	if (counter->refusal)
		return pmg_fail(why, -ENODEV, "%s", counter->refusal);

	if (counter->error == EINVAL && counter->code.no_rdpmc && !counter->code.leads)
		return pmg_fail(why, -ENODEV,
				"the kernel counts a share of the slots only beside them; add "
				"TOPDOWN.SLOTS");
	switch (counter->error) {
	case EACCES:
	case EPERM:
		return explain_denial(&counter->code, why);
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
	case EINVAL:
		if (counter->code.type == PERF_TYPE_SOFTWARE || pmg_perf_has_counters())
			return pmg_fail(why, -ENODEV,
					"the kernel does not support this event on this CPU; "
					"`perf list` shows those that it does");
		return pmg_fail(
			why, -ENODEV,
			"the kernel offers no hardware counters, as in most virtual machines; "
			"enable the guest's PMU, or count software events such as task-clock");
	case EMFILE:
		return pmg_fail(why, -ENODEV, "each event takes a descriptor; raise 'ulimit -n'");
	case EBUSY:
		return pmg_fail(why, -EBUSY,
				"another program has the PMU to itself; try again later");
	default:
		return pmg_fail(why, -ENODEV, "perf_event_open failed (%s); " ASK_FOR_DAEMON,
				strerror(counter->error));
	}
}

bool pmg_perf_has_counters(void)
{
	struct perf_event_attr attr = pmg_perf_attr(&(struct pmg_perf_code){
		.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS, .user = 1 });

	attr.disabled = 1;
	int fd = pmg_perf_event_open(&attr, 0, -1);
	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

int pmg_perf_software_group(const struct pmg_model *model, struct pmg_group **group,
			    struct pmg_error *err)
{
	static const char text[] = "SHORT What the kernel counts\n"
				   "EVENTSET\n"
				   "task-clock\npage-faults\ncontext-switches\ncpu-migrations\n"
				   "METRICS\n"
				   "Runtime [s]  time\n"
				   "CPU time [s]  1E-9*task_clock\n"
				   "CPUs used  1E-9*task_clock/time\n";

	return pmg_group_parse(model, "Software", text, sizeof(text) - 1, group, err);
}
