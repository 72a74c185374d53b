/* The requests that only describe: the machine, its boxes, and who holds what. */
#include "accessd/device.h"
#include "accessd/machine/kernel.h"
#include "accessd/server/daemon.h"

static void add_machine(struct reply *reply, const struct daemon *daemon, unsigned grants)
{
	const struct node *node = &daemon->node;
	const struct pmg_pmu *pmu = &node->pmu;
	struct wire_machine machine = { .release = PMG_VERSION,
					.instance = node->instance,
					.node = node->id,
					.base_hz = pmu->base_hz,
					.grants = grants };

	if (kernel_watchdog_on())
		machine.flags |= WIRE_MACHINE_WATCHDOG;
	if (rdpmc_setting(&daemon->rdpmc) == 2)
		machine.flags |= WIRE_MACHINE_RDPMC_FOR_ALL;
	snprintf(machine.source, sizeof(machine.source), "%s", device_source);
	snprintf(machine.arch, sizeof(machine.arch), "%s", pmu->model ? pmu->model->name : "");
	snprintf(machine.brand, sizeof(machine.brand), "%s", pmu->brand);
	gethostname(machine.host, sizeof(machine.host) - 1);
	reply_only(reply, WIRE_MACHINE, &machine);
}

static void add_cpus(struct reply *reply, const struct node *node, const struct rights *rights)
{
	bool has_none = !wire_cpusets_meet(&rights->cpus, &node->served);
	bool sees_all = rights->gone || (has_none && wire_cpuset_count(&rights->taken));

	reply_section(reply, WIRE_CPUS, sizeof(struct wire_cpu));
	for_each_cpu (cpu, node) {
		struct wire_cpu record = { .node = cpu->numa_node };
		memcpy(record.domain, cpu->at.domain, sizeof(record.domain));
		/* A caller who may have none sees all, so as to ask and be told why not. */
		if (sees_all || wire_cpuset_has(&rights->cpus, cpu->at.cpu))
			record.flags = WIRE_CPU_ALLOWED;
		reply_record(reply, &record);
	}
}

static void add_units(struct reply *reply, const struct pmg_pmu *pmu)
{
	reply_section(reply, WIRE_UNITS, sizeof(struct wire_unit));
	for_each_unit (unit, pmu) {
		struct wire_unit record = { unit->id, pmg_unit_instances(unit),
					    .missing = unit->missing };
		if (pmg_unit_absent(unit))
			record.flags |= WIRE_UNIT_ABSENT;
		if (unit->scope == PMG_SCOPE_DIE)
			record.flags |= WIRE_UNIT_OF_DIE;
		reply_record(reply, &record);
	}

	reply_section(reply, WIRE_COUNTERS, sizeof(struct wire_counter));
	for_each_unit (unit, pmu) {
		for_each_counter (counter, unit->counters) {
			const struct pmg_bank *bank = pmg_bank_of(unit, counter);
			struct wire_counter record = { unit->id, counter, bank->bits,
						       bank->has_rdpru, .scale = bank->scale };
			reply_record(reply, &record);
		}
	}
}

/* Those that hold on at least one of the caller's CPUs. */
static unsigned usable_grants(const struct node *node, const struct rights *rights)
{
	unsigned grants = rights->grants;

	for_each_cpu (cpu, node)
		if (wire_cpuset_has(&rights->cpus, cpu->at.cpu))
			grants |= rights_on_socket(rights, cpu->at.index[PMG_SCOPE_SOCKET]);
	return grants;
}

enum wire_result on_hello(struct call *call)
{
	const struct node *node = &call->daemon->node;

	client_authorise(call->client, &call->why);
	add_machine(&call->reply, call->daemon, usable_grants(node, &call->client->rights));
	add_cpus(&call->reply, node, &call->client->rights);
	add_units(&call->reply, &node->pmu);
	call->n_touched = node->n_cpus / 64;
	return WIRE_OK;
}

