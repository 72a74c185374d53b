/*
 * These run in the guest's kernel, in place of the six functions through which it reaches
 * registers. They are copied there byte for byte, so they may name no other code or data.
 */
#include "tests/guest/counters/hooks.h"

#include <errno.h>

#define HOOK static __attribute__((section("guest_hooks")))

HOOK void cpuid(uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx)
{
	struct request request = { .kind = ASK_CPUID, .address = *eax, .value = *ecx };

	ring(&request);
	((typeof(cpuid) *)NATIVE(request))(eax, ebx, ecx, edx);
	*eax = (*eax & ~request.mask[0]) | request.regs[0];
	*ebx = (*ebx & ~request.mask[1]) | request.regs[1];
	*ecx = (*ecx & ~request.mask[2]) | request.regs[2];
	*edx = (*edx & ~request.mask[3]) | request.regs[3];

	/* A plugin cannot raise an NMI. A program whose work calls for one gets it here. */
	if (request.interrupt)
		__asm__ volatile("int $2");
}

HOOK uint64_t read_msr(uint32_t address)
{
	struct request request = { .kind = ASK_READ_MSR, .address = address };

	ring(&request);
	if (request.native)
		return ((typeof(read_msr) *)NATIVE(request))(address);
	return request.value;
}

HOOK void write_msr(uint32_t address, uint32_t low, uint32_t high)
{
	struct request request = { .kind = ASK_WRITE_MSR, .address = address };

	request.value = (uint64_t)high << 32 | low;
	ring(&request);
	if (request.native)
		((typeof(write_msr) *)NATIVE(request))(address, low, high);
}

HOOK uint64_t read_msr_safe(uint32_t address, int *error)
{
	struct request request = { .kind = ASK_READ_MSR_SAFE, .address = address };

	ring(&request);
	if (request.native)
		return ((typeof(read_msr_safe) *)NATIVE(request))(address, error);
	*error = request.faults ? -EIO : 0;
	return request.value;
}

HOOK int write_msr_safe(uint32_t address, uint32_t low, uint32_t high)
{
	struct request request = { .kind = ASK_WRITE_MSR_SAFE, .address = address };

	request.value = (uint64_t)high << 32 | low;
	ring(&request);
	if (request.native)
		return ((typeof(write_msr_safe) *)NATIVE(request))(address, low, high);
	return request.faults ? -EIO : 0;
}

HOOK uint64_t read_pmc(int index)
{
	struct request request = { .kind = ASK_READ_PMC, .address = index };

	ring(&request);
	return request.value;
}

const struct hook hooks[N_HOOKS] = {
	[ASK_CPUID] = { "native_cpuid", cpuid },
	[ASK_READ_MSR] = { "native_read_msr", read_msr },
	[ASK_WRITE_MSR] = { "native_write_msr", write_msr },
	[ASK_READ_MSR_SAFE] = { "native_read_msr_safe", read_msr_safe },
	[ASK_WRITE_MSR_SAFE] = { "native_write_msr_safe", write_msr_safe },
	[ASK_READ_PMC] = { "native_read_pmc", read_pmc },
};
