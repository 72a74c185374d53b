/* Each field is copied out before it is checked, so that it cannot change after its check. */
#include "client/regions/records.h"

#include <string.h>

#include "client/pmugate-marker.h"

#define BLOCK_ALIGNMENT 64
#define MAX_COPY_TRIES 64

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

struct reader {
	struct pmg_region_records *records;
	const struct pmg_layout *layout;
	const char *area;
	uint64_t run_ticks; /* no time, and no number of pairs, can be above this */
};

static int damaged(struct pmg_region_records *records, const char *what)
{
	if (!records->damage)
		records->damage = what;
	return 0;
}

static size_t block_size(size_t content)
{
	return (content + BLOCK_ALIGNMENT - 1) / BLOCK_ALIGNMENT * BLOCK_ALIGNMENT;
}

static int read_name(struct reader *reader, uint32_t offset, size_t size)
{
	struct pmg_region_records *records = reader->records;
	const struct pmg_name *live = (const void *)(reader->area + offset);
	const size_t header = sizeof(*live);

	if (size > block_size(header + PMG_MAX_REGION_NAME + 1))
		return damaged(records, "a name is too long");
	char *text PMG_AUTO_FREE = malloc(size - header);
	if (!text)
		return -ENOMEM;
	memcpy(text, reader->area + offset + header, size - header);
	if (block_size(header + strnlen(text, size - header) + 1) != size)
		return damaged(records, "a name does not fit its block");

	struct pmg_copied_name *name = PMG_APPEND(records->names, records->n_names);
	if (!name)
		return -ENOMEM;
	*name = (struct pmg_copied_name){ PMG_TAKE(text), offset,
					  LOAD(live->is_of_empty_pairs) != 0 };
	return 0;
}

static int compare_offset(const void *offset, const void *name)
{
	return PMG_COMPARE(*(const uint32_t *)offset,
			   ((const struct pmg_copied_name *)name)->offset);
}

/* Fills in whose the record is. False if the layout has no such header. */
static bool identify(const struct reader *reader, const struct pmg_record *header, size_t size,
		     struct pmg_region_record *record)
{
	const struct pmg_region_records *records = reader->records;
	const struct pmg_layout *layout = reader->layout;
	const struct pmg_selection *selection = layout->lease->selection;
	const struct pmg_copied_name *name =
		records->n_names ? bsearch(&header->name, records->names, records->n_names,
					   sizeof(*name), compare_offset)
				 : NULL;

	if (!name || header->scope >= PMG_N_SCOPES || header->pass >= layout->image->n_passes ||
	    header->domain >= PMG_TURN)
		return false;

	bool of_thread = header->scope == PMG_SCOPE_CPU;
	int domain_index = pmg_selection_find(selection, header->scope, header->domain);
	size_t n = 0;
	if (domain_index >= 0) {
		uint32_t cpu =
			selection->domains[header->scope][domain_index].cpu->domain[PMG_SCOPE_CPU];
		n = pmg_layout_view(layout, header->pass, cpu)->parts[header->scope].n;
	}
	*record = (struct pmg_region_record){
		.name = (uint32_t)(name - records->names),
		.pass = header->pass,
		.scope = header->scope,
		.domain = header->domain,
		.domain_index =
			domain_index >= 0 ? (uint32_t)domain_index : WIRE_MAX_CPUS + header->domain,
		.thread = header->thread,
		.pid = header->pid,
		.least_pair_ticks = header->least_pair_ticks,
		.measured = domain_index >= 0,
		.by_socket = header->path == PMG_PATH_SOCKET,
	};
	return header->n == n && (of_thread || (n && !header->thread)) &&
	       size == block_size(pmg_record_size(header->scope, n));
}

/* The row that is valid stays as it is until the number of calls changes. */
static void copy_sums(const struct pmg_record *live, size_t n, struct pmg_region_record *record,
		      uint64_t *sums)
{
	for (int tries = 0; tries < MAX_COPY_TRIES; tries++) {
		uint64_t calls = record->pairs[PMG_PAIRS_CALLS] = LOAD(live->calls);
		const uint64_t *valid = &live->rows[pmg_sums_index(n, calls)];

		record->ticks = calls ? LOAD(valid[0]) : 0;
		for (size_t i = 0; i < n; i++)
			sums[i] = calls ? LOAD(valid[i + 1]) : 0;
		record->lost = LOAD(live->lost);
		if (record->scope != PMG_SCOPE_CPU)
			record->unread_ticks = LOAD(live->unread_ticks);
		record->longest = LOAD(live->longest);
		record->first_tick = LOAD(live->first_tick);
		record->last_tick = LOAD(live->last_tick);
		record->restless = LOAD(live->calls) != calls;
		if (!record->restless)
			return;
	}
}

