/*
 * How the guest asks the simulator. It fills in a request in its own memory and rings the bell,
 * which is one store instruction that QEMU's plugin knows by its bytes. The plugin has answered by
 * the time the next instruction runs.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The instruction is "movl $BELL, (%rdi)". */
#define BELL 0x6d6d7570
#define BELL_BYTES "\xc7\x07\x70\x75\x6d\x6d"

/* No CPU has this leaf. Asking the kernel for it delivers the NMI of a counter that overflowed. */
#define LEAF_FOR_INTERRUPT 0x4f000000

#define REQUEST_BYTES 64

enum request_kind {
	/* One for each function that the kernel reaches registers through */
	ASK_CPUID,
	ASK_READ_MSR,
	ASK_WRITE_MSR,
	ASK_READ_MSR_SAFE,
	ASK_WRITE_MSR_SAFE,
	ASK_READ_PMC,
	N_HOOKS,
	/* From programs */
	ASK_TICKS = N_HOOKS,
	ASK_RECEIVE,
	ASK_SEND,
};

/* The alignment keeps it within one page, since the plugin knows only its physical address. */
struct __attribute__((aligned(REQUEST_BYTES))) request {
	uint32_t bell;
	uint8_t kind;
	bool faults;
	bool interrupt;	  /* a counter has overflowed, and wants its NMI */
	uint32_t native;  /* if not 0, QEMU's CPU must answer too: see NATIVE() */
	uint32_t address; /* an MSR, a leaf or the index of a counter */
	uint64_t value;	  /* also a subleaf, a number of ticks or the length of the text */
	uint64_t time;	  /* the TSC, which under -icount is the guest's time in nanoseconds */
	union {
		/* CPUID's answer, and the bits of it that are the simulator's and not QEMU's */
		struct {
			uint32_t regs[4], mask[4];
		};
		char text[32];
	};
};
_Static_assert(sizeof(struct request) == REQUEST_BYTES, "a request could cross a page");

/* The kernel's own function. Its code lies in the top 2 GiB, so half of the address is enough. */
#define NATIVE(request) ((void *)(intptr_t)(int32_t)(request).native)

static inline __attribute__((always_inline)) void ring(struct request *request)
{
	request->time = __builtin_ia32_rdtsc();
	__asm__ volatile("movl %2, (%1)" : "+m"(*request) : "D"(request), "i"(BELL) : "memory");
}
