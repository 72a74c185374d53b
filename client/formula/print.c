/* A compiled formula as text. */
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "client/base/array.h"
#include "client/base/error.h"
#include "client/formula/syntax.h"

/* The texts of the values on the stack lie one after the other; a step joins the last ones. */
struct printer {
	char *text;
	size_t length; /* without the NUL, which is added last */
	int status;
	struct part {
		size_t start;
		enum pmg_precedence level;
	} parts[PMG_FORMULA_STACK];
};

static void insert(struct printer *p, size_t at, const char *text)
{
	size_t length = strlen(text);

	if (p->length + length > PMG_MAX_PRINTED_TEXT)
		p->status = -EINVAL;
	if (p->status == 0 && !PMG_EXTEND(p->text, p->length, length))
		p->status = -ENOMEM;
	if (p->status < 0)
		return;
	memmove(p->text + at + length, p->text + at, p->length - length - at);
	memcpy(p->text + at, text, length);
}

static void append(struct printer *p, const char *text)
{
	insert(p, p->length, text);
}

/* Writes the fewest digits that read back as @number. */
static void print_number(struct printer *p, double number)
{
	char text[32] = "NaN";

	for (int digits = 15; isfinite(number) && digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, number);
		if (strtod(text, NULL) == number)
			break;
	}
	append(p, text);
}

static void print_label(struct printer *p, const char *label)
{
	if (strcmp(label, "NaN") == 0)
		append(p, "\\");
	for (const char *at = label; *at; at++) {
		if (!strchr(at == label ? PMG_LETTERS : PMG_LETTERS PMG_DIGITS ".:", *at))
			append(p, "\\");
		append(p, (char[]){ *at, '\0' });
	}
}

/* What goes before an operand, and the loosest level that it may have without parentheses. */
struct joint {
	const char *before;
	enum pmg_precedence level;
};

static const struct pmg_operator *operator_of(const struct pmg_step *step)
{
	for (const struct pmg_operator *op = pmg_operators; op->text; op++)
		if (op->opcode == step->opcode)
			return op;
	return NULL;
}

static struct joint joint_of(const struct pmg_step *step, unsigned operand)
{
	static const struct joint of_choice[] = { { "", PMG_BINDS_OR },
						  { " if ", PMG_BINDS_OR },
						  { " else ", PMG_BINDS_CHOICE } };
	const struct pmg_operator *op = operator_of(step);

	if (op)
		return (struct joint){ operand ? op->text : "", op->level + operand };
	if (step->opcode == PMG_OP_SELECT && operand < 3)
		return of_choice[operand];
	if (step->opcode == PMG_OP_NEGATE)
		return (struct joint){ "-", PMG_BINDS_SIGNED };
	return (struct joint){ operand ? "," : "(", PMG_BINDS_CHOICE };
}

/* Joins the operands from last to first, so that an insertion moves none that is still to come. */
static enum pmg_precedence join(struct printer *p, const struct pmg_step *step,
				const struct part *parts)
{
	const struct pmg_operator *op = operator_of(step);

	for (size_t i = step->operands, end = p->length; i--; end = parts[i].start) {
		struct joint joint = joint_of(step, i);

		if (parts[i].level < joint.level) {
			insert(p, end, ")");
			insert(p, parts[i].start, "(");
		}
		if (*joint.before)
			insert(p, parts[i].start, joint.before);
	}
	if (op || step->opcode == PMG_OP_SELECT)
		return op ? op->level : PMG_BINDS_CHOICE;
	if (step->opcode != PMG_OP_NEGATE) {
		insert(p, parts[0].start, pmg_function_of(step)->name);
		append(p, ")");
	}
	return PMG_BINDS_SIGNED;
}

static void print_steps(struct printer *p, const struct pmg_formula *formula,
			const char *const *labels)
{
	struct part *top = p->parts;

	for (size_t i = 0; p->status == 0 && i < formula->n_steps; i++, top++) {
		const struct pmg_step *step = &formula->steps[i];

		top -= step->operands;
		if (step->operands) {
			top->level = join(p, step, top);
			continue;
		}
		*top = (struct part){ p->length, PMG_BINDS_SIGNED };
		if (step->opcode == PMG_OP_NUMBER)
			print_number(p, step->number);
		else if (step->opcode == PMG_OP_EVENT)
			print_label(p, labels[step->index]);
		else
			append(p, pmg_variable_names[step->index]);
	}
}

int pmg_formula_print(const struct pmg_formula *formula, const char *const *labels, char **out,
		      struct pmg_error *err)
{
	struct printer p = { 0 };
	locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);

	if (!c_locale)
		return pmg_no_memory(err);
	locale_t before = uselocale(c_locale);
	print_steps(&p, formula, labels);
	uselocale(before);
	freelocale(c_locale);

	if (p.status == 0 && !PMG_APPEND(p.text, p.length))
		p.status = -ENOMEM;
	if (p.status == 0) {
		*out = p.text;
		return 0;
	}
	free(p.text);
	if (p.status == -ENOMEM)
		return pmg_no_memory(err);
	return pmg_fail(err, -EINVAL, "written out, the formula is longer than %u bytes",
			PMG_MAX_PRINTED_TEXT);
}
