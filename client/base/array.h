/* Arrays that grow. One starts as NULL with a length of 0, and is released with free(). */
#pragma once

#include <stddef.h>

/*
 * Appends @more zeroed items to @array, raises its length @n, and yields the first of them. If
 * memory runs out it yields NULL and changes nothing. The room is the length rounded up to a power
 * of two, so the array must not be allocated in any other way. The length may be lowered freely.
 */
#define PMG_EXTEND(array, n, more) \
	((__typeof__(array))pmg_array_extend(&(array), &(n), more, sizeof(*(array))))
#define PMG_APPEND(array, n) PMG_EXTEND(array, n, 1)

void *pmg_array_extend(void *array, size_t *n, size_t more, size_t item_size);

/* A run of items in an array. */
struct pmg_span {
	size_t first, n;
};

static inline size_t pmg_span_end(struct pmg_span span)
{
	return span.first + span.n;
}

/* For qsort(): -1, 0 or 1. */
#define PMG_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
