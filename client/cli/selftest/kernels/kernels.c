/* The loops are in assembly, so that no compiler or flag changes their counts. */
#include "client/cli/selftest/kernels/kernels.h"

#include <linux/mempolicy.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__

#define MIB ((size_t)1 << 20)
#define LEAST_BUFFER (256 * MIB)
#define MOST_BUFFER (2048 * MIB)
#define BUFFER_PER_L3 8
#define PAGE 4096

#define REPEAT "dec %[rounds]; jnz 1b;"

/* Ten instructions. One of the two branches is never taken, so counting only the taken shows. */
static void run_integer(const struct kernel *kernel, uint64_t rounds)
{
	(void)kernel;
	__asm__ volatile(".p2align 6; 1: add %%r8, %%r8; add %%r9, %%r9; add %%r10, %%r10;"
			 "test %[rounds], %[rounds]; jz 2f;"
			 "add %%r11, %%r11; add %%rax, %%rax; add %%rdx, %%rdx;" REPEAT "2:"
			 : [rounds] "+c"(rounds)
			 :
			 : "rax", "rdx", "r8", "r9", "r10", "r11", "cc");
}

/* clang-format off */
#define EIGHT(instruction) ".irp i,0,1,2,3,4,5,6,7;" instruction "; .endr;"

/* Eight independent operations on zeros, which need no assist. */
#define FLOAT_KERNEL(function, clear, operation, leave) \
	static void function(const struct kernel *kernel, uint64_t rounds) \
	{ \
		(void)kernel; \
		__asm__ volatile(EIGHT(clear) ".p2align 6; 1:" EIGHT(operation) REPEAT leave \
				 : [rounds] "+r"(rounds) : \
				 : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "cc"); \
	}
#define SSE_KERNEL(function, mnemonic) \
	FLOAT_KERNEL(function, "xorps %%xmm\\i, %%xmm\\i", mnemonic " %%xmm\\i, %%xmm\\i", "")
#define FMA_KERNEL(function, mnemonic, reg) \
	FLOAT_KERNEL(function, "vxorps %%xmm\\i, %%xmm\\i, %%xmm\\i", \
		     mnemonic " %%" reg "\\i, %%" reg "\\i, %%" reg "\\i", "vzeroupper")

SSE_KERNEL(run_dp_scalar, "addsd")
SSE_KERNEL(run_sp_scalar, "addss")
SSE_KERNEL(run_dp_128, "addpd")
SSE_KERNEL(run_sp_128, "addps")
FMA_KERNEL(run_dp_256, "vfmadd231pd", "ymm")
FMA_KERNEL(run_sp_256, "vfmadd231ps", "ymm")
FMA_KERNEL(run_dp_512, "vfmadd231pd", "zmm")
FMA_KERNEL(run_sp_512, "vfmadd231ps", "zmm")
/* clang-format on */

static const char *need_fma(void)
{
	return __builtin_cpu_supports("fma") ? NULL : "this CPU has no FMA instructions";
}

static const char *need_avx512(void)
{
	return __builtin_cpu_supports("avx512f") ? NULL : "this CPU has no AVX-512";
}

static char *buffer;
static size_t buffer_size; /* a power of two */

/* The size of this CPU's own L3, or 0. On AMD, sysconf() may give the sum over the socket. */
static size_t l3_size(void)
{
	char path[80], text[32] = "";

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/cache/index3/size",
		 sched_getcpu());
	FILE *file = fopen(path, "re");
	if (!file)
		return 0;
	size_t kib = fgets(text, sizeof(text), file) ? strtoul(text, NULL, 10) : 0;
	fclose(file);
	return kib * 1024;
}

static const char *make_buffer(void)
{
	static char reason[128];
	size_t wanted = BUFFER_PER_L3 * l3_size();

	for (buffer_size = LEAST_BUFFER; buffer_size < wanted && buffer_size < MOST_BUFFER;)
		buffer_size *= 2;
	if (buffer_size < wanted / 2)
		return "the L3 cache would hold over a quarter of the largest buffer";

	buffer =
		mmap(NULL, buffer_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (buffer == MAP_FAILED) {
		snprintf(reason, sizeof(reason), "no room for a buffer of %zu MiB; see 'ulimit -v'",
			 buffer_size / MIB);
		return reason;
	}
	/* Both are wishes. Only this socket's channels are counted, whatever numactl has set. */
	syscall(SYS_mbind, buffer, buffer_size, MPOL_PREFERRED, NULL, 0, 0);
	madvise(buffer, buffer_size, MADV_HUGEPAGE);
	/* Pages that are untouched, or equal under a hypervisor, may share one frame. */
	for (size_t at = 0; at < buffer_size; at += PAGE)
		memcpy(buffer + at, &at, sizeof(at));
	return NULL;
}

/* Loads from the next line of 64 bytes, round and round the buffer. */
static void run_stream(const struct kernel *kernel, uint64_t rounds)
{
	size_t at = 0;

	(void)kernel;
	__asm__ volatile(".p2align 6; 1: mov (%[buffer], %[at]), %%rax;"
			 "add $64, %[at]; and %[mask], %[at];" REPEAT
			 : [rounds] "+c"(rounds), [at] "+&S"(at)
			 : [buffer] "D"(buffer), [mask] "d"(buffer_size - 1)
			 : "rax", "cc", "memory");
}

/* A round is a millisecond. */
static void run_rest(const struct kernel *kernel, uint64_t rounds)
{
	(void)kernel;
	usleep(rounds * 1000);
}

const struct kernel *kernel_find(const char *name)
{
	static const struct kernel kernels[] = {
		{ "integer", run_integer },
		{ "dp-scalar", run_dp_scalar },
		{ "sp-scalar", run_sp_scalar },
		{ "dp-128", run_dp_128 },
		{ "sp-128", run_sp_128 },
		{ "dp-256", run_dp_256, need_fma },
		{ "sp-256", run_sp_256, need_fma },
		{ "dp-512", run_dp_512, need_avx512 },
		{ "sp-512", run_sp_512, need_avx512 },
		{ "stream", run_stream, make_buffer },
		{ "rest", run_rest },
		{ 0 },
	};

	for (const struct kernel *kernel = kernels; kernel->name; kernel++)
		if (strcmp(kernel->name, name) == 0)
			return kernel;
	return NULL;
}

#else

static const char *refuse(void)
{
	return "the kernels are written for x86-64 only";
}

const struct kernel *kernel_find(const char *name)
{
	static const struct kernel none = { .name = "none", .prepare = refuse };

	(void)name;
	return &none;
}

#endif
