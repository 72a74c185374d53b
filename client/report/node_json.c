#include "client/report/node.h"
#include "client/report/words.h"

#define NODE_FORMAT 1

static void begin_document(struct pmg_json *json, const struct pmg_machine *machine)
{
	pmg_json_object(json, NULL);
	pmg_json_unsigned(json, "format", NODE_FORMAT);
	pmg_json_string(json, "source", machine->source);
}

/* Leaves the object open. */
static void begin_caller(struct pmg_json *json, const struct pmg_machine *machine)
{
	pmg_json_line(json);
	pmg_json_object(json, "caller");
	pmg_json_list(json, "grants");
	for (unsigned i = 0; i < PMG_N_GRANTS; i++)
		if (machine->grants & 1U << i)
			pmg_json_string(json, NULL, pmg_grant_names[i]);
	pmg_json_end(json);

	pmg_json_list(json, "cpus");
	for (size_t i = 0; i < machine->n_cpus; i++)
		if (machine->cpus[i].allowed)
			pmg_json_unsigned(json, NULL, machine->cpus[i].domain[PMG_SCOPE_CPU]);
	pmg_json_end(json);
}

/* info */

static void put_machine(struct pmg_json *json, const struct pmg_machine *machine)
{
	pmg_json_line(json);
	pmg_json_object(json, "machine");
	pmg_json_string(json, "arch", machine->arch);
	pmg_json_string(json, "brand", machine->pmu.brand);
	pmg_json_unsigned(json, "base_hz", machine->pmu.base_hz);
	pmg_json_unsigned(json, "sockets", machine->n_domains[PMG_SCOPE_SOCKET]);
	pmg_json_unsigned(json, "cores", machine->n_domains[PMG_SCOPE_CORE]);
	pmg_json_unsigned(json, "cpus", machine->n_cpus);
	pmg_json_end(json);
}

static void put_counters(struct pmg_json *json, const struct pmg_unit *unit)
{
	char name[PMG_COUNTER_NAME_SIZE];

	pmg_json_line(json);
	pmg_json_list(json, "counters");
	for (unsigned i = 0; i < PMG_MAX_COUNTERS; i++) {
		const struct pmg_bank *bank = pmg_bank_of(unit, i);
		if (!bank || !(unit->counters & PMG_BIT(i)))
			continue;
		pmg_json_row(json);
		pmg_json_string(json, "name", pmg_counter_name(unit, 0, i, name));
		pmg_json_unsigned(json, "bits", bank->bits);
		pmg_json_end(json);
	}
	pmg_json_end(json);
}

static void put_unit(struct pmg_json *json, const struct pmg_unit *unit,
		     const struct pmg_boxes *boxes)
{
	pmg_json_row(json);
	pmg_json_string(json, "name", unit->name);
	pmg_json_string(json, "title", unit->title);
	pmg_json_string(json, "scope", pmg_scope_names[unit->scope]);
	pmg_json_string(json, "grant", pmg_grant_name(unit->grant));
	put_counters(json, unit);

	pmg_json_line(json);
	pmg_json_list(json, "boxes");
	for (const struct pmg_box_info *box = boxes->box; box < boxes->box + boxes->n; box++) {
		if (box->unit->id != unit->id)
			continue;
		pmg_json_row(json);
		pmg_json_unsigned(json, "id", box->domain);
		pmg_json_unsigned(json, "instance", box->instance);
		pmg_json_string(json, "state", pmg_box_state_name(box->state));
		pmg_json_string(json, "reason", pmg_box_reason(box));
		pmg_json_end(json);
	}
	pmg_json_end(json);
	pmg_json_end(json);
}

static void put_cpu(struct pmg_json *json, const struct pmg_cpu *cpu)
{
	pmg_json_row(json);
	pmg_json_unsigned(json, "cpu", cpu->domain[PMG_SCOPE_CPU]);
	pmg_json_unsigned(json, "core", cpu->domain[PMG_SCOPE_CORE]);
	pmg_json_unsigned(json, "l3", cpu->domain[PMG_SCOPE_L3]);
	pmg_json_unsigned(json, "die", cpu->domain[PMG_SCOPE_DIE]);
	pmg_json_unsigned(json, "socket", cpu->domain[PMG_SCOPE_SOCKET]);
	pmg_json_unsigned(json, "node", cpu->node);
	pmg_json_end(json);
}

static void put_caches(struct pmg_json *json, const struct pmg_caches *caches)
{
	pmg_json_list(json, "caches");
	for (size_t i = 0; i < PMG_CACHE_LEVELS; i++) {
		if (!caches->bytes[i])
			continue;
		pmg_json_object(json, NULL);
		pmg_json_unsigned(json, "level", i + 1);
		pmg_json_unsigned(json, "bytes", caches->bytes[i]);
		pmg_json_end(json);
	}
	pmg_json_end(json);
}

