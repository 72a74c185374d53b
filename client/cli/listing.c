#include "client/cli/listing.h"

#include <string.h>

#include "client/base/suggest.h"
#include "client/session/session.h"

static int unknown_model(const char *arch)
{
	struct pmg_suggest suggest = { .typed = arch };
	char known[256] = "";

	for (const struct pmg_model *const *model = pmg_models; *model; model++) {
		size_t length = strlen(known);

		snprintf(known + length, sizeof(known) - length, " %s", (*model)->name);
		pmg_suggest_offer(&suggest, (*model)->name);
		if ((*model)->likwid)
			pmg_suggest_offer(&suggest, (*model)->likwid);
	}
	return cli_usage("no architecture '%s'%s; there are:%s", arch, pmg_suggest_text(&suggest),
			 known);
}

int cli_model(const char *arch, const struct pmg_model **model)
{
	if (arch) {
		*model = pmg_model_find(arch);
		return *model ? 0 : unknown_model(arch);
	}

	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = NULL;
	struct pmg_error err;
	int r = pmg_session_open(NULL, &session, &err);
	if (r < 0) {
		int status = cli_error(r, &err);

		cli_warn("to do without the daemon, name the CPU, as in --arch skx");
		return status;
	}
	*model = pmg_session_machine(session)->pmu.model;
	return 0;
}

const char *cli_listing_flags(int argc, char **argv, struct cli_listing *listing)
{
	static const struct option options[] = {
		{ "arch", required_argument, NULL, 'a' },
		{ "format", required_argument, NULL, 'f' },
		{ 0 },
	};
	const char *arch = NULL;
	int option;

	*listing = (struct cli_listing){ .format = CLI_TEXT };
	while ((option = cli_option(argc, argv, "", options)) != -1) {
		if (option == 'a')
			arch = optarg;
		else
			listing->format = cli_format(optarg, CLI_TEXT | CLI_JSON);
	}
	listing->operand = argv[optind];
	return arch;
}

int cli_listing_options(int argc, char **argv, struct cli_listing *listing)
{
	const char *arch = cli_listing_flags(argc, argv, listing);

	if (optind + 1 < argc)
		return cli_usage("unexpected argument '%s'", argv[optind + 1]);
	return cli_model(arch, &listing->model);
}

int cli_print_json(const struct pmg_model *model, const char *key, json_t *value)
{
	json_t *root = json_pack("{s:i, s:s, s:o}", "format", 1, "arch", model->name, key, value);
	bool printed = root && json_dumpf(root, stdout, JSON_INDENT(1)) == 0;

	json_decref(root);
	if (!printed && !ferror(stdout))
		return cli_fail(CLI_EXIT_SYSTEM, "out of memory");
	putchar('\n');
	return 0;
}

int cli_print_table(struct pmg_table *table, unsigned indent)
{
	return pmg_table_print(table, stdout, indent) == -ENOMEM
		       ? cli_fail(CLI_EXIT_SYSTEM, "out of memory")
		       : 0;
}
