/* What one counter showed in one pass, and the arithmetic that comes before any evaluation. */
#pragma once

#include "client/result/schema.h"

struct pmg_reading {
	uint32_t column;
	uint32_t place; /* the one that shows the values of the counter's domain */
	uint16_t instance;
	uint8_t pass;
	uint8_t counter; /* its number in the unit; known only to a live result */

	uint8_t status; /* PMG_OK if @raw holds, even for only a part of the time */
	uint8_t fault;	/* enum pmg_fault, for @reason */
	uint16_t notes;
	bool is_lacking;     /* it adds 0 to a sum: the chip lacks it, or no pair counted it */
	bool is_interrupted; /* it lost its counter for a while */
	bool is_plain_slots; /* top-down slots that nothing resets, so rdpmc can read them */
	const char *reason;  /* for the status, or for what it missed of the time; never NULL */
	const char *counter_name;

	uint64_t raw;			 /* neither extrapolated nor turned into joules */
	double scale;			 /* of one raw count; 0 for plain counts */
	uint64_t enabled_ns, running_ns; /* their ratio extrapolates @raw */
	uint64_t wall_ns; /* that rates are over; perf's @enabled_ns is its threads' time */
	uint64_t end_ns;  /* by the daemon's clock; 0 if it is not known */
	/* Unless @tally is 0, it alone counted all of @raw, and its running total is now @total. */
	uint64_t tally, total;
};

/* By column, place, instance and pass: the order of a section. It is fit for qsort(). */
int pmg_compare_readings(const void *a, const void *b);

/* Takes its count away, and leaves its time. */
void pmg_reading_withhold(struct pmg_reading *reading, enum pmg_status status, enum pmg_fault fault,
			  const char *reason);

/* The one place that extrapolates. */
struct pmg_number pmg_reading_number(const struct pmg_reading *reading,
				     const struct pmg_column *column);

/*
 * The @n readings of one box in its passes, as one. Only those in the set @passes are taken, or all
 * if it has none of them. With @is_replay each pass is a whole run, so the first one serves.
 */
struct pmg_reading pmg_add_passes(const struct pmg_reading *readings, size_t n, uint64_t passes,
				  const struct pmg_column *column, bool is_replay);

/* Makes @reading that of the interval since @before, an earlier one of the same counter. */
void pmg_reading_subtract(struct pmg_reading *reading, const struct pmg_reading *before,
			  const struct pmg_column *column);

/* The reverse: makes @reading start where @before, that of the interval before it, did. */
void pmg_reading_add(struct pmg_reading *reading, const struct pmg_reading *before,
		     const struct pmg_column *column);
