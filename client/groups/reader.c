/* The lines and sections of a group file. */
#include "client/groups/build.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "client/base/array.h"
#include "client/base/lines.h"
#include "client/groups/parts.h"

#define BLANKS " \t\f\v"

enum section {
	NO_SECTION,
	EVENTSET,
	METRICS,
	LONG,
	LUA,
	N_SECTIONS
};

static const char *const section_names[N_SECTIONS] = {
	[EVENTSET] = "EVENTSET",
	[METRICS] = "METRICS",
	[LONG] = "LONG",
	[LUA] = "LUA",
};

struct reader {
	const struct pmg_model *model;
	struct pmg_group *group;
	struct pmg_error *err;
	enum section section;
	bool seen[N_SECTIONS];
	bool is_unsupported;
	bool goes_on; /* after a faulty line */
	int stray;    /* the first skipped line that was for another CPU, or -1 */
	unsigned line;
	struct pmg_formula_parts *parts;
	char *description_end; /* the description has room for the whole file */
};

static char *trim(char *text)
{
	text += strspn(text, BLANKS);
	for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]); length--)
		text[length - 1] = '\0';
	return text;
}

/* Leaves single spaces between the words of a trimmed line. */
static char *squeeze(char *line)
{
	char *to = line;

	for (const char *from = line; *from;) {
		size_t blanks = strspn(from, BLANKS);

		*to++ = blanks ? ' ' : *from;
		from += blanks ? blanks : 1;
	}
	*to = '\0';
	return line;
}

/*
 * What follows @keyword at the start of @line, or NULL. Metrics and prose may start with "Long" or
 * "Short", so among them a keyword with text after it must be in capitals.
 */
static char *after_keyword(const struct reader *reader, char *line, const char *keyword)
{
	size_t length = strcspn(line, BLANKS ":");
	char *rest = line + length + strspn(line + length, BLANKS ":");

	if (length != strlen(keyword) || strncasecmp(line, keyword, length) != 0)
		return NULL;
	if (reader->section >= METRICS && *rest && strncmp(line, keyword, length) != 0)
		return NULL;
	return rest;
}

/* Returns whether the line starts a section. */
static bool read_heading(struct reader *reader, char *line)
{
	for (enum section section = EVENTSET; section < N_SECTIONS; section++) {
		const char *rest = after_keyword(reader, line, section_names[section]);

		if (!rest || (reader->section == LONG && reader->seen[section]))
			continue;
		if (section == LONG && *rest)
			reader->description_end =
				stpcpy(stpcpy(reader->description_end, rest), "\n");
		else if (*rest && *rest != '#')
			continue;
		reader->section = section;
		reader->seen[section] = true;
		return true;
	}
	return false;
}

/* Leaves the line out, for the cause in reader->err. */
static int skip_line(struct reader *reader, bool is_fatal, const char *label, const char *name)
{
	struct pmg_group *group = reader->group;

	if (is_fatal && !reader->goes_on)
		return -EINVAL;
	if (group->n_skipped == PMG_MAX_SKIPPED_LINES)
		return pmg_fail(reader->err, -EINVAL, "more than %d faulty lines",
				PMG_MAX_SKIPPED_LINES);

	struct pmg_skipped_line *skipped = PMG_APPEND(group->skipped, group->n_skipped);
	if (!skipped)
		return pmg_no_memory(reader->err);
	*skipped = (struct pmg_skipped_line){
		.message = strdup(reader->err->message),
		.label = label ? strdup(label) : NULL,
		.name = name ? strdup(name) : NULL,
		.line = reader->line,
		.is_fatal = is_fatal,
	};
	if (!skipped->message || (label && !skipped->label) || (name && !skipped->name))
		return pmg_no_memory(reader->err);
	return 0;
}

/*
 * Whether both words are known, but belong to different units. Such an event cannot move: a box of
 * its own unit would count something else than the formulas expect.
 */
static bool is_on_foreign_counter(const struct reader *reader, const char *label, const char *name)
{
	struct pmg_event_list alone PMG_CLEANUP(pmg_event_list_clear) = { 0 };
	char word[PMG_COUNTER_NAME_SIZE];
	unsigned instance, counter;

	snprintf(word, sizeof(word), "%.*s", (int)strcspn(label, ":"), label);
	/* If the bare counter takes the event, an option is at fault. */
	if (pmg_event_list_add_labelled(&alone, reader->model, word, name, NULL) == 0 ||
	    pmg_event_list_add(&alone, reader->model, name, NULL) < 0)
		return false;
	for (unsigned id = 0; id < PMG_MAX_UNITS; id++) {
		const struct pmg_unit *unit = pmg_model_unit(reader->model, id);

		if (unit && pmg_counter_parse(unit, word, &instance, &counter))
			return id != alone.items[0].unit;
	}
	return false;
}

/*
 * Whether a line for an uncore box looks carried over from another CPU's file, as some of LIKWID's
 * are: it has another model's event, or a counter that is nobody's here.
 */
