/*
 * The grammar of all dialects. dialects.c says which parts of it each one has.
 *
 *   choice = binary ["if" binary "else" choice]
 *   binary = signed {operator signed}, by the levels of pmg_operators
 *   signed = ("+" | "-") signed | atom ["^" signed]
 *   atom   = number | name ["[" digits "]"] | function "(" choice {"," choice} ")" | "(" choice ")"
 */
#include "client/formula/expression.h"

#include <locale.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "client/base/error.h"
#include "client/formula/syntax.h"

/* A text that is being read, and the one that refers to it. */
struct source {
	struct pmg_expression expression;
	const char *at;
	struct source *outer;
};

struct parser {
	struct source *source;
	unsigned depth, max_depth;
	size_t length, max_length; /* of all texts so far */
	locale_t c_locale;
	const struct pmg_binder *binder;
	struct pmg_formula *formula;
	struct pmg_error *err;
};

static int parse_choice(struct parser *p);

static const struct pmg_syntax *syntax(const struct parser *p)
{
	return &pmg_syntaxes[p->source->expression.dialect];
}

static int emit(struct parser *p, struct pmg_step step)
{
	int r = pmg_formula_emit(p->formula, step, p->err);

	if (r == 0 && syntax(p)->folds_constants)
		pmg_formula_fold(p->formula);
	return r;
}

static int emit_operator(struct parser *p, enum pmg_opcode opcode, unsigned operands)
{
	return emit(p, (struct pmg_step){ .opcode = opcode, .operands = operands });
}

static int emit_number(struct parser *p, double number)
{
	return emit(p, (struct pmg_step){ PMG_OP_NUMBER, .number = number });
}

static int emit_input(struct parser *p, enum pmg_opcode opcode, unsigned index)
{
	return emit(p, (struct pmg_step){ opcode, .index = index });
}

static bool is_one_of(char c, const char *characters)
{
	return c && strchr(characters, c);
}

static const char *next(struct parser *p)
{
	while (is_one_of(*p->source->at, " \t"))
		p->source->at++;
	return p->source->at;
}

static bool is_next(struct parser *p, const char *text)
{
	return strncmp(next(p), text, strlen(text)) == 0;
}

static bool take(struct parser *p, const char *text)
{
	if (!is_next(p, text))
		return false;
	p->source->at += strlen(text);
	return true;
}

static bool take_word(struct parser *p, const char *word)
{
	return is_next(p, word) && !is_one_of(next(p)[strlen(word)], syntax(p)->name_rest) &&
	       take(p, word);
}

static int expected(struct parser *p, const char *what)
{
	if (!*next(p))
		return pmg_fail(p->err, -EINVAL, "expected %s at the end of the formula", what);
	return pmg_fail(p->err, -EINVAL, "expected %s at '%.20s'", what, next(p));
}

static int expect(struct parser *p, char c)
{
	if (take(p, (char[]){ c, '\0' }))
		return 0;
	return expected(p, (char[]){ '\'', c, '\'', '\0' });
}

/* Every recursion passes through here. */
static int nested(struct parser *p, int (*parse)(struct parser *))
{
	if (p->depth++ > p->max_depth)
		return pmg_fail(p->err, -EINVAL, "the formula is nested more than %u deep",
				p->max_depth);

	int r = parse(p);
	p->depth--;
	return r;
}

static int parse_text(struct parser *p, const struct pmg_expression *expression)
{
	struct source source = { *expression, expression->text, p->source };

	p->length += strlen(expression->text);
	if (p->length > p->max_length)
		return pmg_fail(p->err, -EINVAL, "the formula%s is longer than %zu bytes",
				p->source ? ", with those that it names," : "", p->max_length);

	p->source = &source;
	int r = nested(p, parse_choice);
	if (r == 0 && *next(p))
		r = expected(p, "an operator");
	p->source = source.outer;
	return r;
}

