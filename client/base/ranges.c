#include "client/base/ranges.h"

#include <stdio.h>
#include <string.h>

#include "client/base/array.h"
#include "client/base/error.h"

static int compare_numbers(const void *a, const void *b)
{
	unsigned x = *(const unsigned *)a, y = *(const unsigned *)b;

	return PMG_COMPARE(x, y);
}

char *pmg_format_ranges(const unsigned *numbers, size_t n)
{
	const size_t size = n * sizeof("4294967295") + 1;
	unsigned *sorted PMG_AUTO_FREE = calloc(n + 1, sizeof(*sorted));
	char *text = sorted ? calloc(size, 1) : NULL;
	if (!text || !n)
		return text;

	memcpy(sorted, numbers, n * sizeof(*sorted));
	qsort(sorted, n, sizeof(*sorted), compare_numbers);

	size_t length = 0;
	for (size_t i = 0; i < n; i++) {
		unsigned first = sorted[i];
		while (i + 1 < n && sorted[i + 1] - sorted[i] <= 1)
			i++;
		length += snprintf(text + length, size - length, "%s%u", length ? "," : "", first);
		if (sorted[i] != first)
			length += snprintf(text + length, size - length, "-%u", sorted[i]);
	}
	return text;
}
