#include <glob.h>
#include <math.h>
#include <unistd.h>

#include "client/cli/cli.h"
#include "client/cli/run/filename.h"
#include "client/cli/run/output.h"
#include "client/report/html/html.h"
#include "client/report/report.h"
#include "client/stored/stored.h"

/* Fewer files are read before anyone could see it. */
#define PROGRESS_STEP 100
#define MOST_REFUSALS 10
#define FORMATS (CLI_TEXT | CLI_JSON | CLI_CSV | CLI_HTML)

static const struct format {
	enum cli_format id;
	pmg_writer *write; /* NULL for the page, which takes options of its own */
	pmg_diff_writer *diff;
} formats[] = {
	{ CLI_TEXT, pmg_report_text, pmg_diff_text },
	{ CLI_JSON, pmg_report_json, pmg_diff_json },
	{ CLI_CSV, pmg_report_csv, pmg_diff_csv },
	{ CLI_HTML },
};

struct request {
	const struct format *format;
	const char *output;
	bool diff, any_job;
	struct pmg_report_options options;
	struct pmg_html_options page;
};

static int fail(int code, const struct pmg_error *err)
{
	return cli_fail(code == -ENOMEM ? CLI_EXIT_SYSTEM : EX_DATAERR, "%s", err->message);
}

static int add_file(struct pmg_merge *merge, const char *path, struct pmg_error *err)
{
	struct pmg_result *rank PMG_CLEANUP(pmg_result_freep) = NULL;
	int r = pmg_stored_read(path, &rank, err);

	return r < 0 ? r : pmg_merge_add(merge, rank, path, err);
}

/* It goes on after a refusal, so that one try names several bad files. */
static int add_files(struct pmg_merge *merge, char **paths, size_t n)
{
	bool shows_progress = n > PROGRESS_STEP && isatty(STDERR_FILENO);
	const char *erase = shows_progress ? "\r\033[K" : "";
	struct pmg_error err;
	int status = 0;

	for (size_t i = 0, refusals = 0;
	     i < n && refusals < MOST_REFUSALS && status != CLI_EXIT_SYSTEM; i++) {
		if (shows_progress && i % PROGRESS_STEP == 0)
			fprintf(stderr, "\rpmugate: merged %zu of %zu files", i, n);

		int r = add_file(merge, paths[i], &err);
		if (r < 0) {
			fputs(erase, stderr);
			status = fail(r, &err);
			refusals++;
		}
	}
	fputs(erase, stderr);
	return status;
}

struct files {
	char **paths;
	size_t n;
};

static void files_clear(struct files *files)
{
	while (files->n)
		free(files->paths[--files->n]);
	free(files->paths);
}

static int add_path(struct files *files, const char *path)
{
	char **slot = PMG_APPEND(files->paths, files->n);

	if (slot)
		*slot = strdup(path);
	return slot && *slot ? 0 : cli_no_memory();
}

/* Quoted patterns get round the shell's limit on arguments, and give --diff its sides. */
static int find_files(char **words, size_t n, struct files *files)
{
	int status = 0;

	for (size_t i = 0; i < n && !status; i++) {
		glob_t found;

		if (!strpbrk(words[i], "*?[") || access(words[i], F_OK) == 0) {
			status = add_path(files, words[i]);
		} else if (glob(words[i], 0, NULL, &found) == 0) {
			for (size_t f = 0; f < found.gl_pathc && !status; f++)
				status = add_path(files, found.gl_pathv[f]);
			globfree(&found);
		} else {
			status = cli_fail(EX_DATAERR, "no file matches %s", words[i]);
		}
	}
	return status;
}

static int merge_files(const struct request *request, const struct files *files,
		       struct pmg_result **job)
{
	struct pmg_merge *merge PMG_CLEANUP(pmg_merge_freep) = pmg_merge_new(request->any_job);
	struct pmg_error err;

	if (!merge)
		return cli_no_memory();
	int status = add_files(merge, files->paths, files->n);
	int r = status ? 0 : pmg_merge_finish(merge, job, &err);
	return r < 0 ? fail(r, &err) : status;
}

/* A comparison and the page take jobs, and only a job tells that a timeline was killed. */
static int read_one(const struct request *request, const char *path, struct pmg_result **out,
		    struct pmg_error *err)
{
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = NULL;

	int r = pmg_stored_read(path, &result, err);
	if (r < 0)
		return r;
	if (result->job || (!request->diff && request->format->write && !result->was_killed)) {
		pmg_warn_of_other_ranks(result);
		if (result->arena.out_of_memory)
			return pmg_no_memory(err);
		*out = PMG_TAKE(result);
		return 0;
	}

