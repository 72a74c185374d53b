/*
 * The process's connections to the daemon, each opened when it is first needed. Each socket of the
 * machine has its own, so that no thread waits for a lock while another socket is read.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "client/marker/runtime.h"

#define TIMEOUT_SECONDS 60

#define N_CONNECTIONS 16 /* further sockets share them */

static struct connection {
	pthread_mutex_t mutex; /* guards the rest */
	int fd;
	ino_t inode;
	bool failed; /* a lease does not outlive its daemon, so there is no second try */
	char *reply;
	size_t capacity;
} connections[N_CONNECTIONS] = { [0 ... N_CONNECTIONS - 1] = { PTHREAD_MUTEX_INITIALIZER, -1 } };

/* The program may have closed our descriptor, and have a file of its own under that number. */
static bool still_ours(const struct connection *connection)
{
	struct stat status;

	return connection->fd >= 0 && fstat(connection->fd, &status) == 0 &&
	       S_ISSOCK(status.st_mode) && status.st_ino == connection->inode;
}

static void disconnect(struct connection *connection)
{
	if (still_ours(connection))
		close(connection->fd);
	connection->fd = -1;
}

/* A thread that the child lacks may have held a mutex, and been moving its reply. */
void pmg_remote_forked(void)
{
	for (size_t i = 0; i < N_CONNECTIONS; i++) {
		struct connection *connection = &connections[i];

		if (pthread_mutex_trylock(&connection->mutex) == 0) {
			pthread_mutex_unlock(&connection->mutex);
		} else {
			pthread_mutex_init(&connection->mutex, NULL);
			connection->reply = NULL;
			connection->capacity = 0;
		}
		disconnect(connection);
	}
}

static bool connect_to(struct connection *connection, const char *path)
{
	struct sockaddr_un address = { AF_UNIX };
	struct timeval timeout = { TIMEOUT_SECONDS };
	struct stat status;
	int r = -1;

	memcpy(address.sun_path, path, sizeof(address.sun_path) - 1);
	connection->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (connection->fd < 0 || fstat(connection->fd, &status) < 0)
		return false;
	connection->inode = status.st_ino;
	setsockopt(connection->fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	setsockopt(connection->fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	r = TEMP_FAILURE_RETRY(
		connect(connection->fd, (struct sockaddr *)&address, sizeof(address)));
	return r == 0;
}

/* Returns the size of a reply that is no refusal, or 0. */
static size_t receive(struct connection *connection)
{
	struct wire_header header = { WIRE_PACKET };

	for (size_t size = 0; size < header.size;) {
		if (connection->capacity < header.size) {
			char *larger = header.size <= WIRE_MAX_REPLY
					       ? realloc(connection->reply, header.size)
					       : NULL;
			if (!larger)
				return 0;
			connection->reply = larger;
			connection->capacity = header.size;
		}
		ssize_t n = TEMP_FAILURE_RETRY(
			recv(connection->fd, connection->reply + size, header.size - size, 0));
		if (n < (ssize_t)sizeof(header))
			return 0;
		memcpy(&header, connection->reply, sizeof(header));
		size += (size_t)n;
	}
	return header.code == WIRE_OK ? header.size : 0;
}

/* A thread that was cancelled in here would leave its reply for the next one to find. */
static size_t call(struct pmg_area *area, struct connection *connection, struct wire_read request,
		   enum wire_request code)
{
	size_t size = 0;
	int cancel;

	request.header = (struct wire_header){ sizeof(request), WIRE_VERSION, code };
	memcpy(request.token, area->token, sizeof(request.token));
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	if (!connection->failed &&
	    (still_ours(connection) || connect_to(connection, area->socket)) &&
	    TEMP_FAILURE_RETRY(send(connection->fd, &request, sizeof(request), MSG_NOSIGNAL)) > 0)
		size = receive(connection);
	connection->failed = !size;
	if (connection->failed)
		disconnect(connection);
	pthread_setcancelstate(cancel, NULL);
	return size;
}

bool pmg_remote_read(struct pmg_area *area, const struct place *place, bool core,
		     struct reading *reading)
{
	struct connection *connection =
		&connections[place->view->parts[PMG_SCOPE_SOCKET].domain % N_CONNECTIONS];
	struct wire_read request = { .flags = WIRE_READ_ONE_CPU | (core ? 0 : WIRE_READ_NO_CORE),
				     .cpu = place->cpu };
	struct wire_section section;

	pthread_mutex_lock(&connection->mutex);
	*reading = (struct reading){ connection };
	size_t size = call(area, connection, request, WIRE_READ);
	for (size_t at = sizeof(struct wire_header); at + sizeof(section) <= size;) {
		memcpy(&section, connection->reply + at, sizeof(section));
		size_t length = (size_t)section.count * section.stride;
		at += sizeof(section);
		if (length > size - at)
			break;
		if (section.kind == WIRE_VALUES && section.stride >= PMG_VALUE_START) {
			*reading = (struct reading){ connection, connection->reply + at,
						     section.count, section.stride };
			return true;
		}
		at += (length + 7) & ~(size_t)7;
	}
	return false;
}

void pmg_reading_release(const struct reading *reading)
{
	pthread_mutex_unlock(&reading->connection->mutex);
}

/* Columns mostly come in the order of the values, so the search goes on from the last find. */
bool pmg_reading_count(struct reading *reading, const struct pmg_area_column *column,
		       uint64_t *count)
{
	struct wire_value value;
	size_t next = reading->next;

	for (size_t tries = 0; tries < reading->n; tries++) {
		memcpy(&value, reading->values + next * reading->stride, PMG_VALUE_START);
		if (++next == reading->n)
			next = 0;
		if (value.event == column->event && value.instance == column->instance) {
			reading->next = next;
			*count = value.count;
			return true;
		}
	}
	return false;
}

bool pmg_remote_switch(struct pmg_area *area, unsigned pass)
{
	struct connection *connection = &connections[0];

	pthread_mutex_lock(&connection->mutex);
	size_t size = call(area, connection, (struct wire_read){ .pass = pass }, WIRE_SWITCH);
	pthread_mutex_unlock(&connection->mutex);
	return size > 0;
}
