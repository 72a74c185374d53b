#include "accessd/policy/grants.h"

#include "accessd/device.h"
#include "accessd/state.h"

#define JOB_PATH_SIZE (2 * WIRE_JOB_SIZE + 32)

static uint32_t checksum_of(const struct grant *grant)
{
	return state_checksum(grant, offsetof(struct grant, checksum));
}

static bool is_damaged(const struct grant *grant)
{
	bool texts_end = !grant->name[WIRE_NAME_SIZE - 1] && !grant->job[WIRE_JOB_SIZE - 1];

	return grant->checksum != checksum_of(grant) || !texts_end;
}

void authority_open(struct authority *authority, int directory)
{
	authority->orders = state_map(directory, "grants", sizeof(struct orders), &(size_t){ 1 });
	for_each_grant (grant, authority)
		if (grant->checksum && is_damaged(grant))
			grant->checksum = 0;
	cgroup_find_mounts(&authority->mounts);
	jobs_open(&authority->jobs, &authority->policy, &authority->mounts);
}

/* Where schedulers put a job's cgroup, below a root. */
enum layout {
	LAYOUT_SLURM_V2, /* job_ID */
	LAYOUT_SLURM_V1, /* uid_UID/job_ID */
	LAYOUT_PLAIN,	 /* ID: a SLUID, or a job of PBS */
	N_LAYOUTS,
};

/* The paths that the cgroup of a grant's job may have. */
struct job_paths {
	size_t n;
	char paths[MAX_JOB_ROOTS * N_LAYOUTS][JOB_PATH_SIZE];
};

static void format_job_path(char path[JOB_PATH_SIZE], enum layout layout, const char *prefix,
			    const struct grant *grant)
{
	if (layout == LAYOUT_SLURM_V2)
		snprintf(path, JOB_PATH_SIZE, "%s/job_%s", prefix, grant->job);
	else if (layout == LAYOUT_SLURM_V1)
		snprintf(path, JOB_PATH_SIZE, "%s/uid_%u/job_%s", prefix, grant->uid, grant->job);
	else
		snprintf(path, JOB_PATH_SIZE, "%s/%s", prefix, grant->job);
}

/* A job's id is looked for only straight below a root, where no user picks the names. */
static void list_job_paths(struct job_paths *list, const struct jobs *jobs,
			   const struct grant *grant)
{
	list->n = 0;
	if (grant->job[0] == '/') {
		snprintf(list->paths[list->n++], JOB_PATH_SIZE, "%s", grant->job);
		return;
	}
	for (size_t i = 0; i < jobs->n_roots; i++)
		for (enum layout layout = 0; layout < N_LAYOUTS; layout++)
			format_job_path(list->paths[list->n++], layout, jobs->roots[i], grant);
}

static bool job_exists(const struct authority *authority, const struct grant *grant)
{
	struct job_paths list;

	list_job_paths(&list, &authority->jobs, grant);
	for (size_t i = 0; i < list.n; i++)
		if (cgroup_exists(&authority->mounts, list.paths[i]))
			return true;
	return false;
}

/* A prolog grants before the job's cgroup exists, so only one that was seen can have ended. */
bool grant_in_force(struct authority *authority, struct grant *grant)
{
	if (!grant->checksum)
		return false;
	if (!grant->job[0])
		return true;
	if (job_exists(authority, grant)) {
		grant->job_seen = true;
		return true;
	}
	if (!grant->job_seen)
		return true;
	log_line("job %s has ended, and with it the grant to uid %u", grant->job, grant->uid);
	grant->checksum = 0;
	return false;
}

static bool grant_covers(const struct jobs *jobs, const struct grant *grant,
			 const struct confinement *confinement)
{
	struct job_paths list;

	if (!grant->job[0])
		return true;
	list_job_paths(&list, jobs, grant);
	for (size_t i = 0; i < list.n; i++)
		if (confinement_within(confinement, list.paths[i]))
			return true;
	return false;
}

static bool rule_applies(const struct policy *policy, const struct rule *rule,
			 const struct peer *peer)
{
	if (rule->unresolved)
		return false;
	if (rule->kind == RULE_EVERYONE)
		return true;
	if (rule->kind == RULE_USER)
		return rule->id == peer->uid;
	for (size_t i = 0; i < peer->n_groups; i++)
		if (peer->groups[i] == rule->id)
			return true;
	/* Slurm gives a job the groups that its controller knows, and not those of this node. */
	return policy_has_member(policy, rule->id, peer->uid);
}

