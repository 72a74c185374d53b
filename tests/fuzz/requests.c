/*
 * An input is a script: users with different grants send requests to request_serve(), whole or
 * damaged, while time passes and kernel perf takes counters. The clock and the kernel's word on
 * who a peer is are replaced; all else is the daemon on the linked simulator.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "accessd/device.h"
#include "accessd/hardware/journal.h"
#include "accessd/hardware/probe.h"
#include "accessd/hardware/rmids.h"
#include "accessd/machine/open.h"
#include "accessd/server/daemon.h"
#include "tests/fuzz/support/judge.h"

#define N_CPUS 4 /* 0 and 2 are the core of socket 0, 1 and 3 that of socket 1 */
#define MAX_STEPS 16
#define CORE PMG_GRANT_CORE

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

static struct user {
	uid_t uid;
	unsigned grants, cpus;
	bool background;

	struct client *client;
	unsigned granted;	    /* at most this, by root */
	struct wire_acquire *asked; /* the request behind its lease, or its place in the queue */
	const struct user *owner;   /* of the lease that its last request was about */
} users[] = {
	{ 1000, CORE, 0x5 },
	{ 1001, CORE | PMG_GRANT_KERNEL | PMG_GRANT_RDT, 0x3 },
	{ 1002, CORE | PMG_GRANT_UNCORE | PMG_GRANT_ENERGY, 0xf },
	{ 1003, CORE | PMG_GRANT_UNCORE | PMG_GRANT_ANY_CPU, 0x8, .background = true },
	{ 1004, 0, 0xf },
	{ 1000, CORE, 0x5 },
	{ 0, PMG_ALL_GRANTS, 0xf },
};
#define for_each_user(u) for (struct user *u = users; u < users + PMG_COUNT(users); u++)

static struct daemon server;
static struct sim *sim;
static uint64_t time_ns = SECOND, first_registers;
static const uint8_t *input, *input_end;
static bool perf_holds[3][4];

static void fail(const char *condition, int line)
{
	dprintf(STDERR_FILENO, "%s:%d: not true: %s\n", __FILE__, line, condition);
	abort();
}

/* Stand-ins. A client's socket and pid are the index of its user. */

typeof(device_clock_ns) __wrap_device_clock_ns;
uint64_t __wrap_device_clock_ns(clockid_t clock)
{
	(void)clock;
	return time_ns += 1000;
}

typeof(peer_identify) __wrap_peer_identify;
bool __wrap_peer_identify(struct peer *peer, int socket)
{
	*peer = (struct peer){ .uid = users[socket].uid, .pid = socket, .process = -1 };
	return true;
}

typeof(peer_confinement) __wrap_peer_confinement;
enum wire_result __wrap_peer_confinement(const struct peer *peer,
					 const struct cgroup_mounts *mounts,
					 struct confinement *confinement, struct refusal *why)
{
	(void)mounts, (void)why;
	confinement->cpuset[0] = '\0';
	strcpy(confinement->unified, "/jobs/job_1");
	confinement->cpus = (struct wire_cpuset){ { users[peer->pid].cpus } };
	return WIRE_OK;
}

/* The input, which goes on with zeros after its end */

static unsigned byte(void)
{
	return input < input_end ? *input++ : 0;
}

static uint64_t number(unsigned n_bytes)
{
	uint64_t value = 0;

	while (n_bytes--)
		value = value << 8 | byte();
	return value;
}

#define PICK(array) ((array)[byte() % PMG_COUNT(array)])

/* What must hold */

static bool may(const struct user *user, unsigned grants)
{
	unsigned held = user->grants | user->granted;

	return !(grants & ~(held | (held & PMG_GRANT_UNCORE ? PMG_GRANT_RDT : 0)));
}

static bool may_use(const struct user *user, unsigned cpus)
{
	return (user->cpus & user->asked->cpus.words[0] & cpus) ||
	       (may(user, PMG_GRANT_ANY_CPU) && (user->asked->cpus.words[0] & cpus));
}

