/* The evaluator. Each value on its stack has a status, so a condition can leave a bad one out. */
#include "client/formula/code.h"

#include <math.h>

static const char by_zero[] = "undefined: division by zero";
static const char not_finite[] = "undefined: the formula has no finite value";

static struct pmg_number undefined(const char *reason)
{
	return pmg_number_missing(PMG_UNAVAILABLE, PMG_FAULT_UNDEFINED, reason);
}

/* Each value is checked, since a later step could hide the fault: 1/(1/0) is 0. */
static struct pmg_number checked(struct pmg_number x)
{
	if (!pmg_has_number(&x))
		return pmg_number_missing(x.status, x.fault, x.reason);
	return isfinite(x.value) ? x : undefined(not_finite);
}

static struct pmg_number taken_from(const struct pmg_number *input, double value)
{
	struct pmg_number result = { value, .coverage = 1 };

	pmg_number_inherit(&result, input);
	return checked(result);
}

static double reduce(const struct pmg_step *step, const struct pmg_number *x)
{
	double values[PMG_FORMULA_STACK];

	for (unsigned i = 0; i < step->operands; i++)
		values[i] = x[i].value;
	return step->reduce(values, step->operands);
}

static double execute(const struct pmg_step *step, const struct pmg_number *x)
{
	double a = step->operands > 0 ? x[0].value : 0, b = step->operands > 1 ? x[1].value : 0;

	switch (step->opcode) {
	case PMG_OP_NUMBER:
		return step->number;
	case PMG_OP_NEGATE:
		return 0 - a; /* unlike -a, never a negative zero */
	case PMG_OP_ADD:
		return a + b;
	case PMG_OP_SUBTRACT:
		return a - b;
	case PMG_OP_MULTIPLY:
		return a * b;
	case PMG_OP_DIVIDE:
	case PMG_OP_RATIO:
		return b == 0 ? 0 : a / b;
	case PMG_OP_REMAINDER:
		return fmod(a, b);
	case PMG_OP_POWER:
		return pow(a, b);
	case PMG_OP_CALL:
		return step->call(a);
	case PMG_OP_REDUCE:
		return reduce(step, x);
	case PMG_OP_LESS:
		return a < b;
	case PMG_OP_GREATER:
		return a > b;
	case PMG_OP_LESS_EQUAL:
		return a <= b;
	case PMG_OP_GREATER_EQUAL:
		return a >= b;
	case PMG_OP_AND:
		return a != 0 && b != 0;
	case PMG_OP_OR:
		return a != 0 || b != 0;
	case PMG_OP_XOR:
		return (a != 0) != (b != 0);
	default:
		return NAN;
	}
}

static struct pmg_number choose(const struct pmg_number *x)
{
	if (!pmg_has_number(&x[1]))
		return x[1];

	struct pmg_number result = x[x[1].value != 0 ? 0 : 2];
	pmg_number_inherit(&result, &x[1]);
	return result;
}

struct pmg_number pmg_step_apply(const struct pmg_step *step, const struct pmg_number *x)
{
	struct pmg_number result = { .coverage = 1 };
	enum pmg_opcode opcode = step->opcode;

	if (opcode == PMG_OP_SELECT)
		return choose(x);
	for (unsigned i = 0; i < step->operands; i++) {
		bool decides = opcode == (x[i].value != 0 ? PMG_OP_OR : PMG_OP_AND);

		if (decides && pmg_has_number(&x[i]))
			return taken_from(&x[i], opcode == PMG_OP_OR);
		pmg_number_inherit(&result, &x[i]);
	}
	if (pmg_has_number(&result)) {
		if ((opcode == PMG_OP_DIVIDE || opcode == PMG_OP_REMAINDER) && x[1].value == 0)
			return undefined(by_zero);
		result.value = execute(step, x);
	}
	return checked(result);
}

struct pmg_number pmg_formula_evaluate(const struct pmg_formula *formula,
				       const struct pmg_formula_inputs *inputs)
{
	struct pmg_number stack[PMG_FORMULA_STACK], result = undefined(not_finite);
	struct pmg_number *top = stack;

	for (size_t i = 0; i < formula->n_steps; i++) {
		const struct pmg_step *step = &formula->steps[i];

		top -= step->operands;
		if (step->opcode == PMG_OP_EVENT || step->opcode == PMG_OP_VARIABLE) {
			const struct pmg_number *input = step->opcode == PMG_OP_EVENT
								 ? &inputs->events[step->index]
								 : &inputs->variables[step->index];
			result = taken_from(input, input->value);
		} else {
			result = pmg_step_apply(step, top);
		}
		*top++ = result;
	}
	return result;
}
