#include "client/result/notes.h"

/* clang-format off */
static const char *const texts[PMG_N_NOTES] = {
	[PMG_NOTE_UNLIKE_RUNS] = "the runs did not do the same work: their instructions differ by over 5%",
	[PMG_NOTE_LEFT_OUT_PAIRS] = "it may include the time of pairs that the threads' own counts leave out",
	[PMG_NOTE_OTHER_CHANNEL] = "a channel that was not counted is taken to carry as much as its neighbour, which is too much if it has no memory; --replay counts all channels",
	[PMG_NOTE_JOINS_RUNS] = "it joins counts from different runs",
	[PMG_NOTE_JOINS_SCOPES] = "it joins counts of the measured CPUs with counts that cover other CPUs too",
	[PMG_NOTE_MEAN_LEVEL] = "it is the average of the last readings",
	[PMG_NOTE_HIGHEST_PEAK] = "it is the highest of peaks that need not have come at one time",
	[PMG_NOTE_LACKS_RANKS] = "it leaves out the ranks that are missing or measured nothing",
	[PMG_NOTE_OUT_OF_RANGE] = "far outside 0 to 100 %: the formula does not fit this code, or its events were counted in different phases of the run",
};
/* clang-format on */

const char *pmg_note_name(enum pmg_note note)
{
	static const char *const names[PMG_N_NOTES] = {
		[PMG_NOTE_UNLIKE_RUNS] = "unlike_runs",
		[PMG_NOTE_LEFT_OUT_PAIRS] = "left_out_pairs",
		[PMG_NOTE_OTHER_CHANNEL] = "other_channel",
		[PMG_NOTE_JOINS_RUNS] = "joins_runs",
		[PMG_NOTE_JOINS_SCOPES] = "joins_scopes",
		[PMG_NOTE_OTHERS_BUSY] = "others_busy",
		[PMG_NOTE_FEW_CPUS] = "few_cpus",
		[PMG_NOTE_MEAN_LEVEL] = "mean_level",
		[PMG_NOTE_HIGHEST_PEAK] = "highest_peak",
		[PMG_NOTE_LACKS_RANKS] = "lacks_ranks",
		[PMG_NOTE_OUT_OF_RANGE] = "out_of_range",
	};

	return names[note];
}

const char *pmg_note_text(enum pmg_note note)
{
	return texts[note];
}

void pmg_append_note(struct pmg_arena *arena, struct pmg_number *number, const char *sentence)
{
	if (!*sentence)
		return;
	if (*number->note)
		number->note = pmg_arena_format(arena, "%s; %s", number->note, sentence);
	else
		number->note = sentence;
}

const char *pmg_fault_name(enum pmg_fault fault)
{
	static const char *const names[PMG_N_FAULTS] = {
		[PMG_FAULT_NONE] = "",
		[PMG_FAULT_ABSENT] = "absent",
		[PMG_FAULT_UNREACHABLE] = "unreachable",
		[PMG_FAULT_DEAD] = "dead",
		[PMG_FAULT_LOST] = "lost",
		[PMG_FAULT_HELD] = "held",
		[PMG_FAULT_OTHER_PASS] = "other-pass",
		[PMG_FAULT_TAMPERED] = "tampered",
		[PMG_FAULT_DENIED] = "denied",
		[PMG_FAULT_UNDEFINED] = "undefined",
		[PMG_FAULT_OTHERS_WORK] = "others-work",
		[PMG_FAULT_NO_PAIR] = "no-pair",
		[PMG_FAULT_OTHER_CHANNEL] = "other-channel",
	};

	return names[fault];
}
