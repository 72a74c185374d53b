#include <inttypes.h>

#include "client/cli/listing.h"
#include "client/groups/plan.h"
#include "client/lib/error.h"

#define MAX_SETS 256

static const char help[] =
	"Usage: pmugate plan --arch ARCH (-g GROUP | -e EVENTS)... [--format text|json]\n"
	"\n"
	"Shows the counter that each event would take, and the value written to its control register.\n"
	"It needs no daemon, and assumes the largest part, SMT on and all counters free.\n"
	"\n"
	"Options:\n"
	"      --arch ARCH      the CPU model, such as hsx, bdx, skx, clx or skylakeX\n"
	"  -g, --group GROUP    a group's name, a file, or a LIKWID event string\n"
	"  -e, --events EVENTS  events, joined by commas; see `pmugate events --help`\n"
	"      --format FORMAT  text (default) or json\n"
	"  -h, --help           show this\n"
	"\n"
	"Examples:\n"
	"  pmugate plan --arch skx -g MEM\n"
	"  pmugate plan --arch hsx -e cycles,cpu/event=0xa3,umask=0xc,cmask=12/ --format json\n";

struct request {
	const char *arch;
	enum cli_format format;
	size_t count;
	struct {
		bool is_group;
		const char *text;
	} sets[MAX_SETS];
	struct pmg_group *groups[MAX_SETS];
};

/* A placement as it is shown. */
struct line {
	char counter[PMG_COUNTER_NAME_SIZE];
	char control[sizeof("0x") + 16];
	bool has_control;
	const char *scope;
};

static void request_clear(struct request *request)
{
	for (size_t i = 0; i < request->count; i++)
		pmg_group_free(request->groups[i]);
}

static int read_options(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{ "arch", required_argument, NULL, 'a' },
		{ "group", required_argument, NULL, 'g' },
		{ "events", required_argument, NULL, 'e' },
		{ "format", required_argument, NULL, 'f' },
		{ 0 },
	};
	int option;

	while ((option = cli_option(argc, argv, "g:e:", options)) != -1) {
		if (option == 'a') {
			request->arch = optarg;
		} else if (option == 'f') {
			request->format = cli_format(optarg, CLI_TEXT | CLI_JSON);
		} else if (request->count == MAX_SETS) {
			return cli_usage("more than %d of -g and -e", MAX_SETS);
		} else {
			request->sets[request->count].is_group = option == 'g';
			request->sets[request->count++].text = optarg;
		}
	}
	if (optind < argc)
		return cli_usage("unexpected argument '%s'", argv[optind]);
	if (!request->arch)
		return cli_usage("name the CPU, as in --arch skx");
	if (request->count == 0)
		return cli_usage("name something to count, with -g GROUP or -e EVENTS");
	return 0;
}

static struct line line_of(const struct pmg_pmu *pmu, const struct pmg_placement *item)
{
	const struct pmg_unit *unit = pmg_pmu_unit(pmu, item->event->unit);
	struct pmg_field field =
		pmg_control_field(unit, item->counter, item->event->setting.config);
	struct line line = { .has_control = field.mask, .scope = pmg_scope_names[unit->scope] };

	pmg_counter_name(unit, item->instance, item->counter, line.counter);
	snprintf(line.control, sizeof(line.control), "0x%" PRIx64, field.value);
	return line;
}

static int print_json(const struct pmg_pmu *pmu, const struct pmg_plan *plan)
{
	json_t *counts = json_array();

	for (size_t i = 0; i < plan->count; i++) {
		const struct pmg_placement *item = &plan->items[i];
		struct line line = line_of(pmu, item);

		cli_json_append(&counts,
				json_pack("{s:o, s:o, s:s, s:s, s:i, s:s}", "group",
					  pmg_json_text(item->group->name), "event",
					  pmg_json_text(item->event->name), "counter", line.counter,
					  "scope", line.scope, "pass", 0, "control", line.control));
	}
	return cli_print_json(pmu->model, "counts", counts);
}

static int print_text(const struct pmg_pmu *pmu, const struct pmg_plan *plan)
{
	static const char *const headings[] = { "Group", "Event", "Counter", "Scope", "Control" };
	struct pmg_table *table = pmg_table_new("llllr");

	for (size_t i = 0; i < PMG_COUNT(headings); i++)
		pmg_table_cell(table, "%s", headings[i]);
	for (size_t i = 0; i < plan->count; i++) {
		struct line line = line_of(pmu, &plan->items[i]);

		pmg_table_cell(table, "%s", plan->items[i].group->name);
		pmg_table_cell(table, "%s", plan->items[i].event->name);
		pmg_table_cell(table, "%s", line.counter);
		pmg_table_cell(table, "%s", line.scope);
		pmg_table_cell(table, "%s", line.has_control ? line.control : "none");
	}
	return cli_print_table(table, 0);
}

static int run_plan(int argc, char **argv)
{
	struct request request PMG_CLEANUP(request_clear) = { .format = CLI_TEXT };
	struct pmg_plan plan PMG_CLEANUP(pmg_plan_clear) = { 0 };
	const struct pmg_model *model = NULL;
	struct pmg_error err;
	struct pmg_pmu pmu;
	int r = 0;

	int status = read_options(argc, argv, &request) ?: cli_model(request.arch, &model);
	if (status)
		return status;

	pmg_pmu_nominal(&pmu, model);
	for (size_t i = 0; r == 0 && i < request.count; i++) {
		const char *text = request.sets[i].text;

		r = request.sets[i].is_group
			    ? pmg_group_open(model, text, &request.groups[i], &err)
			    : pmg_group_from_events(model, text, &request.groups[i], &err);
	}
	if (r == 0)
		r = pmg_plan_make(&plan, &pmu, request.groups, request.count, &err);
	if (r < 0)
		return cli_error(r, &err);
	return request.format == CLI_JSON ? print_json(&pmu, &plan) : print_text(&pmu, &plan);
}

const struct cli_command cli_plan = {
	.name = "plan",
	.summary = "show the counters and encodings that events would take",
	.help = help,
	.run = run_plan,
};
