#include "client/cli/measure/attach.h"

#include <dirent.h>
#include <sched.h>
#include <unistd.h>

#include "client/base/clock.h"
#include "client/base/ranges.h"
#include "client/cli/run/child.h"
#include "client/source/daemon/jobs.h"

/* Only a parent is told of a process's end, so we look at these intervals. */
#define PROCESS_NS 10000000
#define JOB_NS 100000000

/* The fields of /proc/PID/stat that we use, by their numbers in proc(5). */
enum {
	STATE = 3,
	USER_TICKS = 14,
	CHILDREN_KERNEL_TICKS = 17,
	N_THREADS = 20,
	BIRTH = 22,
};

int attach_check(const struct measure_request *request)
{
	if (!measure_is_attached(request))
		return 0;
	if (request->pid && request->job)
		return cli_usage("give only one of -p and --job");
	if (request->command[0])
		return cli_usage(
			"-p and --job measure what is running already, and take no command");
	if (request->pin || request->markers || request->replay || request->n_repeats)
		return cli_usage(
			"-C, -m, -r and --replay need a command, so they do not go with -p or --job");
	return 0;
}

/* A process */

struct process {
	unsigned long long birth;
	double cpu_seconds; /* with those of the children that it has waited for */
	bool has_ended;
};

/* False if there is no such process. */
static bool read_process(pid_t pid, struct process *process)
{
	char path[32], text[1024];
	unsigned long long fields[BIRTH + 1] = { 0 };

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	FILE *file = fopen(path, "re");
	if (!file)
		return false;
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);

	/* The name before it may have any character. */
	char *rest = strrchr(text, ')');
	if (!rest || strlen(rest) < strlen(") S "))
		return false;
	char state = rest[2];
	rest += strlen(") S");
	for (int i = STATE + 1; i <= BIRTH; i++)
		fields[i] = strtoull(rest, &rest, 10);

	/* The first thread may end before the others. */
	*process = (struct process){ fields[BIRTH], .has_ended = (state == 'Z' || state == 'X') &&
								 fields[N_THREADS] <= 1 };
	for (int i = USER_TICKS; i <= CHILDREN_KERNEL_TICKS; i++)
		process->cpu_seconds += (double)fields[i] / (double)sysconf(_SC_CLK_TCK);
	return true;
}

/* Each thread has an affinity of its own. */
static void find_affinity(pid_t pid, cpu_set_t *all, size_t size)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	DIR *threads = opendir(path);
	if (!threads)
		return;
	for (const struct dirent *entry; (entry = readdir(threads));) {
		cpu_set_t own[WIRE_MAX_CPUS / CPU_SETSIZE];
		pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);

		if (thread > 0 && sched_getaffinity(thread, size, own) == 0)
			CPU_OR_S(size, all, all, own);
	}
	closedir(threads);
}

static int open_process(struct attachment *attachment, char **cpus, struct pmg_error *err)
{
	const struct pmg_machine *machine = pmg_session_machine(attachment->session);
	cpu_set_t affinity[WIRE_MAX_CPUS / CPU_SETSIZE] = { 0 };
	pid_t pid = attachment->request->pid;
	unsigned numbers[WIRE_MAX_CPUS];
	struct process process;
	size_t n = 0;

	if (!read_process(pid, &process) || process.has_ended)
		return pmg_fail(err, -ERANGE, "no process %d is running, or none that you may see",
				pid);
	attachment->birth = process.birth;

	find_affinity(pid, affinity, sizeof(affinity));
	for (size_t i = 0; i < machine->n_cpus; i++)
		if (CPU_ISSET_S(machine->cpus[i].domain[PMG_SCOPE_CPU], sizeof(affinity), affinity))
			numbers[n++] = machine->cpus[i].domain[PMG_SCOPE_CPU];
	if (!n && !attachment->request->cpus)
		return pmg_fail(
			err, -ENODEV,
			"process %d runs on no CPU that the daemon serves; name CPUs with -c", pid);
	*cpus = pmg_format_ranges(numbers, n);
	return *cpus ? 0 : pmg_no_memory(err);
}

