/* Formulas that call events by their labels: those of group files, and those that were printed. */
#include <strings.h>

#include "arch/unit.h"
#include "client/base/error.h"
#include "client/formula/expression.h"

static const struct {
	const char *name;
	struct pmg_meaning meaning;
} likwid_names[] = {
	{ "time", { .is_variable = true, .variable = PMG_VAR_TIME } },
	{ "inverseClock", { .is_variable = true, .variable = PMG_VAR_INVERSE_CLOCK } },
	{ "cores_per_socket", { .is_variable = true, .variable = PMG_VAR_CORES_PER_SOCKET } },
	{ "num_sockets", { .is_variable = true, .variable = PMG_VAR_NUM_SOCKETS } },
	{ "num_numadomains", { .is_variable = true, .variable = PMG_VAR_NUM_NUMA_DOMAINS } },
	{ "true", { .number = 1 } },
	{ "false", { .number = 0 } },
};

static int bind_likwid(void *context, const struct pmg_use *use, struct pmg_meaning *meaning,
		       struct pmg_error *err)
{
	const struct pmg_formula_names *names = context;
	int index = names->find(names->context, use->name);

	if (index == -EEXIST)
		return pmg_fail(err, -EINVAL, "'%s' could mean several lines of EVENTSET",
				use->name);
	if (index >= 0) {
		int whole =
			names->find_whole ? names->find_whole(names->context, use->name) : -ENOENT;
		*meaning = (struct pmg_meaning){
			.is_event = true, .event = index, .is_fraction = whole >= 0, .whole = whole
		};
		return 0;
	}
	for (size_t i = 0; i < PMG_COUNT(likwid_names); i++) {
		if (strcasecmp(likwid_names[i].name, use->name) == 0) {
			*meaning = likwid_names[i].meaning;
			return 0;
		}
	}
	return pmg_fail(err, -EINVAL, "'%s' is not in EVENTSET", use->name);
}

int pmg_formula_compile_likwid(const char *text, const struct pmg_formula_names *names,
			       struct pmg_formula **out, struct pmg_error *err)
{
	struct pmg_expression expression = { text, PMG_DIALECT_LIKWID };
	struct pmg_formula_names own = *names;
	struct pmg_binder binder = { bind_likwid, &own };

	return pmg_formula_compile(&expression, &binder, out, err);
}

static int bind_label(void *context, const struct pmg_use *use, struct pmg_meaning *meaning,
		      struct pmg_error *err)
{
	const struct pmg_formula_names *names = context;
	int index = names->find(names->context, use->name);

	if (index < 0)
		return pmg_fail(err, -EINVAL, "'%s' is not the label of one event", use->name);
	*meaning = (struct pmg_meaning){ .is_event = true, .event = index };
	return 0;
}

int pmg_formula_compile_printed(const char *text, const struct pmg_formula_names *names,
				struct pmg_formula **out, struct pmg_error *err)
{
	struct pmg_expression expression = { text, PMG_DIALECT_PRINTED };
	struct pmg_formula_names own = *names;
	struct pmg_binder binder = { bind_label, &own };

	return pmg_formula_compile(&expression, &binder, out, err);
}
