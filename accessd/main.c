/* Start-up, in the order that its safety depends on; see serve() and start(). */
#include <getopt.h>
#include <libgen.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sysexits.h>

#include "accessd/hardware/journal.h"
#include "accessd/hardware/probe.h"
#include "accessd/hardware/rmids.h"
#include "accessd/machine/open.h"
#include "accessd/policy/helper.h"
#include "accessd/sandbox/sandbox.h"
#include "accessd/server/closer.h"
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

static _Noreturn void print_and_exit(const char *text, FILE *out, int status)
{
	fputs(text, out);
	exit(status);
}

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

	for (;;) {
		switch (getopt_long(argc, argv, "h", known, NULL)) {
		case 's':
			options->socket = optarg;
			break;
		case 'c':
			options->config = optarg;
			break;
		case 'd':
			options->state_dir = optarg;
			break;
		case 'n':
			options->check = true;
			break;
		case 'h':
			print_and_exit(usage, stdout, EXIT_SUCCESS);
		case 'V':
			print_and_exit("pmugate-accessd " PMG_VERSION "\n", stdout, EXIT_SUCCESS);
		case -1:
			if (optind < argc)
				print_and_exit(usage, stderr, EX_USAGE);
			return;
		default:
			print_and_exit(usage, stderr, EX_USAGE);
		}
	}
}

static void name_hidden_socket(struct options *options)
{
	char *path = options->hidden.sun_path;
	int room = sizeof(options->hidden.sun_path);

	if (snprintf(path, room, "%s~", options->socket) >= room)
		exit_with(EX_USAGE, "the socket's path may have %d bytes", room - 2);
}

/* Only a socket that nobody listens on is removed. */
static void clear_name(const char *path)
{
	struct sockaddr_un address = { AF_UNIX };
	struct stat status;

	if (lstat(path, &status) < 0)
		return;
	if (!S_ISSOCK(status.st_mode))
		fatal("%s exists and is not a socket; choose another --socket", path);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (!connect(fd, (struct sockaddr *)&address, sizeof(address)) || errno != ECONNREFUSED)
		fatal("another pmugate-accessd is running on %s; stop it first", path);
	close(fd);
	if (unlink(path) < 0)
		fatal("cannot remove the old socket %s: %m", path);
}

static int listen_hidden(const struct options *options)
{
	struct sockaddr_un name = options->hidden, directory = name;
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	mode_t mask = umask(0022);

	mkdir(dirname(directory.sun_path), 0755);
	umask(0111);
	if (fd < 0 || bind(fd, (struct sockaddr *)&name, sizeof(name)) < 0 || listen(fd, 4096) < 0)
		fatal("cannot listen on %s: %m", options->socket);
	umask(mask);
	return fd;
}

/* This comes first, so that the helper inherits no device. */
static void read_policy(struct daemon *daemon, const struct options *options)
{
	struct policy *policy = &daemon->authority.policy;

	daemon->helper = helper_start(options->config, options->hidden.sun_path, options->socket);
	helper_ask(daemon->helper, HELPER_READ, policy, sizeof(*policy));
	if (policy->error.code)
		exit_with(EX_CONFIG, "%s", policy->error.text);
}

/* After this the daemon has its devices, and no privilege. */
static void start(struct daemon *daemon, const struct options *options)
{
	const struct policy *policy = &daemon->authority.policy;
	const char *hidden = options->hidden.sun_path;
	int directory = state_open_directory(options->state_dir);

	clear_name(options->socket);
	clear_name(hidden);
	/* The filter counts on the msr devices coming before any other file that can be written. */
	node_open(&daemon->node, O_RDWR, policy->units);
	daemon->node.id = state_node_id(options->state_dir);
	rmids_open(&daemon->node);
	journal_open(&daemon->node, directory);
	authority_open(&daemon->authority, directory);
	daemon->leases.paused = daemon->authority.orders->paused;

	daemon->listener = listen_hidden(options);
	daemon->epoll = epoll_create1(EPOLL_CLOEXEC);
	rdpmc_open(&daemon->rdpmc, directory, hidden, policy->rdpmc_on_demand);
	privileges_drop(policy->uid, policy->gid);
}

static void serve(struct daemon *daemon, const struct options *options)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);

	daemon_init(daemon);
	read_policy(daemon, options);
	start(daemon, options);
	daemon->signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	closer_start();
	filter_install(&daemon->node, &daemon->rdpmc);
	if (!daemon->leases.paused)
		probe_node(&daemon->node);
	summary_describe(&daemon->node, false);
	helper_ask(daemon->helper, HELPER_PUBLISH, &(char){ 0 }, 1);
	log_line("ready on %s%s", options->socket, daemon->leases.paused ? ", and paused" : "");

	server_run(daemon);
	/* The socket is gone by the time that we are: the helper's end closes when it exits. */
	if (helper_send(daemon->helper, HELPER_QUIT))
		while (recv(daemon->helper, &(char){ 0 }, 1, 0) > 0)
			;
}

int main(int argc, char **argv)
{
	static struct daemon daemon;
	struct options options = { WIRE_DEFAULT_SOCKET, NULL, DEFAULT_STATE_DIR,
				   .hidden = { AF_UNIX } };
	struct rlimit files;

	/* With stderr closed, a device would take its number, and receive the log. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			return EXIT_FAILURE;
	parse_options(&options, argc, argv);
	name_hidden_socket(&options);

	/* One descriptor for each CPU and PCI function, and two for each client. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	if (options.check) {
		policy_read(&daemon.authority.policy, options.config, POLICY_AT_CHECK);
		if (daemon.authority.policy.error.code)
			return EX_CONFIG;
		return summary_check(&daemon.node, &daemon.authority.policy) ? 0 : EXIT_FAILURE;
	}
	serve(&daemon, &options);
	return daemon.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
