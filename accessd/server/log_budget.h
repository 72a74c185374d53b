/* Lines that any client can cause go through a budget, so that none can fill the disk. */
#pragma once

#include "accessd/base.h"

struct log_budget {
	uint64_t spent_until;
	unsigned long dropped;
};
bool log_affords(struct log_budget *budget);
#define log_within(budget, ...) (log_affords(budget) ? log_line(__VA_ARGS__) : (void)0)
