#include "accessd/policy/helper.h"

#include <sys/socket.h>

#include "accessd/sandbox/sandbox.h"

static void publish(const struct policy *policy, const char *hidden_socket, const char *socket)
{
	/* The socket's owner can remove it again, in a directory that is the owner's or is sticky.
	 */
	bool owned = geteuid() != 0 || !lchown(hidden_socket, policy->uid, policy->gid) ||
		     errno == EPERM;

	if (!owned || rename(hidden_socket, socket) < 0) {
		log_line("cannot create %s: %m", socket);
		unlink(hidden_socket);
		exit(EXIT_FAILURE);
	}
	privileges_drop(policy->uid, policy->gid);
}

/* The helper removes a name only while the daemon waits for that: afterwards it may be the next
 * one's. */
static void serve(int daemon, const char *config, const char *hidden_socket, const char *socket)
{
	static struct policy policy;
	bool published = false;
	char order = 0;

	while (recv(daemon, &order, 1, 0) == 1 && order != HELPER_QUIT) {
		if (order == HELPER_READ) {
			policy_read(&policy, config, published);
			send(daemon, &policy, sizeof(policy), MSG_NOSIGNAL);
		} else if (!published) {
			publish(&policy, hidden_socket, socket);
			published = true;
			send(daemon, &order, 1, MSG_NOSIGNAL);
		}
	}
	if (published && order == HELPER_QUIT)
		unlink(socket);
}

/* A daemon that serves has blocked its signals by now, so the helper ends only when it does. */
int helper_start(const char *config, const char *hidden_socket, const char *socket)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		fatal("cannot make a pair of sockets: %m");
	pid_t pid = fork();
	if (pid < 0)
		fatal("cannot start a process: %m");
	if (pid == 0) {
		close(ends[0]);
		serve(ends[1], config, hidden_socket, socket);
		_exit(0);
	}
	close(ends[1]);
	return ends[0];
}

void helper_ask(int helper, enum helper_order order, void *answer, size_t size)
{
	if (!helper_send(helper, order) || !helper_receive(helper, answer, size))
		fatal("the daemon's second process has ended, so it cannot start");
}

bool helper_send(int helper, enum helper_order order)
{
	return send(helper, &(char){ order }, 1, MSG_NOSIGNAL) == 1;
}

bool helper_receive(int helper, void *answer, size_t size)
{
	return recv(helper, answer, size, 0) == (ssize_t)size;
}
