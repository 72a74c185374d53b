/* Gives a thread its place in a region: at first, and whenever its CPU or the group changes. */
#include <stdlib.h>
#include <unistd.h>

#include "client/marker/names.h"

/* Zeroed, and no part of the area until publish(). NULL if the area is full. */
static void *reserve(struct pmg_area *area, enum pmg_block_kind kind, size_t size)
{
	size = (size + 63) & ~(size_t)63;
	if (size > PMG_AREA_SIZE - area->end)
		return NULL;
	struct pmg_block *block = memset(pmg_at(area, area->end), 0, size);
	*block = (struct pmg_block){ (uint32_t)size, kind };
	return block;
}

static void publish(struct pmg_area *area, struct pmg_block *block, uint32_t *list)
{
	block->next = *list;
	__atomic_store_n(&area->end, area->end + block->size, __ATOMIC_RELEASE);
	__atomic_store_n(list, pmg_offset_of(area, block), __ATOMIC_RELEASE);
}

static struct pmg_name *name_of_empty_pairs(struct pmg_area *area)
{
	if (area->empty_name)
		return pmg_at(area, area->empty_name);

	struct pmg_name *name = reserve(area, PMG_BLOCK_NAME, sizeof(*name) + 1);
	if (name) {
		name->is_of_empty_pairs = 1;
		publish(area, &name->block, &area->empty_name);
	}
	return name;
}

static struct pmg_name *name_in_area(struct pmg_area *area, struct pmg_region *region)
{
	uint32_t slot = slot_of_name(region->name, key_of_name(region->name));
	uint32_t *bucket = &area->names[slot % PMG_AREA_BUCKETS];
	struct pmg_name *name;

	for (uint32_t at = *bucket; at && !region->in_area; at = name->block.next) {
		name = pmg_at(area, at);
		if (strcmp(name->text, region->name) == 0)
			region->in_area = at;
	}
	if (region->in_area)
		return pmg_at(area, region->in_area);

	name = reserve(area, PMG_BLOCK_NAME, sizeof(*name) + region->length + 1);
	if (name) {
		memcpy(name->text, region->name, region->length);
		publish(area, &name->block, bucket);
	}
	return name;
}

static struct pmg_record *reserve_record(struct pmg_area *area, const struct pmg_name *name,
					 enum pmg_scope scope, const struct pmg_area_part *part,
					 uint32_t pass)
{
	struct pmg_record *record =
		reserve(area, PMG_BLOCK_RECORD, pmg_record_size(scope, part->n));

	if (record)
		*record = (struct pmg_record){ record->block, pmg_offset_of(area, name),
					       scope,	      part->domain,
					       pass,	      part->n };
	return record;
}

static struct pmg_record *shared_record(struct pmg_area *area, struct pmg_name *name,
					enum pmg_scope scope, const struct pmg_area_part *part,
					uint32_t pass)
{
	struct pmg_record *record;

	for (uint32_t at = name->shared; at; at = record->block.next) {
		record = pmg_at(area, at);
		if (record->scope == scope && record->domain == part->domain &&
		    record->pass == pass)
			return record;
	}
	record = reserve_record(area, name, scope, part, pass);
	if (!record)
		return NULL;
	record->path = part->by_rdpmc ? pmg_process_path() : PMG_PATH_SOCKET;
	pmg_mutex_init(&record->guard);
	publish(area, &record->block, &name->shared);
	return record;
}

static bool add_records(struct pmg_area *area, struct place *place, const struct thread *thread,
			uint32_t cpu, uint32_t pass)
{
	const struct pmg_area_part *parts = place->view->parts;
	struct pmg_name *name = place->region == &pmg_empty_region
					? name_of_empty_pairs(area)
					: name_in_area(area, place->region);

	for (int scope = PMG_SCOPE_CPU + 1; scope < PMG_N_SCOPES && name; scope++)
		if (parts[scope].n &&
		    !(place->shared[scope] = shared_record(area, name, scope, &parts[scope], pass)))
			return false;
	place->record = name ? reserve_record(area, name, PMG_SCOPE_CPU, parts, pass) : NULL;
	if (!place->record)
		return false;
	place->record->domain = cpu;
	place->record->thread = thread->number;
	place->record->pid = (uint32_t)getpid();
	place->record->path = pmg_process_path();
	place->record->least_pair_ticks = UINT32_MAX;
	pmg_mutex_init(&place->record->inside);
	publish(area, &place->record->block, &name->threads);
	return true;
}

