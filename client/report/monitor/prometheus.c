/* Prometheus's text format, for the textfile collector of node_exporter. */
#include <search.h>
#include <string.h>

#include "client/base/utf8.h"
#include "client/report/monitor/points.h"

#define FLOPS "pmugate_flops_total", "Floating-point operations."
#define ENERGY "pmugate_energy_joules_total", "Energy used."

enum {
	DOUBLE,
	SINGLE,
	FIRST_PLAIN
};

/* The rows of one name are adjacent, as its series must be. */
static const struct pmg_known_metric known[] = {
	[DOUBLE] = { "DP operations", "GFLOP", 1e9, FLOPS, "precision=\"double\"", true },
	[SINGLE] = { "SP operations", "GFLOP", 1e9, FLOPS, "precision=\"single\"", true },
	{ "Memory data volume", "GBytes", 1e9, "pmugate_memory_bytes_total",
	  "Bytes read from and written to main memory.", .adds_up = true },
	{ "Energy", "J", 1, ENERGY, "domain=\"package\"", true },
	{ "Energy DRAM", "J", 1, ENERGY, "domain=\"dram\"", true },
	{ "Energy core", "J", 1, ENERGY, "domain=\"core\"", true },
	{ "L3 occupancy", "MBytes", 1e6, "pmugate_l3_occupancy_bytes",
	  "What a job held of the L3 cache at the end of the last interval.", .only_by_job = true },
	{ "IPC", "", 1, "pmugate_instructions_per_cycle",
	  "Instructions for each cycle, in the last interval." },
	{ "Clock", "MHz", 1e6, "pmugate_clock_hertz",
	  "The clock while busy, in the last interval." },
};
static const struct pmg_known_metric
	mixed_flops = { NULL, NULL, 1e9, FLOPS, "precision=\"any\"", true },
	any_event = { NULL, NULL, 1, "pmugate_events_total", "Hardware events.", NULL, true },
	any_metric = { NULL, NULL, 1, "pmugate_metric",
		       "A metric of a group in the last interval, in the unit of its label." };

/* Families that describe the other series. They are gathered aside, and come last. */
enum aside {
	SECONDS,
	COVERAGE,
	STATUS,
	NOTE,
	N_ASIDES
};
static const struct pmg_known_metric asides[] = {
	[SECONDS] = { .name = "pmugate_counted_seconds_total",
		      .detail = "The time that a counter stands for, without its gaps.",
		      .adds_up = true },
	[COVERAGE] = { .name = "pmugate_coverage_ratio",
		       .detail =
			       "The share of the last interval behind a value that is not exact." },
	[STATUS] = { .name = "pmugate_status",
		     .detail = "Why a value is missing or an estimate in the last interval." },
	[NOTE] = { .name = "pmugate_note", .detail = "What to know before using a value." },
};

struct family_writer {
	FILE *out;
	const char *family; /* of the last line */
	char *text;
	size_t size;
};

struct page {
	const struct pmg_interval *interval;
	struct family_writer main, aside[N_ASIDES];
	bool out_of_memory;
};

/* A series outlives leases and daemons, so a counter never goes back while the monitor runs. */
struct series {
	const char *family;
	char *labels;
	long double total, seconds;
	uint64_t last_sample;
	struct series *next_of_jobs;
};

static void *all_series;
static struct series *series_of_jobs; /* a list of those that end */

static int compare_series(const void *one, const void *other)
{
	const struct series *a = one, *b = other;

	return strcmp(a->family, b->family) ?: strcmp(a->labels, b->labels);
}

/* Takes @labels over. NULL if memory runs out. */
static struct series *find_series(const char *family, char *labels)
{
	struct series *fresh = malloc(sizeof(*fresh)), **found = NULL;

	if (fresh && labels) {
		*fresh = (struct series){ family, labels };
		found = tsearch(fresh, &all_series, compare_series);
	}
	if (!found || *found != fresh) {
		free(fresh);
		free(labels);
	}
	return found ? *found : NULL;
}

