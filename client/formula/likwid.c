/*
 * The front end for the formulas of group files.
 *
 *   sum     = product {("+" | "-") product}
 *   product = signed {("*" | "/" | "%") signed}
 *   signed  = ("+" | "-") signed | atom ["^" signed]
 *   atom    = number | name | function "(" sum {"," sum} ")" | "(" sum ")"
 */
#include "client/formula/code.h"

#include <locale.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "client/base/error.h"
#include "client/events/event.h"

#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
/* A name includes its options, as in CBOX0C0:STATE=0x3F. */
#define NAME_CHARACTERS LETTERS DIGITS ".:="

struct parser {
	const char *at;
	unsigned depth;
	locale_t c_locale;
	const struct pmg_formula_names *names;
	struct pmg_formula *formula;
	struct pmg_error *err;
};

static const struct {
	const char *name;
	struct pmg_step step;
} constants[] = {
	{ "time", { PMG_OP_VARIABLE, .index = PMG_VAR_TIME } },
	{ "inverseClock", { PMG_OP_VARIABLE, .index = PMG_VAR_INVERSE_CLOCK } },
	{ "cores_per_socket", { PMG_OP_VARIABLE, .index = PMG_VAR_CORES_PER_SOCKET } },
	{ "num_sockets", { PMG_OP_VARIABLE, .index = PMG_VAR_NUM_SOCKETS } },
	{ "num_numadomains", { PMG_OP_VARIABLE, .index = PMG_VAR_NUM_NUMA_DOMAINS } },
	{ "true", { PMG_OP_NUMBER, .number = 1 } },
	{ "false", { PMG_OP_NUMBER, .number = 0 } },
};

static int parse_sum(struct parser *p);

static int emit(struct parser *p, struct pmg_step step)
{
	return pmg_formula_emit(p->formula, step, p->err);
}

static int emit_operator(struct parser *p, enum pmg_opcode opcode, unsigned operands)
{
	return emit(p, (struct pmg_step){ .opcode = opcode, .operands = operands });
}

static bool take(struct parser *p, char c)
{
	p->at += strspn(p->at, " \t");
	if (*p->at != c)
		return false;
	p->at++;
	return true;
}

static int expected(struct parser *p, const char *what)
{
	if (!*p->at)
		return pmg_fail(p->err, -EINVAL, "expected %s at the end of the formula", what);
	return pmg_fail(p->err, -EINVAL, "expected %s at '%.20s'", what, p->at);
}

static int parse_number(struct parser *p)
{
	char *end;
	double number = strtod_l(p->at, &end, p->c_locale);

	if (end == p->at || !isfinite(number))
		return expected(p, "a finite number");
	p->at = end;
	return emit(p, (struct pmg_step){ PMG_OP_NUMBER, .number = number });
}

static int parse_call(struct parser *p, const char *name)
{
	const struct pmg_function *function = pmg_function_find(name);

	if (!function)
		return pmg_fail(p->err, -EINVAL, "there is no function '%s'", name);

	struct pmg_step step = function->step;
	step.operands = 0;
	do {
		int r = parse_sum(p);
		if (r < 0)
			return r;
	} while (++step.operands != function->step.operands && take(p, ','));
	if (step.operands < function->step.operands)
		return expected(p, "','");
	return take(p, ')') ? emit(p, step) : expected(p, "')'");
}

static int emit_event(struct parser *p, const char *name, int index)
{
	int whole = p->names->find_whole ? p->names->find_whole(p->names->context, name) : -ENOENT;

	int r = emit(p, (struct pmg_step){ PMG_OP_EVENT, .index = index });
	if (r < 0 || whole < 0)
		return r;
	return emit(p, (struct pmg_step){ PMG_OP_EVENT, .index = whole })
		       ?: emit_operator(p, PMG_OP_DIVIDE, 2);
}

