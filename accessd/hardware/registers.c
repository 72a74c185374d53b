#include "accessd/hardware/registers.h"

#include <errno.h>

#include "accessd/device.h"
#include "accessd/hardware/kernel.h"

static struct field freeze_field(struct field field, const struct pmg_freeze *freeze)
{
	field.address = freeze->address;
	field.mask = freeze->frozen | freeze->thaw;
	field.running = freeze->thaw;
	field.never = freeze->reset;
	return field;
}

struct field field_of(struct box *box, enum field_kind kind, unsigned counter, uint64_t config)
{
	const struct pmg_unit *unit = box->unit;
	const struct pmg_bank *bank = pmg_bank_of(unit, counter);
	struct field field = { box, kind, counter, unit->access };

	if (kind == FIELD_CONTROL && bank) {
		struct pmg_field control = pmg_control_field(unit, counter, config);
		field.address = control.address;
		field.mask = control.mask;
		field.running = control.value;
	} else if (kind == FIELD_GLOBAL_ENABLE && bank && unit->global_enable) {
		field.address = unit->global_enable;
		field.mask = field.running = PMG_BIT(bank->global_bit + counter - bank->first);
	} else if (kind == FIELD_BOX_FREEZE && counter == 0) {
		field = freeze_field(field, &unit->box_freeze);
	} else if (kind == FIELD_SOCKET_FREEZE && counter == 0 && box->thawer) {
		field = freeze_field(field, &unit->socket_freeze);
		field.access = PMG_ACCESS_MSR;
		field.box = box->thawer;
	}
	return field;
}

static enum fault fault_of_access(int error)
{
	switch (-error) {
	case 0:
		return FAULT_NONE;
	case ENXIO:
		return FAULT_OFFLINE;
	case ENODATA:
		return FAULT_NO_SYS_ADMIN;
	case EPERM:
		return kernel_msr_writes_off() ? FAULT_WRITES_OFF : FAULT_LOCKDOWN;
	default:
		return FAULT_REJECTED;
	}
}

static int transfer(int handle, uint32_t address, unsigned size, uint64_t *value, bool write)
{
	if (handle < 0)
		return -ENXIO;
	return write ? device_write(handle, address, size, *value)
		     : device_read(handle, address, size, value);
}

/* Any CPU of a domain reaches its MSRs, so one that goes offline spoils only its own values. */
static int transfer_msr(struct box *box, uint32_t address, uint64_t *value, bool write)
{
	enum pmg_scope scope = box->unit->scope;
	int error = transfer(box->cpu->msr, address, 8, value, write);

	if (error != -ENXIO || scope == PMG_SCOPE_CPU)
		return error;
	for_each_cpu (cpu, box->node) {
		if (error == -ENXIO && cpu->domain[scope] == box->domain) {
			box->cpu = cpu;
			error = transfer(cpu->msr, address, 8, value, write);
		}
	}
	return error;
}

static enum fault read_at(struct box *box, enum pmg_access access, uint32_t address,
			  unsigned pci_size, uint64_t *value)
{
	unsigned size = access == PMG_ACCESS_PCI ? pci_size : 8;
	int error = access == PMG_ACCESS_PCI ? transfer(box->pci, address, size, value, false)
					     : transfer_msr(box, address, value, false);

	if (!error && *value == PMG_BITS(8 * size - 1, 0))
		return FAULT_ALL_ONES;
	return fault_of_access(error);
}

enum fault register_read(const struct field *field, uint64_t *content)
{
	return read_at(field->box, field->access, field->address, 4, content);
}

enum fault register_write(const struct field *field, uint64_t content)
{
	content &= ~field->never;
	if (field->access == PMG_ACCESS_PCI)
		return fault_of_access(
			transfer(field->box->pci, field->address, 4, &content, true));
	return fault_of_access(transfer_msr(field->box, field->address, &content, true));
}

/*
 * A PCI count is read as its low and then its high dword, and may carry in between. A reading is
 * whole if its high dword equals that of the reading before it.
 */
enum fault count_read(struct box *box, unsigned counter, uint64_t last, uint64_t *count)
{
	const struct pmg_unit *unit = box->unit;
	uint64_t mask = PMG_BITS(pmg_bank_of(unit, counter)->bits - 1, 0);

	for (int tries = 0; tries < 16; tries++) {
		enum fault fault =
			read_at(box, unit->access, pmg_counter_address(unit, counter), 8, count);
		if (fault)
			return fault;
		*count &= mask;
		if (unit->access != PMG_ACCESS_PCI || *count >> 32 == last >> 32)
			return FAULT_NONE;
		last = *count;
	}
	return FAULT_REJECTED;
}

uint32_t count_preload_address(const struct pmg_unit *unit, unsigned counter)
{
	const struct pmg_bank *bank = pmg_bank_of(unit, counter);

	if (!unit->start || !bank->preload.base)
		return 0;
	return bank->preload.base + (counter - bank->first) * bank->preload.step;
}

enum fault count_preload(struct box *box, unsigned counter)
{
	uint32_t address = count_preload_address(box->unit, counter);
	uint64_t start = box->unit->start;

	return address ? fault_of_access(transfer_msr(box, address, &start, true)) : FAULT_NONE;
}

enum fault counter_in_use(struct box *box, unsigned counter, bool *in_use)
{
	struct field control = field_of(box, FIELD_CONTROL, counter, 0);
	uint64_t content = 0;
	enum fault fault = control.mask ? register_read(&control, &content) : FAULT_NONE;

	*in_use = !fault && pmg_control_in_use(box->unit, counter, content);
	return fault;
}

static size_t add_write(struct write *writes, size_t n, struct write write)
{
	for (size_t i = 0; i < n; i++)
		if (writes[i].access == write.access && writes[i].address == write.address)
			return n;
	writes[n] = write;
	return n + 1;
}

size_t box_writes(struct box *box, struct write writes[MAX_WRITES])
{
	size_t n = 0;

	for (int kind = 0; kind < N_FIELD_KINDS; kind++) {
		for_each_counter (counter, kind < FIELD_BOX_FREEZE ? box->unit->counters : 1) {
			struct field field = field_of(box, kind, counter, 0);
			if (field.mask)
				n = add_write(writes, n,
					      (struct write){ field.access, field.address });
		}
	}
	for_each_counter (counter, box->unit->counters) {
		uint32_t address = count_preload_address(box->unit, counter);
		if (address)
			n = add_write(writes, n, (struct write){ PMG_ACCESS_MSR, address });
	}
	return n;
}
