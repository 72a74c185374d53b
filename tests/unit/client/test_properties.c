/* What must hold of any result. Each test draws its jobs from fixed seeds. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ctype.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/analysis/analysis.h"
#include "client/report/diff.h"
#include "client/report/html/html.h"
#include "client/result/notes.h"
#include "client/stored/stored.h"
#include "tests/unit/client/results.h"

#define N_SEEDS 200
#define MS UINT64_C(1000000)
#define MAX_RANKS 8
#define CPUS_PER_SOCKET 8
#define GROUP_NOTE "the group has a word to say"
#define WARNING "a marker was used amiss"

enum {
	FLOPS,
	CYCLES,
	LINES,
	N_EVENTS,
	FLOP_RATE = N_EVENTS,
	LINE_RATE,
	CLOCK,
	RATIO,
	N_COLUMNS,
};

/* How a job's ranks lie on its hosts. */
enum layout {
	MIXED,	     /* on any hosts, at any times, and sharing sockets */
	ON_ONE_HOST, /* in these two, each has a socket of its own, and all start together */
	ON_OWN_HOSTS,
};

struct job {
	struct pmg_result *ranks[MAX_RANKS];
	size_t n_ranks;
	struct pmg_result *merged;
};

static struct pmg_schema *schema;
static unsigned random_state;

static uint64_t draw(uint64_t low, uint64_t high)
{
	return low + (uint64_t)rand_r(&random_state) % (high - low + 1);
}

static int make_schema(void **state)
{
	static const char *const columns[N_COLUMNS][3] = {
		[FLOPS] = { "FLOPS", "" },
		[CYCLES] = { "CYCLES", "" },
		[LINES] = { "LINES", "" },
		[FLOP_RATE] = { "Operations", "1/s", "E0/#time" },
		[LINE_RATE] = { "Traffic", "1/s", "E2/#time" },
		[CLOCK] = { "Clock", "Hz", "E1/#time" },
		[RATIO] = { "Operations a cycle", "", "E0/E1" },
	};

	(void)state;
	schema = pmg_schema_new(1, N_EVENTS, N_COLUMNS - N_EVENTS);
	pmg_schema_add_group(schema, "G", N_EVENTS, N_COLUMNS - N_EVENTS);
	for (size_t c = 0; c < N_COLUMNS; c++) {
		schema->columns[c].name = columns[c][0];
		schema->columns[c].unit = columns[c][1];
		if (c >= N_EVENTS)
			assert_true(
				pmg_schema_set_formula(schema, &schema->columns[c], columns[c][2]));
	}
	schema->columns[LINES].scope = PMG_SCOPE_SOCKET;
	schema->columns[FLOP_RATE].metric.note = GROUP_NOTE;
	return pmg_schema_finish(schema);
}

static int release_schema(void **state)
{
	(void)state;
	pmg_schema_release(schema);
	return 0;
}

/* Making jobs */

static struct pmg_reading perhaps_faulty(struct pmg_reading reading)
{
	switch (draw(0, 59)) {
	case 0:
		pmg_reading_withhold(&reading, PMG_DISTURBED, PMG_FAULT_TAMPERED, "it was reset");
		break;
	case 1:
		pmg_reading_withhold(&reading, PMG_UNAVAILABLE, PMG_FAULT_DEAD, "it is dead");
		break;
	case 2:
	case 3:
		reading.running_ns /= 2;
		reading.tally = 0;
		reading.reason = "it took turns";
		break;
	case 4:
	case 5:
		reading.notes = PMG_NOTE_BIT(PMG_NOTE_UNLIKE_RUNS);
		break;
	case 6:
	case 7:
		reading.notes = PMG_NOTE_BIT(PMG_NOTE_LEFT_OUT_PAIRS);
		break;
	default:
		break;
	}
	return reading;
}

/* A socket counts ever faster, so that no share of a window gives its count by accident. */
static uint64_t socket_total(uint64_t ns)
{
	return ns / MS * (ns / MS);
}

