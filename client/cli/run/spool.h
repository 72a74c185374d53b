/*
 * Writes to an output from a thread of its own. A reader that is slow then holds up neither the
 * samples nor the reading at the command's end.
 */
#pragma once

#include <pthread.h>

#include "client/cli/run/output.h"

/* It must not be copied or moved once it is open. */
struct spool {
	struct output *output;
	bool has_thread; /* a regular file needs none */
	pthread_t thread;

	pthread_mutex_t mutex; /* guards the rest */
	pthread_cond_t changed;
	char *pending;
	size_t n_pending;
	bool is_closing;
	int error; /* of the first write that failed */
};

/* These return 0 or -errno. A write's failure may show only at a later call. */
int spool_open(struct spool *spool, struct output *output);
int spool_write(struct spool *spool, const char *text, size_t length);
/* Waits until all is written. A spool that is all zeros may be closed too. */
int spool_close(struct spool *spool);

/* Whether so much is waiting that the caller should make no more for now. */
bool spool_is_full(struct spool *spool);
