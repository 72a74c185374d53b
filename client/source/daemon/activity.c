#include "client/source/daemon/activity.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>

char *pmg_user_name(uint32_t uid, char name[WIRE_NAME_SIZE])
{
	const struct passwd *user = getpwuid(uid);

	if (user)
		snprintf(name, WIRE_NAME_SIZE, "%s", user->pw_name);
	else
		snprintf(name, WIRE_NAME_SIZE, "%" PRIu32, uid);
	return name;
}

bool pmg_holder_cpus(const char *list, struct wire_cpuset *cpus)
{
	for (unsigned long least = 0; *list;) {
		char *end;
		unsigned long first = strtoul(list, &end, 10);
		unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;

		if (end == list || first < least || last < first || last >= WIRE_MAX_CPUS)
			return false;
		for (unsigned cpu = first; cpu <= last; cpu++)
			wire_cpuset_add(cpus, cpu);
		least = last + 1;
		list = end + (*end == ',');
	}
	return true;
}

const char *pmg_holder_state(const struct pmg_activity *activity, const struct pmg_holder *holder)
{
	if (!holder->wire.id)
		return "waiting";
	if (!holder->wire.n_yielded)
		return "counting";
	return activity->flags & WIRE_HEALTH_PAUSED ? "paused" : "yielded";
}

static int parse_health(struct pmg_activity *activity, struct pmg_error *err)
{
	const struct pmg_reply *reply = &activity->reply;
	struct wire_health record;

	if (reply->sections[WIRE_HEALTH].count != 1)
		return pmg_malformed(err, "the status does not describe the daemon");
	pmg_reply_record(reply, WIRE_HEALTH, 0, &record);

	activity->flags = record.flags;
	activity->rdpmc = record.rdpmc;
	activity->refusal = pmg_reply_text(reply, record.refusal);
	activity->cgroup = pmg_reply_text(reply, record.cgroup);
	activity->job = pmg_reply_text(reply, record.job);
	activity->when_alone = record.when_alone;
	activity->series = record.series;
	if (!activity->refusal || !activity->cgroup || !activity->job)
		return pmg_malformed(err, "a reason lies outside the text");
	return 0;
}

static int compare_holders(const void *left, const void *right)
{
	const struct wire_holder *a = &((const struct pmg_holder *)left)->wire;
	const struct wire_holder *b = &((const struct pmg_holder *)right)->wire;

	if (a->uid != b->uid)
		return a->uid < b->uid ? -1 : 1;
	return (a->age_ns < b->age_ns) - (a->age_ns > b->age_ns);
}

static int parse_holders(struct pmg_activity *activity, struct pmg_error *err)
{
	const struct pmg_reply *reply = &activity->reply;
	size_t n = activity->n_holders = reply->sections[WIRE_HOLDERS].count;
	struct pmg_holder *holders = activity->holders = calloc(n + 1, sizeof(*holders));
	struct wire_cpuset cpus = { 0 };

	activity->users = calloc(n + 1, sizeof(*activity->users));
	if (!holders || !activity->users)
		return pmg_no_memory(err);

	for (size_t i = 0; i < n; i++) {
		pmg_reply_record(reply, WIRE_HOLDERS, i, &holders[i].wire);
		holders[i].cpus = pmg_reply_text(reply, holders[i].wire.cpus);
		holders[i].job = pmg_reply_text(reply, holders[i].wire.job) ?: "";
		if (!holders[i].cpus || !pmg_holder_cpus(holders[i].cpus, &cpus))
			return pmg_malformed(err, "a lease has no list of CPUs");
	}
	qsort(holders, n, sizeof(*holders), compare_holders);

	for (size_t i = 0; i < n; i++) {
		uint32_t uid = holders[i].wire.uid;
		holders[i].user = i && uid == holders[i - 1].wire.uid
					  ? holders[i - 1].user
					  : pmg_user_name(uid, activity->users[i]);
	}
	return 0;
}

static int parse_boxes(struct pmg_activity *activity, const struct pmg_machine *machine,
		       struct pmg_error *err)
{
	size_t n = activity->reply.sections[WIRE_USAGE].count;

	activity->boxes = calloc(n + 1, sizeof(*activity->boxes));
	if (!activity->boxes)
		return pmg_no_memory(err);

	for (size_t i = 0; i < n; i++) {
		struct wire_usage record;
		pmg_reply_record(&activity->reply, WIRE_USAGE, i, &record);
		if (record.unit >= PMG_MAX_UNITS || record.domain >= WIRE_MAX_CPUS)
			return pmg_malformed(err, "an impossible box");
		if (machine->pmu.units[record.unit].name)
			activity->boxes[activity->n_boxes++] = record;
	}
	return 0;
}

int pmg_activity_parse(struct pmg_reply *reply, const struct pmg_machine *machine,
		       struct pmg_activity **out, struct pmg_error *err)
{
	struct pmg_activity *activity PMG_CLEANUP(pmg_activity_freep) =
		calloc(1, sizeof(*activity));
	if (!activity)
		return pmg_no_memory(err);
	activity->reply = *reply;
	*reply = (struct pmg_reply){ 0 };

	int r = parse_health(activity, err);
	if (r == 0)
		r = pmg_batch_jobs_parse(&activity->reply, &activity->jobs, err);
	if (r == 0)
		r = parse_holders(activity, err);
	if (r == 0)
		r = parse_boxes(activity, machine, err);
	if (r == 0)
		*out = PMG_TAKE(activity);
	return r;
}

void pmg_activity_free(struct pmg_activity *activity)
{
	if (!activity)
		return;

	pmg_reply_clear(&activity->reply);
	free(activity->holders);
	free(activity->boxes);
	free(activity->users);
	pmg_batch_jobs_clear(&activity->jobs);
	free(activity);
}
