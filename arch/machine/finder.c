/* Boxes that are PCI functions, or that one points at. discovery.c has the others. */
#include "arch/machine/finder.h"

#include <stdlib.h>

#define MEMORY_BASE 0xd0 /* the register of that function which its pointers are relative to */
#define SLICE_MAP 0x9c	 /* two registers of pmg_model.slice_map_id */

static int by_address(const void *left, const void *right)
{
	const struct pmg_pci_function *a = left, *b = right;

	if (a->segment != b->segment)
		return a->segment < b->segment ? -1 : 1;
	return (a->bus - b->bus) * 256 + (a->slot - b->slot) * 8 + a->function - b->function;
}

void pmg_pci_sort(struct pmg_pci_function *functions, size_t n)
{
	if (n)
		qsort(functions, n, sizeof(*functions), by_address);
}

static const struct pmg_pci_function *nearest_ubox(const struct pmg_bus_map *buses,
						   const struct pmg_bus_reader *reader,
						   const struct pmg_pci_function *it)
{
	const struct pmg_pci_function *ubox = NULL;
	int nearest = 256;

	for_each_intel_function (other, reader) {
		int distance = (other->bus - it->bus) * (buses->ubox_is_above ? 1 : -1);
		if (other->id == buses->ubox_id && other->segment == it->segment && distance >= 0 &&
		    distance < nearest) {
			ubox = other;
			nearest = distance;
		}
	}
	return ubox;
}

enum pmg_search pmg_socket_by_ubox(const struct pmg_bus_map *buses,
				   const struct pmg_bus_reader *reader,
				   const struct pmg_pci_function *function, int *socket)
{
	const struct pmg_pci_function *ubox =
		buses->ubox_id ? nearest_ubox(buses, reader, function) : NULL;
	uint32_t node_id, node_map;

	if (!ubox)
		return PMG_SEARCH_NO_SOCKET;
	if (!reader->config(reader->context, ubox, buses->node_map, &node_map) ||
	    !reader->config(reader->context, ubox, buses->node_id, &node_id))
		return PMG_SEARCH_UNREADABLE;
	for (*socket = 0; *socket < 8 && node_id != UINT32_MAX; ++*socket)
		if ((node_map >> 3 * *socket & 7) == (node_id & 7))
			return PMG_SEARCH_DONE;
	return PMG_SEARCH_NO_SOCKET;
}

enum pmg_search pmg_findings_add(struct pmg_findings *found, struct pmg_finding box)
{
	for (const struct pmg_finding *other = found->boxes; other < found->boxes + found->n;
	     other++) {
		bool same_place = other->function == box.function &&
				  other->address == box.address &&
				  other->site.offset == box.site.offset;
		if (same_place && other->socket == box.socket)
			return PMG_SEARCH_DONE;
		/* Only an MSR's address can serve two sockets. */
		if (same_place && (box.function || box.address))
			return PMG_SEARCH_NO_SOCKET;
		if (other->socket == box.socket && other->instance == box.instance)
			return PMG_SEARCH_NO_SOCKET;
	}
	if (found->n == PMG_MAX_FINDINGS)
		return PMG_SEARCH_BAD_TABLE;
	found->boxes[found->n++] = box;
	return PMG_SEARCH_DONE;
}

static bool lacks_twin(const struct pmg_bus_reader *reader, const struct pmg_pci_function *it,
		       const struct pmg_instance *instance)
{
	for_each_intel_function (other, reader)
		if (other->segment == it->segment && other->bus == it->bus &&
		    other->id == instance->twin_id &&
		    (!instance->twin_slot || other->slot == instance->twin_slot))
			return false;
	return instance->twin_id;
}

static enum pmg_search add_instance(const struct pmg_pmu *pmu, const struct pmg_bus_reader *reader,
				    const struct pmg_pci_function *function,
				    const struct pmg_instance *instance, struct pmg_finding box,
				    struct pmg_findings *found)
{
	enum pmg_search result =
		pmg_socket_by_ubox(&pmu->model->buses, reader, function, &box.socket);
	uint32_t base, pointer;

	if (result)
		return result;
	box.maybe_phantom = lacks_twin(reader, function, instance);
	box.function = instance->pointer ? NULL : function;
	if (!instance->pointer)
		return pmg_findings_add(found, box);

	if (!reader->config(reader->context, function, MEMORY_BASE, &base) ||
	    !reader->config(reader->context, function, instance->pointer, &pointer))
		return PMG_SEARCH_UNREADABLE;
	if (pointer == UINT32_MAX && box.maybe_phantom)
		return PMG_SEARCH_DONE;
	if (base == UINT32_MAX || !(base & 0x1fffffff) || pointer == UINT32_MAX)
		return PMG_SEARCH_BAD_TABLE;
	box.address =
		((uint64_t)(base & 0x1fffffff) << 23 | (pointer & 0x7ff) << 12) + instance->offset;
	return pmg_findings_add(found, box);
}

enum pmg_search pmg_find_boxes(struct pmg_pmu *pmu, enum pmg_unit_id id,
			       const struct pmg_bus_reader *reader, struct pmg_findings *found)
{
	struct pmg_unit *unit = &pmu->units[id];
	enum pmg_search result = PMG_SEARCH_DONE;

	found->n = 0;
	found->incomplete = 0;
	if (unit->discovered)
		return pmg_discover(pmu, unit, reader, found);
	for_each_intel_function (function, reader) {
		for (unsigned i = 0; i < unit->n_instances && !result; i++) {
			const struct pmg_instance *instance = &unit->instances[i];
			if (instance->pci_id == function->id && instance->slot == function->slot &&
			    instance->function == function->function)
				result = add_instance(pmu, reader, function, instance,
						      (struct pmg_finding){ .instance = i }, found);
		}
	}
	return result;
}

size_t pmg_count_slices(const struct pmg_model *model, const struct pmg_bus_reader *reader)
{
	size_t most = 0;

	for_each_intel_function (function, reader) {
		uint32_t low, high;
		if (!model->slice_map_id || function->id != model->slice_map_id)
			continue;
		if (!reader->config(reader->context, function, SLICE_MAP, &low) ||
		    !reader->config(reader->context, function, SLICE_MAP + 4, &high))
			return 0;
		size_t n = __builtin_popcount(low) + __builtin_popcount(high);
		most = n > most ? n : most;
	}
	return most;
}
