/* Runs `pmugate` as a child, and collects its report and its message. */
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "client/base/error.h"
#include "client/base/paths.h"
#include "client/cli/cli.h"
#include "client/cli/selftest/selftest.h"
#include "client/result/notes.h"

#define KERNELS_FROM_BIN "/../lib/pmugate/selftest-kernels"
#define MESSAGE_PREFIX "pmugate: "

double number_at(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

bool is_dead(const json_t *value)
{
	return strcmp(pmg_text_at(value, "fault"), pmg_fault_name(PMG_FAULT_DEAD)) == 0;
}

int selftest_locate(struct selftest *test)
{
	char groups[PATH_MAX + 64];

	if (!realpath("/proc/self/exe", test->program))
		return cli_fail(CLI_EXIT_UNAVAILABLE, "the selftest needs /proc: %s",
				strerror(errno));
	snprintf(test->kernels, sizeof(test->kernels), "%.*s" KERNELS_FROM_BIN,
		 (int)(strrchr(test->program, '/') - test->program), test->program);
	if (access(test->kernels, X_OK) < 0)
		return cli_fail(CLI_EXIT_UNAVAILABLE, "cannot run %s: %s; install pmugate again",
				test->kernels, strerror(errno));

	/* The shipped groups are under test, not the user's of the same names. */
	snprintf(groups, sizeof(groups), "%s/groups", pmg_data_dir());
	if (setenv("PMUGATE_GROUP_PATH", groups, 1) < 0)
		return cli_no_memory();
	/* Where it is ignored, the kernel throws exit statuses away. */
	signal(SIGCHLD, SIG_DFL);
	return 0;
}

/* Returns the child's status as a shell gives it, or -errno. */
static int spawn_and_wait(const char *const *words, int out, int err)
{
	posix_spawn_file_actions_t actions;
	pid_t pid;
	int status;

	posix_spawn_file_actions_init(&actions);
	int r = posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	if (r == 0)
		r = posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
	if (r == 0)
		r = posix_spawn(&pid, words[0], &actions, NULL, (char *const *)words, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (r)
		return -r;
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return -errno;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static void read_first_line(int fd, char message[REASON_SIZE])
{
	char text[REASON_SIZE] = "";

	if (pread(fd, text, sizeof(text) - 1, 0) < 0)
		return;
	text[strcspn(text, "\n")] = '\0';
	size_t skip = strlen(MESSAGE_PREFIX);
	snprintf(message, REASON_SIZE, "%s",
		 strncmp(text, MESSAGE_PREFIX, skip) == 0 ? text + skip : text);
}

static struct run run_pmugate(const char *const *words)
{
	int out = memfd_create("report", MFD_CLOEXEC), err = memfd_create("message", MFD_CLOEXEC);
	struct run run = { .status =
				   out < 0 || err < 0 ? -errno : spawn_and_wait(words, out, err) };

	if (run.status < 0)
		exit(cli_fail(CLI_EXIT_SYSTEM, "cannot run %s: %s", words[0],
			      strerror(-run.status)));
	read_first_line(err, run.message);

	FILE *report = fdopen(out, "r");
	if (!report || fseek(report, 0, SEEK_SET) < 0)
		exit(cli_fail(CLI_EXIT_SYSTEM, "cannot read a report: %s", strerror(errno)));
	/* A count that has gone wrong may not fit jansson's integers. */
	run.report = json_loadf(report, JSON_DECODE_INT_AS_REAL, NULL);
	fclose(report);
	close(err);
	return run;
}

struct run selftest_info(const struct selftest *test)
{
	return run_pmugate((const char *[]){ test->program, "info", "--format=json", NULL });
}

static struct run run_stat(const struct selftest *test, const struct trial *trial, bool markers,
			   const char *refusal)
{
	char cpu[16], rounds[24];
	const char *words[20] = { test->program, "stat",       "--format=json",
				  "--output=-",	 "--pin",      cpu,
				  trial->option, trial->asked, refusal };
	const char **next = words;

	snprintf(cpu, sizeof(cpu), "%u", test->cpu);
	snprintf(rounds, sizeof(rounds), "%" PRIu64, trial->rounds);
	while (*next)
		next++;
	if (markers)
		*next++ = "--markers";
	if (test->source) {
		*next++ = "--source";
		*next++ = test->source;
	}
	*next++ = "--";
	*next++ = test->kernels;
	*next++ = trial->kernel;
	*next = rounds;

	return run_pmugate(words);
}

/* An exit status does not tell the kind of fault, but the report of a run that goes on does. */
static bool was_refused_as_dead(const struct selftest *test, const struct trial *trial)
{
	const struct trial nothing = { "rest", 1, trial->option, trial->asked };
	struct run run PMG_CLEANUP(run_clear) = run_stat(test, &nothing, false, "--keep-going");

	return is_dead(json_array_get(json_object_get(run.report, "counts"), 0));
}

struct run selftest_stat(struct selftest *test, const struct trial *trial, bool markers)
{
	struct run run = run_stat(test, trial, markers, "--no-keep-going");

	if (run.status == CLI_EXIT_UNAVAILABLE)
		run.is_dead = was_refused_as_dead(test, trial);
	if (!test->first)
		test->first = json_incref(run.report);
	return run;
}

void run_clear(struct run *run)
{
	json_decref(run->report);
}
