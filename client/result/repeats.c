/* Describes the mean of several runs: its times, places and warnings. mean.c has its numbers. */
#include "client/result/repeats.h"

#include <math.h>

#include "client/result/empty_pair.h"

void pmg_repeats_clear(struct pmg_repeats *repeats)
{
	while (repeats->n)
		pmg_result_free(repeats->runs[--repeats->n]);
	free(PMG_TAKE(repeats->runs));
}

const char *pmg_repeats_objection(const struct pmg_repeats *repeats, const struct pmg_result *run)
{
	if (!repeats->n)
		return NULL;

	const struct pmg_result *first = repeats->runs[0];
	if (strcmp(run->source, first->source) != 0)
		return "another source";
	if (strcmp(run->arch, first->arch) != 0 || strcmp(run->brand, first->brand) != 0)
		return "another processor";
	if (!pmg_schema_equal(run->schema, first->schema))
		return "other events or formulas";
	if (pmg_result_count_cpus(run) != pmg_result_count_cpus(first))
		return "another number of CPUs";
	if (!run->job != !first->job || (run->job && run->job->n_ranks != first->job->n_ranks))
		return "another number of ranks";
	if (run->markers.were_active != first->markers.were_active ||
	    run->markers.n_passes != first->markers.n_passes)
		return "another use of markers";
	return NULL;
}

int pmg_repeats_add(struct pmg_repeats *repeats, struct pmg_result *run)
{
	struct pmg_result **slot = PMG_APPEND(repeats->runs, repeats->n);

	if (!slot) {
		pmg_result_free(run);
		return -ENOMEM;
	}
	*slot = run;
	return 0;
}

const struct pmg_section *pmg_section_in_run(const struct pmg_result *result,
					     const struct pmg_section *section,
					     const struct pmg_result *run)
{
	if (!pmg_is_region(section))
		return &run->run;
	return pmg_result_find_region(run, section, (size_t)(section - result->regions));
}

struct pmg_spread pmg_spread_of_time(const struct pmg_result *result,
				     const struct pmg_section *section)
{
	struct pmg_spread spread = { 0 };

	for (size_t i = 0; i < result->repeats->n; i++) {
		const struct pmg_section *own =
			pmg_section_in_run(result, section, result->repeats->runs[i]);

		if (own)
			pmg_spread_add(&spread, own->seconds, i);
	}
	return spread;
}

/* Takes @value, the @n-th, into @mean. */
static void move_mean(double *mean, double value, size_t n)
{
	*mean += (value - *mean) / (double)n;
}

/* Sections */

/* The places and their pairs are those of @first, the first run that has the section. */
static void copy_section(struct pmg_result *result, struct pmg_section *section,
			 const struct pmg_section *first)
{
	*section = (struct pmg_section){
		.name = first->name,
		.pass = first->pass,
		.pairs = first->pairs,
		.n_threads = first->n_threads,
		.n_unmeasured = first->n_unmeasured,
	};
	for (size_t i = 0; i < first->n_places; i++) {
		struct pmg_place *place =
			PMG_RESULT_APPEND(result, section->places, section->n_places);

		if (place)
			*place = first->places[i];
	}
}

void pmg_average_places(const struct pmg_repeats *repeats, const struct pmg_result *result,
			struct pmg_section *section)
{
	for (size_t p = 0; p < section->n_places; p++) {
		struct pmg_place *place = &section->places[p];
		size_t n = 0;

		for (size_t i = 0; i < repeats->n; i++) {
			const struct pmg_section *own =
				pmg_section_in_run(result, section, repeats->runs[i]);

			if (own && p < own->n_places && own->places[p].thread == place->thread)
				move_mean(&place->seconds, own->places[p].seconds, ++n);
		}
	}
}

static void add_regions(struct pmg_result *result, const struct pmg_result *run)
{
	for (size_t i = 0; i < run->n_regions; i++) {
		if (pmg_result_find_region(result, &run->regions[i], i))
			continue;

		struct pmg_section *region =
			PMG_RESULT_APPEND(result, result->regions, result->n_regions);
		if (region)
			copy_section(result, region, &run->regions[i]);
	}
}

static void average_sections(struct pmg_result *result)
{
	const struct pmg_repeats *repeats = result->repeats;
	size_t n_rare = 0;

	copy_section(result, &result->run, &repeats->runs[0]->run);
	result->run.seconds = pmg_spread_of_time(result, &result->run).mean;
	for (size_t i = 0; i < repeats->n; i++)
		add_regions(result, repeats->runs[i]);

	for (size_t i = 0; i < result->n_regions; i++) {
		struct pmg_spread time = pmg_spread_of_time(result, &result->regions[i]);

		result->regions[i].seconds = time.mean;
		pmg_average_places(repeats, result, &result->regions[i]);
		if (time.n < repeats->n)
			n_rare++;
	}
	if (n_rare)
		pmg_result_warn(result, (struct pmg_warning){
						"rare-regions", n_rare,
						"not every run entered every region; a region's "
						"mean is of the runs that did" });
}

