/* Listing the kernel's directories, and hearing when they change. Errors are -errno. */
#pragma once

#include "accessd/base.h"

/* A directory that is made anew under an old name has another @inode. */
typedef void directory_visitor(const char *name, uint64_t inode, void *context);

/* Visits the directories in @path. */
int directory_list(const char *path, directory_visitor *visit, void *context);

/* Returns a descriptor that is readable once a watched directory has changed. */
int directory_watcher(void);
/*
 * A change is an entry that comes or goes, or a write to one of its files. Returns the number of
 * the watch, which is the same each time that a directory is named.
 */
int directory_watch(int watcher, const char *path);
void directory_unwatch(int watcher, int number);
/* Whether there was a change since the last call. */
bool directory_changed(int watcher);
