/* What the files that write text for people share. */
#pragma once

#include "client/analysis/analysis.h"
#include "client/report/report.h"
#include "client/report/table.h"
#include "client/report/words.h"

#define PMG_TEXT_INDENT 2

/* Starts with @out and those two options alone, and ends with pmg_text_finish(). */
struct pmg_text {
	FILE *out;
	bool shows_all, is_verbose;
	void *remarks; /* a tsearch() tree of the reasons and notes shown so far */
	unsigned n_remarks;
	bool failed; /* memory ran out */
};

/* cells.c */

/* Returns 0 or -ENOMEM. */
int pmg_text_finish(struct pmg_text *text);

/* Prints a blank line and the table, and frees that. */
void pmg_text_print(struct pmg_text *text, struct pmg_table *table, unsigned indent);

/* The number, marked with '~' if it is an estimate; or else the status. */
const char *pmg_text_number(const struct pmg_number *number, char text[PMG_NUMBER_SIZE]);
/* A coverage in percent, rounded down, so that an estimate never claims 100%. */
double pmg_text_percent(double coverage);

/* The number by which the report cites @words. If they are new, the caller spells them out. */
unsigned pmg_text_remark(struct pmg_text *text, const char *words, bool *is_new);

/* Each of these adds one cell. */
void pmg_text_number_cell(struct pmg_table *table, const struct pmg_number *number);
void pmg_text_count_cell(struct pmg_table *table, uint64_t count);
void pmg_text_real_cell(struct pmg_table *table, double value);
/* "NAME [UNIT]"; the second indents it as in the top-down tree. */
void pmg_text_name_cell(struct pmg_table *table, const struct pmg_column *column);
void pmg_text_tree_cell(struct pmg_table *table, const struct pmg_column *column);
/* "CPU" or "Socket", and the heading over the value of a single @part: "Socket 1", "Command"... */
void pmg_text_scope_cell(struct pmg_table *table, unsigned scope);
void pmg_text_part_cell(struct pmg_table *table, unsigned scope, const struct pmg_part *part);
/* Ends in "..." after @most_bytes, for words that would otherwise widen every row. */
void pmg_text_clipped_cell(struct pmg_table *table, const char *words, size_t most_bytes);
/* The region's part of the run's time. */
void pmg_text_share_cell(struct pmg_table *table, const struct pmg_result *result,
			 const struct pmg_section *region);
/*
 * The coverage, reason and note of each of @numbers, after @prefix. A reason or note is spelled out
 * and numbered where it first appears in the report, and cited from then on.
 */
void pmg_text_remark_cell(struct pmg_text *text, struct pmg_table *table, const char *prefix,
			  const struct pmg_number *numbers, size_t n);

void pmg_text_blank_cells(struct pmg_table *table, size_t n);
/* These add whole rows. All but the first are for a table of a label and a text. */
void pmg_text_headings(struct pmg_table *table, const char *const *headings, size_t n);
void pmg_text_command(struct pmg_table *table, const struct pmg_result *result, size_t most_bytes);
void pmg_text_source(struct pmg_table *table, const struct pmg_result *result);
void pmg_text_warnings(struct pmg_table *table, const char *label, const struct pmg_result *result);

/* totals.c */

/* The metrics of each group, the events of one that has none, or the top-down tree. */
void pmg_text_headlines(struct pmg_text *text, const struct pmg_numbers *numbers);
/* The events that those leave out. A region's are shown only if the options ask for more. */
void pmg_text_events(struct pmg_text *text, const struct pmg_numbers *numbers);
bool pmg_text_shows_events(const struct pmg_text *text, const struct pmg_section *section);
/* Whether an earlier group has this metric too, with the same total. */
bool pmg_text_is_repeated(const struct pmg_numbers *numbers, size_t column);
/* Begins the title of a section's tables, and returns whether it has named a region. */
bool pmg_text_begin_title(struct pmg_text *text, const struct pmg_section *section);

/* parts.c: the values on each CPU, socket and box. */
void pmg_text_parts(struct pmg_text *text, const struct pmg_numbers *numbers,
		    struct pmg_span columns);

/* topdown.c */
void pmg_text_topdown(struct pmg_text *text, const struct pmg_numbers *numbers);

/* regions.c */
void pmg_text_regions(struct pmg_text *text, const struct pmg_result *result);
/* With -v, or if a region is short. Then it is a row of a label and a text. */
bool pmg_text_shows_empty_pair(const struct pmg_text *text, const struct pmg_result *result);
void pmg_text_empty_pair(struct pmg_text *text, struct pmg_table *table,
			 const struct pmg_result *result);

/* repeats.c */
void pmg_text_repeats(struct pmg_text *text, const struct pmg_result *result);
/* Adds one cell: the standard deviation as a share of the mean. */
void pmg_text_deviation_cell(struct pmg_table *table, const struct pmg_spread *spread);

/* phrases.c: a line of phrases, with commas between them. It starts empty, and is cut when full. */

struct pmg_phrases {
	char text[2 * PMG_PAGE_WIDTH];
};

__attribute__((format(printf, 2, 3))) void pmg_add_phrase(struct pmg_phrases *line,
							  const char *format, ...);

/* footer.c: the notes and warnings under a summary, as far as its screen has room for them. */

/* The marks by which one row cites its notes: "[1] [3]". It starts empty. */
struct pmg_marks {
	char text[32];
};

/* Starts with @text and @room alone, and ends with pmg_footer_print(). */
struct pmg_footer {
	struct pmg_text *text;
	size_t room; /* in lines */
	struct pmg_table *table;
	struct pmg_phrases left_out; /* the marks and kinds of what had no room */
	size_t n_unnamed; /* the warnings that had no room and have no kind, as a job's */
};

/* How many lines @words take when they are wrapped. */
size_t pmg_footer_lines(const char *words);
/* Adds the mark of @words to @marks, unless they are empty. */
void pmg_footer_cite(struct pmg_footer *footer, struct pmg_marks *marks, const char *words);
void pmg_footer_warn(struct pmg_footer *footer, const struct pmg_warning *warning);
void pmg_footer_print(struct pmg_footer *footer);

/* summary.c: unless it @is_alone, it leaves the description and the warnings to the caller. */
void pmg_text_summary(struct pmg_text *text, const struct pmg_result *result, bool is_alone);

/* job.c */
void pmg_text_job(struct pmg_text *text, const struct pmg_result *result);
