#include "client/bindings/perfmon/set.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "client/groups/keys.h"
#include "client/result/numbers.h"
#include "client/session/session.h"
#include "client/source/daemon/lease.h"

#define NO_EVENT (-1)

struct pmg_set {
	const struct pmg_threads *threads;
	struct pmg_session *session;
	bool acquired, started;
	int *events; /* for each position: the index into the group, or NO_EVENT */
	size_t n_positions;
	/* Of each scope, the CPUs that report for their domain. */
	struct wire_cpuset leaders[PMG_N_SCOPES];
	struct pmg_result *sample;  /* the last one, or NULL */
	struct pmg_numbers numbers; /* of that */
};

static void drop_sample(struct pmg_set *set)
{
	pmg_numbers_clear(&set->numbers);
	pmg_result_free(PMG_TAKE(set->sample));
}

void pmg_set_free(struct pmg_set *set)
{
	if (!set)
		return;
	/* Closing alone would leave the lease to a child that has been forked and not yet run. */
	if (set->acquired)
		pmg_set_stop(set);
	pmg_session_free(set->session);
	drop_sample(set);
	free(set->events);
	free(set);
}

static void set_freep(struct pmg_set **set)
{
	pmg_set_free(*set);
}

static size_t n_events(const struct pmg_set *set)
{
	return pmg_session_lease(set->session)->n_events;
}

static int choose_cpus(struct pmg_set *set)
{
	char *list PMG_AUTO_FREE = malloc(set->threads->n * sizeof(",-2147483648"));
	size_t length = 0;

	if (!list)
		return -ENOMEM;
	for (size_t i = 0; i < set->threads->n; i++)
		length += sprintf(list + length, i ? ",%d" : "%d", set->threads->cpus[i]);
	return pmg_session_set_cpus(set->session, list, NULL);
}

/* The collector looks for a socket's values on "Sn:0", which is also its first CPU in "N". */
static int choose_leaders(struct pmg_set *set)
{
	const struct pmg_selection *selection = pmg_session_selection(set->session);
	struct wire_cpuset led[PMG_N_SCOPES] = { 0 };
	struct pmg_cpulist *node PMG_AUTO_FREE = NULL;

	int r = pmg_cpulist_parse(selection->machine, "N", &node, NULL);
	if (r < 0)
		return r;
	/* "N" lacks CPUs outside the caller's cpuset, so the caller's own list follows. */
	for (size_t i = 0; i < node->n + set->threads->n; i++) {
		unsigned number =
			i < node->n ? node->cpus[i] : (unsigned)set->threads->cpus[i - node->n];
		if (pmg_selection_find(selection, PMG_SCOPE_CPU, number) < 0)
			continue;

		const struct pmg_cpu *cpu = pmg_machine_cpu(selection->machine, number);
		for (unsigned scope = 0; scope < PMG_N_SCOPES; scope++) {
			if (!wire_cpuset_has(&led[scope], cpu->domain[scope]))
				wire_cpuset_add(&set->leaders[scope], number);
			wire_cpuset_add(&led[scope], cpu->domain[scope]);
		}
	}
	return 0;
}

/* AMD's MERGE has a position and is no event. The events that were added come after the last. */
static int number_positions(struct pmg_set *set, const char *text)
{
	size_t event = 0;

	set->events = calloc(strlen(text) + n_events(set), sizeof(*set->events));
	if (!set->events)
		return -ENOMEM;
	for (const char *item = text; item; item = strchr(item, ',')) {
		item += strspn(item, ", \t");
		if (*item)
			set->events[set->n_positions++] =
				strncasecmp(item, "MERGE:", 6) == 0 ? NO_EVENT : (int)event++;
	}
	if (event > n_events(set))
		return -EINVAL;
	while (event < n_events(set))
		set->events[set->n_positions++] = (int)event++;
	return 0;
}

