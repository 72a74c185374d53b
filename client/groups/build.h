/* The steps of making a group. Private to client/groups. */
#pragma once

#include "client/base/error.h"
#include "client/groups/group.h"

/* An empty group, named after the file @path, or "Custom" if that is NULL. NULL without memory. */
struct pmg_group *pmg_group_new(const char *path);

/* Adds a line of METRICS, which has single spaces between its words and is cut up. */
int pmg_group_add_metric(struct pmg_group *group, char *text, unsigned line, struct pmg_error *err);

/* -EINVAL if @name, with its unit, seems to hold a part of @formula or a comment. */
int pmg_check_metric_name(const char *name, const char *formula,
			  const struct pmg_formula_names *names, struct pmg_error *err);

/* Gives each metric its unit, and its formula or its fault, once all events are known. */
int pmg_group_compile(struct pmg_group *group, const struct pmg_model *model,
		      struct pmg_error *err);

/* The length of a file's name without .txt, in any letter case. */
size_t pmg_group_stem(const char *file_name);
