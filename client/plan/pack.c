/*
 * Packs the events of one unit into passes. A bundle is the events of a ratio, or one event alone.
 * The hardest bundle goes first, into the pass that has most of it already. Then a search that
 * undoes those choices looks for a plan with a pass less, for as long as its budget lasts.
 */
#include <string.h>

#include "arch/extra.h"
#include "client/base/error.h"
#include "client/plan/pack.h"

/* Steps: such a problem has no quick exact answer, but those that people bring are small. */
#define SEARCH_BUDGET 30000

struct bundle {
	struct pmg_item_set set;
	unsigned freedom; /* of its most constrained event */
	unsigned load;	  /* general counters that it needs */
	/* The choice that stands: the pass, and how many events that lacked. */
	unsigned pass, n_added;
	bool placed;
};

struct packer {
	const struct pmg_plan_terms *terms;
	const struct pmg_unit *unit;
	struct pmg_item *items;
	struct bundle *bundles;
	size_t n_bundles;
	struct pmg_item_set passes[WIRE_MAX_PASSES];
	unsigned n_passes;
	long budget;
};

static uint32_t counters_of(const struct packer *p, unsigned item)
{
	return pmg_counters_for(p->unit, p->items[item].event->setting.config) &
	       ~pmg_held_counters(p->terms, p->unit);
}

static void add_bundle(struct packer *p, struct pmg_item_set set)
{
	struct bundle bundle = { set, UINT32_MAX };

	if (pmg_set_fit(p->terms, p->items, set, 0) != PMG_FIT_ALL)
		return;
	for (size_t i = 0; i < set.n; i++) {
		uint64_t config = p->items[set.members[i]].event->setting.config;
		uint32_t counters = counters_of(p, set.members[i]);
		unsigned freedom =
			2 * __builtin_popcount(counters) + !pmg_extras_used(p->unit, config);

		if (!(counters & ~PMG_GENERAL_COUNTERS))
			bundle.load += __builtin_popcount(pmg_footprint(p->unit, config, 0));
		bundle.freedom = freedom < bundle.freedom ? freedom : bundle.freedom;
	}
	p->bundles[p->n_bundles++] = bundle;
}

static int hardest_first(const void *left, const void *right)
{
	const struct bundle *a = left, *b = right;

	if (a->load != b->load)
		return a->load > b->load ? -1 : 1;
	if (a->freedom != b->freedom)
		return a->freedom < b->freedom ? -1 : 1;
	if (a->set.n != b->set.n)
		return a->set.n > b->set.n ? -1 : 1;
	for (size_t i = 0; i < a->set.n; i++)
		if (a->set.members[i] != b->set.members[i])
			return a->set.members[i] < b->set.members[i] ? -1 : 1;
	return 0;
}

/* Events that have only some counters between them need so many passes at least. */
static unsigned fewest_possible(const struct packer *p, struct pmg_item_set all)
{
	uint32_t *counters PMG_AUTO_FREE = calloc(all.n, sizeof(*counters));
	unsigned fewest = 1;

	for (size_t i = 0; counters && i < all.n; i++)
		counters[i] = counters_of(p, all.members[i]);
	for (size_t i = 0; counters && i < all.n; i++) {
		int instance = p->items[all.members[i]].event->instance;
		unsigned n = 0, room = __builtin_popcount(counters[i]);

		for (size_t j = 0; j < all.n; j++)
			n += counters[j] && !(counters[j] & ~counters[i]) &&
			     p->items[all.members[j]].event->instance == instance;
		if (room && (n + room - 1) / room > fewest)
			fewest = (n + room - 1) / room;
	}
	return fewest;
}

static void take_out(struct packer *p, unsigned pass, size_t n)
{
	struct pmg_item_set *set = &p->passes[pass];

	while (n--)
		p->items[set->members[--set->n]].passes &= ~PMG_BIT(pass);
	if (!set->n)
		p->n_passes = pass;
}

static bool put_in(struct packer *p, unsigned pass, struct pmg_item_set bundle)
{
	struct pmg_item_set *set = &p->passes[pass];
	size_t before = set->n;

	for (size_t i = 0; i < bundle.n; i++) {
		struct pmg_item *item = &p->items[bundle.members[i]];
		if (!(item->passes & PMG_BIT(pass)))
			set->members[set->n++] = bundle.members[i];
		item->passes |= PMG_BIT(pass);
	}
	p->budget--;
	p->n_passes += pass == p->n_passes;
	if (pmg_set_fit(p->terms, p->items, *set, before) == PMG_FIT_ALL)
		return true;
	take_out(p, pass, set->n - before);
	return false;
}

