#include "arch/rdt.h"

#define MSR_SNC_CONFIG 0xca0

/* clang-format off */
#define ANSWER(number, bits_, query_) PMG_FREE_COUNTER("RDT" #number, number, bits_, 0xc8e), .query = (query_)
#define OCCUPANCY(number, keep_, adds_) \
	ANSWER(number, 62, 1), .level = { PMG_BITS(61, 0), .keep = (keep_), .adds_up = (adds_) }

const struct pmg_unit pmg_rdt = {
	.id = PMG_UNIT_RDT, .name = "rdt", .title = "the L3's resource monitoring",
	.scope = PMG_SCOPE_CPU, .grant = PMG_GRANT_RDT, .optional = true,
	.banks = {
		{ OCCUPANCY(0, PMG_KEEP_LAST, true) },
		{ ANSWER(1, 24, 2) },
		{ ANSWER(2, 24, 3) },
		{ OCCUPANCY(3, PMG_KEEP_PEAK, false) },
		{ OCCUPANCY(4, PMG_KEEP_JOINT_PEAK, true) },
	},
	.rmids = { .count = PMG_RDT_MAX_RMIDS, .parts = 1, .bytes = 1, .exact = PMG_RDT_MAX_RMIDS },
	.wrap_ms = 4000, /* 24 bits of 24 KiB, at 100 GB/s from one CPU */
};

/* By the number of RMIDs. */
static const struct {
	uint8_t count, exact;
	double factor;
} corrections[] = {
	{ 24, 15, 0.969650 },   { 40, 31, 1.066667 },   { 48, 31, 0.969650 },
	{ 56, 47, 1.142857 },   { 72, 63, 1.185115 },   { 80, 63, 1.066553 },
	{ 88, 79, 1.454545 },   { 104, 95, 1.230769 },  { 112, 95, 1.142857 },
	{ 120, 95, 1.066667 },  { 136, 127, 1.254863 }, { 144, 127, 1.185255 },
	{ 160, 127, 1.066667 }, { 176, 159, 1.454334 }, { 192, 127, 0.969744 },
	{ 200, 191, 1.280246 }, { 208, 191, 1.230921 }, { 224, 191, 1.143118 },
};
/* clang-format on */

void pmg_rdt_adapt(struct pmg_unit *unit, const struct pmg_machine_reader *reader, unsigned bits)
{
	bool present = (pmg_cpuid(reader, 7, 0, EBX) & PMG_BIT(12)) &&
		       (pmg_cpuid(reader, 0xf, 0, EDX) & PMG_BIT(1));
	uint32_t events = pmg_cpuid(reader, 0xf, 1, EDX), highest = pmg_cpuid(reader, 0xf, 1, ECX);
	unsigned more_bits = pmg_cpuid(reader, 0xf, 1, EAX) & 0xff;

	unit->rmids.count = highest < PMG_RDT_MAX_RMIDS ? highest + 1 : PMG_RDT_MAX_RMIDS;
	unit->rmids.bytes = pmg_cpuid(reader, 0xf, 1, EBX);
	for (struct pmg_bank *bank = unit->banks; bank->name; bank++) {
		if (!present || !unit->rmids.bytes || !(events & PMG_BIT(bank->query - 1)))
			unit->counters &= ~PMG_BIT(bank->first);
		if (!bank->level.mask)
			bank->bits = more_bits && more_bits <= 38 ? 24 + more_bits : bits;
	}
	/* RMIDs are drained by their occupancy, so nothing works without that. */
	if (!(unit->counters & PMG_BIT(PMG_RDT_OCCUPANCY)))
		unit->counters = 0;
}

void pmg_rdt_correct_traffic(struct pmg_unit *unit)
{
	for (size_t i = 0; i < PMG_COUNT(corrections); i++) {
		if (corrections[i].count == unit->rmids.count) {
			unit->rmids.exact = corrections[i].exact;
			unit->rmids.correction = corrections[i].factor;
		}
	}
}

/* Until a bit is cleared the nodes' counts run together, so that bit is treated as a freeze. */
void pmg_rdt_split(struct pmg_unit *unit, unsigned nodes_per_l3)
{
	if (!nodes_per_l3)
		pmg_unit_withhold(unit, UINT32_MAX, PMG_DOUBT_NUMA);
	if (nodes_per_l3 < 2 || unit->rmids.count <= nodes_per_l3)
		return;
	unit->rmids.parts = nodes_per_l3;
	unit->rmids.count /= nodes_per_l3;
	unit->rmids.bytes /= nodes_per_l3;
	unit->socket_freeze = (struct pmg_freeze){ MSR_SNC_CONFIG, .frozen = PMG_BIT(0) };
}

uint64_t pmg_rdt_query(const struct pmg_unit *unit, unsigned counter, uint32_t rmid,
		       unsigned numa_node)
{
	uint64_t physical = rmid + numa_node % unit->rmids.parts * unit->rmids.count;

	return physical << 32 | pmg_bank_of(unit, counter)->query;
}

uint64_t pmg_rdt_bytes(const struct pmg_unit *unit, unsigned counter, uint32_t rmid,
		       uint64_t counts)
{
	if (!unit->rmids.count)
		return counts;
	if (rmid <= unit->rmids.exact || pmg_bank_of(unit, counter)->level.mask)
		return counts * unit->rmids.bytes;
	return (uint64_t)((double)counts * unit->rmids.bytes * unit->rmids.correction + 0.5);
}
