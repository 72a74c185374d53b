#include "client/cli/run/preload.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/base/paths.h"
#include "client/cli/cli.h"

#define LIBRARY_FROM_DATA "/../../lib/pmugate/libpmugate-preload.so"
/* Ours has no number behind its name. */
#define THEIR_LIBRARY "liblikwid.so."
/* The names of a program's libraries come early, after its dynamic symbols. */
#define HEAD_SIZE (16 << 20)

static bool needs_likwid(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || !(status.st_mode & 0111) ||
	    status.st_size < SELFMAG)
		return false;

	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	size_t size = status.st_size < HEAD_SIZE ? (size_t)status.st_size : HEAD_SIZE;
	void *head = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (head == MAP_FAILED)
		return false;

	bool needs = memcmp(head, ELFMAG, SELFMAG) == 0 &&
		     memmem(head, size, THEIR_LIBRARY, strlen(THEIR_LIBRARY));
	munmap(head, size);
	return needs;
}

static bool names_such_a_program(const char *word)
{
	char path[PATH_MAX];

	if (strchr(word, '/'))
		return needs_likwid(word);
	for (const char *bin = getenv("PATH") ?: ""; *bin; bin += strspn(bin, ":")) {
		int length = (int)strcspn(bin, ":");

		if (snprintf(path, sizeof(path), "%.*s/%s", length, bin, word) < PATH_MAX &&
		    access(path, X_OK) == 0)
			return needs_likwid(path);
		bin += length;
	}
	return false;
}

void preload_for_likwid(char *const *command)
{
	char path[PATH_MAX + 64], library[PATH_MAX];
	const char *others = getenv("LD_PRELOAD") ?: "";
	char *list;

	while (*command && !names_such_a_program(*command))
		command++;
	if (!*command)
		return;

	snprintf(path, sizeof(path), "%s" LIBRARY_FROM_DATA, pmg_data_dir());
	/* The loader splits at spaces and colons, and expands $; there is no quoting. */
	if (!realpath(path, library) || strpbrk(library, " :$") ||
	    asprintf(&list, "%s%s%s", others, *others ? ":" : "", library) < 0) {
		cli_warn("%s is linked with LIKWID, and %s cannot be preloaded; link it with ours",
			 *command, path);
		return;
	}
	setenv("LD_PRELOAD", list, 1);
	free(list);
}
