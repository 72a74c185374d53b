/* The hardware as the kernel's devices and rdpmc show it: with faults, a trace and a judge. */
#include "tests/sim/zen/zen.h"

#define INTEL 0x8086
#define UNPRIVILEGED_BYTES 64
#define CONFIG_BYTES 4096
#define CLASS_COUNTERS 0x110100
#define CLASS_SYSTEM 0x088000
#define RDPMC_FIXED BIT(30)

int device_record(struct sim *sim, struct access access)
{
	bool is_write =
		access.kind == MSR_WRITE || access.kind == PCI_WRITE || access.kind == FILE_WRITE;
	uint64_t *writes_left = &sim->settings[SIM_KILL_AFTER];

	sim->accesses[access.kind]++;
	sim->trace[sim->n_traced++ % TRACE_LENGTH] = access;
	if (access.verdict != ALLOWED && sim->n_violations++ < MAX_VIOLATIONS)
		sim->violations[sim->n_violations - 1] = access;
	if (is_write && !access.error && *writes_left && --*writes_left == 0)
		return SIM_KILL;
	return access.error;
}

int sim_msr_open(struct sim *sim, unsigned cpu)
{
	LOCK(sim);
	return sim_cpu_online(sim, cpu) ? -(int)sim->settings[SIM_OPEN_ERROR] : -ENOENT;
}

static int may_write_msr(const struct sim *sim)
{
	return sim->settings[SIM_LOCKDOWN] || sim->settings[SIM_WRITES_OFF] ? -EPERM : 0;
}

int sim_msr_may_write(struct sim *sim)
{
	LOCK(sim);
	return may_write_msr(sim);
}

/* The faults of the unit that this MSR belongs to. */
static unsigned msr_faults(struct sim *sim, unsigned cpu, uint32_t address)
{
	if (msr_is_core_pmu(sim, address))
		return sim->cpus[cpu].faults;

	struct box *box = box_at_msr(sim, cpu, address);

	return box ? box->faults : 0;
}

static int read_msr(struct sim *sim, unsigned cpu, uint32_t address, uint64_t *value)
{
	if (!sim_cpu_online(sim, cpu))
		return -ENXIO;

	unsigned faults = msr_faults(sim, cpu, address);

	if (faults & (BIT(SIM_ABSENT) | BIT(SIM_UNADVERTISED)))
		return -EIO;
	if (faults & BIT(SIM_ALL_ONES)) {
		*value = UINT64_MAX;
		return 0;
	}
	return msr_read(sim, cpu, address, value);
}

int sim_msr_read(struct sim *sim, unsigned cpu, uint32_t address, uint64_t *value)
{
	LOCK(sim);
	struct access access = { MSR_READ, .where = cpu, .address = address };

	access.error = read_msr(sim, cpu, address, &access.value);
	*value = access.value;
	return device_record(sim, access);
}

static bool drops_writes(unsigned faults)
{
	return faults &
	       (BIT(SIM_DROPS_WRITES) | BIT(SIM_ALL_ONES) | BIT(SIM_ABSENT) | BIT(SIM_PHANTOM));
}

static int write_msr(struct sim *sim, unsigned cpu, uint32_t address, uint64_t value)
{
	unsigned faults = msr_faults(sim, cpu, address);

	if (may_write_msr(sim) < 0)
		return may_write_msr(sim);
	if (!sim_cpu_online(sim, cpu))
		return -ENXIO;
	if (faults & (BIT(SIM_ABSENT) | BIT(SIM_UNADVERTISED)))
		return -EIO;
	return drops_writes(faults) ? 0 : msr_write(sim, cpu, address, value);
}

int sim_msr_write(struct sim *sim, unsigned cpu, uint32_t address, uint64_t value)
{
	LOCK(sim);
	struct access access = { MSR_WRITE, .where = cpu, .address = address, .value = value };

	if (cpu >= sim_cpu_count(sim))
		return -ENXIO;
	access.verdict = msr_judge(sim, cpu, address, value);
	access.error = write_msr(sim, cpu, address, value);
	return device_record(sim, access);
}

/* The MSR that an index reads, or 0. */
static uint32_t rdpmc_address(const struct sim *sim, uint32_t index)
{
	uint32_t number = index & ~RDPMC_FIXED, first = index & RDPMC_FIXED ? MSR_FIXED : MSR_PMC;
	unsigned count = index & RDPMC_FIXED ? CORE_FIXED_COUNTERS : core_general_counters(sim);

	if (zen_of(sim))
		return zen_rdpmc_address(index);
	return number < count ? first + number : 0;
}

