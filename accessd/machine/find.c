/* Opens the boxes that arch/ has to look for: in PCI space, in memory, or by a discovery table. */
#include "accessd/device.h"
#include "accessd/machine/kernel.h"
#include "accessd/machine/node.h"

struct search {
	struct node *node;
	enum pmg_scope scope; /* of the unit that is looked for */
	enum fault fault;     /* of the last reading */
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
	/* Linux and PCM read a table by dwords, and LIKWID got wrong data from wider loads. */
	for (unsigned i = 0; i < 3; i++)
		words[i] = device_load(window, 8 * i, 4) | device_load(window, 8 * i + 4, 4) << 32;
	device_unmap(window, 3 * sizeof(*words));
	return true;
}

static int socket_of(void *context, const struct pmg_pci_function *it)
{
	const struct search *search = context;
	const struct node *node = search->node;
	long numa_node = parse_count(kernel_text(PCI_PATH("numa_node", it)), -1);
	int socket = -1;

	/*
	 * A node tells nothing if NUMA is switched off or faked. Nor does a node without a CPU:
	 * it may be another socket, all of which is offline.
	 */
	for_each_cpu (cpu, node) {
		if (node->numa_is_real && numa_node >= 0 && cpu->numa_node != numa_node)
			continue;
		if (socket >= 0 && socket != (int)cpu->at.domain[search->scope])
			return -1;
		socket = cpu->at.domain[search->scope];
	}
	return socket;
}

/* The firmware names an address, and a mistake of its own must not reach the kernel's memory. */
static enum fault open_box(struct box *box, const struct pmg_finding *finding, int flags)
{
	box->site = finding->site;
	box->maybe_phantom |= finding->maybe_phantom;
	if (box->unit->access == PMG_ACCESS_MSR)
		return FAULT_NONE;
	if (box->unit->access == PMG_ACCESS_PCI && !finding->function)
		return FAULT_NOT_FOUND;
	if (box->unit->access == PMG_ACCESS_PCI) {
		box->pci = device_open_pci(finding->function, flags);
		return box->pci < 0 ? fault_of_open(box->pci) : FAULT_NONE;
	}
	enum fault fault = kernel_owns_memory(finding->address, PMG_WINDOW);
	if (fault)
		return fault;
	flags = pmg_unit_programmable(box->unit) ? flags : O_RDONLY;
	box->window = device_map(finding->address, PMG_WINDOW, flags);
	return box->window ? FAULT_NONE : FAULT_NO_MMIO;
}

/* A missing instance is one that the chip lacks, unless all of its socket's are missing. */
static enum fault open_if_found(struct box *box, const struct pmg_findings *found, int flags)
{
	bool any = box->unit->optional;

	if (found->incomplete & PMG_BIT(box->domain % 64))
		return FAULT_DEAD_TABLE;
	for (const struct pmg_finding *it = found->boxes; it < found->boxes + found->n; it++) {
		if (it->socket == (int)box->domain && it->instance == box->instance)
			return open_box(box, it, flags);
		any |= it->socket == (int)box->domain;
	}
	return any ? FAULT_LACKING : FAULT_NOT_FOUND;
}

static bool has_cpus(const struct node *node, enum pmg_scope scope, int domain)
{
	for_each_cpu (cpu, node)
		if ((int)cpu->at.domain[scope] == domain)
			return true;
	return false;
}

/*
 * A box of a socket that the kernel does not show may belong to one that it does, unless that
 * socket is offline. Dies are numbered without gaps, so one that is offline confuses them all.
 */
static bool has_stray_box(const struct search *search, const struct pmg_findings *found)
{
	if (search->scope == PMG_SCOPE_SOCKET && search->node->has_offline_cpus)
		return false;
	for (size_t i = 0; i < found->n; i++)
		if (!has_cpus(search->node, search->scope, found->boxes[i].socket))
			return true;
	return false;
}

static void find_unit(struct search *search, const struct pmg_bus_reader *bus,
		      const struct pmg_unit *unit, int flags)
{
	static struct pmg_findings found;

	search->scope = unit->scope;
	enum pmg_search result = pmg_find_boxes(&search->node->pmu, unit->id, bus, &found);
	if (!result && has_stray_box(search, &found))
		result = PMG_SEARCH_NO_SOCKET;
	const enum fault faults[] = { [PMG_SEARCH_UNREADABLE] = search->fault,
				      [PMG_SEARCH_NO_SOCKET] = FAULT_NO_SOCKET,
				      [PMG_SEARCH_BAD_TABLE] = FAULT_BAD_TABLE };
	for_each_box (box, search->node) {
		if (box->unit != unit || box->settled)
			continue;
		enum fault fault = faults[result] ?: open_if_found(box, &found, flags);
		if (fault)
			box_settle(box, fault);
	}
}

/* Where no MSR counts the slices, this keeps the probe from those that do not exist. */
static void settle_missing_slices(struct node *node, const struct pmg_bus_reader *bus)
{
	const struct pmg_unit *slices = &node->pmu.units[PMG_UNIT_SLICE];

	if (slices->n_doubtful == slices->n_lacking)
		return;
	size_t n = pmg_count_slices(node->pmu.model, bus);
	if (!n || n < slices->n_instances - slices->n_doubtful) /* fewer than there are cores */
		return;
	for_each_box (box, node)
		if (box->unit == slices && box->instance >= n)
			box_settle(box, FAULT_LACKING);
}

void boxes_find(struct node *node, int flags)
{
	struct search search = { node };
	struct pmg_pci_function *functions = NULL;
	struct pmg_bus_reader bus = { NULL, 0, read_config, read_memory, socket_of, &search };

	for_each_unit (unit, &node->pmu) {
		if (!pmg_unit_needs_finding(unit))
			continue;
		if (!functions)
			bus.functions = functions = device_pci_scan(&bus.n_functions);
		/* The journal names boxes by number, so every start must number them alike. */
		pmg_pci_sort(functions, bus.n_functions);
		find_unit(&search, &bus, unit, flags);
	}
	if (functions)
		settle_missing_slices(node, &bus);
	free(functions);
}
