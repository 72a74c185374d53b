#include "client/groups/likwid.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "client/base/paths.h"
#include "client/events/vendor/catalog.h"

/* It is likwid-topology that marks an installation, since likwid-perfctr may be our own link. */
static bool has_likwid(const char *bin, int length, char folder[PATH_MAX])
{
	char program[PATH_MAX], real[PATH_MAX];

	if (snprintf(program, PATH_MAX, "%.*s/likwid-topology", length, bin) >= PATH_MAX ||
	    !realpath(program, real))
		return false;
	*strrchr(real, '/') = '\0';
	return snprintf(folder, PATH_MAX, "%s/../share/likwid/perfgroups", real) < PATH_MAX &&
	       access(folder, X_OK) == 0;
}

bool pmg_likwid_installed_groups(char folder[PATH_MAX])
{
	const char *named = secure_getenv("PMUGATE_LIKWID_GROUPS");

	if (named)
		return *named && snprintf(folder, PATH_MAX, "%s", named) < PATH_MAX;
	for (const char *bin = secure_getenv("PATH") ?: ""; *bin; bin += strspn(bin, ":")) {
		int length = (int)strcspn(bin, ":");

		if (*bin == '/' && has_likwid(bin, length, folder))
			return true;
		bin += length;
	}
	return false;
}

/* Each line of a list is a group's name, a blank, and a text. */
static bool look_up(const char *list, const char *name, char text[PMG_LIKWID_LINE_SIZE])
{
	char path[PATH_MAX + 64], line[PMG_LIKWID_LINE_SIZE];
	size_t length = strlen(name);
	bool found = false;

	snprintf(path, sizeof(path), "%s/groups/likwid/%s.list", pmg_data_dir(), list);
	FILE *file = fopen(path, "re");
	if (!file)
		return false;
	while (!found && fgets(line, sizeof(line), file))
		found = *line != '#' && strncasecmp(line, name, length) == 0 && line[length] == ' ';
	fclose(file);
	if (found) {
		line[strcspn(line, "\r\n")] = '\0';
		snprintf(text, PMG_LIKWID_LINE_SIZE, "%s", line + length + 1);
	}
	return found;
}

bool pmg_likwid_group_is_faulty(const struct pmg_model *model, const char *name)
{
	char models[PMG_LIKWID_LINE_SIZE];

	return look_up("faulty", name, models) && pmg_is_among(model->name, models);
}

bool pmg_likwid_group_replacement(const char *name, char text[PMG_LIKWID_LINE_SIZE])
{
	return look_up("others", name, text);
}
