#include "client/cli/report/load.h"

#include <inttypes.h>
#include <unistd.h>

#include "client/cli/cli.h"
#include "client/cli/report/files.h"
#include "client/result/repeats.h"
#include "client/stored/stored.h"

/* Fewer files are read before anyone could see it. */
#define PROGRESS_STEP 100
#define MOST_REFUSALS 10

int load_fail(int code, const struct pmg_error *err)
{
	return cli_fail(code == -ENOMEM ? CLI_EXIT_SYSTEM : EX_DATAERR, "%s", err->message);
}

/* One file */

/* Only a job tells that a timeline was killed. */
static int read_one(const char *path, bool needs_job, struct pmg_result **out,
		    struct pmg_error *err)
{
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = NULL;

	int r = pmg_stored_read(path, &result, err);
	if (r < 0)
		return r;
	if (result->job || result->repeats || (!needs_job && !result->was_killed)) {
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

/* Several files for one result. The first that can be read tells whether they are ranks or repeats.
 */

struct gathering {
	const struct load_options *options;
	struct pmg_merge *merge;
	struct pmg_average *average;
};

static void gathering_clear(struct gathering *gathering)
{
	pmg_merge_free(gathering->merge);
	pmg_average_free(gathering->average);
}

static bool is_whole_run(const struct load_options *options, const struct pmg_result *result)
{
	if (result->job)
		return options->repeats_jobs;
	return result->launch.rank < 0 || (options->repeats_jobs && result->launch.size == 1);
}

static int add_file(struct gathering *gathering, const char *path, struct pmg_error *err)
{
	const struct load_options *options = gathering->options;
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = NULL;

	int r = pmg_stored_read(path, &result, err);
	if (r < 0)
		return r;

	bool is_repeat = !options->any_job && is_whole_run(options, result);
	if (!gathering->merge && !gathering->average) {
		if (is_repeat)
			gathering->average = pmg_average_new();
		else
			gathering->merge = pmg_merge_new(options->any_job);
	}
	if (gathering->merge)
		return pmg_merge_add(gathering->merge, result, path, err);
	if (!gathering->average)
		return pmg_no_memory(err);
	if (!is_repeat)
		return pmg_fail(
			err, -EINVAL,
			"%s is of a job that a launcher started, and the files before it are "
			"whole runs; report them apart, or give --any-job to add them up",
			path);
	return pmg_average_add(gathering->average, PMG_TAKE(result), path, err);
}

/* It goes on after a refusal, so that one try names several bad files. */
static int add_files(struct gathering *gathering, const struct files *files)
{
	bool shows_progress = files->n > PROGRESS_STEP && isatty(STDERR_FILENO);
	const char *erase = shows_progress ? "\r\033[K" : "";
	struct pmg_error err;
	int status = 0;

	for (size_t i = 0, refusals = 0;
	     i < files->n && refusals < MOST_REFUSALS && status != CLI_EXIT_SYSTEM; i++) {
		if (shows_progress && i % PROGRESS_STEP == 0)
			fprintf(stderr, "\rpmugate: merged %zu of %zu files", i, files->n);

		int r = add_file(gathering, files->paths[i], &err);
		if (r < 0) {
			fputs(erase, stderr);
			status = load_fail(r, &err);
			refusals++;
		}
	}
	fputs(erase, stderr);
	return status;
}

int load_result(const struct load_options *options, char **words, size_t n,
		struct pmg_result **result)
{
	struct files files PMG_CLEANUP(files_clear) = { 0 };
	struct gathering gathering PMG_CLEANUP(gathering_clear) = { options };
	struct pmg_error err;
	int r;

	int status = files_find(words, n, &files);
	if (!status && files.n > 1)
		status = add_files(&gathering, &files);
	if (status)
		return status;

	if (gathering.merge)
		r = pmg_merge_finish(gathering.merge, result, &err);
	else if (gathering.average)
		r = pmg_average_finish(gathering.average, result, &err);
	else
		r = read_one(files.paths[0], options->needs_job, result, &err);
	return r < 0 ? load_fail(r, &err) : 0;
}

/* Several runs */

void loaded_runs_clear(struct loaded_runs *runs)
{
	for (size_t i = 0; i < runs->n; i++) {
		pmg_result_free(runs->items[i].result);
		pmg_merge_free(runs->items[i].merge);
	}
	free(runs->items);
	pmg_arena_clear(&runs->arena);
}

/* Not every launcher names its launches, so the files of each quoted @pattern stay apart. */
static const char *name_launch(struct loaded_runs *runs, const struct pmg_result *result,
			       const char *pattern)
{
	const struct pmg_launch *launch = &result->launch;

	if (result->job || result->repeats || launch->rank < 0 || launch->size == 1)
		return NULL;
	return pmg_arena_format(&runs->arena, "%s\n%s\n%" PRId64 "\n%s", launch->job, launch->step,
				launch->size, pattern);
}

static struct loaded_run *find_or_add(struct loaded_runs *runs, const char *launch,
				      const char *path)
{
	for (size_t i = 0; launch && i < runs->n; i++)
		if (runs->items[i].launch && strcmp(runs->items[i].launch, launch) == 0)
			return &runs->items[i];

	struct loaded_run *run = PMG_APPEND(runs->items, runs->n);
	if (run) {
		run->file = pmg_arena_text(&runs->arena, path);
		run->launch = launch;
	}
	return run;
}

static int add_run(struct loaded_runs *runs, const char *path, const char *pattern,
		   struct pmg_error *err)
{
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = NULL;

	int r = pmg_stored_read(path, &result, err);
	if (r < 0)
		return r;
	struct loaded_run *run = find_or_add(runs, name_launch(runs, result, pattern), path);
	if (!run || runs->arena.out_of_memory)
		return pmg_no_memory(err);

	if (!run->launch && !result->was_killed) {
		pmg_warn_of_other_ranks(result);
		run->result = PMG_TAKE(result);
		return run->result->arena.out_of_memory ? pmg_no_memory(err) : 0;
	}
	run->merge = run->merge ?: pmg_merge_new(false);
	return run->merge ? pmg_merge_add(run->merge, result, path, err) : pmg_no_memory(err);
}

static int add_word(struct loaded_runs *runs, char *word)
{
	struct files files PMG_CLEANUP(files_clear) = { 0 };
	struct pmg_error err;

	int status = files_find(&word, 1, &files);
	for (size_t i = 0; i < files.n && !status; i++) {
		bool is_pattern = strcmp(files.paths[i], word) != 0;

		int r = add_run(runs, files.paths[i], is_pattern ? word : "", &err);
		if (r < 0)
			status = load_fail(r, &err);
	}
	return status;
}

int load_runs(char **words, size_t n, struct loaded_runs *runs)
{
	struct pmg_error err;
	int status = 0;

	for (size_t i = 0; i < n && !status; i++)
		status = add_word(runs, words[i]);
	for (size_t i = 0; i < runs->n && !status; i++) {
		struct loaded_run *run = &runs->items[i];

		int r = run->merge ? pmg_merge_finish(run->merge, &run->result, &err) : 0;
		if (r < 0)
			status = load_fail(r, &err);
	}
	return status;
}