static void add_core_readings(struct pmg_section *section, uint64_t ns, uint64_t end_ns)
{
	for (uint32_t column = FLOPS; column <= CYCLES; column++) {
		for (uint32_t i = 0; i < section->n_places; i++) {
			uint64_t own_ns = ns ?: (uint64_t)llround(section->places[i].seconds * 1e9);
			struct pmg_reading reading =
				make_reading(column, i, draw(1, 1000000), own_ns);

			reading.end_ns = end_ns;
			add_reading(section, perhaps_faulty(reading));
		}
	}
}

/* Its threads stay for uneven times, at any moments of the run, and some share a CPU. */
static void add_region(struct pmg_result *rank, const char *name)
{
	struct pmg_section *region = PMG_APPEND(rank->regions, rank->n_regions);
	uint64_t n_threads = draw(1, 3), run_ms = (uint64_t)llround(rank->run.seconds * 1e3);
	uint64_t longest_ms = 0;

	region->name = name;
	for (uint32_t thread = 0; thread < n_threads; thread++) {
		const struct pmg_place *cpu = &rank->run.places[draw(0, rank->run.n_places - 1)];
		struct pmg_place *place = add_place(rank, region, pmg_place_id(cpu, PMG_SCOPE_CPU));
		uint64_t ms = draw(1, run_ms / 4), first_ms = draw(0, run_ms - ms);

		place->thread = thread;
		place->pairs.calls = draw(1, 9);
		place->seconds = (double)ms / 1e3;
		place->first_ns = (int64_t)(first_ms * MS);
		place->last_ns = (int64_t)((first_ms + ms) * MS);
		longest_ms = ms > longest_ms ? ms : longest_ms;
	}
	add_core_readings(region, 0, 0);
	add_reading(region,
		    perhaps_faulty(make_reading(LINES, 0, draw(1, 99999), longest_ms * MS)));
	assert_int_equal(pmg_region_sum_up(region, schema), 0);
}

static struct pmg_result *make_rank(enum layout layout, uint32_t number, size_t n_ranks)
{
	uint64_t start_ns = draw(1000, 4000) * MS, ns = draw(100, 2000) * MS;
	uint64_t node = draw(1, 3), socket = draw(0, 1), first_cpu = number;
	uint64_t n_cpus = draw(1, CPUS_PER_SOCKET);
	char host_name[16];

	if (layout == MIXED) {
		n_cpus = 1;
	} else {
		start_ns = SECOND;
		node = layout == ON_ONE_HOST ? 1 : 1 + number;
		socket = layout == ON_ONE_HOST ? number : 0;
		first_cpu = 0;
	}
	snprintf(host_name, sizeof(host_name), "n%u", (unsigned)node);

	struct pmg_result *rank =
		make_result(schema, host_name, MAX_RANKS, CPUS_PER_SOCKET, (double)ns / 1e9);
	rank->hosts->node = node;
	rank->hosts->daemon = node;
	rank->hosts->end_ns = start_ns + ns;
	rank->launch = (struct pmg_launch){ true, "7", "0", number, (int64_t)n_ranks };
	for (uint64_t i = 0; i < n_cpus; i++)
		add_place(rank, &rank->run, (uint32_t)(socket * CPUS_PER_SOCKET + first_cpu + i));
	add_core_readings(&rank->run, ns, start_ns + ns);

	uint64_t total = socket_total(start_ns + ns);
	struct pmg_reading lines = make_reading(LINES, 0, total - socket_total(start_ns), ns);
	lines.end_ns = start_ns + ns;
	lines.tally = 1 + socket;
	lines.total = total;
	add_reading(&rank->run, perhaps_faulty(lines));

	rank->markers = (struct pmg_markers){ true, true, "allowed", "rdpmc", 1 };
	for (size_t i = draw(0, 2); i < 2; i++)
		add_region(rank, i ? "solve" : "set up");
	if (draw(0, 3) == 0)
		pmg_result_warn(rank, (struct pmg_warning){ "unmatched", 1, WARNING, true });
	return rank;
}

static struct job make_job(unsigned seed, enum layout layout)
{
	struct pmg_merge *merge PMG_CLEANUP(pmg_merge_freep) = pmg_merge_new(false);
	struct pmg_error err;
	struct job job = { 0 };

