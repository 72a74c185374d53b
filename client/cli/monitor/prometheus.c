/* Prometheus's text format, for the textfile collector of node_exporter. */
#include <math.h>
#include <search.h>
#include <string.h>

#include "client/base/utf8.h"
#include "client/cli/monitor/monitor.h"
#include "client/source/daemon/lease.h"

#define FLOPS "pmugate_flops_total", "Floating-point operations."
#define ENERGY "pmugate_energy_joules_total", "Energy used."

enum {
	DOUBLE,
	SINGLE,
	FIRST_PLAIN
};

/* The rows of one name are adjacent, as its series must be. */
static const struct known_metric known[] = {
	[DOUBLE] = { "DP operations", "GFLOP", 1e9, FLOPS, "precision=\"double\"", true },
	[SINGLE] = { "SP operations", "GFLOP", 1e9, FLOPS, "precision=\"single\"", true },
	{ "Memory data volume", "GBytes", 1e9, "pmugate_memory_bytes_total",
	  "Bytes read from and written to main memory.", .adds_up = true },
	{ "Energy", "J", 1, ENERGY, "domain=\"package\"", true },
	{ "Energy DRAM", "J", 1, ENERGY, "domain=\"dram\"", true },
	{ "Energy core", "J", 1, ENERGY, "domain=\"core\"", true },
	{ "IPC", "", 1, "pmugate_instructions_per_cycle",
	  "Instructions for each cycle, in the last interval." },
	{ "Clock", "MHz", 1e6, "pmugate_clock_hertz",
	  "The clock while busy, in the last interval." },
};
static const struct known_metric
	mixed_flops = { NULL, NULL, 1e9, FLOPS, "precision=\"any\"", true },
	any_event = { NULL, NULL, 1, "pmugate_events_total", "Hardware events.", NULL, true },
	any_metric = { NULL, NULL, 1, "pmugate_metric",
		       "A metric of a group in the last interval, in the unit of its label." };

/* Families that describe the other series. They are gathered aside, and come last. */
enum aside {
	SECONDS,
	COVERAGE,
	STATUS,
	N_ASIDES
};
static const struct known_metric asides[] = {
	[SECONDS] = { .name = "pmugate_counted_seconds_total",
		      .detail = "The time that a counter stands for, without its gaps.",
		      .adds_up = true },
	[COVERAGE] = { .name = "pmugate_coverage_ratio",
		       .detail =
			       "The share of the last interval behind a value that is not exact." },
	[STATUS] = { .name = "pmugate_status",
		     .detail = "Why a value is missing or an estimate in the last interval." },
};

struct family_writer {
	FILE *out;
	const char *family; /* of the last line */
	char *text;
	size_t size;
};

struct page {
	const struct sample *sample;
	struct family_writer main, aside[N_ASIDES];
	bool out_of_memory;
};

/* A series outlives leases and daemons, so a counter never goes back while the monitor runs. */
struct series {
	const char *family;
	char *labels;
	long double total, seconds;
	uint64_t last_sample;
};

static void *all_series;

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
static char *make_labels(const struct sample *sample, const struct known_metric *as,
			 const struct pmg_value *value)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	if (!out)
		return NULL;

	fprintf(out, "scope=\"%s\",id=\"%u\"", value->scope, value->id);
	if (as->label)
		fprintf(out, ",%s", as->label);
	if (as == &any_event || as == &any_metric) {
		print_label(out, "group", value->group);
		print_label(out, as == &any_event ? "event" : "metric", value->name);
		print_label(out, "counter", value->counter);
		print_label(out, "unit", value->unit);
	}
	print_label(out, "cluster", sample->request->cluster);
	print_label(out, "source", sample->simulated ? "simulator" : NULL);
	if (ferror(out) | fclose(out)) {
		free(text);
		return NULL;
	}
	return text;
}

