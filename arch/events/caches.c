/* perf's names for caches and TLBs, with the encodings that Linux 6.12 gives them. */
#include <string.h>

#include "arch/events/xeon/xeon.h"

#define CACHE(models, name, config, ...) CORE(models, name, config, "", ##__VA_ARGS__)
#define OFFCORE EV(0xb7, 0x01)
#define NEW_OFFCORE EV(0x2a, 0x01)
#define LAKES (MESH | ICX)

/* clang-format off */
static const struct pmg_event_row intel_rows[] = {
	CACHE(EVERY_MODEL, "L1-dcache-loads", EV(0xd0, 0x81)),
	CACHE(EVERY_MODEL, "L1-dcache-stores", EV(0xd0, 0x82)),
	CACHE(XEON | ICX, "L1-dcache-load-misses", EV(0x51, 0x01)),
	CACHE(RAPIDS, "L1-dcache-load-misses", EV(0x24, 0xe1)),

	CACHE(FOREST, "L1-icache-loads", EV(0x80, 0x03)),
	CACHE(RING | FOREST, "L1-icache-load-misses", EV(0x80, 0x02)),
	CACHE(LAKES, "L1-icache-load-misses", EV(0x83, 0x02)),
	CACHE(RAPIDS, "L1-icache-load-misses", EV(0x24, 0xe4)),

	CACHE(RING | FOREST, "LLC-loads", OFFCORE, 0x10001),
	CACHE(RING | FOREST, "LLC-stores", OFFCORE, 0x10002),
	CACHE(HSX, "LLC-load-misses", OFFCORE, 0x3fb8400001),
	CACHE(HSX, "LLC-store-misses", OFFCORE, 0x3fb8400002),
	CACHE(BDX, "LLC-load-misses", OFFCORE, 0x1fbc000001),
	CACHE(BDX, "LLC-store-misses", OFFCORE, 0x1fbc000002),
	CACHE(FOREST, "LLC-load-misses", OFFCORE, 0x3f04000001),
	CACHE(FOREST, "LLC-store-misses", OFFCORE, 0x3f04000002),
	CACHE(LAKES, "LLC-loads", OFFCORE, 0x3fc0010001),
	CACHE(LAKES, "LLC-stores", OFFCORE, 0x3fc0010002),
	CACHE(LAKES, "LLC-load-misses", OFFCORE, 0x3ffc020001),
	CACHE(LAKES, "LLC-store-misses", OFFCORE, 0x3ffc020002),
	CACHE(RAPIDS, "LLC-loads", NEW_OFFCORE, 0x10001),
	CACHE(RAPIDS, "LLC-stores", NEW_OFFCORE, 0x3f3ffc0002),
	CACHE(RAPIDS, "LLC-load-misses", NEW_OFFCORE, 0x3fbfc00001),
	CACHE(RAPIDS, "LLC-store-misses", NEW_OFFCORE, 0x3f3fc00002),

	CACHE(EVERY_MODEL, "dTLB-loads", EV(0xd0, 0x81)),
	CACHE(EVERY_MODEL, "dTLB-stores", EV(0xd0, 0x82)),
	CACHE(RING, "dTLB-load-misses", EV(0x08, 0x01)),
	CACHE(RING, "dTLB-store-misses", EV(0x49, 0x01)),
	CACHE(LAKES | FOREST, "dTLB-load-misses", EV(0x08, 0x0e)),
	CACHE(LAKES | FOREST, "dTLB-store-misses", EV(0x49, 0x0e)),
	CACHE(RAPIDS, "dTLB-load-misses", EV(0x12, 0x0e)),
	CACHE(RAPIDS, "dTLB-store-misses", EV(0x13, 0x0e)),

	CACHE(RING, "iTLB-loads", EV(0x85, 0x60)),
	CACHE(MESH, "iTLB-loads", EV(0x85, 0x20)),
	CACHE(RING, "iTLB-load-misses", EV(0x85, 0x01)),
	CACHE(LAKES, "iTLB-load-misses", EV(0x85, 0x0e)),
	CACHE(RAPIDS, "iTLB-load-misses", EV(0x11, 0x0e)),
	CACHE(FOREST, "iTLB-load-misses", EV(0x81, 0x04)),

	CACHE(XEON | ICX | FOREST, "branch-loads", EV(0xc4, 0x00)),
	CACHE(XEON | ICX | FOREST, "branch-load-misses", EV(0xc5, 0x00)),
	CACHE(RAPIDS, "branch-loads", EV(0xc4, 0x04)),
	CACHE(RAPIDS, "branch-load-misses", EV(0xc5, 0x04)),

	CACHE(HSX, "node-loads", OFFCORE, 0x1f80400001),
	CACHE(HSX, "node-stores", OFFCORE, 0x1f80400002),
	CACHE(BDX, "node-loads", OFFCORE, 0x1f84000001),
	CACHE(BDX, "node-stores", OFFCORE, 0x1f84000002),
	CACHE(RING, "node-load-misses", OFFCORE, 0x1fb8000001),
	CACHE(RING, "node-store-misses", OFFCORE, 0x1fb8000002),
	CACHE(LAKES, "node-loads", OFFCORE, 0x1fc4000001),
	CACHE(LAKES, "node-stores", OFFCORE, 0x1fc4000002),
	CACHE(LAKES, "node-load-misses", OFFCORE, 0x1ff8000001),
	CACHE(LAKES, "node-store-misses", OFFCORE, 0x1ff8000002),
	CACHE(RAPIDS, "node-loads", NEW_OFFCORE, 0x10c000001),
	CACHE(RAPIDS, "node-load-misses", NEW_OFFCORE, 0x3fb3000001),
};

static const struct pmg_event_row amd_rows[] = {
	CACHE(EVERY_MODEL, "L1-dcache-loads", EV(0x40, 0x00)),
	CACHE(EVERY_MODEL, "L1-dcache-load-misses", EV(0x60, 0xc8)),
	CACHE(EVERY_MODEL, "L1-dcache-prefetches", EV(0x5a, 0xff)),
	CACHE(EVERY_MODEL, "L1-icache-loads", EV(0x80, 0x00)),
	CACHE(EVERY_MODEL, "L1-icache-load-misses", EV(0x81, 0x00)),
	CACHE(EVERY_MODEL, "dTLB-loads", EV(0x45, 0xff)),
	CACHE(EVERY_MODEL, "dTLB-load-misses", EV(0x45, 0xf0)),
	CACHE(EVERY_MODEL, "iTLB-loads", EV(0x84, 0x00)),
	CACHE(EVERY_MODEL, "iTLB-load-misses", EV(0x85, 0xff)),
	CACHE(EVERY_MODEL, "branch-loads", EV(0xc2, 0x00)),
	CACHE(EVERY_MODEL, "branch-load-misses", EV(0xc3, 0x00)),
};
/* clang-format on */

const struct pmg_event_table pmg_caches_intel = { PMG_TABLE(intel_rows) };
const struct pmg_event_table pmg_caches_amd = { PMG_TABLE(amd_rows) };

bool pmg_cache_events_are_known(const struct pmg_model *model)
{
	return pmg_catalog_of(model)->caches != NULL;
}

const struct pmg_event_row *pmg_cache_event_find(const struct pmg_model *model, const char *name)
{
	const struct pmg_catalog *catalog = pmg_catalog_of(model);

	for (size_t i = 0; catalog->caches && i < catalog->caches->n_rows; i++) {
		const struct pmg_event_row *row = &catalog->caches->rows[i];

		if ((row->models & catalog->model_bit) && strcmp(row->name, name) == 0)
			return row;
	}
	return NULL;
}