enum wire_result on_info(struct call *call)
{
	struct reply *reply = &call->reply;

	reply_section(reply, WIRE_BOXES, sizeof(struct wire_box));
	for_each_box (box, &call->daemon->node) {
		if (pmg_unit_absent(box->unit))
			continue;
		struct cause cause = { box->unit, box->instance,
				       box->fault ?: kernel_owns_unit(box->unit) };
		uint8_t state = cause.fault == box->fault ? box->state : WIRE_BOX_FAILED;
		reply_record(reply, &(struct wire_box){ box->unit->id, state, box->instance,
							box->domain, reply_reason(reply, &cause) });
	}
	call->n_touched = call->daemon->node.n_boxes / 64;
	return WIRE_OK;
}

static void add_health(struct call *call, const struct rights *rights)
{
	struct daemon *daemon = call->daemon;
	const struct policy *policy = &daemon->authority.policy;
	struct wire_health health = { .rdpmc = rdpmc_setting(&daemon->rdpmc) };

	if (client_authorise(call->client, &call->why))
		health.refusal = reply_text(&call->reply, call->why.text);
	health.cgroup = reply_text(&call->reply, rights->cgroup);
	health.job = reply_text(&call->reply, rights->job);
	health.when_alone = rights->when_alone;
	health.series = series_running(daemon);
	health.flags = (daemon->draining ? WIRE_HEALTH_DRAINING : 0) |
		       (daemon->authority.jobs.n_roots ? WIRE_HEALTH_KNOWS_JOBS : 0) |
		       (daemon->leases.paused ? WIRE_HEALTH_PAUSED : 0) |
		       (kernel_watchdog_on() ? WIRE_HEALTH_WATCHDOG : 0) |
		       (policy->n_job_cgroups ? WIRE_HEALTH_JOB_CGROUPS : 0) |
		       (policy->rdpmc_on_demand ? WIRE_HEALTH_RDPMC_ON_DEMAND : 0) |
		       (rights->background ? WIRE_HEALTH_BACKGROUND : 0);
	reply_only(&call->reply, WIRE_HEALTH, &health);
}

/* The text lasts until the next call. */
static const char *cpu_list(const struct node *node, const struct wire_cpuset *cpus)
{
	static char list[5 * WIRE_MAX_CPUS + 2];
	char *end = list;

	list[1] = '\0';
	for (unsigned cpu = 0; cpu <= node->cpus[node->n_cpus - 1].at.cpu; cpu++) {
		bool follows = wire_cpuset_has(cpus, cpu - 1);
		if (wire_cpuset_has(cpus, cpu) && !(follows && wire_cpuset_has(cpus, cpu + 1)))
			end += sprintf(end, "%c%u", follows ? '-' : ',', cpu);
	}
	return list + 1; /* without the first comma */
}

static void add_holder(struct call *call, const struct client *client)
{
	const struct lease *lease = client->lease ?: &(const struct lease){ 0 };
	struct wire_holder holder = {
		.id = lease->key.id,
		.age_ns = now_ns() - client->since_ns,
		.uid = client->peer.uid,
		.pid = client->peer.pid,
		.flags = lease->background ? WIRE_ACQUIRE_BACKGROUND : 0,
		.n_yielded = lease->n_suspended,
		.cpus = reply_text(&call->reply,
				   cpu_list(&call->daemon->node, &client->request->cpus)),
	};

	holder.job = reply_text(&call->reply, client->rights.job);
	for_each_asked (asked, client->request)
		holder.units |= PMG_BIT(asked->unit % PMG_MAX_UNITS);
	for (size_t i = 0; i < lease->n_events; i++)
		if (lease->events[i].tally)
			holder.n_counters++;
	reply_record(&call->reply, &holder);
	call->n_touched += 1 + holder.n_counters / 256;
}

