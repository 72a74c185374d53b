/*
 * The firmware's discovery tables, from Sapphire Rapids on. They say where we are to write, so an
 * entry must look like the box that we expect, and lie where such a box can. A socket may have
 * several tables, and a table has empty entries amid the others.
 */
#include "arch/machine/finder.h"

#define USUAL_FUNCTION 0x09a7
#define VENDOR_CAPABILITY 0x23
#define LAST_BAR 5
#define FIRST_CAPABILITY 0x34 /* the register that points at it */
#define EXPRESS_CAPABILITY 0x10
#define INTEGRATED_ENDPOINT 9

/* The uncore's MSRs; a function's space past its header; and memory above the first megabyte. */
static const struct {
	enum pmg_access access;
	uint64_t first, end;
} spaces[] = {
	{ PMG_ACCESS_MSR, 0x2000, 0x4000 },
	{ PMG_ACCESS_MMIO, PMG_BIT(20), PMG_BIT(52) },
	{ PMG_ACCESS_PCI, 0x100, 0x1000 },
};

struct entry {
	unsigned space; /* of spaces[], or 3 */
	unsigned n_counters, bits, controls, counters;
	uint64_t address;
	unsigned type;
};

struct walk {
	struct pmg_pmu *pmu;
	struct pmg_unit *unit;
	const struct pmg_bus_reader *reader;
	struct pmg_findings *found;
	int socket;
	uint32_t freeze;
};

static bool is_empty(const uint64_t words[3])
{
	return !words[0] || !words[1] || words[0] == UINT64_MAX || words[1] == UINT64_MAX ||
	       words[2] == UINT64_MAX;
}

static struct entry decode(const uint64_t words[3])
{
	return (struct entry){ .space = words[0] >> 62,
			       .n_counters = words[0] & 0xff,
			       .controls = words[0] >> 8 & 0xff,
			       .bits = words[0] >> 16 & 0xff,
			       .counters = words[0] >> 24 & 0xff,
			       .address = words[1],
			       .type = words[2] & 0xffff };
}

struct range {
	uint64_t first, end;
};

static bool overlap(struct range a, struct range b)
{
	return a.first < b.end && b.first < a.end;
}

static struct range range_of(uint64_t first, unsigned count, unsigned step)
{
	return (struct range){ first, first + (uint64_t)count * step };
}

/* How far the registers that we would use reach past the box's control; 0 if two coincide. */
static unsigned span_of(const struct pmg_unit *unit, const struct entry *entry)
{
	const struct pmg_bank *bank = &unit->banks[0], *clock = &unit->banks[1];
	unsigned count = entry->n_counters < bank->count ? entry->n_counters : bank->count;
	const struct range parts[] = {
		range_of(entry->controls, count, bank->control.step),
		range_of(entry->counters, count, bank->value.step),
		range_of(clock->control.base, clock->count, bank->control.step),
		range_of(clock->value.base, clock->count, bank->value.step),
	};
	unsigned span = 0;

	for (size_t i = 0; i < PMG_COUNT(parts); i++) {
		for (size_t j = 0; j < i; j++)
			if (overlap(parts[i], parts[j]))
				return 0;
		span = parts[i].end > span ? parts[i].end : span;
	}
	return span;
}

static bool is_sound(const struct pmg_unit *unit, const struct entry *entry)
{
	const struct pmg_bank *bank = &unit->banks[0];
	unsigned span = span_of(unit, entry);
	uint64_t at = unit->access == PMG_ACCESS_PCI ? entry->address & 0xfff : entry->address;

	if (entry->space >= PMG_COUNT(spaces) || spaces[entry->space].access != unit->access)
		return false;
	if (!span || span > PMG_WINDOW || at < spaces[entry->space].first ||
	    at > spaces[entry->space].end - span)
		return false;
	if (at % bank->value.step || entry->counters % bank->value.step ||
	    entry->controls % bank->control.step)
		return false;
	return entry->n_counters && entry->bits >= 44 && entry->bits <= 64;
}

/* Whether @msrs are those of a box that is sure to be there, and that no table tells of. */
static bool is_another_units(const struct pmg_pmu *pmu, struct range msrs)
{
	for_each_unit (unit, pmu) {
		const struct pmg_bank *bank = &unit->banks[0];
		if (pmg_unit_needs_finding(unit) || !unit->box_freeze.frozen)
			continue;
		for (unsigned i = 0; i + unit->n_doubtful < pmg_unit_instances(unit); i++) {
			uint32_t offset = pmg_site_of(unit, i).offset;
			if (overlap(msrs,
				    (struct range){ offset + unit->box_freeze.address,
						    offset + bank->value.base + bank->count }))
				return true;
		}
	}
	return false;
}

