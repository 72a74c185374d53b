/* What -i, -a, -H, -e and -E print. */
#include <inttypes.h>

#include "client/cli/events/entries.h"
#include "client/cli/perfctr/perfctr.h"
#include "client/groups/build.h"

void perfctr_print_banner(FILE *out, const struct pmg_machine *machine)
{
	fputs(PERFCTR_RULE "CPU name:\t", out);
	pmg_print_harmless(out, machine->pmu.brand);
	fprintf(out, "\nCPU type:\t%s\nCPU clock:\t", sheet_cpu_type(machine->pmu.model));
	fprintf(out, machine->pmu.base_hz ? "%.2f GHz\n" : "-\n",
		(double)machine->pmu.base_hz / 1e9);
}

int perfctr_print_info(const struct pmg_machine *machine)
{
	const struct pmg_model *model = machine->pmu.model;
	const struct pmg_unit *core = pmg_pmu_unit(&machine->pmu, PMG_UNIT_CORE);
	uint32_t counters = core ? core->counters : 0, general = (1U << PMG_FIXED(0)) - 1;

	perfctr_print_banner(stdout, machine);
	if (model->family)
		printf("CPU family:\t%u\n", model->family);
	printf("CPU short:\t%s\nCPU arch:\tx86_64\n" PERFCTR_RULE, sheet_cpu_short_name(model));
	printf("PERFMON number of counters:\t\t%d\n", __builtin_popcount(counters & general));
	printf("PERFMON width of counters:\t\t%u\n", core ? core->banks[0].bits : 0);
	fputs(PERFCTR_RULE, stdout);
	return 0;
}

/* Groups that this CPU cannot count are left out, and faulty ones go to stderr. */
int perfctr_list_groups(const struct pmg_model *model)
{
	struct pmg_group_files files PMG_CLEANUP(pmg_group_files_clear) = { 0 };
	struct pmg_error err;
	size_t width = 0;

	int r = pmg_group_files_find_likwid(model, &files, &err);
	if (r < 0)
		return cli_error(r, &err);
	for (size_t i = 0; i < files.count; i++)
		if (strlen(files.items[i].name) > width)
			width = strlen(files.items[i].name);

	printf("%*s\tDescription\n" PERFCTR_RULE, (int)width, "Group name");
	for (size_t i = 0; i < files.count; i++) {
		struct pmg_group *group PMG_CLEANUP(pmg_group_freep) = NULL;

		r = pmg_group_open_likwid(model, files.items[i].name, &group, &err);
		if (r < 0 && r != -EOPNOTSUPP)
			cli_warn("%s", err.message);
		if (r < 0)
			continue;
		printf("%*s", (int)(width - strlen(files.items[i].name)), "");
		pmg_print_harmless(stdout, files.items[i].name);
		putchar('\t');
		pmg_print_harmless(stdout, group->summary);
		putchar('\n');
	}
	return 0;
}

int perfctr_explain_group(const struct pmg_model *model, const char *argument)
{
	struct pmg_group *group PMG_CLEANUP(pmg_group_freep) = NULL;
	struct pmg_error err;

	int r = pmg_group_open_likwid(model, argument, &group, &err);
	if (r < 0)
		return cli_error(r, &err);
	if (!group->path)
		return cli_usage("-H explains a group, and '%s' is an event string", argument);

	fputs("Group ", stdout);
	pmg_print_harmless(stdout, group->name);
	puts(":");
	for (char *rest = group->description; rest; putchar('\n'))
		pmg_print_harmless(stdout, strsep(&rest, "\n"));
	return 0;
}

/* @usable has a set of counters for each unit. Returns their number, in all boxes. */
static size_t list_counters(const struct pmg_machine *machine, const uint32_t *usable, bool print)
{
	char name[PMG_COUNTER_NAME_SIZE];
	size_t n = 0;

	for (unsigned id = 0; id < PMG_MAX_UNITS; id++) {
		const struct pmg_unit *unit = pmg_pmu_unit(&machine->pmu, id);

		for (unsigned box = 0; unit && box < machine->instances[id]; box++) {
			for (uint32_t set = unit->counters & usable[id]; set; set &= set - 1, n++)
				if (print)
					printf("%s, %s\n",
					       pmg_counter_name(unit, box, __builtin_ctz(set),
								name),
					       unit->title);
		}
	}
	return n;
}

static bool is_countable(const struct cli_event *event)
{
	return event->unit && !event->refusal && event->counters;
}

static void print_event(const struct pmg_model *model, const struct cli_event *event)
{
	char name[SHEET_NAME_SIZE], counter[PMG_COUNTER_NAME_SIZE];
	uint64_t config = event->setting.config;

	sheet_event_name(model, event->name, name);
	pmg_print_harmless(stdout, name);
	printf(", 0x%" PRIX64 ", 0x%" PRIX64 ", ", config & 0xff, config >> 8 & 0xff);
	for (uint32_t set = event->counters; set; set &= set - 1)
		printf("%s%c", pmg_counter_name(event->unit, 0, __builtin_ctz(set), counter),
		       set & (set - 1) ? '|' : '\n');
}

int perfctr_list_events(const struct pmg_machine *machine, const char *pattern)
{
	struct cli_found found PMG_CLEANUP(cli_events_clear) = { 0 };
	uint32_t usable[PMG_MAX_UNITS] = { 0 };
	struct pmg_error err;
	size_t n = 0;

	int r = cli_events_search(&machine->pmu, pattern ?: "", &found, &err);
	if (r < 0)
		return cli_error(r, &err);
	for (const struct cli_event *e = found.items; e < found.items + found.count; e++) {
		if (is_countable(e)) {
			usable[e->unit->id] |= e->counters;
			n++;
		}
	}

	if (pattern) {
		printf("Found %zu event(s) with search key ", n);
		pmg_print_harmless(stdout, pattern);
		puts(":");
	} else {
		printf("This architecture has %zu counters.\n",
		       list_counters(machine, usable, false));
		puts("Counter tags(name, type<, options>):");
		list_counters(machine, usable, true);
		printf("\n\n\nThis architecture has %zu events.\n", n);
		puts("Event tags (tag, id, umask, counters<, options>):");
	}
	for (size_t i = 0; i < found.count; i++)
		if (is_countable(&found.items[i]))
			print_event(machine->pmu.model, &found.items[i]);
	if (pattern) {
		puts("\nUsable counter(s) for above event(s):");
		list_counters(machine, usable, true);
	}
	return 0;
}
