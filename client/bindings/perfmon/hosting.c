#include "client/bindings/perfmon/hosting.h"

#include <unistd.h>

#include "client/bindings/perfmon/marker_file.h"
#include "client/bindings/perfmon/sets.h"
#include "client/regions/regions.h"

static struct {
	struct pmg_session *session;
	struct pmg_regions *regions; /* NULL unless markers are hosted */
	pid_t pid;		     /* a forked child leaves the file to this one */
} host;

static void stop_hosting(void)
{
	pmg_regions_free(PMG_TAKE(host.regions));
	pmg_session_free(PMG_TAKE(host.session));
}

static int open_session(void)
{
	char *parts PMG_AUTO_FREE = strdup(secure_getenv("LIKWID_EVENTS"));

	int r = parts ? pmg_session_open(NULL, &host.session, NULL) : -ENOMEM;
	r = r ?: pmg_session_set_cpus(host.session, secure_getenv("LIKWID_THREADS"), NULL);
	for (char *rest = parts; r == 0 && rest;)
		r = sheet_add_group(host.session, strsep(&rest, "|"), NULL);
	return r;
}

/* The markers look for their memory only once. Programs that this one starts must not find it. */
static bool hand_over(bool (*attach)(void))
{
	if (setenv(PMG_AREA_VARIABLE, host.regions->variable, 1) < 0)
		return false;
	bool is_attached = attach() && host.regions->area->n_processes > 0;
	unsetenv(PMG_AREA_VARIABLE);
	return is_attached;
}

void pmg_host_markers(bool (*attach)(void))
{
	const char *path = secure_getenv("LIKWID_FILEPATH");

	if (host.regions || !path || !secure_getenv("LIKWID_EVENTS") ||
	    !secure_getenv("LIKWID_THREADS"))
		return;
	/* The file of an earlier run must not pass for this one's. /dev/null gives EINVAL. */
	if (truncate(path, 0) < 0 && errno != ENOENT && errno != EINVAL)
		return;

	int r = open_session();
	r = r ?: pmg_regions_open(host.session, &host.regions, NULL);
	r = r ?: pmg_session_acquire(host.session, NULL);
	r = r ?: pmg_regions_share(host.regions, host.session, NULL);
	r = r ?: pmg_session_start(host.session, NULL);
	if (r < 0 || !hand_over(attach))
		stop_hosting();
	host.pid = getpid();
}

/* From the result to the file */

static int compare_cpus(const void *left, const void *right)
{
	const struct pmg_marked_thread *a = left, *b = right;

	return PMG_COMPARE(a->cpu, b->cpu);
}

static int add_group(struct pmg_marker_file *file, const struct pmg_section *section,
		     const struct sheet *sheet)
{
	struct pmg_marked_region *region =
		pmg_marker_file_add(file, section->name, (int)sheet->number - 1);

	if (!region)
		return -ENOMEM;
	region->n_events = sheet->events.n;
	for (size_t column = 0; column < sheet->n_columns; column++) {
		const struct pmg_place *place = &section->places[column];

		if (!pmg_has_pairs(place))
			continue;
		struct pmg_marked_thread *thread =
			pmg_marked_region_add(region, (int)sheet->cpus[column]);
		if (!thread)
			return -ENOMEM;
		thread->calls = place->pairs.calls;
		thread->seconds = place->seconds;
		for (size_t i = 0; i < sheet->events.n; i++)
			thread->values[i] = pmg_cell_value(sheet, &sheet->events.items[i], column);
	}
	qsort(region->threads, region->n_threads, sizeof(*region->threads), compare_cpus);
	return 0;
}

/* Each group has the rows of its set, by which a reader of the file names the values. */
static int add_region(struct pmg_marker_file *file, const struct pmg_result *result,
		      const struct pmg_section *section, const struct pmg_set_list *sets)
{
	struct pmg_span groups = pmg_section_groups(result, section);
	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);

	int r = pmg_evaluate(result, section, &numbers);
	for (size_t g = groups.first; r == 0 && g < pmg_span_end(groups); g++) {
		struct sheet sheet PMG_CLEANUP(sheet_clear) = { 0 };

		r = sheet_make(&sheet, pmg_session_lease(host.session), &numbers, g,
			       sets->items[g]->style);
		r = r ?: add_group(file, section, &sheet);
	}
	return r;
}

static int write_result(const struct pmg_result *result, enum pmg_set_rows rows, const char *path)
{
	struct pmg_marker_file file PMG_CLEANUP(pmg_marker_file_clear) = { 0 };
	struct pmg_set_list sets PMG_CLEANUP(pmg_set_list_clear) = { 0 };

	file.n_groups = result->schema->n_groups;
	int r = path ? pmg_set_list_of_markers(&sets, rows) : -EINVAL;
	if (r == 0 && sets.n != file.n_groups) /* the program has changed the variable */
		r = -EINVAL;
	for (size_t i = 0; r == 0 && i < result->n_regions; i++)
		if (result->regions[i].pairs.calls)
			r = add_region(&file, result, &result->regions[i], &sets);
	return r ?: pmg_marker_file_write(&file, path);
}

static bool is_hosting(void)
{
	return host.regions && host.pid == getpid();
}

int pmg_write_markers(const char *path)
{
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = NULL;

	if (!is_hosting())
		return -ENOTSUP;
	int r = pmg_regions_so_far(host.regions, host.session, &result, NULL);
	return r ?: write_result(result, PMG_ROWS_OF_MARKERS, path);
}

bool pmg_close_markers(void)
{
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = NULL;

	if (!is_hosting())
		return false;
	if (pmg_regions_finish(host.regions, host.session, &result, NULL) == 0)
		write_result(result, PMG_ROWS_OF_LIKWID, secure_getenv("LIKWID_FILEPATH"));
	stop_hosting();
	pmg_sets_leave_markers();
	return true;
}
