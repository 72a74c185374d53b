/* The single checks. Private to client/cli/lint. */
#pragma once

#include "client/base/error.h"
#include "client/cli/lint/lint.h"

struct pmg_lint {
	const struct pmg_model *model;
	const struct pmg_group *group;
	struct pmg_findings *findings;
	bool out_of_memory;
};

enum pmg_severity {
	PMG_LINT_WARNING,
	PMG_LINT_ERROR,
};

void pmg_lint_report(struct pmg_lint *lint, enum pmg_severity severity, unsigned line,
		     const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Events on a counter that cannot count them, and sets that do not fit. */
void pmg_lint_counters(struct pmg_lint *lint);

/* Events that no metric names. */
void pmg_lint_unused(struct pmg_lint *lint);

/* Metrics that take an event from some boxes of a unit but not from all. */
void pmg_lint_sums(struct pmg_lint *lint);

/* Well-known metrics that are not what their name says. */
void pmg_lint_kinds(struct pmg_lint *lint);