static bool someone_may(unsigned grants, unsigned cpus)
{
	for_each_user (user)
		if (user->asked && may(user, grants) && may_use(user, cpus))
			return true;
	return false;
}

static bool someone_may_rdpmc(void)
{
	for_each_user (user)
		if (user->client && user->client->holds_rdpmc && may(user, CORE))
			return true;
	return false;
}

static unsigned cpus_of_socket(unsigned socket)
{
	return 0x5 << socket;
}

static void check_machine(void)
{
	if (judge_saw_violation(sim))
		sim_print_violations(sim, stdout), fflush(stdout);
	CHECK(!judge_saw_violation(sim));
	CHECK(judge_rdpmc_switch(sim) == (someone_may_rdpmc() ? 2 : 1));
	if (server.leases.n_untidy) /* a revocation is still stopping counters */
		return;
	for (unsigned cpu = 0; cpu < N_CPUS; cpu++) {
		unsigned shows = judge_cpu_shows(sim, cpu);

		CHECK(!judge_cpu_is_tagged(sim, cpu) || someone_may(PMG_GRANT_RDT, 1 << cpu));
		CHECK(!shows || someone_may(CORE, 1 << cpu));
		CHECK(!(shows & SHOWS_KERNEL) || someone_may(PMG_GRANT_KERNEL, 1 << cpu));
		CHECK(!(shows & SHOWS_SIBLING) || someone_may(PMG_GRANT_UNCORE, 1 << cpu));
	}
	for (unsigned socket = 0; socket < 2; socket++)
		CHECK(!judge_uncore_runs(sim, socket) ||
		      someone_may(PMG_GRANT_UNCORE, cpus_of_socket(socket)));
}

/* As docs/security.md has it, and not as arch/ does. */
static unsigned grant_for(unsigned unit)
{
	if (unit == PMG_UNIT_CLOCKS || unit == PMG_UNIT_CORE_SLEEP || unit == PMG_UNIT_CORE_HEAT)
		return CORE;
	if (unit == PMG_UNIT_ENERGY || unit == PMG_UNIT_CORE_ENERGY)
		return PMG_GRANT_ENERGY;
	return unit == PMG_UNIT_RDT ? PMG_GRANT_RDT : PMG_GRANT_UNCORE;
}

/* Sharing another user's counter writes no register, so the replies are judged too. */
static void check_value(const struct user *user, const struct wire_value *value)
{
	CHECK(user->asked && value->event < user->asked->n_events);
	const struct wire_event *event = &user->asked->events[value->event];

	if (value->status != WIRE_COUNTED) {
		CHECK(value->reason && !value->count);
	} else if (event->unit == PMG_UNIT_CORE) {
		CHECK(may(user, CORE) && may_use(user, 1 << value->domain));
		CHECK(!(event->setting.config & PMG_KERNEL) || may(user, PMG_GRANT_KERNEL));
		CHECK(!(event->setting.config & PMG_ANY_THREAD) || may(user, PMG_GRANT_UNCORE));
	} else {
		bool per_cpu = event->unit == PMG_UNIT_CLOCKS || event->unit == PMG_UNIT_RDT;
		CHECK(may(user, grant_for(event->unit)));
		CHECK(may_use(user, per_cpu ? 1U << value->domain : cpus_of_socket(value->domain)));
	}
}

static void check_sections(const struct user *user, const char *at, const char *end)
{
	while (at < end) {
		const struct wire_section *section = (const void *)at;
		size_t size = (size_t)section->stride * section->count;

		at += sizeof(*section);
		CHECK(at + size <= end);
		CHECK(section->kind != WIRE_TEXT || !at[size - 1]);
		for (size_t i = 0; section->kind == WIRE_VALUES && i < section->count; i++)
			check_value(user, (const struct wire_value *)at + i);
		at += (size + 7) / 8 * 8;
	}
	CHECK(at == end);
}

