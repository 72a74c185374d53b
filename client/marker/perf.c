#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/marker/area.h"

/*
 * The kernel rewrites the global control at every context switch of a task that has an event, even
 * a disabled one. So the event is put on a task that sleeps; the permission goes to who maps it.
 */
int pmg_rdpmc_event_open(pid_t parked)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = PERF_ATTR_SIZE_VER0,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};

	return (int)syscall(SYS_perf_event_open, &attr, parked, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

void *pmg_rdpmc_event_map(int event)
{
	size_t size = (size_t)sysconf(_SC_PAGESIZE);

	if (event < 0)
		return NULL;
	struct perf_event_mmap_page *page = mmap(NULL, size, PROT_READ, MAP_SHARED, event, 0);
	close(event);
	if (page == MAP_FAILED)
		return NULL;
	if (page->cap_user_rdpmc)
		return page;
	munmap(page, size);
	return NULL;
}
