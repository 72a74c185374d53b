/* `pmugate peaks`: measures the ceilings of some CPUs, prints them, and stores them. */
#include "client/cli/cli.h"
#include "client/cli/peaks/timing.h"
#include "client/cli/run/output.h"
#include "client/cli/run/replace.h"
#include "client/events/vendor/store.h"
#include "client/report/syntax/json.h"
#include "client/report/words.h"
#include "client/session/session.h"

struct survey {
	struct pmg_session *session;
	const struct pmg_machine *machine;
	struct pmg_cpulist *cpus;
	char *cpu_ranges;
	struct pmg_host host;
	struct pmg_arena arena;
	struct timed_peak peaks[PMG_N_PEAKS];
	const char *file; /* that has them; NULL if none was stored */
};

static void survey_clear(struct survey *survey)
{
	free(survey->cpus);
	free(survey->cpu_ranges);
	pmg_arena_clear(&survey->arena);
	pmg_session_free(survey->session);
}

/* A result describes its node as the daemon does, so that description is preferred. */
static int choose_cpus(struct survey *survey, const char *text, struct pmg_error *err)
{
	int r = pmg_session_open_source(PMG_SOURCE_DAEMON, &survey->session, err);
	if (r < 0)
		r = pmg_session_open_source(PMG_SOURCE_PERF, &survey->session, err);
	if (r < 0)
		return r;

	survey->machine = pmg_session_machine(survey->session);
	r = text ? pmg_cpulist_parse(survey->machine, text, &survey->cpus, err)
		 : pmg_cpulist_default(survey->machine, &survey->cpus, err);
	if (r < 0)
		return r;

	survey->cpu_ranges = pmg_format_ranges(survey->cpus->cpus, survey->cpus->n);
	if (!survey->cpu_ranges ||
	    !pmg_host_of_machine(survey->machine, &survey->host, &survey->arena))
		return pmg_no_memory(err);
	for (size_t i = 0; i < survey->cpus->n; i++)
		pmg_host_cpu(&survey->host, survey->cpus->cpus[i])->is_measured = true;
	return 0;
}

/* Storing. These return 0, or the exit status after a message. */

static int write_store(const struct pmg_peak_store *store, const char *folder, const char *path)
{
	struct output output;

	int r = make_folders(folder);
	if (r < 0)
		return cli_fail(CLI_EXIT_OUTPUT,
				"cannot make %s: %s; set XDG_DATA_HOME to a folder of yours",
				folder, strerror(-r));
	int status = output_for_report(&output, path, false);
	if (status)
		return status;

	r = output_begin(&output);
	if (r == 0) {
		pmg_peak_store_write(store, output.stream);
		r = output_keep(&output);
	}
	output_close(&output);
	return r < 0 ? cli_fail(CLI_EXIT_OUTPUT, "cannot write to %s: %s", path, strerror(-r)) : 0;
}

static int store_peaks(struct survey *survey)
{
	struct pmg_peak_store store PMG_CLEANUP(pmg_peak_store_clear) = { 0 };
	struct pmg_error err;
	char folder[PATH_MAX];

	if (!pmg_user_data_dir(folder))
		return cli_fail(CLI_EXIT_OUTPUT,
				"nowhere to store the peaks; set HOME or XDG_DATA_HOME");
	int r = pmg_peak_store_read(&store, survey->machine->source, survey->machine->pmu.brand,
				    &survey->host, &err);
	if (r == -ENOMEM)
		return cli_no_memory();
	if (r < 0)
		cli_warn("the peaks that were stored before cannot be read, and are dropped");

	for (enum pmg_peak_id id = 0; id < PMG_N_PEAKS; id++) {
		const struct timed_peak *timed = &survey->peaks[id];
		const struct pmg_stored_peak peak = { id, timed->value, survey->cpu_ranges,
						      pmg_shape_of(&survey->host, false) };

		if (timed->is_disturbed)
			cli_warn(
				"other programs kept taking the CPUs, so the %s peak is too low and is not stored; measure on idle CPUs",
				pmg_peak_name(id));
		else if (timed->value > 0 && !pmg_peak_store_put(&store, peak))
			return cli_no_memory();
	}

	const char *path = pmg_arena_format(&survey->arena, "%s/%s", folder, store.name);
	int status = *path ? write_store(&store, folder, path) : cli_no_memory();
	if (!status)
		survey->file = path;
	return status;
}

/* Printing */

