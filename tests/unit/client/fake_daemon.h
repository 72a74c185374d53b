/*
 * A thread that plays the daemon of a Skylake at 2 GHz, with CPUs 0 and 1 on socket 0 and CPUs 2
 * and 3 on socket 1. Every reading is the list of values that the test has given it.
 */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "accessd/protocol.h"

#define FAKE_TEXT "\0first\0second"
#define FAKE_FIRST 1
#define FAKE_SECOND 7
#define FAKE_JOULES 0.25

struct fake_daemon {
	const char *arch;
	struct wire_value values[32];
	size_t n_values;
	bool has_lease;	  /* its replies describe one, as markers need */
	unsigned dies_at; /* the request that it hangs up on, or 0 */

	char requests[16]; /* the first that it got, as digits */
	uint32_t read_flags;

	char folder[32];
	struct sockaddr_un address;
	int listener;
	pthread_t thread;
};

struct fake_reply {
	struct wire_header header;
	char sections[4096];
};

/* Records are longer than the client knows them, as a later daemon's would be. */
static void fake_section(struct fake_reply *reply, enum wire_kind kind, const void *records,
			 size_t size, size_t count)
{
	struct wire_section section = { kind, kind == WIRE_TEXT ? 1 : size + 4, count };
	char *at = (char *)reply + reply->header.size;

	memcpy(at, &section, sizeof(section));
	for (size_t i = 0; i < count; i++)
		memcpy(at + sizeof(section) + i * section.stride, (const char *)records + i * size,
		       size);
	reply->header.size += sizeof(section) + (count * section.stride + 7) / 8 * 8;
}

static void fake_greeting(const struct fake_daemon *fake, struct fake_reply *reply)
{
	static const struct wire_cpu cpus[] = {
		{ { 0, 0, 0, 0, 0 }, 0, WIRE_CPU_ALLOWED },
		{ { 1, 1, 0, 0, 0 }, 0, WIRE_CPU_ALLOWED },
		{ { 2, 2, 1, 1, 1 }, 1, WIRE_CPU_ALLOWED },
		{ { 3, 3, 1, 1, 1 }, 1, WIRE_CPU_ALLOWED },
	};
	static const struct wire_counter counters[] = {
		{ PMG_UNIT_CORE, 7, 48 },
		{ PMG_UNIT_CORE, PMG_FIXED(0), 48 },
		{ PMG_UNIT_CORE, PMG_FIXED(1), 48 },
		{ PMG_UNIT_IMC, 0, 48 },
		{ PMG_UNIT_ENERGY, 0, 32, .scale = FAKE_JOULES },
	};
	struct wire_machine machine = { "simulator", .base_hz = 2000000000 };

	snprintf(machine.arch, sizeof(machine.arch), "%s", fake->arch);
	fake_section(reply, WIRE_MACHINE, &machine, sizeof(machine), 1);
	fake_section(reply, WIRE_CPUS, cpus, sizeof(cpus[0]), PMG_COUNT(cpus));
	fake_section(reply, WIRE_COUNTERS, counters, sizeof(counters[0]), PMG_COUNT(counters));
}

static void *fake_serve(void *context)
{
	struct fake_daemon *fake = context;
	int fd = accept(fake->listener, NULL, NULL);
	struct wire_read request;

	for (size_t n = 0; recv(fd, &request, sizeof(request), 0) > 0; n++) {
		struct fake_reply reply = { { sizeof(reply.header), WIRE_VERSION, WIRE_OK } };

		if (n + 1 < sizeof(fake->requests))
			fake->requests[n] = (char)('0' + request.header.code);
		if (request.header.code == fake->dies_at)
			break;
		if (request.header.code == WIRE_READ)
			fake->read_flags = request.flags;

		if (request.header.code == WIRE_HELLO) {
			fake_greeting(fake, &reply);
		} else {
			if (fake->has_lease)
				fake_section(&reply, WIRE_LEASE, &(struct wire_lease){ 0 },
					     sizeof(struct wire_lease), 1);
			fake_section(&reply, WIRE_VALUES, fake->values, sizeof(fake->values[0]),
				     fake->n_values);
			fake_section(&reply, WIRE_TEXT, FAKE_TEXT, 1, sizeof(FAKE_TEXT));
		}
		send(fd, &reply, reply.header.size, MSG_NOSIGNAL);
	}
	close(fd);
	return NULL;
}

/* It serves one connection, at address.sun_path. */
static bool fake_start(struct fake_daemon *fake)
{
	snprintf(fake->folder, sizeof(fake->folder), "/tmp/pmugate-test-XXXXXX");
	if (!mkdtemp(fake->folder))
		return false;
	fake->address.sun_family = AF_UNIX;
	snprintf(fake->address.sun_path, sizeof(fake->address.sun_path), "%s/socket", fake->folder);
	fake->listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	return bind(fake->listener, (struct sockaddr *)&fake->address, sizeof(fake->address)) ==
		       0 &&
	       listen(fake->listener, 1) == 0 &&
	       pthread_create(&fake->thread, NULL, fake_serve, fake) == 0;
}

/* Waits for the client to hang up. */
static void fake_stop(struct fake_daemon *fake)
{
	pthread_join(fake->thread, NULL);
	close(fake->listener);
	unlink(fake->address.sun_path);
	rmdir(fake->folder);
}
