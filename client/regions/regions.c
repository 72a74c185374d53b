#include "client/regions/regions.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/un.h>
#include <unistd.h>

#include "client/base/paths.h"

/* The seals keep the program from shrinking it, which would make our reads fault. */
static int create_area(struct pmg_regions *regions)
{
	struct rlimit limit;

	/* Past this limit the kernel would end us with SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < PMG_AREA_SIZE)
		return -EFBIG;
	regions->fd = memfd_create("pmugate-markers", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (regions->fd < 0 || ftruncate(regions->fd, PMG_AREA_SIZE) < 0 ||
	    fcntl(regions->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
		return -errno;

	void *area = mmap(NULL, PMG_AREA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, regions->fd, 0);
	if (area == MAP_FAILED)
		return -errno;
	madvise(area, PMG_AREA_SIZE, MADV_DONTDUMP);
	regions->area = area;
	return 0;
}

int pmg_regions_open(struct pmg_session *session, struct pmg_regions **out, struct pmg_error *err)
{
	struct pmg_regions *regions PMG_CLEANUP(pmg_regions_freep) = calloc(1, sizeof(*regions));
	if (!regions)
		return pmg_no_memory(err);

	regions->fd = -1;
	int r = create_area(regions);
	if (r < 0)
		return pmg_fail(err, -ENODEV,
				"cannot make the memory for marker regions: %s; 'ulimit -f' and "
				"'ulimit -v' must leave room for %u MiB, little of which is used",
				strerror(-r), PMG_AREA_SIZE >> 20);
	pmg_session_set_mode(session, PMG_PLAN_BY_GROUP);
	pmg_route_choose(&regions->route, session);
	*out = PMG_TAKE(regions);
	return 0;
}

/* The program may change its directory before it connects. */
static int name_socket(struct pmg_area *image, struct pmg_error *err)
{
	const char *path = pmg_socket_path();
	char *absolute PMG_AUTO_FREE = *path == '/' ? strdup(path) : realpath(path, NULL);

	if (!absolute || strlen(absolute) >= sizeof((struct sockaddr_un){ 0 }.sun_path))
		return pmg_fail(err, -ENODEV,
				"markers cannot reach the socket '%s'; set PMUGATE_SOCKET to a "
				"short absolute path",
				path);
	memcpy(image->socket, absolute, strlen(absolute) + 1);
	return 0;
}

int pmg_regions_share(struct pmg_regions *regions, struct pmg_session *session,
		      struct pmg_error *err)
{
	const struct pmg_perf *perf = pmg_session_perf(session);

	pmg_route_confirm(&regions->route, session);
	int r = pmg_layout_make(&regions->layout, session, &regions->route, err);
	if (r == 0 && !perf)
		r = name_socket(regions->layout.image, err);
	if (r < 0)
		return r;

	/* /proc may belong to another pid namespace than ours, and know us by another number. */
	struct pmg_area *image = regions->layout.image;
	char pid[16] = "";
	if (readlink("/proc/self", pid, sizeof(pid) - 1) < 0 ||
	    getrandom(&image->nonce, sizeof(image->nonce), 0) < 0)
		return pmg_fail(err, -ENODEV, "markers need /proc and random numbers: %s",
				strerror(errno));
	snprintf(regions->variable, sizeof(regions->variable), "%" PRIx64 ":/proc/%s/fd/%d",
		 image->nonce, pid, regions->fd);

	image->wrapper_pid = (uint32_t)getpid();
	pmg_clocks_read(&image->start_ticks, &image->start_ns);
	memcpy(regions->area, image, image->first_block);
	pmg_mutex_init(&regions->area->mutex);
	pmg_mutex_init(&regions->area->measuring);
	return 0;
}

/* Only the release tells the CPUs' busy times. */
static void copy_work(const struct pmg_host *last, struct pmg_host *host)
{
	host->work = last->work;
	memcpy(host->cpus, last->cpus, last->n_cpus * sizeof(*last->cpus));
}

typedef int session_reader(struct pmg_session *session, struct pmg_result **result,
			   struct pmg_error *err);

/*
 * The whole run's reading comes first, so that copying the records is not counted in it. The one
 * that vouches for them comes last, since descendants of the program may still be adding pairs.
 */
static int collect(struct pmg_regions *regions, struct pmg_session *session, session_reader *vouch,
		   struct pmg_result **out, struct pmg_error *err)
{
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = NULL;

	int r = pmg_session_so_far(session, &result, err);
	if (r < 0)
		return r;

	pmg_records_clear(&regions->records);
	pmg_result_free(PMG_TAKE(regions->last));
	if (pmg_records_copy(&regions->records, &regions->layout, regions->area) < 0)
		return pmg_no_memory(err);
	/* A region ends at its marker, however late the reading that vouches for it comes. */
	pmg_session_allow_late_reading(session);
	r = vouch(session, &regions->last, err);
	if (r < 0)
		return r;

	copy_work(regions->last->hosts, result->hosts);
	pmg_session_trim(session, result);
	result->markers = (struct pmg_markers){
		.were_asked_for = true,
		.were_active = true,
		.path = pmg_path_name(regions->route.path),
		.text = regions->route.text,
		.n_passes = regions->layout.image->n_passes,
	};
	regions->run_started_ns = pmg_session_started_ns(session);
	pmg_regions_add_empty_pair(regions, result);
	if (pmg_regions_add_sections(regions, result) < 0 ||
	    pmg_regions_warn(regions, result) < 0 || result->arena.out_of_memory)
		return pmg_no_memory(err);
	*out = PMG_TAKE(result);
	return 0;
}

int pmg_regions_so_far(struct pmg_regions *regions, struct pmg_session *session,
		       struct pmg_result **result, struct pmg_error *err)
{
	return collect(regions, session, pmg_session_so_far, result, err);
}

int pmg_regions_finish(struct pmg_regions *regions, struct pmg_session *session,
		       struct pmg_result **result, struct pmg_error *err)
{
	return collect(regions, session, pmg_session_finish, result, err);
}

void pmg_regions_free(struct pmg_regions *regions)
{
	if (!regions)
		return;
	if (regions->area)
		munmap(regions->area, PMG_AREA_SIZE);
	if (regions->fd >= 0)
		close(regions->fd);
	pmg_records_clear(&regions->records);
	pmg_layout_clear(&regions->layout);
	pmg_result_free(regions->last);
	free(regions);
}
