/* Leases that are alike share a line, and so do boxes: a 512-rank job takes one line, not 512. */
#include <string.h>

#include "client/report/node.h"
#include "client/report/report.h"
#include "client/report/table.h"
#include "client/report/words.h"

#define MAX_LINES 32
#define MAX_CPUS_TEXT 60

struct printer {
	FILE *out;
	const struct pmg_machine *machine;
	const struct pmg_activity *activity;
	bool failed;
};

struct lease_line {
	const struct pmg_holder *oldest;
	size_t n;
	uint64_t n_counters;
	struct wire_cpuset cpus;
};

struct box_line {
	const struct wire_usage *first;
	size_t n;
	struct wire_cpuset domains;
};

static void add_set(struct printer *p, struct pmg_table *table, const char *noun,
		    const struct wire_cpuset *set)
{
	unsigned numbers[WIRE_MAX_CPUS];
	size_t n = 0;

	for (unsigned i = 0; i < WIRE_MAX_CPUS; i++)
		if (wire_cpuset_has(set, i))
			numbers[n++] = i;

	char *ranges PMG_AUTO_FREE = pmg_format_ranges(numbers, n);
	const char *space = *noun ? " " : "";
	p->failed |= !ranges;
	if (ranges && strlen(ranges) > MAX_CPUS_TEXT)
		pmg_table_cell(table, "%s%s%u to %u (%zu of them)", noun, space, numbers[0],
			       numbers[n - 1], n);
	else
		pmg_table_cell(table, "%s%s%s", noun, space, ranges && n ? ranges : "none");
}

static void print_table(struct printer *p, struct pmg_table *table, size_t n_left_out)
{
	p->failed |= pmg_table_print(table, p->out, 0) < 0;
	if (n_left_out)
		fprintf(p->out, "and %zu more; --format json lists them all\n", n_left_out);
}

static void add_row(struct pmg_table *table, const char *name, const char *text)
{
	pmg_table_cell(table, "%s", name);
	pmg_table_cell(table, "%s", text);
}

static void print_caller(struct printer *p)
{
	const struct pmg_machine *machine = p->machine;
	struct pmg_table *table = pmg_table_new("lw");
	struct wire_cpuset cpus = { 0 };
	char grants[PMG_GRANTS_TEXT_SIZE];

	if (pmg_is_simulated(machine->source))
		add_row(table, "Source", "simulator: this machine is SIMULATED");
	if (p->activity->flags & WIRE_HEALTH_PAUSED)
		add_row(table, "Paused", "nothing is counted until 'pmugate admin resume'");
	if (p->activity->flags & WIRE_HEALTH_DRAINING)
		add_row(table, "Draining",
			"no new measurement starts until a restart or 'pmugate admin resume'");
	if (*p->activity->job)
		add_row(table, "Your job", p->activity->job);
	add_row(table, "Your grants",
		machine->grants ? pmg_grants_text(machine->grants, grants) : "none");
	if (p->activity->when_alone)
		add_row(table, "Only when alone", pmg_grants_text(p->activity->when_alone, grants));
	if (p->activity->flags & WIRE_HEALTH_BACKGROUND)
		add_row(table, "Your priority", "background: your leases yield to others");

	for (size_t i = 0; i < machine->n_cpus; i++)
		if (machine->cpus[i].allowed)
			wire_cpuset_add(&cpus, machine->cpus[i].domain[PMG_SCOPE_CPU]);
	if (*p->activity->refusal) {
		add_row(table, "Not permitted", p->activity->refusal);
	} else {
		pmg_table_cell(table, "Your CPUs");
		add_set(p, table, "", &cpus);
	}
	print_table(p, table, 0);
}

static struct pmg_table *headed_table(const char *columns, const char *const *headings)
{
	struct pmg_table *table = pmg_table_new(columns);

	for (size_t i = 0; columns[i]; i++)
		pmg_table_cell(table, "%s", headings[i]);
	return table;
}

static void print_jobs(struct printer *p)
{
	static const char *const headings[] = { "Job", "User", "CPUs" };
	const struct pmg_batch_jobs *jobs = &p->activity->jobs;
	size_t n = jobs->n < MAX_LINES ? jobs->n : MAX_LINES;

	if (!n)
		return;

	struct pmg_table *table = headed_table("llw", headings);
	for (size_t i = 0; i < n; i++) {
		add_row(table, jobs->items[i].id, jobs->items[i].user);
		add_set(p, table, "", &jobs->items[i].cpus);
	}
	fputc('\n', p->out);
	print_table(p, table, jobs->n - n);
}

static bool leases_alike(const struct pmg_holder *one, const struct pmg_holder *other)
{
	const struct wire_holder *a = &one->wire, *b = &other->wire;

	return !strcmp(one->job, other->job) && a->uid == b->uid && a->flags == b->flags &&
	       a->units == b->units && !a->id == !b->id && !a->n_yielded == !b->n_yielded;
}

