/* Opens the boxes that arch/ has to look for: in PCI space, in memory, or by a discovery table. */
#include "accessd/device.h"
#include "accessd/hardware/kernel.h"
#include "accessd/hardware/node.h"

struct search {
	struct node *node;
	enum fault fault; /* of the last reading */
};

static bool read_config(void *context, const struct pmg_pci_function *function, uint32_t offset,
			uint32_t *value)
{
	struct search *search = context;
	int handle = device_open_pci(function, O_RDONLY);
	uint64_t content = 0;
	int error = handle < 0 ? handle : device_read(handle, offset, 4, &content);

	if (handle >= 0)
		device_close(handle);
	search->fault = error == -ENODATA ? FAULT_NO_SYS_ADMIN : fault_of_open(error);
	*value = content;
	return !error;
}

static bool read_memory(void *context, uint64_t address, uint64_t words[3])
{
	struct device_window *window = device_map(address, 3 * sizeof(*words), O_RDONLY);

	((struct search *)context)->fault = FAULT_NO_MMIO;
	if (!window)
		return false;
	for (unsigned i = 0; i < 3; i++)
		words[i] = device_load(window, 8 * i, 8);
	device_unmap(window, 3 * sizeof(*words));
	return true;
}

static int socket_of(void *context, const struct pmg_pci_function *it)
{
	const struct node *node = ((struct search *)context)->node;
	long numa_node = parse_count(kernel_text("/sys/bus/pci/devices/%04x:%02x:%02x.%x/numa_node",
						 it->segment, it->bus, it->slot, it->function),
				     -1);
	int socket = -1;

	/*
	 * With NUMA switched off, node 0 spans every socket and tells nothing. A node without a CPU
	 * tells nothing either: it may be another socket, all of which is offline.
	 */
	for_each_cpu (cpu, node) {
		if (numa_node >= 0 && cpu->numa_node != numa_node)
			continue;
		if (socket >= 0 && socket != (int)cpu->at.socket)
			return -1;
		socket = cpu->at.socket;
	}
	return socket;
}

/* The firmware names the address, and a mistake of its own must not reach the kernel's memory. */
static enum fault map_box(struct box *box, uint64_t address, int flags)
{
	enum fault fault = kernel_owns_memory(address, PMG_WINDOW);

	if (!fault)
		box->window = device_map(address, PMG_WINDOW, flags);
	return fault ?: box->window ? FAULT_NONE : FAULT_NO_MMIO;
}

static enum fault open_box(struct box *box, const struct pmg_finding *finding, int flags)
{
	box->site = finding->site;
	box->maybe_phantom = finding->maybe_phantom;
	if (box->unit->access == PMG_ACCESS_MMIO)
		return map_box(box, finding->address,
			       pmg_unit_programmable(box->unit) ? flags : O_RDONLY);
	if (box->unit->access == PMG_ACCESS_MSR)
		return FAULT_NONE;
	if (!finding->function)
		return FAULT_NOT_FOUND;
	box->pci = device_open_pci(finding->function, flags);
	return box->pci < 0 ? fault_of_open(box->pci) : FAULT_NONE;
}

/* A missing instance is one that the chip lacks, unless all of its socket's are missing. */
static enum fault open_if_found(struct box *box, const struct pmg_findings *found, int flags)
{
	bool any = box->unit->optional;

	for (const struct pmg_finding *it = found->boxes; it < found->boxes + found->n; it++) {
		if (it->socket == (int)box->domain && it->instance == box->instance)
			return open_box(box, it, flags);
		any |= it->socket == (int)box->domain;
	}
	return any ? FAULT_LACKING : FAULT_NOT_FOUND;
}

static int by_address(const void *left, const void *right)
{
	const struct pmg_pci_function *a = left, *b = right;

	if (a->segment != b->segment)
		return a->segment < b->segment ? -1 : 1;
	return (a->bus - b->bus) * 256 + (a->slot - b->slot) * 8 + a->function - b->function;
}

void boxes_find(struct node *node, int flags)
{
	static struct pmg_findings found;
	struct search search = { node };
	size_t n;
	struct pmg_pci_function *functions = device_pci_scan(&n);
	struct pmg_bus_reader reader = {
		functions, n, read_config, read_memory, socket_of, &search
	};

	/* The journal names boxes by number, so every start must number them alike. */
	if (n)
		qsort(functions, n, sizeof(*functions), by_address);
	for_each_unit (unit, &node->pmu) {
		if (!pmg_unit_needs_finding(unit))
			continue;
		enum pmg_search result = pmg_find_boxes(&node->pmu, unit->id, &reader, &found);
		const enum fault faults[] = { [PMG_SEARCH_UNREADABLE] = search.fault,
					      [PMG_SEARCH_NO_SOCKET] = FAULT_NO_SOCKET,
					      [PMG_SEARCH_BAD_TABLE] = FAULT_BAD_TABLE };
		for_each_box (box, node) {
			if (box->unit != unit || box->settled)
				continue;
			enum fault fault = faults[result] ?: open_if_found(box, &found, flags);
			if (fault)
				box_settle(box, fault);
		}
	}
	free(functions);
}
