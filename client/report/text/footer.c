/* What stands under a summary. Each note or warning is shown whole, or else only named. */
#include <string.h>

#include "client/base/utf8.h"
#include "client/report/text/text.h"

/* Wrapping leaves the end of a line empty, so this is less than a line holds. */
#define BYTES_OF_A_LINE (PMG_PAGE_WIDTH - 21)
#define LEFT_OUT_BYTES_SHOWN (PMG_PAGE_WIDTH - 28)
#define MARK_SIZE 16

size_t pmg_footer_lines(const char *words)
{
	return 1 + strlen(words) / BYTES_OF_A_LINE;
}

static struct pmg_table *table_of(struct pmg_footer *footer)
{
	if (!footer->table)
		footer->table = pmg_table_new("lw");
	footer->text->failed |= !footer->table;
	return footer->table;
}

static void add_row(struct pmg_footer *footer, const char *label, const char *words,
		    const char *name)
{
	size_t n_lines = pmg_footer_lines(words);

	if (n_lines > footer->room) {
		if (*name)
			pmg_add_phrase(&footer->left_out, "%s", name);
		else
			footer->n_unnamed++;
		return;
	}
	footer->room -= n_lines;
	pmg_table_cell(table_of(footer), "%s", label);
	pmg_table_cell(footer->table, "%s", words);
}

void pmg_footer_cite(struct pmg_footer *footer, struct pmg_marks *marks, const char *words)
{
	size_t length = strlen(marks->text);
	char mark[MARK_SIZE];
	bool is_new;

	if (!*words)
		return;
	snprintf(mark, sizeof(mark), "[%u]", pmg_text_remark(footer->text, words, &is_new));
	if (is_new)
		add_row(footer, mark, words, mark);
	if (!strstr(marks->text, mark))
		snprintf(marks->text + length, sizeof(marks->text) - length, "%s%s",
			 length ? " " : "", mark);
}

void pmg_footer_warn(struct pmg_footer *footer, const struct pmg_warning *warning)
{
	add_row(footer, "Warning", warning->text, warning->kind);
}

void pmg_footer_print(struct pmg_footer *footer)
{
	struct pmg_phrases *left_out = &footer->left_out;

	if (footer->n_unnamed)
		pmg_add_phrase(left_out, "%zu warning%s", footer->n_unnamed,
			       footer->n_unnamed == 1 ? "" : "s");
	if (*left_out->text) {
		pmg_table_cell(table_of(footer), "Warning");
		pmg_table_cell(footer->table, "-v shows more: %.*s",
			       (int)pmg_utf8_prefix(left_out->text, LEFT_OUT_BYTES_SHOWN),
			       left_out->text);
	}
	if (footer->table)
		pmg_text_print(footer->text, PMG_TAKE(footer->table), 0);
}
