#include "client/cli/listing.h"

#include <string.h>

#include "client/base/suggest.h"
#include "client/session/session.h"

#define LISTING_FORMAT 1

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

struct pmg_json cli_list_begin(const struct pmg_model *model, const char *key)
{
	struct pmg_json json = { stdout, PMG_JSON_LINES };

	pmg_json_object(&json, NULL);
	pmg_json_unsigned(&json, "format", LISTING_FORMAT);
	pmg_json_string(&json, "arch", model->name);
	pmg_json_list(&json, key);
	return json;
}

void cli_list_end(struct pmg_json *json)
{
	pmg_json_end(json);
	pmg_json_end(json);
}

int cli_print_table(struct pmg_table *table, unsigned indent)
{
	return pmg_table_print(table, stdout, indent) == -ENOMEM ? cli_no_memory() : 0;
}
