/* The files that the words of a command line name. */
#pragma once

#include <stddef.h>

/* Starts as all zeros. */
struct files {
	char **paths;
	size_t n;
};

/*
 * A word may be a quoted pattern: that gets round the shell's limit on arguments, and gives --diff
 * its sides. Returns 0, or the exit status after a message.
 */
int files_find(char **words, size_t n, struct files *files);
void files_clear(struct files *files);
