/* LIKWID's calls have no handle, so their state is here. None of it outlives perfmon_finalize(). */
#include "client/bindings/perfmon/sets.h"

#define MAX_SETS 64
#define NO_SET (-1)

static struct pmg_set_list all;
static struct pmg_set_list retired; /* the program may still hold their names */
static int active = NO_SET;

static enum {
	NO_MARKERS_YET,
	FOLLOWS_MARKERS, /* the sets are theirs, and so is the choice of the active one */
	DONE_WITH_MARKERS,
} marker_state;

/* Lists of sets */

void pmg_set_list_clear(struct pmg_set_list *sets)
{
	for (size_t i = 0; i < sets->n; i++)
		pmg_set_free(sets->items[i]);
	free(sets->items);
	free(sets->threads.cpus);
	*sets = (struct pmg_set_list){ 0 };
}

static int choose_threads(struct pmg_threads *threads, const int *cpus, int n)
{
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = NULL;
	struct wire_cpuset seen = { 0 };

	if (!cpus || n <= 0 || n > WIRE_MAX_CPUS)
		return -EINVAL;
	int r = pmg_session_open(NULL, &session, NULL);
	if (r < 0)
		return r;
	for (int i = 0; i < n; i++) {
		if (!pmg_machine_cpu(pmg_session_machine(session), cpus[i]) ||
		    wire_cpuset_has(&seen, cpus[i]))
			return -ERANGE;
		wire_cpuset_add(&seen, cpus[i]);
	}

	if (!PMG_EXTEND(threads->cpus, threads->n, n))
		return -ENOMEM;
	memcpy(threads->cpus, cpus, n * sizeof(*cpus));
	return 0;
}

/* Returns the number of the new set. */
static int add_set(struct pmg_set_list *sets, const char *events, enum pmg_set_rows rows)
{
	struct pmg_set *set;

	if (!sets->threads.n)
		return -EBADFD;
	if (sets->n == MAX_SETS)
		return -ENOSPC;
	int r = pmg_set_open(&sets->threads, events, rows, &set);
	if (r < 0)
		return r;

	struct pmg_set **added = PMG_APPEND(sets->items, sets->n);
	if (!added) {
		pmg_set_free(set);
		return -ENOMEM;
	}
	*added = set;
	return (int)sets->n - 1;
}

int pmg_set_list_of_markers(struct pmg_set_list *sets, enum pmg_set_rows rows)
{
	const char *list = secure_getenv("LIKWID_THREADS"),
		   *events = secure_getenv("LIKWID_EVENTS");

	if (!list || !events)
		return -EINVAL;
	int *cpus PMG_AUTO_FREE = calloc(WIRE_MAX_CPUS, sizeof(*cpus));
	char *parts PMG_AUTO_FREE = strdup(events);
	if (!cpus || !parts)
		return -ENOMEM;

	int n = cpustr_to_cpulist(list, cpus, WIRE_MAX_CPUS);
	int r = n < 0 ? n : choose_threads(&sets->threads, cpus, n);
	for (char *rest = parts; r >= 0 && rest;)
		r = add_set(sets, strsep(&rest, "|"), rows);
	return r < 0 ? r : 0;
}

/* The sets of markers */

static void take_sets_of_markers(enum pmg_set_rows rows)
{
	active = NO_SET;
	if (pmg_set_list_of_markers(&all, rows) < 0)
		pmg_set_list_clear(&all);
}

static bool is_being_marked(const struct pmg_set *set, pmg_marker_event_call *marker_event)
{
	const struct pmg_event_list *events = &pmg_set_group(set)->events;

	for (size_t i = 0; i < events->count; i++)
		if (strcmp(marker_event(i) ?: "", events->items[i].name) != 0)
			return false;
	return !marker_event(events->count);
}

/*
 * All processes under a wrapper share the current group, so this one's switches only tell apart
 * sets with the same events. There is no set if $LIKWID_EVENTS is not what the wrapper counts.
 */
static int find_marked_set(int n_switches, pmg_marker_event_call *marker_event)
{
	for (size_t i = 0; i < all.n; i++) {
		size_t number = ((size_t)n_switches + i) % all.n;

		if (is_being_marked(all.items[number], marker_event))
			return (int)number;
	}
	return NO_SET;
}

