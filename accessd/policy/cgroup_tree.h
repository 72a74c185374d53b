/* Reading the hierarchy that has the cpusets, and hearing when it changes. */
#pragma once

#include "accessd/directory.h"
#include "accessd/policy/peer.h"

struct watches {
	int *numbers;
	size_t n;
};

struct cgroup_tree {
	const struct cgroup_mounts *mounts;
	int watcher;
	struct watches watches, earlier_watches;

	/* These are of the last reading. A cgroup that has just been removed is no error. */
	int error;	  /* if not 0, something could not be read */
	bool lacks_watch; /* a change could go untold */
};

/* A reading lies between these two. What it does not watch again is no longer watched. */
void tree_begin_reading(struct cgroup_tree *tree);
void tree_end_reading(struct cgroup_tree *tree);

/* Call it before the cgroup is read, so that no change falls between the two. */
void tree_watch(struct cgroup_tree *tree, const char *cgroup);
void tree_list(struct cgroup_tree *tree, const char *cgroup, directory_visitor *visit,
	       void *context);
size_t tree_count_children(struct cgroup_tree *tree, const char *cgroup);

/*
 * The first user but root who has a process in the cgroup or below it; else 0. It gives
 * WIRE_UNKNOWN_USER if the processes are hidden.
 */
uid_t tree_find_user(struct cgroup_tree *tree, const char *cgroup);

static inline bool cgroup_is_gone(int error)
{
	return error == -ENOENT || error == -ENODEV;
}
