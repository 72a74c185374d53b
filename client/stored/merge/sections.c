/* Puts the hosts in order, and gives the job's sections the places and joined readings of each. */
#include <math.h>
#include <string.h>

#include "client/stored/merge/merge.h"

struct host_joiner {
	struct pmg_merge *merge;
	struct pmg_result *result;
	struct merging_host *host;
	size_t *first_places; /* for each section: where the places of the host begin */
	/* For the section and scope at hand: the place that shows each domain, by its number. */
	uint32_t place_of[WIRE_MAX_CPUS];
};

static struct pmg_section *section_at(struct pmg_result *result, size_t number)
{
	return number == WHOLE_RUN ? &result->run : &result->regions[number - 1];
}

/* Returns its index. */
static uint32_t add_place(struct host_joiner *j, struct pmg_section *section,
			  struct pmg_place place)
{
	struct pmg_place *added = PMG_RESULT_APPEND(j->result, section->places, section->n_places);

	place.host = (uint32_t)j->host->index;
	if (added)
		*added = place;
	return (uint32_t)section->n_places - 1;
}

static void add_places(struct host_joiner *j)
{
	const struct pmg_schema *schema = j->result->schema;
	const struct pmg_host *host = &j->host->host;

	j->first_places[WHOLE_RUN] = j->result->run.n_places;
	for (size_t i = 0; i < host->n_cpus; i++)
		if (host->cpus[i].is_measured)
			add_place(j, &j->result->run,
				  (struct pmg_place){ .cpu = host->cpus[i].cpu });
	/* Software events beside the daemon's are added up for the host. */
	if (schema->columns[schema->n_events - 1].scope == PMG_SCOPE_COMMAND &&
	    !pmg_result_follows_threads(j->result))
		add_place(j, &j->result->run, (struct pmg_place){ .kind = PMG_PLACE_ANY_CPU });

	for (struct own_place *own = j->host->places; own < j->host->places + j->host->n_places;
	     own++) {
		struct pmg_section *section = section_at(j->result, own->section);

		if (!section->n_places ||
		    section->places[section->n_places - 1].host != j->host->index)
			j->first_places[own->section] = section->n_places;
		own->index = add_place(j, section, own->place);
	}
}

/* A domain is shown by its first place that has a pair, or else by its first. */
static void map_domains(struct host_joiner *j, uint32_t number, unsigned scope)
{
	const struct pmg_section *section = section_at(j->result, number);
	const struct pmg_place *places = section->places;

	for (int needs_pairs = 0; needs_pairs <= 1; needs_pairs++)
		for (size_t i = section->n_places; i-- > j->first_places[number];)
			if (pmg_place_has_scope(&places[i], scope) &&
			    (!needs_pairs || pmg_has_pairs(&places[i])))
				j->place_of[pmg_place_id(&places[i], scope)] = (uint32_t)i;
}

static void add_readings(struct host_joiner *j)
{
	const struct pmg_sighting *seen = j->host->sightings;
	size_t n = j->host->n_sightings;

	for (size_t first = 0, end = 0; first < n; first = end) {
		uint32_t number = seen[first].section;
		struct pmg_section *section = section_at(j->result, number);
		const struct pmg_column *column =
			&j->result->schema->columns[seen[first].reading.column];
		bool is_own = !pmg_is_shared_scope(column->scope) &&
			      (number != WHOLE_RUN || pmg_result_follows_threads(j->result));

		if (!is_own && (first == 0 || seen[first - 1].section != number ||
				seen[first - 1].reading.column != seen[first].reading.column))
			map_domains(j, number, column->scope);
		while (end < n && pmg_is_same_counter(&seen[first], &seen[end]))
			end++;

		struct pmg_reading *reading =
			PMG_RESULT_APPEND(j->result, section->readings, section->n_readings);
		if (!reading)
			return;
		*reading =
			pmg_join_sightings(&seen[first], end - first, column, number != WHOLE_RUN);
		reading->place = is_own ? j->host->places[seen[first].domain].index
					: j->place_of[seen[first].domain];
	}
}

