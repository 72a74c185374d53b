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
#include "client/pin/settings.h"

#define LIBRARY_FROM_DATA "/../../lib/pmugate/libpmugate-preload.so"
/* Ours has no number behind its name. */
#define THEIR_LIBRARY "liblikwid.so."
/* The names of a program's libraries come early, after its dynamic symbols. */
#define HEAD_SIZE (16 << 20)

/* Whether the first bytes of a program call for our library. */
typedef bool head_test(const char *head, size_t size);

static bool needs_likwid(const char *head, size_t size)
{
	return memcmp(head, ELFMAG, SELFMAG) == 0 &&
	       memmem(head, size, THEIR_LIBRARY, strlen(THEIR_LIBRARY));
}

static bool may_start_likwid(const char *head, size_t size)
{
	return memcmp(head, "#!", 2) == 0 || needs_likwid(head, size);
}

static bool file_passes(const char *path, head_test *test)
{
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size < SELFMAG)
		return false;

	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	size_t size = status.st_size < HEAD_SIZE ? (size_t)status.st_size : HEAD_SIZE;
	void *head = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (head == MAP_FAILED)
		return false;

	bool passes = test(head, size);
	munmap(head, size);
	return passes;
}

static bool names_such_a_program(const char *word, head_test *test)
{
	char path[PATH_MAX];

	/* A shell finds its script in the current folder. */
	if (file_passes(word, test))
		return true;
	if (strchr(word, '/'))
		return false;
	for (const char *bin = getenv("PATH") ?: ""; *bin; bin += strspn(bin, ":")) {
		int length = (int)strcspn(bin, ":");

		if (snprintf(path, sizeof(path), "%.*s/%s", length, bin, word) < PATH_MAX &&
		    access(path, X_OK) == 0)
			return file_passes(path, test);
		bin += length;
	}
	return false;
}

/* The user's own settings come last in $ASAN_OPTIONS, and so prevail. */
static void let_asan_come_second(void)
{
	const char *others = getenv("ASAN_OPTIONS") ?: "";
	char *options;

	if (asprintf(&options, "%s%s%s", PIN_ASAN_OPTIONS, *others ? ":" : "", others) < 0)
		return;
	setenv("ASAN_OPTIONS", options, 1);
	free(options);
}

void preload_for_likwid(char *const *command, bool in_scripts)
{
	head_test *test = in_scripts ? may_start_likwid : needs_likwid;
	char path[PATH_MAX + 64], library[PATH_MAX];
	const char *others = getenv("LD_PRELOAD") ?: "";
	char *list;

	while (*command && !names_such_a_program(*command, test))
		command++;
	if (!*command)
		return;

	snprintf(path, sizeof(path), "%s" LIBRARY_FROM_DATA, pmg_data_dir());
	/* The loader splits at spaces and colons, and expands $; there is no quoting. */
	if (!realpath(path, library) || strpbrk(library, " :$") ||
	    asprintf(&list, "%s%s%s", others, *others ? ":" : "", library) < 0) {
		cli_warn(
			"%s may need LIKWID's library, and %s cannot be preloaded; link the program with ours",
			*command, path);
		return;
	}
	setenv("LD_PRELOAD", list, 1);
	free(list);
	let_asan_come_second();
}
