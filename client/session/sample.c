/* Samples: the difference between two readings of one running measurement, so no count is lost. */
#include <math.h>
#include <string.h>

#include "client/session/state.h"

struct pmg_sampler {
	struct pmg_section
		before; /* the last sample's readings since the start, less their words */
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
	pmg_section_clear(&sampler->before);
	free(sampler);
}

double pmg_sampler_end(const struct pmg_sampler *sampler)
{
	return sampler ? sampler->end : 0;
}

struct pmg_result *pmg_session_take_sample(struct pmg_session *session)
{
	return PMG_TAKE(session->sampler->sample);
}

/* Makes @result, which is of all the time since the start, a sample. 0, -ENOMEM or -EPROTO. */
static int subtract_last(struct pmg_session *session, struct pmg_result *result)
{
	struct pmg_sampler *sampler = session->sampler;
	struct pmg_section *run = &result->run;
	struct pmg_section whole PMG_CLEANUP(pmg_section_clear) = { 0 };

	if (!PMG_EXTEND(whole.readings, whole.n_readings, run->n_readings))
		return -ENOMEM;
	memcpy(whole.readings, run->readings, run->n_readings * sizeof(*run->readings));
	if (!pmg_section_subtract(run, &sampler->before, result->schema))
		return -EPROTO;
	pmg_trim_sample(session, &whole, result);
	pmg_section_clear(&sampler->before);
	sampler->before.n_readings = whole.n_readings;
	sampler->before.readings = PMG_TAKE(whole.readings);

	result->is_sample = true;
	result->sample.start = sampler->end;
	result->sample.end = fmax(run->seconds, sampler->end);
	run->seconds = result->sample.end - result->sample.start;
	result->hosts->seconds = run->seconds;
	sampler->end = result->sample.end;
	return 0;
}

static int make_sample(struct pmg_session *session, const struct pmg_reply *reading)
{
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = NULL;
	int r = pmg_session_deliver(session, reading, &result, NULL);

	if (r == 0)
		r = subtract_last(session, result);
	if (r == 0)
		session->sampler->sample = PMG_TAKE(result);
	return r;
}

/* A sample that is lost shows when it is taken, and need not cost the result of the run. */
void pmg_sampler_note(struct pmg_session *session, const struct pmg_reply *reading)
{
	/* Markers read the result before they stop, and the last sample must end with that. */
	if (!session->sampler || session->sampler->sample)
		return;
	if (make_sample(session, reading) != -EPROTO)
		return;
	session->lost = pmg_malformed(&session->loss, "the number of values has changed");
	make_sample(session, reading);
}
