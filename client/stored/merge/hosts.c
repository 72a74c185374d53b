/* Finds the node that a rank ran on, and sorts its readings into what is known of that node. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "client/stored/merge/merge.h"

/* Below this many sightings, compacting them saves too little. */
#define FEW_SIGHTINGS 64

void pmg_clear_host(struct merging_host *host)
{
	free(PMG_TAKE(host->windows));
	free(PMG_TAKE(host->places));
	free(PMG_TAKE(host->sightings));
}

/* When a rank was measured, by its daemon's clock. */
static struct pmg_window window_of(const struct pmg_result *rank)
{
	int64_t length = llround(rank->run.seconds * 1e9);
	int64_t end = (int64_t)rank->hosts->end_ns;

	if (end < length)
		end = length;
	return (struct pmg_window){ end - length, end, length };
}

static bool overlaps(const struct merging_host *host, struct pmg_window window)
{
	return host->n_windows && window.first_ns < host->last_ns &&
	       host->first_ns < window.last_ns;
}

/* Which node */

static struct merging_host *named(struct pmg_merge *merge, const char *name)
{
	const struct name *found = pmg_find_name(&merge->host_names, name);

	return found ? merge->hosts[found->index] : NULL;
}

static struct merging_host *new_host(struct pmg_merge *merge, const char *name)
{
	struct merging_host *host;
	struct merging_host **listed;

	if (!PMG_ARENA_ARRAY(&merge->arena, host, 1))
		return NULL;
	listed = PMG_RESULT_APPEND(merge->result, merge->hosts, merge->n_hosts);
	if (!listed)
		return NULL;
	*listed = host;
	host->index = merge->n_hosts - 1;
	host->host.name = pmg_arena_text(&merge->result->arena, name);
	return host;
}

/*
 * A node is what its daemon says it is: containers have host names of their own, and two nodes can
 * share one. A daemon that was restarted tells the same node as before, but two never run at once.
 * Only a rank that measured nothing has to go by the name.
 */
struct merging_host *pmg_find_host(struct pmg_merge *merge, const struct pmg_result *rank,
				   bool has_measured)
{
	const struct pmg_host *told = rank->hosts;
	struct pmg_arena *arena = &merge->arena;
	const char *by_daemon = pmg_arena_format(arena, "daemon %" PRIx64, told->daemon);
	const char *by_node =
		pmg_arena_format(arena, "node %" PRIx64 " %s", told->node, told->name);
	const char *by_name = pmg_arena_format(arena, "name %s", told->name);
	struct merging_host *host = told->daemon ? named(merge, by_daemon) : NULL;

	if (!host && (told->node || !told->daemon)) {
		host = named(merge, by_node);
		if (host && told->daemon && overlaps(host, window_of(rank)))
			host = NULL;
	}
	if (!host) {
		host = named(merge, by_name);
		if (host && host->file && has_measured)
			host = NULL;
	}
	host = host ?: new_host(merge, told->name);
	if (!host)
		return NULL;

	pmg_add_name(merge, &merge->host_names, by_daemon, host->index);
	pmg_add_name(merge, &merge->host_names, by_node, host->index);
	pmg_add_name(merge, &merge->host_names, by_name, host->index);
	return host;
}

/* Its CPUs and its time */

static bool meet_host(struct pmg_merge *merge, struct merging_host *host,
		      const struct pmg_host *told)
{
	struct pmg_host before = host->host;

	host->host = *told;
	host->host.name = before.name;
	host->host.n_ranks = before.n_ranks;
	host->host.work.command_seconds = 0;
	if (!pmg_host_make_cpus(&host->host, told->n_cpus, &merge->result->arena))
		return false;
	for (size_t i = 0; i < told->n_cpus; i++)
		host->host.cpus[i].cpu = told->cpus[i].cpu;
	return true;
}

/* Ranks that share a CPU take each other's work for a stranger's, so there the host's sums decide.
 */
