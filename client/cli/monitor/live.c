/* The view on a terminal: a row for each metric, and a column for each socket. */
#include <string.h>
#include <unistd.h>

#include "client/cli/monitor/monitor.h"
#include "client/report/words.h"
#include "client/source/daemon/lease.h"

#define HOME_AND_CLEAR "\033[H\033[J"
#define MAX_REASONS 16

static const struct known_metric known[] = {
	{ "Memory bandwidth", "MBytes/s", 1e-3, "Memory bandwidth", "GB/s" },
	{ "Power", "W", 1, "Package power", "W" },
	{ "Power DRAM", "W", 1, "DRAM power", "W" },
	{ "IPC", "", 1, "IPC", "" },
	{ "Clock", "MHz", 1, "Clock", "MHz" },
};

struct view {
	struct pmg_table *table;
	const char *reasons[MAX_REASONS];
	size_t n_reasons;
};

/* From 1. Those past the limit get a number that is not listed. */
static size_t number_reason(struct view *view, const char *reason)
{
	size_t i = 0;

	while (i < view->n_reasons && strcmp(view->reasons[i], reason) != 0)
		i++;
	if (i == view->n_reasons && i < MAX_REASONS)
		view->reasons[view->n_reasons++] = reason;
	return i + 1;
}

static void add_row(struct view *view, const struct known_metric *as, struct values values)
{
	char text[PMG_NUMBER_SIZE];

	if (!values.n)
		return;
	pmg_table_cell(view->table, "%s", as->name);
	pmg_table_cell(view->table, "%s", as->detail);
	for (const struct pmg_value *v = values.first; v < values.first + values.n; v++) {
		if (pmg_value_has_number(v))
			pmg_table_cell(view->table, "%s%s", v->status == PMG_SCALED ? "~" : "",
				       pmg_format_real(v->value * as->factor, text));
		else
			pmg_table_cell(view->table, "none [%zu]", number_reason(view, v->reason));
	}
	pmg_table_end_row(view->table);
}

static int print_table(FILE *out, const struct sample *sample)
{
	const struct pmg_selection *selection = sample->lease->selection;
	size_t n_sockets = selection->n_domains[PMG_SCOPE_SOCKET];
	char *columns PMG_AUTO_FREE = calloc(n_sockets + 3, 1);
	if (!columns)
		return -ENOMEM;
	memset(columns, 'r', n_sockets + 2);
	columns[0] = columns[1] = 'l';

	struct view view = { pmg_table_new(columns) };
	pmg_table_cell(view.table, "Metric");
	pmg_table_cell(view.table, "Unit");
	for (size_t i = 0; i < n_sockets; i++)
		pmg_table_cell(view.table, "  Socket %u",
			       pmg_selection_id(selection, PMG_SCOPE_SOCKET, i));
	for (size_t i = 0; i < PMG_COUNT(known); i++)
		add_row(&view, &known[i], sample_find(sample, &known[i]));
	for (struct values v = { 0 }; sample_next_other(sample, known, PMG_COUNT(known), &v);)
		add_row(&view,
			&(struct known_metric){ NULL, NULL, 1, v.first->name, v.first->unit }, v);

	int r = pmg_table_print(view.table, out, 2);
	for (size_t i = 0; i < view.n_reasons; i++) {
		fprintf(out, "%s  [%zu] ", i ? "" : "\n", i + 1);
		pmg_print_wrapped(out, view.reasons[i], 6, 6);
	}
	return r;
}

static int print(FILE *out, const struct sample *sample)
{
	const char *terminal = getenv("TERM");
	bool redraws = !sample->request->output && isatty(STDOUT_FILENO) &&
		       !(terminal && strcmp(terminal, "dumb") == 0);
	char clock[16] = "";
	struct tm local;

	if (localtime_r(&sample->end.tv_sec, &local))
		strftime(clock, sizeof(clock), "%T", &local);
	fputs(redraws ? HOME_AND_CLEAR : sample->number > 1 ? "\n" : "", out);
	pmg_print_harmless(out, sample->request->host);
	fprintf(out, " at %s%s\n\n", clock, sample->simulated ? " (simulated)" : "");
	if (sample->result)
		return print_table(out, sample);
	fputs("  Waiting: ", out);
	pmg_print_wrapped(out, sample->reason, 11, 2);
	return 0;
}

const struct monitor_format monitor_live = { .print = print, .by_socket = true };
