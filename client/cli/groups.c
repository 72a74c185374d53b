#include <string.h>

#include "client/base/error.h"
#include "client/cli/lint/lint.h"
#include "client/cli/listing.h"
#include "client/groups/group.h"

static const char help[] =
	"Usage: pmugate groups [--arch ARCH] [--format text|json] [GROUP]\n"
	"       pmugate groups check [--arch ARCH] FILE...\n"
	"\n"
	"Lists the groups, or explains one: its events, its formulas, and how to read them.\n"
	"GROUP is a name or a file. Put groups of your own into ~/.config/pmugate/groups.\n"
	"\n"
	"check prints the errors and warnings of group files, as FILE:LINE: MESSAGE. It exits\n"
	"with 1 if any file has an error.\n"
	"\n"
	"Options:\n"
	"      --arch ARCH      the CPU model, such as hsx, bdx, skx or clx (default: ask the daemon)\n"
	"      --format FORMAT  text (default) or json\n"
	"  -h, --help           show this\n"
	"\n"
	"Examples:\n"
	"  pmugate groups\n"
	"  pmugate groups --arch skx FLOPS_DP\n"
	"  pmugate groups --arch hsx ./MINE.txt\n"
	"  pmugate groups check --arch skx ~/.likwid/groups/skylakeX/*.txt\n";

static void put_metric(struct pmg_json *json, const struct pmg_group_metric *metric)
{
	pmg_json_row(json);
	pmg_json_string(json, "name", metric->name);
	pmg_json_string(json, "unit", metric->unit);
	pmg_json_string(json, "formula", metric->text);
	pmg_json_optional(json, "combine", pmg_combine_names[metric->combine]);
	pmg_json_string(json, "fault", metric->fault);
	pmg_json_end(json);
}

static void put_group(struct pmg_json *json, const struct pmg_group *group)
{
	pmg_json_row(json);
	pmg_json_string(json, "name", group->name);
	pmg_json_string(json, "path", group->path);
	pmg_json_string(json, "summary", group->summary);

	pmg_json_list(json, "events");
	for (size_t i = 0; i < group->events.count; i++) {
		pmg_json_row(json);
		pmg_json_string(json, "name", group->events.items[i].name);
		pmg_json_string(json, "label", group->events.items[i].label);
		pmg_json_end(json);
	}
	pmg_json_end(json);

	pmg_json_line(json);
	pmg_json_list(json, "metrics");
	for (size_t i = 0; i < group->n_metrics; i++)
		put_metric(json, &group->metrics[i]);
	pmg_json_end(json);

	pmg_json_line(json);
	pmg_json_string(json, "description", group->description);
	pmg_json_end(json);
}

/* In both lists, a group that does not load is shown with the reason. */
static int list_as_json(const struct pmg_model *model, const struct pmg_group_files *files)
{
	struct pmg_json json = cli_list_begin(model, "groups");

	for (size_t i = 0; i < files->count; i++) {
		struct pmg_group *group PMG_CLEANUP(pmg_group_freep) = NULL;
		struct pmg_error err;

		if (pmg_group_read(model, files->items[i].path, &group, &err) == -ENOMEM)
			return cli_no_memory();
		if (group) {
			put_group(&json, group);
			continue;
		}
		pmg_json_row(&json);
		pmg_json_string(&json, "name", files->items[i].name);
		pmg_json_string(&json, "path", files->items[i].path);
		pmg_json_string(&json, "fault", err.message);
		pmg_json_end(&json);
	}
	cli_list_end(&json);
	return 0;
}

static int list_as_text(const struct pmg_model *model, const struct pmg_group_files *files)
{
	struct pmg_table *table = pmg_table_new("lw");
	int r = 0;

	for (size_t i = 0; i < files->count && r != -ENOMEM; i++) {
		struct pmg_group *group PMG_CLEANUP(pmg_group_freep) = NULL;
		struct pmg_error err;

		r = pmg_group_read(model, files->items[i].path, &group, &err);
		pmg_table_cell(table, "%s", files->items[i].name);
		if (group)
			pmg_table_cell(table, "%s", group->summary);
		else
			pmg_table_cell(table, "(%s)", err.message);
	}

	int status = cli_print_table(table, 0);
	return r == -ENOMEM && !status ? cli_no_memory() : status;
}

