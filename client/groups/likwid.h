/* Where LIKWID keeps its group files, and what the lists in groups/likwid say about a name. */
#pragma once

#include <limits.h>

#include "arch/model.h"

/* Below a data folder, `events import` keeps a folder of groups for each of LIKWID's CPUs. */
#define PMG_IMPORTED_GROUPS "/likwid"
#define PMG_LIKWID_LINE_SIZE 256

/*
 * The folder that $PMUGATE_LIKWID_GROUPS names or, without that, the groups of the first LIKWID in
 * $PATH. False if there is none.
 */
bool pmg_likwid_installed_groups(char folder[PATH_MAX]);

/* Whether LIKWID's own file of that name is known to be wrong for the model. */
bool pmg_likwid_group_is_faulty(const struct pmg_model *model, const char *name);

/* What to use in place of one of LIKWID's groups. False if nothing is known. */
bool pmg_likwid_group_replacement(const char *name, char text[PMG_LIKWID_LINE_SIZE]);
