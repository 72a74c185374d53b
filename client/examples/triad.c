/*
 * Regions in each thread of an OpenMP program.
 *
 *	cc -O2 -fopenmp triad.c -o triad $(pkg-config --cflags --libs pmugate-marker)
 *	pmugate stat -m -C 0-3 -g MEM -- ./triad
 */
#include <pmugate-marker.h>
#include <stdio.h>

#define N 1000000
#define ROUNDS 10

static double a[N], b[N], c[N];

int main(void)
{
	struct pmg_region *triad = PMG_REGION_GET("triad");

#pragma omp parallel
	{
		PMG_BEGIN("fill");
#pragma omp for
		for (int i = 0; i < N; i++) {
			b[i] = 1;
			c[i] = 2;
		}
		PMG_END("fill");

		for (int round = 0; round < ROUNDS; round++) {
			PMG_REGION_BEGIN(triad);
#pragma omp for
			for (int i = 0; i < N; i++)
				a[i] += b[i] + 3 * c[i];
			PMG_REGION_END(triad);
		}
	}
	printf("%g\n", a[N - 1]);
	return 0;
}
