/* The view on a terminal: a column for each socket, or a row for each job. */
#include <string.h>

#include "client/report/monitor/points.h"
#include "client/report/table.h"
#include "client/report/words.h"
#include "client/result/sum.h"

#define HOME_AND_CLEAR "\033[H\033[J"
#define MAX_REMARKS 16

static const struct pmg_known_metric known[] = {
	{ "Memory bandwidth", "MBytes/s", 1e-3, "Memory bandwidth", "GB/s" },
	{ "Power", "W", 1, "Package power", "W" },
	{ "Power DRAM", "W", 1, "DRAM power", "W" },
	{ "IPC", "", 1, "IPC", "" },
	{ "Clock", "MHz", 1, "Clock", "MHz" },
};

/* The busiest job comes first: by its FLOPs, or else by the first of these that was measured. */
static const struct pmg_known_metric of_jobs[] = {
	{ "DP", "MFLOP/s", 1e-3, "DP", "GFLOP/s" },
	{ "SP", "MFLOP/s", 1e-3, "SP", "GFLOP/s" },
	{ "Memory bandwidth", "MBytes/s", 1e-3, "Memory", "GB/s" },
	{ "L3 occupancy", "MBytes", 1, "L3", "MB" },
	{ "IPC", "", 1, "IPC", "" },
	{ "Clock", "MHz", 1, "Clock", "MHz" },
	{ "Power", "W", 1, "Power", "W" },
};

struct view {
	const struct pmg_interval *interval;
	struct pmg_table *table;
	const char *remarks[MAX_REMARKS];
	size_t n_remarks;
};

/* From 1. Those past the limit get a number that is not listed. */
static size_t number_remark(struct view *view, const char *remark)
{
	size_t i = 0;

	while (i < view->n_remarks && strcmp(view->remarks[i], remark) != 0)
		i++;
	if (i == view->n_remarks && i < MAX_REMARKS)
		view->remarks[view->n_remarks++] = remark;
	return i + 1;
}

static void add_value(struct view *view, const struct pmg_number *number, double factor)
{
	const char *sign = number->status == PMG_SCALED ? "~" : "";
	char text[PMG_NUMBER_SIZE];

	if (!pmg_has_number(number))
		pmg_table_cell(view->table, "none [%zu]", number_remark(view, number->reason));
	else if (*number->note)
		pmg_table_cell(view->table, "%s%s [%zu]", sign,
			       pmg_format_real(number->value * factor, text),
			       number_remark(view, number->note));
	else
		pmg_table_cell(view->table, "%s%s", sign,
			       pmg_format_real(number->value * factor, text));
}

static void add_row(struct view *view, const struct pmg_known_metric *as, size_t column)
{
	if (column == PMG_NO_METRIC)
		return;

	const struct pmg_breakdown *parts = &view->interval->numbers->parts[column];
	pmg_table_cell(view->table, "%s", as->name);
	pmg_table_cell(view->table, "%s", as->detail);
	for (size_t i = 0; i < parts->n_domains; i++)
		add_value(view, &parts->domains[i].number, as->factor);
	pmg_table_end_row(view->table);
}

/* The sockets come in the order of the places, as the parts of each metric do. */
static struct pmg_table *begin_table(const struct pmg_section *run)
{
	uint32_t *sockets PMG_AUTO_FREE = calloc(run->n_places + 1, sizeof(*sockets));
	char *layout PMG_AUTO_FREE = calloc(run->n_places + sizeof("ll"), 1);
	struct wire_cpuset seen = { 0 };
	size_t n = 0;

	if (!sockets || !layout)
		return NULL;
	for (size_t i = 0; i < run->n_places; i++) {
		uint32_t socket = pmg_place_id(&run->places[i], PMG_SCOPE_SOCKET);

		if (!wire_cpuset_has(&seen, socket))
			sockets[n++] = socket;
		wire_cpuset_add(&seen, socket);
	}
	memset(layout, 'l', 2);
	memset(layout + 2, 'r', n);

	struct pmg_table *table = pmg_table_new(layout);
	pmg_table_cell(table, "Metric");
	pmg_table_cell(table, "Unit");
	for (size_t i = 0; i < n; i++)
		pmg_table_cell(table, "  Socket %u", sockets[i]);
	return table;
}

static int print_view(FILE *out, const struct view *view)
{
	int r = pmg_table_print(view->table, out, 2);

	for (size_t i = 0; i < view->n_remarks; i++) {
		fprintf(out, "%s  [%zu] ", i ? "" : "\n", i + 1);
		pmg_print_wrapped(out, view->remarks[i], 6, 6);
	}
	return r;
}

static int print_sockets(FILE *out, const struct pmg_interval *interval)
{
	const struct pmg_column *columns = interval->numbers->result->schema->columns;
	struct view view = { interval, begin_table(interval->numbers->section) };

	for (size_t i = 0; i < PMG_COUNT(known); i++)
		add_row(&view, &known[i], pmg_find_metric(interval, &known[i]));
	for (size_t c = 0;
	     (c = pmg_find_other_metric(interval, PMG_TABLE(known), c)) != PMG_NO_METRIC; c++)
		add_row(&view,
			&(struct pmg_known_metric){ NULL, NULL, 1, columns[c].name,
						    columns[c].unit },
			c);

	return print_view(out, &view);
}