static int list_groups(const struct cli_listing *listing)
{
	struct pmg_group_files files PMG_CLEANUP(pmg_group_files_clear) = { 0 };
	struct pmg_error err;

	int r = pmg_group_files_find(listing->model, &files, &err);
	if (r < 0)
		return cli_error(r, &err);
	if (listing->format == CLI_JSON)
		return list_as_json(listing->model, &files);
	return list_as_text(listing->model, &files);
}

static void print_parts(const char *before, const char *text, const char *after)
{
	fputs(before, stdout);
	pmg_print_harmless(stdout, text);
	fputs(after, stdout);
}

/* It cuts the description into lines. */
static void explain(struct pmg_group *group)
{
	print_parts("", group->name, *group->summary ? ": " : "");
	print_parts("", group->summary, "\n");
	if (group->path)
		print_parts("File: ", group->path, "\n");
	if (group->needs_smt_off)
		puts("It needs SMT off.");

	puts("\nEvents");
	for (size_t i = 0; i < group->events.count; i++) {
		const struct pmg_event *event = &group->events.items[i];

		if (strcmp(event->label, event->name) != 0)
			print_parts("  ", event->label, "");
		print_parts("  ", event->name, "\n");
	}

	if (group->n_metrics)
		puts("\nMetrics");
	for (size_t i = 0; i < group->n_metrics; i++) {
		const struct pmg_group_metric *metric = &group->metrics[i];

		print_parts("  ", metric->name, "");
		if (*metric->unit)
			print_parts(" [", metric->unit, "]");
		print_parts("\n      ", metric->text, "\n");
		if (metric->combine != PMG_COMBINE_UNSAID)
			print_parts("      total: ", pmg_combine_names[metric->combine], "\n");
		if (metric->note)
			print_parts("      note: ", metric->note, "\n");
		if (metric->fault)
			print_parts("      faulty: ", metric->fault, "\n");
	}

	if (!*group->description)
		return;
	putchar('\n');
	for (char *rest = group->description; rest;)
		print_parts("", strsep(&rest, "\n"), "\n");
}

/* Returns 0, 1 if the file has an error, or an exit status. */
static int check_file(const struct pmg_model *model, const char *path)
{
	struct pmg_findings findings PMG_CLEANUP(pmg_findings_clear) = { 0 };
	bool has_error = false;

	if (pmg_lint_file(model, path, &findings) < 0)
		return cli_no_memory();
	for (size_t i = 0; i < findings.count; i++) {
		const struct pmg_finding *finding = &findings.items[i];

		pmg_print_harmless(stdout, path);
		printf(":%u: ", finding->line);
		print_parts(finding->is_error ? "error: " : "warning: ", finding->message, "\n");
		has_error |= finding->is_error;
	}
	return has_error ? 1 : 0;
}

static int check_files(const struct pmg_model *model, char **paths, int count)
{
	int status = 0;

	for (int i = 0; i < count && status <= 1; i++)
		status = check_file(model, paths[i]) ?: status;
	return status;
}

static int show_group(const struct cli_listing *listing)
{
	struct pmg_group *group;
	struct pmg_error err;

	int r = pmg_group_open(listing->model, listing->operand, &group, &err);
	if (r < 0)
		return cli_error(r, &err);
	if (listing->format == CLI_JSON) {
		struct pmg_json json = cli_list_begin(listing->model, "groups");
		put_group(&json, group);
		cli_list_end(&json);
	} else {
		explain(group);
	}
	pmg_group_free(group);
	return 0;
}

static int run_groups(int argc, char **argv)
{
	struct cli_listing listing;
	const char *arch = cli_listing_flags(argc, argv, &listing);

	bool is_check = listing.operand && strcmp(listing.operand, "check") == 0;
	int n_more = argc - optind - 1;
	if (is_check && n_more == 0)
		return cli_usage("check needs one or more group files");
	if (is_check && listing.format != CLI_TEXT)
		return cli_usage("check prints text only");
	if (!is_check && n_more > 0)
		return cli_usage("unexpected argument '%s'", argv[optind + 1]);

	int status = cli_model(arch, &listing.model);
	if (status)
		return status;
	if (is_check)
		return check_files(listing.model, argv + optind + 1, n_more);
	return listing.operand ? show_group(&listing) : list_groups(&listing);
}

const struct cli_command cli_groups = {
	.name = "groups",
	.summary = "list the groups of events and metrics, or explain one",
	.help = help,
	.run = run_groups,
};
