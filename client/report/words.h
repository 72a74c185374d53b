/* Numbers and names as people read them. */
#pragma once

#include "client/base/ranges.h"
#include "client/machine/machine.h"
#include "client/result/result.h"

#define PMG_NUMBER_SIZE 40

/* These write to @text and return it. Digits are grouped by commas, whatever the locale. */
char *pmg_format_count(uint64_t count, char text[PMG_NUMBER_SIZE]);
/* At least four significant digits and two decimals; an exponent for the huge and the tiny. */
char *pmg_format_real(double value, char text[PMG_NUMBER_SIZE]);

#define PMG_COUNTERS_SIZE ((size_t)PMG_MAX_COUNTERS * (2 * PMG_COUNTER_NAME_SIZE + 16))
/* A set of counters as "PMC0-PMC3, FIXC1", by their names in the first instance. */
char *pmg_format_counters(const struct pmg_unit *unit, uint32_t set, char text[PMG_COUNTERS_SIZE]);

#define PMG_MAX_COMMAND_SHOWN 240 /* bytes */
#define PMG_COMMAND_SIZE (PMG_MAX_COMMAND_SHOWN + sizeof(" ..."))
/* The command with its arguments, cut after @most_bytes, which is at most PMG_MAX_COMMAND_SHOWN. */
char *pmg_format_command(const struct pmg_result *result, size_t most_bytes,
			 char text[PMG_COMMAND_SIZE]);

/* What @n domains of a scope are called: "CPU", "sockets"... */
const char *pmg_scope_noun(unsigned scope, size_t n);

const char *pmg_box_state_name(enum wire_box_state state);
/* The daemon gives no reason for a box that it counts all the same. */
const char *pmg_box_reason(const struct pmg_box_info *box);
const char *pmg_grant_name(enum pmg_grant grant);
