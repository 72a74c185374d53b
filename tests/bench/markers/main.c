/*
 * Usage: PROGRAM THREADS REGIONS STRIDE TRIES LENGTH REUSE
 *
 * Every thread uses every region, whose names have LENGTH bytes. Then it steps through TRIES pairs
 * of each STRIDE-th region, and prints the counts of the shortest as a line of JSON. With REUSE
 * at 1, the name is in a buffer that held another in the pair before.
 */
#include <err.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/bench/markers/subject.h"

static int n_threads, n_regions, stride, n_tries, length, reuse;
static pthread_barrier_t all_threads;

static void *allocate(size_t n, size_t size)
{
	void *block = calloc(n, size);

	if (!block)
		err(EXIT_FAILURE, "calloc");
	return block;
}

static void print(struct step_counts counts)
{
	flockfile(stdout);
	for (int kind = 0; kind < STEP_N_KINDS; kind++)
		printf("%s\"%s\": %ld", kind ? ", " : "{", step_names[kind], counts.of[kind]);
	puts("}");
	funlockfile(stdout);
}

static void pair_with_other_name(char *name)
{
	name[0]++;
	subject_prepare(name);
	name[0]--;
}

/* A pair is longer when it sets a new longest time, or when the vDSO reads its clock again. */
static struct step_counts shortest_pair(void *region)
{
	struct step_counts best = { { [STEP_INSTRUCTIONS] = LONG_MAX } };

	for (int i = 0; i < n_tries; i++) {
		if (reuse)
			pair_with_other_name(region);
		subject_step(region);
		struct step_counts counts = step_counts();
		if (counts.of[STEP_INSTRUCTIONS] < best.of[STEP_INSTRUCTIONS])
			best = counts;
	}
	return best;
}

static void *run(void *names)
{
	void **regions = allocate(n_regions, sizeof(*regions));

	for (int i = 0; i < n_regions; i++)
		regions[i] = subject_prepare(((char **)names)[i]);
	pthread_barrier_wait(&all_threads);
	for (int i = 0; i < n_regions; i += stride)
		print(shortest_pair(regions[i]));
	pthread_barrier_wait(&all_threads);
	free(regions);
	return NULL;
}

/* The names differ only in their last digits, as those of a program that numbers its regions. */
static char **make_names(void)
{
	char **names = allocate(n_regions, sizeof(*names));

	for (int i = 0; i < n_regions; i++)
		if (asprintf(&names[i], "r%0*d", length - 1, i) != length)
			errx(EXIT_FAILURE, "cannot make %d names of %d bytes", n_regions, length);
	return names;
}

static int positive(const char *text)
{
	long value = strtol(text, NULL, 10);

	if (value < 1 || value > INT_MAX)
		errx(EXIT_FAILURE, "'%s' is not a positive number", text);
	return (int)value;
}

int main(int argc, char **argv)
{
	if (argc != 7)
		errx(EXIT_FAILURE, "give THREADS REGIONS STRIDE TRIES LENGTH REUSE");
	n_threads = positive(argv[1]);
	n_regions = positive(argv[2]);
	stride = positive(argv[3]);
	n_tries = positive(argv[4]);
	length = positive(argv[5]);
	reuse = strcmp(argv[6], "1") == 0;
	if (!step_init())
		errx(EXIT_FAILURE, "single-stepping miscounts a known sequence on this host");

	/* Even one gets its own thread: until there is a second, glibc leaves out its locks. */
	pthread_t *threads = allocate(n_threads, sizeof(*threads));
	char **names = make_names();
	subject_open();
	pthread_barrier_init(&all_threads, NULL, n_threads);
	for (int i = 0; i < n_threads; i++)
		if (pthread_create(&threads[i], NULL, run, names) != 0)
			errx(EXIT_FAILURE, "cannot start thread %d", i);
	for (int i = 0; i < n_threads; i++)
		pthread_join(threads[i], NULL);
	subject_close();
	exit(EXIT_SUCCESS);
}