int pmg_set_open(const struct pmg_threads *threads, const char *events, struct pmg_set **out)
{
	/* Our groups, and perf's spellings, would not have the positions that the caller expects.
	 */
	if (!events || !strchr(events, ':') || strchr(events, '/'))
		return -EINVAL;

	struct pmg_set *set PMG_CLEANUP(set_freep) = calloc(1, sizeof(*set));
	if (!set)
		return -ENOMEM;
	set->threads = threads;

	int r = pmg_session_open(NULL, &set->session, NULL);
	r = r ?: choose_cpus(set);
	r = r ?: choose_leaders(set);
	r = r ?: pmg_session_set_background(set->session, true, NULL);
	r = r ?: pmg_session_add_group(set->session, events, NULL);
	if (r == 0 && pmg_session_needs_command(set->session))
		r = -EINVAL;
	r = r ?: number_positions(set, events);
	if (r < 0)
		return r;
	*out = PMG_TAKE(set);
	return 0;
}

static bool has_yielded(const struct pmg_section *run)
{
	for (size_t i = 0; i < run->n_readings; i++) {
		const struct pmg_reading *reading = &run->readings[i];

		if (reading->is_interrupted && reading->fault == PMG_FAULT_HELD &&
		    (reading->status != PMG_OK || reading->running_ns < reading->enabled_ns))
			return true;
	}
	return false;
}

/* The collector leaves NaN out of its totals, so a turn that a job has cut into fails as a whole.
 */
static int take_sample(struct pmg_set *set)
{
	drop_sample(set);
	set->sample = pmg_session_take_sample(set->session);
	if (set->sample && pmg_evaluate(set->sample, &set->sample->run, &set->numbers) == 0)
		return has_yielded(&set->sample->run) ? -EBUSY : 0;
	drop_sample(set);
	return -ENOMEM;
}

int pmg_set_acquire(struct pmg_set *set)
{
	int r = set->acquired ? 0 : pmg_session_acquire(set->session, NULL);

	set->acquired = r == 0;
	return r;
}

int pmg_set_start(struct pmg_set *set)
{
	int r = pmg_set_acquire(set);

	r = r ?: pmg_session_keep_samples(set->session, NULL);
	r = r ?: pmg_session_start(set->session, NULL);
	set->started = r == 0;
	drop_sample(set);
	return r;
}

int pmg_set_read(struct pmg_set *set)
{
	if (!set->started)
		return -EBADFD;
	pmg_session_sample(set->session);
	return take_sample(set);
}

int pmg_set_stop(struct pmg_set *set)
{
	struct pmg_result *whole PMG_CLEANUP(pmg_result_freep) = NULL;
	int r = pmg_session_finish(set->session, &whole, NULL);

	if (set->started)
		r = take_sample(set) ?: r;
	set->acquired = set->started = false;
	return r;
}

/* These calls have no way to say that a number is an estimate, so there are none. */
static double count_of(const struct pmg_set *set, int event, unsigned number)
{
	const struct pmg_selection *selection = pmg_session_selection(set->session);
	const struct pmg_cpu *cpu = pmg_machine_cpu(selection->machine, number);
	const struct pmg_breakdown *parts = &set->numbers.parts[event];
	const struct pmg_part *part = &parts->domains[pmg_selection_find(
		selection, parts->scope, cpu->domain[parts->scope])];

	if (part->is_lacking)
		return 0;
	if (part->number.status != PMG_OK)
		return NAN;
	return wire_cpuset_has(&set->leaders[parts->scope], number) ? part->number.value : 0;
}

double pmg_set_value(const struct pmg_set *set, size_t position, size_t thread)
{
	if (!set->sample || position >= set->n_positions || thread >= set->threads->n)
		return NAN;

	const struct pmg_event_list *events = &pmg_session_lease(set->session)->groups[0]->events;
	int event = set->events[position], cpu = set->threads->cpus[thread];
	if (event == NO_EVENT)
		return 0;
	if (!pmg_is_named_share(&events->items[event]))
		return count_of(set, event, cpu);

	/* To LIKWID, TMA0 to TMA7 are fractions of the slots. */
	int slots = pmg_find_slots(events, &events->items[event]);
	return slots < 0 ? NAN : count_of(set, event, cpu) / count_of(set, slots, cpu);
}

double pmg_set_seconds(const struct pmg_set *set)
{
	return set->sample ? set->sample->run.seconds : NAN;
}