static int parse_name(struct parser *p)
{
	char name[PMG_MAX_EVENT_TEXT + 1];
	size_t length = strspn(p->at, NAME_CHARACTERS);

	if (length >= sizeof(name))
		return expected(p, "a shorter name");
	*(char *)mempcpy(name, p->at, length) = '\0';
	p->at += length;
	if (take(p, '('))
		return parse_call(p, name);

	int index = p->names->find(p->names->context, name);
	if (index >= 0)
		return emit_event(p, name, index);
	if (index == -EEXIST)
		return pmg_fail(p->err, -EINVAL, "'%s' could mean several lines of EVENTSET", name);

	for (size_t i = 0; i < PMG_COUNT(constants); i++)
		if (strcasecmp(constants[i].name, name) == 0)
			return emit(p, constants[i].step);
	return pmg_fail(p->err, -EINVAL, "'%s' is not in EVENTSET", name);
}

static int parse_atom(struct parser *p)
{
	if (take(p, '('))
		return parse_sum(p) ?: take(p, ')') ? 0 : expected(p, "')'");
	if (*p->at && strchr(DIGITS ".", *p->at))
		return parse_number(p);
	if (*p->at && strchr(LETTERS, *p->at))
		return parse_name(p);
	return expected(p, "a number, a name or '('");
}

/* Every recursion passes through here. */
static int parse_signed(struct parser *p)
{
	int r;

	if (p->depth++ > PMG_MAX_FORMULA_DEPTH)
		return pmg_fail(p->err, -EINVAL, "the formula is nested more than %d deep",
				PMG_MAX_FORMULA_DEPTH);

	if (take(p, '+')) {
		r = parse_signed(p);
	} else if (take(p, '-')) {
		r = parse_signed(p) ?: emit_operator(p, PMG_OP_NEGATE, 1);
	} else {
		r = parse_atom(p);
		if (r == 0 && take(p, '^'))
			r = parse_signed(p) ?: emit_operator(p, PMG_OP_POWER, 2);
	}
	p->depth--;
	return r;
}

static int parse_product(struct parser *p)
{
	int r = parse_signed(p);

	while (r == 0) {
		if (take(p, '*'))
			r = parse_signed(p) ?: emit_operator(p, PMG_OP_MULTIPLY, 2);
		else if (take(p, '/'))
			r = parse_signed(p) ?: emit_operator(p, PMG_OP_DIVIDE, 2);
		else if (take(p, '%'))
			r = parse_signed(p) ?: emit_operator(p, PMG_OP_REMAINDER, 2);
		else
			break;
	}
	return r;
}

static int parse_sum(struct parser *p)
{
	int r = parse_product(p);

	while (r == 0) {
		if (take(p, '+'))
			r = parse_product(p) ?: emit_operator(p, PMG_OP_ADD, 2);
		else if (take(p, '-'))
			r = parse_product(p) ?: emit_operator(p, PMG_OP_SUBTRACT, 2);
		else
			break;
	}
	return r;
}

int pmg_formula_compile_likwid(const char *text, const struct pmg_formula_names *names,
			       struct pmg_formula **out, struct pmg_error *err)
{
	struct parser p = { .at = text, .names = names, .err = err };

	if (strlen(text) > PMG_MAX_FORMULA_TEXT)
		return pmg_fail(err, -EINVAL, "the formula is longer than %d bytes",
				PMG_MAX_FORMULA_TEXT);

	/* The program that loads the library may have chosen a decimal comma. */
	p.c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
	if (!p.c_locale)
		return pmg_no_memory(err);
	p.formula = pmg_formula_new();

	int r = p.formula ? parse_sum(&p) : pmg_no_memory(err);
	if (r == 0)
		r = *p.at ? expected(&p, "an operator") : pmg_formula_finish(p.formula, err);
	freelocale(p.c_locale);
	if (r < 0) {
		pmg_formula_free(p.formula);
		return r;
	}
	*out = p.formula;
	return 0;
}