void pmg_info_json(FILE *out, const struct pmg_machine *machine, const struct pmg_caches *caches,
		   const struct pmg_boxes *boxes)
{
	struct pmg_json json = { out, PMG_JSON_LINES };

	begin_document(&json, machine);
	pmg_json_string(&json, "release", machine->release);
	put_machine(&json, machine);
	put_caches(&json, caches);
	begin_caller(&json, machine);
	pmg_json_end(&json);

	pmg_json_line(&json);
	pmg_json_list(&json, "units");
	for (unsigned id = 0; *machine->arch && id < PMG_MAX_UNITS; id++) {
		const struct pmg_unit *unit = pmg_pmu_unit(&machine->pmu, id);
		if (unit && !pmg_unit_absent(unit))
			put_unit(&json, unit, boxes);
	}
	pmg_json_end(&json);

	pmg_json_line(&json);
	pmg_json_list(&json, "topology");
	for (size_t i = 0; i < machine->n_cpus; i++)
		put_cpu(&json, &machine->cpus[i]);
	pmg_json_end(&json);
	pmg_json_end(&json);
}

/* status */

static void put_holder(struct pmg_json *json, const struct pmg_machine *machine,
		       const struct pmg_activity *activity, const struct pmg_holder *holder)
{
	const struct wire_holder *wire = &holder->wire;

	pmg_json_row(json);
	if (wire->id)
		pmg_json_unsigned(json, "id", wire->id);
	else
		pmg_json_null(json, "id");
	pmg_json_unsigned(json, "uid", wire->uid);
	pmg_json_string(json, "user", holder->user);
	pmg_json_string(json, "job", *holder->job ? holder->job : NULL);
	pmg_json_signed(json, "pid", wire->pid);
	pmg_json_string(json, "state", pmg_holder_state(activity, holder));
	pmg_json_bool(json, "background", wire->flags & WIRE_ACQUIRE_BACKGROUND);
	pmg_json_real(json, "seconds", (double)wire->age_ns / 1e9);
	pmg_json_string(json, "cpus", holder->cpus);

	pmg_json_list(json, "units");
	for (unsigned id = 0; id < PMG_MAX_UNITS; id++)
		if ((wire->units & PMG_BIT(id)) && machine->pmu.units[id].name)
			pmg_json_string(json, NULL, machine->pmu.units[id].name);
	pmg_json_end(json);
	pmg_json_unsigned(json, "counters", wire->n_counters);
	pmg_json_end(json);
}

static void put_counter_names(struct pmg_json *json, const char *key, const struct pmg_unit *unit,
			      unsigned instance, uint32_t set)
{
	char name[PMG_COUNTER_NAME_SIZE];

	pmg_json_list(json, key);
	for (unsigned i = 0; i < PMG_MAX_COUNTERS; i++)
		if ((set & PMG_BIT(i)) && pmg_bank_of(unit, i))
			pmg_json_string(json, NULL, pmg_counter_name(unit, instance, i, name));
	pmg_json_end(json);
}

static void put_usage(struct pmg_json *json, const struct pmg_unit *unit,
		      const struct wire_usage *box)
{
	pmg_json_row(json);
	pmg_json_string(json, "unit", unit->name);
	pmg_json_string(json, "scope", pmg_scope_names[unit->scope]);
	pmg_json_unsigned(json, "id", box->domain);
	pmg_json_unsigned(json, "instance", box->instance);
	put_counter_names(json, "free", unit, box->instance, box->free);
	put_counter_names(json, "leased", unit, box->instance, box->leased);
	put_counter_names(json, "background", unit, box->instance, box->background);
	put_counter_names(json, "outside", unit, box->instance, box->outside);
	pmg_json_end(json);
}

static void put_job(struct pmg_json *json, const struct pmg_batch_job *job)
{
	pmg_json_row(json);
	pmg_json_string(json, "id", job->id);
	pmg_json_unsigned(json, "uid", job->uid);
	pmg_json_string(json, "user", job->user);
	pmg_json_string(json, "cpus", job->cpu_list);
	pmg_json_string(json, "cgroup", job->cgroup);
	pmg_json_end(json);
}

void pmg_status_json(FILE *out, const struct pmg_machine *machine,
		     const struct pmg_activity *activity)
{
	struct pmg_json json = { out, PMG_JSON_LINES };

	begin_document(&json, machine);
	pmg_json_bool(&json, "paused", activity->flags & WIRE_HEALTH_PAUSED);
	pmg_json_bool(&json, "draining", activity->flags & WIRE_HEALTH_DRAINING);
	begin_caller(&json, machine);
	pmg_json_string(&json, "cgroup", activity->cgroup);
	pmg_json_string(&json, "job", *activity->job ? activity->job : NULL);
	pmg_json_string(&json, "refusal", *activity->refusal ? activity->refusal : NULL);
	pmg_json_bool(&json, "background", activity->flags & WIRE_HEALTH_BACKGROUND);
	pmg_json_end(&json);

	pmg_json_line(&json);
	pmg_json_list(&json, "jobs");
	for (size_t i = 0; i < activity->jobs.n; i++)
		put_job(&json, &activity->jobs.items[i]);
	pmg_json_end(&json);

	pmg_json_line(&json);
	pmg_json_list(&json, "leases");
	for (size_t i = 0; i < activity->n_holders; i++)
		put_holder(&json, machine, activity, &activity->holders[i]);
	pmg_json_end(&json);

	pmg_json_line(&json);
	pmg_json_list(&json, "boxes");
	for (size_t i = 0; i < activity->n_boxes; i++)
		put_usage(&json, &machine->pmu.units[activity->boxes[i].unit], &activity->boxes[i]);
	pmg_json_end(&json);
	pmg_json_end(&json);
}
