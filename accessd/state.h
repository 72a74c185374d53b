/*
 * Files that outlive the daemon, but not the boot. They are mapped shared: a store reaches the
 * page cache at once, so SIGKILL loses nothing, and the sandbox needs no way to write files.
 */
#pragma once

#include "accessd/base.h"

struct state_file {
	void *records;
	size_t n_records;
};

/* Creates the directory if need be, and locks it for good. Returns -1 and logs why on failure. */
int state_open_directory(const char *path);

/*
 * Maps a file of at least @n_records records. It is empty if it was written in another boot.
 * Logs why on failure.
 */
bool state_map(struct state_file *file, int directory, const char *name, size_t record_size,
	       size_t n_records);

/* For records that must be told from damaged ones. It is never 0. */
uint32_t state_checksum(const void *data, size_t size);
