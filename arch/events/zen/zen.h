/* Zen 1 to Zen 5. Rows have Linux's names, in lower case, or else LIKWID's. */
#pragma once

#include "arch/amd/amd.h"
#include "arch/events/tables.h"

#define ZEN(n) (1U << (n))
#define ZENS(first, last) (2 * ZEN(last) - ZEN(first))
#define FROM(first) ZENS(first, 5)

#define AMD AMD_EVENT

extern const struct pmg_event_table pmg_zen_pipeline, pmg_zen_memory, pmg_zen_shared, pmg_zen_zen3;
extern const struct pmg_event_alias pmg_aliases_zen[];
extern const struct pmg_import_layout pmg_zen_layouts[];
extern const struct pmg_libpfm_unit pmg_zen_libpfm_units[];
extern const struct pmg_synonym pmg_zen_synonyms[];

/* A row or an alias for each DRAM channel or link. */
#define EACH_OF_4(row) row(0), row(1), row(2), row(3)
#define EACH_OF_6(row) EACH_OF_4(row), row(4), row(5)
#define EACH_OF_8(row) EACH_OF_6(row), row(6), row(7)
#define EACH_OF_12(row) EACH_OF_8(row), row(8), row(9), row(10), row(11)
