/*
 * libpractice.so is preloaded into pmugate. It answers two questions for the simulated node that
 * the host's kernel would answer for itself: which CPUs may be used, and how much of them a command
 * used.
 */
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/practice/practice.h"

#define EXPORT __attribute__((visibility("default")))

EXPORT int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set)
{
	(void)pid;
	CPU_ZERO_S(size, set);
	for (size_t cpu = 0; cpu < PRACTICE_CPUS; cpu++)
		CPU_SET_S(cpu, size, set);
	return 0;
}

EXPORT pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
	pid_t ended = (pid_t)syscall(SYS_wait4, pid, status, options, usage);
	char path[PRACTICE_PATH_SIZE];
	uint64_t nanoseconds;

	int fd = ended > 0 && usage ? open(practice_cpu_time_file(ended, path), O_RDONLY) : -1;
	if (fd < 0)
		return ended;
	if (read(fd, &nanoseconds, sizeof(nanoseconds)) == sizeof(nanoseconds)) {
		usage->ru_utime.tv_sec = (time_t)(nanoseconds / 1000000000);
		usage->ru_utime.tv_usec = (suseconds_t)(nanoseconds % 1000000000 / 1000);
		usage->ru_stime = (struct timeval){ 0 };
	}
	close(fd);
	unlink(path);
	return ended;
}