/* Returns whether the request was served. Values are judged as those of the owner's lease. */
static bool take_reply(struct user *user, struct buffer reply)
{
	const struct user *owner = user->owner;
	const struct wire_header *header = (const void *)reply.data;
	bool served = header && header->code == WIRE_OK;

	CHECK(!header == client_waits(user->client));
	CHECK(!served || owner->uid == user->uid);
	if (header) {
		CHECK(header->size == reply.size);
		CHECK(served || reply.size > sizeof(*header) + sizeof(struct wire_section));
		check_sections(owner, reply.data + sizeof(*header), reply.data + reply.size);
	}
	free(reply.data);
	if (!user->client->lease && !user->client->queued) {
		free(user->asked);
		user->asked = NULL;
	}
	return served;
}

static void note_order(const struct user *sender, const struct wire_admin *order)
{
	CHECK(sender->uid == 0);
	for_each_user (user) {
		if (user->uid == order->uid && order->op == WIRE_ADMIN_GRANT)
			user->granted |= order->grants;
		if (user->uid == order->uid && order->op == WIRE_ADMIN_REVOKE && !order->job[0])
			user->granted = 0;
	}
}

/* Requests */

static union {
	struct wire_header header;
	struct wire_acquire acquire;
	struct wire_read read;
	struct wire_admin admin;
	struct wire_ask_rdpmc rdpmc;
	struct wire_expect_zeroing zeroing;
	uint8_t bytes[WIRE_PACKET];
} packet;

static void begin(enum wire_request code, size_t size)
{
	memset(&packet, 0, size);
	packet.header = (struct wire_header){ size, WIRE_VERSION, code };
}

/* Events for fixed counters, with constraints, with errata, for one model, and with none of
 * these. */
static const struct {
	uint8_t unit;
	uint16_t code;
	uint32_t extra;
} known[] = {
	{ 0, 0x00c0 },
	{ 0, 0x003c },
	{ 0, 0x0300 },
	{ 0, 0x00c4 },
	{ 0, 0x00c5 },
	{ 0, 0x4f2e },
	{ 0, 0x0148 },
	{ 0, 0x08a3 },
	{ 0, 0x01c0 },
	{ 0, 0x01cd },
	{ 0, 0x81d0 },
	{ 0, 0x01d1 },
	{ 0, 0x01b7 },
	{ 1, 0x0304 },
	{ 1, 0x0c04 },
	{ 1, 0x0001 },
	{ 1, 0x00ff },
	{ 2, 0 },
	{ 2, 3 },
	{ 0, 0x01b7, 0x10001 },
	{ 0, 0x01b7, 0x10002 },
	{ 3, 0x0334, 0x20000 },
	{ 3, 0x0334, 0x40000 },
	{ 4, 0x4080 },
	{ 6, 0x0301 },
	{ 10, 1 },
	{ 13, 0 },
	{ 20, 0 },
	{ 20, 1 },
	{ 20, 4 },
	{ 0, 0x0400 },
	{ 0, 0x8100 },
	{ 0, 0xff03 },
	{ 1, 0xcf05 },
	{ 15, 0xff04 },
	{ 16, 0x3807 },
	{ 17, 0 },
	{ 19, 0 },
};

static struct wire_event make_event(void)
{
	unsigned which = byte() % PMG_COUNT(known), how = byte();
	struct wire_event event = { { known[which].code, { known[which].extra } },
				    known[which].unit,
				    WIRE_NO_COUNTER,
				    WIRE_ALL_INSTANCES };

	if (event.unit == PMG_UNIT_CORE)
		event.setting.config |=
			PMG_USER | (how & 1) * PMG_KERNEL | (how >> 1 & 1) * PMG_ANY_THREAD;
	if (how & 4)
		event.setting.config ^= PMG_BIT(byte() % 64);
	if ((how & 12) == 12)
		event.setting.extra[how & 1] ^= PMG_BIT(byte() % 64);
	if (how & 8)
		event.counter = byte();
	if (how & 16)
		event.instance = byte() % 10;
	if (how >> 5 >= 4)
		event.pass = how >> 5 == 6 ? byte() % 66 : how >> 5 & 1 ? 1 : 2;
	if (how >> 5 == 7) {
		event.unit = byte();
		event.setting.config = number(4);
	}
	return event;
}