/* Grants add up. The priority is that of the most specific rule that sets one. */
static void apply_rules(const struct policy *policy, const struct peer *peer, struct rights *rights)
{
	enum rule_kind decided_by = RULE_EVERYONE;

	*rights = (struct rights){ peer->uid, peer->pid, peer->uid == 0 ? PMG_ALL_GRANTS : 0 };
	for (const struct rule *it = policy->rules; it < policy->rules + policy->n_rules; it++) {
		if (!rule_applies(policy, it, peer))
			continue;
		rights->grants |= it->grants;
		rights->when_alone |= it->when_alone;
		if (it->priority && it->kind >= decided_by) {
			rights->background = it->priority == PRIORITY_BACKGROUND;
			decided_by = it->kind;
		}
	}
}

bool authority_knows(const struct authority *authority, const struct peer *peer)
{
	struct rights rights;

	apply_rules(&authority->policy, peer, &rights);
	if (rights.grants || rights.when_alone)
		return true;
	for_each_grant (grant, authority)
		if (grant->checksum && grant->uid == peer->uid)
			return true;
	return false;
}

static bool in_a_job(const struct policy *policy, const struct confinement *confinement)
{
	for (size_t i = 0; i < policy->n_job_cgroups; i++)
		if (confinement_within(confinement, policy->job_cgroups[i]))
			return true;
	return policy->n_job_cgroups == 0;
}

static enum wire_result locate(const struct authority *authority, const struct peer *peer,
			       struct confinement *confinement, struct refusal *why)
{
	if (!peer->supposed_job)
		return peer_confinement(peer, &authority->mounts, confinement, why);

	const struct job *job = job_named(&authority->jobs, peer->supposed_job);
	memset(confinement, 0, sizeof(*confinement));
	if (!job || !job_has_begun(job) || job->uid != peer->uid)
		return refuse(why, WIRE_E_DENIED,
			      "uid %u has no job %s on this node; 'pmugate status' lists the jobs "
			      "with their users",
			      peer->uid, peer->supposed_job);
	snprintf(confinement->unified, sizeof(confinement->unified), "%s", job->path);
	confinement->cpus = job->cpus;
	return WIRE_OK;
}

static void add_grants_of_root(struct authority *authority, const struct confinement *confinement,
			       struct rights *rights)
{
	for_each_grant (grant, authority)
		if (grant->checksum && grant->uid == rights->uid &&
		    grant_in_force(authority, grant) &&
		    grant_covers(&authority->jobs, grant, confinement))
			rights->grants |= grant->grants;
}

static unsigned with_implied(unsigned grants)
{
	return grants & PMG_GRANT_UNCORE ? grants | PMG_GRANT_RDT : grants;
}

/* The job that the caller runs in is theirs, whichever uid they have in it. */
static void note_jobs(const struct jobs *jobs, const struct confinement *confinement,
		      struct rights *rights)
{
	const struct job *own = job_around(jobs, confinement);

	if (own)
		snprintf(rights->job, sizeof(rights->job), "%.63s", own->id);
	for_each_job (job, jobs) {
		if (job == own || !job_has_begun(job) || job->uid == rights->uid)
			continue;
		for (size_t i = 0; i < PMG_COUNT(job->cpus.words); i++)
			rights->taken.words[i] |= job->cpus.words[i];
	}
	if (jobs->tree.error) /* the job that shares the socket could be missing */
		rights->when_alone = 0;
}

static enum wire_result check_place(const struct authority *authority,
				    const struct confinement *confinement, struct refusal *why)
{
	if (!in_a_job(&authority->policy, confinement))
		return refuse(why, WIRE_E_DENIED,
			      "on this node only jobs may measure, and your cgroup %.200s is "
			      "not a job's; start pmugate inside a job",
			      confinement_path(confinement));
	if (authority->jobs.tree.error)
		return refuse(why, WIRE_E_DENIED,
			      "the daemon cannot tell which CPUs other users' jobs have, since it "
			      "cannot read their cgroups (%s); ask the administrator",
			      strerror(-authority->jobs.tree.error));
	return WIRE_OK;
}

enum wire_result authorise(struct authority *authority, const struct peer *peer,
			   struct rights *rights, struct refusal *why)
{
	struct confinement confinement;
	enum wire_result result = locate(authority, peer, &confinement, why);

