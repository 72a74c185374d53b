#include "client/cli/run/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WRITE_FLAGS (O_WRONLY | O_CLOEXEC | O_NOCTTY)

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

/* Only trying tells: permissions say nothing of quotas, root squashing or the name's length. */
static int try_creating(const char *path)
{
	int fd = open(path, WRITE_FLAGS | O_CREAT | O_EXCL, 0666);

	if (fd >= 0)
		unlink(path);
	else if (errno == EEXIST) /* a link to a file that is yet to be made */
		fd = open(path, WRITE_FLAGS | O_CREAT, 0666);
	if (fd < 0)
		return -errno;
	close(fd);
	return 0;
}

int output_prepare(struct output *output, const char *path)
{
	if (!path || strcmp(path, "-") == 0) {
		*output = path ? (struct output){ "stdout", STDOUT_FILENO }
			       : (struct output){ "stderr", STDERR_FILENO };
		return 0;
	}

	struct stat file;
	*output = (struct output){ .name = path, .fd = -1 };
	if (stat(path, &file) < 0)
		return errno == ENOENT ? try_creating(path) : -errno;

	output->fd = inherited_descriptor(path, &file);
	if (output->fd >= 0)
		return 0;

	int fd = open(path, WRITE_FLAGS);
	if (fd < 0) /* What we saw may have been another rank's try. */
		return errno == ENOENT ? try_creating(path) : -errno;
	/* The command may delete or replace a file, so we go by its name again later. */
	if (S_ISREG(file.st_mode))
		close(fd);
	else
		*output = (struct output){ .name = path, .fd = fd, .owns_fd = true };
	return 0;
}

int output_open(const struct output *output, struct output *opened)
{
	*opened = (struct output){ .name = output->name, .fd = output->fd };
	if (opened->fd >= 0)
		return 0;
	opened->fd = open(output->name, WRITE_FLAGS | O_CREAT | O_TRUNC | O_APPEND, 0666);
	opened->owns_fd = opened->fd >= 0;
	return opened->owns_fd ? 0 : -errno;
}

static int write_all(int fd, const char *text, size_t length)
{
	while (length) {
		ssize_t written = write(fd, text, length);
		if (written >= 0) {
			text += written;
			length -= (size_t)written;
		} else if (errno == EAGAIN) {
			/* The command shared this descriptor, and has left it non-blocking. */
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return -errno;
		}
	}
	return 0;
}

int output_write(const struct output *output, const char *text, size_t length)
{
	if (output->fd >= 0)
		return write_all(output->fd, text, length);

	int fd = open(output->name, WRITE_FLAGS | O_CREAT | O_TRUNC, 0666);
	if (fd < 0)
		return -errno;

	int r = write_all(fd, text, length);
	/* A network file system may tell of a full quota only now. */
	if (close(fd) < 0 && r == 0)
		r = -errno;
	return r;
}

void output_close(struct output *output)
{
	if (output->owns_fd)
		close(output->fd);
	output->owns_fd = false;
}
