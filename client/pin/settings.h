/* What `pmugate stat -C` and the library that it preloads agree on. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <strings.h>

#include "arch/unit.h"

#define PIN_CPUS_VARIABLE "PMUGATE_PIN_CPUS" /* numbers joined by commas, in the order of -C */
#define PIN_SKIP_VARIABLE "PMUGATE_PIN_SKIP" /* --skip in hex, or empty */
#define PIN_PID_VARIABLE "PMUGATE_PIN_PID"   /* the command's own process */

/* ASan insists on being loaded first, lest its malloc be replaced. We leave malloc alone. */
#define PIN_ASAN_OPTIONS "verify_asan_link_order=0"

/* Whether the user has told the OpenMP runtime to bind its threads itself. */
static inline bool pin_openmp_binds(void)
{
	static const struct {
		const char *name, *off;
	} variables[] = {
		{ "OMP_PLACES", "" },
		{ "OMP_PROC_BIND", "false" },
		{ "GOMP_CPU_AFFINITY", "" },
		{ "KMP_AFFINITY", "disabled" },
	};

	for (size_t i = 0; i < PMG_COUNT(variables); i++) {
		const char *value = getenv(variables[i].name);
		if (value && *value && strcasecmp(value, variables[i].off) != 0)
			return true;
	}
	return false;
}
