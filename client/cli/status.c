#include "client/cli/cli.h"
#include "client/report/node.h"
#include "client/session/session.h"

static const char help[] =
	"Usage: pmugate status [--format text|json]\n"
	"\n"
	"Shows your grants, who holds or waits for counters on this node, and which of the counters\n"
	"that you may use are free. In text, leases and boxes that are alike share a line.\n"
	"\n"
	"Options:\n"
	"      --format FORMAT  text (default) or json\n"
	"  -h, --help           show this\n"
	"\n"
	"Examples:\n"
	"  pmugate status\n"
	"  pmugate status --format json | jq -r '.leases[] | [.user, .pid, .cpus] | @tsv'\n";

static int run_status(int argc, char **argv)
{
	enum cli_format format = cli_only_format(argc, argv);
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = NULL;
	struct pmg_activity *activity PMG_CLEANUP(pmg_activity_freep) = NULL;
	struct pmg_error err;

	int r = pmg_session_open(NULL, &session, &err);
	if (r == 0)
		r = pmg_session_activity(session, &activity, &err);
	if (r < 0)
		return cli_error(r, &err);

	const struct pmg_machine *machine = pmg_session_machine(session);
	if (format == CLI_JSON)
		pmg_status_json(stdout, machine, activity);
	else
		r = pmg_status_text(stdout, machine, activity);
	return r == -ENOMEM ? cli_no_memory() : 0;
}

const struct cli_command cli_status = {
	.name = "status",
	.summary = "show who holds counters, and which are free",
	.help = help,
	.run = run_status,
};
