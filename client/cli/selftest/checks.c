/* What is checked, and how closely. The tolerances are reasoned, and not fitted to hardware. */
#include <assert.h>
#include <math.h>
#include <string.h>

#include "arch/unit.h"
#include "client/base/array.h"
#include "client/base/clock.h"
#include "client/base/error.h"
#include "client/cli/selftest/selftest.h"

/* This allows for the program's start, for interrupts, and for other tasks on the CPU. */
#define CORE_TOLERANCE 0.05
/* The L3 may keep a quarter of the buffer, and setting the buffer up adds up to an eighth. */
#define MEMORY_TOLERANCE 0.30
#define CHANNEL_TOLERANCE 0.30
/* Energy has no known truth, so these find only a dead counter or a grossly wrong unit. */
#define LEAST_WATTS 1
#define MOST_WATTS 1000
#define LEAST_RISE_WATTS 0.5

/* Noise passes, and a fault stays. All repeats together get only so much time. */
#define MAX_ATTEMPTS 3
#define RETRY_SECONDS 6

#define CORE_ROUNDS 100000000
#define LOAD_ROUNDS 500000000
#define STREAM_ROUNDS (1U << 29)
#define REST_MS 300
#define PAIR_BATCHES 10

#define MAX_CHANNELS 256
#define GIGA 1e9
#define VOLUME "Memory data volume"

struct check {
	const char *name, *unit;
	/* Measures, and settles the line. */
	void (*measure)(struct selftest *test, const struct check *check, struct line *line);
	struct trial trial;
	const char *value; /* the event or metric that is read */
	double scale;	   /* from its unit to ours */
	double per_round, tolerance;
	double low, high; /* in place of those two */
	bool whole_run_only;
};

static void measure_count(struct selftest *test, const struct check *check, struct line *line)
{
	struct run run PMG_CLEANUP(run_clear) = selftest_stat(test, &check->trial, line->markers);
	double value;

	if (line_read(line, &run, check->value, &value))
		line_judge(line, value * check->scale);
}

/* The value of @check while the CPU sleeps, and for how long it did. */
static bool measure_rest(struct selftest *test, const struct check *check, struct line *line,
			 double *value, double *seconds)
{
	const struct trial rest = { "rest", REST_MS, check->trial.option, check->trial.asked };
	struct run run PMG_CLEANUP(run_clear) = selftest_stat(test, &rest, line->markers);

	*seconds = number_at(run_part(&run, line->markers), "seconds");
	return line_read(line, &run, check->value, value);
}

/* Memory */

static int compare_falling(const void *a, const void *b)
{
	double one = *(const double *)a, other = *(const double *)b;

	return PMG_COMPARE(other, one);
}

/*
 * The counts of the channels that the buffer lies on, largest first. Those of writes, of empty
 * channels and of other NUMA nodes are far smaller.
 */
static size_t busy_channels(const json_t *part, double counts[MAX_CHANNELS])
{
	const json_t *count;
	size_t i, n = 0;

	json_array_foreach (json_object_get(part, "counts"), i, count) {
		if (strcmp(pmg_text_at(count, "scope"), "cpu") != 0 && n < MAX_CHANNELS)
			counts[n++] = number_at(count, "value");
	}
	qsort(counts, n, sizeof(*counts), compare_falling);
	while (n && counts[n - 1] <= counts[0] / 3)
		n--;
	return n;
}

/* One channel in twelve that counts twice adds only 8 % to the sum, but stands out beside them. */
static void judge_channels(struct line *line, const struct line *bytes, const json_t *part)
{
	double counts[MAX_CHANNELS], sum = 0;
	size_t n = busy_channels(part, counts);

	if (n < 2) {
		line_settle(line, SKIPPED, "there are no two busy channels to compare");
		return;
	}
	for (size_t i = 0; i < n; i++)
		sum += counts[i];

	double median = counts[n / 2], surplus = (counts[0] - median) / sum * bytes->measured;
	line_judge(line, counts[0] / median);
	if (line->outcome == MISSED && fabs(bytes->measured - bytes->expected) < surplus / 2)
		line_settle(line, SKIPPED,
			    "the channels differ, but their sum is right, as with DIMMs of "
			    "unequal sizes");
}

static struct line *add_line(struct selftest *test, const struct check *check, bool markers);