static void start_following(pmg_marker_event_call *marker_event)
{
	marker_state = DONE_WITH_MARKERS;
	if (all.threads.n)
		return;
	take_sets_of_markers(PMG_ROWS_OF_MARKERS);
	if (find_marked_set(0, marker_event) == NO_SET)
		pmg_set_list_clear(&all);
	else
		marker_state = FOLLOWS_MARKERS;
}

void pmg_sets_follow_markers(int n_switches, pmg_marker_event_call *marker_event)
{
	if (n_switches == PMG_NO_MARKERS)
		return;
	if (marker_state == NO_MARKERS_YET)
		start_following(marker_event);
	if (marker_state == FOLLOWS_MARKERS)
		active = find_marked_set(n_switches, marker_event);
}

static void retire_sets(void)
{
	retired = all;
	all = (struct pmg_set_list){ 0 };
	for (size_t i = 0; i < retired.n; i++)
		retired.items[i]->threads = &retired.threads;
}

void pmg_sets_leave_markers(void)
{
	if (marker_state == FOLLOWS_MARKERS) {
		retire_sets();
		take_sets_of_markers(PMG_ROWS_OF_LIKWID);
	}
	marker_state = DONE_WITH_MARKERS;
}

/* From here on the program chooses the sets itself. */
static void stop_following(void)
{
	if (marker_state == FOLLOWS_MARKERS)
		marker_state = DONE_WITH_MARKERS;
}

/* Measuring */

struct pmg_set *pmg_sets_find(int number)
{
	if (number < 0)
		number = active;
	return number >= 0 && (size_t)number < all.n ? all.items[number] : NULL;
}

void perfmon_finalize(void)
{
	perfmon_destroyMarkerResults();
	pmg_set_list_clear(&all);
	pmg_set_list_clear(&retired);
	active = NO_SET;
	stop_following();
}

int perfmon_init(int n_cpus, const int *cpus)
{
	/* A caller that gives up half-way does not finalize. */
	perfmon_finalize();
	return choose_threads(&all.threads, cpus, n_cpus);
}

int perfmon_addEventSet(const char *events)
{
	stop_following();
	return add_set(&all, events, PMG_ROWS_OF_LIKWID);
}

int perfmon_setupCounters(int set)
{
	struct pmg_set *old = pmg_sets_find(active), *new = pmg_sets_find(set);

	if (!new)
		return -ENOENT;
	stop_following();
	if (old && old != new)
		pmg_set_stop(old);
	if (set >= 0)
		active = set;
	return pmg_set_acquire(new);
}

int perfmon_startCounters(void)
{
	return active == NO_SET ? -EBADFD : pmg_set_start(all.items[active]);
}

int perfmon_stopCounters(void)
{
	return active == NO_SET ? -EBADFD : pmg_set_stop(all.items[active]);
}

int perfmon_switchActiveGroup(int set)
{
	if (set == active && set != NO_SET && !all.items[set]->was_refused)
		return 0;
	return perfmon_setupCounters(set) ?: perfmon_startCounters();
}

int perfmon_readGroupThreadCounters(int set, int thread)
{
	struct pmg_set *found = pmg_sets_find(set);

	if (!found)
		return -EBADFD;
	if (thread >= (int)all.threads.n)
		return -ERANGE;
	return pmg_set_read(found, thread < 0 ? PMG_ALL_THREADS : (size_t)thread);
}

int perfmon_readGroupCounters(int set)
{
	return perfmon_readGroupThreadCounters(set, -1);
}

int perfmon_readCounters(void)
{
	return perfmon_readGroupCounters(active);
}

int perfmon_readCountersCpu(int cpu)
{
	for (size_t thread = 0; thread < all.threads.n; thread++)
		if (all.threads.cpus[thread] == cpu)
			return perfmon_readGroupThreadCounters(active, (int)thread);
	return -ERANGE;
}

int perfmon_getNumberOfThreads(void)
{
	return all.threads.n ? (int)all.threads.n : -EBADFD;
}

int perfmon_getNumberOfGroups(void)
{
	return all.threads.n ? (int)all.n : -EBADFD;
}

int perfmon_getIdOfActiveGroup(void)
{
	return active;
}
