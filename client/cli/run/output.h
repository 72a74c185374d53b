/*
 * Where a report goes. It is checked before anything runs. A regular file changes only at
 * output_keep(); a pipe, a terminal or an inherited descriptor gets each write at once.
 *
 *   a report:    output_begin(), write to @stream, output_keep(), output_close()
 *   a timeline:  output_begin(), the head, output_keep() once the command runs, the samples, ...
 */
#pragma once

#include <stdio.h>
#include <sys/stat.h>

#include "client/cli/cli.h"
#include "client/cli/run/replace.h"

struct output {
	char name[PATH_MAX]; /* the path, or "stdout" or "stderr" */
	int fd;		     /* -1 for a regular file */
	FILE *stream;	     /* from output_begin() on */

	/* The rest is private. */
	bool owns_fd, is_kept;
	int error; /* of the first write that failed */
	struct replacement file;
	/* For a rank that keeps a name which other ranks may have been given too. */
	char rank_name[PATH_MAX];
	struct stat found; /* what had the name before the run; all zeros if nothing did */
};

/* These three return 0, or the exit status after a message. "-" is stdout. */

/*
 * For a command that measures. @pattern has the placeholders of filename.h, and NULL is stderr.
 * Only JSON replaces a stored result. A rank that shares its name with others gets its own.
 */
int output_for_run(struct output *output, const char *pattern, enum cli_format format);
/*
 * For a command that reads stored results; NULL is stdout. It never replaces the result or the
 * timeline of a run, and replaces a merged result only if it @writes_result itself.
 */
int output_for_report(struct output *output, const char *path, bool writes_result);
/* For a command that writes by itself: refuses a @path that holds any result or timeline. */
int output_refuse_stored(const char *path);

/* For what could not be written elsewhere. */
void output_for_stderr(struct output *output);

/* The others return 0 or -errno. After a write has failed, all later ones fail alike. */

/* Opens @stream. The output must not be copied or moved from here on. */
int output_begin(struct output *output);
/* Writes @text past the stream's buffer, in one piece. */
int output_write(struct output *output, const char *text, size_t length);
/* Flushes, and puts a new file in the old one's place. It may be called again after more writes. */
int output_keep(struct output *output);
/* Abandons whatever was written to @stream since the last output_keep(). */
int output_close(struct output *output);
