/* Whether two sets of repeats differ by more than their noise, by Welch's t-test. */
#pragma once

#include "client/result/job.h"

/*
 * Equal runs are called different once in 40 times. With 5 runs on each side, a change of three
 * standard deviations is found about 19 times in 20.
 */
#define PMG_NOISE_LEVEL 0.025

/* The chance that noise alone sets the means so far apart. NaN unless each side has two runs. */
double pmg_chance_of_noise(const struct pmg_spread *a, const struct pmg_spread *b);