static void choose_reading(struct pmg_area *area, struct place *place, const struct thread *thread)
{
	const struct pmg_area_view *view = place->view;
	const struct pmg_area_column *columns = pmg_at(area, view->parts[PMG_SCOPE_CPU].columns);

	place->n_rdpmc = place->record->path == PMG_PATH_SOCKET ? 0 : view->n_rdpmc;
	place->masks.numbers[0] = UINT64_MAX;
	for (size_t i = 0; i < place->n_rdpmc; i++) {
		place->indices[i] = columns[i].rdpmc;
		place->masks.numbers[i + 1] = PMG_BITS(columns[i].bits - 1, 0);
		if (columns[i].by_rdpru)
			place->by_rdpru |= PMG_BIT(i);
	}

	for (size_t i = place->n_rdpmc; i < view->parts[PMG_SCOPE_CPU].n; i++)
		place->asks_for_core |= columns[i].of_core;

	size_t n_columns = 0;
	for (int scope = 0; scope < PMG_N_SCOPES; scope++)
		n_columns += view->parts[scope].n;
	place->is_remote = n_columns > place->n_rdpmc && !thread->has_perf_events;
	place->asks_daemon = place->is_remote && place->n_rdpmc < place->record->n;
	for (int scope = 0; scope < PMG_N_SCOPES; scope++)
		if (place->shared[scope] && place->shared[scope]->path == PMG_PATH_SOCKET)
			place->asks_daemon = true;
	pmg_place_choose_functions(place, thread);
}

/* LeakSanitizer does not search the thread's mapping, and would fail the user's program. */
static __thread struct place *volatile newest_place;

static struct place *new_place(struct pmg_area *area, struct thread *thread,
			       struct pmg_region *region, uint32_t cpu, uint32_t pass)
{
	static const struct pmg_area_view unmeasured;
	const struct pmg_area_view *views = pmg_at(area, area->views);
	const struct pmg_area_view *view =
		cpu < area->n_cpus ? &views[pass * area->n_cpus + cpu] : &unmeasured;
	size_t size = sizeof(struct place) + view->parts[PMG_SCOPE_CPU].n * sizeof(struct column);
	struct place *place = aligned_alloc(64, (size + 63) & ~(size_t)63);

	if (!place)
		return NULL;
	*place = (struct place){
		.cpu = cpu, .region = region, .view = view, .next_of_thread = thread->all
	};
	pmg_lock(area);
	bool added = add_records(area, place, thread, cpu, pass);
	pmg_unlock(area);
	if (!added) {
		free(place);
		return NULL;
	}
	choose_reading(area, place, thread);
	return newest_place = thread->all = place;
}

void pmg_places_follow(struct thread *thread)
{
	pmg_thread_refresh(thread);
	uint32_t key = thread->rseq->cpu_id + __atomic_load_n(thread->turn, __ATOMIC_ACQUIRE);

	if (key != thread->key)
		for (struct place *place = thread->all; place; place = place->next_of_thread)
			place->key = NO_KEY;
	thread->key = key;
}

/* Waits out a change of pass, during which the counters count nobody's events. */
static uint32_t follow_to_pass(struct pmg_area *area, struct thread *thread)
{
	if (area->n_passes == 1) {
		pmg_places_follow(thread);
		return 0;
	}
	pmg_lock(area);
	pmg_places_follow(thread);
	uint32_t pass = area->group;
	pmg_unlock(area);
	return pass;
}

/* A region's places form a ring. */
struct place *pmg_place_bind(struct pmg_area *area, struct thread *thread,
			     struct pmg_region *region)
{
	struct place *last = thread->places[region->index], *place = last;

	uint32_t pass = follow_to_pass(area, thread), cpu = thread->key % PMG_TURN;
	while (place && (place->record->domain != cpu || place->record->pass != pass))
		place = place->next_of_region == last ? NULL : place->next_of_region;

	if (!place) {
		place = new_place(area, thread, region, cpu, pass);
		if (!place)
			return NULL;
		place->next_of_region = last ? last->next_of_region : place;
		if (last)
			last->next_of_region = place;
	}
	if (thread->has_perf_events && !pmg_perf_source_open(area, place->view))
		return NULL;
	place->key = thread->key;
	place->turn = thread->key - cpu;
	return thread->places[region->index] = place;
}
