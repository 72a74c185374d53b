/*
 * Work that the kernel counts. In the region "touch" the main thread takes 1,000 page faults, a
 * second thread 2,000 and a child 3,000. Then it sleeps 20 times in "sleep", and changes CPU 10
 * times in "hop". With an argument it measures the first of these itself, through the library.
 */
#define _GNU_SOURCE
#include <err.h>
#include <pmugate-marker.h>
#include <pmugate.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096

__attribute__((no_sanitize("address"))) static void *touch(void *pages)
{
	size_t size = (size_t)pages * PAGE;
	volatile char *memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)memory, size, MADV_NOHUGEPAGE);
	PMG_BEGIN("touch");
	for (size_t i = 0; i < size; i += PAGE)
		memory[i] = 1;
	PMG_END("touch");
	return NULL;
}

static void hop(void)
{
	cpu_set_t allowed, other;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	other = allowed;
	CPU_CLR(sched_getcpu(), &other);
	sched_setaffinity(0, sizeof(other), &other);
	sched_setaffinity(0, sizeof(allowed), &allowed);
}

static int measure_itself(const char *events)
{
	struct pmg_session *session;
	struct pmg_result *result;
	struct pmg_error error;

	if (pmg_session_open_source(PMG_SOURCE_PERF, &session, &error) ||
	    pmg_session_add_events(session, events, &error) || pmg_session_acquire(session, &error))
		errx(1, "%s", error.message);
	touch((void *)500);
	pmg_session_start(session, NULL);
	touch((void *)1000);
	if (pmg_session_stop(session, &result, &error))
		errx(1, "%s", error.message);
	const struct pmg_value *value = pmg_result_count(result, 0);
	printf("%s %s %.0f\n", pmg_result_source(result), value->scope, value->value);
	pmg_result_free(result);
	pmg_session_free(session);
	return 0;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	double value = 0;

	if (argc > 1)
		return measure_itself(argv[1]);
	touch((void *)1000);
	pthread_create(&thread, NULL, touch, (void *)2000);
	pthread_join(thread, NULL);
	if (fork() == 0) {
		touch((void *)3000);
		_exit(0);
	}
	wait(NULL);
	pmg_region_read(pmg_region_get("touch"), NULL, &value, 1);
	printf("%.0f\n", value);

	pmg_marker_next_group();
	PMG_BEGIN("sleep");
	for (int i = 0; i < 20; i++)
		usleep(500);
	PMG_END("sleep");
	PMG_BEGIN("hop");
	for (int i = 0; i < 10; i++)
		hop();
	PMG_END("hop");
	return 0;
}
