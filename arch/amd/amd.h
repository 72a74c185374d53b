/* AMD's Zen generations. */
#pragma once

#include "arch/rdt.h"

extern const struct pmg_model pmg_zen1, pmg_zen2, pmg_zen3, pmg_zen4, pmg_zen5;

/* Bits 11:8 of an event's code go to bits 35:32 of the control, and on Zen 4 bits 13:12 follow. */
#define AMD_EVENT(code, umask)                                                  \
	(PMG_EVENT((code)&0xff, (umask)&0xff) | (uint64_t)((code) >> 8) << 32 | \
	 (uint64_t)((umask) >> 8) << 24)
#define AMD_CODE_BITS AMD_EVENT(0xfff, 0)

void pmg_amd_adapt(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader);
void pmg_amd_locate(struct pmg_location *location, const struct pmg_machine_reader *reader);
size_t pmg_amd_count_channels(const struct pmg_unit *unit, const struct pmg_machine_reader *reader);