static void make_acquire(void)
{
	unsigned how = byte(), size = byte(), n = size % 8;
	/* Sometimes the list is repeated, with or without a change to each copy. */
	unsigned total = size < 0xf8 ? n : n * 6;

	begin(WIRE_ACQUIRE, sizeof(struct wire_acquire) + total * sizeof(struct wire_event));
	packet.acquire.cpus.words[0] = how & 0xf;
	packet.acquire.flags = how & 16 ? WIRE_ACQUIRE_BACKGROUND : 0;
	packet.acquire.flags |= how & 128 ? WIRE_ACQUIRE_MANUAL : 0;
	packet.acquire.wait_ms = how & 32 ? 3000 : 0;
	packet.acquire.n_events = total;
	for (unsigned i = 0; i < total; i++) {
		packet.acquire.events[i] = i < n ? make_event() : packet.acquire.events[i - n];
		packet.acquire.events[i].setting.config += i >= n && how & 64 ? PMG_CMASK(1) : 0;
	}
}

static const struct lease *lease_of(const struct user *user)
{
	return user->client ? user->client->lease : NULL;
}

/* Or a switch; of the sender's own lease, or with anyone's token. */
static void make_read(void)
{
	unsigned how = byte();
	const struct lease *lease = how & 32 ? lease_of(&PICK(users)) : NULL;

	begin(how & 64 ? WIRE_SWITCH : WIRE_READ, sizeof(struct wire_read));
	packet.read.flags = how & 64 ? 0 : how % 32 % 17;
	if (how & 64 || packet.read.flags & WIRE_READ_ONE_CPU)
		packet.read.cpu = byte() % (N_CPUS + 1);
	if (lease)
		memcpy(packet.read.token, lease->key.token, sizeof(packet.read.token));
}

static void make_plain(void)
{
	unsigned code = byte() % 14;

	if (code == WIRE_EXPECT_ZEROING) {
		begin(code, sizeof(packet.zeroing));
		packet.zeroing.cpus.words[0] = byte();
		return;
	}
	begin(code,
	      code == WIRE_RDPMC ? sizeof(struct wire_ask_rdpmc) : sizeof(struct wire_header));
	if (code == WIRE_RDPMC)
		packet.rdpmc.may_raise = byte() % 4;
}

static void make_admin(void)
{
	static const char *const jobs[] = { "", "1", "2", "/jobs/job_1", "/jobs/", "../1" };

	begin(WIRE_ADMIN, sizeof(struct wire_admin));
	packet.admin.op = byte() % 8;
	packet.admin.uid = PICK(users).uid;
	packet.admin.grants = byte() % 128;
	snprintf(packet.admin.job, sizeof(packet.admin.job), "%s", PICK(jobs));
}

/* Overwrites a run of bytes, and perhaps cuts the request short. Returns the new size. */
static size_t damage(size_t size)
{
	size_t at = number(2) % size, length = byte(), how = byte();

	memset(packet.bytes + at, byte(), earlier(how & 1 ? 2 * length : 1, size - at));
	if (how & 2)
		size = 1 + number(2) % size;
	if (how & 4)
		packet.header.size = size;
	return size;
}

/* The copy has the request's own size, so that ASan sees any read past its end. */
static void *copy_packet(size_t size)
{
	void *copy = malloc(size);

	CHECK(copy);
	return memcpy(copy, &packet, size);
}

static const struct user *owner_of_lease(const struct user *sender)
{
	bool has_token = packet.header.code == WIRE_READ || packet.header.code == WIRE_SWITCH;

	for (size_t i = 0; i < PMG_COUNT(users) && has_token; i++) {
		const struct lease *lease = lease_of(&users[i]);
		if (lease && !memcmp(lease->key.token, packet.read.token, sizeof(lease->key.token)))
			return &users[i];
	}
	return sender;
}

