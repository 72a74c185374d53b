/* From an argument of -g or -e to a group. */
#include "client/groups/build.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "arch/events/events.h"
#include "client/base/paths.h"
#include "client/base/suggest.h"
#include "client/groups/likwid.h"

struct pmg_group *pmg_group_new(const char *path)
{
	struct pmg_group *group PMG_CLEANUP(pmg_group_freep) = calloc(1, sizeof(*group));
	const char *name = path ? basename(path) : "Custom";

	if (!group)
		return NULL;
	group->name = strndup(name, pmg_group_stem(name));
	group->path = path ? strdup(path) : NULL;
	group->summary = strdup("");
	group->description = strdup("");
	if (!group->name || (path && !group->path) || !group->summary || !group->description)
		return NULL;
	return PMG_TAKE(group);
}

void pmg_group_free(struct pmg_group *group)
{
	if (!group)
		return;
	for (size_t i = 0; i < group->n_metrics; i++) {
		free(group->metrics[i].name);
		free(group->metrics[i].unit);
		free(group->metrics[i].text);
		free(group->metrics[i].note);
		free(group->metrics[i].fault);
		pmg_formula_free(group->metrics[i].formula);
	}
	free(group->metrics);
	for (size_t i = 0; i < group->n_skipped; i++) {
		free(group->skipped[i].message);
		free(group->skipped[i].label);
		free(group->skipped[i].name);
	}
	free(group->skipped);
	free(group->event_lines);
	pmg_event_list_clear(&group->events);
	free(group->name);
	free(group->path);
	free(group->summary);
	free(group->description);
	free(group);
}

/* The metric names no event, so it is compiled before the group has any. */
static int add_duration(struct pmg_group *group, const struct pmg_model *model,
			struct pmg_error *err)
{
	char line[] = "duration_time [ns] 1E9*time";

	return pmg_group_add_metric(group, line, 0, err) ?: pmg_group_compile(group, model, err);
}

int pmg_group_from_events(const struct pmg_model *model, const char *events, struct pmg_group **out,
			  struct pmg_error *err)
{
	struct pmg_group *group PMG_CLEANUP(pmg_group_freep) = pmg_group_new(NULL);
	struct pmg_event_list list PMG_CLEANUP(pmg_event_list_clear) = { 0 };

	int r = group ? pmg_event_list_parse(&list, model, events, err) : pmg_no_memory(err);
	if (r == 0 && list.has_duration)
		r = add_duration(group, model, err);
	if (r < 0)
		return r;
	group->events = list;
	list = (struct pmg_event_list){ 0 };
	*out = PMG_TAKE(group);
	return 0;
}

int pmg_group_load_text(const char *path, char **text, size_t *size, struct pmg_error *err)
{
	char *bytes PMG_AUTO_FREE = malloc(PMG_MAX_GROUP_FILE + 1);
	if (!bytes)
		return pmg_no_memory(err);

	FILE *file = fopen(path, "re");
	if (!file && errno == ENOMEM)
		return pmg_no_memory(err);
	if (!file)
		return pmg_fail(err, errno == ENOENT ? -ENOENT : -EINVAL,
				"cannot open the group file %s: %s", path, strerror(errno));

	*size = fread(bytes, 1, PMG_MAX_GROUP_FILE + 1, file);
	int error = ferror(file) ? errno : 0;
	fclose(file);
	if (error)
		return pmg_fail(err, -EINVAL, "cannot read the group file %s: %s", path,
				strerror(error));
	*text = PMG_TAKE(bytes);
	return 0;
}

int pmg_group_read(const struct pmg_model *model, const char *path, struct pmg_group **out,
		   struct pmg_error *err)
{
	char *text PMG_AUTO_FREE = NULL;
	size_t size;

	int r = pmg_group_load_text(path, &text, &size, err);
	return r < 0 ? r : pmg_group_parse(model, path, text, size, out, err);
}

/* Whether an event is on that fixed counter, or counts the same as @row in some rings. */
static bool has_fixed(const struct pmg_event_list *events, const struct pmg_event_row *row,
		      int counter)
{
	for (size_t i = 0; i < events->count; i++) {
		const struct pmg_event *event = &events->items[i];
		uint64_t config = event->setting.config & ~(PMG_USER | PMG_KERNEL);

		if (event->unit == row->unit &&
		    (event->counter == counter || config == row->setting.config))
			return true;
	}
	return false;
}

