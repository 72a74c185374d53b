/* Which groups the caller cannot measure. Groups with the same obstacle share a finding. */
#include <string.h>

#include "client/cli/doctor/doctor.h"

#define MAX_OBSTACLES 8

struct obstacle {
	char why[256];
	char groups[512];
};

/* Leaves @why empty if every event can be counted. */
static void check_events(const struct pmg_group *group, const struct pmg_machine *machine,
			 const struct pmg_boxes *boxes, unsigned when_alone, char *why, size_t size)
{
	char text[PMG_GRANTS_TEXT_SIZE];
	unsigned missing = 0;

	for (size_t i = 0; i < group->events.count; i++) {
		const struct pmg_event *event = &group->events.items[i];
		const struct pmg_unit *unit = pmg_pmu_unit(&machine->pmu, event->unit);

		if (!unit || pmg_event_is_software(event))
			continue;
		if (!pmg_unit_works(boxes, unit->id))
			snprintf(why, size, "the unit '%s' is absent or does not work", unit->name);
		missing |= pmg_grants_for(unit, event->setting.config) & ~machine->grants;
	}
	if (*why) /* no grant would help */
		return;
	if (missing & ~when_alone)
		snprintf(why, size, "you lack the grant '%s'", pmg_grants_text(missing, text));
	else if (missing)
		snprintf(why, size,
			 "you have '%s' only on a socket where no other user's job has a CPU",
			 pmg_grants_text(missing, text));
}

static void add_to(struct obstacle *obstacles, const char *why, const char *group)
{
	struct obstacle *it = obstacles;

	while (it < obstacles + MAX_OBSTACLES && *it->why && strcmp(it->why, why) != 0)
		it++;
	if (it == obstacles + MAX_OBSTACLES)
		return;

	size_t length = strlen(it->groups);
	snprintf(it->why, sizeof(it->why), "%s", why);
	snprintf(it->groups + length, sizeof(it->groups) - length, "%s%s", length ? ", " : "",
		 group);
}

void examine_groups(struct findings *findings, const struct pmg_machine *machine,
		    const struct pmg_boxes *boxes, const struct pmg_activity *activity)
{
	struct pmg_group_files files PMG_CLEANUP(pmg_group_files_clear) = { 0 };
	struct obstacle obstacles[MAX_OBSTACLES] = { 0 };
	struct pmg_error err;

	if (pmg_group_files_find(machine->pmu.model, &files, &err) < 0)
		return;
	for (size_t i = 0; i < files.count; i++) {
		struct pmg_group *group PMG_CLEANUP(pmg_group_freep) = NULL;
		char why[sizeof(obstacles->why)] = "";
		int r = pmg_group_read(machine->pmu.model, files.items[i].path, &group, &err);

		if (r == 0)
			check_events(group, machine, boxes, activity->when_alone, why, sizeof(why));
		else
			snprintf(why, sizeof(why), "%s; 'pmugate groups NAME' says why",
				 r == -EOPNOTSUPP ? "not for this CPU" : "the file has an error");
		if (*why)
			add_to(obstacles, why, files.items[i].name);
	}
	for (size_t i = 0; i < MAX_OBSTACLES && *obstacles[i].why; i++)
		finding_add(findings, LEVEL_NOTE, "groups", "%s: %s", obstacles[i].groups,
			    obstacles[i].why);
}
