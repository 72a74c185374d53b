#include <ctype.h>

#include "client/report/node.h"
#include "client/report/report.h"
#include "client/report/table.h"
#include "client/report/words.h"

/* Boxes that are alike share a line. Should each have a reason of its own, the list is cut. */
#define MAX_BOX_LINES 24

struct printer {
	FILE *out;
	const struct pmg_machine *machine;
	const struct pmg_caches *caches;
	const struct pmg_boxes *boxes;
	unsigned *numbers; /* room for a number for each CPU or box */
	bool failed;
};

static void add_ranges(struct printer *p, struct pmg_table *table, const char *prefix, size_t n)
{
	char *ranges PMG_AUTO_FREE = pmg_format_ranges(p->numbers, n);

	p->failed |= !ranges;
	pmg_table_cell(table, "%s%s", prefix, ranges && n ? ranges : "none");
}

/* No counter has this scope, but CPUs are listed by it in the same way. */
#define NUMA_NODE PMG_N_SCOPES

static uint32_t domain_of(const struct pmg_cpu *cpu, unsigned scope)
{
	return scope == NUMA_NODE ? cpu->node : cpu->domain[scope];
}

static size_t count_numa_nodes(const struct pmg_machine *machine)
{
	struct wire_cpuset nodes = { 0 };

	for (size_t i = 0; i < machine->n_cpus; i++)
		wire_cpuset_add(&nodes, machine->cpus[i].node);
	return wire_cpuset_count(&nodes);
}

/* A row for each domain of @scope, with its CPUs. */
static void add_domains(struct printer *p, struct pmg_table *table, unsigned scope)
{
	const struct pmg_machine *machine = p->machine;
	const char *noun = scope == NUMA_NODE ? "NUMA node" : pmg_scope_noun(scope, 1);

	for (uint64_t id = 0, next; id <= UINT32_MAX; id = next) {
		size_t n = 0;
		next = UINT64_MAX;
		for (size_t i = 0; i < machine->n_cpus; i++) {
			uint32_t domain = domain_of(&machine->cpus[i], scope);
			if (domain == id)
				p->numbers[n++] = machine->cpus[i].domain[PMG_SCOPE_CPU];
			else if (domain > id && domain < next)
				next = domain;
		}
		if (n) {
			pmg_table_cell(table, "%c%s %u", toupper(noun[0]), noun + 1, (unsigned)id);
			add_ranges(p, table, n == 1 ? "CPU " : "CPUs ", n);
		}
	}
}

/* Only where a unit counts by them do reports name dies and L3 caches. */
static bool is_counted_by(const struct pmg_machine *machine, enum pmg_scope scope)
{
	for_each_unit (unit, &machine->pmu)
		if (unit->scope == scope)
			return true;
	return false;
}

static void add_cache_sizes(struct pmg_table *table, const struct pmg_caches *caches)
{
	for (size_t i = 0; i < PMG_CACHE_LEVELS; i++) {
		size_t kib = caches->bytes[i] / 1024;

		if (!kib)
			continue;
		pmg_table_cell(table, "L%zu size", i + 1);
		if (kib < 1024)
			pmg_table_cell(table, "%zu KiB each", kib);
		else
			pmg_table_cell(table, "%g MiB each", (double)kib / 1024);
	}
}

static void add_caller(struct printer *p, struct pmg_table *table)
{
	const struct pmg_machine *machine = p->machine;
	char grants[PMG_GRANTS_TEXT_SIZE];
	size_t n = 0;

	pmg_table_cell(table, "Your grants");
	pmg_table_cell(table, "%s",
		       machine->grants
			       ? pmg_grants_text(machine->grants, grants)
			       : "none; an administrator gives them in the daemon's configuration");

	for (size_t i = 0; i < machine->n_cpus; i++)
		if (machine->cpus[i].allowed)
			p->numbers[n++] = machine->cpus[i].domain[PMG_SCOPE_CPU];
	pmg_table_cell(table, "Your CPUs");
	add_ranges(p, table, "", n);
}

static void print_machine(struct printer *p)
{
	const struct pmg_machine *machine = p->machine;
	const size_t sockets = machine->n_domains[PMG_SCOPE_SOCKET];
	const size_t cores = machine->n_domains[PMG_SCOPE_CORE];
	const size_t caches = machine->n_domains[PMG_SCOPE_L3];
	const size_t nodes = count_numa_nodes(machine);
	struct pmg_table *table = pmg_table_new("lw");

	pmg_table_cell(table, "Source");
	pmg_table_cell(table, "%s %s%s", machine->source, machine->release,
		       pmg_is_simulated(machine->source) ? ": this machine is SIMULATED" : "");
	pmg_table_cell(table, "Processor");
	pmg_table_cell(table, "%s", machine->pmu.brand);
	pmg_table_cell(table, "Model");
	if (*machine->arch)
		pmg_table_cell(table,
			       machine->pmu.base_hz ? "%s (%s), nominally %.2f GHz" : "%s (%s)",
			       machine->pmu.model->title, machine->arch,
			       (double)machine->pmu.base_hz * 1e-9);
	else
		pmg_table_cell(table, "not supported: the daemon knows no counters of this CPU");
	pmg_table_cell(table, "Topology");
	pmg_table_cell(table, "%zu %s, %zu NUMA node%s, %zu %s, %zu %s, %zu %s", sockets,
		       pmg_scope_noun(PMG_SCOPE_SOCKET, sockets), nodes, nodes == 1 ? "" : "s",
		       caches, pmg_scope_noun(PMG_SCOPE_L3, caches), cores,
		       pmg_scope_noun(PMG_SCOPE_CORE, cores), machine->n_cpus,
		       pmg_scope_noun(PMG_SCOPE_CPU, machine->n_cpus));
	add_cache_sizes(table, p->caches);
	add_domains(p, table, PMG_SCOPE_SOCKET);
	if (nodes != sockets)
		add_domains(p, table, NUMA_NODE);
	if (is_counted_by(machine, PMG_SCOPE_DIE))
		add_domains(p, table, PMG_SCOPE_DIE);
	if (caches != sockets || is_counted_by(machine, PMG_SCOPE_L3))
		add_domains(p, table, PMG_SCOPE_L3);
	add_caller(p, table);
	p->failed |= pmg_table_print(table, p->out, 0) < 0;
}

