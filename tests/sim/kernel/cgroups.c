/* Cpusets, for tests that may not touch the host's. All processes of a uid share one cgroup. */
#include <string.h>

#include "tests/sim/model/model.h"

static const struct layout {
	const char *root, *cpus, *mounts, *membership;
} layouts[] = {
	{
		.root = "/sys/fs/cgroup",
		.cpus = "cpuset.cpus.effective",
		.mounts = "cgroup2 /sys/fs/cgroup cgroup2 rw,nosuid,nodev,noexec,relatime 0 0\n",
		.membership = "0::%s\n",
	},
	{
		.root = "/sys/fs/cgroup/cpuset",
		.cpus = "cpuset.effective_cpus",
		.mounts = "tmpfs /sys/fs/cgroup tmpfs ro,nosuid,nodev,noexec,mode=755 0 0\n"
			  "cgroup /sys/fs/cgroup/cpu,cpuacct cgroup rw,relatime,cpu,cpuacct 0 0\n"
			  "cgroup /sys/fs/cgroup/cpuset cgroup rw,relatime,cpuset 0 0\n",
		.membership = "4:cpu,cpuacct:/\n3:cpuset:%s\n1:name=systemd:/\n",
	},
};

static const struct layout *layout_of(const struct sim *sim)
{
	return &layouts[sim->options.cgroup_v1];
}

/* An empty path finds a free slot. */
static struct cgroup *find_cgroup(struct sim *sim, const char *path)
{
	for (unsigned i = 0; i < MAX_CGROUPS; i++)
		if (strcmp(sim->cgroups[i].path, path) == 0)
			return &sim->cgroups[i];
	return NULL;
}

/* Returns an unused entry if @uid has none. */
static struct member *find_member(struct sim *sim, uid_t uid)
{
	struct member *unused = NULL;

	for (struct member *member = sim->members; member < sim->members + MAX_CGROUPS; member++) {
		if (member->used && member->uid == uid)
			return member;
		if (!member->used)
			unused = member;
	}
	return unused;
}

int sim_cgroup_set(struct sim *sim, uid_t uid, const char *path, const struct sim_cpuset *cpus,
		   const struct sim_cgroup_options *options)
{
	LOCK(sim);
	struct cgroup *cgroup = find_cgroup(sim, path) ?: find_cgroup(sim, "");
	struct member *member = find_member(sim, uid);

	if (path[0] != '/' || strlen(path) >= sizeof(cgroup->path))
		return -EINVAL;
	if (!cgroup || !member)
		return -ENOSPC;
	snprintf(cgroup->path, sizeof(cgroup->path), "%s", path);
	cgroup->cpus = *cpus;
	cgroup->options = *options;
	*member = (struct member){ true, uid, cgroup - sim->cgroups };
	return 0;
}

int sim_cgroup_remove(struct sim *sim, const char *path)
{
	LOCK(sim);
	struct cgroup *cgroup = path[0] ? find_cgroup(sim, path) : NULL;

	if (!cgroup)
		return -ENOENT;
	cgroup->path[0] = '\0';
	for (unsigned i = 0; i < MAX_CGROUPS; i++)
		if (&sim->cgroups[sim->members[i].cgroup] == cgroup)
			sim->members[i].used = false;
	return 0;
}

ssize_t sim_cgroup_of(struct sim *sim, uid_t uid, char *start, size_t size)
{
	LOCK(sim);
	const struct member *member = find_member(sim, uid);
	struct text text = { start, size };

	text_add(&text, layout_of(sim)->membership,
		 member && member->used ? sim->cgroups[member->cgroup].path : "/");
	return text_end(&text);
}

static bool is_mount_list(const char *path)
{
	return strcmp(path, "/proc/self/mounts") == 0 || strcmp(path, "/proc/mounts") == 0;
}

bool cgroup_covers(const struct sim *sim, const char *path)
{
	return !sim->options.real_cgroups &&
	       (is_mount_list(path) || path_is_within(path, "/sys/fs/cgroup"));
}

/* What a directory is to the cgroups that tests have made. */
struct directory {
	bool exists;
	const struct cgroup *own, *cpuset;
};

static struct directory look_up(const struct sim *sim, const char *path)
{
	struct directory directory = { .exists = !path[0] };

	for (const struct cgroup *c = sim->cgroups; c < sim->cgroups + MAX_CGROUPS; c++) {
		if (!c->path[0] || !path_is_within(c->path, path))
			continue;
		directory.exists = true;
		if (strcmp(c->path, path[0] ? path : "/") == 0)
			directory.own = c;
		else if (c->options.inherited && strrchr(c->path, '/') == c->path + strlen(path))
			directory.cpuset = c;
	}
	if (directory.own)
		directory.cpuset = directory.own;
	return directory;
}

static int read_in(const struct sim *sim, const char *path, const char *name, struct text *text)
{
	struct directory directory = look_up(sim, path);

	if (!directory.exists)
		return -ENOENT;
	if (strcmp(name, "cgroup.procs") == 0) {
		if (directory.own && directory.own->options.pid)
			text_add(text, "%d\n", directory.own->options.pid);
		return 0;
	}
	if (strcmp(name, layout_of(sim)->cpus) != 0 ||
	    (directory.own && directory.own->options.inherited))
		return -ENOENT;
	if (directory.cpuset && directory.cpuset->options.unreadable)
		return -EACCES;
	text_add_cpus(text, sim, directory.cpuset ? &directory.cpuset->cpus : NULL);
	text_add(text, "\n");
	return 0;
}

int cgroup_read(struct sim *sim, const char *path, struct text *text)
{
	const struct layout *layout = layout_of(sim);
	char inner[512];
	size_t length = 0;

	if (is_mount_list(path) && sim->settings[SIM_NO_MOUNTS])
		return -EMFILE;
	if (is_mount_list(path)) {
		text_add(text,
			 "sysfs /sys sysfs rw,relatime 0 0\nproc /proc proc rw,relatime 0 0\n%s",
			 layout->mounts);
		if (sim->settings[SIM_RESCTRL])
			text_add(text, "none /sys/fs/resctrl resctrl rw,relatime 0 0\n");
		return 0;
	}
	if (!path_is_within(path, layout->root) || strlen(path) >= sizeof(inner))
		return -ENOENT;

	/* A doubled slash counts as one. */
	for (const char *c = path + strlen(layout->root); *c; c++)
		if (c[0] != '/' || c[1] != '/')
			inner[length++] = *c;
	inner[length] = '\0';

	char *slash = strrchr(inner, '/');

	if (!slash)
		return -EISDIR;
	*slash = '\0';
	return read_in(sim, inner, slash + 1, text);
}
