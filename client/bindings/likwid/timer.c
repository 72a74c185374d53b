/* LIKWID's timer. It needs no daemon. */
#include <math.h>

#include "client/bindings/likwid/likwid.h"
#include "client/marker/clocks.h"
#include "client/marker/instructions.h"

#define CALIBRATION_US 20000

static uint64_t ticks_per_second(void)
{
	static uint64_t known;
	uint64_t rate = __atomic_load_n(&known, __ATOMIC_RELAXED);
	uint64_t first_ticks, first_ns, ticks, ns;

	if (rate)
		return rate;
	pmg_clocks_read(&first_ticks, &first_ns);
	for (int left = CALIBRATION_US; left > 0;)
		left = timer_sleep(left);
	pmg_clocks_read(&ticks, &ns);
	if (ns > first_ns)
		rate = (uint64_t)((double)(ticks - first_ticks) * 1e9 / (double)(ns - first_ns));
	__atomic_store_n(&known, rate, __ATOMIC_RELAXED);
	return rate;
}

void timer_init(void)
{
	ticks_per_second();
}

void timer_finalize(void)
{
}

/* The fences keep the timed code between the two readings. */
void timer_start(TimerData *timer)
{
	FENCE();
	timer->start.int64 = pmg_ticks();
	FENCE();
}

void timer_stop(TimerData *timer)
{
	FENCE();
	timer->stop.int64 = pmg_ticks();
}

void timer_reset(TimerData *timer)
{
	*timer = (TimerData){ 0 };
}

uint64_t timer_printCycles(const TimerData *timer)
{
	return timer->stop.int64 < timer->start.int64 ? 0 : timer->stop.int64 - timer->start.int64;
}

double timer_print(const TimerData *timer)
{
	uint64_t rate = ticks_per_second();

	if (!rate || timer->stop.int64 < timer->start.int64)
		return NAN;
	return (double)timer_printCycles(timer) / (double)rate;
}

uint64_t timer_getCycleClock(void)
{
	const CpuInfo *cpu = get_cpuInfo();

	return cpu && cpu->clock ? cpu->clock : ticks_per_second();
}

uint64_t timer_getCpuClock(void)
{
	return timer_getCycleClock();
}

uint64_t timer_getBaseline(void)
{
	return 0;
}

int timer_sleep(unsigned long microseconds)
{
	struct timespec time = { (time_t)(microseconds / 1000000),
				 (long)(microseconds % 1000000 * 1000) };

	if (clock_nanosleep(CLOCK_MONOTONIC, 0, &time, &time) != EINTR)
		return 0;
	if (time.tv_sec >= INT_MAX / 1000000)
		return INT_MAX;
	return (int)(time.tv_sec * 1000000 + time.tv_nsec / 1000);
}
