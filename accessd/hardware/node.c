#include "accessd/hardware/node.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "accessd/device.h"
#include "accessd/hardware/kernel.h"
#include "accessd/hardware/tags.h"

static void read_cpuid(void *context, uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
	const struct cpu *cpu = context;

	if (device_cpuid(cpu->at.cpu, leaf, subleaf, regs) < 0)
		memset(regs, 0, 4 * sizeof(*regs));
}

static uint64_t read_msr(void *context, uint32_t address)
{
	const struct cpu *cpu = context;
	uint64_t value;

	return cpu->msr >= 0 && device_read(cpu->msr, address, 8, &value) == 0 ? value : 0;
}

struct pmg_machine_reader cpu_reader(struct cpu *cpu)
{
	return (struct pmg_machine_reader){ read_cpuid, read_msr, cpu };
}

enum fault fault_of_open(int error)
{
	switch (-error) {
	case ENOENT:
	case ENXIO:
		return FAULT_NO_DRIVER;
	case EACCES:
	case EROFS:
		return FAULT_FILE_MODE;
	case EPERM:
		return FAULT_NO_RAWIO;
	default:
		return FAULT_REJECTED;
	}
}

void box_settle(struct box *box, enum wire_box_state state, enum fault fault)
{
	box->state = state;
	box->fault = fault;
	box->settled = true;
}

static bool open_msr_devices(struct node *node, int flags)
{
	node->last_msr = -1;
	for_each_cpu (cpu, node) {
		cpu->msr = device_open_msr(cpu->at.cpu, flags);
		if (cpu->msr == -EBUSY)
			return log_failure("another pmugate-accessd is running; stop it first");
		if (cpu->msr > node->last_msr)
			node->last_msr = cpu->msr;
	}
	return true;
}

/* A box starts out as busy, which stands for "not yet probed". */
static void create_boxes(struct node *node, const struct pmg_unit *unit)
{
	enum fault absent = pmg_unit_programmable(unit) ? kernel_write_fault(FAULT_NOT_OFFERED)
							: FAULT_NOT_OFFERED;

	for_each_cpu (cpu, node) {
		struct box *boxes = node_boxes_at(node, unit, cpu);
		if (boxes->cpu && boxes->cpu->msr >= 0)
			continue;
		struct pmg_machine_reader reader = cpu_reader(cpu);
		size_t n_present = unit->count_instances
					   ? unit->count_instances(unit, &reader)
					   : pmg_unit_instances(unit) - unit->n_lacking;
		for (size_t i = 0; i < pmg_unit_instances(unit); i++) {
			boxes[i] = (struct box){ .node = node,
						 .unit = unit,
						 .cpu = cpu,
						 .site = pmg_site_of(unit, i),
						 .pci = -1,
						 .domain = cpu->at.domain[unit->scope],
						 .instance = i,
						 .state = WIRE_BOX_BUSY };
			boxes[i].maybe_phantom = i + unit->n_doubtful >= pmg_unit_instances(unit);
			if (n_present && i >= n_present)
				box_settle(&boxes[i], WIRE_BOX_LACKING, FAULT_LACKING);
			else if (cpu->msr < 0)
				box_settle(&boxes[i], WIRE_BOX_FAILED, fault_of_open(cpu->msr));
			else if (!unit->counters || !n_present)
				box_settle(&boxes[i], WIRE_BOX_FAILED, absent);
		}
	}
}

static uint32_t socket_freeze_of(const struct box *box)
{
	struct pmg_field field = pmg_field_of(box->unit, box->site, PMG_FIELD_SOCKET_FREEZE, 0, 0);

	return field.mask ? field.address : 0;
}

/* The first box that depends on the same freeze register of the socket. */
static struct box *find_thawer(struct box *box)
{
	bool as_before = box->instance && socket_freeze_of(box - 1) == socket_freeze_of(box);
	struct box *first = as_before ? box[-1].thawer : box->node->boxes;

	while (first < box &&
	       (first->thawer != first || socket_freeze_of(first) != socket_freeze_of(box) ||
		first->cpu->at.socket != box->cpu->at.socket))
		first++;
	return first;
}

/* Sets each box's sibling and thawer. */
static bool link_boxes(struct node *node)
{
	struct box **threads = calloc(node->n_cpus, sizeof(struct box *));

	if (!threads)
		return false;
	for_each_box (box, node) {
		struct box **thread = &threads[box->cpu->at.index[PMG_SCOPE_CORE]];

		if (box->unit->leaks.mask && *thread) {
			box->sibling = *thread;
			box->sibling->sibling = box;
		} else if (box->unit->leaks.mask) {
			*thread = box;
		}
		box->thawer = socket_freeze_of(box) ? find_thawer(box) : NULL;
	}
	free(threads);
	return true;
}

static bool create_all_boxes(struct node *node)
{
	for_each_unit (unit, &node->pmu)
		node->n_boxes += node->n_domains[unit->scope] * pmg_unit_instances(unit);
	struct box *next = node->boxes = calloc(node->n_boxes + 1, sizeof(*node->boxes));
	if (!next)
		return false;

	for_each_unit (unit, &node->pmu) {
		node->first_box[unit->id] = next;
		next += node->n_domains[unit->scope] * pmg_unit_instances(unit);
		create_boxes(node, unit);
	}
	return true;
}

bool node_open(struct node *node, int flags)
{
	if (getrandom(&node->instance, sizeof(node->instance), 0) < 0)
		return log_failure("the kernel gives no random numbers");
	if (!topology_read(node) || !open_msr_devices(node, flags))
		return false;

	struct pmg_machine_reader reader = cpu_reader(node->cpus);
	reader.cores_per_socket =
		node->n_domains[PMG_SCOPE_CORE] / node->n_domains[PMG_SCOPE_SOCKET];
	reader.nodes_per_l3 = node->n_numa_nodes / node->n_domains[PMG_SCOPE_L3];
	pmg_pmu_detect(&node->pmu, &reader);
	if (!create_all_boxes(node) || !boxes_find(node, flags) || !link_boxes(node))
		return log_failure("out of memory");
	return true;
}

void node_limit_units(struct node *node, uint32_t units)
{
	for_each_box (box, node)
		if (!(units & PMG_BIT(box->unit->id)) && box->state != WIRE_BOX_LACKING)
			box_settle(box, WIRE_BOX_FAILED, FAULT_SWITCHED_OFF);
}

void node_domains_of(const struct node *node, const struct wire_cpuset *cpus,
		     struct wire_cpuset domains[PMG_N_SCOPES])
{
	for_each_cpu (cpu, node)
		if (wire_cpuset_has(cpus, cpu->at.cpu))
			for (int scope = 0; scope < PMG_N_SCOPES; scope++)
				wire_cpuset_add(&domains[scope], cpu->at.index[scope]);
}
