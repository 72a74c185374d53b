/* The name that -o gives: its placeholders, and what its ending says. */
#pragma once

#include <limits.h>

#include "client/cli/cli.h"

/*
 * Replaces %h, %p, %j, %r and %%, and warns a rank whose file others would write too.
 * Returns 0, or the exit status after a message.
 */
int filename_expand(const char *pattern, char name[PATH_MAX]);

/* The format that a name such as run.json asks for. Any other is text. */
enum cli_format filename_format(const char *pattern);
