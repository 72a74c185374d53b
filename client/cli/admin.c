#include <string.h>
#include <strings.h>
#include <time.h>

#include "client/base/paths.h"
#include "client/base/suggest.h"
#include "client/cli/cli.h"
#include "client/report/words.h"
#include "client/session/session.h"
#include "client/source/daemon/connection.h"

#define MAX_NAMED 10
#define CGROUP_MOUNT "/sys/fs/cgroup/"

static const char help[] =
	"Usage: pmugate admin grant USER GRANT... [--job JOB]\n"
	"       pmugate admin revoke USER [--job JOB]\n"
	"       pmugate admin pause | drain | resume | reload | policy\n"
	"       pmugate admin end LEASE\n"
	"\n"
	"Controls the running daemon. Only root may.\n"
	"\n"
	"  grant   adds to what USER may measure, until it is revoked or the node reboots\n"
	"  revoke  takes back what 'grant' gave, from running measurements too\n"
	"  pause   frees every counter for another tool, such as VTune or perf\n"
	"  drain   refuses new measurements, and returns when the running ones have ended\n"
	"  resume  undoes a pause or a drain\n"
	"  end     ends one lease; 'pmugate status' shows their ids\n"
	"  reload  reads the configuration again; if it has an error, the old one stays\n"
	"  policy  prints the configuration and the grants that are in force\n"
	"\n"
	"USER is a name or a uid. GRANT is core, kernel, rdt, uncore, energy or any-cpu.\n"
	"\n"
	"Options:\n"
	"      --job JOB  a job's id, or its cgroup as /proc/PID/cgroup shows it. The grant holds\n"
	"                 only inside that job, and ends with it\n"
	"  -h, --help     show this\n"
	"\n"
	"Examples:\n"
	"  pmugate admin grant \"$SLURM_JOB_UID\" core uncore energy --job \"$SLURM_JOB_ID\"\n"
	"  pmugate admin revoke \"$SLURM_JOB_UID\" --job \"$SLURM_JOB_ID\"\n";

static const struct action {
	const char *name;
	enum wire_admin_op op;
	bool takes_user, takes_grants, takes_lease;
} actions[] = {
	{ "grant", WIRE_ADMIN_GRANT, .takes_user = true, .takes_grants = true },
	{ "revoke", WIRE_ADMIN_REVOKE, .takes_user = true },
	{ "pause", WIRE_ADMIN_PAUSE },
	{ "drain", WIRE_ADMIN_DRAIN },
	{ "end", WIRE_ADMIN_END, .takes_lease = true },
	{ "resume", WIRE_ADMIN_RESUME },
	{ "reload", WIRE_ADMIN_RELOAD },
	{ "policy", WIRE_ADMIN_POLICY },
};

/* NULL after a message. */
static const struct action *find_action(const char *name)
{
	struct pmg_suggest suggest = { .typed = name };

	if (!name) {
		cli_usage(
			"say what to do: grant, revoke, pause, drain, resume, end, reload or policy");
		return NULL;
	}
	for (size_t i = 0; i < PMG_COUNT(actions); i++) {
		if (strcmp(name, actions[i].name) == 0)
			return &actions[i];
		pmg_suggest_offer(&suggest, actions[i].name);
	}
	cli_usage("unknown action '%s'%s", name, pmg_suggest_text(&suggest));
	return NULL;
}

static int parse_user(struct wire_admin *request, const char *word)
{
	int status = cli_user(word, &request->uid);

	if (!status)
		pmg_user_name(request->uid, request->name);
	return status;
}

/* A word may hold several, as a line of the configuration does. */
static int parse_grants(struct wire_admin *request, char **words)
{
	char all[PMG_GRANTS_TEXT_SIZE], *rest;

	pmg_grants_text(PMG_ALL_GRANTS, all);
	for (; *words; words++) {
		for (char *name = strtok_r(*words, " \t,", &rest); name;
		     name = strtok_r(NULL, " \t,", &rest)) {
			if (!pmg_grant_find(name))
				return cli_usage("there is no grant '%s'; choose from: %s", name,
						 all);
			request->grants |= pmg_grant_find(name);
		}
	}
	return request->grants ? 0 : cli_usage("say what to grant; choose from: %s", all);
}

static int parse_job(struct wire_admin *request, const char *job)
{
	size_t length = strlen(job);

	while (length && job[length - 1] == '/')
		length--;
	/* A variable that a prolog left unset must not turn into a grant for every job. */
	if (!length || length >= sizeof(request->job))
		return cli_usage("--job takes an id or a cgroup of 1 to %zu bytes, not '%s'",
				 sizeof(request->job) - 1, job);
	if (strncmp(job, CGROUP_MOUNT, strlen(CGROUP_MOUNT)) == 0 ||
	    (job[0] != '/' && memchr(job, '/', length)))
		return cli_usage(
			"give the cgroup as /proc/PID/cgroup shows it: from '/', and without " CGROUP_MOUNT);
	memcpy(request->job, job, length);
	return 0;
}

static int parse_lease(struct wire_admin *request, const char *word)
{
	if (!word || !*word || word[strspn(word, "0123456789")] || strlen(word) > 19)
		return cli_usage("'end' needs the id of a lease; 'pmugate status' shows them");
	snprintf(request->name, sizeof(request->name), "%s", word);
	return 0;
}

