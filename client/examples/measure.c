/*
 * Measures a loop that streams through memory, and prints the metrics of a group.
 *
 *   cc measure.c -o measure $(pkg-config --cflags --libs pmugate)
 *   ./measure [GROUP [CPUS [COMMAND]]]
 *
 * With a COMMAND, that is measured in place of the loop.
 */
#include <inttypes.h>
#include <pmugate.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

extern char **environ;

static void stream(void)
{
	static volatile double array[1 << 22];

	for (size_t i = 0; i < sizeof(array) / sizeof(array[0]); i++)
		array[i] = array[i] + 1;
}

static void run(char **command)
{
	pid_t pid;

	if (posix_spawnp(&pid, command[0], NULL, NULL, command, environ) == 0)
		waitpid(pid, NULL, 0);
	else
		fprintf(stderr, "measure: cannot run %s\n", command[0]);
}

static void print(const struct pmg_value *value)
{
	printf("%s: ", value->name);
	if (value->status != PMG_OK && value->status != PMG_SCALED)
		printf("%s (%s)\n", pmg_status_name(value->status), value->reason);
	else if (value->is_count)
		printf("%" PRIu64 "\n", value->count);
	else
		printf("%g %s\n", value->value, value->unit);
}

int main(int argc, char **argv)
{
	struct pmg_session *session = NULL;
	struct pmg_result *result = NULL;
	struct pmg_error err;

	int r = pmg_session_open(NULL, &session, &err);
	if (r == 0)
		r = pmg_session_set_cpus(session, argc > 2 ? argv[2] : NULL, &err);
	if (r == 0)
		r = pmg_session_add_group(session, argc > 1 ? argv[1] : "MEM", &err);
	if (r == 0)
		r = pmg_session_acquire(session, &err);
	if (r == 0)
		r = pmg_session_start(session, &err);
	if (r == 0) {
		if (argc > 3)
			run(argv + 3);
		else
			stream();
		r = pmg_session_stop(session, &result, &err);
	}
	pmg_session_free(session);
	if (r < 0) {
		fprintf(stderr, "measure: %s\n", err.message);
		return 1;
	}

	const struct pmg_value *value;
	printf("%.3f s, from the %s\n", pmg_result_seconds(result), pmg_result_source(result));
	for (size_t i = 0; (value = pmg_result_count_total(result, i)); i++)
		print(value);
	for (size_t i = 0; (value = pmg_result_metric_total(result, i)); i++)
		print(value);
	pmg_result_free(result);
	return 0;
}
