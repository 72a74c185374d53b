/* Building a formula, and what can be told of it without values. It knows no syntax. */
#include "client/formula/code.h"

#include <math.h>
#include <string.h>

#include "client/base/array.h"
#include "client/base/error.h"

struct pmg_formula *pmg_formula_new(void)
{
	return calloc(1, sizeof(struct pmg_formula));
}

void pmg_formula_free(struct pmg_formula *formula)
{
	if (!formula)
		return;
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

	struct pmg_step *added = PMG_APPEND(formula->steps, formula->n_steps);
	if (!added)
		return pmg_no_memory(err);
	*added = step;
	return 0;
}

/* Where the value begins whose last step is just before @end. */
static size_t start_of(const struct pmg_formula *formula, size_t end)
{
	for (size_t missing = 1; missing; missing--)
		missing += formula->steps[--end].operands;
	return end;
}

/* Replaces the last value by the steps from @first up to @end, which are one of its operands. */
static void keep_only(struct pmg_formula *formula, size_t first, size_t end)
{
	size_t start = start_of(formula, formula->n_steps);

	memmove(&formula->steps[start], &formula->steps[first],
		(end - first) * sizeof(*formula->steps));
	formula->n_steps = start + end - first;
}

static bool is_constant(const struct pmg_step *step)
{
	return step->opcode == PMG_OP_NUMBER && isfinite(step->number);
}

void pmg_formula_fold(struct pmg_formula *formula)
{
	const struct pmg_step *step = &formula->steps[formula->n_steps - 1];
	struct pmg_number operands[3];
	size_t ends[3];

	if (step->operands == 0 || step->operands > 3)
		return;
	for (unsigned i = step->operands; i--;) {
		ends[i] = i + 1 == step->operands ? formula->n_steps - 1
						  : start_of(formula, ends[i + 1]);
		const struct pmg_step *last = &formula->steps[ends[i] - 1];
		operands[i] = is_constant(last) ? (struct pmg_number){ .value = last->number }
						: (struct pmg_number){ .status = PMG_UNAVAILABLE };
	}

	struct pmg_number result = pmg_step_apply(step, operands);
	if (result.status == PMG_OK) {
		formula->n_steps = start_of(formula, formula->n_steps);
		formula->steps[formula->n_steps++] =
			(struct pmg_step){ PMG_OP_NUMBER, .number = result.value };
	} else if (step->opcode == PMG_OP_SELECT && step->operands == 3 &&
		   operands[1].status == PMG_OK) {
		size_t end = ends[operands[1].value != 0 ? 0 : 2];
		keep_only(formula, start_of(formula, end), end);
	}
}

static int compare_indices(const void *a, const void *b)
{
	unsigned x = *(const unsigned *)a, y = *(const unsigned *)b;

	return PMG_COMPARE(x, y);
}

/* The degree of a literal 0, as in max(0,A-B). */
#define ANY_DEGREE INFINITY

static double common_degree(double a, double b)
{
	if (a == ANY_DEGREE || a == b)
		return b;
	return b == ANY_DEGREE ? a : NAN;
}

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
		return step->index == PMG_VAR_DOMAINS || step->index == PMG_VAR_MACHINE_SHARE ? 1
											      : 0;
	case PMG_OP_LESS ... PMG_OP_XOR:
		return 0;
	case PMG_OP_SELECT:
		return common_degree(x[0], x[2]);
	case PMG_OP_MULTIPLY:
		return x[0] + x[1];
	case PMG_OP_DIVIDE:
	case PMG_OP_RATIO:
		return x[0] - x[1];
	case PMG_OP_POWER:
		return x[0] == 0 && x[1] == 0 ? 0 : NAN;
	case PMG_OP_CALL:
		if (step->call == fabs || step->call == floor || step->call == ceil ||
		    step->call == trunc)
			return x[0];
		return x[0] == 0 ? 0 : NAN;
	default:
		for (unsigned i = 0; i < step->operands; i++)
			degree = common_degree(degree, x[i]);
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

static void list_inputs(struct pmg_formula *formula)
{
	unsigned *events = formula->events;
	size_t count = 0;

	for (size_t i = 0; i < formula->n_steps; i++) {
		if (formula->steps[i].opcode == PMG_OP_EVENT)
			events[count++] = formula->steps[i].index;
		if (formula->steps[i].opcode == PMG_OP_VARIABLE)
			formula->variables |= 1U << formula->steps[i].index;
	}
	qsort(events, count, sizeof(*events), compare_indices);
	formula->n_events = 0;
	for (size_t i = 0; i < count; i++)
		if (i == 0 || events[i] != events[formula->n_events - 1])
			events[formula->n_events++] = events[i];
}

int pmg_formula_finish(struct pmg_formula *formula, struct pmg_error *err)
{
	formula->events = calloc(formula->n_steps + 1, sizeof(*formula->events));
	if (!formula->events)
		return pmg_no_memory(err);
	list_inputs(formula);
	formula->is_proportional = is_proportional(formula);
	return 0;
}

void pmg_formula_renumber(struct pmg_formula *formula, const unsigned *map)
{
	for (size_t i = 0; i < formula->n_steps; i++)
		if (formula->steps[i].opcode == PMG_OP_EVENT)
			formula->steps[i].index = map[formula->steps[i].index];
	list_inputs(formula);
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