static void add_channels(struct selftest *test, const struct line *bytes, const json_t *part)
{
	static const struct check check = { "channel balance", "", .trial = { "stream", 1 },
					    .per_round = 1, .tolerance = CHANNEL_TOLERANCE };
	struct line *line = add_line(test, &check, bytes->markers);

	line->trial = bytes->trial;
	if (bytes->outcome == SKIPPED)
		line_settle(line, SKIPPED, "%s", bytes->reason);
	else if (isnan(bytes->measured))
		line_settle(line, SKIPPED, "the bytes were not measured");
	else
		judge_channels(line, bytes, part);
}

/* Firmware can spread one NUMA node over several dies or sockets, and we measure only one. */
static bool sees_whole_node(const struct selftest *test, const json_t *part)
{
	const json_t *topology = json_object_get(test->info, "topology"), *cpu, *own = NULL;
	const char *scope = pmg_text_at(find_named(part, VOLUME), "scope");
	size_t i;

	json_array_foreach (topology, i, cpu) {
		if (number_at(cpu, "cpu") == test->cpu)
			own = cpu;
	}
	json_array_foreach (topology, i, cpu) {
		if (number_at(cpu, "node") == number_at(own, "node") &&
		    number_at(cpu, scope) != number_at(own, scope))
			return false;
	}
	return true;
}

/* Channels count for everyone, so what they count while we sleep is taken off. */
static void measure_memory(struct selftest *test, const struct check *check, struct line *line)
{
	struct run run PMG_CLEANUP(run_clear) = { 0 };
	double resting, rest_seconds, volume;

	bool rested = measure_rest(test, check, line, &resting, &rest_seconds);
	if (rested)
		run = selftest_stat(test, &check->trial, line->markers);

	const json_t *part = run_part(&run, line->markers);
	if (rested && line_read(line, &run, check->value, &volume)) {
		double seconds = number_at(part, "seconds");

		line->background = resting * check->scale / rest_seconds * seconds;
		line_judge(line, volume * check->scale - line->background);
		if (line->outcome == MISSED && !sees_whole_node(test, part))
			line_settle(
				line, SKIPPED,
				"this CPU's NUMA node has channels that the CPU cannot count; the "
				"firmware interleaves memory over dies or sockets");
		else if (line->background > line->expected / 2)
			line_settle(line, SKIPPED,
				    "other programs move too much memory on this socket (%.1f "
				    "GB/s); try on a quieter node",
				    line->background / seconds / GIGA);
	}
	add_channels(test, line, part);
}

/* Energy */

/* The rest shows at little cost whether there is a counter. */
static void measure_power(struct selftest *test, const struct check *check, struct line *line)
{
	double watts, seconds;

	if (measure_rest(test, check, line, &watts, &seconds))
		measure_count(test, check, line);
}

static void measure_rise(struct selftest *test, const struct check *check, struct line *line)
{
	double before, loaded, after, seconds;

	if (!measure_rest(test, check, line, &before, &seconds))
		return;

	struct run run PMG_CLEANUP(run_clear) = selftest_stat(test, &check->trial, line->markers);
	if (!line_read(line, &run, check->value, &loaded) ||
	    !measure_rest(test, check, line, &after, &seconds))
		return;

	line->background = (before + after) / 2;
	line_judge(line, loaded - line->background);
	if (line->outcome == PASSED)
		return;
	if (fabs(before - after) > fabs(line->measured - line->low))
		line_settle(line, SKIPPED,
			    "the power at rest went from %.1f to %.1f W; try on a quieter node",
			    before, after);
	else
		line_settle(line, MISSED, "a socket that is at its power limit cannot rise either");
}

/* clang-format off */
#define INTEGER(name, event, n) \
	{ name, "", measure_count, { "integer", CORE_ROUNDS, "-e", event }, event, 1, n, CORE_TOLERANCE }
#define FLOPS(name, kernel, precision, n) \
	{ name, "FLOP", measure_count, { kernel, CORE_ROUNDS, "-g", "FLOPS_" precision }, \
	  precision " operations", GIGA, n, CORE_TOLERANCE }
/* clang-format on */

