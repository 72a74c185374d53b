#include "client/cli/run/filename.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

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

/*
 * The file cannot tell, since ranks start at different times and hosts, so the name has to. A
 * wrapper script may have put the rank or its pid there. The first of those who share a name is
 * not warned: it may be the only rank that is measured.
 */
static bool is_shared(const char *pattern, const char *name)
{
	struct stat file;

	if (launcher_rank() <= 0 || has_placeholder(pattern, 'r') || has_placeholder(pattern, 'p'))
		return false;
	if (has_number(pattern, launcher_rank()) || has_number(pattern, getpid()))
		return false;
	if (has_placeholder(pattern, 'h') && launcher_local_rank() <= 0)
		return false;
	if (strcmp(name, "-") == 0 || strncmp(name, "/dev/", strlen("/dev/")) == 0)
		return strncmp(name, "/dev/shm/", strlen("/dev/shm/")) == 0;
	return stat(name, &file) < 0 || S_ISREG(file.st_mode);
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
	if (is_shared(pattern, name))
		cli_warn(
			"rank %ld and others would overwrite each other's '%s'; put %%r in the name",
			launcher_rank(), name);
	return 0;
}

enum cli_format filename_format(const char *pattern)
{
	const char *ending = strrchr(pattern, '.');

	if (!ending)
		return CLI_TEXT;
	if (strcasecmp(ending, ".json") == 0 || strcasecmp(ending, ".jsonl") == 0)
		return CLI_JSON;
	return strcasecmp(ending, ".csv") == 0 ? CLI_CSV : CLI_TEXT;
}
