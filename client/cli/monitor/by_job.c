/* Divides an interval's readings among the jobs. A job gets only counts that are all its own. */
#include "client/cli/monitor/monitor.h"

#define NEW_JOB "the job began during the interval"
#define CHANGED_JOB "the job's CPUs changed, or another job had one of them, during the interval"
#define NOT_ALL_CPUS "some of the job's CPUs are not monitored"
#define SHARED_CPUS "the job shares CPUs with another job"
#define NOT_ALONE "its counter is shared with other work; a job has this only where it is alone"

/* One job's part of the node. */
struct part {
	const struct pmg_result *result;
	const struct pmg_batch_job *job;
	struct wire_cpuset others; /* the CPUs that another job had, or that worked for no job */
	struct wire_cpuset shared[PMG_N_SCOPES]; /* the domains that have one of those */
	const char *why_none;			 /* if it has no numbers at all */
};

static void add_other_jobs(struct part *part, const struct pmg_batch_jobs *jobs)
{
	for (size_t i = 0; i < jobs->n; i++) {
		if (pmg_is_same_batch_job(&jobs->items[i], part->job))
			continue;
		for (size_t w = 0; w < PMG_COUNT(part->others.words); w++)
			part->others.words[w] |= jobs->items[i].cpus.words[w];
	}
}

static void find_shared_domains(struct part *part)
{
	const struct pmg_host *host = part->result->hosts;

	for (const struct pmg_host_cpu *cpu = host->cpus; cpu < host->cpus + host->n_cpus; cpu++) {
		uint32_t number = cpu->cpu.domain[PMG_SCOPE_CPU];
		bool works_for_others = !wire_cpuset_has(&part->job->cpus, number) &&
					pmg_cpu_in_run(host, cpu) == PMG_CPU_BUSY;

		if (!works_for_others && !wire_cpuset_has(&part->others, number))
			continue;
		for (unsigned scope = 0; scope < PMG_N_SCOPES; scope++)
			wire_cpuset_add(&part->shared[scope], cpu->cpu.domain[scope]);
	}
}

static const struct pmg_batch_job *same_job_in(const struct pmg_batch_jobs *jobs,
					       const struct pmg_batch_job *job)
{
	for (size_t i = 0; i < jobs->n; i++)
		if (pmg_is_same_batch_job(&jobs->items[i], job))
			return &jobs->items[i];
	return NULL;
}

static void take_places(const struct part *part, struct pmg_section *section)
{
	const struct pmg_section *run = &part->result->run;

	for (size_t i = 0; i < run->n_places; i++)
		if (wire_cpuset_has(&part->job->cpus, pmg_place_id(&run->places[i], PMG_SCOPE_CPU)))
			section->places[section->n_places++] = run->places[i];
}

/* The first place of a domain shows its readings. Gives n_places if the section has none there. */
static size_t find_place(const struct pmg_section *section, unsigned scope, uint32_t domain)
{
	size_t place = 0;

	while (place < section->n_places && pmg_place_id(&section->places[place], scope) != domain)
		place++;
	return place;
}

static bool take_readings(const struct part *part, struct pmg_section *section)
{
	const struct pmg_section *run = &part->result->run;

	for (size_t i = 0; i < run->n_readings; i++) {
		const struct pmg_reading *reading = &run->readings[i];
		unsigned scope = part->result->schema->columns[reading->column].scope;
		uint32_t domain = pmg_place_id(&run->places[reading->place], scope);
		size_t place = find_place(section, scope, domain);

		if (place == section->n_places)
			continue;
		struct pmg_reading *copy = PMG_APPEND(section->readings, section->n_readings);
		if (!copy)
			return false;
		*copy = *reading;
		copy->place = place;
		if (copy->status != PMG_OK || copy->is_lacking)
			continue;
		if (part->why_none || wire_cpuset_has(&part->shared[scope], domain))
			pmg_reading_withhold(copy, PMG_UNAVAILABLE, PMG_FAULT_OTHERS_WORK,
					     part->why_none ?: NOT_ALONE);
	}
	pmg_section_sort(section);
	return true;
}

/* Leaves the section without places if none of the job's CPUs is monitored. */
static bool make_section(struct part *part, const struct pmg_batch_jobs *before,
			 const struct pmg_batch_jobs *after, struct pmg_section *section)
{
	size_t n_cpus = wire_cpuset_count(&part->job->cpus);

	section->seconds = part->result->run.seconds;
	section->places = calloc(n_cpus + 1, sizeof(*section->places));
	if (!section->places)
		return false;
	take_places(part, section);
	add_other_jobs(part, before);
	add_other_jobs(part, after);
	find_shared_domains(part);

	const struct pmg_batch_job *at_start = same_job_in(before, part->job);
	if (!at_start)
		part->why_none = NEW_JOB;
	else if (section->n_places < n_cpus)
		part->why_none = NOT_ALL_CPUS;
	else if (wire_cpusets_meet(&part->job->cpus, &part->others))
		part->why_none = SHARED_CPUS;
	else if (at_start->n_changes != part->job->n_changes)
		part->why_none = CHANGED_JOB;
	return !section->n_places || take_readings(part, section);
}

int monitor_divide(const struct pmg_result *result, const struct pmg_batch_jobs *before,
		   const struct pmg_batch_jobs *after, struct pmg_interval *interval)
{
	interval->jobs = calloc(after->n + 1, sizeof(*interval->jobs));
	if (!interval->jobs)
		return -ENOMEM;

	for (size_t i = 0; i < after->n; i++) {
		struct pmg_interval_job *it = &interval->jobs[interval->n_jobs++];
		struct part part = { result, &after->items[i] };

		it->job = part.job;
		if (!make_section(&part, before, after, &it->section))
			return -ENOMEM;
		if (!it->section.n_places) {
			pmg_section_clear(&it->section);
			interval->n_jobs--;
		} else if (pmg_evaluate(result, &it->section, &it->numbers) < 0) {
			return -ENOMEM;
		}
	}
	return 0;
}

void monitor_forget_jobs(struct pmg_interval *interval)
{
	for (size_t i = 0; i < interval->n_jobs; i++) {
		pmg_numbers_clear(&interval->jobs[i].numbers);
		pmg_section_clear(&interval->jobs[i].section);
	}
	free(PMG_TAKE(interval->jobs));
	interval->n_jobs = 0;
}
