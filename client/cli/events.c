#include <inttypes.h>
#include <string.h>

#include "arch/events/events.h"
#include "client/cli/listing.h"
#include "client/events/suggest.h"
#include "client/lib/error.h"

static const char help[] =
	"Usage: pmugate events [--arch ARCH] [--format text|json] [PATTERN]\n"
	"\n"
	"Lists the built-in events, or those with PATTERN in a name or the description, in any case.\n"
	"\n"
	"Options:\n"
	"      --arch ARCH      the CPU model, such as hsx, bdx, skx or clx (default: ask the daemon)\n"
	"      --format FORMAT  text (default) or json\n"
	"  -h, --help           show this\n"
	"\n"
	"Spellings that -e takes. Counting is in user mode unless asked otherwise:\n"
	"  vendor  L1D.REPLACEMENT   uops_issued.any:c1:i1   INST_RETIRED.ANY:uk\n"
	"  LIKWID  L1D_REPLACEMENT:PMC0   UOPS_ISSUED_ANY:PMC1:THRESHOLD=0x2:KERNEL\n"
	"  perf    cycles:k   r01c2   cpu/event=0xa3,umask=0xc,cmask=12,name=stalls/u\n"
	"          uncore_imc/event=4,umask=3/   uncore_imc_0/event=4,umask=3/\n"
	"\n"
	"Examples:\n"
	"  pmugate events --arch hsx cycle_activity\n"
	"  pmugate events 'page walk'\n";

/* An event as it is shown. */
struct entry {
	const struct pmg_event_row *row;
	const struct pmg_unit *unit;
	uint32_t counters;
	char config[sizeof("0x") + 16];
	char likwid[PMG_EVENT_NAME_SIZE];
};

struct entries {
	struct entry *items;
	size_t count;
};

static bool matches(const struct pmg_model *model, const struct entry *entry, const char *pattern)
{
	if (strcasestr(entry->row->name, pattern) || strcasestr(entry->likwid, pattern) ||
	    strcasestr(entry->row->description, pattern))
		return true;
	for (const struct pmg_event_alias *alias = pmg_event_aliases(model); alias->alias; alias++)
		if (strcmp(alias->name, entry->row->name) == 0 && strcasestr(alias->alias, pattern))
			return true;
	return false;
}

static int compare_entries(const void *a, const void *b)
{
	const struct pmg_event_row *x = ((const struct entry *)a)->row,
				   *y = ((const struct entry *)b)->row;

	return x->unit != y->unit ? (int)x->unit - (int)y->unit : strcmp(x->name, y->name);
}

static struct entries find_entries(const struct pmg_pmu *pmu, const char *pattern)
{
	size_t n_rows = 0;

	while (pmg_event_row_at(pmu->model, n_rows))
		n_rows++;

	struct entries found = { calloc(n_rows + 1, sizeof(*found.items)), 0 };
	if (!found.items)
		return found;
	for (size_t i = 0; i < n_rows; i++) {
		const struct pmg_event_row *row = pmg_event_row_at(pmu->model, i);
		struct entry entry = { row, pmg_pmu_unit(pmu, row->unit) };

		pmg_event_likwid_name(row, entry.likwid);
		if (!entry.unit || !matches(pmu->model, &entry, pattern))
			continue;
		entry.counters = pmg_counters_for(
			entry.unit,
			row->setting.config | (row->unit == PMG_UNIT_CORE ? PMG_USER : 0));
		snprintf(entry.config, sizeof(entry.config), "0x%" PRIx64, row->setting.config);
		found.items[found.count++] = entry;
	}
	qsort(found.items, found.count, sizeof(*found.items), compare_entries);
	return found;
}

