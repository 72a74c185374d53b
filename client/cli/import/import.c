/* A model's files are built in memory, and replace the old ones only when all input was good. */
#include "client/cli/import/import.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/base/paths.h"
#include "client/cli/listing.h"
#include "client/groups/metrics/metrics.h"

struct output {
	const char *suffix;
	char *text;
	size_t size;
	int count;
	char path[PATH_MAX + 64], temporary[PATH_MAX + 80];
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
	fputs(PMG_STORE_HEADER, file);
	json_array_foreach (entries, i, entry) {
		const char *name = pmg_text_at(entry, "EventName");

		if (!*name || json_object_get(seen, name))
			continue;
		if (json_object_set_new(seen, name, json_true()) < 0)
			return pmg_no_memory(err);

		int r = import_event(&pmu, entry, &event, err);
		if (r < 0)
			return r;
		*n_refused += pmg_listed_refusal(&pmu, &event) != NULL;
		pmg_store_write(file, &event);
	}
	return json_object_size(seen);
}

static int convert(const struct pmg_model *model, const json_t *entries, struct output *events,
		   struct output *metrics, int *n_refused, struct pmg_error *err)
{
	FILE *file = open_memstream(&events->text, &events->size);
	if (!file)
		return pmg_no_memory(err);
	events->count = write_events(file, model, entries, n_refused, err);
	if (fclose(file) != 0 || !(file = open_memstream(&metrics->text, &metrics->size)))
		return pmg_no_memory(err);
	metrics->count = events->count < 0 ? events->count : import_metrics(file, entries, err);
	if (fclose(file) != 0)
		return pmg_no_memory(err);
	return metrics->count < 0 ? metrics->count : 0;
}

/* A file that does not load would take the built-in metrics down with it. */
static int check_metrics(const struct pmg_model *model, const struct output *file,
			 struct pmg_error *err)
{
	struct pmg_metrics *metrics PMG_CLEANUP(pmg_metrics_freep) = NULL;

	return pmg_metrics_parse(model, "the converted metrics", file->text, file->size, &metrics,
				 err);
}

static int make_folders(const char *folder, mode_t mask)
{
	char path[PATH_MAX];

	for (size_t end = 1; end <= strlen(folder) && end < sizeof(path); end++) {
		if (folder[end] && folder[end] != '/')
			continue;
		snprintf(path, sizeof(path), "%.*s", (int)end, folder);
		if (access(path, F_OK) < 0 && mkdir(path, 0777 & ~mask) < 0 && errno != EEXIST)
			return -1;
	}
	return 0;
}

static bool stage(const struct import *import, const struct pmg_model *model, struct output *output)
{
	snprintf(output->path, sizeof(output->path), "%s/%s.%s", import->folder, model->name,
		 output->suffix);
	snprintf(output->temporary, sizeof(output->temporary), "%s.XXXXXX", output->path);

	int fd = mkstemp(output->temporary);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
	if (fd < 0)
		output->temporary[0] = '\0';
	if (!file)
		return false;

	bool written = fchmod(fd, 0666 & ~import->mask) == 0 &&
		       fwrite(output->text, 1, output->size, file) == output->size &&
		       fflush(file) == 0 && fsync(fd) == 0;
	return fclose(file) == 0 && written;
}

/* What the source has nothing of stays as it is. Returns the exit status. */
static int save(const struct import *import, const struct pmg_model *model, struct output files[2])
{
	bool is_good = make_folders(import->folder, import->mask) == 0;

	for (size_t i = 0; is_good && i < 2; i++)
		is_good = !files[i].count || stage(import, model, &files[i]);
	for (size_t i = 0; is_good && i < 2; i++)
		is_good = !files[i].count || rename(files[i].temporary, files[i].path) == 0;
	if (is_good)
		return 0;

	int status =
		cli_fail(CLI_EXIT_OUTPUT, "cannot write to %s: %m; name a folder with --output",
			 import->folder);
	for (size_t i = 0; i < 2; i++)
		if (files[i].temporary[0])
			unlink(files[i].temporary);
	return status;
}

/* Returns the exit status, and sets @found if the tree has anything for the model. */
static int import_model(const struct import *import, const struct pmg_model *model, bool *found)
{
	struct output files[2] = { { .suffix = "events" }, { .suffix = "metrics" } };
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