static void add_measurement(struct pmg_host_cpu *cpu, bool is_overlapping, const char *disagreement)
{
	cpu->is_shared |= cpu->is_measured && is_overlapping;
	cpu->is_measured = true;
	if (cpu->is_shared)
		cpu->disagreement = NULL;
	else if (disagreement)
		cpu->disagreement = disagreement;
}

/* Ranks that overlap have seen some of the same busy time, and nothing tells how much. */
static bool add_cpus(struct merging_host *host, const struct pmg_host *told, bool is_overlapping,
		     const char *disagreement)
{
	for (const struct pmg_host_cpu *seen = told->cpus; seen < told->cpus + told->n_cpus;
	     seen++) {
		struct pmg_host_cpu *cpu =
			pmg_host_cpu(&host->host, seen->cpu.domain[PMG_SCOPE_CPU]);

		if (!cpu ||
		    memcmp(cpu->cpu.domain, seen->cpu.domain, sizeof(cpu->cpu.domain)) != 0) {
			if (seen->is_measured)
				return false;
			continue;
		}
		if (seen->is_measured)
			add_measurement(cpu, is_overlapping, disagreement);
		cpu->most_busy += seen->most_busy;
		if (is_overlapping)
			cpu->least_busy = fmax(cpu->least_busy, seen->least_busy);
		else
			cpu->least_busy += seen->least_busy;
	}
	host->host.work.is_known &= told->work.is_known;
	host->host.work.is_of_cpus &= told->work.is_of_cpus;
	host->host.work.command_seconds += told->work.command_seconds;
	return true;
}

static void add_window(struct pmg_merge *merge, struct merging_host *host, struct pmg_window window)
{
	if (!host->n_windows || window.first_ns < host->first_ns)
		host->first_ns = window.first_ns;
	if (window.last_ns > host->last_ns)
		host->last_ns = window.last_ns;

	struct pmg_window *added = PMG_RESULT_APPEND(merge->result, host->windows, host->n_windows);
	if (added)
		*added = window;
}

/* Its readings */

struct adding {
	struct pmg_merge *merge;
	struct merging_host *host;
	const struct pmg_result *rank;
	struct pmg_window window; /* of the rank's run */
	uint32_t first_thread;	  /* the number that the rank's thread 0 has on the host */
};

/* Returns the index of the first. */
static size_t add_own_places(struct adding *a, const struct pmg_section *section, uint32_t number)
{
	struct merging_host *host = a->host;
	size_t first = host->n_places;

	for (size_t i = 0; i < section->n_places; i++) {
		struct own_place *own =
			PMG_RESULT_APPEND(a->merge->result, host->places, host->n_places);

		if (!own)
			break;
		*own = (struct own_place){ number, .place = section->places[i] };
		own->place.thread += a->first_thread;
		if (own->place.thread >= host->n_threads && number != WHOLE_RUN)
			host->n_threads = own->place.thread + 1;
		if (number == WHOLE_RUN)
			own->place.thread = (uint32_t)host->n_windows;

		/* A thread that does not tell when it was in the region was so during its rank's
		 * run. */
		if (!own->place.last_ns)
			own->place.last_ns = a->window.length_ns;
		own->place.first_ns += a->window.first_ns;
		own->place.last_ns += a->window.first_ns;
	}
	return first;
}

/* When any of these places of the host was in its region. */
static struct pmg_window bounds_of(const struct merging_host *host, size_t first)
{
	struct pmg_window bounds = { INT64_MAX, 0 };

	for (size_t i = first; i < host->n_places; i++) {
		const struct pmg_place *place = &host->places[i].place;

		if (pmg_has_pairs(place) && place->first_ns < bounds.first_ns)
			bounds.first_ns = place->first_ns;
		if (pmg_has_pairs(place) && place->last_ns > bounds.last_ns)
			bounds.last_ns = place->last_ns;
	}
	return bounds;
}

