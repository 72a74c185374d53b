/*
 * QEMU's CPUID lists no counters, so there the shipped daemon never gets as far as a write. With
 * this one leaf replaced it does, and the real driver and filter answer.
 */
#include <stdint.h>

int __real_device_cpuid(unsigned cpu, uint32_t leaf, uint32_t subleaf, uint32_t regs[4]);
int __wrap_device_cpuid(unsigned cpu, uint32_t leaf, uint32_t subleaf, uint32_t regs[4]);

int __wrap_device_cpuid(unsigned cpu, uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
	int result = __real_device_cpuid(cpu, leaf, subleaf, regs);

	if (leaf == 0xa) {
		regs[0] = 0x07300404; /* version 4, with four general counters of 48 bits */
		regs[3] = 0x603;      /* and three fixed ones */
	}
	return result;
}
