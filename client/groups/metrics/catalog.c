/* Finding the files of a model, and metrics by name. */
#include "client/groups/metrics/catalog.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "arch/events/events.h"
#include "client/base/array.h"
#include "client/base/paths.h"

#define SUFFIX ".metrics"
#define ENTRY_SIZE sizeof(const struct pmg_metric *)

void pmg_metrics_free(struct pmg_metrics *metrics)
{
	if (!metrics)
		return;
	while (metrics->files) {
		struct pmg_metrics_file *file = metrics->files;

		metrics->files = file->next;
		free(file->path);
		free(file);
	}
	for (size_t i = 0; i < metrics->n_items; i++)
		free(metrics->items[i].aliases);
	free(metrics->items);
	free(metrics->by_name);
	free(metrics->visible);
	free(metrics);
}

static int add_text(struct pmg_metrics *metrics, const char *path, const char *text, size_t size,
		    bool is_imported, struct pmg_error *err)
{
	if (size > PMG_MAX_METRICS_FILE)
		return pmg_fail(err, -EINVAL, "%s: a metrics file has at most %u bytes", path,
				PMG_MAX_METRICS_FILE);
	if (memchr(text, '\0', size))
		return pmg_fail(err, -EINVAL,
				"%s: not plain text; if it is UTF-16, save it as UTF-8", path);

	struct pmg_metrics_file *file = calloc(1, sizeof(*file) + size + 1);
	if (!file)
		return pmg_no_memory(err);
	file->next = metrics->files;
	metrics->files = file;
	memcpy(file->text, text, size);
	file->path = strdup(path);
	return file->path ? pmg_metrics_read(metrics, file, is_imported, err) : pmg_no_memory(err);
}

/* A file that is not there has no metrics. */
static int add_file(struct pmg_metrics *metrics, const char *path, bool is_imported,
		    struct pmg_error *err)
{
	char *text PMG_AUTO_FREE = malloc(PMG_MAX_METRICS_FILE + 1);
	if (!text)
		return pmg_no_memory(err);

	FILE *file = fopen(path, "re");
	if (!file && (errno == ENOENT || errno == ENOTDIR || access(path, F_OK) < 0))
		return 0;
	if (!file)
		return pmg_cannot_read(err, path);

	size_t size = fread(text, 1, PMG_MAX_METRICS_FILE + 1, file);
	int r = ferror(file) ? pmg_cannot_read(err, path) : 0;
	fclose(file);
	return r ?: add_text(metrics, path, text, size, is_imported, err);
}

static int is_metrics_file(const struct dirent *entry)
{
	const char *dot = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && dot && strcmp(dot, SUFFIX) == 0;
}

static int add_built_in(struct pmg_metrics *metrics, const char *below, struct pmg_error *err)
{
	char path[PATH_MAX + NAME_MAX + 1];
	struct dirent **entries;
	int r = 0, length = snprintf(path, PATH_MAX, "%s/groups/%s/", pmg_data_dir(), below);

	if (length >= PATH_MAX)
		return 0;

	int count = scandir(path, &entries, is_metrics_file, alphasort);
	if (count < 0)
		return errno == ENOMEM ? pmg_no_memory(err) : 0;
	for (int i = 0; i < count; i++) {
		snprintf(path + length, NAME_MAX + 1, "%s", entries[i]->d_name);
		if (r == 0)
			r = add_file(metrics, path, false, err);
		free(entries[i]);
	}
	free(entries);
	return r;
}

static int add_imported(struct pmg_metrics *metrics, const char *root, const char *below,
			struct pmg_error *err)
{
	char path[PATH_MAX];

	if (!root || !*root ||
	    snprintf(path, sizeof(path), "%s%s/%s" SUFFIX, root, below, metrics->model->name) >=
		    PATH_MAX)
		return 0;
	return add_file(metrics, path, true, err);
}

static int add_all(struct pmg_metrics *metrics, struct pmg_error *err)
{
	const char *name = metrics->model->name, *family = pmg_event_family(metrics->model);
	const char *data_home = secure_getenv("XDG_DATA_HOME");

	int r = add_built_in(metrics, name, err);
	if (r == 0 && strcmp(family, name) != 0)
		r = add_built_in(metrics, family, err);
	if (r == 0)
		r = data_home && *data_home == '/'
			    ? add_imported(metrics, data_home, "/pmugate", err)
			    : add_imported(metrics, secure_getenv("HOME"), "/.local/share/pmugate",
					   err);
	return r ?: add_imported(metrics, pmg_data_dir(), "", err);
}

