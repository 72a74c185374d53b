#include "client/cli/lint/checks.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "client/base/array.h"

void pmg_lint_report(struct pmg_lint *lint, enum pmg_severity severity, unsigned line,
		     const char *format, ...)
{
	struct pmg_findings *findings = lint->findings;
	va_list arguments;
	char *message;

	va_start(arguments, format);
	int length = vasprintf(&message, format, arguments);
	va_end(arguments);
	if (length < 0) {
		lint->out_of_memory = true;
		return;
	}

	unsigned order = findings->count;
	struct pmg_finding *finding = PMG_APPEND(findings->items, findings->count);
	if (!finding) {
		free(message);
		lint->out_of_memory = true;
		return;
	}
	*finding = (struct pmg_finding){ message, line, order, severity == PMG_LINT_ERROR };
}

/* The file is read under an empty name, so the reader's messages start with ":LINE: " or ": ". */
static void report_reader_error(struct pmg_lint *lint, const char *message)
{
	char *rest;
	unsigned line = strtoul(message + 1, &rest, 10);

	pmg_lint_report(lint, PMG_LINT_ERROR, line ? line : 1, "%s", rest + strspn(rest, ": "));
}

static void report_faulty_lines(struct pmg_lint *lint)
{
	const struct pmg_group *group = lint->group;
	bool has_error = false;

	for (size_t i = 0; i < group->n_skipped; i++) {
		const struct pmg_skipped_line *skipped = &group->skipped[i];

		pmg_lint_report(lint, skipped->is_fatal ? PMG_LINT_ERROR : PMG_LINT_WARNING,
				skipped->line, "%s", skipped->message);
		has_error |= skipped->is_fatal;
	}
	if (group->events.count == 0 && !has_error)
		pmg_lint_report(lint, PMG_LINT_ERROR, 1,
				"no events for %s; list them under EVENTSET", lint->model->title);
	for (size_t i = 0; i < group->n_metrics; i++)
		if (group->metrics[i].fault && !group->metrics[i].lacks_event)
			report_reader_error(lint, group->metrics[i].fault);
}

static int compare_findings(const void *left, const void *right)
{
	const struct pmg_finding *a = left, *b = right;

	return a->line != b->line ? (int)a->line - (int)b->line : (int)a->order - (int)b->order;
}

int pmg_lint_text(const struct pmg_model *model, const char *text, size_t size,
		  struct pmg_findings *findings)
{
	struct pmg_lint lint = { .model = model, .findings = findings };
	struct pmg_group *group = NULL;
	struct pmg_error err;

	int r = pmg_group_survey(model, "", text, size, &group, &err);
	/* A file that says it is not for this CPU is not at fault. */
	if (r == -EOPNOTSUPP)
		return 0;
	if (r < 0 && r != -ENOMEM)
		report_reader_error(&lint, err.message);
	if (r == 0) {
		lint.group = group;
		report_faulty_lines(&lint);
		pmg_lint_counters(&lint);
		pmg_lint_unused(&lint);
		pmg_lint_sums(&lint);
		pmg_lint_kinds(&lint);
		pmg_group_free(group);
	}
	if (findings->count)
		qsort(findings->items, findings->count, sizeof(*findings->items), compare_findings);
	return r == -ENOMEM || lint.out_of_memory ? -ENOMEM : 0;
}

int pmg_lint_file(const struct pmg_model *model, const char *path, struct pmg_findings *findings)
{
	struct pmg_lint lint = { .model = model, .findings = findings };
	char *text PMG_AUTO_FREE = NULL;
	struct pmg_error err;
	size_t size;

	int r = pmg_group_load_text(path, &text, &size, &err);
	if (r == -ENOMEM)
		return r;
	if (r == 0)
		return pmg_lint_text(model, text, size, findings);
	pmg_lint_report(&lint, PMG_LINT_ERROR, 1, "%s", err.message);
	return lint.out_of_memory ? -ENOMEM : 0;
}

void pmg_findings_clear(struct pmg_findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		free(findings->items[i].message);
	free(findings->items);
	*findings = (struct pmg_findings){ 0 };
}
