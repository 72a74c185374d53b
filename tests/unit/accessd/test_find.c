/* What the daemon makes of a Granite Rapids with one channel in each of two discovery tables. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "accessd/device.h"
#include "accessd/machine/node.h"

#define TABLE(bus) (0xc0000000 + ((uint64_t)(bus) << 16))
#define CHANNEL(bus) (0xd0000800 + ((uint64_t)(bus) << 16))
#define N_CHANNELS 16
#define IOMEM(first)                                                             \
	"00000000-00000fff : Reserved\n  000f0000-000fffff : System ROM\n" first \
	"-ffffffff : System RAM\n"

static struct find_case {
	const char *name;
	unsigned cpu_sockets[2], cpu_nodes[2];
	const char *table_nodes[2]; /* of those on bus 0 and 1 */
	enum fault fault;
	unsigned places[2]; /* of their channels among the boxes */
	const char *iomem;
	bool unmappable;
} cases[] = {
	{ "two sockets", { 0, 1 }, { 0, 1 }, { "1", "0" }, .places = { N_CHANNELS, 0 } },
	{ "sub-NUMA clusters", { 0, 0 }, { 0, 1 }, { "0", "1" }, .places = { 0, 1 } },
	{ "one socket without NUMA", { 0, 0 }, { 0, 0 }, { "-1", "-1" }, .places = { 0, 1 } },
	{ "two sockets without NUMA", { 0, 1 }, { 0, 0 }, { "-1", "-1" }, FAULT_NO_SOCKET },
	{ "two sockets in node 0", { 0, 1 }, { 0, 0 }, { "0", "0" }, FAULT_NO_SOCKET },
	{ "the second socket offline", { 0, 0 }, { 0, 0 }, { "0", "1" }, FAULT_NO_SOCKET },
	{ "in RAM", { 0, 1 }, { 0, 1 }, { "0", "1" }, FAULT_BAD_TABLE, .iomem = IOMEM("d0000880") },
	{ "no /dev/mem", { 0, 1 }, { 0, 1 }, { "0", "1" }, FAULT_NO_MMIO, .unmappable = true },
	{ "no /proc/iomem", { 0, 1 }, { 0, 1 }, { "0", "1" }, FAULT_NO_IOMEM, .iomem = "" },
	{ "iomem without addresses",
	  { 0, 1 },
	  { 0, 1 },
	  { "0", "1" },
	  FAULT_NO_IOMEM,
	  .iomem = "00000000-00000000 : System RAM\n" },
};
static const struct find_case *current;
static int n_windows;

struct pmg_pci_function *device_pci_scan(size_t *n)
{
	struct pmg_pci_function *functions = calloc(*n = 2, sizeof(*functions));

	for (int i = 0; i < 2; i++) /* libpci lists them in any order */
		functions[i] = (struct pmg_pci_function){ 0, 1 - i, 0, 0, 0x8086, 0x09a7 };
	return functions;
}

int device_open_pci(const struct pmg_pci_function *function, int flags)
{
	return flags == O_RDONLY ? function->bus : -EACCES;
}

int device_read(int handle, uint64_t address, unsigned size, uint64_t *value)
{
	*value = address == 0x10 ? TABLE(handle) : address == 0x100 ? 0x23 : address == 0x108;
	return size == 4 ? 0 : -EINVAL;
}

/* A window is its physical address. */
struct device_window *device_map(uint64_t address, size_t size, int flags)
{
	struct device_window *window;

	assert_true(size <= PMG_WINDOW && (flags == O_RDONLY || address >= CHANNEL(0)));
	memcpy(&window, &address, sizeof(address));
	n_windows += !current->unmappable;
	return current->unmappable ? NULL : window;
}

void device_unmap(struct device_window *window, size_t size)
{
	n_windows -= window && size;
}

uint64_t device_load(struct device_window *window, uint32_t offset, unsigned size)
{
	uintptr_t at = (uintptr_t)window + offset;
	const uint64_t table[] = {
		0x10300, 0x3fe0, 0, 0x4000000008304004, CHANNEL(at >> 16 & 1), 6
	};

	assert_int_equal(size, 4);
	return (uint32_t)(table[(at & 0xffff) / 8] >> 8 * (at % 8));
}

ssize_t device_read_file(int dir, const char *path, char *text, size_t size)
{
	assert_int_equal(dir, AT_FDCWD);
	if (!strcmp(path, "/proc/iomem") && current->iomem && !current->iomem[0])
		return -ENOENT;
	if (!strcmp(path, "/proc/iomem"))
		return snprintf(text, size, "%s", current->iomem ?: IOMEM("e0000000"));
	return snprintf(text, size, "%s\n", current->table_nodes[strstr(path, "0000:01:") != NULL]);
}

void device_close(int handle)
{
	assert_in_range(handle, 0, 1);
}

/* The search has no use for these, but the objects beside it name them. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* clang-format off */
int device_cpuid(unsigned cpu, uint32_t leaf, uint32_t subleaf, uint32_t regs[4]) { abort(); }
uint64_t device_clock_ns(clockid_t clock) { abort(); }
int device_open_msr(unsigned cpu, int flags) { abort(); }
int device_write(int handle, uint64_t address, unsigned size, uint64_t value) { abort(); }
void device_store(struct device_window *window, uint32_t offset, uint32_t value) { abort(); }
/* clang-format on */

static void check_case(void **state)
{
	static struct node node;
	static struct box boxes[2 * N_CHANNELS];
	static struct cpu cpus[2];
	const struct find_case *c = current = *state;
	size_t n_sockets = c->cpu_sockets[1] + 1;

	node = (struct node){ .cpus = PMG_TABLE(cpus), .boxes = boxes, n_sockets * N_CHANNELS };
	node.n_domains[PMG_SCOPE_SOCKET] = n_sockets;
	node.numa_is_real = true;
	pmg_pmu_nominal(&node.pmu, pmg_model_find("gnr"));
	for (int i = 0; i < 2; i++)
		cpus[i] = (struct cpu){ .at.domain[PMG_SCOPE_SOCKET] = c->cpu_sockets[i],
					.numa_node = c->cpu_nodes[i] };
	for (size_t i = 0; i < node.n_boxes; i++)
		boxes[i] = (struct box){ &node, &node.pmu.units[PMG_UNIT_IMC], i / N_CHANNELS,
					 i % N_CHANNELS };

	n_windows = 0;
	boxes_find(&node, O_RDWR);
	assert_int_equal(n_windows, c->fault ? 0 : 2);
	assert_int_equal(boxes[0].fault, c->fault);
	for (int bus = 0; bus < 2 && !c->fault; bus++) {
		assert_int_equal((uintptr_t)boxes[c->places[bus]].window, CHANNEL(bus));
		assert_int_equal(boxes[2].state, WIRE_BOX_LACKING);
	}
}

int main(void)
{
	struct CMUnitTest tests[PMG_COUNT(cases)];

	for (size_t i = 0; i < PMG_COUNT(cases); i++)
		tests[i] = (struct CMUnitTest){ cases[i].name, check_case,
						.initial_state = &cases[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