static bool is_plausible(const struct reader *reader, const struct pmg_record *header,
			 const struct pmg_region_record *record)
{
	for (size_t i = 0; i < PMG_N_PAIRS; i++)
		if (record->pairs[i] > reader->run_ticks)
			return false;
	if (record->ticks > reader->run_ticks || record->longest > reader->run_ticks ||
	    record->unread_ticks > reader->run_ticks || header->lost > 1)
		return false;
	/* A crash can fall between counting a pre-emption and counting its pair. */
	return record->scope != PMG_SCOPE_CPU ||
	       (header->open <= 1 && header->preempted <= header->calls + 1 &&
		(record->by_socket || header->path == reader->layout->image->path));
}

/* Only the time of a region with several threads rests on these, and it can do without them. */
static void check_ticks(const struct reader *reader, struct pmg_region_record *record)
{
	uint64_t start = reader->layout->image->start_ticks;

	if (record->pairs[PMG_PAIRS_CALLS] && record->first_tick >= start &&
	    record->first_tick <= record->last_tick &&
	    record->last_tick - start <= reader->run_ticks)
		return;
	record->first_tick = 0;
	record->last_tick = 0;
}

static int read_record(struct reader *reader, uint32_t offset, size_t size)
{
	struct pmg_region_records *records = reader->records;
	const struct pmg_record *live = (const void *)(reader->area + offset);
	struct pmg_record header;
	struct pmg_region_record record;

	if (size < sizeof(header))
		return damaged(records, "a record is cut short");
	memcpy(&header, live, sizeof(header));
	if (!identify(reader, &header, size, &record))
		return damaged(records, "a record belongs to nothing that was measured");

	record.sums = records->n_sums;
	if (!PMG_EXTEND(records->sums, records->n_sums, header.n))
		return -ENOMEM;
	copy_sums(live, header.n, &record, &records->sums[record.sums]);
	check_ticks(reader, &record);
	header.calls = record.pairs[PMG_PAIRS_CALLS];
	record.pairs[PMG_PAIRS_MIGRATED] = header.migrated;
	record.pairs[PMG_PAIRS_PREEMPTED] = header.preempted;
	record.pairs[PMG_PAIRS_UNWATCHED] = header.unwatched;
	record.pairs[PMG_PAIRS_SWITCHED] = header.switched;
	record.pairs[PMG_PAIRS_RESTARTED] = header.restarted;
	record.pairs[PMG_PAIRS_UNMATCHED] = header.unmatched;
	record.pairs[PMG_PAIRS_OPEN] = header.open;
	if (!is_plausible(reader, &header, &record))
		return damaged(records, "a record holds impossible numbers");

	struct pmg_region_record *copy = records->names[record.name].is_of_empty_pairs
						 ? PMG_APPEND(records->empty, records->n_empty)
						 : PMG_APPEND(records->items, records->n_items);
	if (!copy)
		return -ENOMEM;
	*copy = record;
	return 0;
}

