#include "client/cli/report/files.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/base/array.h"
#include "client/cli/cli.h"

void files_clear(struct files *files)
{
	while (files->n)
		free(files->paths[--files->n]);
	free(files->paths);
}

static int add_path(struct files *files, const char *path)
{
	char **slot = PMG_APPEND(files->paths, files->n);

	if (slot)
		*slot = strdup(path);
	return slot && *slot ? 0 : cli_no_memory();
}

int files_find(char **words, size_t n, struct files *files)
{
	int status = 0;

	for (size_t i = 0; i < n && !status; i++) {
		glob_t found;

		if (!strpbrk(words[i], "*?[") || access(words[i], F_OK) == 0) {
			status = add_path(files, words[i]);
		} else if (glob(words[i], 0, NULL, &found) == 0) {
			for (size_t f = 0; f < found.gl_pathc && !status; f++)
				status = add_path(files, found.gl_pathv[f]);
			globfree(&found);
		} else {
			status = cli_fail(EX_DATAERR, "no file matches %s", words[i]);
		}
	}
	return status;
}
