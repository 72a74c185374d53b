#include <glob.h>
#include <math.h>
#include <unistd.h>

#include "client/cli/cli.h"
#include "client/cli/run/filename.h"
#include "client/cli/run/output.h"
#include "client/report/html/html.h"
#include "client/report/report.h"
#include "client/stored/file.h"

/* Fewer files are read before anyone could see it. */
#define PROGRESS_STEP 100
#define MOST_REFUSALS 10
#define FORMATS (CLI_TEXT | CLI_JSON | CLI_CSV | CLI_HTML)

struct request {
	const struct format *format;
	const char *output;
	bool diff, all, any_job;
	struct pmg_ceilings ceilings;
};

static int write_text(FILE *out, const struct pmg_job *job, const struct request *request,
		      struct pmg_error *err)
{
	return pmg_job_text(out, job, request->all) == -ENOMEM ? pmg_no_memory(err) : 0;
}

static int write_json(FILE *out, const struct pmg_job *job, const struct request *request,
		      struct pmg_error *err)
{
	(void)request;
	return pmg_job_json(out, job) == -ENOMEM ? pmg_no_memory(err) : 0;
}

static int write_csv(FILE *out, const struct pmg_job *job, const struct request *request,
		     struct pmg_error *err)
{
	(void)request;
	return pmg_job_csv(out, job) == -ENOMEM ? pmg_no_memory(err) : 0;
}

static int write_html(FILE *out, const struct pmg_job *job, const struct request *request,
		      struct pmg_error *err)
{
	return pmg_job_html(out, job, &request->ceilings, err);
}

static int again_text(FILE *out, struct pmg_file *file, const struct request *request,
		      struct pmg_error *err)
{
	return pmg_file_print(file, pmg_report_text, request->all, out, err);
}

static int again_json(FILE *out, struct pmg_file *file, const struct request *request,
		      struct pmg_error *err)
{
	(void)request;
	return pmg_file_json(file, out) == -ENOMEM ? pmg_no_memory(err) : 0;
}

static int again_csv(FILE *out, struct pmg_file *file, const struct request *request,
		     struct pmg_error *err)
{
	return pmg_file_print(file, pmg_report_csv, request->all, out, err);
}

static const struct format {
	enum cli_format id;
	int (*write)(FILE *, const struct pmg_job *, const struct request *, struct pmg_error *);
	/* For the result of one run, if that is not written as a job. */
	int (*again)(FILE *, struct pmg_file *, const struct request *, struct pmg_error *);
	int diff; /* enum pmg_diff_format, or -1 */
} formats[] = {
	{ CLI_TEXT, write_text, again_text, PMG_DIFF_TEXT },
	{ CLI_JSON, write_json, again_json, PMG_DIFF_JSON },
	{ CLI_CSV, write_csv, again_csv, PMG_DIFF_CSV },
	{ CLI_HTML, write_html, NULL, -1 },
};

static void merge_freep(struct pmg_merge **merge)
{
	pmg_merge_free(*merge);
}

static int fail(int code, const struct pmg_error *err)
{
	return cli_fail(code == -ENOMEM ? CLI_EXIT_SYSTEM
			: code == -EIO	? CLI_EXIT_OUTPUT
					: EX_DATAERR,
			"%s", err->message);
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

		int r = pmg_merge_add(merge, paths[i], &err);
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
	return slot && *slot ? 0 : cli_fail(CLI_EXIT_SYSTEM, "out of memory");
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

static int load(const struct request *request, char **paths, size_t n, struct pmg_merge **merge,
		const struct pmg_job **job)
{
	struct pmg_error err;

	*merge = pmg_merge_new(request->any_job);
	if (!*merge)
		return cli_fail(CLI_EXIT_SYSTEM, "out of memory");

	int status = add_files(*merge, paths, n);
	int r = status ? 0 : pmg_merge_finish(*merge, job, &err);
	return r < 0 ? fail(r, &err) : status;
}

/* The file is read only once, as it may be a pipe. */
static int report_one(const struct request *request, const char *path, FILE *out,
		      struct pmg_error *err)
{
	struct pmg_file file PMG_CLEANUP(pmg_file_close) = { 0 };
	int r = pmg_file_open(&file, path, err);
	if (r < 0)
		return r;
	if (request->format->again && !json_object_get(file.root, "merged") &&
	    !pmg_flag_at(file.root, "killed"))
		return request->format->again(out, &file, request, err);

	struct pmg_merge *merge PMG_CLEANUP(merge_freep) = pmg_merge_new(false);
	const struct pmg_job *job = NULL;
	if (!merge)
		return pmg_no_memory(err);
	r = pmg_merge_add_open(merge, &file, err) ?: pmg_merge_finish(merge, &job, err);
	return r < 0 ? r : request->format->write(out, job, request, err);
}

static int report(const struct request *request, char **words, size_t n, FILE *out)
{
	struct pmg_merge *merge PMG_CLEANUP(merge_freep) = NULL;
	struct files files PMG_CLEANUP(files_clear) = { 0 };
	const struct pmg_job *job = NULL;
	struct pmg_error err;

	int status = find_files(words, n, &files);
	if (!status && files.n > 1)
		status = load(request, files.paths, files.n, &merge, &job);
	if (status || !files.n)
		return status;

	int r = job ? request->format->write(out, job, request, &err)
		    : report_one(request, files.paths[0], out, &err);
	return r < 0 ? fail(r, &err) : 0;
}

static int compare(const struct request *request, char **words, FILE *out)
{
	struct pmg_merge *a PMG_CLEANUP(merge_freep) = NULL, *b PMG_CLEANUP(merge_freep) = NULL;
	const struct pmg_job *jobs[2] = { NULL };

	for (size_t i = 0; i < 2; i++) {
		struct files files PMG_CLEANUP(files_clear) = { 0 };
		int status = find_files(&words[i], 1, &files)
				     ?: load(request, files.paths, files.n, i ? &b : &a, &jobs[i]);
		if (status)
			return status;
	}
	if (pmg_job_diff(out, jobs[0], jobs[1], request->format->diff) == -ENOMEM)
		return cli_fail(CLI_EXIT_SYSTEM, "out of memory");
	return 0;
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
		request.all |= option == ALL;
		request.any_job |= option == ANY_JOB;
		if (option == 'o')
			request.output = optarg;
		else if (option == FORMAT)
			format = cli_format(optarg, FORMATS);
		else if (option == FLOPS)
			status = read_ceiling(optarg, &request.ceilings.gflops);
		else if (option == BANDWIDTH)
			status = read_ceiling(optarg, &request.ceilings.gbytes_per_second);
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
	if (request.diff && request.format->diff < 0)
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
		"      --any-job           merge results of different jobs or steps too\n"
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
