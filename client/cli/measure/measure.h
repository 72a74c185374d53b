/*
 * Running a command under the counters: what `stat` and the other front ends share. A front end
 * fills a request, from the shared options or in its own way, and hands it to measure_run().
 */
#pragma once

#include "client/cli/cli.h"
#include "client/cli/run/filename.h"
#include "client/cli/run/output.h"
#include "client/report/report.h"
#include "client/session/session.h"

struct measure_request;

/* Returns 0 or -ENOMEM. */
typedef int measure_writer(const struct measure_request *request, FILE *out,
			   const struct pmg_result *result);

struct measure_request {
	enum pmg_source source;
	const char *cpus;
	bool pin;
	const char *skip;
	struct pmg_asked *asked; /* has room for one entry for each argument */
	size_t n_asked;
	bool is_default; /* the user named no events */
	enum cli_format format;
	bool format_given;
	const char *output;
	bool markers;
	bool expects_likwid; /* so a script may well start a program that is linked with it */
	bool per_cpu;
	bool verbose;
	bool keep_going;
	bool background;
	bool replay;
	unsigned n_repeats;   /* 0 without -r */
	bool has_wait_option; /* the command has --wait, so advice may name it */
	const char *wait;     /* as it was typed */
	uint64_t wait_ms;
	uint64_t interval_ms; /* of a timeline; or 0 */
	enum pmg_sample_form sample_form;
	uint64_t turn_ms;     /* of events that take turns; with 0, the daemon sets the pace */
	uint64_t duration_ms; /* 0, unless @command is empty */
	pid_t pid;	      /* of -p; or 0 */
	const char *job;      /* of --job; or NULL */
	char **command;

	/* Optional: adds the events in place of @asked, which only names them if that fails. */
	int (*add)(const struct measure_request *request, struct pmg_session *session,
		   struct pmg_error *err);
	/* Optional: writes the report in place of measure_write(). */
	measure_writer *write;
	/*
	 * Optional: writes a timeline's samples. The first call is for its head, with a result that
	 * is no sample and has no numbers. What one call writes reaches the output in one piece.
	 */
	measure_writer *write_sample;
	void *context; /* the front end's own, for those three */
};

static inline bool measure_is_attached(const struct measure_request *request)
{
	return request->pid || request->job;
}

/* options.c */

enum {
	OPTION_FORMAT = 256,
	OPTION_PER_CPU,
	OPTION_SOURCE,
	OPTION_WAIT,
	OPTION_BACKGROUND,
	OPTION_REPLAY,
	OPTION_SAMPLES,
	OPTION_DURATION,
	OPTION_JOB,
	OPTION_KEEP_GOING,
	OPTION_NO_KEEP_GOING,
	OPTION_FIRST_OWN, /* a front end's long options start here */
};

/* The shared options, for a front end's letters, table and help. */
#define MEASURE_LETTERS "+c:C:mo:p:r:s:t:v"
/* Those, and the options that name events. */
#define MEASURE_EVENTS_LETTERS MEASURE_LETTERS "M:g:e:"

/* clang-format off */
#define MEASURE_OPTIONS \
	{ "cpus", required_argument, NULL, 'c' }, \
	{ "pin", required_argument, NULL, 'C' }, \
	{ "skip", required_argument, NULL, 's' }, \
	{ "markers", no_argument, NULL, 'm' }, \
	{ "format", required_argument, NULL, OPTION_FORMAT }, \
	{ "output", required_argument, NULL, 'o' }, \
	{ "per-cpu", no_argument, NULL, OPTION_PER_CPU }, \
	{ "verbose", no_argument, NULL, 'v' }, \
	{ "source", required_argument, NULL, OPTION_SOURCE }, \
	{ "wait", required_argument, NULL, OPTION_WAIT }, \
	{ "background", no_argument, NULL, OPTION_BACKGROUND }, \
	{ "replay", no_argument, NULL, OPTION_REPLAY }, \
	{ "repeat", required_argument, NULL, 'r' }, \
	{ "interval", required_argument, NULL, 't' }, \
	{ "samples", required_argument, NULL, OPTION_SAMPLES }, \
	{ "duration", required_argument, NULL, OPTION_DURATION }, \
	{ "pid", required_argument, NULL, 'p' }, \
	{ "job", required_argument, NULL, OPTION_JOB }, \
	{ "keep-going", no_argument, NULL, OPTION_KEEP_GOING }, \
	{ "no-keep-going", no_argument, NULL, OPTION_NO_KEEP_GOING }

#define MEASURE_EVENTS_OPTIONS \
	{ "group", required_argument, NULL, 'g' }, \
	{ "events", required_argument, NULL, 'e' }, \
	{ "metrics", required_argument, NULL, 'M' }

