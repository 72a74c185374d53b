/* What tables and timelines share. Neither has room for a status, so stderr tells it. */
#pragma once

#include "client/cli/perfctr/perfctr.h"
#include "client/sheet/sheet.h"

/* One group of the whole run or of a region, on its way out. */
struct page {
	const struct measure_request *request;
	struct perfctr *options;
	FILE *out;
	const struct pmg_result *result;
	const struct pmg_section *region; /* or NULL */
	struct sheet sheet;
	size_t n_fields; /* of each line of CSV */
};

/* Makes the sheet of each group in turn, and has @print write it. Returns 0 or -ENOMEM. */
int page_each_group(struct page *page, int (*print)(struct page *page));

/* Prints a message once, however many CPUs, regions and samples it holds for. */
__attribute__((format(printf, 2, 3))) void page_tell(struct perfctr *options, const char *format,
						     ...);
/* Tells why cells have no number, which are scaled, and their notes. */
void page_tell_of_rows(const struct page *page, const struct sheet_rows *rows);

/* samples.c: tells the statuses, notes and warnings of the whole run. Returns 0 or -ENOMEM. */
int page_end_timeline(struct page *page);

/* A long double holds every count exactly; it is NaN where there is no number. */
long double page_number(const struct pmg_number *value);
long double page_cell(const struct sheet_row *row, size_t column);
