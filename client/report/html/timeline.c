/*
 * The samples of the ranks' timelines, as at most MAX_STEPS steps each. Whenever they are used up,
 * neighbours are joined, so a file of any length takes one pass and the same memory.
 */
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "client/report/html/data.h"
#include "client/report/json.h"

#define TIMELINE_FORMAT 1
#define MAX_TIMELINES 8 /* as many as the page has colours */
#define MAX_SERIES 64
#define MAX_STEPS 512

struct point {
	struct pmg_cell mean; /* by time; as good as the worst sample */
	double low, high;
};

struct step {
	double start, end;
	struct point points[MAX_SERIES];
};

struct series {
	const char *list; /* "metrics" or "counts" */
	size_t index;
	const json_t *first; /* its value in the first sample, for the names */
};

struct timeline {
	struct pmg_page *page;
	json_t *first_totals;
	struct series series[MAX_SERIES];
	size_t n_series, n_left_out;
	size_t n_samples, joined; /* in all, and in each step */
	struct step steps[MAX_STEPS];
};

static double real_of(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

static bool has_group(const json_t *values, const char *group)
{
	for (size_t i = 0; i < json_array_size(values); i++)
		if (strcmp(pmg_text_at(json_array_get(values, i), "group"), group) == 0)
			return true;
	return false;
}

static void add_series(struct timeline *t, const char *list, size_t index, const json_t *first)
{
	if (t->n_series < MAX_SERIES)
		t->series[t->n_series++] = (struct series){ list, index, first };
	else
		t->n_left_out++;
}

/* The metrics, and the events of groups that have none. */
static void choose_series(struct timeline *t, json_t *totals)
{
	const json_t *metrics = json_object_get(totals, "metrics");
	const json_t *counts = json_object_get(totals, "counts");

	t->first_totals = json_incref(totals);
	for (size_t i = 0; i < json_array_size(metrics); i++)
		add_series(t, "metrics", i, json_array_get(metrics, i));
	for (size_t i = 0; i < json_array_size(counts); i++)
		if (!has_group(metrics, pmg_text_at(json_array_get(counts, i), "group")))
			add_series(t, "counts", i, json_array_get(counts, i));
}

static const char *name_of(const json_t *value)
{
	return pmg_text_at(value, json_object_get(value, "name") ? "name" : "event");
}

static bool read_point(struct timeline *t, const json_t *totals, const struct series *series,
		       struct point *point)
{
	const json_t *value = json_array_get(json_object_get(totals, series->list), series->index);
	struct pmg_cell cell = { .value = real_of(value, "value"),
				 .reason = pmg_page_keep(t->page, pmg_text_at(value, "reason")),
				 .note = pmg_page_keep(t->page, pmg_text_at(value, "note")) };

	while (cell.status <= PMG_UNAVAILABLE &&
	       strcmp(pmg_status_name(cell.status), pmg_text_at(value, "status")) != 0)
		cell.status++;
	cell.coverage = cell.status == PMG_SCALED ? real_of(value, "coverage") : 1;
	*point = (struct point){ cell, cell.value, cell.value };
	return cell.status <= PMG_UNAVAILABLE &&
	       !(pmg_cell_has_number(&cell) && isnan(cell.value)) &&
	       strcmp(name_of(value), name_of(series->first)) == 0;
}

static void join(struct step *step, const struct step *next, size_t n_series)
{
	double length = next->end - step->start;
	double share = length > 0 ? (next->end - next->start) / length : 0;

	step->end = next->end;
	for (size_t i = 0; i < n_series; i++) {
		struct point *point = &step->points[i];
		const struct point *other = &next->points[i];

		point->mean.value += share * (other->mean.value - point->mean.value);
		point->mean.coverage += share * (other->mean.coverage - point->mean.coverage);
		point->low = fmin(point->low, other->low);
		point->high = fmax(point->high, other->high);
		if (other->mean.status > point->mean.status) {
			point->mean.status = other->mean.status;
			point->mean.reason = other->mean.reason;
		}
		if (!*point->mean.note)
			point->mean.note = other->mean.note;
	}
}

static bool add_sample(struct timeline *t, const json_t *sample)
{
	json_t *totals = json_object_get(sample, "totals");
	struct step step = { real_of(sample, "start"), real_of(sample, "end") };

	if (!totals || !(step.start >= 0 && step.end >= step.start))
		return false;
	if (!t->first_totals)
		choose_series(t, totals);
	for (size_t i = 0; i < t->n_series; i++)
		if (!read_point(t, totals, &t->series[i], &step.points[i]))
			return false;

	if (t->n_samples == MAX_STEPS * t->joined) {
		for (size_t i = 0; i < MAX_STEPS / 2; i++) {
			join(&t->steps[2 * i], &t->steps[2 * i + 1], t->n_series);
			t->steps[i] = t->steps[2 * i];
		}
		t->joined *= 2;
	}
	if (t->n_samples % t->joined)
		join(&t->steps[t->n_samples / t->joined], &step, t->n_series);
	else
		t->steps[t->n_samples / t->joined] = step;
	t->n_samples++;
	return true;
}

static void put_series(struct timeline *t, size_t index, size_t n_steps)
{
	const struct series *series = &t->series[index];
	struct pmg_page *page = t->page;

	pmg_page_text(page, index ? ",\n{\"group\":" : "\n{\"group\":",
		      pmg_text_at(series->first, "group"));
	pmg_page_text(page, ",\"name\":", name_of(series->first));
	pmg_page_text(page, ",\"unit\":", pmg_text_at(series->first, "unit"));
	fprintf(page->out, ",\"is_metric\":%d,\"cells\":[", strcmp(series->list, "metrics") == 0);
	for (size_t i = 0; i < n_steps; i++)
		pmg_page_cell(page, pmg_page_comma(i), &t->steps[i].points[index].mean, false);
	if (t->joined > 1) {
		fputs("],\"lows\":[", page->out);
		for (size_t i = 0; i < n_steps; i++)
			pmg_page_real(page, pmg_page_comma(i), t->steps[i].points[index].low);
		fputs("],\"highs\":[", page->out);
		for (size_t i = 0; i < n_steps; i++)
			pmg_page_real(page, pmg_page_comma(i), t->steps[i].points[index].high);
	}
	fputs("]}", page->out);
}

static void put_timeline(struct timeline *t, size_t rank, const json_t *header)
{
	size_t n_steps = (t->n_samples + t->joined - 1) / t->joined;
	double started = real_of(header, "started");
	FILE *out = t->page->out;

	fprintf(out, "{\"rank\":%zu,\"started\":%.6f,\"joined\":%zu,\"left_out\":%zu,\"edges\":[",
		rank, isfinite(started) ? started : 0, t->joined, t->n_left_out);
	for (size_t i = 0; i < n_steps; i++)
		fprintf(out, "%s[%.9g,%.9g]", pmg_page_comma(i), t->steps[i].start,
			t->steps[i].end);
	fputs("],\"series\":[", out);
	for (size_t i = 0; i < t->n_series; i++)
		put_series(t, i, n_steps);
	fputs("]}", out);
}

/* Counts have 64 bits, and jansson's integers only 63. */
static json_t *parse(const char *line)
{
	return json_loads(line + (strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0),
			  JSON_DECODE_INT_AS_REAL, NULL);
}

static int read_samples(struct timeline *t, FILE *file, const char *path, struct pmg_error *err)
{
	char *line PMG_AUTO_FREE = NULL;
	size_t size = 0;
	ssize_t length;

	/* A last line without its newline is what a kill leaves. */
	for (size_t number = 2;
	     (length = getline(&line, &size, file)) > 0 && line[length - 1] == '\n'; number++) {
		json_auto_t *object = parse(line);
		bool is_blank = !line[strspn(line, " \t\r\n")];

		if (!is_blank && (!object || (strcmp(pmg_text_at(object, "type"), "sample") == 0 &&
					      !add_sample(t, object))))
			return pmg_fail(
				err, -EINVAL,
				"%s:%zu: this sample is damaged; delete the line to draw the others",
				path, number);
	}
	return feof(file) ? 0 : pmg_fail(err, -EINVAL, "%s: cannot read it: %m", path);
}

static void close_file(FILE **file)
{
	if (*file)
		fclose(*file);
}

/* The first line, or NULL if this is no timeline. */
static json_t *read_header(FILE *file)
{
	char *line PMG_AUTO_FREE = NULL;
	size_t size = 0;

	if (getline(&line, &size, file) < 0 || !strstr(line, "\"timeline\""))
		return NULL;

	json_auto_t *header = parse(line);
	return real_of(header, "timeline") == TIMELINE_FORMAT ? json_incref(header) : NULL;
}

/* @n counts the timelines, drawn or not. */
static int add_timeline(struct pmg_page *page, const char *path, size_t rank, size_t *n,
			struct pmg_error *err)
{
	struct stat status;

	/* The merge has used up a pipe, and opening that again would wait for ever. */
	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return 0;

	FILE *file PMG_CLEANUP(close_file) = fopen(path, "re");
	if (!file)
		return pmg_fail(err, -EINVAL, "%s: cannot read it: %m", path);

	json_auto_t *header = read_header(file);
	if (!header || ++*n > MAX_TIMELINES)
		return 0;

	struct timeline *t PMG_AUTO_FREE = calloc(1, sizeof(*t));
	if (!t)
		return pmg_no_memory(err);
	t->page = page;
	t->joined = 1;

	int r = read_samples(t, file, path, err);
	if (r == 0) {
		fputs(pmg_page_comma(*n - 1), page->out);
		put_timeline(t, rank, header);
	}
	json_decref(t->first_totals);
	return r;
}

int pmg_page_timelines(struct pmg_page *page, const struct pmg_job *job, struct pmg_error *err)
{
	size_t n = 0;

	fputs(",\n\"timelines\":[", page->out);
	for (size_t i = 0; i < job->n_ranks; i++) {
		int r = add_timeline(page, job->ranks[i].file, i, &n, err);
		if (r < 0)
			return r;
	}
	fprintf(page->out, "],\"timelines_left_out\":%zu",
		n > MAX_TIMELINES ? n - MAX_TIMELINES : 0);
	return 0;
}
