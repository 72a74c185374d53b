/* Where a report goes. It is checked before the command runs, and changed only afterwards. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct output {
	const char *name;
	int fd; /* -1 for a regular file, which is opened when there is something to write */
	bool owns_fd;
};

/* A NULL @path is stderr, and "-" is stdout. These return 0 or -errno. */
int output_prepare(struct output *output, const char *path);
int output_write(const struct output *output, const char *text, size_t length);

void output_close(struct output *output);
