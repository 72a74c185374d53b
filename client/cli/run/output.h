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
/* For a report in several writes: empties a regular file, and keeps it open in @opened. */
int output_open(const struct output *output, struct output *opened);
int output_write(const struct output *output, const char *text, size_t length);

void output_close(struct output *output);
