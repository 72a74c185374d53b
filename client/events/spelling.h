/* What the readers of the several spellings share. Private to client/events. */
#pragma once

#include "client/events/event.h"
#include "client/lib/error.h"

/* An event as it is being read. */
struct pmg_draft {
	const struct pmg_model *model;
	struct pmg_error *err;
	const char *text; /* all of it, for messages */
	char name[PMG_MAX_EVENT_TEXT + 1], label[PMG_MAX_EVENT_TEXT + 1];
	struct pmg_event event; /* without its strings and its rings */
	uint64_t rings;		/* those that were asked for */
	bool lacks_code;	/* a GENERIC_EVENT before its CONFIG */
};

/* A named part of a control register. */
struct pmg_term {
	const char *name;
	uint64_t mask;
};

/* Starts from the built-in event @name. Returns 0, or -ENOENT with the nearest names. */
int pmg_draft_from_name(struct pmg_draft *draft, const char *name);

/* Puts a number into @term: in @base 16, or in base 10 unless it starts with 0x. */
int pmg_draft_set(struct pmg_draft *draft, const struct pmg_term *term, const char *number,
		  int base);

/* The term called @name in a table that ends with a NULL name; or NULL. */
const struct pmg_term *pmg_term_find(const struct pmg_term *terms, const char *name);

/* Applies modifiers and options that colons separate. @list may be NULL, and is cut up. */
int pmg_draft_modify(struct pmg_draft *draft, char *list);

/* The readers cut up @text, a copy of draft->text. */

/* NAME[:COUNTER][:MODIFIER]..., where NAME may be perf's rNNN or LIKWID's GENERIC_EVENT. */
int pmg_draft_read_named(struct pmg_draft *draft, char *text);
/* PMU/TERM,.../[MODIFIERS] */
int pmg_draft_read_perf(struct pmg_draft *draft, char *text);

/* Whether @word is perf's rNNN, and how to take it in. */
bool pmg_is_raw_code(const char *word);
int pmg_draft_set_raw(struct pmg_draft *draft, const char *number, int base);
