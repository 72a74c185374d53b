#include "client/source/daemon/connection.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "client/base/clock.h"

static const int refusals[] = {
	[WIRE_E_REQUEST] = EPROTO, [WIRE_E_EVENT] = EINVAL,  [WIRE_E_UNAVAILABLE] = ENODEV,
	[WIRE_E_BUSY] = EBUSY,	   [WIRE_E_DENIED] = EACCES, [WIRE_E_CPU] = ERANGE,
};

static int64_t now_ms(void)
{
	return (int64_t)(pmg_clock_ns() / 1000000);
}

static int transport_failed(const struct pmg_connection *connection, int cause,
			    struct pmg_error *err)
{
	if (cause == ETIMEDOUT)
		return pmg_fail(
			err, -ETIMEDOUT,
			"pmugate-accessd did not answer within %g s; ask the administrator to check it",
			connection->timeout_ms / 1000.0);
	return pmg_fail(err, -ECONNRESET,
			"lost the connection to pmugate-accessd (%s); its log may say why",
			strerror(cause));
}

/* Returns 0 or an errno. It blocks while the daemon's backlog is full. */
static int connect_in_time(const struct pmg_connection *connection,
			   const struct sockaddr_un *address)
{
	int64_t deadline = now_ms() + connection->timeout_ms;

	for (int64_t left = connection->timeout_ms; left > 0; left = deadline - now_ms()) {
		struct timeval limit = { left / 1000, left % 1000 * 1000 };
		if (setsockopt(connection->fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) < 0)
			return errno;
		if (connect(connection->fd, (const struct sockaddr *)address, sizeof(*address)) ==
		    0)
			return 0;
		if (errno != EINTR && errno != EAGAIN)
			return errno;
	}
	return ETIMEDOUT;
}

int pmg_connection_open(struct pmg_connection *connection, const char *path, struct pmg_error *err)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t length = strlen(path);

	*connection = (struct pmg_connection){ .fd = -1, .timeout_ms = PMG_TIMEOUT_MS };
	if (!length || length >= sizeof(address.sun_path))
		return pmg_fail(err, -ECONNREFUSED,
				"a socket's path has 1 to %zu bytes, unlike '%s'",
				sizeof(address.sun_path) - 1, path);
	memcpy(address.sun_path, path, length + 1);

	connection->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	int cause = connection->fd < 0 ? errno : connect_in_time(connection, &address);
	if (!cause)
		return 0;

	pmg_connection_close(connection);
	if (cause == ETIMEDOUT)
		return transport_failed(connection, cause, err);
	if (cause == EACCES || cause == EPERM)
		return pmg_fail(
			err, -EACCES,
			"not permitted to reach pmugate-accessd at %s; ask the administrator to check the modes of that socket and its folders",
			path);
	return pmg_fail(
		err, -ECONNREFUSED,
		"no daemon at %s (%s); ask the administrator to start pmugate-accessd, or set PMUGATE_SOCKET to its socket",
		path, strerror(cause));
}

void pmg_connection_close(struct pmg_connection *connection)
{
	if (connection->fd >= 0)
		close(connection->fd);
	connection->fd = -1;
}

/* Returns 0 or an errno. Signals do not put the deadline off. */
static int wait_for(int fd, short events, int64_t deadline)
{
	for (;;) {
		int64_t left = deadline - now_ms();
		int ready = poll(&(struct pollfd){ fd, events, 0 }, 1, left > 0 ? (int)left : 0);
		if (ready >= 0)
			return ready ? 0 : ETIMEDOUT;
		if (errno != EINTR)
			return errno;
	}
}

static int send_packet(int fd, const void *packet, size_t size, int64_t deadline)
{
	while (send(fd, packet, size, MSG_DONTWAIT | MSG_NOSIGNAL) < 0) {
		int cause =
			errno == EAGAIN || errno == EINTR ? wait_for(fd, POLLOUT, deadline) : errno;
		if (cause)
			return cause;
	}
	return 0;
}

