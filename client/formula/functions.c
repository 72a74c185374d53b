/* The functions that formulas of every dialect may call. */
#include "client/formula/code.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "arch/unit.h"
#include "client/base/array.h"

static int compare_doubles(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return PMG_COMPARE(x, y);
}

static double minimum(double *values, unsigned count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return values[0];
}

static double maximum(double *values, unsigned count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return values[count - 1];
}

static double median(double *values, unsigned count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static double total(double *values, unsigned count)
{
	double sum = 0;

	for (unsigned i = 0; i < count; i++)
		sum += values[i];
	return sum;
}

static double mean(double *values, unsigned count)
{
	return total(values, count) / count;
}

static const struct pmg_function functions[] = {
	{ "abs", { PMG_OP_CALL, 1, .call = fabs } },
	{ "floor", { PMG_OP_CALL, 1, .call = floor } },
	{ "ceil", { PMG_OP_CALL, 1, .call = ceil } },
	{ "trunc", { PMG_OP_CALL, 1, .call = trunc } },
	{ "sqrt", { PMG_OP_CALL, 1, .call = sqrt } },
	{ "cbrt", { PMG_OP_CALL, 1, .call = cbrt } },
	{ "log", { PMG_OP_CALL, 1, .call = log } },
	{ "exp", { PMG_OP_CALL, 1, .call = exp } },
	{ "sin", { PMG_OP_CALL, 1, .call = sin } },
	{ "cos", { PMG_OP_CALL, 1, .call = cos } },
	{ "tan", { PMG_OP_CALL, 1, .call = tan } },
	{ "asin", { PMG_OP_CALL, 1, .call = asin } },
	{ "acos", { PMG_OP_CALL, 1, .call = acos } },
	{ "atan", { PMG_OP_CALL, 1, .call = atan } },
	{ "arcsin", { PMG_OP_CALL, 1, .call = asin } },
	{ "arccos", { PMG_OP_CALL, 1, .call = acos } },
	{ "arctan", { PMG_OP_CALL, 1, .call = atan } },
	{ "min", { PMG_OP_REDUCE, .reduce = minimum } },
	{ "max", { PMG_OP_REDUCE, .reduce = maximum } },
	{ "sum", { PMG_OP_REDUCE, .reduce = total } },
	{ "avg", { PMG_OP_REDUCE, .reduce = mean } },
	{ "mean", { PMG_OP_REDUCE, .reduce = mean } },
	{ "median", { PMG_OP_REDUCE, .reduce = median } },
	{ "pow", { PMG_OP_POWER, 2 } },
	{ "fmod", { PMG_OP_REMAINDER, 2 } },
	{ "d_ratio", { PMG_OP_RATIO, 2 } },
};

const struct pmg_function *pmg_function_find(const char *name)
{
	for (size_t i = 0; i < PMG_COUNT(functions); i++)
		if (strcasecmp(functions[i].name, name) == 0)
			return &functions[i];
	return NULL;
}

const struct pmg_function *pmg_function_of(const struct pmg_step *step)
{
	for (size_t i = 0; i < PMG_COUNT(functions); i++) {
		const struct pmg_step *own = &functions[i].step;

		if (own->opcode == step->opcode &&
		    (own->opcode != PMG_OP_CALL || own->call == step->call) &&
		    (own->opcode != PMG_OP_REDUCE || own->reduce == step->reduce))
			return &functions[i];
	}
	return NULL;
}
