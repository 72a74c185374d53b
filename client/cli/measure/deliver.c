#include <unistd.h>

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

/* The report is whole before its file is touched, and goes to stderr if the file fails. */
bool measure_deliver(const struct measure_request *request, const struct pmg_report *report,
		     const struct output *output)
{
	char *text = NULL;
	size_t length = 0;
	FILE *memory = open_memstream(&text, &length);
	int r = memory ? (request->write ?: measure_write)(request, memory, report) : -ENOMEM;

	if (!memory || fclose(memory) != 0 || r < 0) {
		cli_warn("out of memory for the report");
		free(text);
		return false;
	}

	r = output_write(output, text, length);
	if (r < 0) {
		cli_warn("cannot write the report to %s: %s; here it is", output->name,
			 strerror(-r));
		output_write(&(struct output){ .fd = STDERR_FILENO }, text, length);
	}
	free(text);
	return r == 0;
}