/* Returns the packet's true size, even if that is above @room, or -errno. */
static ssize_t receive_packet(int fd, void *packet, size_t room, int64_t deadline)
{
	for (;;) {
		int cause = wait_for(fd, POLLIN, deadline);
		if (cause)
			return -cause;
		ssize_t size = recv(fd, packet, room, MSG_DONTWAIT | MSG_TRUNC);
		if (size >= 0)
			return size ? size : -ECONNRESET;
		/* A reset is reported once, ahead of what the daemon said before it closed. */
		if (errno != EAGAIN && errno != EINTR && errno != ECONNRESET)
			return -errno;
	}
}

static int receive(const struct pmg_connection *connection, int64_t deadline,
		   struct wire_header *header, struct pmg_reply *reply, struct pmg_error *err)
{
	reply->data = malloc(WIRE_PACKET);
	if (!reply->data)
		return pmg_no_memory(err);

	ssize_t size = receive_packet(connection->fd, reply->data, WIRE_PACKET, deadline);
	if (size < 0)
		return transport_failed(connection, (int)-size, err);
	if ((size_t)size < sizeof(*header) || size > WIRE_PACKET)
		return pmg_malformed(err, "a packet of an impossible size");

	memcpy(header, reply->data, sizeof(*header));
	if (header->version != WIRE_VERSION || header->code == WIRE_E_VERSION)
		return pmg_fail(
			err, -EPROTO,
			"the daemon speaks protocol version %u, but pmugate " PMG_VERSION
			" speaks version %u; use the client that was installed with the daemon",
			header->version, WIRE_VERSION);
	if (header->size < (size_t)size || header->size > WIRE_MAX_REPLY)
		return pmg_malformed(err, "a message of an impossible size");

	char *whole = realloc(reply->data, header->size);
	if (!whole)
		return pmg_no_memory(err);
	reply->data = whole;

	for (reply->size = size; reply->size < header->size; reply->size += size) {
		size_t room = header->size - reply->size;
		size = receive_packet(connection->fd, whole + reply->size, room, deadline);
		if (size < 0)
			return transport_failed(connection, (int)-size, err);
		if ((size_t)size > room)
			return pmg_malformed(err, "it is longer than it says");
	}
	return pmg_reply_index(reply, err);
}

static int refused(unsigned code, const struct pmg_reply *reply, struct pmg_error *err)
{
	int cause = code < PMG_COUNT(refusals) && refusals[code] ? refusals[code] : EPROTO;

	/* The section may begin with the empty string, as it does in other replies. */
	const char *text = pmg_reply_text(reply, 0);
	if (!*text)
		text = pmg_reply_text(reply, 1);
	if (!text || !*text)
		return pmg_fail(err, -cause, "the daemon refused with code %u and no reason", code);
	return pmg_fail(err, -cause, "%s", text);
}

int pmg_connection_call(struct pmg_connection *connection, enum wire_request code,
			struct wire_header *request, size_t size, struct pmg_reply *reply,
			struct pmg_error *err)
{
	if (connection->fd < 0)
		return transport_failed(connection, ENOTCONN, err);

	*request = (struct wire_header){ .size = size, .version = WIRE_VERSION, .code = code };
	int64_t deadline = now_ms() + connection->timeout_ms;
	int cause = send_packet(connection->fd, request, size, deadline);

	/* A daemon that has hung up may have left its reason. */
	bool may_answer = !cause || cause == EPIPE || cause == ECONNRESET;
	struct wire_header header = { 0 };
	int r = may_answer ? receive(connection, deadline, &header, reply, err)
			   : transport_failed(connection, cause, err);
	if (r < 0) {
		pmg_connection_close(connection);
		return r;
	}
	return header.code == WIRE_OK ? 0 : refused(header.code, reply, err);
}
