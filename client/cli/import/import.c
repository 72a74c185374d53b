/* A model's files are built in memory, and replace the old ones only when all input was good. */
#include "client/cli/import/import.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/base/paths.h"
#include "client/cli/listing.h"
#include "client/cli/run/replace.h"
#include "client/groups/metrics/metrics.h"

struct converted {
	const char *suffix;
	char *text;
	size_t size;
	int count;
};

struct import {
	struct import_tree tree;
	const char *folder;
	const struct pmg_model *only; /* or NULL */
	mode_t mask;
};

static int write_events(FILE *file, const struct pmg_model *model, const json_t *entries,
			int *n_refused, struct pmg_error *err)
{
	json_auto_t *seen = json_object();
	struct pmg_listed_event event;
	struct pmg_pmu pmu;
	json_t *entry;
	size_t i;

	pmg_pmu_nominal(&pmu, model);
	fputs(PMG_STORE_HEADER "\n", file);
	json_array_foreach (entries, i, entry) {
		const char *name = pmg_text_at(entry, "EventName");

		if (!*name || json_object_get(seen, name))
			continue;
		if (json_object_set_new(seen, name, json_true()) < 0)
			return pmg_no_memory(err);

		int r = import_event(&pmu, entry, &event, err);
		if (r < 0)
			return r;
		if (pmg_listed_refusal(&pmu, &event))
			(*n_refused)++;
		pmg_store_write(file, &event);
	}
	return json_object_size(seen);
}

/* Returns the count of @converted, or an error. */
static int finish(FILE *file, const struct converted *converted, struct pmg_error *err)
{
	bool failed = ferror(file);

	if (fclose(file) != 0 || failed || !converted->text)
		return pmg_no_memory(err);
	return converted->count;
}

static int convert(const struct pmg_model *model, const json_t *entries, struct converted *events,
		   struct converted *metrics, int *n_refused, struct pmg_error *err)
{
	FILE *file = open_memstream(&events->text, &events->size);
	if (!file)
		return pmg_no_memory(err);
	events->count = write_events(file, model, entries, n_refused, err);
	int r = finish(file, events, err);
	if (r < 0)
		return r;

	file = open_memstream(&metrics->text, &metrics->size);
	if (!file)
		return pmg_no_memory(err);
	metrics->count = import_metrics(file, entries, err);
	r = finish(file, metrics, err);
	return r < 0 ? r : 0;
}

/* A file that does not load would take the built-in metrics down with it. */
static int check_metrics(const struct pmg_model *model, const struct converted *file,
			 struct pmg_error *err)
{
	struct pmg_metrics *metrics PMG_CLEANUP(pmg_metrics_freep) = NULL;

	return pmg_metrics_parse(model, "the converted metrics", file->text, file->size, &metrics,
				 err);
}

static int write_beside(const struct import *import, const struct pmg_model *model,
			const struct converted *file, struct replacement *new)
{
	char path[PATH_MAX + 64];

	snprintf(path, sizeof(path), "%s/%s.%s", import->folder, model->name, file->suffix);
	int r = replacement_begin(new, path, REPLACE_LINK);
	if (r == 0)
		r = write_all(new->fd, file->text, file->size);
	if (r == 0 && (fchmod(new->fd, 0666 & ~import->mask) < 0 || fsync(new->fd) < 0))
		r = -errno;
	return r;
}

/* A file stays as it is if the source has nothing for it. Returns the exit status. */
static int save(const struct import *import, const struct pmg_model *model,
		const struct converted files[2])
{
	struct replacement new[2] = { { .fd = -1 }, { .fd = -1 } };
	int r = make_folders(import->folder);

	for (size_t i = 0; r == 0 && i < 2; i++)
		if (files[i].count)
			r = write_beside(import, model, &files[i], &new[i]);
	for (size_t i = 0; r == 0 && i < 2; i++)
		if (files[i].count)
			r = replacement_keep(&new[i]);
	for (size_t i = 0; i < 2; i++)
		replacement_close(&new[i]);
	if (r < 0)
		return cli_fail(CLI_EXIT_OUTPUT,
				"cannot write to %s: %s; name a folder with --output",
				import->folder, strerror(-r));
	return 0;
}

/* Returns the exit status, and sets @found if the tree has anything for the model. */
static int import_model(const struct import *import, const struct pmg_model *model, bool *found)
{
	struct converted files[2] = { { .suffix = "events" }, { .suffix = "metrics" } };
	json_auto_t *entries = json_array();
	struct pmg_error err;
	int n_refused = 0, status = 0;

	int r = import_tree_read(&import->tree, model, entries, &err);
	if (r == 0)
		r = convert(model, entries, &files[0], &files[1], &n_refused, &err);
	if (r == 0)
		r = check_metrics(model, &files[1], &err);
	if (r < 0) {
		status = cli_fail(pmg_exit_status(r), "%s; what was imported for %s is unchanged",
				  err.message, model->name);
	} else if (files[0].count || files[1].count) {
		*found = true;
		status = save(import, model, files);
		if (status == 0)
			printf("%s: %d events, of which %d cannot be counted, and %d metrics, in %s\n",
			       model->name, files[0].count, n_refused, files[1].count,
			       import->folder);
	}
	free(files[0].text);
	free(files[1].text);
	return status;
}

static int read_options(int argc, char **argv, struct import *import)
{
	static const struct option options[] = {
		{ "arch", required_argument, NULL, 'a' },
		{ "output", required_argument, NULL, 'o' },
		{ "system", no_argument, NULL, 's' },
		{ 0 },
	};
	static char user_folder[PATH_MAX];
	const char *arch = NULL;
	int option;

	while ((option = cli_option(argc, argv, "o:", options)) != -1) {
		if (option == 'a')
			arch = optarg;
		else if (import->folder)
			return cli_usage("give one of --output and --system, once");
		else
			import->folder = option == 'o' ? optarg : pmg_data_dir();
		/* Everybody is to read the site's files, whatever the umask of root. */
		if (option == 's')
			import->mask = 022;
	}
	if (optind + 1 != argc)
		return cli_usage(
			"import takes one folder, a checkout of Intel's perfmon or of Linux");
	if (!import->folder && pmg_user_data_dir(user_folder))
		import->folder = user_folder;
	if (!import->folder || !*import->folder || strlen(import->folder) >= PATH_MAX)
		return cli_usage("no folder to import into; set HOME, or name one with --output");
	return arch ? cli_model(arch, &import->only) : 0;
}

int cli_import(int argc, char **argv)
{
	struct import import = { .mask = umask(0) };
	struct pmg_error err;
	bool found = false;

	int status = read_options(argc, argv, &import);
	if (status)
		return status;
	umask(import.mask);

	int r = import_tree_open(&import.tree, argv[optind], &err);
	if (r < 0)
		return cli_error(r, &err);

	for (const struct pmg_model *const *model = pmg_models; *model; model++) {
		if ((import.only && *model != import.only) || !(*model)->family)
			continue;
		r = import_model(&import, *model, &found);
		status = status ? status : r;
	}
	if (!status && !found)
		return cli_fail(CLI_EXIT_EVENT, "%s has no events for %s", argv[optind],
				import.only ? import.only->title : "a CPU that pmugate knows");
	return status;
}
