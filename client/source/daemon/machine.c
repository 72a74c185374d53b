#include "client/source/daemon/machine.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Between arrays, of which @from need not end in NUL. */
#define COPY_TEXT(to, from)              \
	snprintf(to, sizeof(to), "%.*s", \
		 (int)(sizeof(to) < sizeof(from) ? sizeof(to) : sizeof(from)) - 1, from)

static int parse_cpus(const struct pmg_reply *reply, struct pmg_machine *machine,
		      struct pmg_error *err)
{
	struct wire_cpuset seen[PMG_N_SCOPES] = { 0 };

	for (size_t i = 0; i < machine->n_cpus; i++) {
		struct pmg_cpu *cpu = &machine->cpus[i];
		struct wire_cpu record;
		pmg_reply_record(reply, WIRE_CPUS, i, &record);

		if (i && record.domain[PMG_SCOPE_CPU] <= cpu[-1].domain[PMG_SCOPE_CPU])
			return pmg_malformed(err, "CPUs are out of order");
		if (record.node >= WIRE_MAX_CPUS)
			return pmg_malformed(err, "a NUMA node's number is too high");
		cpu->node = record.node;
		cpu->allowed = record.flags & WIRE_CPU_ALLOWED;

		for (unsigned scope = 0; scope < PMG_N_SCOPES; scope++) {
			uint32_t id = record.domain[scope];
			if (id >= WIRE_MAX_CPUS)
				return pmg_malformed(err, "a domain's number is too high");
			cpu->domain[scope] = id;
			if (!wire_cpuset_has(&seen[scope], id))
				machine->n_domains[scope]++;
			wire_cpuset_add(&seen[scope], id);
		}
	}
	return 0;
}

/* A machine can have more counters than the nominal part: without SMT, a core has twice as many. */
static void fit_counter(struct pmg_unit *unit, const struct wire_counter *record)
{
	struct pmg_bank *bank = NULL;

	for (struct pmg_bank *b = unit->banks; b < unit->banks + PMG_MAX_BANKS; b++)
		if (b->name && b->first <= record->counter && (!bank || b->first > bank->first))
			bank = b;
	if (!bank)
		return;

	if (bank->count <= record->counter - bank->first)
		bank->count = record->counter - bank->first + 1;
	bank->bits = record->bits;
	bank->scale = record->scale;
	bank->has_rdpru &= record->has_rdpru != 0;
	unit->counters |= 1U << record->counter;
}

static int parse_units(const struct pmg_reply *reply, struct pmg_machine *machine,
		       struct pmg_error *err)
{
	struct pmg_unit *units = machine->pmu.units;

	for (unsigned id = 0; id < PMG_MAX_UNITS; id++)
		units[id].counters = 0;

	for (size_t i = 0; i < reply->sections[WIRE_COUNTERS].count; i++) {
		struct wire_counter record;
		pmg_reply_record(reply, WIRE_COUNTERS, i, &record);
		if (record.unit >= PMG_MAX_UNITS || record.counter >= PMG_MAX_COUNTERS ||
		    record.bits > 64 || !isfinite(record.scale) || record.scale < 0)
			return pmg_malformed(err, "an impossible counter");
		fit_counter(&units[record.unit], &record);
	}

	for (size_t i = 0; i < reply->sections[WIRE_UNITS].count; i++) {
		struct wire_unit record;
		pmg_reply_record(reply, WIRE_UNITS, i, &record);
		if (record.unit >= PMG_MAX_UNITS)
			return pmg_malformed(err, "an impossible unit");
		machine->instances[record.unit] = record.instances;
		units[record.unit].missing = record.missing;
		units[record.unit].optional = record.flags & WIRE_UNIT_ABSENT;
		if (record.flags & WIRE_UNIT_OF_DIE)
			units[record.unit].scope = PMG_SCOPE_DIE;
	}
	pmg_core_fit_wrap(&units[PMG_UNIT_CORE]);
	return 0;
}

static void parse_identity(const struct pmg_reply *reply, struct pmg_machine *machine)
{
	struct wire_machine record;
	pmg_reply_record(reply, WIRE_MACHINE, 0, &record);

	COPY_TEXT(machine->source, record.source);
	COPY_TEXT(machine->release, record.release);
	COPY_TEXT(machine->arch, record.arch);
	COPY_TEXT(machine->host, record.host);
	machine->daemon = record.instance;
	machine->node = record.node;
	machine->grants = record.grants;
	machine->watchdog = record.flags & WIRE_MACHINE_WATCHDOG;
	machine->rdpmc_for_all = record.flags & WIRE_MACHINE_RDPMC_FOR_ALL;

	const struct pmg_model *model = pmg_model_find(machine->arch);
	pmg_pmu_nominal(&machine->pmu, model ? model : pmg_model_find("intel"));
	COPY_TEXT(machine->pmu.brand, record.brand);
	machine->pmu.base_hz = record.base_hz;
}

int pmg_machine_parse(const struct pmg_reply *reply, struct pmg_machine **out,
		      struct pmg_error *err)
{
	size_t n_cpus = reply->sections[WIRE_CPUS].count;
	if (reply->sections[WIRE_MACHINE].count != 1 || n_cpus > WIRE_MAX_CPUS)
		return pmg_malformed(err, "the greeting describes no machine");

	struct pmg_machine *machine PMG_AUTO_FREE =
		calloc(1, sizeof(*machine) + n_cpus * sizeof(machine->cpus[0]));
	if (!machine)
		return pmg_no_memory(err);
	machine->n_cpus = n_cpus;

	parse_identity(reply, machine);
	int r = parse_cpus(reply, machine, err);
	if (r < 0)
		return r;
	r = parse_units(reply, machine, err);
	if (r < 0)
		return r;

	*out = PMG_TAKE(machine);
	return 0;
}

int pmg_boxes_parse(const struct pmg_reply *reply, const struct pmg_machine *machine,
		    struct pmg_boxes **out, struct pmg_error *err)
{
	size_t n = reply->sections[WIRE_BOXES].count;
	size_t text_size = pmg_reply_text_size(reply);

	/* The reasons follow the boxes in the same block. */
	struct pmg_boxes *boxes PMG_AUTO_FREE =
		calloc(1, sizeof(*boxes) + n * sizeof(boxes->box[0]) + text_size + 1);
	if (!boxes)
		return pmg_no_memory(err);
	char *text = memcpy(&boxes->box[n], pmg_reply_text(reply, 0), text_size);

	for (size_t i = 0; i < n; i++) {
		struct wire_box record;
		pmg_reply_record(reply, WIRE_BOXES, i, &record);
		if (record.unit >= PMG_MAX_UNITS || record.domain >= WIRE_MAX_CPUS ||
		    !pmg_reply_text(reply, record.reason))
			return pmg_malformed(err, "an impossible box");

		const struct pmg_unit *unit = &machine->pmu.units[record.unit];
		if (!unit->name)
			continue;
		boxes->box[boxes->n++] = (struct pmg_box_info){
			.unit = unit,
			.state = record.state < WIRE_BOX_FAILED ? record.state : WIRE_BOX_FAILED,
			.domain = record.domain,
			.instance = record.instance,
			.reason = text + record.reason,
		};
	}
	*out = PMG_TAKE(boxes);
	return 0;
}
