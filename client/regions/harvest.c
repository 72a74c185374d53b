/* Each field is copied out before it is checked, so that it cannot change after its check. */
#include "client/regions/harvest.h"

#include <string.h>

#include "client/pmugate-marker.h"

#define BLOCK_ALIGNMENT 64
#define MAX_COPY_TRIES 64

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

struct reader {
	struct pmg_harvest *harvest;
	const struct pmg_layout *layout;
	const char *area;
	uint64_t run_ticks; /* no time, and no number of pairs, can be above this */
	size_t room_names, room_tallies, room_sums;
};

/* Evaluates to false if memory runs out. */
#define MAKE_ROOM(array, room, n)                                                         \
	({                                                                                \
		void *larger_ = (n) < (room) ? (array)                                    \
					     : reallocarray(array, (room) = 2 * (n) + 64, \
							    sizeof(*(array)));            \
		if (larger_)                                                              \
			(array) = larger_;                                                \
		larger_ != NULL;                                                          \
	})

static int damaged(struct pmg_harvest *harvest, const char *what)
{
	if (!harvest->damage)
		harvest->damage = what;
	return 0;
}

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static size_t block_size(size_t content)
{
	return (content + BLOCK_ALIGNMENT - 1) / BLOCK_ALIGNMENT * BLOCK_ALIGNMENT;
}

static int read_name(struct reader *reader, uint32_t offset, size_t size)
{
	struct pmg_harvest *harvest = reader->harvest;
	const size_t header = sizeof(struct pmg_name);

	if (size > block_size(header + PMG_MAX_REGION_NAME + 1))
		return damaged(harvest, "a name is too long");
	char *text PMG_AUTO_FREE = malloc(size - header);
	if (!text || !MAKE_ROOM(harvest->names, reader->room_names, harvest->n_names))
		return -ENOMEM;
	memcpy(text, reader->area + offset + header, size - header);
	if (block_size(header + strnlen(text, size - header) + 1) != size)
		return damaged(harvest, "a name does not fit its block");
	harvest->names[harvest->n_names++] = (struct pmg_harvest_name){ PMG_TAKE(text), offset };
	return 0;
}

static int compare_offset(const void *offset, const void *name)
{
	return compare(*(const uint32_t *)offset, ((const struct pmg_harvest_name *)name)->offset);
}

/* Fills in whose the record is. False if the layout has no such record. */
static bool identify(const struct reader *reader, const struct pmg_record *record, size_t size,
		     struct pmg_tally *tally)
{
	const struct pmg_harvest *harvest = reader->harvest;
	const struct pmg_layout *layout = reader->layout;
	const struct pmg_selection *selection = layout->lease->selection;
	const struct pmg_harvest_name *name =
		harvest->n_names ? bsearch(&record->name, harvest->names, harvest->n_names,
					   sizeof(*name), compare_offset)
				 : NULL;

	if (!name || record->scope >= PMG_N_SCOPES || record->pass >= layout->image->n_passes ||
	    record->domain >= PMG_TURN)
		return false;

	bool of_thread = record->scope == PMG_SCOPE_CPU;
	int rank = pmg_selection_find(selection, record->scope, record->domain);
	size_t n = 0;
	if (rank >= 0) {
		uint32_t cpu = selection->domains[record->scope][rank].cpu->domain[PMG_SCOPE_CPU];
		n = pmg_layout_view(layout, record->pass, cpu)->parts[record->scope].n;
	}
	*tally = (struct pmg_tally){
		.name = (uint32_t)(name - harvest->names),
		.pass = record->pass,
		.scope = record->scope,
		.domain = record->domain,
		.rank = rank >= 0 ? (uint32_t)rank : WIRE_MAX_CPUS + record->domain,
		.thread = record->thread,
		.pid = record->pid,
		.measured = rank >= 0,
		.by_socket = record->path == PMG_PATH_SOCKET,
	};
	return record->n == n && (of_thread || (n && !record->thread)) &&
	       size == block_size(sizeof(*record) +
				  (n + 1) * (of_thread ? 2 : 3) * sizeof(uint64_t));
}

/* The half that is valid stays as it is until the number of calls changes. */
static void copy_sums(const struct pmg_record *live, size_t n, struct pmg_tally *tally,
		      uint64_t *sums)
{
	for (int tries = 0; tries < MAX_COPY_TRIES; tries++) {
		uint64_t calls = tally->pairs[PMG_PAIRS_CALLS] = LOAD(live->calls);

		tally->ticks = calls ? LOAD(live->sums[0][calls % 2]) : 0;
		for (size_t i = 0; i < n; i++)
			sums[i] = calls ? LOAD(live->sums[i + 1][calls % 2]) : 0;
		tally->lost = LOAD(live->lost);
		tally->longest = LOAD(live->longest);
		tally->restless = LOAD(live->calls) != calls;
		if (!tally->restless)
			return;
	}
}

