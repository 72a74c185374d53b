#include <string.h>

#include "client/cli/measure/measure.h"
#include "client/cli/run/launcher.h"

int measure_describe(const struct measure_request *request, struct pmg_result *result)
{
	size_t n_words = 0;

	while (request->command[n_words])
		n_words++;
	pmg_result_set_command(result, (const char *const *)request->command, n_words);
	if (launcher_started_us())
		pmg_result_set_launch(result,
				      &(struct pmg_launch){
					      .is_rank = true,
					      .job = launcher_job() ?: "",
					      .step = launcher_step() ?: "",
					      .rank = launcher_rank(),
					      .size = launcher_size() > 0 ? launcher_size() : 0,
				      });
	result->markers.were_asked_for = request->markers;
	return result->arena.out_of_memory ? -ENOMEM : 0;
}

struct pmg_report_options measure_report_options(const struct measure_request *request)
{
	return (struct pmg_report_options){
		.shows_all = request->per_cpu,
		.interval = (double)request->interval_ms / 1e3,
		.is_verbose = request->verbose,
		.sample_form = request->sample_form,
	};
}

int measure_write(const struct measure_request *request, FILE *out, const struct pmg_result *result)
{
	const struct pmg_report_options options = measure_report_options(request);

	if (request->format == CLI_JSON)
		return pmg_report_json(out, result, &options);
	if (request->format == CLI_CSV)
		return pmg_report_csv(out, result, &options);
	return pmg_report_text(out, result, &options);
}

static int write_report(const struct measure_request *request, const struct pmg_result *result,
			struct output *output)
{
	int r = output->stream ? 0 : output_begin(output);

	if (r == 0 && (request->write ?: measure_write)(request, output->stream, result) == -ENOMEM)
		r = -ENOMEM;
	if (r == 0)
		r = output_keep(output);
	int closed = output_close(output);
	return r ?: closed;
}

/* The report goes to stderr if its file fails. */
bool measure_deliver(const struct measure_request *request, const struct pmg_result *result,
		     struct output *output)
{
	int r = write_report(request, result, output);

	if (r == -ENOMEM) {
		cli_warn("out of memory for the report");
	} else if (r < 0) {
		cli_warn("cannot write the report to %s: %s; here it is", output->name,
			 strerror(-r));
		output_for_stderr(output);
		write_report(request, result, output);
	}
	return r == 0;
}
