/* JSON Lines: the parts of the ordinary result, each object on one line. */
#include <inttypes.h>

#include "client/report/json.h"
#include "client/report/timeline.h"

typedef int put_members(FILE *out, const struct pmg_report *report);

/* Ends an object with the members that @put writes. No JSON string holds a bare newline. */
static int end_line(FILE *out, const struct pmg_report *report, put_members *put)
{
	char *text PMG_AUTO_FREE = NULL;
	size_t length = 0;
	FILE *memory = open_memstream(&text, &length);
	if (!memory)
		return -ENOMEM;

	int r = put(memory, report);
	if (fclose(memory) != 0 || r < 0)
		return -ENOMEM;

	for (const char *line = text; *line; line += strspn(line, "\n ")) {
		size_t n = strcspn(line, "\n");
		fwrite(line, 1, n, out);
		line += n;
	}
	fputs("}\n", out);
	return ferror(out) ? -EIO : 0;
}

int pmg_timeline_json_head(FILE *out, const struct pmg_report *report, double interval,
			   double started)
{
	fprintf(out,
		"{\"type\": \"timeline\", \"timeline\": %d, \"interval\": %.3f, \"started\": %.6f, ",
		PMG_TIMELINE_FORMAT, interval, started);
	return end_line(out, report, pmg_json_put_description);
}

int pmg_timeline_json_sample(FILE *out, const struct pmg_report *report)
{
	const struct pmg_sample *sample = report->sample;

	fprintf(out,
		"{\"type\": \"sample\", \"sample\": %" PRIu64
		", \"start\": %.9f, \"end\": %.9f, \"missed\": %" PRIu64 ", ",
		sample->number, sample->start, sample->end, sample->missed);
	fprintf(out, "\"passes\": %u, ", report->result->n_passes);
	return end_line(out, report, pmg_json_put_values);
}

int pmg_timeline_json_result(FILE *out, const struct pmg_report *report)
{
	fputs("{\"type\": \"result\", ", out);
	return end_line(out, report, pmg_json_put_result);
}
