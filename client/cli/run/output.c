#include "client/cli/run/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "arch/unit.h"
#include "client/cli/run/existing.h"
#include "client/cli/run/filename.h"
#include "client/cli/run/launcher.h"

#define WRITE_FLAGS (O_WRONLY | O_CLOEXEC | O_NOCTTY)

/* Before anything runs */

static bool writes_to(int fd, const struct stat *file)
{
	struct stat open_file;

	return fstat(fd, &open_file) == 0 && open_file.st_dev == file->st_dev &&
	       open_file.st_ino == file->st_ino && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

/*
 * The inherited descriptor that @path stands for, or -1. Opening /dev/stdout or /dev/fd/3 afresh
 * would overwrite what the command has written there, and fails on a socket.
 */
static int inherited_descriptor(const char *path, const struct stat *file)
{
	const char *number = strstr(path, "/fd/");
	long named = number ? strtol(number + strlen("/fd/"), NULL, 10) : -1;

	if (named >= 0 && named <= INT_MAX && writes_to((int)named, file))
		return (int)named;
	if (writes_to(STDOUT_FILENO, file))
		return STDOUT_FILENO;
	return writes_to(STDERR_FILENO, file) ? STDERR_FILENO : -1;
}

static void set_name(struct output *output, const char *name, int fd)
{
	*output = (struct output){ .fd = fd, .file.fd = -1 };
	snprintf(output->name, sizeof(output->name), "%s", name);
}

void output_for_stderr(struct output *output)
{
	set_name(output, "stderr", STDERR_FILENO);
}

/* Leaves @fd at -1 if @path is a regular file, or is yet to be made. */
static int open_if_direct(struct output *output, const char *path)
{
	struct stat file;

	if (strcmp(path, "-") == 0) {
		set_name(output, "stdout", STDOUT_FILENO);
		return 0;
	}
	set_name(output, path, -1);
	if (stat(path, &file) < 0)
		return errno == ENOENT && *path ? 0 : -errno;

	output->fd = inherited_descriptor(path, &file);
	if (output->fd >= 0 || S_ISREG(file.st_mode))
		return 0;
	output->fd = open(path, WRITE_FLAGS);
	output->owns_fd = output->fd >= 0;
	return output->owns_fd ? 0 : -errno;
}

/* Only trying tells: permissions say nothing of quotas or root squashing. */
static int try_writing(const char *path)
{
	int fd = open(path, WRITE_FLAGS);
	if (fd >= 0) {
		close(fd);
		return 0;
	}
	if (errno != ENOENT)
		return -errno;

	struct replacement trial;
	int r = replacement_begin(&trial, path, FOLLOW_LINK);
	replacement_close(&trial);
	return r;
}

static int refuse_unwritable(const struct output *output, int code)
{
	return cli_fail(CLI_EXIT_USAGE, "cannot write to '%s': %s; choose another -o FILE",
			output->name, strerror(-code));
}

static int refuse_stored(const char *path, enum existing_kind kind)
{
	static const char *const names[] = {
		[EXISTING_RESULT] = "the result of a run",
		[EXISTING_TIMELINE] = "a timeline",
		[EXISTING_MERGED] = "a merged result",
	};

	return cli_fail(CLI_EXIT_USAGE,
			"'%s' holds %s, which would be lost; put another name after -o, or remove "
			"that file first",
			path, names[kind]);
}

int output_refuse_stored(const char *path)
{
	enum existing_kind kind = existing_file(path).kind;

	return kind == EXISTING_OTHER ? 0 : refuse_stored(path, kind);
}

static void move_to_rank_name(struct output *output)
{
	cli_warn("rank %ld writes '%s', since other ranks may write '%s'; put %%r in the name",
		 launcher_rank(), output->rank_name, output->name);
	memcpy(output->name, output->rank_name, sizeof(output->name));
	output->rank_name[0] = '\0';
}

/*
 * Ranks start at different times and on different hosts, so it is mostly the name that has to tell
 * whether it is shared. Where the name leaves that open, the file tells: now, or when it is kept.
 */
static int set_rank_apart(struct output *output, const char *pattern)
{
	enum filename_sharing sharing = filename_sharing(pattern);
	if (sharing == FILENAME_OWN)
		return 0;

	int r = filename_with_rank(output->name, output->rank_name);
	if (r < 0)
		return r;
	if (sharing == FILENAME_SHARED) {
		move_to_rank_name(output);
		return 0;
	}
	if (stat(output->name, &output->found) < 0)
		return 0;

	long last_writer = existing_file(output->name).rank;
	if (last_writer >= 0 && last_writer != launcher_rank())
		move_to_rank_name(output);
	return 0;
}

int output_for_run(struct output *output, const char *pattern, enum cli_format format)
{
	char path[PATH_MAX];

	output_for_stderr(output);
	if (!pattern)
		return 0;
	int status = filename_expand(pattern, path);
	if (status)
		return status;

	int r = open_if_direct(output, path);
	if (output->fd >= 0)
		return 0;
	if (r == 0)
		r = set_rank_apart(output, pattern);
	if (r == 0)
		r = try_writing(output->name);
	if (r < 0)
		return refuse_unwritable(output, r);
	return format == CLI_JSON ? 0 : output_refuse_stored(output->name);
}

int output_for_report(struct output *output, const char *path, bool writes_result)
{
	int r = open_if_direct(output, path ?: "-");
	if (output->fd >= 0)
		return 0;
	if (r == 0)
		r = try_writing(output->name);
	if (r < 0)
		return refuse_unwritable(output, r);

	enum existing_kind kind = existing_file(output->name).kind;
	if (kind == EXISTING_OTHER || (kind == EXISTING_MERGED && writes_result))
		return 0;
	return refuse_stored(output->name, kind);
}

/* Writing */

/* The file that a sudden end must not leave behind. A process writes one at a time. */
static const struct replacement *volatile unfinished;

static void remove_unfinished(void)
{
	if (unfinished)
		unlink(unfinished->temporary);
}

static void remove_and_end(int number)
{
	remove_unfinished();
	signal(number, SIG_DFL);
	raise(number);
}

static void remove_at_any_end(const struct replacement *file)
{
	static const int ending[] = { SIGINT, SIGTERM, SIGHUP, SIGXFSZ };

	unfinished = file;
	atexit(remove_unfinished);
	for (size_t i = 0; i < PMG_COUNT(ending); i++) {
		struct sigaction action;
		sigaction(ending[i], NULL, &action);
		if (action.sa_handler == SIG_DFL)
			signal(ending[i], remove_and_end);
	}
}

static int begin_file(struct output *output)
{
	int r = replacement_begin(&output->file, output->name, FOLLOW_LINK);
	bool folder_is_closed = r == -EACCES || r == -EPERM || r == -EROFS;

	if (folder_is_closed && access(output->name, W_OK) == 0)
		return replacement_begin_in_memory(&output->file, output->name);
	if (r == 0)
		remove_at_any_end(&output->file);
	return r;
}

static int write_through(struct output *output, const char *text, size_t length)
{
	int fd = output->fd >= 0 ? output->fd : output->file.fd;

	if (!output->error)
		output->error = write_all(fd, text, length);
	return output->error;
}

static ssize_t write_for_stream(void *output, const char *text, size_t length)
{
	return write_through(output, text, length) < 0 ? 0 : (ssize_t)length;
}

/* stdio alone would give up on a descriptor that the command has left non-blocking. */
int output_begin(struct output *output)
{
	/* Most reports fit, and so do not mix with those of other ranks on a shared stderr. */
	static char buffer[1 << 18];

	int r = output->fd < 0 ? begin_file(output) : 0;
	if (r < 0)
		return r;

	output->stream =
		fopencookie(output, "w", (cookie_io_functions_t){ .write = write_for_stream });
	if (!output->stream)
		return -ENOMEM;
	setvbuf(output->stream, buffer, _IOFBF, sizeof(buffer));
	__fsetlocking(output->stream, FSETLOCKING_BYCALLER);
	return 0;
}

int output_write(struct output *output, const char *text, size_t length)
{
	if (output->stream)
		fflush(output->stream);
	return write_through(output, text, length);
}

/* Returns -EEXIST if another rank has written the file since we looked. */
static int keep_unless_taken(struct output *output)
{
	struct stat now;

	if (!output->found.st_mode)
		return replacement_keep_if_first(&output->file);
	if (stat(output->name, &now) == 0 && now.st_ino != output->found.st_ino)
		return -EEXIST;
	return replacement_keep(&output->file);
}

static int keep_file(struct output *output)
{
	if (!output->rank_name[0])
		return replacement_keep(&output->file);

	int r = keep_unless_taken(output);
	if (r != -EEXIST)
		return r;
	move_to_rank_name(output);
	memcpy(output->file.target, output->name, sizeof(output->file.target));
	return replacement_keep(&output->file);
}

int output_keep(struct output *output)
{
	fflush(output->stream);
	if (!output->error && output->fd < 0 && !output->is_kept)
		output->error = keep_file(output);
	output->is_kept = true;
	return output->error;
}

int output_close(struct output *output)
{
	if (output->stream) {
		__fpurge(output->stream);
		fclose(output->stream);
		output->stream = NULL;
	}
	if (output->owns_fd)
		close(output->fd);
	output->owns_fd = false;

	int r = replacement_close(&output->file);
	if (unfinished == &output->file)
		unfinished = NULL;
	return r;
}