	apply_rules(&authority->policy, peer, rights);
	add_grants_of_root(authority, &confinement, rights);
	rights->grants = with_implied(rights->grants);
	rights->when_alone = with_implied(rights->when_alone) & ~rights->grants;
	snprintf(rights->cgroup, sizeof(rights->cgroup), "%.511s", confinement_path(&confinement));
	note_jobs(&authority->jobs, &confinement, rights);

	bool supposes_no_job = peer->supposed_job && result != WIRE_OK;
	if ((rights->grants & PMG_GRANT_ANY_CPU) && !supposes_no_job) {
		memset(&rights->cpus, 0xff, sizeof(rights->cpus));
		return WIRE_OK;
	}
	if (result == WIRE_OK)
		result = check_place(authority, &confinement, why);
	rights->gone = result != WIRE_OK;
	if (rights->gone)
		return result;
	for (size_t i = 0; i < PMG_COUNT(rights->cpus.words); i++)
		rights->cpus.words[i] = confinement.cpus.words[i] & ~rights->taken.words[i];
	if (!rights->grants && !rights->when_alone)
		return refuse(why, WIRE_E_DENIED,
			      "uid %u has no grant on this node; ask the administrator for one "
			      "(by default the group 'pmugate' may measure)",
			      peer->uid);
	return WIRE_OK;
}

/* When the table is full, the oldest grant for a job that never showed up makes way. */
static struct grant *entry_for(struct authority *authority, const struct wire_admin *request)
{
	struct grant *unused = NULL, *oldest = NULL;

	for_each_grant (grant, authority) {
		if (!grant_in_force(authority, grant))
			unused = unused ? unused : grant;
		else if (grant->uid == request->uid && !strcmp(grant->job, request->job))
			return grant;
		else if (grant->job[0] && !grant->job_seen &&
			 (!oldest || grant->since_ns < oldest->since_ns))
			oldest = grant;
	}
	if (unused)
		return unused;
	if (oldest)
		oldest->checksum = 0;
	return oldest;
}

/* Under version 1 Slurm makes its cgroup with the first job, and so after that job's prolog. */
static bool can_have_jobs(const struct authority *authority)
{
	return authority->jobs.n_roots || authority->mounts.cpuset[0];
}

enum wire_result grant_add(struct authority *authority, const struct wire_admin *request,
			   struct refusal *why)
{
	const char *job = request->job;
	char text[PMG_GRANTS_TEXT_SIZE];

	if (!request->grants || (request->grants & ~PMG_ALL_GRANTS))
		return refuse(why, WIRE_E_REQUEST, "the daemon does not know these grants");
	if (job[0] && job[0] != '/' && !can_have_jobs(authority))
		return refuse(why, WIRE_E_REQUEST,
			      "without Slurm's cgroups, a job's id needs job-cgroups in the "
			      "configuration; set that, or give the path of the job's cgroup");
	if (job[0] && (job[strlen(job) - 1] == '/' || strstr(job, "..")))
		return refuse(why, WIRE_E_REQUEST, "a job may not end in '/' or contain '..'");

	struct grant *entry = entry_for(authority, request);
	if (!entry)
		return refuse(why, WIRE_E_BUSY, "%d grants are in force; revoke some", MAX_GRANTS);
	struct grant grant = { now_ns(), request->uid, request->grants };
	if (entry->checksum) /* the user has a grant for this job already */
		grant.grants |= entry->grants;
	snprintf(grant.name, sizeof(grant.name), "%s", request->name);
	snprintf(grant.job, sizeof(grant.job), "%s", job);
	grant.checksum = checksum_of(&grant);
	*entry = grant;
	grant_in_force(authority, entry); /* to note whether the job is there yet */
	log_line("granted '%s' to uid %u (%s)%s%s", pmg_grants_text(request->grants, text),
		 request->uid, request->name, job[0] ? " for job " : "", job);
	return WIRE_OK;
}

size_t grant_remove(struct authority *authority, const struct wire_admin *request)
{
	const char *job = request->job;
	size_t n = 0;

	for_each_grant (grant, authority) {
		if (!grant->checksum || grant->uid != request->uid ||
		    (job[0] && strcmp(grant->job, job) != 0))
			continue;
		grant->checksum = 0;
		n++;
	}
	log_line("revoked %zu grants of uid %u (%s)%s%s", n, request->uid, request->name,
		 job[0] ? " for job " : "", job);
	return n;
}
