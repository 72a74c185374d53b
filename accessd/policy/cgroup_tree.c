#include "accessd/policy/cgroup_tree.h"

#include "accessd/device.h"
#include "accessd/machine/kernel.h"

/* Slurm's tasks are three levels below their job. */
#define MAX_DEPTH 6

static void note_error(struct cgroup_tree *tree, int error)
{
	if (error < 0 && !cgroup_is_gone(error))
		tree->error = error;
}

/* Watches */

static bool has_watch(const struct watches *watches, int number)
{
	for (size_t i = 0; i < watches->n; i++)
		if (watches->numbers[i] == number)
			return true;
	return false;
}

void tree_begin_reading(struct cgroup_tree *tree)
{
	tree->earlier_watches = tree->watches;
	tree->watches = (struct watches){ 0 };
	tree->error = 0;
	tree->lacks_watch = false;
}

/* The kernel keeps the watch of a cgroup that is gone, and a user may have as few as 8,192. */
void tree_end_reading(struct cgroup_tree *tree)
{
	struct watches *earlier = &tree->earlier_watches;

	for (size_t i = 0; i < earlier->n; i++)
		if (!has_watch(&tree->watches, earlier->numbers[i]))
			directory_unwatch(tree->watcher, earlier->numbers[i]);
	free(earlier->numbers);
	*earlier = (struct watches){ 0 };
}

void tree_watch(struct cgroup_tree *tree, const char *cgroup)
{
	struct watches *watches = &tree->watches;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s%s", cgroup_mount(tree->mounts), cgroup);
	int number = device_watch_directory(tree->watcher, path);
	if (number < 0 && !cgroup_is_gone(number))
		tree->lacks_watch = true;
	if (number < 0 || has_watch(watches, number))
		return;

	int *grown = realloc(watches->numbers, (watches->n + 1) * sizeof(*grown));
	if (!grown) {
		tree->lacks_watch = true;
		return;
	}
	watches->numbers = grown;
	watches->numbers[watches->n++] = number;
}

/* Directories */

static int list(const struct cgroup_tree *tree, const char *cgroup, directory_visitor *visit,
		void *context)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s%s", cgroup_mount(tree->mounts), cgroup);
	return device_list_directory(path, visit, context);
}

void tree_list(struct cgroup_tree *tree, const char *cgroup, directory_visitor *visit,
	       void *context)
{
	note_error(tree, list(tree, cgroup, visit, context));
}

static void count_child(const char *name, uint64_t inode, void *context)
{
	size_t *n = context;

	(void)name;
	(void)inode;
	(*n)++;
}

size_t tree_count_children(struct cgroup_tree *tree, const char *cgroup)
{
	size_t n = 0;

	tree_list(tree, cgroup, count_child, &n);
	return n;
}

/* Users */

/* The real uid, which neither a setuid program nor slurmstepd changes. */
static bool read_uid(long pid, uid_t *uid)
{
	char path[64], status[1024] = "";

	snprintf(path, sizeof(path), "/proc/%ld/status", pid);
	device_read_file(AT_FDCWD, path, status, sizeof(status)); /* its start is enough */
	const char *line = strstr(status, "\nUid:");
	if (line)
		*uid = strtoul(line + strlen("\nUid:"), NULL, 10);
	return line != NULL;
}

/* 0 if the process has ended. Under hidepid every process seems to have, init too. */
static uid_t user_of_process(long pid)
{
	uid_t uid;

	if (read_uid(pid, &uid))
		return uid;
	return read_uid(1, &uid) ? 0 : WIRE_UNKNOWN_USER;
}

struct user_search {
	struct cgroup_tree *tree;
	const char *cgroup;
	unsigned depth;
	uid_t found;
};

static uid_t find_user(struct cgroup_tree *tree, const char *cgroup, unsigned depth);

static void search_child(const char *name, uint64_t inode, void *context)
{
	struct user_search *search = context;
	char child[PATH_MAX / 2];

	(void)inode;
	if (search->found)
		return;
	snprintf(child, sizeof(child), "%s/%s", search->cgroup, name);
	search->found = find_user(search->tree, child, search->depth + 1);
}

static uid_t find_user(struct cgroup_tree *tree, const char *cgroup, unsigned depth)
{
	struct user_search search = { tree, cgroup, depth };
	char *pids = kernel_text("%s%s/cgroup.procs", cgroup_mount(tree->mounts), cgroup);

	if (!pids && errno == EACCES) /* a user may own the cgroups of their steps */
		return WIRE_UNKNOWN_USER;
	if (!pids && errno != EOPNOTSUPP) /* a threaded cgroup has threads alone */
		note_error(tree, -errno);
	for (char *pid; !search.found && (pid = strsep(&pids, "\n"));)
		if (*pid)
			search.found = user_of_process(strtol(pid, NULL, 10));
	if (search.found || depth == MAX_DEPTH)
		return search.found;

	int error = list(tree, cgroup, search_child, &search);
	if (error == -EACCES)
		return WIRE_UNKNOWN_USER;
	note_error(tree, error);
	return search.found;
}

uid_t tree_find_user(struct cgroup_tree *tree, const char *cgroup)
{
	return find_user(tree, cgroup, 0);
}
