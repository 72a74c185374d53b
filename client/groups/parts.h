/* The named parts of a group file's formulas, such as $bytes. They are written out as it is read.
 */
#pragma once

#include "client/base/arena.h"
#include "client/base/error.h"

/* Starts as all zeros. */
struct pmg_formula_parts {
	struct pmg_formula_part {
		const char *name; /* with its '$' */
		const char *text; /* with the parts that it uses written out */
	} * items;
	size_t count;
	struct pmg_arena arena;
};

/* Whether a line of METRICS, with single spaces between its words, begins "$NAME =". */
bool pmg_is_part_line(const char *line);

/* These return 0, -ENOMEM, or -EINVAL with a message. */

int pmg_parts_define(struct pmg_formula_parts *parts, const char *line, struct pmg_error *err);

/* Replaces *@formula, which is from malloc(), if it uses a part. */
int pmg_parts_write_out(const struct pmg_formula_parts *parts, char **formula,
			struct pmg_error *err);

void pmg_parts_clear(struct pmg_formula_parts *parts);
