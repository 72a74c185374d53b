/* Loads and stores cannot be trapped, so /dev/mem is a sparse file that a process keeps in step. */
#include "tests/sim/mounted/memory.h"

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/sim/mounted/tree.h"

#define PERIOD_US 500

void memory_mount(struct sim *sim)
{
	uint64_t start;
	size_t size = sim_memory_range(sim, &start);
	pid_t parent = getpid();

	if (!size)
		return;

	int fd = open("/dev/mem", O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || ftruncate(fd, start + size) < 0)
		err(EXIT_SETUP, "cannot make /dev/mem");

	char *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, start);
	char *seen = calloc(size, 1);
	if (shared == MAP_FAILED || !seen)
		err(EXIT_SETUP, "cannot map /dev/mem");
	close(fd);
	sim_memory_mirror(sim, shared, seen);

	pid_t child = fork();
	if (child < 0)
		err(EXIT_SETUP, "cannot start the process behind /dev/mem");
	if (child) {
		free(seen);
		return;
	}
	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (getppid() == parent) {
		sim_memory_mirror(sim, shared, seen);
		usleep(PERIOD_US);
	}
	_exit(0);
}
