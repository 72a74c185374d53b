/* Clients that ask for random events, and hold each value against the simulator's truth. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/soak/soak.h"

#define N_CLIENTS 64
#define MAX_AT_ONCE 16
#define MAX_EVENTS 4
#define MAX_VALUES (MAX_EVENTS * 16)

static struct client {
	int socket;		 /* 0 if it is not connected */
	enum wire_request asked; /* 0 if it expects no reply */
	unsigned read_flags;
	bool leased, background;
	struct wire_event events[MAX_EVENTS];
	size_t n_events, n_values;
	struct wire_value first[MAX_VALUES]; /* as the acquire gave them */
	uint64_t baseline[MAX_VALUES];	     /* the truth at the acquire or the last restart */
} clients[N_CLIENTS];

struct reply {
	enum wire_result result;
	const struct wire_value *values;
	size_t n_values;
	const char *text;
};

static int dial(void)
{
	struct sockaddr_un address = { AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", getenv("PMUGATE_SOCKET"));
	CHECK(fd > 0 && !connect(fd, (struct sockaddr *)&address, sizeof(address)));
	return fd;
}

static void send_request(int fd, struct wire_header *header, enum wire_request code, size_t size)
{
	*header = (struct wire_header){ size, WIRE_VERSION, code };
	CHECK(send(fd, header, size, MSG_NOSIGNAL) == (ssize_t)size);
}

/* The reply is valid until the next one. */
static struct reply receive(int fd)
{
	static _Alignas(8) char packet[WIRE_PACKET];
	const struct wire_header *header = (const void *)packet;
	ssize_t size = recv(fd, packet, sizeof(packet), 0);

	CHECK(size > 0 && header->size == size);
	struct reply reply = { header->code, .text = "" };

	for (const char *at = packet + sizeof(*header); at < packet + size;) {
		const struct wire_section *section = (const void *)at;

		at += sizeof(*section);
		if (section->kind == WIRE_TEXT)
			reply.text = at;
		if (section->kind == WIRE_VALUES) {
			CHECK(section->stride == sizeof(*reply.values));
			reply.values = (const void *)at;
			reply.n_values = section->count;
		}
		at += ((size_t)section->stride * section->count + 7) / 8 * 8;
	}
	return reply;
}

/* Few enough that counters are often shared, and too many for all to fit at once. */
static struct wire_event random_event(enum pmg_unit_id unit)
{
	static const uint16_t core[] = { 0x00c0, 0x00c0, 0x003c, 0x003c, 0x0300, 0x00c4,
					 0x00c5, 0x4f2e, 0x01c0, 0x0148, 0x81d0 };
	static const uint16_t imc[] = { 0x0304, 0x0304, 0x0c04, 0x0c04, 0x00ff, 0x0001, 0x0102 };
	static const uint64_t rare_modes[] = { PMG_KERNEL, PMG_USER | PMG_KERNEL,
					       PMG_USER | PMG_ANY_THREAD,
					       PMG_USER | PMG_EDGE | PMG_CMASK(1) };
	struct wire_event event = { .unit = unit,
				    .counter = below(8) ? WIRE_NO_COUNTER : below(4),
				    .instance = WIRE_ALL_INSTANCES };

	if (unit == PMG_UNIT_CORE) {
		event.setting.config = PICK(core);
		event.setting.config |= below(8) ? PMG_USER : PICK(rare_modes);
	} else if (unit == PMG_UNIT_IMC) {
		event.setting.config = PICK(imc);
		event.instance = below(4) ? WIRE_ALL_INSTANCES : below(6);
	} else {
		event.setting.config = below(2) ? 0 : 3;
	}
	return event;
}

static void send_acquire(struct client *client)
{
	static const enum pmg_unit_id units[] = { PMG_UNIT_CORE, PMG_UNIT_CORE, PMG_UNIT_CORE,
						  PMG_UNIT_IMC, PMG_UNIT_ENERGY };
	union {
		struct wire_acquire acquire;
		char room[sizeof(struct wire_acquire) + sizeof(client->events)];
	} packet = { .room = { 0 } };
	struct wire_acquire *request = &packet.acquire;

	client->background = !below(4);
	request->flags = client->background ? WIRE_ACQUIRE_BACKGROUND : 0;
	request->n_events = client->n_events = 1 + below(MAX_EVENTS);
	for (size_t i = 0; i < client->n_events; i++)
		request->events[i] = client->events[i] = random_event(PICK(units));
	for (unsigned n = 1 + below(3); n; n--)
		wire_cpuset_add(&request->cpus, below(sim_cpu_count(sim)));
	send_request(client->socket, &request->header, client->asked = WIRE_ACQUIRE,
		     sizeof(*request) + client->n_events * sizeof(*request->events));
}

static void send_read(struct client *client)
{
	static const unsigned flags[] = {
		0, 0, 0, WIRE_READ_RESTART, WIRE_READ_RESTART, WIRE_READ_RESTART | WIRE_READ_QUIET
	};
	struct wire_read request = { .flags = PICK(flags) };

	client->read_flags = request.flags;
	send_request(client->socket, &request.header, client->asked = WIRE_READ, sizeof(request));
}

static void hang_up(struct client *client)
{
	if (client->socket)
		close(client->socket);
	client->socket = 0;
	client->asked = 0;
	client->leased = false;
}

static void act(struct client *client)
{
	struct wire_header header;
	unsigned dice = below(20);

	if (!client->socket)
		client->socket = dial();
	if (!client->leased)
		send_acquire(client);
	else if (dice < 4)
		send_request(client->socket, &header, client->asked = WIRE_RELEASE, sizeof(header));
	else if (dice < 18)
		send_read(client);

	/* Some leave with a request on its way. */
	if (!client->asked || !below(100)) {
		hang_up(client);
		note("disconnect");
	}
}

static uint64_t truth_of(const struct wire_event *event, const struct wire_value *value)
{
	struct sim_target target = { "cpu", value->domain, value->instance };
	uint64_t config = event->setting.config, count;
	unsigned rings = !!(config & PMG_USER) << SIM_USER | !!(config & PMG_KERNEL) << SIM_KERNEL;

	if (event->unit != PMG_UNIT_CORE)
		snprintf(target.unit, sizeof(target.unit), "%s",
			 event->unit == PMG_UNIT_IMC ? "imc"
			 : config		     ? "dram"
						     : "package");
	if (event->unit == PMG_UNIT_IMC && config == PMG_BOX_CLOCK)
		config = 0;
	CHECK(!sim_truth(sim, &target, config, rings, &count));
	return count;
}

/* Numbers are left out, so that one cause is one outcome. */
static void note_flag(const char *status, const char *reason)
{
	char outcome[256];
	size_t length = snprintf(outcome, sizeof(outcome), "%s: ", status);

	CHECK(reason[0]);
	for (; *reason && length + 1 < sizeof(outcome); reason++)
		if (!isdigit((unsigned char)*reason))
			outcome[length++] = *reason;
	outcome[length] = '\0';
	note(outcome);
}

static void judge(const struct client *client, const struct wire_value *value, uint64_t truth,
		  const char *reason)
{
	static const char *const exact[2][3] = {
		{ "exact: core", "exact: imc", "exact: energy" },
		{ "exact: background core", "exact: background imc", "exact: background energy" },
	};
	const struct wire_event *event = &client->events[value->event];
	bool partial = value->running_ns < value->enabled_ns;

	if (value->status != WIRE_COUNTED) {
		CHECK(value->count == 0);
		note_flag(value->status == WIRE_DISTURBED ? "disturbed" : "unavailable", reason);
		return;
	}
	if (partial ? value->count > truth : value->count != truth)
		fail("unit %u, domain %u, instance %u, counter %u, event %#" PRIx64
		     ": counted %" PRIu64 ", but the truth is %" PRIu64 ", in the %s",
		     event->unit, value->domain, value->instance, value->counter,
		     event->setting.config, value->count, truth,
		     client->background ? "background" : "foreground");
	CHECK(!partial || client->background);
	if (partial)
		note_flag("partial", reason);
	else if (truth) /* a 0 proves little */
		note(exact[client->background][event->unit]);
}

static void take_lease(struct client *client, const struct reply *reply)
{
	unsigned answered = 0;

	CHECK(reply->n_values && reply->n_values <= MAX_VALUES);
	client->leased = true;
	client->n_values = reply->n_values;
	for (size_t i = 0; i < reply->n_values; i++) {
		const struct wire_value *value = &reply->values[i];

		CHECK(value->event < client->n_events && value->count == 0);
		answered |= 1U << value->event;
		client->first[i] = *value;
		client->baseline[i] = truth_of(&client->events[value->event], value);
	}
	CHECK(answered + 1 == 1U << client->n_events);
	note("acquire");
}

static void take_values(struct client *client, const struct reply *reply, unsigned flags)
{
	CHECK(reply->n_values == (flags & WIRE_READ_QUIET ? 0 : client->n_values));
	for (size_t i = 0; i < client->n_values; i++) {
		const struct wire_value *first = &client->first[i];
		uint64_t truth = truth_of(&client->events[first->event], first);

		if (i < reply->n_values) {
			const struct wire_value *value = &reply->values[i];

			CHECK(value->event == first->event && value->domain == first->domain &&
			      value->instance == first->instance);
			judge(client, value, truth - client->baseline[i],
			      reply->text + value->reason);
		}
		if (flags & WIRE_READ_RESTART)
			client->baseline[i] = truth;
	}
}

static void take_reply(struct client *client)
{
	struct reply reply = receive(client->socket);

	if (client->asked == WIRE_ACQUIRE && reply.result == WIRE_E_BUSY) {
		note(strstr(reply.text, "outside pmugate") ? "busy: outsider" : "busy: lease");
	} else if (client->asked == WIRE_ACQUIRE && reply.result == WIRE_E_EVENT) {
		note("refused: does not fit");
	} else if (reply.result != WIRE_OK) {
		fail("request %u got result %u: %s", client->asked, reply.result, reply.text);
	} else if (client->asked == WIRE_ACQUIRE) {
		take_lease(client, &reply);
	} else if (client->asked == WIRE_READ) {
		take_values(client, &reply, client->read_flags);
		note(client->read_flags & WIRE_READ_RESTART ? "restart" : "read");
	} else {
		take_values(client, &reply, 0);
		client->leased = false;
		note("release");
	}
	client->asked = 0;
}

unsigned clients_act(unsigned limit)
{
	unsigned n = 0;

	for (unsigned tries = 1 + below(MAX_AT_ONCE); tries && n < limit; tries--) {
		struct client *client = &PICK(clients);

		if (!client->asked) {
			act(client);
			n++;
		}
	}
	for (struct client *client = clients; client < clients + N_CLIENTS; client++)
		if (client->asked)
			take_reply(client);
	return n;
}

void clients_leave(void)
{
	for (struct client *client = clients; client < clients + N_CLIENTS; client++)
		hang_up(client);
}
