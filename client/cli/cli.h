/* What the commands of `pmugate` share. A new command is a file here and a line in main.c. */
#pragma once

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>
#include <sysexits.h>

#include "client/report/table.h"

/* Scripts are written against these. Success is 0. */
enum cli_exit {
	CLI_EXIT_USAGE = EX_USAGE,	       /* 64 */
	CLI_EXIT_EVENT = EX_DATAERR,	       /* 65: bad event or group */
	CLI_EXIT_UNAVAILABLE = EX_UNAVAILABLE, /* 69: no daemon, or nothing measurable */
	CLI_EXIT_SYSTEM = EX_OSERR,	       /* 71: out of memory, processes or descriptors */
	CLI_EXIT_OUTPUT = EX_IOERR,	       /* 74: the output could not be written */
	CLI_EXIT_BUSY = EX_TEMPFAIL,	       /* 75 */
	CLI_EXIT_DENIED = EX_NOPERM,	       /* 77 */
	CLI_EXIT_CONFIG = EX_CONFIG,	       /* 78: the daemon refused its configuration */
};

struct cli_command {
	const char *name;
	const char *summary; /* one line for `pmugate --help`: lower case, no full stop */
	const char *help;    /* all of `pmugate NAME --help`: usage, options and examples */
	/* argv[0] is the command's name. Returns the exit status; main() checks stdout. */
	int (*run)(int argc, char **argv);
};

extern const struct cli_command cli_summary, cli_stat, cli_topdown, cli_report, cli_peaks, cli_plan,
	cli_info, cli_events, cli_groups, cli_metrics, cli_status, cli_doctor, cli_selftest,
	cli_monitor, cli_admin, cli_perfctr;

/* The command that is running, or NULL before one is chosen. */
extern const struct cli_command *cli_current;

/* Prints "pmugate: MESSAGE" to stderr with control characters made harmless. */
__attribute__((format(printf, 1, 2))) void cli_warn(const char *format, ...);
/* The same, and returns @status. */
__attribute__((format(printf, 2, 3))) int cli_fail(int status, const char *format, ...);
/* The same, with a pointer to --help. Returns CLI_EXIT_USAGE. */
__attribute__((format(printf, 1, 2))) int cli_usage(const char *format, ...);

/* Says that memory ran out, and returns CLI_EXIT_SYSTEM. */
int cli_no_memory(void);

struct pmg_error;
/* Prints an error of the library, and returns the exit status that stands for its @code. */
int cli_error(int code, const struct pmg_error *error);

/*
 * getopt_long(), with -h and --help added. Returns the next option, or -1 after the last, when
 * optind is at the first operand. Help and faulty options are printed here, and end the process
 * with 0 and CLI_EXIT_USAGE. With a leading '+' in @letters, options end at the first operand.
 */
int cli_option(int argc, char **argv, const char *letters, const struct option *options);

enum cli_format {
	CLI_TEXT = 1 << 0,
	CLI_JSON = 1 << 1,
	CLI_CSV = 1 << 2,
	CLI_HTML = 1 << 3,
	CLI_INFLUX = 1 << 4,
	CLI_PROMETHEUS = 1 << 5,
};

/* A set of formats in words, such as "text, json or csv". It lasts until the next call. */
const char *cli_format_names(unsigned formats);

/* The value of --format, which must be one of the set @allowed; else it ends as cli_option(). */
enum cli_format cli_format(const char *name, unsigned allowed);

/* For a command that takes --format text|json and nothing else. It ends as cli_option(). */
enum cli_format cli_only_format(int argc, char **argv);

/* The value of @option, a time such as 500ms, 30s, 1.5m or 2h, in ms. It ends likewise. */
uint64_t cli_time(const char *option, const char *text);

/* A user's name or uid. Returns 0, or the exit status after a message. */
int cli_user(const char *word, uint32_t *uid);

/* Flushes stdout. Returns @status, or CLI_EXIT_OUTPUT with a message if any write has failed. */
int cli_finish(int status);
