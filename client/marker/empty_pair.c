/*
 * Measures what a pair with nothing in it costs, by running a few in a region that has no name.
 * That is done once for each pass and way of reading, before any thread's first region in it.
 */
#include "client/marker/runtime.h"

/* Each round trip interrupts a CPU, so few pairs ask the daemon. */
#define PAIRS 8
#define PAIRS_BY_DAEMON 2

struct pmg_region pmg_empty_region = { .index = EMPTY_REGION_INDEX };

/* The thread has a place in the region. */
static void run_pair(void)
{
	uint64_t start = pmg_ticks();

	pmg_region_begin(&pmg_empty_region);
	pmg_region_end(&pmg_empty_region);

	uint64_t ticks = pmg_ticks() - start;
	struct pmg_record *record = pmg_self->places[EMPTY_REGION_INDEX]->record;
	if (ticks < record->least_pair_ticks)
		record->least_pair_ticks = (uint32_t)ticks;
	/*
	 * A pre-empted pair has counted the work of others. Taking back its call drops it, since
	 * that makes the row with the sums before it the valid one again.
	 */
	if (record->preempted) {
		record->preempted = 0;
		record->calls--;
	}
}

static void measure(unsigned n_pairs)
{
	/* The reset is not to reach the places of earlier passes. */
	pmg_self->places[EMPTY_REGION_INDEX] = NULL;
	if (pmg_region_prepare(&pmg_empty_region) != 0)
		return;
	/* The first pair finds the caches cold, and connects to the daemon. */
	run_pair();
	pmg_region_reset(&pmg_empty_region);
	for (unsigned i = 0; i < n_pairs; i++)
		run_pair();
}

/* The other threads wait, so that they neither add to a shared count nor start without this one. */
void pmg_empty_pair_measure(struct pmg_area *area, const struct place *place)
{
	const struct pmg_record *record = place->record;
	uint8_t *is_measured =
		&area->has_empty_pair[record->pass][record->path == PMG_PATH_SOCKET ? 1 : 0];

	if (place->region == &pmg_empty_region || !place->view->measured ||
	    __atomic_load_n(is_measured, __ATOMIC_ACQUIRE))
		return;
	pmg_mutex_lock(&area->measuring);
	if (!__atomic_load_n(is_measured, __ATOMIC_RELAXED))
		measure(place->asks_daemon ? PAIRS_BY_DAEMON : PAIRS);
	__atomic_store_n(is_measured, 1, __ATOMIC_RELEASE);
	pthread_mutex_unlock(&area->measuring);
}
