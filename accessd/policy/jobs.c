#include "accessd/policy/jobs.h"

#include <fnmatch.h>

#include "accessd/device.h"
#include "accessd/machine/kernel.h"

/* Slurm's tasks are three levels below their job. */
#define MAX_DEPTH 6
/* The owner of a job that hides its processes. It is another user's to all who are not in it. */
#define UNKNOWN_USER ((uid_t)-1)

/* Where Slurm keeps its jobs. The names have the node's in them where several slurmd run. */
static const struct slurm_root {
	const char *parent, *pattern;
} slurm_roots[] = {
	{ "/system.slice", "slurmstepd.scope" },
	{ "/system.slice", "*_slurmstepd.scope" },
	{ "", "slurm" },
	{ "", "slurm_*" },
};

/* One directory that is being listed. */
struct listing {
	struct jobs *jobs;
	const char *path;
	const char *pattern; /* in a search for roots: of their names */
	bool is_slurms;	     /* in a search for jobs: the root is Slurm's */
	unsigned depth;	     /* below the root, or below the job */
	uid_t owner;	     /* in a search for that: 0 until it is found */
};

/* A cgroup may be removed at any time, and that is no error. */
static bool is_gone(int error)
{
	return error == -ENOENT || error == -ENODEV;
}

static void note_error(struct jobs *jobs, int error)
{
	if (error < 0 && !is_gone(error))
		jobs->error = error;
}

static int list(struct listing *listing, directory_visitor *visit)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s%s", cgroup_mount(listing->jobs->mounts), listing->path);
	return device_list_directory(path, visit, listing);
}

/* Call it before the cgroup is read, so that no change falls between the two. */
static void watch(struct jobs *jobs, const char *cgroup)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s%s", cgroup_mount(jobs->mounts), cgroup);
	int error = device_watch_directory(jobs->watcher, path);
	if (error < 0 && !is_gone(error))
		jobs->current = false;
}

/* Owners */

/* The real uid, which neither a setuid program nor slurmstepd changes. 0 if the process is gone. */
static uid_t uid_of_process(long pid)
{
	char path[64], status[1024] = "";

	snprintf(path, sizeof(path), "/proc/%ld/status", pid);
	device_read_file(AT_FDCWD, path, status, sizeof(status)); /* its start is enough */
	const char *line = strstr(status, "\nUid:");
	return line ? strtoul(line + strlen("\nUid:"), NULL, 10) : 0;
}

static uid_t find_owner(struct jobs *jobs, const char *cgroup, unsigned depth);

static void visit_for_owner(const char *name, uint64_t inode, void *context)
{
	struct listing *listing = context;
	char path[PATH_MAX / 2];

	(void)inode;
	snprintf(path, sizeof(path), "%s/%s", listing->path, name);
	if (!listing->owner)
		listing->owner = find_owner(listing->jobs, path, listing->depth + 1);
}

/* The first user but root who has a process in the cgroup or below it; else 0. */
static uid_t find_owner(struct jobs *jobs, const char *cgroup, unsigned depth)
{
	struct listing listing = { jobs, cgroup, .depth = depth };
	char *pids = kernel_text("%s%s/cgroup.procs", cgroup_mount(jobs->mounts), cgroup);

	if (!pids && errno == EACCES) /* a user may own the cgroups of their steps */
		return UNKNOWN_USER;
	if (!pids && errno != EOPNOTSUPP) /* a threaded cgroup has threads alone */
		note_error(jobs, -errno);
	for (char *pid; !listing.owner && (pid = strsep(&pids, "\n"));)
		if (*pid)
			listing.owner = uid_of_process(strtol(pid, NULL, 10));
	if (listing.owner || depth == MAX_DEPTH)
		return listing.owner;

	int error = list(&listing, visit_for_owner);
	if (error == -EACCES)
		return UNKNOWN_USER;
	note_error(jobs, error);
	return listing.owner;
}

static bool collides(const struct jobs *jobs, const struct job *job)
{
	for_each_job (other, jobs)
		if (job_has_begun(other) && other->uid != job->uid &&
		    wire_cpusets_meet(&other->cpus, &job->cpus))
			return true;
	return false;
}

/* A cgroup that a finished job has left behind must not keep its CPUs from the next user. */
static void disown_leftovers(struct jobs *jobs)
{
	for_each_job (job, jobs)
		if (job_has_begun(job) && collides(jobs, job) && !find_owner(jobs, job->path, 0))
			job->uid = 0;
}

/* The tree */

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* Slurm has cgroups of its own beside the jobs, such as "system". A SLUID is 's' and 13 more. */
static bool is_slurm_job(const char *name)
{
	return starts_with(name, "job_") || (name[0] == 's' && strlen(name) == 14);
}

static bool holds_a_root(const struct jobs *jobs, const char *path)
{
	for (size_t i = 0; i < jobs->n_roots; i++)
		if (cgroup_within(jobs->roots[i], path))
			return true;
	return false;
}

static void add_job(struct jobs *jobs, const char *path, const char *name, uint64_t inode)
{
	struct job *grown = realloc(jobs->list, (jobs->n + 1) * sizeof(*grown));

	if (!grown) {
		note_error(jobs, -ENOMEM);
		return;
	}
	jobs->list = grown;

	struct job *job = memset(&grown[jobs->n++], 0, sizeof(*job));
	const char *id = starts_with(name, "job_") ? name + strlen("job_") : name;
	snprintf(job->path, sizeof(job->path), "%s", path);
	snprintf(job->id, sizeof(job->id), "%s", id);
	job->inode = inode;
}

