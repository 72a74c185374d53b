#include "client/source/daemon/jobs.h"

#include <string.h>

#include "client/source/daemon/activity.h"

static int compare_jobs(const void *left, const void *right)
{
	const struct pmg_batch_job *a = left, *b = right;

	return strverscmp(a->id, b->id) ?: strcmp(a->cgroup, b->cgroup);
}

/* Each user's name is looked up once. */
static const char *user_name(struct pmg_batch_jobs *jobs, uint32_t uid)
{
	char name[WIRE_NAME_SIZE];

	if (uid == WIRE_UNKNOWN_USER)
		return "unknown";
	for (size_t i = 0; i < jobs->n; i++)
		if (jobs->items[i].uid == uid)
			return jobs->items[i].user;
	return pmg_arena_format(&jobs->arena, "%s", pmg_user_name(uid, name));
}

static int add_job(struct pmg_batch_jobs *jobs, const struct pmg_reply *reply,
		   const struct wire_job *record, struct pmg_error *err)
{
	struct pmg_batch_job job = { .uid = record->uid,
				     .serial = record->serial,
				     .n_changes = record->n_changes };
	const char *id = pmg_reply_text(reply, record->id);
	const char *cgroup = pmg_reply_text(reply, record->cgroup);
	const char *cpus = pmg_reply_text(reply, record->cpus);

	if (!id || !cgroup || !cpus || !pmg_holder_cpus(cpus, &job.cpus))
		return pmg_malformed(err, "a job has no name or no list of CPUs");
	job.id = pmg_arena_format(&jobs->arena, "%s", id);
	job.cgroup = pmg_arena_format(&jobs->arena, "%s", cgroup);
	job.cpu_list = pmg_arena_format(&jobs->arena, "%s", cpus);
	job.user = user_name(jobs, job.uid);
	jobs->items[jobs->n++] = job;
	return jobs->arena.out_of_memory ? pmg_no_memory(err) : 0;
}

int pmg_batch_jobs_parse(const struct pmg_reply *reply, struct pmg_batch_jobs *jobs,
			 struct pmg_error *err)
{
	size_t n = reply->sections[WIRE_JOBS].count;

	if (!n)
		return 0;
	if (!PMG_ARENA_ARRAY(&jobs->arena, jobs->items, n))
		return pmg_no_memory(err);
	for (size_t i = 0; i < n; i++) {
		struct wire_job record;

		pmg_reply_record(reply, WIRE_JOBS, i, &record);
		int r = add_job(jobs, reply, &record, err);
		if (r < 0)
			return r;
	}
	qsort(jobs->items, n, sizeof(*jobs->items), compare_jobs);
	return 0;
}

void pmg_batch_jobs_clear(struct pmg_batch_jobs *jobs)
{
	pmg_arena_clear(&jobs->arena);
	*jobs = (struct pmg_batch_jobs){ 0 };
}

const struct pmg_batch_job *pmg_batch_job_named(const struct pmg_batch_jobs *jobs, const char *name)
{
	for (size_t i = 0; i < jobs->n; i++)
		if (!strcmp(jobs->items[i].id, name) || !strcmp(jobs->items[i].cgroup, name))
			return &jobs->items[i];
	return NULL;
}

bool pmg_is_same_batch_job(const struct pmg_batch_job *a, const struct pmg_batch_job *b)
{
	return a->serial == b->serial && a->uid == b->uid && !strcmp(a->cgroup, b->cgroup);
}
