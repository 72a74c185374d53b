/* The evaluator. It knows no syntax. */
#include "client/formula/code.h"

#include <math.h>
#include <string.h>

#include "client/lib/error.h"

struct pmg_formula {
	char *text;
	struct pmg_step *steps;
	size_t n_steps, room;
	unsigned height; /* of the stack after the last step */
	unsigned *events;
	size_t n_events;
	unsigned variables; /* a bit for each that is used */
	bool is_proportional;
};

struct pmg_formula *pmg_formula_new(const char *text)
{
	struct pmg_formula *formula PMG_AUTO_FREE = calloc(1, sizeof(*formula));

	if (!formula)
		return NULL;
	formula->text = strdup(text);
	return formula->text ? PMG_TAKE(formula) : NULL;
}

void pmg_formula_free(struct pmg_formula *formula)
{
	if (!formula)
		return;
	free(formula->text);
	free(formula->steps);
	free(formula->events);
	free(formula);
}

int pmg_formula_emit(struct pmg_formula *formula, struct pmg_step step, struct pmg_error *err)
{
	formula->height = formula->height - step.operands + 1;
	if (formula->height > PMG_FORMULA_STACK)
		return pmg_fail(err, -EINVAL, "the formula holds more than %d values at once",
				PMG_FORMULA_STACK);

	if (formula->n_steps == formula->room) {
		size_t room = 2 * formula->room + 8;
		void *steps = reallocarray(formula->steps, room, sizeof(step));

		if (!steps)
			return pmg_no_memory(err);
		formula->steps = steps;
		formula->room = room;
	}
	formula->steps[formula->n_steps++] = step;
	return 0;
}

static int compare_indices(const void *a, const void *b)
{
	unsigned x = *(const unsigned *)a, y = *(const unsigned *)b;

	return (x > y) - (x < y);
}

/* The degree of a literal 0, as in max(0,A-B). */
#define ANY_DEGREE INFINITY

/* A value has degree d if doubling all counts multiplies it by 2^d. NAN if there is no such d. */
static double degree_of(const struct pmg_step *step, const double *x)
{
	double degree = ANY_DEGREE;

	switch (step->opcode) {
	case PMG_OP_NUMBER:
		return step->number == 0 ? ANY_DEGREE : 0;
	case PMG_OP_EVENT:
		return 1;
	case PMG_OP_VARIABLE:
		return 0;
	case PMG_OP_MULTIPLY:
		return x[0] + x[1];
	case PMG_OP_DIVIDE:
		return x[0] - x[1];
	case PMG_OP_POWER:
		return x[0] == 0 && x[1] == 0 ? 0 : NAN;
	case PMG_OP_CALL:
		if (step->call == fabs || step->call == floor || step->call == ceil)
			return x[0];
		return x[0] == 0 ? 0 : NAN;
	default:
		for (unsigned i = 0; i < step->operands; i++)
			if (x[i] != ANY_DEGREE)
				degree = degree == ANY_DEGREE || degree == x[i] ? x[i] : NAN;
		return degree;
	}
}

static bool is_proportional(const struct pmg_formula *formula)
{
	double stack[PMG_FORMULA_STACK] = { 0 };
	double *top = stack;

	for (size_t i = 0; i < formula->n_steps; i++) {
		top -= formula->steps[i].operands;
		*top = degree_of(&formula->steps[i], top);
		top++;
	}
	return stack[0] == 1;
}

int pmg_formula_finish(struct pmg_formula *formula, struct pmg_error *err)
{
	unsigned *events = calloc(formula->n_steps, sizeof(*events));
	size_t count = 0;

	if (!events)
		return pmg_no_memory(err);
	for (size_t i = 0; i < formula->n_steps; i++) {
		if (formula->steps[i].opcode == PMG_OP_EVENT)
			events[count++] = formula->steps[i].index;
		if (formula->steps[i].opcode == PMG_OP_VARIABLE)
			formula->variables |= 1U << formula->steps[i].index;
	}
	qsort(events, count, sizeof(*events), compare_indices);
	for (size_t i = 0; i < count; i++)
		if (i == 0 || events[i] != events[formula->n_events - 1])
			events[formula->n_events++] = events[i];
	formula->events = events;
	formula->is_proportional = is_proportional(formula);
	return 0;
}

