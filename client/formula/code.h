/* How the front end of a dialect builds a formula: as steps of a stack machine, operands first. */
#pragma once

#include "client/formula/formula.h"

#define PMG_FORMULA_STACK 512

enum pmg_opcode {
	PMG_OP_NUMBER,
	PMG_OP_EVENT,
	PMG_OP_VARIABLE,
	PMG_OP_NEGATE,
	PMG_OP_ADD,
	PMG_OP_SUBTRACT,
	PMG_OP_MULTIPLY,
	PMG_OP_DIVIDE,
	PMG_OP_REMAINDER,
	PMG_OP_POWER,
	PMG_OP_CALL,
	PMG_OP_REDUCE,
};

/* Takes @operands values off the stack, and puts one on. */
struct pmg_step {
	enum pmg_opcode opcode;
	unsigned operands;
	union {
		double number;
		unsigned index; /* of an event or a variable */
		double (*call)(double);
		double (*reduce)(double *values, unsigned count); /* may reorder them */
	};
};

struct pmg_formula *pmg_formula_new(const char *text);

/* Returns 0, -ENOMEM, or -EINVAL if the stack would overflow. */
int pmg_formula_emit(struct pmg_formula *formula, struct pmg_step step, struct pmg_error *err);

/* Call it once, after the last step. */
int pmg_formula_finish(struct pmg_formula *formula, struct pmg_error *err);
