#include "tests/sim/mounted/sysfs.h"

enum {
	RESOURCES = 7,
};

static void write_function(const struct sim *sim, const struct sim_pci_function *function)
{
	const char *name = PCI_NAME(function);
	const char *below_sys = PATH("devices/pci0000:%02x/%s", function->bus, name);
	const char *directory = PATH("/sys/%s", below_sys);

	tree_write(PATH("%s/vendor", directory), "0x%04x\n", function->vendor);
	tree_write(PATH("%s/device", directory), "0x%04x\n", function->id);
	tree_write(PATH("%s/class", directory), "0x%06x\n", function->class_code);
	tree_write(PATH("%s/irq", directory), "0\n");
	tree_write(PATH("%s/numa_node", directory), "%d\n", function->node);
	sysfs_write_local_cpus(directory, sim, function->socket);

	FILE *resource = tree_create(PATH("%s/resource", directory));
	for (int i = 0; i < RESOURCES; i++)
		fprintf(resource, "0x%016x 0x%016x 0x%016x\n", 0, 0, 0);
	tree_close(resource);

	tree_link(PATH("/sys/bus/pci/devices/%s", name), PATH("../../../%s", below_sys));
}

static void write_proc_line(FILE *list, const struct sim_pci_function *function)
{
	fprintf(list, "%02x%02x\t%04x%04x\t0", function->bus,
		function->slot << 3 | function->function, function->vendor, function->id);
	/* The start of each resource, then the size of each. */
	for (int i = 0; i < 2 * RESOURCES; i++)
		fprintf(list, "\t%16x", 0);
	fputs("\t\n", list);
}

/* ACPI's list of PCI segments, from which PCM learns the buses to search. We have one, with all. */
static void write_mcfg(void)
{
	static const struct __attribute__((packed)) {
		char signature[4];
		uint32_t length;
		uint8_t rest_of_header[36];
		uint64_t base;
		uint16_t segment;
		uint8_t first_bus, last_bus, reserved[4];
	} table = { { 'M', 'C', 'F', 'G' }, sizeof(table), .base = 0x80000000, .last_bus = 0xff };
	FILE *file = tree_create("/sys/firmware/acpi/tables/MCFG");

	fwrite(&table, sizeof(table), 1, file);
	tree_close(file);
}

void sysfs_write_pci(struct sim *sim)
{
	struct sim_pci_function functions[SIM_MAX_FUNCTIONS];
	int count = sim_pci_list(sim, functions);
	FILE *list = tree_create("/proc/bus/pci/devices");

	tree_directory("/sys/bus/pci/devices");
	for (int i = 0; i < count; i++) {
		write_function(sim, &functions[i]);
		write_proc_line(list, &functions[i]);
	}
	tree_close(list);
	write_mcfg();
}
