/* A model's files are built in memory, and replace the old ones only when all input was good. */
#include "client/cli/import/import.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/base/paths.h"
#include "client/cli/import/likwid.h"
#include "client/cli/listing.h"
#include "client/cli/run/replace.h"
#include "client/groups/group.h"
#include "client/groups/likwid.h"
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

static int write_beside(const struct import *import, const char *stem, const struct converted *file,
			struct replacement *new)
{
	char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s.%s", import->folder, stem, file->suffix);
	int r = replacement_begin(new, path, REPLACE_LINK);
	if (r == 0)
		r = write_all(new->fd, file->text, file->size);
	if (r == 0 && (fchmod(new->fd, 0666 & ~import->mask) < 0 || fsync(new->fd) < 0))
		r = -errno;
	return r;
}

/* A file stays as it is if the source has nothing for it. Returns the exit status. */
static int save(const struct import *import, const char *stem, const struct converted files[2])
{
	struct replacement new[2] = { { .fd = -1 }, { .fd = -1 } };
	int r = make_folders(import->folder);

	for (size_t i = 0; r == 0 && i < 2; i++)
		if (files[i].count)
			r = write_beside(import, stem, &files[i], &new[i]);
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
		status = save(import, model->name, files);
		if (status == 0)
			printf("%s: %d events, of which %d cannot be counted, and %d metrics, in %s\n",
			       model->name, files[0].count, n_refused, files[1].count,
			       import->folder);
	}
	free(files[0].text);
	free(files[1].text);
	return status;
}

/* Returns the exit status. */
static int copy_group(const struct import *into, const char *path)
{
	struct converted files[2] = { { .suffix = "txt", .count = 1 } };
	struct pmg_error err;
	char stem[NAME_MAX + 1];
	const char *name = strrchr(path, '/') + 1;

	int r = pmg_group_load_text(path, &files[0].text, &files[0].size, &err);
	if (r < 0)
		return cli_error(r, &err);
	snprintf(stem, sizeof(stem), "%.*s", (int)(strlen(name) - strlen(".txt")), name);
	int status = save(into, stem, files);
	free(files[0].text);
	return status;
}

/* Returns the exit status. Groups of an earlier import stay unless they are replaced. */
static int copy_groups(const struct import *import, const struct pmg_model *model,
		       const char *source, int *count)
{
	char folder[PATH_MAX + 64], path[PATH_MAX + NAME_MAX + 2];
	const struct import into = { .folder = folder, .mask = import->mask };
	const struct dirent *entry;
	struct pmg_error err;
	int status = 0;

	DIR *entries = opendir(source);
	if (!entries)
		return cli_error(pmg_cannot_read(&err, source), &err);
	snprintf(folder, sizeof(folder), "%s" PMG_IMPORTED_GROUPS "/%s", import->folder,
		 model->likwid);
	while (!status && (entry = readdir(entries))) {
		if (fnmatch("*.txt", entry->d_name, FNM_PERIOD) != 0)
			continue;
		snprintf(path, sizeof(path), "%s/%s", source, entry->d_name);
		status = copy_group(&into, path);
		(*count)++;
	}
	closedir(entries);
	return status;
}

/* As import_model(), from the LIKWID in @root. */
static int import_likwid(const struct import *import, const char *root,
			 const struct pmg_model *model, bool *found)
{
	struct converted files[2] = { { .suffix = "likwid" } };
	struct pmg_error err;
	char path[PATH_MAX];
	int n_refused = 0, n_groups = 0, status = 0;

	if (import_likwid_table(root, model, path)) {
		FILE *file = open_memstream(&files[0].text, &files[0].size);
		if (!file)
			return cli_no_memory();
		files[0].count = import_likwid_events(file, model, path, &n_refused, &err);
		int r = finish(file, &files[0], &err);
		status = r < 0 ? cli_error(r, &err) : save(import, model->name, files);
		free(files[0].text);
	}
	if (!status && import_likwid_groups(root, model, path))
		status = copy_groups(import, model, path, &n_groups);
	if (!status && (files[0].count || n_groups)) {
		*found = true;
		printf("%s: %d events, of which %d cannot be counted, and %d groups, in %s\n",
		       model->name, files[0].count, n_refused, n_groups, import->folder);
	}
	return status;
}

static bool is_likwid(const char *root)
{
	char path[PATH_MAX];

	for (const struct pmg_model *const *model = pmg_models; *model; model++)
		if (import_likwid_table(root, *model, path) ||
		    import_likwid_groups(root, *model, path))
			return true;
	return false;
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
			"import takes one folder, a checkout of Intel's perfmon, of Linux or of LIKWID");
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
	/* Intel's folders have names that LIKWID's have too, such as ICX. */
	bool from_likwid = r < 0 && is_likwid(argv[optind]);
	if (r < 0 && !from_likwid)
		return cli_error(r, &err);

	for (const struct pmg_model *const *model = pmg_models; *model; model++) {
		if ((import.only && *model != import.only) || !(*model)->family)
			continue;
		r = from_likwid ? import_likwid(&import, argv[optind], *model, &found)
				: import_model(&import, *model, &found);
		status = status ? status : r;
	}
	if (!status && !found)
		return cli_fail(CLI_EXIT_EVENT, "%s has no events for %s", argv[optind],
				import.only ? import.only->title : "a CPU that pmugate knows");
	return status;
}