	random_state = seed;
	job.n_ranks = draw(1, MAX_RANKS);
	for (uint32_t i = 0; i < job.n_ranks; i++) {
		job.ranks[i] = make_rank(layout, i, job.n_ranks);
		if (pmg_merge_add(merge, job.ranks[i], "rank.json", &err) < 0)
			fail_msg("seed %u: %s", seed, err.message);
	}
	if (pmg_merge_finish(merge, &job.merged, &err) < 0)
		fail_msg("seed %u: %s", seed, err.message);
	return job;
}

static void job_clear(struct job *job)
{
	for (size_t i = 0; i < job->n_ranks; i++)
		pmg_result_free(job->ranks[i]);
	pmg_result_free(job->merged);
}

/* Checks each rank and each merged job. A check returns how much it has found to check. */
static void for_all_results(size_t (*check)(unsigned seed, const struct pmg_result *result))
{
	size_t n_checked = 0;

	for (unsigned seed = 0; seed < N_SEEDS; seed++) {
		struct job job PMG_CLEANUP(job_clear) =
			make_job(seed, seed % 2 ? MIXED : ON_ONE_HOST);

		for (size_t i = 0; i < job.n_ranks; i++)
			n_checked += check(seed, job.ranks[i]);
		n_checked += check(seed, job.merged);
	}
	assert_true(n_checked > N_SEEDS);
}

/* The whole run comes after the regions. */
static const struct pmg_section *section_at(const struct pmg_result *result, size_t index)
{
	return index < result->n_regions ? &result->regions[index] : &result->run;
}

static bool is_near(double a, double b)
{
	return fabs(a - b) <= 1e-6 * fmax(fabs(a), fabs(b));
}

/* Rates */

static size_t check_product(unsigned seed, const struct pmg_number *totals, double seconds)
{
	static const size_t pairs[][2] = { { FLOP_RATE, FLOPS }, { LINE_RATE, LINES } };
	size_t n = 0;

	for (size_t i = 0; i < PMG_COUNT(pairs); i++) {
		const struct pmg_number *rate = &totals[pairs[i][0]], *count = &totals[pairs[i][1]];

		assert_int_equal(rate->status, count->status);
		if (!pmg_has_number(rate))
			continue;
		if (!is_near(rate->value * seconds, count->value))
			fail_msg("seed %u: %g/s for %g s is not %g", seed, rate->value, seconds,
				 count->value);
		n++;
	}
	return n;
}

static size_t check_products(unsigned seed, const struct pmg_result *result)
{
	size_t n = 0;

	for (size_t i = 0; i <= result->n_regions; i++) {
		struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);

		assert_int_equal(pmg_analyse(result, section_at(result, i), &numbers), 0);
		n += check_product(seed, numbers.totals, numbers.section->seconds);
		for (size_t host = 0; numbers.host_totals && host < result->n_hosts; host++)
			n += check_product(seed, pmg_totals_of_host(&numbers, host),
					   result->hosts[host].seconds);
	}
	return n;
}

static void a_total_rate_times_the_total_time_is_the_total_count(void **state)
{
	(void)state;
	for_all_results(check_products);
}

static size_t check_bounds(unsigned seed, const struct pmg_result *result)
{
	size_t n = 0;

	for (size_t i = 0; i <= result->n_regions; i++) {
		struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);

		assert_int_equal(pmg_analyse(result, section_at(result, i), &numbers), 0);
		for (size_t c = FLOP_RATE; c <= LINE_RATE; c++) {
			double sum = 0;

			if (!pmg_has_number(&numbers.totals[c]))
				continue;
			for (size_t part = 0; part < numbers.parts[c].n_domains; part++)
				sum += numbers.parts[c].domains[part].number.value;
			if (!(numbers.totals[c].value <= sum * (1 + 1e-6)))
				fail_msg("seed %u: %g is above %g", seed, numbers.totals[c].value,
					 sum);
			n++;
		}
	}
	return n;
}

static void no_total_rate_exceeds_the_sum_of_its_parts(void **state)
{
	(void)state;
	for_all_results(check_bounds);
}

