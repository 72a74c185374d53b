/* Does the steps that its arguments name. Each prints a line for each thread: its allowed CPUs. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void service_run(void (*function)(void));

static const char *self;
static sem_t shown;

static void show(void)
{
	cpu_set_t set;

	sched_getaffinity(0, sizeof(set), &set);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &set))
			printf("%d ", cpu);
	printf("\n");
	fflush(stdout);
}

static void *show_and_exit(void *unused)
{
	show();
	pthread_exit(unused);
}

static void *show_and_stay(void *unused)
{
	show();
	sem_post(&shown);
	pause();
	return unused;
}

static void run_thread(const pthread_attr_t *attributes)
{
	pthread_t thread;

	pthread_create(&thread, attributes, show_and_exit, NULL);
	pthread_join(thread, NULL);
}

static void brief(void)
{
	run_thread(NULL);
}

static void stay(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, show_and_stay, NULL);
	sem_wait(&shown);
}

static void service(void)
{
	service_run(show);
}

static void service_child(void)
{
	service_run(brief);
}

/* The new thread asks for the CPUs of its creator. */
static void attribute(void)
{
	pthread_attr_t attributes;
	cpu_set_t set;

	sched_getaffinity(0, sizeof(set), &set);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(set), &set);
	run_thread(&attributes);
	pthread_attr_destroy(&attributes);
}

static void by_fork(void)
{
	if (fork() == 0) {
		show();
		_exit(0);
	}
	wait(NULL);
}

static void by_spawn(void)
{
	char *argv[] = { (char *)self, (char *)"show", NULL };

	posix_spawn(NULL, self, NULL, NULL, argv, environ);
	wait(NULL);
}

static void by_system(void)
{
	setenv("SELF", self, 1);
	if (system("\"$SELF\" show") != 0) /* NOLINT(cert-env33-c) */
		exit(1);
}

static void by_exec(void)
{
	execl(self, self, "show", (char *)NULL);
}

#ifdef _OPENMP
#include <omp.h>

static void team(void)
{
#pragma omp parallel for ordered schedule(static, 1)
	for (int i = 0; i < omp_get_max_threads(); i++) {
#pragma omp ordered
		show();
	}
}

static void procs(void)
{
	omp_set_num_threads(omp_get_num_procs());
}

/* Has libomp start its hidden helper threads. */
static void helpers(void)
{
	int done = 0;

#pragma omp target nowait map(tofrom : done)
	done = 1;
#pragma omp taskwait
	if (!done)
		exit(1);
}
#endif

static const struct {
	const char *name;
	void (*run)(void);
} steps[] = {
	{ "show", show },
	{ "brief", brief },
	{ "stay", stay },
	{ "service", service },
	{ "service-child", service_child },
	{ "attribute", attribute },
	{ "fork", by_fork },
	{ "spawn", by_spawn },
	{ "system", by_system },
	{ "exec", by_exec },
#ifdef _OPENMP
	{ "team", team },
	{ "procs", procs },
	{ "helpers", helpers },
#endif
};

int main(int argc, char **argv)
{
	self = argv[0];
	sem_init(&shown, 0, 0);
	for (int i = 1; i < argc; i++)
		for (size_t j = 0; j < sizeof(steps) / sizeof(steps[0]); j++)
			if (strcmp(argv[i], steps[j].name) == 0)
				steps[j].run();
	return 0;
}
