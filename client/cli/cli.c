#include "client/cli/cli.h"

#include <assert.h>
#include <math.h>
#include <pwd.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>

#include "arch/unit.h"
#include "client/base/error.h"
#include "client/base/suggest.h"
#include "client/base/utf8.h"

#define MAX_OPTIONS 48

const struct cli_command *cli_current;

/* One write for the whole line, so that the messages of a job's ranks do not mix. */
static void print_message(const char *format, va_list arguments, const char *trailer)
{
	char *message;
	if (vasprintf(&message, format, arguments) < 0)
		message = NULL;

	char *harmless = message ? pmg_utf8_harmless(message) : NULL;
	fprintf(stderr, "pmugate: %s\n%s", harmless ? harmless : "out of memory", trailer);
	free(harmless);
	free(message);
}

void cli_warn(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_message(format, arguments, "");
	va_end(arguments);
}

int cli_fail(int status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_message(format, arguments, "");
	va_end(arguments);
	return status;
}

int cli_usage(const char *format, ...)
{
	char trailer[64];
	va_list arguments;

	snprintf(trailer, sizeof(trailer), "Try 'pmugate %s%s--help'.\n",
		 cli_current ? cli_current->name : "", cli_current ? " " : "");
	va_start(arguments, format);
	print_message(format, arguments, trailer);
	va_end(arguments);
	return CLI_EXIT_USAGE;
}

int cli_no_memory(void)
{
	return cli_fail(CLI_EXIT_SYSTEM, "out of memory");
}

int cli_error(int code, const struct pmg_error *error)
{
	return cli_fail(pmg_exit_status(code), "%s", error->message);
}

/* @argument is the word that getopt_long() has last gone past. */
static int refuse_option(const char *argument, const struct option *options)
{
	bool is_long = strncmp(argument, "--", 2) == 0;
	char typed[PMG_SUGGEST_NAME_SIZE];
	snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(argument, "="), argument);

	struct pmg_suggest suggest = { .typed = typed };
	for (const struct option *option = options; is_long && option->name; option++) {
		char name[PMG_SUGGEST_NAME_SIZE];
		if (optopt == option->val && strchr(argument, '='))
			return cli_usage("option '--%s' takes no value", option->name);
		snprintf(name, sizeof(name), "--%s", option->name);
		pmg_suggest_offer(&suggest, name);
	}
	if (optopt)
		return cli_usage("unknown option '-%c'", optopt);
	return cli_usage("unknown option '%s'%s", typed, pmg_suggest_text(&suggest));
}

int cli_option(int argc, char **argv, const char *letters, const struct option *options)
{
	struct option all_options[MAX_OPTIONS] = { { "help", no_argument, NULL, 'h' } };
	for (size_t i = 0; options && options[i].name; i++) {
		assert(i + 2 < MAX_OPTIONS);
		all_options[i + 1] = options[i];
	}

	/* The colon keeps getopt quiet, and sets a missing value apart from an unknown option. */
	char all_letters[2 * MAX_OPTIONS];
	bool in_order = letters[0] == '+';
	snprintf(all_letters, sizeof(all_letters), "%s:h%s", in_order ? "+" : "",
		 in_order ? letters + 1 : letters);

	int option = getopt_long(argc, argv, all_letters, all_options, NULL);
	switch (option) {
	case 'h':
		fputs(cli_current->help, stdout);
		exit(cli_finish(0));
	case ':':
		exit(cli_usage("option '%s' needs a value", argv[optind - 1]));
	case '?':
		exit(refuse_option(argv[optind - 1], all_options));
	default:
		return option;
	}
}

static const char *const format_names[] = { "text", "json", "csv", "html", "influx", "prometheus" };

const char *cli_format_names(unsigned formats)
{
	static char names[64];
	size_t length = 0;

	for (unsigned i = 0; i < PMG_COUNT(format_names); i++) {
		if (!(formats & 1U << i))
			continue;
		const char *separator = formats >> (i + 1) ? ", " : " or ";
		length += snprintf(names + length, sizeof(names) - length, "%s%s",
				   length ? separator : "", format_names[i]);
	}
	return names;
}

enum cli_format cli_format(const char *name, unsigned allowed)
{
	for (unsigned i = 0; i < PMG_COUNT(format_names); i++)
		if (allowed & 1U << i && strcasecmp(name, format_names[i]) == 0)
			return 1U << i;
	exit(cli_usage("there is no format '%s' here; choose %s", name, cli_format_names(allowed)));
}

enum cli_format cli_only_format(int argc, char **argv)
{
	static const struct option options[] = { { "format", required_argument, NULL, 'f' },
						 { 0 } };
	enum cli_format format = CLI_TEXT;

	while (cli_option(argc, argv, "", options) != -1)
		format = cli_format(optarg, CLI_TEXT | CLI_JSON);
	if (optind < argc)
		exit(cli_usage("unexpected argument '%s'", argv[optind]));
	return format;
}

/* As in the daemon's configuration and in chown, a name wins over a number. */
int cli_user(const char *word, uint32_t *uid)
{
	const struct passwd *user = getpwnam(word);
	unsigned long long number = strtoull(word, NULL, 10);
	bool is_uid = word[0] && !word[strspn(word, "0123456789")] && number < UINT32_MAX;

	*uid = user ? user->pw_uid : (uint32_t)number;
	if (!user && !is_uid)
		return cli_usage("there is no user '%s'; give a name or a uid", word);
	return 0;
}

uint64_t cli_time(const char *option, const char *text)
{
	static const struct {
		const char *suffix;
		double ms;
	} units[] = { { "ms", 1 }, { "s", 1e3 }, { "", 1e3 }, { "m", 60e3 }, { "h", 3600e3 } };
	char *end;
	double number = strtod(text, &end);
	/* strtod() also takes signs, exponents, hexadecimal and "inf". */
	bool is_decimal = end > text && end == text + strspn(text, "0123456789.");

	for (size_t i = 0; is_decimal && i < PMG_COUNT(units); i++)
		if (strcasecmp(end, units[i].suffix) == 0)
			return (uint64_t)fmin(ceil(number * units[i].ms), 0x1p63);
	exit(cli_usage("%s takes a time such as 500ms, 30s, 10m or 1.5h, not '%s'", option, text));
}

int cli_finish(int status)
{
	if (fflush(stdout) != 0)
		return cli_fail(CLI_EXIT_OUTPUT, "cannot write to stdout: %s", strerror(errno));
	if (ferror(stdout))
		return cli_fail(CLI_EXIT_OUTPUT, "cannot write to stdout");
	return status;
}
