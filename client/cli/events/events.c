#include <inttypes.h>
#include <string.h>

#include "arch/extra.h"
#include "client/base/error.h"
#include "client/base/suggest.h"
#include "client/cli/events/entries.h"
#include "client/cli/import/import.h"
#include "client/cli/listing.h"
#include "client/events/vendor/store.h"

static const char help[] =
	"Usage: pmugate events [--arch ARCH] [--format text|json] [PATTERN]\n"
	"       pmugate events import [--arch ARCH] [--system | --output FOLDER] CHECKOUT\n"
	"\n"
	"Lists the built-in and imported events, or those with PATTERN in a name or the description,\n"
	"in any case. If none has it, libpfm4's events are searched.\n"
	"\n"
	"import takes the events and metrics from a checkout of Intel's perfmon or of Linux, for every\n"
	"CPU model that pmugate knows, into ~/.local/share/pmugate. From a checkout of LIKWID it takes\n"
	"the events and groups, and from an installation the groups.\n"
	"\n"
	"Options:\n"
	"      --arch ARCH      the CPU model, such as hsx, skx or zen4 (default: ask the daemon)\n"
	"      --format FORMAT  text (default) or json\n"
	"      --system         import for all users, into PREFIX/share/pmugate\n"
	"  -o, --output FOLDER  import into this folder\n"
	"  -h, --help           show this\n"
	"\n"
	"Spellings that -e takes. Counting is in user mode unless asked otherwise:\n"
	"  vendor  L1D.REPLACEMENT   uops_issued.any:c1:i1   INST_RETIRED.ANY:uk\n"
	"  LIKWID  L1D_REPLACEMENT:PMC0   UOPS_ISSUED_ANY:PMC1:THRESHOLD=0x2:KERNEL\n"
	"  perf    cycles:k   r01c2   cpu/event=0xa3,umask=0xc,cmask=12,name=stalls/u\n"
	"          uncore_imc/event=4,umask=3/   uncore_imc_0/event=4,umask=3/\n"
	"          amd_l3/event=4,umask=0xff/   amd_df/event=7,umask=0x38/   amd_umc_0/event=0xa/\n"
	"\n"
	"Examples:\n"
	"  pmugate events --arch hsx cycle_activity\n"
	"  pmugate events 'page walk'\n"
	"  pmugate events import ~/src/perfmon\n";

#define HEX_SIZE (sizeof("0x") + 16)

static char *hex(uint64_t number, char text[HEX_SIZE])
{
	snprintf(text, HEX_SIZE, "0x%" PRIx64, number);
	return text;
}

static bool is_alias_of(const struct pmg_model *model, const struct pmg_event_alias *alias,
			const struct cli_event *event)
{
	/* On some models the same name is a row of its own, or leads to another. */
	return event->row && strcmp(alias->name, event->name) == 0 &&
	       pmg_event_row_find_in(model, event->row->unit, alias->alias) == event->row;
}

static void put_aliases(struct pmg_json *json, const struct pmg_model *model,
			const struct cli_event *event)
{
	char likwid[PMG_EVENT_NAME_SIZE];

	pmg_json_list(json, "aliases");
	if (event->row && strcmp(pmg_event_likwid_name(event->row, likwid), event->name) != 0)
		pmg_json_string(json, NULL, likwid);
	for (const struct pmg_event_alias *alias = pmg_event_aliases(model); alias->alias; alias++)
		if (is_alias_of(model, alias, event))
			pmg_json_string(json, NULL, alias->alias);
	pmg_json_end(json);
}

static void put_encoding(struct pmg_json *json, const struct cli_event *event)
{
	char text[HEX_SIZE];

	pmg_json_string(json, "scope", pmg_scope_names[event->unit->scope]);
	pmg_json_string(json, "config", hex(event->setting.config, text));
	pmg_json_list(json, "extra");
	for (size_t i = 0; i < PMG_COUNT(event->setting.extra); i++)
		pmg_json_string(json, NULL, hex(event->setting.extra[i], text));
	pmg_json_end(json);
	pmg_json_bool(json, "needs_value", event->needs_value);

	pmg_json_list(json, "rdpmc");
	for_each_counter (counter, event->counters)
		if (pmg_counter_rdpmc(event->unit, counter) >= 0)
			pmg_json_signed(json, NULL, pmg_counter_rdpmc(event->unit, counter));
	pmg_json_end(json);
}

static void put_event(struct pmg_json *json, const struct pmg_model *model,
		      const struct cli_event *event)
{
	char name[PMG_COUNTER_NAME_SIZE];

	pmg_json_row(json);
	pmg_json_string(json, "name", event->name);
	put_aliases(json, model, event);
	pmg_json_string(json, "source", event->source);
	pmg_json_string(json, "unit", event->unit_name);

	pmg_json_list(json, "counters");
	for_each_counter (counter, event->counters)
		pmg_json_string(json, NULL, pmg_counter_name(event->unit, 0, counter, name));
	pmg_json_end(json);

	if (event->refusal)
		pmg_json_string(json, "refused", event->refusal);
	else
		put_encoding(json, event);
	pmg_json_string(json, "description", event->description);
	pmg_json_end(json);
}

static void print_json(const struct pmg_model *model, const struct cli_found *found)
{
	struct pmg_json json = cli_list_begin(model, "events");

	for (size_t i = 0; i < found->count; i++)
		put_event(&json, model, &found->items[i]);
	cli_list_end(&json);
}

