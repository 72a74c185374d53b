/* A job from the JSON that pmg_job_json() wrote. */
#include <string.h>

#include "client/stored/state.h"

static const char *kept(struct pmg_merge *merge, json_t *object, const char *key)
{
	return pmg_pool_text(&merge->pool, pmg_text_at(object, key));
}

static struct pmg_cell *read_cells(struct pmg_merge *merge, struct pmg_file *file, json_t *object)
{
	json_t *values = pmg_need_list(file, object, "values");
	struct pmg_cell *cells = pmg_pool_alloc(&merge->pool, merge->job.n_columns, sizeof(*cells));

	for (size_t i = 0; cells && i < merge->job.n_columns; i++)
		cells[i] =
			pmg_cell_kept(&merge->pool, pmg_need_cell(file, json_array_get(values, i)));
	return cells;
}

/* An index into @n items. */
static size_t need_index(struct pmg_file *file, json_t *object, const char *key, size_t n)
{
	if (!n)
		pmg_file_reject(file, key);
	return pmg_need_number(file, object, key, n ? n - 1 : 0);
}

static void read_hosts(struct pmg_merge *merge, struct pmg_file *file)
{
	struct pmg_job *job = &merge->job;
	json_t *hosts = pmg_need_list(file, file->root, "hosts");

	job->hosts = pmg_pool_alloc(&merge->pool, json_array_size(hosts), sizeof(*job->hosts));
	for (; job->hosts && job->n_hosts < json_array_size(hosts); job->n_hosts++) {
		json_t *json = json_array_get(hosts, job->n_hosts);
		job->hosts[job->n_hosts] =
			(struct pmg_host){ kept(merge, json, "host"), pmg_number_at(json, "ranks"),
					   pmg_need_real(file, json, "seconds"),
					   read_cells(merge, file, json) };
	}
}

static void read_parts(struct pmg_merge *merge, struct pmg_file *file, const char *key,
		       size_t first, size_t n_columns)
{
	struct pmg_job *job = &merge->job;
	size_t i, h = 0;
	json_t *json;

	json_array_foreach (json_object_get(file->root, key), i, json) {
		while (h < job->n_hosts &&
		       strcmp(job->hosts[h].name, pmg_text_at(json, "host")) != 0)
			h++;
		if (h == job->n_hosts) {
			pmg_file_reject(file, "host");
			return;
		}
		struct pmg_part *part =
			MERGE_APPEND(merge, job->hosts[h].parts, job->hosts[h].n_parts);
		if (part)
			*part = (struct pmg_part){
				first + need_index(file, json, "index", n_columns),
				pmg_need_number(file, json, "id", WIRE_MAX_CPUS - 1),
				pmg_number_at(json, "instance"), kept(merge, json, "counter"),
				pmg_cell_kept(&merge->pool, pmg_need_cell(file, json))
			};
	}
}

static void read_rank(struct pmg_merge *merge, struct pmg_file *file, json_t *json)
{
	struct pmg_job *job = &merge->job;
	struct pmg_rank *rank = MERGE_APPEND(merge, job->ranks, job->n_ranks);
	json_t *number = json_object_get(json, "rank");

	if (!rank)
		return;
	*rank = (struct pmg_rank){ .number = json_is_integer(number) ? json_integer_value(number)
								     : -1,
				   .host = need_index(file, json, "host_index", job->n_hosts),
				   .file = kept(merge, json, "file"),
				   .cpus = kept(merge, json, "cpus"),
				   .unmeasured = kept(merge, json, "unmeasured"),
				   .seconds = pmg_need_real(file, json, "seconds"),
				   .exit_status = (int)pmg_number_at(json, "exit_status"),
				   .totals = read_cells(merge, file, json) };
	job->n_unmeasured += *rank->unmeasured != 0;
}

static void read_region(struct pmg_merge *merge, struct pmg_file *file, json_t *json)
{
	struct pmg_job *job = &merge->job;
	struct pmg_job_region *region = MERGE_APPEND(merge, job->regions, job->n_regions);
	json_t *item;
	size_t i;

	if (!region)
		return;
	*region = (struct pmg_job_region){
		.name = kept(merge, json, "name"),
		.pass = (unsigned)pmg_number_at(json, "pass"),
		.n_threads = pmg_number_at(json, "threads"),
		.calls = pmg_number_at(json, "calls"),
		.migrated = pmg_number_at(json, "migrated"),
		.preempted = pmg_number_at(json, "preempted"),
		.preempted_is_unknown = pmg_flag_at(json, "preempted_at_least"),
		.totals = pmg_merge_read_totals(merge, file, json),
	};
	json_array_foreach (pmg_need_list(file, json, "visits"), i, item) {
		struct pmg_visit *visit = MERGE_APPEND(merge, region->visits, region->n_visits);
		if (visit)
			*visit = (struct pmg_visit){
				need_index(file, item, "rank_index", job->n_ranks),
				pmg_number_at(item, "calls"), pmg_need_real(file, item, "seconds")
			};
	}
}

static void read_ranges(struct pmg_merge *merge, json_t *list, struct pmg_ranks **ranges, size_t *n)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		struct pmg_ranks *range = MERGE_APPEND(merge, *ranges, *n);
		json_t *pair = json_array_get(list, i);
		if (range)
			*range = (struct pmg_ranks){ json_integer_value(json_array_get(pair, 0)),
						     json_integer_value(json_array_get(pair, 1)) };
	}
}

int pmg_merge_read_back(struct pmg_merge *merge, struct pmg_file *file, struct pmg_error *err)
{
	struct pmg_job *job = &merge->job;
	json_t *root = file->root, *merged = json_object_get(root, "merged"), *json;
	json_t *machine = json_object_get(root, "machine");
	size_t i;

	merge->is_read_back = true;
	job->arch = kept(merge, machine, "arch");
	job->brand = kept(merge, machine, "brand");
	job->seconds = pmg_need_real(file, root, "seconds");
	job->exit_status = (int)pmg_number_at(root, "exit_status");
	job->base_hz = pmg_number_at(root, "base_hz");
	job->n_cpus = pmg_number_at(merged, "cpus");
	job->n_cores = pmg_number_at(merged, "cores");
	job->n_sockets = pmg_number_at(merged, "sockets");
	pmg_merge_read_columns(merge, file);
	job->totals = pmg_merge_read_totals(merge, file, json_object_get(root, "totals"));
	read_hosts(merge, file);
	read_parts(merge, file, "counts", 0, merge->n_events);
	read_parts(merge, file, "metrics", merge->n_events, job->n_columns - merge->n_events);
	json_array_foreach (pmg_need_list(file, root, "ranks"), i, json)
		read_rank(merge, file, json);
	json_array_foreach (json_object_get(root, "region_totals"), i, json)
		read_region(merge, file, json);
	read_ranges(merge, json_object_get(merged, "missing"), &job->missing, &job->n_missing);
	read_ranges(merge, json_object_get(merged, "duplicates"), &job->duplicates,
		    &job->n_duplicates);
	json_array_foreach (json_object_get(merged, "warnings"), i, json) {
		const char **warning = MERGE_APPEND(merge, job->warnings, job->n_warnings);
		if (warning)
			*warning = pmg_pool_text(&merge->pool, json_string_value(json));
	}
	if (!job->n_ranks)
		pmg_file_reject(file, "ranks");
	return pmg_file_check(file, err);
}
