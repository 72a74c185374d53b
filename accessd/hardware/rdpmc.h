/*
 * The kernel's switch that lets every process use rdpmc. Lowering it under a program that relies
 * on it would make that program fault, so each such process holds a read lock on a file, and the
 * switch goes back only when we can get the write lock. That holds across our restarts too.
 */
#pragma once

#include "accessd/base.h"

/* The format of the file "rdpmc". */
struct rdpmc_journal {
	uint64_t raised; /* by us, from 1 */
	char lock[WIRE_LOCK_SIZE];
};

struct rdpmc {
	int setting; /* a handle, or -errno */
	int lock;    /* -1 if the switch is not ours to change */
	struct rdpmc_journal *journal;
	char *shown_raised; /* the lock file's first byte, for those who hold it */
	size_t n_clients;   /* that count on the switch before their programs have the lock */
};

/* The lock goes into a folder named after @socket, which must exist. */
void rdpmc_open(struct rdpmc *rdpmc, int directory, const char *socket, bool on_demand);

/* 0, 1 or 2; or -1 if it cannot be read. */
int rdpmc_setting(const struct rdpmc *rdpmc);

/* Only from 1: at 0 the administrator has forbidden rdpmc. */
bool rdpmc_can_raise(const struct rdpmc *rdpmc);
void rdpmc_raise(struct rdpmc *rdpmc);

/* Lowers the switch if nobody needs it. Returns whether to try again soon. */
bool rdpmc_lower(struct rdpmc *rdpmc);