/* Every series of a running job is in every sample, be it only with a status. */
static void forget_ended_jobs(uint64_t sample)
{
	for (struct series **link = &series_of_jobs, *series; (series = *link);) {
		if (series->last_sample == sample) {
			link = &series->next_of_jobs;
			continue;
		}
		*link = series->next_of_jobs;
		tdelete(series, &all_series, compare_series);
		free(series->labels);
		free(series);
	}
}

static void print_label(FILE *out, const char *key, const char *text)
{
	if (!text || !*text)
		return;
	fprintf(out, ",%s=\"", key);
	while (*text) {
		uint32_t c;
		size_t length = pmg_utf8_decode(text, &c);

		if (!length)
			fprintf(out, "\\\\x%02x", (unsigned char)*text);
		else if (c == '\\' || c == '"' || c == '\n')
			fprintf(out, "\\%c", c == '\n' ? 'n' : *text);
		else
			fwrite(text, 1, length, out);
		text += length ?: 1;
	}
	fputc('"', out);
}

/* Never empty, so that more labels can follow a comma. NULL if memory runs out. */
static char *make_labels(const struct pmg_interval *interval, const struct pmg_known_metric *as,
			 const struct pmg_point *point)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	if (!out)
		return NULL;

	fprintf(out, "scope=\"%s\"", pmg_point_scope_name(point));
	if (!point->job)
		fprintf(out, ",id=\"%u\"", point->id);
	print_label(out, "job", point->job);
	print_label(out, "user", point->user);
	if (as->label)
		fprintf(out, ",%s", as->label);
	if (as == &any_event || as == &any_metric) {
		print_label(out, "group", point->group);
		print_label(out, as == &any_event ? "event" : "metric", point->name);
		print_label(out, "counter", point->counter);
		print_label(out, "unit", point->unit);
	}
	print_label(out, "cluster", interval->cluster);
	print_label(out, "source", interval->is_simulated ? "simulator" : NULL);
	if (ferror(out) | fclose(out)) {
		free(text);
		return NULL;
	}
	return text;
}

static FILE *begin_line(struct family_writer *writer, const struct pmg_known_metric *as,
			const char *labels)
{
	if (!writer->family || strcmp(writer->family, as->name) != 0)
		fprintf(writer->out, "# HELP %s %s\n# TYPE %s %s\n", as->name, as->detail, as->name,
			as->adds_up ? "counter" : "gauge");
	writer->family = as->name;
	fprintf(writer->out, "%s{%s", as->name, labels);
	return writer->out;
}

static FILE *begin_aside(struct page *page, enum aside which, const struct series *series)
{
	FILE *out = begin_line(&page->aside[which], &asides[which], series->labels);

	print_label(out, "series", series->family);
	return out;
}

static void end_line(FILE *out, double number)
{
	fprintf(out, "} %.15g\n", number);
}

static void print_point(struct page *page, const struct pmg_known_metric *as,
			struct pmg_point point)
{
	const struct pmg_interval *interval = page->interval;
	const struct pmg_number *number = &point.number;
	struct series *series = find_series(as->name, make_labels(interval, as, &point));

	page->out_of_memory |= !series;
	/* A group may list one event twice. */
	if (!series || series->last_sample == interval->number)
		return;
	if (point.job && !series->last_sample) {
		series->next_of_jobs = series_of_jobs;
		series_of_jobs = series;
	}
	series->last_sample = interval->number;

	if (pmg_has_number(number)) {
		series->total = (as->adds_up ? series->total : 0) + number->value * as->factor;
		end_line(begin_line(&page->main, as, series->labels), (double)series->total);
	}
	if (pmg_has_number(number) && as->adds_up) {
		series->seconds += interval->numbers->section->seconds;
		end_line(begin_aside(page, SECONDS, series), (double)series->seconds);
	}
	if (pmg_has_number(number) && *number->note) {
		FILE *out = begin_aside(page, NOTE, series);

		print_label(out, "note", number->note);
		end_line(out, 1);
	}
	if (number->status != PMG_OK) {
		end_line(begin_aside(page, COVERAGE, series),
			 pmg_has_number(number) ? number->coverage : 0);

		FILE *out = begin_aside(page, STATUS, series);
		print_label(out, "status", pmg_status_name(number->status));
		print_label(out, "reason", number->reason);
		end_line(out, 1);
	}
}

