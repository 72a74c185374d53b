/* All that differs between the languages of formulas. parser.c reads any of them. */
#include "client/formula/syntax.h"

const struct pmg_operator pmg_operators[] = {
	{ "||", PMG_OP_OR, PMG_BINDS_OR },
	{ "|", PMG_OP_OR, PMG_BINDS_OR },
	{ "^", PMG_OP_XOR, PMG_BINDS_XOR },
	{ "&&", PMG_OP_AND, PMG_BINDS_AND },
	{ "&", PMG_OP_AND, PMG_BINDS_AND },
	{ "<=", PMG_OP_LESS_EQUAL, PMG_BINDS_COMPARISON },
	{ "< =", PMG_OP_LESS_EQUAL, PMG_BINDS_COMPARISON },
	{ "<", PMG_OP_LESS, PMG_BINDS_COMPARISON },
	{ ">=", PMG_OP_GREATER_EQUAL, PMG_BINDS_COMPARISON },
	{ "> =", PMG_OP_GREATER_EQUAL, PMG_BINDS_COMPARISON },
	{ ">", PMG_OP_GREATER, PMG_BINDS_COMPARISON },
	{ "+", PMG_OP_ADD, PMG_BINDS_SUM },
	{ "-", PMG_OP_SUBTRACT, PMG_BINDS_SUM },
	{ "*", PMG_OP_MULTIPLY, PMG_BINDS_PRODUCT },
	{ "/", PMG_OP_DIVIDE, PMG_BINDS_PRODUCT },
	{ "%", PMG_OP_REMAINDER, PMG_BINDS_PRODUCT },
	{ 0 },
};

const char *const pmg_variable_names[PMG_N_VARIABLES] = {
	[PMG_VAR_TIME] = "#time",	    [PMG_VAR_INVERSE_CLOCK] = "#inverse_clock",
	[PMG_VAR_NUM_SOCKETS] = "#sockets", [PMG_VAR_NUM_NUMA_DOMAINS] = "#numa_domains",
	[PMG_VAR_DOMAINS] = "#domains",	    [PMG_VAR_MACHINE_SHARE] = "#machine_share",
	[PMG_VAR_SLICES] = "#slices",	    [PMG_VAR_CORES_PER_SOCKET] = "#cores_per_socket",
};

#define METRIC_LANGUAGE                                               \
	.loosest = PMG_BINDS_CHOICE, .name_start = PMG_LETTERS "#\\", \
	.name_rest = PMG_LETTERS PMG_DIGITS ".:@?\\", .has_nan = true, .folds_constants = true

const struct pmg_syntax pmg_syntaxes[PMG_N_DIALECTS] = {
	[PMG_DIALECT_PERF] = {
		METRIC_LANGUAGE,
		.asks_about_events = true,
		.remainder_is_whole = true,
		.max_depth = PMG_MAX_EXPRESSION_DEPTH,
		.max_length = PMG_MAX_EXPRESSION_TEXT,
	},
	[PMG_DIALECT_INTEL] = {
		METRIC_LANGUAGE,
		.asks_about_events = true,
		.has_instances = true,
		/* Some thresholds name a metric together with its unit. */
		.ignored_after_name = "(%)",
		.max_depth = PMG_MAX_EXPRESSION_DEPTH,
		.max_length = PMG_MAX_EXPRESSION_TEXT,
	},
	[PMG_DIALECT_PRINTED] = {
		METRIC_LANGUAGE,
		.has_variables = true,
		/* Printing writes out names, and adds parentheses. */
		.max_depth = 2 * PMG_MAX_EXPRESSION_DEPTH,
		.max_length = PMG_MAX_PRINTED_TEXT,
	},
	[PMG_DIALECT_LIKWID] = {
		.loosest = PMG_BINDS_SUM,
		.name_start = PMG_LETTERS,
		/* A name includes its options, as in CBOX0C0:STATE=0x3F. */
		.name_rest = PMG_LETTERS PMG_DIGITS ".:=",
		.has_power = true,
		.max_depth = PMG_MAX_FORMULA_DEPTH,
		.max_length = PMG_MAX_FORMULA_TEXT,
	},
};
