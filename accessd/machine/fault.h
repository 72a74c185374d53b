/* Why a value is not a number. */
#pragma once

#include "accessd/base.h"

/* Each has a row in the table of fault.c. Their order means nothing. */
enum fault {
	FAULT_NONE,
	/* The device */
	FAULT_LACKING,
	FAULT_PHANTOM,
	FAULT_NOT_FOUND,
	FAULT_NO_INSTANCE,
	FAULT_NOT_OFFERED,
	FAULT_TOO_FEW,
	FAULT_NO_CHANNEL,
	FAULT_UNKNOWN_CHANNELS,
	FAULT_UNREAL_NUMA,
	FAULT_ODD_CACHE,
	FAULT_DRAM_ENERGY,
	FAULT_DEAD_TABLE,
	FAULT_NO_SOCKET,
	FAULT_BAD_TABLE,
	FAULT_NO_MMIO,
	FAULT_NO_IOMEM,
	FAULT_SWITCHED_OFF,
	FAULT_NO_DRIVER,
	FAULT_FILE_MODE,
	FAULT_NO_RAWIO,
	FAULT_NO_SYS_ADMIN,
	FAULT_LOCKDOWN,
	FAULT_WRITES_OFF,
	FAULT_OFFLINE,
	/* The unit */
	FAULT_REJECTED,
	FAULT_ALL_ONES,
	FAULT_DROPS_WRITES,
	FAULT_STAYS_FROZEN,
	FAULT_NO_TICKS,
	FAULT_READS_ZERO,
	FAULT_NO_READING,
	FAULT_SATURATED,
	FAULT_LATE,
	/* Neighbours */
	FAULT_WATCHDOG,
	FAULT_HELD_OUTSIDE,
	FAULT_RESCTRL,
	FAULT_NO_MOUNTS,
	FAULT_ASSIGNMENT_MODE,
	FAULT_REDEFINED,
	FAULT_NO_RMID,
	FAULT_RMID_CAP,
	FAULT_NO_ROOM,
	FAULT_PAUSED,
	FAULT_OTHER_PASS,
	FAULT_GAP,
	FAULT_REWRITTEN,
	FAULT_TAKEN,
	FAULT_DISABLED,
	FAULT_FROZEN,
	FAULT_ZEROED,
	FAULT_LEAKED_INTO,
	/* The caller */
	FAULT_NO_GRANT,
	FAULT_REVOKED,
	FAULT_LEFT_CPUSET,
	FAULT_CALLER_GONE,
	FAULT_NOT_ALONE,
	FAULT_JOB_ARRIVED,
	FAULT_ENDED,
	N_FAULTS,
};

/* A fault, and all that its text depends on. It has no padding, so memcmp() compares two. */
struct cause {
	const struct pmg_unit *unit;
	uint16_t instance, fault, counter;
	uint16_t grants; /* that are missing */
};

enum wire_fault fault_code(enum fault fault);
enum wire_status fault_status(enum fault fault);

/* Whether it may go away by itself, so that a background lease should try again later. */
bool fault_passes(enum fault fault);

/* Whether a box that the chip lacks could fail in this way, unlike one that we cannot reach. */
bool fault_fits_phantom(enum fault fault);

/* What to answer if nothing at all can be measured because of it. */
enum wire_result fault_result(enum fault fault);

/* Of several faults, the answer is the one that the caller can most easily mend: the highest. */
unsigned fault_rank(enum fault fault);

enum fault fault_of_doubt(enum pmg_doubt doubt);

#define CAUSE_TEXT_SIZE 256
const char *cause_text(const struct cause *cause, char text[CAUSE_TEXT_SIZE]);

/* As refuse(), for a request of which nothing can be measured because of @cause. */
enum wire_result refuse_for(struct refusal *why, const struct cause *cause);