static const struct check checks[] = {
	INTEGER("instructions", "instructions", 10),
	INTEGER("branches", "branch-instructions", 2),
	/* Eight instructions, times their lanes, times two for a fused multiply-add. */
	FLOPS("DP scalar", "dp-scalar", "DP", 8),
	FLOPS("DP 128-bit", "dp-128", "DP", 8 * 2),
	FLOPS("DP 256-bit FMA", "dp-256", "DP", 8 * 4 * 2),
	FLOPS("DP 512-bit FMA", "dp-512", "DP", 8 * 8 * 2),
	FLOPS("SP scalar", "sp-scalar", "SP", 8),
	FLOPS("SP 128-bit", "sp-128", "SP", 8 * 4),
	FLOPS("SP 256-bit FMA", "sp-256", "SP", 8 * 8 * 2),
	FLOPS("SP 512-bit FMA", "sp-512", "SP", 8 * 16 * 2),
	{ "memory bytes", "B", measure_memory, .trial = { "stream", STREAM_ROUNDS, "-g", "MEM" },
	  .value = VOLUME, .scale = GIGA, .per_round = 64, .tolerance = MEMORY_TOLERANCE },
	{ "power", "W", measure_power, .trial = { "integer", LOAD_ROUNDS, "-g", "ENERGY" },
	  .value = "Power", .scale = 1, .low = LEAST_WATTS, .high = MOST_WATTS },
	{ "power rise", "W", measure_rise, .trial = { "integer", LOAD_ROUNDS, "-g", "ENERGY" },
	  .value = "Power", .low = LEAST_RISE_WATTS, .high = MOST_WATTS, .whole_run_only = true },
};

static struct line *add_line(struct selftest *test, const struct check *check, bool markers)
{
	double expected = check->per_round * (double)check->trial.rounds;
	bool exact = check->per_round > 0;

	assert(test->n_lines < MAX_LINES);
	struct line *line = &test->lines[test->n_lines++];
	*line = (struct line){
		.check = check->name,
		.unit = check->unit,
		.trial = &check->trial,
		.markers = markers,
		.expected = exact ? expected : NAN,
		.tolerance = exact ? check->tolerance : NAN,
		.low = exact ? expected * (1 - check->tolerance) : check->low,
		.high = exact ? expected * (1 + check->tolerance) : check->high,
		.measured = NAN,
	};
	return line;
}

static void run_check(struct selftest *test, const struct check *check, bool markers)
{
	const size_t first = test->n_lines;
	bool missed = true;

	for (unsigned attempt = 1; missed && attempt <= MAX_ATTEMPTS; attempt++) {
		double start = pmg_clock_seconds();

		test->n_lines = first;
		check->measure(test, check, add_line(test, check, markers));

		missed = false;
		for (size_t i = first; i < test->n_lines; i++) {
			test->lines[i].attempts = attempt;
			missed |= test->lines[i].outcome == MISSED;
		}

		double seconds = pmg_clock_seconds() - start;
		test->retry_seconds += attempt > 1 ? seconds : 0;
		if (test->retry_seconds + seconds > RETRY_SECONDS)
			break;
	}
}

static void time_pair(struct selftest *test)
{
	static const struct trial pairs = { "pairs", PAIR_BATCHES, "-g", "BRANCH" };
	struct run run PMG_CLEANUP(run_clear) = selftest_stat(test, &pairs, true);
	const json_t *markers = json_object_get(run.report, "markers");
	double cycles = run.status ? 0 : strtod(run.message, NULL);
	const char *why_not = *run.message ? run.message : "the markers did not work";

	test->pair.cycles = cycles > 0 ? cycles : NAN;
	snprintf(test->pair.path, sizeof(test->pair.path), "%s", pmg_text_at(markers, "path"));
	snprintf(test->pair.text, sizeof(test->pair.text), "%s",
		 cycles > 0 ? pmg_text_at(markers, "text") : why_not);
}

void selftest_check_all(struct selftest *test)
{
	const size_t steps = PMG_COUNT(checks) + 1;

	for (size_t i = 0; i < PMG_COUNT(checks); i++) {
		selftest_progress(checks[i].name, i, steps);
		run_check(test, &checks[i], false);
		if (!checks[i].whole_run_only)
			run_check(test, &checks[i], true);
	}
	selftest_progress("marker pairs", steps - 1, steps);
	time_pair(test);
	selftest_progress(NULL, steps, steps);

	for (size_t i = 0; i < test->n_lines; i++)
		test->n_lines_with[test->lines[i].outcome]++;
	test->seconds = pmg_clock_seconds() - test->started;
}