/* A box that shares registers with another would count that one's events as its own. */
static bool is_taken(const struct walk *walk, const struct pmg_finding *box, unsigned span)
{
	bool is_msr = walk->unit->access == PMG_ACCESS_MSR;
	struct range own = range_of(is_msr ? box->site.offset : box->address, 1, span);

	for (size_t i = 0; i < walk->found->n; i++) {
		const struct pmg_finding *other = &walk->found->boxes[i];
		struct range its = range_of(is_msr ? other->site.offset : other->address, 1, span);
		if ((!is_msr || other->socket == box->socket) && its.first != own.first &&
		    overlap(own, its))
			return true;
	}
	return is_msr && is_another_units(walk->pmu, own);
}

/* The first entry gives the unit its layout, and the others must have the same. */
static bool adopt_layout(struct walk *walk, const struct entry *entry)
{
	struct pmg_bank *bank = &walk->unit->banks[0];

	if (!walk->found->n) {
		bank->control.base = entry->controls;
		bank->value.base = entry->counters;
		bank->bits = entry->bits;
	}
	if (entry->n_counters < bank->count)
		walk->unit->counters &= ~PMG_BITS(bank->count - 1, entry->n_counters);
	return bank->control.base == entry->controls && bank->value.base == entry->counters &&
	       bank->bits == entry->bits;
}

static const struct pmg_pci_function *function_at(const struct pmg_bus_reader *reader,
						  uint64_t address)
{
	for_each_intel_function (it, reader)
		if (it->segment == (address >> 28 & 7) && it->bus == (address >> 20 & 0xff) &&
		    it->slot == (address >> 15 & 0x1f) && it->function == (address >> 12 & 7))
			return it;
	return NULL;
}

/* Box ids have gaps, and start again in each table, so instances are numbered as they come. */
static enum pmg_search add_entry(struct walk *walk, const struct entry *entry)
{
	struct pmg_finding box = { walk->socket, .site.freeze = walk->freeze };
	struct pmg_findings *found = walk->found;

	if (!is_sound(walk->unit, entry) || !adopt_layout(walk, entry))
		return PMG_SEARCH_BAD_TABLE;
	for (size_t i = 0; i < found->n; i++)
		box.instance += found->boxes[i].socket == box.socket;
	if (walk->unit->access == PMG_ACCESS_MSR)
		box.site.offset = entry->address;
	else
		box.address = entry->address;
	if (walk->unit->access == PMG_ACCESS_PCI) {
		box.function = function_at(walk->reader, entry->address);
		if (!box.function && walk->unit->lists_absent)
			return PMG_SEARCH_DONE;
		box.address &= PMG_BITS(30, 0);
		box.site.offset = entry->address & 0xfff;
	}
	if (is_taken(walk, &box, span_of(walk->unit, entry)))
		return PMG_SEARCH_BAD_TABLE;

	enum pmg_search result = pmg_findings_add(found, box);
	return !result && found->boxes[found->n - 1].instance >= walk->unit->n_instances
		       ? PMG_SEARCH_BAD_TABLE
		       : result;
}

/* Where a model does not fix the freeze, a table's boxes have its own, and the others the first. */
static void adopt_freeze(struct walk *walk, const struct entry *global)
{
	bool usable = global->space == 0 && global->address >= spaces[0].first &&
		      global->address < spaces[0].end;

	walk->freeze = 0;
	for (const struct pmg_unit *const *table = walk->pmu->model->units; *table && usable;
	     table++) {
		struct pmg_freeze *freeze = &walk->pmu->units[(*table)->id].socket_freeze;
		if (!(*table)->socket_freeze.frozen || (*table)->socket_freeze.address)
			continue;
		walk->freeze = global->address;
		freeze->address = freeze->address ? freeze->address : global->address;
	}
}

/* Whether the function is a part of a CPU, and not of a card. */
static bool is_integrated(const struct pmg_bus_reader *reader,
			  const struct pmg_pci_function *function)
{
	uint32_t at, header;

	if (!reader->config(reader->context, function, FIRST_CAPABILITY, &at))
		return false;
	/* The list may be a loop, and a function's space has room for 48 capabilities. */
	for (int i = 0; i < 48 && (at & 0xfc); i++, at = header >> 8) {
		if (!reader->config(reader->context, function, at & 0xfc, &header))
			return false;
		if ((header & 0xff) == EXPRESS_CAPABILITY)
			return (header >> 20 & 0xf) == INTEGRATED_ENDPOINT;
	}
	return false;
}

