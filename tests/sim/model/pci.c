/* PCI config space, with faults, a trace and a judge. */
#include "tests/sim/zen/zen.h"

#define INTEL 0x8086
#define UNPRIVILEGED_BYTES 64
#define FIRST_BAR 0x10
#define HAS_CAPABILITIES 0x100000
#define CONFIG_BYTES 4096
#define CLASS_COUNTERS 0x110100
#define CLASS_SYSTEM 0x088000
#define TABLE_ID 0x09a7
#define MEMORY_BASE 0xd0
#define CONTROLLERS 4

/* Sockets take their ranges of buses in the order of their nodes, which is not their own. */
static unsigned node_of(const struct sim *sim, unsigned socket)
{
	return sim->options.identity_nodes ? socket : (socket + 1) % sim->options.sockets;
}

static unsigned bus_of(const struct sim *sim, unsigned socket, unsigned sixty_fourths)
{
	unsigned sockets = sim->options.sockets;
	unsigned range = sockets <= 2 ? 128 : sockets <= 4 ? 64 : 32;
	unsigned offset = range * sixty_fourths / 64;

	return node_of(sim, socket) * range + (offset < range ? offset : range - 1);
}

/* NULL for a function that is no box. */
static struct box *box_of(struct sim *sim, unsigned handle)
{
	unsigned index = handle % HANDLES_OF_SOCKET;

	return index >= MAX_BOXES ? NULL : &sim->sockets[handle / HANDLES_OF_SOCKET].boxes[index];
}

static bool is_function(struct sim *sim, unsigned handle)
{
	unsigned index = handle % HANDLES_OF_SOCKET;

	if (!model_of(sim)->uncore || zen_of(sim) ||
	    handle / HANDLES_OF_SOCKET >= sim->options.sockets)
		return false;
	if (handle == TABLE_HANDLE + GPU_TABLE)
		return sim->options.dead_gpu_table;
	if (index >= TABLE_HANDLE)
		return is_discoverable(sim) && index - TABLE_HANDLE < sim->options.tables;
	if (index == SLICE_MAP_HANDLE)
		return model_of(sim)->uncore->slice_map.id;
	if (index >= UBOX_HANDLE)
		return index == UBOX_HANDLE ? model_of(sim)->uncore->ubox.id
					    : model_of(sim)->uncore->memory.id;
	return index < sim->boxes_per_socket && type_of(sim, box_of(sim, handle))->places;
}

struct sim_pci_function pci_describe(struct sim *sim, unsigned handle)
{
	const struct uncore *uncore = model_of(sim)->uncore;
	const struct box *box = box_of(sim, handle);
	unsigned socket = handle / HANDLES_OF_SOCKET, index = handle % HANDLES_OF_SOCKET;
	struct pci_place place = index == UBOX_HANDLE ? uncore->ubox : uncore->memory;
	unsigned bus = uncore->ubox_bus, node = socket * sim->options.numa;

	if (box) {
		place = type_of(sim, box)->places[box->instance];
		bus = type_of(sim, box)->bus;
	} else if (index == SLICE_MAP_HANDLE) {
		place = uncore->slice_map;
	} else if (index >= TABLE_HANDLE) {
		place = (struct pci_place){ 3, 0, TABLE_ID };
		bus = 8 * (index - TABLE_HANDLE);
		node += (index - TABLE_HANDLE) % sim->options.numa;
	}
	/* Faked nodes leave a device the firmware's number, and without NUMA there is only one. */
	if (sim->options.numa_off)
		node = 0;
	return (struct sim_pci_function){
		.handle = handle,
		.bus = bus_of(sim, socket, bus),
		.node = sim->options.no_pci_nodes ? -1 : (int)node,
		.slot = place.slot,
		.function = place.function,
		.vendor = INTEL,
		.id = place.id,
		.class_code = box ? CLASS_COUNTERS : CLASS_SYSTEM,
		.socket = socket,
	};
}

static unsigned address_of(const struct sim_pci_function *function)
{
	return function->bus << 8 | function->slot << 3 | function->function;
}

static unsigned pci_faults(struct sim *sim, unsigned handle)
{
	return box_of(sim, handle) ? box_of(sim, handle)->faults : 0;
}

int pci_find(struct sim *sim, unsigned bus, unsigned slot, unsigned function)
{
	for (unsigned handle = 0; handle < sim->options.sockets * HANDLES_OF_SOCKET; handle++) {
		if (!is_function(sim, handle) || pci_faults(sim, handle) & BIT(SIM_ABSENT))
			continue;

		struct sim_pci_function it = pci_describe(sim, handle);

		if (it.bus == bus && it.slot == slot && it.function == function)
			return handle;
	}
	return -ENOENT;
}

int sim_pci_list(struct sim *sim, struct sim_pci_function functions[SIM_MAX_FUNCTIONS])
{
	LOCK(sim);
	int count = 0;

	for (unsigned handle = 0; handle < SIM_MAX_SOCKETS * HANDLES_OF_SOCKET; handle++) {
		if (!is_function(sim, handle) || pci_faults(sim, handle) & BIT(SIM_ABSENT))
			continue;
		if (count == SIM_MAX_FUNCTIONS)
			return -E2BIG;

		/* Inserted in order, since qsort() may allocate. */
		struct sim_pci_function function = pci_describe(sim, handle);
		int at = count++;

		for (; at > 0 && address_of(&functions[at - 1]) > address_of(&function); at--)
			functions[at] = functions[at - 1];
		functions[at] = function;
	}
	return count;
}