static int parse_number(struct parser *p)
{
	char *end;
	double number = strtod_l(next(p), &end, p->c_locale);

	if (end == next(p) || !isfinite(number))
		return expected(p, "a finite number");
	p->source->at = end;
	return emit_number(p, number);
}

static int read_name(struct parser *p, char name[PMG_MAX_FORMULA_NAME + 1])
{
	const char *ignored = syntax(p)->ignored_after_name;
	const char *at = next(p);
	size_t length = 0;

	if (!is_one_of(*at, syntax(p)->name_start))
		return expected(p, "a number, a name or '('");
	do {
		if (length == PMG_MAX_FORMULA_NAME)
			return expected(p, "a shorter name");
		if (*at == '\\' && at[1])
			name[length++] = *++at;
		else
			name[length++] = *at == '@' ? '/' : *at;
	} while (is_one_of(*++at, syntax(p)->name_rest));
	name[length] = '\0';

	if (ignored && strncmp(at, ignored, strlen(ignored)) == 0)
		at += strlen(ignored);
	p->source->at = at;
	return 0;
}

static int emit_event(struct parser *p, const struct pmg_meaning *meaning)
{
	int r = emit_input(p, PMG_OP_EVENT, meaning->event);

	if (r == 0 && meaning->is_fraction)
		r = emit_input(p, PMG_OP_EVENT, meaning->whole)
			    ?: emit_operator(p, PMG_OP_DIVIDE, 2);
	if (r == 0 && meaning->divisor != 0)
		r = emit_number(p, meaning->divisor) ?: emit_operator(p, PMG_OP_DIVIDE, 2);
	return r;
}

static int emit_use(struct parser *p, enum pmg_use_kind kind, const char *name, int instance)
{
	struct pmg_use use = { kind, name, instance, p->source->expression.owner };
	struct pmg_meaning meaning = { 0 };

	int r = p->binder->bind(p->binder->context, &use, &meaning, p->err);
	if (r < 0)
		return r;
	if (meaning.is_event)
		return emit_event(p, &meaning);
	if (meaning.is_variable)
		return emit_input(p, PMG_OP_VARIABLE, meaning.variable);
	if (!meaning.expression.text)
		return emit_number(p, meaning.number);

	for (const struct source *source = p->source; source; source = source->outer)
		if (source->expression.text == meaning.expression.text)
			return pmg_fail(p->err, -EINVAL, "'%s' is defined by itself", name);
	r = parse_text(p, &meaning.expression);
	if (r < 0 || meaning.number == 1)
		return r;
	return emit_number(p, meaning.number) ?: emit_operator(p, PMG_OP_MULTIPLY, 2);
}

static int parse_question(struct parser *p, enum pmg_use_kind kind)
{
	char name[PMG_MAX_FORMULA_NAME + 1];

	int r = read_name(p, name) ?: expect(p, ')');
	return r ?: emit_use(p, kind, name, -1);
}

static int parse_call(struct parser *p, const char *name)
{
	const struct pmg_function *function = pmg_function_find(name);

	if (syntax(p)->asks_about_events && strcasecmp(name, "has_event") == 0)
		return parse_question(p, PMG_USE_HAS_EVENT);
	if (syntax(p)->asks_about_events && strcasecmp(name, "source_count") == 0)
		return parse_question(p, PMG_USE_SOURCE_COUNT);
	if (!function)
		return pmg_fail(p->err, -EINVAL, "there is no function '%s'", name);

	struct pmg_step step = function->step;
	step.operands = 0;
	do {
		int r = nested(p, parse_choice);
		if (r < 0)
			return r;
	} while (++step.operands != function->step.operands && take(p, ","));
	if (step.operands < function->step.operands)
		return expected(p, "','");
	return expect(p, ')') ?: emit(p, step);
}

static int parse_instance(struct parser *p, const char *name)
{
	size_t length = strspn(next(p), PMG_DIGITS);

	if (length < 1 || length > 3)
		return expected(p, "the number of an instance");

	int instance = (int)strtol(next(p), NULL, 10);
	p->source->at += length;
	return expect(p, ']') ?: emit_use(p, PMG_USE_VALUE, name, instance);
}

