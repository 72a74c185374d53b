#include "accessd/policy/helper.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "accessd/sandbox/sandbox.h"

/* As sd_notify(). A name that starts with '@' is in the abstract namespace. */
static void tell_systemd(const char *state)
{
	const char *path = getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = { AF_UNIX };

	if (!path || strlen(path) >= sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, path, strlen(path));
	if (path[0] == '@')
		address.sun_path[0] = '\0';

	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&address,
		   offsetof(struct sockaddr_un, sun_path) + strlen(path)) < 0)
		log_line("cannot tell systemd that the daemon is ready: %m");
	close(fd);
}

/* Answers with what it has read, which replaces the policy in force unless it has an error. */
static void reload(int daemon, const char *config, struct policy *in_force)
{
	static struct policy new;

	policy_read(&new, config, POLICY_AT_RELOAD);
	if (!new.error.code && (new.uid != in_force->uid || new.units != in_force->units ||
				new.rdpmc_on_demand != in_force->rdpmc_on_demand))
		refuse(&new.error, WIRE_E_REQUEST,
		       "user, units and rdpmc change only with a restart");
	if (!new.error.code) {
		policy_take_members(&new, in_force);
		policy_look_up_names(&new);
		*in_force = new;
	}
	send(daemon, &new, sizeof(new), MSG_NOSIGNAL);
}

static void publish(const struct policy *policy, const char *hidden_socket, const char *socket)
{
	/* Its owner can remove the socket again, if the directory is the owner's or is sticky. */
	bool owned = geteuid() != 0 || !lchown(hidden_socket, policy->uid, policy->gid) ||
		     errno == EPERM;

	if (!owned || rename(hidden_socket, socket) < 0) {
		log_line("cannot create %s: %m", socket);
		unlink(hidden_socket);
		exit(EXIT_FAILURE);
	}
	tell_systemd("READY=1");
	privileges_drop(policy->uid, policy->gid);
}

/* The socket is removed only while the daemon waits for that. Later it may be the next one's. */
static void serve(int daemon, const char *config, const char *hidden_socket, const char *socket)
{
	static struct policy policy;
	bool published = false;
	char order = 0;

	while (recv(daemon, &order, 1, 0) == 1 && order != HELPER_QUIT) {
		if (order == HELPER_READ && published) {
			reload(daemon, config, &policy);
		} else if (order == HELPER_READ) {
			policy_read(&policy, config, POLICY_AT_START);
			policy_look_up_names(&policy);
			send(daemon, &policy, sizeof(policy), MSG_NOSIGNAL);
		} else if (order == HELPER_LOOK_UP) {
			policy_look_up_names(&policy);
			policy.only_names_are_new = true;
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
