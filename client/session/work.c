/* Collects what tells whose work the counters saw: the command's time, and each CPU's busy time. */
#include <math.h>

#include "client/base/clock.h"
#include "client/session/state.h"

/* A reading is late past both of these. A loaded node may well keep us waiting for less. */
#define LATE_SECONDS 0.5
#define LATE_SHARE 0.2
#define SMALL_SHARE 0.2

void pmg_session_expect_command(struct pmg_session *session)
{
	session->work.has_command = true;
	session->work.is_commands = true;
}

void pmg_session_allow_late_reading(struct pmg_session *session)
{
	session->work.may_be_late = true;
}

void pmg_session_command_ended(struct pmg_session *session, uint64_t ended_ns, double cpu_seconds)
{
	session->work.command_ended_ns = ended_ns;
	session->work.command_seconds += cpu_seconds;
}

void pmg_work_clear(struct pmg_session_work *work)
{
	free(work->cpus);
}

/* NULL for a CPU that the machine's description lacks. */
static struct pmg_busy_time *find_cpu(const struct pmg_session *session, uint32_t number)
{
	const struct pmg_cpu *cpu = pmg_machine_cpu(session->machine, number);

	return cpu ? &session->work.cpus[cpu - session->machine->cpus] : NULL;
}

/* If memory runs out here, the result only lacks its busy times. */
void pmg_work_begin(struct pmg_session *session, const struct pmg_reply *reply)
{
	struct pmg_session_work *work = &session->work;
	size_t n = reply->sections[WIRE_BUSY].count;

	if (n && !work->cpus)
		work->cpus = calloc(session->machine->n_cpus, sizeof(*work->cpus));
	work->has_begun = n && work->cpus;
	work->command_ended_ns = 0;
	work->may_be_late = false;
	for (size_t i = 0; work->has_begun && i < session->machine->n_cpus; i++)
		work->cpus[i].at_begin_ns = UINT64_MAX;

	for (size_t i = 0; work->has_begun && i < n; i++) {
		struct wire_busy busy;

		pmg_reply_record(reply, WIRE_BUSY, i, &busy);
		struct pmg_busy_time *time = find_cpu(session, busy.cpu);
		if (time)
			time->at_begin_ns = busy.busy_ns;
	}
}

static bool others_did_little(const struct pmg_session *session)
{
	double busy = 0;
	int cpu;

	for (size_t i = 0; (cpu = pmg_session_cpu(session, i)) >= 0; i++)
		busy += (double)find_cpu(session, (uint32_t)cpu)->sum_ns / 1e9;
	return busy - session->work.command_seconds <= SMALL_SHARE * busy;
}

void pmg_work_end(struct pmg_session *session, const struct pmg_reply *reply)
{
	struct pmg_session_work *work = &session->work;
	size_t n = reply->sections[WIRE_BUSY].count;

	if (!work->has_begun || !n)
		return;
	for (size_t i = 0; i < n; i++) {
		struct wire_busy busy;

		pmg_reply_record(reply, WIRE_BUSY, i, &busy);
		struct pmg_busy_time *time = find_cpu(session, busy.cpu);
		if (time && busy.busy_ns > time->at_begin_ns)
			time->sum_ns += busy.busy_ns - time->at_begin_ns;
	}
	work->has_begun = false;
	work->n_intervals++;
	if (work->command_ended_ns)
		work->is_commands = others_did_little(session);
}

