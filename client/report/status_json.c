#include "client/report/json.h"
#include "client/report/report.h"
#include "client/source/daemon/activity.h"

static json_t *describe_holder(const struct pmg_machine *machine,
			       const struct pmg_activity *activity, const struct pmg_holder *holder)
{
	const struct wire_holder *wire = &holder->wire;
	json_t *units = json_array();

	for (unsigned id = 0; id < PMG_MAX_UNITS; id++)
		if ((wire->units & PMG_BIT(id)) && machine->pmu.units[id].name)
			pmg_json_append(&units, json_string(machine->pmu.units[id].name));

	return json_pack("{so sI so sI ss sb sf so so sI}", "id",
			 wire->id ? json_integer((json_int_t)wire->id) : json_null(), "uid",
			 (json_int_t)wire->uid, "user", pmg_json_text(holder->user), "pid",
			 (json_int_t)wire->pid, "state", pmg_holder_state(activity, holder),
			 "background", (wire->flags & WIRE_ACQUIRE_BACKGROUND) != 0, "seconds",
			 (double)wire->age_ns / 1e9, "cpus", pmg_json_text(holder->cpus), "units",
			 units, "counters", (json_int_t)wire->n_counters);
}

static json_t *name_counters(const struct pmg_unit *unit, unsigned instance, uint32_t set)
{
	json_t *names = json_array();
	char name[PMG_COUNTER_NAME_SIZE];

	for (unsigned i = 0; i < PMG_MAX_COUNTERS; i++)
		if ((set & PMG_BIT(i)) && pmg_bank_of(unit, i))
			pmg_json_append(&names,
					json_string(pmg_counter_name(unit, instance, i, name)));
	return names;
}

static json_t *describe_box(const struct pmg_unit *unit, const struct wire_usage *box)
{
	return json_pack("{ss ss si si so so so so}", "unit", unit->name, "scope",
			 pmg_scope_names[unit->scope], "id", box->domain, "instance", box->instance,
			 "free", name_counters(unit, box->instance, box->free), "leased",
			 name_counters(unit, box->instance, box->leased), "background",
			 name_counters(unit, box->instance, box->background), "outside",
			 name_counters(unit, box->instance, box->outside));
}

static json_t *describe_caller(const struct pmg_machine *machine,
			       const struct pmg_activity *activity)
{
	json_t *caller = pmg_json_caller(machine);
	json_t *more =
		json_pack("{so so sb}", "cgroup", pmg_json_text(activity->cgroup), "refusal",
			  *activity->refusal ? pmg_json_text(activity->refusal) : json_null(),
			  "background", (activity->flags & WIRE_HEALTH_BACKGROUND) != 0);

	if (json_object_update(caller, more) < 0) {
		json_decref(caller);
		caller = NULL;
	}
	json_decref(more);
	return caller;
}

int pmg_status_json(FILE *out, const struct pmg_machine *machine,
		    const struct pmg_activity *activity)
{
	json_t *leases = json_array(), *boxes = json_array();

	for (size_t i = 0; i < activity->n_holders; i++)
		pmg_json_append(&leases, describe_holder(machine, activity, &activity->holders[i]));
	for (size_t i = 0; i < activity->n_boxes; i++) {
		const struct wire_usage *box = &activity->boxes[i];
		pmg_json_append(&boxes, describe_box(&machine->pmu.units[box->unit], box));
	}

	return pmg_json_print(out, json_pack("{si so sb so so so}", "format", PMG_RESULT_FORMAT,
					     "source", pmg_json_text(machine->source), "paused",
					     (activity->flags & WIRE_HEALTH_PAUSED) != 0, "caller",
					     describe_caller(machine, activity), "leases", leases,
					     "boxes", boxes));
}
