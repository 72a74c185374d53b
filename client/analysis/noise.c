#include "client/analysis/noise.h"

#include <math.h>

#define STEPS 512
/* Means that differ by less than this share differ only in how they were rounded. */
#define ROUNDING 1e-12

/* The integral of cos(x)^@power from @from to pi/2, by Simpson's rule. */
static double integrate(double power, double from)
{
	double step = (M_PI_2 - from) / STEPS, sum = 0;

	for (int i = 0; i < STEPS; i++) {
		double x = from + i * step;

		sum += pow(fabs(cos(x)), power);
		sum += 4 * pow(fabs(cos(x + step / 2)), power);
		sum += pow(fabs(cos(x + step)), power);
	}
	return sum * step / 6;
}

/* With t = sqrt(degrees) tan(x), the density of Student's t is in proportion to a power of cos(x).
 */
static double both_tails(double t, double degrees)
{
	double power = fmax(degrees - 1, 0);

	return integrate(power, atan(t / sqrt(degrees))) / integrate(power, 0);
}

static double variance_of_mean(const struct pmg_spread *spread)
{
	return pow(pmg_spread_stddev(spread), 2) / (double)spread->n;
}

double pmg_chance_of_noise(const struct pmg_spread *a, const struct pmg_spread *b)
{
	if (a->n < 2 || b->n < 2)
		return NAN;

	double of_a = variance_of_mean(a), of_b = variance_of_mean(b);
	double distance = fabs(a->mean - b->mean), variance = of_a + of_b;
	if (distance <= ROUNDING * fabs(a->mean))
		return 1;
	if (variance == 0)
		return 0;

	double degrees = 1 / (pow(of_a / variance, 2) / (double)(a->n - 1) +
			      pow(of_b / variance, 2) / (double)(b->n - 1));
	return both_tails(distance / sqrt(variance), degrees);
}
