#include "client/cli/cli.h"
#include "client/machine/sysfs.h"
#include "client/report/node.h"
#include "client/session/session.h"

static const char help[] =
	"Usage: pmugate info [--format text|json]\n"
	"\n"
	"Describes this node as the daemon sees it: the CPU model and topology, your grants and CPUs,\n"
	"each unit with its counters, and each of its boxes that is not live, with the reason.\n"
	"\n"
	"Options:\n"
	"      --format FORMAT  text (default) or json\n"
	"  -h, --help           show this\n"
	"\n"
	"Examples:\n"
	"  pmugate info\n"
	"  pmugate info --format json | jq -r '.caller.grants[]'\n";

/* The kernel knows the sizes, but those of the host are not those of a simulated machine. */
static struct pmg_caches caches_of(const struct pmg_machine *machine)
{
	struct pmg_caches caches = { 0 };

	if (pmg_is_simulated(machine->source) || !machine->n_cpus)
		return caches;
	for (size_t i = 0; i < PMG_CACHE_LEVELS; i++)
		caches.bytes[i] = pmg_cache_bytes(machine->cpus[0].domain[PMG_SCOPE_CPU], i + 1);
	return caches;
}

static int run_info(int argc, char **argv)
{
	enum cli_format format = cli_only_format(argc, argv);
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = NULL;
	struct pmg_boxes *boxes PMG_AUTO_FREE = NULL;
	struct pmg_error err;
	int r = pmg_session_open(NULL, &session, &err);
	if (r == 0)
		r = pmg_session_boxes(session, &boxes, &err);
	if (r < 0)
		return cli_error(r, &err);

	const struct pmg_machine *machine = pmg_session_machine(session);
	struct pmg_caches caches = caches_of(machine);
	if (format == CLI_JSON)
		pmg_info_json(stdout, machine, &caches, boxes);
	else
		r = pmg_info_text(stdout, machine, &caches, boxes);
	return r == -ENOMEM ? cli_no_memory() : 0;
}

const struct cli_command cli_info = {
	.name = "info",
	.summary = "describe this node, its counters, and what you may measure",
	.help = help,
	.run = run_info,
};
