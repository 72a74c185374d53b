/* Events that only the kernel knows: its software events, and generic names of perf's. */
#include "client/events/spelling.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <string.h>

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define CACHE(cache, operation, result)                                       \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache |                     \
				    PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
				    PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct kernel_event {
	const char *name;
	uint32_t type;
	uint64_t config;
	/*
	 * The rings to ask for, where there is no choice. A clock runs in both whatever is asked,
	 * and the scheduler's events happen in the kernel, so without it they would read 0.
	 */
	uint64_t rings;
} events[] = {
	{ "task-clock", SOFTWARE(TASK_CLOCK), PMG_USER },
	{ "cpu-clock", SOFTWARE(CPU_CLOCK), PMG_USER },
	{ "context-switches", SOFTWARE(CONTEXT_SWITCHES), PMG_USER | PMG_KERNEL },
	{ "cs", SOFTWARE(CONTEXT_SWITCHES), PMG_USER | PMG_KERNEL },
	{ "cpu-migrations", SOFTWARE(CPU_MIGRATIONS), PMG_USER | PMG_KERNEL },
	{ "migrations", SOFTWARE(CPU_MIGRATIONS), PMG_USER | PMG_KERNEL },
	{ "page-faults", SOFTWARE(PAGE_FAULTS) },
	{ "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "bus-cycles", HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "L1-dcache-loads", CACHE(L1D, READ, ACCESS) },
	{ "L1-dcache-load-misses", CACHE(L1D, READ, MISS) },
	{ "L1-dcache-stores", CACHE(L1D, WRITE, ACCESS) },
	{ "L1-dcache-store-misses", CACHE(L1D, WRITE, MISS) },
	{ "L1-dcache-prefetches", CACHE(L1D, PREFETCH, ACCESS) },
	{ "L1-dcache-prefetch-misses", CACHE(L1D, PREFETCH, MISS) },
	{ "L1-icache-loads", CACHE(L1I, READ, ACCESS) },
	{ "L1-icache-load-misses", CACHE(L1I, READ, MISS) },
	{ "L1-icache-prefetches", CACHE(L1I, PREFETCH, ACCESS) },
	{ "L1-icache-prefetch-misses", CACHE(L1I, PREFETCH, MISS) },
	{ "LLC-loads", CACHE(LL, READ, ACCESS) },
	{ "LLC-load-misses", CACHE(LL, READ, MISS) },
	{ "LLC-stores", CACHE(LL, WRITE, ACCESS) },
	{ "LLC-store-misses", CACHE(LL, WRITE, MISS) },
	{ "LLC-prefetches", CACHE(LL, PREFETCH, ACCESS) },
	{ "LLC-prefetch-misses", CACHE(LL, PREFETCH, MISS) },
	{ "dTLB-loads", CACHE(DTLB, READ, ACCESS) },
	{ "dTLB-load-misses", CACHE(DTLB, READ, MISS) },
	{ "dTLB-stores", CACHE(DTLB, WRITE, ACCESS) },
	{ "dTLB-store-misses", CACHE(DTLB, WRITE, MISS) },
	{ "dTLB-prefetches", CACHE(DTLB, PREFETCH, ACCESS) },
	{ "dTLB-prefetch-misses", CACHE(DTLB, PREFETCH, MISS) },
	{ "iTLB-loads", CACHE(ITLB, READ, ACCESS) },
	{ "iTLB-load-misses", CACHE(ITLB, READ, MISS) },
	{ "branch-loads", CACHE(BPU, READ, ACCESS) },
	{ "branch-load-misses", CACHE(BPU, READ, MISS) },
	{ "node-loads", CACHE(NODE, READ, ACCESS) },
	{ "node-load-misses", CACHE(NODE, READ, MISS) },
	{ "node-stores", CACHE(NODE, WRITE, ACCESS) },
	{ "node-store-misses", CACHE(NODE, WRITE, MISS) },
	{ "node-prefetches", CACHE(NODE, PREFETCH, ACCESS) },
	{ "node-prefetch-misses", CACHE(NODE, PREFETCH, MISS) },
};

/* In a formula a hyphen is a minus, so an underscore may stand for it. */
static bool is_called(const struct kernel_event *event, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (tolower(text[i] == '_' ? '-' : (unsigned char)text[i]) !=
		    tolower((unsigned char)event->name[i]))
			return false;
	return !event->name[length];
}

static int take(struct pmg_event_parser *parser, const struct kernel_event *event,
		const char *modifier)
{
	uint64_t rings = event->rings ?: PMG_USER;

	if (*modifier && event->rings)
		return pmg_fail(parser->err, -EINVAL,
				"event '%s' cannot tell user mode from kernel mode; leave the "
				"modifier out",
				parser->text);
	if (*modifier && !(rings = pmg_rings_of(modifier + 1)))
		return pmg_fail(parser->err, -EINVAL, "event '%s' takes only :u, :k or :uk",
				parser->text);
	for (size_t i = 0; parser->text[i]; i++)
		parser->label[i] = (char)(parser->text[i] == '-' ? '_' : parser->text[i]);
	parser->event.unit = PMG_UNIT_OF_KERNEL;
	parser->event.setting = (struct pmg_setting){ rings, { event->type, event->config } };
	return 1;
}

int pmg_parser_read_kernel(struct pmg_event_parser *parser)
{
	const char *text = parser->text;
	size_t length = strcspn(text, ":");

	for (const struct kernel_event *event = events; event < events + PMG_COUNT(events); event++)
		if (is_called(event, text, length) &&
		    !pmg_event_row_find(parser->model, event->name))
			return take(parser, event, text + length);
	return 0;
}

bool pmg_event_is_software(const struct pmg_event *event)
{
	return event->unit == PMG_UNIT_OF_KERNEL && event->setting.extra[0] == PERF_TYPE_SOFTWARE;
}

bool pmg_event_encode_cache(const struct pmg_model *model, struct pmg_event *event)
{
	const struct pmg_setting asked = event->setting;

	if (event->unit != PMG_UNIT_OF_KERNEL || asked.extra[0] != PERF_TYPE_HW_CACHE ||
	    !pmg_cache_events_are_known(model))
		return false;
	for (const struct kernel_event *known = events; known < events + PMG_COUNT(events);
	     known++) {
		if (known->type != asked.extra[0] || known->config != asked.extra[1])
			continue;

		const struct pmg_event_row *row = pmg_cache_event_find(model, known->name);
		if (row) {
			event->unit = row->unit;
			event->setting = row->setting;
			event->setting.config |= asked.config;
		}
	}
	return true;
}