const char *pmg_formula_text(const struct pmg_formula *formula)
{
	return formula->text;
}

const unsigned *pmg_formula_events(const struct pmg_formula *formula, size_t *count)
{
	*count = formula->n_events;
	return formula->events;
}

bool pmg_formula_uses_variable(const struct pmg_formula *formula, enum pmg_variable variable)
{
	return formula->variables & 1U << variable;
}

bool pmg_formula_is_proportional(const struct pmg_formula *formula)
{
	return formula->is_proportional;
}

static void weigh(struct pmg_quantity *result, const struct pmg_quantity *input)
{
	if (input->status > result->status) {
		result->status = input->status;
		result->reason = input->reason;
	}
	if (input->status == PMG_QUALITY_SCALED && input->coverage < result->coverage)
		result->coverage = input->coverage;
}

static double execute(const struct pmg_step *step, double *x,
		      const struct pmg_formula_inputs *inputs)
{
	switch (step->opcode) {
	case PMG_OP_NUMBER:
		return step->number;
	case PMG_OP_EVENT:
		return inputs->events[step->index].value;
	case PMG_OP_VARIABLE:
		return inputs->variables[step->index].value;
	case PMG_OP_NEGATE:
		return 0 - x[0]; /* unlike -x, never a negative zero */
	case PMG_OP_ADD:
		return x[0] + x[1];
	case PMG_OP_SUBTRACT:
		return x[0] - x[1];
	case PMG_OP_MULTIPLY:
		return x[0] * x[1];
	case PMG_OP_DIVIDE:
		return x[0] / x[1];
	case PMG_OP_REMAINDER:
		return fmod(x[0], x[1]);
	case PMG_OP_POWER:
		return pow(x[0], x[1]);
	case PMG_OP_CALL:
		return step->call(x[0]);
	case PMG_OP_REDUCE:
		return step->reduce(x, step->operands);
	}
	return NAN;
}

static struct pmg_quantity no_number(enum pmg_quality status, const char *reason)
{
	return (struct pmg_quantity){ .value = NAN, .status = status, .reason = reason };
}

struct pmg_quantity pmg_formula_evaluate(const struct pmg_formula *formula,
					 const struct pmg_formula_inputs *inputs)
{
	struct pmg_quantity result = { .status = PMG_QUALITY_OK, .coverage = 1 };
	double stack[PMG_FORMULA_STACK];
	double *top = stack;

	for (size_t i = 0; i < formula->n_events; i++)
		weigh(&result, &inputs->events[formula->events[i]]);
	for (unsigned i = 0; i < PMG_N_VARIABLES; i++)
		if (pmg_formula_uses_variable(formula, i))
			weigh(&result, &inputs->variables[i]);
	if (result.status >= PMG_QUALITY_DISTURBED)
		return no_number(result.status, result.reason);

	/* Each step is checked, since a later one could hide the fault: 1/(1/0) is 0. */
	for (size_t i = 0; i < formula->n_steps; i++) {
		const struct pmg_step *step = &formula->steps[i];

		top -= step->operands;
		if ((step->opcode == PMG_OP_DIVIDE || step->opcode == PMG_OP_REMAINDER) &&
		    top[1] == 0)
			return no_number(PMG_QUALITY_UNAVAILABLE, "undefined: division by zero");
		result.value = execute(step, top, inputs);
		if (!isfinite(result.value))
			return no_number(PMG_QUALITY_UNAVAILABLE,
					 "undefined: the formula has no finite value");
		*top++ = result.value;
	}
	return result;
}