static void a_socket_that_ranks_share_is_counted_once(void **state)
{
	size_t n_shared = 0;

	(void)state;
	for (unsigned seed = 0; seed < N_SEEDS; seed++) {
		struct job job PMG_CLEANUP(job_clear) = make_job(seed, MIXED);
		struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);
		static bool was_seen[4][2][6000]; /* by node, socket and millisecond */
		uint64_t expected = 0, added_up = 0;

		memset(was_seen, 0, sizeof(was_seen));
		for (size_t i = 0; i < job.n_ranks; i++) {
			const struct pmg_result *rank = job.ranks[i];
			const struct pmg_reading *lines =
				&rank->run.readings[rank->run.n_readings - 1];
			bool *of_socket =
				was_seen[rank->hosts->node]
					[pmg_place_id(rank->run.places, PMG_SCOPE_SOCKET)];

			for (uint64_t ns = lines->end_ns - lines->wall_ns; ns < lines->end_ns;
			     ns += MS) {
				if (!of_socket[ns / MS])
					expected += socket_total(ns + MS) - socket_total(ns);
				of_socket[ns / MS] = true;
			}
			added_up += lines->raw;
		}
		assert_int_equal(pmg_analyse(job.merged, &job.merged->run, &numbers), 0);
		if (numbers.totals[LINES].status == PMG_OK) {
			assert_int_equal(numbers.totals[LINES].count, expected);
			n_shared += added_up > expected;
		}
	}
	assert_true(n_shared > N_SEEDS / 10);
}

static void spreading_cpus_over_more_hosts_changes_no_total(void **state)
{
	(void)state;
	for (unsigned seed = 0; seed < N_SEEDS; seed++) {
		struct job close PMG_CLEANUP(job_clear) = make_job(seed, ON_ONE_HOST);
		struct job spread PMG_CLEANUP(job_clear) = make_job(seed, ON_OWN_HOSTS);
		struct pmg_numbers a PMG_CLEANUP(pmg_numbers_clear),
			b PMG_CLEANUP(pmg_numbers_clear);

		assert_int_equal(pmg_analyse(close.merged, &close.merged->run, &a), 0);
		assert_int_equal(pmg_analyse(spread.merged, &spread.merged->run, &b), 0);
		assert_int_equal(close.merged->n_hosts, 1);
		assert_int_equal(spread.merged->n_hosts, spread.n_ranks);
		assert_true(is_near(close.merged->run.seconds, spread.merged->run.seconds));
		for (size_t c = 0; c < N_COLUMNS; c++) {
			assert_int_equal(a.totals[c].status, b.totals[c].status);
			if (pmg_has_number(&a.totals[c]) &&
			    !is_near(a.totals[c].value, b.totals[c].value))
				fail_msg("seed %u: %s is %g and %g", seed, schema->columns[c].name,
					 a.totals[c].value, b.totals[c].value);
		}
	}
}

/* Formats */

static pmg_writer *const writers[] = { pmg_report_text, pmg_report_json, pmg_report_csv };

static struct pmg_result *store_and_read(const struct pmg_result *result)
{
	char *json PMG_AUTO_FREE = print_result(pmg_report_json, result, false);
	int fd = memfd_create("result", 0);
	struct pmg_result *stored = NULL;
	struct pmg_error err;
	char path[32];

	assert_int_equal(write(fd, json, strlen(json)), strlen(json));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (pmg_stored_read(path, &stored, &err) < 0)
		fail_msg("%s, in:\n%s", err.message, json);
	close(fd);
	return stored;
}

static size_t check_stored(unsigned seed, const struct pmg_result *live)
{
	struct pmg_result *stored PMG_CLEANUP(pmg_result_freep) = store_and_read(live);

	for (size_t i = 0; i < PMG_COUNT(writers); i++) {
		char *first PMG_AUTO_FREE = print_result(writers[i], live, true);
		char *again PMG_AUTO_FREE = print_result(writers[i], stored, true);
		size_t same = 0;

		while (first[same] && first[same] == again[same])
			same++;
		if (first[same] != again[same])
			fail_msg("seed %u: '%.200s' became '%.200s'", seed, first + same,
				 again + same);
	}
	return 1;
}

static void a_stored_result_prints_as_the_live_one_did(void **state)
{
	(void)state;
	for_all_results(check_stored);
}

static int write_html(FILE *out, const struct pmg_result *job,
		      const struct pmg_report_options *options)
{
	struct pmg_timelines *timelines PMG_CLEANUP(pmg_timelines_freep) = NULL;

	(void)options;
	assert_int_equal(pmg_timelines_read(job, &timelines, NULL), 0);
	return pmg_report_html(out, job, &(struct pmg_html_options){ .timelines = timelines });
}

