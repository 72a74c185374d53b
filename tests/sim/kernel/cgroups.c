/* Cpusets, for tests that may not touch the host's. All processes of a uid share one cgroup. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/sim/model/model.h"

/* Above any real pid. */
#define FIRST_STAND_IN 5000000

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

/* A daemon watches the state file in place of the cgroups, and stores to a mapping wake nobody. */
static void announce_change(void)
{
	const char *path = getenv(SIM_STATE_VARIABLE);
	struct stat status;

	if (path && stat(path, &status) == 0 && truncate(path, status.st_size) < 0)
		perror(path);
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
	if (!cgroup->path[0] || cgroup->uid != uid)
		cgroup->serial = ++sim->n_cgroups_ever;
	cgroup->uid = uid;
	snprintf(cgroup->path, sizeof(cgroup->path), "%s", path);
	cgroup->cpus = *cpus;
	cgroup->options = *options;
	*member = (struct member){ true, uid, cgroup - sim->cgroups };
	announce_change();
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
	announce_change();
	return 0;
}

void cgroup_cut_in(struct sim *sim)
{
	uid_t uid = (uid_t)sim->settings[SIM_JOB_CUTS_IN];

	if (!uid)
		return;
	sim->settings[SIM_JOB_CUTS_IN] = 0;
	for (struct cgroup *c = sim->cgroups; c < sim->cgroups + MAX_CGROUPS; c++)
		if (c->path[0] && c->uid == 0)
			c->uid = uid;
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

/* The index of the cgroup whose stand-in has this file; else -1. */
static long stand_in_of(const char *path)
{
	char *end;

	if (strncmp(path, "/proc/", 6) != 0)
		return -1;
	long index = strtol(path + 6, &end, 10) - FIRST_STAND_IN;
	return index >= 0 && index < MAX_CGROUPS && strcmp(end, "/status") == 0 ? index : -1;
}

bool cgroup_covers(const struct sim *sim, const char *path)
{
	return !sim->options.real_cgroups && (is_mount_list(path) || stand_in_of(path) >= 0 ||
					      path_is_within(path, "/sys/fs/cgroup"));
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
		if (directory.own && directory.own->options.pid == SIM_STAND_IN)
			text_add(text, "%td\n", FIRST_STAND_IN + (directory.own - sim->cgroups));
		else if (directory.own && directory.own->options.pid)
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
	if (stand_in_of(path) >= 0) {
		text_add(text, "Name:\tjob\nUid:\t%u\n", sim->cgroups[stand_in_of(path)].uid);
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

struct child {
	char name[256];
	uint64_t inode;
};

/* Returns how many there are, or -ENOENT. Only a cgroup that a test has made has an inode. */
static int find_children(struct sim *sim, const char *path, struct child *children)
{
	LOCK(sim);
	size_t length = strlen(path);
	int n = 0;

	if (!look_up(sim, path).exists)
		return -ENOENT;
	for (const struct cgroup *c = sim->cgroups; c < sim->cgroups + MAX_CGROUPS; c++) {
		if (!c->path[0] || !path_is_within(c->path, path) || strlen(c->path) <= length + 1)
			continue;
		const char *name = c->path + length + 1, *end = strchrnul(name, '/');
		struct child *child = children;

		children[n].inode = 0;
		snprintf(children[n].name, sizeof(child->name), "%.*s", (int)(end - name), name);
		while (strcmp(child->name, children[n].name) != 0)
			child++;
		if (!*end)
			child->inode = c->serial;
		if (child == &children[n])
			n++;
	}
	return n;
}

int sim_cgroup_list(struct sim *sim, const char *path,
		    void (*visit)(const char *name, uint64_t inode, void *context), void *context)
{
	const char *root = layout_of(sim)->root;
	struct child children[MAX_CGROUPS];

	if (!path_is_within(path, root))
		return -ENOENT;
	int n = find_children(sim, path + strlen(root), children);
	for (int i = 0; i < n; i++)
		visit(children[i].name, children[i].inode, context);
	return n < 0 ? n : 0;
}
