/* Physical memory, as /dev/mem shows it. Each socket has a range, above 4 GiB or just below. */
#include "tests/sim/model/model.h"

#define HIGH_BASE UINT64_C(0x2000000000)
#define LOW_BASE UINT64_C(0xc8000000)
#define SOCKET_BYTES 0x800000
#define FIRST_TABLE 0x700000
#define CHANNEL_BYTES 0x4000

uint64_t memory_base(const struct sim *sim, unsigned socket)
{
	return (sim->options.low_memory ? LOW_BASE : HIGH_BASE) + socket * (uint64_t)SOCKET_BYTES;
}

uint64_t memory_of_table(const struct sim *sim, unsigned socket, unsigned table)
{
	return memory_base(sim, socket) + FIRST_TABLE + table * (uint64_t)TABLE_BYTES;
}

uint64_t memory_of_box(const struct sim *sim, const struct box *box)
{
	const struct box_type *type = type_of(sim, box);
	uint64_t controller = box->instance / type->per_controller;
	uint64_t channel = box->instance % type->per_controller;

	if (box->instance >= type->instances - type->n_spare) {
		controller = box->instance - (type->instances - type->n_spare);
		channel = type->per_controller;
	}
	return memory_base(sim, box->socket) + type->page + controller * CONTROLLER_BYTES +
	       channel * CHANNEL_BYTES;
}

/* Fills in what @address belongs to and its offset there. Returns it, if it is a box. */
static struct box *locate(struct sim *sim, uint64_t address, struct access *access)
{
	uint64_t socket = (address - memory_base(sim, 0)) / SOCKET_BYTES;

	access->where = MEMORY_HANDLE;
	access->address = address;
	if (socket >= sim->options.sockets)
		return NULL;

	uint64_t table = (address - memory_of_table(sim, socket, 0)) / TABLE_BYTES;

	if (is_discoverable(sim) && table < sim->options.tables) {
		access->where = socket * HANDLES_OF_SOCKET + TABLE_HANDLE + table;
		access->address = address % TABLE_BYTES;
		return NULL;
	}
	for (unsigned i = 0; i < sim->boxes_per_socket; i++) {
		struct box *box = &sim->sockets[socket].boxes[i];

		if (type_of(sim, box)->page && address - memory_of_box(sim, box) < SIM_PAGE) {
			access->where = socket * HANDLES_OF_SOCKET + i;
			access->address = address % SIM_PAGE;
			return box;
		}
	}
	return NULL;
}

int sim_memory_map(struct sim *sim, uint64_t address, size_t size, bool writable)
{
	LOCK(sim);
	struct access access = { MEMORY_MAP, .value = size };

	if (!locate(sim, address, &access) && writable)
		access.verdict = NOT_A_COUNTER;
	if (sim->settings[SIM_LOCKDOWN] || sim->settings[SIM_NO_MMIO])
		access.error = -EPERM;
	return device_record(sim, access);
}

static uint64_t load(struct sim *sim, struct box *box, const struct access *access)
{
	unsigned index = access->where % HANDLES_OF_SOCKET;
	uint32_t start = box ? box_register_at(sim, box, access->address) : access->address & ~7U;
	uint64_t value = 0;

	if (index >= TABLE_HANDLE)
		value = discovery_read(sim, access->where / HANDLES_OF_SOCKET, index - TABLE_HANDLE,
				       start / 8);
	else if (!box || box->faults & (BIT(SIM_ABSENT) | BIT(SIM_ALL_ONES)))
		return UINT64_MAX;
	else
		box_read(sim, box, start, &value);
	return value >> 8 * (access->address - start);
}

uint64_t sim_memory_load(struct sim *sim, uint64_t address, unsigned size)
{
	LOCK(sim);
	struct access access = { MEMORY_READ };
	struct box *box = locate(sim, address, &access);

	access.value = load(sim, box, &access) & (size == 8 ? UINT64_MAX : UINT32_MAX);
	/* Nothing says that a discovery table answers a load of more than a dword. */
	if (size == 8 && access.where % HANDLES_OF_SOCKET >= TABLE_HANDLE)
		access.value = UINT64_MAX;
	device_record(sim, access);
	return access.value;
}

int sim_memory_store(struct sim *sim, uint64_t address, uint32_t value)
{
	LOCK(sim);
	struct access access = { MEMORY_WRITE, NOT_A_COUNTER, .value = value };
	struct box *box = locate(sim, address, &access);

	if (box)
		pci_write_dword(sim, box, &access, true);
	return device_record(sim, access);
}

size_t sim_memory_range(const struct sim *sim, uint64_t *start)
{
	*start = memory_base(sim, 0);
	if (!sim->boxes_per_socket || !type_of(sim, sim->sockets[0].boxes)->page)
		return 0;
	return sim->options.sockets * (size_t)SOCKET_BYTES;
}

static void mirror_control(struct sim *sim, uint64_t address, char *shared, char *seen)
{
	uint32_t *now = (void *)(shared + (address - memory_base(sim, 0)));
	uint32_t *last = (void *)(seen + (address - memory_base(sim, 0)));
	uint32_t found = __atomic_load_n(now, __ATOMIC_SEQ_CST);
	struct access access = { MEMORY_WRITE, .value = found };
	struct box *box = locate(sim, address, &access);

	if (box && found != *last) {
		pci_write_dword(sim, box, &access, true);
		device_record(sim, access);
	}
	/* A store that comes in between stays, for the next round. */
	*last = load(sim, box, &access);
	__sync_bool_compare_and_swap(now, found, *last);
}

static void mirror_counter(struct sim *sim, uint64_t address, char *shared)
{
	struct access access = { MEMORY_READ };
	struct box *box = locate(sim, address, &access);
	uint64_t *at = (void *)(shared + (address - memory_base(sim, 0)));

	__atomic_store_n(at, load(sim, box, &access), __ATOMIC_SEQ_CST);
}

static void mirror_box(struct sim *sim, const struct box *box, char *shared, char *seen)
{
	const struct box_type *type = type_of(sim, box);
	uint64_t page = memory_of_box(sim, box);

	/* A write that was dropped only later would look like an outsider's, so these keep theirs.
	 */
	if (box->faults & BIT(SIM_DROPS_WRITES))
		return;
	for (uint64_t i = 0; i < type->counters; i++) {
		if (type->control)
			mirror_control(sim, page + type->control + i * type->control_step, shared,
				       seen);
		mirror_counter(sim, page + type->counter + i * type->counter_step, shared);
	}
	if (type->free_running)
		return;
	mirror_control(sim, page + type->box_control, shared, seen);
	mirror_control(sim, page + type->fixed_control, shared, seen);
	mirror_counter(sim, page + type->fixed_counter, shared);
}

void sim_memory_mirror(struct sim *sim, char *shared, char *seen)
{
	LOCK(sim);

	for (unsigned socket = 0; socket < sim->options.sockets; socket++) {
		uint64_t first = memory_of_table(sim, socket, 0);
		uint64_t end = memory_of_table(sim, socket,
					       is_discoverable(sim) ? sim->options.tables : 0);

		/* Tables never change. */
		for (uint64_t at = first; at < end && !seen[first - memory_base(sim, 0)]; at += 8)
			mirror_counter(sim, at, shared);
		seen[first - memory_base(sim, 0)] = true;
		for (unsigned i = 0; i < sim->boxes_per_socket; i++)
			if (type_of(sim, &sim->sockets[socket].boxes[i])->page)
				mirror_box(sim, &sim->sockets[socket].boxes[i], shared, seen);
	}
}
