#include <math.h>

#include "client/analysis/evidence.h"
#include "client/analysis/peaks.h"
#include "client/cli/cli.h"
#include "client/cli/report/load.h"
#include "client/cli/run/filename.h"
#include "client/cli/run/output.h"
#include "client/report/diff.h"
#include "client/report/html/html.h"
#include "client/report/report.h"
#include "client/report/study.h"
#include "client/result/repeats.h"

#define FORMATS (CLI_TEXT | CLI_JSON | CLI_CSV | CLI_HTML)

static const struct format {
	enum cli_format id;
	pmg_writer *write; /* NULL for the page, which takes options of its own */
	pmg_diff_writer *diff;
	pmg_study_writer *table;
} formats[] = {
	{ CLI_TEXT, pmg_report_text, pmg_diff_text, pmg_study_text },
	{ CLI_JSON, pmg_report_json, pmg_diff_json, pmg_study_json },
	{ CLI_CSV, pmg_report_csv, pmg_diff_csv, pmg_study_csv },
	{ CLI_HTML, NULL, pmg_diff_html, pmg_study_html },
};

struct request {
	const struct format *format;
	const char *output;
	bool diff, table, any_job;
	struct pmg_report_options options;
	struct pmg_html_options page;
};

/* The timelines are read first, so that a damaged one leaves no half of a page. */
static int write_page(const struct request *request, const struct pmg_result *job, FILE *out)
{
	struct pmg_timelines *timelines PMG_CLEANUP(pmg_timelines_freep) = NULL;
	struct pmg_html_options options = request->page;
	struct pmg_error err;

	int r = pmg_timelines_read(job, &timelines, &err);
	if (r < 0)
		return load_fail(r, &err);
	options.timelines = timelines;
	return pmg_report_html(out, job, &options) < 0 ? cli_no_memory() : 0;
}

/* The page of a job shows one run, so repeats are drawn as a table of their runs. */
static int draw_repeats(const struct pmg_result *result, FILE *out)
{
	struct pmg_study study PMG_CLEANUP(pmg_study_clear) = { 0 };

	pmg_study_add(&study, result, "Mean");
	for (size_t i = 0; i < result->repeats->n; i++)
		pmg_study_add(&study, result->repeats->runs[i],
			      pmg_arena_format(&study.arena, "Run %zu", i + 1));
	if (pmg_study_finish(&study) < 0 || pmg_study_html(out, &study) < 0)
		return cli_no_memory();
	return 0;
}

/* A verdict or a roofline would otherwise fall back on the nominal ceilings without a word. */
static int check_peaks(const struct pmg_result *result)
{
	struct pmg_ceilings ceilings;
	struct pmg_error err;

	int r = pmg_ceilings_of(result, &ceilings, &err);
	return r < 0 ? load_fail(r, &err) : 0;
}

static int report(const struct request *request, char **words, size_t n, FILE *out)
{
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = NULL;
	const struct load_options options = { request->any_job,
					      .needs_job = !request->format->write };

	int status = load_result(&options, words, n, &result);
	if (!status && (!request->format->write || pmg_is_summary(result)))
		status = check_peaks(result);
	if (status)
		return status;
	if (!request->format->write && result->repeats)
		return draw_repeats(result, out);
	if (!request->format->write)
		return write_page(request, result, out);
	return request->format->write(out, result, &request->options) < 0 ? cli_no_memory() : 0;
}

static int compare(const struct request *request, char **words, FILE *out)
{
	struct pmg_result *a PMG_CLEANUP(pmg_result_freep) = NULL;
	struct pmg_result *b PMG_CLEANUP(pmg_result_freep) = NULL;
	const struct load_options options = { request->any_job, .needs_job = true,
					      .repeats_jobs = true };

	int status = load_result(&options, &words[0], 1, &a);
	if (!status)
		status = load_result(&options, &words[1], 1, &b);
	if (status)
		return status;
	return request->format->diff(out, a, b) < 0 ? cli_no_memory() : 0;
}

static int tabulate(const struct request *request, char **words, size_t n, FILE *out)
{
	struct loaded_runs runs PMG_CLEANUP(loaded_runs_clear) = { 0 };
	struct pmg_study study PMG_CLEANUP(pmg_study_clear) = { 0 };

	int status = load_runs(words, n, &runs);
	if (status)
		return status;
	for (size_t i = 0; i < runs.n; i++)
		pmg_study_add(&study, runs.items[i].result, runs.items[i].file);
	if (pmg_study_finish(&study) < 0 || request->format->table(out, &study) < 0)
		return cli_no_memory();
	return 0;
}

static int produce(const struct request *request, char **words, size_t n, FILE *out)
{
	if (request->table)
		return tabulate(request, words, n, out);
	return request->diff ? compare(request, words, out) : report(request, words, n, out);
}