/* The last counter of the run that starts at @first. */
static unsigned end_of_run(const struct cli_event *event, unsigned first)
{
	unsigned last = first;

	while ((event->counters & PMG_BIT(last + 1)) &&
	       pmg_bank_of(event->unit, last + 1) == pmg_bank_of(event->unit, first))
		last++;
	return last;
}

/* Prints "PMC0-3 FIXC1", say. Of a unit with instances, it names the first one's counters. */
static void print_counters(const struct cli_event *event)
{
	char name[PMG_COUNTER_NAME_SIZE];

	for (uint64_t rest = event->counters; rest;) {
		unsigned first = __builtin_ctzll(rest), last = end_of_run(event, first);

		printf(" %s", pmg_counter_name(event->unit, 0, first, name));
		if (last > first)
			printf("-%u", last - pmg_bank_of(event->unit, first)->first);
		rest &= ~PMG_BITS(last, first);
	}
	if (event->unit->n_instances)
		printf(" (every box)");
}

/* Prints "rdpmc 0-3 0x40000001", say, in the order of the counters. */
static void print_rdpmc(const struct cli_event *event)
{
	bool has_any = false;

	for (uint64_t rest = event->counters; rest;) {
		unsigned first = __builtin_ctzll(rest), last = end_of_run(event, first);
		int64_t index = pmg_counter_rdpmc(event->unit, first);

		while (index >= 0 && pmg_counter_rdpmc(event->unit, last) != index + last - first)
			last--;
		rest &= ~PMG_BITS(last, first);
		if (index < 0)
			continue;
		printf(has_any ? " " : "; rdpmc ");
		printf(index < PMG_MAX_COUNTERS ? "%" PRId64 : "%#" PRIx64, index);
		if (last > first)
			printf(index < PMG_MAX_COUNTERS ? "-%" PRId64 : "-%#" PRIx64,
			       index + last - first);
		has_any = true;
	}
	if (!has_any)
		printf("; daemon only: rdpmc cannot read it");
}

static void print_extras(const struct cli_event *event)
{
	for_each_counter (extra, pmg_extras_used(event->unit, event->setting.config)) {
		uint64_t value = pmg_extra_value(event->unit, &event->setting, extra);

		if (value)
			printf("    Register 0x%x: 0x%" PRIx64 "\n",
			       event->unit->extras[extra].address, value);
	}
	if (event->needs_value)
		printf("    Needs an option with the value of its filter or extra register\n");
}

/* The width that the column of encodings needs. */
static int encoding_width(const struct cli_event *events, size_t n)
{
	size_t width = 10;
	char config[HEX_SIZE];

	for (size_t i = 0; i < n; i++)
		if (strlen(hex(events[i].setting.config, config)) > width)
			width = strlen(config);
	return (int)width;
}

static void print_event(const struct pmg_model *model, const struct cli_event *event, int width)
{
	const char *before = "\n    Also: ";
	char config[HEX_SIZE];

	if (event->refusal) {
		printf("%-48s refused (%s): %s", event->name, event->unit_name, event->refusal);
	} else {
		printf("%-48s %-*s %-6s", event->name, width, hex(event->setting.config, config),
		       pmg_scope_names[event->unit->scope]);
		print_counters(event);
		print_rdpmc(event);
	}
	printf("\n    %s", event->description);
	if (!event->row)
		printf("%s[%s]", *event->description ? " " : "", event->source);
	for (const struct pmg_event_alias *alias = pmg_event_aliases(model); alias->alias;
	     alias++) {
		if (is_alias_of(model, alias, event)) {
			printf("%s%s", before, alias->alias);
			before = ", ";
		}
	}
	putchar('\n');
	if (!event->refusal)
		print_extras(event);
}

static void warn_of_no_match(const struct pmg_model *model, const char *pattern)
{
	struct pmg_suggest suggest = { .typed = pattern };
	const struct pmg_store *store = NULL;
	const struct pmg_event_row *row;

	for (size_t i = 0; (row = pmg_event_row_at(model, i)); i++)
		pmg_suggest_offer(&suggest, row->name);
	pmg_catalog_offer_names(model, &suggest);
	pmg_store_get(model, &store, NULL);
	cli_warn("no event of %s matches '%s'%s%s", model->title, pattern,
		 pmg_suggest_text(&suggest),
		 store && store->count ? "" : "; `pmugate events import` adds the vendor's list");
}

static int run_events(int argc, char **argv)
{
	struct cli_found found PMG_CLEANUP(cli_events_clear) = { 0 };
	struct cli_listing listing;
	struct pmg_error err;
	struct pmg_pmu pmu;

	if (argc > 1 && strcmp(argv[1], "import") == 0)
		return cli_import(argc - 1, argv + 1);

	int status = cli_listing_options(argc, argv, &listing);
	if (status)
		return status;

	const char *pattern = listing.operand ? listing.operand : "";
	pmg_pmu_nominal(&pmu, listing.model);
	int r = cli_events_search(&pmu, pattern, &found, &err);
	if (r < 0)
		return cli_error(r, &err);

	if (listing.format == CLI_JSON) {
		print_json(listing.model, &found);
		return 0;
	}

	int width = encoding_width(found.items, found.count);
	if (found.count == 0)
		warn_of_no_match(listing.model, pattern);
	else
		printf("%-48s %-*s %-6s %s\n", "Event", width, "Encoding", "Scope",
		       "Counters; access");
	for (size_t i = 0; i < found.count; i++)
		print_event(listing.model, &found.items[i], width);
	return 0;
}

const struct cli_command cli_events = {
	.name = "events",
	.summary = "list, search or import the events of a CPU",
	.help = help,
	.run = run_events,
};
