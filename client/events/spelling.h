/* What the readers of the several spellings share. Private to client/events. */
#pragma once

#include "arch/events/events.h"
#include "client/base/error.h"
#include "client/events/event.h"

/* An event as it is being read. */
struct pmg_event_parser {
	const struct pmg_model *model;
	struct pmg_error *err;
	const char *text; /* all of it, for messages */
	char name[PMG_MAX_EVENT_TEXT + 1], label[PMG_MAX_EVENT_TEXT + 1];
	struct pmg_event event;	  /* without its strings and its rings */
	bool has_unit;		  /* a counter or a PMU has named event.unit */
	uint64_t rings;		  /* those that were asked for */
	struct pmg_setting given; /* the bits that fields have been given for */
	bool lacks_code;	  /* a GENERIC_EVENT before its CONFIG */
};

/* Starts from the built-in event @name. Returns 0, or -ENOENT with the nearest names. */
int pmg_parser_from_name(struct pmg_event_parser *parser, const char *name);

enum pmg_field_spelling {
	PMG_AS_TERM,   /* perf's: a decimal number, or 0x and hex digits */
	PMG_AS_OPTION, /* LIKWID's and Intel's: always hexadecimal */
};

/* The field of the event's unit that has this name, or NULL. */
const struct pmg_event_field *pmg_parser_field(const struct pmg_event_parser *parser,
					       enum pmg_field_spelling spelling, const char *name);

/* Puts @number, or 1 for NULL, into a field. Messages call the field @name. */
int pmg_parser_set(struct pmg_event_parser *parser, const struct pmg_event_field *field,
		   enum pmg_field_spelling spelling, const char *name, const char *number);

#define PMG_FIELD_LIST_SIZE 256
/* Writes the names of the unit's fields, each with a comma and a blank behind it. */
char *pmg_parser_list_fields(const struct pmg_event_parser *parser,
			     enum pmg_field_spelling spelling, char list[PMG_FIELD_LIST_SIZE]);

/* Returns 0, or -EINVAL with the reason if @word is other tools' for what we cannot count. */
int pmg_parser_check_word(struct pmg_event_parser *parser, const char *word);

/* Applies modifiers and options that colons separate. @list may be NULL, and is cut up. */
int pmg_parser_modify(struct pmg_event_parser *parser, char *list);

/* The readers cut up @text, a copy of parser->text. */

/* NAME[:COUNTER][:MODIFIER]..., where NAME may be perf's rNNN or LIKWID's GENERIC_EVENT. */
int pmg_parser_read_named(struct pmg_event_parser *parser, char *text);
/* PMU/TERM,.../[MODIFIERS] */
int pmg_parser_read_perf(struct pmg_event_parser *parser, char *text);

/* NAME[:RINGS], where only the kernel knows NAME. Returns 1 if so, else 0 or -EINVAL. */
int pmg_parser_read_kernel(struct pmg_event_parser *parser);

/* The rings of a modifier such as "uk", or 0. */
uint64_t pmg_rings_of(const char *word);

/* Whether @word is perf's rNNN, and how to take it in. */
bool pmg_is_raw_code(const char *word);
int pmg_parser_set_raw(struct pmg_event_parser *parser, enum pmg_field_spelling spelling,
		       const char *number);