static void count_measured(const struct pmg_host *host, struct pmg_job *job)
{
	struct wire_cpuset cores = { 0 }, sockets = { 0 };

	for (const struct pmg_host_cpu *cpu = host->cpus; cpu < host->cpus + host->n_cpus; cpu++) {
		if (!cpu->is_measured)
			continue;
		job->n_cpus++;
		wire_cpuset_add(&cores, cpu->cpu.domain[PMG_SCOPE_CORE]);
		wire_cpuset_add(&sockets, cpu->cpu.domain[PMG_SCOPE_SOCKET]);
	}
	job->n_cores += wire_cpuset_count(&cores);
	job->n_sockets += wire_cpuset_count(&sockets);
}

static void join_host(struct host_joiner *j)
{
	struct merging_host *host = j->host;
	struct pmg_result *result = j->result;
	int64_t nanoseconds = pmg_time_of_windows(host->windows, host->n_windows);

	result->arena.out_of_memory |= nanoseconds < 0;
	host->host.seconds = (double)nanoseconds / 1e9;
	result->run.seconds = fmax(result->run.seconds, host->host.seconds);
	count_measured(&host->host, result->job);

	host->n_sightings = pmg_compact_sightings(host->sightings, host->n_sightings,
						  result->schema, &j->merge->shared_scopes);
	add_places(j);
	if (!result->arena.out_of_memory)
		add_readings(j);
	pmg_clear_host(host);
}

/* The order of the hosts */

static int compare_hosts(const void *left, const void *right)
{
	const struct merging_host *const *a = left, *const *b = right;

	return strverscmp((*a)->host.name, (*b)->host.name)
		       ?: PMG_COMPARE((*a)->index, (*b)->index);
}

/* Nodes that share a name are told apart as "name (2)". */
static int sort_hosts(struct pmg_merge *merge)
{
	struct pmg_result *result = merge->result;
	size_t *new_index PMG_AUTO_FREE = calloc(merge->n_hosts + 1, sizeof(*new_index));
	const char *last_name = NULL;
	size_t n_namesakes = 0;

	if (!new_index)
		return -ENOMEM;
	qsort(merge->hosts, merge->n_hosts, sizeof(*merge->hosts), compare_hosts);
	for (size_t i = 0; i < merge->n_hosts; i++) {
		struct merging_host *host = merge->hosts[i];

		new_index[host->index] = i;
		host->index = i;
		n_namesakes =
			last_name && strcmp(last_name, host->host.name) == 0 ? n_namesakes + 1 : 1;
		last_name = host->host.name;
		if (n_namesakes > 1)
			host->host.name = pmg_arena_format(&result->arena, "%s (%zu)", last_name,
							   n_namesakes);
	}
	for (size_t i = 0; i < result->job->n_ranks; i++)
		result->job->ranks[i].host = new_index[result->job->ranks[i].host];
	return 0;
}

static int check_sections(struct pmg_result *result, struct pmg_error *err)
{
	pmg_section_sort(&result->run);
	int r = pmg_section_check(result, &result->run);

	for (size_t i = 0; i < result->n_regions && r == 0; i++)
		r = pmg_region_sum_up(&result->regions[i], result->schema)
			    ?: pmg_section_check(result, &result->regions[i]);
	if (r == -EINVAL)
		return pmg_fail(err, r,
				"ranks of one host split the events into different passes; report "
				"them apart");
	return r < 0 ? pmg_no_memory(err) : 0;
}

int pmg_join_hosts(struct pmg_merge *merge, struct pmg_error *err)
{
	struct pmg_result *result = merge->result;
	size_t *first_places PMG_AUTO_FREE = calloc(result->n_regions + 1, sizeof(*first_places));
	struct host_joiner j = { merge, result, .first_places = first_places };

	if (!first_places || sort_hosts(merge) < 0 ||
	    !PMG_EXTEND(result->hosts, result->n_hosts, merge->n_hosts))
		return pmg_no_memory(err);

	for (size_t i = 0; i < merge->n_hosts && !result->arena.out_of_memory; i++) {
		j.host = merge->hosts[i];
		if (j.host->file)
			join_host(&j);
		result->hosts[i] = j.host->host;
	}
	return result->arena.out_of_memory ? pmg_no_memory(err) : check_sections(result, err);
}
