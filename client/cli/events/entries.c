#include "client/cli/events/entries.h"

#include <string.h>

#include "arch/extra.h"
#include "client/base/array.h"
#include "client/base/error.h"
#include "client/events/vendor/pfm.h"
#include "client/events/vendor/store.h"

struct search {
	const struct pmg_pmu *pmu;
	const char *pattern;
	const struct pmg_store *store;
	struct cli_found *found;
	bool lacks_memory;
};

static void add(struct search *search, const char *name, struct cli_event event)
{
	struct cli_found *found = search->found;

	if (event.unit && !event.refusal) {
		pmg_setting_complete(event.unit, &event.setting);

		struct pmg_setting counted = event.setting;
		counted.config |= event.unit->kernel_bits ? PMG_USER : 0;
		event.counters = pmg_counters_for(event.unit, counted.config);
		event.needs_value = event.counters && pmg_setting_fault(event.unit, &counted);
	}

	struct cli_event *added = PMG_APPEND(found->items, found->count);
	if (added) {
		*added = event;
		added->name = strdup(name);
	}
	search->lacks_memory |= !added || !added->name;
}

static bool has_pattern(const struct search *search, const struct pmg_listed_event *event)
{
	return event && (strcasestr(event->name, search->pattern) ||
			 strcasestr(event->description, search->pattern));
}

static bool row_matches(const struct search *search, const struct pmg_event_row *row)
{
	const char *pattern = search->pattern;
	char likwid[PMG_EVENT_NAME_SIZE];

	if (strcasestr(row->name, pattern) || strcasestr(row->description, pattern) ||
	    strcasestr(pmg_event_likwid_name(row, likwid), pattern))
		return true;
	for (const struct pmg_event_alias *alias = pmg_event_aliases(search->pmu->model);
	     alias->alias; alias++)
		if (strcmp(alias->name, row->name) == 0 && strcasestr(alias->alias, pattern))
			return true;
	/* It stands in for the imported event of its name, so the vendor's words find it too. */
	return has_pattern(search, pmg_store_find(search->store, row->name));
}

static void add_row(struct search *search, const struct pmg_event_row *row)
{
	const struct pmg_unit *unit = pmg_pmu_unit(search->pmu, row->unit);

	if (unit && row_matches(search, row))
		add(search, row->name,
		    (struct cli_event){ .description = row->description,
					.source = "built in",
					.unit_name = unit->name,
					.row = row,
					.unit = unit,
					.setting = row->setting });
}

static void add_listed(struct search *search, const struct pmg_listed_event *event,
		       const char *source)
{
	if (has_pattern(search, event) && !pmg_event_row_find(search->pmu->model, event->name))
		add(search, event->name,
		    (struct cli_event){ .description = event->description,
					.source = source,
					.unit_name = event->unit,
					.unit = pmg_listed_unit(search->pmu, event),
					.setting = event->setting,
					.refusal = pmg_listed_refusal(search->pmu, event) });
}

/* One that is built in or the vendor's is shown again only if LIKWID contradicts that. */
static void add_likwids(struct search *search, const struct pmg_listed_event *event)
{
	const struct pmg_unit *unit = pmg_listed_unit(search->pmu, event);

	if (!has_pattern(search, event))
		return;

	const struct pmg_event_row *row =
		unit ? pmg_event_row_find_in(search->pmu->model, unit->id, event->name) : NULL;
	const struct pmg_listed_event *vendors =
		pmg_store_find_in(search->store, event->unit, event->name);
	struct cli_event shown = { .description = "",
				   .source = "LIKWID",
				   .unit_name = event->unit,
				   .unit = unit,
				   .setting = event->setting,
				   .refusal = pmg_listed_refusal(search->pmu, event) };

	if (row || vendors) {
		shown.setting = row ? row->setting : vendors->setting;
		if (shown.refusal || pmg_setting_equal(&shown.setting, &event->setting))
			return;
		shown.refusal = row ? NULL : pmg_listed_refusal(search->pmu, vendors);
		shown.description = "LIKWID's table has another encoding; this is the vendor's";
	}
	add(search, event->name, shown);
}

static void add_from_pfm(void *context, const struct pmg_listed_event *event)
{
	struct search *search = context;

	if (has_pattern(search, event) && !pmg_store_find(search->store, event->name))
		add_listed(search, event, "libpfm4");
}

static int compare(const void *a, const void *b)
{
	const struct cli_event *x = a, *y = b;
	int x_unit = x->unit ? x->unit->id : PMG_MAX_UNITS;
	int y_unit = y->unit ? y->unit->id : PMG_MAX_UNITS;

	return x_unit != y_unit ? x_unit - y_unit : strcmp(x->name, y->name);
}

int cli_events_search(const struct pmg_pmu *pmu, const char *pattern, struct cli_found *found,
		      struct pmg_error *err)
{
	struct search search = { .pmu = pmu, .pattern = pattern, .found = found };
	const struct pmg_event_row *row;
	const struct pmg_store *likwids;
	struct pmg_listed_event whole;

	int r = pmg_store_get(pmu->model, &search.store, err)
			?: pmg_store_get_likwid(pmu->model, &likwids, err);
	if (r < 0)
		return r;
	for (size_t i = 0; (row = pmg_event_row_at(pmu->model, i)); i++)
		add_row(&search, row);
	for (size_t i = 0; i < search.store->count; i++)
		add_listed(&search, &search.store->events[i], "imported");
	for (size_t i = 0; i < likwids->count; i++)
		add_likwids(&search, &likwids->events[i]);
	if (found->count == 0)
		pmg_pfm_list(pmu->model, add_from_pfm, &search);
	/* A name with several unit masks is in no list. */
	if (found->count == 0 && pmg_pfm_find(pmu->model, pattern, &whole))
		add_from_pfm(&search, &whole);
	if (search.lacks_memory)
		return pmg_no_memory(err);
	if (found->count)
		qsort(found->items, found->count, sizeof(*found->items), compare);
	return 0;
}

void cli_events_clear(struct cli_found *found)
{
	for (size_t i = 0; i < found->count; i++)
		free(found->items[i].name);
	free(found->items);
	*found = (struct cli_found){ 0 };
}
