/* Finds the files of a model in a checkout, by its mapfile.csv, and reads them. */
#include <dirent.h>
#include <regex.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/base/lines.h"
#include "client/cli/import/import.h"

#define MAX_FILE_MIB 64
#define MAX_PATTERN 255

/* Where Linux has the map, seen from each of the folders above it. */
static const char *const below[] = {
	"",
	"/x86",
	"/arch/x86",
	"/pmu-events/arch/x86",
	"/perf/pmu-events/arch/x86",
	"/tools/perf/pmu-events/arch/x86",
};

/* Intel's other files have no events, but parts to build them from. */
#define TYPES "core,uncore,uncore experimental,metrics"

static bool has_map(const char *folder)
{
	char path[PATH_MAX + 16];

	snprintf(path, sizeof(path), "%s/mapfile.csv", folder);
	return access(path, F_OK) == 0;
}

int import_tree_open(struct import_tree *tree, const char *folder, struct pmg_error *err)
{
	char real[PATH_MAX];

	if (!realpath(folder, real))
		return pmg_cannot_read(err, folder);
	tree->only[0] = '\0';
	for (size_t i = 0; i < PMG_COUNT(below); i++)
		if (snprintf(tree->root, PATH_MAX, "%s%s", real, below[i]) < PATH_MAX &&
		    has_map(tree->root))
			return 0;

	/* A model's folder, or Intel's events/ in one. */
	memcpy(tree->root, real, PATH_MAX);
	char *slash;
	for (int level = 0; level < 2 && (slash = strrchr(tree->root, '/')); level++) {
		*slash = '\0';
		snprintf(tree->only, sizeof(tree->only), "%s", slash + 1);
		if (has_map(tree->root))
			return 0;
	}
	return pmg_fail(
		err, -EINVAL,
		"no mapfile.csv in or above %s; name a checkout of Intel's perfmon, of Linux or of LIKWID",
		folder);
}

/* Opens a file after its byte-order mark. */
static int open_text(const char *path, FILE **out, struct pmg_error *err)
{
	struct stat status;
	char start[3];

	if (stat(path, &status) < 0)
		return pmg_cannot_read(err, path);
	if (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_MIB << 20)
		return pmg_fail(err, -EINVAL, "%s is not a plain file of at most %d MiB", path,
				MAX_FILE_MIB);

	FILE *file = fopen(path, "re");
	if (!file)
		return pmg_cannot_read(err, path);
	size_t n = fread(start, 1, sizeof(start), file);
	fseek(file, (long)pmg_byte_order_mark(start, n), SEEK_SET);
	*out = file;
	return 0;
}

/* A colon starts a modifier, so NAME:request=A:response=B becomes NAME.A.B, as in Linux. */
static int respell_name(json_t *entry)
{
	const char *name = pmg_text_at(entry, "EventName");
	char parts[3][128], dotted[sizeof(parts)];

	if (sscanf(name, "%127[^:]:request=%127[^:]:response=%127s", parts[0], parts[1],
		   parts[2]) != 3)
		return 0;
	snprintf(dotted, sizeof(dotted), "%s.%s.%s", parts[0], parts[1], parts[2]);
	return json_object_set_new(entry, "EventName", json_string(dotted));
}

static int add_entries(const char *path, json_t *list, json_t *entries, struct pmg_error *err)
{
	json_t *entry;
	size_t i;

	if (list && !json_is_array(list))
		return pmg_fail(err, -EINVAL, "%s: its events or metrics are not a list", path);
	json_array_foreach (list, i, entry) {
		if (!json_is_object(entry))
			return pmg_fail(err, -EINVAL, "%s: entry %zu is not an object", path,
					i + 1);
		if (json_array_size(entries) == PMG_MAX_LISTED_EVENTS)
			return pmg_fail(err, -EINVAL, "%s: more than %d entries for one model",
					path, PMG_MAX_LISTED_EVENTS);
		if (json_object_set_new(entry, IMPORT_FILE, json_string_nocheck(path)) < 0 ||
		    respell_name(entry) < 0 || json_array_append(entries, entry) < 0)
			return pmg_no_memory(err);
	}
	return 0;
}

/* Linux's files are lists, but for one about metric groups; Intel's have a header and a list. */
static int read_file(const char *path, bool needs_list, json_t *entries, struct pmg_error *err)
{
	json_error_t error;
	FILE *file;

	int r = open_text(path, &file, err);
	if (r < 0)
		return r;

	json_auto_t *root = json_loadf(file, 0, &error);
	fclose(file);
	if (!root)
		return pmg_fail(err, -EINVAL, "%s:%d: %s", path, error.line, error.text);

	json_t *list = json_is_array(root) ? root : json_object_get(root, "Events");
	if (!list)
		list = json_object_get(root, "Metrics");
	if (!list && needs_list)
		return pmg_fail(err, -EINVAL, "%s has neither Events nor Metrics", path);
	return add_entries(path, list, entries, err);
}

