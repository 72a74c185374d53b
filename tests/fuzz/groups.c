/*
 * Any bytes as a group file. Nothing may crash or leak, and the linter must agree with the loader:
 * a file without errors loads, or says that it is not for this CPU.
 */
#include <stdint.h>
#include <string.h>

#include "client/base/error.h"
#include "client/cli/lint/lint.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Every other input goes on from a sound start, so that the search soon reaches the formulas. */
static const char start[] = "EVENTSET\nFIXC0 INSTR_RETIRED_ANY\nPMC0:EDGEDETECT UOPS_ISSUED_ANY\n"
			    "MBOX0C0 CAS_COUNT_RD\nMBOX2C0 CAS_COUNT_RD\nMETRICS\n";

static void evaluate(const struct pmg_group *group)
{
	static const struct pmg_number counts[PMG_MAX_EVENTS] = { { 3 }, { 5 }, { 7 } };
	const struct pmg_formula_inputs inputs = { .events = counts };

	for (size_t i = 0; i < group->n_metrics; i++) {
		const struct pmg_group_metric *metric = &group->metrics[i];
		if (!metric->formula == !metric->fault)
			abort();
		if (!metric->formula)
			continue;

		struct pmg_number value = pmg_formula_evaluate(metric->formula, &inputs);
		if (value.status != PMG_OK && !value.reason)
			abort();
	}
}

static void check(const struct pmg_model *model, const char *text, size_t size)
{
	struct pmg_findings findings PMG_CLEANUP(pmg_findings_clear) = { 0 };
	struct pmg_group *group = NULL;
	struct pmg_error err;
	bool has_error = false;

	if (pmg_lint_text(model, text, size, &findings) < 0)
		abort();
	for (size_t i = 0; i < findings.count; i++)
		has_error |= findings.items[i].is_error;

	if (pmg_group_parse(model, "F.txt", text, size, &group, &err) == 0)
		evaluate(group);
	else if (!has_error && !strcasestr(text, "unsupported"))
		abort();
	pmg_group_free(group);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size == 0)
		return 0;

	const char *prefix = data[0] & 1 ? start : "";
	size_t before = strlen(prefix);
	char *text PMG_AUTO_FREE = calloc(before + size, 1);
	if (!text)
		abort();
	memcpy(stpcpy(text, prefix), data + 1, size - 1);
	check(pmg_model_find(data[0] & 2 ? "hsx" : "skx"), text, before + size - 1);
	return 0;
}
