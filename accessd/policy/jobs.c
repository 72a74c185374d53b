#include "accessd/policy/jobs.h"

#include <fnmatch.h>

/* Finding the jobs */

/* Where Slurm keeps its jobs. The names have the node's in them where several slurmd run. */
static const char *const slurm_roots[] = {
	"/*.slice/slurmstepd.scope",
	"/*.slice/*_slurmstepd.scope",
	"/slurm",
	"/slurm_*",
};

/* A directory that is being listed. */
struct listing {
	struct jobs *jobs;
	const char *path;
	bool is_slurms; /* it is a root of Slurm's, or lies in one */
	bool is_root;
};

static void visit_children(struct listing *listing, directory_visitor *visit)
{
	tree_watch(&listing->jobs->tree, listing->path);
	tree_list(&listing->jobs->tree, listing->path, visit, listing);
}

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

/* Returns an entry of all zeros, or NULL. */
static struct job *append_job(struct jobs *jobs)
{
	struct job *grown = realloc(jobs->list, (jobs->n + 1) * sizeof(*grown));

	if (!grown) {
		jobs->tree.error = -ENOMEM;
		return NULL;
	}
	jobs->list = grown;
	return memset(&grown[jobs->n++], 0, sizeof(*grown));
}

static void add_job(struct jobs *jobs, const char *path, const char *name, uint64_t inode)
{
	const char *id = starts_with(name, "job_") ? name + strlen("job_") : name;
	struct job *job = append_job(jobs);

	if (!job)
		return;
	snprintf(job->path, sizeof(job->path), "%s", path);
	snprintf(job->id, sizeof(job->id), "%s", id);
	job->inode = inode;
}

static void visit_for_jobs(const char *name, uint64_t inode, void *context)
{
	const struct listing *listing = context;
	struct jobs *jobs = listing->jobs;
	char path[sizeof(jobs->list->path)];

	if (snprintf(path, sizeof(path), "%s/%s", listing->path, name) >= (int)sizeof(path))
		jobs->tree.error = -ENAMETOOLONG;
	else if (listing->is_root && starts_with(name, "uid_"))
		visit_children(&(struct listing){ jobs, path, listing->is_slurms }, visit_for_jobs);
	else if ((!listing->is_slurms || is_slurm_job(name)) && !holds_a_root(jobs, path))
		add_job(jobs, path, name, inode);
}

static void add_root(struct jobs *jobs, const char *path)
{
	for (size_t i = 0; i < jobs->n_roots; i++)
		if (!strcmp(jobs->roots[i], path))
			return;
	if (jobs->n_roots == MAX_JOB_ROOTS)
		jobs->tree.error = -E2BIG;
	else
		snprintf(jobs->roots[jobs->n_roots++], WIRE_JOB_SIZE, "%s", path);
}

static void visit_for_roots(const char *name, uint64_t inode, void *context)
{
	const struct listing *listing = context;
	char path[WIRE_JOB_SIZE];

	(void)inode;
	snprintf(path, sizeof(path), "%s/%s", listing->path, name);
	for (size_t i = 0; i < PMG_COUNT(slurm_roots); i++)
		if (fnmatch(slurm_roots[i], path, FNM_PATHNAME) == 0)
			add_root(listing->jobs, path);
	if (fnmatch("/*.slice", path, FNM_PATHNAME) == 0)
		visit_children(&(struct listing){ listing->jobs, path }, visit_for_roots);
}

/* A root may be made later, and so may the cgroups above it. */
static void watch_above(struct jobs *jobs, const char *root)
{
	char path[WIRE_JOB_SIZE];

	for (const char *slash = root; (slash = strchr(slash, '/')); slash++) {
		snprintf(path, sizeof(path), "%.*s", (int)(slash - root), root);
		tree_watch(&jobs->tree, path);
	}
}

/* Fills an empty list with the cgroups of jobs, still without their users and CPUs. */
static void find_jobs(struct jobs *jobs)
{
	visit_children(&(struct listing){ jobs, "" }, visit_for_roots);
	size_t n_slurm_roots = jobs->n_roots;
	for (size_t i = 0; i < jobs->policy->n_job_cgroups; i++) {
		add_root(jobs, jobs->policy->job_cgroups[i]);
		watch_above(jobs, jobs->policy->job_cgroups[i]);
	}

	for (size_t i = 0; i < jobs->n_roots; i++) {
		struct listing listing = { jobs, jobs->roots[i], i < n_slurm_roots, true };
		if (listing.path[0]) /* "/" lets everyone measure, and makes no slice a job */
			visit_children(&listing, visit_for_jobs);
	}
}

/* Their users and CPUs */

static bool user_is_known(const struct job *job)
{
	return job_has_begun(job) && job->uid != WIRE_UNKNOWN_USER;
}

static const struct job *same_job_in(const struct jobs *jobs, const struct job *job)
{
	for_each_job (other, jobs)
		if (other->inode == job->inode && !strcmp(other->path, job->path))
			return other;
	return NULL;
}

