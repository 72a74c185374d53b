/* Start-up, in the order that its safety depends on; see start(). */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sysexits.h>
#include <unistd.h>

#include "accessd/hardware/journal.h"
#include "accessd/hardware/probe.h"
#include "accessd/policy/steward.h"
#include "accessd/sandbox/sandbox.h"
#include "accessd/server/daemon.h"
#include "accessd/state.h"
#include "accessd/summary.h"

#define DEFAULT_STATE_DIR "/var/lib/pmugate"

static const char usage[] =
	"Usage: pmugate-accessd [--socket PATH] [--config FILE] [--state-dir DIR] [--check]\n"
	"Owns this node's performance counters, and lends them to clients. Start it as root;\n"
	"it stays in the foreground and logs to stderr.\n\n"
	"  --socket PATH     where clients connect (" WIRE_DEFAULT_SOCKET ")\n"
	"  --config FILE     who may measure what (" POLICY_DEFAULT_PATH ")\n"
	"  --state-dir DIR   the journal, and root's grants (" DEFAULT_STATE_DIR ")\n"
	"  --check           report what the daemon would do, and write no register\n"
	"  --help, --version\n";

struct options {
	const char *socket, *config, *state_dir;
	bool check;
	struct sockaddr_un hidden; /* the socket's name until the daemon is ready */
};

static void parse_options(struct options *options, int argc, char **argv)
{
	static const struct option known[] = {
		{ "socket", required_argument, NULL, 's' },
		{ "config", required_argument, NULL, 'c' },
		{ "state-dir", required_argument, NULL, 'd' },
		{ "check", no_argument, NULL, 'n' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};
	int option;

	while ((option = getopt_long(argc, argv, "h", known, NULL)) > 0 && option != '?') {
		if (option == 'h' || option == 'V')
			exit(fputs(option == 'h' ? usage : "pmugate-accessd " PMG_VERSION "\n",
				   stdout) < 0);
		options->socket = option == 's' ? optarg : options->socket;
		options->config = option == 'c' ? optarg : options->config;
		options->state_dir = option == 'd' ? optarg : options->state_dir;
		options->check |= option == 'n';
	}
	if (option == '?' || optind < argc) {
		fputs(usage, stderr);
		exit(EX_USAGE);
	}
	char *hidden = options->hidden.sun_path;
	if (snprintf(hidden, sizeof(options->hidden.sun_path), "%s~", options->socket) >=
	    (int)sizeof(options->hidden.sun_path)) {
		log_line("the socket's path may have %zu bytes",
			 sizeof(options->hidden.sun_path) - 2);
		exit(EX_USAGE);
	}
}

/* Only a socket that nobody listens on is removed. */
static bool clear_name(const char *path)
{
	struct sockaddr_un address = { AF_UNIX };
	struct stat status;

	if (lstat(path, &status) < 0)
		return true;
	if (!S_ISSOCK(status.st_mode))
		return log_failure("%s exists and is not a socket; choose another --socket", path);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	bool stale = fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 &&
		     errno == ECONNREFUSED;
	if (fd >= 0)
		close(fd);
	if (!stale)
		return log_failure("another pmugate-accessd is running on %s; stop it first", path);
	return unlink(path) == 0 || log_failure("cannot remove the old socket %s: %m", path);
}

static int listen_hidden(const struct options *options)
{
	struct sockaddr_un directory = options->hidden;
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	mode_t mask = umask(0022);
	mkdir(dirname(directory.sun_path), 0755);
	umask(0111);
	bool listening =
		fd >= 0 &&
		!bind(fd, (const struct sockaddr *)&options->hidden, sizeof(options->hidden)) &&
		!listen(fd, 4096);
	umask(mask);
	if (!listening)
		log_line("cannot listen on %s: %m", options->socket);
	return listening ? fd : -1;
}

static bool open_hardware(struct daemon *daemon, const struct options *options, int directory)
{
	if (directory < 0 || !clear_name(options->socket) ||
	    !clear_name(options->hidden.sun_path) || !node_open(&daemon->node, O_RDWR) ||
	    !journal_open(&daemon->node, directory) ||
	    !authority_open(&daemon->authority, directory))
		return false;

	daemon->leases.paused = daemon->authority.orders->paused;
	node_limit_units(&daemon->node, daemon->authority.policy.units);
	return true;
}

static bool publish(struct daemon *daemon, const struct options *options)
{
	int error = EPIPE;

	if (!steward_send(daemon->steward, STEWARD_PUBLISH) ||
	    !steward_receive(daemon->steward, &error, sizeof(error)) || error)
		return log_failure("cannot create %s: %s", options->socket, strerror(error));
	log_line("ready on %s%s", options->socket, daemon->leases.paused ? ", and paused" : "");
	return true;
}

static int start(struct daemon *daemon, const struct options *options, const sigset_t *signals)
{
	struct policy *policy = &daemon->authority.policy;

	/* First, so that it inherits no device. */
	daemon->steward = steward_start(options->config, options->hidden.sun_path, options->socket);
	if (daemon->steward < 0 || !steward_send(daemon->steward, STEWARD_READ) ||
	    !steward_receive(daemon->steward, policy, sizeof(*policy)))
		snprintf(policy->error, sizeof(policy->error), "cannot start a process: %m");
	if (policy->error[0]) {
		log_line("%s", policy->error);
		return EX_CONFIG;
	}
	int directory = state_open_directory(options->state_dir);
	if (!open_hardware(daemon, options, directory))
		return EXIT_FAILURE;

	int listener = listen_hidden(options);
	int epoll = epoll_create1(EPOLL_CLOEXEC);
	int signal_fd = signalfd(-1, signals, SFD_NONBLOCK | SFD_CLOEXEC);
	if (listener < 0 ||
	    !rdpmc_open(&daemon->rdpmc, directory, options->hidden.sun_path,
			policy->rdpmc_on_demand) ||
	    !privileges_drop(policy->uid, policy->gid) ||
	    filter_install(&daemon->node, &daemon->rdpmc) < 0)
		return EXIT_FAILURE;

	if (!daemon->leases.paused)
		probe_boxes(&daemon->node, NULL, 0);
	summary_log(&daemon->node);
	bool served = publish(daemon, options) && server_run(daemon, epoll, listener, signal_fd);
	for_each_box (box, &daemon->node)
		journal_restore_box(box);

	/* The socket is gone by the time that we are: the steward's end closes when it exits. */
	if (steward_send(daemon->steward, STEWARD_QUIT))
		while (recv(daemon->steward, &(char){ 0 }, 1, 0) > 0)
			;
	return served ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int check(struct daemon *daemon, const struct options *options)
{
	struct policy *policy = &daemon->authority.policy;

	policy_read(policy, options->config, false);
	if (policy->error[0]) {
		log_line("%s", policy->error);
		return EX_CONFIG;
	}
	if (!node_open(&daemon->node, O_RDONLY))
		return EXIT_FAILURE;
	node_limit_units(&daemon->node, policy->units);
	return summary_check(&daemon->node, policy) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	static struct daemon daemon;
	struct options options = { WIRE_DEFAULT_SOCKET, NULL, DEFAULT_STATE_DIR,
				   .hidden = { AF_UNIX } };
	struct rlimit files;
	sigset_t signals;

	/* With stderr closed, a device would take its number, and receive the log. */
	int fd;
	while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
		;
	if (fd >= 0)
		close(fd);
	parse_options(&options, argc, argv);

	/* One descriptor for each CPU and PCI function, and two for each client. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	if (options.check)
		return check(&daemon, &options);

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);

	daemon_init(&daemon);
	return start(&daemon, &options, &signals);
}
