#include "client/report/words.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "client/base/utf8.h"

static char *group_digits(const char *plain, char *text)
{
	char *end = text;

	if (*plain == '-')
		*end++ = *plain++;
	for (size_t left = strspn(plain, "0123456789"); left; left--) {
		*end++ = *plain++;
		if (left > 1 && left % 3 == 1)
			*end++ = ',';
	}
	memcpy(end, plain, strlen(plain) + 1);
	return text;
}

char *pmg_format_count(uint64_t count, char text[PMG_NUMBER_SIZE])
{
	char plain[24];

	snprintf(plain, sizeof(plain), "%" PRIu64, count);
	return group_digits(plain, text);
}

char *pmg_format_real(double value, char text[PMG_NUMBER_SIZE])
{
	double size = fabs(value);
	char plain[24] = "0";

	if (size >= 1e-4 && size < 1e12) {
		int decimals = size >= 10 ? 2 : 3 - (int)floor(log10(size));
		snprintf(plain, sizeof(plain), "%.*f", decimals, value);
	} else if (size != 0) {
		snprintf(plain, sizeof(plain), "%.3e", value);
	}
	return group_digits(plain, text);
}

char *pmg_format_counters(const struct pmg_unit *unit, uint32_t set, char text[PMG_COUNTERS_SIZE])
{
	size_t length = 0;

	text[0] = '\0';
	for (unsigned last = 0; last < PMG_MAX_COUNTERS; last++) {
		const struct pmg_bank *bank = pmg_bank_of(unit, last);
		if (!bank || !(set & PMG_BIT(last)))
			continue;

		unsigned first = last;
		while ((set & PMG_BIT(last + 1)) && pmg_bank_of(unit, last + 1) == bank)
			last++;

		char from[PMG_COUNTER_NAME_SIZE], to[PMG_COUNTER_NAME_SIZE];
		length += snprintf(text + length, PMG_COUNTERS_SIZE - length, "%s%s%s%s",
				   length ? ", " : "", pmg_counter_name(unit, 0, first, from),
				   last > first ? "-" : "",
				   last > first ? pmg_counter_name(unit, 0, last, to) : "");
	}
	return text;
}

char *pmg_format_command(const struct pmg_result *result, size_t most_bytes,
			 char text[PMG_COMMAND_SIZE])
{
	char line[PMG_MAX_COMMAND_SHOWN + 2] = "";
	size_t length = 0;

	for (size_t i = 0; i < result->n_command_words && length < sizeof(line); i++) {
		const char *word = result->command[i];
		const char *quote = !*word || strpbrk(word, " \t\n") ? "'" : "";

		length += (size_t)snprintf(line + length, sizeof(line) - length, "%s%s%s%s",
					   i ? " " : "", quote, word, quote);
	}

	size_t shown = pmg_utf8_prefix(line, most_bytes);
	snprintf(text, PMG_COMMAND_SIZE, "%.*s%s", (int)shown, line, line[shown] ? " ..." : "");
	return text;
}

const char *pmg_scope_noun(unsigned scope, size_t n)
{
	static const char *const nouns[PMG_N_RESULT_SCOPES][2] = {
		[PMG_SCOPE_CPU] = { "CPU", "CPUs" },
		[PMG_SCOPE_CORE] = { "core", "cores" },
		[PMG_SCOPE_L3] = { "L3 cache", "L3 caches" },
		[PMG_SCOPE_DIE] = { "die", "dies" },
		[PMG_SCOPE_SOCKET] = { "socket", "sockets" },
		[PMG_SCOPE_COMMAND] = { "command", "commands" },
		[PMG_SCOPE_THREAD] = { "thread", "threads" },
		[PMG_SCOPE_HOST] = { "host", "hosts" },
		[PMG_SCOPE_ALL] = { "value", "values" },
	};

	return nouns[scope][n == 1 ? 0 : 1];
}

const char *pmg_box_state_name(enum wire_box_state state)
{
	static const char *const names[] = {
		[WIRE_BOX_LIVE] = "live",
		[WIRE_BOX_BUSY] = "busy",
		[WIRE_BOX_UNPOPULATED] = "unpopulated",
		[WIRE_BOX_LACKING] = "lacking",
		[WIRE_BOX_PHANTOM] = "phantom",
		[WIRE_BOX_FAILED] = "failed",
	};

	return (size_t)state < PMG_COUNT(names) ? names[state] : "unknown";
}

const char *pmg_box_reason(const struct pmg_box_info *box)
{
	if (*box->reason)
		return box->reason;
	if (box->state == WIRE_BOX_UNPOPULATED)
		return "it keeps what is written but does not tick; it is counted all the same";
	return box->state == WIRE_BOX_BUSY ? "no counter was free for its probe" : "";
}

const char *pmg_grant_name(enum pmg_grant grant)
{
	return pmg_grant_names[__builtin_ctz(grant)];
}
