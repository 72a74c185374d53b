/* Commands that reach the machine as a counter tool does. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "tests/sim/pmusim/pmusim.h"

static void check_write(int result, const char *what)
{
	if (result == SIM_KILL)
		raise(SIGKILL);
	check(result, what);
}

void run_cpuid(struct sim *sim, char **words)
{
	uint32_t regs[4];

	check(sim_cpuid(sim, parse_number(words[0]), parse_number(words[1]),
			parse_number(words[2] ?: "0"), regs),
	      "cpuid");
	printf("0x%08x 0x%08x 0x%08x 0x%08x\n", regs[0], regs[1], regs[2], regs[3]);
}

void run_rdpmc(struct sim *sim, char **words)
{
	uint64_t value;

	check(sim_rdpmc(sim, parse_number(words[0]), parse_number(words[1]), false, &value),
	      "rdpmc");
	printf("0x%" PRIx64 "\n", value);
}

void run_msr(struct sim *sim, char **words)
{
	unsigned cpu = parse_number(words[0]);
	uint32_t address = parse_number(words[1]);
	uint64_t value;

	check(sim_msr_open(sim, cpu), "open");
	if (words[2]) {
		check_write(sim_msr_write(sim, cpu, address, parse_number(words[2])), words[1]);
		return;
	}
	check(sim_msr_read(sim, cpu, address, &value), words[1]);
	printf("0x%" PRIx64 "\n", value);
}

static const char *name_of(const struct sim_pci_function *function)
{
	static char name[16];

	snprintf(name, sizeof(name), "%02x:%02x.%x", function->bus, function->slot,
		 function->function);
	return name;
}

void run_lspci(struct sim *sim, char **words)
{
	struct sim_pci_function list[SIM_MAX_FUNCTIONS];
	int count = sim_pci_list(sim, list);

	(void)words;
	check(count, "lspci");
	for (int i = 0; i < count; i++)
		printf("%s %04x:%04x socket %u\n", name_of(&list[i]), list[i].vendor, list[i].id,
		       list[i].socket);
}

static int find_function(struct sim *sim, const char *name)
{
	struct sim_pci_function list[SIM_MAX_FUNCTIONS];
	int count = sim_pci_list(sim, list);

	for (int i = 0; i < count; i++)
		if (strcasecmp(name_of(&list[i]), name) == 0)
			return list[i].handle;
	return -ENOENT;
}

void run_pci(struct sim *sim, char **words)
{
	int handle = find_function(sim, words[0]);
	unsigned offset = parse_number(words[1]);
	uint32_t value;

	check(handle, words[0]);
	if (words[2]) {
		check_write(sim_pci_write(sim, handle, offset, parse_number(words[2])), words[1]);
		return;
	}
	check(sim_pci_read(sim, handle, offset, &value), words[1]);
	printf("0x%x\n", value);
}

static void print_file(const char *path, mode_t mode, void *out)
{
	fprintf(out, "%04o %s\n", (unsigned)mode, path);
}

void run_files(struct sim *sim, char **words)
{
	(void)words;
	sim_file_list(sim, print_file, stdout);
}

void run_file(struct sim *sim, char **words)
{
	char text[8192];

	if (words[1]) {
		check_write(sim_file_write(sim, words[0], words[1], strlen(words[1])), words[0]);
		return;
	}
	check(sim_file_read(sim, words[0], text, sizeof(text)), words[0]);
	fputs(text, stdout);
}
