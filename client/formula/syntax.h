/* What the parser shares with the tables of its dialects, and with the printer. */
#pragma once

#include "client/formula/code.h"
#include "client/formula/expression.h"

#define PMG_MAX_PRINTED_TEXT (4U << 20)

#define PMG_DIGITS "0123456789"
#define PMG_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

/* From the loosest to the tightest. */
enum pmg_precedence {
	PMG_BINDS_CHOICE,
	PMG_BINDS_OR,
	PMG_BINDS_XOR,
	PMG_BINDS_AND,
	PMG_BINDS_COMPARISON,
	PMG_BINDS_SUM,
	PMG_BINDS_PRODUCT,
	PMG_BINDS_SIGNED,
};

struct pmg_operator {
	const char *text;
	enum pmg_opcode opcode;
	enum pmg_precedence level;
};

/* Ends with a NULL text. An operator comes before those that it starts with. */
extern const struct pmg_operator pmg_operators[];

extern const char *const pmg_variable_names[PMG_N_VARIABLES];

struct pmg_syntax {
	enum pmg_precedence loosest; /* it lacks the operators that bind less tightly */
	/* The characters of names. Among them, a backslash escapes the next and @ stands for /. */
	const char *name_start, *name_rest;
	const char *ignored_after_name; /* or NULL */
	bool has_power;			/* a ^ b */
	bool has_nan;			/* NaN and #NA */
	bool has_instances;		/* a[0] */
	bool has_variables;		/* those of pmg_variable_names */
	bool asks_about_events;		/* has_event(a) and source_count(a) */
	bool remainder_is_whole;	/* % cuts its operands down to whole numbers */
	bool folds_constants;
	unsigned max_depth;
	size_t max_length;
};

extern const struct pmg_syntax pmg_syntaxes[PMG_N_DIALECTS];
