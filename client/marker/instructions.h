/* The instructions of a boundary. */
#pragma once

#include "client/marker/area.h"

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
#define RDTSC_TO(halves)                                        \
	__asm__ volatile("rdtsc; mov %%eax, %0; mov %%edx, %1"  \
			 : "=m"((halves)[0]), "=m"((halves)[1]) \
			 :                                      \
			 : "eax", "edx")
/* The sum grows by 1 if the word, which the kernel may change at any time, is 0. */
#define COUNT_IF_ZERO(sum, word) \
	__asm__ volatile("cmpq $1, %1; adcq $0, %0" : "+m"(sum) : "m"(word))
/* Adds a word that others may change at any time. An atomic load would be one more instruction. */
#define ADD_WORD(sum, word) __asm__ volatile("addl %1, %0" : "+r"(sum) : "m"(word))
#else
#define FENCE() __asm__ volatile("" ::: "memory")
#define RDPMC(index, low, high) ((low) = (high) = (index)) /* never reached: no path allows it */
#define RDPMC_TO(index, halves) RDPMC(index, (halves)[0], (halves)[1])
#define RDTSC_TO(halves) __builtin_memcpy(halves, &(uint64_t){ pmg_ticks() }, sizeof(uint64_t))
#define COUNT_IF_ZERO(sum, word) ((sum) += (word) == 0)
#define ADD_WORD(sum, word) ((sum) += __atomic_load_n(&(word), __ATOMIC_RELAXED))
#endif

/*
 * Bit i is clear if the two agree in byte i, of their first 16. As libc's strcmp() does, it reads
 * past the end of a string, so the caller must know that no page ends there.
 */
static inline uint32_t pmg_differing_bytes(const char *one, const char *other)
{
	uint32_t equal = 0;

#ifdef __x86_64__
	__asm__("movdqu (%1), %%xmm0; movdqu (%2), %%xmm1; pcmpeqb %%xmm1, %%xmm0; "
		"pmovmskb %%xmm0, %0"
		: "=r"(equal)
		: "r"(one), "r"(other)
		: "xmm0", "xmm1", "memory");
#else
	(void)one, (void)other; /* the caller falls back on strcmp() */
#endif
	return ~equal;
}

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
