/* The name that -o gives: its placeholders, and what its suffix says. */
#pragma once

#include <limits.h>

#include "client/cli/cli.h"

/* Replaces %h, %p, %j, %r and %%. Returns 0, or the exit status after a message. */
int filename_expand(const char *pattern, char name[PATH_MAX]);

/* Whether other ranks of our job write the same file, as far as @pattern tells. */
enum filename_sharing {
	FILENAME_OWN,
	FILENAME_PERHAPS_SHARED,
	FILENAME_SHARED,
};
enum filename_sharing filename_sharing(const char *pattern);

/* Puts our rank before the suffix: run.json becomes run.3.json. Returns 0 or -errno. */
int filename_with_rank(const char *name, char result[PATH_MAX]);

/*
 * Sets @format to what the suffix of @name asks for. It comes in as the value of --format, or 0,
 * and stays so if @name is NULL or its suffix says nothing. A suffix that is not among the formats
 * @allowed, or that contradicts --format, is refused. Returns 0, or the exit status after a
 * message.
 */
int filename_format(const char *name, unsigned allowed, enum cli_format *format);