static bool is_plausible(const struct reader *reader, const struct pmg_record *record,
			 const struct pmg_tally *tally)
{
	for (size_t i = 0; i < PMG_N_PAIRS; i++)
		if (tally->pairs[i] > reader->run_ticks)
			return false;
	if (tally->ticks > reader->run_ticks || tally->longest > reader->run_ticks ||
	    record->lost > 1 || record->reserved)
		return false;
	/* A crash can fall between counting a pre-emption and counting its pair. */
	return tally->scope != PMG_SCOPE_CPU ||
	       (record->open <= 1 && record->preempted <= record->calls + 1 &&
		(tally->by_socket || record->path == reader->layout->image->path));
}

static int read_record(struct reader *reader, uint32_t offset, size_t size)
{
	struct pmg_harvest *harvest = reader->harvest;
	const struct pmg_record *live = (const void *)(reader->area + offset);
	struct pmg_record record;
	struct pmg_tally tally;

	if (size < sizeof(record))
		return damaged(harvest, "a record is cut short");
	memcpy(&record, live, sizeof(record));
	if (!identify(reader, &record, size, &tally))
		return damaged(harvest, "a record belongs to nothing that was measured");
	if (!MAKE_ROOM(harvest->tallies, reader->room_tallies, harvest->n_tallies) ||
	    !MAKE_ROOM(harvest->sums, reader->room_sums, harvest->n_sums + record.n))
		return -ENOMEM;

	tally.sums = harvest->n_sums;
	copy_sums(live, record.n, &tally, &harvest->sums[tally.sums]);
	record.calls = tally.pairs[PMG_PAIRS_CALLS];
	tally.pairs[PMG_PAIRS_MIGRATED] = record.migrated;
	tally.pairs[PMG_PAIRS_PREEMPTED] = record.preempted;
	tally.pairs[PMG_PAIRS_UNWATCHED] = record.unwatched;
	tally.pairs[PMG_PAIRS_SWITCHED] = record.switched;
	tally.pairs[PMG_PAIRS_RESTARTED] = record.restarted;
	tally.pairs[PMG_PAIRS_UNMATCHED] = record.unmatched;
	tally.pairs[PMG_PAIRS_OPEN] = record.open;
	if (!is_plausible(reader, &record, &tally))
		return damaged(harvest, "a record holds impossible numbers");

	harvest->n_sums += record.n;
	harvest->tallies[harvest->n_tallies++] = tally;
	return 0;
}

static int read_blocks(struct reader *reader, uint32_t end)
{
	uint32_t offset = reader->layout->image->first_block;
	int r = 0;

	if (end < offset || end > PMG_AREA_SIZE || end % BLOCK_ALIGNMENT)
		return damaged(reader->harvest, "its end is out of place");
	while (offset < end && r == 0) {
		struct pmg_block block;
		memcpy(&block, reader->area + offset, sizeof(block));
		if (!block.size || block.size % BLOCK_ALIGNMENT || block.size > end - offset)
			return damaged(reader->harvest, "a block has an impossible size");

		if (block.kind == PMG_BLOCK_NAME)
			r = read_name(reader, offset, block.size);
		else if (block.kind == PMG_BLOCK_RECORD)
			r = read_record(reader, offset, block.size);
		else
			damaged(reader->harvest, "a block is of no known kind");
		offset += block.size;
	}
	return r;
}

/* With other directions than ours, the program may have read other counters. */
static bool directions_are_intact(const struct pmg_area *area, const struct pmg_area *image)
{
	const size_t from = offsetof(struct pmg_area, path), to = offsetof(struct pmg_area, turn);

	return area->nonce == image->nonce && area->version == image->version &&
	       memcmp((const char *)area + from, (const char *)image + from, to - from) == 0 &&
	       memcmp(area + 1, image + 1, image->first_block - sizeof(*image)) == 0;
}

/* Putting the tallies in order */

static int compare_keys(const uint64_t (*keys)[2], size_t n)
{
	for (size_t i = 0; i < n; i++)
		if (keys[i][0] != keys[i][1])
			return compare(keys[i][0], keys[i][1]);
	return 0;
}

