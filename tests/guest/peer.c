/*
 * guest-peer live|zombie|reaped CPU
 *
 * Asks the daemon for a CPU without the checks that `pmugate` makes first. A child connects, and
 * is left in the given state. Its pid is printed, and the request is sent once stdin ends.
 * Exits with the daemon's result, after printing its text.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include "accessd/protocol.h"

static int ask(int daemon, const struct wire_header *request)
{
	static struct {
		struct wire_header header;
		struct wire_section section;
		char text[WIRE_PACKET];
	} reply;

	if (send(daemon, request, request->size, 0) < 0 ||
	    recv(daemon, &reply, sizeof(reply), 0) <= 0)
		err(EX_IOERR, "no reply");
	if (reply.header.code != WIRE_OK)
		puts(reply.text);
	return reply.header.code;
}

static void connect_to(int daemon, const char *path)
{
	struct sockaddr_un address = { AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	if (connect(daemon, (struct sockaddr *)&address, sizeof(address)) < 0)
		err(EX_UNAVAILABLE, "%s", path);
}

static int acquire(int daemon, unsigned cpu)
{
	size_t size = sizeof(struct wire_acquire) + sizeof(struct wire_event);
	struct wire_acquire *request = calloc(1, size);

	if (!request)
		err(EX_OSERR, "calloc");
	request->header = (struct wire_header){ size, WIRE_VERSION, WIRE_ACQUIRE };
	request->n_events = 1;
	request->events[0] = (struct wire_event){ { PMG_EVENT(0xc4, 0) | PMG_USER },
						  PMG_UNIT_CORE,
						  WIRE_NO_COUNTER,
						  WIRE_ALL_INSTANCES };
	wire_cpuset_add(&request->cpus, cpu);
	int result = ask(daemon, &request->header);
	free(request);
	return result;
}

int main(int argc, char **argv)
{
	static const struct wire_header hello = { sizeof(hello), WIRE_VERSION, WIRE_HELLO };
	const char *path = getenv("PMUGATE_SOCKET");
	siginfo_t info;

	if (argc != 3 || !path)
		errx(EX_USAGE, "usage: PMUGATE_SOCKET=PATH guest-peer live|zombie|reaped CPU");
	bool live = !strcmp(argv[1], "live"), zombie = !strcmp(argv[1], "zombie");
	int daemon = socket(AF_UNIX, SOCK_SEQPACKET, 0);

	pid_t child = fork();
	if (child == 0) {
		connect_to(daemon, path);
		/* The reply shows that the daemon has met the zombie-to-be alive. */
		if (zombie)
			ask(daemon, &hello);
		if (live)
			raise(SIGSTOP);
		_exit(0);
	}
	if (child < 0 || waitid(P_PID, child, &info, WEXITED | WSTOPPED | (zombie ? WNOWAIT : 0)))
		err(EX_OSERR, "no child");
	printf("pid %d\n", child);
	fflush(stdout);
	while (getchar() != EOF)
		;

	int result = acquire(daemon, strtoul(argv[2], NULL, 10));
	if (live && kill(child, SIGKILL) == 0)
		waitpid(child, NULL, 0);
	return result;
}