static void add_section(struct adding *a, const struct pmg_section *section, uint32_t number)
{
	struct pmg_result *result = a->merge->result;
	struct merging_host *host = a->host;
	bool has_own_places = number != WHOLE_RUN || pmg_result_follows_threads(a->rank);
	size_t first_place = has_own_places ? add_own_places(a, section, number) : 0;
	struct pmg_window bounds = number == WHOLE_RUN ? a->window : bounds_of(host, first_place);

	for (size_t i = 0; i < section->n_readings; i++) {
		const struct pmg_reading *reading = &section->readings[i];
		unsigned scope = result->schema->columns[reading->column].scope;
		struct pmg_sighting *seen =
			PMG_RESULT_APPEND(result, host->sightings, host->n_sightings);

		if (!seen)
			return;
		*seen = (struct pmg_sighting){
			.reading = pmg_result_keep_reading(result, *reading),
			.daemon = a->rank->hosts->daemon,
			.section = number,
			.domain = pmg_place_id(&section->places[reading->place], scope),
		};
		if (has_own_places && !pmg_is_shared_scope(scope))
			seen->domain = (uint32_t)(first_place + reading->place);

		seen->start_ns = reading->end_ns - reading->wall_ns;
		if (!reading->end_ns) {
			seen->start_ns = (uint64_t)bounds.first_ns;
			seen->reading.end_ns = (uint64_t)bounds.last_ns;
		}
	}
}

/* Returns the region's number among the job's sections. */
static uint32_t visit_region(struct pmg_merge *merge, const struct pmg_section *visited)
{
	struct pmg_result *result = merge->result;
	const char *name = pmg_arena_format(&merge->arena, "%u %s", visited->pass, visited->name);
	const struct name *known = pmg_find_name(&merge->region_names, name);
	size_t index = known ? known->index : result->n_regions;

	if (!known) {
		if (!PMG_RESULT_APPEND(result, result->regions, result->n_regions))
			return WHOLE_RUN;
		result->regions[index].name = pmg_arena_text(&result->arena, visited->name);
		result->regions[index].pass = visited->pass;
		pmg_add_name(merge, &merge->region_names, name, index);
	}

	struct pmg_section *region = &result->regions[index];
	struct pmg_visit *visit =
		visited->pairs.calls ? PMG_RESULT_APPEND(result, region->visits, region->n_visits)
				     : NULL;
	if (visit)
		*visit = (struct pmg_visit){ result->job->n_ranks - 1, visited->pairs.calls,
					     visited->seconds };
	return (uint32_t)index + 1;
}

int pmg_add_to_host(struct pmg_merge *merge, struct merging_host *host,
		    const struct pmg_result *rank, const char *path, struct pmg_error *err)
{
	struct adding a = { merge, host, rank, window_of(rank), host->n_threads };
	const struct pmg_host *told = rank->hosts;

	if (!host->file && !meet_host(merge, host, told))
		return pmg_no_memory(err);
	host->file = host->file ?: path;
	if (told->n_passes != host->host.n_passes || !told->n_runs != !host->host.n_runs)
		return pmg_fail(err, -EINVAL,
				"%s splits the events into other passes than %s of the same host; "
				"report them apart",
				path, host->file);
	if (!add_cpus(host, told, overlaps(host, a.window),
		      pmg_host_disagreement(told, &merge->result->arena)))
		return pmg_fail(err, -EINVAL,
				"%s has other CPUs than %s of the same host; is a file damaged?",
				path, host->file);

	add_section(&a, &rank->run, WHOLE_RUN);
	for (size_t i = 0; i < rank->n_regions && !merge->result->arena.out_of_memory; i++)
		add_section(&a, &rank->regions[i], visit_region(merge, &rank->regions[i]));
	add_window(merge, host, a.window);
	host->host.longest_rank_seconds = fmax(host->host.longest_rank_seconds, rank->run.seconds);

	/* Ranks that share their tallies then take the room of two or three. */
	if (host->n_sightings > 2 * host->n_compacted + FEW_SIGHTINGS) {
		host->n_sightings =
			pmg_compact_sightings(host->sightings, host->n_sightings,
					      merge->result->schema, &merge->shared_scopes);
		host->n_compacted = host->n_sightings;
	}
	return 0;
}