/* Of a replay, the times are those of the average run. */
void pmg_work_hand_over(struct pmg_session *session, struct pmg_result *result)
{
	struct pmg_session_work *work = &session->work;
	struct pmg_host *host = result->hosts;

	if (work->n_intervals) {
		host->work = (struct pmg_work){
			.is_known = true,
			.is_of_cpus = !work->has_command,
			.command_seconds = work->command_seconds / work->n_intervals,
		};
		for (size_t i = 0; i < host->n_cpus; i++) {
			double seconds = (double)work->cpus[i].sum_ns / 1e9 / work->n_intervals;

			/* Stored results have milliseconds, and the kernel counts no finer. */
			host->cpus[i].least_busy = round(seconds * 1e3) / 1e3;
			host->cpus[i].most_busy = host->cpus[i].least_busy;
			work->cpus[i].sum_ns = 0;
		}
	}
	work->n_intervals = 0;
	work->command_seconds = 0;
	work->late_runs = 0;
	work->late_seconds = 0;
}

static bool is_late(double seconds, double run_seconds)
{
	return seconds - run_seconds > fmax(LATE_SECONDS, LATE_SHARE * run_seconds);
}

/* By how much a reading that covers @seconds came too late: 0 if it did not, NaN if nobody knows.
 */
static double lateness_of(const struct pmg_session *session, double seconds)
{
	uint64_t ended_ns = session->work.command_ended_ns;
	double run_seconds = (double)(ended_ns - session->started_ns) / 1e9;
	double until_now = (double)(pmg_clock_ns() - session->started_ns) / 1e9;

	if (session->work.may_be_late)
		return 0;
	if (ended_ns == PMG_UNKNOWN_TIME)
		return NAN;
	if (ended_ns && is_late(until_now, run_seconds) && is_late(seconds, run_seconds))
		return seconds - run_seconds;
	return 0;
}

void pmg_work_check_run(struct pmg_session *session, const struct pmg_reply *reading)
{
	double lateness = lateness_of(session, (double)pmg_reply_longest_ns(reading) / 1e9);

	session->work.run_ns[session->n_runs - 1] = pmg_command_ns(session);
	if (lateness == 0)
		return;
	session->work.late_runs |= PMG_BIT(session->n_runs - 1);
	session->work.late_seconds += lateness;
}

static const char *why_late(struct pmg_arena *arena, double lateness)
{
	if (isnan(lateness))
		return "pmugate was stopped while the command ended, so the last reading may cover "
		       "much more than the run";
	return pmg_arena_format(
		arena,
		"the last reading came %.1f s after the command had ended, so it covers "
		"much more than the run; was pmugate or its daemon held up?",
		lateness);
}

/* What perf counted has ended with the command, so only its time is wrong. */
static void withhold_late(struct pmg_result *result, uint64_t passes, const char *reason,
			  uint64_t run_ns)
{
	for (size_t i = 0; i < result->run.n_readings; i++) {
		struct pmg_reading *reading = &result->run.readings[i];

		if (!(passes & PMG_BIT(reading->pass)))
			continue;
		reading->wall_ns = run_ns;
		if (result->schema->columns[reading->column].scope == PMG_SCOPE_COMMAND)
			continue;
		reading->enabled_ns = run_ns;
		if (reading->status == PMG_OK)
			pmg_reading_withhold(reading, PMG_UNAVAILABLE, PMG_FAULT_LOST, reason);
	}
}

void pmg_work_cut_short(const struct pmg_session *session, struct pmg_result *result)
{
	struct pmg_host *host = result->hosts;
	uint64_t passes = host->n_runs ? session->work.late_runs : UINT64_MAX;
	double lateness = host->n_runs ? session->work.late_seconds
				       : lateness_of(session, result->run.seconds);

	if (lateness == 0)
		return;
	const char *reason = why_late(&result->arena, lateness);
	if (isnan(lateness)) {
		withhold_late(result, passes, reason, 0);
		pmg_result_warn(result, (struct pmg_warning){ "stopped", 1, reason });
		return;
	}

	if (!host->n_runs)
		host->end_ns -= (uint64_t)(lateness * 1e9);
	result->run.seconds -= lateness / (host->n_runs ?: 1);
	host->seconds = result->run.seconds;
	withhold_late(result, passes, reason, (uint64_t)llround(host->seconds * 1e9));
}
