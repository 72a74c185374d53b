#include "client/cli/doctor/doctor.h"

#include <grp.h>
#include <pwd.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "client/report/syntax/json.h"

#define DOCTOR_FORMAT 1

static const char help[] =
	"Usage: pmugate doctor [--user USER] [--job JOB] [--format text|json]\n"
	"\n"
	"Checks whether you can measure on this node, and names the cause and the remedy of whatever\n"
	"is in the way. It changes nothing, and takes no counter. Without a daemon it looks at the\n"
	"kernel's settings, some of which only root can read.\n"
	"\n"
	"Options:\n"
	"      --user USER      as root: check for this user, by name or uid\n"
	"      --job JOB        check as if inside this job of the user's\n"
	"      --format FORMAT  text (default) or json\n"
	"  -h, --help           show this\n"
	"\n"
	"It exits with 0 if the daemon can serve you, and otherwise as a measurement would.\n"
	"\n"
	"Examples:\n"
	"  pmugate doctor\n"
	"  srun pmugate doctor --format json\n"
	"  pmugate doctor --user alice --job 4711\n";

static const char *const level_names[] = { "ok", "note", "warning", "problem" };

__attribute__((format(printf, 4, 0))) static void add(struct findings *findings, enum level level,
						      const char *check, const char *format,
						      va_list arguments)
{
	if (findings->n == MAX_FINDINGS)
		return;

	struct finding *finding = &findings->items[findings->n++];
	finding->level = level;
	finding->check = check;
	vsnprintf(finding->text, sizeof(finding->text), format, arguments);
}

void finding_add(struct findings *findings, enum level level, const char *check, const char *format,
		 ...)
{
	va_list arguments;

	va_start(arguments, format);
	add(findings, level, check, format, arguments);
	va_end(arguments);
}

void finding_fail(struct findings *findings, int exit_status, const char *check, const char *format,
		  ...)
{
	va_list arguments;

	va_start(arguments, format);
	add(findings, LEVEL_PROBLEM, check, format, arguments);
	va_end(arguments);
	if (!findings->exit_status)
		findings->exit_status = exit_status;
}

void finding_watchdog(struct findings *findings, bool is_on)
{
	if (is_on)
		finding_add(
			findings, LEVEL_NOTE, "watchdog",
			"the NMI watchdog holds one counter of each CPU, so one event fewer may fit; "
			"root can free it with 'sysctl kernel.nmi_watchdog=0'");
	else
		finding_add(findings, LEVEL_OK, "watchdog", "the NMI watchdog holds no counter");
}

void finding_rdpmc(struct findings *findings, int rdpmc, bool on_demand)
{
	if (rdpmc == 0)
		finding_add(
			findings, LEVEL_NOTE, "rdpmc",
			"the switch is 0, so no program can read a counter with rdpmc; 'stat' does not "
			"need it, and root can write 1 to /sys/bus/event_source/devices/cpu/rdpmc");
	else if (rdpmc == 1)
		finding_add(findings, LEVEL_OK, "rdpmc", "the switch is 1, the kernel's default%s",
			    on_demand ? ", and the daemon has 'rdpmc = on-demand'" : "");
	else if (rdpmc == 2)
		finding_add(
			findings, LEVEL_WARNING, "rdpmc",
			"the switch is 2, so every process can read its CPU's counters without a grant; "
			"if that is not meant, root can write 1 to /sys/bus/event_source/devices/cpu/rdpmc");
}

void finding_job_without_cpuset(struct findings *findings)
{
	finding_add(
		findings, LEVEL_WARNING, "cpuset",
		"no cpuset keeps this job from any CPU, so a grant reaches them all; unless the job "
		"has the whole node, have the batch system confine jobs (Slurm: task/cgroup with "
		"ConstrainCores=yes)");
}

