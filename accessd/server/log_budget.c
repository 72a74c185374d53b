#include "accessd/server/log_budget.h"

#include "accessd/device.h"

/* 20 lines a second, after a burst of 400. */
#define LINE_COST (50 * MILLISECOND)
#define LINE_BURST (400 * LINE_COST)

bool log_affords(struct log_budget *budget)
{
	uint64_t now = now_ns();

	if (budget->spent_until > now + LINE_BURST) {
		budget->dropped++;
		return false;
	}
	budget->spent_until = later(budget->spent_until, now) + LINE_COST;
	if (budget->dropped)
		log_line("%lu lines like the next came too fast to log", budget->dropped);
	budget->dropped = 0;
	return true;
}