/* Hosts */

static bool has_same_measured_cpus(const struct pmg_host *a, const struct pmg_host *b)
{
	if (a->n_cpus != b->n_cpus)
		return false;
	for (size_t i = 0; i < a->n_cpus; i++)
		if (a->cpus[i].is_measured != b->cpus[i].is_measured)
			return false;
	return true;
}

void pmg_average_host(const struct pmg_repeats *repeats, struct pmg_host *host)
{
	for (size_t i = 1; i < repeats->n; i++) {
		const struct pmg_host *other = repeats->runs[i]->hosts;

		move_mean(&host->seconds, other->seconds, i + 1);
		move_mean(&host->work.command_seconds, other->work.command_seconds, i + 1);
		host->work.is_known &= other->work.is_known && has_same_measured_cpus(host, other);
		for (size_t c = 0; host->work.is_known && c < host->n_cpus; c++) {
			move_mean(&host->cpus[c].least_busy, other->cpus[c].least_busy, i + 1);
			move_mean(&host->cpus[c].most_busy, other->cpus[c].most_busy, i + 1);
		}
	}
}

static void add_host(struct pmg_result *result)
{
	const struct pmg_host *first = result->repeats->runs[0]->hosts;
	struct pmg_host *host = pmg_result_add_host(result, "");

	if (!host)
		return;
	*host = *first;
	if (first->n_cpus && !pmg_host_make_cpus(host, first->n_cpus, &result->arena))
		return;
	for (size_t i = 0; i < first->n_cpus; i++)
		host->cpus[i] = first->cpus[i];
	pmg_average_host(result->repeats, host);
}

/* Warnings */

void pmg_result_warn_once(struct pmg_result *result, struct pmg_warning warning)
{
	for (size_t i = 0; i < result->n_warnings; i++)
		if (strcmp(result->warnings[i].text, warning.text) == 0)
			return;
	pmg_result_warn(result, warning);
}

static void add_warnings(struct pmg_result *result)
{
	const struct pmg_repeats *repeats = result->repeats;
	size_t n_other_commands = 0, n_elsewhere = 0;

	for (size_t i = 0; i < repeats->n; i++) {
		const struct pmg_result *run = repeats->runs[i];

		for (size_t w = 0; w < run->n_warnings; w++)
			pmg_result_warn_once(result, run->warnings[w]);
		if (!pmg_have_same_command(run, result))
			n_other_commands++;
		if (!run->job && (strcmp(run->hosts->name, result->hosts->name) != 0 ||
				  !has_same_measured_cpus(run->hosts, result->hosts)))
			n_elsewhere++;
	}
	if (n_other_commands)
		pmg_result_warn(result, (struct pmg_warning){
						"other-commands", n_other_commands,
						"the runs had different commands; to set them side "
						"by side, use 'pmugate report --table'" });
	if (n_elsewhere)
		pmg_result_warn(result, (struct pmg_warning){
						"other-cpus", n_elsewhere,
						"the runs were on different nodes or CPUs; those "
						"that are named are the first run's" });
}

struct pmg_result *pmg_repeats_finish(struct pmg_repeats *repeats)
{
	const struct pmg_result *first = repeats->runs[0];
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = pmg_result_new(first->schema);

	if (!result || !PMG_ARENA_ARRAY(&result->arena, result->repeats, 1))
		return NULL;
	*result->repeats = *repeats;
	*repeats = (struct pmg_repeats){ 0 };

	/* The runs live as long as the result, so it borrows their strings. */
	result->source = first->source;
	result->arch = first->arch;
	result->brand = first->brand;
	result->base_hz = first->base_hz;
	result->command = first->command;
	result->n_command_words = first->n_command_words;
	result->exit_status = first->exit_status;
	result->started = first->started;
	result->launch = first->launch;
	result->markers = first->markers;
	result->markers.empty_pair = (struct pmg_empty_pair){ 0 };
	for (size_t i = 0; i < result->repeats->n; i++)
		pmg_empty_pair_join(result, result->repeats->runs[i]);

	add_host(result);
	average_sections(result);
	if (!result->arena.out_of_memory)
		add_warnings(result);
	return result->arena.out_of_memory ? NULL : PMG_TAKE(result);
}
