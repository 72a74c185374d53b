/* The part of `pmugate events import` that reads a checkout or an installation of LIKWID. */
#pragma once

#include "client/cli/import/import.h"

/* These find a model's table of events, and its folder of groups. False if @root has none. */
bool import_likwid_table(const char *root, const struct pmg_model *model, char path[PATH_MAX]);
bool import_likwid_groups(const char *root, const struct pmg_model *model, char path[PATH_MAX]);

/* Writes the table at @path as a list of the store. Returns the number of events, or an error. */
int import_likwid_events(FILE *file, const struct pmg_model *model, const char *path,
			 int *n_refused, struct pmg_error *err);