static json_t *entry_json(const struct pmg_model *model, const struct entry *entry)
{
	json_t *aliases = json_array(), *counters = json_array();
	char name[PMG_COUNTER_NAME_SIZE];

	if (strcmp(entry->likwid, entry->row->name) != 0)
		cli_json_append(&aliases, json_string(entry->likwid));
	for (const struct pmg_event_alias *alias = pmg_event_aliases(model); alias->alias; alias++)
		if (strcmp(alias->name, entry->row->name) == 0)
			cli_json_append(&aliases, json_string(alias->alias));
	for (unsigned counter = 0; counter < PMG_MAX_COUNTERS; counter++)
		if (entry->counters & PMG_BIT(counter))
			cli_json_append(&counters, json_string(pmg_counter_name(entry->unit, 0,
										counter, name)));

	return json_pack("{s:s, s:o, s:s, s:s, s:s, s:o, s:s}", "name", entry->row->name, "aliases",
			 aliases, "unit", entry->unit->name, "scope",
			 pmg_scope_names[entry->unit->scope], "config", entry->config, "counters",
			 counters, "description", entry->row->description);
}

static int print_json(const struct pmg_model *model, const struct entries *found)
{
	json_t *events = json_array();

	for (size_t i = 0; i < found->count; i++)
		cli_json_append(&events, entry_json(model, &found->items[i]));
	return cli_print_json(model, "events", events);
}

/* Such as "PMC0-3 FIXC1". Where a unit has instances, they are the first one's. */
static void print_counters(const struct entry *entry)
{
	char name[PMG_COUNTER_NAME_SIZE];

	for (unsigned first = 0, last; first < PMG_MAX_COUNTERS; first = last + 1) {
		const struct pmg_bank *bank = pmg_bank_of(entry->unit, first);

		last = first;
		if (!(entry->counters & PMG_BIT(first)))
			continue;
		while ((entry->counters & PMG_BIT(last + 1)) &&
		       pmg_bank_of(entry->unit, last + 1) == bank)
			last++;
		printf(" %s", pmg_counter_name(entry->unit, 0, first, name));
		if (last > first)
			printf("-%u", last - bank->first);
	}
}

static void print_entry(const struct pmg_model *model, const struct entry *entry)
{
	const char *before = "\n    Also: ";

	printf("%-48s %-10s %-6s", entry->row->name, entry->config,
	       pmg_scope_names[entry->unit->scope]);
	print_counters(entry);
	printf("%s\n    %s", entry->unit->instances ? " (every box)" : "", entry->row->description);
	for (const struct pmg_event_alias *alias = pmg_event_aliases(model); alias->alias;
	     alias++) {
		if (strcmp(alias->name, entry->row->name) == 0) {
			printf("%s%s", before, alias->alias);
			before = ", ";
		}
	}
	putchar('\n');
}

static void warn_of_no_match(const struct pmg_model *model, const char *pattern)
{
	struct pmg_suggest suggest = { .typed = pattern };
	const struct pmg_event_row *row;

	for (size_t i = 0; (row = pmg_event_row_at(model, i)); i++)
		pmg_suggest_offer(&suggest, row->name);
	cli_warn("no built-in event of %s matches '%s'%s", model->title, pattern,
		 pmg_suggest_text(&suggest));
}

static int run_events(int argc, char **argv)
{
	struct cli_listing listing;
	struct pmg_pmu pmu;

	int status = cli_listing_options(argc, argv, &listing);
	if (status)
		return status;

	const char *pattern = listing.operand ? listing.operand : "";
	pmg_pmu_nominal(&pmu, listing.model);
	struct entries found = find_entries(&pmu, pattern);
	if (!found.items)
		return cli_fail(CLI_EXIT_SYSTEM, "out of memory");

	if (listing.format == CLI_JSON) {
		status = print_json(listing.model, &found);
	} else if (found.count == 0) {
		warn_of_no_match(listing.model, pattern);
	} else {
		printf("%-48s %-10s %-6s %s\n", "Event", "Encoding", "Scope", "Counters");
		for (size_t i = 0; i < found.count; i++)
			print_entry(listing.model, &found.items[i]);
	}
	free(found.items);
	return status;
}

const struct cli_command cli_events = {
	.name = "events",
	.summary = "list or search the events of a CPU",
	.help = help,
	.run = run_events,
};
