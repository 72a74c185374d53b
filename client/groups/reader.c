/* The lines and sections of a group file. */
#include "client/groups/build.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\f\v"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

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
	unsigned line;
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

/* EVENT, or LIKWID's COUNTER EVENT; it ignores a third word, and so do we. */
static int read_event(struct reader *reader, char *line)
{
	struct pmg_event_list *events = &reader->group->events;
	const char *first = strsep(&line, " ");
	const char *second = strsep(&line, " ");

	if (!second || *second == '#')
		return pmg_event_list_add(events, reader->model, first, reader->err);
	return pmg_event_list_add_labelled(events, reader->model, first, second, reader->err);
}

/* Takes "@skx,clx" off the line, and returns whether it names this model. */
static bool take_models(const struct reader *reader, char **line)
{
	char *models = strsep(line, BLANKS) + 1;
	bool is_ours = false;

	while (models)
		is_ours |= pmg_model_find(strsep(&models, ",")) == reader->model;
	return is_ours;
}

static int read_line(struct reader *reader, char *raw)
{
	struct pmg_group *group = reader->group;
	char *line = trim(raw);
	const char *rest;

	if (*line == '#')
		return 0;
	if (*line == '@') {
		if (!take_models(reader, &line) || !line)
			return 0;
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
	if ((rest = after_keyword(reader, line, "UNSUPPORTED"))) {
		reader->is_unsupported = true;
		return pmg_fail(reader->err, -ENOENT, "group %s cannot be counted on %s: %s",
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
		return pmg_group_add_metric(group, squeeze(line), reader->line, reader->err);
	return pmg_fail(reader->err, -EINVAL,
			"expected SHORT, EVENTSET, METRICS or LONG, not '%.40s'", line);
}

static int read_lines(struct reader *reader, char *text)
{
	struct pmg_error *err = reader->err;

	while (*text) {
		char *line = text, *end = text + strcspn(text, "\r\n");

		text = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
		*end = '\0';
		reader->line++;

		int r = read_line(reader, line);
		if (r < 0 && err && !reader->is_unsupported)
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

int pmg_group_parse(const struct pmg_model *model, const char *path, const char *text, size_t size,
		    struct pmg_group **out, struct pmg_error *err)
{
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
	if (!group->description)
		return pmg_no_memory(err);

	struct reader reader = { model, group, err, .description_end = group->description };
	int r = read_lines(&reader, copy + (strncmp(copy, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0));
	if (r < 0)
		return r;
	if (group->events.count == 0)
		return pmg_fail(err, -EINVAL, "%s: no events for %s; list them under EVENTSET",
				path, model->title);

	r = pmg_group_compile(group, err);
	if (r == 0)
		*out = PMG_TAKE(group);
	return r;
}

int pmg_group_read(const struct pmg_model *model, const char *path, struct pmg_group **out,
		   struct pmg_error *err)
{
	char *text PMG_AUTO_FREE = malloc(PMG_MAX_GROUP_FILE + 1);
	if (!text)
		return pmg_no_memory(err);

	FILE *file = fopen(path, "re");
	if (!file)
		return pmg_fail(err, errno == ENOENT ? -ENOENT : -EINVAL,
				"cannot open the group file %s: %s", path, strerror(errno));

	size_t size = fread(text, 1, PMG_MAX_GROUP_FILE + 1, file);
	int error = ferror(file) ? errno : 0;
	fclose(file);
	if (error)
		return pmg_fail(err, -EINVAL, "cannot read the group file %s: %s", path,
				strerror(error));
	return pmg_group_parse(model, path, text, size, out, err);
}
