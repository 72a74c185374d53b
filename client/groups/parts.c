#include "client/groups/parts.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "client/base/array.h"
#include "client/formula/formula.h"

#define MAX_PARTS 256
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* @text begins with '$'. */
static size_t name_length(const char *text)
{
	return 1 + strspn(text + 1, NAME_CHARACTERS);
}

static const struct pmg_formula_part *find(const struct pmg_formula_parts *parts, const char *name)
{
	size_t length = name_length(name);

	for (size_t i = 0; i < parts->count; i++)
		if (strlen(parts->items[i].name) == length &&
		    strncasecmp(parts->items[i].name, name, length) == 0)
			return &parts->items[i];
	return NULL;
}

bool pmg_is_part_line(const char *line)
{
	if (*line != '$' || name_length(line) == 1)
		return false;

	const char *rest = line + name_length(line);
	return rest[strspn(rest, " ")] == '=';
}

int pmg_parts_write_out(const struct pmg_formula_parts *parts, char **formula,
			struct pmg_error *err)
{
	if (!strchr(*formula, '$'))
		return 0;

	const size_t size = PMG_MAX_FORMULA_TEXT + 1;
	char *whole PMG_AUTO_FREE = malloc(size);
	size_t length = 0;

	if (!whole)
		return pmg_no_memory(err);
	for (const char *at = *formula; *at && length < size;) {
		if (*at != '$') {
			whole[length++] = *at++;
			continue;
		}

		const struct pmg_formula_part *part = find(parts, at);
		if (!part)
			return pmg_fail(err, -EINVAL, "no line above it defines '%.*s'",
					(int)name_length(at), at);
		length += (size_t)snprintf(whole + length, size - length, "(%s)", part->text);
		at += name_length(at);
	}
	if (length >= size)
		return pmg_fail(err, -EINVAL, "with its parts, the formula has over %d characters",
				PMG_MAX_FORMULA_TEXT);

	char *fitted = strndup(whole, length);
	if (!fitted)
		return pmg_no_memory(err);
	free(*formula);
	*formula = fitted;
	return 0;
}

/* Otherwise a part such as "A)*(B" would reach out of the parentheses that it is given. */
static bool is_balanced(const char *text)
{
	int depth = 0;

	for (; *text && depth >= 0; text++) {
		if (*text == '(')
			depth++;
		if (*text == ')')
			depth--;
	}
	return depth == 0;
}

int pmg_parts_define(struct pmg_formula_parts *parts, const char *line, struct pmg_error *err)
{
	const int length = (int)name_length(line);
	const char *rest = strchr(line, '=') + 1;
	char *text PMG_AUTO_FREE = strdup(rest + strspn(rest, " "));

	if (!text)
		return pmg_no_memory(err);
	if (find(parts, line))
		return pmg_fail(err, -EINVAL, "'%.*s' is defined twice", length, line);
	if (!*text || strchr(text, ' ') || !is_balanced(text))
		return pmg_fail(err, -EINVAL, "'%.*s' needs one whole formula, without spaces",
				length, line);
	if (parts->count == MAX_PARTS)
		return pmg_fail(err, -EINVAL, "more than %d named parts", MAX_PARTS);
	int r = pmg_parts_write_out(parts, &text, err);
	if (r < 0)
		return r;

	struct pmg_formula_part *part = PMG_APPEND(parts->items, parts->count);
	if (!part)
		return pmg_no_memory(err);
	part->name = pmg_arena_format(&parts->arena, "%.*s", length, line);
	part->text = pmg_arena_text(&parts->arena, text);
	return parts->arena.out_of_memory ? pmg_no_memory(err) : 0;
}

void pmg_parts_clear(struct pmg_formula_parts *parts)
{
	free(parts->items);
	pmg_arena_clear(&parts->arena);
}
