#include "accessd/state.h"

#include <limits.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "accessd/device.h"

#define BOOT_ID "/proc/sys/kernel/random/boot_id"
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

	if (mkdir(path, 0700) < 0 && errno != EEXIST)
		fatal("cannot create %s: %m; choose another with --state-dir", path);
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0)
		fatal("cannot open %s: %m", path);
	if (status.st_uid != geteuid() || (status.st_mode & 022))
		fatal("%s must belong to uid %u, and be writable by nobody else", path, geteuid());
	if (flock(fd, LOCK_EX | LOCK_NB) < 0)
		fatal("another pmugate-accessd is running with %s; stop it first", path);
	return fd;
}

static void read_boot_id(char *text, size_t size)
{
	if (device_read_file(AT_FDCWD, BOOT_ID, text, size) < 0)
		fatal("cannot read the kernel's boot_id; is /proc mounted?");
}

/* FNV-1a, in 64 bits */
static uint64_t hash_text(uint64_t hash, const char *text)
{
	for (; *text; text++)
		hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
	return hash;
}

uint64_t state_node_id(const char *path)
{
	char boot_id[48], real_path[PATH_MAX];

	read_boot_id(boot_id, sizeof(boot_id));
	if (!realpath(path, real_path))
		fatal("cannot resolve %s: %m", path);
	return hash_text(hash_text(UINT64_C(0xcbf29ce484222325), boot_id), real_path);
}

static void require(bool done, const char *name)
{
	if (!done)
		fatal("cannot use '%s' in the state directory: %m", name);
}

void *state_map(int directory, const char *name, size_t record_size, size_t *n_records)
{
	struct header header = { "pmugate", STATE_FORMAT, record_size, "" }, found = { 0 };
	struct stat status;

	read_boot_id(header.boot_id, sizeof(header.boot_id));
	int fd = openat(directory, name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	require(fd >= 0 && pread(fd, &found, sizeof(found), 0) >= 0 && !fstat(fd, &status), name);
	bool keep = !memcmp(&found, &header, sizeof(found)) && status.st_size <= MAX_FILE_SIZE;
	require(keep || !ftruncate(fd, 0), name);

	/* A hole would be SIGBUS later, on a full disk. */
	size_t size = later(keep ? status.st_size : 0, sizeof(header) + *n_records * record_size);
	errno = posix_fallocate(fd, 0, size);
	require(!errno, name);
	struct header *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	require(start != MAP_FAILED, name);
	close(fd);

	*start = header;
	*n_records = (size - sizeof(header)) / record_size;
	return start + 1;
}

/* FNV-1a */
uint32_t state_checksum(const void *data, size_t size)
{
	uint32_t sum = 2166136261;

	for (size_t i = 0; i < size; i++)
		sum = (sum ^ ((const uint8_t *)data)[i]) * 16777619;
	return sum ? sum : 1;
}
