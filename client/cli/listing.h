/* What plan, events and groups share: they describe a CPU model, and measure nothing. */
#pragma once

#include "arch/model.h"
#include "client/cli/cli.h"
#include "client/report/syntax/json.h"

/* The model called @arch or, if that is NULL, the daemon's. Returns 0 or an exit status. */
int cli_model(const char *arch, const struct pmg_model **model);

struct cli_listing {
	const struct pmg_model *model;
	enum cli_format format;
	const char *operand; /* or NULL */
};

/* Reads [--arch ARCH] [--format text|json] [OPERAND...] but no model. Returns ARCH or NULL. */
const char *cli_listing_flags(int argc, char **argv, struct cli_listing *listing);

/* The same with at most one operand, and the model is set. Returns 0 or an exit status. */
int cli_listing_options(int argc, char **argv, struct cli_listing *listing);

/* Prints {"format": 1, "arch": ..., KEY: [ to stdout. The items follow, and then cli_list_end(). */
struct pmg_json cli_list_begin(const struct pmg_model *model, const char *key);
void cli_list_end(struct pmg_json *json);

/* Prints and frees a table. Returns the exit status. */
int cli_print_table(struct pmg_table *table, unsigned indent);