static bool process_has_ended(struct attachment *attachment)
{
	struct process process;

	if (!read_process(attachment->request->pid, &process) || process.birth != attachment->birth)
		return true;
	attachment->cpu_seconds = process.cpu_seconds;
	return process.has_ended;
}

/* A job */

static int open_job(struct attachment *attachment, char **cpus, struct pmg_error *err)
{
	struct pmg_batch_jobs jobs PMG_CLEANUP(pmg_batch_jobs_clear) = { 0 };
	const char *name = attachment->request->job;

	int r = pmg_session_jobs(attachment->session, &jobs, err);
	if (r < 0)
		return r;
	const struct pmg_batch_job *job = pmg_batch_job_named(&jobs, name);
	if (!job)
		return pmg_fail(
			err, -ERANGE,
			"no job '%s' is running on this node; 'pmugate status' lists those that the daemon sees",
			name);
	attachment->job_serial = job->serial;
	*cpus = strdup(job->cpu_list);
	return *cpus ? 0 : pmg_no_memory(err);
}

/* Without the daemon there is nothing more to count, and the result will say so. */
static bool job_has_ended(const struct attachment *attachment)
{
	struct pmg_batch_jobs jobs PMG_CLEANUP(pmg_batch_jobs_clear) = { 0 };

	if (pmg_session_jobs(attachment->session, &jobs, NULL) < 0)
		return true;
	const struct pmg_batch_job *job = pmg_batch_job_named(&jobs, attachment->request->job);
	return !job || job->serial != attachment->job_serial;
}

/* Either */

int attach_open(struct attachment *attachment, const struct measure_request *request,
		struct pmg_session *session, struct pmg_error *err)
{
	char *cpus PMG_AUTO_FREE = NULL;

	if (pmg_session_is_perf(session))
		return pmg_fail(
			err, -ENODEV,
			"-p and --job need the daemon, since perf counts only a command's own threads; give a command, or try 'pmugate doctor'");
	attachment->request = request;
	attachment->session = session;
	int r = request->pid ? open_process(attachment, &cpus, err)
			     : open_job(attachment, &cpus, err);
	return r < 0 ? r : pmg_session_set_cpus(session, request->cpus ?: cpus, err);
}

void attach_begin(struct attachment *attachment)
{
	if (attachment->request->pid)
		process_has_ended(attachment);
	attachment->first_cpu_seconds = attachment->cpu_seconds;
}

int64_t attach_tick(struct attachment *attachment)
{
	bool is_process = attachment->request->pid > 0;
	uint64_t now = pmg_clock_ns();

	if (now >= attachment->next_look_ns) {
		if (is_process ? process_has_ended(attachment) : job_has_ended(attachment))
			return CHILD_TIME_IS_UP;
		attachment->next_look_ns = now + (is_process ? PROCESS_NS : JOB_NS);
	}
	return (int64_t)(attachment->next_look_ns - now);
}

void attach_describe(const struct attachment *attachment, struct pmg_result *result)
{
	struct pmg_host *host = result->hosts;

	if (!attachment->request->pid || !host->work.is_known)
		return;
	host->work.command_seconds = attachment->cpu_seconds - attachment->first_cpu_seconds;

	/* The counts stand as the CPUs', but the user must know if they are not the process's. */
	struct pmg_host as_command = *host;
	as_command.work.is_of_cpus = false;
	if (!pmg_host_disagreement(&as_command, &result->arena))
		return;
	const char *text = pmg_arena_format(
		&result->arena,
		"these are the counts of whole CPUs, which were busy for %.2f s; process %d "
		"used %.2f s, not counting children that still run",
		pmg_host_shares(host).measured, attachment->request->pid,
		host->work.command_seconds);
	pmg_result_warn(result, (struct pmg_warning){ "others-work", 1, text });
}
