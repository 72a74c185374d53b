/* A number with what is known of its truth. Formulas and results have no other kind. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "client/pmugate.h"

/* What kind of cause a reason tells of. Up to PMG_FAULT_DENIED these are enum wire_fault's. */
enum pmg_fault {
	PMG_FAULT_NONE, /* or not known, as in a file of release 0.1.0 */
	PMG_FAULT_ABSENT,
	PMG_FAULT_UNREACHABLE,
	PMG_FAULT_DEAD,
	PMG_FAULT_LOST,
	PMG_FAULT_HELD,
	PMG_FAULT_OTHER_PASS,
	PMG_FAULT_TAMPERED,
	PMG_FAULT_DENIED,
	PMG_FAULT_UNDEFINED,	 /* the formula has no value for its inputs */
	PMG_FAULT_OTHERS_WORK,	 /* the count is true, but it is not the command's */
	PMG_FAULT_NO_PAIR,	 /* no pair of markers counted it */
	PMG_FAULT_OTHER_CHANNEL, /* a neighbouring memory channel was counted in its place */
	PMG_N_FAULTS,
};

struct pmg_number {
	double value; /* has a meaning only if the status is ok or scaled */
	enum pmg_status status;
	double coverage; /* of a scaled value: the share of the time, or of the channels, counted */
	const char *reason; /* of one that is not ok; it is borrowed */
	uint64_t count;	    /* if @is_count: @value, with all its 64 bits */
	bool is_count;
	uint8_t fault;		      /* enum pmg_fault */
	uint16_t notes;		      /* a bit for each enum pmg_note */
	bool is_above, is_bottleneck; /* of a metric in the top-down tree */
	const char *note; /* all of its notes in words, once a result has been evaluated */
};

static inline bool pmg_has_number(const struct pmg_number *number)
{
	return number->status <= PMG_SCALED;
}

/* Whether its value is all that there is to say of it. */
static inline bool pmg_number_is_plain(const struct pmg_number *number)
{
	return number->status == PMG_OK && !*number->note && !number->is_above &&
	       !number->is_bottleneck;
}

static inline struct pmg_number pmg_number_exact(double value)
{
	return (struct pmg_number){ .value = value, .coverage = 1, .reason = "", .note = "" };
}

static inline struct pmg_number pmg_number_missing(enum pmg_status status, enum pmg_fault fault,
						   const char *reason)
{
	return (struct pmg_number){ .value = __builtin_nan(""),
				    .status = status,
				    .reason = reason,
				    .fault = fault,
				    .note = "" };
}

/*
 * Makes @number no better than @input, from which it derives: it gets the worse status with its
 * reason, the lower coverage, and the notes of both. Its value is left to the caller.
 */
void pmg_number_inherit(struct pmg_number *number, const struct pmg_number *input);