static bool is_json(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot && strcmp(dot, ".json") == 0;
}

static int read_folder(const char *folder, json_t *entries, struct pmg_error *err)
{
	struct dirent **names;
	char path[2 * PATH_MAX];
	int r = 0, count = scandir(folder, &names, NULL, alphasort);

	if (count < 0)
		return pmg_cannot_read(err, folder);
	for (int i = 0; i < count; i++) {
		const char *name = names[i]->d_name;

		if (r == 0 && name[0] != '.' && is_json(name)) {
			snprintf(path, sizeof(path), "%s/%s", folder, name);
			r = read_file(path, false, entries, err);
		}
		free(names[i]);
	}
	free(names);
	return r;
}

/* A model whose folder is not there is left out. One that lacks a file is a fault. */
static int read_row(const struct import_tree *tree, const char *name, json_t *entries,
		    struct pmg_error *err)
{
	char path[PATH_MAX + NAME_MAX + 2], folder[NAME_MAX + 1];

	name += strspn(name, "/");
	snprintf(folder, sizeof(folder), "%.*s", (int)strcspn(name, "/"), name);
	snprintf(path, sizeof(path), "%s/%s", tree->root, folder);
	if ((*tree->only && strcmp(tree->only, folder) != 0) ||
	    (access(path, F_OK) < 0 && errno == ENOENT))
		return 0;
	snprintf(path, sizeof(path), "%s/%.255s", tree->root, name);
	return is_json(name) ? read_file(path, true, entries, err)
			     : read_folder(path, entries, err);
}

/*
 * The pattern is for VENDOR-FAMILY-MODEL, with or without -STEPPING. Returns 1, 0 or -errno.
 * Only a model's first number is tried: Linux's map puts some later ones in the wrong generation.
 */
static int matches(const char *pattern, const struct pmg_model *model)
{
	char whole[MAX_PATTERN + 32], id[64];
	regex_t regex;

	/* No map has a repeat count, and nested ones take regcomp() for ever. */
	if (strlen(pattern) > MAX_PATTERN || strchr(pattern, '{'))
		return -EINVAL;
	snprintf(whole, sizeof(whole), "^(%s)(-[0-9A-F]+)?$", pattern);
	snprintf(id, sizeof(id), "%s-%u-%X-%X", model->vendor, model->family,
		 model->numbers[0].first, model->min_stepping);
	int error = regcomp(&regex, whole, REG_EXTENDED | REG_NOSUB | REG_ICASE);
	if (error)
		return error == REG_ESPACE ? -ENOMEM : -EINVAL;

	/* glibc reports a lack of memory as no match. */
	errno = 0;
	int r = regexec(&regex, id, 0, NULL, 0) == 0 ? 1 : 0;
	if (r == 0 && errno == ENOMEM)
		r = -ENOMEM;
	regfree(&regex);
	return r;
}

int import_tree_read(const struct import_tree *tree, const struct pmg_model *model, json_t *entries,
		     struct pmg_error *err)
{
	char path[PATH_MAX + 16], chosen[MAX_PATTERN + 1] = "";
	char *line PMG_AUTO_FREE = NULL;
	size_t size = 0;
	FILE *map;

	snprintf(path, sizeof(path), "%s/mapfile.csv", tree->root);
	int r = open_text(path, &map, err);
	if (r < 0)
		return r;

	/* The first pattern that fits holds, with all of its rows: later ones may be catch-alls. */
	for (unsigned number = 1; r == 0 && getline(&line, &size, map) > 0; number++) {
		char *rest = line + strspn(line, " \t"), *columns[4];

		if (strchr("#\r\n", *rest))
			continue;
		for (size_t i = 0; i < PMG_COUNT(columns); i++)
			columns[i] = strsep(&rest, ",\r\n");

		int fits = *chosen ? strcmp(columns[0], chosen) == 0 : matches(columns[0], model);
		if (fits == -ENOMEM) {
			r = pmg_no_memory(err);
		} else if (fits < 0 || !columns[3]) {
			r = pmg_fail(err, -EINVAL, "%s:%u: expected CPU pattern,version,file,type",
				     path, number);
		} else if (fits && pmg_is_among(columns[3], TYPES)) {
			snprintf(chosen, sizeof(chosen), "%s", columns[0]);
			r = read_row(tree, columns[2], entries, err);
		}
	}
	if (r == 0 && !feof(map))
		r = pmg_cannot_read(err, path);
	fclose(map);
	return r;
}