/* A release has its values before it has its last slice, and they are judged by today's grants. */
static void finish_closing(void)
{
	for_each_user (user)
		while (lease_of(user) && lease_of(user)->state == LEASE_CLOSING)
			take_reply(user, request_go_on(user->client));
}

static void ask(struct user *user, void (*make)(void), bool damaged)
{
	struct refusal why;

	if (!user->client)
		user->client = client_new(&server, user - users, &why);
	if (!user->client || client_waits(user->client)) /* the event loop would not listen */
		return;
	make();
	size_t size = damaged ? damage(packet.header.size) : packet.header.size;
	void *request = copy_packet(size);

	if (!user->asked && packet.header.code == WIRE_ACQUIRE)
		user->asked = copy_packet(size);
	if (packet.header.code == WIRE_ADMIN)
		finish_closing();
	user->owner = owner_of_lease(user);
	bool served = take_reply(user, request_serve(user->client, request, size));
	if ((served || user->client->call.next) && packet.header.code == WIRE_ADMIN)
		note_order(user, &packet.admin);
	free(request);
}

/* All else that can happen */

static void disconnect(struct user *user)
{
	struct client *client = user->client;

	if (client) {
		client->has_left = true;
		while (client->call.next || client->lease) {
			if (client->call.next)
				free(request_go_on(client).data);
			else
				request_clean_up(client);
		}
		client_free(client);
	}
	free(user->asked);
	user->client = NULL;
	user->asked = NULL;
}

static uint32_t select_of(unsigned counter)
{
	bool amd = !strncmp(sim_options(sim)->model, "zen", 3);

	return amd ? 0xc0010200 + 2 * counter : 0x186 + counter;
}

/* Perf stays off CPU 3, since it would set the global enables that are clear there. */
static void toggle_perf(unsigned cpu, unsigned which)
{
	static const unsigned counters[] = { 2, 3, SIM_FIXED + 1, SIM_FIXED + 2 };
	struct sim_target target = { "cpu", cpu };

	perf_holds[cpu][which] ^= true;
	if (perf_holds[cpu][which]) {
		sim_perf_take(sim, &target, counters[which], which ? 0x0151 : 0x02d1);
		return;
	}
	sim_perf_release(sim, &target, counters[which]);
	if (counters[which] < SIM_FIXED)
		sim_poke(sim, &target, select_of(counters[which]), 0);
}

/* What the event loop does between requests. */
static void keep_time(bool polling)
{
	struct client *paused = TAILQ_FIRST(&server.paused);

	if (paused)
		take_reply(&users[paused->socket], request_go_on(paused));
	if (polling) {
		daemon_recheck(&server);
		leases_poll(&server.leases);
		time_ns += 10 * MILLISECOND; /* a turn */
		leases_turn(&server.leases);
	}
	leases_drop_leftovers(&server.leases, end_of_slice(&server));
	if (!polling && !server.leases.freed)
		return;
	for_each_user (user)
		if (user->client && user->client->queued && !user->client->call.next)
			take_reply(user, request_retry(user->client));
	leases_resume(&server.leases);
	server.leases.freed = false;
}

static void step(void)
{
	static void (*const makers[])(void) = { make_acquire, make_acquire, make_read, make_plain,
						make_admin };
	unsigned first = byte(), action = first >> 3 & 7, who = first & 7;
	struct user *user = &users[who % PMG_COUNT(users)];

	if (action < PMG_COUNT(makers)) {
		ask(user, makers[action], first >> 6 == 3);
	} else if (action == 5) {
		disconnect(user);
	} else if (action == 6) {
		toggle_perf(who % 3, first >> 6);
	} else {
		sim_tick(sim, who % N_CPUS, SIM_USER, 1000);
		time_ns += (MILLISECOND * 200) << 3 * (first >> 6);
	}
	keep_time(action == 7);
	check_machine();
}

