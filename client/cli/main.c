#include <fcntl.h>
#include <jansson.h>
#include <locale.h>
#include <string.h>
#include <unistd.h>

#include "arch/unit.h"
#include "client/base/error.h"
#include "client/base/suggest.h"
#include "client/cli/cli.h"

static const struct cli_command *const commands[] = {
	&cli_summary, &cli_stat,    &cli_topdown, &cli_perfctr, &cli_report,   &cli_peaks,
	&cli_monitor, &cli_info,    &cli_status,  &cli_doctor,	&cli_selftest, &cli_groups,
	&cli_events,  &cli_metrics, &cli_plan,	  &cli_admin,
};

static int print_help(FILE *out, int status)
{
	fputs("Usage: pmugate COMMAND [OPTION]...\n"
	      "\n"
	      "Reads hardware performance counters as an ordinary user, through pmugate-accessd.\n"
	      "\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < PMG_COUNT(commands); i++)
		fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n"
	      "Options:\n"
	      "  -h, --help     show this; each command has its own\n"
	      "  -V, --version  show the release\n"
	      "\n"
	      "Examples:\n"
	      "  pmugate summary -- ./program           what holds my program up?\n"
	      "  pmugate info                           what can I measure on this node?\n"
	      "  pmugate groups                         which groups of events are there?\n"
	      "  pmugate stat -C 0 -g MEM -- ./program  memory bandwidth of a program on CPU 0\n",
	      out);
	return status;
}

/*
 * If stderr was closed, the daemon's socket would get its number, and then our messages. The
 * stand-ins fail like closed descriptors, and a measured command does not inherit them.
 */
static void reserve_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
}

/* jansson would report a lack of memory as a fault of the file that it is reading. */
static void *allocate_or_exit(size_t size)
{
	void *memory = malloc(size);

	if (!memory)
		exit(cli_no_memory());
	return memory;
}

static bool is_either(const char *word, const char *one, const char *other)
{
	return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

static int choose_command(const char *name)
{
	struct pmg_suggest suggest = { .typed = name };

	for (size_t i = 0; i < PMG_COUNT(commands); i++) {
		if (strcmp(name, commands[i]->name) == 0) {
			cli_current = commands[i];
			return 0;
		}
		pmg_suggest_offer(&suggest, commands[i]->name);
	}
	if (name[0] == '-')
		return cli_usage("'%s' is not a command; options come after one, as in "
				 "'pmugate stat -g MEM -- ./program'",
				 name);
	return cli_usage("unknown command '%s'%s", name, pmg_suggest_text(&suggest));
}

static int run(int argc, char **argv)
{
	if (argc && strcmp(basename(argv[0]), "likwid-perfctr") == 0) {
		cli_current = &cli_perfctr;
		return cli_current->run(argc, argv);
	}
	if (argc < 2)
		return print_help(stderr, CLI_EXIT_USAGE);
	if (is_either(argv[1], "-V", "--version")) {
		printf("pmugate %s\n", PMG_VERSION);
		return 0;
	}

	bool wants_help = is_either(argv[1], "-h", "--help") || strcmp(argv[1], "help") == 0;
	if (wants_help && argc == 2)
		return print_help(stdout, 0);

	int status = choose_command(argv[wants_help ? 2 : 1]);
	if (status)
		return status;
	if (wants_help) {
		fputs(cli_current->help, stdout);
		return 0;
	}
	return cli_current->run(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
	reserve_standard_descriptors();
	json_set_alloc_funcs(allocate_or_exit, free);
	/* Tables need the widths of characters. The user's locale must not change names or numbers.
	 */
	setlocale(LC_CTYPE, "C.UTF-8");
	return cli_finish(run(argc, argv));
}