static int parse_request(struct wire_admin *request, int argc, char **argv)
{
	static const struct option options[] = { { "job", required_argument, NULL, 'j' }, { 0 } };

	while (cli_option(argc, argv, "", options) != -1) {
		int status = request->job[0] ? cli_usage("give --job only once")
					     : parse_job(request, optarg);
		if (status)
			return status;
	}

	char **words = argv + optind;
	const struct action *action = find_action(*words++);
	if (!action)
		return CLI_EXIT_USAGE;
	request->op = action->op;
	if (request->job[0] && !action->takes_user)
		return cli_usage("'%s' is for the whole node, and takes no --job", action->name);
	if (action->takes_user && !*words)
		return cli_usage("'%s' needs a user", action->name);

	int status = action->takes_user ? parse_user(request, *words++) : 0;
	if (action->takes_lease)
		status = parse_lease(request, *words++);
	if (status)
		return status;
	if (action->takes_grants)
		return parse_grants(request, words);
	return *words ? cli_usage("unexpected argument '%s'", *words) : 0;
}

static void print_lines(const char *text)
{
	while (*text) {
		size_t length = strcspn(text, "\n");
		char *line PMG_AUTO_FREE = strndup(text, length);

		pmg_print_harmless(stdout, line ? line : "(out of memory)");
		putchar('\n');
		text += text[length] ? length + 1 : length;
	}
}

static bool holds_up_a_drain(const struct pmg_holder *holder)
{
	return holder->wire.id && !(holder->wire.flags & WIRE_ACQUIRE_BACKGROUND);
}

/* Names the leases if @tell. Returns how many they are. */
static size_t count_running(const struct pmg_activity *activity, bool tell)
{
	size_t n = 0;

	for (size_t i = 0; i < activity->n_holders; i++) {
		const struct pmg_holder *it = &activity->holders[i];

		if (!holds_up_a_drain(it))
			continue;
		if (tell && n < MAX_NAMED)
			cli_warn("waiting for lease %llu of %s, pid %u%s%s",
				 (unsigned long long)it->wire.id, it->user, it->wire.pid,
				 *it->job ? ", job " : "", it->job);
		n++;
	}
	if (tell && n > MAX_NAMED)
		cli_warn("and for %zu more", n - MAX_NAMED);
	return n;
}

/*
 * Asking for the status reads registers on every CPU, so the pauses between grow. Unless
 * @is_in_force, new measurements may come meanwhile.
 */
static int await_drain(bool is_in_force)
{
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = NULL;
	struct pmg_error err;
	int r = pmg_session_open(NULL, &session, &err);

	for (unsigned round = 0; r == 0; round++) {
		struct pmg_activity *activity PMG_CLEANUP(pmg_activity_freep) = NULL;
		long ms = round < 7 ? 20L << round : 2000;

		r = pmg_session_activity(session, &activity, &err);
		if (r < 0)
			break;
		if (is_in_force && !(activity->flags & WIRE_HEALTH_DRAINING))
			return cli_fail(CLI_EXIT_BUSY,
					"the drain was called off by 'admin resume'");
		size_t n_leases = count_running(activity, round == 0);
		if (!n_leases && !activity->series)
			return 0;
		if (!n_leases && round == 0)
			cli_warn("waiting for the next run of pid %u", activity->series);
		nanosleep(&(struct timespec){ ms / 1000, ms % 1000 * 1000000 }, NULL);
	}
	return cli_error(r, &err);
}

static int run_admin(int argc, char **argv)
{
	struct wire_admin request = { 0 };
	int status = parse_request(&request, argc, argv);
	if (status)
		return status;

	struct pmg_connection connection PMG_CLEANUP(pmg_connection_close) = { .fd = -1 };
	struct pmg_reply reply PMG_CLEANUP(pmg_reply_clear) = { 0 };
	struct pmg_error err;
	int r = pmg_connection_open(&connection, pmg_socket_path(), &err);
	if (r == 0)
		r = pmg_connection_call(&connection, WIRE_ADMIN, &request.header, sizeof(request),
					&reply, &err);

	/* With the connection still open, the daemon understood and objects. */
	bool objects = r == -EPROTO && connection.fd >= 0;
	if (objects && request.op == WIRE_ADMIN_DRAIN) { /* as just after an upgrade from 0.1.0 */
		cli_warn("the running daemon is too old to refuse new measurements, so this waits "
			 "for a moment without any");
		return await_drain(false);
	}
	if (objects)
		return cli_fail(request.op == WIRE_ADMIN_RELOAD ? CLI_EXIT_CONFIG : CLI_EXIT_USAGE,
				"%s", err.message);
	if (r < 0)
		return cli_error(r, &err);
	print_lines(pmg_reply_text(&reply, 0));
	return request.op == WIRE_ADMIN_DRAIN ? await_drain(true) : 0;
}

const struct cli_command cli_admin = {
	.name = "admin",
	.summary = "as root: grant, revoke, pause, drain, reload, show the policy",
	.help = help,
	.run = run_admin,
};
