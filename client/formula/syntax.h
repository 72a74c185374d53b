/* What the parser of expressions shares with their printer. */
#pragma once

#include "client/formula/code.h"

#define PMG_MAX_PRINTED_TEXT (4U << 20)

#define PMG_DIGITS "0123456789"
#define PMG_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
#define PMG_NAME_CHARACTERS PMG_LETTERS PMG_DIGITS ".:@?"

/* From the loosest to the tightest. */
enum pmg_level {
	PMG_LEVEL_CHOICE,
	PMG_LEVEL_OR,
	PMG_LEVEL_XOR,
	PMG_LEVEL_AND,
	PMG_LEVEL_COMPARISON,
	PMG_LEVEL_SUM,
	PMG_LEVEL_PRODUCT,
	PMG_LEVEL_SIGNED,
};

struct pmg_operator {
	const char *text;
	enum pmg_opcode opcode;
	enum pmg_level level;
};

/* Ends with a NULL text. An operator comes before those that it starts with. */
extern const struct pmg_operator pmg_operators[];

extern const char *const pmg_variable_names[PMG_N_VARIABLES];