/* A column of the table of jobs. */
struct shown {
	size_t column;
	struct pmg_known_metric as;
};

static bool is_flops(const struct pmg_known_metric *metric)
{
	return metric->unit && strcmp(metric->unit, "MFLOP/s") == 0;
}

static size_t choose_columns(const struct pmg_interval *interval, struct shown *shown)
{
	const struct pmg_column *columns = interval->numbers->result->schema->columns;
	bool is_mixed = pmg_mixes_precisions(interval);
	size_t n = 0;

	for (size_t i = 0; i < PMG_COUNT(of_jobs); i++) {
		struct shown it = { pmg_find_metric(interval, &of_jobs[i]), of_jobs[i] };

		if (it.column == PMG_NO_METRIC || (is_mixed && is_flops(&it.as) && n))
			continue;
		if (is_mixed && is_flops(&it.as))
			it.as.name = "DP+SP";
		shown[n++] = it;
	}
	for (size_t c = 0;
	     (c = pmg_find_other_metric(interval, PMG_TABLE(of_jobs), c)) != PMG_NO_METRIC; c++)
		shown[n++] =
			(struct shown){ c, { NULL, NULL, 1, columns[c].name, columns[c].unit } };
	return n;
}

struct job_row {
	const struct pmg_interval_job *of;
	double key;
};

static int compare_rows(const void *left, const void *right)
{
	const struct job_row *a = left, *b = right;

	return PMG_COMPARE(b->key, a->key) ?: PMG_COMPARE(a->of, b->of);
}

static double sort_key(const struct pmg_interval_job *job, const struct shown *shown, size_t n)
{
	bool has_both = n > 1 && is_flops(&shown[0].as) && is_flops(&shown[1].as);

	if (!n)
		return 0;
	struct pmg_sum sum = pmg_sum_of(job->numbers.totals[shown[0].column]);
	if (has_both) {
		struct pmg_sum singles = pmg_sum_of(job->numbers.totals[shown[1].column]);
		pmg_sum_add(&sum, &singles, PMG_COMBINE_SUM);
	}
	struct pmg_number number = pmg_sum_number(&sum, PMG_COMBINE_SUM);
	return pmg_has_number(&number) ? number.value : -1;
}

static int print_jobs(FILE *out, const struct pmg_interval *interval)
{
	size_t n_columns = interval->numbers->result->schema->n_columns;
	struct shown *shown PMG_AUTO_FREE = calloc(n_columns + 1, sizeof(*shown));
	struct job_row *rows PMG_AUTO_FREE = calloc(interval->n_jobs, sizeof(*rows));
	char *layout PMG_AUTO_FREE = calloc(n_columns + sizeof("llr"), 1);

	if (!shown || !rows || !layout)
		return -ENOMEM;
	size_t n = choose_columns(interval, shown);
	for (size_t i = 0; i < interval->n_jobs; i++)
		rows[i] = (struct job_row){ &interval->jobs[i],
					    sort_key(&interval->jobs[i], shown, n) };
	qsort(rows, interval->n_jobs, sizeof(*rows), compare_rows);
	memset(layout, 'l', 2);
	memset(layout + 2, 'r', 1 + n);

	struct view view = { interval, pmg_table_new(layout) };
	pmg_table_cell(view.table, "Job");
	pmg_table_cell(view.table, "User");
	pmg_table_cell(view.table, "CPUs");
	for (size_t i = 0; i < n; i++)
		pmg_table_cell(view.table, "%s%s%s", shown[i].as.name,
			       *shown[i].as.detail ? " " : "", shown[i].as.detail);
	for (const struct job_row *row = rows; row < rows + interval->n_jobs; row++) {
		pmg_table_cell(view.table, "%s", row->of->job->id);
		pmg_table_cell(view.table, "%s", row->of->job->user);
		pmg_table_cell(view.table, "%zu", wire_cpuset_count(&row->of->job->cpus));
		for (size_t i = 0; i < n; i++)
			add_value(&view, &row->of->numbers.totals[shown[i].column],
				  shown[i].as.factor);
	}
	return print_view(out, &view);
}

int pmg_monitor_live(FILE *out, const struct pmg_interval *interval)
{
	char clock[16] = "";
	struct tm local;

	if (localtime_r(&interval->end.tv_sec, &local))
		strftime(clock, sizeof(clock), "%T", &local);
	if (interval->redraws)
		fputs(HOME_AND_CLEAR, out);
	else if (interval->number > 1)
		fputc('\n', out);
	pmg_print_harmless(out, interval->host);
	fprintf(out, " at %s%s\n\n", clock, interval->is_simulated ? " (simulated)" : "");
	if (interval->numbers && !interval->by_job)
		return print_sockets(out, interval);
	if (interval->numbers && interval->n_jobs)
		return print_jobs(out, interval);
	if (interval->numbers) {
		fputs("  No job is running.\n", out);
		return 0;
	}
	fputs("  Waiting: ", out);
	pmg_print_wrapped(out, interval->reason, 11, 2);
	return 0;
}
