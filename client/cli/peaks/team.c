#include "client/cli/peaks/team.h"

#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/base/clock.h"

/* A thread looks at the clock after so much of a stream. */
#define PIECE ((size_t)1 << 20)
/* Streams begin at different places in a page, or a load would wait for a store that it resembles.
 */
#define SKEW ((size_t)320)

struct member {
	struct team *team;
	pthread_t thread;
	sem_t go;
	char *memory;
	size_t position; /* in the streams; a trial goes on there, and so finds nothing cached */
	double work, start, end, cpu_seconds;
};

struct team {
	const struct kernel *kernel; /* NULL tells the threads to end */
	size_t bytes;
	double deadline;
	sem_t done;
	size_t bytes_each, n;
	struct member members[];
};

static double thread_seconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Short streams are gone through several times. Returns the work done. */
static size_t run_piece(struct member *member, const struct kernel *kernel, size_t bytes)
{
	char *streams[KERNEL_MAX_STREAMS];
	size_t work = 0;

	if (!kernel->n_streams)
		return kernel->run(NULL, 0);

	size_t room = bytes / kernel->n_streams / KERNEL_BLOCK * KERNEL_BLOCK;
	if (member->position >= room)
		member->position = 0;
	size_t length = room - member->position < PIECE ? room - member->position : PIECE;
	for (unsigned i = 0; i < kernel->n_streams; i++)
		streams[i] = member->memory + i * (room + SKEW) + member->position;
	for (size_t n = length == room ? PIECE / room : 1; n > 0; n--)
		work += kernel->run(streams, length);
	member->position += length;
	return work;
}

static void run_trial(struct member *member)
{
	const struct team *team = member->team;
	double start = pmg_clock_seconds(), cpu_start = thread_seconds();
	size_t work = 0;

	do
		work += run_piece(member, team->kernel, team->bytes);
	while (pmg_clock_seconds() < team->deadline);

	member->cpu_seconds = thread_seconds() - cpu_start;
	member->end = pmg_clock_seconds();
	member->start = start;
	member->work = (double)work;
}

static void *serve(void *context)
{
	struct member *member = context;
	double *values = (double *)member->memory;

	/* The thread that first touches a page gets it from its own NUMA node. */
	for (size_t i = 0; i < member->team->bytes_each / sizeof(*values); i++)
		values[i] = (double)i;
	for (;;) {
		sem_post(&member->team->done);
		TEMP_FAILURE_RETRY(sem_wait(&member->go));
		if (!member->team->kernel)
			return NULL;
		run_trial(member);
	}
}

/* Returns 0 or an errno. */
static int start_pinned(struct member *member, unsigned cpu)
{
	cpu_set_t set[WIRE_MAX_CPUS / CPU_SETSIZE];
	pthread_attr_t attributes;

	CPU_ZERO_S(sizeof(set), set);
	CPU_SET_S(cpu, sizeof(set), set);
	int error = pthread_attr_init(&attributes);
	if (error)
		return error;
	error = pthread_attr_setaffinity_np(&attributes, sizeof(set), set);
	if (!error)
		error = pthread_create(&member->thread, &attributes, serve, member);
	pthread_attr_destroy(&attributes);
	return error;
}

static int add_member(struct team *team, unsigned cpu, struct pmg_error *err)
{
	struct member *member = &team->members[team->n];

	member->team = team;
	member->memory = mmap(NULL, team->bytes_each, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (member->memory == MAP_FAILED)
		return pmg_fail(err, -ENOMEM, "cannot get %zu MiB for each CPU; raise 'ulimit -v'",
				team->bytes_each >> 20);
	madvise(member->memory, team->bytes_each, MADV_HUGEPAGE);
	sem_init(&member->go, 0, 0);

	int error = start_pinned(member, cpu);
	if (!error) {
		team->n++;
		return 0;
	}
	munmap(member->memory, team->bytes_each);
	if (error == EINVAL)
		return pmg_fail(err, -EACCES,
				"cannot run on CPU %u: it is offline or not in your cpuset; choose "
				"others with -C",
				cpu);
	return pmg_fail(err, -ENOMEM, "cannot start a thread on CPU %u: %s", cpu, strerror(error));
}

static void wait_for_all(struct team *team)
{
	for (size_t i = 0; i < team->n; i++)
		TEMP_FAILURE_RETRY(sem_wait(&team->done));
}

int team_start(const struct pmg_cpulist *cpus, size_t bytes_each, struct team **out,
	       struct pmg_error *err)
{
	struct team *team PMG_CLEANUP(team_stopp) =
		calloc(1, sizeof(*team) + cpus->n * sizeof(team->members[0]));

	if (!team)
		return pmg_no_memory(err);
	team->bytes_each = bytes_each + KERNEL_MAX_STREAMS * SKEW;
	sem_init(&team->done, 0, 0);
	for (size_t i = 0; i < cpus->n; i++) {
		int r = add_member(team, cpus->cpus[i], err);
		if (r < 0)
			return r;
	}
	wait_for_all(team);
	*out = PMG_TAKE(team);
	return 0;
}

void team_stop(struct team *team)
{
	if (!team)
		return;
	team->kernel = NULL;
	for (size_t i = 0; i < team->n; i++) {
		sem_post(&team->members[i].go);
		pthread_join(team->members[i].thread, NULL);
		munmap(team->members[i].memory, team->bytes_each);
	}
	free(team);
}

struct trial team_run(struct team *team, const struct kernel *kernel, size_t bytes, double seconds)
{
	double start = INFINITY, end = 0, work = 0, cpu_seconds = 0;
	struct trial trial = { 0 };

	team->kernel = kernel;
	team->bytes = bytes;
	team->deadline = pmg_clock_seconds() + seconds;
	for (size_t i = 0; i < team->n; i++)
		sem_post(&team->members[i].go);
	wait_for_all(team);

	for (const struct member *member = team->members; member < team->members + team->n;
	     member++) {
		/* A thread that got its CPU only at the end may have found all that it did cached.
		 */
		if (member->cpu_seconds < seconds / 20)
			return (struct trial){ 0 };
		start = fmin(start, member->start);
		end = fmax(end, member->end);
		work += member->work;
		cpu_seconds += member->cpu_seconds;
		trial.own_rate += member->work / member->cpu_seconds;
	}
	trial.joint_rate = work / (end - start);
	trial.cpu_share = cpu_seconds / (double)team->n / (end - start);
	return trial;
}
