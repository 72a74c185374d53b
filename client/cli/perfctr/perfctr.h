/* `pmugate perfctr`: the command line and the output of likwid-perfctr, on measure_run(). */
#pragma once

#include "client/cli/measure/measure.h"
#include "client/sheet/names.h"

#define PERFCTR_RULE \
	"--------------------------------------------------------------------------------\n"

/* The context of the request. */
struct perfctr {
	bool csv;
	bool stats;			   /* even for one CPU */
	bool zeros;			   /* 0 in place of '-' */
	bool has_rows_on_stderr;	   /* so messages go to stdout, as comments */
	char **words;			   /* of a command that was given as one; or NULL */
	const char *prefix;		   /* of a timeline's lines */
	const struct pmg_session *session; /* NULL until it has all its groups */
	void *told;			   /* a tsearch() tree of the messages that were printed */
};

/* listing.c; these return the exit status */

void perfctr_print_banner(FILE *out, const struct pmg_machine *machine);
int perfctr_print_info(const struct pmg_machine *machine);
int perfctr_list_groups(const struct pmg_model *model);
int perfctr_explain_group(const struct pmg_model *model, const char *argument);
/* With a NULL @pattern, all counters and events. */
int perfctr_list_events(const struct pmg_machine *machine, const char *pattern);

/* tables.c and samples.c; the hooks of the request */

measure_writer perfctr_write, perfctr_write_sample;