static uint32_t read_header(struct sim *sim, unsigned handle, unsigned offset)
{
	struct sim_pci_function function = pci_describe(sim, handle);

	switch (offset) {
	case 0:
		return (uint32_t)function.id << 16 | function.vendor;
	case 4: /* the status says whether there is a list of capabilities */
		return handle % HANDLES_OF_SOCKET >= TABLE_HANDLE ? HAS_CAPABILITIES : 0;
	case 8:
		return function.class_code << 8;
	case 12: /* one of several functions */
		return 0x800000;
	default:
		return 0;
	}
}

static uint32_t read_ubox(const struct sim *sim, unsigned socket, unsigned offset)
{
	uint32_t map = 0;

	if (offset == model_of(sim)->uncore->node_id)
		return node_of(sim, socket);
	if (offset != model_of(sim)->uncore->node_map)
		return 0;
	for (unsigned i = 0; i < sim->options.sockets; i++)
		map |= node_of(sim, i) << 3 * i;
	return map;
}

/* The bits above each field are not 0, as on real parts. */
static uint32_t read_pointers(const struct sim *sim, unsigned socket, unsigned offset)
{
	unsigned controller = (offset - MEMORY_BASE - 8) / 4;

	if (offset == MEMORY_BASE)
		return memory_base(sim, socket) >> 23 | BIT(30);
	return controller < CONTROLLERS ? (controller + 1) * CONTROLLER_BYTES >> 12 | BIT(20) : 0;
}

/* Slices that are fused off leave gaps. */
static uint32_t read_slice_map(const struct sim *sim, unsigned offset)
{
	uint64_t map = LOW_BITS(sim->options.slices);

	if (sim->options.slices <= 32)
		map <<= 30;
	if (offset == 0x9c)
		return map;
	return offset == 0xa0 ? map >> 32 : 0;
}

static uint32_t read_other(const struct sim *sim, unsigned handle, unsigned offset)
{
	unsigned socket = handle / HANDLES_OF_SOCKET, index = handle % HANDLES_OF_SOCKET;

	if (index >= TABLE_HANDLE)
		return discovery_read_config(sim, socket, index - TABLE_HANDLE, offset);
	if (index == SLICE_MAP_HANDLE)
		return read_slice_map(sim, offset);
	return index == UBOX_HANDLE ? read_ubox(sim, socket, offset)
				    : read_pointers(sim, socket, offset);
}

static uint32_t read_box(struct sim *sim, struct box *box, unsigned offset)
{
	unsigned start = box_register_at(sim, box, offset);
	int slot = box_counter_at(sim, box, offset);
	uint64_t value;

	if (box_read(sim, box, start, &value) < 0)
		return 0;
	if (slot >= 0)
		box_tear(sim, box, slot);
	return value >> 8 * (offset - start);
}

static bool is_dword(struct sim *sim, unsigned handle, unsigned offset)
{
	return is_function(sim, handle) && offset % 4 == 0 && offset < CONFIG_BYTES;
}

int sim_pci_read(struct sim *sim, unsigned handle, unsigned offset, uint32_t *value)
{
	LOCK(sim);
	struct access access = { PCI_READ, .where = handle, .address = offset };

	if (!is_dword(sim, handle, offset))
		return -EINVAL;

	unsigned faults = pci_faults(sim, handle);

	if (faults & BIT(SIM_SHORT_READS) && offset >= UNPRIVILEGED_BYTES)
		access.error = -ENODATA;
	else if (offset < (box_of(sim, handle) ? UNPRIVILEGED_BYTES : FIRST_BAR) &&
		 !(faults & BIT(SIM_ABSENT)))
		access.value = read_header(sim, handle, offset);
	else if (faults & (BIT(SIM_ABSENT) | BIT(SIM_ALL_ONES)))
		access.value = UINT32_MAX;
	else if (box_of(sim, handle))
		access.value = read_box(sim, box_of(sim, handle), offset);
	else
		access.value = read_other(sim, handle, offset);
	*value = access.value;
	return device_record(sim, access);
}

void pci_write_dword(struct sim *sim, struct box *box, struct access *access, bool takes_effect)
{
	unsigned start = box_register_at(sim, box, access->address);
	unsigned shift = 8 * (access->address - start);
	uint64_t value = 0;

	box_read(sim, box, start, &value);
	value = (value & ~(LOW_BITS(32) << shift)) | access->value << shift;
	access->verdict = box_judge(sim, box, start, value);
	if (takes_effect && !device_drops_writes(box->faults))
		box_write(sim, box, start, value);
}

int sim_pci_write(struct sim *sim, unsigned handle, unsigned offset, uint32_t value)
{
	LOCK(sim);
	struct access access = { PCI_WRITE, .where = handle, .address = offset, .value = value };

	if (!is_dword(sim, handle, offset))
		return -EINVAL;

	struct box *box = box_of(sim, handle);

	access.verdict = NOT_A_COUNTER;
	access.error = sim->settings[SIM_LOCKDOWN] ? -EPERM : 0;
	if (box)
		pci_write_dword(sim, box, &access, !access.error);
	return device_record(sim, access);
}
