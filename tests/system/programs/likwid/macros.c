/* A program as it is written for LIKWID. Its argument is a command that does the counted work. */
#include <likwid.h>
#include <stdio.h>
#include <stdlib.h>

static void work(const char *tag, const char *command)
{
	(void)tag;
	LIKWID_MARKER_START(tag);
	if (system(command) != 0) /* NOLINT(cert-env33-c) */
		exit(1);
	LIKWID_MARKER_STOP(tag);
}

static void show(const char *label, const char *tag, int n)
{
	double events[8] = { -1, -1 }, seconds = -1;
	int calls = -1;

	(void)tag;
	LIKWID_MARKER_GET(tag, &n, events, &seconds, &calls);
	printf("%s %d %d %d %.0f %.0f\n", label, n, calls, seconds > 0, events[0], events[1]);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 1;
	LIKWID_MARKER_INIT;
	LIKWID_MARKER_THREADINIT;
	LIKWID_MARKER_REGISTER("work");
	work("work", argv[1]);
	show("once", "work", 8);
	LIKWID_MARKER_RESET("work");
	show("reset", "work", 8);
	work("work", argv[1]);
	work("work", argv[1]);
	show("twice", "work", 8);
	show("short", "work", 1);
	show("unknown", "never started", 8);
	LIKWID_MARKER_GET("work", NULL, NULL, NULL, NULL);
	LIKWID_MARKER_SWITCH;
	work("work2", argv[1]);
	show("switched", "work2", 8);
	LIKWID_MARKER_WRITE_FILE("results");
	LIKWID_MARKER_CLOSE;
	return 0;
}