static int compare_metrics(const void *a, const void *b)
{
	const struct pmg_metric *x = *(const struct pmg_metric *const *)a;
	const struct pmg_metric *y = *(const struct pmg_metric *const *)b;

	return strcasecmp(x->name, y->name) ?: PMG_COMPARE(x, y);
}

static int make_index(struct pmg_metrics *metrics, struct pmg_error *err)
{
	metrics->by_name = calloc(metrics->n_items + 1, ENTRY_SIZE);
	metrics->visible = calloc(metrics->n_items + 1, ENTRY_SIZE);
	if (!metrics->by_name || !metrics->visible)
		return pmg_no_memory(err);

	for (size_t i = 0; i < metrics->n_items; i++)
		metrics->by_name[i] = &metrics->items[i];
	qsort(metrics->by_name, metrics->n_items, ENTRY_SIZE, compare_metrics);
	for (size_t i = 0; i < metrics->n_items; i++) {
		const struct pmg_metric *metric = metrics->by_name[i];

		if (i == 0 || strcasecmp(metric->name, metrics->by_name[i - 1]->name) != 0)
			metrics->visible[metric - metrics->items] = metric;
	}
	for (size_t i = 0; i < metrics->n_items; i++)
		if (metrics->visible[i])
			metrics->visible[metrics->n_visible++] = metrics->visible[i];
	return 0;
}

/* Reads @text or, if @path is NULL, all files of the search path. */
static int make(const struct pmg_model *model, const char *path, const char *text, size_t size,
		struct pmg_metrics **out, struct pmg_error *err)
{
	struct pmg_metrics *metrics PMG_CLEANUP(pmg_metrics_freep) = calloc(1, sizeof(*metrics));

	if (!metrics)
		return pmg_no_memory(err);
	metrics->model = model;

	int r = path ? add_text(metrics, path, text, size, false, err) : add_all(metrics, err);
	if (r == 0)
		r = make_index(metrics, err);
	if (r == 0)
		*out = PMG_TAKE(metrics);
	return r;
}

int pmg_metrics_load(const struct pmg_model *model, struct pmg_metrics **out, struct pmg_error *err)
{
	return make(model, NULL, NULL, 0, out, err);
}

int pmg_metrics_parse(const struct pmg_model *model, const char *path, const char *text,
		      size_t size, struct pmg_metrics **out, struct pmg_error *err)
{
	return make(model, path, text, size, out, err);
}

size_t pmg_metrics_count(const struct pmg_metrics *metrics)
{
	return metrics->n_visible;
}

const struct pmg_metric *pmg_metrics_at(const struct pmg_metrics *metrics, size_t index)
{
	return metrics->visible[index];
}

/* Where the first metric called @name is in by_name, or would be. */
static size_t position(const struct pmg_metrics *metrics, const char *name)
{
	size_t low = 0, high = metrics->n_items;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcasecmp(metrics->by_name[middle]->name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool is_called(const struct pmg_metrics *metrics, size_t at, const char *name)
{
	return at < metrics->n_items && strcasecmp(metrics->by_name[at]->name, name) == 0;
}

const struct pmg_metric *pmg_metrics_find(const struct pmg_metrics *metrics, const char *name)
{
	size_t at = position(metrics, name);

	return is_called(metrics, at, name) ? metrics->by_name[at] : NULL;
}

const struct pmg_metric *pmg_metrics_referred(const struct pmg_metrics *metrics,
					      const struct pmg_metric *from, const char *name)
{
	for (size_t at = position(metrics, name); is_called(metrics, at, name); at++)
		if (metrics->by_name[at]->path == from->path)
			return metrics->by_name[at];
	return pmg_metrics_find(metrics, name);
}

const char *pmg_metric_unalias(const struct pmg_metric *metric, const char *name,
			       bool is_for_threshold)
{
	for (size_t i = metric->n_aliases; i--;)
		if (metric->aliases[i].is_for_threshold == is_for_threshold &&
		    strcasecmp(metric->aliases[i].alias, name) == 0)
			return metric->aliases[i].name;
	return name;
}

bool pmg_metric_is_in_group(const struct pmg_metric *metric, const char *group)
{
	static const char separators[] = "; ,\t";

	for (const char *at = metric->groups; *(at += strspn(at, separators));) {
		size_t length = strcspn(at, separators);

		if (strncasecmp(at, group, length) == 0 && !group[length])
			return true;
		at += length;
	}
	return false;
}
