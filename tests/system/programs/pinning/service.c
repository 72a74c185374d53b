/* Built under the name of an MPI library, whose thread runs the caller's function. */
#include <pthread.h>

void service_run(void (*function)(void));

static void *serve(void *function)
{
	(*(void (**)(void))function)();
	return NULL;
}

void service_run(void (*function)(void))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, serve, &function) == 0)
		pthread_join(thread, NULL);
}
