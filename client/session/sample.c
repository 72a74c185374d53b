/* Samples: the difference between two readings of one running measurement, so no count is lost. */
#include <string.h>

#include "client/session/state.h"

struct pmg_sampler {
	struct wire_value *values; /* as the last sample left them; all 0 before the first */
	size_t n_values;
	struct pmg_perf_counter *counters; /* likewise */
	double end;
	struct pmg_result *sample; /* until it is taken */
};

int pmg_session_keep_samples(struct pmg_session *session, struct pmg_error *err)
{
	pmg_sampler_free(session->sampler);
	session->sampler = calloc(1, sizeof(*session->sampler));
	return session->sampler ? 0 : pmg_no_memory(err);
}

void pmg_sampler_free(struct pmg_sampler *sampler)
{
	if (!sampler)
		return;
	pmg_result_free(sampler->sample);
	free(sampler->values);
	free(sampler->counters);
	free(sampler);
}

struct pmg_result *pmg_session_take_sample(struct pmg_session *session, double *end)
{
	*end = session->sampler->end;
	return PMG_TAKE(session->sampler->sample);
}

static bool is_level(const struct pmg_lease *lease, const struct wire_value *value)
{
	if (value->event >= lease->plan.n_entries || value->counter >= PMG_MAX_COUNTERS)
		return false;

	const struct pmg_bank *bank = pmg_bank_of(
		pmg_lease_unit(lease, lease->plan.entries[value->event].event), value->counter);
	return bank && bank->level.mask;
}

static struct wire_value value_since(struct wire_value value, const struct wire_value *before,
				     bool level)
{
	bool went_back = value.enabled_ns < before->enabled_ns ||
			 value.running_ns < before->running_ns ||
			 (!level && value.count < before->count);

	if (value.status == WIRE_COUNTED && (went_back || before->status == WIRE_DISTURBED))
		value.status = WIRE_DISTURBED;
	value.count -= level ? 0 : before->count;
	value.running_ns -= before->running_ns;
	value.enabled_ns =
		value.enabled_ns < before->enabled_ns ? 0 : value.enabled_ns - before->enabled_ns;
	return value;
}

/* Makes @reading that of the sample. @longest_ns gets the time of the whole measurement. */
static int subtract_values(const struct pmg_session *session, struct pmg_reply *reading,
			   uint64_t *longest_ns)
{
	struct pmg_sampler *sampler = session->sampler;
	const struct pmg_records *records = &reading->sections[WIRE_VALUES];

	if (records->count != sampler->n_values) {
		if (sampler->values)
			return -EPROTO;
		sampler->values = calloc(records->count, sizeof(*sampler->values));
		if (!sampler->values)
			return -ENOMEM;
		sampler->n_values = records->count;
	}
	for (size_t i = 0; i < records->count; i++) {
		struct wire_value value;
		pmg_reply_record(reading, WIRE_VALUES, i, &value);

		struct wire_value since =
			value_since(value, &sampler->values[i], is_level(&session->lease, &value));
		memcpy(reading->data + (records->data - reading->data) + i * records->stride,
		       &since, sizeof(since));
		sampler->values[i] = value;
		*longest_ns = value.enabled_ns > *longest_ns ? value.enabled_ns : *longest_ns;
	}
	return 0;
}

static void subtract_counter(struct pmg_perf_counter *counter,
			     const struct pmg_perf_counter *before)
{
	struct pmg_perf_reading *counted = &counter->counted;
	bool was_enabled = counted->enabled_ns;

	counted->count -= before->counted.count;
	counted->enabled_ns -= before->counted.enabled_ns;
	counted->running_ns -= before->counted.running_ns;
	counter->wall_ns -= before->wall_ns;
	/* perf's clocks stand still while the command sleeps, and 0 is then the true count. */
	if (was_enabled && !counted->enabled_ns)
		counted->enabled_ns = counted->running_ns = 1;
}

/* @lent gets what the perf source has counted since the last sample. */
static int lend_counters(const struct pmg_session *session, struct pmg_perf_counter **lent)
{
	struct pmg_sampler *sampler = session->sampler;
	struct pmg_perf *perf = session->perf;
	size_t n = perf->lease.plan.n_entries;

	sampler->counters = sampler->counters ?: calloc(n + 1, sizeof(*sampler->counters));
	*lent = calloc(n + 1, sizeof(**lent));
	if (!sampler->counters || !*lent)
		return -ENOMEM;
	for (size_t i = 0; i < n; i++) {
		(*lent)[i] = perf->counters[i];
		subtract_counter(&(*lent)[i], &sampler->counters[i]);
		sampler->counters[i] = perf->counters[i];
	}
	return 0;
}

int pmg_sampler_note(struct pmg_session *session, struct pmg_reply *reading, double elapsed,
		     struct pmg_error *err)
{
	struct pmg_sampler *sampler = session->sampler;
	struct pmg_perf_counter *counters PMG_AUTO_FREE = NULL;
	uint64_t longest_ns = pmg_session_perf(session) ? session->perf->read_ns : 0;

	/* Markers read the result before they stop, and the last sample must end with that. */
	if (!sampler || sampler->sample)
		return 0;

	int r = session->lost ? 0 : subtract_values(session, reading, &longest_ns);
	if (r == -ENOMEM || (session->perf && lend_counters(session, &counters) < 0))
		return pmg_no_memory(err);
	if (r < 0)
		session->lost = pmg_malformed(&session->loss, "the number of values has changed");

	struct pmg_perf_counter *real = session->perf ? session->perf->counters : NULL;
	if (real)
		session->perf->counters = counters;
	r = pmg_session_deliver(session, reading, true, &sampler->sample, err);
	if (real)
		session->perf->counters = real;
	if (r < 0)
		return r;

	double end = longest_ns ? (double)longest_ns / 1e9 : elapsed;
	sampler->sample->seconds = end > sampler->end ? end - sampler->end : 0;
	sampler->end = end > sampler->end ? end : sampler->end;
	return 0;
}