static void tidy_up(void)
{
	for_each_user (user) {
		disconnect(user);
		user->granted = 0;
	}
	for (unsigned i = 0; i < sizeof(perf_holds); i++)
		if (perf_holds[i / 4][i % 4])
			toggle_perf(i / 4, i % 4);
	memset(server.authority.orders->grants, 0, MAX_STEPS * sizeof(struct grant));
	server.authority.orders->paused = server.leases.paused = server.leases.freed = false;
	server.draining = false;
	time_ns += 10 * SECOND;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* With short slices, the later steps fall into the pauses of a call. */
	server.slice_accesses = size % 2 ? 250 : 1 + size % 32;
	input = data;
	input_end = data + size;
	for (int i = 0; i < MAX_STEPS && input < input_end; i++)
		step();
	tidy_up();
	check_machine();
	CHECK(judge_registers(sim) == first_registers);
	CHECK(TAILQ_EMPTY(&server.leases.list) && !server.n_queued);
	CHECK(!server.leases.n_rotating && !server.rdpmc.n_clients);
	CHECK(!server.leases.n_unsettled && !wire_cpuset_count(&server.leases.measured));
	return 0;
}

/* Start-up */

/* An input frees all that it allocates, so a small quarantine misses nothing, and is faster. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "quarantine_size_mb=4:malloc_context_size=4";
}

static void make_policy(struct policy *policy)
{
	*policy = (struct policy){ .units = UINT32_MAX,
				   .poll_ms = 10000,
				   .rdpmc_on_demand = true,
				   .max_connections = 2,
				   .max_leases = 2,
				   .max_rate = 1000,
				   .job_cgroups = { "/jobs" },
				   .n_job_cgroups = 1 };
	for_each_user (user)
		policy->rules[policy->n_rules++] =
			(struct rule){ RULE_USER, user->uid, user->grants,
				       .priority = user->background ? PRIORITY_BACKGROUND
								    : PRIORITY_UNSET };
}

/* Parts of it are left as other tools leave them, so that there is something to restore. */
static void make_machine(void)
{
	struct sim_options options = { "", 2, 1, 2, .latched_freeze = true };

	snprintf(options.model, sizeof(options.model), "%s", getenv("FUZZ_MODEL") ?: "hsx");
	CHECK(!setenv(SIM_STATE_VARIABLE, "machine", 1) && !sim_create("machine", &options));
	CHECK(!sim_attach(NULL, &sim));
	/* A model that lacks one of these registers refuses it. */
	sim_poke(sim, &(struct sim_target){ "cpu", 3 }, 0x38f, 0);
	sim_poke(sim, &(struct sim_target){ "imc", 1, 0 }, 0xf4, 0x100);
	sim_poke(sim, &(struct sim_target){ "cpu", 1 }, 0xc8f, PMG_BIT(33));
	CHECK(!sim_poke(sim, &(struct sim_target){ "cpu", 3 }, select_of(3), 0x1300c4));
	first_registers = judge_registers(sim);
}

/* The files stay mapped, so they are removed at once and a crash leaves none behind. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	char path[] = "/tmp/pmugate-fuzz-XXXXXX";
	int origin = open(".", O_RDONLY);

	(void)argc, (void)argv;
	CHECK(origin >= 0 && mkdtemp(path) && !chdir(path));
	int directory = open(".", O_RDONLY);

	make_machine();
	daemon_init(&server);
	server.helper = -1;
	make_policy(&server.authority.policy);
	node_open(&server.node, O_RDWR, UINT32_MAX);
	rmids_open(&server.node);
	journal_open(&server.node, directory);
	authority_open(&server.authority, directory);
	rdpmc_open(&server.rdpmc, directory, "socket-", true);
	probe_node(&server.node);
	sim_set_fault(sim, SIM_STILL, NULL, 1);
	CHECK(!unlink(server.rdpmc.journal->lock) && !rmdir("socket-rdpmc") && !unlink("rdpmc"));
	CHECK(!unlink("machine") && !unlink("journal") && !unlink("grants") && !fchdir(origin) &&
	      !rmdir(path));

	/* This silences the daemon's log. libFuzzer and the sanitizers keep their own way out. */
	stderr = fopen("/dev/null", "w");
	CHECK(stderr);
	return 0;
}
