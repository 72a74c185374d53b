/*
 * The windows are taken by their ends. Each first uses the time that earlier ones have been given
 * within its bounds. What it still lacks is put as late as possible, where later ones can share it.
 */
#include "client/result/time.h"

#include "client/base/array.h"
#include "client/base/error.h"

/* Time that has been given out. The intervals are in order, and do not touch. */
struct interval {
	int64_t start, end;
	int64_t given_before; /* in all earlier intervals */
};

struct given {
	struct interval *intervals;
	size_t n;
};

static int compare_ends(const void *a, const void *b)
{
	return PMG_COMPARE(((const struct pmg_window *)a)->last_ns,
			   ((const struct pmg_window *)b)->last_ns);
}

static int64_t given_in_all(const struct given *given)
{
	if (!given->n)
		return 0;

	const struct interval *last = &given->intervals[given->n - 1];
	return last->given_before + (last->end - last->start);
}

static int64_t given_since(const struct given *given, int64_t time)
{
	size_t low = 0, high = given->n;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (given->intervals[middle].end <= time)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == given->n)
		return 0;

	const struct interval *first = &given->intervals[low];
	int64_t cut_off = time > first->start ? time - first->start : 0;
	return given_in_all(given) - first->given_before - cut_off;
}

/* Gives out @lacking more, backwards from @end and around what is given already. */
static void give(struct given *given, int64_t end, int64_t lacking)
{
	int64_t start = end;

	while (given->n && start - given->intervals[given->n - 1].end <= lacking) {
		const struct interval *last = &given->intervals[--given->n];

		lacking -= start - last->end;
		start = last->start;
	}
	given->intervals[given->n] = (struct interval){ start - lacking, end, given_in_all(given) };
	given->n++;
}

int64_t pmg_time_of_windows(struct pmg_window *windows, size_t n)
{
	struct interval *intervals PMG_AUTO_FREE = calloc(n + 1, sizeof(*intervals));
	struct given given = { intervals };

	if (!intervals)
		return -1;
	if (n > 1)
		qsort(windows, n, sizeof(*windows), compare_ends);
	for (const struct pmg_window *window = windows; window < windows + n; window++) {
		int64_t first = window->last_ns - window->length_ns;

		if (window->first_ns < first)
			first = window->first_ns;
		int64_t lacking = window->length_ns - given_since(&given, first);
		if (lacking > 0)
			give(&given, window->last_ns, lacking);
	}
	return given_in_all(&given);
}
