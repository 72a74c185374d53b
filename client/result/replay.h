/* A replay whose runs were measured one by one, as those with markers are. */
#pragma once

#include "client/result/repeats.h"

#define PMG_NO_INSTRUCTIONS SIZE_MAX

/*
 * Each of @runs has counted the events that it has in pass 0, and there are fewer than @n_passes
 * of them if the replay has stopped. This makes the first the result of all, with run i as its pass
 * i and with regions joined by name. The column of @instructions tells whether the runs were alike.
 * Returns 0 or -ENOMEM.
 */
int pmg_join_replay(const struct pmg_repeats *runs, unsigned n_passes, size_t instructions);
