/* What libpmusim-preload.so exports, besides its stand-ins for libc's signal functions. */
#pragma once

#include <stdbool.h>

/*
 * Tells the emulation that this process has mapped (1) or unmapped (-1) a hardware perf event.
 * With the rdpmc switch at 1, RDPMC works only while one is mapped. Find it with dlsym().
 */
void pmusim_perf_mapped(int change);

/* False if the host executes RDPRU itself, so that it would give the host's clocks. */
bool pmusim_answers_rdpru(void);

const char *__asan_default_options(void);
const char *__tsan_default_options(void);
