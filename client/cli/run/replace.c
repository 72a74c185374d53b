#include "client/cli/run/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/base/clock.h"

#define MAX_LINKS 40 /* as in the kernel */
#define CHUNK 65536

int write_all(int fd, const char *data, size_t size)
{
	while (size) {
		ssize_t written = write(fd, data, size);
		if (written >= 0) {
			data += written;
			size -= (size_t)written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return -errno;
		}
	}
	return 0;
}

/* Gives the file @name in the folder of @path. @result may be @path itself. */
static int name_beside(const char *path, const char *name, char result[PATH_MAX])
{
	const char *slash = strrchr(path, '/');
	size_t folder = slash && name[0] != '/' ? (size_t)(slash + 1 - path) : 0;

	if (folder + strlen(name) >= PATH_MAX)
		return -ENAMETOOLONG;
	memmove(result, path, folder);
	memcpy(result + folder, name, strlen(name) + 1);
	return 0;
}

/* realpath() would not do, since a link may name a file that is yet to be made. */
static int follow_links(const char *path, char target[PATH_MAX])
{
	int r = name_beside("", path, target);

	for (int i = 0; r == 0 && i < MAX_LINKS; i++) {
		char link[PATH_MAX];
		ssize_t length = readlink(target, link, sizeof(link) - 1);
		if (length < 0)
			return 0;
		link[length] = '\0';
		r = name_beside(target, link, target);
	}
	return r ?: -ELOOP;
}

static int find_target(struct replacement *new, const char *path, enum replacement_link link)
{
	struct stat file;

	*new = (struct replacement){ .fd = -1 };
	if (link == REPLACE_LINK)
		return name_beside("", path, new->target);

	/* The kernel goes first, since it refuses links that others have planted in /tmp. */
	if (stat(path, &file) < 0 && errno != ENOENT)
		return -errno;
	return follow_links(path, new->target);
}

/* mkstemp() would not do: a new file must get its mode from the umask and the folder's ACL. */
static int create_temporary(struct replacement *new, mode_t mode)
{
	char name[64], path[PATH_MAX];

	do {
		snprintf(name, sizeof(name), ".pmugate-%d-%llx", getpid(),
			 (unsigned long long)pmg_clock_ns());
		int r = name_beside(new->target, name, path);
		if (r < 0)
			return r;
		new->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, mode);
	} while (new->fd < 0 && errno == EEXIST);

	if (new->fd < 0)
		return -errno;
	memcpy(new->temporary, path, sizeof(path));
	return 0;
}

/* Only root can give a file away, and a file system may know neither owners nor modes. */
static void copy_permissions(int fd, const struct stat *old)
{
	mode_t mode = old->st_mode & ACCESSPERMS;

	if (fchown(fd, old->st_uid, old->st_gid) < 0 && fchown(fd, (uid_t)-1, old->st_gid) < 0) {
		/* Our group was among the others of the old file, and gets no more than they. */
		mode_t others = mode & S_IRWXO;
		mode = (mode & ~(mode_t)S_IRWXG) | others << 3;
	}
	fchmod(fd, mode);
}

int replacement_begin(struct replacement *new, const char *path, enum replacement_link link)
{
	struct stat old;

	int r = find_target(new, path, link);
	if (r < 0)
		return r;
	if (lstat(new->target, &old) < 0 || S_ISLNK(old.st_mode))
		return create_temporary(new, 0666);
	if (!S_ISREG(old.st_mode))
		return S_ISDIR(old.st_mode) ? -EISDIR : -EINVAL;

	r = create_temporary(new, 0600);
	if (r == 0)
		copy_permissions(new->fd, &old);
	return r;
}

int replacement_begin_in_memory(struct replacement *new, const char *path)
{
	int r = find_target(new, path, FOLLOW_LINK);
	if (r < 0)
		return r;
	new->in_memory = true;
	new->fd = memfd_create("pmugate-output", MFD_CLOEXEC);
	return new->fd < 0 ? -errno : 0;
}

/* A network file system may tell of a full quota only when a descriptor is closed. */
static int confirm_writes(int fd)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	return copy < 0 || close(copy) < 0 ? -errno : 0;
}

static int copy_range(int from, int to, off_t start, off_t end)
{
	static char chunk[CHUNK];

	if (lseek(to, start, SEEK_SET) < 0)
		return -errno;
	while (start < end) {
		size_t wanted = end - start < CHUNK ? (size_t)(end - start) : CHUNK;
		ssize_t n = pread(from, chunk, wanted, start);
		if (n <= 0)
			return n < 0 ? -errno : -EIO;

		int r = write_all(to, chunk, (size_t)n);
		if (r < 0)
			return r;
		start += n;
	}
	return confirm_writes(to);
}

/* What lies past the old end is written first. If there is no room for it, nothing is lost. */
static int copy_over(int from, int to)
{
	off_t new_size = lseek(from, 0, SEEK_END);
	off_t old_size = lseek(to, 0, SEEK_END);
	if (new_size < 0 || old_size < 0)
		return -errno;

	int r = copy_range(from, to, old_size, new_size);
	if (r < 0)
		return ftruncate(to, old_size) < 0 ? -errno : r;

	r = copy_range(from, to, 0, new_size < old_size ? new_size : old_size);
	if (r < 0)
		return r;
	return ftruncate(to, new_size) < 0 || fcntl(to, F_SETFL, O_APPEND) < 0 ? -errno : 0;
}

static int write_over_target(struct replacement *new)
{
	int fd = open(new->target, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW);
	if (fd < 0)
		return -errno;

	int r = copy_over(new->fd, fd);
	if (r < 0) {
		close(fd);
		return r;
	}
	replacement_close(new);
	new->fd = fd;
	return 0;
}

int replacement_keep(struct replacement *new)
{
	if (new->in_memory)
		return write_over_target(new);

	int r = confirm_writes(new->fd);
	if (r < 0)
		return r;
	if (rename(new->temporary, new->target) == 0) {
		new->temporary[0] = '\0';
		return 0;
	}
	/* Another user's file in a folder like /tmp, or a file that is mounted into a container. */
	if (errno == EPERM || errno == EBUSY)
		return write_over_target(new);
	return -errno;
}

int replacement_keep_if_first(struct replacement *new)
{
	int r = confirm_writes(new->fd);
	if (r < 0)
		return r;

	if (link(new->temporary, new->target) == 0) {
		unlink(new->temporary);
		new->temporary[0] = '\0';
		return 0;
	}
	/* Any other failure means a file system without hard links. */
	return errno == EEXIST ? -EEXIST : replacement_keep(new);
}

int replacement_close(struct replacement *new)
{
	int r = new->fd >= 0 && close(new->fd) < 0 ? -errno : 0;

	if (new->temporary[0])
		unlink(new->temporary);
	new->temporary[0] = '\0';
	new->fd = -1;
	return r;
}

int make_folders(const char *folder)
{
	char path[PATH_MAX];

	for (size_t end = 1; end <= strlen(folder) && end < sizeof(path); end++) {
		if (folder[end] && folder[end] != '/')
			continue;
		snprintf(path, sizeof(path), "%.*s", (int)end, folder);
		if (access(path, F_OK) < 0 && mkdir(path, 0777) < 0 && errno != EEXIST)
			return -errno;
	}
	return 0;
}
