#include "accessd/hardware/registers.h"

#include <errno.h>

#include "accessd/device.h"
#include "accessd/hardware/kernel.h"

struct field field_of(struct box *box, enum pmg_field_kind kind, unsigned counter, uint64_t config)
{
	struct box *owner = kind == PMG_FIELD_SOCKET_FREEZE && box->thawer ? box->thawer : box;

	return (struct field){ owner, kind, counter,
			       pmg_field_of(box->unit, box->instance, kind, counter, config) };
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
		return kernel_write_fault(FAULT_WRITES_OFF);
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
		if (error == -ENXIO && cpu->at.domain[scope] == box->domain) {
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
	return read_at(field->box, field->at.access, field->at.address, 4, content);
}

enum fault register_write(const struct field *field, uint64_t content)
{
	content &= ~field->at.never;
	if (field->at.access == PMG_ACCESS_PCI)
		return fault_of_access(
			transfer(field->box->pci, field->at.address, 4, &content, true));
	return fault_of_access(transfer_msr(field->box, field->at.address, &content, true));
}

/*
 * A PCI count is read as its low and then its high dword, and may carry in between. A reading is
 * whole if its high dword equals that of the reading before it.
 */
enum fault count_read(struct box *box, unsigned counter, uint64_t last, uint64_t *count)
{
	const struct pmg_unit *unit = box->unit;
	const struct pmg_bank *bank = pmg_bank_of(unit, counter);
	uint64_t mask = PMG_BITS(bank->bits - 1, 0);

	for (int tries = 0; tries < 16; tries++) {
		enum fault fault =
			read_at(box, unit->access,
				pmg_counter_address(unit, box->instance, counter), 8, count);
		if (fault)
			return fault;
		if (bank->saturates && *count >= mask)
			return FAULT_SATURATED;
		*count &= mask;
		if (unit->access != PMG_ACCESS_PCI || *count >> 32 == last >> 32)
			return FAULT_NONE;
		last = *count;
	}
	return FAULT_REJECTED;
}

enum fault count_preload(struct box *box, unsigned counter)
{
	uint32_t address = pmg_preload_address(box->unit, box->instance, counter);
	uint64_t start = box->unit->start;

	return address ? fault_of_access(transfer_msr(box, address, &start, true)) : FAULT_NONE;
}

enum fault counter_in_use(struct box *box, unsigned counter, uint64_t *in_use)
{
	struct field control = field_of(box, PMG_FIELD_CONTROL, counter, 0);
	uint64_t content = 0;
	enum fault fault = control.at.mask ? register_read(&control, &content) : FAULT_NONE;

	*in_use = !fault && pmg_control_in_use(box->unit, counter, content) ? content : 0;
	return fault;
}
