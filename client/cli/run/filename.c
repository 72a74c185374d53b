#include "client/cli/run/filename.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "arch/unit.h"
#include "client/cli/run/launcher.h"

#define UNKNOWN "X" /* as in LIKWID */
#define VALUE_SIZE (HOST_NAME_MAX + 1)
#define DIGITS "0123456789"

/* Whatever the environment holds, it stays a plain part of one name: never "..", "a/b" or "-". */
static void copy_harmless(char value[VALUE_SIZE], const char *text)
{
	snprintf(value, VALUE_SIZE, "%s", text && *text ? text : UNKNOWN);
	for (char *c = value; *c; c++)
		if (!isalnum((unsigned char)*c) && (c == value || !strchr(".-", *c)))
			*c = '_';
}

static bool placeholder(char letter, char value[VALUE_SIZE])
{
	char text[VALUE_SIZE] = "";

	switch (letter) {
	case '%':
		snprintf(value, VALUE_SIZE, "%%");
		return true;
	case 'j':
		copy_harmless(value, launcher_job());
		return true;
	case 'h':
		gethostname(text, sizeof(text));
		break;
	case 'p':
		snprintf(text, sizeof(text), "%d", getpid());
		break;
	case 'r':
		if (launcher_rank() >= 0)
			snprintf(text, sizeof(text), "%ld", launcher_rank());
		break;
	default:
		return false;
	}
	copy_harmless(value, text);
	return true;
}

static bool has_placeholder(const char *pattern, char letter)
{
	for (const char *c = pattern; (c = strchr(c, '%')) && c[1]; c += 2)
		if (c[1] == letter)
			return true;
	return false;
}

static bool has_number(const char *text, long number)
{
	while (*(text += strcspn(text, DIGITS))) {
		if (strtol(text, NULL, 10) == number)
			return true;
		text += strspn(text, DIGITS);
	}
	return false;
}

enum filename_sharing filename_sharing(const char *pattern)
{
	long rank = launcher_rank();

	if (rank < 0 || launcher_size() == 1)
		return FILENAME_OWN;
	if (has_placeholder(pattern, 'r') || has_placeholder(pattern, 'p'))
		return FILENAME_OWN;
	/* A wrapper script may have put the rank or its pid there, or the number is a coincidence.
	 */
	if (has_number(pattern, rank) || has_number(pattern, getpid()))
		return FILENAME_PERHAPS_SHARED;
	/* The first of those who share a name keeps it: it may be the only rank that is measured.
	 */
	if (rank == 0 || (has_placeholder(pattern, 'h') && launcher_local_rank() <= 0))
		return FILENAME_PERHAPS_SHARED;
	return FILENAME_SHARED;
}

/* The suffix begins at the last dot of the file's own name. Without a dot it is empty. */
static const char *suffix_of(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot && !strchr(dot, '/') ? dot : strchr(name, '\0');
}

int filename_with_rank(const char *name, char result[PATH_MAX])
{
	const char *suffix = suffix_of(name);
	int length = snprintf(result, PATH_MAX, "%.*s.%ld%s", (int)(suffix - name), name,
			      launcher_rank(), suffix);

	return length < PATH_MAX ? 0 : -ENAMETOOLONG;
}

int filename_expand(const char *pattern, char name[PATH_MAX])
{
	size_t length = 0;

	name[0] = '\0';
	for (const char *c = pattern; *c; c++) {
		char value[VALUE_SIZE] = { *c };
		if (*c == '%' && !placeholder(*++c, value))
			return cli_usage(
				"-o knows %%h (host), %%p (pid), %%j (job) and %%r (rank), but not '%%%.1s'; write %%%% for a percent sign",
				c);
		length += (size_t)snprintf(name + length, PATH_MAX - length, "%s", value);
		if (length >= PATH_MAX)
			return cli_usage("the name after -o may have %d bytes at most",
					 PATH_MAX - 1);
	}
	return 0;
}

int filename_format(const char *name, unsigned allowed, enum cli_format *format)
{
	/* .txt is not among these, since every format is text of some kind. */
	static const struct {
		const char *suffix;
		enum cli_format format; /* 0 for one that no command writes */
	} known[] = {
		{ ".json", CLI_JSON },	     { ".jsonl", CLI_JSON }, { ".csv", CLI_CSV },
		{ ".html", CLI_HTML },	     { ".htm", CLI_HTML },   { ".lp", CLI_INFLUX },
		{ ".prom", CLI_PROMETHEUS }, { ".xml", 0 },
	};

	for (size_t i = 0; name && i < PMG_COUNT(known); i++) {
		if (strcasecmp(suffix_of(name), known[i].suffix) != 0)
			continue;
		if (!(known[i].format & allowed))
			return cli_usage(
				"a %s file cannot be written here, only %s; put another name after -o",
				known[i].suffix, cli_format_names(allowed));
		if (*format && *format != known[i].format)
			return cli_usage(
				"--format %s does not go with a name that ends in %s; leave it out, or put another name after -o",
				cli_format_names(*format), known[i].suffix);
		*format = known[i].format;
	}
	return 0;
}