static enum pmg_search find_socket(struct walk *walk, const struct pmg_pci_function *function)
{
	walk->socket = walk->reader->socket(walk->reader->context, function);
	if (walk->socket >= 0)
		return PMG_SEARCH_DONE;
	return pmg_socket_by_ubox(&walk->pmu->model->buses, walk->reader, function, &walk->socket);
}

/* A sleeping GPU has been seen to claim a table. A CPU's own may hide some of a socket's boxes. */
static enum pmg_search skip_dead_table(struct walk *walk, const struct pmg_pci_function *function)
{
	if (!is_integrated(walk->reader, function))
		return PMG_SEARCH_DONE;

	enum pmg_search result = find_socket(walk, function);
	if (!result)
		walk->found->incomplete |= PMG_BIT(walk->socket % 64);
	return result;
}

static enum pmg_search read_table(struct walk *walk, const struct pmg_pci_function *function,
				  uint64_t address)
{
	const struct pmg_bus_reader *reader = walk->reader;
	uint64_t words[3];

	if (address < spaces[1].first || address >= spaces[1].end)
		return PMG_SEARCH_BAD_TABLE;
	if (!reader->memory(reader->context, address, words))
		return PMG_SEARCH_UNREADABLE;
	if (is_empty(words))
		return skip_dead_table(walk, function);
	enum pmg_search result = find_socket(walk, function);
	if (result)
		return result;
	uint64_t stride = (words[0] >> 8 & 0xff) * 8, n_entries = words[0] >> 16 & 0x3ff;
	if (stride < sizeof(words))
		return PMG_SEARCH_BAD_TABLE;
	struct entry entry = decode(words);
	adopt_freeze(walk, &entry);

	for (uint64_t i = 1; i <= n_entries && !result; i++) {
		if (!reader->memory(reader->context, address + i * stride, words))
			return PMG_SEARCH_UNREADABLE;
		entry = decode(words);
		if (!is_empty(words) && entry.controls && entry.counters &&
		    entry.type == walk->unit->box_type)
			result = add_entry(walk, &entry);
	}
	return result;
}

/* @at is a vendor's capability. It may name a BAR that holds a table. */
static enum pmg_search follow_capability(struct walk *walk, const struct pmg_pci_function *function,
					 uint32_t at)
{
	const struct pmg_bus_reader *reader = walk->reader;
	uint32_t kind, bar, low, high = 0;

	if (!reader->config(reader->context, function, at + 8, &kind) ||
	    !reader->config(reader->context, function, at + 12, &bar))
		return PMG_SEARCH_UNREADABLE;
	if ((kind & 0xffff) != 1)
		return PMG_SEARCH_DONE;
	if ((bar & 7) > LAST_BAR)
		return PMG_SEARCH_BAD_TABLE;
	bar = 0x10 + 4 * (bar & 7);
	if (!reader->config(reader->context, function, bar, &low) ||
	    ((low & 6) == 4 && !reader->config(reader->context, function, bar + 4, &high)))
		return PMG_SEARCH_UNREADABLE;
	if (low & 1) /* an I/O port, or a function that does not answer */
		return PMG_SEARCH_BAD_TABLE;
	return read_table(walk, function, (uint64_t)high << 32 | (low & ~0xfU));
}

/* Most functions have no extended space, so only the @usual ones must be readable there. */
static enum pmg_search read_function(struct walk *walk, const struct pmg_pci_function *function,
				     bool usual)
{
	enum pmg_search result = PMG_SEARCH_DONE;
	uint32_t at = 0x100, header;
	bool seen[0x1000 / 4] = { false }; /* the list may be a loop */

	while (at >= 0x100 && at <= 0xff0 && !seen[at / 4] && !result) {
		seen[at / 4] = true;
		if (!walk->reader->config(walk->reader->context, function, at, &header) ||
		    header == UINT32_MAX)
			return usual ? PMG_SEARCH_UNREADABLE : PMG_SEARCH_DONE;
		if ((header & 0xffff) == VENDOR_CAPABILITY)
			result = follow_capability(walk, function, at);
		at = header >> 20 & 0xffc;
	}
	return result;
}

enum pmg_search pmg_discover(struct pmg_pmu *pmu, struct pmg_unit *unit,
			     const struct pmg_bus_reader *reader, struct pmg_findings *found)
{
	struct walk walk = { pmu, unit, reader, found };
	enum pmg_search result = PMG_SEARCH_DONE;
	bool usual = false;

	for_each_intel_function (function, reader)
		usual |= function->id == USUAL_FUNCTION;
	for_each_intel_function (function, reader)
		if (!result && (!usual || function->id == USUAL_FUNCTION))
			result = read_function(&walk, function, usual);
	return result;
}
