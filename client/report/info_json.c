#include "client/report/json.h"
#include "client/report/report.h"
#include "client/report/words.h"

static json_t *describe_topology(const struct pmg_machine *machine)
{
	json_t *cpus = json_array();

	for (size_t i = 0; i < machine->n_cpus; i++) {
		const uint32_t *domain = machine->cpus[i].domain;
		pmg_json_append(
			&cpus, json_pack("{si si si si si si}", "cpu", domain[PMG_SCOPE_CPU],
					 "core", domain[PMG_SCOPE_CORE], "l3", domain[PMG_SCOPE_L3],
					 "die", domain[PMG_SCOPE_DIE], "socket",
					 domain[PMG_SCOPE_SOCKET], "node", machine->cpus[i].node));
	}
	return cpus;
}

json_t *pmg_json_caller(const struct pmg_machine *machine)
{
	json_t *grants = json_array(), *cpus = json_array();

	for (unsigned i = 0; i < PMG_N_GRANTS; i++)
		if (machine->grants & 1U << i)
			pmg_json_append(&grants, json_string(pmg_grant_names[i]));
	for (size_t i = 0; i < machine->n_cpus; i++)
		if (machine->cpus[i].allowed)
			pmg_json_append(&cpus,
					json_integer(machine->cpus[i].domain[PMG_SCOPE_CPU]));
	return json_pack("{so so}", "grants", grants, "cpus", cpus);
}

static json_t *describe_unit(const struct pmg_unit *unit, const struct pmg_boxes *boxes)
{
	json_t *counters = json_array(), *states = json_array();

	for (unsigned i = 0; i < PMG_MAX_COUNTERS; i++) {
		const struct pmg_bank *bank = pmg_bank_of(unit, i);
		char name[PMG_COUNTER_NAME_SIZE];
		if (bank && (unit->counters & PMG_BIT(i)))
			pmg_json_append(&counters, json_pack("{ss si}", "name",
							     pmg_counter_name(unit, 0, i, name),
							     "bits", bank->bits));
	}
	for (size_t i = 0; i < boxes->n; i++) {
		const struct pmg_box_info *box = &boxes->box[i];
		if (box->unit->id == unit->id)
			pmg_json_append(&states, json_pack("{si si ss so}", "id", box->domain,
							   "instance", box->instance, "state",
							   pmg_box_state_name(box->state), "reason",
							   pmg_json_text(pmg_box_reason(box))));
	}
	return json_pack("{ss ss ss ss so so}", "name", unit->name, "title", unit->title, "scope",
			 pmg_scope_names[unit->scope], "grant", pmg_grant_name(unit->grant),
			 "counters", counters, "boxes", states);
}

static json_t *describe_machine(const struct pmg_machine *machine)
{
	return json_pack("{so so sI sI sI sI}", "arch", pmg_json_text(machine->arch), "brand",
			 pmg_json_text(machine->pmu.brand), "base_hz",
			 (json_int_t)machine->pmu.base_hz, "sockets",
			 (json_int_t)machine->n_domains[PMG_SCOPE_SOCKET], "cores",
			 (json_int_t)machine->n_domains[PMG_SCOPE_CORE], "cpus",
			 (json_int_t)machine->n_cpus);
}

int pmg_info_json(FILE *out, const struct pmg_machine *machine, const struct pmg_boxes *boxes)
{
	json_t *units = json_array();

	for (unsigned id = 0; *machine->arch && id < PMG_MAX_UNITS; id++) {
		const struct pmg_unit *unit = pmg_pmu_unit(&machine->pmu, id);
		if (unit && !pmg_unit_absent(unit))
			pmg_json_append(&units, describe_unit(unit, boxes));
	}

	json_t *info = json_pack("{si so so so so so so}", "format", PMG_RESULT_FORMAT, "source",
				 pmg_json_text(machine->source), "release",
				 pmg_json_text(machine->release), "machine",
				 describe_machine(machine), "caller", pmg_json_caller(machine),
				 "units", units, "topology", describe_topology(machine));
	return pmg_json_print(out, info);
}
