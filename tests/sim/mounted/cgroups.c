/*
 * The kernel goes on listing the host's cgroup mounts in /proc/self/mounts, and a process's real
 * path in /proc/PID/cgroup. So the stand-ins take the host's shape: a directory at every mount
 * point, with cpuset files at its root and all the way down to our own cgroup.
 */
#include <err.h>
#include <mntent.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/mounted/namespace.h"
#include "tests/sim/mounted/tree.h"

struct cpuset {
	const char *cpus, *nodes;
};

static bool lists_cpuset(const char *controllers)
{
	return strstr(PATH(",%s,", controllers), ",cpuset,");
}

/* Returns our cgroup in the unified hierarchy, or in the v1 one that has the cpuset controller. */
static char *own_cgroup(bool unified)
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	char *line = NULL, *found = NULL;
	size_t size = 0;

	if (!file)
		err(EXIT_SETUP, "cannot open /proc/self/cgroup");
	while (!found && getline(&line, &size, file) > 0) {
		char *path = line;

		strsep(&path, ":");
		const char *controllers = strsep(&path, ":");
		if (path && (unified ? !*controllers : lists_cpuset(controllers)))
			found = strndup(path, strcspn(path, "\n"));
	}
	free(line);
	fclose(file);
	/* A path outside our cgroup namespace would lead out of the cover. */
	if (found && strstr(PATH("%s/", found), "/../"))
		errx(EXIT_UNSUPPORTED, "the cgroup %s is outside this cgroup namespace", found);
	return found;
}

static void write_cpuset(const char *directory, const struct mntent *mount,
			 const struct cpuset *cpuset)
{
	bool unified = !strcmp(mount->mnt_type, "cgroup2");
	const char *base = PATH("%s/%s", directory, hasmntopt(mount, "noprefix") ? "" : "cpuset.");

	tree_write(PATH("%scpus", base), "%s\n", cpuset->cpus);
	tree_write(PATH("%smems", base), "%s\n", cpuset->nodes);
	tree_write(PATH(unified ? "%scpus.effective" : "%seffective_cpus", base), "%s\n",
		   cpuset->cpus);
	tree_write(PATH(unified ? "%smems.effective" : "%seffective_mems", base), "%s\n",
		   cpuset->nodes);
	if (unified)
		tree_write(PATH("%s/cgroup.controllers", directory), "cpuset\n");
}

static void write_hierarchy(const struct mntent *mount, const struct cpuset *cpuset)
{
	char *path = own_cgroup(!strcmp(mount->mnt_type, "cgroup2"));

	for (char *end = path ? strchr(path, '\0') : NULL; end; end = strrchr(path, '/')) {
		*end = '\0';
		write_cpuset(PATH("%s%s", mount->mnt_dir, path), mount, cpuset);
	}
	free(path);
}

static void replace_mount(const struct mntent *mount, const struct cpuset *cpuset)
{
	/* Under /sys the cover is there already, and is sealed with the rest of it. */
	bool covered = !strncmp(mount->mnt_dir, "/sys/", 5);

	tree_directory(mount->mnt_dir);
	if (!covered)
		tree_cover(mount->mnt_dir);
	if (!strcmp(mount->mnt_type, "cgroup2") || hasmntopt(mount, "cpuset"))
		write_hierarchy(mount, cpuset);
	if (!covered)
		tree_seal(mount->mnt_dir);
}

void namespace_cgroups(const char *cpus, const char *nodes)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");

	if (!mounts)
		err(EXIT_SETUP, "cannot open /proc/self/mounts");
	for (const struct mntent *mount; (mount = getmntent(mounts));)
		if (!strcmp(mount->mnt_type, "cgroup") || !strcmp(mount->mnt_type, "cgroup2"))
			replace_mount(mount, &(struct cpuset){ cpus, nodes });
	endmntent(mounts);
}
