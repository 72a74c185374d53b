#include "client/base/array.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static size_t room_for(size_t n)
{
	if (n <= 1)
		return 1;
	return (size_t)1 << (64 - __builtin_clzll(n - 1));
}

void *pmg_array_extend(void *array, size_t *n, size_t more, size_t item_size)
{
	char *items;

	memcpy(&items, array, sizeof(items));
	if (more > SIZE_MAX / 2 - *n)
		return NULL;
	if (!items || *n + more > room_for(*n)) {
		items = reallocarray(items, room_for(*n + more), item_size);
		if (!items)
			return NULL;
		memcpy(array, &items, sizeof(items));
	}
	items += *n * item_size;
	*n += more;
	return memset(items, 0, more * item_size);
}
