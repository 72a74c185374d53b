#include "client/analysis/topdown.h"

#include "client/cli/measure/measure.h"
#include "client/session/session.h"

#define DEFAULT_LEVEL 1

/* clang-format off */
static const char help[] =
	"Usage: pmugate topdown [--level N] [-c CPUS | -C CPUS] [OPTION]... -- COMMAND...\n"
	"\n"
	"Runs COMMAND, and shows what held it up: a tree of shares of the cores' capacity, with the\n"
	"path to the bottleneck marked. The report goes to stderr, so stdout is the command's alone.\n"
	"\n"
	"Options:\n"
	"  -l, --level N        how deep to look (default: 1); past the built-in levels, this needs\n"
	"                       the vendor's metrics, from 'pmugate events import'\n"
	MEASURE_HELP
	"Examples:\n"
	"  pmugate topdown -C 0 -- ./program\n"
	"  pmugate topdown --level 3 -C S0:0-7 --per-cpu -- ./program input.dat\n";
/* clang-format on */

static const struct option options[] = {
	{ "level", required_argument, NULL, 'l' },
	MEASURE_OPTIONS,
	{ 0 },
};

static int take_level(unsigned *level, const char *text)
{
	if (text[0] < '1' || text[0] > '0' + PMG_MAX_TOPDOWN_LEVEL || text[1])
		return cli_usage("--level takes a number from 1 to %d, not '%s'",
				 PMG_MAX_TOPDOWN_LEVEL, text);
	*level = (unsigned)(text[0] - '0');
	return 0;
}

static int refuse_level(const struct pmg_topdown *tree, unsigned level, struct pmg_error *err)
{
	for (size_t i = 0; i < pmg_metrics_count(tree->metrics); i++)
		if (pmg_metrics_at(tree->metrics, i)->is_imported &&
		    *pmg_metrics_at(tree->metrics, i)->parent)
			return pmg_fail(
				err, -ENOENT,
				"this CPU has no top-down level %u; the deepest is --level %u",
				level, tree->depth);
	return pmg_fail(err, -ENOENT,
			"top-down is built in to level %u. For level %u, import the vendor's "
			"metrics: 'pmugate events import DIR', where DIR is a checkout of "
			"Intel's perfmon or Linux's pmu-events",
			tree->depth, level);
}

static int add_tree(const struct measure_request *request, struct pmg_session *session,
		    struct pmg_error *err)
{
	const struct pmg_machine *machine = pmg_session_machine(session);
	const unsigned *level = request->context;
	struct pmg_topdown tree PMG_CLEANUP(pmg_topdown_clear) = { 0 };

	int r = pmg_topdown_load(&tree, machine->pmu.model, *level, err);
	if (r < 0)
		return r;
	if (tree.depth < *level)
		return refuse_level(&tree, *level, err);

	/* The formulas for whole cores see the sibling thread, and cannot tell the two apart. */
	struct pmg_metric_facts facts;
	pmg_metric_facts_of(&facts, pmg_session_selection(session));
	if (facts.cpus > facts.cores && (request->per_cpu || request->markers))
		facts.core_wide = false;
	facts.in_regions = request->markers;

	struct pmg_group *group;
	r = pmg_topdown_group(&tree, machine->pmu.model, &facts, &group, err);
	if (r < 0)
		return r;
	if (request->markers && !request->replay &&
	    pmg_plan_check(&machine->pmu, group, err) == -EINVAL) {
		pmg_group_free(group);
		return pmg_fail(err, -EINVAL,
				"with -m all events must fit the counters at once, and those of "
				"level %u do not on this node; add --replay, %sor leave out -m",
				*level, *level > 1 ? "try a lower --level, " : "");
	}
	r = pmg_session_adopt_group(session, group, err);
	if (r < 0)
		return r;

	struct pmg_schema *schema = pmg_session_schema(session);
	return schema && pmg_topdown_describe(&tree, schema) == 0 ? 0 : pmg_no_memory(err);
}

static int run_topdown(int argc, char **argv)
{
	struct measure_request request PMG_CLEANUP(measure_request_free);
	int option, status = measure_request_init(&request, argc);
	unsigned level = DEFAULT_LEVEL;

	while (!status && (option = cli_option(argc, argv, MEASURE_LETTERS "l:", options)) != -1)
		status = option == 'l' ? take_level(&level, optarg)
				       : measure_option(&request, option);
	if (!status)
		status = measure_operands(&request, argv);
	if (status)
		return status;

	request.asked[request.n_asked++] = (struct pmg_asked){ PMG_TOPDOWN_GROUP, true };
	request.add = add_tree;
	request.context = &level;
	return measure_run(&request);
}

const struct cli_command cli_topdown = {
	.name = "topdown",
	.summary = "run a command and show where the cores' capacity went",
	.help = help,
	.run = run_topdown,
};
