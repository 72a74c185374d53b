/* What the parser of expressions shares with their printer. */
#pragma once

#include "client/formula/code.h"

#define PMG_MAX_PRINTED_TEXT (4U << 20)

#define PMG_DIGITS "0123456789"
#define PMG_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
#define PMG_NAME_CHARACTERS PMG_LETTERS PMG_DIGITS ".:@?"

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