static void add_lease_line(struct printer *p, struct pmg_table *table,
			   const struct lease_line *line)
{
	const struct wire_holder *oldest = &line->oldest->wire;
	unsigned long long seconds = oldest->age_ns / 1000000000;
	char units[PMG_MAX_UNITS * 24] = "";
	size_t length = 0;

	for (unsigned id = 0; id < PMG_MAX_UNITS; id++)
		if ((oldest->units & PMG_BIT(id)) && p->machine->pmu.units[id].name)
			length += snprintf(units + length, sizeof(units) - length, "%s%.20s",
					   length ? " " : "", p->machine->pmu.units[id].name);

	if (*line->oldest->job)
		pmg_table_cell(table, "%s (job %s)", line->oldest->user, line->oldest->job);
	else
		pmg_table_cell(table, "%s", line->oldest->user);
	pmg_table_cell(table, "%zu", line->n);
	pmg_table_cell(table, "%s%s", pmg_holder_state(p->activity, line->oldest),
		       oldest->flags & WIRE_ACQUIRE_BACKGROUND ? " (background)" : "");
	if (oldest->id)
		pmg_table_cell(table, "%llu%s", (unsigned long long)oldest->id,
			       line->n > 1 ? ",..." : "");
	else
		pmg_table_cell(table, "-");
	pmg_table_cell(table, "%u%s", oldest->pid, line->n > 1 ? ",..." : "");
	pmg_table_cell(table, "%llu:%02llu:%02llu", seconds / 3600, seconds / 60 % 60,
		       seconds % 60);
	pmg_table_cell(table, "%s", units);
	pmg_table_cell(table, "%llu", (unsigned long long)line->n_counters);
	add_set(p, table, "", &line->cpus);
}

static void print_leases(struct printer *p)
{
	static const char *const headings[] = { "User", "Leases", "State",    "Id",  "Pid",
						"Age",	"Units",  "Counters", "CPUs" };
	struct lease_line lines[MAX_LINES] = { 0 };
	size_t n_left_out = 0;

	fputs(p->activity->n_holders ? "\n" : "\nNo leases.\n", p->out);
	if (!p->activity->n_holders)
		return;

	for (size_t i = 0; i < p->activity->n_holders; i++) {
		const struct pmg_holder *holder = &p->activity->holders[i];
		size_t at = 0;
		while (at < MAX_LINES && lines[at].n && !leases_alike(lines[at].oldest, holder))
			at++;
		if (at == MAX_LINES) {
			n_left_out++;
			continue;
		}
		if (!lines[at].n++)
			lines[at].oldest = holder;
		lines[at].n_counters += holder->wire.n_counters;
		pmg_holder_cpus(holder->cpus, &lines[at].cpus);
	}

	struct pmg_table *table = headed_table("lrlllrlrw", headings);
	for (size_t i = 0; i < MAX_LINES && lines[i].n; i++)
		add_lease_line(p, table, &lines[i]);
	print_table(p, table, n_left_out);
}

static bool boxes_alike(const struct wire_usage *a, const struct wire_usage *b)
{
	return a->unit == b->unit && a->free == b->free && a->leased == b->leased &&
	       a->outside == b->outside;
}

static void add_box_line(struct printer *p, struct pmg_table *table, const struct box_line *line)
{
	const struct pmg_unit *unit = &p->machine->pmu.units[line->first->unit];
	const uint32_t sets[] = { line->first->free, line->first->leased, line->first->outside };
	char text[PMG_COUNTERS_SIZE];

	pmg_table_cell(table, "%s", unit->name);
	pmg_table_cell(table, "%zu", line->n);
	for (size_t i = 0; i < PMG_COUNT(sets); i++)
		pmg_table_cell(table, "%s",
			       sets[i] ? pmg_format_counters(unit, sets[i], text) : "-");
	add_set(p, table, pmg_scope_noun(unit->scope, wire_cpuset_count(&line->domains)),
		&line->domains);
}

static void print_boxes(struct printer *p)
{
	static const char *const headings[] = { "Unit",	  "Boxes",	  "Free",
						"Leased", "Held outside", "Where" };
	struct box_line lines[MAX_LINES] = { 0 };
	size_t n_left_out = 0;

	if (!p->activity->n_boxes)
		return;

	for (size_t i = 0; i < p->activity->n_boxes; i++) {
		const struct wire_usage *box = &p->activity->boxes[i];
		size_t at = 0;
		while (at < MAX_LINES && lines[at].n && !boxes_alike(lines[at].first, box))
			at++;
		if (at == MAX_LINES) {
			n_left_out++;
			continue;
		}
		if (!lines[at].n++)
			lines[at].first = box;
		wire_cpuset_add(&lines[at].domains, box->domain);
	}

	struct pmg_table *table = headed_table("lrlllw", headings);
	for (size_t i = 0; i < MAX_LINES && lines[i].n; i++)
		add_box_line(p, table, &lines[i]);
	fputc('\n', p->out);
	print_table(p, table, n_left_out);
}

/* The table has only boxes that the caller can use, so a dead unit would go unmentioned. */
static void print_dead_units(struct printer *p)
{
	uint64_t usable = 0;
	bool any = false;

	for (size_t i = 0; i < p->activity->n_boxes; i++)
		usable |= PMG_BIT(p->activity->boxes[i].unit);
	for_each_unit (unit, &p->machine->pmu) {
		if (!usable || unit->banks[0].kind == PMG_CONTROL_NONE ||
		    (usable & PMG_BIT(unit->id)) || !(p->machine->grants & unit->grant))
			continue;
		fprintf(p->out, "%s %s", any ? "," : "\nNo usable box:", unit->name);
		any = true;
	}
	if (any)
		fputs("; `pmugate info` says why\n", p->out);
}

int pmg_status_text(FILE *out, const struct pmg_machine *machine,
		    const struct pmg_activity *activity)
{
	struct printer p = { .out = out, .machine = machine, .activity = activity };

	print_caller(&p);
	print_jobs(&p);
	print_leases(&p);
	print_boxes(&p);
	print_dead_units(&p);
	if (ferror(out))
		return -EIO;
	return p.failed ? -ENOMEM : 0;
}