/* A thread's first tally with a pair comes first. Sums were stored in the order of first use. */
static int by_first_use(const void *left, const void *right)
{
	const struct pmg_tally *a = left, *b = right;
	const uint64_t keys[][2] = {
		{ a->scope, b->scope },
		{ a->thread, b->thread },
		{ !a->pairs[PMG_PAIRS_CALLS], !b->pairs[PMG_PAIRS_CALLS] },
		{ !a->measured, !b->measured },
		{ a->sums, b->sums },
		{ a->rank, b->rank },
	};

	return compare_keys(PMG_TABLE(keys));
}

static int by_home(const void *left, const void *right)
{
	const struct pmg_tally *a = left, *b = right;
	const uint64_t keys[][2] = {
		{ a->scope, b->scope },
		{ a->home, b->home },
		{ a->thread, b->thread },
	};

	return compare_keys(PMG_TABLE(keys));
}

static int by_region(const void *left, const void *right)
{
	const struct pmg_tally *a = left, *b = right;
	const uint64_t keys[][2] = {
		{ a->name, b->name },	  { a->pass, b->pass }, { a->scope, b->scope },
		{ a->thread, b->thread }, { a->rank, b->rank },
	};

	return compare_keys(PMG_TABLE(keys));
}

static void number_threads(struct pmg_tally *tallies, size_t n)
{
	qsort(tallies, n, sizeof(*tallies), by_first_use);
	for (size_t i = 0; i < n; i++)
		tallies[i].home = i && tallies[i].thread == tallies[i - 1].thread
					  ? tallies[i - 1].home
					  : tallies[i].rank;

	qsort(tallies, n, sizeof(*tallies), by_home);
	uint32_t number = 0, last = tallies[0].thread;
	for (size_t i = 0; i < n && tallies[i].scope == PMG_SCOPE_CPU; i++) {
		number += tallies[i].thread != last;
		last = tallies[i].thread;
		tallies[i].thread = number;
	}
}

/* A domain's record is made before its first thread's, so a crash can leave one on its own. */
static int find_regions(struct pmg_harvest *harvest)
{
	struct pmg_tally *tallies = harvest->tallies;
	struct pmg_span *region = NULL;

	harvest->regions = calloc(harvest->n_tallies, sizeof(*harvest->regions));
	if (!harvest->regions)
		return -ENOMEM;
	number_threads(tallies, harvest->n_tallies);
	qsort(tallies, harvest->n_tallies, sizeof(*tallies), by_region);

	for (size_t i = 0; i < harvest->n_tallies; i++) {
		if (i && by_region(&tallies[i - 1], &tallies[i]) == 0)
			damaged(harvest, "a record comes twice");
		if (region && tallies[region->first].name == tallies[i].name &&
		    tallies[region->first].pass == tallies[i].pass) {
			region->n++;
		} else if (tallies[i].scope == PMG_SCOPE_CPU) {
			region = &harvest->regions[harvest->n_regions++];
			*region = (struct pmg_span){ i, 1 };
		}
	}
	return 0;
}

/* The closest of a few tries, since we may lose the CPU between the two clocks. */
void pmg_clocks_read(uint64_t *ticks, uint64_t *ns)
{
	uint64_t closest = 0;

	for (int tries = 0; tries < 3; tries++) {
		uint64_t before = pmg_ticks(), now = pmg_clock_ns(), gap = pmg_ticks() - before;
		if (tries && gap >= closest)
			continue;
		closest = gap;
		*ticks = before + gap / 2;
		*ns = now;
	}
}

int pmg_harvest(struct pmg_harvest *harvest, const struct pmg_layout *layout,
		const struct pmg_area *area)
{
	const struct pmg_area *image = layout->image;
	uint64_t ticks, ns;

	pmg_clocks_read(&ticks, &ns);
	ticks -= image->start_ticks;
	ns -= image->start_ns;
	*harvest = (struct pmg_harvest){
		.seconds_per_tick = ticks ? (double)ns / 1e9 / (double)ticks : 0,
		.n_processes = LOAD(area->n_processes),
		.n_dropped = LOAD(area->n_dropped),
		.other_version = LOAD(area->other_version),
	};
	/* The margin is for descendants that go on while we read. */
	struct reader reader = { harvest, layout, (const char *)area, 2 * ticks + UINT32_MAX };

	if (!directions_are_intact(area, image))
		damaged(harvest, "the list of counters was overwritten");
	int r = read_blocks(&reader, LOAD(area->end));
	return r == 0 && harvest->n_tallies ? find_regions(harvest) : r;
}

void pmg_harvest_clear(struct pmg_harvest *harvest)
{
	for (size_t i = 0; i < harvest->n_names; i++)
		free(harvest->names[i].text);
	free(harvest->names);
	free(harvest->tallies);
	free(harvest->sums);
	free(harvest->regions);
	*harvest = (struct pmg_harvest){ 0 };
}
