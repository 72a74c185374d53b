#include "accessd/hardware/registers.h"

#include "accessd/machine/kernel.h"
#include "arch/rdt.h"

struct field field_of(struct box *box, enum pmg_field_kind kind, unsigned counter, uint64_t config)
{
	struct box *owner = kind == PMG_FIELD_SOCKET_FREEZE ? box->freeze_owner : box;

	return (struct field){ owner, kind, counter,
			       pmg_field_of(box->unit, box->site, kind, counter, config) };
}

void box_reach_through(struct box *box, struct cpu *cpu)
{
	struct box *owner = box->freeze_owner;

	box->cpu = cpu;
	if (cpu->at.domain[owner->unit->scope] == owner->domain)
		owner->cpu = cpu;
}

static enum fault fault_of_access(int error)
{
	switch (error) {
	case 0:
		return FAULT_NONE;
	case -ENXIO:
		return FAULT_OFFLINE;
	case -EPERM:
		return kernel_write_fault(FAULT_WRITES_OFF);
	case -ENODATA:
		return FAULT_NO_SYS_ADMIN;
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

static enum fault read_at(struct box *box, enum pmg_access access, uint32_t address, unsigned size,
			  uint64_t *value)
{
	int error = 0;

	box->node->n_accesses++;
	if (access == PMG_ACCESS_MSR)
		error = transfer_msr(box, address, value, false);
	else if (box->window)
		*value = device_load(box->window, address, size);
	else
		error = transfer(box->pci, address, size, value, false);
	if (error)
		return fault_of_access(error);
	return *value == PMG_BITS(8 * size - 1, 0) ? FAULT_ALL_ONES : FAULT_NONE;
}

static enum fault write_msr(struct box *box, uint32_t address, uint64_t value)
{
	box->node->n_accesses++;
	return fault_of_access(transfer_msr(box, address, &value, true));
}

static enum fault write_dword(struct box *box, uint32_t address, uint64_t value)
{
	box->node->n_accesses++;
	if (!box->window)
		return fault_of_access(transfer(box->pci, address, 4, &value, true));
	device_store(box->window, address, value);
	return FAULT_NONE;
}

enum fault register_read(struct field field, uint64_t *content)
{
	*content = 0;
	if (!field.at.mask)
		return FAULT_NONE;
	return read_at(field.box, field.at.access, field.at.address, field.at.size, content);
}

enum fault register_copy_read(struct register_copy *copy, struct field field)
{
	if (copy->address != field.at.address)
		copy->fault = register_read(field, &copy->content);
	copy->address = field.at.address;
	return copy->fault;
}

/* The low dword has the event, so it goes last. */
enum fault register_write(struct field field, uint64_t content)
{
	enum fault fault = FAULT_NONE;

	content &= ~field.at.never;
	if (field.at.access == PMG_ACCESS_MSR)
		return write_msr(field.box, field.at.address, content);
	if (field.at.size == 8)
		fault = write_dword(field.box, field.at.address + 4, content >> 32);
	if (fault)
		return fault;
	return write_dword(field.box, field.at.address, (uint32_t)content);
}

/* Traffic is counted only for RMIDs with an assigned counter, while the kernel has that mode on. */
static enum fault check_traffic_mode(struct box *box, unsigned counter)
{
	uint32_t address = box->unit->rmids.assignment_mode;
	uint64_t mode;

	if (!address || pmg_bank_of(box->unit, counter)->level.mask)
		return FAULT_NONE;
	enum fault fault = read_at(box, PMG_ACCESS_MSR, address, 8, &mode);
	if (fault)
		return fault;
	return mode & PMG_RDT_ASSIGNMENT_ON ? FAULT_ASSIGNMENT_MODE : FAULT_NONE;
}

/* What resctrl was told to count as total or local traffic stays in force after it is unmounted. */
static enum fault check_definition(struct box *box, unsigned counter)
{
	const struct pmg_definition *definition = &pmg_bank_of(box->unit, counter)->definition;
	uint64_t content;

	if (!definition->address)
		return FAULT_NONE;
	enum fault fault = read_at(box, PMG_ACCESS_MSR, definition->address, 8, &content);
	if (fault)
		return fault;
	return content == definition->usual ? FAULT_NONE : FAULT_REDEFINED;
}

/* The two registers are anyone's to use, so the question is read back after the answer. */
static enum fault ask(struct box *box, unsigned counter, uint32_t address, uint64_t *answer)
{
	uint64_t query = pmg_rdt_query(box->unit, counter, box->rmid, box->cpu->numa_node), asked;
	enum fault fault = kernel_owns_unit(box->unit);

	if (!fault)
		fault = check_traffic_mode(box, counter);
	if (!fault)
		fault = check_definition(box, counter);
	if (!fault)
		fault = write_msr(box, PMG_RDT_QUERY, query);
	if (!fault)
		fault = read_at(box, PMG_ACCESS_MSR, address, 8, answer);
	if (!fault)
		fault = read_at(box, PMG_ACCESS_MSR, PMG_RDT_QUERY, 8, &asked);
	if (fault)
		return fault;
	if (asked != query)
		return FAULT_REWRITTEN;
	return *answer & PMG_RDT_NO_ANSWER ? FAULT_NO_READING : FAULT_NONE;
}

/*
 * A PCI count is read as its low and then its high dword, and may carry in between. A reading is
 * whole if its high dword equals that of the reading before it.
 */
enum fault count_read(struct box *box, unsigned counter, uint64_t last, uint64_t *count)
{
	const struct pmg_unit *unit = box->unit;
	const struct pmg_bank *bank = pmg_bank_of(unit, counter);
	uint32_t address = pmg_counter_address(unit, box->site, counter);
	uint64_t mask = PMG_BITS(bank->bits - 1, 0);

	for (int tries = 0; tries < 16; tries++) {
		enum fault fault = bank->query ? ask(box, counter, address, count)
					       : read_at(box, unit->access, address, 8, count);
		if (fault == FAULT_NO_READING && last == UINT64_MAX && !tries)
			continue; /* AMD starts to follow an RMID when it is first asked about it */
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

enum fault count_set(struct box *box, unsigned counter, uint64_t count)
{
	uint32_t address = pmg_preload_address(box->unit, box->site, counter);

	return address ? write_msr(box, address, count) : FAULT_NONE;
}

static unsigned bank_bit(const struct box *box, unsigned counter)
{
	return PMG_BIT(pmg_bank_of(box->unit, counter) - box->unit->banks);
}

bool count_takes_preload(const struct box *box, unsigned counter)
{
	return box->preloading_banks & bank_bit(box, counter);
}

/* The counters of a bank are alike, so one is read back for all. A 0 would prove nothing. */
enum fault count_preload(struct box *box, unsigned counter)
{
	uint64_t start = box->unit->start, count;
	enum fault fault = count_set(box, counter, start);

	if (fault || !start || count_takes_preload(box, counter) ||
	    !pmg_preload_address(box->unit, box->site, counter))
		return fault;
	fault = count_read(box, counter, UINT64_MAX, &count);
	if (!fault && count == start)
		box->preloading_banks |= bank_bit(box, counter);
	return fault;
}

bool control_is_ours(struct field control)
{
	uint64_t content;

	return !register_read(control, &content) && field_holds(control, content);
}

/* Only a control that holds @from is changed, so a newcomer's is never stopped or started. */
static enum fault change_control(struct field control, uint64_t from, uint64_t to)
{
	uint64_t content;
	enum fault fault = register_read(control, &content);

	if (fault)
		return fault;
	if ((content & control.at.mask) != from)
		return FAULT_REWRITTEN;
	return register_write(control, (content & ~control.at.mask) | to);
}

enum fault counter_pause(struct field control)
{
	return change_control(control, control.at.value, 0);
}

enum fault counter_resume(struct field control)
{
	return change_control(control, 0, control.at.value);
}

uint64_t running_control(struct box *box, unsigned counter)
{
	uint64_t content;
	enum fault fault = register_read(field_of(box, PMG_FIELD_CONTROL, counter, 0), &content);

	return !fault && pmg_control_in_use(box->unit, counter, content) ? content : 0;
}
