#include <string.h>

#include "client/cli/measure/measure.h"
#include "client/report/timeline.h"

int measure_write(const struct measure_request *request, FILE *out, const struct pmg_report *report)
{
	if (report->in_timeline && request->format == CLI_JSON)
		return pmg_timeline_json_result(out, report);
	return request->format == CLI_JSON  ? pmg_report_json(out, report)
	       : request->format == CLI_CSV ? pmg_report_csv(out, report)
					    : pmg_report_text(out, report);
}

static int write_report(const struct measure_request *request, const struct pmg_report *report,
			struct output *output)
{
	int r = output->stream ? 0 : output_begin(output);

	if (r == 0 && (request->write ?: measure_write)(request, output->stream, report) == -ENOMEM)
		r = -ENOMEM;
	if (r == 0)
		r = output_keep(output);
	int closed = output_close(output);
	return r ?: closed;
}

/* The report goes to stderr if its file fails. */
bool measure_deliver(const struct measure_request *request, const struct pmg_report *report,
		     struct output *output)
{
	int r = write_report(request, report, output);

	if (r == -ENOMEM) {
		cli_warn("out of memory for the report");
	} else if (r < 0) {
		cli_warn("cannot write the report to %s: %s; here it is", output->name,
			 strerror(-r));
		output_for_stderr(output);
		write_report(request, report, output);
	}
	return r == 0;
}
