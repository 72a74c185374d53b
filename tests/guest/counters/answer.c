/* Divides the guest's CPU between QEMU, which runs it, and the simulator, which counts. */
#include "tests/guest/counters/answer.h"

#include <inttypes.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (UINT32_C(1) << (n))
#define WHOLE UINT32_MAX

#define INTEL_SELECT 0x186
#define INTEL_FIXED_CONTROL 0x38d
#define INTEL_STATUS 0x38e
#define AMD_SELECT 0xc0010200
#define AMD_STATUS 0xc0000300
#define SELECT_INTERRUPT BIT(20)
#define FIXED_INTERRUPT BIT(3)

/* The bits of CPUID that describe counters, and the topology that AMD's drivers need for them. */
static const struct {
	uint32_t leaf, mask[4];
} simulated_leaves[] = {
	{ 0x1, { 0, 0, BIT(15) } },	    /* PERF_CAPABILITIES */
	{ 0x6, { BIT(0) | BIT(6), 0, 1 } }, /* temperatures; APERF and MPERF */
	{ 0xa, { WHOLE, WHOLE, WHOLE, WHOLE } },
	{ 0x80000001, { 0, 0, BIT(22) | BIT(23) | BIT(24) | BIT(28) } }, /* topology; counters */
	{ 0x80000007, { 0, 0, 0, BIT(14) } },				 /* energy */
	{ 0x80000008, { 0, BIT(1) } },					 /* IRPERF */
	{ 0x8000001d, { WHOLE, WHOLE, WHOLE, WHOLE } },
	{ 0x8000001e, { WHOLE, WHOLE, WHOLE, WHOLE } },
	{ 0x80000022, { WHOLE, WHOLE, WHOLE, WHOLE } },
};

/* The simulator has these too, but they are part of how the CPU runs. */
static const uint32_t running_msrs[] = {
	0x10,	    /* TSC */
	0x1a0,	    /* MISC_ENABLE */
	0xc0000080, /* EFER */
	0xc0010010, /* SYSCFG */
};

static bool peek(struct sim *sim, unsigned cpu, uint32_t address, uint64_t *value)
{
	return sim_peek(sim, &(struct sim_target){ "cpu", (int)cpu, SIM_ALL }, address, value) == 0;
}

static bool has_bit(struct sim *sim, unsigned cpu, uint32_t address, uint64_t bit)
{
	uint64_t value;

	return peek(sim, cpu, address, &value) && value & bit;
}

/* A register of the other vendor does not exist, so both can be asked for. */
static bool wants_interrupt(struct sim *sim, unsigned cpu)
{
	for (unsigned i = 0; i < SIM_FIXED; i++) {
		if (has_bit(sim, cpu, AMD_STATUS, BIT(i)) &&
		    has_bit(sim, cpu, AMD_SELECT + 2 * i, SELECT_INTERRUPT))
			return true;
		if (has_bit(sim, cpu, INTEL_STATUS, BIT(i)) &&
		    has_bit(sim, cpu, INTEL_SELECT + i, SELECT_INTERRUPT))
			return true;
		if (has_bit(sim, cpu, INTEL_STATUS, (uint64_t)BIT(i) << 32) &&
		    has_bit(sim, cpu, INTEL_FIXED_CONTROL, FIXED_INTERRUPT << 4 * i))
			return true;
	}
	return false;
}

static void answer_cpuid(struct sim *sim, unsigned cpu, struct request *request)
{
	if (request->address == LEAF_FOR_INTERRUPT)
		request->interrupt = wants_interrupt(sim, cpu);
	for (unsigned i = 0; i < COUNT(simulated_leaves); i++)
		if (simulated_leaves[i].leaf == request->address)
			memcpy(request->mask, simulated_leaves[i].mask, sizeof(request->mask));

	sim_cpuid(sim, cpu, request->address, request->value, request->regs);
	for (unsigned i = 0; i < COUNT(request->regs); i++)
		request->regs[i] &= request->mask[i];
}

static bool is_simulated(struct sim *sim, unsigned cpu, uint32_t address)
{
	uint64_t value;

	for (unsigned i = 0; i < COUNT(running_msrs); i++)
		if (running_msrs[i] == address)
			return false;
	return peek(sim, cpu, address, &value);
}

/*
 * The msr driver uses the safe functions, so those accesses are traced and judged as a tool's.
 * The kernel's perf driver uses the plain ones, and is an outsider.
 */
static int access_msr(struct sim *sim, unsigned cpu, struct request *request)
{
	struct sim_target target = { "cpu", (int)cpu, SIM_ALL };

	switch (request->kind) {
	case ASK_READ_MSR:
		return sim_peek(sim, &target, request->address, &request->value);
	case ASK_WRITE_MSR:
		return sim_poke(sim, &target, request->address, request->value);
	case ASK_READ_MSR_SAFE:
		return sim_msr_read(sim, cpu, request->address, &request->value);
	default:
		return sim_msr_write(sim, cpu, request->address, request->value);
	}
}

/* Where the kernel expects no fault, one shows that the simulator is wrong. Tests read this. */
static void report_fault(const char *instruction, const struct request *request)
{
	if (request->faults)
		fprintf(stderr, "refused: %s %#x %#" PRIx64 "\n", instruction, request->address,
			request->value);
}

static void follow_time(struct sim *sim, const struct request *request)
{
	uint64_t now = SIM_CLOCK_START + request->time;

	if (now > sim_now(sim))
		sim_skip(sim, now - sim_now(sim));
}

bool answer(struct sim *sim, unsigned cpu, struct request *request)
{
	follow_time(sim, request);
	switch (request->kind) {
	case ASK_CPUID:
		answer_cpuid(sim, cpu, request);
		return false;
	case ASK_READ_PMC:
		/* QEMU has already refused a program that the kernel does not allow to. */
		request->faults = sim_rdpmc(sim, cpu, request->address, true, &request->value) < 0;
		report_fault("rdpmc", request);
		return true;
	case ASK_TICKS:
		sim_tick(sim, cpu, SIM_USER, request->value);
		request->interrupt = wants_interrupt(sim, cpu);
		return true;
	default:
		if (!is_simulated(sim, cpu, request->address))
			return false;
		request->faults = access_msr(sim, cpu, request) < 0;
		if (request->kind == ASK_WRITE_MSR)
			report_fault("wrmsr", request);
		return true;
	}
}