static int read_blocks(struct reader *reader, uint32_t end)
{
	uint32_t offset = reader->layout->image->first_block;
	int r = 0;

	if (end < offset || end > PMG_AREA_SIZE || end % BLOCK_ALIGNMENT)
		return damaged(reader->records, "its end is out of place");
	while (offset < end && r == 0) {
		struct pmg_block block;
		memcpy(&block, reader->area + offset, sizeof(block));
		if (!block.size || block.size % BLOCK_ALIGNMENT || block.size > end - offset)
			return damaged(reader->records, "a block has an impossible size");

		if (block.kind == PMG_BLOCK_NAME)
			r = read_name(reader, offset, block.size);
		else if (block.kind == PMG_BLOCK_RECORD)
			r = read_record(reader, offset, block.size);
		else
			damaged(reader->records, "a block is of no known kind");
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

/* Putting the items in order */

static int compare_keys(const uint64_t (*keys)[2], size_t n)
{
	for (size_t i = 0; i < n; i++)
		if (keys[i][0] != keys[i][1])
			return PMG_COMPARE(keys[i][0], keys[i][1]);
	return 0;
}

/* A thread's first record with a pair comes first. Sums were stored in the order of first use. */
static int by_first_use(const void *left, const void *right)
{
	const struct pmg_region_record *a = left, *b = right;
	const uint64_t keys[][2] = {
		{ a->scope, b->scope },
		{ a->thread, b->thread },
		{ !a->pairs[PMG_PAIRS_CALLS], !b->pairs[PMG_PAIRS_CALLS] },
		{ !a->measured, !b->measured },
		{ a->sums, b->sums },
		{ a->domain_index, b->domain_index },
	};

	return compare_keys(PMG_TABLE(keys));
}

static int by_home(const void *left, const void *right)
{
	const struct pmg_region_record *a = left, *b = right;
	const uint64_t keys[][2] = {
		{ a->scope, b->scope },
		{ a->home, b->home },
		{ a->thread, b->thread },
	};

	return compare_keys(PMG_TABLE(keys));
}

static int by_region(const void *left, const void *right)
{
	const struct pmg_region_record *a = left, *b = right;
	const uint64_t keys[][2] = {
		{ a->name, b->name },
		{ a->pass, b->pass },
		{ a->scope, b->scope },
		{ a->thread, b->thread },
		{ a->domain_index, b->domain_index },
	};

	return compare_keys(PMG_TABLE(keys));
}

static void number_threads(struct pmg_region_record *items, size_t n)
{
	qsort(items, n, sizeof(*items), by_first_use);
	for (size_t i = 0; i < n; i++)
		items[i].home = i && items[i].thread == items[i - 1].thread ? items[i - 1].home
									    : items[i].domain_index;

	qsort(items, n, sizeof(*items), by_home);
	uint32_t number = 0, last = items[0].thread;
	for (size_t i = 0; i < n && items[i].scope == PMG_SCOPE_CPU; i++) {
		number += items[i].thread != last;
		last = items[i].thread;
		items[i].thread = number;
	}
}

/* A domain's record is made before its first thread's, so a crash can leave one on its own. */
static int find_regions(struct pmg_region_records *records)
{
	struct pmg_region_record *items = records->items;
	struct pmg_span *region = NULL;

	records->regions = calloc(records->n_items, sizeof(*records->regions));
	if (!records->regions)
		return -ENOMEM;
	number_threads(items, records->n_items);
	qsort(items, records->n_items, sizeof(*items), by_region);

	for (size_t i = 0; i < records->n_items; i++) {
		if (i && by_region(&items[i - 1], &items[i]) == 0)
			damaged(records, "a record comes twice");
		if (region && items[region->first].name == items[i].name &&
		    items[region->first].pass == items[i].pass) {
			region->n++;
		} else if (items[i].scope == PMG_SCOPE_CPU) {
			region = &records->regions[records->n_regions++];
			*region = (struct pmg_span){ i, 1 };
		}
	}
	return 0;
}

struct pmg_span pmg_thread_records(const struct pmg_region_records *records, size_t index)
{
	struct pmg_span all = records->regions[index];
	size_t n = 0;

	while (n < all.n && records->items[all.first + n].scope == PMG_SCOPE_CPU)
		n++;
	return (struct pmg_span){ all.first, n };
}

int pmg_records_copy(struct pmg_region_records *records, const struct pmg_layout *layout,
		     const struct pmg_area *area)
{
	const struct pmg_area *image = layout->image;
	uint64_t ticks, ns;

	pmg_clocks_read(&ticks, &ns);
	ticks -= image->start_ticks;
	ns -= image->start_ns;
	*records = (struct pmg_region_records){
		.seconds_per_tick = ticks ? (double)ns / 1e9 / (double)ticks : 0,
		.n_processes = LOAD(area->n_processes),
		.n_dropped = LOAD(area->n_dropped),
		.other_version = LOAD(area->other_version),
	};
	/* The margin is for descendants that go on while we read. */
	struct reader reader = { records, layout, (const char *)area, 2 * ticks + UINT32_MAX };

	if (!directions_are_intact(area, image))
		damaged(records, "the list of counters was overwritten");
	int r = read_blocks(&reader, LOAD(area->end));
	return r == 0 && records->n_items ? find_regions(records) : r;
}

void pmg_records_clear(struct pmg_region_records *records)
{
	for (size_t i = 0; i < records->n_names; i++)
		free(records->names[i].text);
	free(records->names);
	free(records->items);
	free(records->empty);
	free(records->sums);
	free(records->regions);
	*records = (struct pmg_region_records){ 0 };
}
