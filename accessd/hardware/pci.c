/* Finds the boxes in PCI configuration space, and the socket that each belongs to. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "accessd/device.h"
#include "accessd/hardware/node.h"

#define PCI_VENDOR_INTEL 0x8086
#define MAX_UBOXES 64

struct scan {
	struct device_pci_function *functions, *end;
	struct ubox {
		const struct device_pci_function *function;
		int socket;
		enum fault fault; /* why the socket is not known */
	} uboxes[MAX_UBOXES];
	size_t n_uboxes;
};

static bool has_id(const struct device_pci_function *function, uint16_t id)
{
	return function->vendor == PCI_VENDOR_INTEL && function->id == id;
}

static struct ubox read_ubox(const struct device_pci_function *function,
			     const struct pmg_bus_map *buses)
{
	int handle = device_open_pci(function, O_RDONLY);
	uint64_t node_id, node_map;

	if (handle < 0)
		return (struct ubox){ function, -1, fault_of_open(handle) };
	int error = device_read(handle, buses->node_id, 4, &node_id);
	if (!error)
		error = device_read(handle, buses->node_map, 4, &node_map);
	if (error == -ENODATA)
		return (struct ubox){ function, -1, FAULT_NO_SYS_ADMIN };
	if (error || node_id == UINT32_MAX)
		return (struct ubox){ function, -1, FAULT_NO_SOCKET };
	return (struct ubox){ function, pmg_ubox_socket(node_id, node_map), FAULT_NO_SOCKET };
}

static struct ubox nearest_ubox(const struct scan *scan, const struct device_pci_function *function,
				bool above)
{
	struct ubox best = { NULL, -1, FAULT_NO_SOCKET };
	int best_distance = 256;

	for (const struct ubox *ubox = scan->uboxes; ubox < scan->uboxes + scan->n_uboxes; ubox++) {
		int distance = (ubox->function->bus - function->bus) * (above ? 1 : -1);
		if (ubox->function->segment == function->segment && distance >= 0 &&
		    distance < best_distance) {
			best = *ubox;
			best_distance = distance;
		}
	}
	return best;
}

static bool bus_has(const struct scan *scan, const struct device_pci_function *beside, uint16_t id)
{
	for (const struct device_pci_function *f = scan->functions; f < scan->end; f++)
		if (f->segment == beside->segment && f->bus == beside->bus && has_id(f, id))
			return true;
	return false;
}

static struct box *box_on_socket(const struct node *node, const struct pmg_unit *unit, int socket)
{
	for_each_cpu (cpu, node)
		if ((int)cpu->domain[PMG_SCOPE_SOCKET] == socket)
			return node_boxes_at(node, unit, cpu);
	return NULL; /* all of its CPUs are offline */
}

/* Returns a fault that spoils the unit on every socket: any sum might miss or double a box. */
static enum fault open_instance(struct node *node, const struct scan *scan,
				const struct pmg_unit *unit, size_t index, int flags)
{
	const struct pmg_instance *instance = &unit->instances[index];

	for (const struct device_pci_function *f = scan->functions; f < scan->end; f++) {
		if (!has_id(f, instance->pci_id) || f->slot != instance->slot ||
		    f->function != instance->function)
			continue;
		struct ubox ubox = nearest_ubox(scan, f, node->pmu.model->buses.ubox_is_above);
		if (ubox.socket < 0)
			return ubox.fault;

		struct box *box = box_on_socket(node, unit, ubox.socket);
		if (!box || box[index].settled)
			continue;
		box += index;
		if (box->pci >= 0)
			return FAULT_NO_SOCKET;
		box->pci = device_open_pci(f, flags);
		box->maybe_phantom = instance->twin_id && !bus_has(scan, f, instance->twin_id);
		if (box->pci < 0)
			box_settle(box, WIRE_BOX_FAILED, fault_of_open(box->pci));
	}
	return FAULT_NONE;
}

/* A missing instance is one that the chip lacks, unless all of them are missing. */
static void settle_missing(struct box *boxes, size_t n, enum fault fault)
{
	bool found = false;

	for (size_t i = 0; i < n; i++)
		found |= boxes[i].pci >= 0 || boxes[i].settled;
	for (struct box *box = boxes; box < boxes + n; box++) {
		if (box->settled || (box->pci >= 0 && !fault))
			continue;
		if (fault || !found)
			box_settle(box, WIRE_BOX_FAILED, fault ? fault : FAULT_NOT_FOUND);
		else
			box_settle(box, WIRE_BOX_LACKING, FAULT_LACKING);
	}
}

static void open_unit(struct node *node, const struct scan *scan, const struct pmg_unit *unit,
		      int flags)
{
	enum fault fault = FAULT_NONE;

	for (size_t i = 0; i < unit->n_instances && !fault; i++)
		fault = open_instance(node, scan, unit, i, flags);
	for (size_t domain = 0; domain < node->n_domains[unit->scope]; domain++)
		settle_missing(node->first_box[unit->id] + domain * unit->n_instances,
			       unit->n_instances, fault);
}

bool pci_find_boxes(struct node *node, int flags)
{
	struct scan scan = { 0 };

	if (!node->pmu.model || !node->pmu.model->buses.ubox_id)
		return true;
	const struct pmg_bus_map *buses = &node->pmu.model->buses;
	int n = device_pci_scan(&scan.functions);
	if (n < 0)
		return false;

	scan.end = scan.functions + n;
	for (const struct device_pci_function *f = scan.functions; f < scan.end; f++)
		if (has_id(f, buses->ubox_id) && scan.n_uboxes < MAX_UBOXES)
			scan.uboxes[scan.n_uboxes++] = read_ubox(f, buses);

	for (unsigned id = 0; id < PMG_MAX_UNITS; id++) {
		const struct pmg_unit *unit = pmg_pmu_unit(&node->pmu, id);
		if (unit && unit->access == PMG_ACCESS_PCI)
			open_unit(node, &scan, unit, flags);
	}
	free(scan.functions);
	return true;
}
