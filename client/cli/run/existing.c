#include "client/cli/run/existing.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "client/base/lines.h"

#define WORD_SIZE 16 /* longer than any key that matters here */

struct keys {
	bool format, exit_status, timeline, merged;
	long rank;
};

static bool enter_object(FILE *file)
{
	char start[3];
	size_t n = fread(start, 1, sizeof(start), file);
	int c;

	fseek(file, (long)pmg_byte_order_mark(start, n), SEEK_SET);
	do
		c = getc_unlocked(file);
	while (isspace(c));
	return c == '{';
}

/* Reads past the closing quote, and keeps the beginning. */
static void read_string(FILE *file, char word[WORD_SIZE])
{
	size_t length = 0;

	for (int c; (c = getc_unlocked(file)) != EOF && c != '"';) {
		if (c == '\\')
			getc_unlocked(file);
		if (length < WORD_SIZE - 1)
			word[length++] = (char)c;
	}
	word[length] = '\0';
}

static long read_rank(FILE *file)
{
	char digits[WORD_SIZE];

	return fscanf(file, " %9[0-9]", digits) == 1 ? strtol(digits, NULL, 10) : -1;
}

static struct keys read_keys(FILE *file)
{
	struct keys keys = { .rank = -1 };
	char word[WORD_SIZE] = "";
	bool in_job = false;
	size_t depth = 1;

	for (int c; depth && (c = getc_unlocked(file)) != EOF;) {
		if (c == '"') {
			read_string(file, word);
		} else if (c == '{') {
			depth++;
		} else if (c == '}') {
			depth--;
		} else if (c == ':' && depth == 1) {
			keys.format |= strcmp(word, "format") == 0;
			keys.exit_status |= strcmp(word, "exit_status") == 0;
			keys.timeline |= strcmp(word, "timeline") == 0;
			keys.merged |= strcmp(word, "merged") == 0;
			in_job = strcmp(word, "job") == 0;
		} else if (c == ':' && in_job && strcmp(word, "rank") == 0) {
			keys.rank = read_rank(file);
		}
	}
	return keys;
}

struct existing existing_file(const char *path)
{
	struct keys keys = { .rank = -1 };
	struct stat status;

	FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
	if (file && enter_object(file))
		keys = read_keys(file);
	if (file)
		fclose(file);

	if (keys.timeline)
		return (struct existing){ EXISTING_TIMELINE, keys.rank };
	if (!keys.format || !keys.exit_status)
		return (struct existing){ EXISTING_OTHER, -1 };
	return (struct existing){ keys.merged ? EXISTING_MERGED : EXISTING_RESULT, keys.rank };
}