/* The tables have room for the boxes of the largest part. That this one has fewer is no fault. */
static bool is_on_chip(const struct pmg_box_info *box)
{
	return box->state != WIRE_BOX_LACKING && box->state != WIRE_BOX_PHANTOM;
}

static void print_units(struct printer *p)
{
	static const char *const headings[] = { "Unit", "Scope", "Live boxes", "Grant",
						"Counters" };
	struct pmg_table *table = pmg_table_new("llrlw");

	for (size_t i = 0; i < PMG_COUNT(headings); i++)
		pmg_table_cell(table, "%s", headings[i]);

	for (unsigned id = 0; id < PMG_MAX_UNITS; id++) {
		const struct pmg_unit *unit = pmg_pmu_unit(&p->machine->pmu, id);
		size_t all = 0, live = 0;
		if (!unit || pmg_unit_absent(unit))
			continue;
		for (size_t i = 0; i < p->boxes->n; i++) {
			const struct pmg_box_info *box = &p->boxes->box[i];
			if (box->unit->id != id || !is_on_chip(box))
				continue;
			all++;
			if (box->state == WIRE_BOX_LIVE)
				live++;
		}
		if (!all)
			continue;
		pmg_table_cell(table, "%s", unit->name);
		pmg_table_cell(table, "%s", pmg_scope_names[unit->scope]);
		pmg_table_cell(table, "%zu of %zu", live, all);
		pmg_table_cell(table, "%s%s", pmg_grant_name(unit->grant),
			       p->machine->grants & unit->grant ? "" : " (not yours)");
		char counters[PMG_COUNTERS_SIZE];
		pmg_format_counters(unit, unit->counters, counters);
		pmg_table_cell(table, "%s", *counters ? counters : "none");
	}
	fputc('\n', p->out);
	p->failed |= pmg_table_print(table, p->out, 0) < 0;
}

/* Boxes that differ only in their domain compare equal. */
static int compare_boxes(const void *left, const void *right)
{
	const struct pmg_box_info *a = left, *b = right;

	if (a->unit->id != b->unit->id)
		return (int)a->unit->id - (int)b->unit->id;
	if (a->state != b->state)
		return (int)b->state - (int)a->state;
	if (a->instance != b->instance)
		return (int)a->instance - (int)b->instance;
	return strverscmp(a->reason, b->reason);
}

/* Adds one line for @boxes[0] and those like it, and returns their number. */
static size_t add_alike(struct printer *p, struct pmg_table *table,
			const struct pmg_box_info *boxes, size_t n_boxes)
{
	const struct pmg_unit *unit = boxes->unit;
	size_t n = 0;

	for (; n < n_boxes && compare_boxes(boxes, &boxes[n]) == 0; n++)
		p->numbers[n] = boxes[n].domain;

	char *ranges PMG_AUTO_FREE = pmg_format_ranges(p->numbers, n);
	p->failed |= !ranges;
	pmg_table_cell(table, unit->n_instances ? "%s %u" : "%s", unit->name, boxes->instance);
	pmg_table_cell(table, "%s", pmg_box_state_name(boxes->state));
	pmg_table_cell(table, "%s %s: %s", pmg_scope_noun(unit->scope, n), ranges ? ranges : "",
		       pmg_box_reason(boxes));
	return n;
}

static void print_exceptions(struct printer *p)
{
	struct pmg_box_info *sorted PMG_AUTO_FREE = calloc(p->boxes->n + 1, sizeof(*sorted));
	size_t n = 0, shown = 0;

	p->failed |= !sorted;
	for (size_t i = 0; sorted && i < p->boxes->n; i++)
		if (p->boxes->box[i].state != WIRE_BOX_LIVE && is_on_chip(&p->boxes->box[i]))
			sorted[n++] = p->boxes->box[i];
	if (!n)
		return;
	qsort(sorted, n, sizeof(*sorted), compare_boxes);

	struct pmg_table *table = pmg_table_new("llw");
	pmg_table_cell(table, "Box");
	pmg_table_cell(table, "State");
	pmg_table_cell(table, "Where and why");
	for (size_t lines = 0; shown < n && lines < MAX_BOX_LINES; lines++)
		shown += add_alike(p, table, sorted + shown, n - shown);

	fputc('\n', p->out);
	p->failed |= pmg_table_print(table, p->out, 0) < 0;
	if (shown < n)
		fprintf(p->out, "and %zu more; --format json lists them all\n", n - shown);
}

int pmg_info_text(FILE *out, const struct pmg_machine *machine, const struct pmg_caches *caches,
		  const struct pmg_boxes *boxes)
{
	unsigned *numbers PMG_AUTO_FREE = calloc(machine->n_cpus + boxes->n + 1, sizeof(*numbers));
	struct printer p = {
		.out = out, .machine = machine, .caches = caches, .boxes = boxes, .numbers = numbers
	};
	if (!numbers)
		return -ENOMEM;

	print_machine(&p);
	if (*machine->arch)
		print_units(&p);
	print_exceptions(&p);
	if (ferror(out))
		return -EIO;
	return p.failed ? -ENOMEM : 0;
}
