/* What libpmusim-clock.so offers to the tests' own programs. */
#pragma once

/*
 * From now on, this process reads the machine's time from its clocks and from the TSC. The symbol
 * is NULL without the library.
 */
__attribute__((weak, visibility("default"))) void pmusim_use_clock(void);