/* Moves @bundle to its next choice: passes that lack fewer of its events come first. */
static bool place_next(struct packer *p, struct bundle *bundle, unsigned limit)
{
	unsigned lacking[WIRE_MAX_PASSES] = { 0 }, n_added = 0, pass = 0;

	if (bundle->placed) {
		take_out(p, bundle->pass, bundle->n_added);
		bundle->placed = false;
		if (!bundle->n_added) /* it cost nothing there, so no other place is better */
			return false;
		n_added = bundle->n_added;
		pass = bundle->pass + 1;
	}

	unsigned n = p->n_passes < limit ? p->n_passes + 1 : limit;
	for (size_t i = 0; i < bundle->set.n; i++)
		for (unsigned j = 0; j < n; j++)
			lacking[j] += !(p->items[bundle->set.members[i]].passes & PMG_BIT(j));

	for (; n_added <= bundle->set.n; n_added++, pass = 0) {
		for (; pass < n; pass++) {
			if (lacking[pass] != n_added || !put_in(p, pass, bundle->set))
				continue;
			bundle->pass = pass;
			bundle->n_added = n_added;
			return bundle->placed = true;
		}
	}
	return false;
}

static void start_over(struct packer *p)
{
	while (p->n_passes)
		take_out(p, p->n_passes - 1, p->passes[p->n_passes - 1].n);
	for (size_t i = 0; i < p->n_bundles; i++)
		p->bundles[i].placed = false;
}

/* The budget limits only the undoing of choices, so a first attempt always runs to its end. */
static bool search(struct packer *p, unsigned limit)
{
	start_over(p);
	for (size_t i = 0; i < p->n_bundles;) {
		if (place_next(p, &p->bundles[i], limit))
			i++;
		else if (i-- == 0 || p->budget <= 0)
			return false;
	}
	return true;
}

/* Returns the number of passes, or 0. @best has a pass for each bundle. */
static unsigned find_best(struct packer *p, unsigned fewest, uint8_t *best)
{
	unsigned n_passes = 0;

	for (unsigned limit = WIRE_MAX_PASSES; limit >= fewest && search(p, limit);
	     limit = n_passes - 1) {
		if (!n_passes)
			p->budget = SEARCH_BUDGET;
		n_passes = p->n_passes ? p->n_passes : 1;
		for (size_t i = 0; i < p->n_bundles; i++)
			best[i] = (uint8_t)p->bundles[i].pass;
	}
	start_over(p);
	for (unsigned pass = 0; pass < n_passes; pass++)
		for (size_t i = 0; i < p->n_bundles; i++)
			if (best[i] == pass)
				put_in(p, pass, p->bundles[i].set);
	return n_passes;
}

/* An event with a fixed counter costs the others nothing, and is exact if it is in every pass. */
static void spread_fixed(struct packer *p, struct pmg_item_set all)
{
	for (size_t i = 0; i < all.n; i++)
		if (counters_of(p, all.members[i]) & ~PMG_GENERAL_COUNTERS)
			for (unsigned pass = 0; pass < p->n_passes; pass++)
				put_in(p, pass, (struct pmg_item_set){ &all.members[i], 1 });
}

int pmg_pack(const struct pmg_plan_terms *terms, struct pmg_item *items, struct pmg_item_set all,
	     const struct pmg_item_set *ratios, size_t n_ratios)
{
	struct bundle *bundles PMG_AUTO_FREE = calloc(all.n + n_ratios, sizeof(*bundles));
	uint8_t *best PMG_AUTO_FREE = calloc(all.n + n_ratios, 1);
	unsigned *members PMG_AUTO_FREE = calloc(all.n * WIRE_MAX_PASSES, sizeof(*members));
	if (!bundles || !best || !members)
		return -ENOMEM;

	struct packer p = { terms, &terms->pmu->units[items[all.members[0]].event->unit], items,
			    bundles };
	for (unsigned pass = 0; pass < WIRE_MAX_PASSES; pass++)
		p.passes[pass].members = members + pass * all.n;
	for (size_t i = 0; i < n_ratios; i++)
		add_bundle(&p, ratios[i]);
	for (size_t i = 0; i < all.n; i++) {
		items[all.members[i]].passes = 0;
		add_bundle(&p, (struct pmg_item_set){ &all.members[i], 1 });
	}
	qsort(bundles, p.n_bundles, sizeof(*bundles), hardest_first);

	unsigned n_passes = find_best(&p, fewest_possible(&p, all), best);
	if (!n_passes)
		return -E2BIG;
	spread_fixed(&p, all);
	for (size_t i = 0; i < all.n; i++)
		if (!items[all.members[i]].passes)
			items[all.members[i]].passes = 1;
	return (int)n_passes;
}