#define DIFF_WRITER(format)                                                      \
	static int write_diff_##format(FILE *out, const struct pmg_result *job,  \
				       const struct pmg_report_options *options) \
	{                                                                        \
		(void)options;                                                   \
		return pmg_diff_##format(out, job, job);                         \
	}
DIFF_WRITER(text)
DIFF_WRITER(json)
DIFF_WRITER(csv)

/* Text wraps its sentences. */
static char *without_spaces(char *text)
{
	char *end = text;

	for (const char *c = text; *c; c++)
		if (!isspace((unsigned char)*c))
			*end++ = *c;
	*end = '\0';
	return text;
}

static size_t require_sentence(unsigned seed, const char *output, const char *sentence)
{
	char *wanted PMG_AUTO_FREE = without_spaces(strdup(sentence));

	if (!strstr(output, wanted))
		fail_msg("seed %u: '%s' is not in %.300s", seed, sentence, output);
	return 1;
}

/* Whether the section has a reading of the column with this note. */
static bool has_note(const struct pmg_section *section, size_t column, enum pmg_note note)
{
	for (size_t i = 0; i < section->n_readings; i++)
		if (section->readings[i].column == column &&
		    (section->readings[i].notes & PMG_NOTE_BIT(note)))
			return true;
	return false;
}

/* The notes are taken from the ranks' readings, so that none can get lost on the way unseen. */
static size_t require_caveats(unsigned seed, const char *output, const struct pmg_result *shown,
			      const struct pmg_result *rank)
{
	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);
	size_t n = require_sentence(seed, output, GROUP_NOTE);

	if (rank->n_warnings)
		n += require_sentence(seed, output, WARNING);
	assert_int_equal(pmg_analyse(shown, &shown->run, &numbers), 0);
	for (size_t c = 0; c < N_EVENTS; c++) {
		require_sentence(seed, output, numbers.totals[c].reason);
		for (enum pmg_note note = 0; note < PMG_N_READING_NOTES; note++)
			if (has_note(&rank->run, c, note) && pmg_has_number(&numbers.totals[c]))
				n += require_sentence(seed, output, pmg_note_text(note));
	}
	return n;
}

static void every_note_and_warning_reaches_every_format(void **state)
{
	static pmg_writer *const of_jobs[] = { pmg_report_text, pmg_report_json, pmg_report_csv,
					       write_html,	write_diff_text, write_diff_json,
					       write_diff_csv };
	size_t n_found = 0, n_outputs = 0;

	(void)state;
	for (unsigned seed = 0; seed < N_SEEDS; seed++) {
		struct job job PMG_CLEANUP(job_clear) =
			make_job(seed, seed % 2 ? MIXED : ON_OWN_HOSTS);

		for (size_t i = 0; i < PMG_COUNT(of_jobs); i++) {
			char *output PMG_AUTO_FREE = print_result(of_jobs[i], job.merged, false);

			without_spaces(output);
			for (size_t rank = 0; rank < job.n_ranks; rank++, n_outputs++)
				n_found +=
					require_caveats(seed, output, job.merged, job.ranks[rank]);
		}
		for (size_t i = 0; i < PMG_COUNT(writers); i++, n_outputs++) {
			char *output PMG_AUTO_FREE = print_result(writers[i], job.ranks[0], false);

			n_found += require_caveats(seed, without_spaces(output), job.ranks[0],
						   job.ranks[0]);
		}
	}
	assert_true(n_found > n_outputs + N_SEEDS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_total_rate_times_the_total_time_is_the_total_count),
		cmocka_unit_test(no_total_rate_exceeds_the_sum_of_its_parts),
		cmocka_unit_test(a_socket_that_ranks_share_is_counted_once),
		cmocka_unit_test(spreading_cpus_over_more_hosts_changes_no_total),
		cmocka_unit_test(a_stored_result_prints_as_the_live_one_did),
		cmocka_unit_test(every_note_and_warning_reaches_every_format),
	};

	return cmocka_run_group_tests(tests, make_schema, release_schema);
}
