#include "accessd/machine/open.h"

#include <sys/random.h>

#include "accessd/device.h"
#include "accessd/machine/kernel.h"
#include "arch/field.h"

/* Makes the unit's boxes in @cpu's domain. A box starts out as busy, which stands for "not yet
 * probed". */
static void create_boxes(struct node *node, const struct pmg_unit *unit, struct cpu *cpu)
{
	struct pmg_machine_reader reader = cpu_reader(cpu);
	size_t n = pmg_unit_instances(unit), n_present = n - unit->n_lacking;
	uint32_t domain = cpu->at.domain[unit->scope];

	if (unit->count_instances)
		n_present = unit->count_instances(unit, &reader);
	for (size_t i = 0; i < n; i++) {
		struct box *box = node_boxes_at(node, unit, cpu) + i;
		*box = (struct box){ node, unit, domain, .instance = i, .cpu = cpu, .pci = -1 };
		box->state = WIRE_BOX_BUSY;
		box->site = pmg_site_of(unit, i);
		box->maybe_phantom = i + unit->n_doubtful >= n;
		if (n_present && i >= n_present)
			box_settle(box, FAULT_LACKING);
		else if (cpu->msr < 0)
			box_settle(box, fault_of_open(cpu->msr));
		else if (!unit->counters && unit->doubt)
			box_settle(box, fault_of_doubt(unit->doubt));
		else if ((!unit->counters || !n_present) && pmg_unit_programmable(unit))
			box_settle(box, kernel_write_fault(FAULT_NOT_OFFERED));
		else if (!unit->counters || !n_present)
			box_settle(box, FAULT_NOT_OFFERED);
	}
}

/* A domain is reached through its first CPU whose msr device is open. */
static void create_all_boxes(struct node *node)
{
	for_each_unit (unit, &node->pmu)
		node->n_boxes += node->n_domains[unit->scope] * pmg_unit_instances(unit);
	struct box *next = node->boxes = calloc_or_exit(node->n_boxes, sizeof(*next));

	for_each_unit (unit, &node->pmu) {
		node->first_box[unit->id] = next;
		next += node->n_domains[unit->scope] * pmg_unit_instances(unit);
		for_each_cpu (cpu, node) {
			const struct cpu *before = node_boxes_at(node, unit, cpu)->cpu;
			if (!before || before->msr < 0)
				create_boxes(node, unit, cpu);
		}
	}
}

/* The address of the register that freezes the box with its socket, or 0. */
static uint32_t socket_freeze_of(const struct box *box)
{
	return pmg_field_of(box->unit, box->site, PMG_FIELD_SOCKET_FREEZE, 0, 0).address;
}

/* The first box that depends on the same freeze register, of which each die has its own. */
static struct box *find_freeze_owner(struct box *box)
{
	uint32_t freeze = socket_freeze_of(box);

	if (box->instance && freeze && socket_freeze_of(box - 1) == freeze)
		return box[-1].freeze_owner;
	for (struct box *other = box->node->boxes; freeze && other < box; other++)
		if (other->cpu->at.index[PMG_SCOPE_DIE] == box->cpu->at.index[PMG_SCOPE_DIE] &&
		    socket_freeze_of(other) == freeze)
			return other;
	return box;
}

static void link_siblings(struct box *box)
{
	for (struct box *other = box->node->first_box[box->unit->id]; other < box; other++) {
		if (other->cpu->at.index[PMG_SCOPE_CORE] == box->cpu->at.index[PMG_SCOPE_CORE]) {
			box->sibling = other;
			other->sibling = box;
		}
	}
}

void node_open(struct node *node, int flags, uint32_t units)
{
	if (getrandom(&node->instance, sizeof(node->instance), 0) < 0)
		fatal("the kernel gives no random numbers");
	topology_read(node);
	node->last_msr = -1;
	for_each_cpu (cpu, node) {
		cpu->msr = device_open_msr(cpu->at.cpu, flags);
		if (cpu->msr > node->last_msr)
			node->last_msr = cpu->msr;
	}

	const size_t *n = node->n_domains;
	struct pmg_machine_reader reader = cpu_reader(node->cpus);
	reader.cores_per_die = n[PMG_SCOPE_CORE] / n[PMG_SCOPE_DIE];
	reader.several_dies = n[PMG_SCOPE_DIE] > n[PMG_SCOPE_SOCKET];
	if (node->numa_is_real) /* with interleaved memory, one node has several caches */
		reader.nodes_per_l3 = later(node->n_numa_nodes / n[PMG_SCOPE_L3], 1);
	pmg_pmu_detect(&node->pmu, &reader);
	create_all_boxes(node);
	boxes_find(node, flags);
	for_each_box (box, node) {
		box->freeze_owner = find_freeze_owner(box);
		if (box->unit->leaks.mask)
			link_siblings(box);
		/* The box is opened all the same, to undo the journal of an earlier daemon. */
		if (!(units & PMG_BIT(box->unit->id)) && box->state != WIRE_BOX_LACKING)
			box_settle(box, FAULT_SWITCHED_OFF);
	}
}
