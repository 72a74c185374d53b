/* Writes CSV, quoted as in RFC 4180. It allocates nothing, so only the stream can fail. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Starts with @out alone. */
struct pmg_csv {
	FILE *out;
	bool needs_comma;
};

/*
 * Text stays text: what a spreadsheet would run as a formula gets a ' in front, and each byte of a
 * control character but tab and newline becomes \xNN. Invalid UTF-8 becomes U+FFFD.
 */
void pmg_csv_text(struct pmg_csv *csv, const char *text);
void pmg_csv_unsigned(struct pmg_csv *csv, uint64_t number);
/* A number that is not finite leaves the field empty. */
void pmg_csv_real(struct pmg_csv *csv, double number);
void pmg_csv_skip(struct pmg_csv *csv, unsigned n_fields);
/* Fields that need no quotes, with the commas between them. */
void pmg_csv_fields(struct pmg_csv *csv, const char *fields);
void pmg_csv_end_row(struct pmg_csv *csv);
