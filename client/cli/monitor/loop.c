/* The monitor's life: a lease, its intervals, and the gaps without one. */
#include <string.h>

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
	struct sample sample;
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

static int publish(struct monitor *m, const struct pmg_result *result)
{
	char *text PMG_AUTO_FREE = NULL;
	size_t size;

	m->sample.lease = result ? pmg_session_lease(m->session) : NULL;
	m->sample.result = result;
	m->sample.number++;
	clock_gettime(CLOCK_REALTIME, &m->sample.end);

	FILE *out = open_memstream(&text, &size);
	if (!out || ((m->request->format->print(out, &m->sample) < 0) | ferror(out) | fclose(out)))
		return cli_fail(CLI_EXIT_SYSTEM, "out of memory");
	return sink_write(text, size);
}

static void drop_lease(struct monitor *m)
{
	pmg_session_free(PMG_TAKE(m->session));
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

static int seek_lease(struct monitor *m)
{
	if (m->in_gap) {
		uint64_t soon = pmg_clock_ns() + SECOND;
		sleep_until(soon < m->due_ns ? soon : m->due_ns);
	}

	int r = monitor_connect(m->request, !m->had_lease, &m->session, &m->lacks, &m->err);
	if (r < 0 && !m->had_lease && !daemon_is_away(r))
		return cli_error(r, &m->err);
	if (r < 0)
		return pmg_clock_ns() >= m->due_ns ? report_gap(m) : 0;

	if (m->in_gap)
		cli_warn("monitoring");
	m->sample.simulated = strcmp(pmg_session_machine(m->session)->source, "simulator") == 0;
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
	for (size_t i = 0; i < result->n_counts; i++) {
		const struct pmg_count *count = &result->counts[i];
		if (!pmg_value_has_number(&count->value) && !count->lacking && !count->interrupted)
			return true;
	}
	return false;
}

static int take_sample(struct monitor *m)
{
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = NULL;

	if (count_interval(m) < 0 || pmg_watch_read(m->session, &result, &m->err) < 0) {
		drop_lease(m);
		return report_gap(m);
	}

	int status = publish(m, result);
	if (++m->age >= SAMPLES_BEFORE_RETRY && (m->lacks || has_lasting_fault(result)))
		drop_lease(m);
	return status;
}

int monitor_run(const struct monitor_request *request)
{
	struct monitor m = { request, .interval_ns = request->interval_ms * 1000000 };
	int status = sink_open(request);

	m.sample = (struct sample){ request, .reason = m.err.message };
	while (!status && (!request->n_samples || m.sample.number < request->n_samples))
		status = m.session ? take_sample(&m) : seek_lease(&m);
	pmg_session_free(m.session);
	if (status)
		sink_withdraw();
	return status ?: sink_finish();
}