static bool is_for_another_cpu(const struct reader *reader, const char *label, const char *name)
{
	struct pmg_event_list alone PMG_CLEANUP(pmg_event_list_clear) = { 0 };

	if (pmg_event_list_add(&alone, reader->model, name, NULL) == 0)
		return alone.items[0].unit != PMG_UNIT_CORE && !strchr(label, ':');
	for (const struct pmg_model *const *other = pmg_models; *other; other++)
		if (pmg_event_list_add_labelled(&alone, *other, label, name, NULL) == 0)
			return alone.count && alone.items[0].unit != PMG_UNIT_CORE;
	return false;
}

/* EVENT, or LIKWID's COUNTER EVENT; it ignores a third word, and so do we. */
static int read_event(struct reader *reader, char *line)
{
	struct pmg_event_list *events = &reader->group->events;
	const char *first = strsep(&line, " ");
	const char *second = strsep(&line, " ");
	size_t before = events->count;

	if (second && *second == '#')
		second = NULL;

	int r = second ? pmg_event_list_add_labelled(events, reader->model, first, second,
						     reader->err)
		       : pmg_event_list_add_any(events, reader->model, first, reader->err);
	if (r == 0 && events->count > before)
		reader->group->event_lines[events->count - 1] = reader->line;
	if (r == 0 || r == -ENOMEM || events->count == PMG_MAX_EVENTS)
		return r;
	if (second && is_on_foreign_counter(reader, first, second))
		return skip_line(reader, false, first, second);
	if (reader->goes_on)
		return skip_line(reader, true, first, second);
	if (!second || !is_for_another_cpu(reader, first, second))
		return r;
	if (reader->stray < 0)
		reader->stray = (int)reader->group->n_skipped;
	return skip_line(reader, false, first, second);
}

static struct pmg_group_metric *metric_above(const struct reader *reader)
{
	struct pmg_group *group = reader->group;

	return group->n_metrics ? &group->metrics[group->n_metrics - 1] : NULL;
}

static int read_note(struct reader *reader, const char *text)
{
	struct pmg_group_metric *metric = metric_above(reader);

	if (!*text || !metric || metric->note) {
		pmg_error_set(reader->err,
			      "put one NOTE, with its text, below the metric it is for");
		return skip_line(reader, true, NULL, NULL);
	}
	metric->note = strdup(text);
	return metric->note ? 0 : pmg_no_memory(reader->err);
}

static int read_combine(struct reader *reader, const char *word)
{
	struct pmg_group_metric *metric = metric_above(reader);

	if (!metric || metric->combine != PMG_COMBINE_UNSAID) {
		pmg_error_set(reader->err, "put one COMBINE below the metric it is for");
		return skip_line(reader, true, NULL, NULL);
	}
	for (enum pmg_combine how = PMG_COMBINE_FORMULA; how < PMG_N_COMBINES; how++) {
		if (strcasecmp(word, pmg_combine_names[how]) == 0) {
			metric->combine = how;
			return 0;
		}
	}
	pmg_error_set(reader->err, "COMBINE takes formula, mean, sum or highest, not '%.40s'",
		      word);
	return skip_line(reader, true, NULL, NULL);
}

static int read_part(struct reader *reader, const char *line)
{
	int r = pmg_parts_define(reader->parts, line, reader->err);

	return r == -EINVAL ? skip_line(reader, true, NULL, NULL) : r;
}

/* A formula whose parts cannot be written out keeps them, and then fails only its own metric. */
static int read_formula(struct reader *reader, char *line)
{
	int r = pmg_group_add_metric(reader->group, line, reader->line, reader->err);

	if (r == 0 &&
	    pmg_parts_write_out(reader->parts, &metric_above(reader)->text, NULL) == -ENOMEM)
		return pmg_no_memory(reader->err);
	return r;
}

/* A line of METRICS. The keywords must be in capitals, since a metric may be called "Note". */
static int read_metric(struct reader *reader, char *line)
{
	const char *rest;

	if ((rest = after_keyword(reader, line, "NOTE")))
		return read_note(reader, rest);
	if ((rest = after_keyword(reader, line, "COMBINE")))
		return read_combine(reader, rest);
	if (pmg_is_part_line(line))
		return read_part(reader, line);
	return read_formula(reader, line);
}

/* Takes "@skx,clx" off the line. Returns 1 if it names this model, 0 if not, or an error. */
static int take_models(struct reader *reader, char **line)
{
	char *models = strsep(line, BLANKS) + 1;
	bool is_ours = false;
	int r = 0;

	while (models && r == 0) {
		const char *name = strsep(&models, ",");
		const struct pmg_model *model = pmg_model_find(name);

		is_ours |= model == reader->model;
		/* It may be one that a later release knows, so the file still loads. */
		if (!model && reader->goes_on && reader->section != LONG) {
			pmg_error_set(reader->err, "no architecture '%.40s'", name);
			r = skip_line(reader, false, NULL, NULL);
		}
	}
	return r < 0 ? r : is_ours;
}

