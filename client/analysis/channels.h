/* Parts of one model differ in their memory channels, and so do boards. */
#pragma once

#include "client/result/result.h"

/* The channels that carried traffic in the run, on all hosts; 0 if its counts do not tell. */
size_t pmg_live_channels(const struct pmg_result *result);
