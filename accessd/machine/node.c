#include "accessd/machine/node.h"

#include "accessd/device.h"

static void read_cpuid(void *context, uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
	if (device_cpuid(((struct cpu *)context)->at.cpu, leaf, subleaf, regs) < 0)
		memset(regs, 0, 4 * sizeof(*regs));
}

static uint64_t read_msr(void *context, uint32_t address)
{
	uint64_t value;

	return device_read(((struct cpu *)context)->msr, address, 8, &value) ? 0 : value;
}

struct pmg_machine_reader cpu_reader(struct cpu *cpu)
{
	return (struct pmg_machine_reader){ read_cpuid, read_msr, cpu };
}

enum fault fault_of_open(int error)
{
	if (error == -ENOENT || error == -ENXIO)
		return FAULT_NO_DRIVER;
	if (error == -EACCES || error == -EROFS)
		return FAULT_FILE_MODE;
	return error == -EPERM ? FAULT_NO_RAWIO : FAULT_REJECTED;
}

void box_settle(struct box *box, enum fault fault)
{
	if (fault == FAULT_PHANTOM)
		box->state = WIRE_BOX_PHANTOM;
	else if (fault_status(fault) == WIRE_LACKING)
		box->state = WIRE_BOX_LACKING;
	else
		box->state = WIRE_BOX_FAILED;
	box->fault = fault;
	box->settled = true;
}

struct domains node_domains_of(const struct node *node, const struct wire_cpuset *cpus)
{
	struct domains domains = { 0 };

	for_each_cpu (cpu, node)
		if (wire_cpuset_has(cpus, cpu->at.cpu))
			for (int scope = 0; scope < PMG_N_SCOPES; scope++)
				wire_cpuset_add(&domains.indexes[scope], cpu->at.index[scope]);
	return domains;
}