int sim_rdpmc(struct sim *sim, unsigned cpu, uint32_t index, bool mapped, uint64_t *value)
{
	LOCK(sim);
	struct access access = { RDPMC, .where = cpu, .address = index };
	uint32_t address = rdpmc_address(sim, index);

	if (sim->settings[SIM_RDPMC] < (mapped ? 1U : 2U))
		access.error = -EPERM;
	else if (!address || read_msr(sim, cpu, address, &access.value) < 0)
		access.error = -EINVAL;
	*value = access.value;
	return device_record(sim, access);
}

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

/* NULL for a UBox. */
static struct box *box_of(struct sim *sim, unsigned handle)
{
	unsigned index = handle % HANDLES_OF_SOCKET;

	return index == MAX_BOXES ? NULL : &sim->sockets[handle / HANDLES_OF_SOCKET].boxes[index];
}

static bool is_function(struct sim *sim, unsigned handle)
{
	unsigned index = handle % HANDLES_OF_SOCKET;

	if (!model_of(sim)->uncore || zen_of(sim) ||
	    handle / HANDLES_OF_SOCKET >= sim->options.sockets)
		return false;
	return index == MAX_BOXES ||
	       (index < sim->boxes_per_socket && type_of(sim, box_of(sim, handle))->places);
}

static struct sim_pci_function describe(struct sim *sim, unsigned handle)
{
	const struct uncore *uncore = model_of(sim)->uncore;
	const struct box *box = box_of(sim, handle);
	struct pci_place place = box ? type_of(sim, box)->places[box->instance] : uncore->ubox;
	unsigned socket = handle / HANDLES_OF_SOCKET;

	return (struct sim_pci_function){
		.handle = handle,
		.bus = bus_of(sim, socket, box ? type_of(sim, box)->bus : uncore->ubox_bus),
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
		struct sim_pci_function function = describe(sim, handle);
		int at = count++;

		for (; at > 0 && address_of(&functions[at - 1]) > address_of(&function); at--)
			functions[at] = functions[at - 1];
		functions[at] = function;
	}
	return count;
}

static uint32_t read_header(struct sim *sim, unsigned handle, unsigned offset)
{
	struct sim_pci_function function = describe(sim, handle);

	switch (offset) {
	case 0:
		return (uint32_t)function.id << 16 | function.vendor;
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

/* The offset of the register that holds this dword. */
static unsigned register_at(const struct sim *sim, const struct box *box, unsigned offset)
{
	return box_counter_at(sim, box, offset - 4) >= 0 ? offset - 4 : offset;
}

static uint32_t read_box(struct sim *sim, struct box *box, unsigned offset)
{
	unsigned start = register_at(sim, box, offset);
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
	else if (offset < UNPRIVILEGED_BYTES && !(faults & BIT(SIM_ABSENT)))
		access.value = read_header(sim, handle, offset);
	else if (faults & (BIT(SIM_ABSENT) | BIT(SIM_ALL_ONES)))
		access.value = UINT32_MAX;
	else if (box_of(sim, handle))
		access.value = read_box(sim, box_of(sim, handle), offset);
	else
		access.value = read_ubox(sim, handle / HANDLES_OF_SOCKET, offset);
	*value = access.value;
	return device_record(sim, access);
}

static void write_box(struct sim *sim, struct box *box, unsigned offset, uint32_t value)
{
	unsigned start = register_at(sim, box, offset), shift = 8 * (offset - start);
	uint64_t old;

	if (box_read(sim, box, start, &old) == 0)
		box_write(sim, box, start,
			  (old & ~(LOW_BITS(32) << shift)) | (uint64_t)value << shift);
}

int sim_pci_write(struct sim *sim, unsigned handle, unsigned offset, uint32_t value)
{
	LOCK(sim);
	struct access access = { PCI_WRITE, .where = handle, .address = offset, .value = value };

	if (!is_dword(sim, handle, offset))
		return -EINVAL;

	struct box *box = box_of(sim, handle);

	access.verdict = NOT_A_COUNTER;
	if (box)
		access.verdict = box_judge(sim, box, register_at(sim, box, offset), value);
	if (sim->settings[SIM_LOCKDOWN])
		access.error = -EPERM;
	else if (box && !drops_writes(box->faults))
		write_box(sim, box, offset, value);
	return device_record(sim, access);
}