	struct pmg_merge *merge PMG_CLEANUP(pmg_merge_freep) = pmg_merge_new(false);
	if (!merge)
		return pmg_no_memory(err);
	r = pmg_merge_add(merge, result, path, err);
	pmg_result_free(PMG_TAKE(result));
	return r < 0 ? r : pmg_merge_finish(merge, out, err);
}

/* Returns 0, or the exit status after a message. */
static int load(const struct request *request, char **words, size_t n, struct pmg_result **result)
{
	struct files files PMG_CLEANUP(files_clear) = { 0 };
	struct pmg_error err;

	int status = find_files(words, n, &files);
	if (status)
		return status;
	if (files.n != 1)
		return merge_files(request, &files, result);

	int r = read_one(request, files.paths[0], result, &err);
	return r < 0 ? fail(r, &err) : 0;
}

/* The timelines are read first, so that a damaged one leaves no half of a page. */
static int write_page(const struct request *request, const struct pmg_result *job, FILE *out)
{
	struct pmg_timelines *timelines PMG_CLEANUP(pmg_timelines_freep) = NULL;
	struct pmg_html_options options = request->page;
	struct pmg_error err;

	int r = pmg_timelines_read(job, &timelines, &err);
	if (r < 0)
		return fail(r, &err);
	options.timelines = timelines;
	return pmg_report_html(out, job, &options) < 0 ? cli_no_memory() : 0;
}

static int report(const struct request *request, char **words, size_t n, FILE *out)
{
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = NULL;

	int status = load(request, words, n, &result);
	if (status)
		return status;
	if (!request->format->write)
		return write_page(request, result, out);
	return request->format->write(out, result, &request->options) < 0 ? cli_no_memory() : 0;
}

static int compare(const struct request *request, char **words, FILE *out)
{
	struct pmg_result *a PMG_CLEANUP(pmg_result_freep) = NULL;
	struct pmg_result *b PMG_CLEANUP(pmg_result_freep) = NULL;

	int status = load(request, &words[0], 1, &a);
	if (!status)
		status = load(request, &words[1], 1, &b);
	if (status)
		return status;
	return request->format->diff(out, a, b) < 0 ? cli_no_memory() : 0;
}

static int produce(const struct request *request, char **words, size_t n, FILE *out)
{
	return request->diff ? compare(request, words, out) : report(request, words, n, out);
}

static int produce_file(const struct request *request, char **words, size_t n)
{
	struct output output;
	bool writes_result = request->format->id == CLI_JSON && !request->diff;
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
		ALL,
		ANY_JOB,
		FLOPS,
		BANDWIDTH
	};
	static const struct option options[] = {
		{ "format", required_argument, NULL, FORMAT },
		{ "output", required_argument, NULL, 'o' },
		{ "diff", no_argument, NULL, DIFF },
		{ "all", no_argument, NULL, ALL },
		{ "per-cpu", no_argument, NULL, ALL },
		{ "any-job", no_argument, NULL, ANY_JOB },
		{ "peak-gflops", required_argument, NULL, FLOPS },
		{ "peak-bandwidth", required_argument, NULL, BANDWIDTH },
		{ 0 },
	};
	struct request request = { formats };
	enum cli_format format = 0;
	int status = 0;

	for (int option; !status && (option = cli_option(argc, argv, "o:", options)) != -1;) {
		request.diff |= option == DIFF;
		request.options.shows_all |= option == ALL;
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
	if (request.diff && !request.format->diff)
		return cli_usage("--diff writes text, json or csv");
	return request.output ? produce_file(&request, argv + optind, n)
			      : produce(&request, argv + optind, n, stdout);
}

const struct cli_command cli_report = {
	.name = "report",
	.summary = "print, merge or compare stored results",
	.help = "Usage: pmugate report [OPTION]... FILE...\n"
		"       pmugate report --diff [OPTION]... A B\n"
		"\n"
		"Prints a stored JSON result again, or merges those of a job's ranks. A CPU or socket\n"
		"that several ranks saw is counted once. A FILE may be a quoted pattern.\n"
		"\n"
		"Options:\n"
		"      --format FORMAT     text, json, csv or html (default: as FILE ends, or text)\n"
		"  -o, --output FILE       write there, not to stdout\n"
		"      --all, --per-cpu    in text, show every host and rank; of one result, every CPU\n"
		"      --any-job           add up results of different jobs, or of none, too\n"
		"      --diff              compare run B with run A\n"
		"      --peak-gflops N     for the roofline in html: GFLOP/s of all that was measured\n"
		"      --peak-bandwidth N  likewise, GBytes/s\n"
		"\n"
		"Examples:\n"
		"  pmugate report run.*.json\n"
		"  pmugate report --format html -o job.html run.*.json\n"
		"  pmugate report --diff 'before.*.json' 'after.*.json'\n",
	.run = run,
};
