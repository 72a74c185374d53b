/* Takes in one run after another, if it is a repeat of those before it. */
#include "client/result/repeats.h"
#include "client/stored/stored.h"

struct pmg_average {
	struct pile {
		struct pmg_repeats repeats;
		const char *first_file;
	} succeeded, failed;
	struct pmg_arena arena;
};

struct pmg_average *pmg_average_new(void)
{
	return calloc(1, sizeof(struct pmg_average));
}

void pmg_average_free(struct pmg_average *average)
{
	if (!average)
		return;
	pmg_repeats_clear(&average->succeeded.repeats);
	pmg_repeats_clear(&average->failed.repeats);
	pmg_arena_clear(&average->arena);
	free(average);
}

/* A run that is counted twice would make the noise seem less than it is. */
static bool is_same_run(const struct pmg_result *a, const struct pmg_result *b)
{
	if (a->started != b->started || a->run.seconds != b->run.seconds ||
	    a->hosts->end_ns != b->hosts->end_ns || strcmp(a->hosts->name, b->hosts->name) != 0 ||
	    a->run.n_readings != b->run.n_readings)
		return false;
	for (size_t i = 0; i < a->run.n_readings; i++)
		if (a->run.readings[i].raw != b->run.readings[i].raw)
			return false;
	return !a->job || (strcmp(a->job->ranks->file, b->job->ranks->file) == 0 &&
			   strcmp(a->launch.job, b->launch.job) == 0 &&
			   strcmp(a->launch.step, b->launch.step) == 0);
}

static int add_run(struct pmg_average *average, struct pmg_result *given, const char *path,
		   struct pmg_error *err)
{
	struct pmg_result *run PMG_CLEANUP(pmg_result_freep) = given;
	struct pile *pile = run->exit_status ? &average->failed : &average->succeeded;
	const char *objection = pmg_repeats_objection(&pile->repeats, run);

	if (objection)
		return pmg_fail(
			err, -EINVAL,
			"%s is no repeat of %s, since it has %s; set runs side by side with "
			"--table or --diff, or give --any-job to add them up",
			path, pile->first_file, objection);
	for (size_t i = 0; i < pile->repeats.n; i++)
		if (is_same_run(pile->repeats.runs[i], run))
			return pmg_fail(err, -EINVAL, "%s repeats a result that was given before",
					path);

	if (!pile->first_file)
		pile->first_file = pmg_arena_text(&average->arena, path);
	if (pmg_repeats_add(&pile->repeats, PMG_TAKE(run)) < 0 || average->arena.out_of_memory)
		return pmg_no_memory(err);
	return 0;
}

int pmg_average_add(struct pmg_average *average, struct pmg_result *result, const char *path,
		    struct pmg_error *err)
{
	int r = 0;

	if (!result->repeats)
		return add_run(average, result, path, err);
	for (size_t i = 0; i < result->repeats->n && r == 0; i++)
		r = add_run(average, PMG_TAKE(result->repeats->runs[i]), path, err);
	pmg_result_free(result);
	return r;
}

int pmg_average_finish(struct pmg_average *average, struct pmg_result **out, struct pmg_error *err)
{
	struct pile *kept = average->succeeded.repeats.n ? &average->succeeded : &average->failed;
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) =
		pmg_repeats_finish(&kept->repeats);
	size_t n_left_out = average->failed.repeats.n;

	if (result && n_left_out) {
		const char *text = pmg_arena_format(
			&result->arena,
			"the mean leaves out %zu run%s that failed, such as that of %s", n_left_out,
			n_left_out == 1 ? "" : "s", average->failed.first_file);

		pmg_result_warn(result,
				(struct pmg_warning){ PMG_LEFT_OUT_WARNING, n_left_out, text });
	}
	if (!result || result->arena.out_of_memory)
		return pmg_no_memory(err);
	*out = PMG_TAKE(result);
	return 0;
}
