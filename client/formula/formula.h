/* Formulas: compiled once, then evaluated for each CPU or socket. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "client/formula/number.h"

struct pmg_formula;

#define PMG_MAX_FORMULA_TEXT 16384
#define PMG_MAX_FORMULA_NAME 255
#define PMG_MAX_FORMULA_DEPTH 64 /* of parentheses, signs and powers */

/* What a formula may name besides events. */
enum pmg_variable {
	PMG_VAR_TIME,	       /* seconds */
	PMG_VAR_INVERSE_CLOCK, /* 1 / the nominal clock in Hz */
	PMG_VAR_NUM_SOCKETS,
	PMG_VAR_CORES_PER_SOCKET,
	PMG_VAR_NUM_NUMA_DOMAINS,
	PMG_VAR_SLICES, /* of the L3, in one socket */
	/* These two grow with the counts: what those were summed over. */
	PMG_VAR_DOMAINS,       /* CPUs, cores or sockets, whichever the events belong to */
	PMG_VAR_MACHINE_SHARE, /* 0.5 for one socket of two */
	PMG_N_VARIABLES,
};

struct pmg_formula_inputs {
	const struct pmg_number *events; /* by index; only those that the formula uses are read */
	struct pmg_number variables[PMG_N_VARIABLES];
};

/* How the parser learns what a name stands for. */
struct pmg_formula_names {
	/* The index of the event with this name; -ENOENT if none has it, -EEXIST if several do. */
	int (*find)(const void *context, const char *name);
	const void *context;
	/* If set: the event that this name is a fraction of, or -ENOENT for a plain count. */
	int (*find_whole)(const void *context, const char *name);
};

/* Compiles LIKWID's dialect. Returns 0, -EINVAL or -ENOMEM. */
int pmg_formula_compile_likwid(const char *text, const struct pmg_formula_names *names,
			       struct pmg_formula **out, struct pmg_error *err);

/*
 * Writes a formula of any dialect as text that needs nothing but its events, each under its entry
 * in @labels, which must differ. Returns 0, -EINVAL if it is too long, or -ENOMEM. Free the text.
 */
int pmg_formula_print(const struct pmg_formula *formula, const char *const *labels, char **out,
		      struct pmg_error *err);

/* Compiles such a text, to a formula with the same values. Returns 0, -EINVAL or -ENOMEM. */
int pmg_formula_compile_printed(const char *text, const struct pmg_formula_names *names,
				struct pmg_formula **out, struct pmg_error *err);

/* Event i becomes event map[i]. Only the entries of events that it uses are read. */
void pmg_formula_renumber(struct pmg_formula *formula, const unsigned *map);

void pmg_formula_free(struct pmg_formula *formula);

static inline void pmg_formula_freep(struct pmg_formula **formula)
{
	pmg_formula_free(*formula);
}

/* The indices of the events that it uses, each once. */
const unsigned *pmg_formula_events(const struct pmg_formula *formula, size_t *count);

bool pmg_formula_uses_variable(const struct pmg_formula *formula, enum pmg_variable variable);

/* Whether twice the counts give twice the value, as in 64*(A+B)/time but not in 1-A/time. */
bool pmg_formula_is_proportional(const struct pmg_formula *formula);

/*
 * The result has the status and reason of its worst input, and the least coverage. Division by
 * zero, or any step that is not finite, makes it unavailable. What a condition leaves out is no
 * input. Allocates nothing.
 */
struct pmg_number pmg_formula_evaluate(const struct pmg_formula *formula,
				       const struct pmg_formula_inputs *inputs);
