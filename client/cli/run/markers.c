#include "client/cli/run/markers.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/unit.h"
#include "client/base/error.h"
#include "client/marker/area.h"

/* The names of a program's libraries lie near its start. Each rank of a job reads this much. */
#define BYTES_SEARCHED (8 << 20)
#define WORDS_SEARCHED 16

/* The libraries' names, and the variable that a statically linked one looks for. */
static const char *const signs[] = { "libpmugate-marker.so", "libpmugate-likwid.so",
				     "pmugate/likwid/lib/liblikwid.so", PMG_AREA_VARIABLE };

static bool is_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool has_sign(const char *path)
{
	char *bytes PMG_AUTO_FREE = malloc(BYTES_SEARCHED);
	int fd = bytes ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	if (fd < 0)
		return false;
	ssize_t n = read(fd, bytes, BYTES_SEARCHED);
	close(fd);
	if (n < SELFMAG || memcmp(bytes, ELFMAG, SELFMAG) != 0)
		return false;
	for (size_t i = 0; i < PMG_COUNT(signs); i++)
		if (memmem(bytes, (size_t)n, signs[i], strlen(signs[i])))
			return true;
	return false;
}

/* Looks a word up as execvp() would. */
static bool names_marked_program(const char *word)
{
	if (strchr(word, '/'))
		return is_program(word) && has_sign(word);

	for (const char *folder = getenv("PATH") ?: ""; *folder; folder += strspn(folder, ":")) {
		int length = (int)strcspn(folder, ":");
		char path[PATH_MAX];

		if (snprintf(path, sizeof(path), "%.*s/%s", length, folder, word) < PATH_MAX &&
		    is_program(path))
			return has_sign(path);
		folder += length;
	}
	return false;
}

bool markers_are_linked(char *const *command)
{
	for (size_t i = 0; i < WORDS_SEARCHED && command[i]; i++)
		if (names_marked_program(command[i]))
			return true;
	return false;
}
