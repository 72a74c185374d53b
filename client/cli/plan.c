#include <inttypes.h>

#include "client/base/array.h"
#include "client/base/error.h"
#include "client/cli/listing.h"
#include "client/groups/metrics/metrics.h"
#include "client/plan/plan.h"

#define MAX_SETS 256

static const char help[] =
	"Usage: pmugate plan --arch ARCH (-g GROUP | -e EVENTS | -M METRICS)... [--format text|json]\n"
	"\n"
	"Shows the counter that each event would take, and the value written to its control register.\n"
	"Events that do not fit the counters at once are split into passes. It needs no daemon, and\n"
	"assumes the largest part, SMT on and all counters free. An event that takes two counters\n"
	"shows both, as in PMC4+PMC5.\n"
	"\n"
	"Options:\n"
	"      --arch ARCH      the CPU model, such as hsx, bdx, skx, clx or skylakeX\n"
	"  -g, --group GROUP    a group's name, a file, or a LIKWID event string\n"
	"  -e, --events EVENTS  events, joined by commas; see `pmugate events --help`\n"
	"  -M, --metrics NAMES  metrics or groups of them, joined by commas; see `pmugate metrics`\n"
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
		int option;
		const char *text;
	} sets[MAX_SETS];
	struct pmg_group *groups[MAX_SETS];
};

/* A placement as it is shown. */
struct line {
	char counter[PMG_COUNTER_NAME_SIZE];
	char partner[PMG_COUNTER_NAME_SIZE]; /* a second counter that it takes, or "" */
	char control[sizeof("0x") + 16];
	bool has_control;
	const char *scope, *group, *event;
	unsigned pass;
};

