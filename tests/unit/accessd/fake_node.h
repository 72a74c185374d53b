/*
 * A Sapphire Rapids with two CPUs and nothing but their core PMUs. Its registers only keep what is
 * written, so a test moves the counts and the clock itself. It stands in for device.c.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "accessd/hardware/journal.h"

#define N_CPUS 2
#define N_MSRS 0x500

/* From Intel's manual. */
#define COUNT(i) (0xc1 + (i))
#define SELECT(i) (0x186 + (i))
#define FULL_COUNT(i) (0x4c1 + (i))
#define OFFCORE 0x1a6
#define FIXED_COUNT(j) (0x309 + (j))
#define FIXED_CONTROL 0x38d
#define GLOBAL_CONTROL 0x38f
#define ENABLE 0x400000
#define USER_MODE 0x10000
#define BRANCHES (USER_MODE | 0xc4)
#define MISSES (USER_MODE | 0xc5)
#define PERFS_SELECT 0x5300c0 /* enabled, with an interrupt */

static struct fake {
	uint64_t msrs[N_CPUS][N_MSRS];
	bool offline[N_CPUS];
	bool drops_counts; /* of the general counters */
	uint64_t now;
	const char *boot_id;
	unsigned n_writes;
	void (*before_write)(void);

	char path[32];
	int directory;
	struct node node;
	struct cpu cpus[N_CPUS];
	struct box boxes[N_CPUS];
} fake;

uint64_t device_clock_ns(clockid_t clock)
{
	(void)clock;
	return fake.now;
}

void device_sleep(uint64_t ns)
{
	fake.now += ns;
}

int device_cpuid(unsigned cpu, uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
	fail_msg("CPUID %#x.%u on CPU %u, into %p", leaf, subleaf, cpu, (void *)regs);
	return -ENOSYS;
}

static uint64_t *msr_at(int cpu, uint64_t address)
{
	if (address >= FULL_COUNT(0) && address <= FULL_COUNT(7))
		address -= FULL_COUNT(0) - COUNT(0);
	assert_in_range(address, 0, N_MSRS - 1);
	return &fake.msrs[cpu][address];
}

int device_read(int handle, uint64_t address, unsigned size, uint64_t *value)
{
	assert_int_equal(size, 8);
	*value = *msr_at(handle, address);
	return fake.offline[handle] ? -ENXIO : 0;
}

int device_write(int handle, uint64_t address, unsigned size, uint64_t value)
{
	assert_int_equal(size, 8);
	if (fake.offline[handle])
		return -ENXIO;
	if (fake.before_write)
		fake.before_write();
	fake.n_writes++;
	if (!fake.drops_counts || address < FULL_COUNT(0))
		*msr_at(handle, address) = value;
	return 0;
}

uint64_t device_load(struct device_window *window, uint32_t offset, unsigned size)
{
	fail_msg("a load of %u bytes at %p + %u", size, (void *)window, offset);
	return 0;
}

void device_store(struct device_window *window, uint32_t offset, uint32_t value)
{
	fail_msg("a store of %u at %p + %u", value, (void *)window, offset);
}

ssize_t device_read_file(int dir, const char *path, char *text, size_t size)
{
	(void)dir;
	return strstr(path, "boot_id") ? snprintf(text, size, "%s", fake.boot_id) : -ENOENT;
}

/* A daemon starts, and finds the registers and the journal as the last one left them. */
static void start_daemon(void)
{
	struct node *node = &fake.node;

	*node = (struct node){ .cpus = fake.cpus, .n_cpus = N_CPUS };
	node->boxes = node->first_box[PMG_UNIT_CORE] = fake.boxes;
	node->n_boxes = node->n_domains[PMG_SCOPE_CPU] = N_CPUS;
	pmg_pmu_nominal(&node->pmu, pmg_model_find("spr"));
	for (unsigned i = 0; i < N_CPUS; i++) {
		fake.cpus[i] = (struct cpu){ .at.cpu = i, .msr = i };
		fake.cpus[i].at.domain[PMG_SCOPE_CPU] = fake.cpus[i].at.index[PMG_SCOPE_CPU] = i;
		fake.boxes[i] = (struct box){ node,
					      &node->pmu.units[PMG_UNIT_CORE],
					      .domain = i,
					      .cpu = &fake.cpus[i],
					      .freeze_owner = &fake.boxes[i],
					      .state = WIRE_BOX_LIVE };
		wire_cpuset_add(&node->served, i);
	}
	journal_open(node, fake.directory);
}

static int power_on(void **state)
{
	(void)state;
	fake = (struct fake){ .now = 1000 * SECOND, .boot_id = "1", .path = "/tmp/pmgXXXXXX" };
	assert_non_null(mkdtemp(fake.path));
	fake.directory = open(fake.path, O_RDONLY | O_DIRECTORY);
	start_daemon();
	return 0;
}

static int power_off(void **state)
{
	(void)state;
	unlinkat(fake.directory, "journal", 0);
	close(fake.directory);
	return rmdir(fake.path);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, power_on, power_off)
