/*
 * Boundaries under the perf source. Each thread opens the events for itself, and the kernel carries
 * them from CPU to CPU with it. So neither a migration nor a pre-emption spoils a pair.
 */
#include <stdlib.h>
#include <sys/mman.h>

#include "client/base/perf_code.h"
#include "client/marker/instructions.h"
#include "client/marker/runtime.h"

struct perf_events {
	const struct pmg_area_view *view; /* of the pass that they are open for */
	size_t n;
	struct perf_event {
		int fd; /* or -1 */
		bool is_software;
		uint64_t id;
		volatile struct perf_event_mmap_page *page; /* NULL without rdpmc */
	} events[];
};

static __thread struct perf_events *opened;

/* A fork copies the descriptors, which count the parent, and not the mappings. */
void pmg_perf_source_close(bool is_mapped)
{
	for (size_t i = 0; opened && i < opened->n; i++) {
		if (opened->events[i].page && is_mapped)
			munmap((void *)opened->events[i].page, (size_t)sysconf(_SC_PAGESIZE));
		if (opened->events[i].fd >= 0)
			close(opened->events[i].fd);
	}
	free(opened);
	opened = NULL;
}

static void open_event(struct perf_event *event, const struct pmg_perf_code *code, int *leader)
{
	struct perf_event_attr attr = pmg_perf_attr(code);
	struct pmg_perf_reading first;
	bool is_software = code->type == PERF_TYPE_SOFTWARE;

	*event = (struct perf_event){ pmg_perf_event_open(&attr, 0, is_software ? -1 : *leader),
				      is_software };
	if (event->fd >= 0 && pmg_perf_event_read(event->fd, &first))
		event->id = first.id;
	if (event->fd < 0 || is_software)
		return;
	*leader = *leader < 0 ? event->fd : *leader;
#ifdef __x86_64__
	void *page = code->no_rdpmc ? MAP_FAILED
				    : mmap(NULL, (size_t)sysconf(_SC_PAGESIZE), PROT_READ,
					   MAP_SHARED, event->fd, 0);
	event->page = page == MAP_FAILED ? NULL : page;
#endif
}

bool pmg_perf_source_open(struct pmg_area *area, const struct pmg_area_view *view)
{
	const struct pmg_area_part *part = &view->parts[PMG_SCOPE_CPU];
	const struct pmg_area_column *columns = pmg_at(area, part->columns);
	int leader = -1;

	if (opened && opened->view == view)
		return true;
	pmg_perf_source_close(true);
	opened = calloc(1, sizeof(*opened) + part->n * sizeof(opened->events[0]));
	if (!opened)
		return false;
	*opened = (struct perf_events){ view, part->n };
	for (int leads = 1; leads >= 0; leads--) {
		for (size_t i = 0; i < part->n; i++) {
			const struct pmg_perf_code *code = pmg_at(area, columns[i].rdpmc);
			if (code->leads == leads)
				open_event(&opened->events[i], code, &leader);
		}
	}
	return true;
}

/* The kernel advances the page's lock whenever it touches the counter. */
static bool read_page(volatile struct perf_event_mmap_page *page, uint64_t *count, uint64_t *missed)
{
	uint32_t lock;

	do {
		lock = page->lock;
		uint32_t index = page->index, unused_bits = 64 - page->pmc_width;
		uint64_t low, high;
		if (!page->cap_user_rdpmc || !index)
			return false;
		FENCE();
		RDPMC(index - 1, low, high);
		FENCE();
		*count = page->offset +
			 ((int64_t)((high << 32 | low) << unused_bits) >> unused_bits);
		*missed = page->time_enabled - page->time_running;
	} while (page->lock != lock);
	return true;
}

/* @missed is the time that it has been without a counter, or PMG_SUM_UNREAD. */
static uint64_t read_event(const struct perf_event *event, uint64_t *missed)
{
	struct pmg_perf_reading reading = { 0 };

	if (event->page && read_page(event->page, &reading.count, missed))
		return reading.count;
	/* The id tells if the program has closed the descriptor, and another has its number. */
	bool is_ours = event->fd >= 0 && pmg_perf_event_read(event->fd, &reading) &&
		       reading.id == event->id;
	*missed = is_ours ? reading.enabled_ns - reading.running_ns : PMG_SUM_UNREAD;
	return reading.count;
}

/* Hardware events are read nearest to the region, so that they see the least of the reading. */
void pmg_perf_source_begin(struct place *place)
{
	for (int software = 1; software >= 0; software--)
		for (size_t i = 0; i < opened->n; i++)
			if (opened->events[i].is_software == software)
				place->columns[i].start =
					read_event(&opened->events[i], &place->columns[i].missed);
}

static uint64_t sum_after(const struct perf_event *event, const struct column *column, uint64_t sum)
{
	uint64_t missed, count = read_event(event, &missed);

	if (sum >= PMG_SUM_PARTIAL)
		return sum;
	if (missed == PMG_SUM_UNREAD || column->missed == PMG_SUM_UNREAD)
		return PMG_SUM_UNREAD;
	return missed == column->missed ? sum + (count - column->start) : PMG_SUM_PARTIAL;
}

void pmg_perf_source_end(struct place *place)
{
	const uint64_t *old = pmg_valid_sums(place->record);
	uint64_t *new = pmg_spare_sums(place->record);

	for (int software = 0; software <= 1; software++)
		for (size_t i = 0; i < opened->n; i++)
			if (opened->events[i].is_software == software)
				new[i + 1] = sum_after(&opened->events[i], &place->columns[i],
						       old[i + 1]);
}
