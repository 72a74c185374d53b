#include "client/marker/names.h"

#include <stdlib.h>

struct pmg_region *pmg_regions[NAME_SLOTS];
struct pmg_region *pmg_regions_by_index[PMG_MAX_REGIONS];

static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
static size_t n_regions;

static struct pmg_region *add(const char *name)
{
	struct name_key key = key_of_name(name);
	struct pmg_region *region, **slot = find_name(name, key, &region);

	if (region || key.length > PMG_MAX_REGION_NAME || n_regions == PMG_MAX_REGIONS)
		return region;
	region = calloc(1, sizeof(*region) + key.length + SHORT_NAME_SIZE);
	if (!region)
		return NULL;
	*region = (struct pmg_region){ n_regions++, key.length, key.head, key.tail };
	region->name_bits = key.length < SHORT_NAME_SIZE ? PMG_BITS(key.length, 0) : UINT32_MAX;
	memcpy(region->name, name, key.length + 1);
	pmg_regions_by_index[region->index] = region;
	__atomic_store_n(slot, region, __ATOMIC_RELEASE);
	return region;
}

struct pmg_region *pmg_region_add(const char *name)
{
	int saved_errno = errno;

	pmg_area(); /* which arranges for pmg_names_forked() */
	pthread_mutex_lock(&adding);
	struct pmg_region *region = add(name);
	pthread_mutex_unlock(&adding);
	if (!region)
		pmg_dropped();
	errno = saved_errno;
	return region;
}

void pmg_names_forked(void)
{
	pthread_mutex_init(&adding, NULL);
}

struct pmg_region *pmg_region_get(const char *name)
{
	return region_named(name);
}