/* As in LIKWID, an event string gains the fixed events that it lacks. */
static int open_event_string(const struct pmg_model *model, const char *text,
			     struct pmg_group **out, struct pmg_error *err)
{
	static const char *const fixed[] = { "INSTR_RETIRED_ANY", "CPU_CLK_UNHALTED_CORE",
					     "CPU_CLK_UNHALTED_REF" };
	struct pmg_group *group PMG_CLEANUP(pmg_group_freep) = NULL;

	int r = pmg_group_from_events(model, text, &group, err);
	for (size_t j = 0; r == 0 && j < PMG_COUNT(fixed); j++) {
		const struct pmg_event_row *row = pmg_event_row_find(model, fixed[j]);

		if (row && !has_fixed(&group->events, row, PMG_FIXED(j)))
			r = pmg_event_list_add(&group->events, model, fixed[j], err);
	}
	if (r == 0)
		*out = PMG_TAKE(group);
	return r;
}

static const char *path_of(const struct pmg_group_files *files, const char *name)
{
	for (size_t i = 0; i < files->count; i++)
		if (strcasecmp(files->items[i].name, name) == 0)
			return files->items[i].path;
	return NULL;
}

static int open_by_name(const struct pmg_model *model, const char *name, struct pmg_group **out,
			struct pmg_error *err)
{
	struct pmg_group_files files PMG_CLEANUP(pmg_group_files_clear) = { 0 };
	struct pmg_suggest suggest = { .typed = name };
	char replacement[PMG_LIKWID_LINE_SIZE];

	int r = pmg_group_files_find(model, &files, err);
	if (r == 0 && !path_of(&files, name)) {
		pmg_group_files_clear(&files);
		r = pmg_group_files_find_likwid(model, &files, err);
	}
	if (r < 0)
		return r;

	const char *path = path_of(&files, name);
	if (path)
		return pmg_group_read(model, path, out, err);

	if (pmg_event_row_find(model, name))
		return pmg_fail(err, -ENOENT, "'%s' is an event, not a group; count it with -e",
				name);
	if (files.count == 0)
		return pmg_fail(
			err, -ENOENT,
			"no group '%s', and none at all in %s/groups; check the installation", name,
			pmg_data_dir());
	if (pmg_likwid_group_replacement(name, replacement))
		return pmg_fail(
			err, -ENOENT,
			"no group '%s' for %s; use %s, or get LIKWID's groups with `pmugate events import`",
			name, model->title, replacement);
	for (size_t i = 0; i < files.count; i++)
		pmg_suggest_offer(&suggest, files.items[i].name);
	return pmg_fail(err, -ENOENT,
			"no group '%s' for %s%s; `pmugate groups --arch %s` lists them", name,
			model->title, pmg_suggest_text(&suggest), model->name);
}

int pmg_group_open(const struct pmg_model *model, const char *argument, struct pmg_group **out,
		   struct pmg_error *err)
{
	bool has_txt = argument[pmg_group_stem(argument)];
	bool looks_like_events = strpbrk(argument, ":=");

	if (has_txt ||
	    (strchr(argument, '/') && (!looks_like_events || access(argument, F_OK) == 0)))
		return pmg_group_read(model, argument, out, err);
	if (looks_like_events)
		return open_event_string(model, argument, out, err);
	return open_by_name(model, argument, out, err);
}

int pmg_group_open_likwid(const struct pmg_model *model, const char *argument,
			  struct pmg_group **out, struct pmg_error *err)
{
	struct pmg_group_files files PMG_CLEANUP(pmg_group_files_clear) = { 0 };

	int r = pmg_group_files_find_likwid(model, &files, err);
	if (r < 0)
		return r;

	const char *path = path_of(&files, argument);
	r = path ? pmg_group_read(model, path, out, err) : -EOPNOTSUPP;
	/* Where LIKWID has no such group for this CPU, pmugate may have one. */
	return r == -EOPNOTSUPP ? pmg_group_open(model, argument, out, err) : r;
}
