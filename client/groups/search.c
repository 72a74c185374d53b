/* The search path of group files. */
#include "client/groups/build.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "arch/events/events.h"
#include "client/base/array.h"
#include "client/base/paths.h"
#include "client/events/vendor/store.h"
#include "client/groups/likwid.h"

#define MAX_FILES 4096

struct search {
	const struct pmg_model *model;
	struct pmg_group_files *files; /* sorted all along */
	struct pmg_error *err;
	bool skips_faulty; /* the folder is LIKWID's own */
};

size_t pmg_group_stem(const char *file_name)
{
	size_t length = strlen(file_name);

	return length > 4 && strcasecmp(file_name + length - 4, ".txt") == 0 ? length - 4 : length;
}

/* Where @name is, or belongs. */
static size_t position(const struct pmg_group_files *files, const char *name)
{
	size_t low = 0, high = files->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcasecmp(files->items[middle].name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int add_file(struct search *search, const char *folder, const char *file_name)
{
	struct pmg_group_files *files = search->files;
	char *name PMG_AUTO_FREE = strndup(file_name, pmg_group_stem(file_name));

	if (!name)
		return pmg_no_memory(search->err);

	size_t at = position(files, name);
	if (at < files->count && strcasecmp(files->items[at].name, name) == 0)
		return 0;
	if (search->skips_faulty && pmg_likwid_group_is_faulty(search->model, name))
		return 0;
	if (files->count == MAX_FILES)
		return pmg_fail(search->err, -EINVAL, "%s: more than %d groups on the search path",
				folder, MAX_FILES);

	char *path;
	if (asprintf(&path, "%s/%s", folder, file_name) < 0)
		return pmg_no_memory(search->err);

	size_t n_behind = files->count - at;
	if (!PMG_APPEND(files->items, files->count)) {
		free(path);
		return pmg_no_memory(search->err);
	}
	memmove(&files->items[at + 1], &files->items[at], n_behind * sizeof(*files->items));
	files->items[at] = (struct pmg_group_file){ PMG_TAKE(name), path };
	return 0;
}

static int is_group_file(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && entry->d_name[pmg_group_stem(entry->d_name)];
}

/* A folder that is missing or cannot be read has no groups. */
static int search_folder(struct search *search, const char *root, const char *below,
			 const char *last)
{
	char folder[PATH_MAX];
	struct dirent **entries;
	int r = 0;

	if (!root || !*root || !last ||
	    snprintf(folder, sizeof(folder), "%s%s%s%s", root, below, *last ? "/" : "", last) >=
		    PATH_MAX)
		return 0;

	int count = scandir(folder, &entries, is_group_file, alphasort);
	if (count < 0)
		return errno == ENOMEM ? pmg_no_memory(search->err) : 0;
	for (int i = 0; i < count; i++) {
		if (r == 0)
			r = add_file(search, folder, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return r;
}

/* Searches the model's own folders first, and the most general one last. */
static int search_tree(struct search *search, const char *root, const char *below)
{
	const struct pmg_model *model = search->model;
	const char *const folders[] = { model->name, model->likwid, pmg_event_family(model), "" };
	int r = 0;

	for (size_t i = 0; r == 0 && i < PMG_COUNT(folders); i++)
		r = search_folder(search, root, below, folders[i]);
	return r;
}

static int search_users(struct search *search)
{
	const char *home = secure_getenv("HOME"), *config = secure_getenv("XDG_CONFIG_HOME");
	char *path PMG_AUTO_FREE = strdup(secure_getenv("PMUGATE_GROUP_PATH") ?: "");

	int r = path ? 0 : pmg_no_memory(search->err);
	for (char *rest = path; r == 0 && rest;)
		r = search_tree(search, strsep(&rest, ":"), "");
	if (r == 0)
		r = config && *config == '/' ? search_tree(search, config, "/pmugate/groups")
					     : search_tree(search, home, "/.config/pmugate/groups");
	return r ?: search_folder(search, home, "/.likwid/groups", search->model->likwid);
}

/* What a site has added for this very model. */
static int search_sites(struct search *search)
{
	return search_folder(search, pmg_data_dir(), "/groups", search->model->name)
		       ?: search_folder(search, pmg_data_dir(), "/groups", search->model->likwid);
}

static int search_own(struct search *search)
{
	return search_tree(search, pmg_data_dir(), "/groups");
}

static int search_likwids(struct search *search, const char *root, const char *below)
{
	search->skips_faulty = true;
	int r = search_folder(search, root, below, search->model->likwid);
	search->skips_faulty = false;
	return r;
}

static int search_imported(struct search *search)
{
	char user[PATH_MAX];

	int r = pmg_user_data_dir(user) ? search_likwids(search, user, PMG_IMPORTED_GROUPS) : 0;
	return r ?: search_likwids(search, pmg_data_dir(), PMG_IMPORTED_GROUPS);
}

static int search_installed(struct search *search)
{
	char folder[PATH_MAX];

	return pmg_likwid_installed_groups(folder) ? search_likwids(search, folder, "") : 0;
}

/* The groups with LIKWID's rows that we ship. A model that we do not know lacks their events. */
static int search_shipped(struct search *search)
{
	return search->model->family ? search_tree(search, pmg_data_dir(), "/groups/likwid") : 0;
}

typedef int search_step(struct search *search);

static int find(search_step *const *steps, const struct pmg_model *model,
		struct pmg_group_files *files, struct pmg_error *err)
{
	struct search search = { model, files, err };
	int r = 0;

	*files = (struct pmg_group_files){ 0 };
	for (; r == 0 && *steps; steps++)
		r = (*steps)(&search);
	if (r < 0)
		pmg_group_files_clear(files);
	return r;
}

int pmg_group_files_find(const struct pmg_model *model, struct pmg_group_files *files,
			 struct pmg_error *err)
{
	static search_step *const steps[] = { search_users, search_own, NULL };

	return find(steps, model, files, err);
}

int pmg_group_files_find_likwid(const struct pmg_model *model, struct pmg_group_files *files,
				struct pmg_error *err)
{
	static search_step *const steps[] = {
		search_users, search_sites, search_imported, search_installed, search_shipped,
		search_own,   NULL,
	};

	return find(steps, model, files, err);
}

void pmg_group_files_clear(struct pmg_group_files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		free(files->items[i].name);
		free(files->items[i].path);
	}
	free(files->items);
	*files = (struct pmg_group_files){ 0 };
}