static FILE *begin_line(struct family_writer *writer, const struct known_metric *as,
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

static void print_value(struct page *page, const struct known_metric *as,
			const struct pmg_value *value)
{
	const struct sample *sample = page->sample;
	struct series *series = find_series(as->name, make_labels(sample, as, value));

	page->out_of_memory |= !series;
	/* A group may list one event twice. */
	if (!series || series->last_sample == sample->number)
		return;
	series->last_sample = sample->number;

	if (pmg_value_has_number(value)) {
		series->total = (as->adds_up ? series->total : 0) + value->value * as->factor;
		end_line(begin_line(&page->main, as, series->labels), (double)series->total);
	}
	if (pmg_value_has_number(value) && as->adds_up) {
		series->seconds += sample->result->seconds;
		end_line(begin_aside(page, SECONDS, series), (double)series->seconds);
	}
	if (value->status != PMG_OK) {
		end_line(begin_aside(page, COVERAGE, series),
			 pmg_value_has_number(value) ? value->coverage : 0);

		FILE *out = begin_aside(page, STATUS, series);
		print_label(out, "status", pmg_status_name(value->status));
		print_label(out, "reason", value->reason);
		end_line(out, 1);
	}
}

static void print_values(struct page *page, const struct known_metric *as, struct values values)
{
	for (size_t i = 0; i < values.n; i++)
		print_value(page, as, &values.first[i]);
}

/* Over the instances of one domain. Returns the first count of the next. */
static const struct pmg_count *add_instances(const struct pmg_count *first,
					     const struct pmg_count *end, struct pmg_value *sum)
{
	const struct pmg_count *count = first;
	bool is_empty = true;

	*sum = first->value;
	for (; count < end && count->event == first->event && count->value.id == first->value.id;
	     count++) {
		if (count->lacking)
			continue;
		double total = count->value.value + (is_empty ? 0 : sum->value);
		double coverage = fmin(count->value.coverage, is_empty ? 1 : sum->coverage);
		if (is_empty || count->value.status > sum->status)
			*sum = count->value;
		sum->value = total;
		sum->coverage = coverage;
		is_empty = false;
	}
	return count;
}

static void print_events(struct page *page, size_t group)
{
	const struct pmg_result *result = page->sample->result;
	const struct pmg_count *count = result->counts + result->groups[group].counts.first;
	const struct pmg_count *end = count + result->groups[group].counts.n;

	while (count < end) {
		const struct pmg_event *event =
			&page->sample->lease->groups[group]->events.items[count->event];
		bool is_plain = !count->level && !*count->value.unit;
		struct pmg_value sum;

		count = add_instances(count, end, &sum);
		/* As the group names it: where it really runs can change from lease to lease. */
		sum.counter = strcmp(event->label, event->name) != 0 ? event->label : NULL;
		if (is_plain)
			print_value(page, &any_event, &sum);
	}
}

static void print_result(struct page *page)
{
	const struct sample *sample = page->sample;

	for (size_t i = 0; i < PMG_COUNT(known); i++) {
		struct values values = sample_find(sample, &known[i]);
		bool is_mixed = i < FIRST_PLAIN && sample_mixes_precisions(values);
		print_values(page, is_mixed ? &mixed_flops : &known[i], values);
	}
	for (struct values v = { 0 }; sample_next_other(sample, known, PMG_COUNT(known), &v);)
		print_values(page, &any_metric, v);
	for (size_t i = 0; i < sample->result->n_groups; i++)
		if (sample->request->n_groups ||
		    strcmp(sample->result->groups[i].name, "CLOCK") == 0)
			print_events(page, i);
}

static void print_health(struct page *page)
{
	static const struct known_metric
		up = { NULL, NULL, 1, "pmugate_up", "Whether the monitor has a lease." },
		samples = { NULL, NULL, 1, "pmugate_samples_total", "Samples taken.", NULL, true },
		stamp = { NULL, NULL, 1, "pmugate_sample_timestamp_seconds",
			  "When the last interval ended." },
		all = { .name = "all" };
	const struct sample *sample = page->sample;
	struct pmg_value node = { .scope = "node",
				  .status = PMG_UNAVAILABLE,
				  .reason = sample->reason };
	char *labels PMG_AUTO_FREE = make_labels(sample, &up, &node);

	page->out_of_memory |= !labels;
	if (!labels)
		return;
	end_line(begin_line(&page->main, &up, labels), sample->result != NULL);
	end_line(begin_line(&page->main, &samples, labels), (double)sample->number);
	end_line(begin_line(&page->main, &stamp, labels),
		 (double)sample->end.tv_sec + (double)sample->end.tv_nsec / 1e9);
	if (!sample->result)
		print_value(page, &all, &node);
}

static int print(FILE *out, const struct sample *sample)
{
	struct page page = { sample, { out } };

	for (struct family_writer *w = page.aside; w < page.aside + N_ASIDES; w++) {
		w->out = open_memstream(&w->text, &w->size);
		page.out_of_memory |= !w->out;
	}
	if (!page.out_of_memory)
		print_health(&page);
	if (!page.out_of_memory && sample->result)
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

const struct monitor_format monitor_prometheus = { .print = print, .replaces = true };
