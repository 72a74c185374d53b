/* The errors and doubtful lines of a group file. */
#pragma once

#include "client/groups/group.h"

/* In the order of their lines. Starts as all zeros. */
struct pmg_findings {
	struct pmg_finding {
		char *message;
		unsigned line; /* 1 for what concerns the whole file */
		unsigned order;
		bool is_error;
	} * items;
	size_t count;
};

/* These return 0, whatever they find, or -ENOMEM. Clear the findings in either case. */
int pmg_lint_file(const struct pmg_model *model, const char *path, struct pmg_findings *findings);
int pmg_lint_text(const struct pmg_model *model, const char *text, size_t size,
		  struct pmg_findings *findings);

void pmg_findings_clear(struct pmg_findings *findings);