/* Returns 0 or -ENOMEM. */
static int examine(struct findings *findings, const char *job)
{
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = NULL;
	struct pmg_boxes *boxes PMG_AUTO_FREE = NULL;
	struct pmg_activity *activity PMG_CLEANUP(pmg_activity_freep) = NULL;
	struct pmg_error err;

	int r = job ? pmg_session_open_as_job(job, &session, &err)
		    : pmg_session_open(NULL, &session, &err);
	if (r == 0)
		r = pmg_session_boxes(session, &boxes, &err);
	if (r == 0)
		r = pmg_session_activity(session, &activity, &err);
	if (r == -ENOMEM)
		return r;

	if (r == 0) {
		examine_daemon(findings, pmg_session_machine(session), boxes, activity);
	} else {
		examine_socket(findings, r, &err);
		/* A daemon that is only at its limit has no need of advice on starting one. */
		if (r != -EBUSY)
			examine_host(findings);
	}
	examine_likwid(findings);
	return 0;
}

static int print_text(const struct findings *findings)
{
	struct pmg_table *table = pmg_table_new("llw");

	for (const struct finding *f = findings->items; f < findings->items + findings->n; f++) {
		pmg_table_cell(table, "%s",
			       f->level == LEVEL_PROBLEM ? "PROBLEM" : level_names[f->level]);
		pmg_table_cell(table, "%s", f->check);
		pmg_table_cell(table, "%s", f->text);
	}
	int r = pmg_table_print(table, stdout, 0);
	puts(findings->exit_status ? "\nYou cannot measure on this node now."
				   : "\nYou can measure on this node.");
	return r;
}

static void print_json(const struct findings *findings)
{
	struct pmg_json json = { stdout, PMG_JSON_LINES };

	pmg_json_object(&json, NULL);
	pmg_json_unsigned(&json, "format", DOCTOR_FORMAT);
	pmg_json_bool(&json, "can_measure", !findings->exit_status);
	pmg_json_list(&json, "findings");
	for (const struct finding *f = findings->items; f < findings->items + findings->n; f++) {
		pmg_json_row(&json);
		pmg_json_string(&json, "check", f->check);
		pmg_json_string(&json, "level", level_names[f->level]);
		pmg_json_string(&json, "message", f->text);
		pmg_json_end(&json);
	}
	pmg_json_end(&json);
	pmg_json_end(&json);
}

/* The daemon believes only the kernel, so the question is asked with the user's own ids. */
static int become(const char *name)
{
	uint32_t uid;
	int status = cli_user(name, &uid);

	if (status)
		return status;
	if (geteuid() != 0)
		return cli_fail(CLI_EXIT_DENIED, "only root may check for another user");

	const struct passwd *user = getpwuid(uid);
	gid_t gid = user ? user->pw_gid : uid;
	int r = user ? initgroups(user->pw_name, gid) : setgroups(0, NULL);
	if (r < 0 || setgid(gid) < 0 || setuid(uid) < 0)
		return cli_fail(CLI_EXIT_DENIED, "cannot become %s: %s", name, strerror(errno));
	return 0;
}

static int run_doctor(int argc, char **argv)
{
	static struct findings findings;
	static const struct option options[] = {
		{ "user", required_argument, NULL, 'u' },
		{ "job", required_argument, NULL, 'j' },
		{ "format", required_argument, NULL, 'f' },
		{ 0 },
	};
	enum cli_format format = CLI_TEXT;
	const char *user = NULL, *job = NULL;

	for (int option; (option = cli_option(argc, argv, "", options)) != -1;) {
		if (option == 'u')
			user = optarg;
		else if (option == 'j')
			job = optarg;
		else
			format = cli_format(optarg, CLI_TEXT | CLI_JSON);
	}
	if (optind < argc)
		return cli_usage("unexpected argument '%s'", argv[optind]);
	int status = user ? become(user) : 0;
	if (status)
		return status;

	int r = examine(&findings, job);
	if (r == 0 && format == CLI_JSON)
		print_json(&findings);
	else if (r == 0)
		r = print_text(&findings);
	return r == -ENOMEM ? cli_no_memory() : findings.exit_status;
}

const struct cli_command cli_doctor = {
	.name = "doctor",
	.summary = "find out why you cannot measure, and what to do about it",
	.help = help,
	.run = run_doctor,
};