static void add_usage(struct call *call, struct box *box)
{
	struct wire_usage usage = { box->unit->id, 0, box->instance, box->domain };

	for_each_tally (tally, box) {
		usage.leased |= tally->footprint;
		if (!tally->foreground_users)
			usage.background |= tally->footprint;
	}
	usage.free = box->witness.footprint; /* it makes way for any lease */
	for_each_counter (counter, box->unit->counters & ~usage.leased & ~usage.free) {
		struct field control = field_of(box, PMG_FIELD_CONTROL, counter, 0);
		uint64_t content;
		call->n_touched++;
		if (!control.at.mask || register_read(control, &content))
			continue;
		if (pmg_control_in_use(box->unit, counter, content))
			usage.outside |= PMG_BIT(counter);
		else
			usage.free |= PMG_BIT(counter);
	}
	reply_record(&call->reply, &usage);
}

static void add_jobs(struct call *call)
{
	const struct node *node = &call->daemon->node;
	struct reply *reply = &call->reply;

	reply_section(reply, WIRE_JOBS, sizeof(struct wire_job));
	for_each_job (job, &call->daemon->authority.jobs) {
		if (!job_has_begun(job))
			continue;
		struct wire_job record = { job->inode, job->uid, .n_changes = job->n_changes };
		struct wire_cpuset cpus = job->cpus;
		for (size_t i = 0; i < PMG_COUNT(cpus.words); i++)
			cpus.words[i] &= node->served.words[i];
		record.id = reply_text(reply, job->id);
		record.cgroup = reply_text(reply, job->path);
		record.cpus = reply_text(reply, cpu_list(node, &cpus));
		reply_record(reply, &record);
		call->n_touched++;
	}
}

/* A monitor must not take a job for alone because another is missing from the list. */
enum wire_result on_list_jobs(struct call *call)
{
	int error = call->daemon->authority.jobs.tree.error;

	if (error)
		return refuse(
			&call->why, WIRE_E_UNAVAILABLE,
			"the daemon cannot read the jobs' cgroups (%s); ask the administrator",
			strerror(-error));
	add_jobs(call);
	return WIRE_OK;
}

enum wire_result on_suppose_job(struct call *call)
{
	const struct wire_suppose_job *request = call->request;
	struct client *client = call->client;

	if (client->request || client->holds_rdpmc)
		return refuse(&call->why, WIRE_E_REQUEST, "this connection is measuring");
	client->peer.supposed_job = strndup(request->job, sizeof(request->job));
	return client->peer.supposed_job ? WIRE_OK : refuse_no_memory(&call->why);
}

static bool is_holder(const struct client *client)
{
	return client->lease ? !client->lease->ended : client->queued;
}

static bool may_use(const struct rights *rights, const struct box *box)
{
	return rights_on_socket(rights, box->cpu->at.index[PMG_SCOPE_SOCKET]) & box->unit->grant;
}

static enum wire_result add_usages_and_jobs(struct call *call)
{
	const struct node *node = &call->daemon->node;
	const struct rights *rights = &call->client->rights;
	struct domains domains = node_domains_of(node, &rights->cpus);

	while (call->n_passed < node->n_boxes) {
		if (call_must_pause(call))
			return call_pause(call, add_usages_and_jobs);
		struct box *box = &node->boxes[call->n_passed++];
		if (!box->fault && pmg_unit_programmable(box->unit) && may_use(rights, box) &&
		    box_among(box, &domains))
			add_usage(call, box);
	}
	add_jobs(call);
	return WIRE_OK;
}

enum wire_result on_status(struct call *call)
{
	add_health(call, &call->client->rights);
	reply_section(&call->reply, WIRE_HOLDERS, sizeof(struct wire_holder));
	for_each_client (client, call->daemon)
		if (is_holder(client))
			add_holder(call, client);
	reply_section(&call->reply, WIRE_USAGE, sizeof(struct wire_usage));
	return add_usages_and_jobs(call);
}
