#include "client/regions/path.h"

#include <string.h>
#include <unistd.h>

#include "client/regions/in_child.h"
#include "client/regions/rdpru.h"
#include "client/session/visit.h"
#include "client/source/daemon/lease.h"

#define BY_SOCKET "each marker asks the daemon for the counts"

const char *pmg_path_name(enum pmg_path path)
{
	static const char *const names[] = {
		[PMG_PATH_SOCKET] = "socket", [PMG_PATH_ALLOWED] = "allowed",
		[PMG_PATH_PERF] = "perf",     [PMG_PATH_RAISED] = "raised",
		[PMG_PATH_THREAD] = "thread",
	};

	return names[path];
}

static bool has_rdpmc_events(const struct pmg_lease *lease)
{
	for (size_t g = 0; g < lease->n_groups; g++)
		for (size_t e = 0; e < lease->groups[g]->events.count; e++)
			if (pmg_lease_unit(lease, &lease->groups[g]->events.items[e])
				    ->banks->has_rdpmc)
				return true;
	return false;
}

/* On a simulated machine, the instruction would go to the host's counters or fault. */
static bool simulator_answers_rdpmc(void)
{
	const char *preloaded = getenv("LD_PRELOAD");

	return preloaded && strstr(preloaded, "libpmusim-preload");
}

/* NULL if rdpmc is worth asking for. */
static const char *why_not_rdpmc(const struct pmg_lease *lease, bool simulated)
{
#ifndef __x86_64__
	return BY_SOCKET "; rdpmc is an x86-64 instruction";
#endif
	if (!has_rdpmc_events(lease))
		return BY_SOCKET "; rdpmc reaches none of these events";
	if (simulated && !simulator_answers_rdpmc())
		return BY_SOCKET ", as is usual on the simulator";
	return NULL;
}

static const char *socket_advice(int setting)
{
	if (setting == 1)
		return BY_SOCKET "; for rdpmc, ask the administrator for 'rdpmc = on-demand' in "
				 "the daemon's configuration, or for kernel.perf_event_paranoid=2";
	if (setting == 0)
		return BY_SOCKET "; rdpmc is switched off, so ask the administrator to write 2 to "
				 "/sys/bus/event_source/devices/cpu/rdpmc";
	return BY_SOCKET "; rdpmc needs the kernel's switch "
			 "/sys/bus/event_source/devices/cpu/rdpmc, which the daemon cannot read";
}

static bool map_and_visit(const void *session)
{
	if (!pmg_rdpmc_event_map(pmg_rdpmc_event_open(getppid())))
		return false;
	pmg_visit_all(session);
	return true;
}

/*
 * Returns whether mapping a perf event gives rdpmc, and leaves the program nothing to zero: see
 * visit.h. A mapping also zeroes the counters of idle CPUs on which its address space ran last. So
 * it is made by a child, whose address space has been on no other CPU than a measured one.
 */
static bool try_perf_mapping(struct pmg_session *session)
{
	int event = pmg_rdpmc_event_open(getpid());
	struct pmg_affinity before;

	if (event < 0)
		return false;
	bool moved = pmg_visit_begin(session, &before);
	pmg_session_expect_zeroing(session);
	bool works = pmg_ask_in_child(map_and_visit, session);
	if (moved)
		pmg_visit_end(&before);
	close(event); /* while one is open, the kernel opens the next at once */
	return works;
}

void pmg_route_confirm(const struct pmg_route *route, struct pmg_session *session)
{
	if (route->path == PMG_PATH_PERF && pmg_session_may_have_waited(session))
		try_perf_mapping(session);
}

void pmg_route_choose(struct pmg_route *route, struct pmg_session *session)
{
	bool simulated = strcmp(pmg_session_machine(session)->source, "simulator") == 0;

	if (pmg_session_perf(session)) {
		*route = (struct pmg_route){
			PMG_PATH_THREAD, "each thread's own perf events: by rdpmc where the kernel "
					 "allows it, else by a system call for each"
		};
		return;
	}
	*route = (struct pmg_route){ PMG_PATH_SOCKET,
				     why_not_rdpmc(pmg_session_lease(session), simulated) };
	if (route->text)
		return;

	bool by_perf = try_perf_mapping(session);
	struct wire_permit permit = pmg_session_ask_rdpmc(session, !by_perf);

	if (permit.setting == 2 && !permit.lock[0]) {
		route->path = PMG_PATH_ALLOWED;
		route->text = "rdpmc, which the kernel allows to everyone";
	} else if (by_perf) {
		route->path = PMG_PATH_PERF;
		route->text = "rdpmc, allowed by mapping a perf event";
	} else if (permit.lock[0]) {
		route->path = PMG_PATH_RAISED;
		route->text = "rdpmc, for which the daemon raised the kernel's switch";
		memcpy(route->lock, permit.lock, sizeof(route->lock));
	} else {
		route->text = socket_advice(permit.setting);
	}

	if (route->path != PMG_PATH_SOCKET)
		route->has_rdpru = pmg_rdpru_serves(pmg_session_lease(session), simulated);
}
