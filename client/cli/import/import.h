/* `pmugate events import`: from Intel's perfmon or Linux's pmu-events to our own files. */
#pragma once

#include <limits.h>

#include "client/base/error.h"
#include "client/events/vendor/store.h"
#include "client/stored/parsed.h"

/* argv[0] is "import". Returns the exit status. */
int cli_import(int argc, char **argv);

/* A checkout, or one model's part of it. */
struct import_tree {
	char root[PATH_MAX];	 /* the folder of mapfile.csv */
	char only[NAME_MAX + 1]; /* the one folder below it that was asked for, or "" */
};

int import_tree_open(struct import_tree *tree, const char *folder, struct pmg_error *err);

/*
 * Appends to the array @entries the events and metrics of a model, if the tree has it. Each gains
 * the key IMPORT_FILE. Any faulty file fails the call.
 */
int import_tree_read(const struct import_tree *tree, const struct pmg_model *model, json_t *entries,
		     struct pmg_error *err);
#define IMPORT_FILE "pmugate file"

/* Encodes an entry that has an EventName. The event points into it. */
int import_event(const struct pmg_pmu *pmu, const json_t *entry, struct pmg_listed_event *event,
		 struct pmg_error *err);

/* Writes a .metrics file with the entries that have a MetricName. Returns their number. */
int import_metrics(FILE *file, const json_t *entries, struct pmg_error *err);
