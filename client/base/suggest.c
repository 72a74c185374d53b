#include "client/base/suggest.h"

#include <ctype.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define FAR UINT_MAX

/* Spellings differ in case and in their separators, so neither counts as a difference. */
static size_t fold(const char *name, char folded[PMG_SUGGEST_NAME_SIZE])
{
	size_t i;

	for (i = 0; name[i]; i++)
		folded[i] = strchr(".-", name[i]) ? '_' : tolower((unsigned char)name[i]);
	folded[i] = '\0';
	return i;
}

static unsigned least(unsigned a, unsigned b)
{
	return a < b ? a : b;
}

/* Insertions, deletions, replacements and swaps of neighbours each count one. */
static unsigned edit_distance(const char *a, size_t n, const char *b, size_t m)
{
	unsigned char cost[PMG_SUGGEST_NAME_SIZE][PMG_SUGGEST_NAME_SIZE];

	for (size_t i = 0; i <= n; i++) {
		for (size_t j = 0; j <= m; j++) {
			if (i == 0 || j == 0) {
				cost[i][j] = i + j;
				continue;
			}
			unsigned best = least(cost[i - 1][j], cost[i][j - 1]) + 1;
			best = least(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = least(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[n][m];
}

/* Near means a typing error or two, or else that one name is a part of the other. */
static unsigned distance_of(const char *typed, const char *name)
{
	char a[PMG_SUGGEST_NAME_SIZE], b[PMG_SUGGEST_NAME_SIZE];

	if (strlen(typed) >= sizeof(a) || strlen(name) >= sizeof(b))
		return FAR;

	size_t n = fold(typed, a), m = fold(name, b);
	unsigned distance = edit_distance(a, n, b, m);
	unsigned limit = 1 + n / 4;
	bool is_part = (n >= 3 && strstr(b, a)) || (m >= 2 && strncmp(a, b, m) == 0);

	if (distance <= limit)
		return distance;
	return is_part ? limit + 1 : FAR;
}

void pmg_suggest_offer(struct pmg_suggest *suggest, const char *name)
{
	unsigned distance = distance_of(suggest->typed, name);
	size_t at = 0;

	for (; at < suggest->count && suggest->best[at].distance <= distance; at++)
		if (strcmp(suggest->best[at].name, name) == 0)
			return;
	if (distance == FAR || at == PMG_SUGGESTIONS)
		return;

	if (suggest->count < PMG_SUGGESTIONS)
		suggest->count++;
	for (size_t i = suggest->count - 1; i > at; i--)
		suggest->best[i] = suggest->best[i - 1];
	snprintf(suggest->best[at].name, sizeof(suggest->best[at].name), "%s", name);
	suggest->best[at].distance = distance;
}

const char *pmg_suggest_text(struct pmg_suggest *suggest)
{
	size_t count = suggest->count;
	char *end = suggest->text;

	/* Beside a close match, distant ones are noise. */
	while (count > 1 && suggest->best[count - 1].distance > suggest->best[0].distance + 2)
		count--;

	*end = '\0';
	for (size_t i = 0; i < count; i++) {
		const char *name = suggest->best[i].name;

		end = stpcpy(end, i == 0 ? " (did you mean " : i + 1 < count ? ", " : " or ");
		end = mempcpy(end, name, strlen(name));
	}
	if (count)
		memcpy(end, "?)", sizeof("?)"));
	return suggest->text;
}
