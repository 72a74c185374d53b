/* Where samples go. No reader sees half a line, whatever happens to the disk or to the monitor. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/monitor/monitor.h"
#include "client/cli/run/output.h"

static const int ending_signals[] = { SIGTERM, SIGINT, SIGHUP };

static struct {
	const char *path; /* NULL for stdout */
	int fd;
	bool replaces, is_file;
	volatile sig_atomic_t has_written;
	uint64_t n_lost; /* samples, since the last that was written */
	sigset_t ending;
} sink = { .fd = STDOUT_FILENO };

void sink_withdraw(void)
{
	if (sink.replaces && sink.path && sink.has_written)
		unlink(sink.path);
}

/*
 * Ending here works even while the daemon or a reader hangs. Signals are blocked while a file is
 * written, and the daemon takes the counters back when our socket closes.
 */
static void end_now(int number)
{
	(void)number;
	sink_withdraw();
	_exit(0);
}

static void catch_signals(void)
{
	sigemptyset(&sink.ending);
	for (size_t i = 0; i < PMG_COUNT(ending_signals); i++) {
		sigaddset(&sink.ending, ending_signals[i]);
		if (signal(ending_signals[i], end_now) == SIG_IGN) /* as under nohup */
			signal(ending_signals[i], SIG_IGN);
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

/* A pipe takes up to PIPE_BUF bytes whole or not at all. */
static int send_lines(const char *text, size_t size)
{
	const char *end = text + size;
	int r = 0;

	while (r == 0 && text < end) {
		const char *last = end - text > PIPE_BUF ? memrchr(text, '\n', PIPE_BUF) : NULL;
		const char *next = last ? last + 1 : end;
		r = write_all(sink.fd, text, (size_t)(next - text));
		text = next;
	}
	return r;
}

static int open_to_append(void)
{
	return open(sink.path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0666);
}

/* The file is opened for each sample, so that it can be rotated with no signal. */
static int append(const char *text, size_t size)
{
	int fd = sink.path ? open_to_append() : sink.fd;
	if (fd < 0)
		return -errno;

	off_t start = lseek(fd, 0, SEEK_END);
	int r = write_all(fd, text, size);
	if (r < 0 && lseek(fd, 0, SEEK_CUR) > start &&
	    (ftruncate(fd, start) < 0 || lseek(fd, start, SEEK_SET) < 0))
		cli_warn("half a sample stays in the output: %s", strerror(errno));
	if (sink.path && close(fd) < 0 && r == 0)
		r = -errno;
	return r;
}

static int replace(const char *text, size_t size)
{
	struct replacement page;

	int r = replacement_begin(&page, sink.path, REPLACE_LINK);
	/* node_exporter runs as another user. */
	if (r == 0 && fchmod(page.fd, 0644) < 0)
		r = -errno;
	if (r == 0)
		r = write_all(page.fd, text, size);
	if (r == 0)
		r = replacement_keep(&page);
	replacement_close(&page);
	return r;
}

static int write_file(const char *text, size_t size)
{
	sigset_t before;

	sigprocmask(SIG_BLOCK, &sink.ending, &before);
	sink.has_written = true;
	int r = sink.replaces ? replace(text, size) : append(text, size);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return r;
}

static int fail(int code)
{
	return cli_fail(CLI_EXIT_OUTPUT, "cannot write to %s: %s", sink.path ?: "stdout",
			strerror(-code));
}

static int check_replaceable(void)
{
	struct replacement trial;
	struct stat status;

	if (lstat(sink.path, &status) == 0 && !S_ISREG(status.st_mode))
		return cli_fail(
			CLI_EXIT_OUTPUT,
			"%s is no plain file, so it is not replaced; give -o a name such as "
			"DIRECTORY/pmugate.prom",
			sink.path);
	int r = replacement_begin(&trial, sink.path, REPLACE_LINK);
	replacement_close(&trial);
	return r < 0 ? fail(r) : 0;
}

int sink_open(const struct monitor_request *request)
{
	struct stat status;

	sink.path = request->output;
	sink.is_file = sink.replaces = request->format->replaces;
	catch_signals();

	int refusal = sink.path ? output_refuse_stored(sink.path) : 0;
	if (refusal)
		return refusal;
	if (sink.path && sink.replaces)
		return check_replaceable();

	if (sink.path)
		sink.fd = open_to_append();
	if (sink.fd < 0 || fstat(sink.fd, &status) < 0)
		return fail(-errno);
	sink.is_file = S_ISREG(status.st_mode);
	if (sink.path && sink.is_file)
		close(sink.fd);
	return 0;
}

/* A disk may have room again tomorrow, but a pipe's reader does not come back. */
int sink_write(const char *text, size_t size)
{
	const char *name = sink.path ?: "stdout";
	int r = sink.is_file ? write_file(text, size) : send_lines(text, size);

	if (r < 0 && !sink.is_file)
		return fail(r);
	if (r < 0)
		sink_withdraw();
	if (r < 0 && !sink.n_lost)
		cli_warn("cannot write to %s: %s; samples are dropped until that changes", name,
			 strerror(-r));
	if (r == 0 && sink.n_lost)
		cli_warn("writing to %s again; dropped samples: %llu", name,
			 (unsigned long long)sink.n_lost);
	sink.n_lost = r < 0 ? sink.n_lost + 1 : 0;
	return 0;
}

int sink_finish(void)
{
	return sink.n_lost ? CLI_EXIT_OUTPUT : 0;
}