#define MEASURE_HELP \
	"  -c, --cpus CPUS      measure these CPUs (default: all that you may run on)\n" \
	"  -C, --pin CPUS       measure these CPUs, and pin the command's threads to them in order\n" \
	"  -s, --skip MASK      with -C, the new threads not to pin, in hex: 0x1 is the first\n" \
	"  -m, --markers        also report the regions that the program has marked\n" \
	"  -r, --repeat N       run the command N times, and report the means with their spread\n" \
	"  -t, --interval TIME  also write a sample every TIME, from 10ms up; json is then JSON Lines\n" \
	"      --samples FORM   what a sample holds: totals, sockets or, by default, cpus; columns\n" \
	"                       is cpus in a shorter layout of JSON\n" \
	"      --duration TIME  measure the CPUs for TIME or until Ctrl-C, with no command\n" \
	"  -p, --pid PID        measure the CPUs of a running process, until it ends or Ctrl-C\n" \
	"      --job ID         likewise, those of a batch job on this node\n" \
	"      --format FORMAT  text, json or csv (default: as FILE ends, or text)\n" \
	"  -o, --output FILE    write the report to FILE; - is stdout. In FILE, %h is the host,\n" \
	"                       %p the pid, %j the job, %r the rank and %% a percent sign\n" \
	"      --per-cpu        in text, also show each CPU, socket, memory channel and thread\n" \
	"  -v, --verbose        in text, also show the events of regions, and those of a summary\n" \
	"      --source SOURCE  accessd counts CPUs, and perf the command's own threads; the default,\n" \
	"                       auto, is perf only if no daemon runs and PMUGATE_SOCKET is unset\n" \
	"      --wait TIME      queue for busy counters for up to TIME, such as 500ms, 30s, 10m or 1h\n" \
	"      --background     yield the counters whenever others need them; values are then scaled\n" \
	"      --replay         if the events do not fit the counters at once, run the command once\n" \
	"                       for each pass; otherwise they take turns, and values are scaled\n" \
	"      --keep-going     run the command even if nothing can be measured; this is the\n" \
	"                       default in a rank that an MPI launcher or srun has started\n" \
	"      --no-keep-going  switch that off\n" \
	"  -h, --help           show this\n" \
	"\n" \
	"CPUS is a list such as 0-3,8 (the kernel's numbers), S1:0-3 (the first four of socket 1)\n" \
	"or E:N:4:1:2 (four CPUs, every second one). Join lists with @.\n" \
	"\n" \
	"The exit status is the command's. 'man pmugate' lists those for a command that was not started.\n" \
	"\n"
/* clang-format on */

/* These return 0, or the exit status after a message. */

/* Sets the defaults. Release the request with measure_request_free(), even after a failure. */
int measure_request_init(struct measure_request *request, int argc);
/* Takes one of the shared options, with its value in optarg. */
int measure_option(struct measure_request *request, int option);
/* The same, or one that names events. */
int measure_events_option(struct measure_request *request, int option, int argc);
/* After the last option: takes the command, and checks the options against each other. */
int measure_operands(struct measure_request *request, char **argv);

void measure_request_free(struct measure_request *request);

/* run.c */

/* Adds groups, events and metrics to @session. Returns 0 or a negative errno. */
int measure_add_asked(const struct pmg_asked *asked, size_t n, struct pmg_session *session,
		      struct pmg_error *err);

/* Runs the command and reports. Returns the exit status. */
int measure_run(const struct measure_request *request);

struct measure_outcome {
	struct pmg_result *result; /* to be freed; NULL, after a message, if there is none */
	/* To be freed, or NULL. The writer of a single run may still use what add() took from it.
	 */
	struct pmg_session *session;
	bool has_counted; /* if not, the command went on without counters */
	bool was_stopped; /* by a signal to us, whatever the command made of it */
	bool has_torn_timeline;
};

/*
 * Runs the command under one lease, and leaves the report to the caller. Returns the exit status.
 * @replay_run is 0, or with -m and --replay the number of the run, from 1.
 */
int measure_lease(const struct measure_request *request, unsigned replay_run, struct output *output,
		  struct measure_outcome *outcome);

/* repeat.c */

/* The same, with as many leases as one result needs. */
int measure_once(const struct measure_request *request, struct output *output,
		 struct measure_outcome *outcome);

/* Runs the command until it has had its repeats, fails or is interrupted, and reports. */
int measure_repeat(const struct measure_request *request, struct output *output);

/* replay.c */

/*
 * Runs the command once for each pass of the session's lease, until a run fails or is interrupted.
 * Returns the exit status of the last. @counted tells whether there is anything to report.
 */
int measure_replay(const struct measure_request *request, struct pmg_session *session,
		   bool *counted);

/* deliver.c */

/* Gives @result what only the command knows of the run. Returns 0 or -ENOMEM. */
int measure_describe(const struct measure_request *request, struct pmg_result *result);
struct pmg_report_options measure_report_options(const struct measure_request *request);
/* The ordinary report, in the request's format. */
measure_writer measure_write;
/* Returns whether the report has reached @output. */
bool measure_deliver(const struct measure_request *request, const struct pmg_result *result,
		     struct output *output);