static void visit_for_jobs(const char *name, uint64_t inode, void *context)
{
	const struct listing *listing = context;
	struct jobs *jobs = listing->jobs;
	char path[sizeof(jobs->list->path)];

	if (snprintf(path, sizeof(path), "%s/%s", listing->path, name) >= (int)sizeof(path)) {
		note_error(jobs, -ENAMETOOLONG);
	} else if (listing->depth == 0 && starts_with(name, "uid_")) {
		struct listing below = { jobs, path, .is_slurms = listing->is_slurms, .depth = 1 };
		watch(jobs, path);
		note_error(jobs, list(&below, visit_for_jobs));
	} else if ((!listing->is_slurms || is_slurm_job(name)) && !holds_a_root(jobs, path)) {
		add_job(jobs, path, name, inode);
	}
}

static void add_root(struct jobs *jobs, const char *path)
{
	for (size_t i = 0; i < jobs->n_roots; i++)
		if (!strcmp(jobs->roots[i], path))
			return;
	if (jobs->n_roots == MAX_JOB_ROOTS)
		note_error(jobs, -E2BIG);
	else
		snprintf(jobs->roots[jobs->n_roots++], WIRE_JOB_SIZE, "%s", path);
}

static void visit_for_roots(const char *name, uint64_t inode, void *context)
{
	const struct listing *listing = context;
	char path[WIRE_JOB_SIZE];

	(void)inode;
	snprintf(path, sizeof(path), "%s/%s", listing->path, name);
	if (fnmatch(listing->pattern, name, 0) == 0)
		add_root(listing->jobs, path);
}

/* A root may be made later, and so may the cgroups above it. */
static void watch_down_to(struct jobs *jobs, const char *root)
{
	char path[WIRE_JOB_SIZE];

	for (const char *slash = root; (slash = strchr(slash, '/')); slash++) {
		snprintf(path, sizeof(path), "%.*s", (int)(slash - root), root);
		watch(jobs, path);
	}
	watch(jobs, root);
}

/* Fills an empty list with the cgroups of jobs, still without their owners and CPUs. */
static void find_jobs(struct jobs *jobs)
{
	for (size_t i = 0; i < PMG_COUNT(slurm_roots); i++) {
		struct listing listing = { jobs, slurm_roots[i].parent, slurm_roots[i].pattern };
		watch_down_to(jobs, listing.path);
		note_error(jobs, list(&listing, visit_for_roots));
	}
	size_t n_slurm_roots = jobs->n_roots;
	for (size_t i = 0; i < jobs->policy->n_job_cgroups; i++)
		add_root(jobs, jobs->policy->job_cgroups[i]);

	for (size_t i = 0; i < jobs->n_roots; i++) {
		struct listing listing = { jobs, jobs->roots[i], .is_slurms = i < n_slurm_roots };
		if (!listing.path[0]) /* "/" lets everyone measure, and makes no slice a job */
			continue;
		watch_down_to(jobs, listing.path);
		note_error(jobs, list(&listing, visit_for_jobs));
	}
}

/* A job stays its owner's while it has no process, as between two steps. */
static uid_t known_owner(const struct jobs *before, const struct job *job)
{
	for_each_job (old, before)
		if (old->inode == job->inode && !strcmp(old->path, job->path))
			return old->uid;
	return 0;
}

/* The owner comes first: by the time that a job has one, its cpuset has been set. */
static void describe(struct jobs *jobs, const struct jobs *before, struct job *job)
{
	watch(jobs, job->path);
	job->uid = known_owner(before, job) ?: find_owner(jobs, job->path, 0);
	if (!job_has_begun(job))
		return;

	int error = cgroup_cpus(jobs->mounts, job->path, &job->cpus);
	if (is_gone(error))
		job->uid = 0;
	else if (error) /* it could be anywhere */
		memset(&job->cpus, 0xff, sizeof(job->cpus));
	if (error)
		jobs->current = false;
}

static bool differ(const struct jobs *a, const struct jobs *b)
{
	if (a->error != b->error || a->n_roots != b->n_roots || a->n != b->n)
		return true;
	return a->n && memcmp(a->list, b->list, a->n * sizeof(*a->list)) != 0;
}

static void read_tree(struct jobs *jobs)
{
	struct jobs before = *jobs;

	*jobs = (struct jobs){ before.policy, before.mounts, before.watcher, .current = true,
			       .version = before.version };
	if (cgroup_mount(jobs->mounts)[0])
		find_jobs(jobs);
	for_each_job (job, jobs)
		describe(jobs, &before, job);
	disown_leftovers(jobs);
	if (jobs->error)
		jobs->current = false;
	if (differ(jobs, &before))
		jobs->version++;
	free(before.list);
}

void jobs_open(struct jobs *jobs, const struct policy *policy, const struct cgroup_mounts *mounts)
{
	*jobs = (struct jobs){ policy, mounts, directory_watcher() };
}

static bool one_has_just_begun(struct jobs *jobs)
{
	for_each_job (job, jobs)
		if (!job_has_begun(job) && find_owner(jobs, job->path, 0))
			return true;
	return false;
}

void jobs_refresh(struct jobs *jobs)
{
	if (directory_changed(jobs->watcher) || !jobs->current || one_has_just_begun(jobs) ||
	    jobs->error)
		read_tree(jobs);
}

bool jobs_are_quiet(const struct jobs *jobs)
{
	for_each_job (job, jobs)
		if (!job_has_begun(job))
			return false;
	return jobs->current;
}

const struct job *job_named(const struct jobs *jobs, const char *name)
{
	for_each_job (job, jobs)
		if (!strcmp(job->id, name) || !strcmp(job->path, name))
			return job;
	return NULL;
}

const struct job *job_around(const struct jobs *jobs, const struct confinement *confinement)
{
	for_each_job (job, jobs)
		if (confinement_within(confinement, job->path))
			return job;
	return NULL;
}
