/* Writing files so that a failure at any point leaves the old one as it was. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* All of these return 0 or -errno. */

/* Waits for a descriptor that is non-blocking. */
int write_all(int fd, const char *data, size_t size);

/* Makes @folder, and those above it. */
int make_folders(const char *folder);

/* The next content of a regular file, which is written to @fd. */
struct replacement {
	int fd;
	char target[PATH_MAX];	  /* the name that the content gets */
	char temporary[PATH_MAX]; /* beside it; empty in memory, and once it is kept */
	bool in_memory;
};

/* What happens if the path names a symbolic link. */
enum replacement_link {
	FOLLOW_LINK,
	REPLACE_LINK
};

/* Makes a hidden file beside @path, with the mode and the group of the file that is there. */
int replacement_begin(struct replacement *new, const char *path, enum replacement_link link);
/* For a file that we may write to, in a folder that takes no new ones. */
int replacement_begin_in_memory(struct replacement *new, const char *path);

/*
 * Puts the content in the target's place; @fd then appends to the target. Where a rename is not
 * allowed, the target is written over, once it is certain that there is room.
 */
int replacement_keep(struct replacement *new);
/* The same, but -EEXIST if the target exists. Of several who try at once, one succeeds. */
int replacement_keep_if_first(struct replacement *new);

/* Closes the file, and removes it unless it was kept. */
int replacement_close(struct replacement *new);