static void print_metric(struct page *page, const struct pmg_known_metric *as, size_t column)
{
	for (size_t i = 0; i < pmg_count_points(page->interval, column); i++)
		print_point(page, as, pmg_point_at(page->interval, column, i));
}

/* Only plain counts add up to a counter. Without groups of the user's, those of CLOCK are given. */
static void print_event(struct page *page, size_t index)
{
	const struct pmg_schema *schema = page->interval->numbers->result->schema;
	const struct pmg_column *column = &schema->columns[index];

	if (column->event.is_level || *column->unit)
		return;
	if (!page->interval->has_own_groups && strcmp(pmg_group_name(schema, index), "CLOCK") != 0)
		return;
	for (size_t i = 0; i < pmg_count_points(page->interval, index); i++) {
		struct pmg_point point = pmg_point_at(page->interval, index, i);

		/* As the group names it: where it really runs can change from lease to lease. */
		if (strcmp(column->event.label, column->name) != 0)
			point.counter = column->event.label;
		print_point(page, &any_event, point);
	}
}

static void print_result(struct page *page)
{
	const struct pmg_interval *interval = page->interval;
	bool is_mixed = pmg_mixes_precisions(interval);

	for (size_t i = 0; i < PMG_COUNT(known); i++)
		print_metric(page, is_mixed && i < FIRST_PLAIN ? &mixed_flops : &known[i],
			     pmg_find_metric(interval, &known[i]));
	for (size_t c = 0;
	     (c = pmg_find_other_metric(interval, PMG_TABLE(known), c)) != PMG_NO_METRIC; c++)
		print_metric(page, &any_metric, c);
	for (size_t c = 0; c < interval->numbers->result->schema->n_events; c++)
		print_event(page, c);
	forget_ended_jobs(interval->number);
}

static void print_health(struct page *page)
{
	static const struct pmg_known_metric
		up = { NULL, NULL, 1, "pmugate_up", "Whether the monitor has a lease." },
		samples = { NULL, NULL, 1, "pmugate_samples_total", "Samples taken.", NULL, true },
		stamp = { NULL, NULL, 1, "pmugate_sample_timestamp_seconds",
			  "When the last interval ended." },
		all = { .name = "all" };
	const struct pmg_interval *interval = page->interval;
	struct pmg_point node = pmg_point_of_gap(interval);
	char *labels PMG_AUTO_FREE = make_labels(interval, &up, &node);

	page->out_of_memory |= !labels;
	if (!labels)
		return;
	end_line(begin_line(&page->main, &up, labels), interval->numbers ? 1 : 0);
	end_line(begin_line(&page->main, &samples, labels), (double)interval->number);
	end_line(begin_line(&page->main, &stamp, labels),
		 (double)interval->end.tv_sec + (double)interval->end.tv_nsec / 1e9);
	if (!interval->numbers)
		print_point(page, &all, node);
}

int pmg_monitor_prometheus(FILE *out, const struct pmg_interval *interval)
{
	struct page page = { interval, { out } };

	for (struct family_writer *w = page.aside; w < page.aside + N_ASIDES; w++) {
		w->out = open_memstream(&w->text, &w->size);
		page.out_of_memory |= !w->out;
	}
	if (!page.out_of_memory)
		print_health(&page);
	if (!page.out_of_memory && interval->numbers)
		print_result(&page);
	for (struct family_writer *w = page.aside; w < page.aside + N_ASIDES; w++) {
		if (!w->out || (ferror(w->out) | fclose(w->out)))
			page.out_of_memory = true;
		else
			fwrite(w->text, 1, w->size, out);
		free(w->text);
	}
	return page.out_of_memory ? -ENOMEM : 0;
}
