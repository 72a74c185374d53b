/* The parser of formulas. A dialect gives the syntax, and the caller's binder says what names mean.
 */
#pragma once

#include "client/formula/formula.h"

#define PMG_MAX_EXPRESSION_TEXT (256U << 10) /* bytes, with its references written out */
#define PMG_MAX_EXPRESSION_DEPTH 128	     /* of parentheses, signs, else and references */

enum pmg_dialect {
	PMG_DIALECT_PERF,
	PMG_DIALECT_INTEL,
	PMG_DIALECT_PRINTED, /* of pmg_formula_print() */
	PMG_DIALECT_LIKWID,  /* of group files */
	PMG_N_DIALECTS,
};

struct pmg_expression {
	const char *text;
	enum pmg_dialect dialect;
	const void *owner; /* for the binder */
};

/* A name as it is used. */
struct pmg_use {
	enum pmg_use_kind {
		PMG_USE_VALUE,
		PMG_USE_HAS_EVENT,
		PMG_USE_SOURCE_COUNT,
	} kind;
	const char *name;  /* without escapes, and with perf's @ turned into / */
	int instance;	   /* Intel's a[0]; else negative */
	const void *owner; /* of the expression that it is in */
};

/* It starts as all zeros. The expression, if it has a text, is multiplied by the number. */
struct pmg_meaning {
	bool is_event;
	unsigned event;
	double divisor;	  /* of the event, unless it is 0 */
	bool is_fraction; /* the event is divided by the event @whole */
	unsigned whole;
	bool is_variable;
	enum pmg_variable variable;
	double number;
	struct pmg_expression expression;
};

/* It is asked about dead branches too, so it should leave faults until the formula is compiled. */
struct pmg_binder {
	int (*bind)(void *context, const struct pmg_use *use, struct pmg_meaning *meaning,
		    struct pmg_error *err);
	void *context;
};

/* Drops branches that constants rule out. Returns 0, -EINVAL, -ENOMEM or the binder's code. */
int pmg_formula_compile(const struct pmg_expression *expression, const struct pmg_binder *binder,
			struct pmg_formula **out, struct pmg_error *err);
