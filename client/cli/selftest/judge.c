/* From a report to an outcome: what cannot be done here is skipped, and what is broken is missed.
 */
#include <signal.h>
#include <stdarg.h>
#include <string.h>

#include "arch/unit.h"
#include "client/cli/cli.h"
#include "client/cli/selftest/kernels/kernels.h"
#include "client/cli/selftest/selftest.h"

void line_settle(struct line *line, enum outcome outcome, const char *format, ...)
{
	va_list arguments;

	line->outcome = outcome;
	va_start(arguments, format);
	vsnprintf(line->reason, sizeof(line->reason), format, arguments);
	va_end(arguments);
}

void line_judge(struct line *line, double measured)
{
	line->measured = measured;
	line->outcome = measured >= line->low && measured <= line->high ? PASSED : MISSED;
}

static void settle_failed_run(struct line *line, const struct run *run)
{
	switch (run->status) {
	case KERNEL_CANNOT_RUN:
	case CLI_EXIT_EVENT:
	case CLI_EXIT_UNAVAILABLE:
	case CLI_EXIT_BUSY:
	case CLI_EXIT_DENIED:
		line_settle(line, run->is_dead ? MISSED : SKIPPED, "%s", run->message);
		break;
	case 128 + SIGKILL:
		line_settle(line, SKIPPED, "the kernel was killed; is your job short of memory?");
		break;
	default:
		line_settle(line, MISSED, "'pmugate stat' ended with status %d%s%s", run->status,
			    *run->message ? ": " : "", run->message);
	}
}

static const json_t *find(const json_t *list, const char *key, const char *name)
{
	const json_t *item;
	size_t i;

	json_array_foreach (list, i, item) {
		if (strcmp(pmg_text_at(item, key), name) == 0)
			return item;
	}
	return NULL;
}

const json_t *run_part(const struct run *run, bool markers)
{
	return markers ? find(json_object_get(run->report, "regions"), "name", KERNEL_REGION)
		       : run->report;
}

const json_t *find_named(const json_t *part, const char *name)
{
	return find(json_object_get(part, "counts"), "event", name)
		       ?: find(json_object_get(part, "metrics"), "name", name);
}

bool line_read(struct line *line, const struct run *run, const char *name, double *value)
{
	if (run->status) {
		settle_failed_run(line, run);
		return false;
	}

	const json_t *part = run_part(run, line->markers);
	const json_t *item = find_named(part, name);
	const json_t *number = json_object_get(item, "value");

	if (!item)
		line_settle(line, MISSED, "the report lacks %s", part ? name : "the marked region");
	else if (!json_is_number(number))
		line_settle(line, is_dead(item) ? MISSED : SKIPPED, "%s",
			    pmg_text_at(item, "reason"));
	*value = json_number_value(number);
	return json_is_number(number);
}
