#include "accessd/state.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "accessd/device.h"

#define STATE_FORMAT 1
#define MAX_FILE_SIZE (256 << 20)

struct header {
	char magic[8];
	uint32_t format;
	uint32_t record_size;
	char boot_id[48];
};

int state_open_directory(const char *path)
{
	struct stat status;

	if (mkdir(path, 0700) < 0 && errno != EEXIST) {
		log_line("cannot create %s: %m; choose another with --state-dir", path);
		return -1;
	}
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0)
		log_line("cannot open %s: %m", path);
	else if (status.st_uid != geteuid() || (status.st_mode & 022))
		log_line("%s must belong to uid %u, and be writable by nobody else", path,
			 geteuid());
	else if (flock(fd, LOCK_EX | LOCK_NB) < 0)
		log_line("another pmugate-accessd is running with %s; stop it first", path);
	else
		return fd;
	if (fd >= 0)
		close(fd);
	return -1;
}

static bool map(struct state_file *file, int fd, const struct header *header, size_t n_records)
{
	struct header found = { 0 };
	struct stat status;

	if (pread(fd, &found, sizeof(found), 0) < 0 || fstat(fd, &status) < 0)
		return false;
	size_t size = status.st_size;
	if (memcmp(&found, header, sizeof(found)) != 0 || size > MAX_FILE_SIZE) {
		size = 0;
		if (ftruncate(fd, 0) < 0)
			return false;
	}
	if (size < sizeof(*header) + n_records * header->record_size)
		size = sizeof(*header) + n_records * header->record_size;

	/* A hole would be SIGBUS later, on a full disk. */
	errno = posix_fallocate(fd, 0, size);
	struct header *start =
		errno ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (start == MAP_FAILED)
		return false;
	*start = *header;
	*file = (struct state_file){ start + 1, (size - sizeof(*header)) / header->record_size };
	return true;
}

bool state_map(struct state_file *file, int directory, const char *name, size_t record_size,
	       size_t n_records)
{
	struct header header = { "pmugate", STATE_FORMAT, record_size, "" };

	if (device_read_file(AT_FDCWD, "/proc/sys/kernel/random/boot_id", header.boot_id,
			     sizeof(header.boot_id)) < 0)
		return log_failure("cannot read the kernel's boot_id; is /proc mounted?");

	int fd = openat(directory, name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	bool mapped = fd >= 0 && map(file, fd, &header, n_records);
	if (!mapped)
		log_line("cannot use '%s' in the state directory: %m", name);
	if (fd >= 0)
		close(fd);
	return mapped;
}

/* FNV-1a */
uint32_t state_checksum(const void *data, size_t size)
{
	uint32_t sum = 2166136261;

	for (size_t i = 0; i < size; i++)
		sum = (sum ^ ((const uint8_t *)data)[i]) * 16777619;
	return sum ? sum : 1;
}
