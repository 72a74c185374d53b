/* The calls that give a set's values and names. A negative index is out of range as a size_t. */
#include "client/bindings/perfmon/perfmon.h"
#include "client/bindings/perfmon/sets.h"

static const struct pmg_values no_values = { .seconds = NAN };

static const struct pmg_values *total_of(int number)
{
	const struct pmg_set *set = pmg_sets_find(number);

	return set ? &set->total : &no_values;
}

static const struct pmg_values *last_of(int number)
{
	const struct pmg_set *set = pmg_sets_find(number);

	return set ? &set->last : &no_values;
}

double perfmon_getResult(int set, int event, int thread)
{
	return pmg_value_of_event(total_of(set), event, thread);
}

double perfmon_getMetric(int set, int metric, int thread)
{
	return pmg_value_of_metric(total_of(set), metric, thread);
}

double perfmon_getTimeOfGroup(int set)
{
	return total_of(set)->seconds;
}

double perfmon_getLastResult(int set, int event, int thread)
{
	return pmg_value_of_event(last_of(set), event, thread);
}

double perfmon_getLastMetric(int set, int metric, int thread)
{
	return pmg_value_of_metric(last_of(set), metric, thread);
}

double perfmon_getLastTimeOfGroup(int set)
{
	return last_of(set)->seconds;
}

/* Names */

int perfmon_getNumberOfEvents(int set)
{
	const struct pmg_set *found = pmg_sets_find(set);

	return found ? (int)found->rows.events.n : -ENOENT;
}

int perfmon_getNumberOfMetrics(int set)
{
	const struct pmg_set *found = pmg_sets_find(set);

	return found ? (int)found->rows.metrics.n : -ENOENT;
}

char *perfmon_getGroupName(int set)
{
	const struct pmg_set *found = pmg_sets_find(set);

	return found ? pmg_set_group(found)->name : NULL;
}

/* LIKWID describes an event string by its name, which is "Custom". */
char *perfmon_getGroupInfoShort(int set)
{
	const struct pmg_set *found = pmg_sets_find(set);

	if (!found || !pmg_set_group(found)->path)
		return perfmon_getGroupName(set);
	return pmg_set_group(found)->summary;
}

char *perfmon_getGroupInfoLong(int set)
{
	const struct pmg_set *found = pmg_sets_find(set);

	if (!found || !pmg_set_group(found)->path)
		return perfmon_getGroupName(set);
	return pmg_set_group(found)->description;
}

char *perfmon_getEventName(int set, int event)
{
	if (event < 0 || event >= perfmon_getNumberOfEvents(set))
		return NULL;
	return (char *)pmg_sets_find(set)->rows.events.items[event].name;
}

char *perfmon_getCounterName(int set, int event)
{
	if (event < 0 || event >= perfmon_getNumberOfEvents(set))
		return NULL;
	return (char *)pmg_sets_find(set)->rows.events.items[event].counter;
}

char *perfmon_getMetricName(int set, int metric)
{
	if (metric < 0 || metric >= perfmon_getNumberOfMetrics(set))
		return NULL;
	return (char *)pmg_sets_find(set)->rows.metrics.items[metric].name;
}

/* The groups that there are */

void perfmon_returnGroups(int n, char **names, char **summaries, char **descriptions)
{
	char **const lists[] = { names, summaries, descriptions };

	for (size_t list = 0; list < PMG_COUNT(lists); list++) {
		for (int i = 0; lists[list] && i < n; i++)
			free(lists[list][i]);
		free(lists[list]);
	}
}

/* Those that this CPU cannot count are left out. Returns the number of the others, or -ENOMEM. */
static int describe_groups(const struct pmg_model *model, const struct pmg_group_files *files,
			   char **names, char **summaries, char **descriptions)
{
	int n = 0;

	for (size_t i = 0; i < files->count; i++) {
		struct pmg_group *group PMG_CLEANUP(pmg_group_freep) = NULL;

		int r = pmg_group_open_likwid(model, files->items[i].name, &group, NULL);
		if (r == -ENOMEM)
			return r;
		if (r < 0)
			continue;
		names[n] = PMG_TAKE(group->name);
		summaries[n] = PMG_TAKE(group->summary);
		descriptions[n] = PMG_TAKE(group->description);
		n++;
	}
	return n;
}

int perfmon_getGroups(char ***names, char ***summaries, char ***descriptions)
{
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = NULL;
	struct pmg_group_files files PMG_CLEANUP(pmg_group_files_clear) = { 0 };

	if (!names || !summaries || !descriptions)
		return -EINVAL;
	int r = pmg_session_open(NULL, &session, NULL);
	if (r < 0)
		return r;
	const struct pmg_model *model = pmg_session_machine(session)->pmu.model;
	r = pmg_group_files_find_likwid(model, &files, NULL);
	if (r < 0)
		return r;

	char **found_names = calloc(files.count + 1, sizeof(char *));
	char **found_summaries = calloc(files.count + 1, sizeof(char *));
	char **found_descriptions = calloc(files.count + 1, sizeof(char *));
	r = -ENOMEM;
	if (found_names && found_summaries && found_descriptions)
		r = describe_groups(model, &files, found_names, found_summaries,
				    found_descriptions);
	if (r < 0) {
		perfmon_returnGroups((int)files.count, found_names, found_summaries,
				     found_descriptions);
		return r;
	}
	*names = found_names;
	*summaries = found_summaries;
	*descriptions = found_descriptions;
	return r;
}
