/*
 * Runs each line that the tests send, as a shell command. The reply is all that it printed, a NUL,
 * and a line with its exit status.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/guest/counters/request.h"

#define OUTPUT "/run/output"

static void receive_line(char *line, size_t size)
{
	size_t length = 0;

	while (length == 0 || line[length - 1] != '\n') {
		struct request request = { .kind = ASK_RECEIVE };

		ring(&request);
		if (length + request.value >= size)
			errx(EXIT_FAILURE, "a line is too long");
		memcpy(line + length, request.text, request.value);
		length += request.value;
	}
	line[length] = '\0';
}

static int run(const char *line, int output)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		dup2(output, STDOUT_FILENO);
		dup2(output, STDERR_FILENO);
		execl("/bin/sh", "sh", "-ec", line, NULL);
		err(EXIT_FAILURE, "/bin/sh");
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(EXIT_FAILURE, "cannot run a shell");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void send_file(int fd)
{
	struct request request = { .kind = ASK_SEND };
	ssize_t length;

	for (off_t sent = 0; (length = pread(fd, request.text, sizeof(request.text), sent)) > 0;
	     sent += (off_t)request.value) {
		request.value = length;
		ring(&request);
	}
}

int main(void)
{
	static char line[1 << 16];

	for (;;) {
		receive_line(line, sizeof(line));

		int output = open(OUTPUT, O_RDWR | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
		if (output < 0)
			err(EXIT_FAILURE, OUTPUT);
		dprintf(output, "%c%d\n", '\0', run(line, output));
		send_file(output);
		close(output);
	}
}
