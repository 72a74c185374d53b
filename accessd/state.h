/*
 * Files that outlive the daemon, but not the boot. They are mapped shared: a store reaches the
 * page cache at once, so SIGKILL loses nothing, and the sandbox needs no way to write files.
 */
#pragma once

#include "accessd/base.h"

/* Creates the directory if need be, and locks it for good. */
int state_open_directory(const char *path);

/* Names this boot and this directory: every daemon that takes over the state gets the same. */
uint64_t state_node_id(const char *path);

/*
 * Maps a file of at least @n_records records, and sets that to the number which it has. They are
 * all zeros if the file was written in another boot.
 */
void *state_map(int directory, const char *name, size_t record_size, size_t *n_records);

/* For records that must be told from damaged ones. It is never 0. */
uint32_t state_checksum(const void *data, size_t size);