static int produce_file(const struct request *request, char **words, size_t n)
{
	struct output output;
	bool writes_result = request->format->id == CLI_JSON && !request->diff && !request->table;
	int status = output_for_report(&output, request->output, writes_result);
	if (status)
		return status;

	int r = output_begin(&output);
	if (r == 0)
		status = produce(request, words, n, output.stream);
	if (r == 0 && !status)
		r = output_keep(&output);
	output_close(&output);
	if (r < 0)
		return cli_fail(CLI_EXIT_OUTPUT, "cannot write to %s: %s", output.name,
				strerror(-r));
	return status;
}

static int choose_format(struct request *request, enum cli_format format)
{
	int status = filename_format(request->output, FORMATS, &format);

	for (size_t i = 0; i < PMG_COUNT(formats); i++)
		if (formats[i].id == format)
			request->format = &formats[i];
	return status;
}

static int read_ceiling(const char *text, double *ceiling)
{
	char *end;

	*ceiling = strtod(text, &end);
	return !*end && isfinite(*ceiling) && *ceiling > 0
		       ? 0
		       : cli_usage("a peak is a number above 0, not '%s'", text);
}

static int run(int argc, char **argv)
{
	enum {
		FORMAT = 256,
		DIFF,
		TABLE,
		ALL,
		ANY_JOB,
		FLOPS,
		BANDWIDTH
	};
	static const struct option options[] = {
		{ "format", required_argument, NULL, FORMAT },
		{ "output", required_argument, NULL, 'o' },
		{ "diff", no_argument, NULL, DIFF },
		{ "table", no_argument, NULL, TABLE },
		{ "all", no_argument, NULL, ALL },
		{ "per-cpu", no_argument, NULL, ALL },
		{ "verbose", no_argument, NULL, 'v' },
		{ "any-job", no_argument, NULL, ANY_JOB },
		{ "peak-gflops", required_argument, NULL, FLOPS },
		{ "peak-bandwidth", required_argument, NULL, BANDWIDTH },
		{ 0 },
	};
	struct request request = { formats };
	enum cli_format format = 0;
	int status = 0;

	for (int option; !status && (option = cli_option(argc, argv, "o:v", options)) != -1;) {
		request.diff |= option == DIFF;
		request.table |= option == TABLE;
		request.options.shows_all |= option == ALL;
		request.options.is_verbose |= option == 'v';
		request.any_job |= option == ANY_JOB;
		if (option == 'o')
			request.output = optarg;
		else if (option == FORMAT)
			format = cli_format(optarg, FORMATS);
		else if (option == FLOPS)
			status = read_ceiling(optarg, &request.page.gflops);
		else if (option == BANDWIDTH)
			status = read_ceiling(optarg, &request.page.gbytes_per_second);
	}
	status = status ?: choose_format(&request, format);
	if (status)
		return status;

	size_t n = (size_t)(argc - optind);
	if (!n)
		return cli_usage(
			"name the files to report, which 'pmugate stat --format json' writes");
	if (request.diff && n != 2)
		return cli_usage(
			"--diff takes two runs; quote a pattern that names the files of one");
	if (request.table && (request.diff || request.any_job))
		return cli_usage("--table goes with neither --diff nor --any-job");
	return request.output ? produce_file(&request, argv + optind, n)
			      : produce(&request, argv + optind, n, stdout);
}

const struct cli_command cli_report = {
	.name = "report",
	.summary = "print, merge or compare stored results",
	.help = "Usage: pmugate report [OPTION]... FILE...\n"
		"       pmugate report --diff [OPTION]... A B\n"
		"       pmugate report --table [OPTION]... FILE...\n"
		"\n"
		"Prints a stored JSON result again, or merges those of a job's ranks. A CPU or socket\n"
		"that several ranks saw is counted once. Files without a rank are repeats, and give\n"
		"their mean. A FILE may be a quoted pattern.\n"
		"\n"
		"Options:\n"
		"      --format FORMAT     text, json, csv or html (default: as FILE ends, or text)\n"
		"  -o, --output FILE       write there, not to stdout\n"
		"      --all, --per-cpu    in text, show every host and rank; of one result, every CPU\n"
		"  -v, --verbose           in text, also show the events of regions, and of a summary\n"
		"      --any-job           add up results of different jobs, or of none, too\n"
		"      --diff              compare B with A; of repeats, tell a change from noise\n"
		"      --table             a row for each run, with its speed-up, for a scaling study\n"
		"      --peak-gflops N     for the roofline in html: GFLOP/s of all that was measured\n"
		"      --peak-bandwidth N  likewise, GBytes/s\n"
		"\n"
		"Examples:\n"
		"  pmugate report run.*.json\n"
		"  pmugate report --format html -o job.html run.*.json\n"
		"  pmugate report --diff 'before.*.json' 'after.*.json'\n"
		"  pmugate report --table -o scaling.html threads.*.json\n",
	.run = run,
};
