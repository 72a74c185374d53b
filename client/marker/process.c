/* Finds the wrapper's area, and gets this process its permission to use rdpmc. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/marker/runtime.h"

bool pmg_unwrapped;

static pthread_once_t attached = PTHREAD_ONCE_INIT;
static struct pmg_area *the_area;
static bool path_known;
static enum pmg_path the_path;

/* The wrapper may be gone and its pid another's, so the nonce is checked before any write. */
static struct pmg_area *map_area(const char *variable)
{
	char *path;
	uint64_t nonce = strtoull(variable, &path, 16), found = 0;
	struct stat status;

	if (*path++ != ':' || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return NULL;
	int fd = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return NULL;
	void *area = MAP_FAILED;
	if (pread(fd, &found, sizeof(found), 0) == sizeof(found) && found == nonce)
		area = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (area == MAP_FAILED)
		return NULL;
	madvise(area, status.st_size, MADV_DONTDUMP);
	return area;
}

/* The child is a new thread of the report. A perf mapping is not inherited, and the lock is. */
static void after_fork(void)
{
	pmg_names_forked();
	pmg_thread_forget();
	pmg_remote_forked();
	if (the_path == PMG_PATH_PERF)
		path_known = false;
}

static void attach(void)
{
	const char *variable = secure_getenv(PMG_AREA_VARIABLE);
	int saved_errno = errno;
	struct pmg_area *area = variable ? map_area(variable) : NULL;

	pthread_atfork(NULL, NULL, after_fork);
	errno = saved_errno;
	__atomic_store_n(&pmg_unwrapped, !area, __ATOMIC_RELAXED);
	if (!area)
		return;
	__atomic_fetch_add(&area->n_processes, 1, __ATOMIC_RELAXED);
	if (area->version == PMG_AREA_VERSION)
		the_area = area;
	else
		area->other_version = PMG_AREA_VERSION;
}

struct pmg_area *pmg_area(void)
{
	pthread_once(&attached, attach);
	return the_area;
}

/*
 * The daemon lowers the switch only while it holds this file's write lock, and the file's first
 * byte says whether it is raised. The mapping keeps our read lock until the process ends or execs,
 * whatever descriptors the program closes. Ours stays open too, since on overlayfs only that does.
 */
static bool hold_switch(const char *path)
{
	struct flock lock = { .l_type = F_RDLCK, .l_whence = SEEK_SET };
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char raised = 0;

	if (fd < 0)
		return false;
	bool held = fcntl(fd, F_OFD_SETLK, &lock) == 0 && pread(fd, &raised, 1, 0) == 1 && raised &&
		    mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0) != MAP_FAILED;
	if (!held)
		close(fd);
	return held;
}

/* The wrapper gives a path with rdpmc only on x86-64. */
static bool may_take(const struct pmg_area *area)
{
	switch (area->path) {
	case PMG_PATH_THREAD:
	case PMG_PATH_ALLOWED:
		return true;
	case PMG_PATH_PERF:
		return pmg_rdpmc_event_map(pmg_rdpmc_event_open((pid_t)area->wrapper_pid));
	case PMG_PATH_RAISED:
		return hold_switch(area->lock);
	default:
		return false;
	}
}

enum pmg_path pmg_process_path(void)
{
	if (!path_known)
		the_path = may_take(the_area) ? (enum pmg_path)the_area->path : PMG_PATH_SOCKET;
	path_known = true;
	return the_path;
}

void pmg_mutex_lock(pthread_mutex_t *mutex)
{
	if (pthread_mutex_lock(mutex) == EOWNERDEAD)
		pthread_mutex_consistent(mutex);
}

/* What a dead holder was adding is not yet part of the area, so there is nothing to repair. */
void pmg_lock(struct pmg_area *area)
{
	pmg_mutex_lock(&area->mutex);
}

void pmg_unlock(struct pmg_area *area)
{
	pthread_mutex_unlock(&area->mutex);
}

int pmg_dropped(void)
{
	if (pmg_area())
		__atomic_fetch_add(&the_area->n_dropped, 1, __ATOMIC_RELAXED);
	return -ENOSPC;
}