static void print_json(const struct survey *survey)
{
	struct pmg_json json = { stdout, PMG_JSON_LINES };

	pmg_json_object(&json, NULL);
	pmg_json_unsigned(&json, "format", PMG_RESULT_FORMAT);
	pmg_json_string(&json, "brand", survey->machine->pmu.brand);
	pmg_json_flag(&json, "simulated", pmg_is_simulated(survey->machine->source));
	pmg_json_string(&json, "vectors", kernels_for_this_cpu()->vectors);
	pmg_json_string(&json, "file", survey->file);
	pmg_json_list(&json, "peaks");
	for (enum pmg_peak_id id = 0; id < PMG_N_PEAKS; id++) {
		const struct timed_peak *peak = &survey->peaks[id];

		if (peak->value <= 0)
			continue;
		pmg_json_row(&json);
		pmg_json_string(&json, "name", pmg_peak_name(id));
		pmg_json_list(&json, "cpus");
		for (size_t i = 0; i < survey->cpus->n; i++)
			pmg_json_unsigned(&json, NULL, survey->cpus->cpus[i]);
		pmg_json_end(&json);
		pmg_json_rounded(&json, "value", peak->value, 6);
		pmg_json_string(&json, "unit", pmg_peak_unit(id));
		pmg_json_string(&json, "kernel", peak->kernel);
		pmg_json_flag(&json, "at_least", peak->is_disturbed);
		pmg_json_end(&json);
	}
	pmg_json_end(&json);
	pmg_json_end(&json);
}

static int print_text(const struct survey *survey)
{
	struct pmg_table *table = pmg_table_new("lrll");
	char number[PMG_NUMBER_SIZE];

	pmg_print_harmless(stdout, survey->machine->pmu.brand);
	printf(", CPUs %s, %s\n", survey->cpu_ranges, kernels_for_this_cpu()->vectors);
	if (pmg_is_simulated(survey->machine->source))
		puts("The node is SIMULATED. These are the peaks of the host that it runs on.");
	putchar('\n');
	for (enum pmg_peak_id id = 0; id < PMG_N_PEAKS; id++) {
		const struct timed_peak *peak = &survey->peaks[id];

		if (peak->value <= 0)
			continue;
		pmg_table_cell(table, "%s", pmg_peak_name(id));
		pmg_table_cell(table, "%s%s", peak->is_disturbed ? "at least " : "",
			       pmg_format_real(peak->value, number));
		pmg_table_cell(table, "%s", pmg_peak_unit(id));
		pmg_table_cell(table, "%s", peak->kernel);
	}
	if (pmg_table_print(table, stdout, 0) < 0)
		return cli_no_memory();
	if (survey->file) {
		fputs("\nStored in ", stdout);
		pmg_print_harmless(stdout, survey->file);
		putchar('\n');
	}
	return 0;
}

static int run(int argc, char **argv)
{
	enum {
		FORMAT = 256
	};
	static const struct option options[] = {
		{ "pin", required_argument, NULL, 'C' },
		{ "format", required_argument, NULL, FORMAT },
		{ 0 },
	};
	struct survey survey PMG_CLEANUP(survey_clear) = { 0 };
	enum cli_format format = CLI_TEXT;
	const char *cpus = NULL;
	struct pmg_error err;

	for (int option; (option = cli_option(argc, argv, "C:", options)) != -1;) {
		if (option == FORMAT)
			format = cli_format(optarg, CLI_TEXT | CLI_JSON);
		else
			cpus = optarg;
	}
	if (optind < argc)
		return cli_usage("peaks takes no operand; name the CPUs with -C");

	int r = choose_cpus(&survey, cpus, &err);
	if (r == 0)
		r = time_peaks(survey.cpus, pmg_shape_of(&survey.host, false), survey.peaks, &err);
	if (r < 0)
		return cli_error(r, &err);

	int status = store_peaks(&survey);
	if (format == CLI_TEXT)
		return print_text(&survey) ?: status;
	print_json(&survey);
	return status;
}

const struct cli_command cli_peaks = {
	.name = "peaks",
	.summary = "measure the highest bandwidths and FLOP rates of the CPUs",
	.help = "Usage: pmugate peaks [-C CPUS] [OPTION]...\n"
		"\n"
		"Times its own kernels for a few seconds, to find the most that the CPUs can move from\n"
		"memory and each cache, and compute. It stores that for this kind of node, as the\n"
		"ceilings of later reports. It needs no daemon, but the CPUs should be idle.\n"
		"\n"
		"Options:\n"
		"  -C, --pin CPUS       run a thread on each of these (default: all that you may run on)\n"
		"      --format FORMAT  text or json\n"
		"  -h, --help           show this\n"
		"\n"
		"Examples:\n"
		"  pmugate peaks\n"
		"  pmugate peaks -C S0 --format json\n",
	.run = run,
};
