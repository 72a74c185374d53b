/* The command line of `pmugate monitor`. */
#include "client/cli/monitor/monitor.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/run/filename.h"

#define FORMATS (CLI_TEXT | CLI_INFLUX | CLI_PROMETHEUS)
#define MAX_NAME 255
#define MIN_INTERVAL_MS 10
#define MAX_INTERVAL_MS (24ULL * 3600 * 1000)
#define NO_INTERVAL UINT64_MAX

static const struct monitor_format monitor_influx = { pmg_monitor_influx };
static const struct monitor_format monitor_prometheus = { pmg_monitor_prometheus,
							  .replaces = true };
static const struct monitor_format monitor_live = { pmg_monitor_live, .by_socket = true };

static const char help[] =
	"Usage: pmugate monitor [OPTION]...\n"
	"\n"
	"Measures the whole node until it is stopped, and yields the counters whenever a job needs them.\n"
	"\n"
	"Options:\n"
	"  -g, --group GROUP    measure this group, and write all its metrics; may be repeated\n"
	"                       (default: flops, memory bandwidth, IPC, clock and power)\n"
	"      --by job         give each batch job's values, and not each CPU's or socket's\n"
	"  -c, --cpus CPUS      measure these CPUs (default: all)\n"
	"  -t, --interval TIME  from 10ms to 24h (default: 10s, or 1s for text)\n"
	"  -n, --samples N      end after N samples\n"
	"      --format FORMAT  influx, prometheus or text (default: text on a terminal,\n"
	"                       prometheus for a FILE.prom, and else influx)\n"
	"  -o, --output FILE    append to FILE; for prometheus, replace it (default: stdout)\n"
	"      --cluster NAME   label every value with this cluster\n"
	"      --host NAME      for influx and text (default: the short host name)\n"
	"\n"
	"Examples:\n"
	"  pmugate monitor                              watch each socket\n"
	"  pmugate monitor --by job                     watch each job\n"
	"  pmugate monitor -t 60s --cluster alpha | ... line protocol, for ClusterCockpit\n"
	"  pmugate monitor -o textfiles/pmugate.prom    for node_exporter\n";

enum {
	OPTION_FORMAT = 256,
	OPTION_BY,
	OPTION_CLUSTER,
	OPTION_HOST
};

static int take_option(struct monitor_request *request, enum cli_format *format, int option)
{
	switch (option) {
	case 'g':
		request->groups[request->n_groups++] = optarg;
		return 0;
	case 'c':
		request->cpus = optarg;
		return 0;
	case 'o':
		request->output = strcmp(optarg, "-") == 0 ? NULL : optarg;
		return 0;
	case 't':
		request->interval_ms = cli_time("--interval", optarg);
		return 0;
	case 'n':
		request->n_samples = strtoull(optarg, NULL, 10);
		if (!request->n_samples || optarg[strspn(optarg, "0123456789")])
			return cli_usage("--samples takes a number from 1, not '%s'", optarg);
		return 0;
	case OPTION_BY:
		request->by_job = true;
		if (strcmp(optarg, "job") != 0)
			return cli_usage("--by takes 'job', not '%s'", optarg);
		return 0;
	case OPTION_FORMAT:
		*format = cli_format(optarg, FORMATS);
		return 0;
	default:
		*(option == OPTION_HOST ? &request->host : &request->cluster) = optarg;
		if (!*optarg || strlen(optarg) > MAX_NAME)
			return cli_usage("--host and --cluster take a name of 1 to %d bytes",
					 MAX_NAME);
		return 0;
	}
}

static const struct monitor_format *writer_of(enum cli_format format, const char *output)
{
	if (format == CLI_PROMETHEUS)
		return &monitor_prometheus;
	if (format == CLI_TEXT || (!format && !output && isatty(STDOUT_FILENO)))
		return &monitor_live;
	return &monitor_influx;
}

static int settle(struct monitor_request *request, enum cli_format format)
{
	int status = filename_format(request->output, FORMATS, &format);
	if (status)
		return status;

	request->format = writer_of(format, request->output);
	if (request->format->replaces && !request->output)
		return cli_usage("--format prometheus needs -o, with a file that ends in .prom in "
				 "node_exporter's textfile directory");
	if (request->interval_ms == NO_INTERVAL)
		request->interval_ms = request->format == &monitor_live ? 1000 : 10000;
	/* A run without pauses must have an end, or it would hold a CPU for months. */
	if (request->interval_ms > MAX_INTERVAL_MS ||
	    (request->interval_ms < MIN_INTERVAL_MS && !request->n_samples))
		return cli_usage("--interval takes 10ms to 24h; less needs --samples");
	return 0;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "group", required_argument, NULL, 'g' },
		{ "cpus", required_argument, NULL, 'c' },
		{ "interval", required_argument, NULL, 't' },
		{ "samples", required_argument, NULL, 'n' },
		{ "output", required_argument, NULL, 'o' },
		{ "format", required_argument, NULL, OPTION_FORMAT },
		{ "by", required_argument, NULL, OPTION_BY },
		{ "cluster", required_argument, NULL, OPTION_CLUSTER },
		{ "host", required_argument, NULL, OPTION_HOST },
		{ 0 },
	};
	enum cli_format format = 0;
	char host[HOST_NAME_MAX + 1] = "";
	const char **groups PMG_AUTO_FREE = calloc((size_t)argc, sizeof(*groups));
	struct monitor_request request = { .groups = groups,
					   .host = host,
					   .interval_ms = NO_INTERVAL };
	if (!groups)
		return cli_no_memory();

	gethostname(host, sizeof(host) - 1);
	host[strcspn(host, ".")] = '\0';
	for (int option; (option = cli_option(argc, argv, "g:c:t:n:o:", options)) != -1;) {
		int status = take_option(&request, &format, option);
		if (status)
			return status;
	}
	if (optind < argc)
		return cli_usage(
			"unexpected argument '%s'; to measure a command, use `pmugate stat`",
			argv[optind]);
	return settle(&request, format) ?: monitor_run(&request);
}

const struct cli_command cli_monitor = {
	.name = "monitor",
	.summary = "watch the whole node: live, or for InfluxDB or Prometheus",
	.help = help,
	.run = run,
};