/* A job stays its user's while it has no process, as between two steps. */
static void settle_user(struct jobs *jobs, const struct job *old, struct job *job)
{
	job->uid = user_is_known(old) ? old->uid : tree_find_user(&jobs->tree, job->path);
	job->had_user = old->had_user || job_has_begun(job);
	if (job_has_begun(job))
		return;
	job->n_steps = tree_count_children(&jobs->tree, job->path);
	if (job_has_begun(old) || job->n_steps < old->n_steps)
		job->uid = WIRE_UNKNOWN_USER;
}

/*
 * Returns false if the job has just been removed. Its user comes first: by the time that a job has
 * one, its cpuset has been set.
 */
static bool describe(struct jobs *jobs, const struct jobs *before, struct job *job)
{
	static const struct job new_job;
	const struct job *old = same_job_in(before, job) ?: &new_job;

	tree_watch(&jobs->tree, job->path);
	settle_user(jobs, old, job);

	int error = cgroup_cpus(jobs->tree.mounts, job->path, &job->cpus);
	if (cgroup_is_gone(error))
		return false;
	if (error) { /* it could be anywhere */
		memset(&job->cpus, 0xff, sizeof(job->cpus));
		jobs->current = false;
	}
	job->n_changes = old->n_changes;
	if (memcmp(&job->cpus, &old->cpus, sizeof(job->cpus)) != 0)
		job->n_changes++;
	return true;
}

static void describe_all(struct jobs *jobs, const struct jobs *before)
{
	size_t n_kept = 0;

	for_each_job (job, jobs)
		if (describe(jobs, before, job))
			memmove(&jobs->list[n_kept++], job, sizeof(*job));
	jobs->n = n_kept;
}

/* Those stay for this one reading, which is enough to end the leases that could have seen them. */
static void add_jobs_that_ended_unseen(struct jobs *jobs, const struct jobs *before)
{
	for_each_job (old, before) {
		if (old->had_user || job_has_begun(old) || old->has_ended || same_job_in(jobs, old))
			continue;
		struct job *job = append_job(jobs);
		if (!job)
			return;
		memcpy(job, old, sizeof(*job));
		job->uid = WIRE_UNKNOWN_USER;
		job->has_ended = true;
		jobs->current = false;
	}
}

static bool share_a_cpu(const struct job *one, const struct job *other)
{
	return one != other && job_has_begun(one) && job_has_begun(other) &&
	       wire_cpusets_meet(&one->cpus, &other->cpus);
}

static bool collides(const struct jobs *jobs, const struct job *job)
{
	for_each_job (other, jobs)
		if (other->uid != job->uid && share_a_cpu(job, other))
			return true;
	return false;
}

/*
 * A cgroup that a finished job has left behind must not keep its CPUs from the next user. Nor must
 * that of a job that failed to start, and so still has all of its parent's CPUs.
 */
static void disown_leftovers(struct jobs *jobs)
{
	for_each_job (job, jobs)
		if (collides(jobs, job) && !tree_find_user(&jobs->tree, job->path))
			job->uid = 0;
}

static void note_arrivals(struct jobs *jobs, const struct jobs *before)
{
	for_each_job (job, jobs) {
		const struct job *old = same_job_in(before, job);
		if (old && job_has_begun(old))
			continue;
		for_each_job (other, jobs)
			if (share_a_cpu(job, other))
				other->n_changes++;
	}
}

/* The list */

static bool differ(const struct jobs *a, const struct jobs *b)
{
	if (a->tree.error != b->tree.error || a->n_roots != b->n_roots || a->n != b->n)
		return true;
	return a->n && memcmp(a->list, b->list, a->n * sizeof(*a->list)) != 0;
}

/* Returns whether the list has changed. */
static bool read_tree(struct jobs *jobs)
{
	struct jobs before = *jobs;

	*jobs = (struct jobs){ before.policy, before.tree, .current = true };
	tree_begin_reading(&jobs->tree);
	if (cgroup_mount(jobs->tree.mounts)[0])
		find_jobs(jobs);
	describe_all(jobs, &before);
	add_jobs_that_ended_unseen(jobs, &before);
	disown_leftovers(jobs);
	note_arrivals(jobs, &before);
	tree_end_reading(&jobs->tree);
	if (jobs->tree.error || jobs->tree.lacks_watch)
		jobs->current = false;

	bool changed = differ(jobs, &before);
	free(before.list);
	return changed;
}

void jobs_open(struct jobs *jobs, const struct policy *policy, const struct cgroup_mounts *mounts)
{
	*jobs = (struct jobs){ policy, { mounts, directory_watcher() } };
}

/* A cgroup that cannot be read counts too, so that the reading deals with the error. */
static bool a_user_has_appeared(const struct jobs *jobs)
{
	struct cgroup_tree tree = { jobs->tree.mounts };

	for_each_job (job, jobs) {
		uid_t uid = user_is_known(job) ? 0 : tree_find_user(&tree, job->path);
		if (uid && uid != job->uid)
			return true;
	}
	return tree.error != 0;
}

bool jobs_refresh(struct jobs *jobs)
{
	if (directory_changed(jobs->tree.watcher) || !jobs->current || a_user_has_appeared(jobs))
		return read_tree(jobs);
	return false;
}

bool jobs_are_quiet(const struct jobs *jobs)
{
	for_each_job (job, jobs)
		if (!user_is_known(job))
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
