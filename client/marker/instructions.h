/* The instructions of a boundary. */
#pragma once

#include <stdint.h>

#ifdef __x86_64__
/* rdpmc is not ordered: without a fence it could overtake the code that it is to measure. */
#define FENCE() __asm__ volatile("lfence" ::: "memory")
#define RDPMC(index, low, high) __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(index))
/* Left to itself, gcc spends an instruction on the address of each second half. */
#define RDPMC_TO(index, halves)                                 \
	__asm__ volatile("rdpmc; mov %%eax, %0; mov %%edx, %1"  \
			 : "=m"((halves)[0]), "=m"((halves)[1]) \
			 : "c"(index)                           \
			 : "eax", "edx")
/* The sum grows by 1 if the word, which the kernel may change at any time, is 0. */
#define COUNT_IF_ZERO(sum, word) \
	__asm__ volatile("cmpq $1, %1; adcq $0, %0" : "+m"(sum) : "m"(word))
#else
#define FENCE() __asm__ volatile("" ::: "memory")
#define RDPMC(index, low, high) ((low) = (high) = (index)) /* never reached: no path allows it */
#define RDPMC_TO(index, halves) RDPMC(index, (halves)[0], (halves)[1])
#define COUNT_IF_ZERO(sum, word) ((sum) += (word) == 0)
#endif

/* It faults where it is missing or forbidden. 0 is what it gives for an index that it lacks. */
static inline uint64_t pmg_rdpru(uint32_t index)
{
	uint32_t low = 0, high = 0;

#ifdef __x86_64__
	/* As bytes, since assemblers before binutils 2.33 lack it. */
	__asm__ volatile(".byte 0x0f, 0x01, 0xfd" : "=a"(low), "=d"(high) : "c"(index) : "cc");
#else
	(void)index;
#endif
	return (uint64_t)high << 32 | low;
}
