/* The other end of a socket pair plays the daemon, and has its packets queued before the call. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "client/source/daemon/connection.h"

#define OK(size)                            \
	{                                   \
		size, WIRE_VERSION, WIRE_OK \
	}
#define REFUSAL(code)                                                  \
	{                                                              \
		{ 24, WIRE_VERSION, code }, { WIRE_TEXT, 1, 4 }, "why" \
	}

struct message {
	struct wire_header header;
	struct wire_section section;
	char text[8];
	struct wire_section second;
	char second_text[8];
};

static struct reply_case {
	const char *name;
	struct message message;
	size_t packets[3]; /* their sizes; the daemon then hangs up */
	int code, exit_status;
	const char *text; /* of the reply, or a part of the error */
} cases[] = {
	{ "one packet", { OK(24), { WIRE_TEXT, 1, 3 }, "hi" }, { 24 }, .text = "hi" },
	{ "three packets", { OK(24), { WIRE_TEXT, 1, 3 }, "hi" }, { 8, 9, 7 }, .text = "hi" },
	{ "an unknown section is skipped",
	  { OK(40), { 999, 5, 1 }, "x", { WIRE_TEXT, 1, 3 }, "hi" },
	  { 40 },
	  .text = "hi" },

	{ "bad event", REFUSAL(WIRE_E_EVENT), { 24 }, -EINVAL, 65, "why" },
	{ "unavailable", REFUSAL(WIRE_E_UNAVAILABLE), { 24 }, -ENODEV, 69, "why" },
	{ "busy", REFUSAL(WIRE_E_BUSY), { 24 }, -EBUSY, 75, "why" },
	{ "denied", REFUSAL(WIRE_E_DENIED), { 24 }, -EACCES, 77, "why" },
	{ "no such CPU", REFUSAL(WIRE_E_CPU), { 24 }, -ERANGE, 64, "why" },
	{ "an unknown refusal", REFUSAL(200), { 24 }, -EPROTO, 69, "why" },
	{ "a refusal without text",
	  { { 8, WIRE_VERSION, WIRE_E_BUSY } },
	  { 8 },
	  -EBUSY,
	  75,
	  "no reason" },
	{ "another version",
	  { { 8, 7, WIRE_E_VERSION } },
	  { 8 },
	  -EPROTO,
	  69,
	  "protocol version 7" },

	{ "no reply", { OK(8) }, { 0 }, -ECONNRESET, 69, "lost the connection" },
	{ "half a reply", { OK(24) }, { 16 }, -ECONNRESET, 69, "lost the connection" },
	{ "half a header", { OK(8) }, { 4 }, -EPROTO, 69, "impossible size" },
	{ "a size below the packet's", { OK(8) }, { 16 }, -EPROTO, 69, "impossible size" },
	{ "a huge size", { OK(UINT32_MAX) }, { 8 }, -EPROTO, 69, "impossible size" },
	{ "a last packet that is too long", { OK(16) }, { 8, 16 }, -EPROTO, 69, "longer than" },
	{ "half a section header", { OK(12) }, { 12 }, -EPROTO, 69, "cut short" },
	{ "a count that wraps in 32 bits",
	  { OK(24), { WIRE_VALUES, 64, 1 << 26 } },
	  { 24 },
	  -EPROTO,
	  69,
	  "past the end" },
	{ "a short stride", { OK(24), { WIRE_VALUES, 8, 1 } }, { 24 }, -EPROTO, 69, "too short" },
	{ "text without an end",
	  { OK(24), { WIRE_TEXT, 1, 2 }, "hi" },
	  { 24 },
	  -EPROTO,
	  69,
	  "no end" },
	{ "a section twice",
	  { OK(40), { WIRE_TEXT, 1, 1 }, "", { WIRE_TEXT, 1, 1 } },
	  { 40 },
	  -EPROTO,
	  69,
	  "twice" },
};

static int connect_pair(struct pmg_connection *connection, int timeout_ms)
{
	int fds[2];
	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, fds), 0);
	*connection = (struct pmg_connection){ fds[0], timeout_ms };
	return fds[1];
}

static int hello(struct pmg_connection *connection, struct pmg_reply *reply, struct pmg_error *err)
{
	struct wire_header request;
	return pmg_connection_call(connection, WIRE_HELLO, &request, sizeof(request), reply, err);
}

/* The daemon hangs up before the request, so what it left must still be read. */
static void check_reply(void **state)
{
	const struct reply_case *c = *state;
	struct pmg_connection connection PMG_CLEANUP(pmg_connection_close);
	struct pmg_reply reply PMG_CLEANUP(pmg_reply_clear) = { 0 };
	struct pmg_error err;

	int daemon = connect_pair(&connection, PMG_TIMEOUT_MS);
	const char *at = (const char *)&c->message;
	for (size_t i = 0; i < PMG_COUNT(c->packets) && c->packets[i]; at += c->packets[i++])
		assert_int_equal(send(daemon, at, c->packets[i], 0), c->packets[i]);
	close(daemon);

	assert_int_equal(hello(&connection, &reply, &err), c->code);
	if (!c->code) {
		assert_string_equal(pmg_reply_text(&reply, 0), c->text);
		assert_null(pmg_reply_text(&reply, 3));
		return;
	}
	assert_int_equal(pmg_exit_status(c->code), c->exit_status);
	if (!strstr(err.message, c->text))
		fail_msg("%s", err.message);
}

static void ignore(int signal)
{
	(void)signal;
}

static void a_hung_daemon_times_out_even_under_a_stream_of_signals(void **state)
{
	(void)state;
	struct pmg_connection connection;
	struct pmg_reply reply PMG_CLEANUP(pmg_reply_clear) = { 0 };

	int daemon = connect_pair(&connection, 30);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 2000 }, { 0, 2000 } }, NULL);
	int r = hello(&connection, &reply, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);

	assert_int_equal(r, -ETIMEDOUT);
	/* A late reply must not be taken for the answer to the next request. */
	assert_int_equal(connection.fd, -1);
	close(daemon);
}

static void no_daemon_is_not_a_bad_event(void **state)
{
	(void)state;
	struct pmg_connection connection;
	struct pmg_error err;
	char long_path[200] = "";

	int r = pmg_connection_open(&connection, "/dev/null/accessd.sock", &err);
	assert_int_equal(pmg_exit_status(r), 69);
	assert_non_null(strstr(err.message, "no daemon at /dev/null/accessd.sock"));

	memset(long_path, 'x', sizeof(long_path) - 1);
	assert_int_equal(pmg_connection_open(&connection, long_path, &err), -ECONNREFUSED);
	assert_non_null(strstr(err.message, "1 to 107 bytes"));
}

int main(void)
{
	struct CMUnitTest tests[PMG_COUNT(cases) + 2] = {
		cmocka_unit_test(a_hung_daemon_times_out_even_under_a_stream_of_signals),
		cmocka_unit_test(no_daemon_is_not_a_bad_event),
	};
	for (size_t i = 0; i < PMG_COUNT(cases); i++)
		tests[i + 2] = (struct CMUnitTest){ cases[i].name, check_reply,
						    .initial_state = &cases[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
