/* What to know before using a number. A number has a set of notes, so none replaces another. */
#pragma once

#include "client/base/arena.h"
#include "client/formula/number.h"

enum pmg_note {
	/* A reading can have these. */
	PMG_NOTE_UNLIKE_RUNS,
	PMG_NOTE_LEFT_OUT_PAIRS,
	PMG_NOTE_OTHER_CHANNEL, /* its count is that of a neighbouring memory channel */
	PMG_N_READING_NOTES,

	PMG_NOTE_JOINS_RUNS = PMG_N_READING_NOTES,
	PMG_NOTE_JOINS_SCOPES,
	PMG_NOTE_OTHERS_BUSY,
	PMG_NOTE_FEW_CPUS,
	PMG_NOTE_MEAN_LEVEL,
	PMG_NOTE_HIGHEST_PEAK,
	PMG_NOTE_LACKS_RANKS,
	PMG_NOTE_OUT_OF_RANGE,
	PMG_N_NOTES,
};

#define PMG_NOTE_BIT(note) ((uint16_t)(1U << (note)))

/* The word by which a stored reading, or a merged file's number, names a note. */
const char *pmg_note_name(enum pmg_note note);

/* The note's sentence; NULL if that has figures in it, which the evaluation then supplies. */
const char *pmg_note_text(enum pmg_note note);

/* Adds @sentence, unless it is empty, to those in @number->note. */
void pmg_append_note(struct pmg_arena *arena, struct pmg_number *number, const char *sentence);

/* The word by which JSON names a fault; empty for PMG_FAULT_NONE. */
const char *pmg_fault_name(enum pmg_fault fault);
