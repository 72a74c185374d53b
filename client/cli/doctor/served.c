/* What a running daemon says. It has the last word: the caller may be in a container. */
#include "client/base/paths.h"
#include "client/cli/doctor/doctor.h"
#include "client/report/report.h"
#include "client/report/words.h"

/* So many reasons are shown for each unit. `pmugate info` has them all. */
#define MAX_REASONS 3

struct census {
	size_t n_usable, n_failed;
	size_t n_mine; /* of the usable ones; a CPU's box counts only inside the caller's cpuset */
	size_t n_reasons;
	const char *reasons[MAX_REASONS];
};

static void note_reason(struct census *census, const char *reason)
{
	for (size_t i = 0; i < census->n_reasons; i++)
		if (strcmp(census->reasons[i], reason) == 0)
			return;
	if (census->n_reasons < MAX_REASONS)
		census->reasons[census->n_reasons++] = reason;
}

static void count_box(struct census *census, const struct pmg_machine *machine,
		      const struct pmg_box_info *box)
{
	if (box->state == WIRE_BOX_LACKING || box->state == WIRE_BOX_PHANTOM)
		return;
	if (box->state == WIRE_BOX_FAILED) {
		census->n_failed++;
		note_reason(census, box->reason);
		return;
	}

	const struct pmg_cpu *cpu = pmg_machine_cpu(machine, box->domain);
	census->n_usable++;
	if (box->unit->scope != PMG_SCOPE_CPU || (cpu && cpu->allowed))
		census->n_mine++;
}

static void report_unit(struct findings *findings, const struct pmg_unit *unit,
			const struct census *census)
{
	size_t n = census->n_usable + census->n_failed;

	if (n && !census->n_failed)
		finding_add(findings, LEVEL_OK, "unit", "%s: %zu of %zu boxes usable", unit->name,
			    n, n);
	for (size_t i = 0; i < census->n_reasons; i++)
		finding_add(findings, LEVEL_WARNING, "unit", "%s: %zu of %zu boxes usable: %s",
			    unit->name, census->n_usable, n, census->reasons[i]);
}

/* Energy that can still be read does not make up for counters that cannot be programmed. */
static void examine_units(struct findings *findings, const struct pmg_machine *machine,
			  const struct pmg_boxes *boxes, bool permitted)
{
	struct census units[PMG_MAX_UNITS] = { 0 };
	unsigned granted = 0, programmable = 0, working = 0;

	for (size_t i = 0; i < boxes->n; i++)
		count_box(&units[boxes->box[i].unit->id], machine, &boxes->box[i]);

	for (unsigned id = 0; id < PMG_MAX_UNITS; id++) {
		const struct pmg_unit *unit = pmg_pmu_unit(&machine->pmu, id);
		if (!unit)
			continue;
		report_unit(findings, unit, &units[id]);
		granted |= machine->grants & unit->grant ? 1U << id : 0;
		programmable |= unit->banks[0].kind != PMG_CONTROL_NONE ? 1U << id : 0;
		working |= units[id].n_mine ? 1U << id : 0;
	}

	unsigned needed = granted & programmable ? granted & programmable : granted;
	if (permitted && !granted)
		finding_fail(
			findings, CLI_EXIT_DENIED, "grants",
			"none of your grants opens a unit of this node; ask the administrator for 'core'");
	else if (permitted && !(needed & working))
		finding_fail(
			findings, CLI_EXIT_UNAVAILABLE, "counters",
			"the counters that your grants cover do not work, for the reasons above");
}

static void examine_cpuset(struct findings *findings, const struct pmg_machine *machine,
			   const struct pmg_activity *activity)
{
	size_t n_allowed = 0;

	for (size_t i = 0; i < machine->n_cpus; i++)
		if (machine->cpus[i].allowed)
			n_allowed++;

	if (machine->grants & PMG_GRANT_ANY_CPU)
		finding_add(findings, LEVEL_OK, "cpuset",
			    "with 'any-cpu' you may measure every CPU");
	else if (n_allowed < machine->n_cpus && *activity->job)
		finding_add(findings, LEVEL_OK, "cpuset", "your job %s has %zu of the %zu CPUs",
			    activity->job, n_allowed, machine->n_cpus);
	else if (n_allowed < machine->n_cpus && activity->jobs.n)
		finding_add(findings, LEVEL_OK, "cpuset",
			    "%zu of the %zu CPUs are in your cgroup %s and in no other user's job",
			    n_allowed, machine->n_cpus, activity->cgroup);
	else if (n_allowed < machine->n_cpus)
		finding_add(findings, LEVEL_OK, "cpuset", "your cgroup %s has %zu of the %zu CPUs",
			    activity->cgroup, n_allowed, machine->n_cpus);
	else if (in_batch_job() || *activity->job || (activity->flags & WIRE_HEALTH_JOB_CGROUPS))
		finding_job_without_cpuset(findings);
	else if (activity->flags & WIRE_HEALTH_KNOWS_JOBS)
		finding_add(findings, LEVEL_OK, "cpuset",
			    "you may measure every CPU until another user's job gets it");
	else
		finding_add(
			findings, LEVEL_NOTE, "cpuset",
			"no cpuset confines you, so you may measure every CPU; on a shared node, the "
			"administrator can set job-cgroups so that only jobs measure");
}

static void report_grants(struct findings *findings, unsigned grants, unsigned when_alone)
{
	char text[PMG_GRANTS_TEXT_SIZE];

	finding_add(findings, LEVEL_OK, "grants", "%s", pmg_grants_text(grants, text));
	if (when_alone)
		finding_add(findings, LEVEL_NOTE, "when-alone",
			    "you have '%s' only while no other user's job has a CPU on the socket",
			    pmg_grants_text(when_alone, text));
}

void examine_daemon(struct findings *findings, const struct pmg_machine *machine,
		    const struct pmg_boxes *boxes, const struct pmg_activity *activity)
{
	bool simulated = pmg_is_simulated(machine->source), permitted = !*activity->refusal;

	finding_add(findings, LEVEL_OK, "daemon", "release %s answers at %s%s", machine->release,
		    pmg_socket_path(), simulated ? "; its machine is SIMULATED" : "");
	if (permitted) {
		report_grants(findings, machine->grants, activity->when_alone);
		examine_cpuset(findings, machine, activity);
	} else {
		finding_fail(findings, CLI_EXIT_DENIED, "grants", "%s", activity->refusal);
	}

	if (*machine->arch)
		examine_units(findings, machine, boxes, permitted);
	else
		finding_fail(
			findings, CLI_EXIT_UNAVAILABLE, "counters",
			"the daemon knows no counters of this CPU (%s); a virtual machine may hide "
			"them, or the CPU needs a later release",
			machine->pmu.brand);
	if (*machine->arch && permitted)
		examine_groups(findings, machine, boxes, activity);
	if (!simulated)
		examine_writes(findings);

	if (activity->flags & WIRE_HEALTH_PAUSED)
		finding_fail(
			findings, CLI_EXIT_BUSY, "paused",
			"the administrator has left the counters to another tool; 'pmugate admin "
			"resume' takes them back");
	if (activity->flags & WIRE_HEALTH_DRAINING)
		finding_fail(findings, CLI_EXIT_BUSY, "draining",
			     "the administrator lets no new measurement start; a restart of the "
			     "daemon or 'pmugate admin resume' ends that");
	finding_watchdog(findings, activity->flags & WIRE_HEALTH_WATCHDOG);
	finding_rdpmc(findings, activity->rdpmc, activity->flags & WIRE_HEALTH_RDPMC_ON_DEMAND);
}