static int parse_atom(struct parser *p)
{
	char name[PMG_MAX_FORMULA_NAME + 1];

	if (take(p, "("))
		return nested(p, parse_choice) ?: expect(p, ')');
	if (is_one_of(*next(p), PMG_DIGITS "."))
		return parse_number(p);
	if (syntax(p)->has_nan && (take_word(p, "NaN") || take_word(p, "#NA")))
		return emit_number(p, NAN);
	for (unsigned i = 0; syntax(p)->has_variables && i < PMG_N_VARIABLES; i++)
		if (take_word(p, pmg_variable_names[i]))
			return emit_input(p, PMG_OP_VARIABLE, i);

	int r = read_name(p, name);
	if (r < 0)
		return r;
	if (take(p, "("))
		return parse_call(p, name);
	if (syntax(p)->has_instances && take(p, "["))
		return parse_instance(p, name);
	return emit_use(p, PMG_USE_VALUE, name, -1);
}

static int parse_signed(struct parser *p)
{
	if (take(p, "-"))
		return nested(p, parse_signed) ?: emit_operator(p, PMG_OP_NEGATE, 1);
	if (take(p, "+"))
		return nested(p, parse_signed);

	int r = parse_atom(p);
	if (r == 0 && syntax(p)->has_power && take(p, "^"))
		r = nested(p, parse_signed) ?: emit_operator(p, PMG_OP_POWER, 2);
	return r;
}

static const struct pmg_operator *take_operator(struct parser *p, enum pmg_precedence loosest)
{
	for (const struct pmg_operator *op = pmg_operators; op->text; op++)
		if (op->level >= loosest && op->level >= syntax(p)->loosest && take(p, op->text))
			return op;
	return NULL;
}

static int prepare_operand(struct parser *p, const struct pmg_operator *op)
{
	if (op->opcode != PMG_OP_REMAINDER || !syntax(p)->remainder_is_whole)
		return 0;
	return emit(p, pmg_function_find("trunc")->step);
}

static int parse_binary(struct parser *p, enum pmg_precedence loosest)
{
	const struct pmg_operator *op;
	int r = parse_signed(p);

	while (r == 0 && (op = take_operator(p, loosest))) {
		r = prepare_operand(p, op) ?: parse_binary(p, op->level + 1);
		if (r == 0)
			r = prepare_operand(p, op) ?: emit_operator(p, op->opcode, 2);
	}
	return r;
}

static int parse_choice(struct parser *p)
{
	int r = parse_binary(p, PMG_BINDS_OR);

	if (r < 0 || syntax(p)->loosest > PMG_BINDS_CHOICE || !take_word(p, "if"))
		return r;
	r = parse_binary(p, PMG_BINDS_OR);
	if (r < 0)
		return r;
	if (!take_word(p, "else"))
		return expected(p, "'else'");
	return nested(p, parse_choice) ?: emit_operator(p, PMG_OP_SELECT, 3);
}

int pmg_formula_compile(const struct pmg_expression *expression, const struct pmg_binder *binder,
			struct pmg_formula **out, struct pmg_error *err)
{
	struct pmg_formula *formula PMG_CLEANUP(pmg_formula_freep) = pmg_formula_new();
	struct parser p = {
		.max_depth = pmg_syntaxes[expression->dialect].max_depth,
		.max_length = pmg_syntaxes[expression->dialect].max_length,
		.binder = binder,
		.formula = formula,
		.err = err,
	};

	/* The program that loads the library may have chosen a decimal comma. */
	if (!formula || !(p.c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0)))
		return pmg_no_memory(err);

	int r = parse_text(&p, expression) ?: pmg_formula_finish(formula, err);
	freelocale(p.c_locale);
	if (r == 0)
		*out = PMG_TAKE(formula);
	return r;
}
