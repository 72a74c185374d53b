/* How the parser builds a formula: as steps of a stack machine, operands first. */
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
	PMG_OP_LESS,
	PMG_OP_GREATER,
	PMG_OP_LESS_EQUAL,
	PMG_OP_GREATER_EQUAL,
	PMG_OP_AND,
	PMG_OP_OR,
	PMG_OP_XOR,
	PMG_OP_RATIO,  /* a division that gives 0 if the divisor is 0 */
	PMG_OP_SELECT, /* the operands of "a if condition else b", in that order */
	PMG_N_OPCODES,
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

struct pmg_formula {
	struct pmg_step *steps;
	size_t n_steps;
	unsigned height; /* of the stack after the last step */
	unsigned *events;
	size_t n_events;
	unsigned variables; /* a bit for each that is used */
	bool is_proportional;
};

struct pmg_function {
	const char *name;
	struct pmg_step step; /* with 0 operands if it takes any number */
};

/* By name, in any letter case; and by what it does. NULL if there is none. */
const struct pmg_function *pmg_function_find(const char *name);
const struct pmg_function *pmg_function_of(const struct pmg_step *step);

/* One step on its operands. An event or a variable is not for this function. */
struct pmg_number pmg_step_apply(const struct pmg_step *step, const struct pmg_number *operands);

struct pmg_formula *pmg_formula_new(void);

/* Returns 0, -ENOMEM, or -EINVAL if the stack would overflow. */
int pmg_formula_emit(struct pmg_formula *formula, struct pmg_step step, struct pmg_error *err);

/* Works the last step out if constants decide it, and drops the steps that then do not matter. */
void pmg_formula_fold(struct pmg_formula *formula);

/* Call it once, after the last step. */
int pmg_formula_finish(struct pmg_formula *formula, struct pmg_error *err);
