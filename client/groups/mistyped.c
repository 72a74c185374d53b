/*
 * A metric's formula is the last word of its line. So "Bytes 64 x PMC0" would show a plain count
 * under the name "Bytes 64 x". These checks look for the start of a formula in a name.
 */
#include "client/groups/build.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* How much of the end of a name is looked at. */
#define MAX_STRAY_TEXT 256
#define DIGITS "0123456789"

struct word {
	const char *text;
	size_t length;
};

struct line {
	const char *name;	/* with its unit */
	const char *after_unit; /* or NULL */
	struct word last;	/* of the name; empty if that is its only word */
	const char *formula;
	const struct pmg_formula_names *names;
	bool out_of_memory;
};

static bool compiles(struct line *line, struct word word)
{
	char text[2 * MAX_STRAY_TEXT];
	struct pmg_formula *formula PMG_CLEANUP(pmg_formula_freep) = NULL;

	if (word.length >= sizeof(text))
		return false;
	*(char *)mempcpy(text, word.text, word.length) = '\0';

	int r = pmg_formula_compile_likwid(text, line->names, &formula, NULL);
	line->out_of_memory |= r == -ENOMEM;
	return r == 0;
}

/* The word that ends at @end. The first word is the name's in any case, and counts as empty. */
static struct word word_up_to(const struct line *line, const char *end)
{
	const char *space = memrchr(line->name, ' ', (size_t)(end - line->name));

	return space ? (struct word){ space + 1, (size_t)(end - space - 1) } : (struct word){ end };
}

static bool is_whole_number(struct word word)
{
	return word.length && strspn(word.text, DIGITS) == word.length;
}

static bool is_number(struct line *line, struct word word)
{
	return word.length && strspn(word.text, DIGITS ".eE+-") >= word.length &&
	       strchr(DIGITS ".", *word.text) && compiles(line, word);
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && strcmp(strchr(text, '\0') - strlen(end), end) == 0;
}

/* "Bytes PMC0*64 # was PMC1" would show the comment's last word. */
static bool has_comment(struct line *line)
{
	const char *mark = strstr(line->name, " #");

	return mark && compiles(line, word_up_to(line, mark));
}

/* "64 x PMC0" and "64x PMC0", but not "Speedup x PMC0/PMC1"; and the signs that typesetters use. */
static bool ends_in_foreign_sign(struct line *line)
{
	static const char *const signs[] = { "\u00d7", "\u00b7", "\u00f7", "\u2013", "\u2022",
					     "\u2212", "\u2215", "\u2217", "\u2219", "\u22c5" };
	struct word last = line->last;

	for (size_t i = 0; i < PMG_COUNT(signs); i++)
		if (ends_with(line->name, signs[i]))
			return true;
	if (!last.length || tolower((unsigned char)last.text[last.length - 1]) != 'x')
		return false;
	if (last.length == 1)
		return compiles(line, word_up_to(line, last.text - 1));
	return is_number(line, (struct word){ last.text, last.length - 1 });
}

/* "1 000*PMC0", but not "Level 2 100*PMC0/PMC1". */
static bool splits_thousands(const struct line *line)
{
	static const char *const usual_factors[] = { "100", "128", "256", "512" };

	if (!is_whole_number(line->last) || line->last.length > 3 ||
	    strspn(line->formula, DIGITS) != 3)
		return false;
	for (size_t i = 0; i < PMG_COUNT(usual_factors); i++)
		if (strncmp(line->formula, usual_factors[i], 3) == 0)
			return false;
	return true;
}

/* Whether the name ends in a number that says which one is meant, as in "Port 5". */
static bool ends_in_index(const struct line *line)
{
	static const char *const numbered[] = { "avx",	 "bank",   "channel", "core", "cpu",
						"die",	 "level",  "link",    "node", "port",
						"slice", "socket", "stack" };
	const char *end = line->last.text - 1;
	const char *space = memrchr(line->name, ' ', (size_t)(end - line->name));
	const char *noun = space ? space + 1 : line->name;

	for (size_t i = 0; i < PMG_COUNT(numbered); i++)
		if (strlen(numbered[i]) == (size_t)(end - noun) &&
		    strncasecmp(noun, numbered[i], strlen(numbered[i])) == 0)
			return true;
	return false;
}

/* "100 (PMC0/PMC1)" and "1.0E-06 PMC0". Before a plain name, a whole number may be the name's. */
static bool ends_in_factor(struct line *line)
{
	if (!is_number(line, line->last) || ends_in_index(line))
		return false;
	return *line->formula == '(' || !is_whole_number(line->last);
}

/* "Bytes [B] 64 PMC0". A remark in words may follow a unit. */
static bool has_operand_after_unit(struct line *line)
{
	const char *rest = line->after_unit;

	if (!rest)
		return false;
	rest += strspn(rest, " ");
	return compiles(line, (struct word){ rest, strcspn(rest, " ") });
}

/* "CPI FIXC1 / FIXC0" and "Hits PMC0 -PMC1". The formula's first operand is enough to tell. */
static bool runs_into_formula(struct line *line)
{
	size_t length = strlen(line->name);
	const char *end = line->name + (length > MAX_STRAY_TEXT ? length - MAX_STRAY_TEXT : 0);
	const char *operand = "1";
	char joined[MAX_STRAY_TEXT + sizeof(" (1)")];

	if (line->last.length && strchr("+-*/^(,", line->name[length - 1]))
		return true;
	if (*line->formula == '(')
		operand = "(1)";
	else if (strchr("+-", *line->formula))
		operand = "+1";

	snprintf(joined, sizeof(joined), "%s %s", end, operand);
	for (const char *at = strchr(joined, ' '); at < joined + strlen(end);
	     at = strchr(at + 1, ' '))
		if (compiles(line, (struct word){ at, strlen(at) }))
			return true;
	return false;
}

static int check(struct line *line, struct pmg_error *err)
{
	if (has_comment(line))
		return pmg_fail(err, -EINVAL, "put the comment on a line of its own");
	if (ends_in_foreign_sign(line))
		return pmg_fail(err, -EINVAL,
				"write the formula without spaces, and with * / + and -");
	if (runs_into_formula(line))
		return pmg_fail(err, -EINVAL, "write the formula without spaces");
	if (has_operand_after_unit(line) || splits_thousands(line) || ends_in_factor(line))
		return pmg_fail(err, -EINVAL,
				"'%.*s' is not part of the formula: write that without spaces and "
				"with * to multiply, or end the name with a word or its [unit]",
				(int)line->last.length, line->last.text);
	return 0;
}

int pmg_check_metric_name(const char *name, const char *formula,
			  const struct pmg_formula_names *names, struct pmg_error *err)
{
	const char *unit_end = strrchr(name, ']');
	struct line line = { name, unit_end ? unit_end + 1 : NULL, .formula = formula,
			     .names = names };

	line.last = word_up_to(&line, strchr(name, '\0'));
	int r = check(&line, err);
	return line.out_of_memory ? pmg_no_memory(err) : r;
}
