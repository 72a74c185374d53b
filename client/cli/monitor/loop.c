/* The monitor's life: a lease, its intervals, and the gaps without one. */
#include <string.h>
#include <unistd.h>

#include "client/base/clock.h"
#include "client/cli/monitor/monitor.h"
#include "client/source/daemon/lease.h"

#define SECOND 1000000000ULL
/* The daemon does not retry what it found dead or forbidden, so such a lease is taken afresh. */
#define SAMPLES_BEFORE_RETRY 60

struct monitor {
	const struct monitor_request *request;
	struct pmg_session *session; /* NULL in a gap, for the reason in @err */
	struct pmg_error err;
	struct pmg_interval interval;
	struct pmg_batch_jobs jobs; /* as the interval began */
	uint64_t interval_ns;
	uint64_t due_ns; /* when the next interval begins, or the gap is next reported */
	uint64_t age;	 /* of the lease, in samples */
	unsigned pass;
	bool lacks, had_lease, in_gap;
};

static void sleep_until(uint64_t ns)
{
	struct timespec time = { (time_t)(ns / SECOND), (long)(ns % SECOND) };

	while (pmg_clock_ns() < ns)
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static int publish(struct monitor *m, const struct pmg_numbers *numbers)
{
	char *text PMG_AUTO_FREE = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return cli_no_memory();
	m->interval.numbers = numbers;
	m->interval.number++;
	clock_gettime(CLOCK_REALTIME, &m->interval.end);

	bool is_whole = m->request->format->print(out, &m->interval) == 0 && !ferror(out);
	if (fclose(out) != 0 || !is_whole || !text)
		return cli_no_memory();
	return sink_write(text, size);
}

static void drop_lease(struct monitor *m)
{
	pmg_session_free(PMG_TAKE(m->session));
	pmg_batch_jobs_clear(&m->jobs);
	m->due_ns = pmg_clock_ns();
}

static int report_gap(struct monitor *m)
{
	if (!m->in_gap)
		cli_warn("waiting to monitor: %s", m->err.message);
	m->in_gap = true;
	m->due_ns = pmg_clock_ns() + m->interval_ns;
	return publish(m, NULL);
}

/* Until there has been a lease, any other fault is most likely in the command line. */
static bool daemon_is_away(int code)
{
	return code == -ECONNREFUSED || code == -ECONNRESET || code == -ETIMEDOUT;
}

/* The first interval starts after the list is made, so that its jobs were there from the start. */
static int list_first_jobs(struct monitor *m)
{
	struct pmg_result *discarded PMG_CLEANUP(pmg_result_freep) = NULL;
	int r = pmg_session_jobs(m->session, &m->jobs, &m->err);

	if (r == 0)
		r = pmg_watch_read(m->session, &discarded, &m->err);
	if (r < 0) {
		pmg_session_free(PMG_TAKE(m->session));
		pmg_batch_jobs_clear(&m->jobs);
	}
	return r;
}

static int seek_lease(struct monitor *m)
{
	if (m->in_gap) {
		uint64_t soon = pmg_clock_ns() + SECOND;
		sleep_until(soon < m->due_ns ? soon : m->due_ns);
	}

	int r = monitor_connect(m->request, !m->had_lease, &m->session, &m->lacks, &m->err);
	if (r == 0 && m->request->by_job)
		r = list_first_jobs(m);
	if (r < 0 && !m->had_lease && !daemon_is_away(r))
		return cli_error(r, &m->err);
	if (r < 0)
		return pmg_clock_ns() >= m->due_ns ? report_gap(m) : 0;

	if (m->in_gap)
		cli_warn("monitoring");
	m->interval.is_simulated = pmg_is_simulated(pmg_session_machine(m->session)->source);
	m->had_lease = true;
	m->in_gap = false;
	m->age = m->pass = 0;
	m->due_ns = pmg_clock_ns();
	return 0;
}

/* Every pass gets an equal share of the interval, in turns of about a second or less. */
static int count_interval(struct monitor *m)
{
	unsigned n_passes = pmg_session_lease(m->session)->plan.n_passes;
	uint64_t n_turns = n_passes > 1 ? n_passes * (m->interval_ns / SECOND / n_passes ?: 1) : 1;
	uint64_t turn_ns = m->interval_ns / n_turns;
	int r = 0;

	/* After a stall, intervals that are already over are not made up for. */
	if (pmg_clock_ns() > m->due_ns + turn_ns / 2)
		m->due_ns = pmg_clock_ns();
	for (uint64_t turn = 1; turn < n_turns && r == 0; turn++) {
		sleep_until(m->due_ns + turn * turn_ns);
		m->pass = (m->pass + 1) % n_passes;
		r = pmg_watch_switch(m->session, m->pass, &m->err);
	}
	m->due_ns += m->interval_ns;
	if (r == 0)
		sleep_until(m->due_ns);
	return r;
}

static bool has_lasting_fault(const struct pmg_result *result)
{
	for (size_t i = 0; i < result->run.n_readings; i++) {
		const struct pmg_reading *reading = &result->run.readings[i];

		if (reading->status != PMG_OK && !reading->is_lacking && !reading->is_interrupted)
			return true;
	}
	return false;
}

/* Takes @jobs over. */
static int publish_by_job(struct monitor *m, const struct pmg_numbers *numbers,
			  struct pmg_batch_jobs *jobs)
{
	int r = monitor_divide(numbers->result, &m->jobs, jobs, &m->interval);
	int status = r < 0 ? cli_no_memory() : publish(m, numbers);

	monitor_forget_jobs(&m->interval);
	pmg_batch_jobs_clear(&m->jobs);
	m->jobs = *jobs;
	*jobs = (struct pmg_batch_jobs){ 0 };
	return status;
}

static int take_sample(struct monitor *m)
{
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = NULL;
	struct pmg_batch_jobs jobs PMG_CLEANUP(pmg_batch_jobs_clear) = { 0 };
	bool by_job = m->request->by_job;

	if (count_interval(m) < 0 || pmg_watch_read(m->session, &result, &m->err) < 0 ||
	    (by_job && pmg_session_jobs(m->session, &jobs, &m->err) < 0)) {
		drop_lease(m);
		return report_gap(m);
	}

	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);
	if (pmg_evaluate(result, &result->run, &numbers) < 0)
		return cli_no_memory();

	int status = by_job ? publish_by_job(m, &numbers, &jobs) : publish(m, &numbers);
	if (++m->age >= SAMPLES_BEFORE_RETRY && (m->lacks || has_lasting_fault(result)))
		drop_lease(m);
	return status;
}

static bool can_redraw(void)
{
	return isatty(STDOUT_FILENO) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

int monitor_run(const struct monitor_request *request)
{
	struct monitor m = { request, .interval_ns = request->interval_ms * 1000000 };
	int status = sink_open(request);

	m.interval = (struct pmg_interval){
		.reason = m.err.message,
		.host = request->host,
		.cluster = request->cluster,
		.by_job = request->by_job,
		.has_own_groups = request->n_groups > 0,
		.redraws = !request->output && can_redraw(),
	};
	while (!status && (!request->n_samples || m.interval.number < request->n_samples))
		status = m.session ? take_sample(&m) : seek_lease(&m);
	pmg_session_free(m.session);
	pmg_batch_jobs_clear(&m.jobs);
	if (status)
		sink_withdraw();
	return status ?: sink_finish();
}