static int read_line(struct reader *reader, char *raw)
{
	struct pmg_group *group = reader->group;
	char *line = trim(raw);
	const char *rest;

	if (*line == '#')
		return 0;
	if (*line == '@') {
		int r = take_models(reader, &line);

		if (r <= 0 || !line)
			return r < 0 ? r : 0;
		raw = line = trim(line);
	}

	if (read_heading(reader, line))
		return 0;
	if (!*group->summary && (rest = after_keyword(reader, line, "SHORT"))) {
		free(group->summary);
		group->summary = strdup(rest);
		return group->summary ? 0 : pmg_no_memory(reader->err);
	}
	if (after_keyword(reader, line, "REQUIRE_NOHT")) {
		group->needs_smt_off = true;
		return 0;
	}
	if (after_keyword(reader, line, "ALLOW_PASSES")) {
		group->allows_passes = true;
		return 0;
	}
	if ((rest = after_keyword(reader, line, "UNSUPPORTED"))) {
		reader->is_unsupported = true;
		return pmg_fail(reader->err, -EOPNOTSUPP, "group %s cannot be counted on %s: %s",
				group->name, reader->model->title, rest);
	}

	if (reader->section == LONG && (*line || *group->description))
		reader->description_end =
			stpcpy(stpcpy(reader->description_end, *line ? raw : ""), "\n");
	if (!*line || reader->section >= LONG)
		return 0;
	if (reader->section == EVENTSET)
		return read_event(reader, squeeze(line));
	if (reader->section == METRICS)
		return read_metric(reader, squeeze(line));
	pmg_error_set(reader->err, "expected SHORT, EVENTSET, METRICS or LONG, not '%.40s'", line);
	return skip_line(reader, true, NULL, NULL);
}

static int read_lines(struct reader *reader, char *text)
{
	struct pmg_error *err = reader->err;

	for (char *line; (line = pmg_next_line(&text));) {
		reader->line++;

		int r = read_line(reader, line);
		if (r < 0 && !reader->is_unsupported)
			pmg_error_set(err, "%s:%u: %s", reader->group->path, reader->line,
				      err->message);
		if (r < 0)
			return r;
	}
	while (reader->description_end > reader->group->description &&
	       reader->description_end[-1] == '\n')
		*--reader->description_end = '\0';
	return 0;
}

static bool has_metric_without_event(const struct pmg_group *group)
{
	for (size_t i = 0; i < group->n_metrics; i++)
		if (group->metrics[i].lacks_event)
			return true;
	return false;
}

static int parse(struct reader *reader, const char *path, const char *text, size_t size,
		 struct pmg_group **out)
{
	struct pmg_error *err = reader->err;

	if (size > PMG_MAX_GROUP_FILE)
		return pmg_fail(err, -EINVAL, "%s: a group file has at most %u bytes", path,
				PMG_MAX_GROUP_FILE);
	if (memchr(text, '\0', size))
		return pmg_fail(err, -EINVAL,
				"%s: not plain text; if it is UTF-16, save it as UTF-8", path);

	struct pmg_group *group PMG_CLEANUP(pmg_group_freep) = pmg_group_new(path);
	char *copy PMG_AUTO_FREE = strndup(text, size);
	if (!group || !copy)
		return pmg_no_memory(err);
	free(group->description);
	group->description = calloc(size + sizeof("\n"), 1);
	group->event_lines = calloc(PMG_MAX_EVENTS, sizeof(*group->event_lines));
	if (!group->description || !group->event_lines)
		return pmg_no_memory(err);

	struct pmg_formula_parts parts PMG_CLEANUP(pmg_parts_clear) = { 0 };
	reader->parts = &parts;
	reader->group = group;
	reader->stray = -1;
	reader->description_end = group->description;
	int r = read_lines(reader, copy + pmg_byte_order_mark(copy, size));
	reader->parts = NULL;
	if (r < 0)
		return r;
	if (group->events.count == 0 && !reader->goes_on && group->n_skipped)
		return pmg_fail(err, -EINVAL, "%s:%u: %s", path, group->skipped[0].line,
				group->skipped[0].message);
	if (group->events.count == 0 && !reader->goes_on)
		return pmg_fail(err, -EINVAL, "%s: no events for %s; list them under EVENTSET",
				path, reader->model->title);

	r = pmg_group_compile(group, reader->model, err);
	/* With no metric to tell of it, the line would vanish in silence. */
	if (r == 0 && reader->stray >= 0 && !has_metric_without_event(group))
		return pmg_fail(err, -EINVAL, "%s:%u: %s", path, group->skipped[reader->stray].line,
				group->skipped[reader->stray].message);
	if (r == 0)
		*out = PMG_TAKE(group);
	return r;
}

int pmg_group_parse(const struct pmg_model *model, const char *path, const char *text, size_t size,
		    struct pmg_group **out, struct pmg_error *err)
{
	struct pmg_error unread;
	struct reader reader = { .model = model, .err = err ? err : &unread };

	return parse(&reader, path, text, size, out);
}

int pmg_group_survey(const struct pmg_model *model, const char *path, const char *text, size_t size,
		     struct pmg_group **out, struct pmg_error *err)
{
	struct pmg_error unread;
	struct reader reader = { .model = model, .err = err ? err : &unread, .goes_on = true };

	return parse(&reader, path, text, size, out);
}
