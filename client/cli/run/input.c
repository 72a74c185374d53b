#include "client/cli/run/input.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/cli/run/replace.h"

#define CHUNK 65536

int input_open(struct input *input)
{
	const char *folder = getenv("TMPDIR");
	char path[PATH_MAX];
	struct stat status;

	*input = (struct input){ .start = -1, .source = -1, .spool = -1 };
	/* If we were given no stdin, the number may be one of our own descriptors. */
	if (fcntl(STDIN_FILENO, F_GETFD) != 0 || fstat(STDIN_FILENO, &status) < 0)
		return 0;
	if (S_ISREG(status.st_mode))
		input->start = lseek(STDIN_FILENO, 0, SEEK_CUR);
	if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
		return 0;

	snprintf(path, sizeof(path), "%s/pmugate-XXXXXX", folder && *folder ? folder : "/tmp");
	input->spool = mkostemp(path, O_CLOEXEC | O_APPEND);
	if (input->spool < 0)
		return -errno;
	unlink(path);
	input->source = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return input->source < 0 ? -errno : 0;
}

/* SIGTERM waits meanwhile, so that nothing is taken from the source and then lost. */
static void spool_more(const struct input *input, char *buffer, const sigset_t *term)
{
	poll(&(struct pollfd){ input->source, POLLIN }, 1, -1);
	sigprocmask(SIG_BLOCK, term, NULL);

	ssize_t n = read(input->source, buffer, CHUNK);
	if (n == 0)
		_exit(0);
	if (n < 0 && errno != EAGAIN)
		_exit(errno);
	int r = n > 0 ? write_all(input->spool, buffer, (size_t)n) : 0;
	if (r < 0)
		_exit(-r);
	sigprocmask(SIG_UNBLOCK, term, NULL);
}

/* It reads no further ahead than the pipe holds, so an endless input does no harm. */
static _Noreturn void feed(const struct input *input, int out)
{
	char buffer[CHUNK];
	sigset_t term;

	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	signal(SIGTERM, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &term, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);

	for (off_t offset = 0;;) {
		ssize_t n = pread(input->spool, buffer, CHUNK, offset);
		if (n < 0)
			_exit(errno);
		if (n == 0)
			spool_more(input, buffer, &term);
		else if (write_all(out, buffer, (size_t)n) < 0)
			_exit(0);
		offset += n;
	}
}

int input_rewind(struct input *input)
{
	int ends[2];

	if (input->start >= 0)
		return lseek(STDIN_FILENO, input->start, SEEK_SET) < 0 ? -errno : 0;
	if (input->source < 0)
		return 0;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;

	input->feeder = fork();
	if (input->feeder == 0) {
		close(ends[0]);
		feed(input, ends[1]);
	}
	int r = input->feeder < 0 || dup2(ends[0], STDIN_FILENO) < 0 ? -errno : 0;
	close(ends[0]);
	close(ends[1]);
	return r;
}

int input_finish(struct input *input)
{
	int status = 0;

	if (input->feeder <= 0)
		return 0;
	kill(input->feeder, SIGTERM);
	TEMP_FAILURE_RETRY(waitpid(input->feeder, &status, 0));
	input->feeder = 0;
	if (WIFSIGNALED(status))
		return WTERMSIG(status) == SIGTERM ? 0 : -EINTR;
	return -WEXITSTATUS(status);
}

void input_close(struct input *input)
{
	input_finish(input);
	if (input->source >= 0)
		close(input->source);
	if (input->spool >= 0)
		close(input->spool);
}
