#include "client/cli/run/pinning.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "client/pin/settings.h"
#include "client/report/report.h"

#define LIBRARY_FROM_BIN "/../lib/pmugate/libpmugate-pin.so"

bool pinning_is_mask(const char *mask)
{
	char *end;

	errno = 0;
	(void)strtoull(mask, &end, 16);
	return isxdigit((unsigned char)mask[0]) && !*end && !errno;
}

static const char *inherited(const char *name)
{
	const char *value = getenv(name);

	return value ? value : "";
}

static int set_number(const struct child *child, const char *name, long number)
{
	char text[32];

	snprintf(text, sizeof(text), "%ld", number);
	return child_setenv(child, name, text);
}

static int set_joined(const struct child *child, const char *name, const char *first,
		      const char *second)
{
	char *text;

	if (asprintf(&text, "%s%s%s", first, *first && *second ? ":" : "", second) < 0)
		return -ENOMEM;
	int r = child_setenv(child, name, text);
	free(text);
	return r;
}

static int set_cpus(const struct child *child, const unsigned *cpus, size_t n)
{
	char text[WIRE_MAX_CPUS * sizeof("65535")] = "";

	for (size_t i = 0, used = 0; i < n; i++)
		used += (size_t)snprintf(text + used, sizeof(text) - used, i ? ",%u" : "%u",
					 cpus[i]);
	return child_setenv(child, PIN_CPUS_VARIABLE, text);
}

/* Gives a name for the library that LD_PRELOAD can hold. */
static int find_library(char *path, size_t size, struct pmg_error *err)
{
	char folder[PATH_MAX];

	if (!realpath("/proc/self/exe", folder))
		return pmg_fail(err, -EACCES,
				"cannot pin threads without /proc; mount it, or use -c");
	*strrchr(folder, '/') = '\0';
	snprintf(path, size, "%s" LIBRARY_FROM_BIN, folder);

	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return pmg_fail(
			err, -EACCES,
			"cannot pin threads without %s: %s; install pmugate again, or use -c", path,
			strerror(errno));
	/* The loader splits at spaces and colons, and expands $; there is no quoting. */
	if (strpbrk(path, " :$"))
		snprintf(path, size, "/proc/%ld/fd/%d", (long)getpid(), fd);
	else
		close(fd);
	return 0;
}

/* The user's own settings come first in LD_PRELOAD, and last in ASAN_OPTIONS, and so prevail. */
static int preload(const struct child *child, const char *library, const char *skip)
{
	int r = set_joined(child, "LD_PRELOAD", inherited("LD_PRELOAD"), library);
	if (r == 0)
		r = set_joined(child, "ASAN_OPTIONS", PIN_ASAN_OPTIONS, inherited("ASAN_OPTIONS"));
	if (r == 0)
		r = set_number(child, PIN_PID_VARIABLE, child->pid);
	if (r == 0)
		r = child_setenv(child, PIN_SKIP_VARIABLE, skip ? skip : "");
	/* Otherwise libomp resets each thread's affinity as it starts. */
	if (r == 0 && !pin_openmp_binds())
		r = child_setenv(child, "KMP_AFFINITY", "disabled");
	return r;
}

int pinning_apply(const struct pmg_session *session, const struct child *child, const char *list,
		  const char *skip, struct pmg_error *err)
{
	char library[PATH_MAX + sizeof(LIBRARY_FROM_BIN)];
	unsigned cpus[WIRE_MAX_CPUS];
	size_t n = 0;

	for (int cpu; n < WIRE_MAX_CPUS && (cpu = pmg_session_cpu(session, n)) >= 0; n++)
		cpus[n] = (unsigned)cpu;

	int r = child_pin(child, cpus, n);
	/* A simulated machine may have CPUs that the host lacks. */
	if (r < 0 && !pmg_is_simulated(pmg_session_machine(session)->source))
		return pmg_fail(
			err, -EACCES,
			"cannot pin the command to CPUs %s: %s; 'pmugate info' lists your CPUs, "
			"and -c measures without pinning",
			list,
			r == -EINVAL ? "some are offline or not in your cpuset" : strerror(-r));

	/* With one CPU, each thread is in its place already. */
	bool spread = r == 0 && n > 1;
	r = spread ? find_library(library, sizeof(library), err) : 0;
	if (r < 0)
		return r;

	if (!*inherited("OMP_NUM_THREADS"))
		r = set_number(child, "OMP_NUM_THREADS", (long)n);
	if (r == 0 && spread)
		r = set_cpus(child, cpus, n);
	if (r == 0 && spread)
		r = preload(child, library, skip);
	return r < 0 ? pmg_fail(err, r, "cannot set the command's environment: %s", strerror(-r))
		     : 0;
}