struct lines {
	struct line *items;
	size_t count;
	unsigned n_passes;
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
		{ "metrics", required_argument, NULL, 'M' },
		{ "format", required_argument, NULL, 'f' },
		{ 0 },
	};
	int option;

	while ((option = cli_option(argc, argv, "g:e:M:", options)) != -1) {
		if (option == 'a') {
			request->arch = optarg;
		} else if (option == 'f') {
			request->format = cli_format(optarg, CLI_TEXT | CLI_JSON);
		} else if (request->count == MAX_SETS) {
			return cli_usage("more than %d of -g, -e and -M", MAX_SETS);
		} else {
			request->sets[request->count].option = option;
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

static struct line line_of(const struct pmg_unit *unit, unsigned instance, struct pmg_seat seat)
{
	struct pmg_field field = pmg_control_field(unit, seat.counter, seat.config);
	struct line line = { .has_control = field.mask, .scope = pmg_scope_names[unit->scope] };

	pmg_counter_name(unit, instance, seat.counter, line.counter);
	if (pmg_footprint(unit, seat.config, seat.counter) != PMG_BIT(seat.counter))
		pmg_counter_name(unit, instance, seat.counter + 1, line.partner);
	snprintf(line.control, sizeof(line.control), "0x%" PRIx64, field.value);
	return line;
}

/* A line for each instance. @seats is the event's row. */
static int add_lines(struct lines *lines, const struct pmg_unit *unit, const char *group,
		     const struct pmg_event *event, unsigned pass, const struct pmg_seat *seats)
{
	for (unsigned instance = 0; instance < pmg_unit_instances(unit); instance++) {
		if (!pmg_event_is_on(event, instance))
			continue;
		struct line *line = PMG_APPEND(lines->items, lines->count);
		if (!line)
			return -ENOMEM;
		*line = line_of(unit, instance, seats[instance]);
		line->group = group;
		line->event = event->name;
		line->pass = pass;
	}
	return 0;
}

/* By pass, and within one in the order asked. */
static int list_lines(struct lines *lines, const struct request *request, const struct pmg_pmu *pmu,
		      const struct pmg_plan *plan, struct pmg_error *err)
{
	struct pmg_seat *seats PMG_AUTO_FREE = NULL;
	int row = pmg_plan_seats(plan, pmu, &seats, err);
	if (row < 0)
		return row;

	lines->n_passes = plan->n_passes;
	for (unsigned pass = 0; pass < plan->n_passes; pass++) {
		const struct pmg_plan_event *planned = plan->events;
		for (size_t g = 0; g < request->count; g++) {
			const struct pmg_group *group = request->groups[g];
			for (size_t e = 0; e < group->events.count; e++, planned++) {
				const struct pmg_event *event = &group->events.items[e];
				size_t entry =
					planned->first +
					__builtin_popcountll(planned->passes & (PMG_BIT(pass) - 1));
				if ((planned->passes & PMG_BIT(pass)) &&
				    event->unit != PMG_UNIT_OF_KERNEL && /* the kernel places it */
				    add_lines(lines, &pmu->units[event->unit], group->name, event,
					      pass, seats + entry * row) < 0)
					return pmg_no_memory(err);
			}
		}
	}
	return 0;
}

static void print_json(const struct pmg_pmu *pmu, const struct lines *lines)
{
	struct pmg_json json = cli_list_begin(pmu->model, "counts");

	for (const struct line *line = lines->items; line < lines->items + lines->count; line++) {
		pmg_json_row(&json);
		pmg_json_string(&json, "group", line->group);
		pmg_json_string(&json, "event", line->event);
		pmg_json_string(&json, "counter", line->counter);
		pmg_json_optional(&json, "partner", line->partner);
		pmg_json_string(&json, "scope", line->scope);
		pmg_json_unsigned(&json, "pass", line->pass);
		pmg_json_string(&json, "control", line->control);
		pmg_json_end(&json);
	}
	cli_list_end(&json);
}

static int print_text(const struct lines *lines)
{
	static const char *const headings[] = { "Pass",	   "Group", "Event",
						"Counter", "Scope", "Control" };
	const bool shows_pass = lines->n_passes > 1;
	struct pmg_table *table = pmg_table_new(shows_pass ? "lllllr" : "llllr");

	for (size_t i = shows_pass ? 0 : 1; i < PMG_COUNT(headings); i++)
		pmg_table_cell(table, "%s", headings[i]);
	for (const struct line *line = lines->items; line < lines->items + lines->count; line++) {
		if (shows_pass)
			pmg_table_cell(table, "%u", line->pass);
		pmg_table_cell(table, "%s", line->group);
		pmg_table_cell(table, "%s", line->event);
		pmg_table_cell(table, "%s%s%s", line->counter, *line->partner ? "+" : "",
			       line->partner);
		pmg_table_cell(table, "%s", line->scope);
		pmg_table_cell(table, "%s", line->has_control ? line->control : "none");
	}
	return cli_print_table(table, 0);
}

static int show_plan(const struct request *request, const struct pmg_pmu *pmu)
{
	struct pmg_plan plan PMG_CLEANUP(pmg_plan_clear) = { 0 };
	struct lines lines = { 0 };
	struct pmg_error err;

	for (size_t i = 0; i < request->count; i++)
		if (request->groups[i]->needs_smt_off)
			return cli_error(
				pmg_fail(&err, -EINVAL,
					 "group %s needs SMT off, and a plan assumes that it is on",
					 request->groups[i]->name),
				&err);

	int r = pmg_plan_make(&plan, &(struct pmg_plan_terms){ pmu }, request->groups,
			      request->count, &err);
	if (r == 0)
		r = list_lines(&lines, request, pmu, &plan, &err);

	int status = 0;
	if (r < 0)
		status = cli_error(r, &err);
	else if (request->format == CLI_JSON)
		print_json(pmu, &lines);
	else
		status = print_text(&lines);
	free(lines.items);
	return status;
}

static int open_set(const struct pmg_model *model, int option, const char *text,
		    struct pmg_group **group, struct pmg_error *err)
{
	struct pmg_metric_facts facts;

	if (option == 'g')
		return pmg_group_open(model, text, group, err);
	if (option == 'e') {
		int r = pmg_group_from_events(model, text, group, err);

		for (size_t i = 0; r == 0 && i < (*group)->events.count; i++)
			pmg_event_encode_cache(model, &(*group)->events.items[i]);
		return r;
	}
	pmg_metric_facts_nominal(&facts, model);
	return pmg_metrics_open(model, &facts, text, group, err);
}

static int run_plan(int argc, char **argv)
{
	struct request request PMG_CLEANUP(request_clear) = { .format = CLI_TEXT };
	const struct pmg_model *model = NULL;
	struct pmg_error err;
	struct pmg_pmu pmu;
	int r = 0;

	int status = read_options(argc, argv, &request) ?: cli_model(request.arch, &model);
	if (status)
		return status;

	pmg_pmu_nominal(&pmu, model);
	for (size_t i = 0; r == 0 && i < request.count; i++)
		r = open_set(model, request.sets[i].option, request.sets[i].text,
			     &request.groups[i], &err);
	return r < 0 ? cli_error(r, &err) : show_plan(&request, &pmu);
}

const struct cli_command cli_plan = {
	.name = "plan",
	.summary = "show the counters and encodings that events would take",
	.help = help,
	.run = run_plan,
};
