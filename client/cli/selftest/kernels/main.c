/* selftest-kernels KERNEL ROUNDS: the marked program that `pmugate selftest` measures. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

#include "client/cli/selftest/kernels/kernels.h"
#include "client/marker/area.h"
#include "client/pmugate-marker.h"

#define PAIRS_IN_BATCH 100

/* Prints the ticks of an empty pair in the fastest batch, which no interrupt has lengthened. */
static int time_pairs(struct pmg_region *region, uint64_t batches)
{
	uint64_t least = UINT64_MAX;

	while (batches--) {
		uint64_t start = pmg_ticks();
		for (int i = 0; i < PAIRS_IN_BATCH; i++)
			if (pmg_region_begin(region) < 0 || pmg_region_end(region) < 0)
				return EX_SOFTWARE;

		uint64_t ticks = pmg_ticks() - start;
		least = ticks < least ? ticks : least;
	}
	fprintf(stderr, "%" PRIu64 "\n", least / PAIRS_IN_BATCH);
	return 0;
}

static int usage(void)
{
	fputs("Usage: selftest-kernels KERNEL ROUNDS; it is run by 'pmugate selftest'\n", stderr);
	return EX_USAGE;
}

int main(int argc, char **argv)
{
	uint64_t rounds = argc == 3 ? strtoull(argv[2], NULL, 10) : 0;
	if (!rounds)
		return usage();

	struct pmg_region *region = pmg_region_get(KERNEL_REGION);
	if (strcmp(argv[1], "pairs") == 0)
		return time_pairs(region, rounds);

	const struct kernel *kernel = kernel_find(argv[1]);
	if (!kernel)
		return usage();

	const char *obstacle = kernel->prepare ? kernel->prepare() : NULL;
	if (obstacle) {
		fprintf(stderr, "%s\n", obstacle);
		return KERNEL_CANNOT_RUN;
	}
	pmg_region_begin(region);
	kernel->run(kernel, rounds);
	pmg_region_end(region);
	return 0;
}
